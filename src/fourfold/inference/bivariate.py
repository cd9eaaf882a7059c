"""The bivariate binomial model of recall and specificity over groups (Chu and Cole 2006).

A group's two logits are normal around the summary point, and correlated, since a lenient threshold raises one and
lowers the other. Its counts are binomial, so an empty cell needs no correction. Laplace's method integrates the logits
out.

The parameters are the summary point's two logits, and the entries a, b and c of the Cholesky factor of their
covariance: a group's logits are the summary point plus (a·u, b·u + c·v), for two standard normal effects u and v.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import optimize, special

from fourfold.core.arrays import Floats
from fourfold.metrics.logistic import SAFE_STEP

_LIMITS = np.array([20.0, 20.0, 10.0, 10.0, 10.0])
"""Where no group has a miss, the likelihood rises without end. A logit of 20 is as good as certain."""
_SPREAD = np.array([0, 0, 1, 0, 1])
"""Searches start with more spread than the fit has. At none the likelihood has no slope, and they would stay there."""
_REACH = 3.0
"""One round of a search goes at most so many standard errors. Far out, the likelihood is too flat to lead it back."""
_MOST_ROUNDS, _MOST_STEPS, _TOLERANCE, _COMPLEX_STEP = 30, 100, 1e-5, 1e-20
_DIRECTIONS = 20


class Bivariate:
    """The fit to `hits` among `trials`. Their shape is (2, groups): the positives, and then the negatives."""

    def __init__(self, hits: Floats, trials: Floats) -> None:
        self._hits, self._trials = hits[:, None], trials[:, None]  # The middle axis is for the complex steps.
        self._logits = np.log((self._hits + 0.5) / (self._trials - self._hits + 0.5))
        self._groups = int(np.count_nonzero(trials, axis=1).min())
        start = np.append(np.average(self._logits, axis=2, weights=self._trials > 0), np.zeros(3)) + _SPREAD / 2
        limits = optimize.Bounds(-_LIMITS, _LIMITS)
        fit = optimize.minimize(self._deviance, start, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-12)
        first, second, a, b, c = fit.x
        self._best, self._least = np.array([first, second, abs(a), np.copysign(1, a) * b, abs(c)]), fit.fun
        noise = np.average(1 / (hits + 0.5) + 1 / (trials - hits + 0.5), axis=1, weights=trials)
        self._covariance = (np.array([[a * a, a * b], [a * b, b * b + c * c]]) + np.diag(noise)) / self._groups
        """Roughly that of the summary point. It only sets the scale of searches."""
        self.point = np.where(hits.any(axis=1), np.where((trials - hits).any(axis=1), fit.x[:2], np.inf), -np.inf)
        """The logits of the summary point."""
        self.tau = np.array([abs(a), np.hypot(b, c)])

    def extremes(self, function: Callable[[Floats], Any], level: float) -> list[Floats]:
        """The points at which a smooth function of the two logits has the ends of its profile interval."""
        return [self._furthest(lambda logits: -function(logits), level, 1), self._furthest(function, level, 1)]

    def region(self, level: float) -> Floats:
        """Points around the joint confidence region, with shape (2, points)."""
        angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
        directions = np.linalg.solve(np.linalg.cholesky(self._covariance).T, [np.cos(angles), np.sin(angles)])
        return np.array([self._furthest(direction.dot, level, 2) for direction in directions.T]).T

    def _furthest(self, function: Callable[[Floats], Any], level: float, df: int) -> Floats:
        """The point with the highest value among those that the likelihood ratio test does not reject.

        With k groups that test is too bold, so its limit is raised by the factor 1 + 2/k. That is Bartlett's correction
        for equal groups with normal estimates, adapted from Noma (2011). The search counts in standard errors.
        """
        limit = self._least + special.chdtri(df, 1 - level) * (1 + 2 / self._groups)
        errors = np.sqrt(self._covariance.diagonal())[[0, 1, 0, 1, 1]]
        slope = np.hypot(*(function(self._best[:2] + step) - function(self._best[:2]) for step in np.diag(errors[:2])))
        deviance = lru_cache(1)(lambda *at: self._deviance(errors * at))
        room: Any = {
            "type": "ineq",
            "fun": lambda at: limit - deviance(*at)[0],
            "jac": lambda at: -errors * deviance(*at)[1],
        }
        at, loss = self._best / errors + _SPREAD, lambda at: -function(errors[:2] * at[:2]) / slope
        for _ in range(_MOST_ROUNDS):
            box = np.clip([at - _REACH, at + _REACH], -_LIMITS / errors, _LIMITS / errors)
            last, at = at, optimize.minimize(loss, at, method="SLSQP", bounds=list(box.T), constraints=room).x
            if abs(at - last).max() < 0.99 * _REACH and deviance(*at)[0] < limit + 0.01:
                break
        logits: Floats = (errors * at)[:2]
        return logits

    def _deviance(self, parameters: Floats) -> tuple[float, Floats]:
        """Minus twice the log-likelihood, and its gradient by a complex step in each parameter."""
        logits = self._logits
        for _ in range(_MOST_STEPS):
            step = self._newton(parameters, logits)[0] - logits
            sizes = abs(step).max(axis=0)
            logits = logits + step / np.maximum(sizes / SAFE_STEP, 1)
            if sizes.max() < _TOLERANCE:
                break
        stepped = (parameters[:, None] + 1j * _COMPLEX_STEP * np.eye(len(parameters)))[..., None]
        logits, penalty = self._newton(stepped, self._newton(stepped, logits)[0])
        binomial = self._hits * logits - self._trials * np.log(1 + np.exp(logits))
        found = (penalty - 2 * binomial.sum(axis=0)).sum(axis=-1)
        return found[0].real, found.imag / _COMPLEX_STEP

    def _newton(self, parameters: Any, logits: Any) -> tuple[Any, Any]:
        """A step towards each group's likeliest logits, and what Laplace's method adds to its deviance there."""
        (first, second, a, b, c), rates = parameters, 1 / (1 + np.exp(-logits))
        weights = self._trials * rates * (1 - rates)
        working = weights * logits + self._hits - self._trials * rates
        one, other = working[0] - weights[0] * first, working[1] - weights[1] * second
        # The information about the effects, and the equations for them.
        uu, uv, vv = 1 + a * a * weights[0] + b * b * weights[1], b * c * weights[1], 1 + c * c * weights[1]
        of_u, of_v, determinant = a * one + b * other, c * other, uu * vv - uv * uv
        u, v = (vv * of_u - uv * of_v) / determinant, (uu * of_v - uv * of_u) / determinant
        return np.array([first + a * u, second + b * u + c * v]), u * u + v * v + np.log(determinant)
