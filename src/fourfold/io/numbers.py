"""Text to numbers, inside DuckDB. A cell is read only if it can mean just one number."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fourfold.core.errors import refusal
from fourfold.data.limits import MOST_LIMITS, SIGNS, Limit
from fourfold.data.roles import Field
from fourfold.engines.database import Database
from fourfold.io.names import shorten
from fourfold.wording import Message

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
_EXACT = 2**53
_WIDE = "０１２３４５６７８９．，＋－−％＜＞＝ｅＥ’\u3000\xa0\u202f\t"
_NARROW = "0123456789.,+--%<>=eE''    "
_END = "(e[+-]?[0-9]+| ?%)?"
_LEAD = "[1-9][0-9]{0,2}"
_FORMS = {
    "doubtful_point": rf"{_LEAD}\.[0-9]{{3}}",
    "doubtful_comma": rf"{_LEAD},[0-9]{{3}}",
    "comma": rf"[0-9]*,[0-9]+{_END}",
    "point": rf"([0-9]+\.[0-9]*|\.[0-9]+){_END}",
    "whole": rf"([0-9]+|{_LEAD}([ ''][0-9]{{3}})+){_END}",
    "grouped_point": rf"{_LEAD}([, ''][0-9]{{3}})+(\.[0-9]*)?{_END}",
    "grouped_comma": rf"{_LEAD}([. ''][0-9]{{3}})+(,[0-9]*)?{_END}",
    "infinite": "inf|infinity",
    "missing": "nan",
}
"""The ways to write a number after its sign, named by the decimal mark. A cell has the first form that fits."""


class CellTable(NamedTuple):
    """Rows inside DuckDB, where a faulty cell can be looked for. Field i is the column `c{i}`."""

    database: Database
    name: str
    fields: Sequence[Field]
    locate: Callable[[int], Message]

    def has(self, condition: str) -> bool:
        return bool(self.database.first(f"SELECT 1 FROM {self.name} WHERE {condition} LIMIT 1"))

    def refuse(self, code: str, at: int, condition: str) -> None:
        """Raise an `InputError` about the first cell of a column that meets the condition, if one does."""
        query = f"SELECT count(*), min(rowid), arg_min(c{at}, rowid) FROM {self.name} WHERE {condition}"
        rows, row, text = self.database.first(query)
        if rows:
            column, place = self.fields[at].name, self.locate(row)
            raise refusal(code, column=column, value=shorten(text.strip()), place=place, rows=rows)


def with_plain_numbers(query: str, positions: Sequence[int]) -> str:
    """Convert these columns of numbers as programs write them. Other text fails the query: use `read_numbers` then."""
    if not positions:
        return query
    values = ", ".join(f"TRY_CAST(c{at} AS DOUBLE) AS v{at}" for at in positions)
    checked = ", ".join(
        f"CASE WHEN abs(v{at}) < {_EXACT} AND NOT contains(c{at}, '_') THEN v{at} "
        f"WHEN c{at} IS NULL OR lower(c{at}) IN ('', 'na', 'nan', '.') THEN NULL "
        f"WHEN lower(c{at}) IN ('inf', '-inf') THEN v{at} ELSE error('not plain') END AS c{at}"
        for at in positions
    )
    helpers = ", ".join(f"v{at}" for at in positions)
    return f"SELECT * EXCLUDE ({helpers}) REPLACE ({checked}) FROM (SELECT *, {values} FROM ({query}))"


def with_forms(query: str, positions: Sequence[int]) -> str:
    """Beside each column `c{i}` of numbers as text, add three more.

    `s{i}` is the side of a limit, such as -1 for <0.1, or else 0. `t{i}` is the number in lower-case ASCII, without the
    sign of a limit, and `f{i}` is its form.
    """
    if not positions:
        return query
    tidy = ", ".join(f"{_tidied(f'c{at}')} AS u{at}" for at in positions)
    sides = ", ".join(f"{_side(f'u{at}')} AS s{at}" for at in positions)
    bare = ", ".join(f"if(s{at} = 0, u{at}, {_without_sign(f'u{at}')}) AS t{at}" for at in positions)
    forms = ", ".join(f"{_form(f't{at}')} AS f{at}" for at in positions)
    for columns in (tidy, sides, bare, forms):
        query = f"SELECT *, {columns} FROM ({query})"
    return f"SELECT * EXCLUDE ({', '.join(f'u{at}' for at in positions)}) FROM ({query})"


def read_numbers(table: CellTable, positions: Sequence[int], semicolons: bool) -> dict[int, str]:
    """SQL for the values of these columns of a table made `with_forms`. A cell that leaves a doubt is refused."""
    run = table.database.connection.execute
    forms = {
        at: {form for (form,) in run(f"SELECT DISTINCT f{at}::VARCHAR FROM {table.name}").fetchall()}
        for at in positions
    }
    values = {}
    for at in positions:
        if "text" in forms[at]:
            table.refuse("files.error-cell", at, f"c{at} IN {SPREADSHEET_ERRORS}")
            table.refuse("files.list-cell", at, rf"regexp_matches(t{at}, '(?s)^(\[.*[0-9].*\]|\(.*[0-9], .*\))$')")
            table.refuse("files.object-cell", at, rf"regexp_matches(t{at}, '(?s)^\{{.*:.*\}}$')")
            table.refuse("files.not-number", at, f"f{at} = 'text'")
        marks = _decimal_marks(forms[at]) or _decimal_marks(set().union(*forms.values()))
        table.refuse("files.ambiguous-number", at, _is_any(at, _doubts(forms[at], marks, semicolons)))
        commas = ["comma", "grouped_comma", *(["doubtful_point", "doubtful_comma"] if marks == {"comma"} else [])]
        swapped = f"replace(replace(t{at}, '.', ''), ',', '.')"
        digits = f"CASE WHEN {_is_any(at, commas)} THEN {swapped} ELSE replace(t{at}, ',', '') END"
        # 35% becomes 35e-2, which is rounded once, exactly as 0.35 is.
        values[at] = _value(table, at, f"replace(replace(replace({digits}, ' ', ''), '''', ''), '%', 'e-2')")
    return values


def read_limits(table: CellTable, at: int, value: str) -> tuple[str, tuple[Limit, ...]]:
    """SQL for a column's values in which each result beyond a limit has its stand-in, and those limits."""
    query = f"SELECT DISTINCT {value}::DOUBLE, s{at} FROM {table.name} WHERE s{at} <> 0 ORDER BY 1 LIMIT {MOST_LIMITS}"
    limits = tuple(Limit(*found) for found in table.database.connection.execute(query).fetchall())
    if not limits:
        return value, ()
    if (role := table.fields[at].role) != "score":
        table.refuse("limits.not-a-score" if role == "prob" else "files.not-number", at, f"s{at} <> 0")
    return f"if(s{at} = 0, {value}::DOUBLE, nextafter({value}::DOUBLE, s{at} * 'inf'::DOUBLE))", limits


