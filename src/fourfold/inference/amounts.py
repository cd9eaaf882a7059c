"""Intervals and tests of a mean of amounts, such as the cost, which a few large errors can decide.

A sample that lacks those errors has a low mean and a low variance together, so a t interval falls far short. The bounds
are quantiles of a gamma distribution, and the far one reckons with one more large error (Fay and Feuer 1997). Their
error is the largest there could be. Ours is sized by the amounts of its whole class, whether the model got them right
or wrong, and by a lognormal distribution fitted to them. That is our own, as is the use of their idea for a difference.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fourfold.inference import allowances, missed, paired
from fourfold.inference.distributions import critical_value
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.metrics.metric import Stakes

_LEAST_SKEW = 1e-3
"""A gamma distribution with this skewness stands for the normal."""


class _Gamma(NamedTuple):
    """A gamma distribution that is shifted to have this mean, standard deviation and skewness (Pearson's type III)."""

    mean: Any
    deviation: Any
    skew: Any

    @property
    def shape(self) -> Any:
        return 4 / np.fmax(self.skew, _LEAST_SKEW) ** 2

    def quantile(self, share: Any) -> Any:
        return self.mean + self.deviation * (special.gammaincinv(self.shape, share) - self.shape) / np.sqrt(self.shape)

    def above_zero(self) -> Any:
        """The chance of a value above 0."""
        return special.gammaincc(self.shape, np.fmax(self.shape - self.mean / self.deviation * np.sqrt(self.shape), 0))


def bounds(statistic: Statistic, method: Method) -> Bounds:
    """For one model, or for a difference, whose p-value is the level at which its bounds reach 0."""
    value, (error, df), moments = statistic.value, statistic.standard_error(), statistic.influences
    skew, share = np.nan_to_num(moments.cube / moments.square**1.5).clip(-1, 1), (1 + method.level) / 2
    # Student's t in place of z allows for the noise that few or unequal units add to the variance.
    df, z = statistic.design_effect.df if statistic.design.plain else df, critical_value(method.level)
    stretch = critical_value(method.level, df) / z
    units = 1 + allowances.GATE_UNITS * method.conservative
    if (stakes := statistic.stakes) is not None:
        large = _move(statistic, _large_amount(stakes, statistic.classes.rows) - stakes.centre).max(axis=0)
        high = _with_one_more(value, error * stretch, skew, units * large).quantile(share)
        low = np.where(value > 0, _Gamma(value, error * stretch, 2 * error * stretch / value).quantile(1 - share), 0)
        # A model that got every row wrong shows no variance, and yet may get some right.
        low = np.fmin(low, value + z**2 * _move(statistic, -stakes.centre).min(axis=0))
        return Bounds(low, np.where(large == np.inf, np.inf, high), "gamma")
    # A row on which the models differ is one that the other model gets right, so no centre is subtracted.
    typical = np.max([_move(it, it.stakes.typical) for it in statistic.terms or () if it.stakes], axis=(0, 1))
    up, down = (_with_one_more(sign * value, error * stretch, sign * skew, units * typical) for sign in (1, -1))
    same = not method.conservative and paired.agree(statistic)
    p_value = np.where(same, 1, np.minimum(2 * np.minimum(up.above_zero(), down.above_zero()), 1))
    return Bounds(-down.quantile(share), up.quantile(share), "gamma", p_value, same=same)


def trivial_cost(statistic: Statistic) -> float | None:
    """That of flagging everyone or nobody, whichever is lower. Each label has its own choice, and folds share one."""
    over = statistic.folds or statistic.labels
    if (stakes := (over.parts if over else statistic).stakes) is None:
        return None
    both = stakes.all_wrong.reshape(2, -1)
    return float(both.min(axis=0).mean() if statistic.labels else both.mean(axis=1).min())


def with_a_larger_amount(statistic: Statistic, chance: float) -> Statistic:
    """The statistic if each class held the amount that as many new rows exceed with this chance."""
    assert statistic.stakes is not None
    stakes, z = statistic.stakes, -special.ndtri(chance / statistic.classes.rows)
    fitted = stakes.mean * np.exp(stakes.sigma * z - stakes.sigma**2 / 2)
    # That is a single amount, and further out than the mean of several that a bound reckons with.
    large = _beyond_the_seen(stakes, fitted, 2 * allowances.STEPS_BEYOND_THE_AMOUNTS)
    return replace(statistic, stakes=stakes._replace(large=large))


@np.errstate(all="ignore")
def _large_amount(stakes: Stakes, rows: Any) -> Any:
    """The amount of the error that a sample may lack, in each class.

    It is Σa³/Σa², which is near the largest amount. A sample may lack the large amounts altogether, so it is at least
    what that ratio is in the fitted lognormal, cut off at an amount which so many rows seldom exceed. Where a few
    amounts make up most of the total, they say little about the tail, so it is raised further.
    """
    sigma, z = stakes.sigma, -special.ndtri(allowances.UNSEEN_AMOUNTS / rows)
    fitted = stakes.mean * np.exp(2 * sigma**2 + special.log_ndtr(z - 3 * sigma) - special.log_ndtr(z - 2 * sigma))
    doubt = allowances.DOUBT_OF_THE_AMOUNTS * np.nan_to_num((stakes.typical / stakes.mean - 1) / rows)
    return _beyond_the_seen(stakes, fitted, allowances.STEPS_BEYOND_THE_AMOUNTS) * (1 + doubt)


@np.errstate(all="ignore")
def _beyond_the_seen(stakes: Stakes, fitted: Any, steps: float) -> Any:
    """A fitted amount, but from Σa³/Σa² to so many steps above it. A step is the factor from Σa²/Σa to Σa³/Σa².

    It is near 1 for amounts that crowd below a limit, such as the prices of a few plans, however far they spread.
    """
    return np.fmax(stakes.large, np.minimum(fitted, stakes.large * (stakes.large / stakes.typical) ** steps))


def _move(statistic: Statistic, change: Any) -> Any:
    """How far one missed unit of each class moves the value, if each of its rows brings this change."""
    assert statistic.stakes is not None
    weights = missed.unit_weights(statistic)
    return change * weights / (statistic.stakes.weight * statistic.growth + weights)


def _with_one_more(value: Any, error: Any, skew: Any, move: Any) -> _Gamma:
    """The sum of the units' influences and of one more, each times an exponential weight, whose third cumulant is 2."""
    deviation = np.hypot(error, move)
    return _Gamma(value + move, deviation, 2 * (skew * (error / deviation) ** 3 + (move / deviation) ** 3))
