"""Whether models meet requirements, with evidence: pass, fail or inconclusive."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from fourfold.advice.naming import Naming
from fourfold.advice.phrases import some_of
from fourfold.analyses.gate.result import MOST_GROWTH, Check, GateResult, Lack, Needed, Verdict
from fourfold.analyses.inputs import Setup
from fourfold.analyses.models import baseline_for, judged_models
from fourfold.analyses.report.assess import findings_on
from fourfold.analyses.requirements import Requirement, parse_requirements
from fourfold.core.arrays import Floats
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.inference.gaps import Range, gaps_between
from fourfold.inference.intervals import infer
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.planning import at_size, growth_needed
from fourfold.inference.statistic import Statistic
from fourfold.inference.study import SufficientStatistics
from fourfold.results.report import Finding
from fourfold.wording import Message, Option


def gate(setup: Setup, method: Method) -> GateResult:
    requirements = parse_requirements(setup.options["require"], gaps=True)
    if not requirements:
        raise refusal("gate.refused.no-requirement", example=Option("require", "recall>=0.8"))
    if method.interval == "none":
        raise refusal("gate.refused.no-interval", option=Option("interval", "none"))
    gaps = [each.text for each in requirements if each.gap]
    if gaps and not any(field.role == "by" for field in setup.request.fields):
        raise refusal("gaps.refused.no-segments", text=gaps[0])
    base = baseline_for(setup, requirements)
    specs, keys = judged_models(setup, [(each.metric, each.relative) for each in requirements], base)
    wanted = [(each, key) for each, own in zip(requirements, keys, strict=True) for key in own]
    with setup.open() as cohort:
        paired = base if any(each.relative for each in requirements) else None
        gap_keys = [key for each, key in wanted if each.gap]
        whole, segments = cohort.measure(specs, method, paired, gap_keys, conservative=True)
        shared = {by: dict(zip(gap_keys, each.covariances, strict=False)) for by, (_, each) in segments.items()}
        # The review has its own passes over the rows, so that it cannot change a check or its resamples.
        findings = findings_on(cohort, specs, method.level)
    for spec in specs:
        if spec.name in setup.defaulted and any(metric.needs_threshold for metric in spec.metrics):
            findings.append(Finding("threshold-not-given", "info", Message("gate.default-threshold"), spec.name))
    data, strict = cohort.describe(whole), method._replace(interval="conservative")
    natural = bool(whole.classes.total_weight.all()) and not data.dropped
    judges = [_Judge(each, specs[key.model].name, key, strict, natural) for each, key in wanted]
    plain = [judge for judge in judges if not judge.requirement.gap]
    checks = [check for judge in plain for check in judge.checks([whole])]
    for by, (names, (_, batches, *_)) in segments.items():
        lost = data.account.lost_segments.get(by, ()) if data.account else ()
        columns = [[*judge.checks(batches), *[judge.without_rows()] * len(lost)] for judge in plain]
        checks += [replace(own[at], by=by, segment=name) for at, name in enumerate((*names, *lost)) for own in columns]
        checks += [it.gap(batches, shared[by], Naming(data, by), names, lost) for it in judges if it.requirement.gap]
    baseline = None if base is None else specs[base].name
    return GateResult(_data=data, findings=tuple(findings), _baseline=baseline, _checks=checks)


class _Judge(NamedTuple):
    """Checks one model against one requirement."""

    requirement: Requirement
    model: str
    key: Key
    method: Method
    mix_is_natural: bool
    """The data hold both classes and no row was dropped, so a segment that lacks a class really has few of it."""

    def checks(self, batches: Sequence[SufficientStatistics]) -> Iterator[Check]:
        """One for each group of rows."""
        for batch in batches:
            statistic = batch.statistics[self.key]
            found = infer(statistic, self.method)
            for group, (n, lacking) in enumerate(zip(batch.sizes, self._lacking_classes(batch), strict=True)):
                estimate, (_, same), needed = found.estimate(group), found.test(group), None
                if lacking:
                    why = np.ravel(statistic.why)[group] or Message(f"gate.lacking.{lacking}")
                    estimate = Estimate(estimate.value, _why=why)
                verdict = self._verdict(estimate, not lacking and (same or statistic.metric.describes_fit))
                if verdict == "inconclusive" and estimate.low is not None:
                    own = statistic[group] if np.ndim(statistic.value) else statistic
                    needed = self._rows_needed(partial(self._estimate_at, own), n)
                yield Check(self.requirement, self.model, estimate, verdict, n, needed, lacking=lacking)

    def without_rows(self) -> Check:
        nothing = Estimate(math.nan, _why=Message("gate.lacking.rows"))
        return Check(self.requirement, self.model, nothing, "inconclusive", 0, lacking="rows")

    def gap(
        self,
        batches: Sequence[SufficientStatistics],
        shared: dict[Key, Floats],
        naming: Naming,
        names: Sequence[str],
        lost: Sequence[str],
    ) -> Check:
        """A segment without a value could have any, so the others can fail the check but cannot pass it."""
        lacking = np.array([each is not None for batch in batches for each in self._lacking_classes(batch)])
        lacking |= np.isnan(values := np.hstack([batch.statistics[self.key].value for batch in batches]))
        covariances, ratio = [shared[self.key]] if shared else [], self.requirement.ratio

        def found_at(times: float) -> Range:
            found = gaps_between(
                batches, [self.key], self.method, covariances, times=times, left_out=lacking, ratio=ratio
            )
            return found[self.key]

        found, metric = found_at(1), self.requirement.metric
        estimate, ends = found.estimate, [(names[at], float(values[at])) for at in found.extremes or ()]
        if left_out := list(map(naming.segment, (*compress(names, lacking), *lost))):
            if estimate.low is not None:
                estimate = replace(estimate, low=0.0) if ratio else replace(estimate, high=metric.high - metric.low)
            estimate = replace(estimate, _why=Message("gate.lacking.gap", segments=some_of(left_out)))
        verdict, n = self._verdict(estimate), sum(batch.n for batch in batches)
        can_grow = verdict == "inconclusive" and not left_out
        needed = self._rows_needed(lambda times: found_at(times).estimate, n) if can_grow else None
        return Check(self.requirement, self.model, estimate, verdict, n, needed, naming.by, ends=ends)

    def _lacking_classes(self, batch: SufficientStatistics) -> Iterator[Lack | None]:
        """In each group, a class without rows that the metric needs. Precision is 1 among positives, for any model."""
        metric = self.requirement.metric
        # Where labels of one class stand for unlabelled rows, not even a rate within that class holds.
        observed = batch.strata is None or batch.strata.labelled.sum() >= batch.n
        cells = set(metric.denominator) if observed and metric.proportion and metric.reads == "table" else set()
        # A mean over all the rows holds for whatever mix of classes a segment has.
        any_mix = observed and self.mix_is_natural and (len(cells) == 4 or metric.reads == "rows")
        for positives, negatives in batch.classes.total_weight.reshape(2, -1).T:
            if not (any_mix or positives or cells == {"fp", "tn"}):
                yield "positives"
            else:
                yield None if any_mix or negatives or cells == {"tp", "fn"} else "negatives"

    def _estimate_at(self, statistic: Statistic, times: float) -> Estimate:
        return infer(at_size(statistic, times), self.method).estimate()

    def _verdict(self, estimate: Estimate, is_certain: bool = False) -> Verdict:
        """A value that `is_certain`, such as AIC or the difference of identical models, is judged without bounds."""
        ends = (estimate.value,) if is_certain else (estimate.low, estimate.high)
        if any(end is None or math.isnan(end) for end in ends):
            return "inconclusive"
        met = [self.requirement.met_by(end) for end in ends]
        return "pass" if all(met) else "inconclusive" if any(met) else "fail"

    def _rows_needed(self, estimate_at: Callable[[float], Estimate], n: float) -> Needed | None:
        """The size at which these same results would settle the check, to two digits: a plan with a power of 1/2."""
        if self.requirement.metric.counts_rows:
            return None
        times = growth_needed(lambda it: self._verdict(estimate_at(it)) != "inconclusive", 1.05, MOST_GROWTH)
        if times is None:
            return None
        step = 10 ** max(math.floor(math.log10(times * n)) - 1, 0)
        return Needed(int(math.ceil(times * n / step) * step), self._verdict(estimate_at(times)))
