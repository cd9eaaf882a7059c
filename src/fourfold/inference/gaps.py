"""The gap between the highest and the lowest of several segments, allowing for their having been picked from many.

Each pair of segments gets bounds from the two segments' own intervals, by squaring and adding (MOVER: Zou and Donner
2008). The gap's lower bound is the largest of the pairs' lower bounds at Tukey's level, and the p-value is the level at
which that bound reaches zero. The upper bound is the largest of the pairs' upper bounds, at a critical value that is
lowered because the largest of many differences is biased upward.

The ratio of the lowest value to the highest is one minus their relative gap. It has the same critical values, and each
pair gets MOVER's bounds for a ratio (Donner and Zou 2012).

Only the segments' estimates are used, so gaps exist for every metric, design and engine that has intervals.
"""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats, Index, Mask
from fourfold.core.estimate import Estimate
from fourfold.core.groups import concatenated, map_arrays
from fourfold.inference import allowances
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import binomial_floor, critical_value, mover_ratio
from fourfold.inference.estimates import Estimates
from fourfold.inference.intervals import infer
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.planning import at_size
from fourfold.inference.ranges import LARGEST_Z, root, tukey_p, tukey_z, upper_z
from fourfold.inference.statistic import Statistic
from fourfold.inference.study import SufficientStatistics
from fourfold.metrics.metric import Metric
from fourfold.wording import Message

_FEW_SEGMENTS = 16
"""Among more, only the pairs that may give a bound are tried."""
METHOD = "tukey-mover"


class Range(NamedTuple):
    """The highest segment's value minus the lowest's. Segments are numbered as they were given."""

    estimate: Estimate
    extremes: tuple[int, int] | None = None
    """The highest segment and the lowest, if at least two segments have a value."""
    p_value: float | None = None
    """For all the segments being equal."""
    clearest: tuple[int, int] | None = None
    """The higher and the lower segment of the pair that gives the lower bound, if that is above zero."""
    left_out: int = 0
    """The number of segments in which the metric is undefined."""


def gaps_between(
    batches: Sequence[SufficientStatistics],
    keys: Sequence[Key],
    method: Method,
    covariances: Iterable[Floats],
    *,
    times: float = 1,
    inferred: Mapping[Key, Estimates] | None = None,
    left_out: Mask | bool = False,
    ratio: bool = False,
) -> dict[Key, Range]:
    """The gap in each of these metrics. Segments that may share clusters need a matrix of `covariances` for each.

    With `times`, it is the gap that so many times the units would give if they were all like those seen. `inferred`
    holds the segments' intervals by this method, if the caller has them already. The segments that are `left_out` count
    as undefined. With `ratio`, each estimate is of the lowest value over the highest.
    """
    by_group = [it if it.rows.ndim > 1 else _with_axis(it) for it in (batch.classes for batch in batches)]
    classes, found = concatenated(by_group), {}
    # J clusters show only (J - 1)/J of their covariance, as of their variance.
    clusters = max(classes.effective_size().max(), 2)
    shrunk = max((clusters - 1 / times) / (clusters - 1), 1) / times
    matrices = iter(covariances)
    for key in keys:
        statistics = [it if times == 1 else at_size(it, times) for it in (batch.statistics[key] for batch in batches)]
        usual = inferred[key] if inferred and method.interval == "auto" else None
        estimates = _starting_intervals(statistics, method, usual)
        estimates = estimates._replace(value=np.where(left_out, np.nan, estimates.value))
        matrix = next(matrices, np.zeros((0, 0)))
        covariance = matrix * shrunk if np.count_nonzero(matrix) > np.count_nonzero(matrix.diagonal()) else None
        found[key] = _gap(statistics, estimates, classes.enlarged(times), method, covariance, ratio)
    return found


def _with_axis(classes: CellSums) -> CellSums:
    return CellSums._make(np.expand_dims(each, -1) for each in classes)


def _starting_intervals(statistics: Sequence[Statistic], method: Method, usual: Estimates | None) -> Estimates:
    """The margins are made exact later, so they start from the usual interval wherever there is one."""

    def by(interval: Any) -> Estimates:
        return Estimates.joined([infer(each, method._replace(interval=interval)) for each in statistics])

    if not statistics[0].metric.smooth or method.interval == "none":
        return usual or by(method.interval)
    usual = usual or by("auto")
    # A segment whose scores are all the same shows no variation, and so has only conservative bounds.
    lacking = np.isnan(usual.low) & ~np.isnan(usual.value)
    return map_arrays(functools.partial(np.where, lacking), by("conservative"), usual) if lacking.any() else usual


