"""A document as text for a terminal."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from fourfold.advice.summary import spare_findings
from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Document, Element, Styled, Table, Value, Words
from fourfold.render.phrasing import Footnotes, Reading, list_of_methods
from fourfold.render.screen import INDENT, Screen
from fourfold.render.strips import with_strips
from fourfold.render.typeset import pad, width
from fourfold.wording import PYTHON, Locale, Message

SCREEN_LINES = 35


def write_text(document: Document, locale: Locale = PYTHON, styled: bool = False, titled: bool = False) -> str:
    """The answer comes first, so the title is left out unless `titled` asks for it.

    If only its findings keep the text from fitting on one screen, as many are folded as need be and can be spared.
    """
    write = partial(_text, locale=locale, styled=styled, titled=titled)
    text, spare = write(document), [] if document.all else spare_findings(document.findings, document.summary)
    if spare and not _fits(text) and _fits(write(document._replace(findings=()))):
        while spare and not _fits(text):
            document = document.folding([spare.pop(0)])
            text = write(document)
    return text


def _fits(text: str) -> bool:
    return text.count("\n") < SCREEN_LINES


def _text(document: Document, locale: Locale, styled: bool, titled: bool) -> str:
    screen, footnotes = Screen(locale, styled), Footnotes(locale, document.level is not None)
    if titled:
        screen.heading(document.title)
        screen.gap()
    for number, sentence in enumerate(document.summary):
        screen.say(sentence, None if number else document.tone)
    _write(screen, footnotes, document.lead)
    screen.gap()
    for severity, finding in phrasing.findings(document, locale):
        screen.item(severity, finding)
    screen.gap()
    for sentence in phrasing.account_of_rows(document):
        screen.say(sentence, "dim")
    _write(screen, footnotes, document.rest)
    screen.gap()
    for mark, reason in footnotes:
        screen.item(mark, reason)
    methods = list_of_methods(document.abridged())
    _write(screen, footnotes, methods)
    for sentence in phrasing.left_out(document._replace(blocks=[*document.blocks, *methods]), locale, can_fold=False):
        screen.say(sentence, "dim")
    return str(screen)


def _write(screen: Screen, footnotes: Footnotes, blocks: Iterable[Element], indent: int = 0) -> None:
    previous = None
    for block in blocks:
        match block:
            case doc.Paragraph(words, style, of_figures=False):
                if not indent and not isinstance(previous, doc.Paragraph):
                    screen.gap()
                screen.say(words, style, indent)
            case doc.Items(items):
                for mark, words in items:
                    screen.item(mark, words, INDENT)
            case doc.Code():
                screen.verbatim(block.lines)  # Python that is indented cannot be pasted.
            case doc.Table():
                _write_table(screen, footnotes, block)
            case doc.Matrix():
                screen.heading(block.title)
                _write_table(screen, footnotes, replace(phrasing.matrix_table(block), title=""))
            case doc.Topic(folded=False):
                screen.heading(block.heading)
                _write(screen, footnotes, block.blocks, INDENT)
            case doc.Section() | doc.Explorer():
                _write(screen, footnotes, block.blocks)
        previous = block


def _write_table(screen: Screen, footnotes: Footnotes, table: Table) -> None:
    """The values of a column line up, whatever follows them."""
    if table.drawn_in_text:
        screen.heading(table.title)
        table = replace(with_strips(table, screen.locale), title="")
    key_rows, others = table.split()
    cells = [[footnotes.read(cell) if isinstance(cell, Value) else cell for cell in row] for row in key_rows]
    sizes = [
        max((width(cell.value) for cell in column if isinstance(cell, Reading)), default=0)
        for column in zip_longest(*cells)
    ]
    rows = [list(map(_aligned, row, sizes)) for row in cells]
    header = [table.title, *(column.header for column in table.columns[1:])]
    screen.table(header, rows, "".join(column.align for column in table.columns))
    for note in [*[Message("text.and-other-rows", rows=len(others))] * bool(others), *table.notes]:
        screen.say(note, "dim", INDENT)


def _aligned(cell: Reading | Words | Styled, size: int) -> Words | Styled:
    return str(cell._replace(value=pad(cell.value, size, ">"))) if isinstance(cell, Reading) else cell
