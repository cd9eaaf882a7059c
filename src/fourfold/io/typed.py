"""Parquet, Arrow, NumPy, SPSS, Stata, SAS and DuckDB relations, whose libraries give their columns as Arrow arrays."""

import base64
import itertools
import json
import re
import struct
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fourfold.core.errors import refusal
from fourfold.data.arrow import to_arrow, to_numpy
from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import Reference
from fourfold.io.nested import TEXT_TYPES, follow, literal, storage
from fourfold.io.raw import (
    HEAD_ROWS,
    ROWS_AT_ONCE,
    ROWS_OF_LONG_TEXT,
    TEXT,
    Body,
    OpenFile,
    Stored,
    cast,
    in_cells,
    in_duckdb,
)
from fourfold.io.unpack import File, refusing_damage, wrong_encoding
from fourfold.wording import Message

_Batches = Iterator[Sequence[pa.Array]]

_READSTAT_CELLS = 2_000_000
"""pyreadstat makes a Python object of each cell, and passes over all earlier rows to get to a batch.

Each 64 bytes of a wide text column count as one more cell.
"""
_STATA_IN_UTF8 = re.compile(rb"<stata_dta><header><release>1(1[89]|2[0-9])<")
_TYPES_AS_TEXT = ("hugeint", "uhugeint", "bignum", "bit")
"""DuckDB's types that Arrow lacks."""


def open_parquet(database: Database, file: File) -> OpenFile:
    # Only the copy of the schema that pandas, Polars and Arrow leave in a file names time zones. Without it, Spark's
    # INT96 timestamps are known by the unit of seconds, which no other Parquet column has.
    with refusing_damage(file), pq.ParquetFile(file.path, coerce_int96_timestamp_unit="s") as opened:
        plain, metadata = opened.schema_arrow, opened.metadata
        copy = (metadata.metadata or {}).get(b"ARROW:schema")
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(copy))) if copy else pa.schema([])
    schema = written if (has_zones := written.names == plain.names) else plain
    chunks = list(map(metadata.row_group(0).column, range(metadata.num_columns))) if metadata.num_row_groups else []
    intervals = {column.path for column in metadata.schema if column.converted_type == "INTERVAL"}
    # Only a dictionary page keeps the order of categories.
    unpaged = {chunk.path_in_schema for chunk in chunks if not chunk.has_dictionary_page}
    types = [it.type.value_type if it.name in unpaged and pa.types.is_dictionary(it.type) else it.type for it in schema]

    def column(batch: pa.RecordBatch, at: int) -> pa.Array:
        # Several columns may have one name.
        name = plain.names[at]
        array = batch[batch.schema.get_all_field_indices(name)[plain.get_all_field_indices(name).index(at)]]
        if name not in intervals:
            return array
        # Arrow hands these over as their bytes: months, days and milliseconds.
        spans = (it and struct.unpack("<3I", it) for it in array.to_pylist())
        return pa.array([it and (*it[:2], it[2] * 10**6) for it in spans], pa.month_day_nano_interval())

    def batches(positions: list[int], rows: int) -> _Batches:
        names = [plain.names[at] for at in positions]

        def batch_rows(group: int) -> int:
            fitting = _bytes_at_once(database) // _row_bytes(file, metadata, group, names)
            # Long texts may lie together, which does no harm if their whole row group fits.
            return ROWS_AT_ONCE if fitting >= metadata.row_group(group).num_rows else min(rows, 1 + fitting)

        with pq.ParquetFile(
            file.path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        ) as parts:
            for size, groups in itertools.groupby(range(metadata.num_row_groups), batch_rows):
                for batch in parts.iter_batches(size, list(groups), list(dict.fromkeys(names))):
                    yield [column(batch, at) for at in positions]

    zone = (
        None if has_zones else database.connection.cursor().sql("SELECT current_setting('TimeZone')").fetchall()[0][0]
    )
    return _open(database, file, plain.names, types.__getitem__, batches, zone=zone)


