"""What a forest plot needs, in a figure or in a table: a metric, a common scale, and the order of periods."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fourfold.core.estimate import Estimate
from fourfold.data.cuts import period_start
from fourfold.data.labels import MISSING_SEGMENT
from fourfold.metrics.names import find_metric
from fourfold.render.document import TableCell, Value
from fourfold.results.report import Report

_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def leading_metric(report: Report) -> str:
    """The report's leading metric, passing over those with no finite value and those, like AIC, with no interval."""
    names = report.metric_names
    ranked = [name for name in report.headline if name in names] + names
    finite = {name for model in report.models for name, one in model.metrics.items() if math.isfinite(one.value)}
    return next((name for name in ranked if name in finite and find_metric(name).smooth), ranked[0])


def period_numbers(report: Report, by: str) -> dict[str, int]:
    """Along a time axis, a number for each segment that rises by one with each period. Otherwise it is empty."""
    unit = report.data.periods.get(by)
    starts = {name: period_start(name) for name in report.segments[by] if unit and name != MISSING_SEGMENT}
    if unit is None or len(starts) < 2:
        return {}
    if unit in _DAYS:
        return {name: day.toordinal() // _DAYS[unit] for name, day in starts.items()}
    return {name: (12 * day.year + day.month - 1) // _MONTHS[unit] for name, day in starts.items()}


def span(estimates: Iterable[Estimate]) -> tuple[float, float]:
    """A range that holds every finite value and bound, with a margin."""
    ends = [end for one in estimates for end in (one.value, one.low, one.high) if end is not None]
    finite = [end for end in ends if math.isfinite(end)] or [0.0, 1.0]
    margin = (max(finite) - min(finite)) * 0.05 or 0.05
    return min(finite) - margin, max(finite) + margin


class Strip(NamedTuple):
    """The axis of a forest plot that is drawn in a table, one strip to a row."""

    low: float
    high: float

    def at(self, value: float | None) -> str | None:
        """The place of a value along the strip; None if it has none."""
        if value is None or not math.isfinite(value):
            return None
        return f"{min(max(100 * (value - self.low) / (self.high - self.low), 0), 100):.1f}%"

    @property
    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        return [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def axis_of(rows: Sequence[Sequence[TableCell]]) -> Strip:
    """An axis that holds every estimate and reference line of these rows."""
    found = [cell for row in rows for cell in row if isinstance(cell, Value)]
    lines = [Estimate(each.reference) for each in found if each.reference is not None]
    return Strip(*span([*(each.estimate for each in found), *lines]))
