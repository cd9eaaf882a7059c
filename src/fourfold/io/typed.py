"""Arrow, NumPy, SPSS, Stata, SAS and DuckDB relations. The asked columns are copied to Parquet and read from there."""

import itertools
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.roles import Notation
from fourfold.engines.database import Database
from fourfold.io.names import find_references
from fourfold.io.parquet import first_rows, select_parquet
from fourfold.io.part import HEAD_ROWS, OpenFile, Part
from fourfold.io.text import encoding_option, wrong_encoding
from fourfold.io.unpack import File, corrupt, refusing_damage
from fourfold.wording import Message

_Read = Callable[[list[int]], Iterable[Sequence[Any]]]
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
        schema = opener(stream).schema

    def read(positions: list[int]) -> Iterator[Sequence[Any]]:
        with pa.OSFile(str(file.path)) as stream:
            reader = opener(stream, options=pa.ipc.IpcReadOptions(included_fields=positions))
            is_stream = opener is pa.ipc.open_stream
            for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                yield batch.columns

    def head() -> Iterator[Sequence[Any]]:
        wanted = HEAD_ROWS
        for columns in read(list(range(len(schema)))):
            yield [column[:wanted] for column in columns]
            if (wanted := wanted - len(columns[0])) <= 0:
                return

    select = partial(_select, database, file, schema.names, read)
    return OpenFile(schema.names, select, lambda: first_rows(database, _copy(database, file, len(schema), head())))


def open_relation(database: Database, relation: duckdb.DuckDBPyRelation) -> OpenFile:
    """The relation runs once, on its own connection, whose time zone its timestamps keep."""
    file = File(Message("files.relation"), database.new_file(), format="relation")

    def read(positions: list[int]) -> Iterator[Sequence[Any]]:
        cells = (f"#{at + 1}{'::VARCHAR' * (relation.types[at].id in _TYPES_AS_TEXT)} AS c{at}" for at in positions)
        for batch in relation.project(", ".join(cells)).to_arrow_reader(_BATCH_ROWS):
            yield batch.columns

    def select(names: Sequence[str]) -> Part:
        part = _select(database, file, relation.columns, read, names)
        return part._replace(place=lambda row: Message("input.position", row=row))

    return OpenFile(relation.columns, select, list)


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

    def read(positions: list[int]) -> Iterator[Sequence[Any]]:
        arrays = {header[at]: load(at) for at in positions}
        if pickled := [name for name, array in arrays.items() if array is None]:
            raise refusal("files.pickled-array", file=file.name, column=pickled[0])
        if len(lengths := {len(array): name for name, array in arrays.items()}) > 1:
            raise refusal("files.array-lengths", file=file.name, arrays=[f"{it} ({n:,})" for n, it in lengths.items()])
        for start in range(0, max(lengths), _BATCH_ROWS):
            yield [_from_numpy(array[start : start + _BATCH_ROWS]) for array in arrays.values()]

    def shown() -> Iterable[Sequence[object]]:
        arrays = map(load, range(len(header)))
        return itertools.zip_longest(*([] if array is None else array[:HEAD_ROWS].tolist() for array in arrays))

    return OpenFile(header, partial(_select, database, file, header, read), shown)


