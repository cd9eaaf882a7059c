"""The smooth calibration curve: a logistic regression of the truth on a restricted cubic spline of logit p.

The basis is Harrell's (Regression Modeling Strategies, 2015). A probability of exactly 0 or 1 has no logit, so those
rows take no part in the fit.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.metrics.logistic import Regressors, fit_logistic
from fourfold.metrics.partitions import Partition, in_partitions

_QUANTILES = np.array([0.05, 0.35, 0.65, 0.95])


class Spline(NamedTuple):
    knots: Floats
    """Rising logits. With fewer than three the curve is a line."""
    coefficients: Floats
    inverse_information: Floats

    def observed(self, basis: Floats) -> Floats:
        """The share of positives among rows with this basis."""
        with np.errstate(over="ignore"):
            share: Floats = 1 / (1 + np.exp(-np.einsum("i,ij", self.coefficients, basis)))
        return share


def basis_at(knots: Floats, prob: Floats) -> Floats:
    """A row for each coefficient, and a column for each probability. The second row is 0 and 1 at the outer knots."""
    width = knots[-1] - knots[0] or 1.0
    x, knots = (logit(prob) - knots[0]) / width, (knots - knots[0]) / width
    # Beyond the last knot the cubes cancel. Going on along the tangent there keeps them from cancelling digits.
    within, beyond = np.minimum(x, 1), np.maximum(x - 1, 0)
    past = ((np.maximum(within - knot, 0), 1 - knot) for knot in knots[:-1])
    bends = [(each * each * each + 3 * rest**2 * beyond) / rest for each, rest in past]
    return np.array([np.ones_like(x), x, *(bend - bends[-1] for bend in bends[:-1])])


def interior(prob: Array) -> tuple[Floats, Mask]:
    """The probabilities, with a half in place of each 0 and 1, and the rows that have neither of those."""
    inside = (prob > 0) & (prob < 1)
    return np.where(inside, np.asarray(prob, float), 0.5), inside


def row_weights(rows: Rows) -> Floats:
    weight = rows.total_weight()
    return np.ones(len(rows)) if weight is None else weight


def fit_spline(dataset: Dataset, model: int, knots: Floats | None = None) -> Spline | None:
    """The most likely curve of one group, by default with Harrell's four knots. None if every probability is 0 or 1.

    Where the classes do not overlap, the coefficients grow without limit but the curve converges, to 0 and 1.
    """
    certain, positives, negatives = summed(dataset.scan(partial(_totals, model)))
    if not (total := positives + negatives):
        return None
    knots = _quantile_knots(dataset, model, certain, total) if knots is None else knots
    start = np.zeros((max(len(knots), 2), 1, 1))
    start[0] = logit(np.clip(positives / total, 1e-15, 1 - 1e-15))
    fit = fit_logistic(dataset, partial(_regressors, model, knots), start, least_gain=1e-15 * total)
    return Spline(knots, fit.coefficients[:, 0, 0], fit.covariance[..., 0, 0])


def logit(prob: Floats) -> Floats:
    return np.log(prob / (1 - prob))


def _regressors(model: int, knots: Floats, rows: Rows) -> list[Regressors]:
    prob, inside = interior(rows.scores(model))
    return [Regressors(basis_at(knots, prob)[1:], None if inside.all() else np.where(inside, 1.0, np.inf))]


def _totals(model: int, rows: Rows) -> Floats:
    """The weight of the rows at probability 1, and of the positives and the negatives between 0 and 1."""
    inside = interior(rows.predictions[model])[1]
    chosen = rows.predictions[model] == 1, inside & rows.positive, inside & ~rows.positive
    return np.array([row_weights(rows) @ each for each in chosen])


def _quantile_knots(dataset: Dataset, model: int, certain: float, total: float) -> Floats:
    """Weighted quantiles of the logit. One that falls exactly between two rows is their mean, and ties count once."""
    from_top = certain + np.outer([1 - 1e-10, 1 + 1e-10], 1 - _QUANTILES) * total
    around = np.max(in_partitions(dataset.rank(model)).scan(partial(_first_reaching, from_top)), axis=0)
    knots: Floats = np.unique(logit(around.clip(5e-324, 1 - 2**-53)).mean(axis=0))
    return knots


def _first_reaching(weights: Floats, partition: Partition) -> Floats:
    """The partition's highest probabilities that flag at least these weights, or 0 where none does."""
    cuts = partition.cuts
    return np.append(cuts.threshold.astype(np.float64), 0.0)[np.searchsorted(cuts.tp + cuts.fp, weights)]
