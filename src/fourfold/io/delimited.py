"""CSV and TSV. Python finds the header, DuckDB reads the rows, and Python reads them again only if DuckDB objects."""

import csv
import itertools
import os
import re
import shutil
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fourfold.core.errors import InputError, refusal
from fourfold.data.labels import shorten
from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.header import (
    Head,
    find_header,
    find_in_head,
    is_blank,
    named_width,
    refuse_late_header,
    rows_below,
)
from fourfold.io.names import Reference, usable_names
from fourfold.io.nested import in_text
from fourfold.io.part import HEAD_ROWS, OpenFile, Part, Record, copy_records, csv_scan
from fourfold.io.text import read_lines
from fourfold.io.totals import find_total
from fourfold.io.unpack import MAX_ROW_BYTES, File
from fourfold.wording import Message

Quoting = Literal["standard", "backslash", "none"]
"""A quote inside a cell is doubled, or follows a backslash as in Spark and R, or has no meaning as in a plain TSV."""

MAX_COLUMNS = 50_000
_DELIMITERS = "\t;|, "
"""Of those that split the lines equally well, the first is taken, as it is the rarest inside a cell."""
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"\'])"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED_CELL = r' *"((?:[^"]|"")*)" *'
_NOT_SPACE = r"[^\pZ\t-\r\x1c-\x1f\x85]"
_TAIL_BYTES = 1 << 18


def open_delimited(database: Database, file: File, names: Sequence[str], has_header: bool) -> OpenFile:
    with closing(read_lines(file)) as every_line:
        lines, size = list[str](), 0
        while len(lines) < HEAD_ROWS and size <= MAX_ROW_BYTES["CSV"] and (line := next(every_line, "")):
            lines.append(line)
            size += len(line)
        goes_on = bool(next(every_line, ""))
    if is_blank(lines) and not goes_on:
        raise refusal("files.empty", file=file.name)
    delimiter, head = _find_delimiter(lines, names, has_header)
    head, has_row_names = _aligned(head, delimiter, lines)
    if len(head.cells) > MAX_COLUMNS:
        raise refusal("files.too-wide", place=file.line(max(head.line, 1)), limit=MAX_COLUMNS)
    if goes_on:
        refuse_late_header(head, names, file.line)

    def select(names: Sequence[str]) -> Part:
        references = find_in_head(head, names, file.line, file.folders)
        first_line = head.below[0][0] if head.below else len(lines) + 1
        # Only the header is kept, because a folder may have thousands of files.
        body = _Body(database, file, delimiter, head.names, len(head.cells), has_row_names, first_line, references)
        body.refuse_total(head.below)
        # DuckDB would not notice a row name without quotes.
        part = body.copied() if has_row_names else body.part()
        return part._replace(declared=[Notation(semicolons=delimiter == ";")] * len(names))

    return OpenFile(head.names, select, lambda: rows_below(head, file.line))


def _find_delimiter(lines: list[str], names: Sequence[str], has_header: bool) -> tuple[str, Head]:
    """The one that splits a line into the asked names, or else most lines into as many cells as the header."""
    declared = _SEP_LINE.fullmatch(lines[0])
    ranked = []
    for delimiter in declared[1] if declared else _DELIMITERS:
        for quoting in _quotings(delimiter) if any('"' in line for line in lines) else _quotings(delimiter)[:1]:
            head = find_header(
                _split(lines[bool(declared) :], delimiter, quoting, 1 + bool(declared)), names, has_header
            )
            fitting = sum(1 < len(head.cells) <= len(cells) <= len(head.cells) + 1 for _, cells in head.rows[head.at :])
            # Spaces split any title into words, so one name counts only if the rows below are split alike.
            is_title = delimiter == " " and head.names_found == 1 and fitting < 2 and bool(head.below)
            ranked.append(((0, 0) if is_title else (head.names_found, fitting), delimiter, head))
        if head.is_complete and head.names_found > 1:
            break
    return max(ranked, key=lambda it: it[0])[1:]


