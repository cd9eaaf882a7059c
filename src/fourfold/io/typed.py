"""Arrow, NumPy, SPSS, Stata, SAS and DuckDB relations. The asked columns are copied to Parquet and read from there."""

import itertools
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.core.errors import refusal
from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import Reference
from fourfold.io.parquet import open_parquet
from fourfold.io.part import HEAD_ROWS, Body, OpenFile
from fourfold.io.unpack import File, refusing_damage, wrong_encoding
from fourfold.wording import Message

_Batches = Callable[[list[int]], Iterable[Sequence[Any]]]
"""Given the positions of some columns, it gives their Arrow arrays for some rows at a time."""

_BATCH_ROWS = 1 << 16
_READSTAT_CELLS = 2_000_000
"""pyreadstat makes a Python object of each cell, and passes over all earlier rows to get to a batch."""
_TYPES_AS_TEXT = ("hugeint", "uhugeint", "bignum", "interval", "bit")
"""DuckDB's types that Arrow or Parquet lacks."""


def open_arrow(database: Database, file: File) -> OpenFile:
    """Arrow's file format, which is Feather, or its stream format, in which Hugging Face's datasets are saved."""
    opener = pa.ipc.open_file if file.start().startswith(b"ARROW1") else pa.ipc.open_stream
    with refusing_damage(file, pa.ArrowException), pa.OSFile(str(file.path)) as stream:
        header = opener(stream).schema.names

    def batches(positions: list[int], rows: int = 1 << 62) -> Iterator[Sequence[Any]]:
        with pa.OSFile(str(file.path)) as stream:
            reader = opener(stream, options=pa.ipc.IpcReadOptions(included_fields=positions))
            is_stream = opener is pa.ipc.open_stream
            for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                yield batch[:rows].columns
                if (rows := rows - len(batch)) <= 0:
                    return

    def first_rows() -> Iterable[Sequence[object]]:
        return _copy(database, file, list(range(len(header))), partial(batches, rows=HEAD_ROWS)).first_rows()

    return OpenFile(file, header, partial(_read, database, file, batches), first_rows)


def open_relation(database: Database, relation: duckdb.DuckDBPyRelation) -> OpenFile:
    """The relation runs once, on its own connection, whose time zone its timestamps keep."""
    file = File(Message("files.relation"), database.new_file(), format="relation")

    def batches(positions: list[int]) -> Iterator[Sequence[Any]]:
        cells = (f"#{at + 1}{'::VARCHAR' * (relation.types[at].id in _TYPES_AS_TEXT)} AS c{at}" for at in positions)
        for batch in relation.project(", ".join(cells)).to_arrow_reader(_BATCH_ROWS):
            yield batch.columns

    return OpenFile(file, relation.columns, partial(_read, database, file, batches), list)


