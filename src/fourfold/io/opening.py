"""Hand each file to the reader of its format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from fourfold.core.errors import InputError, refusal
from fourfold.data.roles import Field
from fourfold.engines.database import Database, blames_input, in_bytes
from fourfold.io.access import Access
from fourfold.io.delimited import open_delimited
from fourfold.io.jsonl import open_json
from fourfold.io.names import fold, is_position, listing
from fourfold.io.part import OpenFile, Part
from fourfold.io.paths import STDIN, find_files, folder_values, is_paths, readable, stacks
from fourfold.io.raw import RawTable
from fourfold.io.text import encoding_option, in_utf8, is_utf8
from fourfold.io.unpack import MAX_ROW_BYTES, File, unpack
from fourfold.wording import Option

_STATISTICAL = ("SPSS", "Stata", "SAS", "SAS XPORT")
_TAKEN_BY = {"encoding": (*MAX_ROW_BYTES, *_STATISTICAL), "sheet": ("Excel",), "header": ("CSV", "Excel")}
"""The formats to which each option applies."""
_FIRST_TABLE = "data"
"""The name by which a first table that has none is given an encoding."""
_UTF8 = re.compile("utf.?8", re.IGNORECASE)
_LEAST_ALLOWANCE = 32 * 10**6


@dataclass
class Files:
    """Paths, globs or a DuckDB relation, whose header can be seen before the columns to read are chosen."""

    database: Database
    data: Any
    options: Access
    hints: Sequence[str] = ()
    """Names that the header is likely to have. They tell it from a title, and its sheet from the others."""
    name: str = ""
    """In a join, the table's name."""
    sharing: Sequence[str] = ()
    """In a join, the names of all the tables if they were given one encoding together."""

    @cached_property
    def paths(self) -> list[str]:
        return [] if isinstance(self.data, duckdb.DuckDBPyRelation) else find_files(self.data)

    @cached_property
    def first_file(self) -> File:
        return self._unpack(self.paths[0])

    @cached_property
    def first(self) -> OpenFile:
        if self.paths:
            return self._open(self.first_file)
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
        parts += [self._open(self._unpack(path)).select(names) for path in self.paths[1:]]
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

    def _unpack(self, path: str) -> File:
        """The file's plain bytes, which for text are UTF-8."""
        encoding = self.options.encoding
        try:
            file = unpack(self.database, path)._replace(table=self.name)
        except OSError as error:
            if blames_input(error):
                raise refusal("files.unreadable", file=readable(path), detail=error.strerror) from error
            raise
        is_text = file.format in MAX_ROW_BYTES
        if self.sharing and (file.format in _STATISTICAL or (is_text and is_utf8(file))):
            given, example = Option("encoding", encoding), Option("encoding", {"TABLE": encoding})
            raise refusal("files.shared-encoding", given=given, file=file.name, example=example, tables=self.sharing)
        if not is_text or encoding is None:
            return file
        if len(self.paths) > 1 and not _UTF8.match(str(encoding)) and is_utf8(file):
            raise refusal("files.mixed-encodings", given=encoding_option(file, encoding), file=file.name)
        return in_utf8(self.database, file, encoding)

    def _open(self, file: File) -> OpenFile:
        """PyArrow, calamine and pyreadstat take time to import, so each is imported when a file needs it."""
        database, options = self.database, self.options
        if file.format == "CSV":
            return open_delimited(database, file, self.hints, options.header)
        if file.format in MAX_ROW_BYTES:
            return open_json(database, file, self.hints)
        if file.format == "Excel":
            from fourfold.io.workbook import open_workbook

            return open_workbook(database, file, self.hints, options.sheet, options.header, self._allowance())
        if file.format == "npy":
            raise _one_array(self.paths)
        from fourfold.io import parquet, typed

        if file.format in _STATISTICAL:
            return typed.open_statistical(database, file, options.encoding)
        if file.format == "NumPy":
            return typed.open_numpy(database, file, self._allowance())
        return (typed.open_arrow if file.format == "Arrow" else parquet.open_parquet)(database, file)

    def _allowance(self) -> int:
        """The bytes of memory for what can only be loaded whole. DuckDB's own limit follows the machine's memory."""
        limit = self.options.memory_limit or self.database.first("SELECT current_setting('memory_limit')")[0]
        return max(in_bytes(limit), _LEAST_ALLOWANCE)


def open_files(
    database: Database, tables: Sequence[tuple[str, Any, Sequence[str]]], options: Access
) -> list[Files | None]:
    """The files of each table, given its name, its data (None for a frame) and the names that its header may have."""
    opened = [None if data is None else Files(database, data, options, hints) for _, data, hints in tables]
    pairs = zip(tables, opened, strict=True)
    by_name = {name or _FIRST_TABLE: files for (name, data, _), files in pairs if files and is_paths(data)}
    is_shared = isinstance(options.encoding, str) and len(by_name) > 1 and not _UTF8.match(options.encoding)
    for name, files in by_name.items() if len(tables) > 1 else ():
        files.name, files.sharing = name, list(by_name) if is_shared else ()
    if isinstance(options.encoding, Mapping):
        if unknown := [name for name in options.encoding if fold(name) not in map(fold, by_name)]:
            raise refusal("files.no-table", name=unknown[0], tables=list(by_name))
        encodings = {fold(name): encoding for name, encoding in options.encoding.items()}
        for name, files in by_name.items():
            files.options = options._replace(encoding=encodings.get(fold(name)))
            _refuse_unused("encoding", [files])
    for option in _TAKEN_BY if by_name else ():
        _refuse_unused(option, list(by_name.values()))
    return opened


def _refuse_unused(option: str, tables: Sequence[Files]) -> None:
    """Refuse an option that was given, and applies to none of these tables."""
    value = getattr(tables[0].options, option)
    is_given = value is not Access._field_defaults[option]
    if is_given and not any(files.first_file.format in _TAKEN_BY[option] for files in tables):
        raise refusal(f"files.{option}-unused", given=Option(option, value), where=tables[0].first_file.name)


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
