"""Hand each file to the reader of its format, and stack what they read."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.roles import Field
from fourfold.engines.database import Database, blames_input
from fourfold.io.access import Access
from fourfold.io.delimited import open_delimited
from fourfold.io.jsonl import open_json
from fourfold.io.names import find_references, fold, is_position, listing
from fourfold.io.paths import STDIN, find_files, is_paths, plain_suffix, readable
from fourfold.io.raw import OpenFile, Part, RawTable
from fourfold.io.unpack import MAX_ROW_BYTES, File, in_utf8, is_utf8, unpack
from fourfold.wording import Message, Option

_STATISTICAL = ("SPSS", "Stata", "SAS", "SAS XPORT")
_GRIDS = ("CSV", "Excel")
TAKEN_BY = {"encoding": (*MAX_ROW_BYTES, *_STATISTICAL), "sheet": ("Excel",), "header": _GRIDS, "totals": _GRIDS}
"""The formats to which each option applies."""
_WORKBOOK = re.compile(r"(?i)\.(xls[xmb]?|ods)$")
_LEAST_ALLOWANCE = 32 * 10**6
"""Bytes of memory for what can only be loaded whole."""


@dataclass
class Files:
    """Paths, globs or a DuckDB relation, whose header can be seen before the columns to read are chosen."""

    database: Database
    data: Any
    options: Access
    hints: Sequence[str] = ()
    """Names that the header may have, the truth first. They tell it from a title, and its sheet from the others."""
    name: str = ""
    """In a join, the table's name."""
    sharing: Sequence[str] = ()
    """In a join, the names of all the tables if they were given one encoding together."""
    _unpacked: dict[str, File] = field(default_factory=dict, init=False)
    """A pipe can be read only once."""

    @cached_property
    def paths(self) -> dict[str, Path]:
        return find_files(self.data) if is_paths(self.data) else {}

    @cached_property
    def first(self) -> OpenFile:
        if self.paths:
            return self._open(next(iter(self.paths)))
        from fourfold.io.typed import open_relation

        return open_relation(self.database, self.data)

    @property
    def columns(self) -> list[str]:
        return self.first.columns

    def read(self, fields: Sequence[Field], columns: Sequence[Any]) -> RawTable:
        """One column for each field. Asking again opens the files anew."""
        for asked, column in zip(fields, columns, strict=True):
            if not isinstance(column, str | int):
                raise refusal("files.values-beside-file", column=asked.name)
        parts = [_read(self.first, fields, columns)]
        # An opened workbook holds its whole sheet in memory.
        del self.first
        parts += [_read(self._open(path), fields, columns) for path in list(self.paths)[1:]]
        _refuse_other_columns(parts)
        files = tuple(str(Path(path).absolute()) for path in self.paths if path != STDIN)
        return RawTable(parts, list(self.paths.values()), files)

    def _open(self, path: str) -> OpenFile:
        """The other formats' libraries take time to import, so each is imported when a file needs it."""
        if path not in self._unpacked:
            self._unpacked[path] = self._unpack(path)
        database, options, file = self.database, self.options, self._unpacked[path]
        allowance = max(database.limit, _LEAST_ALLOWANCE)
        if file.format == "CSV":
            return open_delimited(database, file, self.hints, options)
        if file.format in MAX_ROW_BYTES:
            return open_json(database, file, self.hints)
        if file.format == "Excel":
            from fourfold.io.workbook import open_workbook

            return open_workbook(database, file, self.hints, options, allowance)
        if file.format == "npy":
            stems = {re.sub(r"\W|^(?=\d)", "_", Path(it).stem): readable(it) for it in self.paths}
            arrays = ", ".join(f"{stem}=numpy.load({it!r})" for stem, it in stems.items())
            raise refusal("files.one-array", file=file.name, command=f'numpy.savez("rows.npz", {arrays})')
        from fourfold.io import typed

        if file.format in _STATISTICAL:
            return typed.open_statistical(database, file, options.encoding, is_stacked=len(self.paths) > 1)
        if file.format == "NumPy":
            return typed.open_numpy(database, file, allowance)
        return (typed.open_arrow if file.format == "Arrow" else typed.open_parquet)(database, file)

    def _unpack(self, path: str) -> File:
        """The file's plain bytes, which for text are UTF-8."""
        announce("files.reading", file=readable(path))
        try:
            file = unpack(self.database, path, self.name)
        except OSError as error:
            if blames_input(error):
                raise refusal("files.unreadable", file=readable(path), detail=error.strerror) from error
            raise
        encoding, is_text = self.options.encoding, file.format in MAX_ROW_BYTES
        is_other = encoding is not None and not re.match("(?i)utf.?8", str(encoding))
        if is_other and self.sharing and (file.format in _STATISTICAL or (is_text and is_utf8(file))):
            given, example = Option("encoding", encoding), Option("encoding", {"TABLE": encoding})
            raise refusal("files.shared-encoding", given=given, file=file.name, example=example, tables=self.sharing)
        if is_other and len(self.paths) > 1 and is_text and is_utf8(file):
            raise refusal("files.mixed-encodings", given=file.encoding_option(encoding), file=file.name)
        return in_utf8(self.database, file, encoding) if is_text and encoding is not None else file


