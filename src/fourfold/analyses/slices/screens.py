"""Quick statistics that guide the search. They only propose groups, so they may be rough and ignore clusters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from fourfold.analyses.slices.departure import FLATTER, SHIFTED_IF_STUCK, STUCK, Recalibrated, recalibrate
from fourfold.core.arrays import Floats, Mask
from fourfold.data.rows import Rows
from fourfold.inference.cell_sums import gradient
from fourfold.inference.study import ModelSpec
from fourfold.metrics.spline import row_weights
from fourfold.metrics.tables import Cut, TableMetric, cell_numbers, table_of

_FEWEST = 5
"""A group needs so many rows of a class, in effect, before anything is said about that class."""


class Screen(NamedTuple):
    """What makes a group suspicious."""

    positive: Mask
    terms: Floats
    """The quantities to sum, with shape (quantities, rows)."""
    statistic: Callable[[Floats], Floats]
    """From sums of shape (quantities, 2, ...), negatives first, to a z that is high for a suspicious group."""
    insists: bool = True
    """Whether its best group is proposed even if that does not pay for its rules."""


def screens_for(rows: Rows, spec: ModelSpec) -> list[Screen]:
    """Quick forms of the tests of `confirm`: that outcomes contradict the scores, and that the metric is worse."""
    (metric,) = spec.metrics
    if isinstance(metric, TableMetric):
        cut = Cut(0, metric.cut(spec.threshold))
        table = table_of(cut, rows)[:, 0]
        slopes = gradient(metric.of_cells, table + (table == 0) * table.sum() / len(rows) / 2)
        losses = _of_losses(rows, (slopes if metric.better == "lower" else -slopes)[cell_numbers(rows, (cut,))])
        if spec.kind == "pred" or rows.positive.all() or not rows.positive.any():
            return [losses]
        # Recall is low wherever the risk is, and such groups must not crowd out one whose scores are wrong.
        departure, _ = _of_logits(recalibrate(rows), by_level=True)
        return [departure._replace(insists=False), losses]
    departure, separation = _of_logits(recalibrate(rows), by_level=metric.family != "ranking")
    if metric.ideal is not None:
        return [departure]
    if metric.family == "probability" and metric.better == "lower":
        errors = (rows.positive - rows.predictions[0].astype(np.float64)) ** 2
        return [departure, _of_losses(rows, errors - np.average(errors, weights=row_weights(rows)))]
    return [departure, separation]


def _of_losses(rows: Rows, losses: Floats) -> Screen:
    """Groups that make a metric worse. A row's loss is its influence on the metric, signed so that higher is worse."""
    terms = np.array([losses, losses * losses * (1 if rows.weight is None else rows.weight)]) * row_weights(rows)
    total_square, row_square = terms[1].sum(), terms[1].mean()

    def statistic(sums: Floats) -> Floats:
        loss, square = sums.sum(axis=1)
        # The losses of all the rows add up to zero, so those of a large group cannot stray far from it.
        variance = square * np.maximum(1 - square / total_square, 0.25) + _FEWEST * row_square
        return np.asarray(loss / np.sqrt(variance))

    return Screen(rows.positive, terms, statistic)


def _of_logits(fit: Recalibrated, by_level: bool) -> tuple[Screen, Screen]:
    """Groups whose outcomes depart from their scores, and groups whose classes lie close together."""
    rows, z, expected = fit.rows, fit.z[fit.bins], special.expit(fit.logits)[fit.bins]
    residuals, variances = rows.positive - expected, expected * (1 - expected)
    terms = row_weights(rows) * np.array(
        [np.ones(len(z)), z, z * z, residuals, residuals * z, variances, variances * z, variances * z * z]
    )
    totals: Floats = np.array([np.bincount(rows.positive, term, 2) for term in terms])
    # The typical weight Σw²/Σw of each class's rows, and the factor by which weights raise the statistics' variances.
    typical = np.ones(2) if rows.weight is None else np.bincount(rows.positive, terms[0] * rows.weight) / totals[0]
    inflation = 1.0 if rows.weight is None else float(terms[3] @ (rows.weight * residuals) / terms[5].sum())
    whole, whole_first, whole_second = totals[5:].sum(axis=1)
    whole_spread = whole_second - whole_first**2 / whole

    def is_ample(sums: Floats) -> Mask:
        """Whether there are enough rows of each class, both in the group and outside it."""
        sizes = (np.minimum(sums[0, side], totals[0, side] - sums[0, side]) / typical[side] for side in (0, 1))
        return np.asarray(np.minimum(*sizes) >= _FEWEST - 0.5)

    def departure(sums: Floats) -> Floats:
        """Rao's score statistics, as `departure_p` will test them."""
        residual, by_z, variance, first, second = sums[3:, 0] + sums[3:, 1]
        mean = first / variance
        spread = second - mean * first
        # The recalibration has absorbed the more of a group's departure, the larger the group is.
        slope = (mean * residual - by_z) / np.sqrt(inflation * spread * np.maximum(1 - spread / whole_spread, 0.25))
        # Far from the usual level that statistic mistakes a shift for a slope, so another estimate must agree.
        slope *= np.divide(*_shift_and_variance(sums)) < (1 + FLATTER) / 2 * np.divide(*_shift_and_variance(totals))
        level = abs(residual) / np.sqrt(inflation * (variance + inflation))
        stuck = spread < STUCK * variance * whole_spread / whole
        found = np.where(stuck, level * (abs(residual) > variance * np.log(SHIFTED_IF_STUCK) / 2), slope)
        found = np.where(is_ample(sums), found, 0)
        return np.asarray(np.fmax(found, level) if by_level else found)

    def separation(sums: Floats) -> Floats:
        """By how many standard errors Cohen's d between the classes lies below that of all the rows."""
        (shift, variance), (whole_shift, whole_variance) = _shift_and_variance(sums), _shift_and_variance(totals)
        shortfall = whole_shift / np.sqrt(whole_variance) - shift / np.sqrt(variance + 1e-9 * whole_variance)
        # A large group is much of the whole, and cannot stray far from it.
        error = np.sqrt(sum(typical[side] * (1 / sums[0, side] - 1 / totals[0, side]) for side in (0, 1)))
        return np.where(is_ample(sums), shortfall / error, 0)

    return Screen(rows.positive, terms, departure), Screen(rows.positive, terms[:3], separation)


def _shift_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    """The difference of the classes' means, and their mean variance. The ratio is about the logistic slope."""
    means = sums[1] / sums[0]
    return means[1] - means[0], (sums[2] / sums[0] - means * means).mean(axis=0)
