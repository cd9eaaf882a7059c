"""A document as text for a terminal."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from fourfold.advice.phrases import cited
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

    A document for `one_screen` is shortened until it fits. It stays whole if the user asked for more than could.
    """
    write = partial(_text, locale=locale, styled=styled, titled=titled)
    drafts = _ever_shorter(document, write) if document.one_screen else ()
    return next((text for text in drafts if text.count("\n") < SCREEN_LINES), "") or write(document)


def _ever_shorter(document: Document, write: partial[str]) -> Iterator[str]:
    """The whole text, and then texts that each give up one thing more, from the least missed to the most."""
    yield write(document)
    for finding in spare_findings(document.findings, document.summary):
        yield write(document := document.folding(finding))
    yield write(document, terse=True)
    if "tp" not in dict(cited(document.summary)):  # Counts that the opening sentences give keep their 2×2 table.
        yield write(document := _without_other_tables(document), terse=True)
    without_gaps = partial(write, terse=True, gaps=False)
    yield without_gaps(document)
    for finding in reversed(document.findings):
        yield without_gaps(document := document.folding(finding))
    yield without_gaps(document := _without_other_tables(document))
    account = doc.fold(Message("text.account"), map(doc.Paragraph, phrasing.account_of_rows(document)))
    yield without_gaps(document._replace(blocks=[*document.blocks, *account], data=None))


def _without_other_tables(document: Document) -> Document:
    if not any(isinstance(block, Table | doc.Matrix) for block in doc.walk(document.abridged().rest)):
        return document
    others = doc.Section("", doc.fold(Message("text.other-tables"), document.rest))
    return document._replace(blocks=[*document.lead, others])


def _text(
    document: Document, locale: Locale, styled: bool, titled: bool, terse: bool = False, gaps: bool = True
) -> str:
    """A `terse` finding is its first sentence, which says what was found, without the advice that follows."""
    screen, level = Screen(locale, styled), document.level
    if titled:
        screen.heading(document.title)
        screen.gap()
    for number, sentence in enumerate(document.summary):
        screen.say(sentence, None if number else document.tone)
    _write(screen, level, document.lead)
    screen.gap()
    for severity, finding in phrasing.findings(document, locale):
        screen.item(severity, finding.first_sentence(locale) if terse else finding)
    screen.gap()
    for sentence in phrasing.account_of_rows(document):
        screen.say(sentence, "dim")
    _write(screen, level, document.rest)
    screen.gap()
    methods = list_of_methods(document.abridged())
    _write(screen, level, methods)
    if left_out := [*_left_out(document, locale, terse), *phrasing.folded_topics([*document.blocks, *methods])]:
        screen.say(phrasing.how_to_get(left_out, locale), "dim")
    return str(screen) if gaps else str(screen).replace("\n\n", "\n")


def _left_out(document: Document, locale: Locale, terse: bool) -> Iterator[Message]:
    """The findings and rows that only text leaves out, since it cannot fold them."""
    if others := list(phrasing.findings(document, locale, folded=True)):
        yield phrasing.more_findings(others)
    if terse and document.findings:
        yield Message("text.findings-in-full")
    if any(isinstance(block, Table) and block.split()[1] for block in doc.walk(document.abridged().blocks)):
        yield Message("text.folded-rows")


def _write(screen: Screen, level: float | None, blocks: Iterable[Element], indent: int = 0) -> None:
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
                _write_table(screen, level, block)
            case doc.Matrix():
                screen.heading(block.title)
                _write_table(screen, level, replace(phrasing.matrix_table(block), title=""))
            case doc.Topic(folded=False):
                screen.heading(block.heading)
                _write(screen, level, block.blocks, INDENT)
            case doc.Section() | doc.Explorer():
                _write(screen, level, block.blocks)
        previous = block


def _write_table(screen: Screen, level: float | None, table: Table) -> None:
    """The values of a column line up, whatever follows them."""
    if table.drawn_in_text:
        screen.heading(table.title)
        table = replace(with_strips(table, screen.locale), title="")
    (key_rows, others), footnotes = table.split(), Footnotes(screen.locale, level)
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
    for mark, reason in footnotes:
        screen.item(mark, reason, INDENT)


def _aligned(cell: Reading | Words | Styled, size: int) -> Words | Styled:
    return str(cell._replace(value=pad(cell.value, size, ">"))) if isinstance(cell, Reading) else cell
