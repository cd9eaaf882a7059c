"""What the columns of a file hold, judged from its first rows, for a user who has yet to name any."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from fourfold.data.cells import as_number, is_date
from fourfold.engines.database import connect
from fourfold.io.access import Access
from fourfold.io.layout import MISSING_CELLS, is_number
from fourfold.io.names import fold, usable_names
from fourfold.io.nested import leaves
from fourfold.io.opening import Files, open_files

Content = Literal["empty", "two-values", "probabilities", "whole-numbers", "numbers", "dates", "text"]


class Preview(NamedTuple):
    """One column, or one field of a nested column."""

    name: str
    values: Counter[str]
    """Those that are not missing, in the order in which they first appear."""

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


def preview(tables: Sequence[tuple[str, Any]], options: Access) -> list[tuple[list[Preview], int]]:
    """For each table, given its name and its paths: the columns of its first file, and how many rows were seen."""
    with connect(options.memory_limit) as database:
        opened = open_files(database, [(name, paths, ()) for name, paths in tables], options)
        return [_columns(files) for files in opened if files]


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
