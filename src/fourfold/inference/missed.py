"""Missed units: the second rule of every interval. It is our own generalisation of Wilson's bound at a count of zero.

A variance knows only the errors that the sample holds. Where errors are rare, or come as whole clusters or heavy rows,
a sample may hold none of the kind that matters. So an interval also holds the value that z² more units of one class
would give if they looked like the other class. This fades with ample errors.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.inference import allowances
from fourfold.inference.cell_sums import BASE, DISCORDANT, OWN, for_cells
from fourfold.inference.distributions import Ends, critical_value, two_sided_p
from fourfold.inference.elementwise import anywhere, fmax, fmin, where
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.metrics.points import OperatingPoint
from fourfold.metrics.tables import marks
from fourfold.metrics.threshold import Cells

_WAYS = np.column_stack([np.eye(4), [0, 0.5, 0.5, 0], [0.5, 0, 0, 0.5]])
"""How the units are shared among the cells. An odds ratio with two empty cells stays infinite unless both gain some."""
_JOINT_WAYS = np.eye(8)[:, DISCORDANT > 0]
"""In the joint table of two models, they go into one of the cells in which the models disagree."""
_PUBLISHED_AUC = 0.45
"""DeLong's interval stays as published within this distance of an AUC of one half."""


@np.errstate(all="ignore")
def weight_ratio(by_band: Floats) -> Any:
    """The weight of a positive over that of a negative at like scores, from `Predictions.weights_by_band`.

    It is 1 where rows were sampled by their score, and undoes the weights of a case-control sample. It is a geometric
    mean over the bands that hold both classes. If none does, the whole classes are compared.
    """
    rows, total_weight = by_band
    logs, whole = np.log(total_weight / rows), np.log(total_weight.sum(axis=0) / rows.sum(axis=0))
    precision = 1 / (1 / rows).sum(axis=1)
    within = np.nansum(precision * (logs[:, 0] - logs[:, 1]), axis=0) / precision.sum(axis=0)
    return np.exp(np.nan_to_num(np.where(precision.any(axis=0), within, whole[0] - whole[1])))


def unit_weights(statistic: Statistic) -> Any:
    """The weight of one missed unit in each cell of the statistic's table, or without a table in each class."""
    table = statistic.table or statistic.classes
    weights = table.missed_row_weights(statistic.weight_ratio)
    return weights * table.by_class(_rows_of_a_unit(statistic)) if statistic.design.clustered else weights


def _discordant_weights(difference: Statistic) -> Any:
    """The same for the joint table of two models. Only the cells in which they disagree count.

    The rows may have been sampled by the score of the model whose `weight_ratio` the difference has. A row that this
    model gets right then weighs what its other right rows do, whatever the other model makes of it. One that it gets
    wrong lies between the two models' tables, so it weighs the geometric mean of what they say.
    """
    assert difference.table is not None and difference.terms is not None
    tables, ratio = [term.table for term in difference.terms if term.table], difference.weight_ratio
    wrong = np.sqrt(tables[0].missed_row_weights(ratio)[OWN] * tables[1].missed_row_weights(ratio)[BASE])
    weights = np.zeros(wrong.shape)
    for term, table, cells in zip(difference.terms, tables, (OWN, BASE), strict=True):
        typical = (table.row_square / table.total_weight)[cells]
        right = for_cells(marks(("tp", "tn"))[cells] > 0, typical) & (typical > 0)
        weights = np.maximum(weights, np.where(right, typical, wrong) * (term.weight_ratio == ratio))
    if not difference.design.clustered:
        return weights
    return weights * difference.table.by_class(np.fmax(*map(_rows_of_a_unit, difference.terms)))


def _rows_of_a_unit(statistic: Statistic) -> Any:
    """With clusters, how many rows of each class fail together."""
    classes, effect = statistic.classes, statistic.design_effect
    # Many clusters with errors show that number: it is the design effect. With none, a whole cluster may fail.
    whole = np.array([classes.second[0, 0], classes.second[1, 1]]) / classes.row_square
    whole = np.fmax(np.where(classes.rows > 0, whole, whole[::-1]), 1)
    together = np.minimum(effect.factor, whole)
    return together * (whole / together) ** (1 / (_erring_units(statistic) + 1))


