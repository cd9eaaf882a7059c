"""Find the best of all the distinct scores.

One routine, `best_of_each`, searches any number of samples at once: a partition of the score axis, which hands back
only its own best threshold, or a batch of bootstrap resamples.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.analyses.requirements import Requirement
from fourfold.analyses.threshold.objective import ROUNDING, Objective
from fourfold.core.arrays import Floats, Index
from fourfold.core.groups import concatenated, pick
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.inference.cell_sums import CellSums, tabulate
from fourfold.inference.missed import weight_ratio
from fourfold.inference.simultaneous import Band, Tables, tail_for
from fourfold.inference.statistic import Design
from fourfold.metrics.partitions import Partition
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.tables import Cut

_BOUNDS_AT_ONCE = 1024


class Selection(NamedTuple):
    """A threshold, with its one table."""

    threshold: float
    table: Tables
    bands: tuple[Band, ...]
    """Those that it cleared, one for each requirement, or none if the requirements were taken as observed."""


class RunningSums(NamedTuple):
    """Sums over the positives and over the negatives, under the names of the fields of `Tables`."""

    flagged: dict[str, Floats]
    """By class, sample and falling threshold."""
    totals: dict[str, Floats]
    """By class and sample."""

    def tables(self, sample: Index, position: Index) -> Tables:
        cells = {
            name: _cells(sums[:, sample, position], self.totals[name].take(sample, axis=1))
            for name, sums in self.flagged.items()
        }
        return Tables(cells["total_weight"], cells.get("square", cells["total_weight"]), cells.get("cost"))


class Search:
    """The first model of a dataset, ranked. It serves every objective that has the same costs as the one given here."""

    def __init__(self, dataset: Dataset, design: Design, classes: CellSums, objective: Objective) -> None:
        model = Predictions(dataset)
        self.dataset, self.clustered, self.classes, self.ranked = dataset, design.clustered, classes, model.ranked
        self.weight_ratio = weight_ratio(model.weights_by_band()).item() if design.weighted else None
        has_terms = design.weighted or objective.costs_by_row
        totals = model.ranked.ranking.scan(partial(_totals, objective)) if has_terms else [{}]
        self.before = {name: np.cumsum([np.zeros(2), *(each[name] for each in totals)], axis=0) for name in totals[0]}
        """For each of the `row_terms`, its sums by class before each partition and, last, in all."""

    def best(self, objective: Objective) -> Selection | None:
        """The best threshold among those at which every requirement holds with its share of the confidence."""
        sure = objective.confidence
        bands = tuple(self._band(objective, each, sure) for each in objective.requirements if sure is not None)
        # What clusters do to a bound depends on the threshold, so the bands widen until the threshold which they
        # select also clears them with its own design effect.
        while (selection := self._best_within(objective, bands)) and bands and self.clustered:
            table = self.tabulate(selection.threshold, clustered=True)
            bands = tuple(band.allowing_for(table, self.classes) for band in bands)
            if len(_best_that_clear(objective, bands, selection.table, np.zeros(1, np.intp))):
                return selection._replace(bands=bands)
        return selection

    def tabulate(self, threshold: float, clustered: bool = False) -> CellSums:
        return pick(tabulate(self.dataset, (Cut(0, threshold),), clustered), 0)

    def _band(self, objective: Objective, requirement: Requirement, confidence: float) -> Band:
        metric, lower = requirement.metric.given(objective.parameters), requirement.is_floor
        tail = tail_for(metric, lower, requirement.bound, (1 - confidence) / len(objective.requirements), self.classes)
        return Band(metric, lower, self.weight_ratio, tail)

    def _best_within(self, objective: Objective, bands: tuple[Band, ...]) -> Selection | None:
        work = partial(_best_in_partition, objective, bands, self.before)
        if not (found := [selection for selection in self.ranked.scan(work) if selection]):
            return None
        tables = concatenated([selection.table for selection in found])
        return found[_winners(objective, tables, np.zeros(len(found), np.intp)).item()]


def best_of_each(objective: Objective, bands: tuple[Band, ...], sums: RunningSums) -> tuple[Index, Index]:
    """The samples in which a threshold qualifies, and the position of the best threshold in each."""
    sample, position = _candidates(sums, skip_dominated=objective.favours_fewer_errors)
    tables = sums.tables(sample, position)
    met = objective.met_as_observed(tables).nonzero()[0]
    if bands:
        met = met[_best_that_clear(objective, bands, tables.take(met), sample[met])]
    best = met[_winners(objective, tables.take(met), sample[met])]
    return sample[best], position[best]


def _best_in_partition(
    objective: Objective, bands: tuple[Band, ...], before: dict[str, Floats], partition: Partition
) -> Selection | None:
    cuts = partition.cuts
    if not len(cuts.rows):
        return None
    flagged, totals = {"total_weight": np.array([cuts.tp, cuts.fp])}, {"total_weight": np.ravel(partition.totals)}
    for name, column in row_terms(partition.rows, objective.row_costs(partition.rows)).items():
        flagged[name] = column.cumsum(axis=1).take(cuts.rows - 1, axis=1) + before[name][partition.number, :, None]
        totals[name] = before[name][-1]
    sums = RunningSums(*({name: array[:, None] for name, array in each.items()} for each in (flagged, totals)))
    sample, position = best_of_each(objective, bands, sums)
    if not len(position):
        return None
    score = cuts.threshold[position[0]]
    # Adding zero turns -0.0 into 0.0.
    threshold = float(score) + 0.0 if score.dtype.kind == "f" else int(score)
    return Selection(threshold, sums.tables(sample, position), bands)


def row_terms(rows: Rows, costs: Floats | None) -> dict[str, Floats]:
    """Each row's part in the tables of squared weights and of costs, under its class, where these are needed."""
    total_weight = rows.total_weight()
    return {
        name: np.array([rows.positive, ~rows.positive]) * (factor if total_weight is None else factor * total_weight)
        for name, factor in (("square", rows.weight), ("cost", costs))
        if factor is not None
    }


