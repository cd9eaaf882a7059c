"""Find the best of all the distinct scores.

One routine, `best_of_each`, searches any number of samples at once: a partition of the score axis, which hands back
only its own best threshold, or a batch of bootstrap resamples.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.analyses.threshold.objective import ROUNDING, Objective
from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.core.groups import concatenated, pick
from fourfold.data.cuts import shortest_between
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows, lowest_flagged
from fourfold.data.scale import Scale
from fourfold.inference.cell_sums import CellSums, tabulate
from fourfold.inference.missed import weight_ratio
from fourfold.inference.simultaneous import Band, Tables, tail_for
from fourfold.inference.statistic import Design
from fourfold.metrics.partitions import Cuts, Partition
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.tables import Cut

_BOUNDS_AT_ONCE = 1024
_AT_THE_ENDS = 20


class Selection(NamedTuple):
    """A threshold, with its one table."""

    threshold: float
    shortest: float
    """The number with the fewest digits that flags the same rows."""
    table: Tables
    bands: tuple[Band, ...]
    """Those that it cleared, one for each requirement, or none if the requirements were taken as observed."""

    def shown(self, scale: Scale) -> float:
        """The threshold as the reader is told it."""
        return self.shortest if scale.takes_any(self.threshold, self.shortest) else self.threshold


class Search:
    """The first model of a dataset, ranked. It serves every objective that has the same costs as the one given here."""

    def __init__(self, dataset: Dataset, design: Design, classes: CellSums, objective: Objective) -> None:
        model = Predictions(dataset)
        self.dataset, self.clustered, self.classes, self.ranked = dataset, design.clustered, classes, model.ranked
        self.weight_ratio = weight_ratio(model.weights_by_band()).item() if design.weighted else None
        has_terms = design.weighted or (objective.cost and objective.cost.by_row)
        totals = model.ranked.ranking.scan(partial(_totals, objective)) if has_terms else [{}]
        self.before = {name: np.cumsum([np.zeros((2, 1)), *(it[name] for it in totals)], axis=0) for name in totals[0]}
        """For each of the `row_terms`, its sums by class before each partition and, last, in all."""

    def best(self, objective: Objective) -> Selection | None:
        """The best threshold among those at which every requirement holds with its share of the confidence."""
        bands = tuple(self._bands(objective, 1 - objective.confidence)) if objective.confidence else ()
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

    def tables_at(self, objective: Objective, thresholds: Array) -> Tables:
        """The table at each of these falling scores."""
        parts = self.ranked.scan(partial(_tables_in_partition, objective, self.before, thresholds))
        return concatenated([tables for tables in parts if tables is not None])

    def _bands(self, objective: Objective, risk: float) -> Iterator[Band]:
        for each in objective.requirements:
            metric = each.metric.given(objective.parameters)
            tail = tail_for(metric, each.is_floor, each.bound, risk / len(objective.requirements), self.classes)
            yield Band(metric, each.is_floor, self.weight_ratio, tail)

    def _best_within(self, objective: Objective, bands: tuple[Band, ...]) -> Selection | None:
        work = partial(_best_in_partition, objective, bands, self.before)
        if not (found := [selection for selection in self.ranked.scan(work) if selection]):
            return None
        tables = concatenated([selection.table for selection in found])
        return found[_winners(objective, tables, np.zeros(len(found), np.intp)).item()]


class Profile(NamedTuple):
    """The tables at the stops of a sweep, from which a figure shows why a threshold was chosen."""

    objective: Objective
    tables: Tables
    selection: Selection | None

    def values(self, metric: str) -> Floats:
        return np.asarray(self.objective.value(metric, self.tables))

    def qualifies(self) -> Mask:
        """Where the requirements hold as surely as the selection needed them to."""
        if self.selection is None:
            return np.zeros(self.tables.total_weight.shape[1], np.bool_)
        met = self.objective.met_as_observed(self.tables)
        for requirement, band in zip(self.objective.requirements, self.selection.bands, strict=False):
            if len(at := np.flatnonzero(met)):
                met[at] = requirement.met_by(band.at(self.tables.take(at)))
        return met


def worth_trying(objective: Objective, tp: Floats, fp: Floats) -> Index:
    """Of some falling thresholds, those that can be the best: as a rule, only the corners of the ROC curve.

    Any other has a neighbour that finds more positives at no more false alarms, or as many at fewer. That fails at
    the ends, where the neighbour may flag no row or every row, and in a resample the ends lie a few rows further in.
    """
    kept = np.ones(len(tp), np.bool_)
    if objective.favours_fewer_errors:
        kept[:-_AT_THE_ENDS] = (fp[1:] > fp[:-1])[: 1 - _AT_THE_ENDS]
        kept[1:] &= tp[1:] > tp[:-1]
        kept[:_AT_THE_ENDS] = True
    return np.flatnonzero(kept)


def best_of_each(objective: Objective, bands: tuple[Band, ...], tables: Tables, samples: int = 1) -> Index:
    """The place of each sample's best table, if any qualifies. A sample is a run of tables at falling thresholds."""
    tp, fp, fn, tn = tables.total_weight > 0
    # A threshold counts only if it flags some row that the one before it does not.
    adds = (np.diff(tables.total_weight[:2].reshape(2, samples, -1), prepend=0) > 0).any(axis=0).ravel()
    met = np.flatnonzero(adds & (tp | fn) & (fp | tn) & objective.met_as_observed(tables))
    thresholds = len(tp) // samples
    if bands:
        met = met[_best_that_clear(objective, bands, tables.take(met), met // thresholds)]
    return met[_winners(objective, tables.take(met), met // thresholds)]


def _best_in_partition(
    objective: Objective, bands: tuple[Band, ...], before: dict[str, Floats], partition: Partition
) -> Selection | None:
    cuts = partition.cuts
    if not len(at := worth_trying(objective, cuts.tp, cuts.fp)):
        return None
    if not len(best := best_of_each(objective, bands, tables := _tables(objective, before, partition, cuts, at))):
        return None
    score, rows = cuts.threshold[at[best[0]]], cuts.rows[at[best[0]]]
    below = partition.score[rows] if rows < len(partition.score) else partition.prefix.next_score
    return Selection(_number(score), _shortest(score, below), tables.take(best), bands)


def _number(score: Any) -> float:
    # Adding zero turns -0.0 into 0.0.
    return float(score) + 0.0 if score.dtype.kind == "f" else int(score)


def _shortest(score: Any, below: Any) -> float:
    """Above the next score `below`, if there is one, and at most this score, both as it is and in the scores' type."""
    low, high = -np.inf if below is None else _number(below), _number(score)
    short = shortest_between(low, high)
    if not low < short <= high or not low < _number(lowest_flagged(score.dtype, [short])[0]) <= high:
        return high
    return int(short) if short.is_integer() and abs(short) < 1e16 else short


def _tables_in_partition(
    objective: Objective, before: dict[str, Floats], thresholds: Array, partition: Partition
) -> Tables | None:
    """At those of the thresholds whose last row lies here."""
    score, next_score = partition.score, partition.prefix.next_score
    own = thresholds[(thresholds <= score[0]) & (True if next_score is None else thresholds > next_score)]
    if not len(own):
        return None
    cuts = partition.cuts_at(len(score) - score[::-1].searchsorted(own) - 1)
    return _tables(objective, before, partition, cuts, np.arange(len(own)))


def _tables(objective: Objective, before: dict[str, Floats], partition: Partition, cuts: Cuts, at: Index) -> Tables:
    sums = {"total_weight": (np.array([cuts.tp[at], cuts.fp[at]]), np.reshape(partition.totals, (2, 1)))}
    for name, terms in row_terms(partition.rows, objective).items():
        flagged = terms.cumsum(axis=1).take(cuts.rows[at] - 1, axis=1)
        sums[name] = flagged + before[name][partition.number], before[name][-1]
    return tables_of(sums)


def row_terms(rows: Rows, objective: Objective) -> dict[str, Floats]:
    """Each row's part in the tables of squared weights and of costs, under its class, where these are needed."""
    total_weight, cost = rows.total_weight(), objective.cost
    costs = cost.at_stake(rows) if cost and cost.by_row else None
    return {
        name: np.array([rows.positive, ~rows.positive]) * (factor if total_weight is None else factor * total_weight)
        for name, factor in (("square", rows.weight), ("cost", costs))
        if factor is not None
    }


def _totals(objective: Objective, _: int, rows: Rows) -> dict[str, Floats]:
    return {name: it.sum(axis=1, keepdims=True) for name, it in row_terms(rows, objective).items()}


def tables_of(sums: dict[str, tuple[Floats, Floats]]) -> Tables:
    """From the fields of `Tables` as sums by class: over the flagged rows at each threshold, and over all the rows."""
    cells = {}
    for name, (flagged, totals) in sums.items():
        rest = totals - flagged
        # Sums of weights in another order leave a rounding error where a cell is in fact empty.
        rest[rest < np.minimum(ROUNDING * totals, 0.5)] = 0
        cells[name] = np.concatenate([flagged, rest]).reshape(4, -1)
    return Tables(cells["total_weight"], cells.get("square", cells["total_weight"]), cells.get("cost"))


def _best_that_clear(objective: Objective, bands: tuple[Band, ...], tables: Tables, sample: Index) -> Index:
    """The best tables of each sample that clear every band, and perhaps some others that do.

    Bounds are costly, so the tables are tried from the best down, until none is left that could match one which clears.
    """
    gain, cleared = objective.gain(tables), np.zeros(len(sample), np.bool_)
    to_match = np.full(sample.max(initial=0) + 1, -np.inf)
    # The samples take turns: first the best table of each, then the second best.
    place = np.arange(len(sample)) - sample.searchsorted(sample)
    waiting, size = np.lexsort((-gain, sample))[place.argsort(kind="stable")], len(to_match)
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
    return tied[np.diff(sample[tied], prepend=-1) > 0]


def _highest(values: Floats, sample: Index) -> Index:
    """Which values equal the highest of their sample, apart from rounding."""
    highest = np.full(sample.max(initial=0) + 1, -np.inf)
    np.maximum.at(highest, sample, values)
    return np.flatnonzero(values >= _less_rounding(highest)[sample])


def _less_rounding(values: Floats) -> Floats:
    return values - np.where(np.isfinite(values), ROUNDING * np.maximum(abs(values), 0.01), 0)
