"""What the reader of each format makes of one file: its header, and then the SQL that reads the asked columns."""

import glob
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import Reference, fold
from fourfold.io.paths import readable
from fourfold.io.unpack import File
from fourfold.wording import Message

HEAD_ROWS = 200
"""So many rows are looked at before a file is read. A header must be among them."""


class SqlColumn(NamedTuple):
    """An expression in the columns of a scan, and its type in DuckDB."""

    sql: str
    type: str = "VARCHAR"
    declared: Notation = Notation()
    """What the file says about the column, beyond its type."""


class Scan(NamedTuple):
    """How DuckDB reads a file. Files with equal scans are read in one go."""

    function: str
    options: str
    stored: Sequence[object]
    """What tells apart the columns that the function gives, such as their names. In SQL they are k0, k1 and so on."""
    columns: Mapping[str, SqlColumn] = {}
    """By the names that were asked for."""
    where: str = "true"

    def source(self, database: Database, *paths: Path) -> str:
        names = ", ".join(f"k{at}" for at in range(len(self.stored)))
        files = database.bind([glob.escape(readable(str(path))) for path in paths])
        # DuckDB would let a folder named p=0.5 replace the file's own column p.
        arguments = ", ".join(filter(None, [files, self.options, "hive_partitioning = false"]))
        return f"{self.function}({arguments}) AS part({names}) WHERE {self.where}"


class Body(NamedTuple):
    """The rows of one file."""

    scan: Scan
    path: Path
    """What the scan reads: the file, or a copy of the asked columns."""
    place: Callable[[int], Message]
    """Where the user finds a row, counted from 0."""
    mend: "Callable[[], Body] | None" = None
    """For when the scan fails. It refuses the first faulty line, or gives a tidy copy that DuckDB can read."""


class OpenFile(NamedTuple):
    """One file whose header has been found."""

    file: File
    header: Sequence[str]
    read: Callable[[Sequence[Reference]], Body]
    first_rows: Callable[[], Iterable[Sequence[object]]]
    """`HEAD_ROWS` rows at most, to show what the columns hold."""
    may_nest: Callable[[int], bool] = lambda _: True
    """Whether a name may reach into the column at this position."""
    header_place: Message | None = None

    @property
    def columns(self) -> list[str]:
        """The names in the header, then those that the file's folders add."""
        own = set(map(fold, self.header))
        return [*self.header, *(key for key in self.file.folders if fold(key) not in own)]
