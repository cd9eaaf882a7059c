"""The smooth calibration curve with its pointwise band.

The spline is fitted to the narrow groups of rows between the stops of a sweep, so plain rows need no further pass. It
gains knots as the rows grow, so that the bends that it cannot follow stay small beside its band.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats, Index
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference import allowances
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import critical_value
from fourfold.inference.moments import Moments
from fourfold.inference.variance import design_effect
from fourfold.metrics.spline import Spline, basis_at, fit_spline, logit
from fourfold.metrics.sweep import Sweep

_FEWEST_ROWS = 10
"""With less weight than so many typical rows in a class, a curve with four coefficients shows only noise."""
_FEWEST_KNOTS, _MOST_KNOTS = 4, 24
_TAIL = 0.01
"""The share of each class that is left off either end of the curve, where a spline is least sure."""
_PROBES = np.array([0.05, 0.35, 0.65, 0.95])
"""How far along the curve the effect of clusters is measured."""


class Reliability(NamedTuple):
    """By rising probability, the share of positives and its bounds. They are NaN if no interval was asked for."""

    prob: Floats
    observed: Floats
    low: Floats
    high: Floats


class CurveDesign(NamedTuple):
    """What weights and clusters do to the band."""

    rows: Floats
    """For each class and stop, how many equal rows those that the stop adds are worth."""
    places: Floats
    reach: Floats
    """At these rising logits, how far the band reaches, in standard errors of independent rows."""


@np.errstate(all="ignore")
def smooth_curve(sweep: Sweep, classes: CellSums, design: CurveDesign | None, level: float | None) -> Reliability:
    """`design` is None for plain rows. There are no points if the rows are too few or the classes do not overlap."""
    if (curve := _Curve.of(sweep, classes)) is None:
        return Reliability(*np.empty((4, 0)))
    grid, spline = curve.grid(), curve.spline
    at_grid = basis_at(spline.knots, grid)
    log_odds, half_width = spline.coefficients @ at_grid, np.full(len(grid), np.nan)
    if level is not None:
        share = spline.observed(curve.basis)
        positive, negative = (1.0, 1.0) if design is None else map(_typical, curve.weights, design.rows[:, curve.stops])
        # Each group's variance if the curve is right. Its residuals would understate that where a class is rare.
        variances = curve.weights.sum(axis=0) * share * (1 - share) * (positive * (1 - share) + negative * share)
        reach = critical_value(level) if design is None else np.interp(logit(grid), design.places, design.reach)
        half_width = reach * np.sqrt(curve.responses(grid) ** 2 @ variances)
    return Reliability(grid, *special.expit([log_odds, log_odds - half_width, log_odds + half_width]))


@np.errstate(all="ignore")
def probe_curve(sweep: Sweep, classes: CellSums, clustered: bool) -> tuple[Floats, Floats]:
    """The logits at which the effect of clusters is measured, and the influence there of a row by class and stop."""
    if not clustered or sweep.expected is None or (curve := _Curve.of(sweep, classes)) is None:
        return np.zeros(1), np.empty(0)
    probes, share = np.quantile(curve.grid(), _PROBES), curve.spline.observed(curve.basis)
    by_stop = np.zeros((len(probes), 2, len(sweep.threshold)))
    by_stop[..., curve.stops] = curve.responses(probes)[:, None] * [1 - share, -share]
    return logit(probes), by_stop


@np.errstate(all="ignore")
def curve_design(rows: Floats, places: Floats, moments: list[Moments], classes: CellSums, level: float) -> CurveDesign:
    """From the moments of the influences that `probe_curve` gave, if any."""
    effects = [design_effect(each, classes) for each in moments]
    reach = [critical_value(level, each.df) * np.sqrt(each.factor) for each in effects]
    df = max(classes.effective_sizes().min().item() - 1, 1)
    return CurveDesign(rows, places, np.array(reach or [critical_value(level, df)]))


class _Curve(NamedTuple):
    stops: Index
    """Those whose rows have a probability strictly between 0 and 1."""
    prob: Floats
    weights: Floats
    """Of the positives and of the negatives at each of these falling probabilities."""
    spline: Spline
    basis: Floats

    @classmethod
    def of(cls, sweep: Sweep, classes: CellSums) -> "_Curve | None":
        prob, weights = sweep.mean_probabilities(), np.diff([sweep.tp, sweep.fp], prepend=0).clip(0)
        (stops,) = ((prob > 0) & (prob < 1)).nonzero()
        worth = np.ravel(classes.total_weight / classes.row_weights()) / np.maximum(weights.sum(axis=1), 1e-300)
        prob, weights = prob[stops], weights[:, stops]
        if min(weights.sum(axis=1) * worth) < _FEWEST_ROWS - 1e-6:
            return None
        positives, negatives = (prob[each > 0] for each in weights)
        if positives[-1] > negatives[0] or negatives[-1] > positives[0]:
            return None
        rows = Rows(np.repeat([True, False], len(prob)), (np.tile(prob, 2),), count=weights.ravel())
        groups = InMemory(rows[np.flatnonzero(weights.ravel())])
        line = fit_spline(groups, 0, np.unique(logit(prob[[-1, 0]])))
        assert line is not None
        share = line.observed(basis_at(line.knots, prob))
        information = worth @ (weights * np.square([1 - share, share]))
        spline = fit_spline(groups, 0, _knots(logit(prob[::-1]), information[::-1]))
        assert spline is not None
        return cls(stops, prob, weights, spline, basis_at(spline.knots, prob))

    def responses(self, prob: Floats) -> Floats:
        """How the log odds at each of these probabilities move with a residual at each stop."""
        found: Floats = basis_at(self.spline.knots, prob).T @ self.spline.inverse_information @ self.basis
        return found

    def grid(self) -> Floats:
        """Points spread evenly both in probability and in logit, or the probabilities themselves if they are few."""
        prob, shares = self.prob, self.weights.cumsum(axis=1) / self.weights.sum(axis=1, keepdims=True)
        if len(prob) <= 10:
            return prob[::-1]
        high, low = prob[np.argmax(shares.max(axis=0) > _TAIL)], prob[np.argmax(shares.min(axis=0) >= 1 - _TAIL)]
        by_logit = special.expit(np.linspace(special.logit(low), special.logit(high), 32)[1:-1])
        return np.unique(np.append(np.linspace(low, high, 30), by_logit.clip(low, high)))


def _knots(logits: Floats, information: Floats) -> Floats:
    """Evenly spaced over the rising logits where the classes mix, each moved to the nearest logit that some row has."""
    running = information.cumsum()
    count = min(max(math.floor(allowances.KNOTS * running[-1] ** 0.25 + 0.5), _FEWEST_KNOTS), _MOST_KNOTS)
    beyond = allowances.BEYOND_THE_KNOTS / count
    first, last = logits[running.searchsorted(running[-1] * np.array([beyond, 1 - beyond]))]
    even = np.linspace(first, last, count)
    knots: Floats = np.unique(logits[abs(logits[:, None] - even).argmin(axis=0)])
    return knots


def _typical(weights: Floats, rows: Floats) -> Floats:
    """The weight of one row of a class at each stop, taken from its neighbours where the stop has none."""
    (seen,) = rows.nonzero()
    return np.interp(np.arange(len(rows)), seen, weights[seen] / rows[seen])
