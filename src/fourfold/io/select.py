"""Keep the rows that meet the rules, with their partners. Account for the others, or say why none can be kept."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fourfold.core.errors import refusal
from fourfold.data.account import Exclusion, Match, Selection, Similar
from fourfold.data.arrow import to_arrow, to_numpy
from fourfold.data.columns import cell
from fourfold.data.groups import grouping
from fourfold.data.labels import MAX_MODELS, is_missing, shorten, spell
from fourfold.data.roles import Block, Request
from fourfold.data.where import ABSENT, NO, UNCLEAR, YES, refuse_misleading
from fourfold.engines.store import Engine, Store, first_rows
from fourfold.io.access import Access
from fourfold.io.batches import Batches, batch_of, picked
from fourfold.io.ids import SEPARATOR
from fourfold.io.joined import InputTable
from fourfold.io.matching import MOST_ROWS, Bucket, by_table, in_buckets, matched, with_partners
from fourfold.io.plan import InputColumn, Plan, text_of, typed
from fourfold.io.staging import HAS_ID, MODEL, OUTCOME, Staged, row_in, staged, with_outcomes
from fourfold.io.tally import Found, Seen, Tally, among, total
from fourfold.wording import Message, Option

T = TypeVar("T")

_HARDLY_ANY = 0.25
"""A join that matches less than this share of either table is more likely a mistake in the ids than a small overlap."""
_VALUES_SHOWN, _ROWS_SEEN = 5, 1000


class Selected:
    """The `kept` rows of the tables. Making it raises `InputError` for a bad id or rule."""

    def __init__(
        self, engine: Engine, plan: Plan, tables: Mapping[InputTable, Batches], access: Access, drop_missing: bool
    ) -> None:
        self.plan, self.tables, self.stores = plan, list(tables), list(tables.values())
        self._access, self._drop_missing = access, drop_missing
        self._buckets: Store[Bucket] | None = None
        self.without_model: dict[str, int] = {}
        """The rows of a long table that were dropped for naming no model, by the name of that column."""
        for rule, column, _ in plan.conditions:
            refuse_misleading(rule, column.field)
        if empty := [table.name for table, store in tables.items() if not store.lengths]:
            raise refusal("selection.empty-table" if self.stores[0].lengths else "input.no-rows", name=empty[0])
        every, tallies = self._join(engine) if access.id else self._decide()
        self.found = found = total([*tallies, *every.scan(partial(_tally_joined, plan))])
        self._refuse_faults()
        matches = tuple(map(self._match, range(1, len(tables))))
        if not found[Seen.KEPT].times or (access.model_column is not None and not self.plan.models):
            self._refuse_empty()
        exclusions = tuple(
            Exclusion(rule.column, rule.value, found[Seen.EQUAL, name].times, found[Seen.ABSENT, name].times)
            for rule, _, name in plan.conditions
            if rule.excludes_a_value
        )
        self.account = Selection(found[Seen.READ].times - found[Seen.KEPT].times, matches, self._similar(), exclusions)
        self.kept = every.changed(_kept) if self.account.excluded else every

    def _decide(self) -> tuple[Batches, list[Tally]]:
        """The rows of a single table without ids."""
        plan, starts = self.plan, first_rows(self.stores[0])
        every = self.stores[0].changed(lambda number, batch: [batch_of(with_outcomes(plan, 0, starts[number], batch))])
        return every, list(every.scan(lambda _, batch: _tally_own(plan, 0, batch)))

    def _join(self, engine: Engine) -> tuple[Batches, list[Tally]]:
        plan, starts = self.plan, list(map(first_rows, self.stores))
        stores = [store.changed(partial(staged, plan, at, starts[at])) for at, store in enumerate(self.stores)]
        ruled = {condition.column.table for condition in plan.conditions}
        tallies = [it for at in ruled for it in stores[at].scan(partial(_tally_staged, plan, at))]
        if model := next((table.model for table in plan.tables if table.model), None):
            plan = self.plan = plan.with_models(self._models(model, stores[model.table]), self._access.lower)
            engine.set_width(plan.width)
        self._buckets = in_buckets(engine, stores).changed(lambda _, parts: [matched(plan, by_table(parts))])
        every = with_partners(engine, stores[0], np.array([*starts[0].values()]), self._buckets)
        return every, [*tallies, *self._buckets.scan(lambda _, bucket: bucket.tally)]

    def _models(self, column: InputColumn, store: Store[Staged]) -> dict[str, str]:
        """The names of the models in the rows that meet the long table's rules, by their cells and in their order."""
        cells, tallies = zip(*store.scan(partial(_models_in, column.table)), strict=True)
        counts, without = {(it,): 1 for own in cells for it in own}, total(tallies)[Seen.NO_MODEL]
        if without.times and not self._drop_missing:
            place = self.tables[column.table].place(*without.rows)
            raise refusal("input.missing", column=column.field.name, rows=without.times, place=place)
        if without.times and not counts:
            raise refusal("input.all-dropped", rows=without.times)
        self.without_model = {column.field.name: without.times}
        if len(counts) > MAX_MODELS:
            raise refusal("grouping.too-many-models", columns=[column.field.name], limit=MAX_MODELS)
        found = grouping(Request((column.field,)), (0,), counts, {})
        in_order = sorted((it for (it,) in counts), key=lambda it: found.numbers[it,])
        return dict(zip(in_order, found.names.values(), strict=True))

    def scan_lone_rows(self, positions: Sequence[int], work: Callable[[Block], T]) -> Iterable[T]:
        """`work` done on these fields in the rows of a joined table that meet its rules and that the first lacks."""
        columns = [self.plan.asked[position] for position in positions]
        table, *others = {column.table for column in columns}
        if others or not self._buckets or not self.found[Seen.LONE, table].times:
            return ()
        return self._buckets.scan(lambda _, bucket: work(typed(columns, bucket.lone[table])))

    def locate(self, row: int, position: int) -> Message:
        """Where the user finds a field of a kept row."""
        column, (found,) = self.plan.asked[position], picked(self.kept, [row]).to_pylist()
        table, partner = self.tables[column.table], found[row_in(column.table)]
        if (own := found.get(f"row of {column.name}", partner)) is not None:
            return table.place(own)
        place, (key,) = self.tables[0].place(found[row_in(0)]), self._ids(0, [found[row_in(0)]])
        if partner is not None:
            return Message("selection.without-model", place=place, id=shorten(key or ""), name=column.field.name)
        if key is None:
            return Message("selection.without-id", place=place, name=table.name)
        code = "without-fold" if self.found[Seen.OTHER_FOLD, column.table].times else "without-partner"
        return Message(f"selection.{code}", place=place, id=shorten(key), name=table.name)

    def origins(self, rows: Sequence[int]) -> list[tuple[int, str | None]]:
        """For some kept rows, their numbers in the first table, counted from 0, and their ids."""
        found = picked(self.kept, rows)[row_in(0)].to_pylist()
        return list(zip(found, self._ids(0, found), strict=True))

    def _ids(self, table: int, rows: Sequence[int]) -> list[str | None]:
        """The ids of some rows of a table. They are None if there is no id."""
        if not self._access.id:
            return [None] * len(rows)
        texts = text_of(self.plan.tables[table].id, picked(self.stores[table], rows)).to_pylist()
        return [text and text.replace(SEPARATOR, ", ") for text in texts]

    def _cells(self, column: InputColumn, rows: Sequence[int]) -> list[Any]:
        cells = column.cells(picked(self.stores[column.table], rows))
        return [cell(cells, row) for row in range(len(rows))]

    def _first_id(self, table: int, found: Found) -> str:
        return shorten("".join(filter(None, self._ids(table, found.rows[:1]))))

    def _pair(self, table: int, found: Found) -> dict[str, object]:
        """The id and the places of two rows, as the values of a message."""
        first, second = map(self.tables[table].place, found.rows)
        return {"id": self._first_id(table, found), "first": first, "second": second}

    @property
    def _id_name(self) -> str:
        return ", ".join(column.field.name for column in self.plan.tables[0].id)

    def _refuse_faults(self) -> None:
        """The first table's repeats come last, because they count only among the rows that the rules keep."""
        plan = self.plan
        if (found := self.found[Seen.REPEATED_PREDICTION]).times:
            pair = self._pair(plan.asked[1].table, found)
            raise refusal("selection.repeated-prediction", column=self._id_name, **pair)
        for column in plan.asked:
            if (found := self.found[Seen.DISAGREES, column.name]).times:
                one, other = ("" if it is None else shorten(it) for it in self._cells(column, found.rows))
                pair = self._pair(column.table, found)
                raise refusal("selection.long-disagrees", column=column.field.name, one=one, other=other, **pair)
        repeating = [table for table in range(len(self.tables)) if self.found[Seen.REPEATED, table].times]
        for table in filter(None, repeating):
            # Only the first table may repeat an id, and a list of one class never stays first.
            is_list = self._access.unmatched is not None and table == plan.asked[0].table
            remedy = Message("selection.one-row-each" if is_list or repeating != [table] else "selection.make-first")
            pair = self._pair(table, self.found[Seen.REPEATED, table])
            raise refusal("selection.repeated-partner", name=self.tables[table].name, remedy=remedy, **pair)
        # A cell that leaves a doubt matters only if no other rule excludes its row.
        for rule, column, name in plan.conditions:
            if (found := self.found[Seen.UNCLEAR, name]).times:
                value, place = shorten(*self._cells(column, found.rows)), self.tables[column.table].place(*found.rows)
                kind = Message("selection.date" if rule.span(column.field) else "selection.number")
                given = Option("where", str(rule))
                raise refusal("selection.unclear", given=given, rows=found.times, value=value, place=place, kind=kind)
        if repeating and not any(column.field.role == "cluster" for column in plan.asked):
            cluster = Option("cluster", plan.tables[0].id[0].field.name)
            pair = self._pair(0, self.found[Seen.REPEATED, 0])
            code = "pool.refused.repeated-reading" if self._access.ids_recur else "selection.repeated-id"
            raise refusal(code, column=self._id_name, cluster=cluster, **pair)

    def _match(self, table: int) -> Match:
        found, name, label = self.found, self.tables[table].name, self._access.unmatched
        paired, unpaired, matched, lone = (
            found[seen, table].times for seen in (Seen.PAIRED, Seen.UNPAIRED, Seen.MATCHED, Seen.LONE)
        )
        rows = matched + lone
        hardly_any = paired < _HARDLY_ANY * found[Seen.READ].times and matched < _HARDLY_ANY * rows
        if hardly_any and (not matched or (unpaired and not self._drop_missing)):
            if 2 * (elsewhere := found[Seen.OTHER_FOLD, table]).times > found[Seen.UNPAIRED_ID, table].times:
                raise refusal("selection.other-folds", name=name, id=self._first_id(0, elsewhere))
            one = self._first_id(0, found[Seen.UNPAIRED_ID, table])
            other = self._first_id(table, found[Seen.LONE_ID, table])
            values = {"name": name, "one": one, "other": other, "column": self._id_name, "rows": rows}
            raise refusal("selection.few-match" if matched else "selection.no-match", matched=matched, **values)
        unmatched = spell(label) if label is not None and table == self.plan.asked[0].table else None
        return Match(name, rows, unpaired, lone, hardly_any, unmatched)

    def _similar(self) -> tuple[Similar, ...]:
        if not (found := self.found[Seen.SIMILAR]).times:
            return ()
        one, other = (self.tables[place // MOST_ROWS].name if place >= MOST_ROWS else "" for place in found.rows)
        return (Similar(self._id_name, found.times, tuple(it % MOST_ROWS for it in found.rows), (one, other)),)

    def _refuse_empty(self) -> None:
        conditions = self.plan.conditions
        if not (unmet := [it for it in conditions if not self.found[Seen.MET, it.name].times]):
            raise refusal("selection.no-row-meets-all", rules=[Option("where", str(it.rule)) for it in conditions])
        rule, column, _ = unmet[0]
        rows = range(min(_ROWS_SEEN, sum(self.stores[column.table].lengths.values())))
        found = list(dict.fromkeys(self._cells(column, rows)))[:_VALUES_SHOWN]
        raise refusal(
            "selection.keeps-no-row",
            given=Option("where", str(rule)),
            column=rule.column,
            values=[Message("selection.empty-cell") if is_missing(it) else shorten(spell(it)) for it in found],
            remedy=Message("selection.one-operator" if rule.value[:1] in tuple("=<>") else "selection.check-value"),
        )


def _models_in(table: int, _: int, block: Staged) -> tuple[list[str], Tally]:
    batch = block.staying.filter(to_arrow(to_numpy(block.staying[OUTCOME]) == YES))
    without = to_numpy(batch[row_in(table)].filter(batch[MODEL].is_null()))
    return batch[MODEL].drop_null().unique()[: MAX_MODELS + 1].to_pylist(), {Seen.NO_MODEL: among(without)}


def _tally_staged(plan: Plan, table: int, _: int, block: Staged) -> Tally:
    return _tally_own(plan, table, block.staying)


def _tally_own(plan: Plan, table: int, batch: pa.RecordBatch) -> Tally:
    return {
        (Seen.EQUAL, name): Found(int((to_numpy(batch[name]) == NO).sum()))
        for *_, name in plan.tables[table].conditions
    }


def _tally_joined(plan: Plan, _: int, batch: pa.RecordBatch) -> Tally:
    outcome, first = to_numpy(batch[OUTCOME]), to_numpy(batch[row_in(0)])
    tally: Tally = {Seen.READ: among(first), Seen.KEPT: among(first[outcome == YES])}
    for _rule, column, name in plan.conditions:
        own, rows = to_numpy(batch[name]), to_numpy(batch[row_in(column.table)])
        tally[Seen.MET, name] = among(rows[own == YES])
        tally[Seen.ABSENT, name] = among(rows[(own == ABSENT) & (outcome == ABSENT)])
        tally[Seen.UNCLEAR, name] = among(rows[(own == UNCLEAR) & (outcome == UNCLEAR)])
    for table in range(1, len(plan.tables)):
        lacks = to_numpy(batch[row_in(table)].is_null())
        tally[Seen.PAIRED, table] = among(first[~lacks])
        tally[Seen.UNPAIRED, table] = among(first[lacks & (outcome == YES)])
        tally[Seen.UNPAIRED_ID, table] = among(first[lacks & to_numpy(batch[HAS_ID])])
    return tally


def _kept(_: int, batch: pa.RecordBatch) -> Iterable[pa.RecordBatch]:
    return filter(len, [batch.filter(to_arrow(to_numpy(batch[OUTCOME]) == YES))])
