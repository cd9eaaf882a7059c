"""What the reader of each format makes of one file."""

import csv
import glob
import itertools
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fourfold.engines.database import Database
from fourfold.io.names import Reference
from fourfold.io.nested import in_text
from fourfold.io.paths import readable
from fourfold.io.unpack import MAX_LINE, File
from fourfold.wording import Message

Record = tuple[int, list[str]]
"""The line on which a row starts, counted from 1, and its cells."""
Records = Generator[Record, None, None]
"""These hold a file open, and Windows cannot remove an open file. Whoever may stop early uses `closing`."""


class Declared(NamedTuple):
    """What a file says about a column, beyond its type."""

    labels: Mapping[Hashable, str] = {}
    """The value labels of SPSS or Stata, by their codes. The cells hold the codes."""
    order: tuple[Hashable, ...] = ()
    """The categories of an ordered categorical, from the lowest."""
    is_float16: bool = False
    """DuckDB has no such type, so the cells are FLOAT."""


class Scan(NamedTuple):
    """How DuckDB reads the asked columns. Files with equal scans are read in one go."""

    function: str
    options: str
    columns: tuple[str, ...]
    """An expression for each field, in terms of the function's columns k0, k1, ... It is NULL for a folder's value."""
    types: tuple[str, ...]
    width: int
    where: str = "true"
    layout: tuple[object, ...] = ()
    """Whatever else must be equal."""
    labels: tuple[str, ...] = ()
    """Expressions that replace `columns` for classes and segments, where the two differ."""

    def source(self, database: Database, paths: Sequence[Path]) -> str:
        names = ", ".join(f"k{at}" for at in range(self.width))
        return f"{self.function}({bind_paths(database, paths)}, {self.options}) AS part({names}) WHERE {self.where}"


class Part(NamedTuple):
    """The asked columns of one file of a table."""

    file: File
    scan: Scan
    body: Path
    """The file that the scan reads."""
    rows: int
    """The number of rows. It is 0 if there are `records`, whose number is known only once they are read."""
    place: Callable[[int], Message]
    """Words for a line or row, counted from 1."""
    references: Sequence[Reference] = ()
    header: Sequence[str] | None = None
    records: Callable[[], Records] | None = None
    """The asked cells of every row, read slowly in Python. It refuses the first malformed line."""
    semicolons: bool = False
    declared: Sequence[Declared] = ()


class OpenFile(NamedTuple):
    """One file whose header has been found."""

    header: Sequence[str]
    select: Callable[[Sequence[str]], Part]
    """Given the names of the columns to read."""
    first_rows: Callable[[], Iterable[Sequence[object]]]
    """A few hundred rows at most, to show what the columns hold."""


def bind_paths(database: Database, paths: Sequence[Path]) -> str:
    return database.bind([glob.escape(readable(str(path))) for path in paths])


def text_columns(cells: Sequence[str], references: Sequence[Reference]) -> tuple[str, ...]:
    """SQL for each reference, given the SQL for each column's text."""
    return tuple("NULL" if at is None else in_text(cells[at], steps) for at, steps, _ in references)


def picked(cells: Sequence[str], references: Sequence[Reference]) -> list[str]:
    """The cells of a row that the references name, or reach into."""
    return ["" if at is None else cells[at] for at, _, _ in references]


def csv_options(delimiter: str, width: int, quote: str = '"', header: bool = True) -> str:
    """Cells as text. Left to itself DuckDB guesses types from the first rows, and rounds what does not fit."""
    columns = ", ".join(f"k{at}: 'VARCHAR'" for at in range(width))
    return (
        f"columns = {{{columns}}}, delim = '{delimiter}', quote = '{quote}', escape = '{quote}', header = {header}, "
        f"auto_detect = false, strict_mode = true, compression = 'none', hive_partitioning = false, "
        f"max_line_size = {MAX_LINE}, buffer_size = {4 * MAX_LINE}"
    )


def write_plain(database: Database, records: Iterable[Record], references: Sequence[Reference]) -> tuple[Scan, Path]:
    """The picked cells of rows that only Python can read, as a file that DuckDB can. The last column is the line."""
    path, width = database.new_file(), len(references)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
        rows = itertools.chain([["k"] * (width + 1)], ([*cells, str(line)] for line, cells in records))
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows(rows)
    columns = tuple(in_text(f"k{at}", reference.steps) for at, reference in enumerate(references))
    options = csv_options(",", width + 1) + ", parallel = false"
    return Scan("read_csv", options, columns, ("VARCHAR",) * width, width + 1), path
