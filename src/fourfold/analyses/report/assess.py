"""Every metric of every model, with comparisons, segments, findings and a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fourfold.advice.guide import advise
from fourfold.advice.review import review
from fourfold.analyses.gaps import gap_keys, named_gaps
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.models import as_named, chosen_metrics, narrowed, specs_of
from fourfold.analyses.report import differences
from fourfold.core.arrays import Floats
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.estimate import Estimate
from fourfold.data.dataset import Dataset
from fourfold.inference.bands import Bands, measure_bands
from fourfold.inference.curves import Curves
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import ModelSpec, SufficientStatistics, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.inference.verification import labels_in_segment
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import in_order
from fourfold.results.report import Difference, Finding, Model, Report, Segment


def evaluate(setup: Setup, method: Method) -> Report:
    specs, goal, metrics = specs_of(setup), setup.options["goal"], setup.options["metrics"]
    shown = specs if metrics is None else narrowed(specs, chosen_metrics(metrics))
    named = metrics is not None
    with setup.open() as cohort:
        report = assess(cohort, specs, shown, method, metrics_named=named, gaps=gap_keys(shown, named))
    if goal is not None:
        share = report.data.prevalence
        report = replace(report, advice=advise(goal, share if 0 < share < 1 else None, setup.options["beta"]))
    return review(replace(report, asked=as_named(metrics)))


def report_findings(
    cohort: Cohort, specs: Sequence[ModelSpec], shown: Sequence[ModelSpec], level: float = 0.95
) -> list[Finding]:
    """The findings of a report on these rows, for an analysis that shows none of the report's tables."""
    gaps = gap_keys(shown, False)
    report = assess(cohort, specs, shown, Method(level=level), metrics_named=False, baseline=None, gaps=gaps)
    return [finding for finding in review(report).findings if finding.code != "no-threshold"]


def assess(
    cohort: Cohort,
    specs: Sequence[ModelSpec],
    shown: Sequence[ModelSpec],
    method: Method,
    *,
    metrics_named: bool,
    baseline: int | None = 0,
    gaps: Sequence[Key] = (),
) -> Report:
    """The numbers of a report. `specs` have all their metrics, and `shown` those that the user wants."""
    # The other threshold metrics cost nothing more, and the findings need them.
    measured = [
        some.wanting([*(metric for metric in every.metrics if metric.family == "threshold"), *some.metrics])
        for every, some in zip(specs, shown, strict=True)
    ]
    compared = [] if baseline is None else differences.comparable(shown, baseline, metrics_named)
    shown, design = cohort.scaled(shown), cohort.setup.design
    work = partial(_assess_rows, cohort.scaled(measured), compared, design, method)
    whole = work(cohort.dataset, sweeps=True)
    parts = cohort.each_segment(partial(work, spanning=Spanning.of(gaps, whole.study.classes, design)))
    segments, widths, labelling = {}, [], cohort.labelling
    models = partial(_models, cohort, shown, [in_order(spec.names) for spec in shown])
    for column, found in parts.items():
        widths += named_gaps(column, {name: part.study for name, part in found.items()}, gaps, specs, method)
        for name, part in found.items():
            if part.study.groups and whole.study.groups:
                labelling += labels_in_segment(f"{column} = {name}", part.study.groups, whole.study.groups)
        judged = differences.judge([part.differences for part in found.values()], method.level)
        segments[column] = {
            name: Segment(cohort.describe(part.study, segment=True), models(part), comparisons)
            for (name, part), comparisons in zip(found.items(), judged, strict=True)
        }
    cohort = cohort._replace(labelling=labelling)
    (comparisons,) = differences.judge([whole.differences], method.level)
    data = cohort.describe(whole.study)
    overall = tuple(
        replace(
            model,
            trivial=_trivial_scores(measured[at].metrics, data.prevalence),
            statistics={name: whole.study.statistics[Key(name, at)] for name in model.metrics},
        )
        for at, model in enumerate(models(whole))
    )
    return Report(data, method, overall, comparisons, segments, gaps=tuple(widths))


class _Assessed(NamedTuple):
    study: SufficientStatistics
    estimates: list[dict[str, Estimate]]
    differences: list[Difference]
    bands: list[Bands]


def _assess_rows(
    specs: Sequence[ModelSpec],
    compared: list[Key],
    design: Design,
    method: Method,
    dataset: Dataset,
    sweeps: bool = False,
    spanning: Spanning | None = None,
) -> _Assessed:
    baseline = compared[0].baseline if compared else None
    study = measure(dataset, specs, design, method, baseline=baseline, sweeps=sweeps, spanning=spanning)
    estimates: list[dict[str, Estimate]] = [{} for _ in specs]
    for key, statistic in study.statistics.items():
        if key.baseline is None:
            estimates[key.model][key.metric] = estimate(statistic, method)
    found = differences.unjudged(study, [spec.name for spec in specs], compared, method)
    bands = [
        measure_bands(dataset, at, one.sweep, study.classes, design, method) for at, one in enumerate(study.models)
    ]
    return _Assessed(study, estimates, found, bands)


def _models(
    cohort: Cohort, shown: Sequence[ModelSpec], orders: Sequence[list[str]], assessed: _Assessed
) -> tuple[Model, ...]:
    """`orders` holds the names of each model's metrics, in the order in which they are shown."""
    schema, study = cohort.loaded.schema, assessed.study
    unit = schema.weight_unit
    whole_numbers = not (study.design.weighted or study.groups or (study.folds and study.folds.repeats != 1))
    models = []
    for number, (measured, estimates, spec) in enumerate(zip(study.models, assessed.estimates, shown, strict=True)):
        table, sweep = measured.table, measured.sweep
        own = {name: study.statistics[Key(name, number)] for name in orders[number]}
        rows = table and _confusion(table.rows.round().astype(int))
        sweep = sweep and sweep.scaled(unit)
        confusion = _confusion(table.total_weight * unit) if table and not whole_numbers else rows
        curves = Curves(
            sweep=sweep,
            distinct_scores=measured.distinct_scores,
            table=confusion,
            parameters=spec.parameters,
            scale=schema.scale(number),
            bands=assessed.bands[number],
        )
        model = Model(
            name=spec.name,
            kind=spec.kind,
            threshold=spec.threshold,
            default_threshold=spec.name in cohort.setup.defaulted,
            labels=schema.classes.get(1 + number),
            scale=schema.scale(number),
            parameters=spec.parameters,
            confusion=confusion,
            rows=rows,
            metrics={name: estimates[name] for name in own},
            evidence=estimates,
            trivial={},
            sweep=sweep,
            distinct_scores=measured.distinct_scores,
            certain_and_wrong=measured.certain_and_wrong,
            points={name: each.point for name, each in own.items() if each.point},
            curves=curves,
            by_fold={name: tuple(part.value for part in each.folds.parts) for name, each in own.items() if each.folds},
        )
        models.append(model)
    return tuple(models)


def _trivial_scores(metrics: Sequence[Metric], prevalence: float) -> dict[str, float]:
    scores = {metric.name: metric.trivial(prevalence) for metric in metrics} if 0 < prevalence < 1 else {}
    return {name: score for name, score in scores.items() if score is not None}


def _confusion(cells: Floats) -> Confusion:
    return Confusion(**dict(zip(CELLS, cells.tolist(), strict=True)))
