"""The passes over a dataset that the statistics need. They are the same for every engine and analysis."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from fourfold.core.arrays import Floats, summed
from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.memory import each_group
from fourfold.inference.bootstrap import resample
from fourfold.inference.cell_sums import CellSums, gradient, tabulate
from fourfold.inference.method import Method
from fourfold.inference.missed import weight_ratio
from fourfold.inference.moments import Influence, Key, Moments, as_moments, influence_moments, powers
from fourfold.inference.spanning import Spanning, cluster_influences
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.study import ModelSpec, ModelSums, SufficientStatistics
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.partitions import Partition
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.sweep import RISKS
from fourfold.metrics.tables import Cut, TableMetric, cell_numbers
from fourfold.metrics.threshold import Cells

RankedInfluences = dict[Key, Callable[[Partition], Floats]]


def measure_groups(
    dataset: Dataset,
    specs: Sequence[ModelSpec],
    design: Design,
    method: Method,
    baseline: int | None = None,
    sweeps: bool = False,
    conservative: bool = False,
    spanning: Spanning | None = None,
    then: Callable[..., None] | None = None,
) -> SufficientStatistics:
    """The statistics in each group of the dataset, for fixed models and rows that all have their truth.

    `then` gets the result, the rows, and a function that gives influences on them.
    """
    draws = _resample_groups(dataset, specs, method) if method.interval == "bootstrap" else {}
    passes = _Passes(dataset, design, method.interval != "none", by_row=baseline is not None or bool(then))
    found = passes.found
    for number, spec in enumerate(specs):
        passes.add_model(number, spec, sweeps)
    for key, values in draws.items():
        found.statistics[key].draws = values
    if baseline is not None:
        for key in [key for key in found.statistics if key.model != baseline]:
            if key._replace(model=baseline) in found.statistics:
                passes.add_difference(key._replace(baseline=baseline), specs)
    if conservative or method.conservative:
        for key, identical in identical_models(found, dataset, specs).items():
            found.statistics[key].identical = identical
    passes.add_moments()
    if spanning is not None and passes.variances:
        found.by_cluster = cluster_influences(passes.dataset, passes.on(specs, spanning.keys), spanning.share)
    if then and passes.variances:
        then(found.of_group(0), passes.dataset, partial(passes.on, specs))
    return found


def _resample_groups(dataset: Dataset, specs: Sequence[ModelSpec], method: Method) -> dict[Key, Floats]:
    models, draws = [(spec.threshold, spec.metrics) for spec in specs], []
    for group in each_group(dataset):
        if (rows := group.in_memory()) is None:
            raise refusal("options.bootstrap-needs-memory")
        draws.append(resample(rows, models, method))
    return {key: np.stack([each[key] for each in draws], axis=-1) for key in draws[0]}


class _Passes:
    def __init__(self, dataset: Dataset, design: Design, variances: bool, by_row: bool) -> None:
        self.dataset, self.design, self.variances = dataset, design, variances
        # Influences on ranking metrics arise in score order. To meet a cluster or another model's they go back to the
        # rows, as extra columns.
        self.annotate, self.columns = variances and (design.clustered or by_row), 0
        self.influences: dict[Key, Influence] = {}
        self.tables: dict[tuple[Cut, ...], CellSums] = {}
        self.found = SufficientStatistics(design, self.table())

    def table(self, *cuts: Cut) -> CellSums:
        if cuts not in self.tables:
            self.tables[cuts] = tabulate(self.dataset, cuts, self.design.clustered)
        return self.tables[cuts]

    def add_model(self, number: int, spec: ModelSpec, sweep: bool) -> None:
        found = self.found
        weights = found.classes.row_weights() if self.variances else None
        model = Predictions(self.dataset, number, spec.threshold, row_weights=weights, to_annotate=self.annotate)
        cuts = {each.name: each.cut(spec.threshold) for each in spec.metrics if isinstance(each, TableMetric)}
        tables = {cut: self.table(Cut(number, cut)) for cut in {*cuts.values(), *[spec.threshold] * spec.has_table}}
        model.tables = {cut: Cells(*table.total_weight) for cut, table in tables.items()}
        marks = None
        if sweep and any(metric.family != "threshold" for metric in spec.metrics):
            marks = RISKS.tolist() * (spec.kind == "prob") + ([] if spec.threshold is None else [spec.threshold])
        measured = measure_metrics(model, spec.metrics, marks=marks, probabilities=spec.kind == "prob")
        weighted = self.design.weighted and self.variances
        ratio = weight_ratio(model.weights_by_band(labels=spec.kind == "pred")) if weighted else None
        ranked: RankedInfluences = {}
        for metric in spec.metrics:
            key, each = Key(metric.name, number), measured[metric.name]
            table = tables[cuts[metric.name]] if metric.name in cuts else None
            if each.point is not None and self.variances:
                table = self.table(Cut(number, tuple(point.threshold if point else 0 for point in each.point)))
            rest: Any = {"lookalike": each.lookalike, "point": each.point, "pieces": each.pieces, "weight_ratio": ratio}
            found.statistics[key] = Statistic(metric, each.value, each.why, self.design, found.classes, table, **rest)
            if each.influence and self.variances:
                self.influences[key] = each.influence
            elif each.ranked_influence:
                ranked[key] = each.ranked_influence
        own_table = tables[spec.threshold] if spec.has_table else None
        found.models.append(ModelSums(own_table, model.sweep, model.distinct_scores, model.certain_and_wrong))
        if ranked and self.annotate:
            self.dataset = model.ranked.ranking.annotate(model.ranked.on_partitions(partial(_as_columns, ranked)))
            self.influences |= {key: partial(_from_column, at) for at, key in enumerate(ranked, self.columns)}
            self.columns += len(ranked)
        elif ranked:
            self._keep(as_moments([*ranked], summed(model.ranked.scan(partial(_of_partition, ranked)))))

    @np.errstate(invalid="ignore")
    def add_difference(self, key: Key, specs: Sequence[ModelSpec]) -> None:
        own, base = terms = self.found.statistics[key.terms[0]], self.found.statistics[key.terms[1]]
        metric, joint = own.metric, None
        if isinstance(metric, TableMetric) and self.variances:
            joint = self.table(*(Cut(each.model, metric.cut(specs[each.model].threshold)) for each in key.terms))
        why = np.where(~own.why.astype(bool) | (np.isnan(base.value) & ~np.isnan(own.value)), base.why, own.why)
        ratio = own.weight_ratio if own.weight_ratio is None else np.sqrt(own.weight_ratio * base.weight_ratio)
        self.found.statistics[key] = Statistic(
            metric, own.value - base.value, why, self.design, own.classes, joint, weight_ratio=ratio, terms=terms
        )

    def add_moments(self) -> None:
        differences = (key for key in self.found.statistics if key.baseline is not None)
        pairs = [key for key in differences if all(term in self.influences for term in key.terms)]
        self._keep(influence_moments(self.dataset, self.influences, [*self.influences, *pairs], self.design.clustered))

    @np.errstate(all="ignore")
    def on(self, specs: Sequence[ModelSpec], keys: Sequence[Key]) -> dict[Key, Influence]:
        """The rows' influences on those of these metrics that have any."""
        influences = {key: self.influences[key] for key in keys if key in self.influences}
        for key in keys:
            statistic = self.found.statistics[key]
            if isinstance(metric := statistic.metric, TableMetric) and statistic.table:
                slopes = gradient(metric.of_cells, statistic.table.total_weight)
                influences[key] = partial(_of_cells, Cut(key.model, metric.cut(specs[key.model].threshold)), slopes)
        return {key: each for key, each in influences.items() if np.isfinite(self.found.statistics[key].value).any()}

    def _keep(self, found: dict[Key, Moments]) -> None:
        for key, moments in found.items():
            self.found.statistics[key].moments = moments


