"""Try the maps from the simplest on, and keep one if it is needed and does better on rows that it has not seen."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from fourfold.advice.review import review
from fourfold.analyses.calibrate.columns import Places
from fourfold.analyses.calibrate.folds import Folds, split
from fourfold.analyses.calibrate.maps import UNCHANGED, Map, fitter
from fourfold.analyses.calibrate.outcome import SHOWN, Recalibration, Trial, differs_from_one, is_clear_gain
from fourfold.analyses.calibrate.result import Calibration
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.report.assess import assess
from fourfold.core.arrays import Floats
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.core.progress import announce
from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec
from fourfold.io.load import load
from fourfold.metrics.names import find_metric
from fourfold.results.report import Report
from fourfold.wording import Option

_SIMPLEST_FIRST = {"intercept": "observed_expected", "logistic": "calibration_slope", "isotonic": None}
"""Each map, with the metric that differs from 1 when the map is needed."""
_ANSWERED_HERE = ("miscalibrated", "possibly-miscalibrated")
"""Findings of a report whose remedy is this very analysis."""


class _Candidate(NamedTuple):
    method: str
    map: Map
    cross_fitted: Floats


def mend(setup: Setup, asked: str, method: Method) -> Calibration:
    if len(setup.models) > 1:
        raise refusal("calibrate.refused.several", names=[spec.name for spec in setup.models])
    places = Places(setup)
    with load(setup.data, setup.request, setup.columns, setup.access, places.note) as loaded:
        cohort = Cohort(setup, loaded)
        if (rows := cohort.dataset.in_memory()) is None:
            raise refusal("calibrate.refused.beyond-memory")
        before = review(_report(cohort, method))
        if not 0 < before.data.positives < before.data.n:
            raise refusal("calibrate.refused.one-class")
        folds = split(rows, method.seed)
        chosen, trials = _choose(folds, asked, before.models[0].metrics, setup.design, method)
        after = before
        if chosen.map != UNCHANGED:
            mended = InMemory(replace(folds.rows, predictions=(chosen.cross_fitted,)))
            after = _report(cohort._replace(loaded=cohort.loaded._replace(dataset=mended)), method)
    outcome = Recalibration(
        data=before.data,
        findings=tuple(finding for finding in before.findings if finding.code not in _ANSWERED_HERE),
        method=chosen.method,
        map=chosen.map,
        before=before.models[0],
        after=after.models[0],
        trials=tuple(trials),
        folds=folds.number,
        level=method.level,
        inputs=places.inputs(loaded.schema),
    )
    return Calibration(outcome)


def _report(cohort: Cohort, method: Method) -> Report:
    # The findings need the AUC, to tell of probabilities that are inverted or too good to be true.
    specs = [cohort.setup.models[0]._replace(threshold=None).wanting([*map(find_metric, (*SHOWN, "roc_auc"))])]
    return assess(cohort, specs, specs, method, metrics_named=True, baseline=None)


def _choose(
    folds: Folds, asked: str, before: Mapping[str, Estimate], design: Design, method: Method
) -> tuple[_Candidate, list[Trial]]:
    """A map is taken for a clear gain in log loss, or for any gain if its own metric shows a clear fault.

    Such a fault shows on far fewer rows than the gain does.
    """
    prob = folds.rows.predictions[0]
    chosen = unchanged = _Candidate("none", UNCHANGED, prob)
    trials = []
    for name in _SIMPLEST_FIRST if asked == "auto" else [asked]:
        announce("calibrate.trying", method=name)
        fit = fitter(name, prob)
        if (found := fit(folds.rows)) is None or (cross_fitted := folds.cross_fitted(fit)) is None:
            continue
        candidate = _Candidate(name, found, cross_fitted)
        loss, change = _compared(folds, candidate, unchanged, design, method)
        symptom = _SIMPLEST_FIRST[name]
        needed = symptom is not None and differs_from_one(before[symptom])
        trials.append(Trial(name, loss, change, symptom if needed else None))
        if chosen is not unchanged:
            change = _compared(folds, candidate, chosen, design, method)[1]
        if asked != "auto" or is_clear_gain(change) or (needed and change.value < 0):
            chosen = candidate
    if not trials:
        if asked == "logistic" and fitter("intercept", prob)(folds.rows) and folds.number > 1:
            raise refusal("calibrate.refused.no-overlap", option=Option("method", "intercept"))
        raise refusal("calibrate.refused.too-few")
    return chosen, trials


def _compared(
    folds: Folds, candidate: _Candidate, rival: _Candidate, design: Design, method: Method
) -> tuple[Estimate, Estimate]:
    """The candidate's log loss, and its paired difference from the rival's."""
    dataset = InMemory(replace(folds.rows, predictions=(rival.cross_fitted, candidate.cross_fitted)))
    specs = [ModelSpec(each.method, "prob", None).wanting([find_metric("log_loss")]) for each in (rival, candidate)]
    statistics = measure(dataset, specs, design, method, baseline=0).statistics
    return estimate(statistics[Key("log_loss", 1)], method), estimate(statistics[Key("log_loss", 1, 0)], method)
