"""Decide which table gives each column: for the request, for a rule, or to tell the rows apart."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fourfold.core.errors import refusal
from fourfold.data.arrow import from_arrow, to_numpy
from fourfold.data.cells import as_number, typed_number
from fourfold.data.coercion import needs_survey, settled, survey_block
from fourfold.data.columns import take, with_label
from fourfold.data.labels import MAX_MODELS
from fourfold.data.roles import KINDS, Block, Column, Field, Numbers
from fourfold.data.where import Rule
from fourfold.io.access import Access
from fourfold.io.arrays import keyed
from fourfold.io.batches import Batches
from fourfold.io.ids import id_text, survey_ids
from fourfold.io.joined import InputTable, find_table
from fourfold.io.names import find_references, fold
from fourfold.wording import Message

ID_TEXT = "id"
"""In batches, the column for the id of a request. It is not read, but made from the columns of the id."""
IS_UNLISTED = "is unlisted"
"""In joined batches, the column that marks the rows whose id is not in the table of the truth."""


@dataclass(eq=False)
class InputColumn:
    """A column that is read from one table for one purpose."""

    field: Field
    table: int
    name: str
    """What batches call it."""
    is_numeric: bool = False
    """Whether only the numbers of its cells matter, and not how they are spelt."""
    in_memory: Column | None = None
    """The cells of a data frame. They may be any Python objects, so its batches hold only the numbers of its rows."""
    if_unlisted: Hashable = None
    """For a column of the truth, the label of the option `unmatched`."""

    def cells(self, batch: pa.RecordBatch) -> Column:
        """As they are stored."""
        array = batch[self.name]
        if self.in_memory is None:
            found = from_arrow(self.field, array)
        else:
            found = take(self.in_memory, to_numpy(array))
            found = with_label(found, to_numpy(array.is_null()), None) if array.null_count else found
        if self.if_unlisted is None or IS_UNLISTED not in batch.schema.names:
            return found
        return with_label(found, to_numpy(batch[IS_UNLISTED]), self.field.notation.code_of(self.if_unlisted))


class Condition(NamedTuple):
    """A rule with its column."""

    rule: Rule
    column: InputColumn
    name: str
    """What batches call its outcomes."""


@dataclass
class TablePlan:
    """What is read from one table. Some of it tells the rows apart."""

    columns: list[InputColumn]
    conditions: list[Condition]
    id: Sequence[InputColumn] = ()
    fold: Sequence[InputColumn] = ()
    """All the columns of the folds, or none."""
    model: InputColumn | None = None
    """In a long table, the column that names the models."""


class Plan(NamedTuple):
    """What is asked of the tables, which are numbered from 0. Spark's workers get a copy."""

    asked: Sequence[InputColumn]
    """For each field of the request."""
    conditions: Sequence[Condition]
    tables: Sequence[TablePlan]
    models: Mapping[str, Mapping[str, InputColumn]] = {}
    """For each model of a long table, by its cell there: its own columns, by the names of those they come from."""

    @property
    def width(self) -> int:
        """The columns of a row, for an engine. Until the models of a long table are known, there may be the most."""
        roles = [column.field.role for column in self.asked]
        unknown = MAX_MODELS if any(table.model for table in self.tables) and not self.models else 0
        # With clusters, each model's influences are kept for every row and every cluster, which is two columns' worth.
        # Folds also keep them for each cluster in each fold, for every metric and difference.
        kept = (8 if "fold" in roles else 2) * ("cluster" in roles)
        return len(roles) + unknown + kept * sum(role in KINDS for role in roles)

    def columns_of(self, table: int) -> list[InputColumn]:
        """Those that are asked for and read from a table."""
        return [column for column in self.asked if column.table == table and column.name != ID_TEXT]

    def with_models(self, names: Mapping[str, str], lower: Sequence[str]) -> "Plan":
        """The plan of a long table, with columns for each model in place of those that the models share."""

        def own(column: InputColumn, number: int, name: str) -> InputColumn:
            title, prob_of = name if column.field.role in KINDS else f"prob_of {name}", f"prob_of {name}"
            field = column.field._replace(name=title, lower=name in lower, prob_of=column.field.prob_of and prob_of)
            return replace(column, field=field, name=f"{column.name} of model {number}")

        models = {
            cell: {it.name: own(it, number, name) for it in self.asked if is_of_a_model(it.field)}
            for number, (cell, name) in enumerate(names.items())
        }
        each = ([model[it.name] for model in models.values()] if is_of_a_model(it.field) else [it] for it in self.asked)
        return self._replace(asked=list(itertools.chain(*each)), models=models)


def is_of_a_model(field: Field) -> bool:
    return field.role in (*KINDS, "prob_of")


def typed(columns: Iterable[InputColumn], batch: pa.RecordBatch) -> Block:
    return tuple(keyed(column.field, column.cells(batch)) for column in columns)


def as_blocks(columns: Iterable[InputColumn], starts: Mapping[int, int], at: int, batch: pa.RecordBatch) -> list[Block]:
    """For `Store.changed`. With the `starts` of the batches, a block ends with the numbers of its rows."""
    numbers = [Numbers(starts[at] + np.arange(len(batch)))] if starts else []
    return [(*typed(columns, batch), *numbers)]


