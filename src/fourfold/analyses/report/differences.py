"""Each model against the baseline: which metrics can be compared, and what the differences mean."""

from collections.abc import Mapping, Sequence

import numpy as np

from fourfold.core.arrays import Array, Floats
from fourfold.inference.distributions import holm
from fourfold.inference.estimates import Estimates
from fourfold.inference.measure import ModelSpec
from fourfold.inference.moments import Key
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.results.report import Differences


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


def judge(estimates: Mapping[Key, Estimates], names: Sequence[str], level: float) -> tuple[Differences, ...]:
    """Adjust each metric's p-values across the models of these names, and across the groups, then give verdicts."""
    keys, judged = [key for key in estimates if key.baseline is not None], {}
    for metric in {key.metric for key in keys}:
        own = {key: Estimates.joined([estimates[key]]) for key in keys if key.metric == metric}
        p_values = np.array([each.p_value for each in own.values()])
        tested = ~np.isnan(p_values)
        p_values[tested] = holm(p_values[tested].tolist())
        for (key, each), adjusted in zip(own.items(), p_values, strict=True):
            model, baseline = (names[term.model] for term in key.terms)
            verdicts = _verdicts(find_metric(metric), each, adjusted, level)
            judged[key] = Differences(baseline, model, metric, each, adjusted, verdicts)
    return tuple(judged[key] for key in keys)


def _verdicts(metric: Metric, estimates: Estimates, p_adjusted: Floats, level: float) -> Array:
    value = estimates.value
    if metric.clear_gap:
        clear = np.isfinite(value) & (abs(value) > metric.clear_gap)
    else:
        clear = (p_adjusted <= 1 - level) & ((estimates.low > 0) | (estimates.high < 0))
    better = (value > 0) == (metric.better == "higher")
    return np.where(clear, np.where(better, "better", "worse"), np.where(estimates.same, "same", "cannot-tell"))
