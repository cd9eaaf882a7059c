"""Hand each file to the reader of its format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from fourfold.core.errors import InputError, refusal
from fourfold.data.roles import Field
from fourfold.engines.database import Database, blames_input
from fourfold.io.delimited import open_delimited
from fourfold.io.formats import find_format
from fourfold.io.jsonl import open_json
from fourfold.io.names import fold, is_position, listing
from fourfold.io.parquet import open_parquet, open_relation
from fourfold.io.part import OpenFile, Part
from fourfold.io.paths import STDIN, find_files, folder_values, readable, stacks
from fourfold.io.raw import RawTable
from fourfold.io.unpack import File, in_utf8, unpack
from fourfold.wording import Option


class FileOptions(NamedTuple):
    """How the user wants files to be read."""

    encoding: str | None = None
    sheet: str | int | None = None
    header: bool = True
    memory_limit: str | int | None = None


@dataclass
class Files:
    """Paths, globs or a DuckDB relation, whose header can be seen before the columns to read are chosen."""

    database: Database
    data: Any
    options: FileOptions
    hints: Sequence[str] = ()
    """Names that the header is likely to have. They tell it from a title, and its sheet from the others."""
    unused: dict[str, InputError] | None = None
    """If set, it collects the refusals of options that do not apply to these files, as they may to another table."""

    @cached_property
    def paths(self) -> list[str]:
        return [] if isinstance(self.data, duckdb.DuckDBPyRelation) else find_files(self.data)

    @cached_property
    def first(self) -> OpenFile:
        return self._open(self.paths[0]) if self.paths else open_relation(self.database, self.data)

    @property
    def columns(self) -> list[str]:
        """The names in the first file's header, then those that its folders add."""
        return [*self.first.header, *self.folders]

    @property
    def folders(self) -> dict[str, str | None]:
        own = set(map(fold, self.first.header))
        folders = folder_values(Path(self.paths[0]).absolute().parent.parts) if self.paths else {}
        return {key: value for key, value in folders.items() if fold(key) not in own}

    @contextmanager
    def read(self, fields: Sequence[Field], columns: Sequence[Any]) -> Iterator[RawTable]:
        """One column for each field, which can be asked for once.

        If a query inside the context fails because a file is corrupt, that becomes an `InputError`.
        """
        for field, column in zip(fields, columns, strict=True):
            if not isinstance(column, str | int):
                raise refusal("files.values-beside-file", column=field.name)
        names = list(map(str, columns))
        parts = [self.first.select(names)]
        # An opened workbook holds its whole sheet in memory.
        del self.first
        parts += [self._open(path).select(names) for path in self.paths[1:]]
        _refuse_other_columns(parts, names)
        files = tuple(str(Path(path).absolute()) for path in self.paths if path != STDIN)
        table = RawTable(
            self.database, fields, parts, files, bool(self.paths), stacks(self.data, self.paths) if files else ()
        )
        try:
            yield table
        except (duckdb.Error, UnicodeError) as error:
            if blames_input(error):
                table.refuse_corrupt_file()
            raise

    def _pass_over(self, option: Option, file: File) -> None:
        error = refusal(f"files.{option.name}-unused", given=option, where=file.name)
        if self.unused is None:
            raise error
        self.unused[option.name] = error

    def _open(self, path: str) -> OpenFile:
        encoding, sheet, header, memory_limit = self.options
        try:
            file = unpack(self.database, path)
        except OSError as error:
            if blames_input(error):
                raise refusal("files.unreadable", file=readable(path), detail=error.strerror) from error
            raise
        kind = find_format(file)
        if sheet is not None and kind != "workbook":
            self._pass_over(Option("sheet", sheet), file)
        if encoding is not None and kind in ("parquet", "workbook"):
            self._pass_over(Option("encoding", encoding), file)
        if not header and kind in ("parquet", "json"):
            self._pass_over(Option("header", False), file)
        if kind == "parquet":
            return open_parquet(self.database, file)
        if kind == "workbook":
            from fourfold.io.workbook import open_workbook

            return open_workbook(self.database, file, self.hints, sheet, header, memory_limit)
        file = in_utf8(self.database, file, encoding)
        return (
            open_json(file, self.hints) if kind == "json" else open_delimited(self.database, file, self.hints, header)
        )


def open_together(tables: Sequence[Files]) -> None:
    """Read the headers of tables that are joined. An option is refused only if it applies to none of them."""
    for files in tables:
        files.unused = {}
        _ = files.first
    for name, error in (tables[0].unused or {}).items() if tables else ():
        if all(name in (files.unused or {}) for files in tables):
            raise error


def _refuse_other_columns(parts: list[Part], names: list[str]) -> None:
    """Stacked files have the same columns. Their order is free, unless a column is asked for by its position."""
    headed = [(part, part.header) for part in parts if part.header]
    for part, header in headed[1:]:
        first, expected = headed[0]
        ours, theirs = ({fold(name): name for name in it} for it in (expected, header))
        if odd := [name for key, name in (ours | theirs).items() if key and (key in ours) != (key in theirs)]:
            raise refusal("files.other-columns", file=part.file.name, first=first.file.name, columns=listing(odd))
        for name, (at, _, _), (other, _, _) in zip(names, first.references, part.references, strict=True):
            if is_position(name) and at is not None and at == other and fold(header[at]) != fold(expected[at]):
                raise refusal("files.other-order", file=part.file.name, first=first.file.name, column=name)
