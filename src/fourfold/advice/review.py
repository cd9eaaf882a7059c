"""Read a report as a careful colleague would, and say what stands out."""

from dataclasses import replace

from fourfold.results.report import Data, Finding, Report
from fourfold.wording import Message


def review(report: Report) -> Report:
    """The report with its findings, verdict and headline."""
    wanted = (report.advice.metric, *report.advice.companions) if report.advice else ("roc_auc", "recall", "precision")
    headline = tuple(name for name in wanted if any(name in model.metrics for model in report.models))
    return replace(report, findings=data_findings(report.data), headline=headline)


def data_findings(data: Data) -> tuple[Finding, ...]:
    """What is worth saying about the rows, whatever the model."""
    if not data.dropped:
        return ()
    return (Finding("rows-dropped", "info", Message("findings.rows-dropped", dropped=data.dropped)),)
