"""Search every range and level of the features, alone and in pairs, for the groups with the largest test statistic.

The statistic is a function of a few sums over a group's rows. One histogram of those sums for each pair of features
therefore serves all the groups that the pair can describe. Nothing found here is trusted until other rows confirm it.
"""

import itertools
import math
import operator
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.analyses.slices.features import Feature
from fourfold.analyses.slices.screens import Screen
from fourfold.core.arrays import Array, Index, Mask
from fourfold.data.where import Rule

MAX_CANDIDATES = 5
MAX_PAIRED = 30
"""Of more features than this, only those that look the most promising alone are tried in pairs."""
_COARSE = 10
"""Pairs are searched in ranges of deciles. The ends of the best ranges are then moved along the finer bins."""
_RULE_COST, _RULE_SHARE = 4.0, 0.02
"""A rule must add this much to the squared statistic, and this share of it, so that a group gets no idle rules."""
_SCORE = operator.attrgetter("score")


class _Grid:
    """The numbered conditions that a feature offers when its ordered bins are merged between some edges."""

    def __init__(self, feature: Feature, ordered_edges: Index) -> None:
        self.feature, self.edges = feature, np.append(ordered_edges, range(feature.ordered + 1, len(feature.texts) + 2))
        self.size, last = len(self.edges) - 1, len(ordered_edges) - 1
        self.codes = np.arange(self.size, dtype=np.uint16).repeat(np.diff(self.edges))[feature.codes]
        starts, stops = np.triu_indices(last + 1, 1)
        levels = np.arange(last, self.size - 1)
        self.starts, self.stops = np.append(starts, levels), np.append(stops, levels + 1)
        # A range that is bounded at both ends takes two rules, and any other condition one.
        self.rule_counts = np.where((self.starts > 0) & (self.stops < last), 2, 1)

    def sums(self, histogram: Array, axis: int) -> Array:
        """The sums of each condition, from those of each bin."""
        running = histogram.cumsum(axis)
        return np.asarray(running.take(self.stops - 1, axis) - (running - histogram).take(self.starts, axis))

    def members(self, condition: int) -> Mask:
        return (self.codes >= int(self.starts[condition])) & (self.codes < int(self.stops[condition]))

    def rules(self, condition: int) -> list[Rule]:
        return self.feature.rules(self.edges[self.starts[condition]], self.edges[self.stops[condition]])


class _Group(NamedTuple):
    """One condition of each of some grids. Its score is the squared statistic less the cost of its rules."""

    score: float
    conditions: dict[_Grid, int]


def search(features: Sequence[Feature], screen: Screen) -> Iterator[list[Rule]]:
    """The rules of the most suspicious groups.

    After each find its rows are set aside, so that the next find is not the same group described in other words.
    """
    feature_cost = 2 * math.log(len(features))
    best = partial(_best, screen, feature_cost)
    fine = {each.name: _Grid(each, np.arange(each.ordered + 1)) for each in features}
    alone = sorted((best([grid]) for grid in fine.values()), key=_SCORE)
    promising = {grid.feature.name for group in alone[-MAX_PAIRED:] for grid in group.conditions}
    coarse = [_Grid(each, _deciles(each)) for each in features if each.name in promising]
    ranked = sorted([*alone, *map(best, itertools.combinations(coarse, 2))], key=_SCORE)
    left = np.ones(len(screen.positive), np.bool_)
    for number in range(MAX_CANDIDATES):
        score, conditions = ranked[-1]
        if len(conditions) == 2:
            score, conditions = _refined(screen, feature_cost, conditions, fine, left)
        # Each candidate makes the tests of all of them stricter.
        if score <= (-math.inf if screen.insists and not number else 0):
            return
        if rules := [rule for grid, at in conditions.items() for rule in grid.rules(at)]:
            yield rules
        left &= ~np.all([grid.members(at) for grid, at in conditions.items()], axis=0)
        # Setting rows aside seldom raises a score, so only the leaders are scored again, until one keeps the lead.
        rescored: list[_Group] = []
        while ranked and ranked[-1].score > max([-_RULE_COST, *map(_SCORE, rescored)]):
            rescored.append(best(ranked.pop().conditions, np.flatnonzero(left)))
        ranked = sorted(ranked + rescored, key=_SCORE)


def _refined(screen: Screen, feature_cost: float, pair: dict[_Grid, int], fine: dict[str, _Grid], left: Mask) -> _Group:
    """Choose each condition afresh among the fine bins while the other is held, twice over."""
    for _ in range(4):
        (moved, _), (held, at) = pair.items()
        best = _best(screen, feature_cost, [fine[moved.feature.name]], np.flatnonzero(left & held.members(at)))
        pair = {held: at} | best.conditions
    return _Group(best.score - feature_cost - _RULE_COST, pair)


def _deciles(feature: Feature) -> Index:
    """The edges of the ordered bins that lie nearest above each decile, or all the edges if they are few."""
    if feature.ordered <= _COARSE + 2:
        return np.arange(feature.ordered + 1)
    below = np.bincount(feature.codes, minlength=feature.ordered)[: feature.ordered].cumsum()
    inner = below.searchsorted(below[-1] * np.arange(1, _COARSE) / _COARSE) + 1
    return np.unique([0, *inner, feature.ordered])


def _best(screen: Screen, feature_cost: float, grids: Collection[_Grid], rows: slice | Index = slice(None)) -> _Group:
    """The best group among these rows. A feature must add its cost to the score, for having been picked among many."""
    cells, shape = screen.positive[rows].astype(np.intp), [2, *(grid.size for grid in grids)]
    for grid in grids:
        cells *= grid.size
        cells += grid.codes[rows]
    sums: Array = np.reshape([np.bincount(cells, it[rows], math.prod(shape)) for it in screen.terms], (-1, *shape))
    for axis, grid in enumerate(grids, 2):
        sums = grid.sums(sums, axis)
    with np.errstate(all="ignore"):
        z = np.nan_to_num(screen.statistic(sums), posinf=0, neginf=0)
    rules = sum(np.ix_(*(grid.rule_counts for grid in grids)))
    scores = np.where(z > 0, z * z - rules * (_RULE_COST + _RULE_SHARE * z * z) - len(grids) * feature_cost, -np.inf)
    best = np.unravel_index(scores.argmax(), scores.shape)
    return _Group(float(scores[best]), dict(zip(grids, map(int, best), strict=True)))
