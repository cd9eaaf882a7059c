"""Any document as a journal takes it: the methods, the results, and nothing that is about running the program."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress

from fourfold.render import document as doc
from fourfold.render.document import Chart, Document, Element, Paragraph, Section, Table, TableCell, Topic, Words
from fourfold.results import numbers
from fourfold.wording import Locale, Message, entry, joined

_TEACHING = ("text.trivial", "text.trivial-legend", "text.cannot-tell-legend", "gate.legend")
"""The wording of the rows, columns, notes and sections that a paper leaves out."""


def for_a_journal(document: Document, methods: Iterable[Message], locale: Locale) -> Document:
    """Only its findings stay outside the blocks: the warnings, which are for the author."""
    opening = [Paragraph(joined(document.summary))] if document.summary else []
    results = Section(Message("manuscript.results"), [*opening, *document.lead])
    blocks = [Section(Message("page.heading.methods"), list(map(Paragraph, methods))), results, *document.rest]
    findings = [each for each in document.findings if each.severity == "warning" or document.all]
    findings = [each for each in findings if _says_something(each._words, locale)]
    return document._replace(summary=(), blocks=list(_printable(blocks, locale)), findings=findings, data=None)


def legend(chart: Chart, level: float | None) -> Iterator[Message]:
    """What a figure's marks are, where its own key does not say."""
    if chart.kind in entry("manuscript.legend"):
        yield Message(f"manuscript.legend.{chart.kind}")
    if chart.kind in ("segments", "forest") and level is not None:
        yield Message("manuscript.bars", level=numbers.level(level))


def _printable(blocks: Iterable[Element], locale: Locale) -> Iterator[Element]:
    for block in blocks:
        match block:
            case doc.Code():
                pass
            case Paragraph(words):
                yield from [block] * _says_something(words, locale)
            case doc.Items(items):
                yield doc.Items([item for item in items if _says_something(item[1], locale)])
            case Table():
                yield _without_teaching(block)
            case Section() | Topic():
                if not _is_teaching(block.heading) and (inside := list(_printable(block.blocks, locale))):
                    yield block._replace(blocks=inside)
            case _:
                yield block


def _without_teaching(table: Table) -> Table:
    kept = [not _is_teaching(name) for name in table.columns[0].cells]
    columns = [it._replace(cells=list(compress(it.cells, kept))) for it in table.columns if not _is_teaching(it.header)]
    notes = [note for note in table.notes if not _is_teaching(note)]
    return replace(table, columns=columns, notes=notes, groups=list(compress(table.groups, kept)))


def _is_teaching(words: TableCell) -> bool:
    return isinstance(words, Message) and words.code in _TEACHING


def _says_something(words: Words, locale: Locale) -> bool:
    """In a paper, a message loses its sentences about flags, which may be all of them."""
    return isinstance(words, str) or bool(words.text(locale))
