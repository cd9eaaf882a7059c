"""Prepare the rows of each table for rules and joins: number them, decide the rules, and make keys of the ids.

A staged batch of table t has these columns.

- `r{t}`: the number of the row in its table;
- `c{i}`: the cell for field i of the request;
- `o{j}`: what rule j says of the row, and `outcome`: what all of the table's rules say;
- `has_id`, and what `_keys` describes. Names that start with an underscore serve only for matching.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fourfold.core.arrays import Array, Index
from fourfold.data.arrow import from_arrow, to_arrow, to_numpy
from fourfold.data.coercion import needs_survey, settled, survey_block
from fourfold.data.columns import as_labels, as_stored_numbers, take, with_label
from fourfold.data.ids import mixed, words_of
from fourfold.data.labels import is_missing, spell
from fourfold.data.roles import Block, Column, Field
from fourfold.data.where import YES, Rule, outcomes
from fourfold.engines.memory import first_equal
from fourfold.io.arrays import keyed
from fourfold.io.batches import Batches, batch_of
from fourfold.io.ids import SEPARATOR, digests, folded_ids, id_text, may_be_similar, survey_ids
from fourfold.io.joined import InputTable
from fourfold.io.names import fold


class Plan(NamedTuple):
    """What is asked of the tables, once their columns have been surveyed. Spark's workers get a copy."""

    tables: Sequence[InputTable]
    fields: Sequence[Field]
    rules: Sequence[Rule]
    models: Sequence[str]
    """The values of a long table's column of models."""
    unmatched: Hashable

    @property
    def selects(self) -> bool:
        return bool(self.rules or self.tables[0].keys.id)

    @property
    def has_similar_ids(self) -> bool:
        """Whether some ids may differ only in their case or notation."""
        return may_be_similar({it for t in self.tables for at in t.keys.id for it in t.fields[at].notation.traits})

    def owner(self, position: int) -> int:
        """The number of the table that has a field."""
        return next((number for number, table in enumerate(self.tables) if position in table.supplies), 0)

    def label_if_lone(self, table: InputTable, at: int) -> Hashable:
        """What a column of a table holds for an id that the table lacks. The truth's may hold `unmatched`."""
        if self.unmatched is None or (truth := table.supplies.get(0)) is None:
            return None
        names = table.columns[at], table.columns[truth]
        is_truth = at == truth or (all(isinstance(it, str | int) for it in names) and len(set(map(fold, names))) == 1)
        return table.fields[at].notation.code_of(self.unmatched) if is_truth else None

    def column(self, batch: pa.RecordBatch, position: int) -> Column:
        """A field of the kept rows as it is stored. Without rules and ids, those are the first table's own batches."""
        table = self.tables[self.owner(position)]
        if (at := table.supplies.get(position)) is None:
            return from_arrow(self.fields[position], batch[f"c{position}"])
        column = stored(table, at, batch[f"c{position}" if self.selects else at])
        if "is_unmatched" not in batch.schema.names or (label := self.label_if_lone(table, at)) is None:
            return column
        return with_label(column, to_numpy(batch["is_unmatched"]), label)

    def typed(self, positions: Iterable[int], batch: pa.RecordBatch) -> Block:
        return tuple(keyed(self.fields[position], self.column(batch, position)) for position in positions)


def stored(table: InputTable, at: int, array: pa.Array) -> Column:
    """The cells of a table's column, from its array in a batch."""
    if table.block is None:
        return from_arrow(table.fields[at], array)
    column = take(table.block[at], to_numpy(array))
    return with_label(column, to_numpy(array.is_null()), None) if array.null_count else column


def text_of(table: InputTable, columns: Sequence[int], batch: pa.RecordBatch) -> pa.Array:
    """The id that some columns make in each row of one of the table's own batches."""
    return id_text([table.fields[at] for at in columns], [stored(table, at, batch[at]) for at in columns])


def survey_table(table: InputTable, store: Batches, is_text: Sequence[bool]) -> None:
    """Settle how the table's cells are written, by all its rows."""
    traits: list[set[str]] = [set() for _ in table.fields]
    asked = [at for at, it in enumerate(table.fields) if needs_survey(it, is_text[at]) or (it.is_id and is_text[at])]
    for found in store.scan(lambda _, batch: [_traits(table, at, batch[at]) for at in asked]) if asked else ():
        for at, more in zip(asked, found, strict=True):
            traits[at] |= more
    table.fields = settled(table.fields, traits)