def _aligned(head: Head, delimiter: str, lines: list[str]) -> tuple[Head, bool]:
    """Line up a header that is a cell short or long with its rows. Also say whether they start with R's row names."""
    if not head.line or not head.below:
        return head, False
    text, cells = lines[head.line - 1].rstrip("\r\n"), head.cells
    widest = max(named_width(row) for _, row in head.below)
    is_short = widest == len(cells) + 1 == len(head.below[0][1])
    is_quoted = re.fullmatch(rf"{_QUOTED_CELL}({re.escape(delimiter)}{_QUOTED_CELL})*", text)
    has_row_names = bool(is_short and is_quoted) and all(lines[line - 1].startswith('"') for line, _ in head.below)
    # pandas leaves the cell above its index empty, and NumPy writes the header as a comment.
    if has_row_names or (is_short and delimiter == " " and re.match(r" \S", text)):
        cells = ["", *cells]
    elif cells[0] == "#" and delimiter == " " and widest == len(cells) - 1:
        cells = cells[1:]
    return head._replace(rows=[*head.rows[: head.at], (head.line, cells), *head.below]), has_row_names


@dataclass
class _Body:
    """The rows below the header."""

    database: Database
    file: File
    delimiter: str
    header: list[str]
    width: int
    """The number of cells in the header, with any empty ones at its end."""
    has_row_names: bool
    first_line: int
    references: Sequence[Reference]

    def part(self) -> Part:
        """The rows as DuckDB reads them."""
        is_tsv = self.delimiter == "\t"
        cells = [_unquoted(f"k{at}") if is_tsv else f"k{at}" for at in range(self.width)]
        columns = ["NULL" if at is None else in_text(cells[at], steps) for at, steps, _ in self.references]
        scan = csv_scan(columns, self.width, self.delimiter, "" if is_tsv else '"', f"header = {self.first_line == 2}")
        # Rows of empty cells are skipped. The other cells are looked at only where the truth seems empty.
        has_text = f"regexp_matches(concat({', '.join(cells)}), '{_NOT_SPACE}')"
        is_row = f"CASE WHEN trim({columns[0]}) > '!' THEN true ELSE {has_text} END"
        # Only Python can tell whether a quote that a cell of a TSV leaves open encloses a tab or a line break.
        is_open = (f"(starts_with(k{at}, '\"') AND {cell} = k{at})" for at, cell in enumerate(cells))
        scan = scan._replace(where=f"if({' OR '.join(is_open)}, error('open quote'), {is_row})" if is_tsv else is_row)
        path = self.file.path if self.first_line <= 2 else self._without_title()
        return Part(self.file, self.header, self.references, scan, path, self._locate, self.copied)

    def copied(self) -> Part:
        """The rows as Python reads them, in the first way of quoting that fits the whole file."""
        faults = {}
        for quoting in _quotings(self.delimiter):
            try:
                with closing(self._checked(quoting)) as rows:
                    return copy_records(self.database, self.file, self.header, self.references, rows, self.file.line)
            except InputError as error:
                faults[quoting] = error
        raise faults["standard"]

    def refuse_total(self, first_rows: Sequence[Record]) -> None:
        """Look at both ends of the file. Its end is read properly only if a quick look finds something."""
        with self.file.path.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
            lines = [line.decode(errors="replace") for line in stream.read().rstrip().splitlines()[1:][-HEAD_ROWS:]]
        known = [cells for _, cells in first_rows]
        ends = [row for line in lines for row in _split([line], self.delimiter) if row[1] not in known]
        if find_total(first_rows) or find_total([*first_rows, *ends]):
            rows = self._records()
            if total := find_total([*itertools.islice(rows, HEAD_ROWS), *deque(rows, HEAD_ROWS)]):
                raise refusal("files.total-row", place=self.file.line(total[0]), word=shorten(total[1]))

    def _locate(self, row: int) -> Message:
        for line, _ in itertools.islice(self._records(), row, None):
            return self.file.line(line)
        raise refusal("files.changed", file=self.file.name)

    def _records(self) -> Iterator[Record]:
        """The rows as DuckDB finds them."""
        lines = itertools.islice(read_lines(self.file), self.first_line - 1, None)
        return _split(lines, self.delimiter, _quotings(self.delimiter)[0], self.first_line)

    def _checked(self, quoting: Quoting) -> Generator[Record, None, None]:
        least = max(named_width(self.header), *(at + 1 for at, _, _ in self.references if at is not None), 1)
        line = self.first_line
        with closing(read_lines(self.file)) as every_line:
            lines = itertools.islice(every_line, self.first_line - 1, None)
            try:
                for texts, cells in _rows(lines, self.delimiter, quoting, strict=True):
                    if not is_blank(cells):
                        self._refuse_malformed(line, texts, cells, least, quoting)
                        yield line, cells
                    line += len(texts)
            except csv.Error as error:
                raise refusal("files.quote", place=self.file.line(line)) from error

    def _refuse_malformed(self, line: int, texts: list[str], cells: list[str], least: int, quoting: Quoting) -> None:
        """`texts` are the lines that the row takes, and `least` is the number of cells that it must have."""
        tabs = min(texts[0].count("\t"), texts[-1].count("\t"))
        if len(texts) > 1 and self.delimiter == "\t" and tabs >= least - 1 > 0:
            raise refusal("files.stray-quote", place=self.file.line(line), lines=len(texts))
        if quoting == "none" and len(cells) != self.width and '"' in texts[0]:
            raise csv.Error("a quote may enclose a tab or a line break")
        if len(cells) < least:
            column = usable_names(self.header)[len(cells)].strip()
            raise refusal(
                "files.short-line", place=self.file.line(line), cells=len(cells), expected=least, column=column
            )
        if not is_blank(cells[self.width :]) or (self.has_row_names and not texts[0].startswith('"')):
            expected = least - self.has_row_names
            raise refusal("files.wide-line", place=self.file.line(line), cells=named_width(cells), expected=expected)

    def _without_title(self) -> Path:
        """A copy of the rows alone. DuckDB's own way of skipping counts quotes and blank lines differently."""
        copy = self.database.new_file()
        with self.file.path.open(encoding="latin-1", newline="") as text:
            deque(itertools.islice(text, self.first_line - 1), 0)
            with copy.open("w", encoding="latin-1", newline="") as out:
                shutil.copyfileobj(text, out, 1 << 20)
        return copy


