"""Refuse a row of totals in a sheet or delimited file, which would count as a case if its truth were a valid label."""

import itertools
import re
from collections import Counter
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

_SURE = "grand totals?|総 合 計|[合総小集] 計"
"""Words that name no group of cases."""
_LIKELY = "(?:sub-? )?totals?|ｔｏｔａｌ|sum|mean|average|overall|計|平 均|総 数|全 体"
"""Words that may also be values, as "total" is a kind of surgery."""
_REMARK = r" (?:cases|patients|samples|rows)? (?:[(（\[:：].*|[nｎ] [=＝].*|[*＊]*)"
_TITLES = f"(?is)(?:(?P<sure>{_SURE})|{_LIKELY}){_REMARK}|(?P<group>.{{1,60}}?) (?:{_SURE}|{_LIKELY})"
_SPACE = "[\\s\xa0\u3000]"
_TITLE = re.compile(_TITLES.replace(" ", _SPACE + "{0,9}"))
"""A title that may be that of a total. A space in the patterns stands for a few spaces of any kind, or none."""
_STEMS = ("total", "sum", "mean", "average", "overall", "計", "均", "数", "体", "ｔ", "Ｔ")
"""Each such title has one of these, once its ASCII letters are in lower case."""
_STEM = re.compile("|".join(_STEMS))


def without_totals(rows: Iterable[Row], place: Place) -> Iterator[Row]:
    """Pass on the rows of a table. Most totals can be refused only once the last row has been seen."""
    above: dict[int, str] = {}
    times: Counter[str] = Counter()
    widths: Counter[int] = Counter()
    last_lines, suspects = {}, []
    for row, below in itertools.pairwise(itertools.chain[Any](rows, [(0, [])])):
        line, cells = row[:2]
        filled = {at: cell for at, cell in enumerate(cells) if cell.strip()}
        at, title = _title(cells)
        if title:
            if title["sure"]:
                raise refusal("files.total-row", place=place(line), word=shorten(title[0]))
            times[fold(title[0])] += 1
            is_beside_group = fold(title["group"]) in map(fold, [above.get(at, ""), *below[1][at : at + 1]])
            if times[fold(title[0])] == 1 and (is_beside_group or not title["group"]):
                suspects.append((line, title[0], bool(title["group"]) or not widths))
        else:
            above |= filled
        widths[len(filled)] += 1
        last_lines[len(filled)] = line
        yield row
    # Notes below the table have fewer cells than most of its rows.
    usual = max(widths, key=widths.__getitem__, default=0)
    for line, word, is_placed in suspects:
        is_last = all(line >= last for width, last in last_lines.items() if width >= usual)
        if times[fold(word)] == 1 and (is_placed or is_last):
            raise refusal("files.total-row", place=place(line), word=shorten(word))


def _title(cells: Sequence[str]) -> tuple[int, re.Match[str] | None]:
    """The position of the first cell that is neither empty nor a number, and its match if it may name a total."""
    for at, cell in enumerate(cells if _STEM.search("".join(cells).lower()) else ()):
        if cell.strip() and not is_number(cell):
            return at, _TITLE.fullmatch(cell.strip())
    return 0, None


def may_be_total(cells: list[str], first_rows: Sequence[Record]) -> str:
    """SQL for whether a row with these cells needs a closer look. A title that recurs near the top does not."""
    times = Counter(row[at] for _, row in first_rows for at, title in [_title(row)] if title and not title["sure"])
    known = ", ".join(literal(f"\x1f{cell}") for cell in ["", *(it for it in times if times[it] > 1)])
    # No number starts with one of these letters or has a stem, so the first cell that does is the only possible title.
    word = literal(f"(?i)\x1f(?:[a-hj-zぁ-龥]|[^\x1f]*(?:{_STEM.pattern}))[^\x1f]*")
    cell = f"regexp_extract(concat_ws(chr(31), '', {', '.join(cells)}), {word})"
    pattern = literal(f"\x1f{_SPACE}*(?:{_TITLE.pattern}){_SPACE}*")
    return f"(regexp_full_match({cell}, {pattern}) AND {cell} NOT IN ({known}))"


def mentions_total(path: Path, start: int) -> bool:
    """A search of the bytes, which spares most files a look at each row. Single bytes are the quickest to rule out."""
    with path.open("rb") as stream:
        stream.seek(start)
        while piece := (stream.read(1 << 18) + stream.readline(1 << 22)).lower():
            if any(all(byte in piece for byte in stem) and stem in piece for stem in map(str.encode, _STEMS)):
                return True
    return False
