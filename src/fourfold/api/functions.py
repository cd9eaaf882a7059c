"""The plain functions: two arrays in, one number out.

Each takes lists, NumPy arrays, or pandas, Polars or Arrow columns. `pos_label` names the positive class, which is
inferred only for booleans, {0, 1} and {-1, 1}. `sample_weight` holds sampling weights.
"""

import math
import warnings
from collections.abc import Hashable
from typing import Any, Protocol

from fourfold.analyses.single import Sample
from fourfold.core import options
from fourfold.core.confusion import Confusion
from fourfold.core.errors import UndefinedMetricWarning
from fourfold.metrics import curves, probability, ranking, undefined
from fourfold.metrics.catalogue import CATALOGUE, NO_PARAMETERS, Metric, Parameters
from fourfold.metrics.curves import PrecisionRecallCurve, RocCurve
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message

_TABLE_FUNCTIONS = [
    name for name, metric in CATALOGUE.items() if metric.formula and metric.reported and not metric.option
]
__all__ = [
    "aic",
    "average_precision",
    "bic",
    "brier",
    "confusion",
    "fbeta",
    "ks",
    "log_likelihood",
    "log_loss",
    "partial_auc",
    "pr_curve",
    "roc_auc",
    "roc_curve",
]
__all__ += _TABLE_FUNCTIONS


def confusion(
    y_true: Any,
    y_pred: Any,
    *,
    pos_label: Hashable = None,
    sample_weight: Any = None,
    threshold: float | None = None,
    pred_pos_label: Hashable = None,
) -> Confusion:
    """The 2×2 table of labels, or of scores flagged at `score >= threshold`.

    >>> confusion([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1], threshold=0.5)
    Confusion(tp=1, fp=1, fn=1, tn=1)
    """
    table, unit = Sample(y_true, y_pred, pos_label, sample_weight).table(threshold, pred_pos_label)
    return Confusion(**{cell: int(n) if sample_weight is None else n * unit for cell, n in table._asdict().items()})


def fbeta(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float,
    pos_label: Hashable = None,
    sample_weight: Any = None,
    threshold: float | None = None,
    pred_pos_label: Hashable = None,
) -> float:
    """(1 + β²) TP / ((1 + β²) TP + β² FN + FP): like F1, with a miss mattering `beta` times as much.

    >>> fbeta([1, 1, 0, 0], [1, 0, 0, 0], beta=2) == 5 / 9
    True
    """
    parameters = Parameters(beta=options.positive("beta", beta))
    table, _ = Sample(y_true, y_pred, pos_label, sample_weight).table(threshold, pred_pos_label)
    return _warned("fbeta", *_of_table(CATALOGUE["fbeta"], table, parameters))


