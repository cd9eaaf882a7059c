"""Keep the rows that meet the rules, with their partners. Account for the others, or say why none can be kept."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from fourfold.core.arrays import Index
from fourfold.core.errors import refusal
from fourfold.data.account import Exclusion, Match, Selection, Similar
from fourfold.data.arrow import to_arrow, to_numpy
from fourfold.data.columns import cell
from fourfold.data.labels import is_missing, shorten, spell
from fourfold.data.roles import Block
from fourfold.data.where import ABSENT, NO, UNCLEAR, YES, refuse_misleading
from fourfold.engines.store import Engine, first_rows
from fourfold.io.batches import Batches, picked
from fourfold.io.ids import SEPARATOR, Found
from fourfold.io.matching import MOST_ROWS, Tally, among, match, total, with_partners
from fourfold.io.staging import Plan, staged, stored, text_of
from fourfold.wording import Message, Option

T = TypeVar("T")

_HARDLY_ANY = 0.25
"""A join that matches less than this share of either table is more likely a mistake in the ids than a small overlap."""
_VALUES_SHOWN, _ROWS_SEEN = 5, 1000


class Selected:
    """The `kept` rows of the tables in `stores`. Making it raises `InputError` for a bad id or rule."""

    def __init__(self, engine: Engine, plan: Plan, stores: Sequence[Batches], drop_missing: bool) -> None:
        self.plan, self.tables, self.stores = plan, plan.tables, stores
        for table, store in zip(self.tables, stores, strict=True):
            for position, at in table.rules.items():
                refuse_misleading(plan.rules[position], table.fields[at])
            if not store.lengths:
                code = "selection.empty-table" if stores[0].lengths else "input.no-rows"
                raise refusal(code, name=table.name)
        tables = [store.changed(partial(staged, plan, at, first_rows(store))) for at, store in enumerate(stores)]
        ruled = [at for at, table in enumerate(self.tables) if table.rules]
        tallies = [it for at in ruled for it in tables[at].scan(partial(_tally_own, plan, at))]
        every, self._buckets = tables[0], match(engine, plan, tables) if self.tables[0].keys.id else None
        if self._buckets:
            every = with_partners(engine, every, self._buckets)
            tallies += self._buckets.scan(lambda _, bucket: bucket.tally)
        del tables
        self.found = found = total([*tallies, *every.scan(partial(_tally_joined, plan))])
        self._refuse_faults()
        matches = tuple(self._match(number, drop_missing) for number in range(1, len(self.tables)))
        if not found["kept"].times:
            self._refuse_empty()
        exclusions = tuple(
            Exclusion(rule.column, rule.value, found["equal", at].times, found["absent", at].times)
            for at, rule in enumerate(plan.rules)
            if rule.excludes_a_value
        )
        self.account = Selection(found["read"].times - found["kept"].times, matches, self._similar(), exclusions)
        self.kept = every.changed(_kept) if self.account.excluded else every

    def scan_lone_rows(self, positions: Sequence[int], work: Callable[[Block], T]) -> Iterable[T]:
        """`work` done on these fields in the rows of a joined table that meet its rules and that the first lacks."""
        number, *others = set(map(self.plan.owner, positions))
        if others or not self._buckets or not self.found["lone", number].times:
            return ()
        plan = self.plan
        return self._buckets.scan(lambda _, bucket: work(plan.typed(positions, bucket.lone[number])))

    def locate(self, row: int, position: int) -> Message:
        """Where the user finds a field of a kept row."""
        number, field, batch = self.plan.owner(position), self.plan.fields[position], picked(self.kept, [row])
        names = "r0", f"r{number}", f"r{number}" if field.model is None else f"r{number}.{field.model}"
        start, own, of_model = (batch[name][0].as_py() for name in names)
        if of_model is not None:
            return self.tables[number].place(of_model)
        place, name, (key,) = self.tables[0].place(start), self.tables[number].name, self._ids([start])
        if own is not None:
            return Message("selection.without-model", place=place, id=shorten(key or ""), name=field.name)
        if key is None:
            return Message("selection.without-id", place=place, name=name)
        code = "selection.without-fold" if self.found["other fold", number].times else "selection.without-partner"
        return Message(code, place=place, id=shorten(key), name=name)

    def origins(self, rows: Sequence[int]) -> list[tuple[int, str | None]]:
        """For some kept rows, their numbers in the first table, counted from 0, and their ids."""
        found = picked(self.kept, rows)["r0"].to_pylist()
        return list(zip(found, self._ids(found), strict=True))

    def _ids(self, rows: Sequence[int], number: int = 0) -> list[str | None]:
        """The ids of some rows of a table. They are None if there is no id."""
        table = self.tables[number]
        if not table.keys.id:
            return [None] * len(rows)
        texts = text_of(table, table.keys.id, picked(self.stores[number], rows)).to_pylist()
        return [text and text.replace(SEPARATOR, ", ") for text in texts]

    def _cells(self, number: int, at: int, rows: Sequence[int]) -> list[Any]:
        column = stored(self.tables[number], at, picked(self.stores[number], rows)[at])
        return [cell(column, row) for row in range(len(rows))]

    def _first_id(self, number: int, found: Found) -> str:
        return shorten("".join(filter(None, self._ids(found.rows[:1], number))))

    def _pair(self, number: int, found: Found) -> dict[str, object]:
        """The id and the places of two rows, as the values of a message."""
        first, second = map(self.tables[number].place, found.rows)
        return {"id": self._first_id(number, found), "first": first, "second": second}

    def _refuse_faults(self) -> None:
        """The first table's repeats come last, because they count only among the rows that the rules keep."""
        first, long = self.tables[0], self.plan.owner(1)
        if (found := self.found["repeated prediction"]).times:
            raise refusal("selection.repeated-prediction", column=first.id_name, **self._pair(long, found))
        for position, at in self.tables[long].supplies.items():
            if (found := self.found["disagrees", position]).times:
                one, other = ("" if it is None else shorten(it) for it in self._cells(long, at, found.rows))
                values = {"column": self.plan.fields[position].name, "one": one, "other": other}
                raise refusal("selection.long-disagrees", **values, **self._pair(long, found))
        for number, table in enumerate(self.tables[1:], 1):
            if (found := self.found["repeated", number]).times:
                # Only the first table may repeat an id, and a list of one class never stays first.
                is_list = self.plan.unmatched is not None and number == self.plan.owner(0)
                is_alone = sum(self.found["repeated", at].times for at in range(len(self.tables))) == found.times
                remedy = Message("selection.make-first" if is_alone and not is_list else "selection.one-row-each")
                raise refusal("selection.repeated-partner", name=table.name, remedy=remedy, **self._pair(number, found))
        self._refuse_unclear()
        if (found := self.found["repeated", 0]).times and not any(it.role == "cluster" for it in self.plan.fields):
            cluster = Option("cluster", first.fields[first.keys.id[0]].name)
            raise refusal("selection.repeated-id", column=first.id_name, cluster=cluster, **self._pair(0, found))

    def _match(self, number: int, drop_missing: bool) -> Match:
        found, name, label = self.found, self.tables[number].name, self.plan.unmatched
        with_partner, without_partner, matched, lone = (
            found[what, number].times for what in ("paired", "unpaired", "matched", "lone")
        )
        rows = matched + lone
        hardly_any = with_partner < _HARDLY_ANY * found["read"].times and matched < _HARDLY_ANY * rows
        if hardly_any and (not matched or (without_partner and not drop_missing)):
            if 2 * (elsewhere := found["other fold", number]).times > found["lacks", number].times:
                raise refusal("selection.other-folds", name=name, id=self._first_id(0, elsewhere))
            one, other = self._first_id(0, found["lacks", number]), self._first_id(number, found["lone id", number])
            values = {"name": name, "one": one, "other": other, "column": self.tables[0].id_name, "rows": rows}
            raise refusal("selection.few-match" if matched else "selection.no-match", matched=matched, **values)
        unmatched = spell(label) if label is not None and number == self.plan.owner(0) else None
        return Match(name, rows, without_partner, lone, hardly_any, unmatched)

    def _similar(self) -> tuple[Similar, ...]:
        if not (found := self.found["similar"]).times:
            return ()
        one, other = (self.tables[place // MOST_ROWS].name if place >= MOST_ROWS else "" for place in found.rows)
        return (Similar(self.tables[0].id_name, found.times, tuple(it % MOST_ROWS for it in found.rows), (one, other)),)

    def _rule_column(self, position: int) -> tuple[int, int]:
        """The number of the table that a rule is about, and its column there."""
        return next((at, table.rules[position]) for at, table in enumerate(self.tables) if position in table.rules)

    def _refuse_unclear(self) -> None:
        """A cell that leaves a doubt matters only if no other rule excludes its row."""
        for position, rule in enumerate(self.plan.rules):
            if (found := self.found["unclear", position]).times:
                number, at = self._rule_column(position)
                value, place = shorten(*self._cells(number, at, found.rows)), self.tables[number].place(*found.rows)
                kind = Message("selection.date" if rule.span(self.tables[number].fields[at]) else "selection.number")
                given = Option("where", str(rule))
                raise refusal("selection.unclear", given=given, rows=found.times, value=value, place=place, kind=kind)

    def _refuse_empty(self) -> None:
        rules = self.plan.rules
        if (position := next((at for at in range(len(rules)) if not self.found["met", at].times), None)) is None:
            raise refusal("selection.no-row-meets-all", rules=[Option("where", str(rule)) for rule in rules])
        rule, (number, at) = rules[position], self._rule_column(position)
        rows = range(min(_ROWS_SEEN, sum(self.stores[number].lengths.values())))
        found = list(dict.fromkeys(self._cells(number, at, rows)))[:_VALUES_SHOWN]
        raise refusal(
            "selection.keeps-no-row",
            given=Option("where", str(rule)),
            column=rule.column,
            values=[Message("selection.empty-cell") if is_missing(it) else shorten(spell(it)) for it in found],
            remedy=Message("selection.one-operator" if rule.value[:1] in tuple("=<>") else "selection.check-value"),
        )


def _tally_own(plan: Plan, number: int, _: int, batch: pa.RecordBatch) -> Tally:
    """For rules with !=, the rows of their table that have the value."""
    return {("equal", at): Found(int((to_numpy(batch[f"o{at}"]) == NO).sum())) for at in plan.tables[number].rules}


def _tally_joined(plan: Plan, _: int, batch: pa.RecordBatch) -> Tally:
    outcome, first = to_numpy(batch["outcome"]), to_numpy(batch["r0"])
    found: dict[Hashable, Index] = {"read": first, "kept": first[outcome == YES]}
    for number, table in enumerate(plan.tables):
        rows, lacks = to_numpy(batch[f"r{number}"]), to_numpy(batch[f"r{number}"].is_null())
        for at in table.rules:
            own = to_numpy(batch[f"o{at}"])
            found["met", at], found["absent", at] = rows[own == YES], rows[(own == ABSENT) & (outcome == ABSENT)]
            found["unclear", at] = rows[(own == UNCLEAR) & (outcome == UNCLEAR)]
        if number:
            found["paired", number], found["unpaired", number] = rows[~lacks], rows[lacks & (outcome == YES)]
            found["lacks", number] = first[lacks & to_numpy(batch["has_id"])]
    return {name: among(rows) for name, rows in found.items()}


def _kept(_: int, batch: pa.RecordBatch) -> Iterable[pa.RecordBatch]:
    return filter(len, [batch.filter(to_arrow(to_numpy(batch["outcome"]) == YES))])
