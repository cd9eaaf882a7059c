"""A document as GitHub's Markdown, fit for a comment on a pull request. It folds rows and findings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Document, Element, Styled, Table, TableCell, Value, Words, styled
from fourfold.render.phrasing import Footnotes, list_of_methods
from fourfold.render.strips import with_strips
from fourfold.render.typeset import spoken
from fourfold.wording import Locale, Message, joined

_SIGNS = {"good": "✅ ", "bad": "❌ ", "warning": "⚠️ "}
# What would start markup, HTML, mathematics, an entity or a link. An underscore inside a word starts nothing.
_MARKUP = re.compile(r"[\\`*\[\]<|~$&]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^(?!--\w)[>#+=-]|#$")
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")
# GitHub would notify @someone and link to #12 or me@example.org, even after a backslash. A word joiner stops that.
_REFERENCE = re.compile(r"(?<!\w)@(?=\w)|@(?=[\w-]*\.[\w.-])|#(?=\d)", re.ASCII)


def write_markdown(document: Document, locale: Locale) -> str:
    writer = _Writer(locale, document.level)
    text, parts = writer.text, [f"## {writer.text(document.title)}"]
    for number, sentence in enumerate(map(text, document.summary)):
        parts.append(sentence if number else f"{_SIGNS.get(document.tone, '')}**{sentence}**")
    parts += writer.blocks(document.lead)
    parts += starmap(writer.finding, phrasing.findings(document, locale))
    if others := list(phrasing.findings(document, locale, folded=True)):
        parts += writer.folded(phrasing.more_findings(others), starmap(writer.finding, others))
    parts.append(writer.sentences(phrasing.account_of_rows(document)))
    parts += writer.blocks(document.rest)
    for methods in list_of_methods(document.abridged()):
        parts += writer.folded(methods.heading, writer.blocks(methods.blocks))
    if left_out := list(phrasing.folded_topics(document.blocks)):
        parts.append(text(phrasing.how_to_get(left_out, locale)))
    return "\n\n".join(filter(None, parts)) + "\n"


class _Writer(NamedTuple):
    locale: Locale
    level: float | None

    def blocks(self, blocks: Iterable[Element]) -> Iterator[str]:
        for block in blocks:
            match block:
                case doc.Paragraph(of_figures=False):
                    yield self.text(block.words)
                case doc.Items(items):
                    yield "\n".join(
                        f"- {_SIGNS.get(styled(mark).style or '', '')}{self.text(it)}" for mark, it in items
                    )
                case doc.Code(language, lines):
                    text = "\n".join(spoken(line, self.locale) for line in lines)
                    fence = "``" + max(re.findall("`+", text), default="`")
                    yield f"{fence}{language}\n{text}\n{fence}"
                case doc.Table():
                    yield from self._table(block)
                case doc.Matrix():
                    yield from self._table(phrasing.matrix_table(block))
                case doc.Topic(folded=False):
                    yield f"### {self.text(block.heading)}"
                    yield from self.blocks(block.blocks)
                case doc.Section() | doc.Explorer():
                    yield from self.blocks(block.blocks)

    def finding(self, severity: Styled, words: Message) -> str:
        return f"> **{self.text(severity.words)}** {self.text(words)}"

    def folded(self, heading: Words, paragraphs: Iterable[str]) -> Iterator[str]:
        yield f"<details><summary>{self.text(heading)}</summary>"
        yield from paragraphs
        yield "</details>"

    def _table(self, table: Table) -> Iterator[str]:
        table = with_strips(table, self.locale) if table.drawn_in_text else table
        (first, rest), footnotes = table.split(), Footnotes(self.locale, self.level)
        yield f"### {self.text(table.title)}"
        yield self._grid(table, first, footnotes)
        if rest:
            yield from self.folded(Message("text.other-rows", rows=len(rest)), [self._grid(table, rest, footnotes)])
        yield self.sentences(table.notes)
        yield from (f"\\{mark} {self.text(reason)}" for mark, reason in footnotes)

    def _grid(self, table: Table, rows: Sequence[Sequence[TableCell]], footnotes: Footnotes) -> str:
        lines = [
            [self.text(styled(column.header).words) for column in table.columns],
            ["---:" if column.align == ">" else "---" for column in table.columns],
        ]
        for row in rows:
            cells = [self._cell(it, footnotes, first=not at, alone=len(row) == 1) for at, it in enumerate(row)]
            lines.append(cells + [""] * (len(table.columns) - len(cells)))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def _cell(self, cell: TableCell, footnotes: Footnotes, first: bool, alone: bool) -> str:
        if isinstance(cell, Value):
            return str(footnotes.read(cell)).replace("*", "\\*")
        words, style, _ = styled(cell)
        if style == "code":  # Markdown would drop ordinary spaces.
            return "`" + spoken(words, self.locale).replace(" ", "\xa0") + "`"
        text = self.text(words)
        if text and (alone or style == "bold"):
            return f"**{text}**"
        return text if first else _SIGNS.get(style or "", "") + text

    def sentences(self, sentences: Iterable[Words]) -> str:
        return self.text(joined(["", *sentences]))

    def text(self, words: Words) -> str:
        line = " ".join(spoken(words, self.locale).split())
        return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", _unlinked(line)))


def _unlinked(text: str) -> str:
    return _REFERENCE.sub("\\g<0>\u2060", text)
