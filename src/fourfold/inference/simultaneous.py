"""One-sided bounds of a threshold metric that hold at whichever threshold a search picks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.confusion import CELLS
from fourfold.inference import crossing
from fourfold.inference.cells import CellSums, gradient
from fourfold.inference.distributions import binomial_floor
from fourfold.metrics.metric import Metric
from fourfold.metrics.threshold import Cells

_TP, _FP, _FN, _TN = range(4)


def _directions(steps: int = 8) -> Floats:
    """Unit vectors over the eighth of a sphere in which all three parts are positive."""
    angles = (np.arange(steps) + 0.5) / steps * np.pi / 2
    around, up = (grid.ravel() for grid in np.meshgrid(angles, angles))
    return np.array([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)])[..., None]


_DIRECTIONS = _directions()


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

    @staticmethod
    def joined(parts: Sequence["Tables"]) -> "Tables":
        return Tables(*(np.concatenate(field, axis=1) for field in zip(*parts, strict=True) if field[0] is not None))


class Band(NamedTuple):
    """A lower or an upper bound of one metric at every threshold."""

    metric: Metric
    lower: bool
    row_weights: Floats
    """For each cell, the weight of a typical row of its class."""
    tail: float
    """The one-sided error rate of the bound at a single threshold."""
    inflation: float = 1.0
    """How many times as large the clusters make the variance."""

    def at(self, tables: Tables) -> Floats:
        if not self.metric.proportion:
            return self._combined(tables)
        hits, misses = _hits_and_misses(self.metric)
        return self._floor(tables, hits, misses) if self.lower else 1 - self._floor(tables, misses, hits)

    def formula(self, cells: Array) -> Array:
        value: Array = self.metric.of_table(Cells(*cells))
        return value

    def design_effect(self, table: CellSums, classes: CellSums) -> float:
        """The variance with clusters over that without. Each cell gains half a cluster that lies wholly within it."""
        slopes = gradient(self.formula, table.total_weight + self.row_weights / 2)
        cluster = np.tile(np.diag(classes.second) / classes.total_weight, 2)
        clustered = table.moments(slopes).square + slopes**2 @ cluster**2 / 2
        return float(clustered / (slopes**2 @ (table.row_square + cluster * self.row_weights / 2)))

    def _floor(self, tables: Tables, hits: list[int], misses: list[int]) -> Floats:
        """Clopper and Pearson's bound, with each side counted in rows of its own typical weight.

        Their bound reckons with one more miss than was seen. That row gets its class's weight, which is what
        protects a sample whose few heavy rows all happened to fall on the right side.
        """
        unseen = self.row_weights[misses].max() * self.inflation
        hit, miss = tables.total_weight[hits].sum(axis=0), tables.total_weight[misses].sum(axis=0) + unseen
        hit_square = tables.square[hits].sum(axis=0) * self.inflation
        hit_weight = np.divide(hit_square, hit, out=np.ones_like(hit), where=(hit > 0) & (hit_square > 0))
        miss_weight = (tables.square[misses].sum(axis=0) * self.inflation + unseen**2) / miss
        # Many tables share their counts, so each pair, held as one complex number, is worked out once.
        counts, pair = np.unique(hit / hit_weight + 1j * (miss / miss_weight), return_inverse=True)
        share = binomial_floor(counts.real, counts.real + counts.imag - 1, self.tail)[pair]
        floor: Floats = share * hit_weight / (share * hit_weight + (1 - share) * miss_weight)
        return floor

    def _combined(self, tables: Tables) -> Floats:
        """The worst value on the ellipsoid through the bounds of recall, specificity and prevalence."""
        rates_fall = self.lower == (self.metric.better == "higher")

        def moved(hits: list[int], misses: list[int], down: bool, steps: Floats) -> Floats:
            """A rate, moved by each of these shares of the way to its bound."""
            seen = tables.total_weight[hits].sum(axis=0) / tables.total_weight[hits + misses].sum(axis=0)
            limit = self._floor(tables, hits, misses) if down else 1 - self._floor(tables, misses, hits)
            share: Floats = seen + steps * (limit - seen)
            return share

        recall = moved([_TP], [_FN], rates_fall, _DIRECTIONS[0])
        specificity = moved([_TN], [_FP], rates_fall, _DIRECTIONS[1])
        values = []
        for down in (True, False):
            share = moved([_TP, _FN], [_FP, _TN], down, _DIRECTIONS[2])
            tp, tn = share * recall, (1 - share) * specificity
            values.append(self.metric.of_table(Cells(tp, 1 - share - tn, share - tp, tn)))
        worst: Floats = (np.min if self.lower else np.max)(values, axis=(0, 1))
        return worst


def band_for(metric: Metric, lower: bool, value: float, risk: float, classes: CellSums) -> Band:
    """The band that wrongly clears `value`, at any threshold at all, with a chance of at most `risk`."""
    pointwise = Band(metric, lower, np.tile(classes.row_weights(), 2), risk)
    if metric.better == "neither":
        # The share of rows flagged moves one way with the threshold, so only its one crossing of the value matters.
        return pointwise
    if not metric.proportion or len(metric.denominator) == len(CELLS):
        length = crossing.contour_length(pointwise.formula, value, classes.total_weight, classes.row_weights())
        return pointwise._replace(tail=crossing.tail_for_length(risk, length))
    (hit,), (miss,) = _hits_and_misses(metric)[:: 1 if lower else -1]
    hit, miss = hit % 2, miss % 2
    if hit == miss:
        # So does a rate within one class.
        return pointwise
    # No threshold can qualify with more misses than the whole class of the hits makes up for.
    share = max(value if lower else 1 - value, 1e-300)
    rows = max(classes.rows[hit], classes.rows[miss] * classes.total_weight[hit] / classes.total_weight[miss])
    misses = min(float(rows) * (1 - share) / share, classes.rows[miss])
    return pointwise._replace(tail=crossing.tail_for_walk(risk, misses))


def _hits_and_misses(proportion: Metric) -> tuple[list[int], list[int]]:
    hits = [CELLS.index(cell) for cell in proportion.numerator]
    return hits, [CELLS.index(cell) for cell in proportion.denominator if cell not in proportion.numerator]