def _quotings(delimiter: str) -> list[Quoting]:
    """In the order in which they are tried. DuckDB reads the first."""
    return ["none", "standard", "backslash"] if delimiter == "\t" else ["standard", "backslash"]


def _split(lines: Iterable[str], delimiter: str, quoting: Quoting = "standard", line: int = 1) -> Iterator[Record]:
    """The rows that are not blank, of lines that may start or end anywhere, so that nothing in them is a fault."""
    with suppress(csv.Error):
        for texts, cells in _rows(lines, delimiter, quoting, strict=False):
            if not is_blank(cells):
                yield line, cells
            line += len(texts)


def _rows(
    lines: Iterable[str], delimiter: str, quoting: Quoting, strict: bool
) -> Iterator[tuple[list[str], list[str]]]:
    """For each row, the lines that it takes and its cells."""
    taken: list[str] = []
    # Unlike DuckDB, a strict reader objects to spaces after a closing quote.
    padding = re.compile(f'" +(?={re.escape(delimiter)}|\r|$)')

    def feed() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            if quoting == "backslash":
                text = re.sub(r'(\\\\)|\\"', lambda escape: escape[1] or '""', text)
            text = padding.sub('"', text) if '" ' in text else text
            yield text.rstrip(" \r\n") + "\n" if delimiter == " " else text

    quotes: Literal[0, 3] = csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL
    # The limit on a cell's length belongs to the whole process, so it is given back.
    limit = csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES["CSV"]))
    try:
        for cells in csv.reader(feed(), delimiter=delimiter, quoting=quotes, skipinitialspace=True, strict=strict):
            if quoting == "none" and '"' in taken[0]:
                cells = [it[1].replace('""', '"') if (it := re.fullmatch(_QUOTED_CELL, one)) else one for one in cells]
            yield taken.copy(), cells
            taken.clear()
    finally:
        csv.field_size_limit(limit)


def _unquoted(cell: str) -> str:
    """SQL for a cell of a TSV, whose quotes count only if they enclose all of it."""
    inside = f"replace(regexp_extract({cell}, '{_QUOTED_CELL}', 1), '\"\"', '\"')"
    is_quoted = f"contains({cell}, '\"') AND regexp_full_match({cell}, '{_QUOTED_CELL}')"
    return f"(CASE WHEN {is_quoted} THEN {inside} ELSE {cell} END)"
