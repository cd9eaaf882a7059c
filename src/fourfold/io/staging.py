"""Prepare each table for the query that joins and filters them, in the same way inside DuckDB and on Spark."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from fourfold.core.errors import refusal
from fourfold.data.arrow import from_arrow, to_arrow, to_numpy
from fourfold.data.coercion import needs_survey, settled, survey_block, typed
from fourfold.data.columns import as_labels, as_stored_numbers, cell, take, with_label
from fourfold.data.labels import is_missing, shorten, spell
from fourfold.data.roles import Block, Column, Field
from fourfold.data.where import UNCLEAR, YES, Rule, outcomes, refuse_misleading
from fourfold.io.ids import SEPARATOR, digested_ids, folded_ids, id_text
from fourfold.io.joined import InputTable, KeyColumns

T = TypeVar("T")

Derive = Callable[[pa.RecordBatch], dict[str, pa.Array]]


class Sql(Protocol):
    """What reading needs of DuckDB or Spark. Functions that are handed over can be pickled."""

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """A short result."""

    def scan(self, query: str, work: Callable[[pa.RecordBatch], T]) -> Iterable[T]:
        """`work` done on every batch of a result. What it returns is small."""

    def stored(self, query: str) -> str:
        """Run a query once, and give a source that has its result in its order."""

    def stored_in_order(self, query: str, order: str) -> str:
        """The same, sorted by these columns of the result."""

    def numbered(self, source: str) -> str:
        """The source with its rows numbered from 0 in the column `n`."""

    def extended(self, source: str, derive: Derive, types: Mapping[str, str]) -> str:
        """A `numbered` copy of the source, with the columns of these types that `derive` makes of each batch."""

    def from_arrow(self, table: pa.Table) -> str:
        """A source with these rows."""


class BlockReader(NamedTuple):
    """Makes a block of a batch that has a column for each field."""

    fields: Sequence[Field]
    in_memory: Mapping[int, Column] = {}
    """The columns of data frames, by position. For these the batch has only the numbers of the rows."""
    unmatched: Any = None
    """The truth of the rows that a further column of the batch marks."""

    def stored(self, batch: pa.RecordBatch) -> Block:
        return tuple(self.column(batch, at) for at in range(len(self.fields)))

    def typed(self, batch: pa.RecordBatch) -> Block:
        """Ids are not yet keys."""
        first, *others = self.stored(batch)
        if self.unmatched is not None:
            label = self.fields[0].notation.code_of(self.unmatched)
            first = with_label(first, to_numpy(batch.column(len(self.fields))), label)
        return tuple(map(typed, self.fields, (first, *others)))

    def keyed(self, batch: pa.RecordBatch) -> Block:
        """With ids as keys that are equal in every block."""
        pairs = zip(self.fields, self.typed(batch), strict=True)
        return tuple(digested_ids(field, column) if field.is_id else column for field, column in pairs)

    def column(self, batch: pa.RecordBatch, at: int) -> Column:
        """One column as it is stored."""
        array = batch.column(at)
        if at not in self.in_memory:
            return from_arrow(self.fields[at], array)
        column = take(self.in_memory[at], to_numpy(array))
        return with_label(column, to_numpy(array.is_null()), None) if array.null_count else column


def survey_table(sql: Sql, table: InputTable) -> None:
    """Settle how the table's cells are written, by all its rows."""
    traits: list[set[str]] = [set() for _ in table.fields]
    if table.block is not None:
        traits = survey_block(table.fields, table.block)
    elif asked := [at for at, field in enumerate(table.fields) if needs_survey(field, table.is_text[at])]:
        query = f"SELECT {', '.join(f'c{at}' for at in asked)} FROM {table.source}"
        for found in sql.scan(query, partial(_survey_batch, BlockReader([table.fields[at] for at in asked]))):
            for at, more in zip(asked, found, strict=True):
                traits[at] |= more
    table.fields = settled(table.fields, traits)


