"""The engine for one machine: checked blocks on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Floats, Index, summed
from fourfold.core.groups import Groups
from fourfold.core.progress import announce
from fourfold.core.threads import blocks
from fourfold.data.dataset import ClusterTotals, Dataset
from fourfold.data.ids import words_of
from fourfold.data.rows import ColumnKey, Rows, filled, joined
from fourfold.data.schema import Schema, encode
from fourfold.engines.budget import Budget
from fourfold.engines.clusters import clusters_of, finish_runs, scan_run
from fourfold.engines.database import Database
from fourfold.engines.disk.spill import SpillStore, Spooled, read_block, shuffled, sorted_ranges
from fourfold.engines.memory import InMemory, batches, renumbered
from fourfold.engines.partitioning import scatter_groups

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

    def scan_clusters(self, totals: ClusterTotals, work: Callable[[Floats, Groups], Floats]) -> tuple[Floats, Floats]:
        return finish_runs(work, self._by_cluster.scan(partial(scan_run, totals, work)))

    def rank(self, model: int, *, to_annotate: bool = False) -> "SortedOnDisk":
        announce("engines.sorting")
        keep: Callable[[Rows], Rows]
        keep, place = (replace, model) if to_annotate else (partial(Rows.only, model=model), 0)
        partitions = self._spilled(self._sorted(keep, place), self.length)
        announce("options.measuring")
        return SortedOnDisk(partitions, place)

    def split(self, column: ColumnKey, count: int, work: Callable[[Dataset], T]) -> list[tuple[Index, T]]:
        sizes = summed(self.scan(lambda rows: np.bincount(column.of(rows), minlength=count)))
        most, found = self.budget.sorted_rows(len(next(self._blocks()).columns())), []
        every = batches(sizes, most)
        scatter = partial(scatter_groups, column, every)
        for home, parts in shuffled(filled(most, self._blocks()), scatter, self.database.new_file()):
            length = int(sizes[every[home]].sum())
            if length <= most or self.budget.holds(3 * length):
                found += InMemory(joined(list(parts))).split(column, count, work)
            else:
                large = self._spilled(filled(self.budget.block_rows, parts), length)
                found.append((np.array([every[home].start]), work(large)))
        return found

    def derived(self, change: Callable[[Rows], Rows]) -> Dataset:
        length = sum(self.scan(lambda rows: len(change(rows))))
        return self._spilled(filled(self.budget.block_rows, map(change, self._blocks())), length)

    def in_memory(self) -> Rows | None:
        return renumbered(joined(list(self._blocks()))).rows if self.budget.holds(self.length) else None

    @cached_property
    def _by_cluster(self) -> "OnDisk":
        """The same rows, with those of each cluster together."""
        ranges = self._sorted(_with_cluster_first, 0)
        return self._spilled((replace(rows, predictions=rows.predictions[1:]) for rows in ranges), self.length)

    def _blocks(self) -> Iterator[Rows]:
        return map(read_block, self.store.paths)

    def _sorted(self, keep: Callable[[Rows], Rows], model: int) -> Iterator[Rows]:
        most = self.budget.sorted_rows(len(keep(next(self._blocks())).columns()))
        return sorted_ranges(self.store, self.length, keep, model, most, self.database.new_file())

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
    store = source.store.changed(lambda _, block: _cut(encode(schema, block), budget), database.new_file())
    return OnDisk(database, budget, store, schema.kept)


def from_rows(database: Database, rows: Rows, budget: Budget) -> OnDisk:
    return OnDisk(database, budget, SpillStore(database.new_file(), _cut(rows, budget)), len(rows))


def _cut(rows: Rows, budget: Budget) -> list[Rows]:
    return [rows[part] for part in blocks(len(rows), budget.block_rows)]


def _with_cluster_first(rows: Rows) -> Rows:
    """The cluster as a score to sort by. Of a digest that is 64 bits, which even a billion clusters hardly share."""
    return replace(rows, predictions=(np.ascontiguousarray(words_of(clusters_of(rows))[0]), *rows.predictions))
