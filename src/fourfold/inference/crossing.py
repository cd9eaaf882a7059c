"""How strict the bound at each threshold must be, so that a search through all of them is rarely fooled.

The worst population is one whose metric runs flat along the required value, because every threshold then has its own
chance of a lucky sample. The tail of the bounds is set so that these chances add up to the risk allowed.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats
from fourfold.inference.cell_sums import gradient
from fourfold.metrics.metric import Metric
from fourfold.metrics.threshold import Cells

_EXACT_MISSES = 128
_RAYS = 200


def tail_for_walk(risk: float, misses: float) -> float:
    """The tail for a proportion whose rows enter one by one, such as precision, up to this many misses."""
    # Rounded up to one of four steps to an octave, so that similar samples share the work.
    return _tail_for_walk(risk, math.ceil(2 ** (math.ceil(4 * math.log2(max(misses, 1))) / 4)))


def tail_for_length(risk: float, length: float) -> float:
    """The tail for an estimate whose standardized error has this quadratic variation over the thresholds."""
    return _solve(lambda tail: tail + length * _crossing_rate(tail), risk)


def contour_length(metric: Metric, value: float, totals: Floats, weights: Floats) -> float:
    """That quadratic variation along the ROC curve on which a metric equals `value` throughout.

    `totals` and `weights` hold each class's total weight and that of a typical row.
    """

    def formula(cells: Any) -> Any:
        return metric.of_table(Cells(*cells))

    widest = math.log(np.max(totals / weights)) + 2
    log_ratio = np.linspace(-widest, widest, _RAYS)
    # Rays lead from the perfect table to the edge of ROC space, each with its own ratio of FNR to FPR. Every metric
    # worsens along a ray, so bisection finds where it equals the value.
    rays = np.exp(np.minimum([log_ratio, -log_ratio], 0)) * totals[:, None]

    def cells(distance: Floats) -> Floats:
        fn, fp = distance * rays
        return np.array([totals[0] - fn, fp, fn, totals[1] - fp])

    near, far = np.full(_RAYS, 1e-15), np.full(_RAYS, 1 - 1e-15)
    side = formula(cells(near)) > value
    crosses = (formula(cells(far)) > value) != side
    for _ in range(24):
        middle = special.expit((special.logit(near) + special.logit(far)) / 2)
        beyond = (formula(cells(middle)) > value) != side
        near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
    row = np.tile(weights, 2)[:, None]
    tables = cells(near)[:, crosses] + row / 2
    slopes = gradient(formula, tables)
    variance = (slopes**2 * tables * row).sum(axis=0)
    # Between two thresholds, rows of each class move from the unflagged cell to the flagged one.
    per_weight = (slopes[:2] - slopes[2:]) ** 2 * row[:2] / variance
    return float((np.abs(np.diff(tables[:2])) * (per_weight[:, 1:] + per_weight[:, :-1]) / 2).sum())


@functools.cache
def _tail_for_walk(risk: float, misses: int) -> float:
    exact = min(misses, _EXACT_MISSES)
    return _solve(lambda tail: _first_passage(tail, exact) + math.log(misses / exact) * _crossing_rate(tail), risk)


def _first_passage(tail: float, most: int) -> float:
    """The chance that an exact bound ever clears the true proportion, with at most so many misses.

    Misses are taken to arrive as a Poisson process. That is the limit for a proportion near 1, and the worst case.
    """
    misses = np.arange(most + 1)
    enough = special.gammainccinv(misses + 1, tail)
    first = np.zeros(most + 1)
    for now in misses:
        # A walk that stands on the boundary now met it first either now or at some earlier number of misses.
        earlier = _poisson(now - misses[:now], enough[now] - enough[:now])
        first[now] = _poisson(now, enough[now]) - first[:now] @ earlier
    return float(first.sum())


def _poisson(events: Any, mean: Floats) -> Any:
    return np.exp(events * np.log(mean) - mean - special.gammaln(events + 1))


def _crossing_rate(tail: float) -> float:
    """How often an Ornstein-Uhlenbeck process reaches this tail, for each unit of its quadratic variation."""
    z = max(-float(special.ndtri(tail)), 1.0)
    return z * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / 2


def _solve(chance: Callable[[float], float], risk: float) -> float:
    """The largest tail whose chance stays within the risk."""
    safe, unsafe = risk / 1e4, risk
    for _ in range(12):
        middle = math.sqrt(safe * unsafe)
        safe, unsafe = (middle, unsafe) if chance(middle) <= risk else (safe, middle)
    return safe
