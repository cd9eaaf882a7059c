"""The mean of a metric over several labels of the same rows. The method is our own.

A row's influence on the mean is the mean of its influences on the labels. The variance of that, over what it would be
for independent labels, says how many independent labels they are worth: from 1, for copies, to their number. Each label
then gets its usual interval as if it had so many times its rows, and the margins are averaged. Averaging removes noise
but not the bias of small samples, so the interval also reaches as far as that.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fourfold.core.arrays import Floats, Index
from fourfold.core.groups import map_arrays
from fourfold.data.dataset import Dataset
from fourfold.inference import missed
from fourfold.inference.cell_sums import CellSums, gradient
from fourfold.inference.distributions import around, critical_value, two_sided_p
from fourfold.inference.estimates import Bounds, Estimates
from fourfold.inference.folds import why_no_mean
from fourfold.inference.moments import NO_VARIANCE, Influences, Key, from_column, influence_moments
from fourfold.inference.statistic import OverLabels, Statistic
from fourfold.metrics.tables import TableMetric, marks
from fourfold.wording import Message

METHOD = "label-mean"


def variances_of_sums(keys: Sequence[Key], clustered: bool, totals: Dataset) -> dict[Key, Floats]:
    """In each group, from rows that hold their total influence on the labels for each key that is no difference."""
    own = {key: partial(from_column, at) for at, key in enumerate(key for key in keys if key.baseline is None)}
    return {key: it.square for key, it in influence_moments(totals, Influences(own, keys), clustered).items()}


@np.errstate(all="ignore")
def means_over(
    labels: Sequence[str], statistics: Mapping[Key, Statistic], at: Index, variances: Mapping[Key, float]
) -> dict[Key, Statistic]:
    """The mean of each statistic. `at` holds the number of each label's group in it, or -1 if the label has no rows."""
    found: dict[Key, Statistic] = {}
    for key, every in statistics.items():
        parts = every[at[at >= 0]]
        values = np.where(at >= 0, every.value[at], np.nan)
        reasons = [every.why[group] if group >= 0 else Message("labels.no-rows") for group in at]
        why = why_no_mean("labels.undefined", labels, values, reasons)
        # As with clusters, labels never count for more than independent ones. Where nothing varies they count as one.
        apart = _variances(parts).sum() if key in variances else 0
        worth = len(labels) / max(variances[key] / apart, 1) if apart > NO_VARIANCE else 1.0
        classes: CellSums = map_arrays(partial(np.mean, axis=-1), parts.classes)
        terms = None if key.baseline is None else (found[key.terms[0]], found[key.terms[1]])
        over = OverLabels(parts, max(worth, 1.0))
        found[key] = Statistic(parts.metric, values.mean(), why, parts.design, classes, terms=terms, labels=over)
    return found


def _variances(parts: Statistic) -> Any:
    if parts.moments is not None or parts.table is None:
        return np.zeros(1) if parts.moments is None else parts.moments.square
    return parts.table.square(gradient(parts.formula, parts.table.total_weight))


def bounds(mean: Statistic, grown: Estimates, alone: Estimates | None, level: float) -> Bounds:
    """`grown` has each label's interval were it as precise as the mean. A sum of gaps also needs their own."""
    assert mean.labels is not None
    parts, worth, value = mean.labels.parts, mean.labels.worth, mean.value
    margins = np.where(grown.same, 0, [grown.value - grown.low, grown.high - grown.value])
    down, up = np.sqrt(np.mean(np.nan_to_num(margins, posinf=np.inf) ** 2, axis=1))
    # The grown intervals take the variances as known better than they are, and with few cases those are too low.
    (errors, df), cases = parts.standard_error(), np.fmin(_cases(parts), parts.design_effect.units)
    variance = np.mean(np.nan_to_num(np.where(grown.same, 0, errors**2 * cases / np.fmax(cases - 1, 1)))) / worth
    half_width = critical_value(level, float(np.median(df))) * np.sqrt(variance)
    on_own_scale = mean.terms is None and mean.metric.low < value < mean.metric.high
    low, high = around(mean.metric, value, half_width) if on_own_scale else (value - half_width, value + half_width)
    down, up = np.fmax(down, value - low), np.fmax(up, high - value)
    if not down + up > 0:
        return Bounds(why=np.ravel(grown.why)[0])
    # A grown interval has room for the bias of so large a study. Bias falls as 1/n, and for sums of gaps as its root.
    unmet = 1 - 1 / (worth if alone is None else worth**0.5)
    least, most = unmet * np.mean(np.nan_to_num(_bias(parts, alone), posinf=0, neginf=0), axis=1)
    too_high, too_low = max(most, 0), max(-least, 0)
    lead = max(value - too_high, 0) / down if value > 0 else max(-value - too_low, 0) / up
    p_value = two_sided_p(critical_value(level) * lead) if mean.terms else np.nan
    return Bounds(value - too_high - down, value + too_low + up, METHOD, p_value)


def _cases(parts: Statistic) -> Any:
    """The rows from which each label's variance is mostly estimated."""
    if parts.terms is None and parts.table is not None and parts.metric.proportion:
        return marks(parts.metric.denominator) @ parts.table.rows
    return parts.classes.rows.min(axis=0)


def _bias(parts: Statistic, alone: Estimates | None = None) -> Floats:
    """For each label, by how much its value is too high on average: at least, and at most."""
    metric = parts.metric
    if alone is not None:
        # Chance only adds to a maximum or a sum of gaps, and a label's own bounds allow for that.
        return np.array([(alone.value - alone.high) * bool(parts.terms), alone.value - alone.low])
    if parts.terms:
        found: Floats = _bias(parts.terms[0]) - _bias(parts.terms[1])[::-1]
        return found
    if isinstance(metric, TableMetric):
        return np.tile(_curvature(parts), (2, 1))
    if metric.pools_folds and metric.reads == "rows":
        # The bias of a fitted coefficient is of the order of its standard error over the root of its cases.
        return np.outer([-1, 1], parts.standard_error()[0] / np.sqrt(parts.classes.effective_sizes().min(axis=0)))
    own_hits = parts.lookalike and parts.lookalike.own_hits
    bias = missed.optimism(parts) if own_hits is None else own_hits * parts.design_effect.factor
    return np.full((2, len(parts.value)), bias)


def _curvature(parts: Statistic) -> Any:
    """The bias of a function of the cells to the second order: half its Hessian times their covariance."""
    table, step = parts.padded, 1e-6
    slopes = partial(gradient, parts.formula)
    moved = np.array([slopes(table.total_weight + step * each)[cell] for cell, each in enumerate(table.second)])
    return (moved - slopes(table.total_weight)).sum(axis=0) / step / 2
