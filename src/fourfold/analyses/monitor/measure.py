"""Measure each period: its predictions from all its rows, and the other metrics from those that have a truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.analyses.inputs import Cohort
from fourfold.analyses.monitor.logs import keep
from fourfold.analyses.requirements import PSI
from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.core.errors import InputError
from fourfold.core.groups import concatenated
from fourfold.data.dataset import Dataset
from fourfold.data.rows import ColumnKey, Rows, lowest_flagged
from fourfold.data.scale import AS_GIVEN
from fourfold.data.zones import Zoning
from fourfold.engines.memory import each_group
from fourfold.inference.cell_sums import tabulate_by
from fourfold.inference.estimates import Estimates, gathered
from fourfold.inference.intervals import infer
from fourfold.inference.measure import measure_batch
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning, split
from fourfold.inference.stability import Histograms
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.study import ModelSpec
from fourfold.inference.verification import covariates_of
from fourfold.metrics.names import in_order
from fourfold.wording import Message

ENOUGH_LABELS = 0.95
"""A period with a smaller share is not judged on its labels, since those that come first are seldom typical."""
WITHOUT_TRUTH = "flag_rate"
"""The one metric of the catalogue that needs none."""
_PERIOD, _BINS = ColumnKey("by"), 10
_METHOD = Method("conservative")


class Series(NamedTuple):
    """One metric over the periods."""

    why: Array
    """For each period that was not measured, the reason."""
    places: Sequence[Index] = ()
    statistics: Sequence[Statistic] = ()
    """Those of the periods at each of the `places`."""
    correlation: Floats | None = None
    """With clusters, between the periods' estimates."""

    def estimates(self, method: Method) -> Estimates:
        unmeasured = Estimates(np.nan, np.nan, np.nan, None, self.why, np.nan, False)
        found = [infer(statistic, method) for statistic in self.statistics]
        return gathered(len(self.why), [slice(None), *self.places], [unmeasured, *found])


class Measured(NamedTuple):
    """The last axis of every array is that of the periods."""

    histograms: Histograms
    labelled: Floats
    positives: Floats
    series: dict[str, Series]
    clustered: bool = False

    def estimates(self, level: float) -> dict[str, Estimates]:
        """Each period by itself, with the gate's bounds."""
        return {name: self.series[name].estimates(Method("conservative", level)) for name in in_order(self.series)}


def needs_truth(metric: str) -> bool:
    return metric not in (PSI.name, WITHOUT_TRUTH)


def bin_edges(reference: Cohort) -> tuple[float, ...]:
    """The deciles of its scores, or fewer edges where they tie. Labels have a bin for each class."""
    if reference.setup.models[0].kind == "pred":
        return (1.0,)
    edges = Zoning(0, AS_GIVEN).equal(reference.dataset, _BINS).edges
    extremes = np.ravel(reference.dataset.scan(lambda rows: (rows.predictions[0].min(), rows.predictions[0].max())))
    # A single score gets a bin of its own, so that a shift shows whichever way it goes.
    return edges if extremes.min() < extremes.max() else (*edges, float(np.nextafter(np.float32(edges[0]), np.inf)))


def measure_periods(
    cohort: Cohort | None, count: int, spec: ModelSpec, edges: Sequence[float], judged: Sequence[str]
) -> Measured:
    """`spec` has its threshold on the inner axis. The metrics that are `judged` will be joined over windows."""
    histograms, (labelled, positives) = Histograms.empty(len(edges) + 1, count), np.zeros((2, count))
    why = np.full(count, Message("monitor.waiting.no-rows"), object)
    series = dict.fromkeys(spec.names, Series(why))
    if cohort is None:
        return Measured(histograms, labelled, positives, series)
    dataset, design, options = cohort.dataset, cohort.setup.design, cohort.setup.options
    for places, counted in dataset.split(_PERIOD, count, partial(_count, edges, design.clustered)):
        for whole, part in zip((*histograms, labelled, positives), counted, strict=True):
            whole[..., places] = part
    if options["unmatched"] is not None:
        # If the table that lists one class has no row of a period, its feed may have stopped.
        labelled *= (positives > 0) & (positives < labelled)
    measure = partial(_measure, count=count, design=design._replace(partial_truth=False), judged=judged)
    if flags := [metric for metric in spec.metrics if metric.name == WITHOUT_TRUTH]:
        series |= measure(dataset.derived(_without_truth), spec.wanting(flags), why)
    spec, why = spec.wanting([metric for metric in spec.metrics if metric not in flags]), why.copy()
    enough = labelled > 0 if design.partial_truth else labelled / histograms.rows >= ENOUGH_LABELS
    for at in np.flatnonzero(histograms.rows):
        why[at] = _lack_of_labels(labelled[at], options["unmatched"])
    if not (enough.any() and spec.metrics):
        series |= dict.fromkeys(spec.names, Series(why))
    elif design.partial_truth:
        series |= _measure_partial(dataset.derived(partial(_of_periods, enough)), spec, why, design)
    else:
        series |= measure(dataset.derived(partial(_labelled, enough)), spec, why)
    return Measured(histograms, labelled, positives, series, design.clustered)


