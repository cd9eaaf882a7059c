"""The bootstrap (Efron 1979): the metrics of resamples. All models meet the same resamples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.data.rows import Rows, flagged
from fourfold.engines.memory import InMemory, Sorted, by_falling_score
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.resampling import Resampler
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.metric import Metric
from fourfold.metrics.partitions import in_partitions
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.ranking import RankingMetric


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
                _already_ranked(drawn.only(number)[orders[number]], thresholds[number]), metrics
            ).items()
        }

    batches = resampler.map(values, method.resamples, method.seed)
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}


def _already_ranked(rows: Rows, threshold: float | None) -> Predictions:
    """Rows by falling score whose weights have a leading axis of resamples. With offsets, they stay one partition."""
    rows = replace(rows, offsets=np.array([0, len(rows)]))
    model = Predictions(InMemory(rows), 0, threshold)
    model.ranked = in_partitions(Sorted(rows))
    return model


def coarse_ranks(score: Array, positive: Mask, metrics: Sequence[Metric]) -> Array:
    """Scores that give these ranking metrics the same values under any weights, with as many ties as may be.

    Negatives between the same two positives can be tied, and so can positives unless a metric changes along them.
    """
    tie_positives = all(isinstance(metric, RankingMetric) and metric.follows_roc_curve for metric in metrics)
    for others in (positive, ~positive) if tie_positives else (positive,):
        levels = np.unique(score[others])
        score = levels.searchsorted(score, "left") + levels.searchsorted(score, "right")
    return score
