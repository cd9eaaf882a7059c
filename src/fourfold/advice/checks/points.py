"""Checks of operating points: whether the rows can locate them, and whether a real threshold comes near."""

from collections.abc import Iterator

from fourfold.advice.case import Case
from fourfold.advice.phrases import noun
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import percent
from fourfold.results.report import Finding, Report
from fourfold.wording import Message

_FEW_ROWS = 5
"""With fewer rows on one side of the cut, the intervals have not been shown to cover."""
_NEAR = 0.25
"""A threshold is near a point if its rate is off by at most this share of the way to 0 or 1, or by one row."""
_UNEQUAL = 1.25
"""Segments differ in size if the largest has more than this many times the rows of the smallest."""


def point_findings(case: Case) -> Iterator[Finding]:
    """Each point is judged once, however many metrics are taken at it."""
    points = {name.partition("@")[2]: (name, point) for name, point in reversed(case.model.points.items())}
    for name, point in reversed(points.values()):
        counts, data, share = point.axis.counts, case.data, point.rates[0]
        rows = point.axis.along(data.positives, data.negatives)
        if data.weighted and data.clusters is None:
            rows = point.axis.along(data.effective_positives, data.effective_negatives)
        thinner = min(share, 1 - share)
        if thinner * rows < _FEW_ROWS * (1 - 1e-9):
            kind = Message(f"points.rows.{'all' if all(counts) else 'positives' if counts[0] else 'negatives'}")
            said = Message("points.few-rows", metric=noun(name), rows=round(thinner * rows, 1), kind=kind)
            yield Finding("few-rows-at-point", "warning", said, case.model.name)
        reached = float(point.axis.rates(point.nearest)[0])
        if point.tied and abs(reached - share) > max(_NEAR * thinner, 1 / rows):
            threshold = case.model.scale.text(point.threshold)
            rates = {"recall": percent(point.rate("recall")), "fpr": percent(point.rate("fpr"))}
            said = Message("points.large-tie", metric=noun(name), threshold=threshold, **rates)
            yield Finding("large-tie", "info", said, case.model.name)


def count_in_segments(report: Report) -> Iterator[Finding]:
    """The same number of rows is a larger share of a smaller segment, so the segments' values do not compare."""
    counted = [name for model in report.models for name in model.metrics if find_metric(name).counts_rows]
    for column, segments in report.segments.items():
        sizes = [data.n for data in segments.data]
        if counted and max(sizes) > _UNEQUAL * min(sizes):
            values = {"metric": noun(counted[0]), "column": column, "least": min(sizes), "most": max(sizes)}
            yield Finding("count-in-segments", "info", Message("points.count-in-segments", **values))
