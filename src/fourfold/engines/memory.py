"""The engine for rows that fit in memory."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Floats
from fourfold.core.threads import blocks, in_parallel
from fourfold.data.dataset import Dataset
from fourfold.data.ids import by_first_row, words_of
from fourfold.data.roles import Role
from fourfold.data.rows import ColumnKey, Rows
from fourfold.engines.sorting import sort_with_columns, sort_with_labels

T = TypeVar("T")


class InMemory(NamedTuple):
    """A `Dataset` of arrays. Clusters are numbered from 0."""

    rows: Rows

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        return _scan(self.rows, lambda _, block: work(block))

    def scan_clusters(self, columns: Callable[[Rows], Sequence[Floats]], work: Callable[[Floats], T]) -> list[T]:
        assert self.rows.cluster is not None
        clusters = int(self.rows.cluster.max()) + 1

        def total(part: slice) -> Floats:
            rows, sums = self.rows[part], None
            for block in map(rows.__getitem__, blocks(len(rows))):
                assert block.cluster is not None
                values = columns(block)
                sums = np.zeros((len(values), clusters)) if sums is None else sums
                for running, column in zip(sums, values, strict=True):
                    np.add.at(running, block.cluster, np.asarray(column, np.float64))
            assert sums is not None
            return sums

        # Each thread totals many more rows than there are clusters, which keeps time and memory linear in the rows.
        parts = in_parallel(total, blocks(len(self.rows), max(threads.BLOCK_ROWS, 8 * clusters)))
        totals, present = functools.reduce(operator.iadd, parts), np.bincount(self.rows.cluster).nonzero()[0]
        return in_parallel(lambda part: work(totals.take(present[part], axis=1)), blocks(len(present), 1 << 13))

    def rank(self, model: int, *, to_annotate: bool = False) -> "Sorted":
        rows = self.rows.only(model)
        if len(rows.columns()) == 2 and not to_annotate:
            score, positive = sort_with_labels(rows.predictions[0], rows.positive)
            return Sorted(Rows(positive, (score,)))
        if not to_annotate:
            return Sorted(by_falling_score(rows, 0))
        ranked = by_falling_score(replace(rows, influences=(np.arange(len(rows)),)), 0)
        return Sorted(ranked.only(0), (self.rows, ranked.influences[0]))

    def each_segment(self, column: ColumnKey, work: Callable[[Dataset], T]) -> dict[int, T]:
        numbers = column.of(self.rows)
        order = np.argsort(numbers, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
        return {number: work(renumbered(self.rows[at])) for number, at in enumerate(members) if len(at)}

    def derived(self, change: Callable[[Rows], Rows]) -> Dataset:
        return InMemory(change(self.rows))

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
        parts = blocks(len(rows))
        first = columns(0, self.rows[parts[0]])
        influences = [np.empty(len(rows)) for _ in first]

        def put_back(number: int, partition: Rows) -> None:
            for influence, column in zip(influences, columns(number, partition) if number else first, strict=True):
                influence[order[parts[number]]] = column

        self.scan(put_back)
        return InMemory(replace(rows, influences=(*rows.influences, *influences)))


def by_falling_score(rows: Rows, model: int) -> Rows:
    """Every column of the rows, by one model's score."""
    columns = rows.columns()
    score = columns.pop(1 + model)
    ranked, *others = sort_with_columns(score, columns)
    others.insert(1 + model, ranked)
    return rows.with_columns(others)


def renumbered(rows: Rows) -> InMemory:
    """Rows whose clusters have any keys for names, as a dataset."""
    if rows.cluster is None:
        return InMemory(rows)
    # The names are kept, so that a cluster can be recognized in another segment.
    roles: dict[Role, tuple[Array, ...]] = {"cluster": (rows.cluster,), **rows.roles}
    return InMemory(replace(rows, cluster=dense_numbers(rows.cluster), roles=roles))


def dense_numbers(keys: Array) -> Array:
    """Numbers from 0 that are equal where the keys are. The sort is quicker than that of `np.unique`."""
    low, *high = words_of(keys)
    ranked, order = sort_with_columns(np.ascontiguousarray(low), [np.arange(len(keys))])
    numbers, same = np.zeros(len(keys), np.intp), ranked[1:] == ranked[:-1]
    # Digests that share only their first half are so rare that they may take the slow way.
    if high and (same & (np.diff(high[0][order]) != 0)).any():
        return by_first_row(np.unique(keys, return_inverse=True)[1])
    numbers[order[1:]] = np.cumsum(~same)
    return by_first_row(numbers)


def _scan(rows: Rows, work: Callable[[int, Rows], T]) -> list[T]:
    if len(rows) <= threads.BLOCK_ROWS:
        return [work(0, rows)]
    parts = blocks(len(rows))
    return in_parallel(lambda number: work(number, rows[parts[number]]), range(len(parts)))
