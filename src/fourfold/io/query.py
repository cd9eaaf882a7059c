"""Read tables into an engine's store, select their rows, and type them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.core.threads import blocks
from fourfold.data.account import Selection, Similar
from fourfold.data.coercion import refuse_unused_order
from fourfold.data.labels import shorten
from fourfold.data.roles import Labels, Request
from fourfold.data.schema import Loaded, Schema
from fourfold.data.where import UNCLEAR
from fourfold.engines.database import Database
from fourfold.engines.disk import COPIES, Disk, OnDisk
from fourfold.engines.partitioned import from_blocks
from fourfold.engines.store import Engine, first_rows
from fourfold.io.access import Access, InStore, Unchecked
from fourfold.io.arrays import in_memory, stored_columns
from fourfold.io.batches import Batches, batch_of, picked, rebatched
from fourfold.io.frames import frame_columns
from fourfold.io.ids import may_be_similar
from fourfold.io.joined import InputTable, is_spark_frame
from fourfold.io.matching import similar_clusters
from fourfold.io.plan import InputColumn, Plan, as_blocks, survey
from fourfold.io.raw import TEXT, RawTable
from fourfold.io.select import Selected
from fourfold.io.staging import OUTCOME, with_outcomes
from fourfold.wording import Option

_ROOM_TO_SELECT = 32 * 10**6
"""Rules and joins make several copies of the rows, so beyond these bytes they are made in the temporary folder."""
_BATCHES_OF_A_FRAME = 16
"""At most, since each batch looks through all the labels of a frame's column."""


def read_tables(
    stack: ExitStack,
    database: Database,
    session: Any,
    tables: Sequence[InputTable],
    plan: Plan,
    request: Request,
    access: Access,
) -> Unchecked:
    """With a Spark `session`, all is done on its workers."""
    wanted = zip(tables, ([it.field for it in own.columns] for own in plan.tables), strict=True)
    raws = [table.files.read(fields, table.wanted) if table.files else None for table, fields in wanted]
    selects = plan.conditions or access.id
    # An engine that the user named keeps nothing in memory.
    room = -1 if access.engine != "auto" else _ROOM_TO_SELECT if selects else database.limit
    disk = Disk(database.new_file, database.limit, plan.width, room)
    engine: Engine = disk
    if session:
        from fourfold.engines.spark.cluster import Cluster

        engine = Cluster(stack, session.sparkContext, plan.width)
    from_file = any(table.from_address for table in tables) or any(raw and raw.stacks for raw in raws)
    stores: dict[InputTable, Batches] = {}
    for number, (table, raw) in enumerate(zip(tables, raws, strict=True)):
        for at, column in enumerate(columns := plan.tables[number].columns):
            notation = raw.declared(at) if raw else column.field.notation
            column.field = column.field._replace(notation=notation._replace(from_file=from_file))
        stores[table], is_text = _read(engine, disk, table, columns, raw)
        survey(columns, stores[table], is_text)
        if raw and (totals := raw.totals()):
            said = with_outcomes(plan, number, 0, picked(stores[table], list(totals)))[OUTCOME]
            # A total that a rule about its table excludes does no harm.
            for row in itertools.compress(totals, said >= UNCLEAR):
                option = Option("totals", False)
                raise refusal("files.total-row", place=table.place(row), word=shorten(totals[row]), option=option)
    if disk.room < 0:
        database.release_memory()
    kept, selection, selected = stores[tables[0]], Selection(), None
    if selects:
        announce("selection.joining")
        selected = Selected(engine, plan, stores, access, request.drop_missing)
        kept, selection, plan = selected.kept, selected.account, selected.plan
    fields = tuple(column.field for column in plan.asked)
    refuse_unused_order(request.fields, fields)

    def fits(rows: int) -> bool:
        # Data frames are in memory already, so the limit is no reason to move them.
        return access.engine == "auto" and (disk.holds(rows) or not any(raws))

    size = sum(kept.scan(lambda _, batch: batch.nbytes)) if any(it.role == "feature" for it in fields) else 0
    if 0 < size * COPIES <= database.limit and fits(sum(kept.lengths.values())):
        # Slices are searched in all the rows only if those are one block.
        kept = disk.store([pa.concat_batches(list(kept.scan(lambda _, batch: batch)))])
    for column in (it for it in plan.asked if it.field.role == "cluster" and may_be_similar(it.field.notation.traits)):
        # A cluster that is also the id is reported once.
        is_new = column.field.name not in (it.column for it in selection.similar)
        if is_new and (found := similar_clusters(engine, column, kept)).times:
            rows = tuple(row for row, _ in selected.origins(found.rows)) if selected else found.rows
            selection = selection._replace(similar=(*selection.similar, Similar(column.field.name, found.times, rows)))
    as_block = partial(as_blocks, plan.asked, first_rows(kept) if request.labels else {})
    locate = selected.locate if selected else lambda row, _: tables[0].place(row)
    announce("engines.checking")
    paths = tuple(path for raw in raws if raw for path in raw.files)
    file_rows = raws[0].rows_by_file() if raws[0] else ()

    def load(source: InStore, schema: Schema) -> Loaded:
        # Arrow keeps the memory that it has freed, where NumPy cannot use it.
        pa.default_memory_pool().release_unused()
        stack.callback(pa.default_memory_pool().release_unused)
        # The rows of several labels meet again, so all must be on one engine.
        rows = schema.account.rows if request.labels else schema.kept
        dataset = in_memory(source, schema) if fits(rows) else from_blocks(engine, source.store, schema)
        return Loaded(dataset, schema, paths, selection, file_rows)

    of_selected = (selected.origins, selected.scan_lone_rows, selected.without_model) if selected else ()
    return Unchecked(InStore(kept.changed(as_block), locate), request._replace(fields=fields), load, *of_selected)


