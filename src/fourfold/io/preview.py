"""What the columns of a file hold, for a user who has yet to name any."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from fourfold.core.errors import InputError
from fourfold.data.cells import as_number, is_date
from fourfold.data.labels import spell
from fourfold.data.roles import Field
from fourfold.engines.database import connect
from fourfold.io.access import Access
from fourfold.io.layout import MISSING_CELLS, is_number
from fourfold.io.names import fold, usable_names
from fourfold.io.nested import leaves
from fourfold.io.opening import TAKEN_BY, Files, open_files
from fourfold.io.raw import TEXT, cast
from fourfold.io.unpack import unpack

Content = Literal["empty", "two-values", "probabilities", "whole-numbers", "numbers", "dates", "text"]
MOST_LABELS = 20
"""A column with more values than this in its first rows is not taken to hold labels."""
_EXAMPLES = 3
_EXAMPLE_LENGTH = 12


class Preview(NamedTuple):
    """One column, or one field of a nested column."""

    name: str
    values: Counter[str]
    """Those that are not missing, in the order in which they first appear."""

    @property
    def examples(self) -> str:
        values = [" ".join(value.split()) for value in list(self.values)[:_EXAMPLES]]
        shown = [value if len(value) <= _EXAMPLE_LENGTH else value[: _EXAMPLE_LENGTH - 1] + "…" for value in values]
        return ", ".join(shown + ["…"] * (len(self.values) > _EXAMPLES))

    @property
    def content(self) -> Content:
        values = set(map(fold, self.values))
        if not values:
            return "empty"
        if not all(map(is_number, values)):
            return "two-values" if len(values) == 2 else "dates" if all(map(is_date, values)) else "text"
        numbers = list(map(as_number, values))
        if all(isinstance(number, Decimal) for number in numbers):
            return "two-values" if len(values) == 2 else "whole-numbers"
        return "probabilities" if all(number is not None and 0 <= number <= 1 for number in numbers) else "numbers"


class TablePreview(NamedTuple):
    header: Sequence[str]
    first_rows: list[Sequence[object]]
    columns: list[Preview]
    """Those with few values have been counted in all the rows."""
    rows: int | None
    """None if the table cannot be read to its end."""
    takes_encoding: bool


def preview(tables: Sequence[tuple[str, Any]], options: Access) -> list[tuple[list[Preview], int]]:
    """For each table, given its name and its paths: the columns in its first rows, and how many rows those are."""
    with connect(options.memory_limit) as database:
        opened = open_files(database, [(name, paths, ()) for name, paths in tables], options)
        return [_columns(files) for files in opened if files]


def preview_table(paths: Sequence[str], options: Access) -> TablePreview:
    """One table. Its labels are counted to the end, since a table that is sorted by class starts with only one."""
    with connect() as database:
        files = Files(database, paths, options)
        first, columns = files.first, _columns(files)[0]
        is_text = first.file.format in TAKEN_BY["encoding"]
        found = TablePreview(first.header, list(first.first_rows()), columns, None, is_text)
        try:
            rows, labels = _count_labels(files, [it.name for it in columns if len(it.values) <= MOST_LABELS])
        except InputError as error:
            if "encoding" in error.args[0].options():
                raise
            return found  # The fault may lie in a column that no analysis will read.
        return found._replace(columns=[Preview(name, labels.get(name, seen)) for name, seen in columns], rows=rows)


def sheets_of(path: str) -> list[str]:
    """Empty unless the file is a workbook."""
    from fourfold.io.workbook import visible_sheets

    with connect() as database:
        file = unpack(database, path, "")
        return visible_sheets(file, database.limit) if file.format == "Excel" else []


def _count_labels(files: Files, names: Sequence[str]) -> tuple[int, dict[str, Counter[str]]]:
    """The number of rows, and the values of these columns. A column is given up once it has too many for labels."""
    table = files.read([Field(name, "truth") for name in names or ["@1"]], names or ["@1"])
    labels = {name: Counter[str]() for name in names}
    meanings = [{spell(code): it for code, it in table.declared(at).value_labels.items()} for at in range(len(names))]

    def count(batches: Iterator[pa.RecordBatch]) -> int:
        rows = 0
        for batch in batches:
            rows += len(batch)
            for seen, meaning, cells in zip(labels.values(), meanings, batch.columns, strict=False):
                counts = cast(cells, TEXT).value_counts()[: 2 * MOST_LABELS] if len(seen) <= MOST_LABELS else ()
                for value, times in ((it["values"].as_py(), it["counts"].as_py()) for it in counts):
                    if value is not None and fold(value) not in MISSING_CELLS:
                        seen[meaning.get(value, value.strip())] += times
        return rows

    return table.read(count, ()), labels


def _columns(files: Files) -> tuple[list[Preview], int]:
    header, rows = files.first.header, list(files.first.first_rows())
    folders = {key: files.first.file.folders[key] for key in files.columns[len(header) :]}
    # A line break in a name is typed as a space. A name that cannot be typed, or is repeated, gives way to a position.
    header = [" ".join(name.split()) for name in header]
    times = Counter(header)
    names = usable_names([name if times[name] == 1 and name.isprintable() else "" for name in header])
    columns = []
    for at, name in enumerate(names):
        fields: dict[str, Counter[str]] = {}
        for field, value in (leaf for row in rows if at < len(row) for leaf in leaves(name, _decoded(row[at]))):
            if fold(value) not in MISSING_CELLS:
                fields.setdefault(field, Counter())[str(value).strip()] += 1
        columns += [Preview(*field) for field in fields.items()] or [Preview(name, Counter())]
    return columns + [Preview(key, Counter([value] if value else [])) for key, value in folders.items()], len(rows)


def _decoded(cell: object) -> object:
    """The list or object that a cell of text holds as JSON, if it does."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
