"""JSON Lines, and a JSON array of records. A key that an object lacks is a missing value."""

import itertools
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import duckdb

from fourfold.core.errors import refusal
from fourfold.engines.database import Database, blames_input
from fourfold.io.names import Steps, find_references, fold, listing, readings
from fourfold.io.nested import ABSENT, in_text, json_text, leaves, no_field, reach, too_deep
from fourfold.io.part import HEAD_ROWS, OpenFile, Part, Scan
from fourfold.io.text import read_lines
from fourfold.io.unpack import MAX_ROW_BYTES, File, refusing_damage
from fourfold.wording import Message

_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
"""The group holds the escapes that stay. The others are half a character, as where an emoji was cut in two."""


def open_json(database: Database, file: File, names: Sequence[str]) -> OpenFile:
    try:
        header, head = _read_head(database, file, names)
    except (duckdb.Error, UnicodeError) as error:
        if not blames_input(error):
            raise
        _refuse_one_object(file, names)
        file = _mended(database, file, [])
        with refusing_damage(file):
            header, head = _read_head(database, file, names)
    if len(head) == 1:
        _refuse_one_object(file, names)
    if not header:
        # Records that are no objects are refused as such.
        _mended(database, file, [])
        raise refusal("files.empty", file=file.name)
    # Walking the first records also refuses those that are nested too deep.
    fields = {key: [field for record in head for field, _ in leaves(key, record.get(key, {}))] for key in header}

    def select(names: Sequence[str]) -> Part:
        references = find_references(names, header, Message("files.file", file=file.name), folders=file.folders)
        keys = sorted({header[at] for at, _, _ in references if at is not None}) or header[:1]
        cells = [("NULL" if at is None else f"k{keys.index(header[at])}", steps) for at, steps, _ in references]
        columns = tuple(in_text(json_text(cell), steps) if steps else cell for cell, steps in cells)
        types = tuple("VARCHAR" if steps or cell == "NULL" else "JSON" for cell, steps in cells)
        stored = ", ".join('"' + key.replace('"', '""') + "\": 'JSON'" for key in keys)
        scan = Scan("read_json", f"{_options(file)}, records = true, columns = {{{stored}}}", (*keys,), columns, types)
        for name, column, (at, steps, _) in zip(names, columns, references, strict=True):
            if at is not None and not _is_reached(name, [record.get(header[at]) for record in head], steps) and steps:
                # A faulty line is found when the rows are read.
                with suppress(duckdb.InvalidInputException):
                    if not database.first(f"FROM {scan.source(database, [file.path])} AND {column} NOT NULL LIMIT 1"):
                        raise no_field(name, fields[header[at]] or [header[at]])
        part = Part(file, None, references, scan, file.path, lambda row: _place(file, row))
        return part._replace(mend=lambda: part._replace(body=_mended(database, file, keys).path))

    return OpenFile(header, select, lambda: ([record.get(key) for key in header] for record in head))


def _options(file: File) -> str:
    return f"format = '{'array' if file.format == 'JSON' else 'newline_delimited'}', compression = 'uncompressed'"


def _objects(database: Database, file: File, skips_faults: bool = False) -> str:
    """SQL for the records as the column k0. With `skips_faults`, a line that is no JSON gives NULL."""
    options = f"{_options(file)}, ignore_errors = {skips_faults}"
    return Scan("read_json_objects", options, ("JSON",)).source(database, [file.path])


def _read_head(database: Database, file: File, names: Sequence[str]) -> tuple[list[str], list[dict[str, Any]]]:
    """The keys and the first records. Later records are searched for keys only if the first lack one of the names."""
    objects, run = f"{_objects(database, file)} AND starts_with(ltrim(k0), '{{')", database.connection.execute
    try:
        texts = run(f"SELECT json(k0) FROM {objects} LIMIT {HEAD_ROWS}").fetchall()
        head = [json.loads(text, parse_int=str) for (text,) in texts]
    except RecursionError:
        raise too_deep(file.name) from None
    keys = [key for record in head for key in record]
    known = set(map(fold, {*keys, *file.folders}))
    if not all(any(fold(column) in known for column, _ in readings(name)) for name in names):
        keys += [key for (key,) in run(f"SELECT DISTINCT unnest(json_keys(k0)) FROM {objects} ORDER BY 1").fetchall()]
    return list(dict.fromkeys(keys)), head


