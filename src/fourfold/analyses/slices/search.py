"""Search every range and level of the features, alone and in pairs, for the groups with the largest test statistic.

The statistic is a function of a few sums over a group's rows. One histogram of those sums for each pair of features
therefore serves all the groups that the pair can describe. Nothing found here is trusted until other rows confirm it.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, Mask

MAX_CANDIDATES = 5
MAX_PAIRED = 30
"""Of more features than this, only those that look the most promising alone are tried in pairs."""
_COARSE = 10
"""Pairs are searched in ranges of deciles. The ends of the best ranges are then moved along the finer bins."""
_RULE_COST, _RULE_SHARE = 4.0, 0.02
"""A rule must add this much to the squared statistic, and this share of it, so that a group gets no idle rules."""


class Screening(NamedTuple):
    """What makes a group suspicious."""

    positive: Mask
    terms: Floats
    """The quantities to sum, with shape (quantities, rows)."""
    statistic: Callable[[Floats], Floats]
    """From sums of shape (quantities, 2, ...), negatives first, to a z that is high for a suspicious group."""
    insists: bool = True
    """Whether its best group is proposed even if that does not pay for its rules."""


class Bins(NamedTuple):
    """A feature as the number of each row's bin.

    The first `ordered` bins rise, and any run of them is a group. Each of the next `levels` bins is a group by itself.
    Rows in the one bin after those, such as the rows of rare levels, belong to no group.
    """

    codes: Array
    ordered: int
    levels: int


class BinRange(NamedTuple):
    """The rows whose bin of this feature is at least `start` and below `stop`."""

    feature: int
    start: int
    stop: int


Ranges = tuple[BinRange, ...]


class _Grid:
    """The conditions that a feature offers when its ordered bins are merged between some edges."""

    def __init__(self, feature: int, bins: Bins, ordered_edges: Index, cost: float) -> None:
        self.cost = cost
        """What the feature must add to the squared statistic, for having been picked among the others."""
        self.feature, self.edges = feature, np.append(ordered_edges, bins.ordered + 1 + np.arange(bins.levels + 1))
        self.size, last = len(self.edges) - 1, len(ordered_edges) - 1
        self.codes = np.arange(self.size, dtype=np.uint16).repeat(np.diff(self.edges))[bins.codes]
        starts, stops = np.triu_indices(last + 1, 1)
        levels = last + np.arange(bins.levels)
        self.starts, self.stops = np.append(starts, levels), np.append(stops, levels + 1)
        # A range that is bounded at both ends takes two rules, and any other condition one.
        self.rules = np.where((self.starts > 0) & (self.stops < last), 2, 1)

    def sums(self, histogram: Array, axis: int) -> Array:
        """The sums of each condition, from those of each bin."""
        running = histogram.cumsum(axis)
        return np.asarray(running.take(self.stops - 1, axis) - (running - histogram).take(self.starts, axis))

    def condition(self, at: int) -> BinRange:
        return BinRange(self.feature, int(self.edges[self.starts[at]]), int(self.edges[self.stops[at]]))


class _Best(NamedTuple):
    """The best group that some features can describe. Its score is the squared statistic less the cost of its rules."""

    score: float
    candidate: Ranges
    grids: tuple[_Grid, ...]


_SCORE = operator.attrgetter("score")


def search(features: Sequence[Bins], screen: Screening) -> list[Ranges]:
    """The most suspicious groups.

    After each find its rows are set aside, so that the next find is not the same group described in other words.
    """
    cost = 2 * math.log(len(features))
    fine = [_Grid(at, bins, np.arange(bins.ordered + 1), cost) for at, bins in enumerate(features)]
    alone = [_best((grid,), screen, slice(None)) for grid in fine]
    promising = sorted(candidate[0].feature for _, candidate, _ in sorted(alone, key=_SCORE)[-MAX_PAIRED:])
    coarse = [_Grid(at, features[at], _deciles(features[at]), cost) for at in promising]
    ranked = sorted(
        [*alone, *(_best(pair, screen, slice(None)) for pair in itertools.combinations(coarse, 2))], key=_SCORE
    )
    found: list[Ranges] = []
    left = np.ones(len(screen.positive), np.bool_)
    while len(found) < MAX_CANDIDATES:
        score, candidate, _ = ranked[-1]
        if len(candidate) == 2:
            score, candidate = _refined(candidate, features, fine, screen, left)
        # Each candidate makes the tests of all of them stricter.
        if score <= (-math.inf if screen.insists and not found else 0):
            break
        found.append(candidate)
        left &= ~_members(candidate, features)
        ranked = _rescored(ranked, screen, np.flatnonzero(left))
    return found


def _rescored(ranked: list[_Best], screen: Screening, rows: Index) -> list[_Best]:
    """Setting rows aside seldom raises a score, so only the leaders are scored again, until one keeps the lead."""
    fresh: list[_Best] = []
    while ranked and ranked[-1].score > max([-_RULE_COST, *map(_SCORE, fresh)]):
        fresh.append(_best(ranked.pop().grids, screen, rows))
    return sorted(ranked + fresh, key=_SCORE)


def _members(candidate: Ranges, features: Sequence[Bins]) -> Mask:
    inside = [(features[at].codes >= start) & (features[at].codes < stop) for at, start, stop in candidate]
    return np.asarray(np.all(inside, axis=0))


def _deciles(bins: Bins) -> Index:
    """The edges of the ordered bins that lie nearest above each decile, or all the edges if they are few."""
    if bins.ordered <= _COARSE + 2:
        return np.arange(bins.ordered + 1)
    below = np.bincount(bins.codes, minlength=bins.ordered)[: bins.ordered].cumsum()
    inner = below.searchsorted(below[-1] * np.arange(1, _COARSE) / _COARSE) + 1
    return np.unique([0, *inner, bins.ordered])


def _histogram(grids: tuple[_Grid, ...], screen: Screening, rows: slice | Index) -> Array:
    cells, shape = screen.positive[rows].astype(np.intp), [2, *(grid.size for grid in grids)]
    for grid in grids:
        cells *= grid.size
        cells += grid.codes[rows]
    return np.array([np.bincount(cells, term[rows], math.prod(shape)) for term in screen.terms]).reshape(-1, *shape)


def _best(grids: tuple[_Grid, ...], screen: Screening, rows: slice | Index) -> _Best:
    sums = _histogram(grids, screen, rows)
    for axis, grid in enumerate(grids, 2):
        sums = grid.sums(sums, axis)
    with np.errstate(all="ignore"):
        z = np.nan_to_num(screen.statistic(sums), posinf=0, neginf=0)
    rules = grids[0].rules if len(grids) == 1 else np.add.outer(grids[0].rules, grids[1].rules)
    costs = rules * (_RULE_COST + _RULE_SHARE * z * z) + sum(grid.cost for grid in grids)
    scores = np.where(z > 0, z * z - costs, -np.inf)
    best = np.unravel_index(scores.argmax(), scores.shape)
    candidate = tuple(grid.condition(int(at)) for grid, at in zip(grids, best, strict=True))
    return _Best(float(scores[best]), candidate, grids)


def _refined(
    pair: Ranges, features: Sequence[Bins], fine: Sequence[_Grid], screen: Screening, left: Mask
) -> tuple[float, Ranges]:
    """Choose each condition afresh among the fine bins while the other is held, twice over."""
    score = -math.inf
    for _ in range(4):
        moved, held = pair
        score, (moved,), _ = _best((fine[moved.feature],), screen, np.flatnonzero(left & _members((held,), features)))
        pair = held, moved
    return score - fine[0].cost - _RULE_COST, pair
