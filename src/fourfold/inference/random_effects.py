"""Random effects: the groups' true values are normal around a typical value, with the standard deviation τ.

Given τ, the typical value is normal around a weighted mean. Few groups say little about τ, so that is averaged out over
its posterior under the reference prior (Bodnar and others 2017). The one integral gives the typical value, its
interval, and the interval for a new group.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from fourfold.core.arrays import Floats
from fourfold.metrics.logistic import SAFE_STEP

_NODES = 200
_NEGLIGIBLE = 20.0
"""Values of τ whose log density lies further than this below the highest are left out of the integral."""
_MOST_STEPS, _TOLERANCE = 100, 1e-7

Observations = Callable[[Floats], tuple[Floats, Floats, Any]]
"""For a column of τ: the groups' values and variances, and what their log-likelihoods have beyond the normal one."""


class Posterior(NamedTuple):
    """A mixture of normal distributions of the typical value, one for each τ on a grid."""

    tau: Floats
    shares: Floats
    means: Floats
    variances: Floats

    @property
    def median_tau(self) -> float:
        return float(np.interp(0.5, self.shares.cumsum() - self.shares / 2, self.tau))

    @property
    def p_value(self) -> float:
        """The level at which the interval of the typical value reaches zero."""
        scores = self.means / np.sqrt(self.variances)
        return min(2 * float((special.ndtr([scores, -scores]) @ self.shares).min()), 1.0)

    def of_a_new_group(self) -> "Posterior":
        return self._replace(variances=self.variances + self.tau**2)

    def quantile(self, share: float) -> float:
        errors = np.sqrt(self.variances)
        own = self.means + special.ndtri(share) * errors

        def excess(value: float) -> Any:
            return self.shares @ special.ndtr((value - self.means) / errors) - share

        return float(optimize.brentq(excess, (own - errors).min(), (own + errors).max(), xtol=1e-9 * errors.min()))

    def interval(self, level: float) -> tuple[float, float]:
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)


def of_estimates(values: Floats, variances: Floats) -> Posterior:
    """For estimates that are normal around their groups' true values. It takes three groups."""
    errors = np.sqrt(variances)
    return _posterior(lambda _: (values, variances, 0.0), errors.min(), values.std() + errors.max())


def of_proportions(hits: Floats, trials: Floats) -> Posterior:
    """For the logits of binomial proportions. It takes three groups that have both hits and misses."""

    def likelihood(logits: Floats) -> tuple[Floats, Floats, Floats]:
        expected = trials * special.expit(logits)
        return hits * logits - trials * np.logaddexp(0, logits), hits - expected, expected * special.expit(-logits)

    return _by_laplace(likelihood, np.log((hits + 0.5) / (trials - hits + 0.5)), trials.max())


def of_ratios(observed: Floats, expected: Floats) -> Posterior:
    """For the logs of Poisson counts over their expected values. It takes three groups whose count is not zero."""

    def likelihood(logs: Floats) -> tuple[Floats, Floats, Floats]:
        means = expected * np.exp(logs)
        return observed * logs - means, observed - means, means

    return _by_laplace(likelihood, np.log((observed + 0.5) / (expected + 0.5)), observed.max())


def _by_laplace(likelihood: Callable[[Floats], tuple[Floats, Floats, Floats]], start: Floats, most: float) -> Posterior:
    """`likelihood` gives each group's log-likelihood, its slope and its information, which is at `most` so large.

    This is our own adaptation, by which a count may be zero: for each τ, Laplace's method makes the likelihood normal
    around the groups' likeliest true values.
    """

    def observations(tau: Floats) -> tuple[Floats, Floats, Floats]:
        likeliest = start + 0 * tau
        for _ in range(_MOST_STEPS):
            exact, slope, information = likelihood(likeliest)
            values, variances = likeliest + slope / information, 1 / information
            weights = 1 / (variances + tau**2)
            mean = np.average(values, axis=1, weights=weights, keepdims=True)
            step = mean + tau**2 * weights * (values - mean) - likeliest
            if abs(step).max() < _TOLERANCE:
                break
            likeliest += step.clip(-SAFE_STEP, SAFE_STEP)
        return values, variances, exact + (slope**2 * variances + np.log(variances)) / 2

    return _posterior(observations, 1 / np.sqrt(most), 1.0)


def _posterior(observations: Observations, least: float, most: float) -> Posterior:
    """A first grid reaches far beyond these two scales of the data, and finds where the second must lie."""
    tau = np.geomspace(least / 1e3, most * 1e4, _NODES)
    densities = _given(observations, tau)[0]
    inside = np.flatnonzero(densities > densities.max() - _NEGLIGIBLE)
    first, last = tau.take([inside[0] - 1, inside[-1] + 1], mode="clip")
    tau = np.geomspace(first, last, _NODES)
    densities, means, variances = _given(observations, tau)
    return Posterior(tau, special.softmax(densities), means, variances)


def _given(observations: Observations, tau: Floats) -> tuple[Floats, Floats, Floats]:
    """For each τ: the log density of log τ, and the mean and variance of the typical value."""
    values, variances, beyond = observations(tau[:, None])
    weights = 1 / (variances + tau[:, None] ** 2)
    total = weights.sum(axis=1)
    means = (weights * values).sum(axis=1) / total
    likelihood = (beyond + (np.log(weights) - weights * (values - means[:, None]) ** 2) / 2).sum(axis=1)
    prior = np.log(tau**2 * np.sqrt((weights**2).sum(axis=1)))
    return prior + likelihood - np.log(total) / 2, means, 1 / total
