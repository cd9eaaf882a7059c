"""A report on several labels: each label's own report, and one of their means in which the labels are segments."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.advice.guide import headline
from fourfold.advice.labels import label_summary, weakest_first
from fourfold.advice.review import review
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.report.assess import estimates_of_model, report_of, with_advice, with_table_metrics
from fourfold.analyses.report.differences import comparable, gap_keys, judge
from fourfold.core.groups import concatenated, pick
from fourfold.core.progress import announce
from fourfold.data.dataset import Dataset
from fourfold.data.labels import LABEL
from fourfold.data.rows import ColumnKey
from fourfold.inference.cell_sums import CellSums, tabulate
from fourfold.inference.intervals import infer
from fourfold.inference.label_means import means_over, variances_of_sums
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Split
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.study import ModelSpec, ModelSums, SufficientStatistics
from fourfold.results.report import Data, Model, Report, Segments


class _Label(NamedTuple):
    """One label, analysed alone."""

    report: Report
    batches: dict[str, list[SufficientStatistics]]
    """For each `by` those of its segments, and under `LABEL` that of all the rows."""

    def data(self, by: str) -> dict[str, Data]:
        """The rows of each group, by its name. That of all the rows has none."""
        if by == LABEL:
            return {"": self.report.data}
        return dict(zip(self.report.segments[by], self.report.segments[by].data, strict=True))


class _Means(NamedTuple):
    """The means over the labels in each of some groups of rows."""

    names: tuple[str, ...]
    studies: list[SufficientStatistics]
    data: list[Data]

    @property
    def split(self) -> tuple[tuple[str, ...], Split]:
        return self.names, Split(np.arange(len(self.names)), self.studies, [], iter(()))


def assess_labels(
    setup: Setup, specs: Sequence[ModelSpec], shown: Sequence[ModelSpec], method: Method, baseline: int, with_gaps: bool
) -> Report:
    """As `reviewed_report`, for several labels."""
    named = setup.options["metrics"] is not None
    compared, gaps = comparable(shown, baseline, named), gap_keys(shown, named) if with_gaps else []
    with setup.open() as shared:
        labels, totals = _measure(shared, with_table_metrics(specs, shown), shown, method, compared)
        means = {by: _means(shared, labels, by, total, method) for by, total in totals.items()}
        whole, split = means.pop(LABEL), {by: each.split for by, each in means.items()}
        # The models' kinds and scales are those of the first label.
        cohort = Cohort(setup, shared.loaded._replace(schema=shared.loaded.schema._replace(request=setup.request)))
        report = report_of(cohort, whole.studies[0], split, shown, method, compared, gaps)

    reports = {name: label.report for name, label in labels.items()}
    own = {name: (it.data, it.findings) for name, it in reports.items()}
    models = tuple(_over_labels(model, at, reports.values()) for at, model in enumerate(report.models))
    report = with_advice(
        replace(report, data=whole.data[0], models=models, findings=setup.findings_of_labels(own)), setup
    )
    # The headline depends on the labels' findings, and what is said of classes on the metric that leads it.
    names = headline(report)
    report = replace(report, headline=names, findings=setup.findings_of_labels(own, [names[0], *report.asked]))

    labels = {name: labels[name] for name in weakest_first(reports, names[0])}
    segments = {LABEL: _segments(labels, LABEL, method, compared)}
    segments |= {by: replace(report.segments[by], data=tuple(each.data)) for by, each in means.items()}
    segments |= {f"{LABEL}+{by}": _segments(labels, by, method, compared) for by in means}
    report = replace(report, segments=segments)
    return replace(report, verdict=label_summary(report, of_classes=bool(setup.request.classes)))


def _measure(
    shared: Cohort, measured: Sequence[ModelSpec], shown: Sequence[ModelSpec], method: Method, compared: list[Key]
) -> tuple[dict[str, _Label], dict[str, Dataset]]:
    """The labels one by one, and for each key of their `batches` the rows with their total influences."""
    totals = dict.fromkeys([LABEL, *(by.name for by in shared.loaded.schema.groups("by"))], shared.dataset)
    labels, baseline = {}, compared[0].baseline if compared else None
    for name, setup in shared.setup.labels.items():
        with setup.open() as cohort:
            announce("labels.measuring", label=name)
            whole, split = cohort.measure(_as_in(setup, measured), method, baseline, (), sweeps=True, by_row=True)
            report = report_of(cohort, whole.of_group(0), split, _as_in(setup, shown), method, compared)
        for by, total in totals.items():
            influences = whole.by_cluster if by == LABEL else split[by][1].by_cluster
            totals[by] = total.plus(influences) if influences else total
        batches = {LABEL: [replace(whole, by_cluster=())]} | {by: it.batches for by, (_, it) in split.items()}
        labels[name] = _Label(review(with_advice(report, setup)), batches)
    return labels, totals


def _as_in(label: Setup, specs: Sequence[ModelSpec]) -> list[ModelSpec]:
    return [spec._replace(threshold=own.threshold) for spec, own in zip(specs, label.models, strict=True)]


def _statistics(labels: Mapping[str, _Label], by: str) -> dict[Key, Statistic]:
    """The groups of all the labels, one label after the other."""
    return concatenated([batch.statistics for label in labels.values() for batch in label.batches[by]])


def _means(shared: Cohort, labels: Mapping[str, _Label], by: str, totals: Dataset, method: Method) -> _Means:
    """In each segment of a `by`, or with `LABEL` in all the rows."""
    statistics, design = _statistics(labels, by), next(iter(labels.values())).batches[by][0].design
    work = partial(_sums, [] if method.interval == "none" else list(statistics), design)
    if by == LABEL:
        found, sums = _Means(("",), [], []), work(totals)
    else:
        column, grouping = next(it for it in enumerate(shared.loaded.schema.groups("by")) if it[1].name == by)
        found = _Means(tuple(grouping.names.values()), [], [])
        sums = concatenated([each for _, each in totals.split(ColumnKey("by", column), len(found.names), work)])
    data = {(label, name): each for label, own in labels.items() for name, each in own.data(by).items()}
    places = {key: at for at, key in enumerate(data)}
    models = [ModelSums(None, None, None, 0)] * len(shared.setup.models)  # A mean has no 2×2 table and no curves.
    for group, name in enumerate(found.names):
        classes, variances = pick(sums, group)
        means = means_over(list(labels), statistics, np.array([places.get((it, name), -1) for it in labels]), variances)
        found.studies.append(SufficientStatistics(design, next(iter(means.values())).classes, models, means))
        rows = SufficientStatistics(design, classes)
        described = shared.describe(rows) if by == LABEL else shared.describe_segments(rows)[0]
        found.data.append(described.over_labels({it: data[it, name] for it in labels if (it, name) in data}))
    return found


def _sums(keys: Sequence[Key], design: Design, totals: Dataset) -> tuple[CellSums, dict[Key, Any]]:
    return tabulate(totals, (), design.clustered), variances_of_sums(keys, design.clustered, totals)


def _over_labels(mean: Model, number: int, reports: Collection[Report]) -> Model:
    """The means have a threshold only if every label has the same."""
    threshold = mean.threshold if len({it.models[number].threshold for it in reports}) == 1 else None
    return replace(mean, threshold=threshold, prevalences=tuple(it.data.prevalence for it in reports))


def _segments(labels: Mapping[str, _Label], by: str, method: Method, compared: Sequence[Key]) -> Segments:
    """The labels as segments, or each label within each segment of a `by`. P-values are adjusted across all of them."""
    groups = [(label, name, data) for label, own in labels.items() for name, data in own.data(by).items()]
    statistics, models = _statistics(labels, by), [it.name for it in next(iter(labels.values())).report.models]
    columns = {key: infer(it, method) for key, it in statistics.items() if key.baseline is None or key in compared}
    return Segments(
        tuple(label if by == LABEL else f"{label}+{name}" for label, name, _ in groups),
        tuple(data._replace(account=None) for *_, data in groups),
        {name: estimates_of_model(columns, number) for number, name in enumerate(models)},
        judge(columns, models, next(iter(statistics.values())).classes.rows, method.level),
        partial(_models_at, by, [(labels[label].report, name) for label, name, _ in groups]),
    )


def _models_at(by: str, places: Sequence[tuple[Report, str]], at: int) -> Iterator[Model]:
    report, name = places[at]
    return iter(report.models if by == LABEL else report.segments[by][name].models)
