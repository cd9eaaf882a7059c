"""Bounds of a sum of absolute gaps, such as ECE and ICI. The method is our own.

Chance only adds to such a sum. That cannot harm the upper bound, which is the usual one. The lower bound starts from a
sum that is not too high on average: for a normal gap X with the mean μ and the standard error σ, and for any smooth
s(x) between -1 and 1, X s(X) - σ² s'(X) has the mean μ E s(X), which is at most |μ| (Stein 1981).
"""

import math
from typing import Any

import numpy as np
from scipy import special

from fourfold.inference import allowances
from fourfold.inference.distributions import critical_value, two_sided_p
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic


def bounds(statistic: Statistic, method: Method) -> Bounds:
    """The margin has the form of Wilson's, so that it is z² rows where the residuals show no variance."""
    value, classes, (error, df) = statistic.value, statistic.classes, statistic.standard_error()
    row = statistic.design_effect.factor * classes.row_square.sum(axis=0) / classes.total_weight.sum(axis=0) ** 2
    row, t = allowances.MISSED_UNITS * row, critical_value(method.level, df)
    margin = t * t * row / 2 + t * np.hypot(error, t * row / 2)
    if statistic.terms is None:
        return Bounds(value - _from_chance(statistic) - margin, value + margin, "absolute-gaps")
    own, base = map(_from_chance, statistic.terms)
    # The t at which the nearer bound reaches zero.
    lead = np.maximum(abs(value) - np.where(value > 0, own, base), 0)
    p_value = two_sided_p(lead / np.sqrt(error**2 + lead * row), df)
    return Bounds(value - own - margin, value + base + margin, "absolute-gaps", p_value)


def _from_chance(statistic: Statistic) -> Any:
    """How much of the value chance may have added, with s(x) = 2Φ(x/σ) - 1."""
    assert statistic.pieces is not None
    gaps, errors = statistic.pieces
    errors = errors * np.sqrt(statistic.design_effect.factor / statistic.growth)
    z = np.fmin(abs(gaps) / errors, 40)
    return (2 * errors * (z * special.ndtr(-z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))).sum(axis=0)
