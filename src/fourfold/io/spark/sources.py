"""The ways onto Spark. The session and all that is cached on it last as long as the stack."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import RDD
from pyspark.sql import DataFrame

from fourfold.core.errors import refusal
from fourfold.core.threads import blocks
from fourfold.data.roles import Block
from fourfold.data.rows import Rows
from fourfold.engines.disk.spill import Spooled
from fourfold.engines.spark.dataset import OnSpark
from fourfold.engines.spark.jobs import Jobs, running_on
from fourfold.engines.spark.session import session_for
from fourfold.engines.spark.source import Packed, pack, packed
from fourfold.io.joined import InputTable
from fourfold.io.paths import is_urls, listed
from fourfold.io.spark.columns import read_parquet
from fourfold.io.spark.sql import SparkSql
from fourfold.io.spark.workers import RowGroup, read_row_groups, read_spooled, rebatched

if TYPE_CHECKING:
    from fourfold.io.raw import RawTable


def spark_for(stack: ExitStack, tables: Sequence[InputTable], master: str | None, columns: int) -> SparkSql:
    """The session of the user's frames, or else one on `master`. It opens each table that is an address, as Parquet."""
    frames = [table.data for table in tables if isinstance(table.data, DataFrame)]
    if any(frame.isStreaming for frame in frames):
        raise refusal("engines.streaming")
    session = frames[0].sparkSession if frames else stack.enter_context(session_for(master))
    jobs = stack.enter_context(running_on(session.sparkContext, columns))
    for table in tables:
        if is_urls(table.data):
            table.data, table.from_address = read_parquet(session, listed(table.data)), True
    return SparkSql(stack, session, jobs)


def from_query(sql: SparkSql, query: str, read: Callable[[pa.RecordBatch], Block]) -> RDD[Packed]:
    return sql.results(query, lambda batch: packed(read(batch)))


def from_row_groups(
    jobs: Jobs, raw: "RawTable", schema: pa.Schema, read: Callable[[pa.RecordBatch], Block]
) -> RDD[Packed]:
    """The workers read plain Parquet files themselves."""
    row_groups = [
        RowGroup(name, path, group, metadata.row_group(group).num_rows, columns)
        for name, path, columns in raw.plain_parquet() or ()
        if (metadata := pq.read_metadata(path)).num_rows
        for group in range(metadata.num_row_groups)
    ]
    rows = sum(row_group.rows for row_group in row_groups)
    starts = np.cumsum([0, *(row_group.rows for row_group in row_groups)])[:-1]
    count = max(1, jobs.partitions(rows))
    cuts = np.unique([*np.searchsorted(starts, np.arange(count) * rows / count), len(row_groups)]).tolist()
    shares, batches = (
        [row_groups[start:stop] for start, stop in pairwise(cuts)],
        partial(rebatched, jobs.partition_rows),
    )
    work = jobs.context.parallelize(shares, max(1, len(shares)))
    return work.flatMap(lambda share: pack(map(read, batches(read_row_groups(schema, share)))))


def from_spooled(stack: ExitStack, jobs: Jobs, spooled: Spooled) -> RDD[Packed]:
    """The workers read the blocks from the temporary folder."""
    # Spark reads the blocks again if it loses its cache, and their files last only while something refers to them.
    stack.callback(lambda: spooled)
    paths = spooled.store.paths
    work = jobs.context.parallelize(paths, max(1, min(len(paths), jobs.partitions(spooled.length))))
    return work.mapPartitions(lambda share: pack(read_spooled(share)))


def from_rows(jobs: Jobs, rows: Rows) -> OnSpark:
    parts = [rows[part] for part in blocks(len(rows), -(-len(rows) // jobs.partitions(len(rows))))]
    return OnSpark(jobs, jobs.context.parallelize(parts, len(parts)), len(rows))
