"""Join tables on their ids and keep the rows that meet the rules, in SQL that both DuckDB and Spark run.

Each engine first stages its tables: it numbers their rows, writes their ids as text and decides the rules. So the
queries here hold none of the user's text, only the names of those staged columns.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from fourfold.core.errors import refusal
from fourfold.data.labels import is_missing
from fourfold.data.roles import Column, Labels
from fourfold.data.selection import Exclusion, Match, Selection, Similar
from fourfold.data.tables import Wanted
from fourfold.data.where import ABSENT, NO, UNCLEAR, YES, Rule, as_quantity, outcome_if_missing
from fourfold.io.names import shorten
from fourfold.wording import Message, Option

_HARDLY_ANY = 0.25
"""A join that matches less than this share of either table is more likely a mistake in the ids than a small overlap."""
_VALUES_SHOWN, _ROWS_SEEN = 5, 1000


class Sql(Protocol):
    """What the selection needs of an engine."""

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """A short result."""

    def stored(self, query: str) -> str:
        """Run a query once, and give a source that has its result in its order."""

    def numbered(self, source: str) -> str:
        """The source with its rows numbered from 0 in the column `n`."""


class Staged(NamedTuple):
    """One table inside an engine.

    `source` has the row's number `n`, the column `c{i}` for each of `wanted.fields`, the text `key{i}` for each of
    `wanted.keys`, and the id without its case and notation as `folded`. `decided` has those columns, and the outcome
    `o{i}` of each of `wanted.rules`.
    """

    wanted: Wanted
    source: str
    decided: str
    place: Callable[[int], Message]
    """Where the user finds a row, counted from 0."""
    in_memory: Mapping[int, Column] = {}
    """The columns of a data frame, for which `c{i}` is only the row's number."""

    def values(self, sql: Sql, at: int, rows: Sequence[int]) -> list[Any]:
        """The cells of a column in some rows."""
        if (column := self.in_memory.get(at)) is None:
            return [sql.rows(f"SELECT c{at} FROM {self.source} WHERE n = {row}")[0][0] for row in rows]
        if isinstance(column, Labels):
            return [column.values[column.codes[row]] for row in rows]
        return [None if column.missing is not None and column.missing[row] else column.values[row] for row in rows]


