"""The options that several analyses share. An analysis declares its own in its `api.py`.

The help of an option is `flags.NAME` in `wording/cli.toml`, and the help lists a section's flags in this order.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Number as AnyNumber
from typing import Annotated, Any, Literal, TypedDict

from fourfold.analyses import acts
from fourfold.analyses.declarations import (
    Choice,
    Column,
    Declaration,
    FilePath,
    Number,
    NumberOrText,
    Share,
    Switch,
    column_title,
    declared,
)
from fourfold.core.errors import refusal
from fourfold.core.options import as_list, fraction, number, positive, up_to_half, whole
from fourfold.inference.method import IntervalKind, Method
from fourfold.wording import Option, Terms

MAX_RESAMPLES = 100_000
_USUAL = Method()
_WITH_DESIGNS = ("evaluate", "compare", "gate")
"""The analyses that have a method for folds and for a partial truth."""
DOCUMENT_OPTIONS = (
    Switch(name="all", section="output", words="output.flags", common=True),
    Declaration("TEXT", "output", name="title", words="output.flags"),
    Choice("TERMS", "output", name="terms", words="output.flags", among=Terms, default="ml"),
    Switch(name="show_files", section="output", words="output.flags"),
)
"""What shapes a result's text and files, and not its numbers. `terms` reaches the writers as part of the locale."""

EngineName = Literal["auto", "duckdb", "spark"]
_Labels = Hashable | Iterable[Hashable]


def _labels(name: str, value: Any) -> list[Any]:
    """One label, or several."""
    labels = [value] if isinstance(value, bytes) or getattr(value, "ndim", 1) == 0 else as_list(value)
    if not labels:
        raise refusal("input.bad-positive", option=Option(name, value))
    return sorted(labels, key=str) if isinstance(value, set | frozenset) else labels


def _grades(name: str, value: Any) -> list[Any]:
    """A list, or text with commas."""
    if isinstance(value, str):
        grades = [grade.strip() for grade in value.replace("、", ",").replace("，", ",").split(",")]
    else:
        grades = [] if isinstance(value, Mapping | set | frozenset) else as_list(value)
    if len(grades) < 2 or any(not isinstance(it, Hashable) or it is None or it == "" or it != it for it in grades):
        raise refusal("input.bad-order", option=Option(name, value))
    return grades


def _number_or_grade(name: str, value: Any) -> Any:
    """Which of the two a model needs is known only when its column has been read."""
    return value if isinstance(value, str) else number(name, value)


def truth_names(given: Any, has_data: bool) -> list[str] | None:
    """The columns that a list or an index of pandas names. A list that holds the truth itself repeats its classes."""
    names = list(given) if has_data and (isinstance(given, list | tuple) or type(given).__name__ == "Index") else []
    return names if names and all(isinstance(it, str) for it in names) and len(set(names)) == len(names) else None


class _Truth(Column):
    def setting(self, value: Any, has_data: bool) -> Any:
        names = list(map(str, value)) if isinstance(value, Mapping) else truth_names(value, has_data)
        return names or [column_title(value, self.name)]


@dataclass(frozen=True)
class _Cost(NumberOrText):
    """A number above 0, or a column with each row's cost."""

    def checked(self, value: Any) -> Any:
        return positive(self.name, value) if isinstance(value, AnyNumber) else value

    def setting(self, value: Any, has_data: bool) -> Any:
        return value if isinstance(value, AnyNumber) else column_title(value, self.name)


_COST = _Cost("X|COLUMN", "metrics", acts=acts.on_a_metric, only=(*_WITH_DESIGNS, "choose_threshold", "monitor"))
_side = partial(Declaration, "LABEL", check=_labels, repeatable=True, usually_one=True)


