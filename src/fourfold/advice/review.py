"""Read a report as a careful colleague would, and say what stands out."""

from collections.abc import Iterator
from dataclasses import replace

from fourfold.advice.audit import Audit
from fourfold.advice.checks import asked, performance, probabilities, rows, segments
from fourfold.advice.headline import headline
from fourfold.advice.sizes import classes_needed
from fourfold.advice.summary import summary
from fourfold.results.numbers import percent
from fourfold.results.report import Finding, Report


def review(report: Report) -> Report:
    """The report with its findings (warnings first), verdict and headline."""
    goal_metric = report.advice.metric if report.advice else None
    audits = [Audit(report.data, model, report.method.level, goal_metric) for model in report.models]
    needed = classes_needed(name for model in report.models for name in model.metrics)
    columns = [segments.Segmentation(by, found) for by, found in report.segments.items()]
    findings = [
        *asked.goal_unavailable(report),
        *(finding for audit in audits for finding in _model_findings(audit, columns)),
        *rows.row_findings(report.data, needed),
        *(finding for column in columns for audit in audits for finding in column.uneven(audit, report.gaps)),
        *(finding for column in columns for finding in column.small(needed)),
        *asked.hints(report),
    ]
    report = replace(report, findings=tuple(sorted(findings, key=lambda finding: finding.severity != "warning")))
    report = replace(report, headline=headline(report))
    return replace(report, verdict=summary(report, audits))


def _model_findings(audit: Audit, columns: list[segments.Segmentation]) -> Iterator[Finding]:
    """Causes come before the symptoms that they explain."""
    if probabilities.is_of_predicted_class(audit):
        yield audit.warning("prob-of-predicted-class", negative=percent(1 - audit.data.prevalence))
        return
    yield from performance.performance_findings(audit)
    if audit.model.certain_and_wrong:
        yield audit.warning("certain-and-wrong", rows=audit.model.certain_and_wrong)
    # Of poor calibration only the gravest kind is reported: in all the rows, else in segments, else a mild doubt.
    yield from (
        list(probabilities.miscalibrated(audit))
        or [finding for column in columns for finding in column.miscalibrated(audit)]
        or probabilities.possibly_miscalibrated(audit)
    )
    yield from probabilities.calibration_in_sample(audit)
    yield from asked.point_findings(audit)
