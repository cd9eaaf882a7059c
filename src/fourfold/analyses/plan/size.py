"""The rows that a study needs, from expected values or from a pilot study."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fourfold.advice.phrases import worded
from fourfold.analyses.inputs import declare
from fourfold.analyses.methods import series
from fourfold.analyses.models import baseline_for, chosen_metrics, judged_models
from fourfold.analyses.options import given_row_options, method_of
from fourfold.analyses.plan.expected import expected_statistics, expected_values, usual_aims
from fourfold.analyses.plan.result import Plan, Target
from fourfold.analyses.report.assess import findings_on
from fourfold.analyses.requirements import Requirement, parse_requirements
from fourfold.core.errors import refusal
from fourfold.core.estimate import why
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.planning import after_a_pilot, at_size, chance_of_passing, growth_needed, has_power, shifted
from fourfold.inference.statistic import Statistic
from fourfold.metrics.metric import Metric
from fourfold.results import numbers
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, Option

_FEWEST_UNITS, _MOST_ROWS = 10, 1e10

_Wanted = Sequence[tuple[Metric, Requirement | None]]


def plan(data: Any, options: Mapping[str, Any]) -> Plan:
    expect, width, metrics = (options[name] for name in ("expect", "width", "metrics"))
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
    named = [] if requirements else usual_aims(values or {}, options) if metrics is None else chosen_metrics(metrics)
    wanted: _Wanted = [*((each.metric, each) for each in requirements), *((metric, None) for metric in named)]
    for metric, _ in wanted:
        if metric.counts_rows or metric.describes_fit:
            raise refusal("plan.refused.count" if metric.counts_rows else "plan.refused.fit", name=metric.name)
        if width is not None and width >= (span := metric.high - metric.low):
            given, example = Option("width", width), Option("width", round(span / 10, 12))
            raise refusal("plan.refused.too-wide", name=metric.name, option=given, example=example, half=span / 20)
    if requirements:
        method = method._replace(interval="conservative")
    pilot, findings = None, list[Finding]()
    if values is None:
        targets, basis, pilot, findings = _of_pilot(data, options, method, wanted)
    else:
        _refuse_rows(data, options, requirements)
        statistics, basis = expected_statistics([metric for metric, _ in wanted], values, options, method)
        targets = [_target(it, each, method, None, None) for it, (_, each) in zip(statistics, wanted, strict=True)]
    (times, truly_met), first = _growth(targets, method, width, options["power"]), targets[0].statistic
    rows, units = float(first.classes.rows.sum()), first.classes.units
    clusters = math.ceil(units * times) if first.design.clustered else None
    n = math.ceil(rows * (clusters / units if clusters else times))
    return Plan(
        n=n,
        positives=round(n * float(first.classes.rows[0]) / rows),
        clusters=clusters,
        findings=tuple(findings),
        _data=pilot,
        _targets=[each._replace(planned=estimate(at_size(each.statistic, n / rows), method)) for each in targets],
        _basis=basis,
        _truly_met=truly_met,
    )


def _refuse_rows(data: Any, options: Mapping[str, Any], requirements: Sequence[Requirement]) -> None:
    """Expected values stand in for rows, so nothing may be said about rows."""
    if data is not None:
        raise refusal("plan.refused.two-sources")
    if given := given_row_options(options):
        raise refusal("plan.refused.needs-rows", option=Option(given[0], ...))
    if options["baseline"] is not None or any(each.relative for each in requirements):
        raise refusal("plan.refused.difference")


def _of_pilot(
    data: Any, options: Mapping[str, Any], method: Method, wanted: _Wanted
) -> tuple[list[Target], Message, Data, list[Finding]]:
    """With a width, several models mean their differences. Requirements mean what they do in the gate."""
    with declare(data, options).ready() as setup:
        base = baseline_for(setup, [each for _, each in wanted if each])
        relative = [len(setup.models) > 1 if each is None else each.relative for _, each in wanted]
        base = 0 if base is None and any(relative) else base
        specs, keys = judged_models(
            setup, [(it, paired) for (it, _), paired in zip(wanted, relative, strict=True)], base
        )
        with setup.open() as cohort:
            study = measure(cohort.dataset, cohort.scaled(specs), setup.design, method, baseline=base)
            findings = [
                it for it in findings_on(cohort, specs, method.level) if it.severity == "warning" or not it.model
            ]
    pilot, names = cohort.describe(study), dict[int | None, str](enumerate(spec.name for spec in specs))
    targets = [
        _target(study.statistics[key], each, method, names[key.model], names.get(key.baseline))
        for (_, each), own in zip(wanted, keys, strict=True)
        for key in own
    ]
    seen = ((it.noun, worded(numbers.number(it.seen.value), it.statistic.metric.name)) for it in targets)
    said = dict.fromkeys(Message("plan.value", metric=noun, value=value) for noun, value in seen)
    basis = Message("plan.basis.pilot", n=pilot.n, positives=pilot.positives, values=series(list(said)))
    return targets, basis, pilot, findings


def _target(
    statistic: Statistic, requirement: Requirement | None, method: Method, model: str | None, baseline: str | None
) -> Target:
    """It is refused if no size could serve it."""
    seen = estimate(statistic, method)
    if seen.low is None or not math.isfinite(seen.value):
        raise refusal("plan.refused.no-interval", name=statistic.metric.name, reason=why(seen) or "")
    if requirement is not None:
        if math.isclose(seen.value, requirement.bound, abs_tol=1e-6) or not requirement.met_by(seen.value):
            source = Message("plan.refused.of-pilot" if model else "plan.refused.of-expected")
            value = numbers.number(seen.value, signed=requirement.relative)
            raise refusal("plan.refused.out-of-reach", text=requirement.text, value=value, source=source)
        if statistic.metric.reads != "table" and not (statistic.terms or statistic.within_range):
            raise refusal("plan.refused.flawless", name=statistic.metric.name)
    return Target(statistic, requirement, model, baseline, seen, seen)


def _growth(targets: Sequence[Target], method: Method, width: float | None, power: float) -> tuple[float, float]:
    """How many times as many units are needed, and the chance that a study of any size could pass."""
    classes = targets[0].statistic.classes
    least, most = _FEWEST_UNITS / classes.units, max(_MOST_ROWS / float(classes.rows.sum()), 1)
    met = [
        chance_of_passing(partial(_passes, it, method, most)) if it.requirement and it.model else 1 for it in targets
    ]

    def is_enough(times: float) -> bool:
        if width is None:
            return has_power([partial(_passes, target, method, times) for target in targets], met, power)
        found = (estimate(at_size(target.statistic, times), method) for target in targets)
        return all(each.low is not None and each.high is not None and each.high - each.low <= width for each in found)

    if (times := growth_needed(is_enough, least, most)) is None:
        raise refusal("plan.refused.too-many", rows=int(_MOST_ROWS))
    return times, math.prod(met)


def _passes(target: Target, method: Method, times: float, bad_luck: float) -> bool:
    """Whether the gate passes a study that comes out so many standard errors worse than expected."""
    statistic, requirement, model, *_ = target
    assert requirement is not None
    errors = -bad_luck if requirement.is_floor else bad_luck
    study = after_a_pilot(statistic, times, errors) if model else shifted(statistic.enlarged(times), errors)
    found = estimate(study, method)
    return all(end is not None and requirement.met_by(end) for end in (found.low, found.high))
