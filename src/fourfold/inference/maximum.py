"""The gate's bounds of KS, which is a maximum and so has no influences."""

import math
from typing import Any

import numpy as np

from fourfold.inference.statistic import Bounds, Statistic


def bounds(statistic: Statistic, level: float) -> Bounds:
    """The largest gap errs by no more than the largest error of any gap, which the two-sample band bounds (Smirnov)."""
    if statistic.terms is None:
        return Bounds(*_band(statistic, level), "kolmogorov")
    (own_low, own_high), (base_low, base_high) = (_band(term, level) for term in statistic.terms)
    return Bounds(own_low - base_high, own_high - base_low, "kolmogorov")


def _band(statistic: Statistic, level: float) -> tuple[Any, Any]:
    value, sizes, tail = statistic.value, statistic.classes.effective_sizes(), (1 - level) / 2
    half_width = np.sqrt(-math.log(tail) / 2 * (1 / sizes).sum(axis=0))
    # Where the classes are wholly apart, each has the exact bound of a count of zero instead.
    low = np.where(value > 1 - 1e-13, (tail ** (1 / sizes)).sum(axis=0) - 1, value - half_width)
    return np.maximum(low, 0), np.minimum(value + half_width, 1)
