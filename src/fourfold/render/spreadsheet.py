"""Tidy rows as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def csv_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    """UTF-8 with a byte order mark, without which Excel garbles Japanese. None and NaN are empty cells."""
    text = io.StringIO()
    # With all text in quotes, a spreadsheet that splits at semicolons cannot find a formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and _FORMULA.match(unicodedata.normalize("NFKC", value)) and not _NUMBER.fullmatch(value):
        return "'" + value
    return None if value != value else value
