"""The widths of a Word table's columns, and where its cells break, such that no number is ever broken."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fourfold.render.phrasing import Reading
from fourfold.render.typeset import width

Cell = Reading | str
SIZE = 9.0
"""Of a table's type, in points, unless it must shrink."""
_PADDING = 12.0
"""In points: a cell's two margins."""
_LONGEST_WORD, _LONGEST_LINE = 11.0, 19.0
"""In ems. Text, unlike a number, may be broken beyond these."""


class Layout(NamedTuple):
    lines: list[list[str]]
    """The cells' texts, with their line breaks."""
    widths: list[float]
    size: float


def lay_out(lines: Sequence[Sequence[Cell]], room: float) -> Layout:
    """The first line is the header. Intervals go under their values if need be, and only then does the type shrink."""
    for breaks in range(3):
        texts = [[_broken(cell, breaks) for cell in line] for line in lines]
        columns = list(zip(*(line for line in texts if len(line) == len(texts[0])), strict=True))
        least = [max(map(_unbreakable, column)) for column in columns]
        ample = [
            max(need, min(max(map(_ems, [*column[1:], ""])), _LONGEST_LINE))
            for need, column in zip(least, columns, strict=True)
        ]
        for_text = room - _PADDING * len(columns)
        # A table on single lines is worth having only if its labels hardly wrap.
        if (sum(least) if breaks else (sum(least) + sum(ample)) / 2) * SIZE <= for_text:
            break
    size = min(SIZE, max(int(2 * for_text / sum(least)) / 2, 4))
    spare, wanted = for_text / size - sum(least), sum(ample) - sum(least)
    given = min(spare / wanted, 1) if wanted else 0
    ems = [low + given * (high - low) for low, high in zip(least, ample, strict=True)]
    return Layout(texts, [each * size + (room - sum(ems) * size) / len(ems) for each in ems], size)


def _broken(cell: Cell, breaks: int) -> str:
    """First the interval gets a line of its own, and then so do the counts before it."""
    if isinstance(cell, str) or not (breaks and cell.value and cell.interval):
        return str(cell)
    gap = " " if breaks == 1 and "; " in cell.interval else "\n"
    return f"{cell.value}{gap}{cell._replace(value='')}".replace("; ", ";\n")


def _unbreakable(text: str) -> float:
    """A line of numbers must fit whole. Of other text, the longest word should."""
    if re.search(r"\d", text) and not re.search(r"[^\W\d]", text.replace(" to ", "").replace("e", "")):
        return _ems(text)
    return min(max(map(_ems, ["M", *text.split()])), _LONGEST_WORD)


def _ems(text: str) -> float:
    """The width of the longest line in DejaVu Sans, a very wide font that stands in where Calibri is missing."""
    return max(sum(map(_em, line)) for line in text.split("\n"))


def _em(char: str) -> float:
    return 0.39 if char in " .,;()[]/tilf" else 1.0 if char in "%+−<>≥≤∞mwMW" or width(char) > 1 else 0.66