def _erring_units(statistic: Statistic) -> Any:
    """Kish's effective number of the units' errors follows from their total, which is the distance from the limit."""
    metric, value = statistic.metric, statistic.value
    errors = np.minimum(value - metric.low, metric.high - value) * statistic.within_range
    return np.fmax(1 / (1 / statistic.design_effect.units + statistic.influences.square / errors**2), 0)


def _doubt(statistic: Statistic) -> Any:
    """How much of the fear of errors worse than those seen is left: all, until ample errors show how the model errs."""
    return 1.0 if statistic.table else np.fmin(allowances.AMPLE_ERRORS / _erring_units(statistic), 1)


def _count(method: Method) -> float:
    """z², or for a gate at a low level the exact bound of a Poisson count of zero, which is then the larger."""
    exact = -math.log((1 - method.level) / 2) if method.conservative else 0.0
    return allowances.MISSED_UNITS * max(float(critical_value(method.level)) ** 2, exact)


def widened(statistic: Statistic, bounds: Bounds, method: Method) -> Bounds:
    """These bounds, widened to hold the value that the missed units would give.

    First they move out by half of what a unit weighs beyond a row, as in a continuity correction. For the gate they
    move further, and the missed units are as bad as can be.
    """
    if statistic.terms is not None:
        return of_difference(statistic, bounds, method)
    published = statistic.metric.reads == "table" or (not method.conservative and _is_published(statistic))
    if statistic.design.plain and not anywhere(where(published, False, True)):
        return bounds
    weights, count = unit_weights(statistic), _count(method)
    if statistic.metric.pairwise:
        statistic = _against_few_rows(statistic, count)
    further = _beyond_a_row(statistic, weights)
    if not statistic.design.plain:
        bounds = _moved_out(_at_worst(statistic), bounds, _heavy_units(statistic) * further)
    if not method.conservative:
        if anywhere(published):
            weights = np.where(published & (further < 1e-9 * weights), 0, weights)
        return _holding(bounds, *_values(statistic, count * weights))
    # Clopper and Pearson's bounds have allowed for a row already, and those of a calibration line for heavy units.
    weights = weights if statistic.table is None else further
    step = allowances.GATE_UNITS * (weights - further if statistic.metric.unbounded else weights)
    bounds = _moved_out(statistic, bounds, step)
    if statistic.metric.reads == "ranking" and statistic.lookalike is not None:
        bounds = _holding(bounds, *_values(_at_worst(statistic), count * (weights - further)))
    return _holding(bounds, *_values(statistic, count * weights))


def _at_worst(statistic: Statistic) -> Statistic:
    """The missed units of a ranking may lie beyond the whole other class, until errors are ample."""
    if statistic.metric.reads != "ranking" or statistic.lookalike is None:
        return statistic
    target = statistic.lookalike.target
    target = target + (statistic.metric.low - target) * _doubt(statistic)
    return replace(statistic, lookalike=statistic.lookalike._replace(target=target))


def _heavy_units(statistic: Statistic) -> float:
    """None for KS and calibration lines, which allow for skew already, or a partial truth, whose weights are known."""
    metric = statistic.metric
    return 0.0 if metric.maximum or metric.unbounded or statistic.design.partial_truth else allowances.HEAVY_UNITS


def _moved_out(statistic: Statistic, bounds: Bounds, weights: Any) -> Bounds:
    """Each bound moves as far as these weights could move the value: for a ratio, by the same factor."""
    value, (falls, rises) = statistic.value, _extremes(_moves(statistic, weights))
    if statistic.metric.scale == "log" and statistic.table is not None:
        falls, rises = (
            np.nan_to_num(end * move / value, posinf=0) for end, move in ((bounds.low, falls), (bounds.high, rises))
        )
    return bounds._replace(low=bounds.low - falls, high=bounds.high + rises)


