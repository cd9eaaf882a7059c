"""Partitions of the score axis.

Given the prefix sums over the other partitions, each partition knows for every one of its rows how much of each class
lies above it. So each adds its share of a ranking metric on its own: on a thread, from disk or on a cluster.
A run of tied scores may be cut anywhere, which keeps partitions small however heavy the ties are.
Several groups make a single partition, whose sums start again in each group.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.core.cached import cached_property
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset, Ranking
from fourfold.data.rows import ClassRows, Rows

T = TypeVar("T")
Pair = tuple[Any, Any]
POSITIVE, NEGATIVE = 0, 1


class Edges(NamedTuple):
    """Sums of two quantities over one partition: in all, over the rows tied with its first score, and with its last."""

    first: Any
    last: Any
    total: Pair
    head: Pair
    tail: Pair


class PrefixSums(NamedTuple):
    """Sums of two quantities over the other partitions."""

    before: Pair = (0.0, 0.0)
    above: Pair = (0.0, 0.0)
    """The part of `before` whose scores are strictly above this partition's first."""
    tied_after: Pair = (0.0, 0.0)
    """Later rows that tie with this partition's last score."""
    next_score: Any = None


class Cuts(NamedTuple):
    """One entry for each distinct score whose last row lies in the partition: the sums at `score >= threshold`."""

    threshold: Array
    tp: Floats
    fp: Floats
    rows: Index
    """How many of the partition's own rows are flagged."""


def prefix_sums(edges: Sequence[Edges]) -> tuple[list[PrefixSums], Pair]:
    """What each partition needs to know of the others, and the grand totals."""
    none = before = above = tied = (0.0, 0.0)
    forward = []
    for number, partition in enumerate(edges):
        earlier = edges[number - 1]
        if number and earlier.last != partition.first:
            above = before
        elif number and earlier.first != earlier.last:
            above = (before[0] - earlier.tail[0], before[1] - earlier.tail[1])
        forward.append((before, above))
        before = _add(before, partition.total)
    prefixes = [PrefixSums(*forward[-1])]
    for number in range(len(edges) - 2, -1, -1):
        later = edges[number + 1]
        tied = (
            none if later.first != edges[number].last else _add(later.head, tied if later.first == later.last else none)
        )
        prefixes.append(PrefixSums(*forward[number], tied, later.first))
    return prefixes[::-1], before


