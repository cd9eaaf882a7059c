"""Total columns within clusters, although the blocks of rows do not see each other."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks
from fourfold.data.ids import words_of
from fourfold.data.rows import Rows

T = TypeVar("T")

_CLUSTERS_AT_ONCE = 1 << 13


class Totals(NamedTuple):
    """Sums of shape (columns, keys)."""

    keys: Array
    sums: Floats

    def pick(self, chosen: slice | Array) -> "Totals":
        return Totals(self.keys[chosen], self.sums[:, chosen])

    @classmethod
    def of_runs(cls, keys: Array, columns: Sequence[Floats] | Floats) -> "Totals":
        """One total for each run of equal keys."""
        starts = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
        at = starts.nonzero()[0]
        sums = np.empty((len(columns), len(at)))
        # `reduceat` pays for each run, and `bincount` for each row.
        runs = starts.cumsum() - 1 if 4 * len(at) > len(keys) else None
        for total, column in zip(sums, columns, strict=True):
            total[:] = np.add.reduceat(column, at) if runs is None else np.bincount(runs, column)
        return cls(keys[at], sums)

    def scan(self, work: Callable[[Floats, Groups], T]) -> list[T]:
        parts = blocks(len(self.keys), _CLUSTERS_AT_ONCE)
        return [work(self.sums[:, part], Groups.one(part.stop - part.start)) for part in parts]


def by_cluster(parts: Sequence[Totals]) -> Totals:
    """One total for each distinct key."""
    every = Totals(np.concatenate([part.keys for part in parts]), np.hstack([part.sums for part in parts]))
    return Totals.of_runs(*every.pick(np.lexsort(words_of(every.keys))))


def scan_run(
    columns: Callable[[Rows], Sequence[Floats]], work: Callable[[Floats, Groups], T], rows: Rows
) -> tuple[list[T], Totals]:
    """`work` done on a block of rows in cluster order, except its first and last cluster, which may go on."""
    totals = Totals.of_runs(clusters_of(rows), columns(rows))
    return totals.pick(slice(1, -1)).scan(work), totals.pick(np.unique([0, len(totals.keys) - 1]))


def finish_runs(work: Callable[[Floats, Groups], T], runs: Sequence[tuple[list[T], Totals]]) -> list[T]:
    """The results of `scan_run` on every block, and of `work` on the clusters that it left."""
    return [result for results, _ in runs for result in results] + by_cluster([ends for _, ends in runs]).scan(work)


def clusters_of(rows: Rows) -> Array:
    assert rows.cluster is not None
    return rows.cluster
