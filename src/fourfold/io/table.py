"""Several files as one table, with a typed column for each field."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from typing import TypeVar

import duckdb

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.limits import Limit
from fourfold.data.roles import Field
from fourfold.engines.database import Database, blames_input
from fourfold.io.numbers import (
    SPREADSHEET_ERRORS,
    CellTable,
    read_limits,
    read_numbers,
    with_forms,
    with_plain_numbers,
)
from fourfold.io.part import Part, Scan, write_plain
from fourfold.io.unpack import corrupt
from fourfold.wording import Message

T = TypeVar("T")

_NATIVE = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE")
_DECIMAL = re.compile(r"DECIMAL\((\d+),[1-9]\d*\)")
_FRACTIONAL = re.compile(r"FLOAT|DOUBLE|DECIMAL")
_DOUBLE_DIGITS = 15


@dataclasses.dataclass
class Table:
    """The asked columns of the input. No row is read until `view` is."""

    database: Database
    fields: Sequence[Field]
    parts: list[Part]
    files: tuple[str, ...] = ()
    """Absolute paths of the user's files."""
    from_file: bool = True
    stacks: Sequence[int] = ()
    """Of files that were stacked, the number of each part's file, the parts of one folder sharing theirs."""
    limits: dict[int, tuple[Limit, ...]] = dataclasses.field(default_factory=dict)
    """By field, the limits of measurement that `view` has found."""
    from_text: bool = False
    """Whether the parts are typed copies of text files, whose cells are still to be checked as text."""

    @cached_property
    def view(self) -> str:
        """The name of a view or table that has the column `c{i}` for field i, in the order of the input.

        Numbers are BOOLEAN, an integer type of up to 64 bits, FLOAT or DOUBLE; labels are those or VARCHAR.
        Missing cells are NULL or NaN. Typed files stay where they are. Text is read here, once, into a table that
        spills to the temporary folder, and any cell that cannot be read is refused.
        """
        announce("files.reading", file=self.parts[0].file.name)
        texts = [at for at, field in enumerate(self.fields) if field.is_numeric and self._type(at) == "VARCHAR"]
        if texts or self.from_text or any(part.records for part in self.parts):
            view = self._read_text(texts)
        else:
            view = self._create("VIEW", self._cells())
        return self._without_decimals(view)

    @cached_property
    def raw(self) -> str:
        """Like `view`, but with each cell as it is stored: in its own type or as text, and not checked."""
        announce("files.reading", file=self.parts[0].file.name)
        if any(part.records for part in self.parts):
            return self._despite_odd_lines(lambda: self._create("TABLE", self._cells()))
        return self._create("VIEW", self._cells())

    def rows_by_file(self) -> tuple[int, ...]:
        """The rows of each file or folder that was stacked, once they have been read. Empty if there is only one."""
        rows: Counter[int] = Counter()
        for stack, part in zip(self.stacks, self.parts, strict=False) if len(set(self.stacks)) > 1 else ():
            query = f"SELECT count(*) FROM {part.scan.source(self.database, [part.body])}"
            rows[stack] += self.database.first(query)[0] if part.records else part.rows
        return tuple(rows.values())

    def locate(self, row: int) -> Message:
        """The file and line of a row of the view, counted from 0."""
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

    def refuse_corrupt_file(self) -> None:
        """After a query failed, name the typed file that cannot be read to its end, if there is one."""
        for part in self.parts:
            if not part.records and (error := self._failure(part)):
                raise corrupt(part.file, "Parquet", error) from error

    def _type(self, at: int) -> str:
        """The type in which a column is read. Text holds any value exactly, so it serves where files disagree."""
        kind, *others = {part.scan.types[at] for part in self.parts}
        return kind if not others and (_NATIVE.fullmatch(kind) or _DECIMAL.fullmatch(kind)) else "VARCHAR"

    def _cells(self) -> str:
        selects = []
        for (scan, _), run in itertools.groupby(self.parts, _way_of_reading):
            parts = list(run)
            columns = ", ".join(f"{self._cell(parts, at)} AS c{at}" for at in range(len(self.fields)))
            selects.append(f"SELECT {columns} FROM {scan.source(self.database, [part.body for part in parts])}")
        return " UNION ALL ".join(selects)

    def _cell(self, parts: list[Part], at: int) -> str:
        """SQL for one field of files that are read in one go."""
        if _is_from_folder(parts[0], at):
            values = self.database.bind([part.references[at].folder_value for part in parts])
            return f"{values}[file_index::BIGINT + 1]::VARCHAR"
        scan = parts[0].scan
        columns = scan.labels if scan.labels and self.fields[at].role in ("truth", "pred", "by") else scan.columns
        # A float32 that becomes text has its shortest digits, so its 0.7 equals the 0.7 of a float64 file.
        cell = f"{columns[at]}::{self._type(at)}"
        is_stored_number = _FRACTIONAL.match(scan.types[at]) and self._type(at) == "VARCHAR"
        return rf"regexp_replace({cell}, '\.0+$', '')" if is_stored_number else cell

    def _create(self, kind: str, query: str) -> str:
        name = self.database.new_name()
        self.database.connection.execute(f"CREATE {kind} {name} AS {query}")
        return name

    def _select(self, source: str, values: dict[int, str]) -> str:
        columns = (f"{values.get(at, f'c{at}')} AS c{at}" for at in range(len(self.fields)))
        return f"SELECT {', '.join(columns)} FROM {source}"

    def _stage(self, query: str) -> CellTable:
        staged = CellTable(self.database, self._create("TABLE", query), self.fields, self.locate)
        for at, field in enumerate(self.fields):
            if self.from_file and not field.is_numeric and self._type(at) == "VARCHAR":
                is_error = f"starts_with(c{at}, '#') AND c{at} IN {SPREADSHEET_ERRORS}"
                staged.refuse("files.error-cell", at, f"{is_error} AND NOT {self._is_named_missing(at)}")
        return staged

    def _read_text(self, numbers: list[int]) -> str:
        """Clean text takes one pass. Odd numbers take a second, and odd lines a third after Python has read them."""
        # Where semicolons separate the cells, even 1.234 may not be what it seems.
        semicolons = any(part.semicolons for part in self.parts)
        try:
            if not semicolons:
                return self._stage(with_plain_numbers(self._present(numbers), numbers)).name
        except (duckdb.Error, UnicodeError) as error:
            if not blames_input(error):
                raise
        staged = self._despite_odd_lines(lambda: self._stage(with_forms(self._present(numbers), numbers)))
        values = read_numbers(staged, numbers, semicolons)
        for at in numbers:
            values[at], self.limits[at] = read_limits(staged, at, values[at])
        typed = self._create("TABLE", self._select(staged.name, values))
        self.database.connection.execute(f"DROP TABLE {staged.name}")
        return typed

    def _present(self, numbers: list[int]) -> str:
        """The cells, with NULL for the words that the user has called missing in these columns of numbers."""
        return self._select(
            f"({self._cells()})", {at: f"if({self._is_named_missing(at)}, NULL, c{at})" for at in numbers}
        )

    def _is_named_missing(self, at: int) -> str:
        words = [word.strip().lower() for word in self.fields[at].missing if isinstance(word, str)]
        return f"list_contains({self.database.bind(words)}, lower(trim(c{at}, ' \t\u3000')))" if words else "false"

    def _despite_odd_lines(self, read: Callable[[], T]) -> T:
        """Where DuckDB objects to a file's lines, Python either refuses them or writes them out tidily."""
        try:
            return read()
        except (duckdb.Error, UnicodeError) as error:
            if not blames_input(error):
                raise
        self.parts = [self._rewritten(part) if part.records and self._failure(part) else part for part in self.parts]
        return read()

    def _failure(self, part: Part) -> Exception | None:
        try:
            cells = ", ".join(part.scan.columns)
            self.database.first(f"SELECT max(hash({cells})) FROM {part.scan.source(self.database, [part.body])}")
        except (duckdb.Error, UnicodeError) as error:
            if blames_input(error):
                return error
            raise
        return None

    def _rewritten(self, part: Part) -> Part:
        assert part.records is not None
        announce("files.checking", file=part.file.name)
        with closing(part.records()) as records:
            scan, body = write_plain(self.database, records, part.references)
        return part._replace(scan=scan, body=body)

    def _without_decimals(self, view: str) -> str:
        doubles = {}
        for at, field in enumerate(self.fields):
            if decimal := _DECIMAL.fullmatch(self._type(at)):
                wide = int(decimal[1]) > _DOUBLE_DIGITS
                # DuckDB's direct cast of a wide decimal does not always give the nearest double.
                doubles[at] = f"c{at}::VARCHAR::DOUBLE" if wide else f"c{at}::DOUBLE"
                merged = f"SELECT 1 FROM {view} GROUP BY {doubles[at]} HAVING min(c{at}) < max(c{at}) LIMIT 1"
                if wide and self.database.first(merged):
                    raise refusal("input.merged-numbers", column=field.name)
        return self._create("VIEW", self._select(view, doubles)) if doubles else view


def _way_of_reading(part: Part) -> tuple[Scan, list[bool]]:
    return part.scan, [_is_from_folder(part, at) for at in range(len(part.scan.columns))]


def _is_from_folder(part: Part, at: int) -> bool:
    return bool(part.references) and part.references[at].position is None
