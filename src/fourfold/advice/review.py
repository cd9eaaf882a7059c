"""Read a report as a careful colleague would, and say what stands out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fourfold.advice.audit import Audit
from fourfold.advice.checks import performance, probabilities, rows, segments
from fourfold.advice.guide import headline
from fourfold.advice.naming import Naming
from fourfold.advice.phrases import info, noun, warning
from fourfold.advice.sizes import classes_needed
from fourfold.advice.summary import summary
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import percent
from fourfold.results.report import Finding, Model, Report


def review(report: Report) -> Report:
    """The report with its findings (warnings first), verdict and headline."""
    goal_metric = report.advice.metric if report.advice else None
    audits = [Audit(report.data, model, report.method.level, goal_metric) for model in report.models]
    metrics = [name for model in report.models for name in model.metrics]
    needed = classes_needed(metrics)
    columns = [segments.Segmentation(Naming(report.data, by), found) for by, found in report.segments.items()]
    findings = [
        *(_goal_unavailable(it, goal_metric) for it in report.models if goal_metric and goal_metric not in it.metrics),
        *(replace(found, model=audit.model.name) for audit in audits for found in _model_findings(audit, columns)),
        *rows.row_findings(report.data, needed),
        *(finding for column in columns for finding in column.clustering(report.data)),
        *(finding for column in columns for audit in audits for finding in column.uneven(audit, report.gaps)),
        *(finding for column in columns for finding in column.small(needed)),
        *(finding for column in columns for finding in column.unequal(metrics)),
        *_hints(report.models, goal_metric),
    ]
    report = replace(report, findings=tuple(sorted(findings, key=lambda finding: finding.severity != "warning")))
    report = replace(report, headline=headline(report))
    return replace(report, verdict=summary(report, audits))


def _model_findings(audit: Audit, columns: list[segments.Segmentation]) -> Iterator[Finding]:
    """Causes come before the symptoms that they explain."""
    if probabilities.is_of_predicted_class(audit):
        yield warning("prob-of-predicted-class", negative=percent(1 - audit.data.prevalence))
        return
    yield from performance.performance_findings(audit)
    yield from probabilities.calibration_findings(audit, (it for by in columns for it in by.miscalibrated(audit)))
    yield from performance.point_findings(audit)


def _goal_unavailable(model: Model, metric: str) -> Finding:
    lacking = model.lacks(find_metric(metric)).code.removeprefix("options.needs.")
    return warning(f"goal-unavailable.{lacking}", model.name, metric=noun(metric), name=metric)


def _hints(models: Sequence[Model], goal_metric: str | None) -> Iterator[Finding]:
    """A hint that holds for all of several models is given once, without a name."""
    goal_needs_table = goal_metric is not None and find_metric(goal_metric).family == "threshold"
    uncut = [it.name for it in models if it.kind == "score" and it.threshold is None and not goal_needs_table]
    fitted = [it.name for it in models if "aic" in it.metrics or "bic" in it.metrics]
    for code, names in (("no-threshold", uncut), ("information-criteria", fitted)):
        yield from [info(code)] if len(names) == len(models) > 1 else (info(code, name) for name in names)
