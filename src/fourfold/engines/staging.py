"""Bring files, relations and data frames into DuckDB, so that `select` can join and filter them there."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array
from fourfold.core.errors import InputError
from fourfold.data.ids import missing_words, texts, with_numbered_ids
from fourfold.data.labels import NO_NUMBER
from fourfold.data.roles import Block, Column, Field, Numbers
from fourfold.data.selection import Similar
from fourfold.data.tables import Wanted
from fourfold.data.where import DECIMAL_COMMA, NUMBER_OR_DATE, YES, Notation, Rule, outcomes
from fourfold.engines.budget import Budget, Size
from fourfold.engines.database import Database
from fourfold.engines.fetch import (
    Cell,
    Query,
    Saved,
    cell_for,
    cells_of,
    fetch_blocks,
    id_sql,
    measure,
    save,
    with_folded,
)
from fourfold.engines.select import Selected, Staged, similar_ids
from fourfold.io.arrays import from_arrays
from fourfold.io.frames import frame_columns
from fourfold.io.opening import Files
from fourfold.io.part import Part, Scan
from fourfold.io.table import Table

_DECIMAL_POINT = r" *[+-]?([0-9]*\.([0-9]{1,2}|[0-9]{4,})|0?\.[0-9]+|[0-9]{4,}\.[0-9]+) *%? *"


class DuckSql:
    """An `Sql` whose results are kept as Parquet files, which cost no memory."""

    def __init__(self, database: Database, budget: Budget) -> None:
        self.database, self.budget = database, budget
        self.saved: list[Saved] = []
        self._text = 0.0

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.database.connection.execute(query).fetchall()

    def stored(self, query: str) -> str:
        group_rows = self.budget.group_rows(Size(1, int(self._text)))
        self.saved.append(save(self.database, query, group_rows))
        return self.saved[-1].source

    def numbered(self, source: str) -> str:
        return f"(SELECT *, row_number() OVER () - 1 AS n FROM {source})"

    def types(self, source: str) -> list[str]:
        return [str(kind) for kind in self.database.connection.sql(f"FROM {source}").types]

    def allow_for(self, source: str) -> None:
        """Add the text in a row of this source to that of the rows that are stored from now on."""
        lengths = [f"avg(strlen(c{at}))" for at, kind in enumerate(self.types(source)) if kind == "VARCHAR"]
        self._text += sum(filter(None, self.rows(f"SELECT {', '.join(lengths)} FROM {source}")[0])) if lengths else 0


class _Frame(NamedTuple):
    """A table in memory: its columns as their library holds them, and its number of rows."""

    given: list[Any]
    length: int


def select(
    stack: ExitStack, sql: DuckSql, tables: Sequence[Wanted], files: Sequence[Files | None], rules: Sequence[Rule]
) -> tuple[Selected, list[Table | _Frame]]:
    """Join and filter the tables. `files` has None for each data frame. No cell but those of ids and rules is read."""
    staged, opened = zip(
        *(
            _stage_frame(sql, wanted, rules)
            if own is None
            else _stage_file(sql, wanted, stack.enter_context(own.table(wanted.fields, wanted.columns)), rules)
            for wanted, own in zip(tables, files, strict=True)
        ),
        strict=True,
    )
    return Selected(sql, staged, rules), list(opened)


def kept_query(sql: DuckSql, selected: Selected, opened: Sequence[Table | _Frame]) -> tuple[Query, list[Similar]]:
    """The kept rows, whose cells are now read by the usual rules, and the similar ids among their clusters."""
    fields: dict[int, Field] = {}
    cells: dict[int, Cell] = {}
    similar: list[Similar] = []
    for number, (staged, own) in enumerate(zip(selected.tables, opened, strict=True)):
        supplies = staged.wanted.supplies
        fields |= {position: staged.wanted.fields[at] for position, at in supplies.items()}
        if supplies and isinstance(own, Table):
            table = _kept_table(sql, selected, staged.wanted, own)
            cells |= zip(supplies, cells_of(table), strict=True)
            similar += similar_clusters(sql, table)
        elif supplies and isinstance(own, _Frame):
            block, found = with_numbered_ids([fields[it] for it in supplies], _frame_block(sql, selected, number, own))
            cells |= zip(supplies, (Cell(selected.kept, f"r{number}", "BIGINT", it) for it in block), strict=True)
            similar += found
    from_file = any(isinstance(own, Table) and own.from_file for own in opened)
    order = sorted(fields)
    query = Query(sql.database, [fields[at] for at in order], [cells[at] for at in order], from_file, selected.locate)
    return query, similar


def similar_clusters(sql: DuckSql, table: Table) -> list[Similar]:
    found = []
    for at, field in enumerate(table.fields):
        if field.is_id and {part.scan.types[at] for part in table.parts} & {"VARCHAR"}:
            text = id_sql(sql.database, field, Cell(table.view, f"c{at}", "VARCHAR"))
            found += similar_ids(sql, field.name, with_folded(f"SELECT {text} AS key0 FROM {table.view}"))
    return found


def _stage_file(sql: DuckSql, wanted: Wanted, table: Table, rules: Sequence[Rule]) -> tuple[Staged, Table]:
    database = sql.database
    sql.allow_for(table.raw)
    saved = sql.stored(f"FROM {table.raw}")
    database.drop_table(table.raw)
    cells = [Cell(saved, f"c{at}", kind) for at, kind in enumerate(sql.types(saved))]
    keys = "".join(
        f", {id_sql(database, wanted.fields[at], cells[at])} AS key{number}" for number, at in enumerate(wanted.keys)
    )
    source = f"SELECT *, file_row_number AS n{keys} FROM {saved}"
    decided = source = with_folded(source) if keys else f"({source})"
    if wanted.rules:
        fields = [wanted.fields[at] for at in wanted.rules.values()]
        asked, notations = zip(*(_rule_cell(table, at, cells[at]) for at in wanted.rules.values()), strict=True)
        query = Query(database, fields, asked, table.from_file, lambda row, _: table.locate(row))
        found = (_decide(wanted, rules, notations, block) for block in fetch_blocks(query, sql.budget, measure(query)))
        decided = f"(FROM {source} POSITIONAL JOIN {_outcome_table(database, wanted, found)})"
    place = table.locate if table.from_file else wanted.position
    return Staged(wanted, source, decided, place), table


def _rule_cell(table: Table, at: int, cell: Cell) -> tuple[Cell, Notation]:
    """The column of a rule as it is best fetched, and how its numbers are written."""

    def has(pattern: str, condition: str = "true") -> bool:
        matches = f"regexp_full_match({cell.sql}, '{pattern}') AND {condition}"
        return cell.kind == "VARCHAR" and bool(table.database.first(f"FROM {cell.source} WHERE {matches} LIMIT 1"))

    comma = has(DECIMAL_COMMA, f"contains({cell.sql}, ',')")
    # Where semicolons separate the cells, 1.234 may be a thousand, unless another cell is written like 0.5.
    if any(part.semicolons for part in table.parts):
        comma = comma or not has(_DECIMAL_POINT)
    field = table.fields[at]
    stays_text = comma and cell.kind == "VARCHAR" and not field.takes_dates
    fetched = cell if stays_text else cell_for(table.database, field, cell, table.from_file)
    gaps = table.database.bind([*missing_words(field), *NO_NUMBER])
    is_word = f"NOT regexp_full_match({cell.sql}, '{NUMBER_OR_DATE}') AND lower(trim({cell.sql})) NOT IN {gaps}"
    numeric = fetched.kind == "VARCHAR" and not has("(?s).*", is_word) and has(NUMBER_OR_DATE)
    return fetched, Notation(table.from_file, comma, field.missing, numeric)


def _decide(
    wanted: Wanted, rules: Sequence[Rule], notations: Sequence[Notation], block: Sequence[Column]
) -> dict[str, Array]:
    return {
        f"o{position}": outcomes(rules[position], column, notation)
        for position, column, notation in zip(wanted.rules, block, notations, strict=True)
    }


def _outcome_table(database: Database, wanted: Wanted, blocks: Iterable[dict[str, Array]]) -> str:
    name, block = database.new_name(), database.new_name()
    database.connection.execute(f"CREATE TABLE {name} ({', '.join(f'o{it} TINYINT' for it in wanted.rules)})")
    for columns in blocks:
        database.connection.register(block, columns)
        database.connection.execute(f"INSERT INTO {name} FROM {block}")
        database.connection.unregister(block)
    return name


def _stage_frame(sql: DuckSql, wanted: Wanted, rules: Sequence[Rule]) -> tuple[Staged, _Frame]:
    """Only the ids and the rules' outcomes go into DuckDB. The other columns stay in memory, in their own types."""
    given = wanted.columns if wanted.data is None else frame_columns(wanted.data, wanted.columns)
    own = [*wanted.keys, *wanted.rules.values()]
    block = dict(zip(own, from_arrays([wanted.fields[at] for at in own], [given[at] for at in own]).block, strict=True))
    notations = [Notation(False, missing=wanted.fields[at].missing) for at in wanted.rules.values()]
    columns = _decide(wanted, rules, notations, [block[at] for at in wanted.rules.values()])
    columns["n"] = np.arange(len(block[own[0]][0]))
    # A rule's cells are needed only in a refusal, so they are looked up by the row's number as the fields are.
    selects = ["*", *(f"n AS c{at}" for at in range(len(wanted.fields)))]
    name = sql.database.new_name()
    for number, at in enumerate(wanted.keys):
        column = block[at]
        if isinstance(column, Numbers) and column.missing is None and column.values.dtype.kind in "iu":
            columns[f"k{at}"], kind = np.ascontiguousarray(column.values), "BIGINT"
        else:
            codes, ids = texts(wanted.fields[at], column)
            columns[f"k{at}"], kind = np.array([text or "" for text in ids], object)[codes], "VARCHAR"
        selects.append(f"{id_sql(sql.database, wanted.fields[at], Cell(name, f'k{at}', kind))} AS key{number}")
    sql.database.connection.register(name, columns)
    source = f"SELECT {', '.join(selects)} FROM {name}"
    source = with_folded(source) if wanted.keys else f"({source})"
    staged = Staged(wanted, source, source, wanted.position, block)
    return staged, _Frame(given, len(columns["n"]))


