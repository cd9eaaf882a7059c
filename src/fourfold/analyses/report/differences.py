"""Each model against the baseline: which metrics can be compared, and what the differences mean."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fourfold.inference.distributions import holm
from fourfold.inference.intervals import infer
from fourfold.inference.measure import ModelSpec, SufficientStatistics
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.metrics.names import find_metric
from fourfold.results.report import Difference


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


def unjudged(study: SufficientStatistics, names: Sequence[str], keys: list[Key], method: Method) -> list[Difference]:
    """The differences between the models of these names, with their intervals and tests."""
    found = []
    for key in keys:
        inferred = infer(study.statistics[key], method)
        estimate, (p_value, same) = inferred.estimate(), inferred.test()
        own, base = (names[term.model] for term in key.terms)
        found.append(Difference(base, own, key.metric, estimate, p_value, None, "same" if same else "cannot-tell"))
    return found


def judge(groups: Sequence[Sequence[Difference]], level: float) -> list[tuple[Difference, ...]]:
    """Adjust each metric's p-values across the models, and across the groups (segments), then give verdicts."""
    p_values = defaultdict(list)
    for group in groups:
        for difference in group:
            if difference.p_value is not None:
                p_values[difference.metric].append(difference.p_value)
    adjusted = {metric: iter(holm(values)) for metric, values in p_values.items()}
    return [
        tuple(_judged(each, None if each.p_value is None else next(adjusted[each.metric]), level) for each in group)
        for group in groups
    ]


def _judged(difference: Difference, p_adjusted: float | None, level: float) -> Difference:
    metric, estimate = find_metric(difference.metric), difference.estimate
    if metric.clear_gap:
        clear = metric.clear_gap < abs(estimate.value) < math.inf
    else:
        spans_zero = estimate.low is None or estimate.high is None or estimate.low <= 0 <= estimate.high
        clear = p_adjusted is not None and p_adjusted <= 1 - level and not spans_zero
    if not clear:
        return replace(difference, p_adjusted=p_adjusted)
    better = (estimate.value > 0) == (metric.better == "higher")
    return replace(difference, p_adjusted=p_adjusted, verdict="better" if better else "worse")
