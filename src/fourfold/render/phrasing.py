"""What every document words alike: its rows, its findings, the 2×2 table, and the names of columns and segments."""

from collections.abc import Iterator

from fourfold.core.confusion import Confusion
from fourfold.data.labels import Classes, spell
from fourfold.data.scale import Scale
from fourfold.metrics.metric import Parameters
from fourfold.metrics.names import find_metric, title
from fourfold.render.document import Chart, Document, Matrix, Styled, Table, TableCell, Words
from fourfold.results import numbers
from fourfold.results.report import Data, Finding
from fourfold.wording import Locale, Message, entry, joined

CELL_ORDER = ("tp", "fn", "fp", "tn")


def label(metric: str, parameters: Parameters) -> Message:
    """A metric's title, with the option that its value depends on."""
    if metric in entry("text.at-prevalence") and "prevalence" in parameters:
        return Message(f"text.at-prevalence.{metric}", share=numbers.level(parameters["prevalence"]))
    for option, value in parameters.items():
        if value and find_metric(metric).takes(option) and f"with-{option}" in entry("text"):
            return Message(f"text.with-{option}", metric=title(metric), value=value)
    return title(metric)


def score_name(model: str, scale: Scale) -> Words:
    """What a threshold is compared with, which is not always the model's own column."""
    return Message("text.converted", model=model) if scale.converted else model


def score_legend(model: str, scale: Scale) -> list[Message]:
    """What `score_name` means, unless it is the model's name."""
    return [Message("text.converted-legend", model=model)] * scale.converted


def value_header(level: float | None, difference: bool = False) -> Message:
    """The header of a column of estimates."""
    code = "text.difference" if difference else "text.value"
    return Message(code) if level is None else Message(f"{code}-interval", level=numbers.level(level))


def class_labels(data: Data) -> tuple[str | None, str | None]:
    """The user's own labels for positive and negative. A typed-in table and a class without rows have none."""
    classes = data.classes
    positive, negative = (
        None if data.truth is None or label is None else spell(label) for label in (classes.positive, classes.negative)
    )
    return positive, negative


def class_names(classes: Classes | None) -> tuple[Words, Words]:
    """The user's own labels for the positive and the negative side, as far as there are any."""
    if classes is None or classes.positive is None:
        return Message("text.positive"), Message("text.negative")
    positive = spell(classes.positive)
    return positive, Message("text.not", label=positive) if classes.negative is None else spell(classes.negative)


def account_of_rows(document: Document) -> Iterator[Message]:
    """What data the result is about."""
    if document.files:
        yield Message("text.files", files=list(document.files))
    if (data := document.data) is None:
        return
    if steps := list(_flow(data)):
        yield joined(steps)
    counts = {"n": data.n, "positives": data.positives, "share": numbers.percent(data.positives / data.n)}
    if data.truth is None:
        yield Message("text.cases", **counts)
    else:
        code = "designs.folds.rows" if data.folds else "text.rows" if data.labelled is None else "designs.partial.rows"
        yield Message(code, truth=data.truth, label=class_names(data.classes)[0], labelled=data.labelled, **counts)
    if folds := data.folds:
        code = "designs.folds.once" if folds.repeats == 1 else "designs.folds.repeated"
        yield Message(code, folds=len(folds.names), rows=data.rows, repeats=folds.repeats)
    if data.weighted:
        yield Message("text.weighted", prevalence=numbers.percent(data.prevalence))
    if data.clusters is not None:
        yield Message("text.clustered", clusters=data.clusters)


def missing_by_column(data: Data) -> list[Message]:
    missing = {} if data.account is None else data.account.missing
    return [Message("account.flow.column", column=column, rows=rows) for column, rows in missing.items() if rows]


def _flow(data: Data) -> Iterator[Message]:
    """From the rows read to those analysed, as a paper's flow diagram needs. Nothing if every row was analysed."""
    account, selection, missing = data.account, data.selection, missing_by_column(data)
    unmatched = [match for match in selection.matches if match.without_partner]
    if account is None or not (selection.excluded or unmatched or account.absent or missing):
        return
    yield Message("account.flow.read", rows=account.rows + selection.excluded)
    if selection.excluded:
        yield Message("account.flow.excluded", rows=selection.excluded)
    for match in unmatched:
        yield Message("account.flow.unmatched", rows=match.without_partner, table=match.name)
    if account.absent:
        yield Message("account.flow.absent", rows=account.absent)
    if account.counted:
        yield Message("account.flow.counted")
    if missing:
        yield Message("account.flow.missing", columns=missing)
    yield Message("account.flow.dropped" if data.dropped else "account.flow.analysed", rows=data.dropped, n=data.rows)


def findings(document: Document, locale: Locale) -> Iterator[tuple[Styled, Message]]:
    """Each finding after its severity, warnings first. What holds for several models in the same words is said once."""
    alike: dict[str, list[Finding]] = {}
    for finding in sorted(document.findings, key=lambda finding: finding.severity != "warning"):
        alike.setdefault(finding._words.text(locale), []).append(finding)
    for group in alike.values():
        message, severity = group[0]._words, group[0].severity
        models = [finding.model for finding in group if finding.model is not None]
        if document.several_models and models:
            message = Message("text.about", models=models, finding=message)
        yield Styled(Message(f"text.{severity}"), "warning" if severity == "warning" else "dim"), message


def cell_counts(table: Confusion) -> dict[str, str]:
    return {cell: numbers.count(getattr(table, cell)) for cell in CELL_ORDER}


def notes_on_cells(data: Data) -> list[Message]:
    """What a 2×2 table holds, if not plain counts."""
    apply = {
        "text.sums-of-weights": data.weighted,
        "designs.folds.table": data.folds,
        "designs.partial.table": data.labelled is not None,
    }
    return [Message(code) for code, applies in apply.items() if applies]


def matrix_table(matrix: Matrix) -> Table:
    """The 2×2 table with its totals, in the user's labels."""
    _, table, data, labels = matrix
    actual = class_names(None if data.truth is None else data.classes)
    predicted = class_names(labels) if labels and data.truth is not None else actual
    counts = cell_counts(table)
    size = max(map(len, counts.values()))
    tp, fn, fp, tn = (Styled(f"{cell.upper()} {counts[cell]:>{size}}", "bold") for cell in CELL_ORDER)
    total = Message("text.total")
    sums = table.tp + table.fp, table.fn + table.tn, table.tp + table.fn + table.fp + table.tn
    rows: list[list[TableCell]] = [
        [Message("text.actual", label=actual[0]), tp, fn, numbers.count(table.tp + table.fn)],
        [Message("text.actual", label=actual[1]), fp, tn, numbers.count(table.fp + table.tn)],
        [total, *map(numbers.count, sums)],
    ]
    header: list[Words] = ["", *(Message("text.predicted", label=name) for name in predicted), total]
    return Table(matrix.title, header, rows, "<>>>", notes_on_cells(data))


def caption(chart: Chart) -> tuple[Message, Message]:
    """A figure's title, and how to read it."""
    name = Message(f"page.figure.{chart.kind}.title")
    if chart.kind == "trend":
        name = Message("page.figure.trend.of", metric=title(chart.metrics[0]), column=chart.by)
    elif chart.subject is not None:
        name = Message("text.about", models=chart.subject, finding=name)
    return name, Message(f"page.figure.{chart.kind}.reading")
