"""Checked rows on the workers.

Rows travel as slices of blocks, never one by one. Whatever a shuffle brings together is first put in the order of the
blocks that it came from, so a task that runs again makes the very same partition.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from pyspark import RDD

from fourfold.core.arrays import Array, Floats, Index, summed
from fourfold.core.groups import Groups
from fourfold.core.progress import announce
from fourfold.data.dataset import ClusterTotals, Dataset
from fourfold.data.ids import words_of
from fourfold.data.rows import ColumnKey, Rows, filled, joined
from fourfold.engines.clusters import Totals, by_cluster, clusters_of
from fourfold.engines.memory import InMemory, batches
from fourfold.engines.partitioning import (
    SAMPLES_PER_PARTITION,
    choose_splitters,
    positions_of,
    sample,
    scatter_groups,
    scatter_scores,
)
from fourfold.engines.spark.jobs import Jobs, collect

T = TypeVar("T")

Origin: TypeAlias = tuple[int, int]
"""A block's partition, and its place there."""
Scatter: TypeAlias = Callable[[Origin, Rows], Iterable[tuple[int, Any]]]
"""Cuts a block into parts, each with the number of the partition that it goes to."""

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class OnSpark:
    """A `Dataset` of cached blocks with at most `length` rows.

    Until its first pass has filled its own cache, it keeps that of its `parent` alive.
    """

    groups = 1

    def __init__(self, jobs: Jobs, blocks: RDD[Rows], length: int, parent: object = None) -> None:
        self.jobs, self.length, self._parent = jobs, length, parent
        self.blocks = jobs.keep(blocks, self)

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        return self.run(lambda _, blocks: map(work, blocks))

    def scan_clusters(self, totals: ClusterTotals, work: Callable[[Floats, Groups], Floats]) -> tuple[Floats, Floats]:
        count = self.jobs.partitions(self.length)
        scattered = _shuffle(self.blocks, partial(_scatter_clusters, totals, count), count)
        of_clusters = collect(scattered, lambda _, groups: (_of_totals(work, by_cluster(parts)) for parts in groups))
        return summed(self.scan(lambda rows: _cluster_totals(totals, rows)[0])), summed(of_clusters)

    def rank(self, model: int, *, to_annotate: bool = False) -> "SortedOnSpark":
        announce("engines.sorting")
        count = self.jobs.partitions(self.length)
        samples = self.run(partial(_sample, model, SAMPLES_PER_PARTITION * count / self.length))
        splitters = choose_splitters(np.concatenate(samples), count)
        kept, place = (self.blocks, model) if to_annotate else (self.blocks.map(partial(Rows.only, model=model)), 0)
        scattered = _shuffle(kept, partial(scatter_scores, place, splitters), count)
        return SortedOnSpark(OnSpark(self.jobs, scattered.map(partial(_merge, place)), self.length, self), place)

    def split(self, column: ColumnKey, count: int, work: Callable[[Dataset], T]) -> list[tuple[Index, T]]:
        sizes = np.sum(self.run(partial(_group_sizes, column, count)), axis=0)
        large = sizes > self.jobs.partition_rows
        found = self._on_large(column, work, large.nonzero()[0], sizes)
        if rows := int(sizes[~large].sum()):
            every = batches(sizes, -(-rows // self.jobs.partitions(rows)))
            small = [batch for batch in every if not large[batch.start]]
            scattered = _shuffle(self.blocks, partial(scatter_groups, column, small), len(small))
            found += collect(scattered, partial(_on_small, column, count, work))
        return sorted(found, key=lambda each: each[0][0])

    def derived(self, change: Callable[[Rows], Rows]) -> Dataset:
        changed = OnSpark(self.jobs, self.blocks.map(change).filter(bool), self.length, self)
        return compacted(self.jobs, changed.blocks, sum(changed.scan(len)), changed)

    def in_memory(self) -> None:
        return None

    def run(self, work: Callable[[int, Iterable[Rows]], Iterable[T]]) -> list[T]:
        """`work` done on the blocks of each numbered partition."""
        found = collect(self.blocks, work)
        self._parent = None
        return found

    def _on_large(
        self, column: ColumnKey, work: Callable[[Dataset], T], numbers: Index, sizes: Index
    ) -> list[tuple[Index, T]]:
        """Halving the list of groups reads each row a few times, not once for every group."""
        found = []
        for half in filter(len, np.array_split(numbers, 2)):
            length = int(sizes[half].sum())
            # The rows are picked out by as many tasks as hold them, before fewer tasks take them over.
            chosen = OnSpark(self.jobs, self.blocks.map(partial(_in_groups, column, half)), length)
            chosen.run(lambda *_: ())
            part = compacted(self.jobs, chosen.blocks, length, chosen)
            del chosen
            found += [(half, work(part))] if len(half) == 1 else part._on_large(column, work, half, sizes)
        return found


class SortedOnSpark:
    """A `Ranking` with one block in each Spark partition that is not empty. `model` is the place of the score."""

    def __init__(self, partitions: OnSpark, model: int) -> None:
        self.partitions, self.model = partitions, model
        self._numbers: dict[int, int] = {}

    def scan(self, work: Callable[[int, Rows], T]) -> list[T]:
        # Spark's partitions are hardly ever empty, so the first pass numbers ours by Spark's and is then checked.
        found = dict(self.partitions.run(partial(_on_partition, work, self.model, self._numbers)))
        if not self._numbers:
            announce("options.measuring")
            self._numbers = {index: number for number, index in enumerate(found)}
            if max(found) >= len(found):
                return self.scan(work)
        return list(found.values())

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        if not self._numbers:
            self.scan(lambda *_: None)
        annotated = self.partitions.blocks.mapPartitionsWithIndex(
            partial(_annotated, columns, self.model, self._numbers)
        )
        return OnSpark(self.partitions.jobs, annotated, self.partitions.length, self.partitions)


def compacted(jobs: Jobs, blocks: RDD[Rows], length: int, parent: object) -> OnSpark:
    """A dataset of these blocks, without the short blocks and partitions that would slow down every pass."""
    fewer = blocks.coalesce(jobs.partitions(length)).mapPartitions(partial(filled, jobs.partition_rows))
    return OnSpark(jobs, fewer, length, parent)


def _shuffle(blocks: RDD[Rows], scatter: Scatter, count: int) -> RDD[list[Any]]:
    """For each partition that receives anything, the list of its parts."""
    return blocks.mapPartitionsWithIndex(partial(_send, scatter)).partitionBy(count, int).mapPartitions(_receive)


def _send(scatter: Scatter, index: int, blocks: Iterable[Rows]) -> Iterator[tuple[int, tuple[Origin, Any]]]:
    for place, rows in enumerate(blocks):
        yield from ((home, ((index, place), part)) for home, part in scatter((index, place), rows))


def _receive(arrivals: Iterable[tuple[int, tuple[Origin, Any]]]) -> list[list[Any]]:
    parts = [part for _, (_, part) in sorted(arrivals, key=lambda arrival: arrival[1][0])]
    return [parts] if parts else []


def _sample(model: int, rate: float, index: int, blocks: Iterable[Rows]) -> list[Array]:
    return [sample(rows.predictions[model], rate, (index, place)) for place, rows in enumerate(blocks)]


def _merge(model: int, parts: list[Rows]) -> Rows:
    # The stable sort finds the runs that are in order already, and only merges them.
    rows = joined([part[::-1] for part in parts])
    return rows[np.argsort(rows.predictions[model], kind="stable")[::-1]]


def _on_partition(
    work: Callable[[int, Rows], T], model: int, numbers: dict[int, int], index: int, partitions: Iterable[Rows]
) -> list[tuple[int, T]]:
    return [(index, work(numbers.get(index, index), rows.only(model))) for rows in partitions]


def _annotated(
    columns: Callable[[int, Rows], Sequence[Floats]],
    model: int,
    numbers: dict[int, int],
    index: int,
    partitions: Iterable[Rows],
) -> list[Rows]:
    return [
        replace(rows, influences=(*rows.influences, *columns(numbers[index], rows.only(model)))) for rows in partitions
    ]


def _cluster_totals(totals: ClusterTotals, rows: Rows) -> tuple[Floats, Totals]:
    keys, numbers = np.unique(clusters_of(rows), return_inverse=True)
    of_rows, sums = totals(replace(rows, cluster=numbers))
    return of_rows, Totals(keys, sums)


def _of_totals(work: Callable[[Floats, Groups], Floats], totals: Totals) -> Floats:
    return work(totals.sums, Groups.one(len(totals.keys)))


def _scatter_clusters(totals: ClusterTotals, count: int, _: Origin, rows: Rows) -> Iterator[tuple[int, Totals]]:
    """A block sends one total for each of its clusters, so a giant cluster is no burden to its partition."""
    keys, sums = _cluster_totals(totals, rows)[1]
    mixed = (words_of(keys)[0].astype(np.uint64) * _MIXER) >> 32
    return ((home, Totals(keys[at], sums[:, at])) for home, at in positions_of((mixed * count) >> 32))


def _group_sizes(column: ColumnKey, count: int, _: int, blocks: Iterable[Rows]) -> list[Array]:
    return [sum((np.bincount(column.of(rows), minlength=count) for rows in blocks), np.zeros(count, np.intp))]


def _on_small(
    column: ColumnKey, count: int, work: Callable[[Dataset], T], _: int, partitions: Iterable[list[Rows]]
) -> list[tuple[Index, T]]:
    return [found for parts in partitions for found in InMemory(joined(parts)).split(column, count, work)]


def _in_groups(column: ColumnKey, numbers: Index, rows: Rows) -> Rows:
    return rows[np.flatnonzero(np.isin(column.of(rows), numbers))]
