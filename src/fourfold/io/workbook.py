"""Workbooks, read by calamine and handed over as text, so that every rule for cells holds for them too."""

import array
import datetime
import functools
import itertools
import pickle
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pyarrow as pa
import python_calamine as calamine

from fourfold.core.errors import refusal
from fourfold.engines.database import Database
from fourfold.io.access import Access
from fourfold.io.layout import Head, Record, as_batches, asked_cells, find_header, is_blank, open_rows
from fourfold.io.names import Reference, fold, listing
from fourfold.io.raw import HEAD_ROWS, Body, OpenFile, Stored, Totals
from fourfold.io.totals import noting_totals
from fourfold.io.unpack import File, refusing_damage
from fourfold.wording import Message, Option

MAX_UNPACKED = 10**9
MAX_CELLS = 50_000_000
"""In the rectangle from A1 to the last cell, all of which calamine holds in memory."""

_BYTES_PER_PLACE = 32
"""For each cell of that rectangle, filled or not."""
_BYTES_PER_VALUE = 44
"""For each filled cell and each shared text, beyond its own XML."""
_BINARY_EXPANSION = 10
"""The memory that .xls and .xlsb take for each of their bytes."""
_FILLED_CELL = re.compile(
    rb"""<(?:\w+:)?c(?=(\s(?:[^<>]*\s)?t=["']s["'])?)\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,9})([0-9]{1,12})["']"""
    rb"[^<>]*(?<!/)>(?:\s*<(?:\w+:)?v>([0-9]{1,12})<)?"
)
"""Its groups are the mark of a shared text, the column's letters, the row's number, and the number of that text."""
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class _Merged(NamedTuple):
    """A range of merged cells. Rows count from 1, and columns from 0."""

    top: int
    bottom: int
    columns: range


def open_workbook(database: Database, file: File, names: Sequence[str], options: Access, allowance: int) -> OpenFile:
    """The named sheet, or else the visible one with the most of the names. One sheet at a time is in memory."""

    def load(title: str) -> tuple[calamine.CalamineSheet, list[_Merged], Head]:
        sheet = book.get_sheet_by_name(title, load_merged_cells=not in_ods)
        corners = () if in_ods else sheet.merged_cell_ranges
        merged = [_Merged(top + 1, end + 1, range(left, right + 1)) for (top, left), (end, right) in corners]
        merged += in_ods.get(title, [])
        # A header of two rows has names that are merged downwards. A title that is merged sideways stays one cell.
        rows = _rows(sheet, [it._replace(columns=it.columns[:1]) for it in merged])
        return sheet, merged, find_header(itertools.islice(rows, HEAD_ROWS), names, options.header)

    with _refusing_damage(file), file.path.open("rb") as stream:
        _refuse_large(file, allowance)
        in_ods, book = dict(_merged_in_ods(file)), calamine.CalamineWorkbook.from_filelike(stream)
        titles, most = _titles(file, book, options), 0
        if len(titles) > 1:
            found = {title: head.names_found for title in titles if (head := load(title)[2]).cells}
            most = max(found.values(), default=0)
            titles = [title for title in found if found[title] == most]
        if len(titles) > 1:
            code = "files.which-sheet" if most else "files.several-sheets"
            raise refusal(code, file=file.name, sheets=listing(titles), example=Option("sheet", titles[0]))
        if not titles:
            raise refusal("files.empty", file=file.name)
        sheet, merged, head = load(titles[0])
    if sheet.end is None:
        raise refusal("files.empty", file=file.name if options.sheet is None else f"{file.name} [{titles[0]}]")

    def place(line: int) -> Message:
        return Message("files.sheet-row", file=file.name, sheet=titles[0], row=line)

    def read(references: Sequence[Reference]) -> Body:
        positions = {reference.position for reference in references}
        ranges = [it for it in merged if any(at in it.columns for at in positions)]
        end = max([head.line, *(it.bottom for it in ranges if it.top <= head.line)])
        # What is merged across all the columns is a note, and not a value of each.
        inside = [it for it in ranges if it.top > end and not (len(positions) > 1 and positions <= {*it.columns})]
        path, lines, totals = database.new_file(), array.array("I"), Totals()

        def rows() -> Iterator[list[str]]:
            for line, cells in _rows(sheet, inside):
                if line > end and not is_blank(cells):
                    lines.append(line)
                    yield cells

        # The asked cells wait in the temporary folder, since other workbooks may be opened before they are needed.
        with _refusing_damage(file), path.open("wb") as out:
            for batch in noting_totals(as_batches(rows()), totals) if options.totals else as_batches(rows()):
                pickle.dump(asked_cells(database, references, batch), out)
        return Body(dict.fromkeys(references, Stored()), partial(_loaded, path), lambda row: place(lines[row]), totals)

    return open_rows(file, head, names, place, sheet.end[0] >= HEAD_ROWS, read)


def visible_sheets(file: File, allowance: int) -> list[str]:
    with _refusing_damage(file), file.path.open("rb") as stream:
        _refuse_large(file, allowance)
        return _titles(file, calamine.CalamineWorkbook.from_filelike(stream), Access())


