"""The estimates of one statistic in many groups, as columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.estimate import Estimate


class Estimates(NamedTuple):
    """`value`, `low` and `high` have an entry for each group. Each of the others has too, or holds for all groups."""

    value: Any
    low: Any
    high: Any
    """NaN where there is no interval."""
    method: Any
    why: Any
    p_value: Any
    """For a difference, of the test that it is zero, and otherwise NaN."""
    same: Any
    """The two models of a difference agree on every row, as far as the metric can see."""

    @classmethod
    def joined(cls, batches: Sequence["Estimates"]) -> "Estimates":
        """The groups of several batches, each column with an entry for every group."""
        ends = np.cumsum([0, *(np.size(batch.value) for batch in batches)]).tolist()
        columns = [np.empty(ends[-1], kind) for kind in (float, float, float, object, object, float, bool)]
        for batch, start, stop in zip(batches, ends, ends[1:], strict=False):
            for column, values in zip(columns, batch, strict=True):
                column[start:stop] = values
        return cls(*columns)

    def estimate(self, group: int = 0) -> Estimate:
        value, low, high, method, why = (_entry(column, group) for column in self[:5])
        return Estimate(value, low, high, method, why) if low == low else Estimate(value, _why=why)

    def test(self, group: int = 0) -> tuple[float | None, bool]:
        """The p-value if there is one, and whether the models are the same."""
        p_value = _entry(self.p_value, group)
        return p_value if p_value == p_value else None, _entry(self.same, group)


def _entry(column: Any, group: int) -> Any:
    if isinstance(column, float):  # NumPy's own floats are among them.
        return float(column)
    return column.item(group if column.ndim else 0) if hasattr(column, "item") else column
