"""Whether a group's outcomes depart from what its scores say, which tells a failure from a group that is merely harder.

The scores are first recalibrated on all the rows, to a logit z. In a group that is merely harder the scores are less
extreme, but the logistic regression of the truth on z is the same as elsewhere. In a group where the model fails,
that regression has a flatter slope, or lies at another level. Both are tested by Rao's score test.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import isotonic_regression

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.distributions import two_sided_p
from fourfold.metrics.logistic import Regressors, fit_logistic
from fourfold.metrics.spline import row_weights

FLATTER = 0.5
"""A slope matters if it is at most this share of the slope elsewhere."""
SHIFTED = 1.5
"""A level matters if the odds are off by at least this factor."""
STUCK = 0.01
"""With less than this share of the usual variance, a group's scores are as good as constant, and have no slope."""
SHIFTED_IF_STUCK = 3.0
_BINS = 200


class Recalibrated(NamedTuple):
    """Rows in narrow bins of their score, and the log-odds of a positive in each bin."""

    rows: Rows
    bins: Index
    logits: Floats
    z: Floats
    """The logits plus a little of the ranks' normal scores, so that they rise even where the model has no skill."""


def recalibrate(rows: Rows) -> Recalibrated:
    """Smooth the share of positives over the ranks of the scores. The rows must have both classes."""
    scores, weights = rows.predictions[0], rows.total_weight()
    # Half of the edges come from each class, so that the scores of a rare class are resolved as well.
    edges = np.unique([it[np.linspace(0, len(it) - 1, _BINS // 2, dtype=int)] for it in map(np.sort, rows.scores(0))])
    # A score that equals an edge has a bin to itself, because a score that many rows share is often a default value.
    bins = edges.searchsorted(scores)
    bins = 2 * bins + (edges.take(bins, mode="clip") == scores)
    negatives, positives = np.bincount(2 * bins + rows.positive, weights, 4 * len(edges) + 2).reshape(-1, 2).T
    shares = (positives / positives.sum() + negatives / negatives.sum()) / 2
    ranks = np.clip(shares.cumsum() - shares / 2, 1e-4, 1 - 1e-4)
    counts = np.bincount(rows.positive, rows.count)
    groups = (ranks * np.clip(math.sqrt(counts.min()) / 1.5, 3, 40)).astype(np.intp)
    hits, total, rank_sum = (
        np.bincount(groups, it) for it in (positives, positives + negatives, ranks * (positives + negatives))
    )
    hits, total, centres = hits[total > 0], total[total > 0], rank_sum[total > 0] / total[total > 0]
    half_row = total.sum() / counts.sum() / 2
    hits, total = hits + half_row, total + 2 * half_row
    fitted = special.logit(isotonic_regression(hits / total, weights=total).x)
    logits = np.interp(special.ndtri(ranks), special.ndtri(centres), fitted)
    return Recalibrated(rows, bins, logits, logits + 0.1 * special.ndtri(ranks))


def departure_p(fit: Recalibrated, inside: Mask, outside: Mask, by_level: bool) -> float:
    """The p-value for the outcomes `inside` following the scores as those `outside` do, or 1 if they nearly do.

    Rows that are neither inside nor outside are ignored. With `by_level`, a shift of all the scores is a departure.
    """
    # The regressions run on the weights of cells: by class, by whether inside, and by bin.
    cell, taken = (2 * fit.rows.positive + inside) * len(fit.z) + fit.bins, inside | outside
    positive, member, bins = np.indices((2, 2, len(fit.z))).reshape(3, -1)
    weights, z = np.bincount(cell, row_weights(fit.rows) * taken, len(bins)).astype(np.float64), fit.z[bins]
    if not (weights @ member and np.bincount(positive, weights * (1 - member)).all()):
        return 1.0

    def fitted(*columns: Array) -> Floats:
        """The coefficients of a constant and of these columns."""
        cells, start = InMemory(Rows(positive == 1, (), weights)), np.zeros((1 + len(columns), 1))
        return fit_logistic(cells, lambda _: Regressors(columns), start, least_gain=1e-10).coefficients[:, 0]

    def score_p(tested: Array, *columns: Array) -> float:
        """The two-sided p-value for adding `tested` to the regression on these columns."""
        design = np.column_stack([np.ones(len(z)), *columns])
        expected = special.expit(design @ fitted(*columns))
        root = np.sqrt(weights * expected * (1 - expected))
        direction = tested - design @ np.linalg.lstsq(design * root[:, None], tested * root, rcond=None)[0]
        terms, variance, df = direction * (positive - expected), np.sum((direction * root) ** 2), math.inf
        if fit.rows.cluster is not None or fit.rows.weight is not None:
            variance, df = _sandwich(fit.rows, terms[cell] * taken)
        return float(two_sided_p(weights @ terms / math.sqrt(variance), df)) if variance > 0 else 1.0

    stuck = np.cov(z, aweights=weights * member, ddof=0) <= STUCK * np.cov(z, aweights=weights, ddof=0)
    p_values = []
    if not stuck:
        *_, slope, change = fitted(member, z, member * z)
        p_values.append(score_p(member * z, member, z) if change < 0 and slope + change <= FLATTER * slope else 1.0)
    if stuck or by_level:
        is_shifted = abs(fitted(z, member)[-1]) >= math.log(SHIFTED if by_level else SHIFTED_IF_STUCK)
        p_values.append(score_p(member, z) if is_shifted else 1.0)
    return min(min(p_values) * len(p_values), 1.0)


def _sandwich(rows: Rows, terms: Array) -> tuple[float, float]:
    """The variance of the terms' weighted sum, and its degrees of freedom: few, if a few heavy units carry it."""
    terms, counts = terms * (1 if rows.weight is None else rows.weight), 1 if rows.count is None else rows.count
    if rows.cluster is not None:
        terms, counts = np.bincount(rows.cluster, terms * counts), 1
    squares = terms**2
    variance = float(np.sum(counts * squares))
    return variance, max(variance**2 / (np.sum(counts * squares**2) or 1) - 1, 1)
