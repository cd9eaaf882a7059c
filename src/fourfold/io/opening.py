"""Hand each file to the reader of its format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from fourfold.core.errors import InputError, refusal
from fourfold.data.roles import Field
from fourfold.engines.database import Database, blames_input, in_bytes
from fourfold.io.delimited import open_delimited
from fourfold.io.jsonl import open_json
from fourfold.io.names import fold, is_position, listing
from fourfold.io.part import OpenFile, Part
from fourfold.io.paths import STDIN, find_files, folder_values, is_paths, readable, stacks
from fourfold.io.raw import RawTable
from fourfold.io.text import encoding_option, in_utf8
from fourfold.io.unpack import MAX_ROW_BYTES, File, unpack
from fourfold.wording import Option

_STATISTICAL = ("SPSS", "Stata", "SAS", "SAS XPORT")
_FIRST_TABLE = "data"
"""The name by which a first table that has none is given an encoding."""
_LEAST_ALLOWANCE = 32 * 10**6


class FileOptions(NamedTuple):
    """How the user wants files to be read."""

    encoding: str | Mapping[str, str] | None = None
    """For all tables, or for some by their names."""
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
    name: str = ""
    """In a join, the table's name."""
    unused: dict[str, InputError] = field(default_factory=dict)
    """In a join, the refusals of options that do not apply to these files, as they may to another table."""

    @cached_property
    def paths(self) -> list[str]:
        return [] if isinstance(self.data, duckdb.DuckDBPyRelation) else find_files(self.data)

    @cached_property
    def first(self) -> OpenFile:
        if self.paths:
            return self._open(self.paths[0])
        from fourfold.io.typed import open_relation

        return open_relation(self.database, self.data)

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
        for asked, column in zip(fields, columns, strict=True):
            if not isinstance(column, str | int):
                raise refusal("files.values-beside-file", column=asked.name)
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
                table.mend()
            raise

    def _open(self, path: str) -> OpenFile:
        """PyArrow, calamine and pyreadstat take time to import, so each is imported when a file needs it."""
        database, (encoding, sheet, has_header, _) = self.database, self.options
        try:
            file = unpack(database, path)._replace(table=self.name)
        except OSError as error:
            if blames_input(error):
                raise refusal("files.unreadable", file=readable(path), detail=error.strerror) from error
            raise
        assert not isinstance(encoding, Mapping)
        if file.format in MAX_ROW_BYTES:
            file = in_utf8(database, file, encoding)
        elif encoding is not None and file.format not in _STATISTICAL:
            self._pass_over(encoding_option(file, encoding), file)
        if sheet is not None and file.format != "Excel":
            self._pass_over(Option("sheet", sheet), file)
        if not has_header and file.format not in ("CSV", "Excel"):
            self._pass_over(Option("header", False), file)

        if file.format == "CSV":
            return open_delimited(database, file, self.hints, has_header)
        if file.format in MAX_ROW_BYTES:
            return open_json(database, file, self.hints)
        if file.format == "Excel":
            from fourfold.io.workbook import open_workbook

            return open_workbook(database, file, self.hints, sheet, has_header, self._allowance())
        if file.format == "npy":
            raise _one_array(self.paths)
        from fourfold.io import parquet, typed

        if file.format in _STATISTICAL:
            return typed.open_statistical(database, file, encoding)
        if file.format == "NumPy":
            return typed.open_numpy(database, file, self._allowance())
        return (typed.open_arrow if file.format == "Arrow" else parquet.open_parquet)(database, file)

    def _pass_over(self, option: Option, file: File) -> None:
        self.unused[option.name] = refusal(f"files.{option.name}-unused", given=option, where=file.name)
        if not self.name:
            raise self.unused[option.name]

    def _allowance(self) -> int:
        """The bytes of memory for what can only be loaded whole. DuckDB's own limit follows the machine's memory."""
        limit = self.options.memory_limit or self.database.first("SELECT current_setting('memory_limit')")[0]
        return max(in_bytes(limit), _LEAST_ALLOWANCE)


def open_files(
    database: Database, tables: Sequence[tuple[str, Any, Sequence[str]]], options: FileOptions
) -> list[Files | None]:
    """The files of each table, given its name, its data (None for a frame) and the names that its header may have.

    An option is refused if it applies to none of the tables that it is meant for.
    """
    names = [name or _FIRST_TABLE for name, _, _ in tables]
    encodings = dict.fromkeys(map(fold, names), options.encoding)
    if is_by_name := isinstance(options.encoding, Mapping):
        encodings = {fold(name): encoding for name, encoding in options.encoding.items()}
        known = [name for name, (_, data, _) in zip(names, tables, strict=True) if is_paths(data)]
        if unknown := [name for name in options.encoding if fold(name) not in map(fold, known)]:
            raise refusal("files.no-table", name=unknown[0], tables=known)
    opened = [
        None if data is None else Files(database, data, options._replace(encoding=encodings.get(fold(name))), hints)
        for name, (_, data, hints) in zip(names, tables, strict=True)
    ]
    joined = [
        (name, files) for name, files in zip(names, opened, strict=True) if len(tables) > 1 and files and files.paths
    ]
    for name, files in joined:
        files.name = name
        _ = files.first
    for option, error in (pair for _, files in joined for pair in files.unused.items()):
        if (is_by_name and option == "encoding") or all(option in files.unused for _, files in joined):
            raise error
    return opened


def _one_array(paths: list[str]) -> InputError:
    """The refusal of .npy files, with the call that makes them the columns of one file."""
    names = {re.sub(r"\W|^(?=\d)", "_", Path(path).stem): readable(path) for path in paths}
    arrays = ", ".join(f"{name}=numpy.load({path!r})" for name, path in names.items())
    return refusal("files.one-array", file=readable(paths[0]), command=f'numpy.savez("rows.npz", {arrays})')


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