class Partition:
    """Rows by falling score, in their place among all rows. `totals` are the classes' masses by group."""

    def __init__(self, rows: Rows, prefix: PrefixSums, totals: Pair, number: int = 0) -> None:
        self.rows, self.score, self.prefix, self.totals, self.number = rows, rows.predictions[0], prefix, totals, number
        self._changes = rows.known("changes", self._find_changes)
        self._levels = int(np.count_nonzero(self._changes)) + 1
        self._untied = self._levels == len(self.score)

    def side(self, which: int) -> ClassRows:
        return self.rows.negatives if which else self.rows.positives

    def spread(self, at: int, values: Array) -> Array:
        """From one value for each group, an array that broadcasts against the rows of the class `at`."""
        return self.side(at).groups.spread(values)

    def totals_at(self, at: int) -> Pair:
        """For each row of the class `at`, its group's mass of each class."""
        return self.spread(at, self.totals[POSITIVE]), self.spread(at, self.totals[NEGATIVE])

    def each_group(self) -> list["Partition"]:
        if self.rows.offsets is None:
            return [self]
        totals = zip(*(total[:, None] for total in self.totals), strict=True)
        return [Partition(rows, self.prefix, own) for rows, own in zip(self.rows.each_group(), totals, strict=True)]

    def above(self, of: int, at: int) -> Floats:
        """For each row of the class `at`, the mass of the class `of` with a higher score. Do not write to it."""
        prefix = self.prefix
        if self._untied and of != at and not prefix.tied_after[of] and prefix.above[of] == prefix.before[of]:
            return self.through(of, at)
        return self.rows.known(("above", of, at), lambda: self._mass(of, at, ties=False))

    def through(self, of: int, at: int) -> Floats:
        """Like `above`, with the rows that have the same score."""
        return self.rows.known(("through", of, at), lambda: self._mass(of, at, ties=True))

    def outranking(self, of: int, at: int) -> Floats:
        """The mean of `above` and `through`: a tie counts one half."""
        above, through = self.above(of, at), self.through(of, at)
        return above if above is through else (above + through) / 2

    def terms_above(self, terms: Floats, at: int, prefix: PrefixSums) -> Floats:
        """Like `above`, for one term per positive row. `prefix` holds the sums of the terms for each class `at`."""
        sums = self._read(self.side(POSITIVE).groups.running(terms), self._count(POSITIVE, at, ties=False), at)
        return self._settle_head(np.add(sums, prefix.before[at], out=sums), at, prefix.above[at])

    def edges(self, terms: tuple[Floats, Floats]) -> Edges:
        """The edges of two quantities that have one term per positive row."""
        groups = self.side(POSITIVE).groups
        ends = [(np.add.reduce(terms[0][part]), np.add.reduce(terms[1][part])) for part in self._ends(POSITIVE)]
        return Edges(self.score[0], self.score[-1], (groups.sum(terms[0]), groups.sum(terms[1])), *ends)

    @property
    def cuts(self) -> Cuts:
        """Of a partition of one group. They are computed on each use."""
        if self._untied:
            return self._cuts(
                self.score, np.arange(1, len(self.score) + 1), self.rows.positive.astype(np.intp).cumsum()
            )
        rows, positives = (each[1:] for each in self._tied_runs)
        return self._cuts(self.score[rows - 1], rows, positives)

    def cuts_at(self, chosen: Index) -> Cuts:
        """Those of the `cuts` whose thresholds are the scores of these rows."""
        is_end = np.zeros(len(self.score) + 1, np.bool_)
        is_end[chosen + 1 if self._untied else (ends := self._tied_runs[0])[ends.searchsorted(chosen, "right")]] = True
        rows = is_end.nonzero()[0]
        return self._cuts(self.score[rows - 1], rows, self.side(POSITIVE).at.searchsorted(rows))

    def flagged_at(self, thresholds: Array) -> Floats:
        """This partition's own mass of each class, and its cases, at or above each threshold in each group."""
        groups, count = self.rows.groups, self.rows.count
        ends = np.array([part.stop - self.score[part][::-1].searchsorted(thresholds) for part in groups.slices()]).T
        positives = self.side(POSITIVE).at.searchsorted(ends)

        def up_to(rows: Index, among: Groups, running: Floats | None) -> Array:
            return rows - among.offsets[:-1] if running is None else running[rows + np.arange(len(among))]

        masses = [
            up_to(rows, self.side(of).groups, None if self.side(of).total_weight is None else self._running(of))
            for of, rows in enumerate((positives, ends - positives))
        ]
        return np.array([*masses, up_to(ends, groups, None if count is None else groups.running(count))], np.float64)

    def first_reaching(self, of: int, masses: Floats) -> Index:
        """For each of these masses that the class `of` reaches here, the row at which it does. Of one group."""
        side, before = self.side(of), self.prefix.before[of]
        needed = masses[masses > self.prefix.above[of]] - before
        counts = np.ceil(needed.clip(0)) if side.total_weight is None else self._running(of).searchsorted(needed)
        # A mass that earlier rows have reached belongs to the run of ties with which this partition starts.
        found: Index = np.concatenate([[0], side.at])[counts[counts <= len(side.at)].astype(np.intp)]
        return found

    def lowest_scores(self) -> list[Any]:
        """The lowest score and, if the partition has another, the next above it."""
        tail = _tied_ends(self.score)[1]
        return [self.score[-1], self.score[tail - 1]] if tail else [self.score[-1]]

    def distinct_scores(self) -> Index:
        """In each group, the number of scores whose last row lies in this partition."""
        if self.rows.offsets is None:
            return np.array([self._levels - self._last_level_goes_on])
        return self.rows.groups.sizes if self._untied else self.rows.groups.among(self._tied_runs[0]).sizes

    @property
    def _last_level_goes_on(self) -> bool:
        return self.prefix.next_score is not None and bool(self.prefix.next_score == self.score[-1])

    def _cuts(self, scores: Array, rows: Index, positives: Index) -> Cuts:
        """From some scores, and the number of rows and of positives that each flags."""
        if self._last_level_goes_on and len(rows) and rows[-1] == len(self.score):
            scores, rows, positives = scores[:-1], rows[:-1], positives[:-1]
        tp, fp = self._mass_of_first(POSITIVE, positives), self._mass_of_first(NEGATIVE, rows - positives)
        return Cuts(scores, tp, fp, rows)

    def _find_changes(self) -> Mask:
        """Whether each row but the first has another score than the row before it, or starts a group."""
        changes: Mask = self.score[1:] != self.score[:-1]
        changes[self.rows.groups.offsets[1:-1] - 1] = True
        return changes

    @cached_property
    def _tied_runs(self) -> tuple[Index, Index]:
        """Where each run of equal scores starts, with the end of the last, and the positive rows before each."""
        bounds = np.concatenate(([True], self._changes, [True])).nonzero()[0]
        if self._levels * 8 < len(self.score):
            return bounds, self.side(POSITIVE).at.searchsorted(bounds)
        return bounds, np.append(0, self.rows.positive.cumsum()).take(bounds)

    def _mass(self, of: int, at: int, ties: bool) -> Floats:
        sums = self._mass_of_first(of, self._count(of, at, ties), at)
        if ties and self.prefix.tied_after[of]:
            sums[self._ends(at)[1]] += self.prefix.tied_after[of]
        return sums if ties else self._settle_head(sums, at, self.prefix.above[of])

    def _count(self, of: int, at: int, ties: bool) -> Index:
        """For each row of the class `at`, this partition's rows of the class `of` above it, ties or not."""
        if self._untied:
            rows = self.side(at).at
            return np.arange(int(ties), len(rows) + ties) if of == at else rows - np.arange(len(rows))
        bounds, positives = self._tied_runs
        before = (positives, bounds - positives)
        return (before[of][1:] if ties else before[of][:-1]).repeat(np.diff(before[at]))

    def _mass_of_first(self, of: int, rows: Index, at: int = POSITIVE) -> Floats:
        """The mass of the class `of` up to so many of its rows, from the start of the group of each row of `at`."""
        side = self.side(of)
        if side.total_weight is None:
            sums = rows.astype(np.float64)
            sums += self.spread(at, self.prefix.before[of] - side.groups.offsets[:-1])
            return sums
        masses: Floats = self._read(self._running(of), rows, at) + self.prefix.before[of]
        return masses

    def _running(self, of: int) -> Floats:
        _, weights, groups = self.side(of)
        assert weights is not None
        return self.rows.known(("running", of), partial(groups.running, weights))

    def _read(self, running: Floats, rows: Index, at: int) -> Floats:
        """`Groups.running` gives each group one entry more than it has rows."""
        return running.take(rows if len(self.rows.groups) == 1 else rows + self.side(at).groups.numbers, axis=-1)

    def _settle_head(self, sums: Floats, at: int, above: float) -> Floats:
        if any(self.prefix.before):
            sums[self._ends(at)[0]] = above
        return sums

    def _ends(self, which: int) -> tuple[slice, slice]:
        head, tail = self.side(which).at.searchsorted(_tied_ends(self.score))
        return slice(head), slice(tail, None)


