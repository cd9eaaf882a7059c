"""Join staged tables on their ids and keep the rows that meet the rules, in SQL that both DuckDB and Spark run."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fourfold.core.errors import refusal
from fourfold.data.account import Exclusion, Match, Selection, Similar
from fourfold.data.labels import is_missing, shorten, spell
from fourfold.data.roles import Block, Field, Labels
from fourfold.data.where import ABSENT, NO, UNCLEAR, YES, Rule, outcomes
from fourfold.io.joined import InputTable
from fourfold.io.names import fold
from fourfold.io.staging import BlockReader, Sql, Staged, least, quoted_id, repeats, sql_list
from fourfold.wording import Message, Option

T = TypeVar("T")

_HARDLY_ANY = 0.25
"""A join that matches less than this share of either table is more likely a mistake in the ids than a small overlap."""
_VALUES_SHOWN, _ROWS_SEEN = 5, 1000
_MOST_ROWS = 2**48
_WORD_BITS = 62


class Selected:
    """The rows of the first table with their partners, in order. Making it raises `InputError` for a bad id or rule.

    `every` has the column `c{i}` for each field of the request, `outcome`, which is `YES` for the rows that are kept,
    the number `r{t}` of the row in each table, and the outcome `o{j}` of each rule.
    """

    def __init__(
        self, sql: Sql, tables: Sequence[Staged], rules: Sequence[Rule], fields: Sequence[Field], unmatched: Any
    ) -> None:
        self.sql, self.tables, self.rules, self.fields, self.unmatched = sql, tables, rules, fields, unmatched
        self.owners = {position: number for number, it in enumerate(tables) for position in it.table.supplies}
        for table in tables[1:]:
            self._refuse_repeats(table, table.cases)
        self.every = self._joined()
        self.kept = f"(SELECT * FROM {self.every} WHERE outcome = {YES})"
        self.read, self.length, unclear = self._counts(["true", f"outcome = {YES}", f"outcome = {UNCLEAR}"])
        if unclear:
            self._refuse_unclear()
        first = tables[0]
        if first.table.keys.id and not any(field.role == "cluster" for field in fields):
            of_kept = f"(SELECT * FROM {first.cases} WHERE n IN (SELECT r0 FROM {self.kept}))"
            self._refuse_repeats(first, of_kept if self.length < self.read else first.cases)

    @property
    def query(self) -> str:
        """The one query that gives what `reader` needs."""
        columns = [f"c{position}" for position in range(len(self.fields))]
        if self.unmatched is not None:
            columns.append(f"r{self.owners[0]} IS NULL AND has_id AS is_unmatched")
        return f"SELECT {', '.join(columns)} FROM {self.kept}"

    @cached_property
    def _numbered(self) -> str:
        return self.sql.numbered(self.kept)

    def reader(self, positions: Sequence[int], unmatched: Any = None) -> BlockReader:
        tables = {at: self.tables[self.owners[it]].table for at, it in enumerate(positions) if it in self.owners}
        in_memory = {at: it.block[it.supplies[positions[at]]] for at, it in tables.items() if it.block is not None}
        return BlockReader([self.fields[position] for position in positions], in_memory, unmatched)

    def account(self, drop_missing: bool) -> Selection:
        """The counts, or an `InputError` if a join or the rules leave nothing."""
        matches = tuple(self._match(number, drop_missing) for number in range(1, len(self.tables)))
        if self.read and not self.length:
            self._refuse_empty()
        first, similar = self.tables[0].table, []
        if first.keys.id:
            names = ["", *(it.table.name for it in self.tables[1:])]
            similar = similar_ids(self.sql, first.id_name, [it.rows for it in self.tables], names)
        return Selection(self.read - self.length, matches, tuple(similar), self._exclusions())

    def scan_lone_rows(self, positions: Sequence[int], work: Callable[[Block], T]) -> Iterable[T]:
        """`work` done on these fields in the rows of a joined table that meet its rules and that the first lacks."""
        number, *others = {self.owners[position] for position in positions}
        if others or not number:
            return ()
        staged = self.tables[number]
        cells = ", ".join(f"c{staged.table.supplies[position]}" for position in positions)
        lone = f"{staged.outcome} = {YES} AND NOT EXISTS (SELECT 1 FROM {self.every} WHERE r{number} = own.n)"
        query = f"SELECT {cells} FROM {staged.cases} AS own WHERE {lone}"
        return self.sql.scan(query, partial(_on_block, self.reader(positions), work))

    def locate(self, row: int, position: int) -> Message:
        """Where the user finds a field of a kept row."""
        number = self.owners.get(position, 0)
        first, staged, field = self.tables[0], self.tables[number], self.fields[position]
        ((start, own),) = self.sql.rows(f"SELECT r0, r{number} FROM {self._numbered} WHERE n = {row}")
        if own is not None and field.model is None:
            return staged.table.place(own)
        place, name, (key,) = first.table.place(start), staged.table.name, self.ids([start])
        if own is not None:
            same = " AND ".join(f"own.{it} = other.{it}" for it in _keys(staged))
            partner = f"(SELECT * FROM {staged.rows} WHERE model = {field.model} AND {staged.outcome} = {YES})"
            pairs = f"{staged.rows} AS own JOIN {partner} AS other ON own.n = other.n OR {same}"
            for (found,) in self.sql.rows(f"SELECT other.n FROM {pairs} WHERE own.n = {own}"):
                return staged.table.place(found)
            return Message("selection.without-model", place=place, id=shorten(key or ""), name=field.name)
        if key is None:
            return Message("selection.without-id", place=place, name=name)
        return Message("selection.without-partner", place=place, id=shorten(key), name=name)

    def original_rows(self, rows: Sequence[int]) -> list[int]:
        """The numbers in the first table of some kept rows, all counted from 0."""
        found = dict(self.sql.rows(f"SELECT n, r0 FROM {self._numbered} WHERE n IN ({sql_list(rows)})"))
        return [found[row] for row in rows]

    def ids(self, original_rows: Sequence[int]) -> list[str | None]:
        """The ids of some rows of the first table. They are None if there is no id."""
        first = self.tables[0]
        query = f"SELECT n, replace(id, chr(31), ', ') FROM {first.rows} WHERE n IN ({sql_list(original_rows)})"
        return list(map(dict(self.sql.rows(query) if first.table.keys.id else []).get, original_rows))

    def _joined(self) -> str:
        cells, of_rules = dict.fromkeys(range(len(self.fields)), "t0.id"), dict[int, str]()
        sources = f"{self.tables[0].cases} AS t0"
        # The first table that has the folds may have several rows for an id. Later ones are matched on its folds.
        folded = next((at for at, staged in enumerate(self.tables) if staged.table.keys.fold), 0)
        for at, (table, _, cases) in enumerate(self.tables):
            for position, own in table.supplies.items():
                model = self.fields[position].model
                cells[position] = f"t{at}.c{own}" if model is None else f"t{at}.c{own}_{model}"
            of_rules |= {it: f"coalesce(t{at}.o{it}, {self._outcome_if_lone(table, it)})" for it in table.rules}
            if at:
                same_fold = f" AND t{at}.fold = t{folded}.fold" if at > folded and table.keys.fold else ""
                sources += f" LEFT JOIN {cases} AS t{at} ON t{at}.id = t0.id{same_fold}"
        columns = [f"{cell} AS c{position}" for position, cell in cells.items()]
        columns.append(f"{least(of_rules.values())} AS outcome")
        columns += [f"t{at}.n AS r{at}" for at in range(len(self.tables))]
        columns += [f"{outcome} AS o{position}" for position, outcome in of_rules.items()]
        if len(self.tables) == 1:
            return f"(SELECT {', '.join(columns)} FROM {sources})"
        query = f"SELECT {', '.join(columns)}, t0.id IS NOT NULL AS has_id FROM {sources}"
        return self.sql.stored_in_order(query, f"r0, r{folded}")

    def _outcome_if_lone(self, table: InputTable, position: int) -> str:
        """SQL for what a rule about this table says of a row without a partner, whose truth may be `unmatched`."""
        rule, at = self.rules[position], table.rules[position]
        is_truth = 0 in table.supplies and fold(table.columns[at]) == fold(table.columns[table.supplies[0]])
        if self.unmatched is None or not is_truth:
            return str(rule.outcome_if_missing)
        field = table.fields[at]
        (outcome,) = outcomes(rule, field, Labels(np.arange(1), [field.notation.code_of(self.unmatched)]))
        return f"CASE WHEN t0.id IS NULL THEN {rule.outcome_if_missing} ELSE {YES if outcome == YES else NO} END"

    def _counts(self, conditions: Iterable[str], source: str = "") -> tuple[int, ...]:
        counts = ", ".join(f"count(CASE WHEN {condition} THEN 1 END)" for condition in conditions)
        return self.sql.rows(f"SELECT {counts} FROM {source or self.every}")[0] if counts else ()

    def _exclusions(self) -> tuple[Exclusion, ...]:
        found = {}
        for staged in self.tables:
            own = [position for position in staged.table.rules if self.rules[position].excludes_a_value]
            equal = self._counts((f"o{position} = {NO}" for position in own), staged.rows)
            missing = self._counts(f"o{position} = {ABSENT} AND outcome = {ABSENT}" for position in own)
            for position, *counts in zip(own, equal, missing, strict=True):
                found[position] = Exclusion(self.rules[position].column, self.rules[position].value, *counts)
        return tuple(found[position] for position in sorted(found))

    def _refuse_repeats(self, staged: Staged, source: str) -> None:
        table = staged.table
        for key, first, second in repeats(self.sql, source, ", ".join(_keys(staged))):
            values = {"id": key, "first": table.place(first), "second": table.place(second)}
            if staged is self.tables[0]:
                cluster = Option("cluster", table.fields[table.keys.id[0]].name)
                raise refusal("selection.repeated-id", column=table.id_name, cluster=cluster, **values)
            raise refusal("selection.repeated-partner", name=table.name, **values)

    def _match(self, number: int, drop_missing: bool) -> Match:
        first, staged, partner = self.tables[0], self.tables[number], f"r{number}"
        name, lone = staged.table.name, f"CASE WHEN {partner} IS NULL AND outcome = {YES} THEN 1 END"
        counts = f"count({partner}), count({lone}), (SELECT count(*) FROM {staged.cases})"
        ((with_partner, without_partner, rows),) = self.sql.rows(f"SELECT {counts} FROM {self.every}")
        # DuckDB does not keep count(DISTINCT) within its memory limit, so each partner sets one bit of a bitmap.
        bit = f"CAST(pow(2, {partner} % {_WORD_BITS}) AS BIGINT)"
        words = f"SELECT bit_or({bit}) AS word FROM {self.every} GROUP BY {partner} - {partner} % {_WORD_BITS}"
        ((matched,),) = self.sql.rows(f"SELECT coalesce(sum(bit_count(word)), 0) FROM ({words})")
        if self.read and not rows:
            raise refusal("selection.empty-table", name=name)
        hardly_any = with_partner < _HARDLY_ANY * self.read and matched < _HARDLY_ANY * rows
        if hardly_any and (not matched or (without_partner and not drop_missing)):
            one = self._first_id(first, f"n IN (SELECT r0 FROM {self.every} WHERE {partner} IS NULL)")
            other = self._first_id(staged, f"NOT EXISTS (SELECT 1 FROM {self.every} WHERE {partner} = n)")
            values = {"name": name, "one": one, "other": other, "column": first.table.id_name}
            raise refusal(
                "selection.few-match" if matched else "selection.no-match", matched=matched, rows=rows, **values
            )
        unmatched = spell(self.unmatched) if self.unmatched is not None and number == self.owners[0] else None
        return Match(name, rows, without_partner, rows - matched, hardly_any, unmatched)

    def _first_id(self, staged: Staged, condition: str) -> str:
        query = f"SELECT min_by(id, n) FROM {staged.cases} WHERE id IS NOT NULL AND {condition}"
        return quoted_id(self.sql.rows(query)[0][0])

    def _rule_column(self, position: int) -> tuple[int, int]:
        """The number of the table that a rule is about, and its column there."""
        number = next(at for at, staged in enumerate(self.tables) if position in staged.table.rules)
        return number, self.tables[number].table.rules[position]

    def _refuse_unclear(self) -> None:
        """A cell that leaves a doubt matters only if no other rule excludes its row."""
        unclear = [f"outcome = {UNCLEAR} AND o{position} = {UNCLEAR}" for position in range(len(self.rules))]
        position, rows = next(found for found in enumerate(self._counts(unclear)) if found[1])
        rule, (number, column) = self.rules[position], self._rule_column(position)
        ((row,),) = self.sql.rows(f"SELECT min(r{number}) FROM {self.every} WHERE {unclear[position]}")
        staged = self.tables[number]
        value, place = shorten(staged.cells(self.sql, column, [row])[0]), staged.table.place(row)
        kind = Message("selection.date" if rule.span(staged.table.fields[column]) else "selection.number")
        raise refusal(
            "selection.unclear", given=Option("where", str(rule)), rows=rows, value=value, place=place, kind=kind
        )

    def _refuse_empty(self) -> None:
        meeting = self._counts(f"o{position} = {YES}" for position in range(len(self.rules)))
        if all(meeting):
            raise refusal("selection.no-row-meets-all", rules=[Option("where", str(rule)) for rule in self.rules])
        rule, (number, column) = self.rules[meeting.index(0)], self._rule_column(meeting.index(0))
        staged = self.tables[number]
        rows = [row for (row,) in self.sql.rows(f"SELECT n FROM {staged.rows} WHERE n < {_ROWS_SEEN} ORDER BY n")]
        found = list(dict.fromkeys(staged.cells(self.sql, column, rows)))[:_VALUES_SHOWN]
        raise refusal(
            "selection.keeps-no-row",
            given=Option("where", str(rule)),
            column=rule.column,
            values=[Message("selection.empty-cell") if is_missing(it) else shorten(spell(it)) for it in found],
            remedy=Message("selection.one-operator" if rule.value[:1] in tuple("=<>") else "selection.check-value"),
        )


def _keys(staged: Staged) -> list[str]:
    return ["id", "fold"] if staged.table.keys.fold else ["id"]


def _on_block(reader: BlockReader, work: Callable[[Block], T], batch: pa.RecordBatch) -> T:
    return work(reader.typed(batch))


def similar_ids(sql: Sql, column: str, sources: Sequence[str], names: Sequence[str] = ("",)) -> list[Similar]:
    """The ids of these tables that differ as `id` and are equal as `folded`, if there are any."""
    each = (f"SELECT id, folded, n + {at * _MOST_ROWS} AS place FROM {it}" for at, it in enumerate(sources))
    ids = f"({' UNION ALL '.join(each)})"
    # Grouping the hashes takes a fraction of the time and memory of grouping the text.
    suspects = f"SELECT hash(folded) FROM {ids} GROUP BY hash(folded) HAVING min(hash(id)) < max(hash(id))"
    if not sql.rows(f"{suspects} LIMIT 1"):
        return []
    firsts = f"SELECT folded, min(place) AS place FROM {ids} WHERE hash(folded) IN ({suspects}) GROUP BY folded, id"
    pairs = f"SELECT min(place) AS one, max(place) AS other FROM ({firsts}) GROUP BY folded HAVING count(*) > 1"
    ((count, one, other),) = sql.rows(f"SELECT count(*), min(one), min_by(other, one) FROM ({pairs})")
    if not count:
        return []
    tables = names[one // _MOST_ROWS], names[other // _MOST_ROWS]
    return [Similar(column, count, (one % _MOST_ROWS, other % _MOST_ROWS), tables)]
