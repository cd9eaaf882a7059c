"""Measure each group as a report does, and put the pooled values in the place of those of all the rows."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from fourfold.advice.phrases import noun, segment_name, some_of, warning
from fourfold.advice.review import review
from fourfold.analyses.models import chosen_metrics, model_number, narrowed, specs_of
from fourfold.analyses.pool.document import Outcome
from fourfold.analyses.pool.groups import Grouped
from fourfold.analyses.pool.likeness import BY
from fourfold.analyses.pool.result import Pooled
from fourfold.analyses.report.assess import report_of, with_table_metrics
from fourfold.analyses.report.differences import comparable, judge
from fourfold.core.arrays import Floats, summed
from fourfold.core.errors import refusal
from fourfold.core.estimate import why
from fourfold.core.groups import concatenated
from fourfold.data.labels import MISSING_SEGMENT
from fourfold.data.rows import Rows
from fourfold.inference import pooling
from fourfold.inference.estimates import Estimates
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.pooling import Pooling, SummaryPoint
from fourfold.inference.study import ModelSpec
from fourfold.metrics.names import find_metric
from fourfold.metrics.tables import TableMetric
from fourfold.results.report import Data, Difference, Finding, Segments
from fourfold.wording import Message, Option, joined

_RATES = ("recall", "specificity", "fpr", "fnr")
_OF_THE_RATES = ("lr_plus", "lr_minus", "diagnostic_odds_ratio", "precision_at_prevalence", "npv_at_prevalence")
_POOLED = {
    "centres": ("roc_auc", "observed_expected", "calibration_slope", "calibration_intercept", *_RATES, *_OF_THE_RATES),
    "studies": (*_RATES, *_OF_THE_RATES),
    "readers": ("roc_auc", *_RATES, "accuracy", "balanced_accuracy", "precision", "npv"),
}
"""The metrics whose pooled intervals have been shown to cover. Only readers share a prevalence."""
_USUAL = ("roc_auc", "observed_expected", "calibration_slope", "recall", "specificity", *_OF_THE_RATES[-2:])
_MOST_NAMED = 20
_OF_A_MODEL = ("prob-of-predicted-class", "inverted-scores", "suspiciously-perfect", "labels-as-scores", "no-threshold")
"""A report's findings about a model that still apply. The others judge values that are not the pooled ones."""


def assess(groups: Grouped, method: Method) -> Pooled:
    cohort, specs = groups.cohort, specs_of(groups.cohort.setup)
    shown, baseline = _shown(groups, specs), cohort.setup.options["baseline"]
    if baseline is not None and len(specs) < 2:
        raise refusal("options.one-model")
    base = 0 if baseline is None else model_number("baseline", baseline, specs)
    compared = [key for key in comparable(shown, base, True) if key.metric not in _OF_THE_RATES]
    keys = [Key(name, number) for number, spec in enumerate(shown) for name in spec.names] + compared
    # A model that is not judged at a threshold must not get the findings about one.
    tabled = [every if _has_rates(some) else some for every, some in zip(specs, shown, strict=True)]
    whole, split = cohort.measure(with_table_metrics(tabled, shown), method, base if compared else None, ())
    report = report_of(cohort, whole, split, shown, method, compared)
    ((by, (names, found)),) = split.items()
    statistics, wanted = concatenated([it.statistics for it in found.batches]), np.array(names) != MISSING_SEGMENT
    point = cache(lambda model: SummaryPoint([statistics[Key(name, model)] for name in _RATES[:2]], wanted))

    def over_centres(key: Key) -> Pooling:
        statistic = statistics[key]
        if isinstance(statistic.metric, TableMetric) and key.baseline is None:
            return point(key.model).pooled(statistic.metric, method.level)
        if key.metric == "observed_expected":
            expected = summed(cohort.dataset.scan(partial(_expected, key.model, len(names))))
            return pooling.observed_over_expected(statistic, expected, wanted, method.level)
        return pooling.over_centres(statistic, wanted, method.level)

    if groups.by_case is None:
        pooled, cases = {key: over_centres(key) for key in keys}, whole.classes.rows
    else:
        by_case, split = groups.by_case.measure(shown, method, base if compared else None, keys)
        covariances, cases = split[by][1].covariances, by_case.classes.effective_sizes()
        over_readers = partial(pooling.over_readers, cases=cases, wanted=wanted, level=method.level)
        pooled = {key: over_readers(statistics[key], next(covariances)) for key in keys}

    left_out = list(_left_out(groups, names, pooled, shown))
    if all(math.isnan(each.estimate.value) for key, each in pooled.items() if key.baseline is None):
        reasons = [why(pooled[keys[0]].estimate), *(finding._words for finding in left_out[:1])]
        raise refusal("pool.refused.nothing", why=joined(filter(None, reasons)), option=Option("by", by))
    checked = review(replace(report, segments={})).findings
    kept = [it for it in checked if it.model is None or (it.code in _OF_A_MODEL and groups.kind != "studies")]
    kept = [replace(it, _words=Message("pool.no-threshold")) if it.code == "no-threshold" else it for it in kept]
    models = tuple(
        replace(model, metrics={name: pooled[Key(name, number)].estimate for name in model.metrics})
        for number, model in enumerate(report.models)
    )
    comparisons = tuple(_comparisons(pooled, [spec.name for spec in specs], cases, method.level))
    fits = {spec.name: point(at).fit for at, spec in enumerate(shown) if groups.by_case is None and _has_rates(spec)}
    data = _described(groups, report.data, report.segments[by], len(specs))
    report = replace(report, data=data, models=models, comparisons=comparisons)
    findings = sorted([*groups.findings, *left_out, *kept], key=lambda finding: finding.severity != "warning")
    taken = {key: int((wanted & ~each.left_out.astype(bool)).sum()) for key, each in pooled.items()}
    outcome = Outcome(groups.kind, by, int(wanted.sum()), taken, report, fits)
    return Pooled(_outcome=outcome, _data=data, findings=tuple(findings))


