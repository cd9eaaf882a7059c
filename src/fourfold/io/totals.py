"""Refuse a row of totals in a sheet or delimited file, which would count as a case if its truth were a valid label."""

import itertools
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from fourfold.core.errors import refusal
from fourfold.data.labels import shorten
from fourfold.io.layout import Place, Record, is_number
from fourfold.io.names import fold
from fourfold.io.nested import literal

Row = TypeVar("Row", bound=tuple[Any, ...])
"""A `Record`, perhaps with more items."""

_SURE = "grand totals?|総 合 計|[合総小] 計"
"""Words that name no group of cases."""
_LIKELY = (
    "(?:sub-? )?totals?|ｔｏｔａｌ|sum|mean|average|overall"
    "|計|集 計|(?:平 均|合計)値?|総 数|全 体|全.{1,9}(?:[合総]計|平均)"
)
"""Words that may also be values, as "total" is a kind of surgery."""
_REMARK = r" (?:cases|patients|samples|rows)? (?:[(（\[:：].*|[nｎ] [=＝].*|[*＊]*)"
_OPEN, _CLOSE = r"[【〔〈《＜<\[（(]? ", r" [】〕〉》＞>\]）)]?"
_TITLES = f"(?is){_OPEN}(?:(?P<sure>{_SURE})|{_LIKELY}){_CLOSE}{_REMARK}|(?P<group>.{{1,60}}?) (?:{_SURE}|{_LIKELY})"
_SPACE = "[\\s\xa0\u3000]"
_TITLE = re.compile(_TITLES.replace(" ", _SPACE + "{0,9}"))
"""A title that may be that of a total. A space in the patterns stands for a few spaces of any kind, or none."""
_SURE_CELL = re.compile(f"{_OPEN}(?P<sure>{_SURE}){_CLOSE}".replace(" ", _SPACE + "{0,9}"), re.IGNORECASE)
_STEMS = ("total", "sum", "mean", "average", "overall", "計", "均", "数", "体", "ｔ", "Ｔ")
"""Each such title has one of these, once its ASCII letters are in lower case."""
_STEM = re.compile("|".join(_STEMS))


def without_totals(rows: Iterable[Row], place: Place) -> Iterator[Row]:
    """Pass on the rows of a table. Most totals can be refused only once the last row has been seen."""
    above: dict[int, str] = {}
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    widths: Counter[int] = Counter()
    last_lines, suspects, recent = {}, {}, deque[list[str]](maxlen=2)
    for row, below in itertools.pairwise(itertools.chain[Any](rows, [(0, [])])):
        line, cells = row[:2]
        filled = {at: cell for at, cell in enumerate(cells) if cell.strip()}
        at, title = _title(cells)
        if title:
            if title["sure"]:
                raise refusal("files.total-row", place=place(line), word=shorten(title[0]))
            groups[fold(title[0])][_group(recent, at)] += 1
            is_beside_group = fold(title["group"]) in map(fold, [above.get(at, ""), *below[1][at : at + 1]])
            if is_beside_group or not title["group"]:
                suspects[fold(title[0])] = line, title[0], bool(title["group"]) or not widths
        else:
            above |= filled
        widths[len(filled)] += 1
        last_lines[len(filled)] = line
        recent.append(cells)
        yield row
    # Notes below the table have fewer cells than most of its rows.
    usual = max(widths, key=widths.__getitem__, default=0)
    for key, (line, word, is_placed) in suspects.items():
        is_last = all(line >= last for width, last in last_lines.items() if width >= usual)
        if not _is_value(groups[key]) and (is_last or (is_placed and groups[key].total() == 1)):
            raise refusal("files.total-row", place=place(line), word=shorten(word))


def _title(cells: Sequence[str]) -> tuple[int, re.Match[str] | None]:
    """The cell that may name a total: any that is a sure word, or the first that is neither empty nor a number."""
    if not _STEM.search("".join(cells).lower()):
        return 0, None
    if sure := next(filter(None, map(_SURE_CELL.fullmatch, map(str.strip, cells))), None):
        return 0, sure
    words = (at for at, cell in enumerate(cells) if cell.strip() and not is_number(cell))
    return next(((at, _TITLE.fullmatch(cells[at].strip())) for at in words), (0, None))


def _group(rows: Sequence[list[str]], at: int) -> str:
    """What the two rows above a title both have in its column, or else the empty text."""
    cells = [cell for row in rows for cell in row[at : at + 1]]
    return cells[0] if len(cells) == 2 and cells[0] == cells[1] else ""


def _is_value(groups: Counter[str]) -> bool:
    """A title that recurs is a value like any other, unless each of its rows closes another group."""
    return groups.total() > 1 and ("" in groups or groups.total() > len(groups))


def may_be_total(cells: list[str], first_rows: Sequence[Record]) -> str:
    """SQL for whether a row with these cells needs a closer look. A title that is a value near the top does not."""
    rows, groups = [row for _, row in first_rows], defaultdict[str, Counter[str]](Counter)
    for number, (at, title) in enumerate(map(_title, rows)):
        if title and not title["sure"]:
            groups[rows[number][at]][_group(rows[:number][-2:], at)] += 1
    known = ", ".join(literal(f"\x1f{cell}") for cell in ["", *(it for it in groups if _is_value(groups[it]))])
    row = f"concat_ws(chr(31), '', {', '.join(cells)}, '')"
    # No number starts with one of these letters or has a stem, so the first cell that does is the only possible title.
    word = literal(f"(?i)\x1f(?:[a-hj-zぁ-龥]|[^\x1f]*(?:{_STEM.pattern}))[^\x1f]*")
    cell, pattern = f"regexp_extract({row}, {word})", literal(f"\x1f{_SPACE}*(?:{_TITLE.pattern}){_SPACE}*")
    sure = literal(f"(?i)\x1f{_SPACE}*{_SURE_CELL.pattern}{_SPACE}*\x1f")
    closely = f"regexp_matches({row}, {sure}) OR (regexp_full_match({cell}, {pattern}) AND {cell} NOT IN ({known}))"
    # One quick search for the end of a title rules out most rows.
    end = f"(?is)(?:{_SURE}|{_LIKELY}){_CLOSE}{_REMARK}{_SPACE}*\x1f".replace(" ", _SPACE + "*")
    return f"if(regexp_matches({row}, {literal(end)}), {closely}, false)"


def mentions_total(path: Path, start: int) -> bool:
    """A search of the bytes, which spares most files a look at each row. Single bytes are the quickest to rule out."""
    with path.open("rb") as stream:
        stream.seek(start)
        while piece := (stream.read(1 << 18) + stream.readline(1 << 22)).lower():
            stems = (stem for stem in map(str.encode, _STEMS) if all(byte in piece for byte in stem) and stem in piece)
            # In a title, the only letters that follow a stem are a plural's s and the first of a remark.
            if any(re.search(stem + b"(?![abd-moqt-z])", piece) for stem in stems):
                return True
    return False
