"""The gap between the highest and the lowest of several segments, allowing for their having been picked from many.

Each pair of segments gets bounds from the two segments' own intervals, by squaring and adding (MOVER: Zou and Donner
2008). The gap's lower bound is the largest of the pairs' lower bounds at Tukey's level, and the p-value is the level at
which that bound reaches zero. The upper bound is the largest of the pairs' upper bounds. It needs no adjustment,
because it is at least that of the pair whose true gap is the widest.

Only the segments' estimates are used, so gaps exist for every metric, design and engine that has intervals.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.core.estimate import Estimate
from fourfold.core.groups import concatenated, map_arrays, pick
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import critical_value
from fourfold.inference.estimates import Estimates
from fourfold.inference.intervals import infer
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import covariances
from fourfold.inference.statistic import Statistic
from fourfold.inference.study import SufficientStatistics
from fourfold.metrics.metric import Metric
from fourfold.wording import Message

_LARGEST_Z = 12.0
"""The search for a p-value ends this many standard errors out, which is below 1e-26."""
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
    *,
    times: float = 1,
    inferred: Mapping[Key, Estimates] | None = None,
    left_out: Mask | bool = False,
) -> dict[Key, Range]:
    """The gap in each of these metrics. Segments that may share clusters must have been measured with `spanning`.

    With `times`, it is the gap that so many times the units would give if they were all like those seen. `inferred`
    holds the segments' intervals by this method, if the caller has them already. The segments that are `left_out` count
    as undefined.
    """
    by_group = [it if it.rows.ndim > 1 else _with_axis(it) for it in (batch.classes for batch in batches)]
    classes, found = concatenated(by_group).enlarged(times), {}
    shared = {key: each / times for key, each in covariances([batch.by_cluster for batch in batches]).items()}
    for key in keys:
        statistics = [it if times == 1 else it.enlarged(times) for it in (batch.statistics[key] for batch in batches)]
        usual = inferred[key] if inferred and method.interval == "auto" else None
        estimates = _starting_intervals(statistics, method, usual)
        estimates = estimates._replace(value=np.where(left_out, np.nan, estimates.value))
        found[key] = _gap(statistics, estimates, classes, method.level, shared.get(key))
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
    statistics: Sequence[Statistic], estimates: Estimates, classes: CellSums, level: float, covariance: Floats | None
) -> Range:
    """A segment without an interval could be anywhere in its range. Shared clusters give a `covariance`."""
    metric, values = statistics[0].metric, estimates.value
    known = np.flatnonzero(~np.isnan(values)).tolist()
    left_out = len(values) - len(known)
    if len(known) < 2:
        return Range(Estimate(math.nan, _why=Message("gaps.one-segment")), left_out=left_out)
    highest, lowest = known[values[known].argmax()], known[-1 - values[known][::-1].argmin()]
    value = float(values[highest]) - float(values[lowest])
    if not math.isfinite(value) or np.isnan(estimates.low[known]).all():
        reason = estimates.why[lowest if math.isinf(values[lowest]) else highest]
        return Range(Estimate(value, _why=reason), (highest, lowest), left_out=left_out)
    margins = _Margins.of(metric, *pick((estimates, classes), np.array(known)), level, statistics[0].design.plain)
    folds = min((len(each.folds.values) for each in statistics if each.folds), default=math.inf)
    margins = margins._replace(df=np.minimum(margins.df, max(folds - 1, 1)))
    pairs = _Pairs(margins, None if covariance is None else covariance[np.ix_(known, known)])
    low, first, second = pairs.largest(-1, tukey_z(len(known), level))
    high = min(pairs.largest(1, margins.z)[0], metric.high - metric.low)
    p_value = float(tukey_p(len(known), np.array([pairs.clearest()]))[0])
    found = Estimate(value, max(low, 0.0), high, METHOD, None if high < math.inf else Message("gaps.unbounded"))
    return Range(found, (highest, lowest), p_value, (known[first], known[second]) if low > 0 else None, left_out)


def tukey_p(segments: int, z: Floats) -> Floats:
    """The chance that some pair of so many equal, normal estimates differs by more than z standard errors."""
    width = math.sqrt(2) * z[:, None]
    top, step = np.linspace(-8, 16, 481, retstep=True)
    # Given the largest estimate, `far` is the chance that another lies more than `width` below it.
    far = np.minimum(special.ndtr(top - width) / special.ndtr(top), 1 - 1e-16)
    density = segments * np.exp((segments - 1) * special.log_ndtr(top) - top**2 / 2) / math.sqrt(2 * math.pi)
    tail: Floats = np.minimum(-np.expm1((segments - 1) * np.log1p(-far)) @ density * step, 1.0)
    return np.where(z > 0, tail, 1.0)


@functools.lru_cache(maxsize=256)
def tukey_z(segments: int, level: float) -> float:
    """The critical value for all pairs at once: the studentized range over √2, with infinite degrees of freedom."""
    return _last_true(lambda z: tukey_p(segments, z) > 1 - level, 0.0, _LARGEST_Z)


def _last_true(holds: Callable[[Floats], Mask], low: float, high: float) -> float:
    """Where a condition that holds at `low` stops holding, to ten digits, or `high` if it never does."""
    for _ in range(9):
        grid = np.linspace(low, high, 17)
        last = int(np.append(holds(grid[1:]), False).argmin())
        if last == len(grid) - 1:
            break
        low, high = grid[last], grid[last + 1]
    return float(high)


class _Margins(NamedTuple):
    """How far each segment's interval would extend below and above its value, at any level."""

    metric: Metric
    z: float
    """The critical value of the intervals that were given."""
    values: Floats
    bounds: Floats
    """The given intervals, with shape (2, segments)."""
    units: Floats
    """One more row moves an estimate by a share 1/(units + 1) of the way to that row's value."""
    df: Floats
    clusters: Floats
    """Kish's effective number of them."""
    exact: bool

    @classmethod
    def of(cls, metric: Metric, estimates: Estimates, classes: CellSums, level: float, plain: bool) -> "_Margins":
        values = estimates.value
        bounds = np.where(np.isnan(estimates.low), [[metric.low], [metric.high]], [estimates.low, estimates.high])
        clusters, smaller_class = classes.effective_size(), classes.effective_sizes().min(axis=0)
        df = np.maximum((clusters if plain else np.where(smaller_class > 0, smaller_class, clusters)) - 1, 1)
        # The given intervals allow for missed clusters already, so the step that makes them exact is one row's.
        rows = classes.total_weight**2 / np.maximum(classes.row_square, 1e-300)
        of_all = classes.total_weight.sum(axis=0) ** 2 / np.maximum(classes.row_square.sum(axis=0), 1e-300)
        # A row of the smaller class that looks like one of the other class costs about half its share.
        units = of_all if metric.family == "probability" else 2 * rows.min(axis=0)
        counts_rows = metric.proportion and metric.reads == "table"
        if counts_rows:
            units = np.full(len(values), np.inf)
            df = units if plain else df
        # Two segments are compared at the level of their own intervals, which then need no extension into the tails.
        exact = metric.low > -math.inf and (counts_rows or len(values) > 2)
        return cls(metric, float(critical_value(level)), values, bounds, units, df, np.maximum(clusters, 2), exact)

    def at(self, end: int, z: Floats | float, segments: Index | int) -> Floats:
        """The distance from the value to the lower end (-1) or the upper end (1), at z standard errors."""
        values, given = self.values[segments], self.bounds[int(end > 0), segments]
        # A variance estimated from few units makes the far tails heavier, as it does those of Student's t.
        df = self.df[segments]
        far = np.asarray(self.z * _student(df, z) / _student(df, self.z)) if np.any(z != self.z) else np.asarray(z)
        room = abs((self.metric.high if end > 0 else self.metric.low) - values)
        with np.errstate(all="ignore"):
            if self.exact:
                found = abs(self._exact(end, far, values, given, self.units[segments]) - values)
            else:
                found = abs(given - values) * far / self.z
            margin: Floats = np.where(abs(given - values) < room, np.fmin(found, room), room)
        return margin

    def seen(self, z: Floats | float, segments: Index | int) -> Floats:
        """How many of its standard errors a margin would be, if it held only the variation between the clusters."""
        clusters = self.clusters[segments]
        errors: Floats = _student(clusters - 1, z) * np.sqrt(clusters / (clusters - 1))
        return errors

    def _exact(self, end: int, z: Array, values: Floats, given: Floats, units: Floats) -> Floats:
        """Clopper and Pearson's bound for the number of trials at which Wilson's bound would be the given one."""
        low, width = self.metric.low, self.metric.high - self.metric.low
        # A ratio is the odds of a share.
        share, bound = ((it - low) / (width if width < math.inf else 1 + it - low) for it in (values, given))
        if end > 0:
            share, bound = 1 - share, 1 - bound
        trials = self.z**2 * bound * (1 - bound) / (share - bound) ** 2
        step = share / (np.minimum(units, trials) + 1)
        mean = share - step
        size = np.minimum(trials, mean * (1 - mean) / step**2) + 1
        found = special.betaincinv(mean * size, (1 - mean) * size, special.ndtr(-z))
        found = 1 - found if end > 0 else found
        return np.asarray(low + found * (width if width < math.inf else 1 / (1 - found)))


