"""Draw resamples of rows, or of whole clusters, as counts over rows that stay in place. Nothing is sorted twice."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fourfold.core.arrays import Floats, Index, Mask
from fourfold.core.threads import blocks, in_parallel
from fourfold.data.rows import Rows
from fourfold.engines.memory import by_falling_score

T = TypeVar("T")

_BATCH_CELLS = 1 << 18
_URN_KINDS = 1 << 17
_FEW_KINDS = 256


class Resampler:
    """`rows` holds the data in an order of its own, by the first model's falling score, with equal rows merged.

    The draws therefore depend on the seed and the data alone: not on the order of the rows, the clusters' names,
    whether repeats are written out or counted, or the number of threads.
    """

    def __init__(self, rows: Rows) -> None:
        rows, starts = _by_content(Rows(rows.positive, rows.predictions, rows.weight, rows.count, rows.cluster))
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
    """The rows by falling scores, then class and weight; and which differ from the row before."""
    rows = by_falling_score(rows, 0)
    content = [*([] if rows.weight is None else [rows.weight]), rows.positive, *rows.predictions[::-1]]
    tied = content[-1][1:] == content[-1][:-1]
    at = (np.append(tied, False) | np.append(False, tied)).nonzero()[0]
    order = at[np.lexsort([column[at] for column in content])[::-1]]
    for column in rows.columns():  # They are the sort's own copies.
        column[at] = column[order]
    return rows, np.append(True, np.any([column[1:] != column[:-1] for column in content], axis=0))
