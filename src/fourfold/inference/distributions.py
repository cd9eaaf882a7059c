"""Quantiles, tails and binomial intervals, for numbers or arrays.

`scipy.stats` is slow to import, and `scipy.special` has all that is needed.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from fourfold.inference.elementwise import fmax, fmin, where
from fourfold.metrics.metric import Metric

Ends = tuple[Any, Any]
"""A lower bound and an upper bound."""

_BOUNDLESS = 1e6
"""A bound so many times as large as the value says nothing. Two effective units can give one."""


def critical_value(level: float, df: Any = math.inf) -> Any:
    """How many standard errors a two-sided interval reaches: Student's t, or with an infinite `df` the normal."""
    if isinstance(df, np.ndarray) and df.ndim == 1:  # The quantile is slow, and many groups have the same size.
        distinct, places = np.unique(df, return_inverse=True)
        return -special.stdtrit(distinct, (1 - level) / 2)[places]
    return -(_quantile if isinstance(df, float) else special.stdtrit)(df, (1 - level) / 2)


@functools.lru_cache(maxsize=64)
def _quantile(df: float, tail: float) -> Any:
    """The metrics of one report ask for the same few."""
    return special.ndtri(tail) if df == math.inf else special.stdtrit(df, tail)


def two_sided_p(statistic: Any, df: Any = math.inf) -> Any:
    return 2 * (special.ndtr(-abs(statistic)) if df is math.inf else special.stdtr(df, -abs(statistic)))


def wilson(share: Any, trials: Any, z: Any) -> Ends:
    """The score interval of a proportion, without continuity correction (Wilson 1927)."""
    added = z * z / trials
    centre, half_width = share + added / 2, (added * (abs(share * (1 - share)) + added / 4)) ** 0.5
    return (centre - half_width) / (1 + added), (centre + half_width) / (1 + added)


def binomial_floor(hits: Any, trials: Any, tail: Any) -> Any:
    """The one-sided exact lower bound of a proportion (Clopper and Pearson 1934). The counts may be fractions."""
    return np.where(hits > 0, special.betaincinv(np.maximum(hits, 1e-300), trials - hits + 1, tail), 0.0)


def clopper_pearson(share: Any, trials: Any, z: Any) -> Ends:
    """The exact interval of a proportion, with the normal tail beyond z on either side."""
    tail = special.ndtr(-z)
    return binomial_floor(share * trials, trials, tail), 1 - binomial_floor((1 - share) * trials, trials, tail)


def mover(value: Any, moved: Sequence[Ends]) -> Ends:
    """The bounds of a value with independent sources of error, from its values at the two bounds of each source.

    This is the method of variance estimates recovery (Zou and Donner 2008): the falls are squared and added, and so are
    the rises. A source that has no bounds moves nothing.
    """
    falls = sum(fmin(fmin(*ends) - value, 0) ** 2 for ends in moved)
    rises = sum(fmax(fmax(*ends) - value, 0) ** 2 for ends in moved)
    return value - falls**0.5, value + rises**0.5


def mover_ratio(top: Any, top_low: Any, bottom: Any, bottom_high: Any, shared: Any = 0) -> Any:
    """The lower bound of top / bottom, from the bounds of the two estimates (Donner and Zou 2012).

    `shared` is their correlation times the product of the two margins.
    """
    of_top, of_bottom = top_low * (2 * top - top_low), bottom_high * (2 * bottom - bottom_high)
    product = top * bottom - shared
    bound = of_top / (product + np.sqrt(np.maximum(product**2 - of_top * of_bottom, 0)))
    # The formula needs a finite top above zero. Otherwise both estimates simply go to their bounds.
    return np.where(bound > 0, bound, top_low / bottom_high)


def mcnemar(one_way: Any, other_way: Any) -> Any:
    """The exact two-sided p-value that two kinds of disagreement are equally likely (McNemar 1947)."""
    fewer, more = np.minimum(one_way, other_way), np.maximum(one_way, other_way)
    return np.where(more > 0, np.minimum(2 * special.betainc(more, fewer + 1, 0.5), 1), 1.0)


def holm(p_values: list[float]) -> list[float]:
    """P-values adjusted for their number, in the same order (Holm 1979)."""
    adjusted, running = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = running = max(running, min(1.0, (len(p_values) - rank) * p_values[at]))
    return adjusted


def factor_of(logarithm: Any) -> Any:
    """A margin on the log scale as a factor. It is infinite where the bound would say nothing."""
    return np.exp(where(abs(logarithm) > math.log(_BOUNDLESS), logarithm * np.inf, logarithm))


def around(metric: Metric, centre: Any, half_width: Any) -> Ends:
    """`centre ± half_width`, carried to the metric's scale by the delta method and back."""
    low, high = metric.low, metric.high
    if metric.unbounded:
        return centre - half_width, centre + half_width
    if low == -math.inf or high == math.inf:
        # With one limit, the distance from that limit is taken on the log scale.
        limit = low if high == math.inf else high
        factor = factor_of(half_width / (centre - limit))
        return limit + (centre - limit) / factor, limit + (centre - limit) * factor
    share = (centre - low) / (high - low)
    factor = np.exp(np.minimum(half_width / (high - low) / (share * (1 - share)), 700))
    lower, upper = share / (share + (1 - share) * factor), share / (share + (1 - share) / factor)
    return low + (high - low) * lower, low + (high - low) * upper
