"""Search every range and level of the features, alone and in pairs, for the groups with the largest test statistic.

The statistic is a function of a few sums over a group's rows. One histogram of those sums for each pair of features
therefore serves all the groups that the pair can describe. Nothing found here is trusted until other rows confirm it,
so the statistics may be rough and ignore clusters.
"""

import itertools
import math
import operator
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from fourfold.analyses.slices.confirm import FLATTER, SHIFTED_IF_STUCK, STUCK, Recalibrated, recalibrate
from fourfold.analyses.slices.features import Feature
from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.data.rows import Rows
from fourfold.data.where import Rule
from fourfold.inference.cell_sums import gradient
from fourfold.inference.study import ModelSpec
from fourfold.metrics.spline import row_weights
from fourfold.metrics.tables import Cut, TableMetric, cell_numbers, table_of

_FEWEST = 5
"""A group needs so many rows of a class, in effect, before anything is said about that class."""
MAX_CANDIDATES = 5
MAX_PAIRED = 30
"""Of more features than this, only those that look the most promising alone are tried in pairs."""
_COARSE = 10
"""Pairs are searched in ranges of deciles. The ends of the best ranges are then moved along the finer bins."""
_RULE_COST, _RULE_SHARE = 4.0, 0.02
"""A rule must add this much to the squared statistic, and this share of it, so that a group gets no idle rules."""
_SCORE = operator.attrgetter("score")


class Screen(NamedTuple):
    """What makes a group suspicious."""

    positive: Mask
    terms: Floats
    """The quantities to sum, with shape (quantities, rows)."""
    statistic: Callable[[Floats], Floats]
    """From sums of shape (quantities, 2, ...), negatives first, to a z that is high for a suspicious group."""
    insists: bool = True
    """Whether its best group is proposed even if that does not pay for its rules."""


def screens_for(rows: Rows, spec: ModelSpec) -> list[Screen]:
    """Quick forms of the tests of `confirm`: that outcomes contradict the scores, and that the metric is worse."""
    (metric,) = spec.metrics
    if isinstance(metric, TableMetric):
        cut = Cut(0, metric.cut(spec.threshold))
        table = table_of(cut, rows)[:, 0]
        slopes = gradient(metric.of_cells, table + (table == 0) * table.sum() / len(rows) / 2)
        losses = _of_losses(rows, (slopes if metric.better == "lower" else -slopes)[cell_numbers(rows, (cut,))])
        if spec.kind == "pred" or rows.positive.all() or not rows.positive.any():
            return [losses]
        # Recall is low wherever the risk is, and such groups must not crowd out one whose scores are wrong.
        departure, _ = _of_logits(recalibrate(rows), by_level=True)
        return [departure._replace(insists=False), losses]
    departure, separation = _of_logits(recalibrate(rows), by_level=metric.family != "ranking")
    if metric.ideal is not None:
        return [departure]
    if metric.family == "probability" and metric.better == "lower":
        errors = (rows.positive - rows.predictions[0].astype(np.float64)) ** 2
        return [departure, _of_losses(rows, errors - np.average(errors, weights=row_weights(rows)))]
    return [departure, separation]


def _of_losses(rows: Rows, losses: Floats) -> Screen:
    """Groups that make a metric worse. A row's loss is its influence on the metric, signed so that higher is worse."""
    terms = np.array([losses, losses * losses * (1 if rows.weight is None else rows.weight)]) * row_weights(rows)
    total_square, row_square = terms[1].sum(), terms[1].mean()

    def statistic(sums: Floats) -> Floats:
        loss, square = sums.sum(axis=1)
        # The losses of all the rows add up to zero, so those of a large group cannot stray far from it.
        variance = square * np.maximum(1 - square / total_square, 0.25) + _FEWEST * row_square
        return np.asarray(loss / np.sqrt(variance))

    return Screen(rows.positive, terms, statistic)


def _of_logits(fit: Recalibrated, by_level: bool) -> tuple[Screen, Screen]:
    """Groups whose outcomes depart from their scores, and groups whose classes lie close together."""
    rows, z, expected = fit.rows, fit.z[fit.bins], special.expit(fit.logits)[fit.bins]
    residuals, variances = rows.positive - expected, expected * (1 - expected)
    terms = row_weights(rows) * np.array(
        [np.ones(len(z)), z, z * z, residuals, residuals * z, variances, variances * z, variances * z * z]
    )
    totals: Floats = np.array([np.bincount(rows.positive, term, 2) for term in terms])
    # The typical weight Σw²/Σw of each class's rows, and the factor by which weights raise the statistics' variances.
    typical = np.ones(2) if rows.weight is None else np.bincount(rows.positive, terms[0] * rows.weight) / totals[0]
    inflation = 1.0 if rows.weight is None else float(terms[3] @ (rows.weight * residuals) / terms[5].sum())
    whole, whole_first, whole_second = totals[5:].sum(axis=1)
    whole_spread = whole_second - whole_first**2 / whole

    def is_ample(sums: Floats) -> Mask:
        """Whether there are enough rows of each class, both in the group and outside it."""
        sizes = (np.minimum(sums[0, side], totals[0, side] - sums[0, side]) / typical[side] for side in (0, 1))
        return np.asarray(np.minimum(*sizes) >= _FEWEST - 0.5)

    def departure(sums: Floats) -> Floats:
        """Rao's score statistics, as `confirm` will test them."""
        residual, by_z, variance, first, second = sums[3:, 0] + sums[3:, 1]
        mean = first / variance
        spread = second - mean * first
        # The recalibration has absorbed the more of a group's departure, the larger the group is.
        slope = (mean * residual - by_z) / np.sqrt(inflation * spread * np.maximum(1 - spread / whole_spread, 0.25))
        # Far from the usual level that statistic mistakes a shift for a slope, so another estimate must agree.
        slope *= np.divide(*_shift_and_variance(sums)) < (1 + FLATTER) / 2 * np.divide(*_shift_and_variance(totals))
        level = abs(residual) / np.sqrt(inflation * (variance + inflation))
        stuck = spread < STUCK * variance * whole_spread / whole
        found = np.where(stuck, level * (abs(residual) > variance * np.log(SHIFTED_IF_STUCK) / 2), slope)
        found = np.where(is_ample(sums), found, 0)
        return np.asarray(np.fmax(found, level) if by_level else found)

    def separation(sums: Floats) -> Floats:
        """By how many standard errors Cohen's d between the classes lies below that of all the rows."""
        (shift, variance), (whole_shift, whole_variance) = _shift_and_variance(sums), _shift_and_variance(totals)
        shortfall = whole_shift / np.sqrt(whole_variance) - shift / np.sqrt(variance + 1e-9 * whole_variance)
        # A large group is much of the whole, and cannot stray far from it.
        error = np.sqrt(sum(typical[side] * (1 / sums[0, side] - 1 / totals[0, side]) for side in (0, 1)))
        return np.where(is_ample(sums), shortfall / error, 0)

    return Screen(rows.positive, terms, departure), Screen(rows.positive, terms[:3], separation)


def _shift_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    """The difference of the classes' means, and their mean variance. The ratio is about the logistic slope."""
    means = sums[1] / sums[0]
    return means[1] - means[0], (sums[2] / sums[0] - means * means).mean(axis=0)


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
