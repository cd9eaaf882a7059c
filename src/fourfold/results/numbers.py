"""Numbers as people read them, the same in sentences, tables and figures."""

import math
from decimal import Decimal

from fourfold.core.estimate import Estimate
from fourfold.wording import Message

DASH = "–"
_MOST_DECIMALS = 8


def number(value: float | None, signed: bool = False, decimals: int = 0) -> str:
    """Three decimals, with more where rounding would pass a value off as exactly 0 or 1, and at least `decimals`."""
    if value is None or math.isnan(value):
        return DASH
    sign = "-" if value < 0 else "+" if signed and value > 0 else ""
    size = abs(value)
    if math.isinf(size):
        return f"{sign}∞"
    if size >= 1e9 or 0 < size < 1e-5:
        return f"{sign}{size:.1e}"
    usual = 1 if size >= 100 else 2 if size >= 10 else _decimals(size, digits=1 if decimals else 2)
    return f"{sign}{size:,.{max(decimals, usual)}f}"


def value(estimate: Estimate, signed: bool = False) -> str:
    return number(_point(estimate), signed, _resolution(estimate))


def bounds(estimate: Estimate, signed: bool = False) -> tuple[str, str]:
    """A bound that is as good as 0 beside the value, such as 1e-39, is shown as 0. Likewise one as good as 1."""
    tiny = 1e-9 * abs(estimate.value) if math.isfinite(estimate.value) else 0

    def shown(end: float | None) -> str:
        if end is not None and abs(end) <= tiny:
            end = 0.0
        elif end is not None and abs(round(end, _MOST_DECIMALS)) == 1:
            end = round(end)
        return number(end, signed, _resolution(estimate))

    return shown(estimate.low), shown(estimate.high)


def interval(estimate: Estimate, signed: bool = False) -> str:
    """`[low, high]`, or nothing if there is no interval."""
    return "" if estimate.low is None else "[{}, {}]".format(*bounds(estimate, signed))


def percent(share: float) -> str:
    """One decimal, with more where rounding would pass a share off as 0% or 100%."""
    if math.isnan(share):
        return DASH
    return f"{100 * share:.1e}%" if 0 < share < 1e-7 else f"{Decimal(float(share)):.{_decimals(share) - 2}%}"


def hundredfold(text: str) -> str:
    """A formatted number's digits as a percentage, without the sign %, so that both ways of writing it round alike."""
    if not text[-1].isdigit():
        return text
    sign, notation = "+" * (text[0] == "+"), "e" if "e" in text else "f"
    return format(Decimal(text.replace(",", "")).scaleb(2), sign + notation)


def proportion(text: str) -> Message:
    """A formatted proportion, which clinical terms give as a percentage."""
    return Message("text.proportion", number=text, percent=hundredfold(text) + "%" * text[-1].isdigit())


def count(value: float) -> str:
    """A count, or a sum of weights."""
    if value < 1e16 and math.isclose(value, round(value), rel_tol=1e-14):
        return f"{round(value):,}"
    return f"{value:,.1f}" if 10 <= value < 1e16 else f"{value:.3g}"


def p_value(value: float | None) -> str:
    return DASH if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def level(value: float) -> str:
    """A confidence level, as in 95%."""
    return f"{100 * value:.10g}%"


def _point(estimate: Estimate) -> float:
    """A 0 or 1 inside the interval is no limit, so a value may be rounded to it, as an O/E of 0.99992 is to 1.000."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None or not math.isfinite(value):
        return value
    nearest = round(value)
    return float(nearest) if low < nearest < high and abs(value - nearest) < min(5e-4, (high - low) / 20) else value


def _decimals(size: float, digits: int = 2) -> int:
    """Three, or as many as show this many digits of the distance from 0 or 1. Beyond 1 it is no limit."""
    gap = round(min(size, 1 - size), 12)
    return min(_MOST_DECIMALS, digits - 1 - math.floor(math.log10(gap))) if 0 < gap < 0.001 else 3


def _resolution(estimate: Estimate) -> int:
    """The decimals that an estimate shares with its bounds. They keep a narrow interval from looking like a point."""
    if estimate.low is None or estimate.high is None or not 0 < estimate.high - estimate.low < math.inf:
        return 0
    needed = [_decimals(size, digits=1)] if 1e-5 <= (size := abs(_point(estimate))) < 10 else []
    return min(_MOST_DECIMALS, max([*needed, -math.floor(math.log10((estimate.high - estimate.low) / 2))]))