def identical_models(found: SufficientStatistics, dataset: Dataset, specs: Sequence[ModelSpec]) -> dict[Key, Any]:
    """For each difference, the groups in which its two models made the very same predictions."""
    alike = cache(lambda one, other: sum(dataset.scan(partial(_unequal_rows, one, other))) == 0)
    return {
        key: alike(*key[1:])
        & (specs[key.model].threshold == specs[key.baseline].threshold or statistic.metric.family != "threshold")
        for key, statistic in found.statistics.items()
        if key.baseline is not None
    }


def _unequal_rows(one: int, other: int, rows: Rows) -> Floats:
    return rows.groups.sum(rows.predictions[one] != rows.predictions[other])


@np.errstate(all="ignore")
def _of_partition(influences: RankedInfluences, partition: Partition) -> Floats:
    return np.array([powers(partition.rows, influence(partition)) for influence in influences.values()])


@np.errstate(all="ignore")
def _as_columns(influences: RankedInfluences, partition: Partition) -> list[Floats]:
    return [partition.rows.in_own_order(influence(partition)) for influence in influences.values()]


def _of_cells(cut: Cut, slopes: Floats, rows: Rows) -> Floats:
    """The influence on a metric of the 2×2 table, whose derivative by each cell in each group is in `slopes`."""
    return slopes[cell_numbers(rows, (cut,)), rows.groups.numbers].take(rows.by_class.at)


def _from_column(at: int, rows: Rows) -> Floats:
    return rows.influences[at][rows.by_class.at]
