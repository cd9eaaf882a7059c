"""Draw resamples of rows, or of whole clusters, as counts over rows that stay in place. Nothing is sorted twice."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.core.rows import Rows
from fourfold.core.threads import blocks, in_parallel

T = TypeVar("T")

_BATCH_CELLS = 1 << 18


class Resampler:
    """`rows` holds the data in an order of its own, by the first model's falling score, with equal rows merged.

    The draws therefore depend on the seed and the data alone: not on the order of the rows, the clusters' names,
    whether repeats are written out or counted, or the number of threads.
    """

    def __init__(self, rows: Rows) -> None:
        rows = Rows(rows.positive, rows.predictions, rows.weight, rows.count, rows.cluster)
        content = [*([] if rows.weight is None else [rows.weight]), rows.positive, *rows.predictions[::-1]]
        order = np.lexsort(content)[::-1]
        rows = rows[order]
        starts = np.append(True, np.any([column[order[1:]] != column[order[:-1]] for column in content], axis=0))
        kind, count = starts.cumsum() - 1, np.ones(len(rows)) if rows.count is None else rows.count
        if rows.cluster is None:
            self._sizes: Floats = np.bincount(kind, count).astype(np.float64)
            self.rows = replace(rows[starts.nonzero()[0]], count=self._sizes)
            return
        # Clusters are numbered by a signature of their content.
        signatures = np.bincount(rows.cluster, count * np.random.default_rng(0).integers(1, 2**30, kind[-1] + 1)[kind])
        numbers = np.argsort(np.argsort(signatures)) - np.count_nonzero(signatures == 0)
        self._sizes = np.ones(numbers.max() + 1)
        self.rows = replace(rows, count=count, cluster=numbers[rows.cluster])

    def map(self, work: Callable[[Floats], T], resamples: int, seed: int) -> list[T]:
        """`work` done on batches of resamples, each a matrix of how often (resample, row) was drawn."""
        units, kinds = int(self._sizes.sum()), len(self._sizes)
        # Drawing units one by one is faster than a multinomial draw, unless most of them are repeats.
        one_by_one = units < 16 * kinds
        kind_of = np.arange(kinds).repeat(self._sizes.astype(np.intp)) if one_by_one and units > kinds else None

        def draw(batch: slice) -> T:
            generator, size = np.random.default_rng([seed, batch.start]), batch.stop - batch.start
            if one_by_one:
                drawn = generator.integers(units, size=(size, units))
                drawn = drawn if kind_of is None else kind_of.take(drawn)
                drawn[1:] += np.arange(1, size)[:, None] * kinds
                counts = np.bincount(drawn.ravel(), minlength=size * kinds).reshape(size, kinds)
            else:
                counts = generator.multinomial(units, self._sizes / units, size)
            if self.rows.cluster is None or self.rows.count is None:
                return work(counts.astype(np.float64))
            return work(counts.take(self.rows.cluster, axis=1) * self.rows.count)

        return in_parallel(draw, blocks(resamples, max(1, _BATCH_CELLS // kinds)))
