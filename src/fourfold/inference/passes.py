"""The passes over a dataset that the statistics need. They are the same for every engine and analysis."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, summed
from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.memory import each_group
from fourfold.inference.cell_sums import gradient, tabulate
from fourfold.inference.method import Method
from fourfold.inference.missed import weight_ratio
from fourfold.inference.moments import (
    Influence,
    Influences,
    Key,
    Moments,
    as_moments,
    from_column,
    influence_moments,
    powers,
)
from fourfold.inference.resampling import resample
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.study import ModelSpec, ModelSums, SufficientStatistics
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.partitions import Partition, on_its_rows
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.sweep import RISKS
from fourfold.metrics.tables import Cut, TableMetric, cell_numbers

RankedInfluences = dict[Key, Callable[[Partition], Floats]]


class Task(NamedTuple):
    """What is asked of the rows."""

    specs: Sequence[ModelSpec]
    design: Design
    method: Method
    baseline: int | None = None
    sweeps: bool | Mapping[int, Array] = False
    """Whether to sweep the thresholds. Segments get their tables only at these, by the number of the model."""
    conservative: bool = False
    """Prepare for that policy too, whatever the method."""
    spanning: Spanning | None = None
    """For groups that may share clusters with others."""
    values_only: Collection[str] = ()
    """The metrics whose influences are not wanted."""

    def run(self, dataset: Dataset) -> SufficientStatistics:
        """The statistics in each group of the dataset, for fixed models and rows that all have their truth."""
        return Passes(self, dataset).found

    def mark_identical(self, dataset: Dataset, found: SufficientStatistics) -> None:
        """Tell each difference the groups in which its two models made the very same predictions."""
        alike = cache(lambda one, other: summed(dataset.scan(partial(_unequal_rows, one, other))) == 0)
        for (_, model, baseline), statistic in found.statistics.items():
            if baseline is not None:
                same_flags = self.specs[model].threshold == self.specs[baseline].threshold
                identical = alike(model, baseline) & (same_flags or statistic.metric.family != "threshold")
                statistic.identical = identical.reshape(np.shape(statistic.value))[()]


class Passes:
    """A task that has been run. With clusters, a baseline or `by_row`, the rows of `dataset` have their influences."""

    def __init__(self, task: Task, dataset: Dataset, by_row: bool = False) -> None:
        self.task, self.dataset, (specs, design, method, baseline) = task, dataset, task[:4]
        self._variances, self._columns = method.interval != "none", 0
        by_row = by_row or bool(task.spanning and task.spanning.by_row)
        self._influences: dict[Key, Influence] = {}
        self._table = cache(partial(tabulate, dataset, clustered=design.clustered))
        draws = self._resample() if method.interval == "bootstrap" else {}
        first = (Cut(0, specs[0].threshold),) if specs[0].has_table else ()
        found = self.found = SufficientStatistics(design, self._table(first).classes())
        for number, spec in enumerate(specs):
            self._add_model(number, spec, self._variances and (design.clustered or by_row or baseline is not None))
        for key, values in draws.items():
            found.statistics[key].draws = values
        for key in [*found.statistics]:
            if baseline is not None and key.model != baseline and key._replace(model=baseline) in found.statistics:
                self._add_difference(key._replace(baseline=baseline))
        if task.conservative or method.conservative:
            task.mark_identical(dataset, found)
        if task.spanning and task.spanning.by_row:
            self._influences = {key: partial(_remembered, key, each) for key, each in self._influences.items()}
        self._keep(influence_moments(self.dataset, Influences(self._influences, found.statistics), design.clustered))
        if task.spanning is not None:
            influences = self.influences_on(task.spanning.keys)
            found.by_cluster = [self.dataset.derived(partial(task.spanning.totals, influences))]

    @np.errstate(all="ignore")
    def influences_on(self, keys: Sequence[Key]) -> Influences:
        """The rows' influences on those of these statistics that have any."""
        found: dict[Key, Influence] = {}
        for key in keys:
            if key.baseline is not None or not np.isfinite((statistic := self.found.statistics[key]).value).any():
                continue
            if isinstance(metric := statistic.metric, TableMetric) and statistic.table:
                slopes = gradient(metric.of_cells, statistic.table.total_weight)
                found[key] = partial(_of_cells, self._cut(metric, key.model), slopes)
            elif key in self._influences:
                found[key] = self._influences[key]
        return Influences(found, keys)

    def _resample(self) -> dict[Key, Floats]:
        models, draws = [(spec.threshold, spec.metrics) for spec in self.task.specs], []
        for group in each_group(self.dataset):
            if (rows := group.in_memory()) is None:
                raise refusal("options.bootstrap-needs-memory")
            draws.append(resample(rows, models, self.task.method))
        return {key: np.stack([each[key] for each in draws], axis=-1) for key in draws[0]}

    def _cut(self, metric: TableMetric, model: int) -> Cut:
        return Cut(model, metric.cut(self.task.specs[model].threshold))

    def _add_model(self, number: int, spec: ModelSpec, annotate: bool) -> None:
        """Influences on ranking metrics arise in score order. With `annotate` they go back to the rows, as columns."""
        found, design, variances = self.found, self.task.design, self._variances
        weights = found.classes.row_weights() if variances else None
        model = Predictions(self.dataset, number, spec.threshold, row_weights=weights, to_annotate=annotate)
        cuts = {each.name: each.cut(spec.threshold) for each in spec.metrics if isinstance(each, TableMetric)}
        tables = {cut: self._table((Cut(number, cut),)) for cut in {*cuts.values(), *[spec.threshold] * spec.has_table}}
        model.tables = {cut: table.total_weight for cut, table in tables.items()}
        marks = stops = None
        if isinstance(self.task.sweeps, Mapping):
            stops = self.task.sweeps.get(number)
        elif self.task.sweeps and spec.kind != "pred" and any(metric.family != "threshold" for metric in spec.metrics):
            marks = RISKS.tolist() * (spec.kind == "prob") + ([] if spec.threshold is None else [spec.threshold])
        measured = measure_metrics(model, spec.metrics, marks=marks, probabilities=spec.kind == "prob", stops=stops)
        ratio = weight_ratio(model.weights_by_band(spec.kind == "pred")) if design.weighted and variances else None
        ranked: RankedInfluences = {}
        for metric in spec.metrics:
            key, each = Key(metric.name, number), measured[metric.name]
            table = tables[cuts[metric.name]] if metric.name in cuts else None
            if each.point is not None and variances:
                table = self._table((Cut(number, tuple(point.threshold if point else 0 for point in each.point)),))
            rest: Any = {"lookalike": each.lookalike, "point": each.point, "pieces": each.pieces, "stakes": each.stakes}
            rest["weight_ratio"] = ratio
            found.statistics[key] = Statistic(metric, each.value, each.why, design, found.classes, table, **rest)
            if not variances or metric.name in self.task.values_only:
                continue
            if each.influence and model.is_sorted:
                ranked[key] = on_its_rows(each.influence)
            elif each.influence:
                self._influences[key] = each.influence
            elif each.ranked_influence:
                ranked[key] = each.ranked_influence
        own_table = tables[spec.threshold] if spec.has_table else None
        sweep = None if marks is None else model.sweep
        found.models.append(ModelSums(own_table, sweep, model.distinct_scores, model.certain_and_wrong, model.stops))
        if ranked and annotate:
            self.dataset = model.ranked.annotate(partial(_each, ranked))
            self._influences |= {key: partial(from_column, at) for at, key in enumerate(ranked, self._columns)}
            self._columns += len(ranked)
        elif ranked:
            self._keep(as_moments([*ranked], summed(model.ranked.scan(partial(_of_partition, ranked)))))

    @np.errstate(invalid="ignore")
    def _add_difference(self, key: Key) -> None:
        own, base = terms = self.found.statistics[key.terms[0]], self.found.statistics[key.terms[1]]
        metric, joint = own.metric, None
        if isinstance(metric, TableMetric) and self._variances:
            joint = self._table(tuple(self._cut(metric, each.model) for each in key.terms))
        why = np.where(~own.why.astype(bool) | (np.isnan(base.value) & ~np.isnan(own.value)), base.why, own.why)
        if (ratio := own.weight_ratio) is not None:
            # Rows that were sampled by one model's score look, by the other's, as if sampled by their class too.
            ratio = np.where(abs(np.log(ratio)) < abs(np.log(base.weight_ratio)), ratio, base.weight_ratio)
        self.found.statistics[key] = Statistic(
            metric, own.value - base.value, why, own.design, own.classes, joint, weight_ratio=ratio, terms=terms
        )

    def _keep(self, found: dict[Key, Moments]) -> None:
        for key, moments in found.items():
            self.found.statistics[key].moments = moments


def _unequal_rows(one: int, other: int, rows: Rows) -> Floats:
    return rows.groups.sum(rows.predictions[one] != rows.predictions[other])


@np.errstate(all="ignore")
def _of_partition(influences: RankedInfluences, partition: Partition) -> Floats:
    return np.array([powers(partition.rows, influence(partition)) for influence in influences.values()])


@np.errstate(all="ignore")
def _each(influences: RankedInfluences, partition: Partition) -> list[Floats]:
    return [influence(partition) for influence in influences.values()]


def _remembered(key: Key, influence: Influence, rows: Rows) -> Floats:
    """For an influence that two passes need."""
    return rows.known(key, partial(influence, rows))


def _of_cells(cut: Cut, slopes: Floats, rows: Rows) -> Floats:
    """The influence on a metric of the 2×2 table, whose derivative by each cell in each group is in `slopes`."""

    def places() -> Index:
        return (4 * rows.groups.numbers + cell_numbers(rows, (cut,))).take(rows.by_class.at)

    found: Floats = slopes.T.ravel().take(rows.known(("cells", cut), places), mode="clip")
    return found
