"""What the columns of a file hold, judged from its first rows, for a user who has yet to name any."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from fourfold.engines.database import connect
from fourfold.io.header import MISSING_CELLS, is_number
from fourfold.io.names import fold, usable_names
from fourfold.io.nested import leaves
from fourfold.io.opening import FileOptions, Files

Content = Literal["empty", "two-values", "probabilities", "whole-numbers", "numbers", "dates", "text"]

_DATE = re.compile(r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}\b.*")
_WHOLE = re.compile(r"[-+]?[0-9]+(\.0+)?")
_SHARE = re.compile(r"0?[.,][0-9]+|[01]([.,]0*)?|[0-9]([.,][0-9]+)?e-[0-9]+|([0-9]{1,2}([.,][0-9]+)?|100) ?%")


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
            return "two-values" if len(values) == 2 else "dates" if all(map(_DATE.fullmatch, values)) else "text"
        if all(map(_WHOLE.fullmatch, values)):
            return "two-values" if len(values) == 2 else "whole-numbers"
        return "probabilities" if all(map(_SHARE.fullmatch, values)) else "numbers"


def preview(data: Any, options: FileOptions, *, alone: bool = True) -> tuple[list[Preview], int]:
    """The columns of the first file, and the number of rows that were looked at.

    Unless the table is `alone`, an option that its format has no use for may be meant for another.
    """
    with connect() as database:
        files = Files(database, data, options, unused=None if alone else {})
        header, rows, folders = files.first.header, list(files.first.first_rows()), files.folders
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
