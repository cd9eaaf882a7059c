"""Several files as one table, whose cells are as they are stored."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb

from fourfold.core.errors import InputError, refusal
from fourfold.core.progress import announce
from fourfold.data.roles import Field, Notation
from fourfold.engines.database import Database, blames_input
from fourfold.io.nested import json_text
from fourfold.io.part import Body, SqlColumn
from fourfold.io.unpack import MAX_ROW_BYTES, File, refusing_damage
from fourfold.wording import Message

T = TypeVar("T")

_NUMBER_TYPES = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DECIMAL\(\d+,[1-9]\d*\)")
_FRACTIONAL_TYPES = re.compile(r"FLOAT|DOUBLE|DECIMAL")


class Part(NamedTuple):
    """One file of a table."""

    file: File
    header: Sequence[str]
    titles: Mapping[str, str]
    """For each asked name, what the file or its folder calls that column."""
    body: Body

    def column(self, name: str) -> SqlColumn:
        """Where a folder gives the value, its SQL is empty."""
        return self.body.scan.columns.get(name, SqlColumn(""))


@dataclass
class RawTable:
    """The asked columns of the input. No row is read until a query on `source` runs."""

    database: Database
    fields: Sequence[Field]
    names: Sequence[str]
    """The name that each field was asked for by."""
    parts: list[Part]
    stacks: Sequence[Path]
    """The stacked table of each part. Empty for a DuckDB relation."""
    files: tuple[str, ...]
    """Absolute paths of the user's files."""

    @property
    def from_file(self) -> bool:
        return bool(self.stacks)

    @property
    def is_text(self) -> bool:
        """Whether some file holds its cells as text, which is slow to read twice."""
        return any(part.file.format in (*MAX_ROW_BYTES, "Excel") for part in self.parts)

    @cached_property
    def types(self) -> list[str]:
        """BOOLEAN or a type of number if all files have it. Otherwise VARCHAR, which holds any value exactly."""
        each = ({part.column(name).type for part in self.parts} for name in self.names)
        return [kind if not others and _NUMBER_TYPES.fullmatch(kind) else "VARCHAR" for kind, *others in each]

    @cached_property
    def declared(self) -> list[Notation]:
        """What the files declare together. Stacked files must not give one code two labels."""
        merged = []
        for name in self.names:
            each = [part.column(name).declared for part in self.parts]
            labels = {code: label for it in each for code, label in it.value_labels.items()}
            for part, it in zip(self.parts, each, strict=True):
                if not it.value_labels.items() <= labels.items():
                    raise refusal("files.other-labels", column=name, file=part.file.name)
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
    def source(self) -> str:
        """SQL for the rows in the order of the input, with the column `c{i}` for field i."""
        selects = []
        for scan, run in itertools.groupby(self.parts, lambda part: part.body.scan):
            parts = list(run)
            columns = ", ".join(f"{self._cell(parts, at)} AS c{at}" for at in range(len(self.fields)))
            selects.append(f"SELECT {columns} FROM {scan.source(self.database, *(it.body.path for it in parts))}")
        return f"({' UNION ALL '.join(selects)})"

    def run(self, work: Callable[[str], T]) -> T:
        """Call `work` with `source`. If DuckDB objects to a file's lines, refuse them, or tidy them and call again."""
        try:
            return work(self.source)
        except (duckdb.Error, UnicodeError) as error:
            self.mend(error)
        return work(self.source)

    def mend(self, failure: Exception) -> None:
        """After a query failed, refuse or tidy each file that DuckDB cannot read."""
        if not blames_input(failure):
            raise failure
        for at, part in enumerate(self.parts):
            cells = ", ".join(["0", *(column.sql for column in part.body.scan.columns.values())])
            try:
                with refusing_damage(part.file):
                    self._aggregate(part, f"max(hash({cells}))")
            except InputError:
                if part.body.mend is None:
                    raise
                self.parts[at] = part._replace(body=part.body.mend())

    def rows_by_file(self) -> tuple[int, ...]:
        """The rows of each file or folder that was stacked, once they have been read. Empty if there is only one."""
        rows: Counter[Path] = Counter()
        for stack, part in zip(self.stacks, self.parts, strict=True) if len(set(self.stacks)) > 1 else ():
            rows[stack] += self._aggregate(part, "count(*)")
        return tuple(rows.values())

    def locate(self, row: int) -> Message:
        """The file and line of a row, counted from 0."""
        announce("files.locating")
        for part in self.parts[:-1]:
            if row < (rows := self._aggregate(part, "count(*)")):
                return part.body.place(row)
            row -= rows
        return self.parts[-1].body.place(row)

    def plain_parquet(self) -> list[tuple[str | Message, Path, list[tuple[str | None, str | None]]]] | None:
        """The files, if all are the user's own Parquet and any reader of it finds these columns in these types.

        Each has its name, its path, and for each field either its column's name or the value that a folder gives.
        """
        files = []
        for part in self.parts:
            columns: list[tuple[str | None, str | None]] = []
            for name, kind in zip(self.names, self.types, strict=True):
                (sql, own_type, _), title = part.column(name), part.titles[name]
                if part.file.format != "Parquet" or "(" in sql or own_type not in (kind, "DATE"):
                    return None
                columns.append((title, None) if sql else (None, part.file.folders[title]))
            files.append((part.file.name, part.body.path, columns))
        return files

    def _aggregate(self, part: Part, expression: str) -> Any:
        source = part.body.scan.source(self.database, part.body.path)
        return self.database.first(f"SELECT {expression} FROM {source}")[0]

    def _cell(self, parts: list[Part], at: int) -> str:
        """SQL for one field of files that are read in one go."""
        name, kind = self.names[at], self.types[at]
        sql, own_type, _ = parts[0].column(name)
        if not sql:
            values = self.database.bind([part.file.folders[part.titles[name]] for part in parts])
            return f"{values}[file_index::BIGINT + 1]::VARCHAR"
        if own_type == "JSON":
            # The id 7.0 is the id 7, which pandas made a float because another row has none.
            return json_text(sql, as_written=not self.fields[at].is_id)
        # A float32 that becomes text has its shortest digits, so its 0.7 equals the 0.7 of a float64 file.
        is_number_as_text = _FRACTIONAL_TYPES.match(own_type) and kind == "VARCHAR"
        return rf"regexp_replace({sql}::{kind}, '\.0+$', '')" if is_number_as_text else f"{sql}::{kind}"