class Ranked(NamedTuple):
    """A ranking with the prefix sums of each of its partitions."""

    ranking: Ranking
    prefixes: list[PrefixSums]
    totals: Pair

    def scan(self, work: Callable[[Partition], T]) -> list[T]:
        return self.ranking.scan(partial(_on_partition, work, self.prefixes, self.totals))

    def annotate(self, columns: Callable[[Partition], Sequence[Floats]]) -> Dataset:
        """The whole rows with these columns, which are given in the order of `Rows.by_class`."""
        work = partial(_in_own_order, columns)
        return self.ranking.annotate(partial(_on_partition, work, self.prefixes, self.totals))


def in_partitions(ranking: Ranking) -> Ranked:
    return Ranked(ranking, *prefix_sums(ranking.scan(_class_edges)))


def on_its_rows(work: Callable[[Rows], T]) -> Callable[[Partition], T]:
    return lambda partition: work(partition.rows)


def _on_partition(
    work: Callable[[Partition], T], prefixes: list[PrefixSums], totals: Pair, number: int, rows: Rows
) -> T:
    return work(Partition(rows, prefixes[number], totals, number))


def _in_own_order(columns: Callable[[Partition], Sequence[Floats]], partition: Partition) -> list[Floats]:
    return list(map(partition.rows.in_own_order, columns(partition)))


def _class_edges(_: int, rows: Rows) -> Edges:
    score, total_weight = rows.predictions[0], rows.total_weight()

    def masses(part: slice) -> Pair:
        positive: Mask = rows.positive[part]
        if total_weight is None:
            positives = np.count_nonzero(positive)
            return float(positives), float(len(positive) - positives)
        return float((total_weight[part] * positive).sum()), float((total_weight[part] * ~positive).sum())

    if rows.offsets is not None:
        return Edges(None, None, (rows.positives.total(), rows.negatives.total()), (0.0, 0.0), (0.0, 0.0))
    (head, tail), (positives, negatives) = _tied_ends(score), np.array(masses(slice(None)))[:, None]
    return Edges(score[0], score[-1], (positives, negatives), masses(slice(head)), masses(slice(tail, None)))


def _tied_ends(score: Array) -> tuple[int, int]:
    """Where the run of the first score stops, and where the run of the last one starts."""
    if len(score) > 1 and score[0] != score[1] and score[-2] != score[-1]:
        return 1, len(score) - 1
    rising = score[::-1]
    return len(score) - int(rising.searchsorted(score[0])), len(score) - int(rising.searchsorted(score[-1], "right"))


def _add(one: Pair, other: Pair) -> Pair:
    return one[0] + other[0], one[1] + other[1]
