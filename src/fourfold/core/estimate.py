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
        shown = {name: value for name, value in vars(self).items() if name != "_why"} | {"reason": self.reason}
        parts = (f"{name}={value!r}" for name, value in shown.items() if value is not None)
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, repr=False)
class PooledEstimate(Estimate):
    """The value in a typical centre, study or reader.

    `tau` is the standard deviation between them, on the scale on which they were pooled. The true value of a new one
    lies between `prediction_low` and `prediction_high`, at the same level. Each is None where no sound one exists.
    """

    tau: float | None = None
    prediction_low: float | None = None
    prediction_high: float | None = None


def spread(estimate: Estimate) -> dict[str, float | None]:
    """What a pooled estimate has beyond the others, by name."""
    return {name: value for name, value in vars(estimate).items() if name not in Estimate.__dataclass_fields__}


def why(estimate: Estimate) -> Message | None:
    """The reason, before it is put into a language."""
    return estimate._why


def status(value: float) -> Literal["ok", "undefined", "infinite"]:
    return "undefined" if math.isnan(value) else "infinite" if math.isinf(value) else "ok"
