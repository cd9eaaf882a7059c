"""Every metric of every model, with comparisons, segments, findings and a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.advice.guide import advise
from fourfold.advice.review import review
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.models import as_named, baseline_number, chosen_metrics, judged_by, narrowed, specs_of
from fourfold.analyses.report.differences import comparable, gap_keys, judge, named_gaps
from fourfold.core.arrays import Floats
from fourfold.core.confusion import CELLS, Confusion
from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.inference.bands import measure_bands
from fourfold.inference.curves import Curves
from fourfold.inference.estimates import Estimates
from fourfold.inference.intervals import infer
from fourfold.inference.measure import measure, measure_batch
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import in_order
from fourfold.results.report import Finding, Model, Report, Segments

_SKILL_OF_A_TABLE = ("balanced_accuracy", "diagnostic_odds_ratio")
"""What the findings about segments read of a model whose AUC is not shown."""


def evaluate(setup: Setup, method: Method) -> Report:
    specs, goal, metrics = specs_of(setup), setup.options["goal"], setup.options["metrics"]
    shown = specs if metrics is None else narrowed(specs, chosen_metrics(metrics))
    named = metrics is not None
    with setup.open() as cohort:
        report = assess(cohort, specs, shown, method, metrics_named=named, gaps=gap_keys(shown, named))
    if goal is not None:
        report = replace(report, advice=advise(goal, report.data.prevalence, setup.options["beta"]))
    return review(replace(report, asked=as_named(metrics)))


def compare(setup: Setup, method: Method) -> Report:
    specs, metrics, baseline = specs_of(setup), setup.options["metrics"], setup.options["baseline"]
    if len(specs) < 2:
        raise refusal("options.one-model")
    base = 0 if baseline is None else baseline_number(baseline, specs)
    others = [number for number in range(len(specs)) if number != base]
    if metrics is None:
        chosen = [metric for metric in specs[base].metrics if metric.better != "neither"]
    else:
        chosen = chosen_metrics(metrics)
        for metric in chosen:
            if metric.better == "neither":
                raise refusal("options.no-direction", name=metric.name)
        judged_by(specs[base], chosen)
        narrowed([specs[number] for number in others], chosen)
    shown = narrowed(specs, chosen)
    for number in others:
        if not shown[number].metrics:
            raise refusal("options.nothing-in-common", model=specs[number].name, baseline=specs[base].name)
    with setup.open() as cohort:
        report = assess(cohort, specs, shown, method, metrics_named=metrics is not None, baseline=base)
    return review(replace(report, asked=as_named(metrics)))


def report_findings(
    cohort: Cohort, specs: Sequence[ModelSpec], shown: Sequence[ModelSpec], level: float = 0.95
) -> list[Finding]:
    """The findings of a report on these rows, for an analysis that shows none of the report's tables."""
    gaps = gap_keys(shown, False)
    report = assess(cohort, specs, shown, Method(level=level), metrics_named=False, baseline=None, gaps=gaps)
    return [finding for finding in review(report).findings if finding.code != "no-threshold"]


def findings_on(cohort: Cohort, judged: Sequence[ModelSpec], level: float) -> list[Finding]:
    """A report's findings, without those about a default threshold at which none of the `judged` metrics is taken."""
    reviewed = []
    for every, some in zip(specs_of(cohort.setup), judged, strict=True):
        unused = every.name in cohort.setup.defaulted and all(each.family != "threshold" for each in some.metrics)
        kept = [each for each in every.metrics if not (unused and each.family == "threshold")]
        reviewed.append(every.wanting([*kept, *some.metrics]))
    return report_findings(cohort, reviewed, reviewed, level)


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
    compared = [] if baseline is None else comparable(shown, baseline, metrics_named)
    measured_models, design, names = cohort.scaled(measured), cohort.setup.design, [spec.name for spec in specs]
    options: dict[str, Any] = {"baseline": baseline if compared else None}
    whole = measure(cohort.dataset, measured_models, design, method, sweeps=True, **options)
    own = [key for key in whole.statistics if key.baseline is None]
    estimates = {key: infer(whole.statistics[key], method) for key in (*own, *compared)}
    models = tuple(
        _model(cohort, number, spec, whole, estimates, method) for number, spec in enumerate(cohort.scaled(shown))
    )
    comparisons = tuple(each.at(0) for each in judge(estimates, names, whole.classes.rows, method.level))

    needed = [key for key in own if _is_read_in_segments(key.metric, shown[key.model].names)]
    options["spanning"] = Spanning.of(gaps, whole.classes, design)
    work = partial(_assess_batch, measured_models, [*needed, *compared], design, method, options)
    segments, widths = {}, []
    for column, (segment_names, batches) in cohort.split(work).items():
        studies = [batch.study for batch in batches]
        columns = {key: Estimates.joined([batch.estimates[key] for batch in batches]) for key in batches[0].estimates}
        by_model = {name: _of_model(columns, number) for number, name in enumerate(names)}
        places = [(study, group) for study in map(_without_variances, studies) for group in range(len(study.sizes))]
        segments[column] = Segments(
            segment_names,
            tuple(data for study in studies for data in cohort.describe_segments(study)),
            by_model,
            judge(columns, names, np.hstack([study.classes.rows for study in studies]), method.level),
            partial(_segment_models, models, cohort.loaded.schema.weight_unit, places, by_model),
        )
        widths += named_gaps(column, segment_names, studies, columns, gaps, specs, method)
    data = cohort.describe(whole)
    overall = tuple(
        replace(model, trivial=_trivial_scores(spec.metrics, data.prevalence))
        for model, spec in zip(models, measured, strict=True)
    )
    return Report(data, method, overall, comparisons, segments, gaps=tuple(widths))