class Selected:
    """The rows of the first table with their partners, in order. Making it raises `InputError` for a bad id or rule.

    `every` has the column `c{i}` for each field of the request, then `outcome`, which is `YES` for the rows that are
    kept, then the number `r{t}` of the row in each table and the outcome `o{i}` of each rule.
    """

    def __init__(self, sql: Sql, tables: Sequence[Staged], rules: Sequence[Rule]) -> None:
        self.sql, self.tables, self.rules = sql, tables, rules
        self.fields = [table.wanted.fields[at] for table in tables for at in table.wanted.supplies.values()]
        for table in tables[1:]:
            self._refuse_repeats(table, table.source)
        self.every = sql.stored(self._joined())
        self.kept = f"(SELECT * FROM {self.every} WHERE outcome = {YES})"
        self.read, self.length, unclear = self._counts("true", f"outcome = {YES}", f"outcome = {UNCLEAR}")
        if unclear:
            self._refuse_unclear()
        if tables[0].wanted.keys and not any(field.role == "cluster" for field in self.fields):
            of_kept = f"(SELECT * FROM {tables[0].source} WHERE n IN (SELECT r0 FROM {self.kept}))"
            self._refuse_repeats(tables[0], of_kept if self.length < self.read else tables[0].source)

    def account(self, drop_missing: bool) -> Selection:
        """The counts, or an `InputError` if a join or the rules leave nothing."""
        matches = tuple(self._match(number, drop_missing) for number in range(1, len(self.tables)))
        if self.read and not self.length:
            self._refuse_empty()
        first, similar = self.tables[0].wanted, []
        if first.keys:
            ids = " UNION ALL ".join(f"SELECT key0, folded FROM {table.source}" for table in self.tables)
            similar = similar_ids(self.sql, first.fields[first.keys[0]].name, f"({ids})")
        exclusions = tuple(self._exclusion(at) for at, rule in enumerate(self.rules) if rule.excludes_a_value)
        return Selection(self.read, self.read - self.length, matches, tuple(similar), exclusions)

    def locate(self, row: int, position: int) -> Message:
        """Where the user finds a field of a kept row."""
        number = next(at for at, table in enumerate(self.tables) if position in table.wanted.supplies)
        ((first, own),) = self.sql.rows(f"SELECT r0, r{number} FROM {self.sql.numbered(self.kept)} WHERE n = {row}")
        if own is not None:
            return self.tables[number].place(own)
        place, name = self.tables[0].place(first), self.tables[number].wanted.name
        ((key,),) = self.sql.rows(f"SELECT key0 FROM {self.tables[0].source} WHERE n = {first}")
        if key is None:
            return Message("selection.without-id", place=place, name=name)
        return Message("selection.without-partner", place=place, id=shorten(key), name=name)

    def original_rows(self, rows: Sequence[int]) -> list[int]:
        """The numbers in the first table of some kept rows, all counted from 0."""
        listed = ", ".join(str(int(row)) for row in (-1, *rows))
        found = dict(self.sql.rows(f"SELECT n, r0 FROM {self.sql.numbered(self.kept)} WHERE n IN ({listed})"))
        return [found[row] for row in rows]

    def ids(self, original_rows: Sequence[int]) -> list[str | None]:
        """The ids of some rows of the first table. They are None if there is no id."""
        first, listed = self.tables[0], ", ".join(str(int(row)) for row in (-1, *original_rows))
        found = self.sql.rows(f"SELECT n, key0 FROM {first.source} WHERE n IN ({listed})") if first.wanted.keys else []
        return list(map(dict(found).get, original_rows))

    def _joined(self) -> str:
        cells: dict[int, str] = {}
        outcomes: dict[int, str] = {}
        sources = f"{self.tables[0].decided} AS t0"
        # The first table that has the folds may have several rows for an id. Later ones are matched on its folds.
        folded = next((at for at, table in enumerate(self.tables) if len(table.wanted.keys) > 1), 0)
        for at, (wanted, _, decided, *_) in enumerate(self.tables):
            cells |= {position: f"t{at}.c{own}" for position, own in wanted.supplies.items()}
            outcomes |= {it: f"coalesce(t{at}.o{it}, {outcome_if_missing(self.rules[it])})" for it in wanted.rules}
            if at:
                folds = (f" AND t{at}.key{key} = t{folded}.key{key}" for key in range(1, len(wanted.keys)))
                sources += f" LEFT JOIN {decided} AS t{at} ON t{at}.key0 = t0.key0{''.join(folds) * (at > folded)}"
        columns = [f"{cells[position]} AS c{position}" for position in sorted(cells)]
        columns.append(f"least({', '.join([str(YES), str(YES), *outcomes.values()])}) AS outcome")
        columns += [f"t{at}.n AS r{at}" for at in range(len(self.tables))]
        columns += [f"{outcome} AS o{position}" for position, outcome in outcomes.items()]
        order = f" ORDER BY r0{f', r{folded}' * (folded > 0)}" if len(self.tables) > 1 else ""
        return f"SELECT {', '.join(columns)} FROM {sources}{order}"

    def _counts(self, *conditions: str) -> tuple[int, ...]:
        counts = ", ".join(f"count(CASE WHEN {condition} THEN 1 END)" for condition in conditions)
        return self.sql.rows(f"SELECT {counts} FROM {self.every}")[0]

    def _exclusion(self, position: int) -> Exclusion:
        # Another rule on the same column finds the same values missing, and does not hide them.
        others = (f" AND o{at} IN ({YES}, {ABSENT})" for at in range(len(self.rules)))
        equal, missing = self._counts(f"o{position} = {NO}", f"o{position} = {ABSENT}{''.join(others)}")
        return Exclusion(self.rules[position].column, self.rules[position].value, equal, missing)

    def _refuse_repeats(self, table: Staged, source: str) -> None:
        keys = ", ".join(f"key{at}" for at in range(len(table.wanted.keys)))
        repeated = f"FROM {source} WHERE key0 IS NOT NULL GROUP BY {keys} HAVING count(*) > 1"
        for key, *rows in self.sql.rows(f"SELECT key0, min(n), max(n) {repeated} ORDER BY 2 LIMIT 1"):
            column, (first, second) = table.wanted.fields[table.wanted.keys[0]].name, map(table.place, rows)
            values = {"id": shorten(key), "first": first, "second": second}
            if table is self.tables[0]:
                raise refusal("selection.repeated-id", column=column, cluster=Option("cluster", column), **values)
            raise refusal("selection.repeated-partner", name=table.wanted.name, **values)

    def _match(self, number: int, drop_missing: bool) -> Match:
        first, table, partner = self.tables[0], self.tables[number], f"r{number}"
        name = table.wanted.name
        lone = f"CASE WHEN {partner} IS NULL AND outcome = {YES} THEN 1 END"
        counts = f"count({partner}), count(DISTINCT {partner}), count({lone})"
        ((with_partner, matched, without_partner),) = self.sql.rows(f"SELECT {counts} FROM {self.every}")
        ((rows,),) = self.sql.rows(f"SELECT count(*) FROM {table.source}")
        if self.read and not rows:
            raise refusal("selection.empty-table", name=name)
        if with_partner >= _HARDLY_ANY * self.read or matched >= _HARDLY_ANY * rows:
            return Match(name, rows, without_partner, rows - matched)
        one = self._first_id(first, f"n IN (SELECT r0 FROM {self.every} WHERE {partner} IS NULL)")
        other = self._first_id(table, f"NOT EXISTS (SELECT 1 FROM {self.every} WHERE {partner} = n)")
        values = {"name": name, "one": one, "other": other, "column": first.wanted.fields[first.wanted.keys[0]].name}
        if not matched:
            raise refusal("selection.no-match", **values)
        if without_partner and not drop_missing:
            raise refusal("selection.few-match", matched=matched, rows=rows, **values)
        return Match(name, rows, without_partner, rows - matched, (one, other))

    def _first_id(self, table: Staged, condition: str) -> str:
        query = f"SELECT min_by(key0, n) FROM {table.source} WHERE key0 IS NOT NULL AND {condition}"
        return shorten(self.sql.rows(query)[0][0] or "")

    def _rule_column(self, position: int) -> tuple[int, int]:
        """The number of the table that a rule is about, and its column there."""
        number = next(at for at, table in enumerate(self.tables) if position in table.wanted.rules)
        return number, self.tables[number].wanted.rules[position]

    def _refuse_unclear(self) -> None:
        """A cell that leaves a doubt matters only if no other rule excludes its row."""
        for position, rule in enumerate(self.rules):
            number, column = self._rule_column(position)
            unclear = f"FROM {self.every} WHERE outcome = {UNCLEAR} AND o{position} = {UNCLEAR}"
            ((rows, row),) = self.sql.rows(f"SELECT count(*), min(r{number}) {unclear}")
            if rows:
                table = self.tables[number]
                (value,) = table.values(self.sql, column, [row])
                kind = Message("selection.date" if as_quantity(rule.value) is None else "selection.number")
                given, place = Option("where", str(rule)), table.place(row)
                raise refusal("selection.unclear", given=given, rows=rows, value=shorten(value), place=place, kind=kind)

    def _refuse_empty(self) -> None:
        meeting = self._counts(*(f"o{position} = {YES}" for position in range(len(self.rules))))
        if all(meeting):
            raise refusal("selection.no-row-meets-all", rules=[Option("where", str(rule)) for rule in self.rules])
        rule, (number, column) = self.rules[meeting.index(0)], self._rule_column(meeting.index(0))
        table = self.tables[number]
        firsts = f"SELECT min(n) FROM {table.source} WHERE n < {_ROWS_SEEN} GROUP BY c{column} ORDER BY 1"
        rows = [row for (row,) in self.sql.rows(firsts)]
        found = list(dict.fromkeys(table.values(self.sql, column, rows if table.in_memory else rows[:_VALUES_SHOWN])))
        raise refusal(
            "selection.keeps-no-row",
            given=Option("where", str(rule)),
            column=rule.column,
            values=[Message("selection.empty-cell") if is_missing(it) else shorten(it) for it in found[:_VALUES_SHOWN]],
            remedy=Message(
                "selection.one-operator" if rule.value.startswith(tuple("=<>")) else "selection.check-value"
            ),
        )


def similar_ids(sql: Sql, column: str, source: str) -> list[Similar]:
    """One pair of ids that differ as `key0` and are equal as `folded`, if there is any."""
    # Grouping the hashes takes a fraction of the time and memory of grouping the text.
    suspects = f"SELECT hash(folded) FROM {source} GROUP BY hash(folded) HAVING min(hash(key0)) < max(hash(key0))"
    if not sql.rows(f"{suspects} LIMIT 1"):
        return []
    pairs = f"FROM {source} WHERE hash(folded) IN ({suspects}) GROUP BY folded HAVING min(key0) < max(key0)"
    found = sql.rows(f"SELECT min(key0), max(key0) {pairs} ORDER BY 1 LIMIT 1")
    return [Similar(column, shorten(one), shorten(other)) for one, other in found]