def _read(
    engine: Any, disk: Disk, table: InputTable, columns: Sequence[InputColumn], raw: RawTable | None
) -> tuple[Batches, list[bool]]:
    """The table's batches, and which of their columns are text."""
    names = [column.name for column in columns]
    if raw:
        table.locate = raw.locate if raw.stacks else None
        is_text = [kind == TEXT or pa.types.is_decimal(kind) for kind in raw.schema.types]
        if engine is disk:
            return _read_files(disk, raw, columns), is_text
        from fourfold.io.spark import read_files

        return read_files(engine, raw, names, partial(_read_files, disk, raw, columns)), is_text
    if is_spark_frame(table.data):
        from fourfold.io.spark import read_frame

        return read_frame(engine, table, columns)
    given = table.wanted if table.data is None else frame_columns(table.data, table.wanted)
    block = stored_columns([column.field for column in columns], given)
    for column, cells in zip(columns, block, strict=True):
        column.in_memory = cells
    rows = np.arange(len(block[0][0]))
    parts = blocks(len(rows), max(engine.block_rows, -(-len(rows) // _BATCHES_OF_A_FRAME)))
    batches = engine.store(batch_of(dict.fromkeys(names, rows[part])) for part in parts)
    return batches, [isinstance(cells, Labels) for cells in block]


def _read_files(disk: Disk, raw: RawTable, columns: Sequence[InputColumn]) -> OnDisk[pa.RecordBatch]:
    def counted(batches: Iterable[pa.RecordBatch], room: int = disk.room) -> Iterator[pa.RecordBatch]:
        """The default holds the room at the start, so that a second attempt at reading counts afresh."""
        for batch in rebatched(batches, [it.name for it in columns], disk.block_rows, disk.block_bytes):
            disk.room = room = room - batch.nbytes
            yield batch

    numeric = [at for at, column in enumerate(columns) if column.is_numeric]
    return raw.read(lambda batches: disk.store(counted(batches)), numeric)
