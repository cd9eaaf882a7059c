"""Several files as one table, whose cells are as they are stored."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import duckdb

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.roles import Field
from fourfold.engines.database import Database, blames_input
from fourfold.io.part import Declared, Part, Scan, write_plain
from fourfold.io.unpack import corrupt
from fourfold.wording import Message

T = TypeVar("T")

_NUMBER_TYPES = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\(\d+,[1-9]\d*\)")
_FRACTIONAL_TYPES = re.compile(r"FLOAT|DOUBLE|DECIMAL")


@dataclass
class RawTable:
    """The asked columns of the input. No row is read until a query on `source` runs."""

    database: Database
    fields: Sequence[Field]
    parts: list[Part]
    files: tuple[str, ...]
    """Absolute paths of the user's files."""
    from_file: bool
    """False for a DuckDB relation."""
    stacks: Sequence[int]
    """The number of each part's file. The parts of one folder share theirs."""

    @cached_property
    def types(self) -> list[str]:
        """BOOLEAN or a type of number if all files have it. Otherwise VARCHAR, which holds any value exactly."""
        each = (set(kinds) for kinds in zip(*(part.scan.types for part in self.parts), strict=True))
        return [kind if not others and _NUMBER_TYPES.fullmatch(kind) else "VARCHAR" for kind, *others in each]

    @property
    def declared(self) -> Sequence[Declared]:
        return self.parts[0].declared or [Declared()] * len(self.fields)

    @property
    def is_text(self) -> bool:
        """Whether some file holds its cells as text, which is slow to read twice."""
        return any(part.records for part in self.parts)

    @property
    def semicolons(self) -> bool:
        return any(part.semicolons for part in self.parts)

    @property
    def source(self) -> str:
        """SQL for the rows in the order of the input, with the column `c{i}` for field i."""
        selects = []
        for (scan, _), run in itertools.groupby(self.parts, _way_of_reading):
            parts = list(run)
            columns = ", ".join(f"{self._cell(parts, at)} AS c{at}" for at in range(len(self.fields)))
            selects.append(f"SELECT {columns} FROM {scan.source(self.database, [part.body for part in parts])}")
        return f"({' UNION ALL '.join(selects)})"

    def run(self, work: Callable[[str], T]) -> T:
        """Call `work` with `source`. If DuckDB objects to a file's lines, refuse them, or tidy them and call again."""
        announce("files.reading", file=self.parts[0].file.name)
        try:
            return work(self.source)
        except (duckdb.Error, UnicodeError) as error:
            if not blames_input(error) or not self._mend():
                raise
        return work(self.source)

    def rows_by_file(self) -> tuple[int, ...]:
        """The rows of each file or folder that was stacked, once they have been read. Empty if there is only one."""
        rows: Counter[int] = Counter()
        for stack, part in zip(self.stacks, self.parts, strict=False) if len(set(self.stacks)) > 1 else ():
            query = f"SELECT count(*) FROM {part.scan.source(self.database, [part.body])}"
            rows[stack] += self.database.first(query)[0] if part.records else part.rows
        return tuple(rows.values())

    def locate(self, row: int) -> Message:
        """The file and line of a row, counted from 0."""
        announce("files.locating")
        for part in self.parts:
            if not part.records:
                if row < part.rows:
                    return part.place(row + 1)
                row -= part.rows
                continue
            with closing(part.records()) as records:
                for line, _ in records:
                    if not row:
                        return part.place(line)
                    row -= 1
        raise refusal("files.changed", file=self.parts[-1].file.name)

    def plain_parquet(self) -> list[tuple[str | Message, Path, list[tuple[str | None, str | None]]]] | None:
        """The files, if all are the user's own Parquet and any reader of it finds these columns in these types.

        Each has its name, its path, and for each field either its column's name or the value that a folder gives.
        """
        if len({part.scan.types for part in self.parts}) > 1 or self.is_text or not self.from_file:
            return None
        if any(reference.steps for part in self.parts for reference in part.references):
            return None
        if not all(_NUMBER_TYPES.fullmatch(kind) or kind in ("VARCHAR", "DATE") for kind in self.parts[0].scan.types):
            return None
        return [
            (it.file.name, it.body, [(None if at is None else it.header[at], value) for at, _, value in it.references])
            for it in self.parts
            if it.header
        ]

    def refuse_corrupt_file(self) -> None:
        """After a query failed, name the typed file that cannot be read to its end, if there is one."""
        for part in self.parts:
            if not part.records and (error := self._failure(part)):
                raise corrupt(part.file, "Parquet", error) from error

    def _cell(self, parts: list[Part], at: int) -> str:
        """SQL for one field of files that are read in one go."""
        if parts[0].references[at].position is None:
            values = self.database.bind([part.references[at].folder_value for part in parts])
            return f"{values}[file_index::BIGINT + 1]::VARCHAR"
        scan = parts[0].scan
        columns = scan.labels if scan.labels and not self.fields[at].is_id else scan.columns
        # A float32 that becomes text has its shortest digits, so its 0.7 equals the 0.7 of a float64 file.
        cell = f"{columns[at]}::{self.types[at]}"
        is_number_as_text = _FRACTIONAL_TYPES.match(scan.types[at]) and self.types[at] == "VARCHAR"
        return rf"regexp_replace({cell}, '\.0+$', '')" if is_number_as_text else cell

    def _mend(self) -> bool:
        """Have Python rewrite the text files that DuckDB cannot read, and say whether there were any."""
        odd = [(at, part, part.records) for at, part in enumerate(self.parts) if part.records and self._failure(part)]
        for at, part, read in odd:
            announce("files.checking", file=part.file.name)
            with closing(read()) as records:
                scan, body = write_plain(self.database, records, part.references)
            self.parts[at] = part._replace(scan=scan, body=body)
        return bool(odd)

    def _failure(self, part: Part) -> Exception | None:
        try:
            cells = ", ".join(part.scan.columns)
            self.database.first(f"SELECT max(hash({cells})) FROM {part.scan.source(self.database, [part.body])}")
        except (duckdb.Error, UnicodeError) as error:
            if blames_input(error):
                return error
            raise
        return None


def _way_of_reading(part: Part) -> tuple[Scan, list[bool]]:
    return part.scan, [reference.position is None for reference in part.references]