class _Batch(NamedTuple):
    """Some segments."""

    study: SufficientStatistics
    estimates: dict[Key, Estimates]


def _assess_batch(
    specs: Sequence[ModelSpec], keys: list[Key], design: Design, method: Method, options: Any, dataset: Dataset
) -> list[_Batch]:
    studies = measure_batch(dataset, specs, design, method, **options)
    return [_Batch(study, {key: infer(study.statistics[key], method) for key in keys}) for study in studies]


def _is_read_in_segments(metric: str, shown: Sequence[str]) -> bool:
    return metric in shown or (metric in _SKILL_OF_A_TABLE and "roc_auc" not in shown)


def _of_model(estimates: Mapping[Key, Estimates], number: int) -> dict[str, Estimates]:
    return {key.metric: each for key, each in estimates.items() if key.model == number and key.baseline is None}


def _without_variances(study: SufficientStatistics) -> SufficientStatistics:
    """What a report keeps of its segments beside their estimates: the tables, operating points and folds."""
    kept = {key: each for key, each in study.statistics.items() if each.point is not None or each.folds}
    return replace(study, statistics=kept, by_cluster=None)


def _model(
    cohort: Cohort,
    number: int,
    spec: ModelSpec,
    study: SufficientStatistics,
    estimates: Mapping[Key, Estimates],
    method: Method,
) -> Model:
    """One model on all the rows."""
    schema, names, sums = cohort.loaded.schema, in_order(spec.names), study.models[number]
    found = _measured_fields(study, number, names, schema.weight_unit, _of_model(estimates, number), 0)
    sweep, scale = sums.sweep and sums.sweep.scaled(schema.weight_unit), schema.scale(number)
    bands = measure_bands(cohort.dataset, number, sums.sweep, study.classes, study.design, method)
    return Model(
        name=spec.name,
        kind=spec.kind,
        threshold=spec.threshold,
        default_threshold=spec.name in cohort.setup.defaulted,
        labels=schema.classes.get(1 + number),
        scale=scale,
        parameters=spec.parameters,
        trivial={},
        sweep=sweep,
        curves=Curves(sweep, sums.distinct_scores, found["confusion"], spec.parameters, scale, bands),
        statistics={name: study.statistics[Key(name, number)] for name in names},
        **found,
    )


def _segment_models(
    models: Sequence[Model],
    weight_unit: float,
    places: Sequence[tuple[SufficientStatistics, int]],
    estimates: Mapping[str, dict[str, Estimates]],
    at: int,
) -> tuple[Model, ...]:
    """The models in one segment. `places` holds each segment's batch, and its number there."""
    study, made = places[at][0].of_group(places[at][1]), []
    for number, model in enumerate(models):
        found = _measured_fields(study, number, list(model.metrics), weight_unit, estimates[model.name], at)
        curves = replace(model.curves, sweep=None, table=found["confusion"])
        made.append(replace(model, sweep=None, curves=curves, statistics={}, **found))
    return tuple(made)


def _measured_fields(
    study: SufficientStatistics,
    number: int,
    names: Sequence[str],
    weight_unit: float,
    estimates: Mapping[str, Estimates],
    at: int,
) -> dict[str, Any]:
    """The fields of a `Model` that differ from one set of rows to another. `names` are the metrics to show."""
    sums, evidence = study.models[number], {name: each.estimate(at) for name, each in estimates.items()}
    whole_numbers = not (study.design.weighted or study.strata or (study.folds and study.folds.repeats != 1))
    rows = sums.table and _confusion(sums.table.rows.round().astype(int))
    own = {name: each for name in names if (each := study.statistics.get(Key(name, number)))}
    return {
        "confusion": _confusion(sums.table.total_weight * weight_unit) if sums.table and not whole_numbers else rows,
        "rows": rows,
        "metrics": {name: evidence[name] for name in names},
        "evidence": evidence,
        "distinct_scores": sums.distinct_scores,
        "certain_and_wrong": sums.certain_and_wrong,
        "points": {name: each.point for name, each in own.items() if each.point},
        "by_fold": {name: tuple(each.folds.values.tolist()) for name, each in own.items() if each.folds},
    }


def _trivial_scores(metrics: Sequence[Metric], prevalence: float) -> dict[str, float]:
    scores = {metric.name: metric.trivial(prevalence) for metric in metrics} if 0 < prevalence < 1 else {}
    return {name: score for name, score in scores.items() if score is not None}


def _confusion(cells: Floats) -> Confusion:
    return Confusion(**dict(zip(CELLS, cells.tolist(), strict=True)))