def of_difference(difference: Statistic, bounds: Bounds, method: Method) -> Bounds:
    """One model gets the missed units wrong and the other does not. The published tests of plain rows are kept."""
    assert difference.terms is not None
    terms, value, count = difference.terms, difference.value, _count(method)
    by_rank = _by_rank(difference)
    published = _is_published(terms[0]) & _is_published(terms[1]) & (bounds.high > bounds.low)
    falls, rises = _extremes(_moves_of_a_difference(difference, count, ordinary=method.conservative))
    # z² is the number of units that would undo the lead, so the test rejects only if they leave zero outside.
    undoing = count * abs(value) / np.where(value > 0, falls, rises) / allowances.MISSED_UNITS
    bounds = bounds._replace(p_value=np.maximum(bounds.p_value, np.fmax(two_sided_p(np.sqrt(undoing)), 0)))
    if method.conservative and not by_rank:  # A ranking's bounds hold without this continuity correction.
        for units, ordinary in ((allowances.GATE_UNITS, True), (_heavy_units(difference), False)):
            down, up = _extremes(_moves_of_a_difference(difference, units, ordinary))
            bounds = bounds._replace(low=bounds.low - down, high=bounds.high + up)
    bounds = _holding(bounds, value - falls, value + rises)
    if not by_rank:
        return bounds
    falls, rises = np.where(published, 0, _extremes(_alone(terms, further=0, ordinary=count)))
    return as_tested(bounds, value - falls, value + rises)


def _moves_of_a_difference(difference: Statistic, units: float, ordinary: bool) -> Floats:
    """What so many missed units of each kind would do. Unless `ordinary`, only their weight beyond a row counts."""
    assert difference.terms is not None
    if difference.table is not None:
        weights = _discordant_weights(difference)
        return _moves(difference, units * (weights if ordinary else _beyond_a_row(difference, weights)))
    # Where a unit may fall at any rank, each model's own score tells what it would weigh.
    ratio, clustered = difference.weight_ratio, difference.design.clustered
    terms = [term if _by_rank(term) else replace(term, weight_ratio=ratio) for term in difference.terms]
    if difference.metric.reads != "rows":
        return _alone(terms, further=units, ordinary=units * ordinary)
    # A row that misleads both models costs the bolder one more, and very much more if it gives probabilities of 0 or 1.
    own, base = (_moves(term, units * unit_weights(term)) for term in terms)
    alone = _alone(terms, further=units * clustered, ordinary=units * ordinary)
    return np.concatenate([own - base, alone, _moves_of_a_loss(difference) * units * (not clustered)])


def _alone(terms: Sequence[Statistic], further: float, ordinary: float) -> Floats:
    """The moves by units that just one model gets wrong: so many times their weight beyond a row, and the rest."""
    moves = []
    for term, sign in zip(terms, (1, -1), strict=True):
        beyond = _beyond_a_row(term, whole := unit_weights(term))
        moves.append(sign * _moves(term, further * beyond + ordinary * (whole - beyond) * _doubt(term)))
    return np.concatenate(moves)


def _by_rank(statistic: Statistic) -> bool:
    """Whether the metric reads a whole ranking, and not just one point of it."""
    return statistic.metric.reads == "ranking" and not isinstance(statistic.metric, OperatingPoint)


def as_tested(bounds: Bounds, lowest: Any, highest: Any) -> Bounds:
    """The bounds of a difference, widened to hold these values. One that keeps 0 outside stays, as its test does."""
    return _holding(bounds, where(bounds.low > 0, np.inf, lowest), where(bounds.high < 0, -np.inf, highest))


def unseen_variance(difference: Statistic) -> Any:
    """That of one more row of each kind on which two rankings or losses disagree, and of half the rankings' bias."""
    assert difference.terms is not None
    if difference.metric.reads == "rows":
        return np.nansum(_moves_of_a_loss(difference) ** 2, axis=0)
    variance = (sum(map(optimism, difference.terms)) / 2) ** 2
    for term in difference.terms:
        table = term.table or term.classes
        variance += np.nansum(_moves(term, table.missed_row_weights(term.weight_ratio))[: len(table.rows)] ** 2, axis=0)
    return variance


def _moves_of_a_loss(difference: Statistic) -> Floats:
    """Both models meet a missed heavy row, and their losses differ on it, either way, as on the others of its class."""
    squares = np.array([difference.influences.of_positives, difference.influences.of_negatives])
    weights = _beyond_a_row(difference, difference.classes.missed_row_weights(difference.weight_ratio))
    moves = weights * np.sqrt(squares / difference.classes.row_square)
    return np.concatenate([moves, -moves])


