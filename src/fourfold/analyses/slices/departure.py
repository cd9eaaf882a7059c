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
from fourfold.inference import distributions
from fourfold.metrics.logistic import Regressors, fit_logistic
from fourfold.metrics.metric import Metric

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
    edges = np.unique([_spaced(scores[rows.positive]), _spaced(scores[~rows.positive])])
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


def _spaced(scores: Array) -> Array:
    return np.sort(scores)[np.linspace(0, len(scores) - 1, _BINS // 2).astype(np.intp)]


def sees_level(metric: Metric) -> bool:
    """Whether the metric changes when all of a group's scores are shifted."""
    return metric.family != "ranking"


def departure_p(fit: Recalibrated, inside: Mask, outside: Mask, by_level: bool) -> float:
    """The p-value for the outcomes `inside` following the scores as those `outside` do, or 1 if they nearly do.

    Rows that are neither inside nor outside are ignored.
    """
    table = _Table(fit, inside, outside)
    member, z = table.member, table.z
    weights = table.positives + table.negatives
    if not (weights @ member and table.positives @ (1 - member) and table.negatives @ (1 - member)):
        return 1.0
    stuck = np.cov(z, aweights=weights * member, ddof=0) <= STUCK * np.cov(z, aweights=weights, ddof=0)
    p_values = []
    if not stuck:
        # The likelihood is concave, so the score at a margin tells on which side of it the estimate lies.
        margin = table.score([member, z * (1 - (1 - FLATTER) * member)], member * z)
        statistic, p_value = table.test([member, z], member * z)
        p_values.append(p_value if statistic < 0 and margin <= 0 else 1.0)
    if stuck or by_level:
        statistic, p_value = table.test([z], member)
        shift = math.copysign(math.log(SHIFTED if by_level else SHIFTED_IF_STUCK), statistic)
        p_values.append(p_value if table.score([z], member, shift * member) * statistic >= 0 else 1.0)
    return min(min(p_values) * len(p_values), 1.0)


class _Table:
    """The weight of each class in each bin of the score: first outside the group, and then inside it."""

    def __init__(self, fit: Recalibrated, inside: Mask, outside: Mask) -> None:
        size = len(fit.z)
        self.rows, self.member, self.z = fit.rows, np.repeat([0.0, 1.0], size), np.tile(fit.z, 2)
        # The rows that are ignored go to one more cell after the others.
        self.cells = np.where(inside | outside, fit.bins + size * inside, 2 * size)
        sums = np.bincount(2 * self.cells + fit.rows.positive, fit.rows.total_weight(), 4 * size + 2)
        self.negatives, self.positives = sums.reshape(-1, 2)[:-1].T

    def score(self, columns: list[Floats], tested: Floats, offset: Floats | float = 0.0) -> float:
        """The slope of the log-likelihood along `tested`, at the best fit of the other columns."""
        expected = self._fit(columns, offset)
        return float(tested @ (self.positives - (self.positives + self.negatives) * expected))

    def test(self, columns: list[Floats], tested: Floats) -> tuple[float, float]:
        """The score statistic for adding `tested` to the regression, and its two-sided p-value."""
        design, rows = np.column_stack([np.ones(len(self.z)), *columns]), self.rows
        expected = self._fit(columns)
        root = np.sqrt((self.positives + self.negatives) * expected * (1 - expected))
        direction = tested - design @ np.linalg.lstsq(design * root[:, None], tested * root, rcond=None)[0]
        expected, direction = (np.append(it, 0)[self.cells] for it in (expected, direction))
        terms = direction * (rows.positive - expected) * (1 if rows.weight is None else rows.weight)
        counts = np.ones(len(rows)) if rows.count is None else rows.count
        if rows.cluster is None and rows.weight is None:
            variance, df = float(counts @ (direction**2 * expected * (1 - expected))), math.inf
        else:
            squares = terms**2 * counts if rows.cluster is None else np.bincount(rows.cluster, terms * counts) ** 2
            fourths = squares * (terms**2 if rows.cluster is None else squares)
            # The degrees of freedom are few when a few heavy rows or clusters carry the variance.
            variance = float(squares.sum())
            df = max(variance**2 / (fourths.sum() or 1) - 1, 1)
        statistic = float(counts @ terms) / math.sqrt(variance) if variance > 0 else 0.0
        return statistic, distributions.two_sided_p(statistic, df)

    def _fit(self, columns: list[Floats], offset: Floats | float = 0.0) -> Floats:
        """Each cell's probability under the logistic regression on a constant and these columns."""
        weights = np.append(self.positives, self.negatives)
        cells = InMemory(Rows(np.arange(len(weights)) < len(self.z), (), weights))
        regressors = Regressors([np.tile(column, 2) for column in columns], np.resize(offset, len(weights)))
        fit = fit_logistic(cells, lambda _: regressors, np.zeros((1 + len(columns), 1)), least_gain=1e-10)
        return np.asarray(special.expit(fit.coefficients[0] + fit.coefficients[1:, 0] @ columns + offset))
