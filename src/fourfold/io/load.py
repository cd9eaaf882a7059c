"""Choose the readers and the engine for whatever the user gave. DuckDB and Spark are imported only if needed."""

import importlib.util
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from fourfold.core.errors import refusal
from fourfold.data.groups import with_cuts
from fourfold.data.roles import Field, Request
from fourfold.data.schema import Loaded
from fourfold.engines.disk import Disk
from fourfold.engines.memory import InMemory
from fourfold.engines.partitioned import from_rows
from fourfold.engines.store import Engine
from fourfold.io.access import Access, OpenSource
from fourfold.io.arrays import open_arrays
from fourfold.io.frames import frame_columns, header_of, is_nested
from fourfold.io.joined import InputTable, KeyColumns, assign, column_names, hints, is_spark_frame, name_tables
from fourfold.io.paths import STDIN, is_paths, listed
from fourfold.wording import Message, Option

if TYPE_CHECKING:
    from fourfold.io.opening import Files

T = TypeVar("T")

Revise = Callable[[Sequence[InputTable], list[list[Any]], list[list[bool]]], tuple[Request, Sequence[Any]]]
"""From the tables, their headers, and which columns hold lists or objects, to the request and its columns anew."""

_SPARK_NEEDS = ("pyspark", "pandas")


@contextmanager
def load(
    data: Any, request: Request, columns: Sequence[Any], access: Access, revise: Revise | None = None
) -> Iterator[Loaded]:
    """The checked rows, for as long as the context lasts.

    `columns` has one item for each field of the request: the name of a column of `data`, or the values themselves.
    `data` is None when all are values.
    """
    with ExitStack() as stack:
        loaded = _open(stack, data, request, columns, access, revise).loaded()
        if isinstance(loaded.dataset, InMemory):
            # DuckDB's memory and the unchecked columns are given back before the analysis starts.
            stack.close()
        yield _on_named_engine(stack, loaded, access)


@contextmanager
def open_source(
    data: Any, request: Request, columns: Sequence[Any], access: Access, revise: Revise | None = None
) -> Iterator[OpenSource]:
    """As `load`, for an analysis that needs the cells themselves."""
    with ExitStack() as stack:
        opened = _open(stack, data, request, columns, access, revise)
        yield opened._replace(loaded=lambda: _on_named_engine(stack, opened.loaded(), access))


def model_names(data: Any, access: Access, missing: tuple[Hashable, ...], drop_missing: bool) -> list[str]:
    """The values of a long table's column of models, in the rows that meet that table's rules."""
    if any(STDIN in listed(it.data) for it in name_tables(data, access.join) if is_paths(it.data)):
        raise refusal("selection.long-from-input")
    request = Request((Field(str(access.model_column), "model", missing),), drop_missing=drop_missing)
    with ExitStack() as stack:
        opened = _open(stack, data, request, [access.model_column], access._replace(model_column=None, unmatched=None))
        return list(opened.schema.groupings[0].names.values())


def _open(
    stack: ExitStack, data: Any, request: Request, columns: Sequence[Any], access: Access, revise: Revise | None = None
) -> OpenSource:
    tables = name_tables(data, access.join)
    _refuse_unmet_needs(data, tables, access)
    access = access._replace(engine=_engine(tables, access))
    on_spark = access.engine == "spark" and any(is_spark_frame(it.data) or _is_file(it.data) for it in tables)
    if not (on_spark or access.where or access.id or _is_file(data)):
        _refuse_unused_file_options(tables, access)
        request, columns, _ = _with_all_fields(tables, [None], request, columns, revise)
        return open_arrays(request, columns if data is None else frame_columns(data, columns))

    from fourfold.data.where import parse_rules
    from fourfold.engines.database import connect
    from fourfold.io.opening import open_files
    from fourfold.io.query import open_tables

    rules, session = parse_rules(access.where), None
    if on_spark:
        from fourfold.io.spark.reading import open_session

        session = open_session(stack, tables, access.master)
    _refuse_unused_file_options(tables, access)
    database, ruled = stack.enter_context(connect()), [rule.column for rule in rules]
    parts = [name for each in _parts(request, columns) for name in each]
    wanted = [*columns, *parts, *ruled, *access.id, *access.fold, access.model_column]
    named = [(table.name, table.data if _is_file(table.data) else None, hints(table, wanted)) for table in tables]
    files = open_files(database, named, access)
    request, columns, headers = _with_all_fields(tables, files, request, columns, revise)
    keys = KeyColumns(access.id, access.fold, access.model_column)
    assign(tables, headers, list(zip(request.fields, columns, strict=True)), ruled, keys)
    pairs = list(zip(tables, files, strict=True))
    if request.fields[0].role == "model":
        # To list the models, their table is read alone.
        ((table, own),) = (pair for pair in pairs if pair[0].supplies)
        rules = [rules[position] for position in table.rules]
        table.rules, table.keys = dict(enumerate(table.rules.values())), KeyColumns()
        pairs = [(table, own)]
    if access.unmatched is not None:
        pairs = _predictions_first(pairs)
    return open_tables(stack, database, session, pairs, request, rules, access)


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