def text_of(columns: Sequence[InputColumn], batch: pa.RecordBatch) -> pa.Array:
    """The id that some columns make in each row."""
    return id_text([column.field for column in columns], [column.cells(batch) for column in columns])


def survey(columns: Sequence[InputColumn], batches: Batches, is_text: Sequence[bool]) -> None:
    """Settle how the cells of a table are written, by all its rows."""
    pairs = zip(columns, is_text, strict=True)
    asked = [it for it, text in pairs if needs_survey(it.field, text) or (it.field.is_id and text)]
    traits = {column: set[str]() for column in columns}
    for found in batches.scan(lambda _, batch: [_traits(column, batch) for column in asked]) if asked else ():
        for column, more in zip(asked, found, strict=True):
            traits[column] |= more
    for column, field in zip(columns, settled([it.field for it in columns], [*traits.values()]), strict=True):
        column.field = field


def _traits(column: InputColumn, batch: pa.RecordBatch) -> set[str]:
    if column.field.is_id and not column.field.cut:
        return survey_ids(column.field, text_of([column], batch))
    return survey_block([column.field], (column.cells(batch),))[0]


def make_plan(
    tables: list[InputTable], asked: Sequence[tuple[Field, Any]], rules: Sequence[Rule], access: Access
) -> Plan:
    """Each table learns which columns are `wanted`. The one that decides which rows there are moves to the front."""
    given, plans, (truth, truth_column) = list(tables), {table: TablePlan([], []) for table in tables}, asked[0]
    for table in (it for it in tables if it.name and len(tables) > 1):
        find_references(access.id, table.header, Message("selection.table", name=table.name))
    folds = {it: access.fold if len(tables) == 1 or all(map(it.has, access.fold)) else () for it in tables}
    # A code such as 9 for "unknown" must not take away the case or the model of that name.
    words = tuple(word for word in truth.missing if as_number(word) is None)

    def owners(column: Any) -> list[tuple[InputTable, Any]]:
        """The tables that have a column, with their names for it. Only a key may be in several."""
        if len(tables) == 1 or not isinstance(column, str | int):
            return [(given[0], column)]
        with_key = [(it, column) for it in tables if fold(column) in map(fold, (*access.id, *folds[it]))]
        return with_key or [find_table(given, column)]

    def add(field: Field, table: InputTable, own: Any) -> InputColumn:
        number, is_truth = tables.index(table), any(_same_name(own, name) for name in truths)
        column = InputColumn(field, number, f"column {len(table.wanted)} of table {number}", field.is_numeric)
        column.is_numeric |= field.role == "no_truth"  # Its cells are never looked at, and numbers are read quickest.
        column.if_unlisted = access.unmatched if (is_truth or field.role == "truth") and table is with_truth else None
        plans[table].columns.append(column)
        table.wanted.append(own)
        return column

    def add_keys(table: InputTable, columns: Sequence[Any]) -> list[InputColumn]:
        return [add(Field(str(it) if isinstance(it, str | int) else "id", "id", words), table, it) for it in columns]

    def add_rule(rule: Rule, table: InputTable, own: Any) -> Condition:
        """The rules about one column share it."""
        conditions = plans[table].conditions
        shared = next((it.column for it in conditions if it.rule.column == rule.column), None)
        column = shared or add(Field(rule.column, "rule", truth.missing), table, own)
        is_numeric = rule.orders and typed_number(rule.value) is not None
        column.is_numeric = is_numeric and (shared is None or shared.is_numeric)
        conditions.append(Condition(rule, column, f"outcome of rule {len(conditions)} of table {column.table}"))
        return conditions[-1]

    truths = [owners(column)[0][1] for field, column in asked if field.role == "truth"]
    model_column = next((column for field, column in asked if field.role in KINDS), None)
    with_truth, with_model = owners(truth_column)[0][0], None if model_column is None else owners(model_column)[0][0]
    if access.unmatched is not None and with_truth is with_model:
        raise refusal("selection.unmatched-same-table")
    if access.unmatched is not None and with_truth is tables[0] and with_model:
        tables.sort(key=lambda table: table is not with_model)
    for table in tables if access.id else ():
        plans[table].id, plans[table].fold = add_keys(table, access.id), add_keys(table, folds[table])
    columns = [InputColumn(it, 0, ID_TEXT) if it.role == "id" else add(it, *owners(name)[0]) for it, name in asked]
    conditions = [add_rule(rule, *owners(rule.column)[0]) for rule in rules]
    if access.model_column is not None:
        long, own = owners(access.model_column)[0]
        plans[long].model = add(Field(str(access.model_column), "model", words), long, own)
        if apart := [it for field, it in asked if is_of_a_model(field) and owners(it)[0][0] is not long]:
            raise refusal("selection.long-apart", column=apart[0], model_column=access.model_column)
        # A rule about a key also chooses among the models of a joined table.
        for rule in (it for it in rules if (long, it.column) in owners(it.column)[1:]):
            add_rule(rule, long, rule.column)
    if given[0] is not tables[0]:
        given[0].name = given[0].name or "data"
    return Plan(columns, conditions, [plans[table] for table in tables])


def _same_name(one: Any, other: Any) -> bool:
    return isinstance(one, str | int) and isinstance(other, str | int) and fold(one) == fold(other)
