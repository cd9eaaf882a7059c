"""The bootstrap (Efron 1979): the metrics of resamples, and intervals from them. All models meet the same resamples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import special

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.data.rows import Rows, flagged
from fourfold.engines.memory import InMemory, by_falling_score
from fourfold.inference import distributions
from fourfold.inference.cells import gradient
from fourfold.inference.method import Method
from fourfold.inference.moments import NO_VARIANCE, Key, Moments
from fourfold.inference.paired import JointFormulas
from fourfold.inference.resampling import Resampler
from fourfold.inference.statistic import Bounds, Statistic
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.metric import Metric
from fourfold.metrics.partitions import NEGATIVE, POSITIVE, Pair, Partition, PrefixSums
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.ranking import RankingMetric
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message

T = TypeVar("T")

_MOST_UNDEFINED = 0.05
_BIASES_OF_A_MAXIMUM = 3.5
"""A maximum is too high in a sample and again in its resamples, which show only part of that. Set by simulation."""


def resample(rows: Rows, models: Sequence[tuple[float | None, Sequence[Metric]]], method: Method) -> dict[Key, Floats]:
    """The value in every resample of each metric that can be resampled. A model is its threshold and its metrics."""
    rows = by_falling_score(rows, 0)  # Scores are looked up several times as fast in order.
    predictions, thresholds = list(rows.predictions), [threshold for threshold, _ in models]
    for number, (threshold, metrics) in enumerate(models):
        has_table = threshold is not None or predictions[number].dtype == np.bool_
        if has_table and all(metric.family == "threshold" for metric in metrics):
            # Where only the table matters, the rows collapse into its cells.
            predictions[number], thresholds[number] = flagged(predictions[number], threshold), None
        elif all(isinstance(metric, RankingMetric) for metric in metrics):
            predictions[number] = coarse_ranks(predictions[number], rows.positive, metrics)
    resampler = Resampler(replace(rows, predictions=tuple(predictions)))
    fixed = resampler.rows
    orders: list[slice | Index] = [slice(None), *(np.argsort(score)[::-1] for score in fixed.predictions[1:])]
    wanted = [[metric for metric in metrics if metric.resampled] for _, metrics in models]

    def values(counts: Floats) -> dict[Key, Floats]:
        drawn = replace(fixed, weight=counts if fixed.weight is None else counts * fixed.weight, count=None)
        return {
            Key(name, number): each.value[:, 0]
            for number, metrics in enumerate(wanted)
            for name, each in measure_metrics(
                _Resamples(drawn.only(number)[orders[number]], thresholds[number]), metrics
            ).items()
        }

    batches = resampler.map(values, method.resamples, method.seed)
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}


class _Resamples(Predictions):
    """Rows that are ranked already, whose weights have a leading axis of resamples. They make a single partition."""

    def __init__(self, rows: Rows, threshold: float | None) -> None:
        super().__init__(InMemory(rows), 0, threshold)
        self._rows = rows

    @cached_property
    def _partition(self) -> Partition:
        partition = Partition(self._rows, PrefixSums(), (0.0, 0.0))
        partition.totals = partition.side(POSITIVE).total(), partition.side(NEGATIVE).total()
        return partition

    def scan_ranked(self, work: Callable[[Partition], T]) -> list[T]:
        return [work(self._partition)]

    @property
    def totals(self) -> Pair:
        return self._partition.totals


def coarse_ranks(score: Array, positive: Mask, metrics: Sequence[Metric]) -> Array:
    """Scores that give these ranking metrics the same values under any weights, with as many ties as may be.

    Negatives between the same two positives can be tied, and so can positives unless a metric changes along them.
    """
    tie_positives = all(isinstance(metric, RankingMetric) and metric.follows_roc_curve for metric in metrics)
    for others in (positive, ~positive) if tie_positives else (positive,):
        levels = np.unique(score[others])
        score = levels.searchsorted(score, "left") + levels.searchsorted(score, "right")
    return score


def of_model(statistic: Statistic, level: float) -> Bounds | Message:
    assert statistic.draws is not None
    draws, value = statistic.draws, statistic.value
    bounds = _percentiles(draws, (1 - level) / 2)
    if isinstance(bounds, Message):
        return bounds
    defined = np.sort(draws[~np.isnan(draws)])
    if statistic.metric.maximum:
        # The bias is taken on the arcsine scale, where the spread hardly depends on the value.
        bias = max(float(np.arcsin(defined).mean()) - math.asin(value), 0)
        return bounds._replace(low=math.sin(max(math.asin(bounds.low) - _BIASES_OF_A_MAXIMUM * bias, 0)))
    moments = _moments(statistic)
    return _accelerated(value, defined, moments, statistic.units, level) if moments.square > NO_VARIANCE else bounds


def of_difference(difference: Statistic, level: float) -> Bounds | Message:
    """Percentiles of the paired differences, widened as Student's t widens the normal (Hesterberg 2015)."""
    draws = np.subtract(*_draws_of_terms(difference))
    moments, units = _moments(difference), max(difference.units, 2)
    df = distributions.degrees_of_freedom(moments, units) if moments.square > NO_VARIANCE else units - 1
    stretch = math.sqrt(units / (units - 1))
    bounds = _percentiles(draws, float(special.ndtr(-distributions.critical_value(level, df) * stretch)))
    if isinstance(bounds, Message):
        return bounds
    beyond_zero = min(np.count_nonzero(draws <= 0), np.count_nonzero(draws >= 0))
    share = min((beyond_zero + 1) / (np.count_nonzero(~np.isnan(draws)) + 1), 0.5)
    return bounds._replace(p_value=distributions.two_sided_p(float(special.ndtri(share)) / stretch, df))


