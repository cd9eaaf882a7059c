"""Prepare tables on Spark, so that `select` can join and filter them there."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.sql import DataFrame, SparkSession, functions, types

from fourfold.core.errors import refusal
from fourfold.data.ids import folded, texts
from fourfold.data.labels import is_missing, spell
from fourfold.data.roles import Column, Field, Labels, Numbers
from fourfold.data.selection import Similar
from fourfold.data.tables import Wanted
from fourfold.data.where import Notation, Rule, outcomes
from fourfold.engines.select import Staged, similar_ids
from fourfold.engines.spark.frame import typed_columns
from fourfold.engines.spark.jobs import without_pandas_warning
from fourfold.engines.spark.workers import column_of
from fourfold.io.arrays import from_arrays
from fourfold.io.frames import frame_columns
from fourfold.wording import Message

if TYPE_CHECKING:
    from fourfold.io.table import Table

_ROW_BITS = 33
"""`monotonically_increasing_id` has the row's number within its partition in so many low bits."""


class SparkSql:
    """An `Sql` whose sources are temporary views. They and their caches last as long as the stack."""

    def __init__(self, stack: ExitStack, session: SparkSession) -> None:
        self.stack, self.session = stack, session

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.session.sql(query).collect()]

    def stored(self, query: str) -> str:
        return self.view(self.session.sql(query).persist())

    def numbered(self, source: str) -> str:
        return self.view(with_numbers(self.session.sql(f"SELECT * FROM {source}")))

    def view(self, frame: DataFrame) -> str:
        name = f"fourfold_{uuid.uuid4().hex}"
        frame.createTempView(name)
        self.stack.callback(self._drop, name)
        return name

    def _drop(self, name: str) -> None:
        # Dropping a view releases its cache. A session that has stopped has neither.
        with suppress(Py4JError):
            self.session.catalog.dropTempView(name)


def with_numbers(cached: DataFrame) -> DataFrame:
    """The frame with its rows numbered from 0 in the column `n`. It is read twice, so it must not change."""
    marked = cached.withColumn("n", functions.monotonically_increasing_id())
    partition = functions.shiftright("n", _ROW_BITS)
    sizes = {row[0]: row[1] for row in marked.groupBy(partition).count().collect()}
    starts = list(itertools.accumulate((sizes.get(number, 0) for number in range(max(sizes, default=0))), initial=0))
    start = functions.get(functions.lit(starts).cast("array<bigint>"), partition.cast("int"))
    return marked.withColumn("n", marked["n"].bitwiseAND((1 << _ROW_BITS) - 1) + start)


def stage(
    sql: SparkSql,
    rules: Sequence[Rule],
    wanted: Wanted,
    frame: DataFrame,
    from_file: bool,
    place: Callable[[int], Message],
) -> Staged:
    """`frame` has the wanted columns, as `typed_columns` gives them."""
    own = {position: (at, rules[position]) for position, at in wanted.rules.items()}
    decided = _with_keys_and_outcomes(frame, wanted.fields, wanted.keys, own, from_file).persist()
    sql.view(decided)
    source = sql.view(with_numbers(decided))
    return Staged(wanted, source, source, place)


def similar_clusters(sql: SparkSql, frame: DataFrame, fields: Sequence[Field]) -> list[Similar]:
    found = []
    for at, field in enumerate(fields):
        if field.is_id and isinstance(frame.schema[at].dataType, types.StringType):
            ids = _with_keys_and_outcomes(frame.select(f"c{at}").distinct(), [field], [0], {}, False)
            found += similar_ids(sql, field.name, sql.view(ids))
    return found


def from_file(session: SparkSession, table: "Table") -> DataFrame:
    """A table that DuckDB reads by the rules for files, and hands over as Parquet in the temporary folder."""
    path = table.database.new_file()
    view, columns = table.view, [f"c{at}" for at in range(len(table.fields))]
    for at, limits in table.limits.items():
        # Only as text can a result such as <0.1 be told from a measured one.
        cases = "".join(f"WHEN {table.database.bind(limit.stand_in)} THEN '{limit}' " for limit in limits)
        columns[at] = f"CASE c{at} {cases} ELSE c{at}::VARCHAR END AS c{at}" if limits else columns[at]
    numbered = f"SELECT {', '.join(columns)}, row_number() OVER () AS n FROM {view}"
    table.database.connection.execute(f"COPY ({numbered}) TO ? (FORMAT parquet)", [str(path)])
    return _typed(session.read.parquet(path.as_uri()).orderBy("n"), table.fields)


def from_memory(session: SparkSession, wanted: Wanted) -> DataFrame:
    block = from_arrays(wanted.fields, frame_columns(wanted.data, wanted.columns)).block
    for field, column in zip(wanted.fields, block, strict=True):
        if field.role == "score" and not field.grades and isinstance(column, Labels):
            raise refusal("input.order-on-spark", column=field.name)
    with without_pandas_warning():
        frame = session.createDataFrame(pa.table({f"c{at}": _in_arrow(column) for at, column in enumerate(block)}))
    return _typed(frame, wanted.fields)


def _typed(frame: DataFrame, fields: Sequence[Field]) -> DataFrame:
    return typed_columns(frame, fields, [f"c{at}" for at in range(len(fields))])


def _in_arrow(column: Column) -> pa.Array:
    if isinstance(column, Numbers):
        array = pa.array(column.values, mask=column.missing)
        if column.limits:
            texts = {limit.stand_in: str(limit) for limit in column.limits}
            return pa.array([None if it is None else texts.get(it, repr(it)) for it in array.to_pylist()])
    else:
        labels = [None if is_missing(label) else label for label in column.values]
        if set(map(type, labels)) - {type(None)} not in ({bool}, {int}, {float}):
            labels = [label if label is None or isinstance(label, str) else spell(label) for label in labels]
        array = pa.array(labels).take(column.codes)
    # Spark has no unsigned integers, and no floats of 16 bits.
    if pa.types.is_unsigned_integer(array.type):
        return array.cast(pa.decimal128(20) if array.type == pa.uint64() else pa.int64())
    return array.cast(pa.float32()) if pa.types.is_float16(array.type) else array


def _with_keys_and_outcomes(
    frame: DataFrame,
    fields: Sequence[Field],
    keys: Sequence[int],
    rules: Mapping[int, tuple[int, Rule]],
    from_file: bool,
) -> DataFrame:
    added = [f"key{number} string" for number in range(len(keys))] + ["folded string"] * bool(keys)
    added += [f"o{position} tinyint" for position in rules]
    schema = ", ".join([*(f"{name} {kind}" for name, kind in frame.dtypes), *added])
    with without_pandas_warning():
        return frame.mapInArrow(partial(_add_columns, fields, keys, rules, from_file), schema)


def _add_columns(
    fields: Sequence[Field],
    keys: Sequence[int],
    rules: Mapping[int, tuple[int, Rule]],
    from_file: bool,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """This runs on the workers, so ids and rules mean there just what they mean on one machine."""
    for batch in batches:
        ids = [texts(fields[at], column_of(fields[at], batch.column(at))) for at in keys]
        added = {f"key{number}": pa.array(text, pa.string()).take(codes) for number, (codes, text) in enumerate(ids)}
        for codes, text in ids[:1]:
            added["folded"] = pa.array([it and folded(it) for it in text], pa.string()).take(codes)
        for position, (at, rule) in rules.items():
            notation = Notation(from_file, missing=fields[at].missing)
            added[f"o{position}"] = pa.array(outcomes(rule, column_of(fields[at], batch.column(at)), notation))
        yield pa.record_batch([*batch.columns, *added.values()], [*batch.schema.names, *added])
