"""Open tables on this machine with DuckDB, and send their rows to memory, to disk or to Spark."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from fourfold.data.groups import too_many_groups
from fourfold.data.roles import KINDS, Request
from fourfold.data.selection import Selection
from fourfold.data.tables import Wanted
from fourfold.data.where import Rule
from fourfold.engines.budget import Budget, Size, allot
from fourfold.engines.database import Database
from fourfold.engines.disk.dataset import from_spooled
from fourfold.engines.disk.spill import SpillStore, Spooled
from fourfold.engines.fetch import Query, cells_of, fetch, fetch_blocks, measure
from fourfold.engines.opened import OpenSource, in_memory
from fourfold.engines.staging import DuckSql, kept_query, select, similar_clusters
from fourfold.io.arrays import Arrays
from fourfold.io.opening import Files
from fourfold.io.table import Table


def open_tables(
    stack: ExitStack,
    database: Database,
    tables: Sequence[Wanted],
    files: Sequence[Files | None],
    rules: Sequence[Rule],
    request: Request,
    engine: str,
    master: str | None,
    memory_limit: str | int | None,
) -> OpenSource:
    budget = allot(database, memory_limit, _columns_needed(request))
    sql, selected, whole = DuckSql(database, budget), None, None
    if rules or tables[0].keys:
        selected, read = select(stack, sql, tables, files, rules)
        selection = selected.account(request.drop_missing)
        query, similar = kept_query(sql, selected, read)
    else:
        assert files[0] is not None
        whole = stack.enter_context(files[0].table(tables[0].fields, tables[0].columns))
        read, selection = [whole], Selection()
        query = Query(database, request.fields, cells_of(whole), whole.from_file, lambda row, _: whole.locate(row))
        similar = similar_clusters(sql, whole)

    if engine == "spark" and any(files):
        from fourfold.engines.spark.loading import open_files

        opened = open_files(stack, whole, lambda: _spool(query, budget, _size(query, request)), request, master)
    else:
        opened = _on_this_machine(query, request, budget, engine, any(files))
    return opened._replace(
        files=tuple(path for table in read if isinstance(table, Table) for path in table.files),
        file_rows=read[0].rows_by_file() if isinstance(read[0], Table) else (),
        selection=selection._replace(similar=tuple(dict.fromkeys((*selection.similar, *similar)))),
        selected=selected,
    )


def _columns_needed(request: Request) -> int:
    """With clusters, each model's influences are kept for every row and every cluster, which is two columns' worth."""
    roles = [field.role for field in request.fields]
    return len(roles) + 2 * sum(role in KINDS for role in roles) * ("cluster" in roles)


def _on_this_machine(query: Query, request: Request, budget: Budget, engine: str, has_files: bool) -> OpenSource:
    """Data frames are in memory already, so the limit is no reason to move them."""
    size = _size(query, request)
    if not has_files or (engine == "auto" and budget.holds(size.rows, size.label_bytes)):
        fetched = Arrays(fetch(query), query.from_file, query.locate)
        return OpenSource(fetched, request, partial(in_memory, fetched, request))
    spooled = _spool(query, budget, size)
    return OpenSource(spooled, request, partial(from_spooled, query.database, spooled, request, budget))


def _size(query: Query, request: Request) -> Size:
    """Refuse a column with far too many segments before any of it is fetched, unless rows may yet be left out."""
    size = measure(query)
    all_count = not (request.drop_missing or any(field.treatment.zero_is_absent for field in request.fields))
    for field, cell in ((query.fields[at], query.cells[at]) for at in size.crowded if all_count):
        if field.treatment.coding == "groups" and field.cut is None:
            raise too_many_groups([field], query.database.first(f"SELECT max({cell.sql}) FROM {cell.source}")[0])
    return size


def _spool(query: Query, budget: Budget, size: Size) -> Spooled:
    store = SpillStore(query.database.new_file(), fetch_blocks(query, budget, size))
    # Text was read into tables, whose memory the sort will need.
    query.database.drop_tables()
    return Spooled(store, size.rows, query.from_file, query.locate)
