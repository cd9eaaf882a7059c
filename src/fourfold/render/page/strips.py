"""The axis of a forest plot that is drawn in a table, one strip to a row."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fourfold.core.estimate import Estimate
from fourfold.render.document import TableCell, Value
from fourfold.render.forest import span


class Strip(NamedTuple):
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
