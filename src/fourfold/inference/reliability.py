"""The smooth calibration curve with its pointwise band.

The spline is fitted to the narrow groups of a sweep, so plain rows need no further pass. Weights and clusters need one,
for the sandwich variance.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.cells import CellSums
from fourfold.inference.distributions import critical_value
from fourfold.metrics.spline import Spline, fit_spline, interior, inverse, likelihood
from fourfold.metrics.stops import group_means
from fourfold.metrics.sweep import Sweep

_FEWEST_ROWS = 10
"""With less weight than so many typical rows in a class, a curve with four coefficients shows only noise."""

_TAIL = 0.01
"""The share of each class that is left off either end of the curve, where a spline is least sure."""


class Reliability(NamedTuple):
    """By rising probability, the share of positives and its bounds. They are NaN if no interval was asked for."""

    prob: Floats
    observed: Floats
    low: Floats
    high: Floats


class ScoreMoments(NamedTuple):
    """Sums over the units of products of their scores s, the gradients of their log-likelihoods."""

    second: Floats
    """Of s sᵀ: the middle of the sandwich."""
    fourth: Floats | None = None
    """With clusters, of (s⊗s)(s⊗s)ᵀ. It tells how few clusters carry the variance at each point."""


def smooth_curve(sweep: Sweep, classes: CellSums, scores: ScoreMoments | None, level: float | None) -> Reliability:
    """`scores` is None for plain rows. There are no points if the rows are too few or the classes do not overlap."""
    if (fit := _fit(sweep, classes)) is None:
        return Reliability(*np.empty((4, 0)))
    grid, units = _grid(fit.prob, fit.weights), classes.units
    basis = fit.spline.basis(grid)
    log_odds, half_width = fit.spline.coefficients @ basis, np.full(len(grid), np.nan)
    if level is not None:
        df = math.inf if scores is None else max(min(classes.effective_sizes()) - 1, 1)
        scores = scores or _score_moments(fit.groups, 0, fit.spline, clustered=False)
        expected = _expected_products(fit.spline, fit.prob, fit.weights.sum(axis=0), classes.row_weights())
        # Each row turns a unit's score into its influence on the log odds at one point of the curve.
        for at, response in enumerate(basis.T @ inverse(fit.information)):
            seen = float(response @ scores.second @ response)
            # Where few rows of a class were seen, their residuals understate the variance, so the larger is taken.
            variance = max(seen * units / (units - 1), response @ expected @ response, 0)
            half_width[at] = critical_value(level, df) * math.sqrt(variance)
    return Reliability(grid, *special.expit([log_odds, log_odds - half_width, log_odds + half_width]))


def score_moments(
    dataset: Dataset, model: int, sweep: Sweep, classes: CellSums, clustered: bool
) -> ScoreMoments | None:
    """One pass over the rows. None if they give no curve."""
    fit = _fit(sweep, classes)
    return fit and _score_moments(dataset, model, fit.spline, clustered)


class _Fit(NamedTuple):
    prob: Floats
    weights: Floats
    """Of the positives and of the negatives at each of these falling probabilities."""
    groups: Dataset
    spline: Spline
    information: Floats


def _fit(sweep: Sweep, classes: CellSums) -> _Fit | None:
    prob = group_means(sweep)
    inside = (prob > 0) & (prob < 1)
    prob, weights = prob[inside], np.diff([sweep.tp, sweep.fp], prepend=0).clip(0)[:, inside]
    if min(weights.sum(axis=1) / np.maximum(classes.row_weights(), 1e-50)) < _FEWEST_ROWS - 1e-6:
        return None
    rows = Rows(np.repeat([True, False], len(prob)), (np.tile(prob, 2),), count=weights.ravel())
    groups = InMemory(rows[np.flatnonzero(weights.ravel())])
    spline = fit_spline(groups, 0)
    assert spline is not None
    loss, _, information = likelihood(groups, 0, spline)
    separated = loss < 1e-9 * weights.sum(axis=1).min()
    return None if separated else _Fit(prob, weights, groups, spline, information)


def _grid(prob: Floats, weights: Floats) -> Floats:
    """Points spread evenly both in probability and in logit, or the probabilities themselves if they are few."""
    if len(prob) <= 10:
        return prob[::-1]
    shares = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    high, low = prob[np.argmax(shares.max(axis=0) > _TAIL)], prob[np.argmax(shares.min(axis=0) >= 1 - _TAIL)]
    by_logit = special.expit(np.linspace(special.logit(low), special.logit(high), 32)[1:-1])
    return np.unique(np.append(np.linspace(low, high, 30), by_logit.clip(low, high)))


def _score_moments(dataset: Dataset, model: int, spline: Spline, clustered: bool) -> ScoreMoments:
    if not clustered:
        return ScoreMoments(np.sum(dataset.scan(partial(_row_products, model, spline)), axis=0))
    blocks = dataset.scan_clusters(partial(_cluster_columns, model, spline), _cluster_products)
    return ScoreMoments(*(np.sum(sums, axis=0) for sums in zip(*blocks, strict=True)))


def _expected_products(spline: Spline, prob: Floats, weight: Floats, row_weights: Floats) -> Floats:
    """What the middle of the sandwich would be on average, were the curve right and the rows independent."""
    basis, share = spline.basis(prob), spline.observed(prob)
    variance = weight * share * (1 - share) * (row_weights[0] * (1 - share) + row_weights[1] * share)
    products: Floats = (basis * variance) @ basis.T
    return products


def _scores(model: int, spline: Spline, rows: Rows) -> Floats:
    """Each row's weighted score, without its count."""
    chosen, prob, positive, _ = interior(model, rows)
    scores = spline.basis(prob)
    scores *= positive - spline.at_basis(scores)
    if len(prob) < len(rows):
        of_interior, scores = scores, np.zeros((len(scores), len(rows)))
        scores[:, chosen] = of_interior
    return scores if rows.weight is None else scores * rows.weight


def _row_products(model: int, spline: Spline, rows: Rows) -> Floats:
    scores = _scores(model, spline, rows)
    products: Floats = (scores if rows.count is None else scores * rows.count) @ scores.T
    return products


def _cluster_columns(model: int, spline: Spline, rows: Rows) -> list[Floats]:
    scores = _scores(model, spline, rows)
    return list(scores if rows.count is None else scores * rows.count)


def _cluster_products(scores: Floats, _: object) -> tuple[Floats, Floats]:
    pairs = (scores[:, None] * scores).reshape(len(scores) ** 2, -1)
    return scores @ scores.T, pairs @ pairs.T
