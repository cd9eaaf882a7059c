"""The one function that turns a statistic into intervals, and for a difference into tests.

`_METHODS` is the table that chooses: each group gets the first method whose condition holds for it.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from fourfold.core.estimate import Estimate
from fourfold.inference import (
    absolute,
    allowances,
    amounts,
    folds,
    label_means,
    linearized,
    missed,
    paired,
    percentiles,
    points,
    proportions,
)
from fourfold.inference.distributions import critical_value, two_sided_p
from fourfold.inference.elementwise import anywhere, fmin, where
from fourfold.inference.estimates import Bounds, Estimates, gathered
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.wording import Message

Condition = Callable[[Statistic, Method], Any]
Procedure = Callable[[Statistic, Method], Bounds]

_SAME = Bounds(p_value=1.0, why=Message("reasons.models-agree"), same=True)
_LACKING: Any = Message("reasons.no-variation"), Message("reasons.unbounded")


@np.errstate(all="ignore")
def infer(statistic: Statistic, method: Method) -> Estimates:
    """Every interval lies within the range and holds the value. Unless a gate needs it, it is finite and has width."""
    value, (lowest, highest), bounds = statistic.value, statistic.limits, _bounds(statistic, method)
    low, high = where(bounds.low < lowest, lowest, bounds.low), where(bounds.high > highest, highest, bounds.high)
    low, high = where(low > value, value, low), where(high < value, value, high)
    if method.conservative:
        kept = np.less_equal(low, high)
    else:
        # A ratio that divides by an empty cell is infinite, but still has a bound on the other side.
        one_sided = ((value == np.inf) & (low > lowest)) | ((value == -np.inf) & (high < highest))
        kept = ((high - low > 1e-14 * abs(value)) & (high - low < np.inf)) | one_sided
    name, why = bounds.method, statistic.why
    if anywhere(np.logical_not(kept)):
        lacking = np.where(high - low < np.inf, *_LACKING)
        lacking = np.where(np.asarray(bounds.why, bool), bounds.why, lacking)
        why = np.where((bounds.same | np.isfinite(value)) & ~kept, lacking, why)
        value, name = np.where(bounds.same, 0.0, value), np.where(kept, name, None)
        low, high = np.where(kept, (low, high), np.nan)
    return Estimates(value, low, high, name, why, bounds.p_value, bounds.same)


def estimate(statistic: Statistic, method: Method) -> Estimate:
    """The estimate of a statistic that has a single group."""
    return infer(statistic, method).estimate()


def best_of(models: int, statistic: Statistic, method: Method) -> Estimate:
    """For a model picked as the best of several. Its bound on the bad side holds for all at once (Bonferroni).

    The other bound needs no correction: the winner's value is at least that of the truly best model, so it falls
    short of the truth only if that one model's does. Neither argument needs the models to be independent.
    """
    usual = estimate(statistic, method)
    strict = estimate(statistic, method._replace(level=1 - (1 - method.level) / models))
    if usual.low is None or strict.low is None:
        return Estimate(usual.value)
    return replace(usual, high=strict.high) if statistic.metric.better == "lower" else replace(usual, low=strict.low)


def _bounds(statistic: Statistic, method: Method) -> Bounds:
    for condition, procedure in _METHODS:
        chosen = condition(statistic, method)
        if count := np.count_nonzero(chosen) if isinstance(chosen, np.ndarray) else chosen:
            if count == getattr(chosen, "size", 1):
                return procedure(statistic, method)
            parts = procedure(statistic[chosen], method), _bounds(statistic[~chosen], method)
            return gathered(len(chosen), (chosen, ~chosen), parts)
    raise AssertionError("The last condition always holds.")


def _group_by_group(procedure: Procedure) -> Procedure:
    """For the rare methods that are written for a single group."""

    def looped(statistic: Statistic, method: Method) -> Bounds:
        if not np.ndim(statistic.value):
            return procedure(statistic, method)
        groups = range(len(statistic.value))
        return gathered(len(groups), groups, [procedure(statistic[group], method) for group in groups])

    return looped


def _without_bounds(code: str) -> Procedure:
    return lambda *_: Bounds(why=Message(f"reasons.{code}"))


def _are_one_model(statistic: Statistic, method: Method) -> Any:
    """Agreeing on every row by being nearly always right is not enough."""
    if statistic.terms is None or statistic.metric.describes_fit:
        return False
    own, agree = statistic.terms[0], paired.agree(statistic)
    if anywhere(agree) and (own.metric.reads != "rows" or own.metric.needs_threshold):
        agree = agree & (missed.errors_seen(own) >= allowances.SHARED_ERRORS)
    return agree | (statistic.identical & ~np.isnan(own.value))


def _is_certain_loss(statistic: Statistic, method: Method) -> Any:
    """One certain, wrong prediction in the sample is one in the population, so a gate needs no margin for it."""
    metric = statistic.metric
    return method.conservative and metric.reads == "rows" and metric.smooth and np.isinf(statistic.value)


def _is_undefined(statistic: Statistic, method: Method) -> Any:
    """Of the infinite values, only a ratio of cells and a difference of two have a bound."""
    if statistic.metric.reads == "table":
        return statistic.value != statistic.value
    return statistic.value - statistic.value != 0


def _has_one_unit(statistic: Statistic, method: Method) -> Any:
    """One unit gives no variance. Binomial bounds of plain rows need none, and nor does a perfect ranking."""
    metric, classes = statistic.metric, statistic.classes
    if metric.reads == "ranking" and statistic.point is None:
        return (classes.units < 2) | ((fmin(*classes.rows) < 2) & statistic.within_range)
    return (metric.reads != "table" or statistic.terms is not None or not statistic.design.plain) and classes.units < 2


def _by_resampling(statistic: Statistic, method: Method) -> Bounds:
    """For a gate, and where every resample lacks what the sample does, percentiles only widen the usual bounds."""
    without_resamples = statistic.enlarged(1)
    if statistic.terms and paired.agree(statistic):
        return _bounds(without_resamples, method)
    found = percentiles.bounds(statistic, method.level)
    biased = statistic.metric.of_amounts or any(map(missed.optimism, statistic.terms or [statistic]))
    if not (method.conservative or biased):
        return missed.widened(statistic, found, method)
    usual = _bounds(without_resamples, method)
    wider = found.low < usual.low or found.high > usual.high
    low, high = np.fmin(usual.low, found.low), np.fmax(usual.high, found.high)
    return usual._replace(low=low, high=high, method=found.method) if wider else usual


def _over_folds(statistic: Statistic, method: Method) -> Bounds:
    assert statistic.folds is not None
    whole_sets = infer(statistic.folds.parts.enlarged(statistic.folds.growth * statistic.growth), method)
    return _SAME if np.all(whole_sets.same) else folds.bounds(statistic, whole_sets, method.level)


def _over_labels(mean: Statistic, method: Method) -> Bounds:
    assert mean.labels is not None
    parts, metric = mean.labels.parts, mean.metric
    if not np.isfinite(mean.value):
        return Bounds(why=mean.why)
    grown = infer(parts.enlarged(mean.labels.worth), method)
    alone = infer(parts.enlarged(1), method) if metric.maximum or metric.absolute else None
    return _SAME if np.all(grown.same) else label_means.bounds(mean, grown, alone, method.level)


def _of_each_model(difference: Statistic, method: Method) -> Bounds:
    """An infinite ratio has no variance to pair, so one model's lower bound meets the other's upper bound."""
    assert difference.terms is not None
    own, base = (_bounds(term, method) for term in difference.terms)
    return Bounds(own.low - base.high, own.high - base.low, own.method)


def _of_difference(difference: Statistic, method: Method) -> Bounds:
    """A report says when two models agree on every row, though it cannot rule out that they differ on others."""
    found = missed.of_difference(difference, paired.bounds(difference, method), method)
    same = not method.conservative and paired.agree(difference)
    return found._replace(same=same, p_value=where(same, 1.0, found.p_value))


def _of_one_model(statistic: Statistic, method: Method) -> Bounds:
    module = proportions if statistic.metric.reads == "table" else linearized if statistic.point is None else points
    return missed.widened(statistic, module.bounds(statistic, method), method)


def _of_maximum(statistic: Statistic, method: Method) -> Bounds:
    """KS is too high, since its threshold was chosen to make it large.

    So its lower bound reaches as far as Smirnov's (1939) band does, and the upper bound gets the risk that this leaves.
    The bias of a maximum falls as n^(-2/3), so in standard errors it falls as their cube root. With ample data the
    lower bound therefore goes only a part of that way.
    """
    risk, value, usual = 1 - method.level, statistic.value, _of_one_model(statistic, method)
    z, smirnov = critical_value(method.level), math.sqrt(-2 * math.log(risk / 2))
    error = statistic.standard_error()[0]
    share = fmin(allowances.NEAR_CHANCE * error / value, 1) ** (1 / 3)
    furthest = _of_one_model(statistic, method._replace(level=1 - two_sided_p(smirnov))).low
    above = fmin(risk - two_sided_p(z + share * (smirnov - z)) / 2, 0.49)
    high = value + (usual.high - value) * -special.ndtri(above) / z
    return Bounds(usual.low + share * (furthest - usual.low), high, "kolmogorov")


_METHODS: tuple[tuple[Condition, Procedure], ...] = (
    (lambda _, method: method.interval == "none", _without_bounds("not-asked")),
    (_are_one_model, lambda *_: _SAME),
    (_is_certain_loss, lambda it, _: Bounds(it.value, it.value)),
    (_is_undefined, lambda it, _: Bounds(why=it.why)),
    (lambda it, _: it.resampled and np.isfinite(it.value), _group_by_group(_by_resampling)),
    (lambda it, _: it.metric.describes_fit, _without_bounds("describes-the-fit")),
    (lambda it, _: it.folds is not None, _group_by_group(_over_folds)),
    (lambda it, _: it.labels is not None and it.classes.units >= 2, _over_labels),
    (lambda it, _: it.labels is not None, _without_bounds("one-unit")),
    (lambda it, _: it.metric.reads == "ranking" and it.classes.rows[0] == 0, _without_bounds("no-positives")),
    (lambda it, _: it.metric.reads == "ranking" and it.classes.rows[1] == 0, _without_bounds("no-negatives")),
    (_has_one_unit, _without_bounds("one-unit")),
    (lambda it, _: it.metric.of_amounts, amounts.bounds),
    (lambda it, _: it.metric.absolute, absolute.bounds),
    (lambda it, _: it.terms is not None and np.isinf(it.value), _of_each_model),
    (lambda it, _: it.terms is not None, _of_difference),
    (lambda it, _: it.metric.maximum, _of_maximum),
    (lambda *_: True, _of_one_model),
)
