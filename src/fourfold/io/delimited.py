"""CSV and TSV. Python finds the header, DuckDB reads the rows, and Python reads them again only if DuckDB objects."""

import codecs
import csv
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from fourfold.core.errors import InputError, refusal
from fourfold.core.progress import announce
from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.layout import Head, Place, Record, find_header, is_blank, named_width, open_rows
from fourfold.io.names import Reference, usable_names
from fourfold.io.nested import in_text
from fourfold.io.raw import HEAD_ROWS, Body, OpenFile, Stored, query_batches, scan
from fourfold.io.totals import may_be_total, mentions_total, without_totals
from fourfold.io.unpack import MAX_ROW_BYTES, File, read_lines
from fourfold.wording import Message

Quoting = Literal["standard", "backslash", "none"]
"""A quote inside a cell is doubled, or follows a backslash as in Spark and R, or has no meaning as in a plain TSV."""

MAX_COLUMNS = 50_000
_DELIMITERS = "\t;|, "
"""Of those that split the lines equally well, the first is taken, as it is the rarest inside a cell."""
_SEP_LINE = re.compile(r'"?sep=([^\w\r\n"\'])"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED_CELL = r' *"((?:[^"]|"")*)" *'
_NOT_SPACE = r"[^\pZ\t-\r\x1c-\x1f\x85]"


def open_delimited(database: Database, file: File, names: Sequence[str], has_header: bool) -> OpenFile:
    lines, size, most = [], 0, MAX_ROW_BYTES["CSV"]
    for line in itertools.islice(read_lines(file), HEAD_ROWS):
        lines.append(line)
        if (size := size + len(line)) > most:
            break
    is_long = len(lines) == HEAD_ROWS or size > most
    if is_blank(lines) and not is_long:
        raise refusal("files.empty", file=file.name)
    delimiter, head = _find_delimiter(file, lines, names, has_header)
    head, has_row_names = _aligned(head, delimiter, lines)
    if len(head.cells) > MAX_COLUMNS:
        raise refusal("files.too-wide", place=file.line(max(head.line, 1)), limit=MAX_COLUMNS)

    def read(references: Sequence[Reference]) -> Body:
        above = lines[: head.below[0][0] - 1] if head.below else lines
        # Only the header is kept, because a folder may have thousands of files.
        rows = _Rows(database, file, delimiter, head.names, len(head.cells), has_row_names, above, references)
        # DuckDB would not notice a row name without quotes.
        return rows.copied() if has_row_names else rows.in_place(head.below)

    return open_rows(file, head, names, file.line, is_long, read)


def copy_rows(
    database: Database, references: Sequence[Reference], rows: Iterable[Record], place: Place, semicolons: bool = False
) -> Body:
    """Rows that Python has read, as a tidy file of their lines' numbers and their asked cells."""
    path, positions = database.new_file(), [reference.position for reference in references]
    with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
        writer = csv.writer(out, quoting=csv.QUOTE_ALL)
        writer.writerow(["line", *positions])
        writer.writerows([line, *map(cells.__getitem__, positions)] for line, cells in rows)
    source = _read_csv(path, len(positions) + 1, "delim = ',', header = true, parallel = false")
    cells = [in_text(f"k{at}", reference.steps) for at, reference in enumerate(references, 1)]
    return Body(
        dict.fromkeys(references, Stored(declared=Notation(semicolons=semicolons))),
        partial(query_batches, database, path, cells, source),
        lambda row: place(database.first(f"SELECT k0::BIGINT FROM {source} LIMIT 1 OFFSET {row}")[0]),
    )


def _read_csv(path: Path, width: int, options: str) -> str:
    """Cells as text. Left to itself DuckDB guesses types from the first rows, and rounds what does not fit."""
    types, most = ", ".join(f"k{at}: 'VARCHAR'" for at in range(width)), MAX_ROW_BYTES["CSV"]
    options += f", columns = {{{types}}}, auto_detect = false, strict_mode = true, compression = 'none'"
    options += f""", quote = '"', escape = '"', max_line_size = {most}, buffer_size = {4 * most}"""
    return scan("read_csv", path, options)


