"""The engine for rows that fit in memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks, in_parallel
from fourfold.data.dataset import ClusterTotals, Dataset
from fourfold.data.ids import differ, hashed
from fourfold.data.roles import Role
from fourfold.data.rows import ROW, ColumnKey, Rows
from fourfold.engines.clusters import clusters_of, finish_runs, scan_run
from fourfold.engines.sorting import sort_by_top_bits, sort_numbers, sort_with_labels, sort_with_order, taken

T = TypeVar("T")


class InMemory(NamedTuple):
    """A `Dataset` of arrays. Clusters are numbered from 0, and in several groups as they first occur."""

    rows: Rows

    @property
    def groups(self) -> int:
        return len(self.rows.groups)

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        return _scan(self.rows, lambda _, block: work(block))

    def scan_clusters(self, totals: ClusterTotals, work: Callable[[Floats, Groups], Floats]) -> tuple[Floats, Floats]:
        if len(_blocks(self.rows)) > 1:
            return finish_runs(work, InMemory(self._in_cluster_order()).scan(partial(scan_run, totals, work)))
        (of_rows, sums), numbers = totals(self.rows), clusters_of(self.rows)
        present = np.bincount(numbers).nonzero()[0]
        firsts = [0] if self.rows.offsets is None else present.searchsorted(numbers[self.rows.offsets[:-1]])
        return of_rows, work(sums.take(present, axis=1), Groups(np.append(firsts, len(present))))

    def _in_cluster_order(self) -> Rows:
        """In this order the totals of a block's clusters fit in a core's cache."""
        rows, numbers = self.rows, self.rows.cluster
        if numbers is None or len(_blocks(rows)) == 1 or (numbers[1:] >= numbers[:-1]).all():
            return rows

        def find() -> Rows:
            rising, order = sort_numbers(numbers)
            return rows.map(lambda column: rising if column is numbers else taken(column, order))

        return rows.known("in cluster order", find)

    def rank(self, model: int, *, to_annotate: bool = False) -> "Sorted":
        if not to_annotate:
            return Sorted(by_falling_score(self.rows.only(model), 0))
        rows = self._in_cluster_order()
        ranked, order = _ranked(rows.only(model), 0)
        return Sorted(ranked, (rows, order))

    def split(self, column: ColumnKey, count: int, work: Callable[[Dataset], T]) -> list[tuple[Index, T]]:
        numbers = column.of(self.rows)
        if self.rows.offsets is not None:
            numbers = self.rows.groups.numbers * count + numbers
        rising, order = sort_numbers(numbers)
        offsets = np.concatenate([[0], (rising[1:] != rising[:-1]).nonzero()[0] + 1, [len(rising)]])
        present, sizes = rising[offsets[:-1]].astype(np.intp), np.diff(offsets)
        whole = self.rows.map(np.ascontiguousarray)

        def on(batch: slice) -> tuple[Index, T]:
            own = offsets[batch.start : batch.stop + 1]
            at, known = order[own[0] : own[-1]].astype(np.intp), rising[own[0] : own[-1]]
            rows = whole.map(lambda each: known if each is numbers else taken(each, at))
            return present[batch], work(renumbered(replace(rows, offsets=own - own[0] if len(own) > 2 else None)))

        # A large group shares its own blocks among the threads.
        every = batches(sizes, min(_even_share(len(order)) + int(sizes.max()), threads.BLOCK_ROWS))
        large = [batch for batch in every if sizes[batch.start] > threads.BLOCK_ROWS]
        found = [*map(on, large), *in_parallel(on, [batch for batch in every if batch not in large])]
        return sorted(found, key=lambda each: each[0][0])

    def split_keeping(
        self, column: ColumnKey, count: int, work: Callable[[Dataset], tuple[T, list[Dataset]]]
    ) -> tuple[list[tuple[Index, T]], list[Dataset]]:
        return set_apart(self.split(column, count, work))

    def sum_by(self, column: ColumnKey, kept: Sequence[Dataset], work: Callable[[list[Rows]], Floats]) -> Floats:
        return work(blocks_of(kept))

    def plus(self, terms: Sequence[Dataset]) -> Dataset:
        return InMemory(added(self.rows, blocks_of(terms)))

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

    def as_dataset(self) -> Dataset:
        return InMemory(self.rows)

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        assert self.origin is not None
        rows, order = self.origin
        parts = _blocks(rows)
        first = columns(0, self.rows if len(parts) == 1 else self.rows[parts[0]])
        # A row's columns lie side by side, so that they go back to its place in one move.
        table, record = np.empty((len(rows), len(first))), f"V{8 * len(first)}"

        def put_back(number: int, partition: Rows) -> None:
            own = np.stack(columns(number, partition) if number else first, axis=1)
            table.view(record)[:, 0][order[parts[number]]] = own.view(record)[:, 0]

        self.scan(put_back)
        return InMemory(replace(rows, influences=(*rows.influences, *table.T)))


def batches(sizes: Index, most: int) -> list[slice]:
    """Neighbouring groups with at most so many rows together. A larger group is a batch by itself."""
    offsets, found, start = Groups.of_sizes(sizes).offsets, [], 0
    while start < len(sizes):
        found.append(slice(start, max(int(offsets.searchsorted(offsets[start] + most, "right")) - 1, start + 1)))
        start = found[-1].stop
    return found


def set_apart(found: Sequence[tuple[Index, tuple[T, list[Dataset]]]]) -> tuple[list[tuple[Index, T]], list[Dataset]]:
    """The results of `split_keeping`, and all the datasets that came with them."""
    return [(numbers, result) for numbers, (result, _) in found], [each for _, (_, kept) in found for each in kept]


def blocks_of(datasets: Sequence[Dataset]) -> list[Rows]:
    return [rows for dataset in datasets for rows in dataset.scan(lambda rows: rows) if len(rows)]


@np.errstate(invalid="ignore")
def added(rows: Rows, terms: Sequence[Rows], columns: int = 0) -> Rows:
    """As `Dataset.plus`. Without any terms, the number of `columns` must be given."""
    numbers = ROW.of(rows) - (first := ROW.of(rows).min())
    places = np.empty(numbers.max() + 1, np.intp)
    places[numbers] = np.arange(len(rows))
    totals = rows.influences or tuple(np.zeros((columns or len(terms[0].influences), len(rows))))
    for part in terms:
        at = places[ROW.of(part) - first]
        for total, influence in zip(totals, part.influences, strict=True):
            np.add.at(total, at, influence)
    return replace(rows, influences=totals)


def each_group(dataset: Dataset) -> list[Dataset]:
    """Each group as a dataset of its own, for work that is too rare to repay a form for many groups at once."""
    if dataset.groups == 1:
        return [dataset]
    assert isinstance(dataset, InMemory)
    return list(map(renumbered, dataset.rows.each_group()))


def by_falling_score(rows: Rows, model: int) -> Rows:
    """Every column of the rows, by one model's score within each group."""
    if len(rows.columns()) == 2:
        return rows.with_columns(sort_with_labels(rows.predictions[0], rows.positive, rows.offsets)[::-1])
    return _ranked(rows, model)[0]