def agree(difference: Statistic) -> bool:
    """Whether the two models have the same value in the sample and in every resample."""
    return difference.value == 0 and np.array_equal(*_draws_of_terms(difference), equal_nan=True)


def _draws_of_terms(difference: Statistic) -> tuple[Floats, Floats]:
    assert difference.terms is not None
    own, base = (term.draws for term in difference.terms)
    assert own is not None and base is not None
    return own, base


def _percentiles(draws: Floats, tail: float) -> Bounds | Message:
    defined = np.sort(draws[~np.isnan(draws)])
    if len(defined) < (1 - _MOST_UNDEFINED) * len(draws):
        return Message("reasons.undefined-in-resamples", share=1 - len(defined) / len(draws))
    bounds = _between(defined, tail, tail)
    if not bounds.high > bounds.low + 1e-13 * min(abs(bounds.low), 1):
        return Message("reasons.no-variation")
    return bounds


def _between(ordered: Floats, below: float, above: float) -> Bounds:
    """The draws that leave these shares outside."""
    shares = np.nan_to_num([below, above])
    first, last = (min(max(int((len(ordered) + 1) * share + 1e-9), 1), len(ordered)) for share in shares)
    return Bounds(ordered[first - 1], ordered[-last], "bootstrap")


def _accelerated(value: float, ordered: Floats, moments: Moments, units: int, level: float) -> Bounds:
    """Percentiles moved for bias and skew (BCa, Efron 1987), and widened as Student's t widens the normal."""
    # Rounding must not decide on which side of the estimate an equal draw falls.
    rank = np.mean(ordered.searchsorted(value + np.array([-1e-12, 1e-12]) * abs(value), "right")) / len(ordered)
    bias, slope = float(special.ndtri(np.clip(rank, 0.01, 0.99))), moments.cube / moments.square
    acceleration = slope / math.sqrt(moments.square) / 6
    t = distributions.critical_value(level, distributions.degrees_of_freedom(moments, units, slope))
    ends = bias + np.array([-t, t]) * math.sqrt(units / (units - 1))
    low, high = bias + ends / np.maximum(1 - acceleration * ends, 0.05)
    return _between(ordered, special.ndtr(low), special.ndtr(-high))


def _moments(statistic: Statistic) -> Moments:
    metric, table = statistic.metric, statistic.table
    if metric.reads != "table" or table is None:
        return statistic.moments or Moments(0.0, 0.0, 0.0)
    formula = JointFormulas(metric).difference if statistic.terms else lambda cells: metric.of_table(Cells(*cells))
    return table.moments(gradient(formula, table.total_weight))
