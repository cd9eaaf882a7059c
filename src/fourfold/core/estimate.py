"""A number with its interval."""

import math
from dataclasses import dataclass, field
from typing import Literal

from fourfold.wording import Message


@dataclass(frozen=True, repr=False)
class Estimate:
    """A metric's value and interval.

    `value` is NaN when the metric is undefined and may be infinite. `low` and `high` are None where no honest
    interval exists. `method` names how the interval was made, and `reason` says why a value or an interval is lacking.
    """

    value: float
    low: float | None = None
    high: float | None = None
    method: str | None = None
    _why: Message | None = field(default=None, compare=False)

    @property
    def reason(self) -> str | None:
        """Why the value is undefined or infinite, or why it has no interval."""
        return None if self._why is None else str(self._why)

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        shown = {"value": self.value, "low": self.low, "high": self.high, "method": self.method, "reason": self.reason}
        return f"Estimate({', '.join(f'{name}={value!r}' for name, value in shown.items() if value is not None)})"


def why(estimate: Estimate) -> Message | None:
    """The reason, before it is put into a language."""
    return estimate._why


def status(value: float) -> Literal["ok", "undefined", "infinite"]:
    return "undefined" if math.isnan(value) else "infinite" if math.isinf(value) else "ok"
