"""CSV and TSV. Python finds the header, DuckDB reads the rows, and Python reads them again only if DuckDB objects."""

import functools
import itertools
import os
import re
import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from fourfold.core.errors import InputError, refusal
from fourfold.engines.database import Database
from fourfold.io.dialect import (
    QUOTED_CELL,
    Dialect,
    find_dialect,
    split,
    split_at_tabs,
    trimmed,
    without_escapes,
)
from fourfold.io.header import HEAD_LINES, find_in_head, first_rows, is_blank, named_width, total_word
from fourfold.io.lines import contains, line_of, private_csv, read_head, read_lines
from fourfold.io.names import Reference, usable_names
from fourfold.io.part import OpenFile, Part, Record, Records, Scan, csv_options, picked, text_columns
from fourfold.io.unpack import File

MAX_COLUMNS = 50_000
_NOT_SPACE = r"[^\pZ\t-\r\x1c-\x1f\x85]"
_TAIL = 1 << 16


def open_delimited(database: Database, file: File, names: Sequence[str], has_header: bool) -> OpenFile:
    lines = read_head(file, HEAD_LINES)
    if is_blank(lines):
        raise refusal("files.empty", file=file.name)
    dialect = find_dialect(lines, names, has_header)
    if len(dialect.head.cells) > MAX_COLUMNS:
        raise refusal("files.too-wide", place=line_of(file, max(dialect.head.line, 1)), limit=MAX_COLUMNS)
    select = functools.partial(_select, database, file, dialect, lines)
    return OpenFile(dialect.head.names, select, lambda: first_rows(dialect.head, functools.partial(line_of, file)))


def _select(database: Database, file: File, dialect: Dialect, lines: list[str], names: Sequence[str]) -> Part:
    head, place = dialect.head, functools.partial(line_of, file)
    references = find_in_head(head, names, place, file.folders)
    first_line = head.below[0][0] if head.below else len(lines) + 1
    # Only the header is kept, because a folder may have thousands of files.
    body = _Body(file, dialect.delimiter, head.cells, dialect.has_row_names, first_line, references)
    if dialect.has_row_names or (body.has_tabs_and_quotes and not body.is_one_row_a_line):
        # DuckDB would not notice a row name without quotes, or a stray quote that swallows rows.
        deque(body.records(), 0)
    if (word := total_word(head.rows, _tail(file, dialect.delimiter))) and (last := deque(body.records(), 1)):
        raise refusal("files.total-row", place=place(last[0][0]), word=word)
    path = file.path if first_line <= 2 else _without_title(database, file, lines[: first_line - 1])
    semicolons = dialect.delimiter == ";"
    return Part(file, body.scan(), path, 0, place, references, head.names, body.records, semicolons)


