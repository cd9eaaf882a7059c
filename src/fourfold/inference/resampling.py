"""The bootstrap (Efron 1979): the metrics of resamples of the rows, or of whole clusters.

A resample is a vector of counts over rows that stay in place, so nothing is sorted twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.core.threads import blocks, in_parallel
from fourfold.data.rows import Rows, flagged
from fourfold.engines.memory import InMemory, Sorted, by_falling_score
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.metric import Metric
from fourfold.metrics.partitions import in_partitions
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.ranking import RankingMetric

T = TypeVar("T")

_BATCH_CELLS = 1 << 18
_URN_KINDS = 1 << 17
_FEW_KINDS = 256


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


class Resampler:
    """`rows` holds the data in an order of its own, by the first model's falling score, with equal rows merged.

    The draws therefore depend on the seed and the data alone: not on the order of the rows, the clusters' names,
    whether repeats are written out or counted, or the number of threads.
    """

    def __init__(self, rows: Rows) -> None:
        amounts = rows.only(0).roles
        rows, starts = _by_content(
            Rows(rows.positive, rows.predictions, rows.weight, rows.count, rows.cluster, amounts)
        )
        count = np.ones(len(rows)) if rows.count is None else rows.count
        if rows.cluster is None:
            if not starts.all():
                rows, count = rows[starts.nonzero()[0]], np.add.reduceat(count, starts.nonzero()[0])
            self._sizes: Floats = count
            self.rows = replace(rows, count=count)
            return
        # Clusters are numbered by a signature of their content.
        kind = starts.cumsum() - 1
        signatures = np.bincount(rows.cluster, count * np.random.default_rng(0).integers(1, 2**30, kind[-1] + 1)[kind])
        numbers = np.argsort(np.argsort(signatures)) - np.count_nonzero(signatures == 0)
        self._sizes = np.ones(numbers.max() + 1)
        self.rows = replace(rows, count=count, cluster=numbers[rows.cluster])

    def map(self, work: Callable[[Floats], T], resamples: int, seed: int) -> list[T]:
        """`work` done on batches of resamples, each a matrix of how often (resample, row) was drawn."""
        units, parts = int(self._sizes.sum()), blocks(len(self._sizes), _URN_KINDS)
        # A resample's units are first shared among blocks, so that each block is counted within the cache.
        urns = [_Urn(self._sizes[part]) for part in parts]
        chances = [urn.units / units for urn in urns]

        def draw(batch: slice) -> T:
            generator, size = np.random.default_rng([seed, batch.start]), batch.stop - batch.start
            counts = np.empty((size, len(self._sizes)))
            for part, urn, shares in zip(parts, urns, generator.multinomial(units, chances, size).T, strict=True):
                urn.draw(generator, shares, counts[:, part])
            if self.rows.cluster is None or self.rows.count is None:
                return work(counts)
            return work(counts.take(self.rows.cluster, axis=1) * self.rows.count)

        return in_parallel(draw, blocks(resamples, max(1, _BATCH_CELLS // len(self._sizes))))


class _Urn:
    """Units of several kinds, so many of each."""

    def __init__(self, sizes: Floats) -> None:
        self._sizes, self.units = sizes, int(sizes.sum())
        # Drawing units one by one is faster than a multinomial draw, unless they are few or mostly repeats.
        self._one_by_one = len(sizes) > _FEW_KINDS and self.units < 16 * len(sizes)
        repeats = self._one_by_one and self.units > len(sizes)
        self._kind_of = np.arange(len(sizes)).repeat(sizes.astype(np.intp)) if repeats else None

    def draw(self, generator: np.random.Generator, draws: Index, counts: Floats) -> None:
        """For each of these numbers of draws, fill a row of `counts` with how often each kind comes up."""
        if not self._one_by_one:
            counts[:] = generator.multinomial(draws, self._sizes / self.units)
            return
        for row, size in zip(counts, draws.tolist(), strict=True):  # One resample's draws stay within the cache.
            drawn = generator.integers(self.units, size=size)
            kinds = drawn if self._kind_of is None else self._kind_of.take(drawn, mode="clip")
            row[:] = np.bincount(kinds, minlength=len(row))


def _by_content(rows: Rows) -> tuple[Rows, Mask]:
    """The rows by falling scores, then class, weight and amounts; and which differ from the row before."""
    rows = by_falling_score(rows, 0)
    amounts = (column for columns in rows.roles.values() for column in columns)
    content = [*amounts, *([] if rows.weight is None else [rows.weight]), rows.positive, *rows.predictions[::-1]]
    tied = content[-1][1:] == content[-1][:-1]
    at = (np.append(tied, False) | np.append(False, tied)).nonzero()[0]
    order = at[np.lexsort([column[at] for column in content])[::-1]]
    for column in rows.columns():  # They are the sort's own copies.
        column[at] = column[order]
    return rows, np.append(True, np.any([column[1:] != column[:-1] for column in content], axis=0))
