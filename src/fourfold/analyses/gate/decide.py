"""Whether models meet requirements, with evidence: pass, fail or inconclusive."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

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
from fourfold.inference.measure import ModelSpec, SufficientStatistics, measure, measure_batch
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.planning import growth_needed
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design, Statistic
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
        whole = measure(cohort.dataset, judge.specs, judge.design, method, **judge.options)
        spanning = Spanning.of([key for _, key in judge.checked(gaps=True)], whole.classes, setup.design)
        segments = cohort.split(partial(judge.measure_batch, spanning))
        # The review has its own passes over the rows, so that it cannot change a check or its resamples.
        reviewed = to_review(setup, reported, specs)
        warned = report_findings(cohort, reviewed, reviewed, method.level)
    data = cohort.describe(whole)
    judge = judge._replace(mix_is_natural=bool(whole.classes.total_weight.all()) and not data.dropped)
    checks = judge.checks(whole)[0]
    for by, (names, batches) in segments.items():
        lost = data.account.lost_segments.get(by, ()) if data.account else ()
        by_segment = [*(own for batch in batches for own in judge.checks(batch)), *[judge.without_rows()] * len(lost)]
        for name, own in zip((*names, *lost), by_segment, strict=True):
            checks += [replace(check, by=by, segment=name) for check in own]
        checks += [replace(judge.check_gap(names, lost, batches, *each), by=by) for each in judge.checked(gaps=True)]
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

    @property
    def options(self) -> dict[str, Any]:
        paired = any(each.relative for each in self.requirements)
        return {"baseline": self.baseline if paired else None, "conservative": True}

    def measure_batch(self, spanning: Spanning | None, dataset: Dataset) -> list[SufficientStatistics]:
        return measure_batch(dataset, self.specs, self.design, self.method, spanning=spanning, **self.options)

    def checks(self, study: SufficientStatistics) -> list[list[Check]]:
        """For each of the study's groups, the checks that are not on gaps."""
        columns = [list(self._check_groups(study, *each)) for each in self.checked(gaps=False)]
        return [[column[group] for column in columns] for group in range(len(study.sizes))]

    def without_rows(self) -> list[Check]:
        """The checks of a segment that lost all its rows."""
        nothing = Estimate(math.nan, _why=Message("gate.lacking.rows"))
        return [self._made(*each)(nothing, "inconclusive", 0, lacking="rows") for each in self.checked(gaps=False)]

    def check_gap(
        self,
        names: Sequence[str],
        lost: Sequence[str],
        batches: Sequence[SufficientStatistics],
        requirement: Requirement,
        key: Key,
    ) -> Check:
        """A segment without a value could have any, so the others can fail the check but cannot pass it."""
        metric, method = requirement.metric, self.method._replace(interval="conservative")
        lacking = np.array([each is not None for batch in batches for each in self._lacking_classes(batch, metric)])
        lacking |= np.isnan(np.hstack([batch.statistics[key].value for batch in batches]))

        def estimate_at(times: float) -> Estimate:
            return gaps_between(batches, [key], method, times=times, left_out=lacking)[key].estimate

        estimate = estimate_at(1)
        if left_out := list(map(segment_name, (*compress(names, lacking), *lost))):
            widest = None if estimate.low is None else metric.high - metric.low
            estimate = replace(estimate, high=widest, _why=Message("gate.lacking.gap", segments=some_of(left_out)))
        verdict, n = _verdict(requirement, estimate), sum(batch.n for batch in batches)
        needed = _rows_needed(requirement, estimate_at, n) if verdict == "inconclusive" and not left_out else None
        return self._made(requirement, key)(estimate, verdict, n, needed)

    def _made(self, requirement: Requirement, key: Key) -> Callable[..., Check]:
        return partial(Check, requirement.text, key.metric, self.specs[key.model].name, requirement.relative)

    def _check_groups(self, study: SufficientStatistics, requirement: Requirement, key: Key) -> Iterator[Check]:
        statistic, method = study.statistics[key], self.method._replace(interval="conservative")
        found, made = infer(statistic, method), self._made(requirement, key)
        for group, (n, lacking) in enumerate(
            zip(study.sizes, self._lacking_classes(study, requirement.metric), strict=True)
        ):
            estimate, (_, same) = found.estimate(group), found.test(group)
            if lacking:
                why = np.ravel(statistic.why)[group] or Message(f"gate.lacking.{lacking}")
                yield made(
                    Estimate(np.ravel(statistic.value).item(group), _why=why), "inconclusive", n, lacking=lacking
                )
                continue
            verdict, needed = _verdict(requirement, estimate, same or statistic.metric.describes_fit), None
            if verdict == "inconclusive" and estimate.low is not None:
                own = statistic[group] if np.ndim(statistic.value) else statistic
                needed = _rows_needed(requirement, partial(_estimate_at, own, method), n)
            yield made(estimate, verdict, n, needed)

    def _lacking_classes(self, study: SufficientStatistics, metric: Metric) -> Iterator[Lack | None]:
        """In each group, a class without rows that the metric needs. Precision is 1 among positives, for any model."""
        cells = set(metric.denominator) if metric.proportion and metric.reads == "table" else set()
        # A mean over all the rows holds for whatever mix of classes a segment has.
        any_mix = self.mix_is_natural and (len(cells) == 4 or metric.reads == "rows")
        for positives, negatives in study.classes.total_weight.reshape(2, -1).T:
            if not (any_mix or positives or cells == {"fp", "tn"}):
                yield "positives"
            else:
                yield None if any_mix or negatives or cells == {"tp", "fn"} else "negatives"


def _estimate_at(statistic: Statistic, method: Method, times: float) -> Estimate:
    return infer(statistic.enlarged(times), method).estimate()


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
