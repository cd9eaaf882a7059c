"""Tell the header of a sheet or delimited file from a title above it, from a row of data, and from a total."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fourfold.core.errors import refusal
from fourfold.data.labels import NO_NUMBER
from fourfold.io.names import (
    Reference,
    find_references,
    fold,
    is_position,
    listing,
    readings,
    shorten,
)
from fourfold.io.nested import OPENING_BRACKETS
from fourfold.io.part import Record
from fourfold.wording import Message, Option

HEAD_LINES = 200
"""The header must be within this many lines of the top."""

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}
_TOTALS |= {"合計", "総計", "集計", "小計", "総合計", "計", "平均"}
_NUMBER = re.compile(r"[<>≤≥≦≧=\s]*[-+−]?([0-9.,]*[0-9][0-9.,]*(e[-+]?[0-9]+)?|inf) ?(%|未満|以下|以上|超)?")
_FRACTION = re.compile(r" *-?[0-9]*[.,][0-9]*[1-9][0-9]*([eE][-+]?[0-9]+)? *")
MISSING_CELLS = {"", *NO_NUMBER}
_COLUMNS_COMPARED = 100
_FEW_LABELS = 5


class Head(NamedTuple):
    """The first rows of a table, and which of them is the header."""

    rows: Sequence[Record]
    at: int
    names_found: int
    """How many of the asked names the header has."""
    is_complete: bool
    """Whether it has every name that was asked for, other than by position."""

    @property
    def line(self) -> int:
        return self.rows[self.at][0]

    @property
    def cells(self) -> list[str]:
        return self.rows[self.at][1]

    @property
    def below(self) -> Sequence[Record]:
        return self.rows[self.at + 1 :]

    @property
    def names(self) -> list[str]:
        """The header without the columns at its end that have neither a name nor a value."""
        return self.cells[: max(named_width(cells) for _, cells in self.rows[self.at :])]

    def column(self, position: int) -> list[str]:
        return [cells[position] for _, cells in self.below if position < len(cells)]


def is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(fold(cell)))


def named_width(cells: Sequence[str]) -> int:
    """The number of cells without the empty ones at the end."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def usual_width(rows: Sequence[Record]) -> int:
    widths = Counter(filter(None, (named_width(cells) for _, cells in rows)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def without_header(rows: Sequence[Record]) -> Head:
    """Rows that are all data, under a line 0 that names the columns @1, @2 and so on."""
    width = next((len(cells) for _, cells in rows if not is_blank(cells)), 0)
    return Head([(0, [f"@{at + 1}" for at in range(width)]), *rows], 0, 0, True)


def find_header(rows: Sequence[Record], names: Sequence[str]) -> Head:
    """The first row with the most of the names that is not a row of data; else the first as wide as the table."""
    wanted = [{fold(column) for column, _ in readings(name)} for name in set(names) if not is_position(name)]
    usual = usual_width(rows)
    # The header may lack a name at its end, or R's row names at its start.
    is_wide = [named_width(cells) >= usual or len(cells) >= usual > named_width(cells) > 1 for _, cells in rows]
    first = next((at for at, wide in enumerate(is_wide) if wide), 0)
    if first and named_width(rows[first - 1][1]) == usual - 1 > 1 and _looks_like_data(Head(rows, first, 0, False)):
        first -= 1
    best = Head(rows, first, 0, not wanted)
    for index, (_, cells) in enumerate(rows):
        own = set(map(fold, cells))
        found = [spellings & own for spellings in wanted if spellings & own]
        if (len(found), index == first) > (best.names_found, best.at == first) and found:
            head = Head(rows, index, len(found), len(found) == len(wanted))
            if not _is_taken_from_data(head, set().union(*found), index > first):
                best = head
        if best.is_complete and index >= first:
            break
    return best


def find_in_head(
    head: Head, names: Sequence[str], place: Callable[[int], Message], folders: Mapping[str, str | None]
) -> list[Reference]:
    """The named columns, unless taking this row for the header would lose a row of data."""
    _refuse_data_as_header(head, place, names[0] if names else "")

    def is_nested(position: int) -> bool:
        return any(cell.lstrip().startswith(OPENING_BRACKETS) for cell in head.column(position))

    references = find_references(names, head.names, place(max(head.line, 1)), is_nested, folders)
    if positions := [at for at, _, _ in references if at is not None]:
        _refuse_rows_above(head, positions, place)
    return references


def first_rows(head: Head, place: Callable[[int], Message]) -> list[list[str]]:
    _refuse_data_as_header(head, place)
    return [cells for _, cells in head.below if not is_blank(cells)]


def total_word(head: Sequence[Record], tail: Sequence[Record]) -> str | None:
    """The word that marks the last row as a total, unless other rows have it too and it is just a value."""
    last = tail[-1][1] if tail else []
    at = next((at for at, cell in enumerate(last) if cell.strip()), None)
    if at is None or fold(last[at]).rstrip(":") not in _TOTALS:
        return None
    others = (cells[at] for _, cells in (*head, *tail) if cells != last and len(cells) > at)
    return None if fold(last[at]) in map(fold, others) else last[at].strip()


def _refuse_data_as_header(head: Head, place: Callable[[int], Message], first_asked: str = "") -> None:
    if not head.line or head.names_found:
        return
    # Whatever the other cells are, a label at the position of the truth would be lost with its row.
    asked = [at for at in range(len(head.cells)) if fold(first_asked) == f"@{at + 1}"]
    if _looks_like_data(head) or any(_recurs(head, at) for at in asked):
        columns = listing([f"@{at} ({shorten(cell.strip())})" for at, cell in enumerate(head.names, 1)])
        raise refusal("files.no-header", place=place(head.line), option=Option("header", False), columns=columns)


def _is_taken_from_data(head: Head, matched: set[str], is_inside_table: bool) -> bool:
    """Whether the names that matched are values. A real header may have names such as 2024, or pandas' 0, 1, 2."""
    if not is_inside_table and _is_numbering(head.cells):
        return False
    positions = [at for at, cell in enumerate(head.cells) if fold(cell) in matched]
    if any(_is_word_above_labels(head, at) for at in positions):
        return False
    is_value = any(_recurs(head, at) or _is_fraction_above_fractions(head, at) for at in positions)
    above = Head([head.rows[head.at], *head.rows[: head.at]], 0, 0, False)
    # The last rows have too few below them to be compared with.
    return (is_inside_table or is_value) and _looks_like_data(head if head.below else above)


def _looks_like_data(head: Head) -> bool:
    """Whether some cell of the header is like those below it, and none is a word above a column of numbers."""
    cells = head.names[:_COLUMNS_COMPARED]
    if _is_numbering(cells) and not all(_recurs(head, at) for at in range(len(cells))):
        return False
    # Beside a label and a score, a word above numbers is more likely a note such as "pending" than a name.
    scores = [at for at in range(len(cells)) if _is_fraction_above_fractions(head, at)]
    if scores and any(cell.strip() and at not in scores and _recurs(head, at) for at, cell in enumerate(cells)):
        return True
    is_alike = False
    for at, cell in enumerate(cells):
        values = [value for value in head.column(at) if fold(value) not in MISSING_CELLS]
        above_numbers = 2 * sum(map(is_number, values)) > len(values)
        if fold(cell) not in MISSING_CELLS:
            if above_numbers and not is_number(cell):
                return False
            is_alike = is_alike or above_numbers or _recurs(head, at)
    return is_alike


def _is_word_above_labels(head: Head, position: int) -> bool:
    """Whether a cell stands above a few labels that repeat, and is neither one of them nor a number."""
    cell, values = head.cells[position], [it for it in map(fold, head.column(position)) if it not in MISSING_CELLS]
    are_labels = 2 <= len(set(values)) <= min(_FEW_LABELS, len(values) - 1)
    return are_labels and not (is_number(cell) or fold(cell) in MISSING_CELLS or _recurs(head, position))


def _is_fraction_above_fractions(head: Head, position: int) -> bool:
    """Columns of labels may be named for their thresholds, such as 0.5, but a column of scores is not."""
    return bool(_FRACTION.fullmatch(head.cells[position])) and any(map(_FRACTION.fullmatch, head.column(position)))


def _is_numbering(cells: Sequence[str]) -> bool:
    named = [cell.strip() for cell in cells if cell.strip()]
    return len(named) > 1 and named == [str(at) for at in range(len(named))]


def _recurs(head: Head, position: int) -> bool:
    """Whether a cell of the header is also a value of its column, in the same spelling: `y` may head Y and N.

    A header of words that is repeated further down does not count.
    """
    words = len(set(head.cells)) == len(head.cells) and not any(map(is_number, head.cells))
    rows = (cells for _, cells in head.below if position < len(cells) and not (words and cells == head.cells))
    return head.cells[position].strip() in (cells[position].strip() for cells in rows)


def _refuse_rows_above(head: Head, positions: list[int], place: Callable[[int], Message]) -> None:
    """Titles are skipped, but not a line that has a label of the truth where the truth stands."""
    truth, width = positions[0], max(positions) + 1
    above = [(line, cells) for line, cells in head.rows[: head.at] if named_width(cells) >= width]
    labels = set(map(fold, head.column(truth))) - {"", fold(head.cells[truth])} if above else set()
    for line, cells in above:
        if fold(cells[truth]) in labels:
            raise refusal("files.row-above-header", place=place(line), header=head.line)