def _bytes_at_once(database: Database) -> int:
    """The most text that a batch should hold."""
    return max(4 * 10**6, database.limit // 64)


def _row_bytes(file: File, metadata: pq.FileMetaData, at: int, names: Sequence[str]) -> int:
    """The size of a row of these columns in a row group. Any row may repeat the longest text of a dictionary."""
    group = metadata.row_group(at)
    chunks = map(group.column, range(group.num_columns))
    own = [it for it in chunks if f"{it.path_in_schema}.".startswith(tuple(f"{name}." for name in names))]
    size = 1 + sum(it.total_uncompressed_size for it in own) // max(1, group.num_rows)
    paths = [it.path_in_schema for it in own if it.physical_type == "BYTE_ARRAY" and it.has_dictionary_page]
    if not paths:
        return int(size)
    with pq.ParquetFile(
        file.path, metadata=metadata, read_dictionary=paths, buffer_size=1 << 20, pre_buffer=False
    ) as it:
        return int(size + sum(map(_longest_entry, next(it.iter_batches(1, [at], paths), ()))))


def _longest_entry(array: pa.Array) -> int:
    """The bytes of the longest text in each dictionary of an array, added up."""
    if pa.types.is_dictionary(array.type):
        has_text = re.fullmatch("(large_)?(string|binary)", str(array.type.value_type))
        return int(to_numpy(pc.binary_length(array.dictionary)).max(initial=0)) if has_text else 0
    inner = array.flatten() if pa.types.is_struct(array.type) else [array.values] if hasattr(array, "values") else []
    return sum(map(_longest_entry, inner))


def open_arrow(database: Database, file: File) -> OpenFile:
    """Arrow's file format, which is Feather, or its stream format, in which Hugging Face's datasets are saved."""
    opener = pa.ipc.open_file if file.start().startswith(b"ARROW1") else pa.ipc.open_stream
    with refusing_damage(file), pa.OSFile(str(file.path)) as stream:
        schema = opener(stream).schema

    def batches(positions: list[int], _: int) -> _Batches:
        with pa.OSFile(str(file.path)) as stream:
            reader = opener(stream, options=pa.ipc.IpcReadOptions(included_fields=positions))
            is_stream = opener is pa.ipc.open_stream
            for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                arrays = list(map(_castable, batch.columns))
                rows = 1 + _bytes_at_once(database) // (1 + sum(map(_longest_entry, arrays)))
                yield from ([it[start : start + rows] for it in arrays] for start in range(0, len(batch) or 1, rows))

    return _open(database, file, schema.names, lambda at: schema[at].type, batches)


def _castable(array: pa.Array) -> pa.Array:
    """Without the encodings that Arrow cannot cast. Polars writes its categories as a dictionary of string views."""
    if pa.types.is_dictionary(array.type) and array.type.value_type == pa.string_view():
        return array.cast(pa.dictionary(array.type.index_type, TEXT))
    return pc.run_end_decode(array) if pa.types.is_run_end_encoded(array.type) else array


def open_relation(database: Database, relation: duckdb.DuckDBPyRelation) -> OpenFile:
    """The relation runs once, on its own connection, whose time zone its timestamps keep."""

    def columns(positions: list[int]) -> duckdb.DuckDBPyRelation:
        cells = (f"#{at + 1}{'::VARCHAR' * (relation.types[at].id in _TYPES_AS_TEXT)} AS c{at}" for at in positions)
        return relation.project(", ".join(cells))

    def batches(positions: list[int], rows: int) -> _Batches:
        return (batch.columns for batch in columns(positions).to_arrow_reader(rows))

    file = File(Message("files.relation"), database.new_file(), format="relation")
    return _open(database, file, relation.columns, lambda at: columns([at]).limit(0).to_arrow_table()[0].type, batches)


def open_numpy(database: Database, file: File, allowance: int) -> OpenFile:
    """Each array of an .npz file is a column, and one of several dimensions has a list in each row."""
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
    header = [member.filename.removesuffix(".npy") for member in members]

    def load(at: int, is_asked: bool = True) -> Any:
        if members[at].file_size > allowance:
            raise refusal("files.array-memory", file=file.name, column=header[at], limit=allowance // 10**6)
        with refusing_damage(file), np.load(file.path, allow_pickle=False) as arrays:
            try:
                return np.atleast_1d(arrays[header[at]])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
        if is_asked:
            raise refusal("files.pickled-array", file=file.name, column=header[at])
        return np.empty(0)

    def batches(positions: list[int], rows: int) -> _Batches:
        arrays = {header[at]: load(at) for at in positions}
        if len(lengths := {len(array): name for name, array in arrays.items()}) > 1:
            raise refusal("files.array-lengths", file=file.name, arrays=[f"{it} ({n:,})" for n, it in lengths.items()])
        for start in range(0, max(lengths), rows):
            yield [_from_numpy(array[start : start + rows]) for array in arrays.values()]

    def first_rows() -> Iterator[Sequence[object]]:
        return itertools.zip_longest(*(load(at, False)[:HEAD_ROWS].tolist() for at in range(len(header))))

    opened = _open(database, file, header, lambda at: _from_numpy(load(at)[:1]).type, batches)
    return opened._replace(first_rows=first_rows)


def _from_numpy(array: Any) -> pa.Array:
    if array.ndim > 1 and array.shape[1] > 1:
        return pa.FixedSizeListArray.from_arrays(_from_numpy(array.reshape(-1, *array.shape[2:])), array.shape[1])
    if array.ndim > 1:
        return _from_numpy(array[:, 0])
    if array.dtype.names:
        return pa.StructArray.from_arrays([_from_numpy(array[name]) for name in array.dtype.names], array.dtype.names)
    return pa.array(array.astype(array.dtype.newbyteorder("=")), pa.string() if array.dtype.kind == "S" else None)


def open_statistical(database: Database, file: File, encoding: str | None, is_stacked: bool) -> OpenFile:
    """SPSS, Stata and SAS. pyreadstat gives None for a value that the file declares missing."""
    import pyreadstat

    reader = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS XPORT": "read_xport"}[file.format]
    if encoding and is_stacked:
        # The encoding is meant for the other files, if this one says that it is UTF-8.
        with suppress(UnicodeError, pyreadstat.ReadstatError):
            own = getattr(pyreadstat, reader)(file.path, metadataonly=True, output_format="dict")[1].file_encoding
            encoding = None if own == "UTF-8" or _STATA_IN_UTF8.match(file.start()) else encoding

    def load(**options: Any) -> Any:
        """The cells by the names of their columns, and what the file says about those."""
        with refusing_damage(file):
            if file.format == "SAS XPORT" and file.path.stat().st_size % 80:
                raise EOFError("its records of 80 bytes are incomplete")
            try:
                return getattr(pyreadstat, reader)(file.path, encoding=encoding, output_format="dict", **options)
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                if encoding and "unsupported character set" in str(error):
                    raise refusal("files.unknown-encoding", given=file.encoding_option(encoding)) from error
                if isinstance(error, UnicodeError) or "Unable to convert string" in str(error):
                    raise wrong_encoding(file, encoding, file.name) from error
                raise

    _, facts = load(metadataonly=True, **({"user_missing": True} if file.format == "SPSS" else {}))
    header, labels, declared = facts.column_names, facts.variable_value_labels, {}
    for at, name in enumerate(header):
        ranges = [(it["lo"], it["hi"]) for it in facts.missing_ranges.get(name, ())]
        if file.format == "Stata":
            # Its missing values are .a to .z, whose labels have a letter for their code.
            ranges = [(code, code) for code in labels.get(name, ()) if isinstance(code, str)]
        declared[at] = Notation(value_labels=labels.get(name, {}), missing_ranges=tuple(ranges))

    def type_of(at: int) -> pa.DataType:
        """Dates are stored as numbers, so only a value tells the type. Without one the column is text."""
        name = header[at]
        cells = [it for it in load(usecols=[name], row_limit=HEAD_ROWS)[0][name] if it is not None]
        kind = pa.array(cells[:1] or list(labels.get(name, ()))[:1] or [""]).type
        return pa.float32() if facts.readstat_variable_types[name] == "float" and kind == pa.float64() else kind

    def batches(positions: list[int], rows: int) -> _Batches:
        names = [header[at] for at in positions]
        rows = _READSTAT_CELLS // sum(1 + facts.variable_storage_width[name] // 64 for name in names)
        for start in itertools.count(0, rows):
            cells, _ = load(usecols=names, row_offset=start, row_limit=rows)
            yield [pa.array(cells[name]) for name in names]
            if len(cells[names[0]]) < rows:
                return

    def first_rows() -> Iterator[Sequence[object]]:
        cells, _ = load(row_limit=HEAD_ROWS)
        texts = {name: cast(pa.array(cells[name]), TEXT).to_pylist() for name in header}
        return zip(*(map(labels.get(name, {}).get, cells[name], texts[name]) for name in header), strict=True)

    return _open(database, file, header, type_of, batches, declared)._replace(first_rows=first_rows)


def _open(
    database: Database,
    file: File,
    header: Sequence[str],
    type_of: Callable[[int], pa.DataType],
    batches: Callable[[list[int], int], _Batches],
    declared: Mapping[int, Notation] = {},
    zone: str | None = None,
) -> OpenFile:
    """`batches` gives the columns at some positions, about so many rows at a time. A `zone` is that of all instants."""
    ways = _WAYS | {"text": partial(in_cells, database)}

    def describe(reference: Reference) -> tuple[pa.DataType, Stored]:
        whole = type_of(reference.position)
        _, kind = follow(reference, None, whole, dict.fromkeys(ways, lambda *_: None))
        if zone and pa.types.is_timestamp(kind) and (kind.tz or kind.unit == "s"):
            kind = pa.timestamp("us" if kind.unit == "s" else kind.unit, zone)
        kind = pa.int64() if pa.types.is_duration(kind) else kind
        notation = declared.get(reference.position, Notation(is_float16=kind == pa.float16()))
        if getattr(whole, "ordered", False):
            for (array,) in itertools.islice(batches([reference.position], 1), 1):
                notation = notation._replace(order=tuple(getattr(array, "dictionary", array[:0]).to_pylist()))
        is_number = re.fullmatch(r"bool|u?int\d+|(half)?float|double|decimal\d+\(\d+, [1-9]\d*\)", str(kind))
        own = pa.float32() if notation.is_float16 else kind if is_number else TEXT
        return kind, Stored(own, notation, not reference.steps and bool(is_number or _casts_to_text(kind)))

    def read(references: Sequence[Reference]) -> Body:
        with refusing_damage(file):
            described = {reference: describe(reference) for reference in references}
        positions = sorted({reference.position for reference in references}) or [0]
        has_text = any(it.steps or str(kind) in TEXT_TYPES for it, (kind, _) in described.items())

        def converted(arrays: Sequence[pa.Array]) -> Iterator[pa.Array]:
            for reference, (kind, stored) in described.items():
                whole = arrays[positions.index(reference.position)]
                whole.validate(full=True)
                whole = whole.cast(storage(whole.type)) if reference.steps else whole
                array = follow(reference, whole, whole.type, ways)[0]
                if reference.only_days and pa.types.is_timestamp(kind):
                    # Writing out every instant would take longer than the analysis.
                    array, kind = pc.local_timestamp(array.cast(kind)).cast(pa.date32(), safe=False), pa.date32()
                yield _as_text(database, array, kind) if stored.type == TEXT else array.cast(kind).cast(stored.type)
            yield arrays[0]

        def rows() -> _Batches:
            return (list(converted(it)) for it in batches(positions, ROWS_OF_LONG_TEXT if has_text else ROWS_AT_ONCE))

        return Body({reference: stored for reference, (_, stored) in described.items()}, rows, place)

    def place(row: int) -> Message:
        return Message("files.row", file=file.name, row=row + 1)

    def shown(array: pa.Array) -> list[Any]:
        if storage(array.type).num_fields:
            return [it and json.loads(it) for it in in_duckdb(database, array, "to_json(c)").to_pylist()]
        return list(_as_text(database, array, storage(array.type)).to_pylist())

    def first_rows() -> list[Sequence[object]]:
        columns = ([shown(it[:HEAD_ROWS]) for it in arrays] for arrays in batches(list(range(len(header))), HEAD_ROWS))
        with refusing_damage(file):
            return list(itertools.islice((row for cells in columns for row in zip(*cells, strict=True)), HEAD_ROWS))

    def may_nest(at: int) -> bool:
        kind = storage(type_of(at))
        return bool(kind.num_fields) or str(kind) in TEXT_TYPES

    return OpenFile(file, header, read, first_rows, may_nest)


def _casts_to_text(kind: pa.DataType) -> bool:
    """Whether Arrow writes this type as a person would. DuckDB writes the others, such as times, bytes and UUIDs."""
    return bool(re.match(r"null|(large_)?string|date|decimal|(half)?float|double", str(kind)))


def _as_text(database: Database, array: pa.Array, kind: pa.DataType) -> pa.Array:
    """An instant is written as its writer saw it, such as 2025-03-01 08:00:00+09."""
    if _casts_to_text(kind) or pa.types.is_integer(kind):
        return cast(array.cast(storage(array.type)), TEXT)
    if not pa.types.is_timestamp(kind):
        return in_duckdb(database, array, "c::VARCHAR")
    if offset := re.fullmatch(r"([+-])([0-9]{2}):?([0-9]{2})", kind.tz or ""):
        # DuckDB 1.5 takes no offset for a zone.
        sign, hours, minutes = offset.groups()
        shift = pa.scalar(3600 * int(sign + hours) + 60 * int(sign + minutes), pa.duration("s"))
        local = pc.add(array.cast(pa.timestamp(kind.unit)), shift)
        return in_duckdb(database, local, f"c::VARCHAR || '{sign}{hours}:{minutes}'".replace(":00'", "'"))
    database.connection.execute(f"SET TimeZone = {literal(kind.tz or 'UTC')}")
    return in_duckdb(database, array.cast(kind), "c::VARCHAR")


def _item(lists: pa.Array, at: Any) -> pa.Array:
    """The item at one position of each list, or at a position for each."""
    lengths = to_numpy(pc.list_value_length(lists)).astype(np.int64)
    positions = to_arrow(np.cumsum(lengths) - lengths + at)
    return lists.flatten().take(pc.if_else(to_arrow(at < lengths), positions, pa.nulls(len(lists), pa.int64())))


def _vector_item(vectors: pa.Array, at: int) -> pa.Array:
    form, size, indices, values = vectors.flatten()
    lengths, found = to_numpy(pc.list_value_length(indices)), np.flatnonzero(to_numpy(indices.flatten()) == at)
    rows = np.cumsum(lengths).searchsorted(found, "right")
    positions = np.where(to_numpy(form) == 1, at, np.iinfo(np.int32).max)
    positions[rows] = found - (np.cumsum(lengths) - lengths)[rows]
    items = _item(values, positions)
    return pc.if_else(to_arrow(at < to_numpy(size)), items.fill_null(0), items)


_WAYS: dict[str, Callable[[Any, Any], Any]] = {
    "vector": _vector_item,
    "struct": lambda array, field: pc.struct_field(array, [field[0]]),
    "map": lambda array, key: pc.map_lookup(array.cast(pa.map_(pa.string(), array.type.item_type)), key, "first"),
    "list": _item,
}
