"""What the text of one cell means: a number, a result beyond a limit of measurement, or a date.

Every option, format and engine reads by these patterns, which Python and Arrow both understand. Some cells have several
readings, such as 1,234 and 03/04/2025. `notation.py` chooses among them by the other cells of the column.
"""

import calendar
import math
import re
import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple

from fourfold.core.errors import refusal
from fourfold.wording import Option

NO_VALUE = ("na", "nan", "nat", "null", "none", ".")
"""What programs write for a missing number or date, in lower case."""
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
EXACT = 2**53
"""Below this, a float holds every whole number."""


def folded(text: str) -> str:
    """Text without its case, outer spaces and Unicode form, and with the minus sign as it is typed."""
    if text.isascii():
        return text.strip().lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip().replace("−", "-")


# Numbers

BOOLEANS = {"true": 1, "false": 0}
GROUP_MARK = {".": ",", ",": "."}
_FIRST_GROUP, _END = "[1-9][0-9]{0,2}", "(?:e[+-]?[0-9]{1,9}| ?%)?"
NUMBER = {
    mark: f"[+-]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_END}"
    f"|{_FIRST_GROUP}(?:[{group}][0-9]{{3}})+(?:[{mark}][0-9]*{_END})?"
    f"|{_FIRST_GROUP}(?:[ '’][0-9]{{3}})+(?:[{mark}][0-9]*)?{_END}"
    "|inf|infinity)"
    for mark, group in GROUP_MARK.items()
}
"""For each decimal mark, the ways to write a number in `folded` text."""
LIMIT_SIGNS = {
    -1: ("<=?|=<|≤|≦|⩽", "未満|以下|>=?|≥|≧"),
    1: (">=?|=>|≥|≧|⩾", "以上|超過|超え?|<=?|≤|≦"),
}
"""For each side, the signs before the number and those after it. Japanese laboratories also write 500< for >500."""
NO_DIGITS = "[²³¹¼-¾⁰-₉⅐-↉]"
"""Powers and fractions, which folding would turn into ordinary digits."""


def replacements(mark: str) -> list[tuple[str, str]]:
    """What makes a float's text of a `NUMBER`. 35% becomes 35e-2, which is rounded once, exactly as 0.35 is."""
    return [*((separator, "") for separator in (GROUP_MARK[mark], " ", "'", "’")), (mark, "."), ("%", "e-2")]


def as_number(label: Hashable, marks: str = ".,") -> float | Decimal | None:
    """The number that a label is, or spells with one of these decimal marks. Whole numbers stay exact.

    >>> as_number("1,00") == as_number("TRUE") == as_number("100%") == 1, as_number("1,234"), as_number("1,234", ".")
    (True, 1.234, Decimal('1234'))
    """
    if not isinstance(label, str):
        return label if isinstance(label, (int, float, Decimal)) else None
    text = folded(label)
    # On its own, 1,234 is read with the mark that it shows.
    for mark in sorted(marks, key=lambda mark: mark not in text):
        if re.fullmatch(NUMBER[mark], text) and not re.search(NO_DIGITS, label):
            for old, new in replacements(mark):
                text = text.replace(old, new)
            number = Decimal(text)
            return number if number == number.to_integral_value() and number.adjusted() < 300 else float(text)
    return BOOLEANS.get(text)


def typed_number(text: str) -> int | float | None:
    """The number in an option, which has no column to tell what 1,234 means."""
    number, with_point = as_number(text), as_number(text, ".")
    if number is None or with_point not in (None, number):
        return None
    if isinstance(number, Decimal):
        return int(number) if number.is_finite() else float(number)
    return number


def refuse_bare_number(text: str, option: Option) -> None:
    """Against a column of percentages, 50 is more likely meant as 50% than as 5000%."""
    if "%" not in folded(text) and 1 < abs(number := typed_number(text) or 0) < math.inf:
        raise refusal("cells.bare-number", option=option, number=f"{number:g}", hundredfold=f"{100 * number:g}")


class Limit(NamedTuple):
    """A limit of measurement, as in <0.1 or 500以上.

    All that is known of such a result is that it lies beyond every measured one. It is read as the float next to the
    limit, so that results at one limit tie and rank correctly, and metrics need know nothing about them.
    """

    value: float
    side: int
    """-1 for results below the value, and 1 for results above it."""

    @property
    def stand_in(self) -> float:
        return math.nextafter(self.value, self.side * math.inf)

    @property
    def number(self) -> str:
        return repr(self.value).removesuffix(".0")

    def __str__(self) -> str:
        return ("<" if self.side < 0 else ">") + self.number

    def hides(self, value: Any) -> Any:
        """Whether a value, or which of an array of them, cannot be ordered against the results at this limit."""
        return (self.side * value > self.side * self.value) & (value != self.stand_in)


def as_limit(text: object) -> Limit | None:
    """The limit that a text names, if it does.

    >>> as_limit("＜０．１"), as_limit("500以上"), as_limit("0.1")
    (Limit(value=0.1, side=-1), Limit(value=500.0, side=1), None)
    """
    for side, (before, after) in LIMIT_SIGNS.items():
        if isinstance(text, str) and (found := re.fullmatch(f"(?:{before})(.+)|(.+?)(?:{after})", folded(text))):
            value = typed_number(found[1] or found[2])
            if value is not None and math.isfinite(value):
                return Limit(float(value), side)
    return None


# Dates

