"""Parquet files, and DuckDB relations by way of one."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from fourfold.core.errors import InputError, refusal
from fourfold.engines.database import Database, blames_input
from fourfold.io.names import Reference, find_references
from fourfold.io.nested import in_type, may_nest, refuse_nested
from fourfold.io.part import OpenFile, Part, Scan, bind_paths
from fourfold.io.unpack import File, corrupt
from fourfold.io.zones import in_zone, zones_of
from fourfold.wording import Message

# DuckDB would let a folder named p=0.5 replace the file's own column p.
_OPTIONS = "hive_partitioning = false"
_FIRST_ROWS = 200
_ZONED = "TIMESTAMP WITH TIME ZONE"
# Parquet has no integers this wide, and DuckDB would write them as doubles.
_TOO_WIDE = ("HUGEINT", "UHUGEINT", "BIGNUM")


def open_parquet(database: Database, file: File) -> OpenFile:
    path = bind_paths(database, [file.path])
    source = f"read_parquet({path}, {_OPTIONS})"
    run = database.connection.execute
    with _blaming(lambda error: corrupt(file, "Parquet", error)):
        # DuckDB renames a column that is there twice, so the names come from the file's own schema.
        header = list(_top_level(run(f"SELECT name, num_children FROM parquet_schema({path})").fetchall()))
        described = database.connection.sql(f"FROM {source}")
        types, layout = described.types, tuple(zip(described.columns, map(str, described.types), strict=True))
        (rows,) = database.first(f"SELECT num_rows FROM parquet_file_metadata({path})")

    def select(names: Sequence[str]) -> Part:
        where = Message("files.file", file=file.name)
        references = find_references(names, header, where, lambda at: may_nest(types[at]), file.folders)
        columns, kinds = _typed(names, references, types, "k{}".format)
        if _ZONED in kinds:
            zones = zones_of(database, path)
            columns = tuple(
                in_zone(cell, zones[header[at]]) if at is not None and header[at] in zones else cell
                for cell, (at, _, _) in zip(columns, references, strict=True)
            )
        scan = Scan("read_parquet", _OPTIONS, columns, kinds, len(layout), layout=layout)
        return Part(file, scan, file.path, rows, place, references, header)

    def place(row: int) -> Message:
        return Message("files.row", file=file.name, row=row)

    def first_rows() -> list[list[object]]:
        cells = ", ".join(f"to_json(#{at + 1})" for at in range(len(header)))
        with _blaming(lambda error: corrupt(file, "Parquet", error)):
            found = run(f"SELECT {cells} FROM {source} LIMIT {_FIRST_ROWS}").fetchall()
        return [[cell and json.loads(cell) for cell in row] for row in found]

    return OpenFile(header, select, first_rows)


def open_relation(database: Database, relation: duckdb.DuckDBPyRelation) -> OpenFile:
    """The relation runs once, on its own connection, and leaves nothing behind there."""
    file = File(Message("files.relation"), database.new_file(), ".parquet", {})

    def select(names: Sequence[str]) -> Part:
        copies = [f"c{at}" for at in range(len(names))]
        with _blaming(lambda error: refusal("files.relation-failed", detail=str(error).partition("\n")[0])):
            types = relation.types
            references = find_references(
                names, relation.columns, Message("files.relation"), lambda at: may_nest(types[at])
            )
            columns, kinds = _typed(names, references, types, lambda at: f"(#{at + 1})")
            casts = ["::VARCHAR" if kind in _TOO_WIDE else "" for kind in kinds]
            relation.project(", ".join(map("{}{} AS {}".format, columns, casts, copies))).write_parquet(str(file.path))
        part = open_parquet(database, file).select(copies)
        return part._replace(place=lambda row: Message("input.position", row=row - 1))

    return OpenFile(relation.columns, select, list)


def _typed(
    names: Sequence[str], references: Sequence[Reference], types: Sequence[DuckDBPyType], column: Callable[[int], str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The SQL and the type of each asked value."""
    columns, kinds = [], []
    for name, (at, steps, _) in zip(names, references, strict=True):
        cell, kind = ("NULL", VARCHAR) if at is None else in_type(name, column(at), types[at], steps)
        refuse_nested(name, kind)
        columns.append(cell)
        kinds.append(str(kind))
    return tuple(columns), tuple(kinds)


@contextmanager
def _blaming(refuse: Callable[[Exception], InputError]) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, UnicodeError) as error:
        if blames_input(error):
            raise refuse(error) from error
        raise


def _top_level(schema: list[tuple[Any, ...]]) -> Iterator[str]:
    """The names of the columns, from a schema that lists the root and every nested field depth first."""
    nested = 0
    for name, children in itertools.islice(schema, 1, None):
        if not nested:
            yield name
        nested = max(nested - 1, 0) + (children or 0)
