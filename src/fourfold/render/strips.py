"""A forest plot in characters, for the formats without figures. They are ASCII, so every terminal lines them up."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fourfold.advice.phrases import worded
from fourfold.core.estimate import Estimate, why
from fourfold.metrics.names import find_metric
from fourfold.render.document import Column, Styled, Table, Value, styled
from fourfold.render.phrasing import reading, span
from fourfold.render.screen import WIDTH
from fourfold.render.typeset import spoken, width
from fourfold.results import numbers
from fourfold.wording import Locale, Message

_MARKS = {"own": [*"--o-"], "pooled": [*"<=#>"], "range": [*"[~~]"]}
"""The left end of an interval, its middle, its value and its right end."""
_NARROWEST, _WIDEST = 16, 32
_NAME, _GAPS = 18, 6
"""The least room for the names, and that between the columns."""


def with_strips(table: Table, locale: Locale) -> Table:
    """A table of names, sizes and estimates, with those drawn beside it. The sizes give way if room is short."""
    (names, sizes, estimates), values = table.columns, values_of(table)
    (low, high), readings = axis_of(values), [reading(each, locale, "*1" * bool(why(each.estimate))) for each in values]
    longest = max(len(it.value) for it in readings) + max(width(str(it._replace(value=""))) for it in readings) + 1
    of_sizes = max(width(spoken(styled(cell).words, locale)) for cell in (sizes.header, *map(str, sizes.cells)))
    kept = [sizes] * ((room := WIDTH - _NAME - _GAPS - longest) - of_sizes >= _NARROWEST)
    size = min(max(room - of_sizes * len(kept), _NARROWEST), _WIDEST)

    def at(value: float) -> int:
        return round(min(max((value - low) / (high - low), 0), 1) * (size - 1))

    def strip(value: Value) -> Styled:
        (left, middle, point, right), estimate, line = _MARKS[value.mark], value.estimate, [" "] * size
        if value.reference is not None and math.isfinite(value.reference):
            line[at(value.reference)] = ":"
        if estimate.low is not None and estimate.high is not None:
            first, last = at(estimate.low), at(estimate.high)
            line[first:last] = [middle if it == " " else it for it in line[first:last]]
            line[first], line[last] = "<" if estimate.low < low else left, ">" if estimate.high > high else right
        if math.isfinite(estimate.value) and value.mark != "range":
            line[at(estimate.value)] = point
        return Styled("".join(line), "code")

    first, last = (worded(numbers.number(end, values[0].difference), str(values[0].metric)) for end in (low, high))
    strips = Column(Message("text.from-to", low=first, high=last), list(map(strip, values)))
    return replace(table, columns=[names, *kept, estimates, strips])


def values_of(table: Table) -> list[Value]:
    return [cell for cell in table.columns[-1].cells if isinstance(cell, Value)]


def axis_of(values: Sequence[Value]) -> tuple[float, float]:
    """It holds every value, the reference and the pooled interval. Others are cut where they would squeeze those."""
    reference = [Estimate(each.reference) for each in values if each.reference is not None]
    low, high = span(
        [*reference, *(it.estimate if it.mark == "pooled" else Estimate(it.estimate.value) for it in values)]
    )
    lowest, highest = span([*reference, *(each.estimate for each in values)])
    metric = find_metric(values[0].metric)
    floor, ceiling = (-math.inf, math.inf) if values[0].difference else (metric.low, metric.high)
    if metric.high == 1:  # No interval of a share is so long that it must be cut.
        low, high = lowest, highest
    return max(lowest, 2 * low - high, floor), min(highest, 2 * high - low, ceiling)
