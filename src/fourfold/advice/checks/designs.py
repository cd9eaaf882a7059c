"""Checks of a cross-validation's folds, and of the labels of a partial truth."""

from collections.abc import Iterator

from fourfold.advice.case import Case
from fourfold.advice.phrases import noun, some_of
from fourfold.metrics.names import find_metric
from fourfold.results.report import Data, Finding
from fourfold.wording import Message


def design_findings(data: Data) -> Iterator[Finding]:
    if data.folds and data.positives and data.negatives and (names := data.folds.one_class):
        said = Message("designs.folds.one-class", n=len(names), folds=len(data.folds.names), names=some_of(names))
        yield Finding("one-class-fold", "warning", said)
    if data.folds and data.folds.repeats == 1 and not data.folds.checked and data.clusters is None:
        yield Finding("folds-without-id", "info", Message("designs.folds.unchecked"))
    if data.labelled == data.n:
        yield from _unlabelled_left_out(data)
    if data.labelled is None or data.labelled == data.n:
        return
    if data.uneven_labels:
        yield Finding("uneven-labels", "info", Message("designs.partial.uneven", names=some_of(data.uneven_labels)))
    yield Finding("partial-truth", "info", Message("designs.partial.assumption", labelled=data.labelled))


def _unlabelled_left_out(data: Data) -> Iterator[Finding]:
    """If the labels are the first table, the join drops the very rows that a partial truth corrects for."""
    if match := next((each for each in data.selection.matches if each.without_row), None):
        said = Message("designs.partial.labels-first", name=match.name, n=match.without_row)
        yield Finding("unlabelled-left-out", "warning", said)


def point_beyond_folds(case: Case) -> Finding | None:
    folds = case.data.folds
    if names := [name for name in case.model.metrics if folds and folds.too_small_for(find_metric(name))]:
        said = Message("designs.folds.few-rows", metric=noun(names[0]))
        return Finding("few-rows-at-point", "warning", said, case.model.name)
    return None
