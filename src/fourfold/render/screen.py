"""Headings, paragraphs and tables, laid out in 80 columns."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TypeAlias

from fourfold.render.document import Style, Styled, Words
from fourfold.render.typeset import pad, spoken, width, wrap
from fourfold.wording import Locale

WIDTH = 80
INDENT = 2
_GAP = 2
_NARROW_LABEL, _WIDE_LABEL = 18, 28
"""The first column of a crowded table wraps at between so many columns."""
_HEADER_WIDTH, _LONGEST_WORD = 12, 20
"""A crowded header wraps at the first width, but is widened up to the second so that no word is broken."""
_CODES = {"bold": "1", "dim": "2", "good": "1;32", "bad": "1;31", "warning": "1;33", "code": "0"}

_Text: TypeAlias = Words | Styled


class Screen:
    """Text for a terminal, built from top to bottom. Whatever it is given stays text, and no line is too long.

    >>> screen = Screen(Locale())
    >>> screen.table(["Cells", "Rows"], [["TP", "8"], ["FN", "12"]], "<>")
    >>> print(screen)
    Cells  Rows
      TP      8
      FN     12
    """

    def __init__(self, locale: Locale, styled: bool = False) -> None:
        self.locale = locale
        self._styled = styled
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines).rstrip("\n")

    def words(self, words: Words) -> str:
        return spoken(words, self.locale)

    def gap(self) -> None:
        """One empty line, however often it is asked for."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, words: Words) -> None:
        self.gap()
        self.say(words, "bold")

    def say(self, words: Words, style: Style | None = None, indent: int = 0) -> None:
        self._lines += [" " * indent + self._paint(line, style) for line in wrap(self.words(words), WIDTH - indent)]

    def verbatim(self, lines: Sequence[Words]) -> None:
        """Lines that must not be wrapped, such as code."""
        self._lines += [self.words(line).rstrip() for line in lines]

    def item(self, mark: _Text, words: Words, indent: int = 0) -> None:
        """A paragraph that hangs from a short mark, such as a bullet."""
        sign, style = self._resolve(mark)
        hang = indent + width(sign) + 1
        first, *rest = wrap(self.words(words), WIDTH - hang)
        self._lines += [f"{' ' * indent}{self._paint(sign, style)} {first}", *(" " * hang + line for line in rest)]

    def definitions(self, rows: Sequence[tuple[Words, Words]], size: int | None = None) -> None:
        """Short terms, each with a paragraph beside it."""
        size = size or max(width(self.words(term)) for term, _ in rows)
        for term, words in rows:
            self.item(pad(self.words(term), size + 1), words, INDENT)

    def table(self, header: Sequence[_Text], rows: Sequence[Sequence[_Text]], align: str) -> None:
        """A table whose first header cell is its title. `align` has `<` or `>` for each column.

        A crowded table wraps its header and first column, and then goes on below with the columns that are left.
        A long title gets a line of its own, and a row of one cell is a subheading.
        """
        head = [self._resolve(cell, "dim" if column else "bold") for column, cell in enumerate(header)]
        body = [[self._resolve(cell) for cell in row] for row in rows]
        sizes = [max((width(row[c][0]) for row in body if len(row) > 1), default=0) for c in range(len(head))]
        sizes[0] += INDENT
        if width(head[0][0]) > max(sizes[0], _WIDE_LABEL):
            self.heading(head[0][0])
            head[0] = "", None
        for number, part in enumerate(_parts([text for text, _ in head], sizes)):
            if number or head[0][0]:
                self.gap()
            self._row(head, part, align, is_header=True)
            for row in body:
                if len(row) == 1:
                    self.say(*row[0])
                elif not number or any(row[column][0] for column in part if column):
                    self._row(row, part, align)

    def _row(
        self, cells: list[tuple[str, Style | None]], sizes: dict[int, int], align: str, is_header: bool = False
    ) -> None:
        columns = []
        for column, size in sizes.items():
            text, style = cells[column]
            indent = 0 if column or is_header else INDENT
            lines = [pad(" " * indent + line, size, align[column]) for line in wrap(text, size - indent)]
            columns.append([self._paint(line, style) for line in lines])
        for parts in zip_longest(*columns):
            filled = (part or " " * size for part, size in zip(parts, sizes.values(), strict=True))
            self._lines.append((" " * _GAP).join(filled).rstrip(" "))

    def _resolve(self, cell: _Text, usual: Style | None = None) -> tuple[str, Style | None]:
        return (self.words(cell.words), cell.style) if isinstance(cell, Styled) else (self.words(cell), usual)

    def _paint(self, text: str, style: Style | None) -> str:
        ink = text.rstrip(" ")
        return f"\x1b[{_CODES[style]}m{ink}\x1b[0m{text[len(ink) :]}" if self._styled and style and ink else text


def _parts(headers: list[str], body: list[int]) -> Iterator[dict[int, int]]:
    """The width of each column, in as many parts as the table needs. Every part starts with the first column."""
    head = list(map(width, headers))
    words = [min(max(map(len, ["", *text.split()])), _LONGEST_WORD) for text in headers]
    label = max(head[0], body[0], 2 * INDENT)
    sizes = {c: max(body[c], min(head[c], _HEADER_WIDTH), words[c], 2) for c in range(1, len(head))}
    if (left := WIDTH - _span(sizes)) >= min(label, _NARROW_LABEL):
        # Room that the first column does not need goes to the headers that would wrap.
        spare = max(0, left - label)
        for column, size in sizes.items():
            extra = min(spare, max(0, head[column] - size))
            sizes[column], spare = size + extra, spare - extra
        yield {0: min(label, left), **sizes}
        return
    first, widest = max(min(label, _NARROW_LABEL), min(body[0], _WIDE_LABEL)), min(label, _WIDE_LABEL)
    part: dict[int, int] = {}
    for column, size in sizes.items():
        if part and first + _span(part) + _GAP + size > WIDTH:
            yield {0: min(widest, WIDTH - _span(part)), **part}
            part = {}
        part[column] = min(size, WIDTH - first - _GAP)
    yield {0: min(widest, WIDTH - _span(part)), **part}


def _span(sizes: dict[int, int]) -> int:
    return sum(_GAP + size for size in sizes.values())
