"""Choose the readers and the engine for whatever the user gave. DuckDB and Spark are imported only if needed."""

import importlib.util
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from fourfold.core.errors import refusal
from fourfold.core.progress import announce
from fourfold.data.dataset import Dataset
from fourfold.data.groups import with_segments
from fourfold.data.ids import with_numbered_ids
from fourfold.data.roles import Request, Source
from fourfold.data.schema import Schema
from fourfold.data.selection import Selection
from fourfold.data.tables import Wanted, assign, column_names, hints, name_tables
from fourfold.data.where import parse
from fourfold.engines.memory import InMemory
from fourfold.engines.opened import OpenSource, in_memory
from fourfold.io.arrays import from_arrays
from fourfold.io.frames import frame_columns, header_of, is_nested
from fourfold.io.paths import is_paths, is_urls
from fourfold.wording import Message, Option

if TYPE_CHECKING:
    from fourfold.engines.database import Database
    from fourfold.io.opening import Files

Revise = Callable[[list[str], list[bool]], tuple[Request, Sequence[Any]]]
"""Given each column's name and whether it holds lists or objects, gives the request and its columns anew."""

_SPARK_NEEDS = ("pyspark", "pyarrow", "pandas")


class Access(NamedTuple):
    """Which rows to read, how to read their files, and on which engine."""

    encoding: str | None = None
    sheet: str | int | None = None
    memory_limit: str | int | None = None
    engine: str = "auto"
    master: str | None = None
    header: bool = True
    join: Any = None
    id: Any = None
    where: Sequence[str] = ()
    fold: Sequence[Any] = ()
    """The columns in which two rows of one id may differ."""


class Loaded(NamedTuple):
    dataset: Dataset
    schema: Schema
    files: tuple[str, ...] = ()
    """Absolute paths of the files that were read."""
    selection: Selection = Selection()
    file_rows: tuple[int, ...] = ()
    """The rows of each file, if several were stacked to make the first table."""


@contextmanager
def load(
    data: Any, request: Request, columns: Sequence[Any], access: Access, revise: Revise | None = None
) -> Iterator[Loaded]:
    """The checked rows, for as long as the context lasts.

    `columns` has one item for each field of the request: the name of a column of `data`, or the values themselves.
    `data` is None when all are values.
    """
    with ExitStack() as stack:
        opened = _open(stack, data, request, columns, access, revise)
        loaded = Loaded(*opened.checked(), opened.files, opened.selection, opened.file_rows)
        del opened
        if isinstance(loaded.dataset, InMemory):
            # DuckDB's memory and the unchecked columns are given back before the analysis starts.
            stack.close()
            loaded = loaded._replace(dataset=_on_named_engine(stack, loaded.dataset, access))
        yield loaded


@contextmanager
def open_source(
    data: Any, request: Request, columns: Sequence[Any], access: Access, revise: Revise | None = None
) -> Iterator[OpenSource]:
    """As `load`, but the rows are not checked until that is asked for."""
    with ExitStack() as stack:
        opened = _open(stack, data, request, columns, access, revise)

        def checked() -> tuple[Dataset, Schema]:
            dataset, schema = opened.checked()
            return _on_named_engine(stack, dataset, access) if isinstance(dataset, InMemory) else dataset, schema

        yield opened._replace(checked=checked)


def into_memory(source: Source, request: Request) -> Loaded:
    """Check a source of one block, and keep its rows."""
    return Loaded(*in_memory(source, request))


def _open(
    stack: ExitStack, data: Any, request: Request, columns: Sequence[Any], access: Access, revise: Revise | None
) -> OpenSource:
    rules, tables = list(map(parse, access.where)), name_tables(data, access.join)
    if len(tables) > 1 and access.id is None:
        raise refusal("selection.join-needs-id")
    if data is None and (rules or len(tables) > 1):
        raise refusal("selection.needs-data", option=Option("where", access.where[0]) if rules else Option("join", "…"))
    access = access._replace(engine=_engine(tables, access))
    key = [] if access.id is None else [access.id, *access.fold]
    selects = bool(rules or key)

    session = None
    if access.engine == "spark" and any(_is_spark_frame(table.data) or is_urls(table.data) for table in tables):
        from fourfold.engines.spark import loading

        session = loading.session_with(stack, tables, [is_urls(table.data) for table in tables], access.master)
    database = None
    if any(_is_file(table.data) for table in tables) or (selects and session is None):
        from fourfold.engines.database import connect

        database = stack.enter_context(connect())
    # A `by` such as sex+age:q4 is a column of that very name if there is one, and otherwise stands for its parts.
    parts = [
        re.split("[+:]", it)
        for field, it in zip(request.fields, columns, strict=True)
        if field.group and isinstance(it, str)
    ]
    named = [*columns, *(name for each in parts for name in each), *(rule.column for rule in rules), *key]
    files, headers = _files(database, tables, named, access), [list[Any]()]
    if revise or len(tables) > 1 or any(len(each) > 1 for each in parts):
        headers = list(map(_header, tables, files))
        names = column_names(tables, headers)
        if revise:
            request, columns = revise(names, [each for found in map(_nested, tables, files) for each in found])
        request, columns = with_segments(request, columns, names)
    assign(tables, headers, request.fields, columns, rules, key)

    if selects:
        announce("selection.joining")
    if session is not None:
        return loading.open_frames(stack, session, tables, files, rules, request)
    if database is not None:
        from fourfold.engines.local import open_tables

        return open_tables(
            stack, database, tables, files, rules, request, access.engine, access.master, access.memory_limit
        )
    source = from_arrays(request.fields, columns if data is None else frame_columns(data, columns))
    block, similar = with_numbered_ids(request.fields, source.block)
    source = source._replace(block=block)
    return OpenSource(source, request, partial(in_memory, source, request), selection=Selection(similar=tuple(similar)))


