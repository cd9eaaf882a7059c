"""The 2×2 table."""

from collections.abc import Sequence

from fourfold.core.confusion import Confusion
from fourfold.render import numbers
from fourfold.render.screen import INDENT, Cell, Screen, Styled
from fourfold.render.text.opening import class_names
from fourfold.results.report import Data, Model
from fourfold.wording import Message

_ORDER = ("tp", "fn", "fp", "tn")


def write_matrix(screen: Screen, table: Confusion, data: Data, model: Model | None = None) -> None:
    """The truth down the side and the prediction across the top, in the user's labels."""
    actual = class_names(None if data.truth is None else data.classes)
    predicted = class_names(model.labels) if model and model.labels and data.truth is not None else actual
    counts = {cell: numbers.count(getattr(table, cell)) for cell in _ORDER}
    size = max(map(len, counts.values()))
    tp, fn, fp, tn = (Styled(f"{cell.upper()} {counts[cell]:>{size}}", "bold") for cell in _ORDER)
    total = Message("text.total")
    sums = table.tp + table.fp, table.fn + table.tn, table.tp + table.fn + table.fp + table.tn
    rows: list[list[Cell]] = [
        [Message("text.actual", label=actual[0]), tp, fn, numbers.count(table.tp + table.fn)],
        [Message("text.actual", label=actual[1]), fp, tn, numbers.count(table.fp + table.tn)],
        [total, *map(numbers.count, sums)],
    ]
    name = (
        Message("text.matrix") if model is None or data.truth is None else Message("text.matrix-of", model=model.name)
    )
    screen.table([name, *(Message("text.predicted", label=label) for label in predicted), total], rows, "<>>>")


def write_matrices(screen: Screen, models: Sequence[Model], data: Data) -> None:
    """A table for each model, or for many models a row each, and where the threshold lies."""
    tables = [(model, model.confusion) for model in models if model.confusion is not None]
    if len(tables) > 2:
        _write_rows(screen, tables, data)
    else:
        for model, table in tables:
            write_matrix(screen, table, data, model)
            if model.threshold is not None and not model.default_threshold:
                screen.say(Message("text.threshold", model=model.name, threshold=str(model.threshold)), "dim", INDENT)
    if any(model.default_threshold for model, _ in tables):
        by_default = [model.name for model, _ in tables if model.default_threshold]
        code = "text.default-threshold" + ("" if len(by_default) == len(tables) else "-for")
        screen.say(Message(code, models=by_default), "dim", INDENT)
    if tables and data.weighted:
        screen.say(Message("text.sums-of-weights"), "dim", INDENT)


def _write_rows(screen: Screen, tables: Sequence[tuple[Model, Confusion]], data: Data) -> None:
    rows = [
        [
            model.name,
            *(numbers.count(getattr(table, cell)) for cell in _ORDER),
            "" if model.threshold is None else str(model.threshold),
        ]
        for model, table in tables
    ]
    screen.table([Message("text.matrices"), *map(str.upper, _ORDER), Message("text.threshold-column")], rows, "<>>>>>")
    positive, negative = class_names(data.classes)
    screen.say(Message("text.cell-legend", positive=positive, negative=negative), "dim", INDENT)
