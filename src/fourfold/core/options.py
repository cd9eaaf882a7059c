"""Checks of single option values."""

import math
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any

from fourfold.core.errors import refusal
from fourfold.wording import Message, Option


def number(option: str, value: Any, expected: str = "number", holds: Callable[[float], bool] | None = None) -> float:
    """`value` as a Python number. Integers stay exact. `expected` names the wording of what `holds` tests."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    # A NumPy number would overflow in its own type when compared with the limit.
    size: Any = abs(value.item() if hasattr(value, "item") else value) if is_number else math.nan
    usable = size < 2**1023 or size == math.inf
    if not usable or (holds and not holds(float(value))):
        raise refusal("options.bad-value", option=Option(option, value), expected=Message(f"options.must.{expected}"))
    return int(value) if isinstance(value, Integral) else float(value)


def fraction(option: str, value: Any) -> float:
    number(option, value, "fraction", lambda given: 0 < given < 1)
    # Any closer to 0 or 1, and rounding leaves little or nothing of 1 + value or 1 - value.
    return float(number(option, value, "away-from-ends", lambda given: 1e-12 <= given <= 1 - 1e-12))


def share(option: str, value: Any) -> float:
    return float(number(option, value, "share", lambda given: 0 <= given <= 1))


def positive(option: str, value: Any) -> float:
    number(option, value, "positive", lambda given: 0 < given < math.inf)
    return number(option, value, "moderate", lambda given: 1e-100 < given < 1e100)


def up_to_half(option: str, value: Any) -> float:
    return number(option, value, "clip", lambda given: 0 <= given <= 0.5)


def whole(option: str, value: Any) -> int:
    return int(number(option, value, "whole", lambda given: 0 <= given < math.inf and given.is_integer()))


def choice(option: str, value: Any, choices: Collection[str]) -> Any:
    if not isinstance(value, str) or value not in choices:
        expected = Message("options.must.choice", choices=list(choices))
        raise refusal("options.bad-value", option=Option(option, value), expected=expected)
    return value


def as_list(value: Any) -> list[Any]:
    """A repeatable option, which may be given once without a list."""
    return (
        [] if value is None else list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    )