@dataclass
class _Body:
    """The rows below the header."""

    file: File
    delimiter: str
    header: list[str]
    has_row_names: bool
    first_line: int
    references: Sequence[Reference]

    @functools.cached_property
    def has_tabs_and_quotes(self) -> bool:
        return self.delimiter == "\t" and contains(self.file, b'"')

    @functools.cached_property
    def is_one_row_a_line(self) -> bool:
        """Whether every line of a TSV has the header's number of tabs, so that no quote can join two of them."""
        if not self.has_tabs_and_quotes:
            return False
        with closing(read_lines(self.file)) as lines:
            body = itertools.islice(lines, self.first_line - 1, None)
            return all(line.count("\t") == len(self.header) - 1 or not line.strip() for line in body)

    @functools.cached_property
    def has_escapes(self) -> bool:
        """A backslash escapes a quote only if the file cannot be read otherwise, and can be so."""
        return contains(self.file, b'\\"') and not self._is_readable(False) and self._is_readable(True)

    def scan(self) -> Scan:
        width = len(self.header)
        cells = [_unquoted(f"k{at}") if self.is_one_row_a_line else f"k{at}" for at in range(width)]
        first = cells[next((at for at, _, _ in self.references if at is not None), 0)]
        has_text = f"regexp_matches(concat({', '.join(cells)}), '{_NOT_SPACE}')"
        filled = f"CASE WHEN trim({first}) > '!' THEN true ELSE {has_text} END"
        options = csv_options(self.delimiter, width, "" if self.is_one_row_a_line else '"', self.first_line > 1)
        columns = text_columns(cells, self.references)
        return Scan("read_csv", options, columns, ("VARCHAR",) * len(columns), width, filled)

    def records(self) -> Records:
        return self._records(not self.is_one_row_a_line and self.has_escapes)

    def _is_readable(self, with_escapes: bool) -> bool:
        try:
            deque(self._records(with_escapes), 0)
        except InputError:
            return False
        return True

    def _records(self, with_escapes: bool) -> Records:
        least = max(named_width(self.header), *(at + 1 for at, _, _ in self.references if at is not None), 1)
        with closing(read_lines(self.file)) as every_line:
            lines: Iterable[str] = itertools.islice(every_line, self.first_line - 1, None)
            if self.is_one_row_a_line:
                rows = ((line, text, split_at_tabs(text)) for line, text in enumerate(lines, self.first_line))
            else:
                rows = (row for row in self._parsed(map(without_escapes, lines) if with_escapes else lines))
            for line, text, cells in rows:
                if is_blank(cells):
                    continue
                if len(cells) < least:
                    place, column = line_of(self.file, line), usable_names(self.header)[len(cells)].strip()
                    raise refusal("files.short-line", place=place, cells=len(cells), expected=least, column=column)
                if not is_blank(cells[len(self.header) :]) or (self.has_row_names and not text.startswith('"')):
                    place, expected = line_of(self.file, line), least - self.has_row_names
                    raise refusal("files.wide-line", place=place, cells=named_width(cells), expected=expected)
                yield line, picked(cells, self.references)

    def _parsed(self, lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
        """For each row: the number and text of its first line, and its cells."""
        csv, taken = private_csv(), []
        # A strict reader objects to a quote that is never closed, which would swallow the rows after it.
        # Unlike DuckDB, it would also object to spaces after a closing quote.
        padding = re.compile(f'" +(?={re.escape(self.delimiter)}|\r|$)')

        def feed() -> Iterator[str]:
            for text in trimmed(lines, self.delimiter):
                taken.append(text)
                yield padding.sub('"', text) if '" ' in text else text

        line = self.first_line
        try:
            for cells in csv.reader(feed(), delimiter=self.delimiter, skipinitialspace=True, strict=True):
                if len(taken) > 1 and self.delimiter == "\t" and self._are_rows(taken[0], taken[-1]):
                    raise refusal("files.stray-quote", place=line_of(self.file, line), lines=len(taken))
                yield line, taken[0], cells
                line += len(taken)
                taken.clear()
        except csv.Error as error:
            raise refusal("files.quote", place=line_of(self.file, line)) from error

    def _are_rows(self, *lines: str) -> bool:
        return all(line.count("\t") >= max(named_width(self.header) - 1, 1) for line in lines)


def _unquoted(cell: str) -> str:
    inside = f"replace(regexp_extract({cell}, '{QUOTED_CELL}', 1), '\"\"', '\"')"
    is_quoted = f"contains({cell}, '\"') AND regexp_full_match({cell}, '{QUOTED_CELL}')"
    return f"(CASE WHEN {is_quoted} THEN {inside} ELSE {cell} END)"


def _tail(file: File, delimiter: str) -> list[Record]:
    """The last rows, each read from one line. There are none if the last line may end a cell that has line breaks."""
    with file.path.open("rb") as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL))
        lines = [line.decode(errors="replace") for line in stream.read().rstrip().splitlines()[1:][-HEAD_LINES:]]
    rows = [row for text in lines for row in split([text], delimiter) if not is_blank(row[1])]
    return [] if lines and lines[-1].count('"') % 2 else rows


def _without_title(database: Database, file: File, skipped: list[str]) -> Path:
    """A copy with one line above the rows. DuckDB's own way of skipping counts quotes and blank lines differently."""
    copy = database.new_file()
    with file.path.open("rb") as stream, copy.open("wb") as out:
        bom = 3 * (stream.read(3) == b"\xef\xbb\xbf")
        stream.seek(bom + len("".join(skipped).encode()))
        out.write(b"k" + skipped[-1][len(skipped[-1].rstrip("\r\n")) :].encode())
        shutil.copyfileobj(stream, out, 1 << 20)
    return copy
