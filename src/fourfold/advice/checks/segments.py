"""Checks across the segments of a `by` column."""

from collections.abc import Iterator, Sequence
from itertools import compress
from statistics import NormalDist, fmean

import numpy as np

from fourfold.advice.case import Case
from fourfold.advice.checks.probabilities import clear_faults, could_be_recalibrated
from fourfold.advice.phrases import noun, segment_name, some_of, worded
from fourfold.advice.sizes import classes_needed, is_small, scarce_classes
from fourfold.core.arrays import Mask
from fourfold.results.numbers import number
from fourfold.results.report import Finding, Report, Segments
from fourfold.wording import Message

_WIDE_GAP = 0.05
_BY_CLASS = ("roc_auc", "partial_auc", "ks", "recall", "specificity", "fpr", "fnr", "balanced_accuracy", "youden")


def small_segments(report: Report) -> Iterator[Finding]:
    """For each column, the segments that have too few of a class on which some metric rests."""
    needed = classes_needed(report.metric_names)
    for column, segments in report.segments.items():
        described = zip(segments.names, segments.data, strict=True)
        if small := {name: scarce_classes(data) for name, data in described if is_small(data, needed)}:
            scarce = set().union(*small.values())
            wording = f"findings.small-segments.{'both' if len(scarce) > 1 else min(scarce)}"
            names = some_of(list(map(segment_name, small)))
            said = Message(wording, column=column, small=len(small), total=len(segments), names=names)
            yield Finding("small-segments", "warning", said)


def uneven_segments(report: Report, cases: Sequence[Case]) -> Iterator[Finding]:
    """For each column and model, the segments that are clearly worse than the others, and the gaps that matter."""
    for column, segments in report.segments.items():
        for case in cases:
            skills = _skills(case, segments)
            if weak := _weak(skills):
                yield _weak_finding(column, case, skills, weak)
            yield from _gap(report, column, case.model.name, weak)


def miscalibrated_segments(report: Report, case: Case) -> Iterator[Finding]:
    """Probabilities that are too high in one segment and too low in another can look right over all the rows."""
    for column, segments in report.segments.items():
        ample, names = _ample(segments), segments.names
        found = clear_faults(case, segments.estimates[case.model.name], among=int(ample.sum()) or 1)
        faults = [
            Message("findings.miscalibrated-segment.item", name=segment_name(names[at]), metric=it, value=number(value))
            for at, (it, value) in sorted(found.items())
            if ample[at] and could_be_recalibrated(case.within(segments[names[at]]))
        ]
        if faults:
            yield case.warning("miscalibrated-segment", "all", column=column, faults=some_of(faults))


def _ample(segments: Segments) -> Mask:
    """The segments that have enough of both classes."""
    return np.array([not scarce_classes(data) for data in segments.data])


def _skills(case: Case, segments: Segments) -> dict[str, tuple[float, float]]:
    """In each ample segment where it is known, the model's skill and the standard error above it."""
    if case.skill_metric != "roc_auc" and case.table is None:
        return {}
    found = segments.estimates[case.model.name][case.skill_metric]
    errors = np.nan_to_num(found.high - found.value) / NormalDist().inv_cdf((1 + case.level) / 2)
    every = zip(segments.names, found.value.tolist(), errors.tolist(), strict=True)
    return {
        name: (value, error or case.within(segments[name]).rough_error())
        for name, value, error in compress(every, _ample(segments) & ~np.isnan(found.value))
    }


def _gap(report: Report, column: str, model: str, weak: list[str]) -> Iterator[Finding]:
    """It names the pair that the table of gaps names, unless `weak-segment` has named the lower one already."""
    own = (gap for gap in report.gaps if (gap.by, gap.model) == (column, model) and _ignores_prevalence(gap.metric))
    wide = [gap for gap in own if (gap.estimate.low or 0) >= _WIDE_GAP]
    wide.sort(key=lambda gap: -(gap.estimate.low or 0))
    if not wide:
        return
    sizes = [{"low": worded(number(gap.estimate.low), gap.metric), "metric": noun(gap.metric)} for gap in wide]
    metric, (higher, lower) = wide[0].metric, wide[0].clearest or ("", "")
    if lower in weak:
        said = Message("gaps.finding.size", column=column, sizes=[Message("gaps.finding.item", **it) for it in sizes])
    else:
        values = [report.segments[column][name].model(model).metrics[metric].value for name in (higher, lower)]
        said = Message(
            "gaps.finding.first",
            column=column,
            higher=segment_name(higher),
            lower=segment_name(lower),
            high_value=worded(number(values[0]), metric),
            low_value=worded(number(values[1]), metric),
            others=Message("gaps.finding.others", metrics=[it["metric"] for it in sizes[1:]]) if sizes[1:] else "",
            **sizes[0],
        )
    yield Finding("segment-gap", "warning", said, model)


def _ignores_prevalence(metric: str) -> bool:
    """Whether the metric is the same in segments that differ only in their share of positives."""
    name, _, point = metric.partition("@")
    return name in _BY_CLASS and not point.startswith("top")


def _weak(skills: dict[str, tuple[float, float]]) -> list[str]:
    """The segments whose skill is clearly below the mean of the others, the weakest first."""
    if (others := len(skills) - 1) < 1:
        return []
    values, own_errors = np.array(list(skills.values())).T
    variances = own_errors**2
    gaps = (values.sum() - values) / others - values
    errors = np.sqrt(variances + (variances.sum() - variances) / others**2)
    # The worst of many segments looks bad by luck alone, so the bar rises with their number.
    clear, names = gaps >= np.maximum(0.1, NormalDist().inv_cdf(1 - 0.001 / len(skills)) * errors), list(skills)
    return [names[at] for at in np.argsort(values, kind="stable") if clear[at]]


def _weak_finding(column: str, case: Case, skills: dict[str, tuple[float, float]], weak: list[str]) -> Finding:
    values = {name: value for name, (value, _) in skills.items()}
    listed = [Message("findings.weak-segment.item", name=segment_name(it), value=number(values.pop(it))) for it in weak]
    metric, rest = noun(case.skill_metric), number(fmean(values.values()))
    return case.warning("weak-segment", "all", column=column, metric=metric, weak=some_of(listed), rest=rest)
