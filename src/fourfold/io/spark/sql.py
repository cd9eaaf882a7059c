"""Spark as the place where tables are staged, joined and filtered. What is cached there lasts as long as the stack."""

import itertools
import pickle
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession, functions

from fourfold.core.errors import InputError, refusal
from fourfold.engines.spark.jobs import Jobs, without_pandas_warning
from fourfold.io.joined import InputTable
from fourfold.io.spark.columns import literal_path, named_columns
from fourfold.io.spark.workers import pickled_results, with_derived
from fourfold.io.staging import Derive

T = TypeVar("T")

_ROW_BITS = 33
"""`monotonically_increasing_id` has the row's number within its partition in so many low bits."""


class SparkSql:
    """An `Sql` whose sources are temporary views."""

    def __init__(self, stack: ExitStack, session: SparkSession, jobs: Jobs) -> None:
        self.stack, self.session, self.jobs = stack, session, jobs

    def open(self, table: InputTable) -> None:
        for field, column in zip(table.fields, table.columns, strict=True):
            if not isinstance(column, str | int):
                raise refusal("engines.values-beside-frame", column=field.name)
        frame = named_columns(table.data, table.columns, table.from_address)
        table.source, table.is_text = self._view(frame), [it.startswith(("string", "dec")) for _, it in frame.dtypes]

    def from_parquet(self, path: str) -> str:
        """A source with the rows of a local file, in the order of its column `n`."""
        return self._view(self.session.read.parquet(f"file:{literal_path(path)}").orderBy("n").drop("n"))

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.session.sql(query).collect()]

    def results(self, query: str, work: Callable[[pa.RecordBatch], T]) -> "RDD[T | InputError]":
        on_batches = partial(pickled_results, work, self.jobs.partition_rows)
        with without_pandas_warning():
            pickles = self.session.sql(query).mapInArrow(on_batches, "pickle binary")
        return pickles.rdd.map(lambda row: pickle.loads(row[0]))

    def scan(self, query: str, work: Callable[[pa.RecordBatch], T]) -> list[T]:
        found = []
        for result in self.results(query, work).collect():
            if isinstance(result, InputError):
                raise result
            found.append(result)
        return found

    def stored(self, query: str) -> str:
        return self._view(self.session.sql(query).persist())

    def stored_in_order(self, query: str, order: str) -> str:
        return self.stored(f"{query} ORDER BY {order}")

    def numbered(self, source: str) -> str:
        """The source is read twice, so it must not change."""
        marked = self.session.sql(f"SELECT *, monotonically_increasing_id() AS n FROM {source}")
        partition = functions.shiftright("n", _ROW_BITS)
        sizes = {row[0]: row[1] for row in marked.groupBy(partition).count().collect()}
        starts = list(itertools.accumulate((sizes.get(at, 0) for at in range(max(sizes, default=0))), initial=0))
        start = functions.get(functions.lit(starts).cast("array<bigint>"), partition.cast("int"))
        return self._view(marked.withColumn("n", marked["n"].bitwiseAND((1 << _ROW_BITS) - 1) + start))

    def extended(self, source: str, derive: Derive, types: Mapping[str, str]) -> str:
        frame = self.session.sql(f"SELECT * FROM {source}")
        schema = ", ".join(f"{name} {kind}" for name, kind in (*frame.dtypes, *types.items()))
        with without_pandas_warning():
            return self.numbered(self._view(frame.mapInArrow(partial(with_derived, derive), schema).persist()))

    def from_arrow(self, table: pa.Table) -> str:
        with without_pandas_warning():
            return self._view(self.session.createDataFrame(table))

    def _view(self, frame: DataFrame) -> str:
        name = f"fourfold_{uuid.uuid4().hex}"
        frame.createTempView(name)
        self.stack.callback(self._drop, name)
        return name

    def _drop(self, name: str) -> None:
        # Dropping a view releases its cache. A session that has stopped has neither.
        with suppress(Py4JError):
            self.session.catalog.dropTempView(name)