def _gap(
    statistics: Sequence[Statistic],
    estimates: Estimates,
    classes: CellSums,
    method: Method,
    covariance: Floats | None,
    ratio: bool,
) -> Range:
    """A segment without an interval could be anywhere in its range. Shared clusters give a `covariance`."""
    metric, values = statistics[0].metric, estimates.value
    known = np.flatnonzero(~np.isnan(values))
    left_out = len(values) - len(known)
    if len(known) < 2:
        return Range(Estimate(math.nan, _why=Message("gaps.one-segment")), left_out=left_out)
    highest, lowest = known[[values[known].argmax(), -1 - values[known][::-1].argmin()]].tolist()
    top, bottom = float(values[highest]), float(values[lowest])
    if ratio and not top:
        return Range(Estimate(math.nan, _why=Message("gaps.ratio.all-zero")), left_out=left_out)
    value = bottom / top if ratio else top - bottom
    if not math.isfinite(top - bottom) or np.isnan(estimates.low[known]).all():
        reason = estimates.why[lowest if math.isinf(bottom) else highest]
        return Range(Estimate(value, _why=reason), (highest, lowest), left_out=left_out)
    count, level = len(known), method.level
    bounds = np.where(np.isnan(estimates.low), [[metric.low], [metric.high]], [estimates.low, estimates.high])
    df, clusters = _degrees_of_freedom(statistics, classes), np.maximum(classes.effective_size(), 2)
    # Two segments are compared at the level of their own intervals, which then need no extension into the tails.
    exact = count > 2 or (metric.proportion and metric.reads == "table")
    exact &= metric.low > -math.inf and not metric.of_amounts  # Binomial tails would depend on the amounts' unit.
    numbers, z = np.arange(len(values)), float(critical_value(level))
    pairs = _Pairs(metric, z, numbers, values, bounds, exact, df, clusters, covariance, ratio).among(known)
    lower = pairs.contenders(-1)
    lows = lower.bounds(-1, tukey_z(count, level))
    low, (first, second) = float(lows.max()), lower.numbers[[*divmod(lows.argmax(), len(lows))]].tolist()
    p_value, high = tukey_p(count, lower.largest_z()), _upper_bound(pairs, method)
    if ratio:
        found = Estimate(value, 1 - high, 1 - max(low, 0.0), METHOD)
    else:
        high = min(high, metric.high - metric.low)
        found = Estimate(value, max(low, 0.0), high, METHOD, None if high < math.inf else Message("gaps.unbounded"))
    return Range(found, (highest, lowest), p_value, (first, second) if low > 0 else None, left_out)


@np.errstate(all="ignore")
def _upper_bound(pairs: "_Pairs", method: Method) -> float:
    """It errs most often where one pair lies apart. The lower bound seldom errs there, and leaves it most of alpha."""
    count, alpha = len(pairs.values), 1 - method.level
    tail = alpha / 2 if method.conservative or count == 2 else alpha - special.ndtr(-tukey_z(count, method.level))
    upper, z = pairs.contenders(1), max(-special.ndtri(tail), 0)
    if count > 2 and pairs.covariance is None:
        # The bias comes from the noise of the segments between that pair, which at worst are all but the two noisiest.
        # The geometric mean of a segment's margins is zero if it has made no errors, however wide its interval is.
        margins = np.sort(np.sqrt(abs(pairs.given - pairs.values).prod(axis=0)))[:-2]
        error = margins.mean() / _student(pairs.df.min(), pairs.z)
        if (unadjusted := upper._replace(exact=False, relative=False).bounds(1, z).max() / error) < math.inf:
            z = upper_z(count, unadjusted, tail)
    return float(upper._replace(sharp=count > 2 and not method.exact).bounds(1, z).max())


def _degrees_of_freedom(statistics: Sequence[Statistic], classes: CellSums) -> Any:
    """Of each segment's variance. A proportion of plain rows has exact bounds, and so needs none."""
    metric, units, smaller_class = statistics[0].metric, classes.effective_size(), classes.effective_sizes().min(axis=0)
    if not statistics[0].design.plain:
        units = np.where(smaller_class > 0, smaller_class, units)
    elif metric.proportion and metric.reads == "table":
        units = np.full(len(units), np.inf)
    folds = min((len(each.folds.values) for each in statistics if each.folds), default=math.inf)
    return np.maximum(np.minimum(units, folds) - 1, 1)