def roc_auc(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """The chance that a random positive outranks a random negative, a tie counting one half. Never flipped.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _warned("roc_auc", *Sample(y_true, y_score, pos_label, sample_weight).ranking("roc_auc"))


def partial_auc(
    y_true: Any,
    y_score: Any,
    *,
    max_fpr: float,
    standardize: bool = False,
    pos_label: Hashable = None,
    sample_weight: Any = None,
) -> float:
    """The area under the ROC curve up to the false positive rate `max_fpr`.

    `standardize=True` rescales it so that chance is 0.5 and perfection 1 (McClish 1989).

    >>> partial_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], max_fpr=0.5)
    0.25
    """
    max_fpr = options.number("max_fpr", max_fpr, "max-fpr", lambda given: 0 < given <= 1)
    sample = Sample(y_true, y_score, pos_label, sample_weight)
    area = _warned("partial_auc", *sample.ranking("partial_auc", max_fpr=max_fpr))
    return ranking.mcclish(area, max_fpr) if standardize else area


def average_precision(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """Over the distinct scores, the sum of each gain in recall times the precision there: steps, not trapezoids.

    >>> average_precision([0, 1, 0, 1], [0.1, 0.2, 0.7, 0.8]) == (1 + 2 / 3) / 2
    True
    """
    return _warned("average_precision", *Sample(y_true, y_score, pos_label, sample_weight).ranking("average_precision"))


def ks(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """The Kolmogorov-Smirnov statistic: the largest absolute gap between recall and the false positive rate.

    >>> ks([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return _warned("ks", *Sample(y_true, y_score, pos_label, sample_weight).ranking("ks"))


def roc_curve(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> RocCurve:
    """Arrays `.fpr`, `.tpr` and `.threshold`: (0, 0) at threshold inf, then a point for each distinct score.

    >>> roc_curve([1, 0, 1], [0.9, 0.5, 0.5]).tpr.tolist()
    [0.0, 0.5, 1.0]
    """
    ranked = Sample(y_true, y_score, pos_label, sample_weight).ranked()
    if not all(ranked.totals):
        _warned("roc_curve", math.nan, undefined.one_class_reason(ranked.totals[0]))
    return curves.roc_curve(ranked)


def pr_curve(
    y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None
) -> PrecisionRecallCurve:
    """Arrays `.recall`, `.precision` and `.threshold`: a point for each distinct score, by falling threshold.

    >>> pr_curve([1, 0], [0.9, 0.5]).precision.tolist()
    [1.0, 0.5]
    """
    ranked = Sample(y_true, y_score, pos_label, sample_weight).ranked()
    if not ranked.totals[0]:
        _warned("pr_curve", math.nan, undefined.one_class_reason(0))
    return curves.pr_curve(ranked)


def log_loss(
    y_true: Any, y_prob: Any, *, pos_label: Hashable = None, sample_weight: Any = None, clip: float | None = None
) -> float:
    """The mean of -ln(the probability given to the true class). A certain, wrong prediction makes it infinite.

    Nothing is clipped unless `clip=e` asks for probabilities within [e, 1 - e].

    >>> round(log_loss([1, 0], [0.9, 0.1]), 3)
    0.105
    """
    clip = None if clip is None else options.number("clip", clip, "clip", lambda given: 0 <= given <= 0.5)
    return Sample(y_true, y_prob, pos_label, sample_weight).mean_loss("log_loss", clip=clip)[0]


def brier(y_true: Any, y_prob: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """The mean squared difference between probability and outcome (Brier 1950).

    >>> brier([1, 0], [0.5, 0.0])
    0.125
    """
    return Sample(y_true, y_prob, pos_label, sample_weight).mean_loss("brier")[0]


def log_likelihood(y_true: Any, y_prob: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """L, the sum of ln(the probability given to the true class). Here weights are frequencies.

    >>> round(log_likelihood([1, 0], [0.5, 0.5]), 3)
    -1.386
    """
    return _information(Sample(y_true, y_prob, pos_label, sample_weight), 0)["log_likelihood"]


def aic(y_true: Any, y_prob: Any, *, k: int, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """-2L + 2k, for k parameters with the intercept (Akaike 1974). Here weights are frequencies.

    It needs the fitted probabilities of a maximum-likelihood model on its own training rows.

    >>> round(aic([1, 0], [0.5, 0.5], k=1), 3)
    4.773
    """
    return _information(Sample(y_true, y_prob, pos_label, sample_weight), k)["aic"]


def bic(y_true: Any, y_prob: Any, *, k: int, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """-2L + k ln n, for k parameters with the intercept (Schwarz 1978). Here weights are frequencies.

    It needs the fitted probabilities of a maximum-likelihood model on its own training rows.

    >>> round(bic([1, 0], [0.5, 0.5], k=1), 3)
    3.466
    """
    return _information(Sample(y_true, y_prob, pos_label, sample_weight), k)["bic"]


class TableFunction(Protocol):
    def __call__(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        pos_label: Hashable = None,
        sample_weight: Any = None,
        threshold: float | None = None,
        pred_pos_label: Hashable = None,
    ) -> float: ...


def _table_function(metric: Metric) -> TableFunction:
    def function(
        y_true: Any,
        y_pred: Any,
        *,
        pos_label: Hashable = None,
        sample_weight: Any = None,
        threshold: float | None = None,
        pred_pos_label: Hashable = None,
    ) -> float:
        table, _ = Sample(y_true, y_pred, pos_label, sample_weight).table(threshold, pred_pos_label)
        return _warned(metric.name, *_of_table(metric, table, NO_PARAMETERS))

    function.__name__ = function.__qualname__ = metric.name
    function.__doc__ = (
        f"{Message(f'metrics.{metric.name}.meaning')}\n\n{Message(f'metrics.{metric.name}.formula')}\n\n"
        "`y_pred` holds labels, or scores that are flagged at `score >= threshold`. Where its labels are not the\n"
        "truth's own, nor booleans or 0/1, `pred_pos_label` names the one that means flagged.\n"
        "0/0 gives NaN and an `UndefinedMetricWarning`."
    )
    return function


def __getattr__(name: str) -> TableFunction:
    """Every threshold metric that needs no option has a function, made from its declaration on first use."""
    if name not in _TABLE_FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    function: TableFunction = globals().setdefault(name, _table_function(CATALOGUE[name]))
    return function


def _of_table(metric: Metric, table: Cells, parameters: Parameters) -> tuple[float, Message | None]:
    value = float(metric.ratio(table, parameters).value)
    return value, undefined.table_reason(metric, table, value)


def _information(sample: Sample, k: Any) -> dict[str, float]:
    k = options.whole("k", k)
    return probability.information(*sample.mean_loss("log_loss"), k)


def _warned(name: str, value: float, reason: Message | None) -> float:
    if math.isnan(value):
        message = Message("reasons.undefined-warning", metric=name, reason=reason)
        warnings.warn(str(message), UndefinedMetricWarning, stacklevel=3)
    return value
