"""Quick statistics that guide the search. They only propose groups, so they may be rough and ignore clusters."""

from functools import partial

import numpy as np
from scipy import special

from fourfold.analyses.slices.departure import FLATTER, SHIFTED_IF_STUCK, STUCK, Recalibrated, weights_of
from fourfold.analyses.slices.search import Screening
from fourfold.core.arrays import Floats, Mask
from fourfold.data.rows import Rows

_FEWEST = 5
"""A group needs so many rows of a class, in effect, before anything is said about that class."""


def of_scores(fit: Recalibrated, by_level: bool) -> Screening:
    """Groups whose outcomes depart from their scores, as `departure_p` will test it."""
    rows, weights = fit.rows, weights_of(fit.rows)
    z, expected = fit.z[fit.bins], special.expit(fit.logits)[fit.bins]
    residuals, variances = rows.positive - expected, expected * (1 - expected)
    terms = weights * np.array(
        [np.ones(len(z)), z, z * z, residuals, residuals * z, variances, variances * z, variances * z * z]
    )
    inflation = 1.0 if rows.weight is None else float(terms[3] @ (rows.weight * residuals) / terms[5].sum())
    return Screening(
        rows.positive, terms, partial(_departure, _totals(rows, terms), _row_weights(rows), inflation, by_level)
    )


def of_losses(rows: Rows, losses: Floats) -> Screening:
    """Groups that make a metric worse. A row's loss is its influence on the metric, signed so that higher is worse."""
    terms = np.array([losses, losses * losses * (1 if rows.weight is None else rows.weight)]) * weights_of(rows)
    return Screening(rows.positive, terms, partial(_excess, float(terms[1].sum()), float(terms[1].mean())))


def of_separation(fit: Recalibrated) -> Screening:
    """Groups within which the scores separate the classes less well than in all the rows."""
    rows, z = fit.rows, fit.z[fit.bins]
    terms = weights_of(rows) * np.array([np.ones(len(z)), z, z * z])
    return Screening(rows.positive, terms, partial(_less_separated, _totals(rows, terms), _row_weights(rows)))


def _less_separated(totals: Floats, row_weights: Floats, sums: Floats) -> Floats:
    """By how many standard errors Cohen's d between the classes lies below that of all the rows."""
    (shift, variance), (whole_shift, whole_variance) = _shift_and_variance(sums), _shift_and_variance(totals)
    shortfall = whole_shift / np.sqrt(whole_variance) - shift / np.sqrt(variance + 1e-9 * whole_variance)
    # A large group is much of the whole, and cannot stray far from it.
    error = np.sqrt(sum(row_weights[side] * (1 / sums[0, side] - 1 / totals[0, side]) for side in (0, 1)))
    return np.where(_is_ample(totals, row_weights, sums), shortfall / error, 0)


def _excess(total_square: float, row_square: float, sums: Floats) -> Floats:
    loss, square = sums.sum(axis=1)
    # The losses of all the rows add up to zero, so those of a large group cannot stray far from it.
    variance = square * np.maximum(1 - square / total_square, 0.25) + _FEWEST * row_square
    return np.asarray(loss / np.sqrt(variance))


def _departure(totals: Floats, row_weights: Floats, inflation: float, by_level: bool, sums: Floats) -> Floats:
    """Rao's score statistics, whose variances the weights raise by the factor `inflation`."""
    residual, by_z, variance, first, second = sums[3:, 0] + sums[3:, 1]
    whole, whole_first, whole_second = totals[5:].sum(axis=1)
    mean, whole_spread = first / variance, whole_second - whole_first**2 / whole
    spread = second - mean * first
    # The recalibration has absorbed the more of a group's departure, the larger the group is.
    slope = (mean * residual - by_z) / np.sqrt(inflation * spread * np.maximum(1 - spread / whole_spread, 0.25))
    # Far from the usual level that statistic mistakes a shift for a slope, so another estimate must agree.
    slope *= np.divide(*_shift_and_variance(sums)) < (1 + FLATTER) / 2 * np.divide(*_shift_and_variance(totals))
    level = abs(residual) / np.sqrt(inflation * (variance + inflation))
    stuck = spread < STUCK * variance * whole_spread / whole
    found = np.where(stuck, level * (abs(residual) > variance * np.log(SHIFTED_IF_STUCK) / 2), slope)
    found = np.where(_is_ample(totals, row_weights, sums), found, 0)
    return np.asarray(np.fmax(found, level) if by_level else found)


def _is_ample(totals: Floats, row_weights: Floats, sums: Floats) -> Mask:
    """Whether there are enough rows of each class, both in the group and outside it."""
    sizes = (np.minimum(sums[0, side], totals[0, side] - sums[0, side]) / row_weights[side] for side in (0, 1))
    return np.asarray(np.minimum(*sizes) >= _FEWEST - 0.5)


def _shift_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    """The difference of the classes' means, and their mean variance. The ratio is about the logistic slope."""
    means = sums[1] / sums[0]
    return means[1] - means[0], (sums[2] / sums[0] - means * means).mean(axis=0)


def _totals(rows: Rows, terms: Floats) -> Floats:
    return np.array([np.bincount(rows.positive, term, 2) for term in terms])


def _row_weights(rows: Rows) -> Floats:
    """The typical weight Σw²/Σw of a negative row and of a positive one."""
    weights = weights_of(rows)
    squares, sums = _totals(rows, np.array([weights if rows.weight is None else weights * rows.weight, weights]))
    return np.asarray(squares / sums)