def _ranked(rows: Rows, model: int) -> tuple[Rows, Index]:
    score = rows.predictions[model]
    ranked, order = sort_with_order(score, rows.offsets)
    return rows.map(lambda column: ranked if column is score else taken(column, order)), order


def renumbered(rows: Rows) -> InMemory:
    """Rows whose clusters have any keys for names, as a dataset."""
    if rows.cluster is None:
        return InMemory(rows)
    # The names are kept, so that a cluster can be recognized in another group.
    roles: dict[Role, tuple[Array, ...]] = {"cluster": (rows.cluster,), **rows.roles}
    return InMemory(replace(rows, cluster=dense_numbers(rows.cluster, rows.offsets), roles=roles))


def dense_numbers(keys: Array, offsets: Index | None = None) -> Array:
    """Numbers from 0 that are equal where the keys and the groups are.

    They rise as the keys first occur, so that sums over clusters do not depend on their names.
    """
    first = first_equal(keys, offsets)
    numbers = (first == np.arange(len(keys))).cumsum()
    numbers -= 1
    return taken(numbers, first)


def first_equal(keys: Array, offsets: Index | None = None) -> Index:
    """For each row, the first row of its group that has its key. Hashes sort quicker than `np.unique` sorts keys."""
    if len(keys) < 2:
        return np.arange(len(keys))
    order, same = sort_by_top_bits(lambda part: hashed(keys[part]), len(keys), offsets)
    starts, first = np.append(True, ~same).nonzero()[0], np.empty(len(keys), np.intp)
    leaders = order[starts].repeat(np.diff(starts, append=len(keys)))
    in_parallel(lambda part: first.put(order[part], leaders[part], mode="clip"), parts := blocks(len(keys)))
    # The few rows whose key only shares the top of its hash with an earlier one are matched among themselves.
    unlike = in_parallel(lambda part: differ(keys.take(first[part], mode="clip"), keys[part]), parts)
    if len(at := np.concatenate(unlike).nonzero()[0]):
        codes = np.unique(keys[at], return_inverse=True)[1] + first[at] * len(at)
        _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
        first[at] = at[firsts[numbers]]
    return first


def _blocks(rows: Rows) -> list[slice]:
    return blocks(len(rows), _even_share(len(rows))) if rows.offsets is None else [slice(0, len(rows))]


def _even_share(rows: int) -> int:
    """The length of the fewest blocks that hold so many rows. Equal blocks keep the threads busy to the end."""
    return math.ceil(rows / max(math.ceil(rows / threads.BLOCK_ROWS), 1))


def _scan(rows: Rows, work: Callable[[int, Rows], T]) -> list[T]:
    if len(rows) <= threads.BLOCK_ROWS or len(parts := _blocks(rows)) == 1:
        return [work(0, rows)]
    return in_parallel(lambda number: work(number, rows[parts[number]]), range(len(parts)))
