"""What runs on the workers to make unchecked blocks, from Arrow batches, Parquet files or spilled blocks."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.core.errors import refusal
from fourfold.data.factorize import factorize
from fourfold.data.ids import digested_ids
from fourfold.data.labels import is_missing, plain_number
from fourfold.data.limits import MOST_LIMITS, as_limit
from fourfold.data.roles import Block, Column, Field, Labels, Numbers
from fourfold.engines.disk.spill import read_block
from fourfold.wording import Message


def blocks_from(fields: Sequence[Field], block_rows: int, batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    """The batches have one column for each field."""
    for table in _tables(block_rows, batches):
        columns = (column.combine_chunks() for column in table.columns)
        yield tuple(map(_keys_or_column, fields, columns))


def _tables(rows: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, length = [], 0
    for batch in batches:
        waiting.append(batch)
        length += len(batch)
        while length >= rows:
            table = pa.Table.from_batches(waiting)
            yield table[:rows]
            waiting, length = table[rows:].to_batches(), length - rows
    if length:
        yield pa.Table.from_batches(waiting)


def _keys_or_column(field: Field, array: pa.Array) -> Column:
    """Whole numbers serve as the keys of ids. Other ids are digested."""
    if not field.is_id:
        return column_of(field, array)
    column = column_of(field._replace(role="feature"), array)
    return column if pa.types.is_integer(array.type) and not field.missing else digested_ids(field, column)


def column_of(field: Field, array: pa.Array) -> Column:
    if not pa.types.is_primitive(array.type):
        encoded = array.dictionary_encode(null_encoding="encode")
        labels = Labels(encoded.indices.to_numpy(), encoded.dictionary.to_pylist())
        return _laboratory_results(field, labels) if field.is_numeric else labels
    missing = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    values = (array if missing is None else array.fill_null(pa.scalar(0).cast(array.type))).to_numpy(
        zero_copy_only=False
    )
    return Numbers(values, missing) if field.keeps_numbers else factorize(values, missing)


def _laboratory_results(field: Field, texts: Labels) -> Numbers:
    results = texts.values if field.role == "score" else ()
    limits = {text: limit for text in results if text not in field.missing and (limit := as_limit(text))}
    values = []
    for text in texts.values:
        if is_missing(text) or text in field.missing:
            values.append(np.nan)
        elif (value := limits[text].stand_in if text in limits else plain_number(text)) is not None:
            values.append(value)
        else:
            code = "input.not-score" if field.role == "score" else "input.not-number"
            raise refusal(code, column=field.name, value=text, place=Message("engines.frame"))
    return Numbers(np.array(values).take(texts.codes), None, tuple(sorted(set(limits.values()))[:MOST_LIMITS]))


class RowGroup(NamedTuple):
    """A row group of a Parquet file."""

    name: str | Message
    path: Path
    group: int
    rows: int
    columns: Sequence[str | pa.Scalar]
    """For each field, a column's name or the value that the file's folder gives to all its rows."""


def read_row_groups(schema: pa.Schema, row_groups: Iterable[RowGroup]) -> Iterator[pa.RecordBatch]:
    file, path = None, None
    for row_group in row_groups:
        names = list({name for name in row_group.columns if isinstance(name, str)})
        try:
            if file is None or row_group.path != path:
                file, path = pq.ParquetFile(row_group.path), row_group.path
            for batch in file.iter_batches(row_groups=[row_group.group], columns=names, use_threads=False):
                columns = (batch[it] if isinstance(it, str) else pa.repeat(it, len(batch)) for it in row_group.columns)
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
