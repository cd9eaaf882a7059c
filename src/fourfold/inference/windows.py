"""Periods joined by a window over time, with bounds that hold over a year of looks. The method is our own.

A window's value is the mean of its periods' values. Its bound is the mean of their bounds, each taken at fewer standard
errors: z/√k for k equal, independent periods. For normal estimates that is exactly the bound of their mean. Unlike a
bound from the pooled rows it needs no further pass, and it keeps what each period's bound allows for bias and skew.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats
from fourfold.inference.distributions import Ends, mover, two_sided_p
from fourfold.inference.estimates import Estimates
from fourfold.inference.method import Method

LENGTHS = np.array([1, 2, 4, 8])
"""Of the windows that end in each period. A short one shows a large fall at once, and a long one shows a small fall."""
YEAR = 52
"""The periods over which the chance of a false alarm is bounded."""


def alarm_critical_value(level: float, requirements: int) -> float:
    """Every window of a year gets an equal share of the risk, which holds however they depend on each other."""
    return float(-special.ndtri((1 - level) / (YEAR * len(LENGTHS) * requirements)))


def method_at(z: float) -> Method:
    """The gate's bounds, at so many standard errors."""
    return Method("conservative", 1 - float(two_sided_p(z)))


class Windows:
    """Those of each length that end in each period. A period counts by its size, and not at all if that is 0.

    What they give has the shape (lengths, periods).
    """

    def __init__(self, sizes: Floats) -> None:
        lags = np.arange(LENGTHS[-1])
        members = np.arange(len(sizes))[:, None] - lags
        self._members = members.clip(0)
        sizes = sizes[self._members] * (members >= 0) * (lags < LENGTHS[:, None, None])
        self._shares = sizes / sizes.sum(axis=-1, keepdims=True).clip(1e-300)
        self.spans = ((sizes > 0) * (lags + 1)).max(axis=-1)
        """How many periods each reaches over, from the first that counts."""

    def _weighted(self, values: Floats) -> Any:
        return self._shares * np.where(self._shares > 0, values[..., None, self._members], 0)

    def mean(self, values: Floats) -> Any:
        """Leading axes are kept."""
        return self._weighted(values).sum(axis=-1)

    def error_ratio(self, errors: Floats, correlation: Floats | None) -> Any:
        """The standard error of the mean over the mean of the standard errors: 1/√k for k equal, independent periods.

        Clusters that recur raise it, through the `correlation` between the periods' estimates, and never lower it.
        """
        terms = self._weighted(errors)
        variance = np.square(terms).sum(axis=-1)
        if correlation is not None:
            within = correlation[self._members[:, :, None], self._members[:, None, :]]
            variance = np.maximum(variance, np.einsum("lpi,pij,lpj->lp", terms, within, terms))
        return np.fmin(np.sqrt(variance) / terms.sum(axis=-1), 1)

    def bounds(self, estimates_at: Callable[[Method], Estimates], z: float, correlation: Floats | None) -> Ends:
        """The periods' own bounds are worked out at a few critical values, and interpolated between those."""
        grid = z / np.sqrt(LENGTHS[::-1])
        ends = np.array([(it.low, it.high) for it in map(estimates_at, map(method_at, grid))])
        reduced = z * self.error_ratio(ends[0, 1] - ends[0, 0], correlation)
        interpolate = np.vectorize(np.interp, signature="(),(n),(n)->()")
        low, high = interpolate(reduced, grid, np.moveaxis(self.mean(ends), 0, -1))
        return low, high


def difference_bounds(value: Floats, ends: Ends, reference: Estimates) -> Ends:
    """Of the values minus the reference's, whose errors are taken as independent.

    Clusters that are in both would only cancel. An infinite value has no distance to its bounds, so those meet the
    opposite ones of the reference.
    """
    (low, high), base = ends, reference.value
    joined = mover(value - base, [(low - base, high - base), (value - reference.high, value - reference.low)])
    return np.fmax(joined[0], low - reference.high), np.fmin(joined[1], high - reference.low)