def open_files(
    database: Database, tables: Sequence[tuple[str, Any, Sequence[str]]], options: Access
) -> list[Files | None]:
    """The files of each table, given its name, its data (None for a frame) and the names that its header may have."""
    opened = [None if data is None else Files(database, data, options, hints) for _, data, hints in tables]
    pairs = zip(tables, opened, strict=True)
    by_name = {name or "data": files for (name, data, _), files in pairs if files and is_paths(data)}
    for name, files in by_name.items():
        files.name = name if len(tables) > 1 else ""
        files.sharing = list(by_name) if isinstance(options.encoding, str) and len(by_name) > 1 else ()
    for option in TAKEN_BY if by_name else ():
        _share_out(option, getattr(options, option), by_name)
    books = {name: Path(str(it.data)).absolute() for name, it in by_name.items() if _WORKBOOK.search(str(it.data))}
    twins = [name for name, path in books.items() if list(books.values()).count(path) > 1]
    sheets = {(books[name], sheet) for name in twins if (sheet := by_name[name].options.sheet) is not None}
    if len(sheets) < len(twins):
        raise refusal("files.same-workbook", tables=twins, example=Option("sheet", dict.fromkeys(twins, "NAME")))
    return opened


def _share_out(option: str, given: Any, tables: Mapping[str, Files]) -> None:
    """Give the tables an option, which is one value for all of them or a mapping by their names."""
    if not isinstance(given, Mapping):
        # A table that narrows the options has taken them over from another, on which they have acted.
        if not any(files.options.narrow for files in tables.values()):
            _refuse_unused(option, list(tables.values()))
        return
    if option == "sheet":
        # The command takes any equals sign for that of TABLE=NAME, but a sheet may be called n=100.
        typed = [f"{name}={value}" for name, value in given.items() if value is not None]
        given = dict(it.split("=", 1) for it in typed)
        if len(typed) == 1 and fold(*given) not in map(fold, tables):
            given = dict.fromkeys(tables, typed[0])
    if unknown := [name for name in given if fold(name) not in map(fold, tables)]:
        raise refusal("files.no-table", name=unknown[0], option=Option(option, ...), tables=list(tables))
    by_name = {fold(name): value for name, value in given.items()}
    for name, files in tables.items():
        own: dict[str, Any] = {option: by_name.get(fold(name))}
        files.options = files.options._replace(**own)
        _refuse_unused(option, [files])


def _refuse_unused(option: str, tables: Sequence[Files]) -> None:
    """Refuse an option that was given, and applies to none of these tables."""
    value = getattr(tables[0].options, option)
    is_given = value is not Access._field_defaults[option]
    # Only the first file of a table has been opened, which says nothing of others with another ending.
    is_mixed = is_given and any(len(set(map(plain_suffix, files.paths))) > 1 for files in tables)
    if is_given and not is_mixed and not any(files.first.file.format in TAKEN_BY[option] for files in tables):
        raise refusal(f"files.{option}-unused", given=Option(option, value), where=tables[0].first.file.name)


def _read(opened: OpenFile, fields: Sequence[Field], names: Sequence[Any]) -> Part:
    """The reader is asked only for the file's own columns, and not for those of its folders."""
    file, columns, width = opened.file, opened.columns, len(opened.header)
    where = opened.header_place or Message("files.file", file=file.name)
    found = find_references(list(map(str, names)), columns, where, lambda at: at < width and opened.may_nest(at))
    references = [
        it._replace(is_id=field.is_id, only_days=field.takes_dates and ":" not in "".join(map(str, field.missing)))
        for it, field in zip(found, fields, strict=True)
    ]
    body = opened.read([it for it in dict.fromkeys(references) if it.position < width])
    return Part(file, opened.header, references, [columns[it.position] for it in references], body)


def _refuse_other_columns(parts: list[Part]) -> None:
    """Stacked files have the same columns, in any order unless one is asked for by its position. JSON has any keys."""
    headed = [part for part in parts if not part.file.format.startswith("JSON")]
    for first, part in itertools.pairwise(headed):
        ours, theirs = ({fold(name): name for name in it.header} for it in (first, part))
        if odd := [name for key, name in (ours | theirs).items() if key and (key in ours) != (key in theirs)]:
            raise refusal("files.other-columns", file=part.file.name, first=first.file.name, columns=listing(odd))
        for (name, *_), one, other in zip(part.references, first.titles, part.titles, strict=True):
            if is_position(name) and fold(one) != fold(other):
                raise refusal("files.other-order", file=part.file.name, first=first.file.name, column=name)
