"""Intervals of the metrics of one 2×2 table. All are made from binomial intervals.

A metric is a proportion, or is fixed by a few independent ones: as a rule the FPR, recall and the prevalence.
Weights and clusters enter as effective numbers of trials, which give the metric the variance that its design gives it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fourfold.inference import distributions
from fourfold.inference.cell_sums import CellSums, for_cells, gradient
from fourfold.inference.elementwise import anywhere, where
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.metrics.points import FPR
from fourfold.metrics.tables import TableMetric, marks
from fourfold.metrics.threshold import Cells


def bounds(statistic: Statistic, method: Method) -> Bounds:
    metric, exact = statistic.metric, method.exact
    assert isinstance(metric, TableMetric)
    z = distributions.critical_value(method.level, statistic.design_effect.df)
    if metric.through:
        return _through_a_ratio(statistic, metric, metric.through, z, exact)
    if metric.compares_classes:
        return _of_ratio(statistic, metric, z, exact)
    if not (metric.proportion or metric.components):
        return _of_rates(statistic, metric, z, exact)
    ((share, trials),) = effective_proportions(statistic, metric.components or [metric])
    ends = binomial(share, trials, z, exact)
    if metric.components:  # F1 is a function of the Jaccard index.
        low, high = (metric.of_cells((end, 1 - end, 0, 0)) for end in ends)
        return Bounds(low, high, "transformed" + "-exact" * exact)
    return Bounds(*ends, ("clopper-pearson" if exact else "wilson") + "-effective" * (not statistic.design.plain))


def binomial(share: Any, trials: Any, z: Any, exact: bool) -> distributions.Ends:
    return (distributions.clopper_pearson if exact else distributions.wilson)(share, trials, z)


def independent_trials(part: TableMetric, table: CellSums, padded: CellSums) -> tuple[Any, Any]:
    """How many equal rows a proportion's weighted rows are worth, and its variance, if the rows are independent."""
    hits, trials = part.hits_and_trials(padded.total_weight)
    inside, hit = (for_cells(marks(cells), padded.rows) for cells in (part.denominator, part.numerator))
    share = hits / trials
    variance = (((hit - share * inside) / trials) ** 2 * padded.row_square).sum(axis=0)
    return share * (1 - share) / variance * part.hits_and_trials(table.total_weight).denominator / trials, variance


def effective_proportions(statistic: Statistic, parts: Sequence[TableMetric]) -> list[tuple[Any, Any]]:
    """The value and the effective trials of each of the proportions that fix the metric.

    Weights and clusters can tie them together, so their trials are scaled to give the metric's own variance.
    """
    table = statistic.table
    assert table is not None
    cells = Cells(*table.total_weight)
    seen = [part.hits_and_trials(cells) for part in parts]
    if statistic.design.plain:
        return [(hits / trials, trials) for hits, trials in seen]
    padded, factor = statistic.padded, statistic.design_effect.factor
    trials, variances = zip(*(independent_trials(part, table, padded) for part in parts), strict=True)
    if len(parts) > 1:
        rates = np.array(FPR.rates(Cells(*padded.total_weight)))
        slopes = gradient(lambda each: statistic.formula(FPR.table(*each)), rates)
        # A ratio's two parts are recall and the FPR, or their complements.
        slopes = slopes if len(parts) == 3 else slopes[1::-1]
        factor = factor * statistic.influences.of_rows / (slopes**2 * variances).sum(axis=0)
    return [(share.value, each / factor) for share, each in zip(seen, trials, strict=True)]


def _of_rates(statistic: Statistic, metric: TableMetric, z: Any, exact: bool) -> Bounds:
    """Each of the three rates goes to its own bounds in turn. That of an absent class has none."""
    parts, moved = effective_proportions(statistic, FPR.proportions), []
    rates = [where(trials > 0, share, 0.5) for share, trials in parts]
    for at, (share, trials) in enumerate(parts):
        ends = ([*rates[:at], end, *rates[at + 1 :]] for end in binomial(share, trials, z, exact))
        low, high = (metric.of_table(FPR.table(*each)) for each in ends)
        moved.append((low, high))
    return Bounds(*distributions.mover(statistic.value, moved), "mover" + "-exact" * exact)


def _of_ratio(statistic: Statistic, ratio: TableMetric, z: Any, exact: bool) -> Bounds:
    """The log method (Katz and others 1978; Woolf 1955), or MOVER where an empty cell leaves it no variance."""
    parts, of_odds = effective_proportions(statistic, ratio.class_rates), len(ratio.numerator) > 1
    (top, _), (bottom, _) = parts
    variance = sum(1 / (p * (1 - p) * n) if of_odds else (1 - p) / (p * n) for p, n in parts)
    value = top / bottom * ((1 - bottom) / (1 - top) if of_odds else 1)
    factor = distributions.factor_of(z * variance**0.5)
    by_mover = (factor <= 1) | (factor == np.inf) | (factor != factor) | exact
    if not anywhere(by_mover):
        return Bounds(value / factor, value * factor, "log")
    estimates = np.clip([(p, *binomial(p, n, z, exact)) for p, n in parts], 0, 1)
    (top, top_low, top_high), (bottom, bottom_low, bottom_high) = estimates / (1 - estimates) if of_odds else estimates
    low = distributions.mover_ratio(top, top_low, bottom, bottom_high)
    high = 1 / distributions.mover_ratio(bottom, bottom_low, top, top_high)
    name = where(by_mover, "mover" + "-exact" * exact, "log")
    return Bounds(where(by_mover, low, value / factor), where(by_mover, high, value * factor), name)


def _through_a_ratio(statistic: Statistic, metric: TableMetric, ratio: TableMetric, z: Any, exact: bool) -> Bounds:
    """A predictive value at a given prevalence is a function of one likelihood ratio (Mercaldo and others 2007)."""
    bounds = np.array(_of_ratio(statistic, ratio, z, exact)[:2])
    # In a symmetric table whose rate in each class is r / (1 + r), the ratio is r.
    same, other = 1 / (1 + 1 / bounds), 1 / (1 + bounds)
    values = metric.of_cells((same, other, other, same) if "tp" in ratio.numerator else (other, same, same, other))
    return Bounds(values.min(axis=0), values.max(axis=0), "likelihood-ratio")
