"""Choose the readers and the engine for whatever the user gave. DuckDB and Spark are imported only if needed."""

import importlib.util
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from fourfold.core.errors import refusal
from fourfold.data.groups import with_cuts
from fourfold.data.roles import Request
from fourfold.data.schema import Loaded
from fourfold.engines.memory import InMemory
from fourfold.io.access import Access, OpenSource, Unchecked
from fourfold.io.arrays import read_arrays
from fourfold.io.frames import frame_columns
from fourfold.io.joined import InputTable, column_names, is_spark_frame, name_tables
from fourfold.io.labels import open_labels
from fourfold.io.paths import is_paths, is_urls
from fourfold.wording import Message, Option

_SPARK_NEEDS = ("pyspark", "pandas")


@contextmanager
def load(data: Any, request: Request, columns: Sequence[Any], access: Access) -> Iterator[Loaded]:
    """The checked rows, for as long as the context lasts.

    `columns` has one item for each field of the request: the name of a column of `data`, or the values themselves.
    `data` is None when all are values.
    """
    with ExitStack() as stack:
        loaded = _open(stack, data, request, columns, access).loaded()
        if isinstance(loaded.dataset, InMemory):
            # The readers and the unchecked columns are given back before the analysis starts.
            stack.close()
        yield loaded


@contextmanager
def open_source(data: Any, request: Request, columns: Sequence[Any], access: Access) -> Iterator[OpenSource]:
    """As `load`, for an analysis that needs the cells themselves."""
    with ExitStack() as stack:
        yield _open(stack, data, request, columns, access)


def _open(stack: ExitStack, data: Any, request: Request, columns: Sequence[Any], access: Access) -> OpenSource:
    tables = name_tables(data, access.join)
    access = access._replace(engine=_engine(tables, access))
    _refuse_unmet_needs(data, tables, access)
    # A name such as sex+age:q4 is a column of that very name if there is one, and otherwise stands for its parts.
    grouped = (it for field, it in zip(request.fields, columns, strict=True) if field.role in ("by", "cluster"))
    parts = [part for it in grouped if isinstance(it, str) and re.search("[+:]", it) for part in re.split("[+:]", it)]

    def all_fields() -> tuple[Request, Sequence[Any]]:
        found = access.revise(tables) if access.revise else (request, columns)
        return with_cuts(*found, column_names(tables)) if parts else found

    if access.engine == "auto" and not (access.where or access.id or _is_file(data)):

        def read_frame(request: Request, columns: Sequence[Any]) -> Unchecked:
            return read_arrays(request, columns if data is None else frame_columns(data, columns))

        return open_labels(read_frame, *all_fields(), tables, access)

    from fourfold.data.where import parse_rules
    from fourfold.engines.database import connect
    from fourfold.io.opening import open_files
    from fourfold.io.plan import make_plan
    from fourfold.io.query import read_tables

    rules, session = parse_rules(access.where), None
    if access.engine == "spark":
        from fourfold.io.spark import open_session

        session = open_session(stack, tables, access.master)
    database, ruled = stack.enter_context(connect(access.memory_limit)), [rule.column for rule in rules]
    wanted = [*columns, *parts, *ruled, *access.id, *access.fold, access.model_column]
    names = [str(column) for column in wanted if isinstance(column, str | int)]
    named = [(t.name, t.data if _is_file(t.data) else None, [t.own_name(it) or it for it in names]) for t in tables]
    for table, files in zip(tables, open_files(database, named, access), strict=True):
        table.files = files
    if access.narrow:
        tables, access = access.narrow(tables, access)
        rules = parse_rules(access.where)
    request, columns = all_fields()
    if access.ids_recur:
        by = [column for field, column in zip(request.fields, columns, strict=True) if field.role == "by"]
        access = access._replace(fold=by)

    def read(request: Request, columns: Sequence[Any]) -> Unchecked:
        own = [replace(table, wanted=[]) for table in tables]
        plan = make_plan(own, list(zip(request.fields, columns, strict=True)), rules, access)
        return read_tables(stack, database, session, own, plan, request, access)

    return open_labels(read, request, columns, tables, access)


def _refuse_unmet_needs(data: Any, tables: Sequence[InputTable], access: Access) -> None:
    for name, value in ("where", access.where), ("join", tables[1:]), ("model_column", access.model_column):
        if data is None and value:
            raise refusal("selection.needs-data", option=Option(name, ...))
    if len(tables) > 1 and not access.id:
        raise refusal("selection.join-needs-id")
    if not isinstance(access.unmatched, Hashable):
        raise refusal("input.bad-positive", option=Option("unmatched", access.unmatched))
    if len(tables) == 1 and access.unmatched is not None:
        raise refusal("selection.unmatched-needs-join", option=Option("unmatched", access.unmatched))
    has_files = any(is_paths(it.data) and not (is_urls(it.data) and access.engine == "spark") for it in tables)
    for name in () if has_files else ("sheet", "encoding", "header", "totals"):
        if (value := getattr(access, name)) is not Access._field_defaults[name]:
            raise refusal(f"files.{name}-unused", given=Option(name, value), where=Message("files.data"))


def _engine(tables: Sequence[InputTable], access: Access) -> str:
    """A Spark frame or a master implies Spark. With "auto", the size decides later between memory and disk."""
    given = Option("engine", access.engine)
    if access.memory_limit is not None:
        from fourfold.engines.database import in_bytes

        in_bytes(access.memory_limit)
    if access.engine == "duckdb" and access.master is not None:
        raise refusal("engines.master-without-spark", given=given)
    frames = [table.data for table in tables if is_spark_frame(table.data)]
    if frames and access.engine == "duckdb":
        raise refusal("engines.frame-stays-on-spark", given=given)
    if any(type(frame).__module__.startswith("pyspark.sql.connect") for frame in frames):
        raise refusal("engines.connect")
    if not frames and access.engine != "spark" and access.master is None:
        return access.engine
    if lacking := [module for module in _SPARK_NEEDS if importlib.util.find_spec(module) is None]:
        raise refusal("engines.no-extra", modules=lacking)
    return "spark"


def _is_file(data: Any) -> bool:
    """Whether this is opened by the readers of files."""
    return is_paths(data) or type(data).__name__ == "DuckDBPyRelation"