ORDERS = ("yyyy-m-d", "yy-m-d", "d-m-y", "m-d-y")
CLOCK = "(?:[t,: ]+|日)(?:午[前後] ?)?[0-9]{1,2}[:時].*|([0-9])t[0-9]{4}.*"
"""The time that follows a date in `folded` text. Replacing it by its one group leaves the date."""

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?\(.{1,3}\)$")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)(?:[-/.月] ?(\d\d?)日?|月)?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})")
_SHORT_YEAR = re.compile(r"(\d\d?)[-/](\d\d?)[-/](\d\d)")
_DAY_BEFORE_NAME = re.compile(r"(?P<day>\d\d?)\.?[-/ ]?(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)")
_DAY_AFTER_NAME = re.compile(r"(?P<month>[a-z]{3,9})[-/. ]+(?:(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+)?(?P<year>\d{4})")
_TIME = re.compile(
    r"[t,: 日]*(?P<half>午[前後])? ?(?P<hour>\d\d?)[:時]?(?:(?P<minute>\d\d?)[:分]?(?P<second>\d\d?(?:[.,]\d+)?)?秒?)?"
    r" *(?P<meridiem>[ap]m)? *(?P<zone>z|utc|gmt|jst)? *(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?.*)?"
)
_ERAS = {"明治": 1868, "大正": 1912, "昭和": 1926, "平成": 1989, "令和": 2019}
_ERAS |= dict(zip("mtshr", _ERAS.values(), strict=True))
"""The first year of each Japanese era, by its name and by its letter."""
_ERA_YEAR = re.compile(
    r"^(明治|大正|昭和|平成|令和|[mtshr](?=[\d元]+(?:年|[-/.]\d+[-/.]\d))) ?(元|0?[1-9]|[1-6]\d)(?!\d)"
)
"""A letter needs a whole date or 年 after it, since T1.2 and H1-1 are more likely codes."""
_LAST_SHORT_YEAR = 68
"""As in POSIX, the year 68 is 2068, and 69 is 1969."""


def date_readings(text: str, *, needs_day: bool = False) -> dict[str, date]:
    """The day that `folded` text without its time spells, in each of the `ORDERS` that fits. A month has its first day.

    >>> list(date_readings("03/04/2025")), list(date_readings("13/04/2025")), len(date_readings("13-apr-2025"))
    (['d-m-y', 'm-d-y'], ['d-m-y'], 4)
    """
    text, parts = _without_era(_WEEKDAY.sub("", text)), dict[str, tuple[str | None, ...]]()
    if found := _YEAR_FIRST.fullmatch(text):
        parts["yyyy-m-d"] = found[1], found[2] or found[4], found[3] or found[5]
    elif found := _YEAR_LAST.fullmatch(text) or _SHORT_YEAR.fullmatch(text):
        parts = {"d-m-y": found.group(3, 2, 1), "m-d-y": found.group(3, 1, 2)}
        if len(found[1]) == len(found[3]):
            parts["yy-m-d"] = found.groups()
    elif found := _DAY_BEFORE_NAME.fullmatch(text) or _DAY_AFTER_NAME.fullmatch(text):
        months = [str(at) for at, name in enumerate(_MONTHS.split(), 1) if name.startswith(found["month"])]
        parts = dict.fromkeys(ORDERS if months else (), (found["year"], *months, found["day"]))
    days = {}
    for order, (year, month, day) in parts.items():
        if year and month and (day or not needs_day):
            century = 0 if len(year) == 4 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
            with suppress(ValueError):
                days[order] = date(century + int(year), int(month), int(day or 1))
    return days


def _without_era(text: str) -> str:
    return _ERA_YEAR.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1")) - 1), text)


def without_time(text: str) -> str:
    return re.sub(CLOCK, r"\1", folded(text))


def is_date(text: str) -> bool:
    return bool(date_readings(without_time(text)))


def with_time(day: date, text: str) -> datetime | None:
    """That day at the time which the text gives after its date, or at midnight. None if the time cannot be read."""
    midnight, rest = datetime(day.year, day.month, day.day), folded(text)[len(without_time(text)) :]
    if not (found := _TIME.fullmatch(rest)):
        return None if rest else midnight
    hour, minute, second = (float((it or "0").replace(",", ".")) for it in found.group("hour", "minute", "second"))
    if half := found["half"] or found["meridiem"]:
        hour = hour % 12 + 12 * (half in ("午後", "pm"))
    offset = timedelta(hours=int(found["hours"] or 9 * (found["zone"] == "jst")), minutes=int(found["minutes"] or 0))
    if hour > 24 or minute > 59 or second >= 61 or offset.days or day == date.max:
        return None
    zone = timezone(-offset if found["sign"] == "-" else offset) if found["zone"] or found["sign"] else None
    return midnight.replace(tzinfo=zone) + timedelta(hours=hour, minutes=minute, seconds=second)


class Span(NamedTuple):
    """A year, quarter, month or day, or one moment of a day."""

    first: date
    last: date
    moment: datetime | None = None


def as_span(text: str) -> Span | None:
    """The time that an option names, if that has one meaning.

    >>> str(as_span("2025-02").last), str(as_span("2025-Q2").first), as_span("03/04/2025")
    ('2025-02-28', '2025-04-01', None)
    """
    if found := re.fullmatch("([1-9][0-9]{3})(?:-?q([1-4])|年)?", _without_era(folded(text))):
        year, last_month = int(found[1]), 3 * int(found[2] or 4)
        return Span(date(year, last_month - 2 if found[2] else 1, 1), _end_of_month(date(year, last_month, 1)))
    written = without_time(text)
    if len(days := set(date_readings(written).values())) != 1:
        return None
    (day,) = days
    if written != folded(text):
        return Span(day, day, moment) if (moment := with_time(day, text)) else None
    return Span(day, day if date_readings(written, needs_day=True) else _end_of_month(day))


def _end_of_month(day: date) -> date:
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])