def _kept_table(sql: DuckSql, selected: Selected, wanted: Wanted, table: Table) -> Table:
    """The kept cells of one table as a file of their own, whose rows are located in the user's files."""
    kinds, positions = sql.types(selected.every), list(wanted.supplies)
    scan = Scan(
        "read_parquet",
        "hive_partitioning = false",
        tuple(f"k{position}" for position in positions),
        tuple(kinds[position] for position in positions),
        len(kinds),
        f"k{len(selected.fields)} = {YES}",
    )
    part = Part(
        table.parts[0].file,
        scan,
        sql.saved[-1].path,
        selected.length,
        lambda row: selected.locate(row - 1, positions[0]),
        semicolons=any(part.semicolons for part in table.parts),
    )
    fields, from_text = [wanted.fields[at] for at in wanted.supplies.values()], any(it.records for it in table.parts)
    return Table(sql.database, fields, [part], from_file=table.from_file, from_text=from_text)


def _frame_block(sql: DuckSql, selected: Selected, number: int, frame: _Frame) -> Block:
    """The fields of a data frame, for all its rows. What is no number in an excluded row is passed over."""
    wanted = selected.tables[number].wanted
    # One staged column goes along, so that values given beside the frame are held to its length and its index.
    own = [*wanted.supplies.values(), [*wanted.rules.values(), *wanted.keys][0]]
    fields, given = [wanted.fields[at] for at in own], [frame.given[at] for at in own]
    try:
        return from_arrays(fields, given).block[:-1]
    except InputError as error:
        if error.args[0].code not in ("input.not-number", "input.not-score", "grouping.not-number"):
            raise
    query = f"SELECT r{number} FROM {selected.kept} WHERE r{number} IS NOT NULL"
    (kept,) = sql.database.connection.execute(query).fetchnumpy().values()
    for at, field in enumerate(fields):
        if field.is_numeric and (values := np.asarray(given[at], object)).shape == (frame.length,):
            given[at] = np.full(frame.length, None)
            given[at][kept] = values[kept]
    return from_arrays(fields, given).block[:-1]