def _parts(request: Request, columns: Sequence[Any]) -> list[list[str]]:
    """A name such as sex+age:q4 is a column of that very name if there is one, and otherwise stands for its parts."""
    pairs = zip(request.fields, columns, strict=True)
    return [re.split("[+:]", it) for field, it in pairs if field.role in ("by", "cluster") and isinstance(it, str)]


def _with_all_fields(
    tables: Sequence[InputTable],
    files: "Sequence[Files | None]",
    request: Request,
    columns: Sequence[Any],
    revise: Revise | None,
) -> tuple[Request, Sequence[Any], list[list[Any]]]:
    """The request and its columns with the fields that depend on the tables' headers, and those headers."""
    if not (revise or len(tables) > 1 or any(len(each) > 1 for each in _parts(request, columns))):
        return request, columns, [[]]
    headers = list(map(_header, tables, files))
    if revise:
        request, columns = revise(tables, headers, list(map(_nested, tables, files)))
    return *with_cuts(request, columns, column_names(tables, headers)), headers


def _predictions_first(pairs: list[tuple[InputTable, T]]) -> list[tuple[InputTable, T]]:
    """With `unmatched`, the table of the first model decides which rows there are, if the truth is in the first."""
    truth, model = (
        next(at for at, (table, _) in enumerate(pairs) if position in table.supplies) for position in (0, 1)
    )
    if truth == model:
        raise refusal("selection.unmatched-same-table")
    if truth == 0:
        pairs[0][0].name = pairs[0][0].name or "data"
        pairs.insert(0, pairs.pop(model))
    return pairs


def _engine(tables: Sequence[InputTable], access: Access) -> str:
    """A Spark frame or a master implies Spark. With "auto", the size decides later between memory and DuckDB."""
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


def _refuse_unused_file_options(tables: Sequence[InputTable], access: Access) -> None:
    if not any(is_paths(table.data) for table in tables):
        for name in ("sheet", "encoding", "header"):
            if (value := getattr(access, name)) is not Access._field_defaults[name]:
                raise refusal(f"files.{name}-unused", given=Option(name, value), where=Message("files.data"))


def _header(table: InputTable, files: "Files | None") -> list[Any]:
    if files is not None:
        return files.columns
    if table.data is None:
        return []
    return list(table.data.columns) if is_spark_frame(table.data) else header_of(table.data)[0]


def _nested(table: InputTable, files: "Files | None") -> list[bool]:
    """For each column, whether it holds lists or objects."""
    if files is not None and files.paths:
        rows = files.first.first_rows()
        found = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, dict | list)}
        return [at in found for at in range(len(files.columns))]
    if files is not None:
        return [kind.id in ("list", "array", "struct", "map", "union") for kind in table.data.types]
    if table.data is None:
        return []
    if is_spark_frame(table.data):
        return [kind.startswith(("array", "struct", "map", "vector")) for _, kind in table.data.dtypes]
    header, take = header_of(table.data)
    return list(map(is_nested, take(list(range(len(header))))))


def _on_named_engine(stack: ExitStack, loaded: Loaded, access: Access) -> Loaded:
    """Rows that are in memory already stay there, unless an engine was asked for by name."""
    if not isinstance(loaded.dataset, InMemory):
        return loaded
    rows = loaded.dataset.rows
    engine: Engine
    if access.engine == "spark" or access.master is not None:
        from fourfold.engines.spark.cluster import Cluster
        from fourfold.engines.spark.session import session_for

        engine = Cluster(stack, stack.enter_context(session_for(access.master)).sparkContext, len(rows.columns()))
    elif access.engine == "duckdb":
        from fourfold.engines.database import connect

        database = stack.enter_context(connect())
        engine = Disk(database.new_file, database.allot(access.memory_limit), len(rows.columns()), spills=True)
    else:
        return loaded
    return loaded._replace(dataset=from_rows(engine, rows))


def _is_file(data: Any) -> bool:
    """Whether DuckDB reads this."""
    return is_paths(data) or type(data).__name__ == "DuckDBPyRelation"