class _Pairs(NamedTuple):
    """Bounds on the difference between any two segments."""

    margins: _Margins
    covariance: Floats | None

    def largest(self, end: int, z: float) -> tuple[float, int, int]:
        """The largest lower (-1) or upper (1) bound of one segment minus another, and these two segments."""
        values = self.margins.values
        every = np.arange(len(values))
        own, other = self.margins.at(end, z, every), self.margins.at(-end, z, every)
        firsts, seconds = every, every
        if self.covariance is None:
            firsts, seconds = _contenders(values, end * own), _contenders(-values, end * other)
        firsts = firsts[:, None]
        bounds = self._bound(end, z, firsts, seconds, own[firsts], other[seconds])
        bounds[firsts == seconds] = -np.inf
        first, second = np.unravel_index(bounds.argmax(), bounds.shape)
        return float(bounds[first, second]), int(firsts[first, 0]), int(seconds[second])

    def clearest(self) -> float:
        """The largest z at which some pair's lower bound is above zero."""
        z = 0.0
        first, second = int(self.margins.values.argmax()), int(self.margins.values.argmin())
        low = float(np.ptp(self.margins.values))
        while low > 1e-12 and z < _LARGEST_Z:
            z = _last_true(functools.partial(self._differ, first, second), z, _LARGEST_Z)
            low, first, second = self.largest(-1, z)
        return z

    def _differ(self, first: int, second: int, z: Floats) -> Mask:
        return self._bound(-1, z, first, second, self.margins.at(-1, z, first), self.margins.at(1, z, second)) > 0

    def _bound(
        self, end: int, z: Floats | float, first: Index | int, second: Index | int, own: Floats, other: Floats
    ) -> Floats:
        square = own**2 + other**2
        if self.covariance is not None:
            # Only the variation that was seen can cancel, not what an interval adds for errors that were not seen.
            errors = np.sqrt(self.covariance.diagonal()) + 1e-150
            seen = functools.partial(self.margins.seen, z)
            shared = np.minimum(own / errors[first], seen(first)) * np.minimum(other / errors[second], seen(second))
            square = np.maximum(square - 2 * self.covariance[first, second] * shared, 0)
        bound: Floats = self.margins.values[first] - self.margins.values[second] + end * np.sqrt(square)
        return bound


def _student(df: Floats, z: Floats | float) -> Any:
    """The quantile of Student's t that leaves the same tail as z does of the normal distribution."""
    return -special.stdtrit(df, special.ndtr(-z))


def _contenders(values: Floats, gains: Floats) -> Index:
    """The segments that at most one other beats in both respects. No other is in the pair with the largest bound."""
    order = np.argsort(-values, kind="stable")
    chosen = np.zeros(len(order), np.bool_)
    for _ in range(2):
        left = np.flatnonzero(~chosen)
        ranked = gains[order[left]]
        chosen[left] = np.append(True, ranked[1:] > np.maximum.accumulate(ranked)[:-1])[: len(left)]
    return order[chosen]
