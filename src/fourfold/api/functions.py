"""The plain functions: two arrays in, one number out.

Each takes lists, NumPy arrays, or pandas, Polars or Arrow columns. `pos_label` names the positive class, which is
inferred only for booleans, {0, 1} and {-1, 1}. `sample_weight` holds sampling weights.
Every function here whose name has no leading underscore is exported by `fourfold`.
"""

import math
import warnings
from collections.abc import Hashable
from typing import Any, Protocol

from fourfold.analyses.single import measured, predictions_of
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.errors import UndefinedMetricWarning, refusal
from fourfold.metrics import curves
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.curves import PrecisionRecallCurve, RocCurve
from fourfold.metrics.metric import Metric, one_class_reason
from fourfold.metrics.names import find_metric
from fourfold.metrics.tables import table_at
from fourfold.wording import Message, Option


def metric(
    name: str,
    y_true: Any,
    y_other: Any,
    *,
    pos_label: Hashable = None,
    sample_weight: Any = None,
    threshold: float | None = None,
    pred_pos_label: Hashable = None,
    beta: float | None = None,
    prevalence: float | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    k: int | None = None,
    max_fpr: float | None = None,
    standardize: bool = False,
    clip: float | None = None,
) -> float:
    """Any metric, by any of its names. `y_other` holds the labels, scores or probabilities that the metric needs.

    The keywords are those of the other plain functions. One that does not apply to the metric is refused.

    >>> metric("sensitivity", [1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1], threshold=0.5)
    0.5
    """
    found = find_metric(name)
    for keyword, value in (("threshold", threshold), ("pred_pos_label", pred_pos_label)):
        if value is not None and found.family != "threshold":
            raise refusal("objects.unused-option", name=found.name, given=Option(keyword, value))
    keywords = {"beta": beta, "prevalence": prevalence, "cost_fp": cost_fp, "cost_fn": cost_fn, "k": k, "clip": clip}
    found = found.with_keywords(**keywords, max_fpr=max_fpr, standardize=standardize or None)
    return _value(found, y_true, y_other, pos_label, sample_weight, threshold, pred_pos_label)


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
    model = predictions_of("pred", y_true, y_pred, pos_label, sample_weight, threshold, pred_pos_label)
    cells = {cell: float(n[0]) for cell, n in zip(CELLS, table_at(model, model.threshold), strict=True)}
    return Confusion(**{cell: int(n) if sample_weight is None else n * model.weight_unit for cell, n in cells.items()})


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
    found = CATALOGUE["fbeta"].with_keywords(beta=beta)
    return _value(found, y_true, y_pred, pos_label, sample_weight, threshold, pred_pos_label)


