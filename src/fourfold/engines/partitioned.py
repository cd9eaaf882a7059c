"""The `Dataset` of the engines for large data, whose rows are brought together by shuffling slices of blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, summed
from fourfold.core.groups import Groups
from fourfold.core.progress import announce
from fourfold.core.threads import blocks
from fourfold.data.dataset import ClusterTotals, Dataset
from fourfold.data.ids import mixed, words_of
from fourfold.data.roles import Block
from fourfold.data.rows import ROW, ColumnKey, Rows, joined
from fourfold.data.schema import Schema, encode
from fourfold.engines.clusters import clusters_of, finish_runs, scan_run
from fourfold.engines.memory import InMemory, added, batches, blocks_of, by_falling_score, renumbered, set_apart
from fourfold.engines.store import Engine, Store, first_rows, positions_of

T = TypeVar("T")

_SAMPLES_PER_PARTITION = 100


@dataclass
class Partitioned:
    """A `Dataset` of `length` rows in a store. The functions for the store avoid `self`, which Spark cannot pickle."""

    engine: Engine
    store: Store[Rows]
    length: int
    groups = 1

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        return list(self.store.scan(lambda _, rows: work(rows)))

    def scan_clusters(self, totals: ClusterTotals, work: Callable[[Floats, Groups], Floats]) -> tuple[Floats, Floats]:
        return finish_runs(work, self._by_cluster.scan(partial(scan_run, totals, work)))

    def rank(self, model: int, *, to_annotate: bool = False) -> "Ranked":
        announce("engines.sorting")
        place = model if to_annotate else 0
        partitions = self._sorted(lambda rows: rows if to_annotate else rows.only(model), place)
        numbers = {number: at for at, number in enumerate(partitions.store.lengths)}
        announce("options.measuring")
        return Ranked(partitions, place, numbers)

    def split(self, column: ColumnKey, count: int, work: Callable[[Dataset], T]) -> list[tuple[Index, T]]:
        found, partitions = self._by_group(column, count, work)
        if partitions:
            for results in partitions.scan(lambda _, parts: InMemory(joined(parts)).split(column, count, work)):
                found += results
        return sorted(found, key=lambda each: each[0][0])

    def split_keeping(
        self, column: ColumnKey, count: int, work: Callable[[Dataset], tuple[T, list[Dataset]]]
    ) -> tuple[list[tuple[Index, T]], list[Dataset]]:
        of_large, partitions = self._by_group(column, count, work)
        found, kept = set_apart(of_large)
        if partitions:
            done = partitions.changed(lambda _, parts: InMemory(joined(parts)).split(column, count, work))
            found += done.scan(lambda _, batch: (batch[0], batch[1][0]))
            kept.append(_compacted(self.engine, done.changed(lambda _, batch: blocks_of(batch[1][1]))))
        return sorted(found, key=lambda each: each[0][0]), kept

    def sum_by(self, column: ColumnKey, kept: Sequence[Dataset], work: Callable[[list[Rows]], Floats]) -> Floats:
        own = cast(Sequence[Partitioned], kept)
        count = self.engine.partitions(sum(each.length for each in own))
        scatter = partial(_scattered, lambda _, rows: (mixed(words_of(column.of(rows))[0]) % count).astype(np.intp))
        partitions = self.engine.shuffle(count, *((each.store, scatter) for each in own))
        found: Floats = summed(partitions.scan(lambda _, parts: work(parts)))
        return found

    def plus(self, terms: Sequence[Dataset]) -> Dataset:
        block_rows, count = self.engine.block_rows, self.engine.partitions(2 * self.length)
        end = 1 + max(self.scan(lambda rows: int(ROW.of(rows).max())))
        columns = terms[0].scan(lambda rows: len(rows.influences))[0]
        scatter = partial(_scattered, lambda _, rows: ROW.of(rows) * count // end)

        def in_lists(number: int, run: list[Rows]) -> Iterable[tuple[int, Any]]:
            """This tells the terms from the rows that they are added to."""
            return ((home, [part]) for home, part in scatter(number, run))

        def total(_: int, parts: list[Any]) -> list[Rows]:
            rows = joined([it for it in parts if isinstance(it, Rows)])
            return _cut(added(rows, [it[0] for it in parts if isinstance(it, list)], columns), block_rows)

        sources = ((each.store, in_lists) for each in cast(Sequence[Partitioned], terms))
        return _compacted(self.engine, self.engine.shuffle(count, (self.store, scatter), *sources).changed(total))

    def derived(self, change: Callable[[Rows], Rows]) -> "Partitioned":
        return _compacted(self.engine, self.store.changed(lambda _, rows: filter(len, [change(rows)])))

    def in_memory(self) -> Rows | None:
        return renumbered(joined(self.scan(lambda rows: rows))).rows if self.engine.holds(self.length) else None

    @cached_property
    def _by_cluster(self) -> "Partitioned":
        """The same rows, with those of each cluster together. A giant cluster is a tie, and may span partitions."""
        return self._sorted(_with_cluster_first, 0, lambda rows: replace(rows, predictions=rows.predictions[1:]))

    def _sorted(
        self, keep: Callable[[Rows], Rows], model: int, finish: Callable[[Rows], Rows] = lambda rows: rows
    ) -> "Partitioned":
        """A sample sort of what `keep` makes of the blocks, by one of its predictions from high to low.

        The partitions are of about equal length, however many scores tie. `finish` changes each sorted partition.
        """
        count, block_rows = self.engine.partitions(self.length), self.engine.block_rows
        rate = _SAMPLES_PER_PARTITION * count / self.length

        def sample(number: int, rows: Rows) -> Array:
            random = np.random.default_rng(number)
            return random.choice(keep(rows).predictions[model], max(1, int(rate * len(rows) + random.random())))

        # Each partition but the first starts at a score, after a share of the rows that have that very score.
        samples = np.sort(np.concatenate(list(self.store.scan(sample))))
        at = (np.arange(1, count) * len(samples) // count)[::-1]
        first, last = samples.searchsorted(samples[at]), samples.searchsorted(samples[at], "right")
        scores, shares = samples[at], (last - at) / (last - first)

        def scatter(number: int, run: list[Rows]) -> Iterator[tuple[int, Rows]]:
            rows = by_falling_score(joined(list(map(keep, run))), model)
            rising = rows.predictions[model][::-1]
            start, stop = (len(rows) - rising.searchsorted(scores, side) for side in ("right", "left"))
            # Rounding at random keeps the shares right also where each block has only a row or two of a score.
            tied = np.minimum(shares * (stop - start) + np.random.default_rng(number).random(), stop - start)
            parts = (rows[begin:end] for begin, end in pairwise([0, *(start + tied.astype(np.intp)), len(rows)]))
            return ((home, part) for home, part in enumerate(parts) if len(part))

        partitions = self.engine.shuffle(count, (self.store, scatter))
        store = partitions.changed(lambda _, parts: _cut(finish(by_falling_score(joined(parts), model)), block_rows))
        return replace(self, store=store)

    def _by_group(
        self, column: ColumnKey, count: int, work: Callable[[Dataset], T]
    ) -> tuple[list[tuple[Index, T]], Store[list[Rows]] | None]:
        """`work` done on each large group, and partitions of whole small groups if there are any."""
        sizes = summed(self.scan(lambda rows: np.bincount(column.of(rows), minlength=count)))
        is_large = sizes > self.engine.partition_rows
        found = self._on_large(column, work, np.flatnonzero(is_large))
        if not (length := int(sizes[~is_large].sum())):
            return found, None
        # A large group's rows are left out, but it still parts its neighbours into batches of their own.
        every = batches(sizes, -(-length // self.engine.partitions(length)))
        small, homes = [batch for batch in every if not is_large[batch.start]], np.full(count, -1)
        for home, batch in enumerate(small):
            homes[batch] = home
        scatter = partial(_scattered, lambda _, rows: homes[column.of(rows)])
        return found, self.engine.shuffle(len(small), (self.store, scatter))

    def _on_large(self, column: ColumnKey, work: Callable[[Dataset], T], numbers: Index) -> list[tuple[Index, T]]:
        """Halving the list of groups reads each row a few times, not once for every group."""
        found = []
        for half in filter(len, np.array_split(numbers, 2)):
            part = self.derived(partial(_in_groups, column, half))
            found += [(half, work(part))] if len(half) == 1 else part._on_large(column, work, half)
        return found


class Ranked(NamedTuple):
    """A `Ranking` whose partitions are the blocks of a dataset."""

    partitions: Partitioned
    model: int
    """The place of the score in the blocks."""
    numbers: dict[int, int]
    """For each block, its number from 0."""

    def scan(self, work: Callable[[int, Rows], T]) -> list[T]:
        partitions, model, numbers = self
        return list(partitions.store.scan(lambda number, rows: work(numbers[number], rows.only(model))))

    def as_dataset(self) -> Dataset:
        return self.partitions

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        partitions, model, numbers = self

        def annotated(number: int, rows: Rows) -> list[Rows]:
            return [replace(rows, influences=(*rows.influences, *columns(numbers[number], rows.only(model))))]

        return replace(partitions, store=partitions.store.changed(annotated))


def from_blocks(engine: Engine, store: Store[Block], schema: Schema) -> Partitioned:
    """Code the blocks that have passed the input rules."""
    block_rows = engine.block_rows
    return _compacted(engine, store.changed(lambda _, block: _cut(encode(schema, block), block_rows)))


def _compacted(engine: Engine, store: Store[Rows]) -> Partitioned:
    """A dataset of these blocks, without the many short ones that would slow down every pass."""
    length, starts = sum(store.lengths.values()), first_rows(store)
    count, block_rows = engine.partitions(length), engine.block_rows
    if len(starts) > 4 * max(count, length / block_rows):
        scatter = partial(_scattered, lambda number, rows: (starts[number] + np.arange(len(rows))) * count // length)
        store = engine.shuffle(count, (store, scatter)).changed(lambda _, parts: _cut(joined(parts), block_rows))
    return Partitioned(engine, store, length)


def _cut(rows: Rows, most: int) -> list[Rows]:
    return [rows[part] for part in blocks(len(rows), most)]


def _scattered(homes: Callable[[int, Rows], Index], number: int, run: list[Rows]) -> Iterable[tuple[int, Rows]]:
    rows = joined(run)
    return ((home, rows[at]) for home, at in positions_of(homes(number, rows)))


def _in_groups(column: ColumnKey, numbers: Index, rows: Rows) -> Rows:
    return rows[np.flatnonzero(np.isin(column.of(rows), numbers))]


def _with_cluster_first(rows: Rows) -> Rows:
    """Put the first 64 bits of the cluster's key before the scores, so that sorting brings each cluster together."""
    return replace(rows, predictions=(np.ascontiguousarray(words_of(clusters_of(rows))[0]), *rows.predictions))
