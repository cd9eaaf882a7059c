"""Intervals for a partial truth, where chance enters twice: in which rows there are, and in which have a label.

A metric of the 2×2 table is a function of each group's size and share of positives. Each of these is moved to its own
bounds, and the effects are joined by squaring and adding (Zou and Donner 2008). Any other metric has the two-phase
variance of its influences.
"""

import math

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats, Index
from fourfold.inference.cells import JointFormulas
from fourfold.inference.distributions import around, critical_value, two_sided_p
from fourfold.inference.moments import NO_VARIANCE
from fourfold.inference.statistic import Bounds, Linearized, Statistic, withheld
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message

_FEWEST_DF = 10
"""A single heavy label would otherwise give an interval that says nothing. Set by simulation."""
_JEFFREYS_TO_EXACT = 0.25
"""At 0 the bounds of a share are Jeffreys', whose coverage dips to 91%, and at 0.5 Clopper and Pearson's. This keeps it
above 93%."""
_Z_VALUES = np.linspace(0, 8, 33)
"""A p-value is read from the bounds at so many standard errors. The last gives about 1e-15."""


def bounds(statistic: Statistic, level: float, conservative: bool) -> Bounds:
    assert statistic.two_phase is not None
    if statistic.two_phase.cells is not None:
        return _of_table(statistic, statistic.two_phase.cells, level, conservative)
    return _of_influences(statistic, statistic.two_phase.readings, level, conservative)


def _of_table(statistic: Statistic, cells: Index, level: float, exact: bool) -> Bounds:
    metric, value, method = statistic.metric, statistic.value, "begg-greenes-exact" if exact else "begg-greenes"
    z = np.array([critical_value(level)])
    if statistic.terms is not None:
        z = np.append(z, _Z_VALUES)
        tables = _moved_tables(statistic, cells, z, exact)
        down, up = _joined(JointFormulas(metric).difference(tables.reshape(8, -1)).reshape(tables.shape[1:]) - value)
        rising = np.argsort(z)
        at_zero = np.interp(abs(value), np.maximum.accumulate((down if value > 0 else up)[rising]), z[rising])
        return Bounds(value - down[0], value + up[0], method, two_sided_p(float(at_zero)) if value else 1.0)
    moved = metric.of_table(Cells(*_moved_tables(statistic, cells, z, exact)))
    if value == math.inf:
        return Bounds(np.nan_to_num(1 / _joined(1 / moved)[1, 0], posinf=0), value, method)
    if metric.scale == "log" and value > 0:
        down, up = np.exp(_joined(np.log(moved / value))[:, 0])
        return Bounds(value / down, value * up, method)
    down, up = _joined(moved - value)[:, 0]
    return Bounds(value - down, value + up, method)


def _joined(moves: Floats) -> Floats:
    """The margins below and above, from moves of the shape (ends, sources of error, levels)."""
    worst = np.array([-moves.min(axis=0), moves.max(axis=0)])
    margins: Floats = np.sqrt(np.square(np.where(np.isnan(worst), np.inf, worst.clip(0))).sum(axis=1))
    return margins


def _moved_tables(statistic: Statistic, cells: Index, z: Floats, exact: bool) -> Floats:
    """The table with each source of error at each of its ends, in the shape (cells, ends, sources, levels)."""
    assert statistic.two_phase is not None
    rows, labelled, positives = (each[:, None] * statistic.growth for each in statistic.two_phase.groups[1:])
    every, share, tail = np.eye(4 if statistic.terms is None else 8), positives / labelled, special.ndtr(-z)
    # What one more row of each group adds to the table, and what one of its rows turning positive does.
    one_more, turning = share * every[cells] + (1 - share) * every[cells + 1], every[cells] - every[cells + 1]
    floors = [_floor(hits, labelled, tail, exact) for hits in (positives, labelled - positives)]
    # A kind of flag that no row has may still occur in the population, with either truth.
    unseen = every[~np.isin(np.arange(len(every)) & ~1, cells)]
    sizes = np.append(rows, np.zeros((len(unseen), 1)), axis=0)
    added = np.where(exact | (sizes < 2), 0.5, 0.0)
    fewest = np.where(sizes > 0, special.gammaincinv(np.maximum(sizes + 0.5 - added, 0.5), tail), 0)
    size_ends = np.array([fewest, special.gammainccinv(sizes + 0.5 + added, tail)]) - sizes
    amounts = np.concatenate([(np.array([floors[0], 1 - floors[1]]) - share) * rows, size_ends], axis=1)
    directions = np.concatenate([turning, one_more, unseen]).T
    table = (rows * one_more).sum(axis=0)
    moved: Floats = np.maximum(table[:, None, None, None] + directions[:, None, :, None] * amounts, 0)
    return moved


def _floor(hits: Floats, trials: Floats, tail: Floats, exact: bool) -> Floats:
    """The lower bound of a share. Near the ends only the exact one is safe."""
    less = np.where(exact | (hits < 2) | (hits >= trials), 0.5, _JEFFREYS_TO_EXACT)
    return np.where(
        hits > 0, special.betaincinv(np.maximum(hits + 0.5 - less, 0.5), trials - hits + 0.5 + less, tail), 0
    )


def _of_influences(statistic: Statistic, readings: tuple[Linearized, ...], level: float, conservative: bool) -> Bounds:
    """The interval holds both that of the labels as they are and that of the labels with the added halves."""
    metric, value, growth = statistic.metric, statistic.value, statistic.growth
    lows, highs, p_values = [], [], []
    for reading in readings:
        # In a study that is imagined to be larger, the halves count for less.
        centre = value + (reading.value - value) / growth
        error = math.sqrt((readings[0].variance + (reading.variance - readings[0].variance) / growth) / growth)
        if not (error**2 > (1e-14 * value) ** 2 + NO_VARIANCE and statistic.limits[0] < centre < statistic.limits[1]):
            continue
        # The halves are themselves the allowance for rare rows, so only the labels as they are get Student's t.
        df = max(reading.df, _FEWEST_DF) * growth if reading is readings[0] else math.inf
        half_width = critical_value(level, df) * error
        ends = (centre - half_width, centre + half_width) if statistic.terms else around(metric, centre, half_width)
        # The gate's bounds add the other half of a label that speaks against them, where it matters most.
        lows.append(ends[0] - conservative * readings[-1].down / 2 / growth)
        highs.append(ends[1] + conservative * readings[-1].up / 2 / growth)
        p_values.append(two_sided_p(centre / error, df) if centre * value > 0 else 1.0)
    if not lows:
        return withheld(Message("reasons.no-variation"))
    return Bounds(min(lows), max(highs), "two-phase", max(p_values) if statistic.terms else math.nan)