def _is_reached(name: str, cells: list[Any], steps: Steps) -> bool:
    """Whether the steps lead anywhere in these cells. Where they first do, it must be to a single value."""
    found = next((item for cell in cells if (item := reach(cell, steps)) is not ABSENT), ABSENT)
    if isinstance(found, dict | list) and (inside := [field for field, _ in leaves(name, found)]):
        raise refusal("files.nested", column=name, fields=listing(inside))
    return found is not ABSENT


def _mended(database: Database, file: File, keys: list[str]) -> File:
    """A copy without half characters and CRs, which DuckDB rejects. Other faults are refused, as is a key twice."""
    copy = file._replace(path=database.new_file())
    with copy.path.open("w", encoding="utf-8") as out:
        out.writelines(_ESCAPES.sub(r"\1", line).replace("\r", "\n") for line in read_lines(file))
    asked = f"list_filter(json_keys(k0), lambda key: list_contains({database.bind(keys)}::VARCHAR[], key))"
    objects = _objects(database, copy, skips_faults=file.format != "JSON")
    rows = f"SELECT row_number() OVER () - 1 AS n, json_type(k0) AS kind, {asked} AS asked FROM {objects}"
    is_faulty = "kind IS DISTINCT FROM 'OBJECT' OR list_unique(asked) < len(asked)"
    with refusing_damage(copy):
        try:
            fault = database.first(f"SELECT n, asked FROM ({rows}) WHERE {is_faulty} LIMIT 1")
        except duckdb.InvalidInputException as error:
            raise refusal("files.not-json-array", place=_syntax_error(file)) from error
    if fault:
        place = _place(file, fault[0])
        # This refuses a key that the record has twice.
        find_references(fault[1] or [], fault[1] or [], place)
        raise refusal("files.not-json-array" if file.format == "JSON" else "files.not-json-line", place=place)
    return copy


def _syntax_error(file: File) -> str | Message:
    """Where a JSON array goes wrong, if it is small enough to be loaded whole."""
    try:
        if file.path.stat().st_size <= MAX_ROW_BYTES["JSON"]:
            json.loads(file.path.read_bytes(), parse_int=str)
    except (json.JSONDecodeError, RecursionError) as error:
        return file.line(getattr(error, "lineno", 1))
    return file.name


def _place(file: File, row: int) -> Message:
    if file.format == "JSON":
        return Message("files.record", file=file.name, record=row + 1)
    with file.path.open(encoding="utf-8-sig", errors="replace") as text:
        lines = (number for number, line in enumerate(text, 1) if line.strip())
        return file.line(next(itertools.islice(lines, row, None), 0))


def _refuse_one_object(file: File, names: Sequence[str]) -> None:
    """Refuse a file that is one object and holds a whole table: as columns, or as records under some key."""
    try:
        with file.path.open("rb") as stream:
            whole = json.loads(stream.read(MAX_ROW_BYTES["JSON"]))
    except (ValueError, RecursionError):
        return
    if not isinstance(whole, dict):
        return
    # A single record may have nested fields too, but then the names lead to single values.
    if {fold(field) for key, value in whole.items() for field, _ in leaves(key, value)} & set(map(fold, names)):
        return
    asked = {fold(column) for name in names for column, _ in readings(name)}
    if lists := [(len(asked & set(map(fold, it[0]))), len(it), path) for path, it in _lists_of_records(whole)]:
        name = shlex.quote(file.name) if isinstance(file.name, str) and file.name.endswith(".json") else "FILE"
        raise refusal("files.json-under-key", file=file.name, command=f"jq {shlex.quote(max(lists)[2])} {name}")
    if sum(isinstance(value, list | dict) and len(value) > 1 for value in whole.values()) > 1:
        raise refusal("files.json-columns", file=file.name)


def _lists_of_records(value: dict[str, Any], path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Each list of objects inside an object, with the filter by which jq takes it out."""
    for key, item in value.items():
        inner = f"{path}.{key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)}"
        if isinstance(item, dict):
            yield from _lists_of_records(item, inner)
        elif isinstance(item, list) and len(item) > 1 and isinstance(item[0], dict):
            yield inner, item
