"""Parquet files. PyArrow reads what they declare, and DuckDB their rows."""

import base64
import json
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import Reference
from fourfold.io.nested import TEXT_TYPES, VECTOR, follow, in_text, literal, storage
from fourfold.io.part import HEAD_ROWS, Body, OpenFile, Scan, SqlColumn
from fourfold.io.unpack import File, refusing_damage
from fourfold.wording import Message

_OFFSET = re.compile(r"([+-])([0-9]{2}):?([0-9]{2})")


def open_parquet(database: Database, file: File) -> OpenFile:
    # Only the copy of the schema that pandas, Polars and Arrow leave in a file names time zones. Without it, Spark's
    # INT96 timestamps are known by the unit of seconds, which no other Parquet column has.
    with refusing_damage(file, pa.ArrowException), pq.ParquetFile(file.path, coerce_int96_timestamp_unit="s") as opened:
        plain, copy = opened.schema_arrow, (opened.metadata.metadata or {}).get(b"ARROW:schema")
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(copy))) if copy else pa.schema([])
    schema = written if (has_zones := written.names == plain.names) else plain
    scan = Scan("read_parquet", "", [(field.name, str(field.type)) for field in schema])

    def read(references: Sequence[Reference]) -> Body:
        items = [follow(it, f"k{it.position}", schema[it.position].type, _WAYS) for it in references]
        with refusing_damage(file):
            query = f"SELECT {', '.join([*(cell for cell, _ in items), '0'])} FROM {scan.source(database, file.path)}"
            types = map(str, database.connection.sql(query).types)
        columns = {}
        for (name, at, _), (cell, kind), own_type in zip(references, items, types, strict=False):
            order = _order(file, schema[at].name) if getattr(schema[at].type, "ordered", False) else ()
            declared = Notation(order=order, is_float16=pa.types.is_float16(kind))
            columns[name] = SqlColumn(_with_zone(cell, own_type, kind, has_zones), own_type, declared)
        return Body(scan._replace(columns=columns), file.path, place)

    def place(row: int) -> Message:
        is_relation = file.format == "relation"
        return Message("input.position", row=row) if is_relation else Message("files.row", file=file.name, row=row + 1)

    def first_rows() -> list[list[object]]:
        query = f"SELECT to_json(COLUMNS(*)) FROM {scan.source(database, file.path)} LIMIT {HEAD_ROWS}"
        with refusing_damage(file):
            rows = database.connection.execute(query).fetchall()
        return [[cell and json.loads(cell) for cell in row] for row in rows]

    def may_nest(at: int) -> bool:
        kind = storage(schema[at].type)
        return bool(kind.num_fields) or str(kind) in TEXT_TYPES

    return OpenFile(file, schema.names, read, first_rows, may_nest)


def _vector_item(cell: str, at: int) -> str:
    form, size, indices, values = (f"struct_extract({cell}, '{key}')" for key in VECTOR)
    sparse = f"coalesce({values}[list_position({indices}, {at})], 0)"
    return f"(CASE WHEN {form} = 1 THEN {values}[{at + 1}] WHEN {at} < {size} THEN {sparse} END)"


_WAYS: dict[str, Callable[[str, Any], str]] = {
    "vector": _vector_item,
    "struct": lambda cell, field: f"struct_extract_at({cell}, {field[0] + 1})",
    "map": lambda cell, key: f"(map_values({cell})[list_position(map_keys({cell})::VARCHAR[], {literal(key)})])",
    "list": lambda cell, at: f"({cell}[{at + 1}])",
    "text": in_text,
}


def _order(file: File, column: str) -> tuple[Hashable, ...]:
    """The categories of an ordered column. Only a dictionary page keeps their order."""
    with refusing_damage(file, pa.ArrowException), pq.ParquetFile(file.path) as opened:
        for batch in opened.iter_batches(1, columns=[column]):
            chunks = opened.metadata.row_group(0).to_dict()["columns"]
            has_page = any(it["path_in_schema"] == column and it["has_dictionary_page"] for it in chunks)
            return tuple(batch[0].dictionary.to_pylist()) if has_page and hasattr(batch[0], "dictionary") else ()
    return ()


def _with_zone(cell: str, own_type: str, kind: pa.DataType, has_zones: bool) -> str:
    """SQL that gives an instant as its writer saw it, such as 2025-03-01 08:00:00+09, and any other cell as it is.

    Where the file names no zone, DuckDB writes the instant in the machine's.
    """
    if not pa.types.is_timestamp(kind) or not (kind.tz if has_zones else kind.unit == "s"):
        return cell
    instant = cell if "TZ" in own_type or "ZONE" in own_type else f"timezone('UTC', {cell}::TIMESTAMP)"
    if not has_zones:
        return instant
    utc, local = (f"timezone({literal(zone)}, {instant})" for zone in ("UTC", kind.tz))
    if fixed := _OFFSET.fullmatch(kind.tz):
        local = f"({utc} {fixed[1]} INTERVAL '{fixed[2]}:{fixed[3]}:00')"
    minutes = f"date_diff('minute', {utc}, {local})"
    offset = f"printf('%s%02d:%02d', if({minutes} < 0, '-', '+'), abs({minutes}) // 60, abs({minutes}) % 60)"
    return f"({local}::VARCHAR || replace({offset}, ':00', ''))"
