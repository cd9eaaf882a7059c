"""The engine for rows that fit in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks, in_parallel
from fourfold.data.dataset import Dataset
from fourfold.data.ids import words_of
from fourfold.data.roles import Role
from fourfold.data.rows import ColumnKey, Rows
from fourfold.engines.clusters import clusters_of, finish_runs, scan_run
from fourfold.engines.sorting import sort_with_columns, sort_with_labels

T = TypeVar("T")


class InMemory(NamedTuple):
    """A `Dataset` of arrays. Clusters are numbered from 0, and in several groups as they first occur."""

    rows: Rows

    @property
    def groups(self) -> int:
        return len(self.rows.groups)

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        return _scan(self.rows, lambda _, block: work(block))

    def scan_clusters(
        self, columns: Callable[[Rows], Sequence[Floats]], work: Callable[[Floats, Groups], T]
    ) -> list[T]:
        rows = self.rows
        if len(parts := _blocks(rows)) > 1:
            # In the order of their clusters, the rows of a block add up to totals that fit in a core's cache.
            order = rows.known("by cluster", lambda: _order_of(clusters_of(rows)))
            found = in_parallel(lambda part: scan_run(columns, work, rows[order[part]]), parts)
            return finish_runs(work, found)
        numbers = clusters_of(rows)
        present = np.bincount(numbers).nonzero()[0]
        sums = np.array([np.bincount(numbers, column)[present] for column in columns(rows)], np.float64)
        firsts = [0] if rows.offsets is None else present.searchsorted(numbers[rows.offsets[:-1]])
        return [work(sums, Groups(np.append(firsts, len(present))))]

    def rank(self, model: int, *, to_annotate: bool = False) -> "Sorted":
        rows = self.rows.only(model)
        if not to_annotate:
            return Sorted(by_falling_score(rows, 0))
        ranked = by_falling_score(replace(rows, influences=(np.arange(len(rows)),)), 0)
        return Sorted(ranked.only(0), (self.rows, ranked.influences[0]))

    def split(self, column: ColumnKey, count: int, work: Callable[[Dataset], T]) -> list[tuple[Index, T]]:
        numbers = column.of(self.rows)
        if self.rows.offsets is not None:
            numbers = self.rows.groups.numbers * count + numbers
        sizes = np.bincount(numbers)
        present = sizes.nonzero()[0]
        # For integers of up to 16 bits, the stable sort is a radix sort.
        order = numbers.astype(np.min_scalar_type(len(sizes)), copy=False).argsort(kind="stable")
        offsets = Groups.of_sizes(sizes[present]).offsets

        def on(batch: slice) -> tuple[Index, T]:
            own = offsets[batch.start : batch.stop + 1]
            rows = self.rows.map(lambda column: column.take(order[own[0] : own[-1]], mode="clip"))
            return present[batch], work(renumbered(replace(rows, offsets=own - own[0] if len(own) > 2 else None)))

        # A large group shares its own blocks among the threads.
        every = batches(sizes[present], threads.BLOCK_ROWS)
        large = [batch for batch in every if sizes[present[batch.start]] > threads.BLOCK_ROWS]
        found = [*map(on, large), *in_parallel(on, [batch for batch in every if batch not in large])]
        return sorted(found, key=lambda each: each[0][0])

    def derived(self, change: Callable[[Rows], Rows]) -> Dataset:
        return renumbered(change(self.rows)) if self.groups > 1 else InMemory(change(self.rows))

    def in_memory(self) -> Rows:
        return self.rows


class Sorted(NamedTuple):
    """A `Ranking` of arrays. `origin` holds the unsorted rows and where each sorted row came from."""

    rows: Rows
    origin: tuple[Rows, Array] | None = None

    def scan(self, work: Callable[[int, Rows], T]) -> list[T]:
        return _scan(self.rows, work)

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        assert self.origin is not None
        rows, order = self.origin
        parts = _blocks(rows)
        first = columns(0, self.rows if len(parts) == 1 else self.rows[parts[0]])
        influences = [np.empty(len(rows)) for _ in first]

        def put_back(number: int, partition: Rows) -> None:
            for influence, column in zip(influences, columns(number, partition) if number else first, strict=True):
                influence[order[parts[number]]] = column

        self.scan(put_back)
        return InMemory(replace(rows, influences=(*rows.influences, *influences)))


def batches(sizes: Index, most: int) -> list[slice]:
    """Neighbouring groups with at most so many rows together. A larger group is a batch by itself."""
    offsets, found, start = Groups.of_sizes(sizes).offsets, [], 0
    while start < len(sizes):
        found.append(slice(start, max(int(offsets.searchsorted(offsets[start] + most, "right")) - 1, start + 1)))
        start = found[-1].stop
    return found


def each_group(dataset: Dataset) -> list[Dataset]:
    """Each group as a dataset of its own, for work that is too rare to repay a form for many groups at once."""
    if dataset.groups == 1:
        return [dataset]
    assert isinstance(dataset, InMemory)
    return list(map(renumbered, dataset.rows.each_group()))


def by_falling_score(rows: Rows, model: int) -> Rows:
    """Every column of the rows, by one model's score within each group."""
    columns = rows.columns()
    if len(columns) == 2:
        return rows.with_columns(sort_with_labels(rows.predictions[0], rows.positive, rows.offsets)[::-1])
    score = columns.pop(1 + model)
    ranked, *others = sort_with_columns(score, columns, rows.offsets)
    others.insert(1 + model, ranked)
    return rows.with_columns(others)


