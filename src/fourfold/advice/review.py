"""Read a report as a careful colleague would, and say what stands out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fourfold.advice.case import Case
from fourfold.advice.checks import designs, missing, options, performance, points, probabilities, rows, segments
from fourfold.advice.headline import headline
from fourfold.advice.sizes import classes_needed, size_findings
from fourfold.advice.summary import summary
from fourfold.results.report import Data, Finding, Report


def review(report: Report) -> Report:
    """The report with its findings (warnings first), verdict and headline."""
    goal_metric = report.advice.metric if report.advice else None
    cases = [Case(report.data, model, report.method.level, goal_metric) for model in report.models]
    findings = [
        *options.goal_unavailable(report),
        *(finding for case in cases for finding in _model_findings(report, case)),
        *_data_findings(report.data, report.metric_names),
        *segments.uneven_segments(report, cases),
        *segments.small_segments(report),
        *points.count_in_segments(report),
        *options.no_threshold(report),
        *options.information_criteria(report),
    ]
    report = replace(report, findings=tuple(sorted(findings, key=lambda finding: finding.severity != "warning")))
    report = replace(report, headline=headline(report))
    return replace(report, verdict=summary(report, cases))


def _data_findings(data: Data, metrics: Iterable[str]) -> tuple[Finding, ...]:
    """What is worth saying about the rows, whatever the model."""
    sizes = size_findings(data, classes_needed(metrics))
    found = (missing.uneven_missing(data), *sizes, rows.rows_dropped(data), rows.several_files(data))
    return (
        *filter(None, found),
        *designs.design_findings(data),
        *rows.unmatched_rows(data),
        *rows.surprising_rules(data),
        *rows.similar_ids(data),
        *rows.detection_limits(data),
    )


def _model_findings(report: Report, case: Case) -> Iterator[Finding]:
    """Causes come before the symptoms that they explain."""
    if wrong_column := probabilities.prob_of_predicted_class(case):
        return iter([wrong_column])
    found = (
        performance.inverted_scores(case),
        performance.labels_as_scores(case),
        performance.suspiciously_perfect(case),
        *performance.table_findings(case),
        performance.no_better_than_baseline(case),
        probabilities.certain_and_wrong(case),
        *_calibration_findings(report, case),
        probabilities.calibration_in_sample(case),
        *points.point_findings(case),
        designs.point_beyond_folds(case),
    )
    return filter(None, found)


def _calibration_findings(report: Report, case: Case) -> list[Finding | None]:
    """Only the gravest kind: a warning about all the rows, else warnings about segments, else a mild note."""
    if overall := probabilities.miscalibrated(case):
        return [overall]
    return [*segments.miscalibrated_segments(report, case)] or [probabilities.possibly_miscalibrated(case)]
