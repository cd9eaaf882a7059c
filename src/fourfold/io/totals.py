"""Find a row of totals, which would count as a case if its truth happened to be a valid label."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence

from fourfold.io.header import is_number
from fourfold.io.names import fold
from fourfold.io.part import Record

_SURE = "grand ?totals?|総 ?合 ?計|[合総小集] ?計"
"""Words that name no group of cases."""
_LIKELY = "(sub[ -]?)?totals?|sum|mean|average|overall|計|平 ?均|総 ?数|全 ?体"
"""Words that may also be values, as "total" is a kind of surgery."""
_REMARK = r"( (cases|patients|samples|rows))?( ?[(\[:].*| n ?=.*|[ *]*)"
_SUBTOTAL = re.compile(f"(.+?) ?(?:{_SURE}|{_LIKELY})")


def find_total(rows: Sequence[Record]) -> tuple[int, str] | None:
    """The line and the words of the first total among some rows, which include a table's first and last."""
    filled = [[(at, cell) for at, cell in enumerate(cells) if cell.strip()] for _, cells in rows]
    # Notes below the table have fewer cells than its rows.
    usual = statistics.median_low(list(map(len, filled)) or [0])
    last = max((number for number, cells in enumerate(filled) if len(cells) >= usual), default=0)
    # A row's number may stand before its title.
    titles = [next((it for it in cells[:2] if not is_number(it[1])), (0, "")) for cells in filled]
    times = Counter((at, fold(title)) for at, title in titles)
    for number, (at, title) in enumerate(titles):
        text, subtotal = fold(title), _SUBTOTAL.fullmatch(fold(title))
        is_at_edge = number == 0 or number >= last
        is_likely = (is_at_edge and re.fullmatch(f"({_LIKELY}){_REMARK}", text)) or (
            subtotal and number and (at, subtotal[1]) in times
        )
        if re.fullmatch(f"({_SURE}){_REMARK}", text) or (is_likely and times[at, text] == 1):
            return rows[number][0], title.strip()
    return None
