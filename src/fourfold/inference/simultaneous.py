"""One-sided bounds of a threshold metric that hold at whichever threshold a search picks."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats, Index
from fourfold.core.confusion import CELLS
from fourfold.inference import crossing
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import binomial_floor
from fourfold.inference.missed import unit_weights
from fourfold.inference.statistic import Design, Statistic
from fourfold.metrics.metric import Metric
from fourfold.metrics.threshold import Cells

_TP, _FP, _FN, _TN = range(4)

# Unit vectors over the quarter of a sphere in which the first two parts are positive.
_AROUND, _UP = (np.mgrid[0:8, -8:8].reshape(2, -1, 1) + 0.5) * np.pi / 16
_DIRECTIONS = np.cos(_AROUND) * np.cos(_UP), np.sin(_AROUND) * np.cos(_UP), np.sin(_UP)


class Tables(NamedTuple):
    """Several 2×2 tables. The cells tp, fp, fn and tn lie along the first axis, and the tables along the second."""

    total_weight: Floats
    square: Floats
    """The sums of the rows' squared weights."""
    cost: Floats | None = None
    """Where each row has its own cost of an error, the weighted sums of those costs."""

    def map(self, change: Callable[[Floats], Floats]) -> "Tables":
        total_weight = change(self.total_weight)
        square = total_weight if self.square is self.total_weight else change(self.square)
        return Tables(total_weight, square, None if self.cost is None else change(self.cost))

    def take(self, at: Index) -> "Tables":
        return self.map(lambda cells: cells.take(at, axis=1))

    def missed_row_weights(self, weight_ratio: Any) -> Floats:
        sums = CellSums(self.total_weight, self.total_weight, self.square, self.square, None)
        return sums.missed_row_weights(None if weight_ratio is None else np.atleast_1d(weight_ratio))


class Band(NamedTuple):
    """A lower or an upper bound of one metric at every threshold."""

    metric: Metric
    lower: bool
    weight_ratio: Any
    """The weight of a positive over that of a negative at like scores, or None without weights."""
    tail: float
    """The one-sided error rate of the bound at a single threshold."""
    design_effect: float = 1.0
    df: float = math.inf
    unit_rows: Any = 1.0
    """For each cell, the rows of a missed unit. These last three allow for clusters."""

    def at(self, tables: Tables) -> Floats:
        if not self.metric.proportion:
            return self._on_ellipsoid(tables)
        hits, misses = _hits_and_misses(self.metric)
        return self._floor(tables, hits, misses) if self.lower else 1 - self._floor(tables, misses, hits)

    @np.errstate(all="ignore")
    def allowing_for(self, table: CellSums, classes: CellSums) -> "Band":
        """This band, widened as far as the clusters call for at the threshold of this table."""
        value, design = self.metric.of_table(Cells(*table.total_weight)), Design(clustered=True)
        statistic = Statistic(self.metric, value, None, design, classes, table, weight_ratio=self.weight_ratio)
        rows = unit_weights(statistic) / table.missed_row_weights(self.weight_ratio)
        return self._replace(
            design_effect=np.fmax(self.design_effect, statistic.design_effect.factor),
            df=np.fmin(self.df, statistic.design_effect.df),
            unit_rows=np.fmax(self.unit_rows, rows[:, None]),
        )

    def _floor(self, tables: Tables, hits: list[int], misses: list[int]) -> Floats:
        """Clopper and Pearson's bound, with each side counted in rows of its own typical weight (Fay and Feuer 1997).

        Their bound reckons with one more miss than was seen, and here that is a missed unit.
        """
        weight, square = tables.total_weight, tables.square * self.design_effect
        unit = (tables.missed_row_weights(self.weight_ratio) * self.unit_rows)[misses].max(axis=0)
        hit, hit_square, miss = weight[hits].sum(axis=0), square[hits].sum(axis=0), weight[misses].sum(axis=0) + unit
        hit_weight = np.divide(hit_square, hit, out=np.ones_like(hit), where=(hit > 0) & (hit_square > 0))
        miss_weight = (square[misses].sum(axis=0) + unit**2) / miss
        # Many tables share their counts, so each pair, held as one complex number, is worked out once.
        counts, pair = np.unique(hit / hit_weight + 1j * (miss / miss_weight), return_inverse=True)
        tail = special.ndtr(special.stdtrit(self.df, self.tail))
        share = binomial_floor(counts.real, counts.real + counts.imag - 1, tail)[pair]
        floor: Floats = share * hit_weight / (share * hit_weight + (1 - share) * miss_weight)
        return floor

    def _on_ellipsoid(self, tables: Tables) -> Floats:
        """The worst value on the ellipsoid through the bounds of recall, specificity and prevalence."""

        def moved(hits: list[int], misses: list[int], steps: Floats) -> Any:
            """A rate, moved by each of these shares of the way to its upper bound, or if negative to its lower."""
            seen = tables.total_weight[hits].sum(axis=0) / tables.total_weight[hits + misses].sum(axis=0)
            down = seen - self._floor(tables, hits, misses) if steps.min() < 0 else 0
            up = 1 - self._floor(tables, misses, hits) - seen if steps.max() > 0 else 0
            return seen + steps * np.where(steps < 0, down, up)

        sign = -1 if self.lower == (self.metric.better == "higher") else 1
        share = moved([_TP, _FN], [_FP, _TN], _DIRECTIONS[2])
        tp = share * moved([_TP], [_FN], sign * _DIRECTIONS[0])
        tn = (1 - share) * moved([_TN], [_FP], sign * _DIRECTIONS[1])
        values = self.metric.of_table(Cells(tp, 1 - share - tn, share - tp, tn))
        worst: Floats = values.min(axis=0) if self.lower else values.max(axis=0)
        return worst


def tail_for(metric: Metric, lower: bool, value: float, risk: float, classes: CellSums) -> float:
    """The tail at which a band wrongly clears `value`, at any threshold at all, with a chance of at most `risk`."""
    if metric.better == "neither":
        # The share of rows flagged moves one way with the threshold, so only its one crossing of the value matters.
        return risk
    if not metric.proportion or len(metric.denominator) == len(CELLS):
        length = crossing.contour_length(metric, value, classes.total_weight, classes.row_weights())
        return crossing.tail_for_length(risk, length)
    hit, miss = (cell % 2 for (cell,) in _hits_and_misses(metric)[:: 1 if lower else -1])
    if hit == miss:
        # So does a rate within one class.
        return risk
    # No threshold can qualify with more misses than the whole class of the hits makes up for. A miss may be as light
    # as a mean row of either class, as it is where high scores were sampled more densely.
    share = max(value if lower else 1 - value, 1e-300)
    rows = max(classes.rows[hit], classes.rows[miss] * classes.total_weight[hit] / classes.total_weight[miss])
    return crossing.tail_for_walk(risk, min(float(rows) * (1 - share) / share, classes.rows[miss]))


def _hits_and_misses(proportion: Metric) -> tuple[list[int], list[int]]:
    hits = [CELLS.index(cell) for cell in proportion.numerator]
    return hits, [CELLS.index(cell) for cell in proportion.denominator if cell not in proportion.numerator]
