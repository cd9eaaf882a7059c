"""Parquet files. PyArrow reads what they declare, and DuckDB their rows."""

import base64
import json
import re
from collections.abc import Hashable, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.core.errors import refusal
from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import Reference, Steps, find_references, fold, listing
from fourfold.io.nested import VECTOR, in_text, literal, no_field, spelt
from fourfold.io.part import HEAD_ROWS, OpenFile, Part, Scan
from fourfold.io.unpack import File, refusing_damage
from fourfold.wording import Message

_OFFSET = re.compile(r"([+-])([0-9]{2}):?([0-9]{2})")
_TEXT = ("string", "large_string", "string_view")


def open_parquet(database: Database, file: File) -> OpenFile:
    schema, _ = _read_schema(file)

    def may_nest(at: int) -> bool:
        kind = _storage(schema[at].type)
        return bool(kind.num_fields) or str(kind) in _TEXT

    def select(names: Sequence[str]) -> Part:
        references = find_references(names, schema.names, Message("files.file", file=file.name), may_nest, file.folders)
        return select_parquet(database, file, names, references)

    return OpenFile(schema.names, select, lambda: first_rows(database, file))


def first_rows(database: Database, file: File) -> list[list[object]]:
    source = _scan(_read_schema(file)[0]).source(database, [file.path])
    with refusing_damage(file):
        rows = database.connection.execute(f"SELECT to_json(COLUMNS(*)) FROM {source} LIMIT {HEAD_ROWS}").fetchall()
    return [[cell and json.loads(cell) for cell in row] for row in rows]


def select_parquet(database: Database, file: File, names: Sequence[str], references: Sequence[Reference]) -> Part:
    schema, has_zones = _read_schema(file)
    cells, kinds, declared = [], [], []
    for name, (at, steps, _) in zip(names, references, strict=True):
        cell, kind = ("NULL::VARCHAR", pa.string()) if at is None else _item(name, f"k{at}", schema[at].type, steps)
        is_ordered = at is not None and getattr(schema[at].type, "ordered", False)
        cells.append(cell)
        kinds.append(kind)
        order = _order(file, schema[at].name) if is_ordered else ()
        declared.append(Notation(order=order, is_float16=pa.types.is_float16(kind)))
    with refusing_damage(file):
        query = f"SELECT {', '.join(cells)} FROM {_scan(schema).source(database, [file.path])}"
        types = tuple(map(str, database.connection.sql(query).types))
    columns = tuple(_with_zone(*each, has_zones) for each in zip(cells, types, kinds, strict=True))

    def place(row: int) -> Message:
        return Message("files.row", file=file.name, row=row + 1)

    scan = _scan(schema)._replace(columns=columns, types=types)
    return Part(file, schema.names, references, scan, file.path, place, declared=declared)


def _scan(schema: pa.Schema) -> Scan:
    return Scan("read_parquet", "", tuple((field.name, str(field.type)) for field in schema))


def _read_schema(file: File) -> tuple[pa.Schema, bool]:
    """The schema, and whether it names time zones. Only the copy that pandas, Polars and Arrow leave in a file does.

    Without that copy, Spark's INT96 timestamps get the unit of seconds, which no other Parquet column has.
    """
    with refusing_damage(file, pa.ArrowException), pq.ParquetFile(file.path, coerce_int96_timestamp_unit="s") as opened:
        plain, copy = opened.schema_arrow, (opened.metadata.metadata or {}).get(b"ARROW:schema")
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(copy))) if copy else pa.schema([])
    return (written, True) if written.names == plain.names else (plain, False)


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


def _item(name: str, cell: str, kind: pa.DataType, steps: Steps) -> tuple[str, pa.DataType]:
    """SQL for the single value that the steps lead to in a typed cell, and its type."""
    kind = _storage(kind)
    for at, step in enumerate(steps):
        if str(kind) in _TEXT:
            return in_text(cell, steps[at:]), kind
        keys = [field.name for field in kind] if pa.types.is_struct(kind) else []
        found = [key for key in keys if key == step] or [key for key in keys if fold(key) == fold(step)]
        if isinstance(step, int) and keys == VECTOR:
            form, size, indices, values = (f"struct_extract({cell}, '{key}')" for key in VECTOR)
            item = f"coalesce({values}[list_position({indices}, {step})], 0)"
            cell = f"(CASE WHEN {form} = 1 THEN {values}[{step + 1}] WHEN {step} < {size} THEN {item} END)"
            kind = pa.float64()
        elif found:
            cell, kind = f"struct_extract_at({cell}, {keys.index(found[0]) + 1})", kind[keys.index(found[0])].type
        elif pa.types.is_map(kind):
            position = f"list_position(map_keys({cell})::VARCHAR[], {literal(str(step))})"
            cell, kind = f"(map_values({cell})[{position}])", kind.item_type
        elif hasattr(kind, "value_field") and isinstance(step, int):
            cell, kind = f"({cell}[{step + 1}])", kind.value_type
        else:
            raise no_field(name, _names_in(name.removesuffix(spelt(steps[at:])), kind))
        kind = _storage(kind)
    if kind.num_fields:
        raise refusal("files.nested", column=name, fields=listing(_names_in(name, kind)))
    return cell, kind


def _names_in(name: str, kind: pa.DataType) -> list[str]:
    """The names that reach the single values of a type. Those of a list or map are examples."""
    if pa.types.is_map(kind):
        return _names_in(f"{name}.KEY", kind.item_type)
    if hasattr(kind, "value_field"):
        return [found for at in (0, 1) for found in _names_in(f"{name}[{at}]", kind.value_type)]
    fields = list(kind) if pa.types.is_struct(kind) else []
    if [field.name for field in fields] == VECTOR:
        return [f"{name}[0]", f"{name}[1]"]
    return [found for field in fields for found in _names_in(f"{name}.{field.name}", field.type)] or [name]


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else getattr(kind, "storage_type", kind)
