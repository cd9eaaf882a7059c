"""Whether models meet requirements, with evidence: pass, fail or inconclusive."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from fourfold.advice.phrases import segment_name, some_of
from fourfold.analyses.gate.outcome import MOST_GROWTH, Check, Decision, Lack, Verdict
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
from fourfold.metrics.metric import Metric
from fourfold.results.report import Finding
from fourfold.wording import Message, Option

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
        judge = _Judge(requirements, cohort.scaled(specs), base, cohort.setup.design, method)
        whole = judge.measure(cohort.dataset)
        spanning = Spanning.of([key for _, key in judge.checked(gaps=True)], whole.classes, setup.design)
        segments = cohort.each_segment(partial(judge.measure, spanning=spanning))
        # The review has its own passes over the rows, so that it cannot change a check or its resamples.
        reviewed = to_review(setup, reported, specs)
        warned = report_findings(cohort, reviewed, reviewed, method.level)
    data = cohort.describe(whole)
    judge = judge._replace(mix_is_natural=bool(whole.classes.total_weight.all()) and not data.dropped)
    checks = [judge.check(whole, *each) for each in judge.checked(gaps=False)]
    for by, kept in segments.items():
        parts = kept | dict.fromkeys(data.account.lost_segments.get(by, ()) if data.account else ())
        for name, part in parts.items():
            checks += [replace(judge.check(part, *each), by=by, segment=name) for each in judge.checked(gaps=False)]
        checks += [replace(judge.check_gap(parts, *each), by=by) for each in judge.checked(gaps=True)]
    findings = (*warned, *_default_thresholds(specs, setup.defaulted))
    baseline = None if base is None else specs[base].name
    return GateResult(Decision(data, findings, method, baseline, tuple(checks)))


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


class _Judge(NamedTuple):
    """Measures any set of rows, and makes the checks. It can be pickled."""

    requirements: Sequence[Requirement]
    specs: Sequence[ModelSpec]
    baseline: int | None
    design: Design
    method: Method
    mix_is_natural: bool = False
    """The data hold both classes and no row was dropped, so a segment that lacks a class really has few of it."""

    def checked(self, gaps: bool) -> list[tuple[Requirement, Key]]:
        """Each requirement on a gap, or each of the others, for each model but the baseline."""
        return [
            (each, Key(each.metric.name, number, self.baseline if each.relative else None))
            for each in self.requirements
            for number in range(len(self.specs))
            if number != self.baseline and each.gap == gaps
        ]

    def measure(self, dataset: Dataset, spanning: Spanning | None = None) -> SufficientStatistics:
        paired_with = self.baseline if any(each.relative for each in self.requirements) else None
        return measure(
            dataset, self.specs, self.design, self.method, baseline=paired_with, conservative=True, spanning=spanning
        )

    def check(self, study: SufficientStatistics | None, requirement: Requirement, key: Key) -> Check:
        """Without a `study`, it is of a segment that lost all its rows."""
        model, method = self.specs[key.model].name, self.method._replace(interval="conservative")
        made = partial(Check, requirement.text, key.metric, model, requirement.relative)
        if study is None:
            return made(Estimate(math.nan, _why=Message("gate.lacking.rows")), "inconclusive", 0, lacking="rows")
        statistic = study.statistics[key]
        if lacking := self._lacking_class(study, requirement.metric):
            unbounded = Estimate(statistic.value, _why=statistic.why or Message(f"gate.lacking.{lacking}"))
            return made(unbounded, "inconclusive", study.n, lacking=lacking)
        found = infer(statistic, method)
        estimate, (_, same) = found.estimate(), found.test()
        verdict, needed = _verdict(requirement, estimate, same or statistic.metric.describes_fit), None
        if verdict == "inconclusive" and estimate.low is not None:
            needed = _rows_needed(
                requirement, lambda times: infer(statistic.enlarged(times), method).estimate(), study.n
            )
        return made(estimate, verdict, study.n, needed)

    def check_gap(self, parts: Mapping[str, SufficientStatistics | None], requirement: Requirement, key: Key) -> Check:
        """A segment without a value could have any, so the others can fail the check but cannot pass it."""
        metric, method = requirement.metric, self.method._replace(interval="conservative")
        judged = {
            name: part
            for name, part in parts.items()
            if part and not (self._lacking_class(part, metric) or math.isnan(part.statistics[key].value))
        }

        def estimate_at(times: float) -> Estimate:
            return gaps_between(list(judged.values()), [key], method, times)[key].estimate

        estimate = estimate_at(1) if judged else Estimate(math.nan)
        if left_out := [segment_name(name) for name in parts if name not in judged]:
            widest = None if estimate.low is None else metric.high - metric.low
            estimate = replace(estimate, high=widest, _why=Message("gate.lacking.gap", segments=some_of(left_out)))
        verdict, n = _verdict(requirement, estimate), sum(part.n for part in parts.values() if part)
        needed = _rows_needed(requirement, estimate_at, n) if verdict == "inconclusive" and not left_out else None
        return Check(requirement.text, key.metric, self.specs[key.model].name, False, estimate, verdict, n, needed)

    def _lacking_class(self, study: SufficientStatistics, metric: Metric) -> Lack | None:
        """A class that has no rows although the metric needs it. Precision is 1 among positives, for any model."""
        cells = set(metric.denominator) if metric.proportion and metric.reads == "table" else set()
        if self.mix_is_natural and (len(cells) == 4 or metric.reads == "rows"):
            return None  # A mean over all the rows holds for whatever mix of classes a segment has.
        positives, negatives = study.classes.total_weight
        if not positives and cells != {"fp", "tn"}:
            return "positives"
        return "negatives" if not negatives and cells != {"tp", "fn"} else None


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

    if requirement.metric.counts_rows or (times := growth_needed(settles, 1.05, MOST_GROWTH)) is None:
        return None
    rows = times * n
    step = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return int(math.ceil(rows / step) * step)
