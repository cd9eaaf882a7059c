"""The rows that a study needs, from expected values or from a pilot study."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from fourfold.analyses.inputs import declare
from fourfold.analyses.models import baseline_for, chosen_metrics, judged_models, parameters_of, require_metric
from fourfold.analyses.options import given_row_options, method_of
from fourfold.analyses.plan.expected import expected_values, population_for
from fourfold.analyses.plan.outcome import StudySize, Target
from fourfold.analyses.plan.result import Plan
from fourfold.analyses.report.assess import findings_on
from fourfold.analyses.requirements import Requirement, parse_requirements
from fourfold.core.errors import refusal
from fourfold.core.estimate import why
from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.planning import after_a_pilot, at_size, growth_needed, has_power, shifted
from fourfold.inference.statistic import Design, Statistic
from fourfold.metrics.metric import Metric, Parameters
from fourfold.results import numbers
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, Option

_FEWEST_UNITS, _MOST_ROWS = 10, 1e10
_LOWER_POWERS = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5)
"""A refusal advises the first of these that a pilot can promise."""


class _Aim(NamedTuple):
    """One statistic whose interval must be narrow enough or, with a requirement, must meet that."""

    statistic: Statistic
    requirement: Requirement | None
    model: str | None = None
    """None if the statistic comes from expected values, and not from a pilot."""
    baseline: str | None = None


_Wanted = Sequence[tuple[Metric, Requirement | None]]


def plan(data: Any, options: Mapping[str, Any]) -> Plan:
    expect, width, metrics, power = (options[name] for name in ("expect", "width", "metrics", "power"))
    requirements, method = parse_requirements(options["require"]), method_of(options)
    if (width is None) == (not requirements):
        raise refusal("plan.refused.two-aims" if requirements else "plan.refused.no-aim")
    if requirements and (metrics is not None or method.interval == "exact"):
        option = Option("interval", "exact") if metrics is None else Option("metrics", ...)
        raise refusal("plan.refused.not-for-require", option=option)
    values = None if expect is None else expected_values(expect)
    if values is None and data is None and options["truth"] is None:
        raise refusal("plan.refused.no-source")
    if values is None and metrics is None and not requirements:
        raise refusal("plan.refused.no-metrics")
    named = [] if requirements else list(values or ()) if metrics is None else chosen_metrics(metrics)
    wanted: _Wanted = [*((each.metric, each) for each in requirements), *((metric, None) for metric in named)]
    for metric, _ in wanted:
        if metric.counts_rows or metric.describes_fit:
            raise refusal("plan.refused.count" if metric.counts_rows else "plan.refused.fit", name=metric.name)
        if width is not None and width >= (span := metric.high - metric.low):
            given, example = Option("width", width), Option("width", round(span / 10, 12))
            raise refusal("plan.refused.too-wide", name=metric.name, option=given, example=example, half=span / 20)
    if requirements:
        method = method._replace(interval="conservative")
    pilot: Data | None = None
    findings: Sequence[Finding] = ()
    if values is not None:
        _refuse_rows(data, options, requirements)
        aims = [_expected(metric, each, values, parameters_of(options), method) for metric, each in wanted]
    else:
        aims, pilot, findings = _of_pilot(data, options, method, wanted)
    for aim in aims:
        _refuse_the_impossible(aim, method)
    times = _growth(aims, method, width, power)
    classes, clustered = aims[0].statistic.classes, aims[0].statistic.design.clustered
    clusters = math.ceil(classes.units * times) if clustered else None
    rows = float(classes.rows.sum())
    n = math.ceil(rows * (clusters / classes.units if clusters else times))
    targets = [
        Target(
            aim.statistic.metric.name,
            aim.model,
            aim.baseline,
            aim.requirement and aim.requirement.text,
            estimate(aim.statistic, method) if pilot else None,
            estimate(at_size(aim.statistic, n / rows), method),
        )
        for aim in aims
    ]
    study = StudySize(
        n=n,
        positives=round(n * float(classes.rows[0]) / rows),
        clusters=clusters,
        data=pilot,
        findings=tuple(findings),
        targets=tuple(targets),
        method=method,
        width=width,
        power=None if width else power,
        expected={metric.name: value for metric, value in (values or {}).items()},
        prevalence=options["prevalence"],
    )
    return Plan(study)


def _refuse_rows(data: Any, options: Mapping[str, Any], requirements: Sequence[Requirement]) -> None:
    """Expected values stand in for rows, so nothing may be said about rows."""
    if data is not None:
        raise refusal("plan.refused.two-sources")
    if given := given_row_options(options):
        raise refusal("plan.refused.needs-rows", option=Option(given[0], ...))
    if options["baseline"] is not None or any(each.relative for each in requirements):
        raise refusal("plan.refused.difference")
    if options["prevalence"] is None:
        raise refusal("plan.refused.no-prevalence", example=Option("prevalence", 0.1))


def _expected(
    metric: Metric, requirement: Requirement | None, values: Mapping[Metric, float], given: Parameters, method: Method
) -> _Aim:
    rows, spec = population_for(metric, values, given)
    require_metric(spec, metric)
    study = measure(InMemory(rows), [spec.wanting([metric])], Design(), method)
    return _Aim(study.statistics[Key(metric.name, 0)], requirement)


def _of_pilot(
    data: Any, options: Mapping[str, Any], method: Method, wanted: _Wanted
) -> tuple[list[_Aim], Data, list[Finding]]:
    """With a width, several models mean their differences. Requirements mean what they do in the gate."""
    setup = declare(data, options)
    base = baseline_for(setup, [each for _, each in wanted if each])
    relative = [len(setup.models) > 1 if each is None else each.relative for _, each in wanted]
    base = 0 if base is None and any(relative) else base
    specs, keys = judged_models(setup, [(it, paired) for (it, _), paired in zip(wanted, relative, strict=True)], base)
    with setup.open() as cohort:
        study = measure(cohort.dataset, cohort.scaled(specs), setup.design, method, baseline=base)
        findings = [it for it in findings_on(cohort, specs, method.level) if it.severity == "warning" or not it.model]
    names = [spec.name for spec in specs]
    aims = [
        _Aim(study.statistics[key], each, names[key.model], None if key.baseline is None else names[key.baseline])
        for (_, each), own in zip(wanted, keys, strict=True)
        for key in own
    ]
    return aims, cohort.describe(study), findings


def _refuse_the_impossible(aim: _Aim, method: Method) -> None:
    statistic, requirement, found = aim.statistic, aim.requirement, estimate(aim.statistic, method)
    if found.low is None or not math.isfinite(found.value):
        raise refusal("plan.refused.no-interval", name=statistic.metric.name, reason=why(found) or "")
    if requirement is not None:
        on_the_bound = math.isclose(statistic.value, requirement.bound, abs_tol=1e-6)
        if on_the_bound or not requirement.met_by(statistic.value):
            source = Message("plan.refused.of-pilot" if aim.model else "plan.refused.of-expected")
            value = numbers.number(statistic.value, signed=requirement.relative)
            raise refusal("plan.refused.out-of-reach", text=requirement.text, value=value, source=source)
        if statistic.metric.reads != "table" and not (statistic.terms or statistic.within_range):
            raise refusal("plan.refused.flawless", name=statistic.metric.name)


def _growth(aims: Sequence[_Aim], method: Method, width: float | None, power: float) -> float:
    """How many times as many units as in the pilot, or in the expected population, are needed."""
    classes = aims[0].statistic.classes
    least, most = _FEWEST_UNITS / classes.units, max(_MOST_ROWS / float(classes.rows.sum()), 1)
    enough = partial(_is_powerful, aims, method, power) if width is None else partial(_is_narrow, aims, method, width)
    if (times := growth_needed(enough, least, most)) is not None:
        return times
    if width is None and aims[0].model is not None:
        for lower in _LOWER_POWERS:
            if lower < power and _is_powerful(aims, method, lower, most):
                raise refusal("plan.refused.small-pilot", power=numbers.level(power), option=Option("power", lower))
    raise refusal("plan.refused.too-many", rows=int(_MOST_ROWS))


def _is_narrow(aims: Sequence[_Aim], method: Method, width: float, times: float) -> bool:
    found = (estimate(at_size(aim.statistic, times), method) for aim in aims)
    return all(each.low is not None and each.high is not None and each.high - each.low <= width for each in found)


def _is_powerful(aims: Sequence[_Aim], method: Method, power: float, times: float) -> bool:
    return has_power([partial(_passes, aim, method, times) for aim in aims], power)


def _passes(aim: _Aim, method: Method, times: float, bad_luck: float) -> bool:
    """Whether the gate passes a study that comes out so many standard errors worse than expected."""
    assert aim.requirement is not None
    errors = -bad_luck if aim.requirement.is_floor else bad_luck
    study = after_a_pilot(aim.statistic, times, errors) if aim.model else shifted(aim.statistic.enlarged(times), errors)
    found = estimate(study, method)
    return all(end is not None and aim.requirement.met_by(end) for end in (found.low, found.high))