def _find_delimiter(file: File, lines: list[str], names: Sequence[str], has_header: bool) -> tuple[str, Head]:
    """The one that splits a line into the asked names, or else most lines into as many cells as the header."""
    declared = _SEP_LINE.fullmatch(lines[0])
    lines = ["\n", *lines[1:]] if declared else lines
    ranked, text = [], "".join(lines)
    # A tab is always tried, since it leaves a single column whole.
    for delimiter in declared[1] if declared else (it for it in _DELIMITERS if it in text or it == "\t"):
        for quoting in _quotings(delimiter)[: None if '"' in text else 1]:
            rows = _split(file, lines, delimiter, quoting)
            head = find_header([(line, cells) for line, cells, _ in rows], names, has_header)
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
class _Rows:
    """The rows below the header."""

    database: Database
    file: File
    delimiter: str
    header: list[str]
    width: int
    """The number of cells in the header, with any empty ones at its end."""
    has_row_names: bool
    above: list[str]
    """The lines above the first row."""
    references: Sequence[Reference]

    def in_place(self, first_rows: Sequence[Record]) -> Body:
        """The rows as DuckDB reads them. Its scan fails at any row that only Python can judge."""
        path, cells = self.file.path, [f"k{at}" for at in range(self.width)]
        start = len("".join(self.above).encode()) + 3 * self.file.start().startswith(codecs.BOM_UTF8)
        doubts = [may_be_total(cells, first_rows) if mentions_total(path, start) else "false"]
        cell = f'(?:(?:"[^"]*")+|[^"{re.escape(self.delimiter)}]*)'
        is_plain = re.fullmatch(rf"{cell}(?:{re.escape(self.delimiter)}{cell})*", "".join(self.above).rstrip("\r\n"))
        skips_header = len(self.above) == 1 and bool(is_plain)
        if self.above and not skips_header:
            # DuckDB's own way of skipping lines counts quotes and blank lines differently.
            with self.file.path.open("rb") as stream, (path := self.database.new_file()).open("wb") as out:
                stream.seek(start)
                shutil.copyfileobj(stream, out)
        # In a TSV, a quote that encloses a tab or a line break may be a stray one.
        doubts += [rf"regexp_matches(concat({', '.join(cells)}), '[\t\r\n]')"] * (self.delimiter == "\t")
        # Rows of empty cells are skipped. The other cells are looked at only where the truth may be empty.
        truth = cells[self.references[0].position if self.references else 0]
        is_row = (
            f"CASE WHEN {' OR '.join(doubts)} THEN error('doubtful') WHEN {truth} BETWEEN '!' AND '~' THEN true "
            f"WHEN trim({truth}) > '!' THEN true ELSE regexp_matches(concat({', '.join(cells)}), '{_NOT_SPACE}') END"
        )
        options = f"delim = '{self.delimiter}', header = {skips_header}"
        source = _read_csv(path, self.width, options)
        asked = [in_text(cells[reference.position], reference.steps) for reference in self.references]
        columns = dict.fromkeys(self.references, Stored(declared=Notation(semicolons=self.delimiter == ";")))
        batches = partial(query_batches, self.database, path, asked, source, is_row)
        return Body(columns, batches, self._locate, self.copied)

    def copied(self) -> Body:
        """The rows as Python reads them, in the first way of quoting that fits the whole file."""
        announce("files.checking", file=self.file.name)
        faults = {}
        for quoting in _quotings(self.delimiter):
            try:
                rows = self._checked(quoting)
                return copy_rows(self.database, self.references, rows, self.file.line, self.delimiter == ";")
            except InputError as error:
                if error.args[0].code == "files.total-row":
                    raise
                faults[quoting] = error.args
        raise InputError(*faults["standard"])

    def _split(self, quoting: Quoting, strict: bool = False) -> Iterator[tuple[int, list[str], list[str]]]:
        lines = itertools.chain("\n" * len(self.above), itertools.islice(read_lines(self.file), len(self.above), None))
        return _split(self.file, lines, self.delimiter, quoting, strict)

    def _locate(self, row: int) -> Message:
        for line, _, _ in itertools.islice(self._split("standard"), row, None):
            return self.file.line(line)
        raise refusal("files.changed", file=self.file.name)

    def _checked(self, quoting: Quoting) -> Iterator[Record]:
        least = max(named_width(self.header), *(reference.position + 1 for reference in self.references), 1)
        rows = without_totals(self._split(quoting, strict=True), self.file.line)
        for line, cells, texts in rows:
            tabs = min(texts[0].count("\t"), texts[-1].count("\t"))
            if len(texts) > 1 and self.delimiter == "\t" and tabs >= least - 1 > 0:
                raise refusal("files.stray-quote", place=self.file.line(line), lines=len(texts))
            if quoting == "none" and len(cells) != self.width and '"' in texts[0]:
                raise refusal("files.quote", place=self.file.line(line))
            if len(cells) < least:
                # This may be a note below a total, which is then the fault to name first.
                list(itertools.islice(rows, HEAD_ROWS))
                column, place = usable_names(self.header)[len(cells)].strip(), self.file.line(line)
                raise refusal("files.short-line", place=place, cells=len(cells), expected=least, column=column)
            if not is_blank(cells[self.width :]) or (self.has_row_names and not texts[0].startswith('"')):
                expected, place = least - self.has_row_names, self.file.line(line)
                raise refusal("files.wide-line", place=place, cells=named_width(cells), expected=expected)
            yield line, cells


def _quotings(delimiter: str) -> list[Quoting]:
    """In the order in which they are tried."""
    return ["none", "standard", "backslash"] if delimiter == "\t" else ["standard", "backslash"]


def _split(
    file: File, lines: Iterable[str], delimiter: str, quoting: Quoting, strict: bool = False
) -> Iterator[tuple[int, list[str], list[str]]]:
    """For each row that is not blank: the number of its first line, its cells, and the lines that it takes."""
    line, taken = 1, []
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
            if not is_blank(cells):
                yield line, cells, taken
            line, taken = line + len(taken), []
    except csv.Error as error:
        if strict:
            raise refusal("files.quote", place=file.line(line)) from error
    finally:
        csv.field_size_limit(limit)
