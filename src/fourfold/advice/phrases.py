"""Numbers as they stand in a sentence."""

import math


def percent(share: float) -> str:
    """One decimal, with more where rounding would pass a share off as 0% or 100%."""
    return f"{100 * share:.{_decimals(share) - 2}f}%"


def figure(value: float) -> str:
    """Three decimals, with more where rounding would pass a value off as 0 or 1."""
    return "∞" if value == math.inf else f"{value:,.{1 if abs(value) >= 100 else _decimals(value)}f}"


def _decimals(value: float) -> int:
    gap = min(abs(value), abs(1 - value))
    return min(8, 1 - math.floor(math.log10(gap))) if 1e-12 < gap < 0.001 else 3