def _traits(table: InputTable, at: int, array: pa.Array) -> set[str]:
    field, column = table.fields[at], stored(table, at, array)
    return survey_ids(field, column) if field.is_id and not field.cut else survey_block([field], (column,))[0]


def staged(
    plan: Plan, table_number: int, starts: Mapping[int, int], number: int, batch: pa.RecordBatch
) -> list[pa.RecordBatch]:
    table, rows = plan.tables[table_number], starts[number] + np.arange(len(batch))
    column = cache(lambda at: stored(table, at, batch[at]))
    found: dict[str, Any] = {}
    for position, at in table.rules.items():
        cells = as_stored_numbers(column(at)) or column(at)
        found[f"o{position}"] = outcomes(plan.rules[position], table.fields[at], cells).astype(np.int8)
    found |= {"outcome": least(len(batch), found.values()), f"r{table_number}": rows}
    # The models of a long table share their column, which is named for the first of them.
    found |= {f"c{it}": batch.column(at) for it, at in table.supplies.items() if not plan.fields[it].model}
    if table.keys.id:
        found |= _keys(plan, table_number, batch, rows, found["outcome"])
    return [batch_of(found)]


def _keys(plan: Plan, number: int, batch: pa.RecordBatch, rows: Index, outcome: Array) -> dict[str, Any]:
    """Digests of the `_id`, of the id with the folds (`_case`), and of the id without its notation (`_folded`).

    A long table adds the number of the `_model`, and a digest `_{i}` of each field in which a case's rows must agree.
    Of rows that are alike for a join, only the first and the last of a batch are `_sent` to meet the other tables, so
    an id with very many rows is no burden. The others share the partners of the first, which is their `leader`.
    """
    table = plan.tables[number]
    text = text_of(table, table.keys.id, batch)
    found = {"has_id": text.is_valid()}
    found |= {f"c{at}": text for at, field in enumerate(plan.fields) if field.role == "id" and not number}
    if text.null_count:
        # A row without an id gets one of its own, which matches nothing.
        own = pc.utf8_replace_slice(to_arrow(rows).cast(text.type), 0, 0, f"{SEPARATOR}{number}{SEPARATOR}")
        text = pc.coalesce(text, own)
    found["_id"] = case = digests(text)
    if plan.has_similar_ids:
        found["_folded"] = digests(folded_ids(text))
    if table.keys.fold:
        found["_case"] = case = _varied(case, words_of(digests(text_of(table, table.keys.fold, batch)))[0])
    kinds = _varied(case, outcome)
    if table.keys.model is not None:
        codes, labels, _ = as_labels(stored(table, table.keys.model, batch[table.keys.model]))
        value_labels = table.fields[table.keys.model].notation.value_labels
        names = (None if is_missing(it) else spell(value_labels.get(it, it)) for it in labels)
        found["_model"] = np.array([plan.models.index(it) if it in plan.models else -1 for it in names])[codes]
        # The outcome was mixed in alike, so the model takes numbers that no outcome has.
        kinds = _varied(kinds, (YES + 1) * (found["_model"] + 1))
        for position, at in table.supplies.items():
            if plan.fields[position].model is None and not plan.fields[position].as_stored:
                found[f"_{position}"] = digests(folded_ids(text_of(table, [at], batch)))
    first, last = first_equal(kinds), np.empty_like(rows)
    last[first] = rows
    found["_sent"] = (rows == rows[first]) | (rows == last[first])
    return found if number else found | {"leader": rows[first] if table.keys.model is None else rows}


def _varied(keys: Array, numbers: Array) -> Array:
    """Keys that are equal where both these keys and the numbers are."""
    low, high = words_of(keys)
    return np.column_stack([low + mixed(numbers), high]).view(keys.dtype).ravel()


def least(length: int, outcomes: Iterable[Array]) -> Array:
    """What several rules say together."""
    return reduce(np.minimum, outcomes, np.full(length, YES, np.int8))