def _engine(tables: Sequence[Wanted], access: Access) -> str:
    """A Spark frame or a master implies Spark. With "auto", the size decides later between memory and DuckDB."""
    given = Option("engine", access.engine)
    if access.memory_limit is not None:
        from fourfold.engines.database import in_bytes

        in_bytes(access.memory_limit)
    if access.engine == "duckdb" and access.master is not None:
        raise refusal("engines.master-without-spark", given=given)
    frames = [table.data for table in tables if _is_spark_frame(table.data)]
    if frames and access.engine == "duckdb":
        raise refusal("engines.frame-stays-on-spark", given=given)
    if any(type(frame).__module__.startswith("pyspark.sql.connect") for frame in frames):
        raise refusal("engines.connect")
    if not frames and access.engine != "spark" and access.master is None:
        return access.engine
    if lacking := [module for module in _SPARK_NEEDS if importlib.util.find_spec(module) is None]:
        raise refusal("engines.no-extra", modules=lacking)
    return "spark"


def _files(
    database: "Database | None", tables: Sequence[Wanted], columns: Sequence[Any], access: Access
) -> "list[Files | None]":
    """For each table its files, or None if it is a frame. An option about files must apply to one table at least."""
    if not any(is_paths(table.data) for table in tables):
        for name in ("sheet", "encoding", "header"):
            if (value := getattr(access, name)) is not Access._field_defaults[name]:
                raise refusal(f"files.{name}-unused", given=Option(name, value), where=Message("files.data"))
    if database is None:
        return [None] * len(tables)
    from fourfold.io.opening import FileOptions, Files, open_together

    options = FileOptions(access.encoding, access.sheet, access.header, access.memory_limit)
    files = [Files(database, it.data, options, hints(it, columns)) if _is_file(it.data) else None for it in tables]
    if len(tables) > 1:
        open_together([each for each in files if each and each.paths])
    return files


def _header(table: Wanted, files: "Files | None") -> list[Any]:
    if files is not None:
        return files.columns
    if table.data is None:
        return []
    return list(table.data.columns) if _is_spark_frame(table.data) else header_of(table.data)[0]


def _nested(table: Wanted, files: "Files | None") -> list[bool]:
    """For each column, whether it holds lists or objects."""
    if files is not None and files.paths:
        rows = files.first.first_rows()
        found = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, dict | list)}
        return [at in found for at in range(len(files.columns))]
    if files is not None:
        return [kind.id in ("list", "array", "struct", "map", "union") for kind in table.data.types]
    if table.data is None:
        return []
    if _is_spark_frame(table.data):
        return [kind.startswith(("array", "struct", "map", "vector")) for _, kind in table.data.dtypes]
    header, take = header_of(table.data)
    return list(map(is_nested, take(list(range(len(header))))))


def _on_named_engine(stack: ExitStack, dataset: InMemory, access: Access) -> Dataset:
    """Rows that are in memory already stay there, unless an engine was asked for by name."""
    rows = dataset.rows
    if access.engine == "spark" or access.master is not None:
        from fourfold.engines.spark.loading import from_rows

        return from_rows(stack, rows, access.master)
    # DuckDB has no type for long doubles.
    if access.engine == "auto" or any(score.itemsize > 8 for score in rows.predictions):
        return dataset
    from fourfold.engines.budget import allot
    from fourfold.engines.database import connect
    from fourfold.engines.disk import dataset as disk

    database = stack.enter_context(connect())
    return disk.from_rows(database, rows, allot(database, access.memory_limit, len(rows.columns())))


def _is_file(data: Any) -> bool:
    """Whether DuckDB reads this."""
    return is_paths(data) or type(data).__name__ == "DuckDBPyRelation"


def _is_spark_frame(data: Any) -> bool:
    return any(
        kind.__name__ == "DataFrame" and kind.__module__.startswith("pyspark.sql") for kind in type(data).__mro__
    )
