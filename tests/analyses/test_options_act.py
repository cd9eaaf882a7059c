"""No option is ignored: in every analysis it changes the result, is refused by name, or gets the note `option-unused`.

A newly declared option fails here until it has an example in `EXAMPLES` and does one of the three.
"""

import functools
import re
from typing import Annotated, NamedTuple, Unpack

import numpy as np
import pytest

import fourfold as ff
from fourfold.analyses.declarations import Number, analysis, options_of
from fourfold.analyses.inputs import Cohort
from fourfold.analyses.report.api import EvaluateOptions
from fourfold.metrics.catalogue import CATALOGUE

N = 240
RANDOM = np.random.default_rng(5)
RISK = RANDOM.uniform(0.02, 0.98, N).round(3)
SITE = np.resize(["east", "west", "north"], N)
TRUTH = (RANDOM.random(N) < np.where(SITE == "west", 1 - RISK, RISK**2 * 1.2)).astype(int)
WORDS = np.array(["no", "yes"])
ROWS = {
    "y": TRUTH,
    "p": RISK,
    "q": (RISK + RANDOM.uniform(0, 1, N)) / 2,
    "site": SITE,
    "case": np.arange(N),
    "pair": np.arange(N) // 2,
    "third": np.arange(N) % 3 + 1,
    "gappy": np.where(np.arange(N) % 7, TRUTH, np.nan),
    "coded": np.where(np.arange(N) % 7, TRUTH, 9),
    "word": WORDS[TRUTH],
    "said": np.array(["ok", "alarm"])[(RISK > 0.5) * 1],
    "grade": np.array(["low", "mid", "high"])[(RISK * 3).astype(int)],
    "one": np.full(N, "only"),
    "class": (RISK > 0.3) * 1,
    "day": np.datetime64("2025-01-01") + np.arange(N) // 2,
    "gappy day": np.where(np.arange(N) % 7, (np.datetime64("2025-01-01") + np.arange(N) // 2).astype(str), ""),
}


class Example(NamedTuple):
    value: object
    beside: dict | None = None
    """Other options without which this one has nothing to do. They are given with it and without it."""


_NO_MODEL = {"prob": None, "score": None, "pred": None, "baseline": None}
_STUDIES = {"tp": [9, 20, 31], "fp": [4, 2, 9], "fn": [1, 6, 3], "tn": [40, 25, 60]}
EXAMPLES = {
    "truth": Example("class"),
    "pos_label": Example(0),
    "neg_label": Example(9, {"truth": "coded", "pos_label": [0, 1]}),
    "prob": Example("q", _NO_MODEL),
    "score": Example("q", _NO_MODEL),
    "pred": Example("class", _NO_MODEL),
    "pred_pos_label": Example("alarm", _NO_MODEL | {"pred": "said"}),
    "pred_neg_label": Example("ok", _NO_MODEL | {"pred": "said"}),
    "threshold": Example(0.7),
    "by": Example("site"),
    "where": Example("site!=west"),
    "join": Example({"more": {"case": np.arange(N), "late": TRUTH[::-1]}}, {"id": "case", "truth": "late"}),
    "id": Example("case", {"join": {"more": {"case": np.arange(N), "late": TRUTH[::-1]}}, "truth": "late"}),
    "model_column": Example("one", {"id": "case"}),
    "unmatched": Example(
        0, {"join": {"more": {"case": np.flatnonzero(TRUTH), "late": TRUTH[TRUTH == 1]}}, "id": "case", "truth": "late"}
    ),
    "missing": Example(9, {"truth": "coded", "drop_missing": True}),
    "drop_missing": Example(True, {"truth": "gappy", "time": "gappy day:month"}),
    "lower": Example("q", _NO_MODEL | {"score": "q"}),
    "order": Example("low,mid,high", _NO_MODEL | {"score": "grade"}),
    "prob_of": Example("class"),
    "cluster": Example("pair"),
    "sample_weight": Example("third"),
    "count": Example("third"),
    "fold": Example("third"),
    "partial_truth": Example(True, {"truth": "gappy", "threshold": 0.5}),
    "header": Example(False),
    "totals": Example(False),
    "encoding": Example("cp932"),
    "sheet": Example("first"),
    "memory_limit": Example("1GB"),
    "engine": Example("duckdb"),
    "master": Example("local[1]", {"engine": "duckdb"}),
    "beta": Example(2),
    "prevalence": Example(0.05),
    "k": Example(3),
    "clip": Example(0.1),
    "level": Example(0.8),
    "seed": Example(7),
    "interval": Example("exact"),
    "resamples": Example(60),
    "metrics": Example(["recall", "fpr"], {"threshold": 0.5}),
    "zones": Example("q3"),
    "goal": Example("few-misses"),
    "baseline": Example("q"),
    "require": Example("specificity>=0.3"),
    "method": Example("isotonic"),
    "features": Example(["third"]),
    "metric": Example("average_precision"),
    "worst": Example(2),
    "maximize": Example("precision"),
    "cost_fp": Example(3, {"cost_fn": 1, "maximize": None}),
    "cost_fn": Example(3, {"cost_fp": 1, "maximize": None}),
    "confidence": Example(0.6),
    "expect": Example({"recall": 0.95}),
    "width": Example(0.3),
    **{cell: Example([7, 8, 9], _NO_MODEL | _STUDIES | {"truth": None, "by": [1, 2, 3]}) for cell in _STUDIES},
    "power": Example(0.9),
    "time": Example("day:quarter"),
    "since": Example("2025-02-10"),
    "reference": Example({"y": TRUTH[:99], "p": RISK[:99]}, {"since": None}),
    "wait": Example(9, {"truth": "gappy", "require": "recall>=0.5"}),
}
NO_TRACE_IN_A_SMALL_RESULT = {
    "header": "tests/io",
    "totals": "tests/io",
    "encoding": "tests/io",
    "sheet": "tests/io",
    "master": "tests/engines/test_spark.py",
    "memory_limit": "tests/engines/test_choice.py",
}
"""These act on files, on Spark or on many rows, and are shown to do so there. Here they must be refused or noted."""

_ONE, _TWO = {"truth": "y", "prob": "p"}, {"truth": "y", "prob": ["p", "q"]}
_RESAMPLED = {"interval": "bootstrap", "resamples": 40}
CALLS = {
    ff.evaluate: [_ONE, {"truth": "y", "score": "p", "interval": "none"}, _ONE | _RESAMPLED | {"metrics": ["brier"]}],
    ff.compare: [_TWO | {"metrics": ["roc_auc"]}, _TWO | {"metrics": ["recall", "log_loss"]}],
    ff.gate: [_TWO | {"require": "roc_auc>=0.6"}, _ONE | {"require": "fbeta>=0.5", "beta": 3}],
    ff.choose_threshold: [_ONE | {"resamples": 0}, _ONE | {"require": "recall>=0.5", "resamples": 20}],
    ff.find_slices: [_ONE | {"features": ["site"]}],
    ff.pool: [_TWO | {"by": "third"}],
    ff.calibrate: [_ONE | {"method": "intercept"}],
    ff.monitor: [_ONE | {"time": "day:month", "since": "2025-03"}],
    ff.plan: [
        _ONE | {"metrics": ["roc_auc"], "width": 0.1},
        {"prevalence": 0.2, "expect": {"recall": 0.9}, "require": "recall>=0.8"},
    ],
}
"""For each analysis, calls that between them leave most options with nothing to do, and give most of them something."""


def outcome(function, options):
    """The refusal; or else the notes on unused options, the summary, and the numbers with the engine that made them."""
    engines = set()

    def spy(method):
        return lambda cohort, *args, **kwargs: engines.add(type(cohort.dataset)) or method(cohort, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        for name in "describe", "scaled":
            patch.setattr(Cohort, name, spy(getattr(Cohort, name)))
        try:
            found = function(ROWS if "truth" in options else None, **options).to_dict()
        except ff.InputError as error:
            return str(error)
    notes = [each["message"] for each in found.pop("findings") if each["code"] == "option-unused"]
    del found["settings"]
    return notes, found.pop("summary"), (found, engines)


def effect(function, call, name, example):
    declared = options_of(function)
    beside = {key: value for key, value in (example.beside or {}).items() if key in declared}
    without = {key: value for key, value in (call | beside).items() if key != name}
    if (key := repr((function, without))) not in _OUTCOMES:
        _OUTCOMES[key] = outcome(function, without)
    before, after = _OUTCOMES[key], outcome(function, without | {name: example.value})
    if isinstance(after, str):
        # The same refusal without the option is one of its companions, so it is tried without them.
        return effect(function, call, name, Example(example.value)) if after == before and beside else "refused"
    if any(re.match(rf"{name}\b", note) for note in after[0]):
        if isinstance(before, str):  # Its companions are refused without it, as one of the two costs is.
            before = outcome(function, {key: value for key, value in without.items() if key not in beside})
        # The summary repeats warnings, which may follow an option that no metric takes.
        return "noted" if before[2] == after[2] else "noted, and yet it acts"
    return "acts" if isinstance(before, str) or before[1:] != after[1:] else "ignored"


_OUTCOMES = {}


@functools.cache
def effects(function, name):
    return {effect(function, call, name, EXAMPLES[name]) for call in CALLS[function]}


def test_every_analysis_is_walked():
    public = [getattr(ff, name) for name in ff.__all__]
    assert {each for each in public if hasattr(each, "_options")} == set(CALLS)


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_every_option_acts_or_is_refused_or_is_noted(function):
    # A search for slices always heeds the limit, which bounds its sample of a large input.
    names = [name for name in options_of(function) if (function, name) != (ff.find_slices, "memory_limit")]
    found = {name: effects(function, name) for name in names}
    assert {name: seen for name, seen in found.items() if seen - {"acts", "refused", "noted"}} == {}


def test_every_example_acts_somewhere_so_that_no_refusal_is_merely_that_of_a_bad_example():
    declared = {(function, name) for function in CALLS for name in options_of(function)}
    acting = {name for function, name in declared if "acts" in effects(function, name)}
    assert set(EXAMPLES) - acting == set(NO_TRACE_IN_A_SMALL_RESULT)


def test_the_walk_catches_an_option_that_is_declared_and_never_read():
    class Options(EvaluateOptions, total=False):
        worst: Annotated[int, Number("N")]

    @analysis("slices.cli")
    def forgetful(data=None, **options: Unpack[Options]):
        """Passes on all but the new option."""
        return ff.evaluate.__wrapped__(data, **options)

    assert effect(forgetful, _ONE, "worst", Example(2)) == "ignored"


def notes(result):
    return [finding.message for finding in result.findings if finding.code == "option-unused"]


def test_a_note_quotes_the_option_and_says_why():
    found = ff.gate(ROWS, truth="y", prob="p", require="roc_auc>=0.5", threshold={"p": 0.2}, resamples=2000, beta=None)
    assert notes(found) == [
        "threshold has no effect on the metrics here. They do not depend on which rows are flagged.",
        "resamples=2000 has no effect on the metrics here. It applies only when interval is bootstrap.",
    ]


@pytest.mark.parametrize("name", ["beta", "prevalence", "k", "clip"])
def test_a_note_names_every_metric_that_takes_the_option(name):
    (note,) = notes(ff.evaluate(ROWS, **_ONE, metrics=["roc_auc"], **{name: EXAMPLES[name].value}))
    named = set(re.findall(r"\w+", note.partition("only to")[2])) & set(CATALOGUE)
    assert named == {metric.name for metric in CATALOGUE.values() if metric.takes(name)}


def test_a_threshold_is_used_where_its_flags_correct_a_partial_truth():
    found = ff.gate(ROWS, truth="gappy", score="p", threshold=0.5, partial_truth=True, require="roc_auc>=0.5")
    assert notes(found) == []


AT_THE_SAMPLES_PREVALENCE = [
    (ff.gate, _ONE, "require", lambda name: f"{name}>=0.1"),
    (ff.gate, _ONE | {"by": "site"}, "require", lambda name: f"gap({name})<=0.5"),
    (ff.compare, _TWO, "metrics", str),
    (ff.plan, _ONE | {"width": 0.1}, "metrics", str),
    (ff.choose_threshold, _ONE | {"resamples": 0}, "require", lambda name: f"{name}>=0.01"),
]


@pytest.mark.parametrize("name", ["precision", "npv"])
@pytest.mark.parametrize(("function", "call", "option", "asking"), AT_THE_SAMPLES_PREVALENCE)
def test_beside_a_prevalence_a_predictive_value_is_judged_only_with_its_converted_one(
    function, call, option, asking, name
):
    with pytest.raises(ff.InputError, match=f"Ask for {name}_at_prevalence,"):
        function(ROWS, **call, **{option: asking(name)}, prevalence=0.05)
    both = [asking(name), asking(f"{name}_at_prevalence")]
    assert notes(function(ROWS, **call, **{option: both}, prevalence=0.05)) == []


@pytest.mark.parametrize(
    ("function", "asked", "instead"),
    [
        (ff.choose_threshold, {"maximize": "ppv"}, "precision_at_prevalence"),
        (ff.find_slices, {"metric": "npv"}, "npv_at_prevalence"),
        (ff.gate, {"require": "precision@recall=0.8>=0.5"}, "precision_at_prevalence@recall=0.8"),
        (ff.gate, {"require": ["npv>=0.5", "precision_at_prevalence>=0.1"]}, "npv_at_prevalence"),
    ],
)
def test_the_refusal_names_the_converted_metric(function, asked, instead):
    with pytest.raises(ff.InputError, match=f"Ask for {instead},"):
        function(ROWS, **_ONE, **asked, prevalence=0.05)


def test_an_expected_precision_is_at_the_prevalence_of_the_plan():
    assert notes(ff.plan(prevalence=0.1, expect={"precision": 0.5, "recall": 0.8}, require="precision>=0.4")) == []