def _lack_of_labels(labelled: float, unmatched: Any) -> Message:
    if labelled:
        return Message("monitor.waiting.few-labels", needed=f"{ENOUGH_LABELS:.0%}")
    return Message("monitor.waiting.no-labels" if unmatched is None else "monitor.waiting.none-listed")


def _count(edges: Sequence[float], clustered: bool, batch: Dataset) -> tuple[Floats, ...]:
    """The fields of the predictions' `Histograms`, and then the labelled rows and the positives."""
    _, negatives, positives = tabulate_by(batch, _truth_codes, 3, clustered=False).rows
    bins = tabulate_by(batch, partial(_bin_numbers, edges), len(edges) + 1, clustered)
    return *Histograms.of(bins), negatives + positives, positives


def _truth_codes(rows: Rows) -> Array:
    assert rows.labelled is not None
    return rows.labelled.view(np.uint8) + rows.positive


def _bin_numbers(edges: Sequence[float], rows: Rows) -> Array:
    """A few comparisons are quicker than a search."""
    scores = rows.predictions[0].view(np.uint8) if rows.predictions[0].dtype == bool else rows.predictions[0]
    return sum((scores >= edge for edge in lowest_flagged(scores.dtype, edges)), np.zeros(len(rows), np.uint8))


def _without_truth(rows: Rows) -> Rows:
    """So that what needs no labels stays the same when they come."""
    return replace(rows, positive=np.zeros(len(rows), np.bool_), labelled=None)


def _of_periods(chosen: Mask, rows: Rows) -> Rows:
    return keep(rows, chosen.take(_PERIOD.of(rows)))


def _labelled(chosen: Mask, rows: Rows) -> Rows:
    assert rows.labelled is not None
    return keep(replace(rows, labelled=None), chosen.take(_PERIOD.of(rows)) & rows.labelled)


def _measure(
    dataset: Dataset, spec: ModelSpec, why: Array, count: int, design: Design, judged: Sequence[str]
) -> dict[str, Series]:
    """All the clusters are used for the correlations, since a share of them would depend on how many came later."""
    keys = tuple(Key(name, 0) for name in spec.names if name in judged and design.clustered and count > 1)
    spanning = Spanning(keys) if keys else None
    work = partial(measure_batch, specs=[spec], design=design, method=_METHOD, spanning=spanning)
    places, batches, _, covariances = split(dataset, _PERIOD, count, work, spanning)
    correlations = {key.metric: _correlation(each) for key, each in zip(keys, covariances, strict=True)}
    statistics = {name: concatenated([batch.statistics[Key(name, 0)] for batch in batches]) for name in spec.names}
    return {name: Series(why, [places], [each], correlations.get(name)) for name, each in statistics.items()}


def _correlation(covariance: Floats) -> Any:
    """A period that shows no variance is taken to move with every other."""
    errors = np.sqrt(covariance.diagonal())
    return np.nan_to_num(covariance / np.outer(errors, errors), nan=1.0)


def _measure_partial(dataset: Dataset, spec: ModelSpec, why: Array, design: Design) -> dict[str, Series]:
    places, studies = [], []
    for numbers, batch in dataset.split(_PERIOD, len(why), partial(_correct_each, spec, design)):
        for number, study in zip(numbers, batch, strict=True):
            if isinstance(study, Message):
                why[number] = study
            else:
                places.append(number)
                studies.append(study)
    return {name: Series(why, places, [study[Key(name, 0)] for study in studies]) for name in spec.names}


def _correct_each(spec: ModelSpec, design: Design, batch: Dataset) -> list[dict[Key, Statistic] | Message]:
    """Each period has its own strata, which later periods cannot change. Where a report would refuse them, it waits."""
    found: list[dict[Key, Statistic] | Message] = []
    for period in each_group(batch):
        try:
            own = design._replace(covariates=covariates_of(period, [spec], ()))
            found.append(measure_batch(period, [spec], own, _METHOD)[0].statistics)
        except InputError as error:
            found.append(error.args[0])
    return found