def roc_auc(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """The chance that a random positive outranks a random negative, a tie counting one half. Never flipped.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _value(CATALOGUE["roc_auc"], y_true, y_score, pos_label, sample_weight)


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
    found = CATALOGUE["partial_auc"].with_keywords(max_fpr=max_fpr, standardize=standardize or None)
    return _value(found, y_true, y_score, pos_label, sample_weight)


def average_precision(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """Over the distinct scores, the sum of each gain in recall times the precision there: steps, not trapezoids.

    >>> average_precision([0, 1, 0, 1], [0.1, 0.2, 0.7, 0.8]) == (1 + 2 / 3) / 2
    True
    """
    return _value(CATALOGUE["average_precision"], y_true, y_score, pos_label, sample_weight)


def ks(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """The Kolmogorov-Smirnov statistic: the largest absolute gap between recall and the false positive rate.

    >>> ks([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return _value(CATALOGUE["ks"], y_true, y_score, pos_label, sample_weight)


def roc_curve(y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> RocCurve:
    """Arrays `.fpr`, `.tpr` and `.threshold`: (0, 0) at threshold inf, then a point for each distinct score.

    >>> roc_curve([1, 0, 1], [0.9, 0.5, 0.5]).tpr.tolist()
    [0.0, 0.5, 1.0]
    """
    ranked = predictions_of("score", y_true, y_score, pos_label, sample_weight).ranked
    if not all(ranked.totals):
        _warn("roc_curve", one_class_reason(ranked.totals[0]))
    return curves.roc_curve(ranked)


def pr_curve(
    y_true: Any, y_score: Any, *, pos_label: Hashable = None, sample_weight: Any = None
) -> PrecisionRecallCurve:
    """Arrays `.recall`, `.precision` and `.threshold`: a point for each distinct score, by falling threshold.

    >>> pr_curve([1, 0], [0.9, 0.5]).precision.tolist()
    [1.0, 0.5]
    """
    ranked = predictions_of("score", y_true, y_score, pos_label, sample_weight).ranked
    if not ranked.totals[0]:
        _warn("pr_curve", one_class_reason(0))
    return curves.pr_curve(ranked)


def log_loss(
    y_true: Any, y_prob: Any, *, pos_label: Hashable = None, sample_weight: Any = None, clip: float | None = None
) -> float:
    """The mean of -ln(the probability given to the true class). A certain, wrong prediction makes it infinite.

    Nothing is clipped unless `clip=e` asks for probabilities within [e, 1 - e].

    >>> round(log_loss([1, 0], [0.9, 0.1]), 3)
    0.105
    """
    return _value(CATALOGUE["log_loss"].with_keywords(clip=clip), y_true, y_prob, pos_label, sample_weight)


def brier(y_true: Any, y_prob: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """The mean squared difference between probability and outcome (Brier 1950).

    >>> brier([1, 0], [0.5, 0.0])
    0.125
    """
    return _value(CATALOGUE["brier"], y_true, y_prob, pos_label, sample_weight)


def log_likelihood(y_true: Any, y_prob: Any, *, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """L, the sum of ln(the probability given to the true class). Here weights are frequencies.

    >>> round(log_likelihood([1, 0], [0.5, 0.5]), 3)
    -1.386
    """
    return _value(CATALOGUE["log_likelihood"], y_true, y_prob, pos_label, sample_weight)


def aic(y_true: Any, y_prob: Any, *, k: int, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """-2L + 2k, for k parameters with the intercept (Akaike 1974). Here weights are frequencies.

    It needs the fitted probabilities of a maximum-likelihood model on its own training rows.

    >>> round(aic([1, 0], [0.5, 0.5], k=1), 3)
    4.773
    """
    return _value(CATALOGUE["aic"].with_keywords(k=k), y_true, y_prob, pos_label, sample_weight)


def bic(y_true: Any, y_prob: Any, *, k: int, pos_label: Hashable = None, sample_weight: Any = None) -> float:
    """-2L + k ln n, for k parameters with the intercept (Schwarz 1978). Here weights are frequencies.

    It needs the fitted probabilities of a maximum-likelihood model on its own training rows.

    >>> round(bic([1, 0], [0.5, 0.5], k=1), 3)
    3.466
    """
    return _value(CATALOGUE["bic"].with_keywords(k=k), y_true, y_prob, pos_label, sample_weight)


class _TableFunction(Protocol):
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


def _table_function(name: str) -> _TableFunction:
    def function(
        y_true: Any,
        y_pred: Any,
        *,
        pos_label: Hashable = None,
        sample_weight: Any = None,
        threshold: float | None = None,
        pred_pos_label: Hashable = None,
    ) -> float:
        return _value(CATALOGUE[name], y_true, y_pred, pos_label, sample_weight, threshold, pred_pos_label)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{Message(f'metrics.{name}.meaning')}\n\n{Message(f'metrics.{name}.formula')}\n\n"
        "`y_pred` holds labels, or scores that are flagged at `score >= threshold`. Where its labels are not the\n"
        "truth's own, nor booleans or 0/1, `pred_pos_label` names the one that means flagged.\n"
        "0/0 gives NaN and an `UndefinedMetricWarning`."
    )
    return function


accuracy = _table_function("accuracy")
error_rate = _table_function("error_rate")
precision = _table_function("precision")
recall = _table_function("recall")
specificity = _table_function("specificity")
npv = _table_function("npv")
fpr = _table_function("fpr")
fnr = _table_function("fnr")
f1 = _table_function("f1")
jaccard = _table_function("jaccard")
mcc = _table_function("mcc")
balanced_accuracy = _table_function("balanced_accuracy")
kappa = _table_function("kappa")
lr_plus = _table_function("lr_plus")
lr_minus = _table_function("lr_minus")
diagnostic_odds_ratio = _table_function("diagnostic_odds_ratio")


def _value(chosen: Metric, *arguments: Any) -> float:
    found = measured(chosen, *arguments)
    if math.isnan(value := float(found.value[0])):
        _warn(chosen.name, found.why[0], calls_up=4)
    return value


def _warn(name: str, reason: Message | None, calls_up: int = 3) -> None:
    message = Message("reasons.undefined-warning", metric=name, reason=reason)
    warnings.warn(str(message), UndefinedMetricWarning, stacklevel=calls_up)