def _survey_batch(reader: BlockReader, batch: pa.RecordBatch) -> list[set[str]]:
    return survey_block(reader.fields, reader.stored(batch))


class Staged(NamedTuple):
    """One table in SQL.

    `rows` has the row's number `n`, the cells `c{i}` and the outcome `o{j}` of each rule. With ids it also has the text
    `id` and `fold`, and the id without its case and notation as `folded`. So queries hold none of the user's text.
    """

    table: InputTable
    rows: str
    cases: str
    """The same, except that a long table has one row for each case, with the cells `c{i}_{m}` of each model."""

    @property
    def outcome(self) -> str:
        """SQL for what the table's own rules say of a row."""
        return least([f"o{position}" for position in self.table.rules])

    def cells(self, sql: Sql, at: int, rows: Sequence[int]) -> list[Any]:
        """The cells of a column in some rows."""
        if self.table.block is not None:
            return [cell(self.table.block[at], row) for row in rows]
        found = dict(sql.rows(f"SELECT n, c{at} FROM {self.rows} WHERE n IN ({sql_list(rows)})"))
        return [found[row] for row in rows]


def stage(sql: Sql, table: InputTable, rules: Sequence[Rule], models: Sequence[str], fields: Sequence[Field]) -> Staged:
    """`fields` are those of the request, and `models` the values of a long table's column of models."""
    own = {position: (at, rules[position]) for position, at in table.rules.items()}
    for at, rule in own.values():
        refuse_misleading(rule, table.fields[at])
    is_long = table.keys.model is not None
    supplied = {at: fields[position] for position, at in table.supplies.items()}
    shared = [at for at, field in supplied.items() if is_long and field.model is None and not field.as_stored]
    derived = _Derived(BlockReader(table.fields), table.keys, own, models, shared)
    if table.block is None:
        rows = sql.extended(table.source, derived.of_batch, derived.types)
    else:
        columns = {**derived.of_columns(table.block.__getitem__), "n": to_arrow(np.arange(len(table.block[0][0])))}
        numbers = "".join(f", n AS c{at}" for at in range(len(table.fields)))
        rows = f"(SELECT *{numbers} FROM {sql.from_arrow(pa.table(columns))})"
    staged = Staged(table, rows, rows)
    if not is_long:
        return staged
    of_models = [at for at, field in supplied.items() if field.model is not None]
    return staged._replace(cases=_widened(sql, staged, len(models), of_models, shared))


