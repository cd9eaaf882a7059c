"""The only list of metrics. Reports, functions, `explain`, the gate, scorers, docs and tests all read it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fourfold.metrics import probability, threshold
from fourfold.metrics.calibration import CalibrationLine
from fourfold.metrics.calibration_error import ExpectedCalibrationError, IntegratedCalibrationIndex
from fourfold.metrics.cost import Cost
from fourfold.metrics.metric import Metric, Parameter
from fourfold.metrics.probability import (
    LogLoss,
    OfLikelihood,
    OfMeans,
    log_losses,
    outcomes,
    probabilities,
    squared_errors,
)
from fourfold.metrics.ranking import AveragePrecision, PartialRocArea, RocArea, WidestGap
from fourfold.metrics.tables import NetBenefit, TableMetric, proportion_of
from fourfold.metrics.threshold import Ratio

_ALL = "tp fp fn tn"
_INF = math.inf
_RATIO: dict[str, Any] = {"high": _INF, "compares_classes": True, "pools_folds": True}
_CRITERION: dict[str, Any] = {"better": "lower", "high": _INF, "clear_gap": 2.0}
_COEFFICIENT: dict[str, Any] = {"better": "neither", "low": -_INF, "high": _INF, "pools_folds": True}


def _table(formula: Callable[..., Ratio], numerator: str, denominator: str, name: str = "", **rest: Any) -> TableMetric:
    above, below = tuple(numerator.split()), tuple(denominator.split())
    return TableMetric(name or formula.__name__, formula, numerator=above, denominator=below, **rest)


def _proportion(name: str, hits: str, trials: str, **rest: Any) -> TableMetric:
    return replace(proportion_of(hits, trials), name=name, **rest)


_LR_PLUS = _table(threshold.lr_plus, "tp", "fp", **_RATIO, limits="false-alarms")
_LR_MINUS = _table(threshold.lr_minus, "fn", "tn", **_RATIO, better="lower", limits="misses", complement="npv")

CATALOGUE: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        _proportion("accuracy", "tp tn", _ALL),
        _proportion("error_rate", "fp fn", _ALL, better="lower", complement="accuracy"),
        _proportion("precision", "tp", "tp fp", limits="false-alarms"),
        _proportion("recall", "tp", "tp fn", limits="misses"),
        _proportion("specificity", "tn", "fp tn", limits="false-alarms"),
        _proportion("npv", "tn", "fn tn", limits="misses"),
        _proportion("fpr", "fp", "fp tn", better="lower", limits="false-alarms", complement="specificity"),
        _proportion("fnr", "fn", "tp fn", better="lower", limits="misses", complement="recall"),
        _table(threshold.fbeta, "tp", "tp fp fn", name="f1", components=(proportion_of("tp", "tp fp fn"),)),
        _table(threshold.fbeta, "tp", "tp fp fn", option="beta"),
        _proportion("jaccard", "tp", "tp fp fn"),
        _table(threshold.mcc, _ALL, _ALL, low=-1.0),
        _table(threshold.balanced_accuracy, "tp tn", _ALL),
        _table(threshold.youden, "tp tn", _ALL, low=-1.0, reported=False),
        _table(threshold.kappa, _ALL, _ALL, low=-1.0),
        _LR_PLUS,
        _LR_MINUS,
        _table(threshold.diagnostic_odds_ratio, "tp tn", "fp fn", **_RATIO),
        _table(
            threshold.precision_at_prevalence,
            "tp",
            "tp fp",
            option="prevalence",
            limits="false-alarms",
            through=_LR_PLUS,
        ),
        _table(threshold.npv_at_prevalence, "tn", "fn tn", option="prevalence", limits="misses", through=_LR_MINUS),
        Cost("cost", better="lower", high=_INF),
        _proportion("flag_rate", "tp fp", _ALL, better="neither", limits="false-alarms", reported=False),
        _table(threshold.lift, "tp", "tp fp", high=_INF, limits="false-alarms", reported=False),
        _proportion("prevalence", "tp fn", _ALL, needs_threshold=False, better="neither", reported=False),
        RocArea("roc_auc"),
        PartialRocArea(
            "partial_auc",
            parameter=Parameter("fpr", 0.1, "high"),
            mirror=Parameter("specificity", 0.9, "low"),
            optional=("standardize",),
            reported=False,
        ),
        AveragePrecision("average_precision", proportion_of("tp", "tp fp").formula, pools_folds=True),
        WidestGap("ks", resampled=False, pools_folds=True),
        LogLoss("log_loss", (log_losses,), optional=("clip",), better="lower", high=_INF),
        OfMeans("brier", (squared_errors,), better="lower"),
        OfMeans("scaled_brier", (squared_errors, outcomes), probability.scaled_brier, low=-_INF, pools_folds=True),
        CalibrationLine("calibration_slope", free_slope=True, ideal=1.0, **_COEFFICIENT),
        CalibrationLine("calibration_intercept", free_slope=False, ideal=0.0, **_COEFFICIENT),
        OfMeans("observed_expected", (outcomes, probabilities), Ratio, better="neither", high=_INF, ideal=1.0),
        IntegratedCalibrationIndex("ici"),
        ExpectedCalibrationError("ece"),
        NetBenefit(
            "net_benefit",
            threshold.net_benefit,
            family="probability",
            needs_threshold=False,
            low=-_INF,
            parameter=Parameter("risk", 0.2),
            optional=("prevalence",),
            reported=False,
        ),
        OfLikelihood("log_likelihood", probability.log_likelihood, optional=("k",), low=-_INF, high=0.0),
        OfLikelihood("aic", probability.aic, **_CRITERION),
        OfLikelihood("bic", probability.bic, **_CRITERION),
    )
}
