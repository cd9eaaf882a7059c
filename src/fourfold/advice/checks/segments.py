"""Checks across the segments of a `by` column."""

from collections.abc import Iterator
from statistics import NormalDist, fmean

import numpy as np

from fourfold.advice.case import Case
from fourfold.advice.checks.probabilities import clear_fault
from fourfold.advice.phrases import noun, segment_name, some_of, worded
from fourfold.advice.sizes import classes_needed, is_small, scarce_classes
from fourfold.results.numbers import number
from fourfold.results.report import Finding, Report
from fourfold.wording import Message

_WIDE_GAP = 0.05
_BY_CLASS = ("roc_auc", "partial_auc", "ks", "recall", "specificity", "fpr", "fnr", "balanced_accuracy", "youden")


def small_segments(report: Report) -> Iterator[Finding]:
    """For each column, the segments that have too few of a class on which some metric rests."""
    needed = classes_needed(report.metric_names)
    for column, segments in report.segments.items():
        if small := {name: scarce_classes(it.data) for name, it in segments.items() if is_small(it.data, needed)}:
            scarce = set().union(*small.values())
            wording = f"findings.small-segments.{'both' if len(scarce) > 1 else min(scarce)}"
            names = some_of(list(map(segment_name, small)))
            said = Message(wording, column=column, small=len(small), total=len(segments), names=names)
            yield Finding("small-segments", "warning", said)


def uneven_segments(report: Report) -> Iterator[Finding]:
    """For each column and model, the segments that are clearly worse than the others, and the gaps that matter."""
    for column in report.segments:
        for position in range(len(report.models)):
            cases = {name: it for name, it in _ample(report, column, position).items() if it.skill != "unknown"}
            if weak := _weak(cases):
                yield _weak_finding(column, cases, weak)
            yield from _gap(report, column, position, weak)


def miscalibrated_segments(report: Report, position: int) -> Iterator[Finding]:
    """Probabilities that are too high in one segment and too low in another can look right over all the rows."""
    for column in report.segments:
        cases, wording = _ample(report, column, position), "findings.miscalibrated-segment"
        faults = [
            Message(f"{wording}.item", name=segment_name(name), metric=fault.noun, value=number(fault.value))
            for name, case in cases.items()
            if (fault := clear_fault(case, among=len(cases)))
        ]
        if faults:
            message = Message(f"{wording}.all", column=column, faults=some_of(faults))
            yield Finding("miscalibrated-segment", "warning", message, report.models[position].name)


def _ample(report: Report, column: str, position: int) -> dict[str, Case]:
    """One model in the segments that have enough of both classes."""
    return {
        name: Case(segment.data, segment.models[position], report.method.level, whole=report.data)
        for name, segment in report.segments[column].items()
        if not scarce_classes(segment.data)
    }


def _gap(report: Report, column: str, position: int, weak: list[str]) -> Iterator[Finding]:
    """It names the pair that the table of gaps names, unless `weak-segment` has named the lower one already."""
    model = report.models[position].name
    own = (gap for gap in report.gaps if (gap.by, gap.model) == (column, model) and _ignores_prevalence(gap.metric))
    wide = sorted(
        (gap for gap in own if (gap.estimate.low or 0) >= _WIDE_GAP), key=lambda gap: -(gap.estimate.low or 0)
    )
    if not wide:
        return
    sizes = [{"low": worded(number(gap.estimate.low), gap.metric), "metric": noun(gap.metric)} for gap in wide]
    metric, (higher, lower) = wide[0].metric, wide[0].clearest or ("", "")
    if lower in weak:
        said = Message("gaps.finding.size", column=column, sizes=[Message("gaps.finding.item", **it) for it in sizes])
    else:
        values = [report.segments[column][name].models[position].metrics[metric].value for name in (higher, lower)]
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


def _weak(cases: dict[str, Case]) -> list[str]:
    """The segments whose skill is clearly below the mean of the others, the weakest first."""
    if (others := len(cases) - 1) < 1:
        return []
    values = np.array([case.value(case.skill_metric) for case in cases.values()])
    variances = np.square([case.error(case.skill_metric, towards=1) or case.rough_error() for case in cases.values()])
    gaps = (values.sum() - values) / others - values
    errors = np.sqrt(variances + (variances.sum() - variances) / others**2)
    # The worst of many segments looks bad by luck alone, so the bar rises with their number.
    clear, names = gaps >= np.maximum(0.1, NormalDist().inv_cdf(1 - 0.001 / len(cases)) * errors), list(cases)
    return [names[at] for at in np.argsort(values, kind="stable") if clear[at]]


def _weak_finding(column: str, cases: dict[str, Case], weak: list[str]) -> Finding:
    case, values = cases[weak[0]], {name: case.value(case.skill_metric) for name, case in cases.items()}
    listed = [Message("findings.weak-segment.item", name=segment_name(it), value=number(values.pop(it))) for it in weak]
    metric, rest = noun(case.skill_metric), number(fmean(values.values()))
    return case.warning("weak-segment", "all", column=column, metric=metric, weak=some_of(listed), rest=rest)