class _Derived(NamedTuple):
    """The columns that staging adds."""

    reader: BlockReader
    keys: KeyColumns
    rules: Mapping[int, tuple[int, Rule]]
    models: Sequence[str] = ()
    shared: Sequence[int] = ()
    """The columns in which the rows of one case in a long table must agree."""

    @property
    def types(self) -> dict[str, str]:
        texts = (
            ["id", "folded"] * bool(self.keys.id) + ["fold"] * bool(self.keys.fold) + [f"s{at}" for at in self.shared]
        )
        numbers = [f"o{position}" for position in self.rules] + ["model"] * (self.keys.model is not None)
        return dict.fromkeys(texts, "string") | dict.fromkeys(numbers, "tinyint")

    def of_batch(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        return self.of_columns(cache(partial(self.reader.column, batch)))

    def of_columns(self, column: Callable[[int], Column]) -> dict[str, pa.Array]:
        fields = self.reader.fields

        def text(columns: Sequence[int]) -> pa.Array:
            return id_text([fields[at] for at in columns], list(map(column, columns)))

        found = {name: text(columns) for name, columns in (("id", self.keys.id), ("fold", self.keys.fold)) if columns}
        if self.keys.id:
            found["folded"] = folded_ids(found["id"])
        found |= {f"s{at}": folded_ids(text([at])) for at in self.shared}
        for position, (at, rule) in self.rules.items():
            cells = as_stored_numbers(column(at)) or column(at)
            found[f"o{position}"] = to_arrow(outcomes(rule, fields[at], cells).astype(np.int8))
        if self.keys.model is not None:
            codes, labels, _ = as_labels(column(self.keys.model))
            value_labels = fields[self.keys.model].notation.value_labels
            names = (None if is_missing(it) else spell(value_labels.get(it, it)) for it in labels)
            numbers = [self.models.index(name) if name in self.models else -1 for name in names]
            found["model"] = to_arrow(np.array(numbers, np.int8)[codes])
        return {
            name: found[name].cast(pa.string()) if kind == "string" else found[name]
            for name, kind in self.types.items()
        }


def staged_ids(sql: Sql, reader: BlockReader, query: str) -> str:
    """A source with the `id`, `folded` and `n` of a query's one column."""
    derived = _Derived(reader, KeyColumns([0]), {})
    return sql.extended(f"({query})", derived.of_batch, derived.types)


def _widened(sql: Sql, long: Staged, models: int, of_models: Sequence[int], shared: Sequence[int]) -> str:
    """One row for each case, made of those of its rows that meet the table's rules."""
    table = long.table
    case = "id, fold" if table.keys.fold else "id"
    kept = f"(SELECT * FROM {long.rows} WHERE {long.outcome} = {YES} AND model >= 0)"
    for key, first, second in repeats(sql, kept, f"{case}, model"):
        places = {"first": table.place(first), "second": table.place(second)}
        raise refusal("selection.repeated-prediction", id=key, column=table.id_name, **places)
    for at in shared:
        text = f"coalesce(s{at}, '')"
        differing = f"FROM {kept} WHERE id IS NOT NULL GROUP BY {case} HAVING min({text}) < max({text})"
        for key, *rows in sql.rows(f"SELECT id, min_by(n, {text}), max_by(n, {text}) {differing} ORDER BY 2 LIMIT 1"):
            one, other = ("" if it is None else shorten(it) for it in long.cells(sql, at, rows))
            places = {"first": table.place(rows[0]), "second": table.place(rows[1])}
            values = {"id": quoted_id(key), "column": table.fields[at].name, "one": one, "other": other}
            raise refusal("selection.long-disagrees", **values, **places)
    # A row that leaves a rule undecided speaks for its case, so that it is refused. Otherwise a kept row does.
    firsts = (f"min(CASE WHEN {long.outcome} = {outcome} THEN n END)" for outcome in (UNCLEAR, YES))
    cells = "".join(
        f", max(CASE WHEN model = {model} AND {long.outcome} = {YES} THEN c{at} END) AS c{at}_{model}"
        for at in of_models
        for model in range(models)
    )
    groups = f"GROUP BY {case}, CASE WHEN id IS NULL THEN n END"
    cases = f"SELECT coalesce({', '.join(firsts)}, min(n)) AS first{cells} FROM {long.rows} {groups}"
    return sql.stored_in_order(f"SELECT * FROM {long.rows} JOIN ({cases}) ON n = first", "n")


def repeats(sql: Sql, source: str, keys: str) -> list[tuple[str, int, int]]:
    """The first id that two rows with equal keys have, and those rows, if there is one."""
    repeated = f"FROM {source} WHERE id IS NOT NULL GROUP BY {keys} HAVING count(*) > 1"
    found = sql.rows(f"SELECT id, min(n), max(n) {repeated} ORDER BY 2 LIMIT 1")
    return [(quoted_id(key), first, second) for key, first, second in found]


def quoted_id(text: str | None) -> str:
    return shorten((text or "").replace(SEPARATOR, ", "))


def least(outcomes: Iterable[str]) -> str:
    """SQL for the outcome of several rules together."""
    return f"least({', '.join([str(YES), str(YES), *outcomes])})"


def sql_list(rows: Iterable[int]) -> str:
    """The numbers of some rows for `IN`, which takes no empty list."""
    return ", ".join(str(int(row)) for row in (-1, *rows))
