"""Whether each period keeps each requirement: ok, alarm or waiting."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fourfold.advice.checks.rows import row_findings
from fourfold.advice.phrases import noun, some_of, warning
from fourfold.analyses.inputs import Setup
from fourfold.analyses.models import judged_by, require_metric, specs_of
from fourfold.analyses.monitor.judge import Judge
from fourfold.analyses.monitor.logs import Logs, open_logs
from fourfold.analyses.monitor.measure import (
    ENOUGH_LABELS,
    WITHOUT_TRUTH,
    Measured,
    bin_edges,
    measure_periods,
    needs_truth,
)
from fourfold.analyses.monitor.result import Monitoring, Sample, in_words
from fourfold.analyses.requirements import PSI, Requirement, parse_requirements
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate, why
from fourfold.core.options import as_list
from fourfold.core.progress import announce
from fourfold.data.cells import folded
from fourfold.data.cuts import PERIODS
from fourfold.inference.estimates import Estimates
from fourfold.inference.stability import psi_estimates
from fourfold.inference.study import ModelSpec
from fourfold.inference.windows import alarm_critical_value
from fourfold.metrics.names import find_metric
from fourfold.render.phrasing import class_names
from fourfold.results.numbers import number, percent
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, Option, joined

_ALWAYS = ("precision", "recall", "specificity", "balanced_accuracy", "roc_auc", "prevalence", WITHOUT_TRUTH)
"""The metrics that are measured without being asked for, as far as the model has them."""


@np.errstate(all="ignore")
def monitor(setup: Setup) -> Monitoring:
    requirements, level = _requirements(setup), setup.options["level"]
    (spec, named), judged = _with_metrics(setup, requirements), [each.metric.name for each in requirements]
    with open_logs(setup) as logs:
        announce("options.measuring")
        (spec,), edges = logs.source.scaled([spec]), bin_edges(logs.reference)
        reference = measure_periods(logs.reference, 1, spec, edges, judged)
        (base,) = _samples([""], reference, reference.estimates(level))
        _check_reference(requirements, base, reference)
        periods = measure_periods(logs.watched, len(logs.periods), spec, edges, judged)
    own = periods.estimates(level) | {PSI.name: psi_estimates(periods.histograms, reference.histograms, level)}
    samples, z = _samples(logs.periods, periods, own), alarm_critical_value(level, len(requirements))
    judges = [Judge(each, own[each.metric.name], periods, reference, z) for each in requirements]
    data = _describe(logs, periods, reference)
    findings = [*_inverted(base), *_too_small(setup, judges), *_about_rows(logs, data, samples), *logs.findings]
    return Monitoring(
        _data=data,
        findings=tuple(sorted(findings, key=lambda it: it.severity != "warning")),
        _model=spec.name,
        _reference=base,
        _periods=samples,
        _checks=[judge.check(level) for judge in judges],
        _named=named,
        _bins=_bin_names(logs, edges),
    )


def _requirements(setup: Setup) -> Sequence[Requirement]:
    skill = "balanced_accuracy" if setup.models[0].kind == "pred" else "roc_auc"
    usual = [f"{skill}>=reference-0.05"] * (setup.options["truth"] is not None) + ["psi<=0.25"]
    requirements = parse_requirements(as_list(setup.options["require"]) or usual, monitored=True)
    for each in requirements:
        if each.metric is PSI and (each.is_floor or each.relative):
            raise refusal("monitor.refused.psi", text=each.text, example=Option("require", usual[-1]))
        if each.metric.describes_fit:
            raise refusal("monitor.refused.fit", text=each.text)
    return list({each.text: each for each in requirements}.values())


def _with_metrics(setup: Setup, requirements: Sequence[Requirement]) -> tuple[ModelSpec, list[str]]:
    """The model with its metrics, and the names of those that an option asked for, as `beta` does for fbeta."""
    (spec,), has_truth = specs_of(setup), setup.options["truth"] is not None
    required = [it.metric for it in requirements if it.metric is not PSI]
    named = [find_metric(it) for it in as_list(setup.options["metrics"]) if str(it).casefold() != PSI.name]
    for metric in (*required, *named):
        if not has_truth and needs_truth(metric.name):
            raise refusal("monitor.refused.no-truth", needing=metric.name)
        require_metric(spec, metric)
    judged_by(spec, required)
    named += [metric for metric in spec.metrics if metric.option and has_truth]
    usual = [it for it in map(find_metric, _ALWAYS if has_truth else [WITHOUT_TRUTH]) if not spec.lacks(it)]
    return spec.wanting([*required, *named, *usual]), [metric.name for metric in named]


def _check_reference(requirements: Sequence[Requirement], base: Sample, reference: Measured) -> None:
    for text, metric, _, _, relative, _ in requirements:
        if metric is PSI and not reference.histograms.has_variance.all():
            raise refusal("monitor.refused.one-unit")
        if relative and ((estimate := base.metrics[metric.name]).low is None or math.isinf(estimate.value)):
            raise refusal("monitor.refused.reference-value", text=text, why=why(estimate))


def _samples(names: Sequence[str], measured: Measured, columns: Mapping[str, Estimates]) -> list[Sample]:
    histograms = measured.histograms
    counts = zip(names, histograms.rows.tolist(), measured.labelled.tolist(), histograms.shares.T.tolist(), strict=True)
    return [
        Sample(name, round(n), round(labelled), shares, {key: each.estimate(at) for key, each in columns.items()})
        for at, (name, n, labelled, shares) in enumerate(counts)
    ]


def _describe(logs: Logs, periods: Measured, reference: Measured) -> Data:
    """The rows of the logs, which with `since` include the reference. Only the description tells their design."""
    (setup, loaded), options = logs.source, logs.source.setup.options
    counts = [(it.histograms.rows.sum(), it.labelled.sum(), it.positives.sum()) for it in (periods, reference)]
    n, labelled, positives = map(round, np.sum(counts[: 1 + (options["since"] is not None)], axis=0).tolist())
    truth, classes = setup.request.fields[0].name, loaded.schema.classes[0]
    sentences = [Message("monitor.rows", n=round(counts[0][0]), periods=len(logs.periods), base=round(counts[1][0]))]
    if labelled:
        label = class_names(classes)[0]
        sentences.append(Message("monitor.labels", truth=truth, label=label, labelled=labelled, positives=positives))
    designs = (field for field in setup.request.fields if field.role in ("sample_weight", "cluster"))
    sentences += [Message(f"monitor.{field.role}", column=field.name) for field in designs]
    return Data(
        n=n,
        positives=positives,
        truth=truth if labelled else None,
        classes=classes,
        prevalence=positives / max(labelled, 1),
        weighted=False,
        clusters=None,
        effective_positives=positives,
        effective_negatives=labelled - positives,
        folds=None,
        labelled=labelled,
        dropped=loaded.schema.account.dropped,
        files=(*loaded.files, *logs.reference.loaded.files),
        account=loaded.schema.account,
        selection=loaded.selection,
        description=joined(sentences),
    )


def _bin_names(logs: Logs, edges: Sequence[float]) -> list[Message | str]:
    if logs.source.setup.models[0].kind == "pred":
        return [Message("monitor.not-flagged"), Message("monitor.flagged")]
    scale = logs.source.loaded.schema.scale(0)
    starts = [scale.text(edge) if scale.grades else f"{scale.position(edge):.4g}" for edge in edges]
    return [f"{'>' if scale.lower else '<'} {starts[0]}", *(f"{scale.operator} {start}" for start in starts)]


def _about_rows(logs: Logs, data: Data, periods: Sequence[Sample]) -> Iterator[Finding]:
    """A report's findings about the rows, with those that mean something else in logs put right."""
    for finding in row_findings(data, set()):
        if finding.code == "unlabelled-left-out":
            match = next(it for it in data.selection.matches if it.without_row)
            yield warning("labels-without-logs", name=match.name, n=match.without_row, period=periods[-1].name)
        elif finding.code not in ("small-sample", "partial-truth"):
            yield finding
    dropped = logs.source.loaded.schema.account.dropped_from["time"]
    shares = {it.name: dropped[it.name] / (dropped[it.name] + it.n) for it in periods if it.n and it.name in dropped}
    if many := [f"{name} ({percent(share)})" for name, share in shares.items() if 1 - share < ENOUGH_LABELS]:
        yield warning("periods-lost-rows", periods=some_of(many[::-1]))


def _inverted(reference: Sample) -> Iterator[Finding]:
    """With the classes the wrong way round, a model that got worse would seem to improve."""
    name = "roc_auc" if "roc_auc" in reference.metrics else "balanced_accuracy"
    if (skill := reference.metrics.get(name, Estimate(math.nan))).high is not None and skill.high < 0.5:
        yield warning("inverted-scores.reference", metric=noun(name), value=number(skill.value))


def _too_small(setup: Setup, judges: Sequence[Judge]) -> Iterator[Finding]:
    column, _, unit = setup.options["time"].rpartition(":")
    longer = [Option("time", f"{column}:{it}") for it in PERIODS[PERIODS.index(folded(unit)) + 1 :]]
    for judge in judges:
        remedies = {"periods": "longer" if longer else "wider", "reference": "reference"}
        if parts := [Message(f"monitor.too-small.{remedies[it]}", option=longer[:1]) for it in judge.too_small()]:
            yield warning("too-small-to-tell", text=in_words(judge.requirement), remedy=joined(parts))
