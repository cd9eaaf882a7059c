"""Try the maps from the simplest on, and keep one if it is needed and does better on rows that it has not seen."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.advice.review import review
from fourfold.analyses.calibrate.maps import UNCHANGED, Folds, Map, fitter, negated, split
from fourfold.analyses.calibrate.result import SHOWN, Calibration, Trial, differs_from_one, is_clear_gain
from fourfold.analyses.calibrate.snippets import Place, inputs_of, note_places
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.report.assess import assess
from fourfold.core.arrays import Floats
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.core.progress import announce
from fourfold.data.roles import Kind
from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec
from fourfold.metrics.names import find_metric
from fourfold.metrics.spline import row_weights
from fourfold.results.report import Model, Report
from fourfold.wording import Option

_SIMPLEST_FIRST = {"intercept": "observed_expected", "logistic": "calibration_slope", "isotonic": None}
"""Each map, with the metric that differs from 1 when the map is needed."""
_ANSWERED_HERE = ("miscalibrated", "possibly-miscalibrated", "no-threshold")
"""Findings of a report whose remedy is this very analysis, or that are about a 2×2 table."""


def mend(setup: Setup, asked: str, method: Method) -> Calibration:
    places: list[Place] = []
    setup = setup._replace(access=setup.access._replace(revise=partial(note_places, setup, places)))
    with setup.ready() as setup, ExitStack() as stack:
        if len(setup.models) > 1:
            raise refusal("calibrate.refused.several", names=[spec.name for spec in setup.models])
        _, loaded = cohort = stack.enter_context(setup.open())
        if (rows := cohort.dataset.in_memory()) is None:
            raise refusal("calibrate.refused.beyond-memory")
        is_score, scale = setup.models[0].kind == "score", loaded.schema.scale(0)
        if is_score and (scale.grades or not np.isfinite(rows.predictions[0]).all()):
            raise refusal("calibrate.refused.no-numbers" if scale.grades else "calibrate.refused.infinite")
        if is_score and asked == "intercept":
            raise refusal("calibrate.refused.no-log-odds", option=Option("method", "logistic"))
        before = review(_report(cohort, method, setup.models[0].kind))
        if not 0 < before.data.positives < before.data.n:
            raise refusal("calibrate.refused.one-class")
        folds = split(rows, method.seed)

        def model_of(prob: Floats) -> Model:
            dataset = InMemory(replace(folds.rows, predictions=(prob,)))
            return _report(Cohort(setup, loaded._replace(dataset=dataset)), method, "prob").models[0]

        # A score gives no probabilities, so its maps are set against giving every row the share of positives.
        share = np.average(folds.rows.positive, weights=row_weights(folds.rows))
        given = np.full(len(folds.rows), share) if is_score else folds.rows.predictions[0]
        name, found, mended, trials = _choose(folds, given, is_score, asked, setup.design, method)
        models = [model_of(given) if is_score else before.models[0]]
        models += [] if found == UNCHANGED else [model_of(mended)]
    return Calibration(
        method=name,
        findings=tuple(finding for finding in before.findings if finding.code not in _ANSWERED_HERE),
        _data=before.data,
        _map=negated(found) if scale.lower else found,
        _models=models,
        _trials=trials,
        _folds=len(np.unique(folds.fold)),
        _inputs=inputs_of(places, loaded.schema),
    )


def _report(cohort: Cohort, method: Method, kind: Kind) -> Report:
    # The findings need the AUC, to tell of probabilities that are inverted or too good to be true.
    names = (*SHOWN, "roc_auc") if kind == "prob" else ("roc_auc",)
    specs = [cohort.setup.models[0]._replace(kind=kind, threshold=None).wanting([*map(find_metric, names)])]
    return assess(cohort, specs, specs, method)


def _choose(
    folds: Folds, prob: Floats, is_score: bool, asked: str, design: Design, method: Method
) -> tuple[str, Map, Floats, list[Trial]]:
    """The name of the map to take, the map, its cross-fitted probabilities, and all that were tried.

    A map is taken for a clear gain in log loss, or for any gain if its own metric shows a clear fault. Such a fault
    shows on far fewer rows than the gain does. Two metrics can show one by chance, so they share the risk (Bonferroni).
    `prob` is what the maps must beat. If the rows hold scores instead, the first map that can be fitted is taken.
    """

    def measured(metric: str, *probs: Floats, level: float = method.level) -> list[Estimate]:
        """The metric of the last probabilities, and then its paired difference from any others."""
        specs = [ModelSpec("", "prob", None).wanting([find_metric(metric)])] * len(probs)
        found = measure(InMemory(replace(folds.rows, predictions=probs)), specs, design, method, baseline=0).statistics
        return [estimate(found[key], method._replace(level=level)) for key in found if key.model == len(probs) - 1]

    automatic, trials = ["logistic", "isotonic"] if is_score else [*_SIMPLEST_FIRST], []
    chosen: tuple[str, Map, Floats] = "none", UNCHANGED, prob
    for name in automatic if asked == "auto" else [asked]:
        announce("calibrate.trying", method=name)
        fit = fitter(name, prob, is_score)
        if (found := fit(folds.rows)) is None or (mended := folds.cross_fitted(fit)) is None:
            continue
        (loss, change), symptom = measured("log_loss", prob, mended), None if is_score else _SIMPLEST_FIRST[name]
        needed = symptom is not None and differs_from_one(*measured(symptom, prob, level=(1 + method.level) / 2))
        trials.append(Trial(name, loss, change, symptom if needed else None))
        if (rival := chosen[-1]) is not prob:
            _, change = measured("log_loss", rival, mended)
        if asked != "auto" or (is_score and rival is prob) or is_clear_gain(change) or (needed and change.value < 0):
            chosen = name, found, mended
    if not trials:
        other = "isotonic" if is_score else "intercept"
        if asked == "logistic" and fitter(other, prob)(folds.rows) and np.ptp(folds.fold):
            raise refusal("calibrate.refused.no-overlap", option=Option("method", other))
        raise refusal("calibrate.refused.too-few")
    return *chosen, trials
