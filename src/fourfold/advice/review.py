"""Read a report as a careful colleague would, and say what stands out."""

from collections.abc import Iterator
from dataclasses import replace

from fourfold.advice.case import Case
from fourfold.advice.checks import options, probabilities, rows, segments, skill
from fourfold.advice.checks.decisions import decisions
from fourfold.advice.headline import headline
from fourfold.advice.verdict import verdict
from fourfold.results.report import Data, Finding, Report


def review(report: Report) -> Report:
    """The report with its findings (warnings first), verdict and headline, and the findings of each segment."""
    reviewed = {
        column: {name: replace(segment, findings=_size_findings(segment.data)) for name, segment in by_name.items()}
        for column, by_name in report.segments.items()
    }
    report = replace(report, segments=reviewed)
    aim = report.advice.metric if report.advice else None
    cases = [Case(report.data, model, report.method.level, aim) for model in report.models]
    findings = [
        *options.goal_unavailable(report),
        *(finding for case in cases for finding in _model_findings(case)),
        *data_findings(report.data),
        *segments.weak_segments(report),
        *segments.small_segments(report),
        *options.no_threshold(report),
        *options.information_criteria(report),
    ]
    report = replace(report, findings=tuple(sorted(findings, key=lambda finding: finding.severity != "warning")))
    report = replace(report, headline=headline(report))
    return replace(report, verdict=verdict(report, cases))


def data_findings(data: Data) -> tuple[Finding, ...]:
    """What is worth saying about the rows, whatever the model."""
    dropped = rows.rows_dropped(data)
    return _size_findings(data) + ((dropped,) if dropped else ())


def _size_findings(data: Data) -> tuple[Finding, ...]:
    return tuple(filter(None, (rows.small_sample(data), rows.few_clusters(data))))


def _model_findings(case: Case) -> Iterator[Finding]:
    """Causes come before the symptoms that they explain."""
    found = (
        skill.inverted_scores(case),
        skill.labels_as_scores(case),
        skill.suspiciously_perfect(case),
        *decisions(case),
        skill.no_better_than_baseline(case),
        probabilities.certain_and_wrong(case),
        probabilities.miscalibrated(case),
    )
    return filter(None, found)
