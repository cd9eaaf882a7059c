"""Every metric of every model, with comparisons, segments, findings and a verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.advice.guide import advise
from fourfold.advice.review import review
from fourfold.analyses.inputs import Cohort, Setup
from fourfold.analyses.models import as_named, chosen_metrics, judged_by, model_number, narrowed, specs_of
from fourfold.analyses.report.differences import comparable, gap_keys, judge
from fourfold.analyses.report.result import Comparison, Evaluation
from fourfold.analyses.report.zones import asked_zones, with_zones
from fourfold.core.confusion import confusion_of
from fourfold.core.errors import refusal
from fourfold.core.groups import concatenated
from fourfold.data.schema import Schema
from fourfold.inference.bands import Bands, measure_bands
from fourfold.inference.estimates import Estimates
from fourfold.inference.gaps import gaps_between
from fourfold.inference.intervals import infer
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Split
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.metrics.names import in_order
from fourfold.results.report import Finding, Gap, Model, Report, Segments

_SKILL_OF_A_TABLE = ("balanced_accuracy", "diagnostic_odds_ratio")
"""What the findings about segments read of a model whose AUC is not shown."""


def reviewed_report(
    setup: Setup, specs: Sequence[ModelSpec], shown: Sequence[ModelSpec], method: Method, baseline: int, with_gaps: bool
) -> Report:
    """The numbers of a report on one label, with the findings and the verdict."""
    zones = asked_zones(setup)
    with setup.open() as cohort:
        report = with_zones(assess(cohort, specs, shown, method, baseline, with_gaps), cohort, zones)
    return review(with_advice(report, setup))


def with_advice(report: Report, setup: Setup) -> Report:
    goal = setup.options.get("goal")
    return replace(report, advice=goal and advise(goal, report.data.prevalence, setup.options["beta"]))


def evaluate(setup: Setup, method: Method, report_on: Callable[..., Report]) -> Evaluation:
    """`report_on` is `reviewed_report`, or its like for several labels."""
    specs, metrics = specs_of(setup), setup.options["metrics"]
    shown = specs if metrics is None else narrowed(specs, chosen_metrics(metrics))
    report = report_on(setup, specs, shown, method, baseline=0, with_gaps=True)
    return Evaluation(_outcome=report, _data=report.data, findings=report.findings)


def compare(setup: Setup, method: Method, report_on: Callable[..., Report]) -> Comparison:
    specs, metrics, baseline = specs_of(setup), setup.options["metrics"], setup.options["baseline"]
    if len(specs) < 2:
        raise refusal("options.one-model")
    base = 0 if baseline is None else model_number("baseline", baseline, specs)
    if metrics is None:
        # Calibration has no direction to compare, but belongs among the models' own values.
        chosen = [metric for metric in specs[base].metrics if metric.better != "neither" or metric.ideal is not None]
    else:
        chosen = chosen_metrics(metrics)
        if undirected := [metric.name for metric in chosen if metric.better == "neither"]:
            raise refusal("options.no-direction", name=undirected[0])
        # Each metric must exist for the baseline and for some other model.
        judged_by(specs[base], chosen)
        narrowed(specs[:base] + specs[base + 1 :], chosen)
    shown = narrowed(specs, chosen)
    if unfit := [spec.name for spec in shown if not spec.metrics]:
        raise refusal("options.nothing-in-common", model=unfit[0], baseline=specs[base].name)
    report = report_on(setup, specs, shown, method, baseline=base, with_gaps=False)
    return Comparison(_outcome=report, _data=report.data, findings=report.findings)


def report_beside(cohort: Cohort, specs: Sequence[ModelSpec], shown: Sequence[ModelSpec], level: float) -> Report:
    """A report on these rows, for another analysis that wants its findings."""
    report = review(assess(cohort, specs, shown, Method(level=level), with_gaps=True))
    return replace(report, findings=tuple(finding for finding in report.findings if finding.code != "no-threshold"))


def findings_on(cohort: Cohort, judged: Sequence[ModelSpec], level: float) -> list[Finding]:
    """A report's findings, without those about a default threshold at which none of the `judged` metrics is taken."""
    reviewed = []
    for every, some in zip(specs_of(cohort.setup), judged, strict=True):
        unused = every.name in cohort.setup.defaulted and all(each.family != "threshold" for each in some.metrics)
        kept = [each for each in every.metrics if not (unused and each.family == "threshold")]
        reviewed.append(every.wanting([*kept, *some.metrics]))
    return list(report_beside(cohort, reviewed, reviewed, level).findings)


def assess(
    cohort: Cohort,
    specs: Sequence[ModelSpec],
    shown: Sequence[ModelSpec],
    method: Method,
    baseline: int | None = None,
    with_gaps: bool = False,
) -> Report:
    """The numbers of a report. `specs` have all their metrics, and `shown` those that the user wants."""
    asked, measured = as_named(cohort.setup.options.get("metrics")), with_table_metrics(specs, shown)
    compared = [] if baseline is None else comparable(shown, baseline, bool(asked))
    gap_metrics = gap_keys(shown, bool(asked)) if with_gaps else []
    whole, split = cohort.measure(measured, method, baseline if compared else None, gap_metrics, sweeps=True)
    return report_of(cohort, whole, split, shown, method, compared, gap_metrics)


def with_table_metrics(specs: Sequence[ModelSpec], shown: Sequence[ModelSpec]) -> list[ModelSpec]:
    """What to measure. The other threshold metrics cost nothing more, and the findings need them."""
    return [
        some.wanting([*(metric for metric in every.metrics if metric.family == "threshold"), *some.metrics])
        for every, some in zip(specs, shown, strict=True)
    ]


