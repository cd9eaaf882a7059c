"""Bootstrap intervals (Efron 1979), from the values that the resamples of one group gave."""

import math

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats
from fourfold.inference.distributions import critical_value, two_sided_p
from fourfold.inference.estimates import Bounds
from fourfold.inference.moments import NO_VARIANCE
from fourfold.inference.statistic import Statistic
from fourfold.wording import Message

_MOST_UNDEFINED = 0.05


def bounds(statistic: Statistic, level: float) -> Bounds:
    draws = np.subtract(*_draws_of_terms(statistic)) if statistic.terms else statistic.draws
    assert draws is not None
    ordered, tail = np.sort(draws[~np.isnan(draws)]), (1 - level) / 2
    if len(ordered) < (1 - _MOST_UNDEFINED) * len(draws):
        return Bounds(why=Message("reasons.undefined-in-resamples", share=1 - len(ordered) / len(draws)))
    plain = _between(ordered, tail, tail)
    if not plain.high > plain.low + 1e-13 * min(abs(plain.low), 1):
        return Bounds(why=Message("reasons.no-variation"))
    if statistic.terms:
        return _of_difference(statistic, ordered, level)
    return _accelerated(statistic, ordered, level) if _has_variance(statistic) else plain


def agree(difference: Statistic) -> bool:
    """Whether the two models have the same value in the sample and in every resample."""
    return bool(difference.value == 0) and np.array_equal(*_draws_of_terms(difference), equal_nan=True)


def _of_difference(difference: Statistic, ordered: Floats, level: float) -> Bounds:
    """Percentiles of the paired differences, widened as Student's t widens the normal (Hesterberg 2015)."""
    stretch, df = _widening(difference)
    tail = special.ndtr(-critical_value(level, df) * stretch)
    beyond_zero = min(np.count_nonzero(ordered <= 0), np.count_nonzero(ordered >= 0))
    share = min((beyond_zero + 1) / (len(ordered) + 1), 0.5)
    return _between(ordered, tail, tail)._replace(p_value=two_sided_p(special.ndtri(share) / stretch, df))


def _accelerated(statistic: Statistic, ordered: Floats, level: float) -> Bounds:
    """Percentiles moved for bias and skew (BCa, Efron 1987), and widened as Student's t widens the normal."""
    value, moments, (stretch, df) = statistic.value, statistic.influences, _widening(statistic)
    # Rounding must not decide on which side of the estimate an equal draw falls.
    rank = np.mean(ordered.searchsorted(value + np.array([-1e-12, 1e-12]) * abs(value), "right")) / len(ordered)
    bias, acceleration = special.ndtri(np.clip(rank, 0.01, 0.99)), moments.cube / moments.square**1.5 / 6
    ends = bias + np.array([-1, 1]) * critical_value(level, df) * stretch
    low, high = bias + ends / np.maximum(1 - acceleration * ends, 0.05)
    return _between(ordered, special.ndtr(low), special.ndtr(-high))


def _widening(statistic: Statistic) -> tuple[float, float]:
    """The design's standard error over that of the resamples, and its degrees of freedom."""
    if _has_variance(statistic):
        error, df = statistic.standard_error()
        return error / math.sqrt(statistic.influences.square), df
    units = max(statistic.classes.units, 2)
    return math.sqrt(units / (units - 1)), units - 1


def _has_variance(statistic: Statistic) -> bool:
    return bool(statistic.influences.square > NO_VARIANCE)


def _draws_of_terms(difference: Statistic) -> tuple[Floats, Floats]:
    assert difference.terms is not None
    own, base = (term.draws for term in difference.terms)
    assert own is not None and base is not None
    return own, base


def _between(ordered: Floats, below: float, above: float) -> Bounds:
    """The draws that leave these shares outside."""
    shares = np.nan_to_num([below, above])
    first, last = (min(max(int((len(ordered) + 1) * share + 1e-9), 1), len(ordered)) for share in shares)
    return Bounds(ordered[first - 1], ordered[-last], "bootstrap")
