"""What the reader of each format makes of one file."""

import csv
import glob
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import Reference
from fourfold.io.nested import in_text
from fourfold.io.paths import readable
from fourfold.io.unpack import MAX_ROW_BYTES, File
from fourfold.wording import Message

Record = tuple[int, list[str]]
"""The line on which a row starts, counted from 1, and its cells."""


class Scan(NamedTuple):
    """How DuckDB reads the asked columns. Files with equal scans are read in one go."""

    function: str
    options: str
    stored: tuple[object, ...]
    """What tells apart the columns that the function gives, such as their names. In SQL they are k0, k1 and so on."""
    columns: tuple[str, ...] = ()
    """SQL for each field. It is NULL where a folder gives the value."""
    types: tuple[str, ...] = ()
    where: str = "true"

    def source(self, database: Database, paths: Sequence[Path]) -> str:
        names = ", ".join(f"k{at}" for at in range(len(self.stored)))
        files = database.bind([glob.escape(readable(str(path))) for path in paths])
        # DuckDB would let a folder named p=0.5 replace the file's own column p.
        arguments = ", ".join(filter(None, [files, self.options, "hive_partitioning = false"]))
        return f"{self.function}({arguments}) AS part({names}) WHERE {self.where}"


class Part(NamedTuple):
    """The asked columns of one file of a table."""

    file: File
    header: Sequence[str] | None
    """None for JSON, whose files may be stacked whatever their keys."""
    references: Sequence[Reference]
    scan: Scan
    body: Path
    """The file that the scan reads."""
    place: Callable[[int], Message]
    """Where the user finds a row, counted from 0."""
    mend: "Callable[[], Part] | None" = None
    """For when the scan fails. It refuses the first faulty line, or gives a tidy copy that DuckDB can read."""
    declared: Sequence[Notation] = ()
    """What the file says about each column, beyond its type."""


class OpenFile(NamedTuple):
    """One file whose header has been found."""

    header: Sequence[str]
    select: Callable[[Sequence[str]], Part]
    """Given the names of the columns to read."""
    first_rows: Callable[[], Iterable[Sequence[object]]]
    """`HEAD_ROWS` rows at most, to show what the columns hold."""


HEAD_ROWS = 200
"""So many rows are looked at before a file is read. A header must be among them."""


def csv_scan(columns: Sequence[str], width: int, delimiter: str = ",", quote: str = '"', more: str = "") -> Scan:
    """Cells as text. Left to itself DuckDB guesses types from the first rows, and rounds what does not fit."""
    types, longest = ", ".join(f"k{at}: 'VARCHAR'" for at in range(width)), MAX_ROW_BYTES["CSV"]
    options = (
        f"columns = {{{types}}}, delim = '{delimiter}', quote = '{quote}', escape = '{quote}', auto_detect = false, "
        f"strict_mode = true, compression = 'none', max_line_size = {longest}, buffer_size = {4 * longest}, {more}"
    )
    return Scan("read_csv", options, ("VARCHAR",) * width, tuple(columns), ("VARCHAR",) * len(columns))


def copy_records(
    database: Database,
    file: File,
    header: Sequence[str],
    references: Sequence[Reference],
    records: Iterable[Record],
    place: Callable[[int], Message],
) -> Part:
    """Rows that Python has read, as a tidy file of their asked cells and their lines. `place` takes a line."""
    path, width = database.new_file(), len(references)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
        writer = csv.writer(out, quoting=csv.QUOTE_ALL)
        writer.writerow(["k"] * (width + 1))
        writer.writerows([*("" if at is None else cells[at] for at, *_ in references), line] for line, cells in records)
    columns = [in_text(f"k{at}", reference.steps) for at, reference in enumerate(references)]
    scan = csv_scan(columns, width + 1, more="header = true, parallel = false")

    def locate(row: int) -> Message:
        return place(
            *database.first(f"SELECT k{width}::BIGINT FROM {scan.source(database, [path])} OFFSET {row} LIMIT 1")
        )

    return Part(file, header, references, scan, path, locate)
