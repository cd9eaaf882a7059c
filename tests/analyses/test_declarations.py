"""What follows from declaring an option, tried on an analysis made here and on every real one."""

import ast
import inspect
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd
import pytest

import fourfold as ff
from fourfold.analyses.declarations import Choice, Column, Declaration, FilePath, Number, Switch, analysis
from fourfold.core.options import fraction


class Options(TypedDict, total=False):
    """The names are real ones, since an option needs its wording."""

    truth: Annotated[Any, Column()]
    prob: Annotated[Any, Column(repeatable=True)]
    pos_label: Annotated[Any, Declaration("LABEL")]
    metrics: Annotated[Any, Declaration("NAME", repeatable=True)]
    threshold: Annotated[Any, Number("X", by_name=True)]
    level: Annotated[Any, Number("X", check=fraction, default=0.8)]
    prevalence: Annotated[Any, Number("X", default=0.5, keeps_none=True)]
    engine: Annotated[Any, Choice("NAME", among=Literal["a", "b"], in_settings=False)]
    figures: Annotated[Any, FilePath()]
    drop_missing: Annotated[Any, Switch(default=True)]
    cluster: Annotated[Any, Column(only=("other",))]


@dataclass(frozen=True)
class Echo:
    options: dict
    findings: tuple = ()
    settings: dict = field(default_factory=dict)

    def _estimates(self):
        return []

    def _noted(self, _):
        return self


@analysis("cli.report", refuses={"by": "threshold.refused.by"})
def echo(data=None, **options: Unpack[Options]):
    """Returns its options."""
    return Echo(options)


def test_the_function_receives_every_option_at_its_default():
    defaults = dict.fromkeys(Options.__annotations__) | {"level": 0.8, "prevalence": 0.5, "drop_missing": True}
    assert echo().options == defaults
    assert echo(**dict.fromkeys([*defaults, "by"])).options == defaults | {"prevalence": None}


def test_the_signature_and_the_docstring_list_the_options():
    shown = {name: each.default for name, each in inspect.signature(echo).parameters.items()}
    assert shown == dict.fromkeys(["data", *Options.__annotations__, "by"]) | {"prevalence": 0.5, "drop_missing": True}
    assert "    level: The confidence level. Default: 0.8.\n" in echo.__doc__
    assert "One of a, b." in echo.__doc__
    assert "cluster:" not in echo.__doc__


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match=r"echo\(\) got an unexpected keyword argument 'levle'"):
        echo(levle=None)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"level": 95}, "level=95 cannot be used"),
        ({"level": 1e-17}, "1e-12 away"),
        ({"threshold": {"a": "high"}}, "must be a number"),
        ({"engine": "c"}, "one of a, b"),
        ({"cluster": "id"}, "cluster cannot be used in this analysis"),
        ({"by": "site"}, "by does not apply"),
    ],
)
def test_a_value_that_cannot_be_used_is_refused_by_name(given, said):
    with pytest.raises(ff.InputError, match=said):
        echo(**given)


def test_settings_are_strict_json_without_values_or_paths():
    found = echo(
        truth=pd.Series(["secret"], name="outcome"),
        prob={"new": [0.123]},
        pos_label=np.int64(2),
        metrics=(name for name in ["f1"]),
        threshold={"new": np.float32(0.25), "old": -np.inf},
        prevalence=None,
        engine="a",
        figures="folder/out",
        drop_missing=False,
    )
    assert found.options["metrics"] == ["f1"]
    assert json.loads(json.dumps(found.settings, allow_nan=False)) == {
        "level": 0.8,
        "interval": None,
        "seed": None,
        "truth": "outcome",
        "prob": ["new"],
        "pos_label": 2,
        "metrics": ["f1"],
        "threshold": {"new": 0.25, "old": "-inf"},
        "prevalence": None,
        "drop_missing": False,
    }


def test_a_list_of_texts_is_names_only_beside_data():
    assert echo("rows.csv", prob=["a", "b"]).settings["prob"] == ["a", "b"]
    assert echo("rows.csv", truth=["a", "b"]).settings["truth"] == "truth"
    assert echo(prob=["a", "b"]).settings["prob"] == ["prob"]


def test_a_type_checker_and_a_program_see_the_same_names():
    nodes = ast.walk(ast.parse(Path(ff.__file__).read_text(encoding="utf-8")))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("fourfold.")]
    homes = {name.asname: node.module.removeprefix("fourfold.") for node in imports for name in node.names}
    assert homes == ff._HOMES | {None: "api.functions"}


def test_arrays_given_as_to_scikit_learn_are_told_their_keywords():
    truth, risk = [0, 1], [0.2, 0.7]
    for call in (lambda: ff.evaluate(truth, risk), lambda: ff.gate(y_true=truth, y_score=risk)):
        with pytest.raises(TypeError, match="truth=, and prob="):
            call()
