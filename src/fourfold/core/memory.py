"""The engine for rows that fit in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Floats, Index
from fourfold.core.dataset import Dataset
from fourfold.core.rows import Rows
from fourfold.core.sorting import falling_order, gather, sort_with_labels
from fourfold.core.threads import blocks, in_parallel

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
            block = self.rows[part]
            assert block.cluster is not None
            return np.array([np.bincount(block.cluster, column, clusters) for column in columns(block)], np.float64)

        # Blocks several times as long as the list of clusters keep time and memory linear in the rows.
        totals: Floats = np.sum(in_parallel(total, blocks(len(self.rows), max(threads.BLOCK_ROWS, 8 * clusters))), 0)
        totals = totals[:, np.bincount(self.rows.cluster) > 0]
        return in_parallel(lambda part: work(totals[:, part]), blocks(totals.shape[1], 1 << 13))

    def rank(self, model: int, *, to_annotate: bool = False) -> "Sorted":
        rows = self.rows.only(model)
        if rows.weight is None and rows.count is None and not to_annotate:
            score, positive = sort_with_labels(rows.predictions[0], rows.positive)
            return Sorted(Rows(positive, (score,)))
        order, score = falling_order(rows.predictions[0])
        rest = replace(rows, predictions=()).map(lambda column: gather(column, order))
        return Sorted(replace(rest, predictions=(score,)), (self.rows, order) if to_annotate else None)

    def each_segment(self, column: int, work: Callable[[Dataset], T]) -> dict[int, T]:
        numbers = self.rows.segments[column]
        order = np.argsort(numbers, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
        return {number: work(renumbered(self.rows[at])) for number, at in enumerate(members) if len(at)}

    def in_memory(self) -> Rows:
        return self.rows


class Sorted(NamedTuple):
    """A `Ranking` of arrays. `origin` holds the unsorted rows and where each sorted row came from."""

    rows: Rows
    origin: tuple[Rows, Index] | None = None

    def scan(self, work: Callable[[int, Rows], T]) -> list[T]:
        return _scan(self.rows, work)

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        assert self.origin is not None
        rows, order = self.origin
        notes = []
        for pieces in zip(*self.scan(columns), strict=True):
            notes.append(np.empty(len(rows)))
            notes[-1][order] = np.concatenate(pieces)
        return InMemory(replace(rows, notes=(*rows.notes, *notes)))


def renumbered(rows: Rows) -> InMemory:
    """Rows whose clusters have any integers for names, as a dataset."""
    if rows.cluster is None:
        return InMemory(rows)
    return InMemory(replace(rows, cluster=np.unique(rows.cluster, return_inverse=True)[1]))


def _scan(rows: Rows, work: Callable[[int, Rows], T]) -> list[T]:
    if len(rows) <= threads.BLOCK_ROWS:
        return [work(0, rows)]
    parts = blocks(len(rows))
    return in_parallel(lambda number: work(number, rows[parts[number]]), range(len(parts)))
