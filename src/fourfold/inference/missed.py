"""Missed units: the second rule of every interval. It is our own generalisation of Wilson's bound at a count of zero.

A variance knows only the errors that the sample holds. Where errors are rare, or come as whole clusters or heavy rows,
a sample may hold none of the kind that matters. So an interval also holds the value that z² more units of one class
would give if they looked like the other class. With ample errors this changes nothing.
"""

import math
from typing import Any

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.inference import allowances
from fourfold.inference.cells import CellSums, one_at_a_time
from fourfold.inference.distributions import Ends, critical_value, two_sided_p
from fourfold.inference.statistic import Bounds, Statistic
from fourfold.metrics.points import OperatingPoint
from fourfold.metrics.tables import TableMetric
from fourfold.metrics.threshold import Cells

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


@np.errstate(all="ignore")
def unit_rows(classes: CellSums, design_effect: Any, erring: Any) -> Floats:
    """For each class the rows of a missed unit, given the effective number of clusters that have errors.

    Many such clusters show how many rows fail together, and that is the design effect. With none, a whole cluster may.
    """
    whole = np.array([classes.second[0, 0], classes.second[1, 1]]) / classes.row_square
    whole = np.fmax(np.where(classes.rows > 0, whole, whole[::-1]), 1)
    together = np.minimum(design_effect, whole)
    rows: Floats = together * (whole / together) ** (1 / (erring + 1))
    return rows


def unit_weights(statistic: Statistic) -> Any:
    """The weight of one missed unit in each cell of the statistic's table, or without a table in each class."""
    table = statistic.table or statistic.classes
    weights = table.missed_row_weights(statistic.weight_ratio)
    if not statistic.design.clustered:
        return weights
    metric, value, effect = statistic.metric, statistic.value, statistic.design_effect
    # Kish's effective number of the clusters' errors follows from their total, which is the distance from the limit.
    errors = np.minimum(value - metric.low, metric.high - value)
    erring = np.fmax(1 / (1 / effect.units + statistic.influences.square / errors**2), 0)
    return weights * table.by_class(unit_rows(statistic.classes, effect.factor, erring))


def widened(statistic: Statistic, bounds: Bounds, level: float, conservative: bool) -> Bounds:
    """These bounds, widened to hold the value that the missed units would give.

    For the gate the missed units are as bad as can be. Bounds that are not exact already also move out a little.
    """
    if statistic.terms is not None:
        return _of_difference(statistic, bounds, level, conservative)
    weights = unit_weights(statistic)
    if conservative and statistic.table is None:
        falls, rises = _steps(statistic, allowances.GATE_UNITS * weights)
        bounds = bounds._replace(low=bounds.low - falls, high=bounds.high + rises)
    elif not conservative:
        weights = np.where(_is_published(statistic), _beyond_a_row(statistic, weights), weights)
    count = allowances.MISSED_UNITS * critical_value(level) ** 2
    return _holding(bounds, *_values(statistic, count * weights, worst=conservative))


def _of_difference(difference: Statistic, bounds: Bounds, level: float, conservative: bool) -> Bounds:
    """One model gets the missed units wrong and the other does not. The published tests of plain rows are kept."""
    assert difference.terms is not None
    weights = [unit_weights(term) for term in difference.terms]
    if not conservative:
        weights = list(map(_beyond_a_row, difference.terms, weights))
    (own_falls, own_rises), (base_falls, base_rises) = map(_steps, difference.terms, weights)
    value, falls, rises = difference.value, np.fmax(own_falls, base_rises), np.fmax(own_rises, base_falls)
    if conservative:
        units = allowances.GATE_UNITS
        bounds = bounds._replace(low=bounds.low - units * falls, high=bounds.high + units * rises)
    else:
        # The test rejects just when the interval excludes zero: z² is the number of units that would undo the lead.
        undoing = abs(value) / np.where(value > 0, falls, rises) / allowances.MISSED_UNITS
        bounds = bounds._replace(p_value=np.maximum(bounds.p_value, np.fmax(two_sided_p(np.sqrt(undoing)), 0)))
    count = allowances.MISSED_UNITS * critical_value(level) ** 2
    return _holding(bounds, value - count * falls, value + count * rises)


def errors_seen(statistic: Statistic) -> Any:
    """How many missed units would make as many errors as the sample holds."""
    metric, weights = statistic.metric, unit_weights(statistic)
    if statistic.table is not None:
        return (statistic.table.total_weight / weights)[1:3].sum(axis=0)
    return (metric.high - statistic.value) / _steps(statistic, weights)[0]


def _is_published(statistic: Statistic) -> Any:
    """Whether plain rows get a published interval, which other programs give too and which stays as it is."""
    metric = statistic.metric
    if metric.pairwise:
        return abs(statistic.value - 0.5) < _PUBLISHED_AUC
    return isinstance(metric, TableMetric) and metric.compares_classes


def _beyond_a_row(statistic: Statistic, weights: Any) -> Any:
    """What a unit weighs beyond a mean row of its class. A published method has its own way with ordinary rows."""
    classes = statistic.classes
    mean = (statistic.table or classes).by_class(classes.total_weight / classes.rows)
    return np.fmax(weights - mean, 0)


def _steps(statistic: Statistic, weights: Any) -> Ends:
    """How far this much missed weight could lower the value, and how far it could raise it."""
    lowest, highest = _values(statistic, weights, worst=False)
    return np.fmax(statistic.value - lowest, 0), np.fmax(highest - statistic.value, 0)


def _values(statistic: Statistic, weights: Any, worst: bool) -> Ends:
    """The lowest and the highest value that these weights give, each added by itself to its own cell or class."""
    metric, value = statistic.metric, statistic.value
    if statistic.table is not None:
        cells, of_table = statistic.table.total_weight, metric.of_table
        if isinstance(metric, OperatingPoint):
            of_table = metric.base.of_table
        values = of_table(Cells(*one_at_a_time(cells, weights)))
        if isinstance(metric, OperatingPoint):
            values = value + values - of_table(Cells(*cells))
    elif statistic.lookalike is not None:
        target, share = statistic.lookalike
        limit = metric.high if metric.better == "lower" else metric.low
        if worst and metric.better != "neither" and math.isfinite(limit):
            target = np.full_like(target, limit)
        values = value + (target - value) * weights / (weights + share * statistic.classes.total_weight.sum(axis=0))
    else:
        return value, value
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _holding(bounds: Bounds, lowest: Any, highest: Any) -> Bounds:
    margin = 1e-9 * (bounds.high - bounds.low)
    lower, higher = lowest < bounds.low - np.fmin(margin, 1e-9), highest > bounds.high + np.fmin(margin, 1e-9)
    if not np.count_nonzero(lower | higher):
        return bounds
    return bounds._replace(
        low=np.where(lower, lowest, bounds.low),
        high=np.where(higher, highest, bounds.high),
        method=np.where(lower | higher, "missed-units", bounds.method),
    )
