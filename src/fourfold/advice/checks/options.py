"""Checks of what was asked for: an option that is lacking, or one whose numbers need care."""

from collections.abc import Iterator

from fourfold.advice.phrases import noun
from fourfold.metrics.names import find_metric
from fourfold.results.report import Finding, Model, Report
from fourfold.wording import Message


def goal_unavailable(report: Report) -> Iterator[Finding]:
    if report.advice is None:
        return
    name = report.advice.metric
    for model in report.models:
        if name not in model.metrics:
            lacking = model.lacks(find_metric(name)).code.removeprefix("options.needs.")
            message = Message(f"findings.goal-unavailable.{lacking}", metric=noun(name), name=name)
            yield Finding("goal-unavailable", "warning", message, model.name)


def no_threshold(report: Report) -> Iterator[Finding]:
    goal_needs_table = report.advice is not None and find_metric(report.advice.metric).family == "threshold"
    lacking = [model for model in report.models if model.kind == "score" and model.threshold is None]
    if lacking and not goal_needs_table:
        yield from _hint("no-threshold", lacking, report)


def information_criteria(report: Report) -> Iterator[Finding]:
    if having := [model for model in report.models if "aic" in model.metrics or "bic" in model.metrics]:
        yield from _hint("information-criteria", having, report)


def _hint(code: str, models: list[Model], report: Report) -> list[Finding]:
    """A note for each of these models, or a single one without a name if it holds for all of several."""
    names = [None] if len(models) == len(report.models) > 1 else [model.name for model in models]
    return [Finding(code, "info", Message(f"findings.{code}"), name) for name in names]