def optimism(statistic: Statistic) -> Any:
    """How much too high the value is for lack of negatives that rank first. They weigh what a missed negative does."""
    if statistic.lookalike is None or statistic.lookalike.optimism is None:
        return 0.0
    metric, typical = statistic.metric, 1.0 if statistic.design.plain else statistic.classes.row_weights()[1]
    share = allowances.OPTIMISM_OF_A_SKILL_SCORE if metric.reads == "rows" else allowances.OPTIMISM
    bias = share * statistic.lookalike.optimism * unit_weights(statistic)[1] / typical / statistic.growth
    return fmin(bias, (statistic.value - metric.low) / 2)


def errors_seen(statistic: Statistic) -> Any:
    """How many missed units would make as many errors as the sample holds."""
    metric = statistic.metric
    if isinstance(metric, OperatingPoint):  # Its influences cancel where the curves are flat, with no error in common.
        return 0
    if metric.of_amounts:
        return _erring_units(statistic)
    if statistic.table is None:
        return (metric.high - statistic.value) / _extremes(_moves(statistic, unit_weights(statistic)))[0]
    return (statistic.table.total_weight / unit_weights(statistic))[1:3].sum(axis=0)


def _against_few_rows(auc: Statistic, count: float) -> Statistic:
    """A few rows of the other class hardly show where its middle is, so it gains as many rows against the estimate."""
    assert auc.lookalike is not None
    doubt = allowances.DOUBT_OF_THE_MIDDLE * count / (auc.classes.rows[::-1] + count)
    return replace(auc, lookalike=auc.lookalike._replace(target=0.5 - np.sign(auc.value - 0.5) * doubt / 2))


def _is_published(statistic: Statistic) -> Any:
    """Whether plain rows get DeLong's interval, which other programs give too and which stays as it is."""
    return statistic.metric.pairwise and abs(statistic.value - 0.5) < _PUBLISHED_AUC


def _beyond_a_row(statistic: Statistic, weights: Any) -> Any:
    """What a unit weighs beyond a mean row of its class. A published method has its own way with ordinary rows."""
    classes = statistic.classes
    mean = (statistic.table or classes).by_class(classes.total_weight / classes.rows)
    return np.fmax(weights - mean, 0)


def _extremes(moves: Floats) -> Ends:
    """The largest fall and the largest rise."""
    return -np.fmin.reduce(moves, initial=0), np.fmax.reduce(moves, initial=0)


def _moves(statistic: Statistic, weights: Any) -> Floats:
    """An infinite value is moved by no finite amount."""
    return np.where(np.isfinite(statistic.value), np.subtract(_each_value(statistic, weights), statistic.value), 0)


def _values(statistic: Statistic, weights: Any) -> Ends:
    values = _each_value(statistic, weights)
    return reduce(fmin, values), reduce(fmax, values)


def _each_value(statistic: Statistic, weights: Any) -> Any:
    """The values that these weights give, each added by itself to its own cell or class."""
    metric, value = statistic.metric, statistic.value
    if statistic.table is not None:
        cells, ways = statistic.table.total_weight, _JOINT_WAYS if statistic.terms else _WAYS
        tables = cells[:, None] + weights[:, None] * ways.reshape(ways.shape + (1,) * np.ndim(value))
        if isinstance(metric, OperatingPoint):
            return value + metric.base.of_table(Cells(*tables)) - metric.base.of_table(Cells(*cells))
        return statistic.formula(tables)
    if statistic.lookalike is None:
        return np.array([value])
    (targets, shares, *_), total = statistic.lookalike, sum(statistic.classes.total_weight)
    return [value + (targets[at] - value) * weights[at] / (weights[at] + shares[at] * total) for at in (0, 1)]


def _holding(bounds: Bounds, lowest: Any, highest: Any) -> Bounds:
    rounding = 1e-9 * fmin(bounds.high - bounds.low, 1)
    lower, higher = lowest < bounds.low - rounding, highest > bounds.high + rounding
    if not anywhere(lower | higher):
        return bounds
    low, high = where(lower, lowest, bounds.low), where(higher, highest, bounds.high)
    return bounds._replace(low=low, high=high, method=where(lower | higher, "missed-units", bounds.method))