def _totals(objective: Objective, _: int, rows: Rows) -> dict[str, Floats]:
    return {name: column.sum(axis=1) for name, column in row_terms(rows, objective.row_costs(rows)).items()}


def _cells(flagged: Floats, totals: Floats) -> Floats:
    rest = totals - flagged
    # Sums of weights in another order leave a rounding error where a cell is in fact empty.
    rest[rest < np.minimum(ROUNDING * totals, 0.5)] = 0
    return np.concatenate([flagged, rest])


def _candidates(sums: RunningSums, skip_dominated: bool) -> tuple[Index, Index]:
    """The sample and position of each threshold that is worth a look.

    A threshold counts only in a sample that has a row with that score. It is dominated if its neighbour finds more
    positives at no more false alarms, or as many at fewer, which leaves the corners of the ROC curve.
    """
    flagged, totals = sums.flagged["total_weight"], sums.totals["total_weight"]
    adds = np.empty(flagged.shape, np.bool_)
    adds[..., :1], adds[..., 1:] = flagged[..., :1] > 0, flagged[..., 1:] > flagged[..., :-1]
    wanted = adds[0] | adds[1]
    if skip_dominated:
        highest = wanted.argmax(axis=1)
        wanted = adds[0]
        wanted[np.arange(len(wanted)), highest] = True
    wanted[totals.min(axis=0) == 0] = False
    sample, position = wanted.nonzero()
    if skip_dominated:
        fp = flagged[1][sample, position]
        # The threshold that finds the last positive may flag every row, where some metrics are undefined. So the one
        # before it is always kept.
        last = np.diff(sample, append=-1) != 0
        kept = last | np.roll(last, -1) | (np.roll(fp, -1) > fp)
        sample, position = sample[kept], position[kept]
    return sample, position


def _best_that_clear(objective: Objective, bands: tuple[Band, ...], tables: Tables, sample: Index) -> Index:
    """The best tables of each sample that clear every band, and perhaps some others that do.

    Bounds are costly, so the tables are tried from the best down, until none is left that could match one which clears.
    """
    gain = objective.gain(tables)
    place = np.arange(len(sample)) - sample.searchsorted(sample)
    waiting = np.lexsort((-gain, sample))[place.argsort(kind="stable")]
    cleared, to_match = np.zeros(len(sample), np.bool_), np.full(sample.max(initial=0) + 1, -np.inf)
    size = len(to_match)
    while len(waiting):
        tried, waiting, size = waiting[:size], waiting[size:], min(4 * size, _BOUNDS_AT_ONCE)
        for requirement, band in zip(objective.requirements, bands, strict=True):
            tried = tried[requirement.met_by(band.at(tables.take(tried)))]
        cleared[tried] = True
        np.maximum.at(to_match, sample[tried], _less_rounding(gain[tried]))
        waiting = waiting[gain[waiting] >= to_match[sample[waiting]]]
    return np.flatnonzero(cleared)


def _winners(objective: Objective, tables: Tables, sample: Index) -> Index:
    """In each sample the best table; of equals, that with the highest Youden's J; of those, the highest threshold."""
    tied = _highest(objective.gain(tables), sample)
    tied = tied[_highest(np.nan_to_num(objective.value("youden", tables.take(tied))), sample[tied])]
    return tied[_starts(sample[tied])]


def _highest(values: Floats, sample: Index) -> Index:
    """Which values equal the highest of their sample, apart from rounding."""
    starts = _starts(sample)
    least = _less_rounding(np.maximum.reduceat(values, starts))
    return np.flatnonzero(values >= least.repeat(np.diff(starts, append=len(values))))


def _less_rounding(values: Floats) -> Floats:
    return values - np.where(np.isfinite(values), ROUNDING * np.maximum(abs(values), 0.01), 0)


def _starts(sample: Index) -> Index:
    return np.flatnonzero(np.diff(sample, prepend=-1))
