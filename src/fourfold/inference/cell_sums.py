"""The variance of any function of a table's cells.

All rows of a cell have the same influence, the function's gradient. So the second moments of the units' cell totals
give the variance of every threshold metric without another look at the rows. Cells are the first axis of every array.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, summed
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.clusters import clusters_of
from fourfold.inference.moments import Moments
from fourfold.metrics.metric import Metric
from fourfold.metrics.tables import Cut, cell_numbers
from fourfold.metrics.threshold import Cells

Formula = Callable[[Any], Any]
"""A function of the cells."""

# A joint table of two models has eight cells. These give each one's cell in the model's table, and in the baseline's.
OWN = np.array([0, 1, 2, 3, 0, 1, 2, 3])
BASE = np.array([0, 1, 0, 1, 2, 3, 2, 3])
DISCORDANT = (OWN != BASE).astype(np.float64)
"""Marks the cells of the joint table in which the two models disagree."""


class CellSums(NamedTuple):
    """Sums for each cell, in the order of `cell_numbers`: the even cells hold positives and the odd ones negatives."""

    rows: Floats
    total_weight: Floats
    row_square: Floats
    """The sum of the rows' squared weights."""
    second: Floats
    """Over the units, the sum of T Tᵀ, where T holds a unit's total weight in each cell."""
    units: Any

    def classes(self) -> "CellSums":
        """The table whose two cells are the positives and the negatives."""
        rows, total_weight, row_square = (np.add.reduce(each.reshape(-1, 2, each.shape[-1])) for each in self[:3])
        second = np.add.reduce(self.second.reshape(len(self.rows) // 2, 2, -1, *rows.shape), (0, 2))
        return CellSums(rows, total_weight, row_square, second, self.units)

    def square(self, gradient: Floats) -> Any:
        """The sum over the units of the squares of their influences."""
        return np.maximum((gradient[:, None] * self.second * gradient).sum(axis=(0, 1)), 0)

    @np.errstate(all="ignore")
    def moments(self, gradient: Floats) -> Moments:
        """The third moment is that of independent rows of typical weight, scaled to the units' variance."""
        square, by_cell = self.square(gradient), gradient * gradient * self.row_square
        cube = np.nansum(by_cell * gradient * self.row_square / self.total_weight, axis=0)
        cube = cube * (square / by_cell.sum(axis=0)) ** 1.5
        return Moments(square, cube, by_cell[::2].sum(axis=0), by_cell[1::2].sum(axis=0))

    def effective_size(self) -> Any:
        """Kish's (ΣW)²/ΣW² over the units' total weights W: how many equal, independent rows they are worth."""
        return _kish(self.total_weight.sum(axis=0), self.second.sum(axis=(0, 1)))

    def effective_sizes(self) -> Floats:
        """Of a table whose two cells are the classes, the effective size of each."""
        return np.array([_kish(self.total_weight[side], self.second[side, side]) for side in (0, 1)])

    def by_class(self, values: Floats) -> Floats:
        """A value for each class, repeated for each of its cells."""
        return values[np.arange(len(self.rows)) % 2]

    def row_weights(self) -> Floats:
        """For each cell, the typical weight Σw²/Σw of a row of its class, or of any row if the class is empty."""
        sums = self.total_weight, self.row_square
        total, square = (np.array([it[::2].sum(axis=0), it[1::2].sum(axis=0)]) for it in sums)
        return self.by_class(np.where(total > 0, square, square[::-1]) / np.where(total > 0, total, total[::-1]))

    def missed_row_weights(self, weight_ratio: Any) -> Floats:
        """What a row that the sample missed would weigh in each cell.

        It looks like the other class's rows with the same flags, so it was sampled as they were. `weight_ratio` is the
        weight of a positive over that of a negative at like scores, and None without weights.
        """
        if weight_ratio is None:
            return np.ones(self.rows.shape)
        with np.errstate(all="ignore"):
            typical = np.where(self.total_weight > 0, self.row_square / self.total_weight, self.row_weights())
            ratios = np.array([weight_ratio, 1 / weight_ratio])
            weights: Floats = typical[np.arange(len(typical)) ^ 1] * self.by_class(ratios)
        return weights

    def padded(self, rows: Any, weights: Floats) -> "CellSums":
        """The table with so many more rows of these weights in each cell, each of them a unit by itself."""
        square = rows * weights**2
        total_weight, second = self.total_weight + rows * weights, self.second + _diagonal(square)
        return self._replace(total_weight=total_weight, row_square=self.row_square + square, second=second)

    def enlarged(self, times: float) -> "CellSums":
        """The sums as they would be with so many times the units, all like those seen."""
        return CellSums._make(times * each for each in self)

    def reweighted(self, factors: Floats) -> "CellSums":
        """The sums as they would be with so many times the rows in each cell. With clusters that is approximate."""
        rows, total_weight, row_square = (each * factors for each in self[:3])
        return CellSums(rows, total_weight, row_square, self.second * np.sqrt(factors[:, None] * factors), self.units)


class JointFormulas(NamedTuple):
    """One metric of the model and of the baseline, as functions of their joint table."""

    metric: Metric

    def own(self, cells: Any) -> Any:
        return self.metric.of_table(Cells(*(cells[cell] + cells[cell + 4] for cell in (0, 1, 2, 3))))

    def base(self, cells: Any) -> Any:
        return self.metric.of_table(Cells(*(cells[cell] + cells[cell + 2] for cell in (0, 1, 4, 5))))

    def difference(self, cells: Any) -> Any:
        return self.own(cells) - self.base(cells)


def tabulate(dataset: Dataset, cuts: tuple[Cut, ...], clustered: bool) -> CellSums:
    return tabulate_by(dataset, partial(cell_numbers, cuts=cuts), 2 << len(cuts), clustered)


def tabulate_by(dataset: Dataset, cell_of: Callable[[Rows], Array], cells: int, clustered: bool) -> CellSums:
    """The sums of any table, given the number of each row's cell."""
    if not clustered:
        rows, total_weight, square = summed(dataset.scan(partial(_row_sums, cell_of, cells)))
        return CellSums(rows, total_weight, square, _diagonal(square), rows.sum(axis=0))
    (rows, total_weight, square), sums = dataset.scan_clusters(partial(_sums_and_totals, cell_of, cells), _cluster_sums)
    return CellSums(rows, total_weight, square, sums[1:], sums[0, 0])


def gradient(formula: Formula, cells: Floats) -> Floats:
    """The derivative by each cell, exact to rounding, from a complex step (Squire and Trapp 1998)."""
    step = 1e-30 * cells.sum(axis=0)
    # One table for each cell, in which that cell alone has taken the step. The tables are the second axis.
    slopes: Floats = formula(cells[:, None] + _identity(len(cells), cells.ndim) * (1j * step)).imag / step
    return slopes


def for_cells(marks: Floats, cells: Floats) -> Floats:
    """One number for each cell, shaped so that it applies to every group."""
    return marks.reshape(-1, *[1] * (cells.ndim - 1))


@cache
def _identity(cells: int, axes: int) -> Floats:
    return np.eye(cells).reshape(cells, cells, *[1] * (axes - 1))


def _diagonal(values: Floats) -> Floats:
    return _identity(len(values), values.ndim) * values


def _kish(total_weight: Any, square: Any) -> Any:
    # The square of a weight below 1e-160 vanishes. Such rows are still worth one at the least.
    return np.where(square > 1e-300, total_weight * (total_weight / np.maximum(square, 1e-300)), total_weight > 0)[()]


def _row_sums(cell_of: Callable[[Rows], Array], cells: int, rows: Rows) -> Floats:
    totals = partial(rows.groups.tally, cell_of(rows), cells)
    counts, total_weight = totals(rows.count), rows.total_weight()
    if rows.weight is None or total_weight is None:
        return counts[None].repeat(3, axis=0)
    return np.array([counts, totals(total_weight), totals(total_weight * rows.weight)])


def _sums_and_totals(cell_of: Callable[[Rows], Array], cells: int, rows: Rows) -> tuple[Floats, Floats]:
    numbers = clusters_of(rows)
    clusters = int(numbers.max()) + 1
    places = cell_of(rows).astype(np.intp) * clusters + numbers
    totals = np.bincount(places, rows.total_weight(), cells * clusters).astype(np.float64, copy=False)
    return _row_sums(cell_of, cells, rows), totals.reshape(cells, clusters)


def _cluster_sums(totals: Floats, groups: Groups) -> Floats:
    """The number of clusters, and below it the sums of the products of their totals in each two cells."""
    return np.array([[groups.sizes] * len(totals), *(groups.dot(each, totals) for each in totals)], np.float64)
