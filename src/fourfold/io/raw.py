"""Several files as one table, whose cells are as they are stored."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.roles import Field, Notation
from fourfold.engines.database import Database, blames_input
from fourfold.io.nested import json_text
from fourfold.io.part import Part, Scan
from fourfold.io.unpack import MAX_ROW_BYTES, corrupt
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

    @cached_property
    def declared(self) -> list[Notation]:
        """What the files declare together. Stacked files must not give one code two labels."""
        merged = []
        for at, field in enumerate(self.fields):
            each = [part.declared[at] if part.declared else Notation() for part in self.parts]
            labels = {code: label for it in each for code, label in it.value_labels.items()}
            for part, it in zip(self.parts, each, strict=True):
                if not it.value_labels.items() <= labels.items():
                    raise refusal("files.other-labels", column=field.name, file=part.file.name)
            notation = Notation(
                semicolons=any(it.semicolons for it in each),
                value_labels=labels,
                missing_ranges=tuple(codes for it in each for codes in it.missing_ranges),
                order=each[0].order if len({it.order for it in each}) == 1 else (),
                is_float16=all(it.is_float16 for it in each),
            )
            merged.append(notation)
        return merged

    @property
    def is_text(self) -> bool:
        """Whether some file holds its cells as text, which is slow to read twice."""
        return any(part.file.format in (*MAX_ROW_BYTES, "Excel") for part in self.parts)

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
            if not blames_input(error):
                raise
        self.mend()
        return work(self.source)

    def rows_by_file(self) -> tuple[int, ...]:
        """The rows of each file or folder that was stacked, once they have been read. Empty if there is only one."""
        rows: Counter[int] = Counter()
        for stack, part in zip(self.stacks, self.parts, strict=False) if len(set(self.stacks)) > 1 else ():
            rows[stack] += self._aggregate(part, "count(*)")
        return tuple(rows.values())

    def locate(self, row: int) -> Message:
        """The file and line of a row, counted from 0."""
        announce("files.locating")
        for part in self.parts[:-1]:
            if row < (rows := self._aggregate(part, "count(*)")):
                return part.place(row)
            row -= rows
        return self.parts[-1].place(row)

    def plain_parquet(self) -> list[tuple[str | Message, Path, list[tuple[str | None, str | None]]]] | None:
        """The files, if all are the user's own Parquet and any reader of it finds these columns in these types.

        Each has its name, its path, and for each field either its column's name or the value that a folder gives.
        """
        if len({part.scan.types for part in self.parts}) > 1 or any(it.file.format != "Parquet" for it in self.parts):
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

    def mend(self) -> None:
        """After a query failed, refuse or tidy each file that DuckDB cannot read."""
        for at, part in enumerate(self.parts):
            try:
                self._aggregate(part, f"max(hash({', '.join(part.scan.columns)}))")
            except (duckdb.Error, UnicodeError) as error:
                if not blames_input(error):
                    raise
                if part.mend is None:
                    raise corrupt(part.file, error) from error
                announce("files.checking", file=part.file.name)
                self.parts[at] = part.mend()._replace(mend=None, declared=part.declared)

    def _aggregate(self, part: Part, expression: str) -> Any:
        return self.database.first(f"SELECT {expression} FROM {part.scan.source(self.database, [part.body])}")[0]

    def _cell(self, parts: list[Part], at: int) -> str:
        """SQL for one field of files that are read in one go."""
        if parts[0].references[at].position is None:
            values = self.database.bind([part.references[at].folder_value for part in parts])
            return f"{values}[file_index::BIGINT + 1]::VARCHAR"
        scan = parts[0].scan
        if scan.types[at] == "JSON":
            # The id 7.0 is the id 7, which pandas made a float because another row has none.
            return json_text(scan.columns[at], as_written=not self.fields[at].is_id)
        # A float32 that becomes text has its shortest digits, so its 0.7 equals the 0.7 of a float64 file.
        cell = f"{scan.columns[at]}::{self.types[at]}"
        is_number_as_text = _FRACTIONAL_TYPES.match(scan.types[at]) and self.types[at] == "VARCHAR"
        return rf"regexp_replace({cell}, '\.0+$', '')" if is_number_as_text else cell


def _way_of_reading(part: Part) -> tuple[Scan, list[bool]]:
    return part.scan, [reference.position is None for reference in part.references]
