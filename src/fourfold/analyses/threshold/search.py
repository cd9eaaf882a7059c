"""Find the best of all the distinct scores.

One routine, `best_of_each`, searches any number of samples at once: a partition of the score axis, which hands back
only its own best threshold, or a batch of bootstrap resamples.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.analyses.requirements import Requirement
from fourfold.analyses.threshold.objective import ROUNDING, Objective
from fourfold.core.arrays import Floats, Index
from fourfold.core.groups import pick
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.inference.cells import CellSums, tabulate
from fourfold.inference.missed import weight_ratio
from fourfold.inference.simultaneous import Band, Tables, tail_for
from fourfold.metrics.partitions import Partition, Ranked
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.tables import Cut

_BOUNDS_AT_ONCE = 1024


class Selection(NamedTuple):
    """A threshold, with its one table."""

    threshold: float
    table: Tables
    bands: tuple[Band, ...]
    """Those that it cleared, one for each requirement, or none if the requirements were taken as observed."""

    def bounds(self) -> list[float]:
        return [band.at(self.table).item() for band in self.bands]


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


class Search(NamedTuple):
    """The first model of a dataset, ready to be searched for any objective. Both classes are present."""

    dataset: Dataset
    classes: CellSums
    weight_ratio: Any
    clustered: bool
    ranked: Ranked
    terms: Callable[[Rows], dict[str, Floats]]
    before: dict[str, Floats]
    """For each of the `terms`, its sums by class before each partition and, last, in all."""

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
        work = partial(_best_in_partition, objective, bands, self.terms, self.before)
        if not (found := [selection for selection in self.ranked.scan(work) if selection]):
            return None
        tables = Tables.joined([selection.table for selection in found])
        return found[_winners(objective, tables, np.zeros(len(found), np.intp)).item()]


def prepare_search(
    dataset: Dataset, classes: CellSums, weighted: bool, clustered: bool, objective: Objective
) -> Search:
    """Rank the rows. The search then serves every objective that has the same costs as this one."""
    model, terms = Predictions(dataset), partial(_terms, objective)
    totals = model.ranked.ranking.scan(partial(_totals, terms)) if weighted or objective.costs_by_row else [{}]
    before = {name: np.cumsum([np.zeros(2), *(each[name] for each in totals)], axis=0) for name in totals[0]}
    ratio = weight_ratio(model.weights_by_band()).item() if weighted else None
    return Search(dataset, classes, ratio, clustered, model.ranked, terms, before)


def best_of_each(objective: Objective, bands: tuple[Band, ...], sums: RunningSums) -> tuple[Index, Index]:
    """The samples in which a threshold qualifies, and the position of the best threshold in each."""
    sample, position = _candidates(sums, skip_dominated=objective.dislikes_errors)
    tables = sums.tables(sample, position)
    met = objective.met_as_observed(tables).nonzero()[0]
    if bands:
        met = met[_best_that_clear(objective, bands, tables.take(met), sample[met])]
    best = met[_winners(objective, tables.take(met), sample[met])]
    return sample[best], position[best]


def _best_in_partition(
    objective: Objective,
    bands: tuple[Band, ...],
    terms: Callable[[Rows], dict[str, Floats]],
    before: dict[str, Floats],
    partition: Partition,
) -> Selection | None:
    cuts = partition.cuts
    if not len(cuts.rows):
        return None
    flagged, totals = {"total_weight": np.array([cuts.tp, cuts.fp])}, {"total_weight": np.ravel(partition.totals)}
    for name, column in terms(partition.rows).items():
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


def _terms(objective: Objective, rows: Rows) -> dict[str, Floats]:
    """Each row's part in the tables of squared weights and of costs, under its class, where these are needed."""
    factors = {"square": rows.weight, "cost": objective.row_costs(rows)}
    total_weight = rows.total_weight()
    return {
        name: np.array([rows.positive, ~rows.positive]) * (factor if total_weight is None else factor * total_weight)
        for name, factor in factors.items()
        if factor is not None
    }


def _totals(terms: Callable[[Rows], dict[str, Floats]], _: int, rows: Rows) -> dict[str, Floats]:
    return {name: column.sum(axis=1) for name, column in terms(rows).items()}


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
        # Some metrics are undefined where every row is flagged, so a threshold that finds the last positive, as that
        # one does, dominates no other.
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
