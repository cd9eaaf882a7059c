"""The ways of joining groups, against their definitions worked out by other means."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, stats
from scipy.special import expit, logit

from fourfold.inference import random_effects
from fourfold.inference.bivariate import Bivariate

VALUES, VARIANCES = np.array([1.5, 0.6, 1.3, 0.9, 1.2]), np.array([0.05, 0.006, 0.12, 0.04, 0.02])
HITS = np.array([[45.0, 80, 18, 61, 30, 0], [88, 95, 47, 160, 20, 33]])
TRIALS = np.array([[50.0, 84, 18, 80, 41, 0], [100, 135, 50, 169, 20, 45]])


def test_equal_and_negligible_variances_give_students_intervals():
    posterior, error = random_effects.of_estimates(VALUES, np.full(5, 1e-12)), VALUES.std(ddof=1)
    assert posterior.interval(0.95) == approx(stats.t.interval(0.95, 4, VALUES.mean(), error * 0.2**0.5))
    assert posterior.of_a_new_group().interval(0.9) == approx(stats.t.interval(0.9, 4, VALUES.mean(), error * 1.2**0.5))
    assert posterior.p_value == approx(stats.ttest_1samp(VALUES, 0).pvalue, rel=1e-4)


@pytest.mark.parametrize("groups", [3, 5])
def test_the_quantiles_are_those_of_the_integral_over_tau(groups):
    values, variances = VALUES[:groups], VARIANCES[:groups]

    def mass(below, new):
        def given(tau):
            w = 1 / (variances + tau**2)
            mean = w @ values / w.sum()
            density = tau * np.sqrt(w @ w / w.sum() * w.prod()) * np.exp(-w @ (values - mean) ** 2 / 2)
            return density * stats.norm.cdf(below, mean, np.sqrt(1 / w.sum() + new * tau**2))

        return integrate.quad(given, 0, np.inf)[0]

    posterior = random_effects.of_estimates(values, variances)
    assert mass(posterior.quantile(0.025), 0) / mass(np.inf, 0) == approx(0.025, abs=1e-5)
    assert mass(posterior.of_a_new_group().quantile(0.975), 1) / mass(np.inf, 0) == approx(0.975, abs=1e-5)


def test_large_counts_give_the_posterior_of_their_logits():
    trials = np.full(5, 1e6)
    hits = (expit(VALUES) * trials).round()
    normal = random_effects.of_estimates(logit(hits / trials), 1 / hits + 1 / (trials - hits))
    assert random_effects.of_proportions(hits, trials).interval(0.95) == approx(normal.interval(0.95), abs=1e-4)


def test_poisson_counts_with_a_zero_give_nearly_the_posterior_of_their_exact_likelihood():
    observed, expected = np.array([17.0, 17, 37, 47, 60, 0]), np.array([22.7, 28.8, 33.2, 52.6, 47, 4.7])
    posterior, mean = random_effects.of_ratios(observed, expected), np.linspace(-6, 6, 601)
    tau, own = np.geomspace(0.02, 8, 60)[:, None], np.linspace(-12, 6, 1801)
    counts = stats.poisson.pmf(observed, expected * np.exp(own)[:, None])
    likelihood = [(stats.norm.pdf(own, mean[:, None], it) @ counts).prod(axis=1) for it in tau]
    prior = tau[:, 0] ** 2 * np.sqrt(((1 / (1 / (observed + expected) * 2 + tau**2)) ** 2).sum(axis=1))
    below = (prior @ likelihood).cumsum() / (prior @ likelihood).sum()
    assert posterior.quantile(0.5) == approx(np.interp(0.5, below, mean + 0.01), abs=0.02)


def deviance(parameters):
    """By Laplace's method, with a general optimiser for each study."""
    centre, factor, total = parameters[:2], np.array([[parameters[2], 0], parameters[3:]]), 0
    for hits, trials in zip(HITS.T, TRIALS.T, strict=True):

        def loss(effects, hits=hits, trials=trials):
            logits = centre + factor @ effects
            value = effects @ effects / 2 - hits @ logits + trials @ np.logaddexp(0, logits)
            return value, effects - (hits - trials * expit(logits)) @ factor

        mode = optimize.minimize(loss, np.zeros(2), jac=True, tol=1e-9)
        rates = expit(centre + factor @ mode.x)
        total += 2 * mode.fun + np.linalg.slogdet(np.eye(2) + factor.T * (trials * rates * (1 - rates)) @ factor)[1]
    return total


def profile(fit, logits):
    """The least deviance at this summary point."""
    found = optimize.minimize(lambda rest: fit._deviance(np.append(logits, rest))[0], [1, -0.5, 1], method="BFGS")
    return found.fun


def test_the_bivariate_deviance_and_its_gradient_are_laplaces():
    at, step = np.array([1.8, 2.0, 0.7, -0.3, 0.6]), np.array([1, -2, 3, 1, -1]) * 1e-4
    value, gradient = Bivariate(HITS, TRIALS)._deviance(at)
    assert value == approx(deviance(at)) and gradient @ step * 2 == approx(
        deviance(at + step) - deviance(at - step), rel=1e-3
    )


def test_the_intervals_and_the_region_lie_where_the_corrected_test_rejects():
    fit = Bivariate(HITS, TRIALS)
    least, factor = profile(fit, fit.point), 1 + 2 / 5  # One study has no positives.
    for end in fit.extremes(lambda logits: logits[0], 0.95):
        assert profile(fit, end) - least == approx(stats.chi2.ppf(0.95, 1) * factor, abs=0.01)
    for point in fit.region(0.95).T[::2]:
        assert profile(fit, point) - least == approx(stats.chi2.ppf(0.95, 2) * factor, abs=0.02)
