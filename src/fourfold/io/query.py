"""Open tables in DuckDB or on Spark, and hand the typed rows of one query to memory, to disk or to Spark."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from fourfold.core.progress import announce
from fourfold.data.account import Selection, Similar
from fourfold.data.coercion import refuse_unused_order
from fourfold.data.dataset import Dataset
from fourfold.data.roles import KINDS, Block, Field, Labels, Locate, Request, Source
from fourfold.data.rules import check
from fourfold.data.schema import Loaded, Schema, encode
from fourfold.data.where import Rule
from fourfold.engines.budget import allot
from fourfold.engines.database import Database
from fourfold.engines.disk import dataset as disk
from fourfold.engines.disk.spill import SpillStore, Spooled
from fourfold.engines.memory import InMemory
from fourfold.io.access import Access, OpenSource
from fourfold.io.arrays import Arrays, stored_columns, with_numbered_ids
from fourfold.io.duck import DuckSql
from fourfold.io.frames import frame_columns
from fourfold.io.joined import InputTable, is_spark_frame
from fourfold.io.opening import Files
from fourfold.io.raw import RawTable
from fourfold.io.select import Selected, similar_ids
from fourfold.io.staging import BlockReader, Sql, stage, staged_ids, survey_table

if TYPE_CHECKING:
    from fourfold.engines.spark.source import Distributed
    from fourfold.io.spark.sql import SparkSql


class _Query(NamedTuple):
    """The kept rows, with a column for each field of the request."""

    sql: Sql
    text: str
    reader: BlockReader
    locate: Locate
    texts: list[int]
    """The positions of the clusters that are text."""
    selected: Selected | None

    def similar_clusters(self) -> list[Similar]:
        """For rows that are never in memory together."""
        found = []
        for position in self.texts:
            field = self.reader.fields[position]
            reader = self.selected.reader([position]) if self.selected else BlockReader([field])
            ids = staged_ids(self.sql, reader, f"SELECT c{position} FROM ({self.text})")
            found += similar_ids(self.sql, field.name, [ids])
        return found


def open_tables(
    stack: ExitStack,
    database: Database,
    spark: "SparkSql | None",
    tables: Sequence[tuple[InputTable, Files | None]],
    request: Request,
    rules: Sequence[Rule],
    access: Access,
) -> OpenSource:
    """If a table is on Spark, `spark` joins and filters them all."""
    duck = DuckSql(database, allot(database, access.memory_limit, _columns_needed(request)))
    raws = [stack.enter_context(files.read(it.fields, it.columns)) if files else None for it, files in tables]
    from_file = any(table.from_address for table, _ in tables) or any(raw and raw.from_file for raw in raws)
    for (table, _), raw in zip(tables, raws, strict=True):
        table.fields = [it._replace(notation=it.notation._replace(from_file=from_file)) for it in table.fields]
        _open_table(duck, spark, table, raw, rules)
    query = _select(spark or duck, [table for table, _ in tables], request, rules, access)
    selection = query.selected.account(request.drop_missing) if query.selected else Selection()
    refuse_unused_order(request.fields, query.reader.fields)
    request = request._replace(fields=tuple(query.reader.fields))

    (rows,) = (0,) if spark else database.first(f"SELECT count(*) FROM ({query.text})")
    # Data frames are in memory already, so the limit is no reason to move them.
    if not spark and (not any(raws) or (access.engine == "auto" and duck.budget.holds(rows, duck.text_bytes))):
        block, similar = with_numbered_ids(request.fields, query.reader.typed(duck.whole(query.text)))
        source: Source = Arrays(block, query.locate)
        dataset: Callable[[Schema], Dataset] = partial(_in_memory, block)
    elif access.engine == "spark":
        similar = query.similar_clusters()
        source = _on_spark(stack, spark, duck, query, raws[0], rows, access.master)
        dataset = source.dataset
    else:
        similar = query.similar_clusters()
        source = spooled = _spooled(duck, query, rows)
        dataset = partial(disk.from_spooled, database, spooled, budget=duck.budget)
    if query.selected and similar:
        similar = [it._replace(rows=tuple(query.selected.original_rows(it.rows))) for it in similar]
    # A cluster that is also the id is reported once.
    similar = [it for it in similar if it.column not in (known.column for known in selection.similar)]
    announce("engines.checking")
    schema = check(source, request, query.selected.scan_lone_rows if query.selected else None)
    selection = selection._replace(similar=(*selection.similar, *similar))
    paths = tuple(path for raw in raws if raw for path in raw.files)
    file_rows = raws[0].rows_by_file() if raws[0] else ()
    return OpenSource(
        source, schema, lambda: Loaded(dataset(schema), schema, paths, selection, file_rows), query.selected
    )


def _columns_needed(request: Request) -> int:
    """With clusters, each model's influences are kept for every row and every cluster, which is two columns' worth."""
    roles = [field.role for field in request.fields]
    return len(roles) + 2 * sum(role in KINDS for role in roles) * ("cluster" in roles)


def _open_table(
    duck: DuckSql, spark: "SparkSql | None", table: InputTable, raw: RawTable | None, rules: Sequence[Rule]
) -> None:
    if spark and is_spark_frame(table.data):
        spark.open(table)
        survey_table(spark, table)
        return
    if raw is None:
        given = table.columns if table.data is None else frame_columns(table.data, table.columns)
        table.block = stored_columns(table.fields, given)
        table.is_text = [isinstance(column, Labels) for column in table.block]
    else:
        duck.open(table, raw, rules)
    survey_table(duck, table)
    if spark and raw:
        path = duck.database.new_file()
        duck.database.connection.execute(f"COPY {duck.numbered(table.source)} TO ? (FORMAT parquet)", [str(path)])
        table.source = spark.from_parquet(path.as_posix())


def _select(sql: Sql, tables: list[InputTable], request: Request, rules: Sequence[Rule], access: Access) -> _Query:
    fields, texts = list(request.fields), []
    for table in tables:
        for position, at in table.supplies.items():
            fields[position] = _as_found(fields[position], table.fields[at])
            if fields[position].is_id and not fields[position].cut and table.is_text[at]:
                texts.append(position)
    first = tables[0]
    if first.block is None and not (rules or first.keys.id):
        columns = ", ".join(f"c{at} AS c{position}" for position, at in first.supplies.items())
        query = f"SELECT {columns} FROM {first.source}"
        return _Query(sql, query, BlockReader(fields), lambda row, _: first.place(row), texts, None)
    announce("selection.joining")
    staged = [stage(sql, table, rules, access.models, fields) for table in tables]
    selected = Selected(sql, staged, rules, fields, access.unmatched)
    reader = selected.reader(range(len(fields)), access.unmatched)
    return _Query(sql, selected.query, reader, selected.locate, texts, selected)


def _as_found(asked: Field, found: Field) -> Field:
    return found._replace(name=asked.name, lower=asked.lower, prob_of=asked.prob_of, model=asked.model)


def _in_memory(block: Block, schema: Schema) -> InMemory:
    return InMemory(encode(schema, block))


def _spooled(duck: DuckSql, query: _Query, rows: int) -> Spooled:
    store = SpillStore(duck.database.new_file(), duck.scan(query.text, query.reader.keyed))
    if query.selected is None:
        # Text was read into tables, whose memory the sort will need.
        duck.database.drop_tables()
    return Spooled(store, rows, query.locate)


def _on_spark(
    stack: ExitStack,
    spark: "SparkSql | None",
    duck: DuckSql,
    query: _Query,
    raw: RawTable | None,
    rows: int,
    master: str | None,
) -> "Distributed":
    """The workers read plain Parquet themselves. Other local files DuckDB reads first, into the temporary folder."""
    from fourfold.engines.spark.source import Distributed
    from fourfold.io.spark import sources

    jobs = (spark or sources.spark_for(stack, [], master, len(query.reader.fields))).jobs
    if spark:
        blocks = sources.from_query(spark, query.text, query.reader.keyed)
    elif raw and query.selected is None and raw.plain_parquet():
        blocks = sources.from_row_groups(jobs, raw, duck.whole(f"{query.text} LIMIT 0").schema, query.reader.keyed)
    else:
        blocks = sources.from_spooled(stack, jobs, _spooled(duck, query, rows))
    return Distributed(jobs, blocks, query.locate)
