"""A chosen cut-off as a manuscript: that of a test at this cut-off, with what allows for its having been chosen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fourfold.advice.phrases import noun, worded
from fourfold.analyses.report.manuscript import manuscript, values_in_words
from fourfold.analyses.threshold.objective import Objective
from fourfold.analyses.threshold.optimism import with_intervals
from fourfold.render.document import Document
from fourfold.results import numbers
from fourfold.results.report import Report
from fourfold.wording import Message


def chosen_manuscript(
    report: Report, expected: Mapping[str, float], objective: Objective, bounds: Sequence[float]
) -> Document:
    """`expected` holds the values corrected for optimism, and `bounds` what is assured of each requirement."""
    (model,), level = report.models, report.method.level
    corrected = with_intervals(expected, model, report.method)
    # The intervals of the apparent values would be too optimistic, so only the corrected values have any.
    bare = {name: replace(model.evidence[name], low=None, high=None, method=None) for name in corrected}
    model = replace(model, metrics=model.evidence | bare, evidence=model.evidence | bare)
    document = manuscript(replace(report, models=(model,)), of_risks=False, corrected=corrected)
    answer = Message("manuscript.chosen.uncorrected")
    if corrected:
        rates = values_in_words(corrected, ("recall", "specificity"), level)
        answer = Message("manuscript.chosen.answer", estimates=rates)
    summary = [*document.summary, answer, *_assured(objective, bounds)]
    return document._replace(
        summary=summary, methods=[Message("manuscript.chosen.method")] * bool(corrected), level=level
    )


def _assured(objective: Objective, bounds: Sequence[float]) -> Iterator[Message]:
    """There are no bounds if the requirements were taken as observed."""
    for requirement, bound in zip(objective.requirements, bounds, strict=False):
        code = "manuscript.chosen.at-least" if requirement.is_floor else "manuscript.chosen.at-most"
        name, level = requirement.metric.name, numbers.level(objective.confidence or 0)
        yield Message(code, level=level, metric=noun(name), bound=worded(numbers.number(bound), name))
