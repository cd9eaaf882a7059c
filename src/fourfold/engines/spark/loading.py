"""The ways onto Spark. The session and all that is cached on it last as long as the stack."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from fourfold.core.errors import refusal
from fourfold.core.threads import blocks
from fourfold.data.roles import Request
from fourfold.data.rows import Rows
from fourfold.data.selection import Selection
from fourfold.data.tables import Wanted
from fourfold.data.where import Rule
from fourfold.engines.disk.spill import Spooled
from fourfold.engines.opened import OpenSource
from fourfold.engines.select import Selected
from fourfold.engines.spark.columns import read_parquet
from fourfold.engines.spark.dataset import OnSpark
from fourfold.engines.spark.files import from_parquet, from_spooled, plain_schema
from fourfold.engines.spark.frame import from_frame, typed_columns
from fourfold.engines.spark.jobs import explaining, running_on
from fourfold.engines.spark.session import session_for
from fourfold.engines.spark.staging import SparkSql, from_file, from_memory, similar_clusters, stage
from fourfold.io.opening import Files
from fourfold.io.table import Table


def session_with(stack: ExitStack, tables: Sequence[Wanted], urls: Sequence[bool], master: str | None) -> SparkSession:
    """The session of the user's frames, or else one on `master`. It opens each table that is an address, as Parquet."""
    frames = [table.data for table in tables if isinstance(table.data, DataFrame)]
    if any(frame.isStreaming for frame in frames):
        raise refusal("engines.streaming")
    session = frames[0].sparkSession if frames else stack.enter_context(session_for(master))
    stack.enter_context(explaining())
    for table in (table for table, is_url in zip(tables, urls, strict=True) if is_url):
        table.data = read_parquet(session, [table.data] if isinstance(table.data, str) else table.data)
        table.from_address = True
    return session


def open_frames(
    stack: ExitStack,
    session: SparkSession,
    tables: Sequence[Wanted],
    files: Sequence[Files | None],
    rules: Sequence[Rule],
    request: Request,
) -> OpenSource:
    """Tables of which one at least is on Spark. The others are sent there."""
    jobs = stack.enter_context(running_on(session.sparkContext, len(request.fields)))
    sql, selected, selection = SparkSql(stack, session), None, Selection()
    frames, places, in_files, paths = [], [], [], list[str]()
    for table, own in zip(tables, files, strict=True):
        read = None if own is None else stack.enter_context(own.table(table.fields, table.columns))
        frame = table.data if isinstance(table.data, DataFrame) else None
        if frame is not None:
            frames.append(typed_columns(frame, table.fields, table.columns))
        else:
            frames.append(from_memory(session, table) if read is None else from_file(session, read))
        places.append(read.locate if read and read.from_file else table.position)
        in_files.append(table.from_address or bool(read and read.from_file))
        paths += read.files if read else ()
    kept = frames[0]
    if rules or tables[0].keys:
        selected = Selected(sql, list(map(partial(stage, sql, rules), tables, frames, in_files, places)), rules)
        selection = selected.account(request.drop_missing)
        kept = session.sql(f"SELECT {', '.join(f'c{at}' for at in range(len(request.fields)))} FROM {selected.kept}")
    locate = selected.locate if selected else lambda row, _: tables[0].position(row)
    source = from_frame(jobs, kept, request.fields, any(in_files), locate)
    similar = tuple(dict.fromkeys((*selection.similar, *similar_clusters(sql, kept, request.fields))))
    checked = partial(source.checked, request)
    return OpenSource(source, request, checked, tuple(paths), (), selection._replace(similar=similar), selected)


def open_files(
    stack: ExitStack, table: Table | None, spool: Callable[[], Spooled], request: Request, master: str | None
) -> OpenSource:
    """The workers read plain Parquet themselves. Anything else DuckDB reads first, into the temporary folder."""
    schema = None if table is None else plain_schema(table)
    spooled = spool() if schema is None else None
    jobs = stack.enter_context(running_on(stack.enter_context(session_for(master)).sparkContext, len(request.fields)))
    if spooled is None:
        assert table is not None
        source = from_parquet(jobs, table, schema)
    else:
        source = from_spooled(jobs, spooled)
        # Spark reads the blocks again if it loses its cache, and their files last only while something refers to them.
        stack.callback(lambda: spooled)
    return OpenSource(source, request, partial(source.checked, request))


def from_rows(stack: ExitStack, rows: Rows, master: str | None) -> OnSpark:
    jobs = stack.enter_context(running_on(stack.enter_context(session_for(master)).sparkContext, len(rows.columns())))
    parts = [rows[part] for part in blocks(len(rows), -(-len(rows) // jobs.partitions(len(rows))))]
    return OnSpark(jobs, jobs.context.parallelize(parts, len(parts)), len(rows))