def open_statistical(database: Database, file: File, encoding: str | None) -> OpenFile:
    """SPSS, Stata and SAS. pyreadstat gives None for a value that the file declares missing."""
    import pyreadstat

    reader = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS XPORT": "read_xport"}[file.format]
    if file.format == "SAS XPORT" and file.path.stat().st_size % 80:
        raise corrupt(file, "its records of 80 bytes are incomplete")

    def load(**options: Any) -> tuple[dict[str, list[Any]], Any]:
        with refusing_damage(file, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError):
            try:
                cells, facts = getattr(pyreadstat, reader)(
                    file.path, encoding=encoding, output_format="dict", **options
                )
            except (UnicodeError, pyreadstat.ReadstatError) as error:
                if encoding and "unsupported character set" in str(error):
                    raise refusal("files.unknown-encoding", given=encoding_option(file, encoding)) from error
                if isinstance(error, UnicodeError) or "Unable to convert string" in str(error):
                    raise wrong_encoding(file, encoding, file.name) from error
                raise
        return cells, facts

    _, facts = load(metadataonly=True, **({"user_missing": True} if file.format == "SPSS" else {}))
    header: list[str] = facts.column_names
    labels: dict[str, dict[Any, str]] = facts.variable_value_labels

    def as_array(name: str, cells: list[Any]) -> pa.Array:
        array = pa.array(cells)
        is_float32 = facts.readstat_variable_types[name] == "float" and pa.types.is_floating(array.type)
        return array.cast(pa.float32()) if is_float32 else array

    def read(positions: list[int]) -> Iterator[Sequence[Any]]:
        names, rows = [header[at] for at in positions], _READSTAT_CELLS // len(positions)
        for start in itertools.count(0, rows):
            cells, _ = load(usecols=names, row_offset=start, row_limit=rows)
            yield [as_array(name, cells[name]) for name in names]
            if len(cells[names[0]]) < rows:
                return

    def declared(name: str) -> Notation:
        own, ranges = labels.get(name, {}), [(it["lo"], it["hi"]) for it in facts.missing_ranges.get(name, ())]
        if file.format == "Stata":
            # Its missing values are .a to .z, whose labels have a letter for their code.
            ranges = [(code, code) for code in own if isinstance(code, str)]
        return Notation(value_labels=own, missing_ranges=tuple(ranges))

    def select(names: Sequence[str]) -> Part:
        part = _select(database, file, header, read, names)
        return part._replace(declared=[declared("" if at is None else header[at]) for at, _, _ in part.references])

    def shown() -> Iterable[Sequence[object]]:
        cells, _ = load(row_limit=HEAD_ROWS)
        texts = {name: as_array(name, cells[name]).cast(pa.string()).to_pylist() for name in header}
        return zip(*(map(labels.get(name, {}).get, cells[name], texts[name]) for name in header), strict=True)

    return OpenFile(header, select, shown)


def _select(database: Database, file: File, header: Sequence[str], read: _Read, names: Sequence[str]) -> Part:
    announce("files.reading", file=file.name)
    references = find_references(names, header, Message("files.file", file=file.name), folders=file.folders)
    positions = sorted({at for at, _, _ in references if at is not None}) or [0]
    copy = _copy(database, file, len(positions), read(positions))
    in_copy = [it._replace(position=None if it.position is None else positions.index(it.position)) for it in references]
    return select_parquet(database, copy, names, in_copy)._replace(file=file, header=header, references=references)


def _copy(database: Database, file: File, width: int, batches: Iterable[Sequence[Any]]) -> File:
    """A Parquet file in the types of the first batch. A column that has no value there becomes text."""
    copy, names, batches = file._replace(path=database.new_file()), list(map(str, range(width))), iter(batches)
    with refusing_damage(file, pa.ArrowException):
        first = next(batches, None) or [pa.nulls(0)] * width
        kinds = (pa.string() if pa.types.is_null(column.type) else column.type for column in first)
        with pq.ParquetWriter(copy.path, pa.schema(zip(names, kinds, strict=True)), compression="none") as writer:
            for columns in itertools.chain([first], batches):
                writer.write_table(pa.table(columns, names).cast(writer.schema), _BATCH_ROWS)
    return copy


def _from_numpy(array: Any) -> pa.Array:
    if array.ndim > 1 and array.shape[1] > 1:
        return pa.FixedSizeListArray.from_arrays(_from_numpy(array.reshape(-1, *array.shape[2:])), array.shape[1])
    if array.ndim > 1:
        return _from_numpy(array[:, 0])
    if array.dtype.names:
        return pa.StructArray.from_arrays([_from_numpy(array[name]) for name in array.dtype.names], array.dtype.names)
    return pa.array(array.astype(array.dtype.newbyteorder("=")), pa.string() if array.dtype.kind == "S" else None)
