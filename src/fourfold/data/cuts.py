"""Cut numbers into ranges and dates into periods, as in `age:40,65`, `age:q4` and `time:week`."""

import datetime
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fourfold.core.arrays import Array, Floats
from fourfold.core.errors import refusal
from fourfold.data.cells import folded, typed_number
from fourfold.data.labels import MAX_SEGMENTS, spell
from fourfold.wording import Option

PERIODS = ("day", "week", "month", "quarter", "year")
_TOLERANCE = 0.02
"""Unless values tie, a quantile's edge misses its place by at most this share of a group, so that it can be short."""


class Ranges(NamedTuple):
    """Ranges of numbers between rising edges. Each edge belongs to the range above it."""

    edges: tuple[float, ...]
    written: tuple[str, ...] = ()
    """The edges as the user typed them."""

    def names(self) -> list[str]:
        return range_names([spell(edge) if abs(edge) < 1e16 else str(edge) for edge in self.edges])


def range_names(edges: Sequence[str]) -> list[str]:
    return [f"<{edges[0]}", *(f"[{low},{high})" for low, high in itertools.pairwise(edges)), f">={edges[-1]}"]


class Quantiles(NamedTuple):
    """Ranges of about equal size, whose edges are not yet known."""

    groups: int


class Period(NamedTuple):
    unit: str
    since: datetime.date = datetime.date.min
    """All earlier days make one period, which is named as the one before that of this day."""

    @property
    def needs_day(self) -> bool:
        return self.unit in ("day", "week") or self.since.day > 1

    def start(self, day: datetime.date) -> datetime.date:
        """The first day of the period that holds this one. Weeks start on Monday."""
        if day < self.since:
            return Period(self.unit).start(self.start(self.since) - datetime.timedelta(1))
        if self.unit in ("day", "week"):
            return day - datetime.timedelta(day.weekday() * (self.unit == "week"))
        months = {"month": 1, "quarter": 3, "year": 12}[self.unit]
        return datetime.date(day.year, day.month - (day.month - 1) % months, 1)

    def after(self, start: datetime.date) -> datetime.date:
        """The first day of the next period."""
        longest = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}[self.unit]
        return Period(self.unit).start(start + datetime.timedelta(longest))

    def name(self, start: datetime.date) -> str:
        """Names sort in the order of time."""
        if self.unit == "quarter":
            return f"{start.year:04}-Q{(start.month + 2) // 3}"
        return start.isoformat()[: {"year": 4, "month": 7}.get(self.unit, 10)]


Cut: TypeAlias = Ranges | Quantiles | Period


def period_start(name: str) -> datetime.date:
    """The first day of the period that has this name."""
    year, month, day = [*name.split("-"), "1", "1"][:3]
    return datetime.date(int(year), 3 * int(month[1:]) - 2 if month.startswith("Q") else int(month), int(day))


def parse_cut(text: str, option: Option) -> Cut:
    """What follows the colon in `by` or `cluster`."""
    word = folded(text)
    if word in PERIODS:
        return Period(word)
    if option.name == "cluster":
        raise refusal("grouping.bad-period", option=option, periods=list(PERIODS))
    if re.fullmatch("q[0-9]{1,4}", word) and 2 <= int(word[1:]) <= MAX_SEGMENTS:
        return Quantiles(int(word[1:]))
    written = tuple(edge.strip() for edge in re.split("[,、]", word))
    edges = tuple(float(edge) for edge in map(typed_number, written) if edge is not None)
    if len(edges) < len(written):
        raise refusal("grouping.bad-cut", option=option, periods=list(PERIODS))
    if not all(low < high for low, high in itertools.pairwise([-math.inf, *edges, math.inf])):
        raise refusal("grouping.edges-not-rising", option=option)
    return Ranges(edges, written)


class Histogram(NamedTuple):
    """Numbers grouped by their leading digits, in rising order."""

    keys: Floats
    rows: Floats
    least: Array
    most: Array

    def merged(self, *others: "Histogram") -> "Histogram":
        keys, rows, least, most = map(np.concatenate, zip(self, *others, strict=True))
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        totals = zip((np.add, np.minimum, np.maximum), (rows, least, most), strict=True)
        return Histogram(distinct, *(total.reduceat(column[order], starts) for total, column in totals))

    def pick(self, chosen: Array) -> "Histogram":
        return Histogram(*(column[chosen] for column in self))


def quantile_ranges(scan: Callable[[Callable[[Array, Floats], Histogram]], Iterable[Histogram]], groups: int) -> Ranges:
    """Ranges with about equally many rows. `scan` applies a function to each block's numbers and their counts.

    The numbers are counted by their first three digits, and then by three more wherever an edge falls among too many.
    That takes little memory, and gives the same edges however the rows are divided into blocks.
    """
    bins = reduce(Histogram.merged, scan(partial(histogram, 3, None)))
    if not len(bins.keys):
        return Ranges((0.0,))
    size = bins.rows.sum() / groups
    targets = size * np.arange(1, groups)
    for digits in (6, 9, 12, 15):
        coarse = np.isin(np.arange(len(bins.keys)), np.searchsorted(bins.rows.cumsum(), targets))
        coarse &= (bins.rows > _TOLERANCE * size) & (bins.least < bins.most)
        if not coarse.any():
            break
        bins = reduce(Histogram.merged, scan(partial(histogram, digits, bins.pick(coarse))), bins.pick(~coarse))
    below = bins.rows.cumsum()[:-1]
    gaps = sorted({int(np.abs(below - target).argmin()) for target in targets}) if len(below) else []
    edges = [shortest_between(bins.most[gap], bins.least[gap + 1]) for gap in gaps]
    return Ranges(tuple(edges) or (float(str(bins.least[0])),))


def histogram(digits: int, within: Histogram | None, values: Array, rows: Floats) -> Histogram:
    """Total `rows` by so many leading digits of the values, of all or of those within the bins of a coarser one."""
    if within is not None:
        at = np.searchsorted(within.least, values, "right") - 1
        inside = (at >= 0) & (values <= within.most[at])
        values, rows = values[inside], rows[inside]
    numbers = values.astype(np.float64)
    with np.errstate(all="ignore"):
        unit = 10.0 ** (np.floor(np.log10(np.abs(numbers))) + 1 - digits)
        keys = np.floor(numbers / unit * (1 + np.sign(numbers) * 1e-15)) * unit
    # Zero and infinity have no leading digits, and are bins of their own.
    return Histogram(np.where(np.isfinite(keys), keys, numbers), rows, values, values).merged()


def shortest_between(low: Any, high: Any) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    below, above = Decimal(str(low)), Decimal(str(high))
    rounded = (Context(digits, ROUND_FLOOR).plus(above) for digits in range(1, 20))
    return float(next((edge for edge in rounded if edge > below), above))
