"""A chosen cut-off as a manuscript: that of a test at this cut-off, with what allows for its having been chosen."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from fourfold.advice.phrases import noun, worded
from fourfold.analyses.methods import series
from fourfold.analyses.report.manuscript import manuscript
from fourfold.analyses.requirements import Requirement
from fourfold.core.estimate import Estimate
from fourfold.render.document import Column, Document, Element, Table, Value
from fourfold.results import numbers
from fourfold.results.report import Report
from fourfold.wording import Message


def chosen_manuscript(
    report: Report, expected: Mapping[str, float], bounds: Iterable[tuple[Requirement, float]], confidence: float | None
) -> Document:
    """`expected` holds the values corrected for optimism, and `bounds` what the `confidence` assures."""
    (model,) = report.models
    document = manuscript(replace(report, models=(replace(model, metrics=model.evidence),)), of_risks=False)
    summary = list(document.summary)
    if expected:
        rates = [
            Message("manuscript.was", metric=noun(name), value=numbers.percent(expected[name]))
            for name in ("recall", "specificity")
        ]
        summary.append(Message("manuscript.chosen.answer", estimates=series(rates)))
    for requirement, bound in bounds if confidence else ():
        code = "manuscript.chosen.at-least" if requirement.is_floor else "manuscript.chosen.at-most"
        name, level = requirement.metric.name, numbers.level(confidence or 0)
        summary.append(Message(code, level=level, metric=noun(name), bound=worded(numbers.number(bound), name)))
    blocks = [_with_corrected(block, expected) for block in document.blocks]
    return document._replace(summary=summary, blocks=blocks, level=report.method.level)


def _with_corrected(block: Element, expected: Mapping[str, float]) -> Element:
    """The table of estimates gains the corrected ones, and a note on its intervals."""
    if not isinstance(block, Table) or not (found := [it for it in block.columns[1].cells if isinstance(it, Value)]):
        return block
    names = [str(each.metric) for each in found]
    cells = [Value(name, Estimate(expected[name])) if name in expected else "" for name in names]
    columns = [*block.columns, Column(Message("manuscript.chosen.corrected"), cells)]
    return replace(block, columns=columns, notes=[Message("manuscript.chosen.note"), *block.notes])