def open_numpy(database: Database, file: File, allowance: int) -> OpenFile:
    """Each array of an .npz file is a column, and one of several dimensions has a list in each row."""
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
    header = [member.filename.removesuffix(".npy") for member in members]

    def load(at: int) -> Any:
        """The array, or None if it is pickled."""
        if members[at].file_size > allowance:
            raise refusal("files.array-memory", file=file.name, column=header[at], limit=allowance // 10**6)
        with refusing_damage(file, MemoryError), np.load(file.path, allow_pickle=False) as arrays:
            try:
                return np.atleast_1d(arrays[header[at]])
            except ValueError as error:
                if "allow_pickle" in str(error):
                    return None
                raise

    def batches(positions: list[int]) -> Iterator[Sequence[Any]]:
        arrays = {header[at]: load(at) for at in positions}
        if pickled := [name for name, array in arrays.items() if array is None]:
            raise refusal("files.pickled-array", file=file.name, column=pickled[0])
        if len(lengths := {len(array): name for name, array in arrays.items()}) > 1:
            raise refusal("files.array-lengths", file=file.name, arrays=[f"{it} ({n:,})" for n, it in lengths.items()])
        for start in range(0, max(lengths), _BATCH_ROWS):
            yield [_from_numpy(array[start : start + _BATCH_ROWS]) for array in arrays.values()]

    def first_rows() -> Iterable[Sequence[object]]:
        arrays = map(load, range(len(header)))
        return itertools.zip_longest(*([] if array is None else array[:HEAD_ROWS].tolist() for array in arrays))

    return OpenFile(file, header, partial(_read, database, file, batches), first_rows)


def open_statistical(database: Database, file: File, encoding: str | None) -> OpenFile:
    """SPSS, Stata and SAS. pyreadstat gives None for a value that the file declares missing."""
    import pyreadstat

    reader = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS XPORT": "read_xport"}[file.format]

    def load(**options: Any) -> Any:
        """The cells by the names of their columns, and what the file says about those."""
        with refusing_damage(file, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError):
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

    def as_array(name: str, cells: list[Any]) -> pa.Array:
        array = pa.array(cells)
        is_float32 = facts.readstat_variable_types[name] == "float" and pa.types.is_floating(array.type)
        return array.cast(pa.float32()) if is_float32 else array

    def batches(positions: list[int]) -> Iterator[Sequence[Any]]:
        names, rows = [header[at] for at in positions], _READSTAT_CELLS // len(positions)
        for start in itertools.count(0, rows):
            cells, _ = load(usecols=names, row_offset=start, row_limit=rows)
            yield [as_array(name, cells[name]) for name in names]
            if len(cells[names[0]]) < rows:
                return

    def first_rows() -> Iterable[Sequence[object]]:
        cells, _ = load(row_limit=HEAD_ROWS)
        texts = {name: as_array(name, cells[name]).cast(pa.string()).to_pylist() for name in header}
        return zip(*(map(labels.get(name, {}).get, cells[name], texts[name]) for name in header), strict=True)

    return OpenFile(file, header, partial(_read, database, file, batches, declared=declared), first_rows)


def _read(
    database: Database,
    file: File,
    batches: _Batches,
    references: Sequence[Reference],
    declared: Mapping[int, Notation] | None = None,
) -> Body:
    positions = sorted({reference.position for reference in references}) or [0]
    copy = _copy(database, file, positions, batches)
    body = copy.read([reference._replace(position=positions.index(reference.position)) for reference in references])
    if declared:
        columns = {name: body.scan.columns[name]._replace(declared=declared[at]) for name, at, _ in references}
        return body._replace(scan=body.scan._replace(columns=columns))
    return body


def _copy(database: Database, file: File, positions: list[int], batches: _Batches) -> OpenFile:
    """A Parquet file in the types of the first batch. A column that has no value there becomes text."""
    copy, names = file._replace(path=database.new_file()), list(map(str, range(len(positions))))
    with refusing_damage(file, pa.ArrowException):
        others = iter(batches(positions))
        first = next(others, None) or [pa.nulls(0)] * len(names)
        kinds = (pa.string() if pa.types.is_null(column.type) else column.type for column in first)
        with pq.ParquetWriter(copy.path, pa.schema(zip(names, kinds, strict=True)), compression="none") as writer:
            for columns in itertools.chain([first], others):
                writer.write_table(pa.table(columns, names).cast(writer.schema), _BATCH_ROWS)
    return open_parquet(database, copy)


def _from_numpy(array: Any) -> pa.Array:
    if array.ndim > 1 and array.shape[1] > 1:
        return pa.FixedSizeListArray.from_arrays(_from_numpy(array.reshape(-1, *array.shape[2:])), array.shape[1])
    if array.ndim > 1:
        return _from_numpy(array[:, 0])
    if array.dtype.names:
        return pa.StructArray.from_arrays([_from_numpy(array[name]) for name in array.dtype.names], array.dtype.names)
    return pa.array(array.astype(array.dtype.newbyteorder("=")), pa.string() if array.dtype.kind == "S" else None)
