"""The variance of any function of a table's cells.

All rows of a cell have the same influence, the function's gradient. So the moments of the units' cell totals give the
variance of every threshold metric, at any table, without another look at the rows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.inference.moments import Moments, powers
from fourfold.metrics.tables import Cut, cell_numbers

End = Literal[-1, 1]
ENDS: tuple[End, End] = (-1, 1)
"""The lower end of an interval, and the upper."""
Formula = Callable[[Any], Any]
"""A function of the cells along the first axis."""


class CellSums(NamedTuple):
    """Sums for each cell, in the order of `cell_numbers`."""

    rows: Floats
    total_weight: Floats
    row_square: Floats
    """The sum of the rows' squared weights."""
    second: Floats
    """Over the units, the sum of T Tᵀ, where T holds a unit's total weight in each cell."""
    third: Floats
    fourth: Floats
    """Likewise of (T⊗T)Tᵀ and (T⊗T)(T⊗T)ᵀ. Without clusters only their diagonals are not zero, and are kept."""
    units: int

    def moments(self, gradient: Floats) -> Moments:
        if self.fourth.ndim == 1:
            square = gradient * gradient
            sums = (
                self.second.diagonal().dot(square),
                self.third.dot(square * gradient),
                self.fourth.dot(square * square),
            )
        else:
            pairs = np.outer(gradient, gradient).ravel()
            sums = gradient @ self.second @ gradient, pairs @ self.third @ gradient, pairs @ self.fourth @ pairs
        return Moments(max(float(sums[0]), 0.0), float(sums[1]), max(float(sums[2]), 0.0))

    def effective_size(self, chosen: Floats) -> float:
        """(ΣW)²/ΣW² over the units' totals W in the cells marked 1: how many equal, independent rows they are worth."""
        return _effective_size(float(self.total_weight.dot(chosen)), float(chosen.dot(self.second).dot(chosen)))

    def effective_sizes(self) -> tuple[float, float]:
        """Of a table whose two cells are the classes, the effective size of each."""
        positives, negatives = map(_effective_size, self.total_weight.tolist(), self.second.diagonal().tolist())
        return positives, negatives

    def row_weights(self) -> Floats:
        """For each cell, the typical weight Σw²/Σw of a row of its class, or of any row if the class is empty."""
        square, total_weight = self.row_square.tolist(), self.total_weight.tolist()
        return self._by_class([sum(square[::2]), sum(square[1::2])], [sum(total_weight[::2]), sum(total_weight[1::2])])

    def unit_weights(self) -> Floats:
        """For each cell, the typical total weight in it of a unit, counting one more unit that falls into it whole.

        An empty cell says nothing of how many rows fail together, so there it is all that a unit has of the class.
        """
        classes = np.tile(np.eye(2), len(self.total_weight) // 2)
        whole = self._by_class(np.diag(classes @ self.second @ classes.T), classes @ self.total_weight)
        return np.maximum((np.diag(self.second) + whole**2) / (self.total_weight + whole), self.row_weights())

    def enlarged(self, times: float) -> "CellSums":
        """The sums as they would be with so many times the units, all like those seen."""
        return CellSums._make([*(times * each for each in self[:-1]), round(times * self.units)])

    def reweighted(self, factors: Floats) -> "CellSums":
        """The sums as they would be with so many times the rows in each cell. With clusters that is approximate."""
        third, fourth = (each * factors if each.ndim == 1 else each for each in (self.third, self.fourth))
        second = self.second * np.sqrt(np.outer(factors, factors))
        rows, total_weight, row_square = (each * factors for each in (self.rows, self.total_weight, self.row_square))
        return CellSums(rows, total_weight, row_square, second, third, fourth, self.units)

    def _by_class(self, square: Floats | list[float], total_weight: Floats | list[float]) -> Floats:
        weights = [
            square[side] / total_weight[side] if total_weight[side] else np.divide(sum(square), sum(total_weight))
            for side in (0, 1)
        ]
        return np.array(weights * (len(self.total_weight) // 2))


def _effective_size(total_weight: float, square: float) -> float:
    # The square of a weight below 1e-160 vanishes. Such rows are still worth one at the least.
    return total_weight * (total_weight / square) if square > 1e-300 else float(total_weight > 0)


class PseudoCounts(NamedTuple):
    """A table that gained, in each cell, `added` imagined units of that cell's weight."""

    table: CellSums
    added: Floats
    weights: Floats

    @classmethod
    def towards(cls, end: End, table: CellSums, formula: Formula) -> "PseudoCounts":
        """The table with one more unit in each cell that moves the formula towards this end."""
        weights = table.unit_weights()
        slopes = gradient(formula, table.total_weight + weights / 2)
        # The slope of a cell that plays no part is zero only to rounding.
        return cls(table, (end * slopes > 1e-12 * np.abs(slopes).max()).astype(np.float64), weights)

    @property
    def cells(self) -> Floats:
        return self.table.total_weight + self.added * self.weights

    def value(self, formula: Formula) -> float:
        return float(formula(self.cells.tolist()))

    def moments(self, formula: Formula) -> Moments:
        slopes = gradient(formula, self.cells)
        return self.table.moments(slopes).plus(powers(slopes * self.weights, self.added))


def tabulate(dataset: Dataset, cuts: tuple[Cut, ...], clustered: bool) -> CellSums:
    rows, total_weight, square, third, fourth = summed(dataset.scan(partial(_row_sums, cuts)))
    if not clustered:
        return CellSums(rows, total_weight, square, np.diag(square), third, fourth, int(sum(rows.tolist())))
    *moments, units = zip(*dataset.scan_clusters(partial(_cell_weights, cuts), _moments), strict=True)
    second, third, fourth = (np.sum(blocks, axis=0) for blocks in moments)
    return CellSums(rows, total_weight, square, second, third, fourth, sum(units))


def gradient(function: Formula, cells: Floats) -> Floats:
    """The derivative by each cell, exact to rounding, from a complex step (Squire and Trapp 1998).

    For so few cells, Python's own numbers are several times as quick as an array.
    """
    moved, slopes = cells.tolist(), []
    step = 1e-30 * sum(moved)
    for place, cell in enumerate(moved):
        moved[place] = complex(cell, step)
        slopes.append(function(moved).imag)
        moved[place] = cell
    found: Floats = np.array(slopes) / step
    return found


def _row_sums(cuts: tuple[Cut, ...], rows: Rows) -> Floats:
    numbers = cell_numbers(rows, cuts)

    def totals(weights: Floats | None) -> Floats:
        return rows.groups.tally(numbers, 2 << len(cuts), weights)[:, 0]

    counts, total_weight = totals(rows.count), rows.total_weight()
    if rows.weight is None or total_weight is None:
        return counts[None].repeat(5, axis=0)
    square = total_weight * rows.weight
    cube = square * rows.weight
    return np.array([counts, *map(totals, (total_weight, square, cube, cube * rows.weight))])


def _cell_weights(cuts: tuple[Cut, ...], rows: Rows) -> list[Floats]:
    numbers, total_weight = cell_numbers(rows, cuts), rows.total_weight()
    return [(numbers == cell) * (1.0 if total_weight is None else total_weight) for cell in range(2 << len(cuts))]


def _moments(totals: Floats, _: object) -> tuple[Any, Any, Any, Any]:
    cells, clusters = totals.shape
    pairs = (totals[:, None] * totals[None, :]).reshape(cells**2, clusters)
    return pairs.sum(axis=1).reshape(cells, cells), pairs @ totals.T, pairs @ pairs.T, clusters