def report_of(
    cohort: Cohort,
    whole: SufficientStatistics,
    split: Mapping[str, tuple[tuple[str, ...], Split]],
    shown: Sequence[ModelSpec],
    method: Method,
    compared: list[Key],
    gap_metrics: Sequence[Key] = (),
) -> Report:
    """The estimates that follow from what `Cohort.measure` found, with these differences and gaps."""
    asked, names = as_named(cohort.setup.options.get("metrics")), [spec.name for spec in shown]
    models_in = partial(_models_in, cohort.loaded.schema, cohort.setup.defaulted, cohort.scaled(shown))

    own = [key for key in whole.statistics if key.baseline is None]
    estimates = {key: infer(whole.statistics[key], method) for key in own + compared}
    models = tuple(
        replace(model, bands=measure_bands(cohort.dataset, number, sums.sweep, whole.classes, whole.design, method))
        for number, (model, sums) in enumerate(zip(models_in([(whole, 0)], estimates, 0), whole.models, strict=True))
    )
    comparisons = tuple(each.at(0) for each in judge(estimates, names, whole.classes.rows, method.level))

    read = [{*spec.names, *(() if "roc_auc" in spec.names else _SKILL_OF_A_TABLE)} for spec in shown]
    needed = [key for key in own if key.metric in read[key.model]]
    segments, gaps = {}, []
    for by, (segment_names, (_, batches, _, covariances)) in split.items():
        columns = {key: _infer_batches(batches, key, method) for key in needed + compared}
        places = [(batch, group) for batch in map(_without_variances, batches) for group in range(len(batch.sizes))]
        kept = (data for batch in batches for data in cohort.describe_segments(batch))
        dropped = map(cohort.loaded.schema.account.dropped_from[by].get, segment_names)
        segments[by] = Segments(
            segment_names,
            tuple(data._replace(dropped=n) if n else data for data, n in zip(kept, dropped, strict=True)),
            {name: estimates_of_model(columns, number) for number, name in enumerate(names)},
            judge(columns, names, np.hstack([batch.classes.rows for batch in batches]), method.level),
            partial(models_in, places, columns),
        )
        ranges = gaps_between(batches, gap_metrics, method, covariances, inferred=columns) if gap_metrics else {}
        for key, gap in ranges.items():
            highest, lowest = [segment_names[at] for at in gap.extremes or ()] or (None, None)
            clearest = gap.clearest and (segment_names[gap.clearest[0]], segment_names[gap.clearest[1]])
            found = gap.estimate, highest, lowest, gap.p_value, clearest, gap.left_out
            gaps.append(Gap(by, names[key.model], key.metric, *found))
    return Report(cohort.describe(whole), method, models, comparisons, segments, asked=asked, gaps=tuple(gaps))


def _infer_batches(batches: Sequence[SufficientStatistics], key: Key, method: Method) -> Estimates:
    """One statistic in all the segments. With folds or a partial truth, each is a batch without an axis of groups."""
    statistics = [batch.statistics[key] for batch in batches]
    stacked = [concatenated(statistics)] if np.ndim(statistics[0].value) else statistics
    return Estimates.joined([infer(each, method) for each in stacked])


def estimates_of_model(estimates: Mapping[Key, Estimates], number: int) -> dict[str, Estimates]:
    return {key.metric: each for key, each in estimates.items() if key.model == number and key.baseline is None}


def _without_variances(study: SufficientStatistics) -> SufficientStatistics:
    """What a report keeps of its segments beside their estimates: the tables, operating points and folds."""
    kept = {key: each for key, each in study.statistics.items() if each.point is not None or each.folds}
    return replace(study, statistics=kept)


def _models_in(
    schema: Schema,
    defaulted: frozenset[str],
    shown: Sequence[ModelSpec],
    places: Sequence[tuple[SufficientStatistics, int]],
    estimates: Mapping[Key, Estimates],
    at: int,
) -> Iterator[Model]:
    """The models in the group numbered `at`. `places` holds each group's batch, and its number there."""
    batch, group = places[at]
    study, unit = batch.of_group(group), schema.weight_unit
    whole_numbers = not (study.design.weighted or study.strata or (study.folds and study.folds.repeats != 1))
    for number, (spec, sums) in enumerate(zip(shown, study.models, strict=True)):
        evidence = {name: each.estimate(at) for name, each in estimates_of_model(estimates, number).items()}
        rows, names = sums.table and confusion_of(sums.table.rows.round().astype(int)), in_order(spec.names)
        yield Model(
            name=spec.name,
            kind=spec.kind,
            threshold=spec.threshold,
            default_threshold=spec.name in defaulted,
            labels=schema.classes.get(1 + number),
            scale=schema.scale(number),
            parameters=spec.parameters,
            confusion=confusion_of(sums.table.total_weight * unit) if sums.table and not whole_numbers else rows,
            rows=rows,
            metrics={name: evidence[name] for name in names},
            evidence=evidence,
            statistics={name: each for name in names if (each := study.statistics.get(Key(name, number)))},
            sweep=sums.sweep and sums.sweep.scaled(unit),
            bands=Bands(study.classes, level=None),
            distinct_scores=sums.distinct_scores,
            certain_and_wrong=sums.certain_and_wrong,
            stops=sums.stops and sums.stops.scaled(unit),
        )
