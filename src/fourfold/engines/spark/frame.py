"""A Spark DataFrame as a source."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions, types

from fourfold.core.errors import refusal
from fourfold.data.limits import ANY_SIGN
from fourfold.data.roles import Field
from fourfold.engines.spark.columns import named_columns
from fourfold.engines.spark.jobs import Jobs, without_pandas_warning
from fourfold.engines.spark.source import Distributed, pack
from fourfold.engines.spark.workers import blocks_from
from fourfold.wording import Message

_NATIVE = (types.BooleanType, types.IntegralType, types.FloatType, types.DoubleType)
_LONG_DIGITS = 18
_DOUBLE_DIGITS = 15


def from_frame(
    jobs: Jobs, typed: DataFrame, fields: Sequence[Field], from_file: bool, locate: Callable[[int, int], Message]
) -> Distributed:
    """The frame has one column for each field, as `typed_columns` gives them."""
    with without_pandas_warning():
        blobs = typed.mapInArrow(partial(_blobs, fields, jobs.partition_rows), "blob binary")
    return Distributed(jobs, blobs.rdd.map(lambda row: pickle.loads(row[0])), from_file, locate)


def typed_columns(frame: DataFrame, fields: Sequence[Field], columns: Sequence[Any]) -> DataFrame:
    """The column `c{i}` for field i, in a type that the workers can read."""
    for field, column in zip(fields, columns, strict=True):
        if not isinstance(column, str | int):
            raise refusal("engines.values-beside-frame", column=field.name)
    renamed = named_columns(frame, columns)
    typed = (_typed(renamed, f"k{at}", field) for at, field in enumerate(fields))
    return renamed.select(*(column.alias(f"c{at}") for at, column in enumerate(typed)))


def _typed(frame: DataFrame, name: str, field: Field) -> Column:
    column, kind = frame[name], frame.schema[name].dataType
    if isinstance(kind, _NATIVE):
        return column
    if isinstance(kind, types.DecimalType):
        return _from_decimal(frame, column, kind, field)
    if isinstance(kind, types.NullType):
        return column.cast("double")
    if field.is_numeric and isinstance(kind, types.StringType):
        # The workers read numbers that are text because of a word for a missing value, or a result such as <0.1.
        words = column.isin([word for word in field.missing if isinstance(word, str)])
        if not frame.where(words | column.rlike(ANY_SIGN) if field.role == "score" else words).isEmpty():
            return column
    if field.is_numeric:
        raise refusal("engines.not-numeric", column=field.name, kind=kind.simpleString())
    return column if isinstance(kind, types.BinaryType) else column.cast("string")


def _from_decimal(frame: DataFrame, column: Column, kind: types.DecimalType, field: Field) -> Column:
    if kind.scale == 0 and kind.precision <= _LONG_DIGITS:
        return column.cast("long")
    if not field.is_numeric:
        return column
    double = column.cast("double")
    if kind.precision > _DOUBLE_DIGITS:
        merged = frame.groupBy(double).agg((functions.min(column) < functions.max(column)).alias("merged"))
        if not merged.where("merged").isEmpty():
            raise refusal("input.merged-numbers", column=field.name)
    return double


def _blobs(fields: Sequence[Field], block_rows: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for packed in pack(blocks_from(fields, block_rows, batches)):
        yield pa.record_batch({"blob": pa.array([pickle.dumps(packed)], pa.binary())})