class _Pairs(NamedTuple):
    """Bounds on the difference between any two segments, at any level."""

    metric: Metric
    z: float
    """The critical value of the intervals that were given."""
    numbers: Index
    values: Floats
    given: Floats
    """Those intervals, with shape (2, segments)."""
    exact: bool
    df: Floats
    clusters: Floats
    """Kish's effective number of them."""
    covariance: Floats | None
    relative: bool
    """A difference is taken as a share of the first segment's value."""
    sharp: bool = False
    """Segments with enough hits and misses get Jeffreys's bound, which is half a trial nearer than the exact one."""

    def among(self, chosen: Index) -> "_Pairs":
        own = {name: getattr(self, name)[..., chosen] for name in ("numbers", "values", "given", "df", "clusters")}
        return self._replace(**own, covariance=None if self.covariance is None else self.covariance[chosen][:, chosen])

    def contenders(self, end: int) -> "_Pairs":
        """The segments that may give the largest lower (-1) or upper (1) bound.

        They are those that at most one other beats both in value and in margin.
        """
        if self.covariance is not None or len(self.values) <= _FEW_SEGMENTS:
            return self
        contends, margins = np.zeros(len(self.values), np.bool_), abs(self.given - self.values)[::end]
        for value, gain in zip((-self.values, self.values), end * margins, strict=True):
            # The margin only breaks ties, which is far quicker than sorting by two keys.
            left = np.argsort(-value - 1e-12 * gain)
            for _ in range(2):
                leads = gain[left] > np.append(-np.inf, np.maximum.accumulate(gain[left]))[:-1]
                contends[left[leads]], left = True, left[~leads]
        return self.among(np.flatnonzero(contends))

    def largest_z(self) -> float:
        """The z at which the largest lower bound reaches zero."""
        pairs = self

        def largest(z: float) -> float:
            nonlocal pairs
            # The bounds fall as z rises, so only the pairs that are still above zero can be the last.
            if (above := (lows := pairs.bounds(-1, z)) > 0).any():
                pairs = pairs.among(np.flatnonzero(above.any(axis=0) | above.any(axis=1)))
            return float(lows.max())

        return root(largest, 0.0, LARGEST_Z)

    @np.errstate(all="ignore")
    def bounds(self, end: int, z: float) -> Floats:
        """The lower (-1) or upper (1) bound of each segment minus each other, at z standard errors."""
        # A variance estimated from few units makes the far tails heavier, as it does those of Student's t.
        far = self.z * _student(self.df, z) / _student(self.df, self.z)
        own, other = self._margins(end, far), self._margins(-end, far)
        shared: Any = 0
        if self.covariance is not None:
            # Only the variation that was seen can cancel, not what an interval adds for errors that were not seen.
            errors = np.sqrt(self.covariance.diagonal()) + 1e-150
            seen = _student(self.clusters - 1, z) * np.sqrt(self.clusters / (self.clusters - 1))
            shared = self.covariance * np.outer(np.minimum(own / errors, seen), np.minimum(other / errors, seen))
        first, second, own = self.values[:, None], self.values, own[:, None]
        if not self.relative:
            bounds: Floats = first - second + end * np.sqrt(np.fmax(own**2 + other**2 - 2 * shared, 0))
        elif end > 0:
            bounds = 1 - np.fmax(mover_ratio(second, second - other, first, first + own, shared), 0)
        else:
            bounds = 1 - 1 / np.fmax(mover_ratio(first, first - own, second, second + other, shared), 0)
        np.fill_diagonal(bounds, -np.inf)
        return bounds

    def _margins(self, end: int, z: Floats) -> Floats:
        """The distance from each value to the lower end (-1) or the upper end (1) of its interval."""
        given = abs(self.given[int(end > 0)] - self.values)
        room = abs((self.metric.high if end > 0 else self.metric.low) - self.values)
        found = abs(self._exact(end, z) - self.values) if self.exact else given * z / self.z
        return np.where(given < room, np.where(given > 0, np.fmin(found, room), 0), room)

    def _exact(self, end: int, z: Floats) -> Any:
        """Clopper and Pearson's bound for the number of trials at which Wilson's bound would be the given one."""
        low, width, given = self.metric.low, self.metric.high - self.metric.low, self.given[int(end > 0)]
        # A ratio is the odds of a share.
        share, bound = ((it - low) / (width if width < math.inf else 1 + it - low) for it in (self.values, given))
        trials = self.z**2 * bound * (1 - bound) / (share - bound) ** 2
        slack = self.sharp * (np.minimum(share, 1 - share) * trials >= allowances.ENOUGH_TRIALS) / 2
        found = binomial_floor((1 - share if end > 0 else share) * trials + slack, trials, special.ndtr(-z))
        found = 1 - found if end > 0 else found
        return low + found * (width if width < math.inf else 1 / (1 - found))


def _student(df: Any, z: float) -> Any:
    """The quantile of Student's t that leaves the same tail as z does of the normal distribution."""
    return -special.stdtrit(df, special.ndtr(-z))
