"""The engine for one machine: checked blocks on disk, read and grouped by DuckDB."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, summed
from fourfold.core.groups import Groups
from fourfold.core.progress import announce
from fourfold.core.threads import blocks
from fourfold.data.dataset import Dataset
from fourfold.data.roles import Block
from fourfold.data.rows import ColumnKey, Rows, filled, joined
from fourfold.data.schema import Schema, encode
from fourfold.engines.budget import Budget
from fourfold.engines.clusters import Totals, by_cluster
from fourfold.engines.database import Database
from fourfold.engines.disk.grouping import Ordered, ordered
from fourfold.engines.disk.spill import SpillStore, Spooled, read_block, sorted_ranges
from fourfold.engines.memory import InMemory, batches, renumbered

T = TypeVar("T")


@dataclass
class OnDisk:
    """A `Dataset` whose blocks are files."""

    database: Database
    budget: Budget
    store: SpillStore[Rows]
    length: int
    groups = 1

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        return self.store.scan(lambda _, rows: work(rows))

    def scan_clusters(
        self, columns: Callable[[Rows], Sequence[Floats]], work: Callable[[Floats, Groups], T]
    ) -> list[T]:
        def inside(rows: Rows) -> tuple[list[T], Totals]:
            totals = Totals(_cluster(rows), np.array(columns(rows), np.float64)).of_runs()
            # The first cluster and the last may go on in other blocks.
            return totals.pick(slice(1, -1)).scan(work), totals.pick(np.unique([0, len(totals.keys) - 1]))

        found, edges = zip(*self._by_cluster.scan(inside), strict=True)
        return [result for results in found for result in results] + by_cluster(edges).scan(work)

    def rank(self, model: int, *, to_annotate: bool = False) -> "SortedOnDisk":
        announce("engines.sorting")
        ranges = sorted_ranges(self.store, self.length, model, to_annotate, self.budget, self.database.new_file())
        partitions = self._spilled(ranges, self.length)
        announce("options.measuring")
        return SortedOnDisk(partitions, model if to_annotate else 0)

    def split(self, column: ColumnKey, count: int, work: Callable[[Dataset], T]) -> list[tuple[Index, T]]:
        sizes = summed(self.scan(lambda rows: np.bincount(column.of(rows), minlength=count)))
        present, found, start = sizes.nonzero()[0], [], 0
        with ordered(self.database, self._blocks(), column.of, self.budget) as table:
            for batch in batches(sizes[present], self.budget.fetch_rows):
                part = slice(start, start + int(sizes[present[batch]].sum()))
                # DuckDB holds its own share of the memory meanwhile.
                if len(present[batch]) > 1 or self.budget.holds(3 * (part.stop - part.start)):
                    found += InMemory(table.read(part)).split(column, count, work)
                else:
                    found.append((present[batch], work(self._copied(table, part))))
                start = part.stop
        return found

    def derived(self, change: Callable[[Rows], Rows]) -> Dataset:
        length = sum(self.scan(lambda rows: len(change(rows))))
        return self._spilled(filled(self.budget.block_rows, map(change, self._blocks())), length)

    def in_memory(self) -> Rows | None:
        return renumbered(joined(list(self._blocks()))).rows if self.budget.holds(self.length) else None

    @cached_property
    def _by_cluster(self) -> "OnDisk":
        with ordered(self.database, self._blocks(), _cluster, self.budget) as table:
            return self._copied(table, slice(0, self.length))

    def _blocks(self) -> Iterator[Rows]:
        return map(read_block, self.store.paths)

    def _copied(self, table: Ordered, part: slice) -> "OnDisk":
        length = part.stop - part.start
        ranges = (slice(part.start + at.start, part.start + at.stop) for at in blocks(length, self.budget.fetch_rows))
        return self._spilled(map(table.read, ranges), length)

    def _spilled(self, ranges: Iterable[Rows], length: int) -> "OnDisk":
        partitions = (partition for rows in ranges for partition in _cut(rows, self.budget))
        return replace(self, store=SpillStore(self.database.new_file(), partitions), length=length)


class SortedOnDisk(NamedTuple):
    """A `Ranking` whose partitions are the blocks of a dataset. `model` is the place of the score in them."""

    partitions: OnDisk
    model: int

    def scan(self, work: Callable[[int, Rows], T]) -> list[T]:
        return self.partitions.store.scan(lambda number, rows: work(number, rows.only(self.model)))

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        def annotated(number: int, rows: Rows) -> list[Rows]:
            return [replace(rows, influences=(*rows.influences, *columns(number, rows.only(self.model))))]

        store = self.partitions.store.changed(annotated, self.partitions.database.new_file())
        return replace(self.partitions, store=store)


def from_spooled(database: Database, source: Spooled, schema: Schema, budget: Budget) -> OnDisk:
    """Code a checked source block by block, and keep its rows on disk."""
    lengths = []

    def encoded(_: int, block: Block) -> list[Rows]:
        rows = encode(schema, block)
        lengths.append(len(rows))
        return _cut(rows, budget)

    store = source.store.changed(encoded, database.new_file())
    return OnDisk(database, budget, store, sum(lengths))


def from_rows(database: Database, rows: Rows, budget: Budget) -> OnDisk:
    return OnDisk(database, budget, SpillStore(database.new_file(), _cut(rows, budget)), len(rows))


def _cut(rows: Rows, budget: Budget) -> list[Rows]:
    return [rows[part] for part in blocks(len(rows), budget.block_rows)]


def _cluster(rows: Rows) -> Array:
    assert rows.cluster is not None
    return rows.cluster
