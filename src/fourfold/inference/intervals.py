"""The interval of one metric of one model, without resampling."""

import math
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.core.confusion import CELLS
from fourfold.core.estimate import Estimate
from fourfold.inference import distributions
from fourfold.inference.cells import CellSums, gradient
from fourfold.inference.method import Method
from fourfold.inference.spread import Key, Spread, powers
from fourfold.inference.study import Measured, Study
from fourfold.metrics.catalogue import CATALOGUE, Metric
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message


class Bounds(NamedTuple):
    low: float
    high: float
    method: str


def estimate(study: Study, number: int, name: str, method: Method) -> Estimate:
    value, why = study.models[number].values[name]
    if why is not None:
        return Estimate(value, _why=why)
    if method.interval == "none":
        return Estimate(value, _why=Message("reasons.not-asked"))
    metric = CATALOGUE[name]
    if not metric.smooth:
        return Estimate(
            value, _why=Message("reasons.describes-the-fit" if metric.option else "reasons.needs-bootstrap")
        )
    if metric.family == "threshold":
        return settle(value, _of_table(study, study.models[number], metric, method), metric.low, metric.high)
    return settle(value, _of_rows(study, Key(name, number), value, method.level), metric.low, metric.high)


def settle(value: float, bounds: Bounds | Message, lowest: float, highest: float) -> Estimate:
    """Every interval lies within the range, holds the estimate and has width, or it is withheld."""
    if isinstance(bounds, Message):
        return Estimate(value, _why=bounds)
    low, high = min(max(bounds.low, lowest), value), max(min(bounds.high, highest), value)
    if not math.isfinite(high - low):
        return Estimate(value, _why=Message("reasons.unbounded"))
    if not high - low > 1e-14 * abs(value):
        return Estimate(value, _why=Message("reasons.no-variation"))
    return Estimate(value, float(low), float(high), bounds.method)


def around(metric: Metric, centre: float, reach: float, method: str) -> Bounds:
    """`centre ± reach`, carried to the metric's scale by the delta method and back."""
    if metric.scale == "linear":
        return Bounds(centre - reach, centre + reach, method)
    if metric.scale == "log":
        factor = math.exp(min(reach / centre, 700))
        return Bounds(centre / factor, centre * factor, method)
    width = metric.high - metric.low
    share = (centre - metric.low) / width
    factor = math.exp(min(reach / width / (share * (1 - share)), 700))
    low, high = share / (share + (1 - share) * factor), share / (share + (1 - share) / factor)
    return Bounds(metric.low + width * low, metric.low + width * high, method)


def marks(cells: tuple[str, ...]) -> Floats:
    return np.array([cell in cells for cell in CELLS], np.float64)


def with_half_rows(table: CellSums, slopes: Floats, halves: Floats) -> Spread:
    """The spread when each cell that `halves` marks gains a unit of half a row."""
    spread, added = table.spread(slopes), slopes * table.row_weights()
    return spread.plus(powers(added, halves / 2))


def _of_table(study: Study, model: Measured, metric: Metric, method: Method) -> Bounds | Message:
    table, level = model.table, method.level
    assert table is not None

    def formula(cells: Floats) -> Floats:
        value: Floats = metric.ratio(Cells(*cells), model.subject.parameters).value
        return value

    if study.design.plain and metric.proportion:
        hits, trials = (float(table.rows @ marks(cells)) for cells in (metric.numerator, metric.denominator))
        if method.interval == "exact":
            return Bounds(*distributions.clopper_pearson(hits, trials, level), "clopper-pearson")
        return Bounds(*distributions.wilson(hits, trials, level), "wilson")
    if study.design.plain and metric.scale == "log" and (value := model.values[metric.name].value) > 0:
        error = math.sqrt(table.spread(gradient(formula, table.mass)).square)
        if error > 1e-12 * value:
            return around(metric, value, distributions.critical_value(level) * error, "log")
    if table.units < 2:
        return Message("reasons.one-unit")
    smoothed = table.mass + table.row_weights() / 2
    spread = with_half_rows(table, gradient(formula, smoothed), np.ones(4))
    error, freedom = distributions.standard_error(spread, table.units)
    bounds = around(
        metric, float(formula(smoothed)), distributions.critical_value(level, freedom) * error, "linearized"
    )
    if not metric.proportion:
        return bounds
    sure = ((1 - level) / 2) ** (1 / table.effective_size(marks(metric.denominator)))
    return bounds._replace(low=min(bounds.low, sure), high=max(bounds.high, 1 - sure))


def _of_rows(study: Study, key: Key, value: float, level: float) -> Bounds | Message:
    metric, spread, (positives, negatives) = CATALOGUE[key.metric], study.spreads[key], study.classes.rows.tolist()
    sure = 1.0
    if metric.family == "ranking":
        if not negatives:
            return Message("reasons.no-negatives")
        # Were this share of the smaller class ranked at random, a sample without a single error would be rare.
        sure = ((1 - level) / 2) ** (1 / min(study.effective_sizes()))
        if value > 1 - 1e-15:
            return Bounds(sure, 1.0, "perfect-score")
        if key.metric == "roc_auc" and value < 1e-15:
            return Bounds(0.0, 1 - sure, "perfect-score")
    if study.classes.units < 2 or (metric.family == "ranking" and min(positives, negatives) < 2):
        return Message("reasons.one-unit")
    if not spread.square > (1e-14 * value) ** 2 + 1e-150 or not metric.low < value < metric.high:
        return Message("reasons.no-variation")
    if key.metric == "roc_auc" and study.design.plain:
        error = distributions.delong_error(spread, positives, negatives)
        return around(metric, value, distributions.critical_value(level) * error, "delong")
    error, freedom = distributions.standard_error(spread, study.classes.units)
    bounds = around(metric, value, distributions.critical_value(level, freedom) * error, "linearized")
    return bounds._replace(low=min(bounds.low, sure)) if metric.family == "ranking" else bounds
