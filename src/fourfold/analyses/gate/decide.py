"""Whether models meet requirements, with evidence: pass, fail or inconclusive."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from fourfold.analyses.gate.outcome import Check, Decision, Verdict
from fourfold.analyses.gate.result import GateResult
from fourfold.analyses.inputs import Setup
from fourfold.analyses.models import baseline_number, judged_by, specs_of, to_review
from fourfold.analyses.report.assess import report_findings
from fourfold.analyses.requirements import Requirement, parse_requirements
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.data.dataset import Dataset
from fourfold.inference.gaps import gaps_between
from fourfold.inference.intervals import infer
from fourfold.inference.measure import ModelSpec, SufficientStatistics, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.planning import growth_needed
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.results.report import Finding
from fourfold.wording import Message, Option

_GROWTHS = 1.05, 100_000
"""By how many times a sample might grow, at the least and at the most."""
_EXAMPLE = Option("require", "recall>=0.8")


def gate(setup: Setup, method: Method) -> GateResult:
    requirements = parse_requirements(setup.options["require"], gaps=True)
    if not requirements:
        raise refusal("gate.refused.no-requirement", example=_EXAMPLE)
    if method.interval == "none":
        raise refusal("gate.refused.no-interval", option=Option("interval", "none"))
    gaps = [each for each in requirements if each.gap]
    if gaps and not any(field.role == "by" for field in setup.request.fields):
        raise refusal("gaps.refused.no-segments", text=gaps[0].text)
    reported = specs_of(setup)
    base = _baseline_number(setup.options["baseline"], reported, requirements)
    specs = [
        judged_by(spec, [each.metric for each in requirements if each.relative or number != base])
        for number, spec in enumerate(reported)
    ]
    with setup.open() as cohort:
        plan = _Plan(requirements, cohort.scaled(specs), base, cohort.setup.design, method)
        study, checks = plan.run(cohort.dataset)
        spanning = Spanning.of([key for _, key in plan.checked(gaps=True)], study.classes, setup.design)
        parts = cohort.each_segment(partial(plan.run, spanning=spanning))
        # The review has its own passes over the rows, so that it cannot change a check or its resamples.
        reviewed = to_review(setup, reported, specs)
        warned = report_findings(cohort, reviewed, reviewed, method.level)
    for by, segments in parts.items():
        checks += [replace(check, by=by, segment=name) for name, (_, found) in segments.items() for check in found]
        studies = [part for part, _ in segments.values()]
        checks += [plan.check_gap(studies, requirement, key, by) for requirement, key in plan.checked(gaps=True)]
    data = cohort.describe(study)
    findings = (*warned, *_default_thresholds(specs, setup.defaulted))
    name = None if base is None else specs[base].name
    return GateResult(Decision(data, findings, method, name, tuple(checks)))


def _baseline_number(baseline: Any, specs: Sequence[ModelSpec], requirements: Sequence[Requirement]) -> int | None:
    relative = next((each.text for each in requirements if each.relative), None)
    if baseline is None and relative is None:
        return None
    number = None if baseline is None else baseline_number(baseline, specs)
    if len(specs) < 2:
        raise refusal("gate.refused.one-model", name=specs[0].name)
    if number is None:
        raise refusal("gate.refused.no-baseline", text=relative, example=Option("baseline", specs[0].name))
    return number


def _default_thresholds(specs: Sequence[ModelSpec], defaulted: frozenset[str]) -> Iterator[Finding]:
    for spec in specs:
        if spec.name in defaulted and any(metric.family == "threshold" for metric in spec.metrics):
            yield Finding("threshold-not-given", "info", Message("gate.default-threshold"), spec.name)


class _Plan(NamedTuple):
    """The checks to make on any set of rows. It can be pickled."""

    requirements: Sequence[Requirement]
    specs: Sequence[ModelSpec]
    baseline: int | None
    design: Design
    method: Method

    def checked(self, gaps: bool) -> list[tuple[Requirement, Key]]:
        """Each requirement on a gap, or each of the others, for each model but the baseline."""
        return [
            (each, Key(each.metric.name, number, self.baseline if each.relative else None))
            for each in self.requirements
            for number in range(len(self.specs))
            if number != self.baseline and each.gap == gaps
        ]

    def run(self, dataset: Dataset, spanning: Spanning | None = None) -> tuple[SufficientStatistics, list[Check]]:
        paired_with = self.baseline if any(each.relative for each in self.requirements) else None
        study = measure(
            dataset, self.specs, self.design, self.method, baseline=paired_with, conservative=True, spanning=spanning
        )
        return study, [self._check(study, requirement, key) for requirement, key in self.checked(gaps=False)]

    def check_gap(self, segments: Sequence[SufficientStatistics], requirement: Requirement, key: Key, by: str) -> Check:
        method = self.method._replace(interval="conservative")

        def estimate_at(times: float) -> Estimate:
            found = gaps_between(segments, [key], method, times)[key]
            if not found.left_out or found.estimate.low is None:
                return found.estimate
            widest = requirement.metric.high - requirement.metric.low
            return replace(found.estimate, high=widest, _why=Message("gaps.cannot-pass", n=found.left_out))

        estimate, n = estimate_at(1), sum(segment.n for segment in segments)
        verdict = _verdict(requirement, estimate)
        needed = _rows_needed(requirement, estimate_at, n) if verdict == "inconclusive" else None
        return Check(requirement.text, key.metric, self.specs[key.model].name, False, estimate, verdict, n, needed, by)

    def _check(self, study: SufficientStatistics, requirement: Requirement, key: Key) -> Check:
        statistic, method = study.statistics[key], self.method._replace(interval="conservative")
        found = infer(statistic, method)
        estimate, (_, same) = found.estimate(), found.test()
        verdict, n = _verdict(requirement, estimate, same or statistic.metric.describes_fit), study.n
        unsettled = verdict == "inconclusive" and estimate.low is not None
        needed = (
            _rows_needed(requirement, lambda times: infer(statistic.enlarged(times), method).estimate(), n)
            if unsettled
            else None
        )
        name = self.specs[key.model].name
        return Check(requirement.text, key.metric, name, requirement.relative, estimate, verdict, n, needed)


def _verdict(requirement: Requirement, estimate: Estimate, plain_fact: bool = False) -> Verdict:
    """A plain fact has no bounds and needs none."""
    ends = (estimate.value,) if plain_fact else (estimate.low, estimate.high)
    if any(end is None or math.isnan(end) for end in ends):
        return "inconclusive"
    met = [requirement.met_by(end) for end in ends]
    return "pass" if all(met) else "inconclusive" if any(met) else "fail"


def _rows_needed(requirement: Requirement, estimate_at: Callable[[float], Estimate], n: float) -> int | None:
    """The size at which these same results would settle the check, to two digits: a plan with a power of 1/2."""

    def settles(times: float) -> bool:
        return _verdict(requirement, estimate_at(times)) != "inconclusive"

    if requirement.metric.counts_rows or (times := growth_needed(settles, *_GROWTHS)) is None:
        return None
    rows = times * n
    step = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / step) * step)