def renumbered(rows: Rows) -> InMemory:
    """Rows whose clusters have any keys for names, as a dataset."""
    if rows.cluster is None:
        return InMemory(rows)
    # The names are kept, so that a cluster can be recognized in another group.
    roles: dict[Role, tuple[Array, ...]] = {"cluster": (rows.cluster,), **rows.roles}
    return InMemory(replace(rows, cluster=dense_numbers(rows.cluster, rows.offsets), roles=roles))


def dense_numbers(keys: Array, offsets: Index | None = None) -> Array:
    """Numbers from 0 that are equal where the keys and the groups are. The sort is quicker than that of `np.unique`."""
    low, *high = words_of(keys)
    ranked, order = sort_with_columns(np.ascontiguousarray(low), [np.arange(len(keys))], offsets)
    numbers, same = np.zeros(len(keys), np.intp), ranked[1:] == ranked[:-1]
    # Digests that share only their first half are so rare that they may take the slow way.
    if high and (same & (np.diff(high[0][order]) != 0)).any():
        return dense_numbers(np.unique(keys, return_inverse=True)[1], offsets)
    if offsets is not None:
        same[offsets[1:-1] - 1] = False
    numbers[order[1:]] = np.cumsum(~same)
    # They are numbered anew as they first occur, so that sums over clusters do not depend on their names.
    firsts = np.full(int(numbers.max(initial=0)) + 1, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    starts = np.zeros(len(numbers) + 1, np.bool_)
    starts[firsts] = True
    found: Array = (starts.cumsum() - 1)[firsts][numbers]
    return found


def _order_of(numbers: Array) -> Index:
    """A stable `argsort` of numbers from 0, by the quicker sort of values: the position rides in the low bits."""
    bits = len(numbers).bit_length()
    packed = numbers.astype(np.uint64) << bits | np.arange(len(numbers), dtype=np.uint64)
    packed.sort()
    return (packed & (1 << bits) - 1).view(np.intp)


def _blocks(rows: Rows) -> list[slice]:
    return blocks(len(rows)) if rows.offsets is None else [slice(0, len(rows))]


def _scan(rows: Rows, work: Callable[[int, Rows], T]) -> list[T]:
    if len(parts := _blocks(rows)) <= 1:
        return [work(0, rows)]
    return in_parallel(lambda number: work(number, rows[parts[number]]), range(len(parts)))
