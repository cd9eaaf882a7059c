"""Intervals of the metrics of one 2×2 table. All are made from binomial intervals.

A metric is a proportion, or is fixed by a few independent ones: as a rule recall, specificity and the prevalence.
Weights and clusters enter as effective numbers of trials, which give the metric the variance that its design gives it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.inference import distributions
from fourfold.inference.cell_sums import CellSums, for_cells, gradient
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.metrics.tables import TableMetric, marks, proportion_of

_RATES = proportion_of("tp", "tp fn"), proportion_of("tn", "fp tn"), proportion_of("tp fn", "tp fp fn tn")


def bounds(statistic: Statistic, method: Method) -> Bounds:
    metric, exact = statistic.metric, method.exact
    assert isinstance(metric, TableMetric) and statistic.table is not None
    z = distributions.critical_value(method.level, statistic.design_effect.df)
    if metric.through:
        return _through_a_ratio(statistic, metric, metric.through, z, exact)
    if metric.compares_classes:
        return _of_ratio(statistic, metric, z, exact)
    binomial = distributions.clopper_pearson if exact else distributions.wilson
    if metric.proportion:
        name = ("clopper-pearson" if exact else "wilson") + ("" if statistic.design.plain else "-effective")
        return Bounds(*binomial(statistic.value, _effective_trials(statistic, [metric])[0], z), name)
    parts, cells, moved = metric.components or _RATES, statistic.table.total_weight, []
    for part, trials in zip(parts, _effective_trials(statistic, parts), strict=True):
        share, direction = part.of_cells(cells), _direction(part, cells)
        low, high = (metric.of_cells(cells + (end - share) * direction) for end in binomial(share, trials, z))
        moved.append((low, high))
    name = ("mover" if len(parts) > 1 else "transformed") + ("-exact" if exact else "")
    return Bounds(*distributions.mover(statistic.value, moved), name)


def independent_trials(part: TableMetric, table: CellSums, padded: CellSums) -> tuple[Any, Any]:
    """How many equal rows a proportion's weighted rows are worth, and its variance, if the rows are independent."""
    hits, trials = part.hits_and_trials(padded.total_weight)
    inside, hit = (for_cells(marks(cells), padded.rows) for cells in (part.denominator, part.numerator))
    share = hits / trials
    variance = (((hit - share * inside) / trials) ** 2 * padded.row_square).sum(axis=0)
    return share * (1 - share) / variance * part.hits_and_trials(table.total_weight).denominator / trials, variance


def _effective_trials(statistic: Statistic, parts: Sequence[TableMetric]) -> list[Any]:
    """Weights and clusters can tie the parts together, so their trials are scaled to give the metric's own variance."""
    table = statistic.table
    assert table is not None
    if statistic.design.plain:
        return [part.hits_and_trials(table.total_weight).denominator for part in parts]
    padded, factor = statistic.padded, statistic.design_effect.factor
    trials, variances = zip(*(independent_trials(part, table, padded) for part in parts), strict=True)
    if len(parts) > 1:
        by_cell = gradient(statistic.formula, padded.total_weight)
        slopes = [(by_cell * _direction(part, padded.total_weight)).sum(axis=0) for part in parts]
        factor = factor * statistic.influences.of_rows / (np.square(slopes) * variances).sum(axis=0)
    return [each / factor for each in trials]


def _direction(part: TableMetric, cells: Floats) -> Floats:
    """How the cells change as this proportion rises. Its hits gain, each by its size, and its misses lose."""
    inside, hit = (for_cells(marks(each), cells) for each in (part.denominator, part.numerator))
    trials = (inside * cells).sum(axis=0)
    gains, losses = (chosen * (cells + 1e-30 * trials) for chosen in (hit, inside - hit))
    direction: Floats = trials * (gains / gains.sum(axis=0) - losses / losses.sum(axis=0))
    return direction


def _of_ratio(statistic: Statistic, ratio: TableMetric, z: Any, exact: bool) -> Bounds:
    """The log method (Katz and others 1978; Woolf 1955), or MOVER where an empty cell leaves it no variance."""
    assert statistic.table is not None
    parts, of_odds = ratio.class_rates, len(ratio.numerator) > 1
    top, bottom = shares = [part.of_cells(statistic.table.total_weight) for part in parts]
    trials = _effective_trials(statistic, parts)
    terms = [1 / (p * (1 - p) * n) if of_odds else (1 - p) / (p * n) for p, n in zip(shares, trials, strict=True)]
    value, factor = top / bottom * ((1 - bottom) / (1 - top) if of_odds else 1), np.exp(z * np.sqrt(sum(terms)))
    by_log = (factor > 1) & (factor < np.inf) & (not exact)
    if by_log.all():
        return Bounds(value / factor, value * factor, "log")
    binomial = distributions.clopper_pearson if exact else distributions.wilson
    estimates = np.clip([(p, *binomial(p, n, z)) for p, n in zip(shares, trials, strict=True)], 0, 1)
    (top, top_low, top_high), (bottom, bottom_low, bottom_high) = estimates / (1 - estimates) if of_odds else estimates
    low = distributions.mover_ratio(top, top_low, bottom, bottom_high)
    high = 1 / distributions.mover_ratio(bottom, bottom_low, top, top_high)
    name = np.where(by_log, "log", "mover-exact" if exact else "mover")
    return Bounds(np.where(by_log, value / factor, low), np.where(by_log, value * factor, high), name)


def _through_a_ratio(statistic: Statistic, metric: TableMetric, ratio: TableMetric, z: Any, exact: bool) -> Bounds:
    """A predictive value at a given prevalence is a function of one likelihood ratio (Mercaldo and others 2007)."""
    found = _of_ratio(statistic, ratio, z, exact)
    bounds = np.array([found.low, found.high])
    # In a symmetric table whose rate in each class is r / (1 + r), the ratio is r.
    same, other = 1 / (1 + 1 / bounds), 1 / (1 + bounds)
    values = metric.of_cells((same, other, other, same) if "tp" in ratio.numerator else (other, same, same, other))
    return Bounds(values.min(axis=0), values.max(axis=0), "likelihood-ratio")
