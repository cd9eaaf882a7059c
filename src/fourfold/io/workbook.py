"""Workbooks, read by calamine and handed to DuckDB as text, so that every rule for cells holds for them too."""

import datetime
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.labels import shorten
from fourfold.engines.database import Database
from fourfold.io.header import Head, find_header, find_in_head, is_blank, refuse_late_header, rows_below
from fourfold.io.merged import Merged, unreported_merges
from fourfold.io.names import fold, listing
from fourfold.io.part import HEAD_ROWS, OpenFile, Part, Record, copy_records
from fourfold.io.totals import find_total
from fourfold.io.unpack import File, refusing_damage
from fourfold.io.xlsx import checked_copy
from fourfold.wording import Message, Option

_LONGEST_KEPT = 1000
"""Characters of a cell that is kept only to find the header or a total."""


def open_workbook(
    database: Database, file: File, names: Sequence[str], asked: str | int | None, has_header: bool, allowance: int
) -> OpenFile:
    announce("files.reading", file=file.name)
    with _refusing_damage(file), CalamineWorkbook.from_path(checked_copy(database, file, allowance)) as book:
        unreported = unreported_merges(file)
        sheet, heads = _choose(file, book, unreported, names, asked, has_header)
    title, head = sheet.name, heads[sheet.name]

    def place(row: int) -> Message:
        return Message("files.sheet-row", file=file.name, sheet=title, row=row)

    if sheet.end and sheet.end[0] >= HEAD_ROWS:
        refuse_late_header(head, names, place)

    def refuse_several_sheets(names: Sequence[str]) -> None:
        fitting = [name for name, it in heads.items() if find_header(it.rows, names).is_complete]
        if len(fitting) > 1:
            code = "files.which-sheet" if head.names_found else "files.several-sheets"
            raise refusal(code, file=file.name, sheets=listing(fitting), example=Option("sheet", fitting[0]))

    def first_rows() -> list[list[str]]:
        refuse_several_sheets(())
        return rows_below(head, place)

    def select(names: Sequence[str]) -> Part:
        refuse_several_sheets(names)
        references = find_in_head(head, names, place, file.folders)
        positions = [at for at, _, _ in references if at is not None]
        with _refusing_damage(file):
            rows = _body(sheet, _merged(sheet, unreported), head, positions, place)
            return copy_records(database, file, head.names, references, rows, place)

    return OpenFile(head.names, select, first_rows)


def _choose(
    file: File,
    book: CalamineWorkbook,
    unreported: Mapping[str, list[Merged]],
    names: Sequence[str],
    asked: str | int | None,
    has_header: bool,
) -> tuple[CalamineSheet, dict[str, Head]]:
    """The named sheet, or else the visible one with the most of the names; and the head of each that was looked at.

    One sheet at a time is in memory.
    """
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    every = [sheet.name for sheet in sheets]
    if asked is None:
        titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        titles = [str(asked)] if str(asked) in every else [title for title in every if fold(title) == fold(asked)]
        if not titles:
            raise refusal("files.no-sheet", file=file.name, sheet=asked, sheets=listing(every))
    heads, last = {}, None
    for title in titles:
        last = None  # The sheet before gives back its memory first.
        last = book.get_sheet_by_name(title)
        # A header of two rows has names that are merged downwards. A title that is merged sideways stays one cell.
        downwards = [it._replace(columns=it.columns[:1]) for it in _merged(last, unreported)]
        rows = [_shortened(row) for row in itertools.islice(_filled(_rows(last), downwards), HEAD_ROWS)]
        if (last.end and last.end[0] >= HEAD_ROWS) or not all(is_blank(cells) for _, cells in rows):
            heads[title] = find_header(rows, names, has_header)
    if last is None or not heads:
        raise refusal("files.empty", file=file.name if asked is None else f"{file.name} [{asked}]")
    title = max(heads, key=lambda title: heads[title].names_found)
    if last.name != title:
        last = None
    return last or book.get_sheet_by_name(title), heads


def _body(
    sheet: CalamineSheet, ranges: list[Merged], head: Head, positions: list[int], place: Callable[[int], Message]
) -> Iterator[Record]:
    """The rows below the header, in which a merged cell holds for every cell that it covers."""
    merged = [it for it in ranges if any(at in it.columns for at in positions)]
    end = max([head.line, *(it.bottom for it in merged if it.top <= head.line)])
    # What is merged across all the columns is a note, and not a value of each.
    inside = [it for it in merged if it.top > end and not (len(set(positions)) > 1 and set(positions) <= {*it.columns})]
    tail: deque[Record] = deque(maxlen=HEAD_ROWS)
    for line, cells in _filled(itertools.islice(_rows(sheet), end, None), inside):
        if not is_blank(cells):
            tail.append(_shortened((line, cells)))
            yield line, cells
    if total := find_total(sorted((dict(head.below) | dict(tail)).items())):
        raise refusal("files.total-row", place=place(total[0]), word=shorten(total[1]))


def _merged(sheet: CalamineSheet, unreported: Mapping[str, list[Merged]]) -> list[Merged]:
    ranges = sheet.merged_cell_ranges or ()
    reported = [Merged(top + 1, bottom + 1, range(left, right + 1)) for (top, left), (bottom, right) in ranges]
    return reported or unreported.get(sheet.name, [])


def _filled(rows: Iterable[Record], merged: Iterable[Merged]) -> Iterator[Record]:
    """Rows with the value of each merged cell in all its cells. A row with nothing of its own stays blank."""
    waiting = sorted(merged, key=lambda it: -it.top)
    current: list[tuple[Merged, str]] = []
    for line, cells in rows:
        # A value of its own ends a range, because pandas writes ranges into .ods that are too long.
        current = [(it, value) for it, value in current if is_blank(cells[it.columns[0] : it.columns[0] + 1])]
        while waiting and waiting[-1].top <= line:
            first = waiting[-1].columns[0]
            current.append((waiting.pop(), cells[first] if first < len(cells) else ""))
        current = [(it, value) for it, value in current if line <= it.bottom]
        if current and not is_blank(cells):
            for it, value in current:
                for at in it.columns[: max(0, len(cells) - it.columns[0])]:
                    cells[at] = value
        yield line, cells


def _rows(sheet: CalamineSheet) -> Iterator[Record]:
    if sheet.start is not None:
        margin = [""] * sheet.start[1]
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield number, [*margin, *map(_text, cells)]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)


def _shortened(row: Record) -> Record:
    return row[0], [cell[:_LONGEST_KEPT] for cell in row[1]]


@contextmanager
def _refusing_damage(file: File) -> Iterator[None]:
    with refusing_damage(file, CalamineError):
        try:
            yield
        except PasswordError as error:
            raise refusal("files.password", file=file.name) from error
        except BaseException as error:
            # A panic in calamine's Rust code is no `Exception`, and its class cannot be imported.
            if isinstance(error, OverflowError) or type(error).__name__ == "PanicException":
                raise refusal("files.odd-cell", file=file.name, detail=str(error).partition("\n")[0][:200]) from error
            raise
