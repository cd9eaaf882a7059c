"""Total columns within clusters, although the blocks of rows do not see each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, summed
from fourfold.core.groups import Groups
from fourfold.data.dataset import ClusterTotals
from fourfold.data.ids import words_of
from fourfold.data.rows import Rows


class Totals(NamedTuple):
    """Sums of shape (columns, keys)."""

    keys: Array
    sums: Floats


def by_cluster(parts: Sequence[Totals]) -> Totals:
    """One total for each distinct key."""
    keys = np.concatenate([part.keys for part in parts])
    order = np.lexsort(words_of(keys))
    starts = _starts(keys[order]).nonzero()[0]
    sums = np.hstack([part.sums for part in parts])
    return Totals(keys[order[starts]], np.add.reduceat(sums[:, order], starts, axis=1))


def scan_run(totals: ClusterTotals, work: Callable[[Floats, Groups], Floats], rows: Rows) -> tuple[Any, ...]:
    """Of a block of rows in cluster order. Its first and its last cluster may go on, and are left for later."""
    keys = clusters_of(rows)
    of_rows, sums = totals(replace(rows, cluster=_starts(keys).cumsum() - 1))
    inner, ends = sums[:, 1:-1], [0, -1][: sums.shape[1]]
    return of_rows, work(inner, Groups.one(inner.shape[1])), Totals(keys[ends], sums[:, ends])


def finish_runs(work: Callable[[Floats, Groups], Floats], runs: Sequence[tuple[Any, ...]]) -> tuple[Floats, Floats]:
    """What `scan_clusters` returns, from the results of `scan_run` on every block."""
    of_rows, of_clusters, ends = zip(*runs, strict=True)
    left = by_cluster(ends)
    return summed(of_rows), summed(of_clusters) + work(left.sums, Groups.one(len(left.keys)))


def clusters_of(rows: Rows) -> Array:
    assert rows.cluster is not None
    return rows.cluster


def without_clusters(rows: Rows) -> Rows:
    return replace(rows, cluster=None)


def _starts(keys: Array) -> Array:
    """Marks where each run of equal keys starts."""
    return np.append(True, keys[1:] != keys[:-1])[: len(keys)]
