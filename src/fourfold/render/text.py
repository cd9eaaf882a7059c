"""A document as text for a terminal."""

from collections.abc import Iterable

from fourfold.render import phrasing
from fourfold.render.document import (
    Code,
    Document,
    Element,
    Explorer,
    Items,
    Matrix,
    Paragraph,
    Section,
    Styled,
    Table,
    Topic,
    Value,
    Words,
)
from fourfold.render.estimates import Footnotes, list_of_methods
from fourfold.render.screen import INDENT, Screen
from fourfold.render.typeset import pad, width
from fourfold.wording import PYTHON, Locale


def write_text(document: Document, locale: Locale = PYTHON, styled: bool = False, titled: bool = False) -> str:
    """The answer comes first, so the title is left out unless `titled` asks for it."""
    screen, footnotes = Screen(locale, styled), Footnotes(locale, document.level is not None)
    if titled:
        screen.heading(document.title)
        screen.gap()
    for number, sentence in enumerate(document.summary):
        screen.say(sentence, None if number else document.tone)
    screen.gap()
    for severity, finding in phrasing.findings(document, locale):
        screen.item(severity, finding)
    screen.gap()
    for sentence in phrasing.account_of_rows(document):
        screen.say(sentence, "dim")
    _write(screen, footnotes, document.blocks)
    screen.gap()
    for mark, reason in footnotes:
        screen.item(mark, reason)
    _write(screen, footnotes, list_of_methods(document))
    return str(screen)


def _write(screen: Screen, footnotes: Footnotes, blocks: Iterable[Element], indent: int = 0) -> None:
    previous = None
    for block in blocks:
        match block:
            case Paragraph(words, style):
                if not indent and not isinstance(previous, Paragraph):
                    screen.gap()
                screen.say(words, style, indent)
            case Items(items):
                for mark, words in items:
                    screen.item(mark, words, INDENT)
            case Code():
                screen.verbatim(block.lines)  # Python that is indented cannot be pasted.
            case Table():
                _write_table(screen, footnotes, block)
            case Matrix():
                screen.heading(block.title)
                _write_table(screen, footnotes, phrasing.matrix_table(block)._replace(title=""))
            case Topic():
                screen.heading(block.heading)
                _write(screen, footnotes, block.blocks, INDENT)
            case Section() | Explorer():
                _write(screen, footnotes, block.blocks)
        previous = block


def _write_table(screen: Screen, footnotes: Footnotes, table: Table) -> None:
    """The values of a column line up, whatever follows them."""
    readings = {
        (row, column): footnotes.read(cell)
        for row, cells in enumerate(table.rows)
        for column, cell in enumerate(cells)
        if isinstance(cell, Value)
    }
    sizes = [0] * len(table.header)
    for (_, column), reading in readings.items():
        sizes[column] = max(sizes[column], width(reading.value))

    def text(row: int, column: int) -> str:
        reading = readings[row, column]
        return str(reading._replace(value=pad(reading.value, sizes[column], ">")))

    rows: list[list[Words | Styled]] = [
        [text(row, column) if isinstance(cell, Value) else cell for column, cell in enumerate(cells)]
        for row, cells in enumerate(table.rows)
    ]
    screen.table([table.title, *table.header[1:]], rows, table.align.ljust(len(table.header), "<"))
    for note in table.notes:
        screen.say(note, "dim", INDENT)
