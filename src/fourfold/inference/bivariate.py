"""The bivariate binomial model of recall and specificity over groups (Chu and Cole 2006).

A group's two logits are normal around the summary point, and correlated, since a lenient threshold raises one and
lowers the other. Its counts are binomial, so an empty cell needs no correction. Laplace's method integrates the logits
out.

The parameters are the summary point's two logits, and the three entries of the Cholesky factor of their covariance.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import optimize, special

from fourfold.core.arrays import Floats
from fourfold.metrics.logistic import SAFE_STEP

_LIMITS = [(-20.0, 20.0)] * 2 + [(-10.0, 10.0)] * 3
"""Where no group has a miss, the likelihood rises without end. A logit of 20 is as good as certain."""
_SPREAD = np.array([0, 0, 0.3, 0, 0.3])
"""Searches start with more spread, since the likelihood has no slope at none and they would stay there."""
_MOST_STEPS, _TOLERANCE, _COMPLEX_STEP = 100, 1e-8, 1e-20
_DIRECTIONS = 24


class Bivariate:
    """The fit to `hits` among `trials`. Their shape is (2, groups): the positives, and then the negatives."""

    def __init__(self, hits: Floats, trials: Floats) -> None:
        self._hits, self._trials = hits.T, trials.T
        self._logits = np.log((self._hits + 0.5) / (self._trials - self._hits + 0.5))
        self.groups = int(np.count_nonzero(trials, axis=1).min())
        start = np.append(np.average(self._logits, axis=0, weights=self._trials > 0), np.zeros(3)) + 2 * _SPREAD
        fit = optimize.minimize(self._deviance, start, jac=True, method="L-BFGS-B", bounds=_LIMITS, tol=1e-12)
        self._best, self._least = fit.x * np.where([0, 0, fit.x[2] < 0, fit.x[2] < 0, fit.x[4] < 0], -1, 1), fit.fun
        self.point = np.where(hits.any(axis=1), np.where((trials - hits).any(axis=1), fit.x[:2], np.inf), -np.inf)
        """The logits of the summary point."""
        self.tau = np.array([self._best[2], np.hypot(*self._best[3:])])

    def extremes(self, function: Callable[[Floats], Any], level: float) -> list[Floats]:
        """The points at which a smooth function of the two logits has the ends of its profile interval."""
        return [self._furthest(lambda logits: -function(logits), level, 1), self._furthest(function, level, 1)]

    def region(self, level: float) -> Floats:
        """Points around the joint confidence region, with shape (2, points)."""
        angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
        return np.array([self._furthest(np.array([np.cos(it), np.sin(it)]).dot, level, 2) for it in angles]).T

    def _furthest(self, function: Callable[[Floats], Any], level: float, df: int) -> Floats:
        """The point with the highest value among those that the likelihood ratio test does not reject.

        With k groups that test is too bold, so its limit is raised by the factor 1 + 2/k. That is Bartlett's correction
        for equal groups with normal estimates, adapted from Noma (2011).
        """
        limit = self._least + special.chdtri(df, 1 - level) * (1 + 2 / self.groups)
        deviance = lru_cache(1)(lambda *parameters: self._deviance(np.array(parameters)))
        room: Any = {"type": "ineq", "fun": lambda at: limit - deviance(*at)[0], "jac": lambda at: -deviance(*at)[1]}
        start, loss = self._best + _SPREAD, lambda at: -function(at[:2])
        found = optimize.minimize(loss, start, method="SLSQP", bounds=_LIMITS, constraints=room)
        logits: Floats = found.x[:2]
        return logits

    def _deviance(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus twice the log-likelihood, and its gradient by a complex step in each parameter."""
        logits = self._logits
        for _ in range(_MOST_STEPS):
            step = self._newton(parameters[None], logits)[0] - logits
            logits = logits + step / np.maximum(abs(step).max(axis=-1, keepdims=True) / SAFE_STEP, 1)
            if abs(step).max() < _TOLERANCE:
                break
        stepped = parameters + 1j * _COMPLEX_STEP * np.eye(len(parameters))
        logits, effects, information = self._newton(stepped, self._newton(stepped, logits)[0])
        binomial = self._hits * logits - self._trials * np.log(1 + np.exp(logits))
        found = (np.log(np.linalg.det(information)) + (effects**2 - 2 * binomial).sum(axis=-1)).sum(axis=-1)
        return found[0].real, found.imag / _COMPLEX_STEP

    def _newton(self, parameters: Any, logits: Any) -> tuple[Any, Any, Any]:
        """A step towards each group's likeliest logits: those, its standardised effects, and their information."""
        centre, factor = parameters[:, None, :2], np.zeros((len(parameters), 1, 2, 2), parameters.dtype)
        factor[:, 0, *np.tril_indices(2)] = parameters[:, 2:]
        rates = 1 / (1 + np.exp(-logits))
        weights = self._trials * rates * (1 - rates)
        information = np.eye(2) + factor.mT @ (weights[..., None] * factor)
        working = weights * (logits - centre) + self._hits - self._trials * rates
        effects = np.linalg.solve(information, factor.mT @ working[..., None])
        return centre + (factor @ effects)[..., 0], effects[..., 0], information
