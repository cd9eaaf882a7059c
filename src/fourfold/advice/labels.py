"""What to say of several labels: the findings of each, gathered, and the sentences that open their report."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fourfold.advice.audit import Audit
from fourfold.advice.phrases import estimated, noun, some_of, warning, worded
from fourfold.advice.summary import summary
from fourfold.data.labels import LABEL
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import number
from fourfold.results.report import Data, Finding, Report
from fourfold.wording import Message

_EXTENTS = ("dropped", "small")
"""The values of a finding that say how far it reaches."""
_OF_ALL_CLASSES = ("accuracy", "error_rate", "log_loss", "brier")
"""The metrics whose names also stand for a measure of all the classes at once, which their mean is not."""


def class_findings(absent: Sequence[str], metrics: Sequence[str]) -> Iterator[Finding]:
    """`absent` are the classes that have a model's column but no rows. `metrics` are those that the answer rests on."""
    if absent:
        yield warning("label-without-positives.absent", labels=some_of(absent))
    if alike := [noun(name) for name in _OF_ALL_CLASSES if name in metrics]:
        yield warning("against-the-rest", metrics=alike)


def label_findings(labels: Mapping[str, tuple[Data, Sequence[Finding]]], more: Iterable[Finding]) -> list[Finding]:
    """Each kind of finding is said once, of the label where it reaches furthest or else of the rarest that has it."""
    alike: dict[tuple[object, ...], dict[str, Finding]] = {}
    for label, (_, findings) in sorted(labels.items(), key=lambda each: each[1][0].positives):
        seen = Counter[tuple[object, ...]]()
        for finding in findings:
            seen[kind := (finding._words.code, finding.model, finding.severity)] += 1
            alike.setdefault((*kind, seen[kind]), {})[label] = finding
    found = list(more)
    if lacking := [label for label, (data, _) in labels.items() if not data.positives]:
        found.append(warning("label-without-positives.truth", labels=some_of(lacking)))
    for by_label in alike.values():
        (label, first), *others = sorted(by_label.items(), key=lambda each: -_extent(each[1]))
        words = Message("labels.about", label=label, finding=first._words)
        if others:
            words = Message("labels.likewise", finding=words, labels=some_of([name for name, _ in others]))
        is_general = len(by_label) == len(labels) and all(each._words == first._words for _, each in others)
        found.append(first if is_general else replace(first, _words=words))
    return sorted(found, key=lambda finding: finding.severity != "warning")


def _extent(finding: Finding) -> int:
    return sum(it for name, it in finding._words.values.items() if name in _EXTENTS and isinstance(it, int))


def weakest_first(reports: Mapping[str, Report], name: str) -> list[str]:
    """The labels by their mean over the models of this metric. Those in which it is undefined come first."""
    metric = find_metric(name)

    def place(label: str) -> float:
        values = [model.metrics[name].value for model in reports[label].models if name in model.metrics]
        mean = sum(values) / len(values)
        merit = {"higher": mean, "lower": -mean, "neither": 0 if metric.ideal is None else -abs(mean - metric.ideal)}
        return -math.inf if math.isnan(mean) else merit[metric.better]

    return sorted(reports, key=place)


def label_summary(report: Report, of_classes: bool) -> tuple[Message, ...]:
    """The mean, the weakest label, and the main reservation. The labels must be in the order of `weakest_first`."""
    name, labels, level = report.headline[0], report.segments[LABEL], report.method.level
    model = next(model for model in report.models if name in model.metrics)
    said = {"all": Message("labels.classes" if of_classes else "labels.truths", n=len(labels)), "metric": noun(name)}
    values = dict(zip(labels, labels.estimates[model.name][name].value.tolist(), strict=True))
    if undefined := [label for label, value in values.items() if math.isnan(value)]:
        sentences = [Message("labels.no-mean", labels=some_of(undefined), **said)]
    elif len(report.models) > 1:
        # A label without positives must not stand for all: the means that are compared here exist.
        audits = [Audit(report.data._replace(positives=1), each, level) for each in report.models]
        contest = [it for it in summary(replace(report, findings=()), audits) if it.code != "verdict.rows"]
        sentences = [contest[0], Message("labels.are-means", **said), *contest[1:][-1:]]
    else:
        sentences = [Message("labels.mean", value=estimated(model.metrics[name], level, metric=name), **said)]
    ranked = [(label, worded(number(value), name)) for label, value in values.items() if label not in undefined]
    if len(report.models) == 1 and len({*values.values()}) > 1 < len(ranked) and find_metric(name).better != "neither":
        (weakest, low), (strongest, high) = ranked[0], ranked[-1]
        sentences.append(Message("labels.range", weakest=weakest, low=low, strongest=strongest, high=high))
    warned = any(finding.severity == "warning" for finding in report.findings)
    return (*sentences, *[Message("labels.see-warnings")] * (warned and len(sentences) < 3))
