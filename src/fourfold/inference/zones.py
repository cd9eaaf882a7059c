"""The metrics of each zone of a score.

A zone has the 2×2 table of a model that flags just its rows. That table's precision is the zone's risk, and its LR+ is
the stratum-specific likelihood ratio (Peirce and Cornell 1993). So zones have the intervals of any table.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.core.arrays import Index
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.data.zones import Zoning
from fourfold.inference.cell_sums import CellSums, tabulate_by
from fourfold.inference.estimates import Estimates
from fourfold.inference.intervals import infer
from fourfold.inference.measure import measure
from fourfold.inference.missed import weight_ratio
from fourfold.inference.moments import Key
from fourfold.inference.passes import Task
from fourfold.inference.statistic import Statistic
from fourfold.inference.study import ModelSpec
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.tables import TableMetric, measure_tables


def measure_zones(
    dataset: Dataset, zoning: Zoning, metrics: Sequence[TableMetric], task: Task
) -> tuple[CellSums, list[Estimates]]:
    """The zones' tables and each metric's estimates, with the zones as the groups. `task` is the report's own."""
    design, method, zones = task.design, task.method, len(zoning.edges) + 1
    cells = tabulate_by(dataset, partial(_cells, zoning), 2 * zones, design.clustered)
    table, ratio = _each_against_the_rest(cells), None
    if design.folds or design.partial_truth or method.interval == "bootstrap":
        found = [_of_one_zone(dataset, zoning, zone, metrics, task) for zone in range(zones)]
        return table, list(map(Estimates.joined, zip(*found, strict=True)))
    if design.weighted:  # The zones are the bands of like scores, within which the classes' weights are compared.
        ratio = weight_ratio(np.reshape(cells[:2], (2, zones, 2, 1))).repeat(zones)
    model = Predictions(dataset)
    model.tables[None] = table.total_weight
    statistics = (
        Statistic(metric, each.value, each.why, design, table.classes(), table, weight_ratio=ratio)
        for metric, each in zip(metrics, measure_tables(metrics, model), strict=True)
    )
    return table, [infer(statistic, method) for statistic in statistics]


def _cells(zoning: Zoning, rows: Rows) -> Index:
    return 2 * zoning.numbers(rows) + ~rows.positive


def _each_against_the_rest(cells: CellSums) -> CellSums:
    """From the sums of each class in each zone, a 2×2 table for each zone."""
    inside = np.eye(len(cells.rows) // 2)
    # `parts[i, c, z]` is 1 if the given cell c is part of cell i in the table of zone z.
    parts = np.array([np.kron(flags, side[:, None]) for flags in (inside, 1 - inside) for side in np.eye(2)])
    rows, total_weight, row_square = (each[:, 0] @ parts for each in cells[:3])
    second = np.einsum("icz,jcz->ijz", parts, cells.second[..., 0] @ parts)
    return CellSums(rows, total_weight, row_square, second, cells.units.repeat(len(inside)))


def _of_one_zone(
    dataset: Dataset, zoning: Zoning, zone: int, metrics: Sequence[TableMetric], task: Task
) -> list[Estimates]:
    """For the rare designs, the zone joins the report's models, whose flags make the strata of a partial truth.

    A fold often has no row in some zone, so the folds of each repeat are taken together.
    """
    own = ModelSpec(zoning.names[zone], "pred", None, tuple(replace(each, pools_folds=True) for each in metrics))
    specs = [*(spec.wanting([]) for spec in task.specs), own]
    study = measure(dataset.derived(partial(_with_flags, zoning, zone)), specs, task.design, task.method)
    return [infer(study.statistics[Key(metric.name, len(task.specs))], task.method) for metric in metrics]


def _with_flags(zoning: Zoning, zone: int, rows: Rows) -> Rows:
    return replace(rows, predictions=(*rows.predictions, zoning.numbers(rows) == zone))
