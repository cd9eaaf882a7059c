"""What runs on Spark's workers, which have PyArrow but need not have DuckDB."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.core.errors import InputError, refusal
from fourfold.data.roles import Block
from fourfold.engines.disk.spill import read_block
from fourfold.io.staging import Derive
from fourfold.wording import Message


def pickled_results(
    work: Callable[[pa.RecordBatch], Any], rows: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """What `work` makes of each batch of so many rows, or the `InputError` that it raises."""
    for batch in rebatched(rows, batches):
        try:
            result = work(batch)
        except InputError as error:
            result = error
        yield pa.record_batch({"pickle": pa.array([pickle.dumps(result, protocol=5)], pa.binary())})


def with_derived(derive: Derive, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        derived = derive(batch)
        yield pa.record_batch([*batch.columns, *derived.values()], [*batch.schema.names, *derived])


def rebatched(rows: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    waiting, length = [], 0
    for batch in batches:
        waiting.append(batch)
        length += len(batch)
        while length >= rows:
            table = pa.Table.from_batches(waiting)
            yield from table[:rows].combine_chunks().to_batches()
            waiting, length = table[rows:].to_batches(), length - rows
    if length:
        yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()


class RowGroup(NamedTuple):
    """A row group of a Parquet file."""

    name: str | Message
    path: Path
    group: int
    rows: int
    columns: Sequence[tuple[str | None, str | None]]
    """For each field, either a column's name or the value that the file's folder gives to all its rows."""


def read_row_groups(schema: pa.Schema, row_groups: Iterable[RowGroup]) -> Iterator[pa.RecordBatch]:
    file, path = None, None
    for row_group in row_groups:
        names = list({name for name, _ in row_group.columns if name is not None})
        try:
            if file is None or row_group.path != path:
                file, path = pq.ParquetFile(row_group.path), row_group.path
            for batch in file.iter_batches(row_groups=[row_group.group], columns=names, use_threads=False):
                columns = (pa.repeat(it, len(batch)) if name is None else batch[name] for name, it in row_group.columns)
                yield pa.record_batch(list(columns), names=schema.names).cast(schema)
        except (FileNotFoundError, PermissionError) as error:
            raise refusal("engines.file-unreachable", file=row_group.name) from error
        except (OSError, pa.ArrowException) as error:
            detail = str(error).partition("\n")[0][:200]
            raise refusal("files.corrupt", file=row_group.name, kind="Parquet", detail=detail) from error


def read_spooled(paths: Iterable[Path]) -> Iterator[Block]:
    for path in paths:
        try:
            yield read_block(path)
        except (FileNotFoundError, PermissionError) as error:
            raise refusal("engines.folder-unreachable", folder=str(path.parents[2])) from error
