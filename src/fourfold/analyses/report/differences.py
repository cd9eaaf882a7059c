"""The differences between models and the gaps between segments: which metrics get them, and what they mean."""

from collections.abc import Mapping, Sequence

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.inference import allowances
from fourfold.inference.distributions import critical_value, holm
from fourfold.inference.estimates import Estimates
from fourfold.inference.moments import Key
from fourfold.inference.study import ModelSpec
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.results.report import Differences

_USUAL_GAPS = ("roc_auc", "recall", "specificity", "precision")


def comparable(specs: Sequence[ModelSpec], baseline: int, metrics_named: bool) -> list[Key]:
    """The differences in metrics that have a direction. Those that nothing can judge must be asked for."""
    return [
        Key(metric.name, number, baseline)
        for number, spec in enumerate(specs)
        for metric in spec.metrics
        if number != baseline
        and metric.name in specs[baseline].names
        and metric.better != "neither"
        and (metrics_named or metric.smooth or metric.clear_gap)
    ]


def judge(
    estimates: Mapping[Key, Estimates], names: Sequence[str], class_rows: Floats, level: float
) -> tuple[Differences, ...]:
    """Adjust each metric's p-values across the models of these names, and across the groups, then give verdicts.

    `class_rows` holds the number of rows by class and group.
    """
    keys, judged = [key for key in estimates if key.baseline is not None], {}
    for metric in {key.metric for key in keys}:
        own = {key: Estimates.joined([estimates[key]]) for key in keys if key.metric == metric}
        p_values = np.array([each.p_value for each in own.values()])
        tested = ~np.isnan(p_values)
        p_values[tested] = holm(p_values[tested].tolist())
        for (key, each), adjusted in zip(own.items(), p_values, strict=True):
            model, baseline = (names[term.model] for term in key.terms)
            verdicts = _verdicts(find_metric(metric), each, adjusted, level)
            if find_metric(metric).pairwise:
                worse = np.minimum(*(estimates[term].value for term in key.terms))
                verdicts[_nearly_perfect(worse, class_rows, level) & ~each.same] = "cannot-tell"
            judged[key] = Differences(baseline, model, metric, each, adjusted, verdicts)
    return tuple(judged[key] for key in keys)


def _nearly_perfect(auc: Floats, class_rows: Floats, level: float) -> Mask:
    """Whether about z² positives that look like negatives would take a perfect AUC as low as this.

    A sample may well lack that many. If the worse of two models is this good, the better one may owe its whole lead to
    their absence, and DeLong's variance cannot show it.
    """
    near: Mask = 1 - auc <= critical_value(level) ** 2 / 2 / (class_rows.min(axis=0) + allowances.ROWS_NEAR_PERFECTION)
    return near


def _verdicts(metric: Metric, estimates: Estimates, p_adjusted: Floats, level: float) -> Array:
    value = estimates.value
    if metric.clear_gap:
        clear = np.isfinite(value) & (abs(value) > metric.clear_gap)
    else:
        clear = (p_adjusted <= 1 - level) & ((estimates.low > 0) | (estimates.high < 0))
    better = (value > 0) == (metric.better == "higher")
    return np.where(clear, np.where(better, "better", "worse"), np.where(estimates.same, "same", "cannot-tell"))


def gap_keys(shown: Sequence[ModelSpec], metrics_named: bool) -> list[Key]:
    """The metrics whose gaps a report gives: those that the user named, or else the usual few."""
    return [
        Key(name, number)
        for number, spec in enumerate(shown)
        for name in (spec.names if metrics_named else _USUAL_GAPS)
        if name in spec.names
    ]
