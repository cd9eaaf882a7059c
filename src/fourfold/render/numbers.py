"""Numbers as people read them, the same in the terminal, the figures and the page."""

import math

from fourfold.core.estimate import Estimate

DASH = "–"


def number(value: float | None, signed: bool = False) -> str:
    """Three decimals, with more where rounding would pass a value off as exactly 0 or 1."""
    if value is None or math.isnan(value):
        return DASH
    sign = "-" if value < 0 else "+" if signed and value > 0 else ""
    size = abs(value)
    if math.isinf(size):
        text = "∞"
    elif size >= 1e9 or 0 < size < 1e-5:
        text = f"{size:.1e}"
    elif size >= 100:
        text = f"{size:,.1f}"
    elif size >= 10:
        text = f"{size:.2f}"
    else:
        gap = size if size < 0.5 else 1 - size
        text = f"{size:.{3 if not 0 < gap < 0.001 else min(8, 1 - math.floor(math.log10(gap)))}f}"
    return sign + text


def interval(estimate: Estimate, signed: bool = False) -> str:
    """`[low, high]`, or nothing if there is no interval."""
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{number(estimate.low, signed)}, {number(estimate.high, signed)}]"


def count(value: float) -> str:
    """A count, or a sum of weights."""
    if value == int(value) and value < 1e16:
        return f"{int(value):,}"
    return f"{value:,.1f}" if 10 <= value < 1e16 else f"{value:.3g}"


def p_value(value: float | None) -> str:
    return DASH if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def level(value: float) -> str:
    """A confidence level, as in 95%."""
    return f"{100 * value:.10g}%"