def _described(groups: Grouped, data: Data, segments: Segments, models: int) -> Data:
    """Readers' rows are readings of fewer cases. Centres' clusters lie within them, whatever their names."""
    if groups.kind == "readers":
        cases, positives = groups.cases
        code = "pool.readers.rows-of-each" if models > 1 else "pool.readers.rows"
        return data._replace(description=Message(code, n=data.n, cases=cases, positives=positives))
    return data._replace(clusters=data.clusters and sum(each.clusters or 0 for each in segments.data))


def _has_rates(spec: ModelSpec) -> bool:
    return any(metric.needs_threshold for metric in spec.metrics)


def _shown(groups: Grouped, specs: Sequence[ModelSpec]) -> list[ModelSpec]:
    """The models with the metrics to pool. The default threshold of a probability brings none about."""
    setup, allowed = groups.cohort.setup, _POOLED[groups.kind]
    if setup.options["metrics"] is not None:
        metrics = chosen_metrics(setup.options["metrics"])
        if unsound := [metric.name for metric in metrics if metric.name not in allowed]:
            reason = Message(f"pool.refused.metric.{groups.kind}")
            raise refusal("pool.refused.metric.all", name=unsound[0], why=reason, known=list(allowed))
        return narrowed(specs, metrics)
    usual = [find_metric(name) for name in _USUAL if name in allowed]
    unflagged = [metric for metric in usual if not metric.needs_threshold]
    return [
        spec.wanting([it for it in (unflagged if spec.name in setup.defaulted else usual) if not spec.lacks(it)])
        for spec in specs
    ]


def _expected(model: int, count: int, rows: Rows) -> Floats:
    weights, risks = rows.total_weight(), rows.predictions[model]
    return np.bincount(BY.of(rows), risks if weights is None else risks * weights, count).astype(float)


def _comparisons(
    pooled: Mapping[Key, Pooling], names: Sequence[str], cases: Floats, level: float
) -> Iterator[Difference]:
    """The verdicts are a report's, with p-values that are adjusted across the models."""
    columns = {
        key: Estimates(it.value, it.low, it.high, it.method, None, p_value, same)
        for key, (it, _, p_value, same) in pooled.items()
    }
    differences = [each.estimate for key, each in pooled.items() if key.baseline is not None]
    for judged, estimate in zip(judge(columns, names, cases, level), differences, strict=True):
        yield judged.at(0)._replace(estimate=estimate)


def _left_out(
    groups: Grouped, names: Sequence[str], pooled: Mapping[Key, Pooling], models: Sequence[ModelSpec]
) -> Iterator[Finding]:
    """A finding for each reason, with the groups and the values that it applies to."""
    lost = {**groups.lost, **{name: Message("pool.reasons.no-name") for name in names if name == MISSING_SEGMENT}}
    values = {cause: [Message("pool.of.everything")] for cause in _by_reason(lost.items())}
    for key, each in pooled.items():
        own = ((name, reason) for name, reason in zip(names, each.left_out, strict=True) if reason and name not in lost)
        for cause in _by_reason(own):
            values.setdefault(cause, []).append(_named(key, models))
    for (reason, left), named in values.items():
        yield warning(
            "groups-left-out", names=some_of([*map(segment_name, left)], _MOST_NAMED), values=some_of(named), why=reason
        )


def _by_reason(reasons: Iterable[tuple[str, Message]]) -> list[tuple[Message, tuple[str, ...]]]:
    found: dict[Message, tuple[str, ...]] = {}
    for name, reason in reasons:
        found[reason] = (*found.get(reason, ()), name)
    return list(found.items())


def _named(key: Key, models: Sequence[ModelSpec]) -> Message:
    code = "pool.of.difference" if key.baseline is not None else "pool.of.model" if len(models) > 1 else "pool.of.only"
    return Message(code, metric=noun(key.metric), model=models[key.model].name)
