"""Checks of what was asked for: an option that is lacking, or a metric whose numbers need care."""

from collections.abc import Iterator

from fourfold.advice.audit import Audit
from fourfold.advice.phrases import noun
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import percent
from fourfold.results.report import Finding, Report
from fourfold.wording import Message

_FEW_AT_A_POINT = 5
"""With fewer rows on one side of an operating point, the intervals have not been shown to cover."""
_NEAR = 0.25
"""A threshold is near a point if its rate is off by at most this share of the way to 0 or 1, or by one row."""
_UNEQUAL = 1.25
"""Segments differ in size if the largest has more than this many times the rows of the smallest."""


def goal_unavailable(report: Report) -> Iterator[Finding]:
    for model in report.models:
        if report.advice and (name := report.advice.metric) not in model.metrics:
            lacking = model.lacks(find_metric(name)).code.removeprefix("options.needs.")
            said = Message(f"findings.goal-unavailable.{lacking}", metric=noun(name), name=name)
            yield Finding("goal-unavailable", "warning", said, model.name)


def hints(report: Report) -> Iterator[Finding]:
    """A hint that holds for all of several models is given once, without a name."""
    # The same number of rows is a larger share of a smaller segment, so the segments' values do not compare.
    for column, segments in report.segments.items():
        counted = [name for model in report.models for name in model.metrics if find_metric(name).counts_rows]
        if counted and max(sizes := [data.n for data in segments.data]) > _UNEQUAL * min(sizes):
            values = {"metric": noun(counted[0]), "column": column, "least": min(sizes), "most": max(sizes)}
            yield Finding("count-in-segments", "info", Message("points.count-in-segments", **values))

    goal_needs_table = report.advice is not None and find_metric(report.advice.metric).family == "threshold"
    uncut = [it.name for it in report.models if it.kind == "score" and it.threshold is None and not goal_needs_table]
    fitted = [it.name for it in report.models if "aic" in it.metrics or "bic" in it.metrics]
    for code, names in (("no-threshold", uncut), ("information-criteria", fitted)):
        for name in [None] if len(names) == len(report.models) > 1 else names:
            yield Finding(code, "info", Message(f"findings.{code}"), name)


def point_findings(audit: Audit) -> Iterator[Finding]:
    """Whether the rows can locate each operating point, and whether a real threshold comes near it."""
    data, model = audit.data, audit.model
    # Each point is judged once, however many metrics are taken at it.
    points = {name.partition("@")[2]: (name, point) for name, point in reversed(model.points.items())}
    for name, point in reversed(points.values()):
        counts, share, rows = point.axis.counts, point.rates[0], point.axis.along(data.positives, data.negatives)
        if data.weighted and data.clusters is None:
            rows = point.axis.along(data.effective_positives, data.effective_negatives)
        thinner = min(share, 1 - share)
        if thinner * rows < _FEW_AT_A_POINT * (1 - 1e-9):
            kind = Message(f"points.rows.{'all' if all(counts) else 'positives' if counts[0] else 'negatives'}")
            said = Message("points.few-rows", metric=noun(name), rows=round(thinner * rows, 1), kind=kind)
            yield Finding("few-rows-at-point", "warning", said, model.name)
        if point.tied and abs(point.axis.rates(point.nearest)[0] - share) > max(_NEAR * thinner, 1 / rows):
            rates = {"recall": percent(point.rate("recall")), "fpr": percent(point.rate("fpr"))}
            said = Message("points.large-tie", metric=noun(name), threshold=model.scale.text(point.threshold), **rates)
            yield Finding("large-tie", "info", said, model.name)
    if data.folds and (names := [name for name in model.metrics if data.folds.too_small_for(find_metric(name))]):
        said = Message("designs.folds.few-rows", metric=noun(names[0]))
        yield Finding("few-rows-at-point", "warning", said, model.name)