def _loaded(path: Path) -> Iterator[list[pa.Array]]:
    with path.open("rb") as stream:
        while stream.peek():
            yield pickle.load(stream)


def _titles(file: File, book: calamine.CalamineWorkbook, options: Access) -> list[str]:
    """In a join, the name of a sheet is meant for the workbooks that have several."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if (asked := options.sheet) is None or (options.join is not None and len(sheets) == 1):
        return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    every = [sheet.name for sheet in sheets]
    if titles := [str(asked)] if str(asked) in every else [title for title in every if fold(title) == fold(asked)]:
        return titles
    raise refusal("files.no-sheet", file=file.name, sheet=asked, sheets=listing(every))


def _rows(sheet: calamine.CalamineSheet, merged: Iterable[_Merged]) -> Iterator[Record]:
    """Rows with the value of each merged cell in all its cells. A row with nothing of its own stays blank."""
    if sheet.start is None:
        return
    margin, waiting = [""] * sheet.start[1], sorted(merged, key=lambda it: -it.top)
    current: list[tuple[_Merged, str]] = []
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for line, values in enumerate(rows, 1):
        cells = [*margin, *map(_text, values)]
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


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)


def _refuse_large(file: File, allowance: int) -> None:
    """calamine holds a whole sheet in memory, with a copy of a shared text for every cell that refers to it."""

    def check(needed: int) -> None:
        if needed > allowance:
            raise refusal("files.workbook-memory", file=file.name, limit=allowance // 10**6)

    if not file.start().startswith(b"PK"):
        check(_BINARY_EXPANSION * file.path.stat().st_size)
        return
    with zipfile.ZipFile(file.path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if sum(sizes.values()) > MAX_UNPACKED:
            raise refusal("files.large-workbook", file=file.name, limit=MAX_UNPACKED // 10**6)
        shared = [name for name in sizes if "sharedstrings" in name.lower()]
        held = sum(sizes[name] for name in shared)
        check(2 * held)
        ends = (end.end() for name in shared for end in re.finditer(rb"</(?:\w+:)?si>", archive.read(name)))
        lengths = [end - start for start, end in itertools.pairwise([0, *ends, held])]
        # Pictures and the like are not loaded.
        for name in (name for name in sizes if re.search(r"(?i)sheet[^/]*$|sheets/|content\.xml", name)):
            needed = held + _BYTES_PER_VALUE * len(lengths) + sizes[name]
            check(needed := needed * (_BINARY_EXPANSION if name.endswith(".bin") else 1))
            rows, letters = 0, set()
            for is_shared, column, row, text in _filled_cells(archive, name):
                needed += _BYTES_PER_VALUE + (lengths[min(int(text), len(lengths) - 1)] if is_shared and text else 0)
                rows = max(rows, int(row))
                letters.add(column)
            columns = max((functools.reduce(lambda n, it: 26 * n + it % 32, word, 0) for word in letters), default=0)
            if rows * columns > MAX_CELLS:
                raise refusal("files.large-sheet", file=file.name, rows=rows, columns=columns, limit=MAX_CELLS)
            check(needed + _BYTES_PER_PLACE * rows * columns)


def _filled_cells(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[bytes, ...]]:
    rest = b""
    with archive.open(name) as stream:
        while piece := stream.read(1 << 20):
            xml, closing, rest = (rest + piece).rpartition(b"</")
            yield from _FILLED_CELL.findall(xml + closing)


def _merged_in_ods(file: File) -> Iterator[tuple[str, list[_Merged]]]:
    """The name and the ranges of each sheet, if this is an .ods workbook. calamine reports those of other formats."""

    def count(element: ElementTree.Element, name: str) -> int:
        return max(1, int(element.get(f"{_ODS}number-{name}", 1)))

    if not (file.start().startswith(b"PK") and (content := zipfile.Path(file.path, "content.xml")).exists()):
        return
    row, ranges = 1, []
    with content.open("rb") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == f"{_ODS}table-row":
                rows, column = count(element, "rows-repeated"), 0
                for cell in element:
                    height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                    columns = count(cell, "columns-repeated")
                    if height * width > 1:
                        ranges.append(
                            _Merged(row, row + max(height, rows) - 1, range(column, column + width * columns))
                        )
                    column += columns
                row += rows
                element.clear()
            elif element.tag == f"{_ODS}table":
                yield element.get(f"{_ODS}name", ""), ranges
                row, ranges = 1, []


@contextmanager
def _refusing_damage(file: File) -> Iterator[None]:
    with refusing_damage(file):
        try:
            yield
        except calamine.PasswordError as error:
            raise refusal("files.password", file=file.name) from error
        except BaseException as error:
            # A panic in calamine's Rust code is no `Exception`, and its class cannot be imported.
            if isinstance(error, OverflowError) or type(error).__name__ == "PanicException":
                raise refusal("files.odd-cell", file=file.name, detail=str(error).partition("\n")[0][:200]) from error
            raise