class RowOptions(TypedDict, total=False):
    """Where the rows are and what they mean. Every analysis of rows has these, and `inputs.declare` reads them."""

    truth: Annotated[Any, _Truth(section="columns", required=True, repeatable=True, usually_one=True)]
    pos_label: Annotated[_Labels, _side("columns")]
    prob: Annotated[Any, Column(section="columns", repeatable=True)]
    score: Annotated[Any, Column(section="columns", repeatable=True)]
    pred: Annotated[Any, Column(section="columns", repeatable=True)]
    threshold: Annotated[
        float | str | Mapping[str, float | str] | None,
        NumberOrText("X", "columns", check=_number_or_grade, by_name=True, acts=acts.on_flags),
    ]
    by: Annotated[Any, Column(section="columns", repeatable=True, cuts=True)]

    where: Annotated[str | Iterable[str] | None, Declaration("RULE", "rows", repeatable=True)]
    join: Annotated[Any, FilePath(section="rows", repeatable=True)]
    id: Annotated[Any, Column(section="rows", repeatable=True, usually_one=True)]
    model_column: Annotated[str | None, Column(section="rows")]
    unmatched: Annotated[Hashable, Declaration("LABEL", "rows")]
    missing: Annotated[Hashable | Iterable[Hashable], Declaration("TEXT", "rows", repeatable=True)]
    drop_missing: Annotated[bool | None, Switch(section="rows")]

    neg_label: Annotated[_Labels, _side("labels")]
    pred_pos_label: Annotated[_Labels, _side("labels")]
    pred_neg_label: Annotated[_Labels, _side("labels")]
    lower: Annotated[str | Iterable[str] | None, Declaration("MODEL", "labels", repeatable=True)]
    order: Annotated[str | Iterable[Hashable] | None, Declaration("A,B,C", "labels", check=_grades)]
    prob_of: Annotated[Any, Column(section="labels", by_name=True)]

    cluster: Annotated[Any, Column(section="design", cuts=True)]
    sample_weight: Annotated[Any, Column(section="design")]
    count: Annotated[Any, Column(section="design")]
    fold: Annotated[Any, Column(section="design", repeatable=True, only=_WITH_DESIGNS)]
    partial_truth: Annotated[bool | None, Switch(section="design", only=(*_WITH_DESIGNS, "monitor"))]

    header: Annotated[bool | None, Switch(section="files", default=True)]
    totals: Annotated[bool | None, Switch(section="files", default=True)]
    encoding: Annotated[
        str | Mapping[str, str] | None, Declaration("ENCODING", "files", by_name=True, in_settings=False)
    ]
    sheet: Annotated[str | int | Mapping[str, str] | None, Declaration("SHEET", "files", by_name=True)]
    memory_limit: Annotated[str | int | None, Declaration("SIZE", "files", in_settings=False, acts=acts.on_memory)]
    engine: Annotated[
        EngineName | None, Choice("NAME", "files", among=EngineName, default="auto", in_settings=False, in_app=False)
    ]
    master: Annotated[str | None, Declaration("URL", "files", in_settings=False, in_app=False)]


class MetricOptions(TypedDict, total=False):
    """The parameters of metrics."""

    beta: Annotated[float | None, Number("X", "metrics", check=positive, acts=acts.on_a_metric)]
    prevalence: Annotated[float | None, Share("X", "metrics", check=fraction, acts=acts.on_a_metric)]
    cost_fp: Annotated[Any, _COST]
    cost_fn: Annotated[Any, _COST]


class ProbabilityOptions(TypedDict, total=False):
    """The parameters of metrics of probabilities."""

    k: Annotated[
        int | Mapping[str, int] | None, Number("N", "metrics", check=whole, by_name=True, acts=acts.on_a_metric)
    ]
    clip: Annotated[float | None, Number("X", "metrics", check=up_to_half, acts=acts.on_a_metric)]


class SeedOptions(TypedDict, total=False):
    seed: Annotated[int | None, Number("N", "intervals", check=whole, default=_USUAL.seed, acts=acts.on_resamples)]


class LevelOptions(TypedDict, total=False):
    level: Annotated[
        float | None, Share("X", "intervals", check=fraction, default=_USUAL.level, common=True, acts=acts.on_intervals)
    ]


class IntervalOptions(LevelOptions, SeedOptions, total=False):
    """How intervals are made. `method_of` reads them."""

    interval: Annotated[
        IntervalKind | None,
        Choice("KIND", "intervals", among=IntervalKind, default=_USUAL.interval, common=True, acts=acts.on_the_method),
    ]
    resamples: Annotated[
        int | None, Number("N", "intervals", check=whole, default=_USUAL.resamples, acts=acts.on_resamples)
    ]


def method_of(options: Mapping[str, Any]) -> Method:
    """The interval options, checked against each other and against the design."""
    method = Method(**{name: options[name] for name in Method._fields if name in options})
    if method.interval == "exact" and (options["sample_weight"] is not None or options["cluster"] is not None):
        raise refusal("options.exact-needs-plain-rows", option=Option("interval", "exact"))
    # With fewer, even the most extreme resamples would not reach the interval's ends.
    fewest = math.ceil(2 / (1 - method.level) - 1 - 1e-9) if method.interval == "bootstrap" else 1
    if fewest > MAX_RESAMPLES:
        raise refusal("options.level-beyond-resamples", option=Option("level", method.level), high=MAX_RESAMPLES)
    if not fewest <= method.resamples <= MAX_RESAMPLES:
        raise refusal("options.resamples", option=Option("resamples", method.resamples), low=fewest, high=MAX_RESAMPLES)
    return method


def given_row_options(options: Mapping[str, Any]) -> list[str]:
    """The names of the options about rows that are not at their defaults, and of the costs that are columns."""
    costs = [name for name in ("cost_fp", "cost_fn") if not isinstance(options.get(name), AnyNumber | None)]
    return costs + [
        name
        for name, option in declared(RowOptions).items()
        if (value := options[name]) is not option.default and not (isinstance(value, str) and value == option.default)
    ]
