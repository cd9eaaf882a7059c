"""The difference between two models on the same rows: its interval and test, without resampling."""

from typing import Any

import numpy as np

from fourfold.inference import allowances, distributions, linearized, missed
from fourfold.inference.cell_sums import BASE, DISCORDANT, OWN, JointFormulas, gradient
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.inference.variance import design_effect, standard_error
from fourfold.metrics.tables import marks

_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def agree(difference: Statistic) -> Any:
    """Whether the two models agree on every row, as far as the metric can see."""
    if difference.table is not None:
        return DISCORDANT @ difference.table.rows == 0
    return _influences_cancel(difference) & (abs(difference.value) < 1e-12)


def bounds(difference: Statistic, method: Method) -> Bounds:
    """The difference ± t standard errors. A joint table has gained half a row for each kind of disagreement."""
    metric, table, level, (error, df) = difference.metric, difference.table, method.level, difference.standard_error()
    if table is None:
        centre, error = difference.value, np.where(_influences_cancel(difference), 0, _padded_error(difference, error))
    elif metric.scale == "log":
        return _of_ratios(difference, level)
    else:
        centre = difference.formula(difference.padded.total_weight)
        among = marks(metric.denominator)
        if difference.design.plain and metric.proportion and (among[OWN] == among[BASE]).all():
            return _mcnemar(difference, centre, distributions.critical_value(level) * error, level)
    half_width = distributions.critical_value(level, df) * error
    p_value = np.where(error > 0, distributions.two_sided_p(centre / error, df), np.nan)
    return Bounds(centre - half_width, centre + half_width, linearized.name(difference), p_value)


def _padded_error(difference: Statistic, error: Any) -> Any:
    """As a joint table does, a ranking gains half a row for each kind of disagreement. DeLong's test stays as it is."""
    assert difference.terms is not None
    if difference.metric.reads != "ranking" or difference.metric.pairwise:
        return error
    moves = np.concatenate(list(map(missed.moves_of_a_row, difference.terms)))
    unseen = np.nansum(moves**2, axis=0) + (sum(map(missed.optimism, difference.terms)) / 2) ** 2
    return np.sqrt(error**2 + allowances.PADDING_OF_A_RANKING * unseen)


def _mcnemar(difference: Statistic, centre: Any, half_width: Any, level: float) -> Bounds:
    """The denominator does not depend on the predictions, so the disagreements within it are a fair coin's."""
    assert difference.table is not None
    hits, rows = marks(difference.metric.numerator), difference.table.rows
    p_value = distributions.mcnemar((hits[OWN] > hits[BASE]) @ rows, (hits[OWN] < hits[BASE]) @ rows)
    # The exact test is the more cautious, and the interval must not claim what it does not.
    zero = np.where(p_value > 1 - level, 0, np.nan)
    return Bounds(np.fmin(centre - half_width, zero), np.fmax(centre + half_width, zero), "mcnemar", p_value)


def _of_ratios(difference: Statistic, level: float) -> Bounds:
    """The bounds of a difference of ratios, and the p-value of the difference of their logarithms.

    The bounds are the extremes over the logarithms' confidence ellipse, so they exclude 0 just when that test rejects.
    """
    joint, padded, classes = JointFormulas(difference.metric), difference.padded, difference.classes
    own, base = joint.own(padded.total_weight), joint.base(padded.total_weight)
    of_own, of_base = gradient(joint.own, padded.total_weight) / own, gradient(joint.base, padded.total_weight) / base
    moments = [padded.moments(slopes) for slopes in (of_own, of_base, of_own - of_base)]
    (own_error, _), (base_error, _), (error, df) = (
        standard_error(each, classes, design_effect(each, classes)) for each in moments
    )
    # The three errors are the sides of a triangle, and the correlation is the cosine of one of its angles.
    turn = np.arccos(np.clip((own_error**2 + base_error**2 - error**2) / (2 * own_error * base_error), -1, 1))
    t, angles = distributions.critical_value(level, df), _ANGLES.reshape(-1, *[1] * np.ndim(own))
    exponents = np.minimum([t * own_error * np.cos(angles), t * base_error * np.cos(angles + turn)], 600)
    ellipse = own * np.exp(exponents[0]) - base * np.exp(exponents[1])
    p_value = distributions.two_sided_p(np.log(own / base) / error, df)
    return Bounds(ellipse.min(axis=0), ellipse.max(axis=0), "log", p_value)


def _influences_cancel(difference: Statistic) -> Any:
    """Whether what is left of the two models' influences, once subtracted, is only rounding."""
    assert difference.terms is not None
    own, base = difference.terms
    if difference.moments is None or own.moments is None:
        return False
    return difference.moments.of_rows <= 1e-20 * own.moments.of_rows + 1e-28 * (own.value**2 + base.value**2) + 1e-150