def _side(cell: str) -> str:
    number = "[-+.,0-9e %'']*[0-9][-+.,0-9e %'']*"
    cases = (
        f"WHEN regexp_full_match({cell}, '({before}){number}|{number}({after})') THEN {side}"
        for side, (before, after) in SIGNS.items()
    )
    return f"(CASE WHEN NOT regexp_matches({cell}, '[<>]|[^ -~]') THEN 0 {' '.join(cases)} ELSE 0 END)::TINYINT"


def _without_sign(cell: str) -> str:
    before, after = ("|".join(signs) for signs in zip(*SIGNS.values(), strict=True))
    return f"regexp_replace({cell}, '^({before}) *| *({after})$', '')"


def _tidied(cell: str) -> str:
    narrow = f"trim(translate({cell}, '{_WIDE}', '{_NARROW}'), ' \r\n')"
    return f"lower(CASE WHEN regexp_matches({cell}, '[^!-~]') THEN {narrow} ELSE {cell} END)"


def _form(cell: str) -> str:
    missing = f"WHEN {cell} IS NULL OR {cell} IN ('', 'na', 'null', 'none', '.') THEN 'missing'"
    cases = " ".join(f"WHEN regexp_full_match({cell}, '[+-]?({form})') THEN '{name}'" for name, form in _FORMS.items())
    return f"(CASE {missing} {cases} ELSE 'text' END)::ENUM{(*_FORMS, 'text')}"


def _is_any(at: int, forms: Sequence[str]) -> str:
    return " OR ".join(f"f{at} = '{form}'" for form in forms) or "false"


def _decimal_marks(forms: set[str]) -> set[str]:
    return {mark for mark in ("point", "comma") if forms & {mark, f"grouped_{mark}"}}


def _doubts(forms: set[str], marks: set[str], semicolons: bool) -> list[str]:
    """Which of 1.234 and 1,234 the other cells fail to explain, as a decimal or as a number with grouped digits."""
    if not marks and not semicolons:
        marks = {"point"}
    return [
        f"doubtful_{mark}"
        for mark, other in (("point", "comma"), ("comma", "point"))
        if marks != {mark} and not (marks == {other} and f"grouped_{other}" in forms)
    ]


def _value(table: CellTable, at: int, digits: str) -> str:
    """Doubles, or 64-bit integers where doubles would merge distinct values."""
    value = f"TRY_CAST({digits} AS DOUBLE)"
    written = f"NOT ({_is_any(at, ['infinite', 'missing'])})"
    if table.has(f"contains(t{at}, '%')"):
        table.refuse("files.mixed-percent", at, f"{written} AND NOT contains(t{at}, '%') AND abs({value}) > 1")
    large = f"{written} AND abs({value}) >= {_EXACT}"
    if not table.has(large):
        return value
    table.refuse("files.too-large", at, f"{written} AND isinf({value})")
    whole = f"regexp_extract({digits}, '^[+]?(-?[0-9]+)([.]0*)?$', 1)"
    for kind in ("BIGINT", "UBIGINT"):
        if not table.has(f"TRY_CAST({whole} AS {kind}) IS NULL AND f{at} <> 'missing'"):
            return f"TRY_CAST({whole} AS {kind})"
    if table.has(f"{large} AND {whole} <> '' GROUP BY {value} HAVING min({whole}) < max({whole})"):
        raise refusal("input.merged-numbers", column=table.fields[at].name)
    return value
