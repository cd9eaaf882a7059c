"""A document as a Word file, with real tables in the plain style of a journal."""

import io
import re
from collections.abc import Iterable

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Length, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from fourfold.render import document as doc
from fourfold.render import manuscript, phrasing
from fourfold.render.columns import SIZE, lay_out
from fourfold.render.document import Document, Element, Styled, Table, TableCell, Value, Words, styled
from fourfold.render.figures.drawing import picture
from fourfold.render.phrasing import Footnotes, Reading
from fourfold.render.typeset import inert
from fourfold.wording import Locale, Message, joined

_PAGE, _MARGIN = (Mm(210), Mm(297)), Mm(22)
_TEXT_WIDTH = Length(_PAGE[0] - 2 * _MARGIN)
_FONTS = {"ascii": "Calibri", "hAnsi": "Calibri", "eastAsia": "Yu Gothic"}
_GAPS = {"en": " ", "ja": "\u3000"}
"""Between a figure's title and what follows it."""
_FIGURE_HEIGHT = Mm(215)
_MOST_KEPT_TOGETHER = 25
"""A table of so few lines is never split between pages."""
_HYPHEN_AS_MINUS = re.compile(r"(?<![\d)\]])-(?=[\d∞])")
_LETTER = re.compile(r"(?!(?<=\d)e)[^\W\d]")
"""A letter that is not the e of an exponent."""


def write_word(document: Document, locale: Locale) -> bytes:
    writer, content = _Writer(document, locale), io.BytesIO()
    writer.paragraph(document.title, "Title")
    for number, sentence in enumerate(document.summary):
        writer.paragraph(sentence, bold=not number)
    writer.write(document.lead)
    findings = list(phrasing.findings(document, locale))
    for severity, finding in () if locale.paper else findings:
        writer.paragraph(severity.words, bold=True).add_run(f" {writer.text(finding)}")
    if account := list(phrasing.account_of_rows(document)):
        writer.paragraph(joined(account))
    writer.write(document.rest)
    if locale.paper and findings:
        writer.box(Message("manuscript.for-the-author"), [finding for _, finding in findings])
    writer.file.save(content)
    return content.getvalue()


class _Writer:
    def __init__(self, document: Document, locale: Locale) -> None:
        """A4 paper, black type, and none of the template's own metadata."""
        self.file, self._locale, self._level = docx.Document(), locale, document.level
        page, styles, about = self.file.sections[0], self.file.styles, self.file.core_properties
        page.page_width, page.page_height = _PAGE
        page.left_margin = page.right_margin = _MARGIN
        about.title, about.author, about.comments = self.text(document.title)[:255], "", ""
        sizes = {
            "Normal": 10.5,
            "Title": 20,
            "Heading 1": 14,
            "Heading 2": 11.5,
            "Caption": 10,
            "Cell": SIZE,
            "Note": 8.5,
        }
        for name, size in sizes.items():
            style = styles[name] if name in styles else styles.add_style(name, styles["Normal"].type)
            style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
            properties = style.element.get_or_add_rPr()
            properties.get_or_add_rFonts().attrib.clear()
            properties.rFonts.attrib.update({qn(f"w:{script}"): font for script, font in _FONTS.items()})
        for language in styles.element.xpath("w:docDefaults//w:lang"):
            # `val` is the language of the Latin script. Marked as Japanese, its words would break at any letter.
            language.attrib.update({qn("w:val"): "en-US", qn("w:eastAsia"): "ja-JP"})
        for name, before, after in (("Cell", 2, 2), ("Note", 4, 4), ("Caption", 12, 4)):
            spacing = styles[name].paragraph_format
            spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1

    def text(self, words: Words) -> str:
        return words.text(self._locale, self._value) if isinstance(words, Message) else self._value(words)

    def _value(self, text: str) -> str:
        """A name such as β-2 keeps its hyphen."""
        return inert(text) if _LETTER.search(text) else self._signed(inert(text))

    def _signed(self, text: str) -> str:
        """A line may break after a hyphen, and so a paper has the true minus sign."""
        return _HYPHEN_AS_MINUS.sub("−", text) if self._locale.paper else text

    def write(self, blocks: Iterable[Element]) -> None:
        for block in blocks:
            match block:
                case doc.Paragraph(words, style):
                    self.paragraph(words, "Note" if style == "dim" else None)
                case doc.Items(items):
                    for mark, words in items:
                        sign = f"{self.text(mark.words)} " if isinstance(mark, Styled) else ""
                        self.paragraph(sign + self.text(words), "List Bullet")
                case doc.Code():
                    lines = "\n".join(map(self.text, block.lines))
                    self.file.add_paragraph(style="Cell").add_run(lines).font.name = "Consolas"
                case doc.Table():
                    self._table(block)
                case doc.Matrix():
                    self._table(phrasing.matrix_table(block))
                case doc.Chart():
                    self._figure(block)
                case doc.Topic() | doc.Section():
                    self.paragraph(block.heading, "Heading 1" if isinstance(block, doc.Section) else "Heading 2")
                    self.write(block.blocks)
                case doc.Explorer():
                    self.write(block.blocks)

    def paragraph(self, words: Words, style: str | None = None, bold: bool = False) -> Paragraph:
        paragraph = self.file.add_paragraph(style=style)
        paragraph.add_run(self.text(words)).bold = bold or None
        return paragraph

    def _table(self, table: Table) -> None:
        """Rules run above and below the table and under its header, and nowhere else."""
        caption = Message("paper.table", number=len(self.file.tables) + 1, title=table.title)
        self.paragraph(caption, "Caption").paragraph_format.keep_with_next = True
        footnotes, header = Footnotes(self._locale, self._level), [it.header for it in table.columns]
        cells = [[self._cell(cell, footnotes) for cell in row] for row in (header, *table.rows)]
        lines, widths, size = lay_out(cells, _TEXT_WIDTH.pt)
        # Word's own style has those rules. Its stripes and its bold first column are switched off.
        grid = self.file.add_table(0, len(header), "Light Shading")
        grid.autofit, switches = False, {"val": "0620", "firstColumn": "0", "noHBand": "1"}
        grid._tbl.tblPr.xpath("w:tblLook")[0].attrib.update({qn(f"w:{key}"): it for key, it in switches.items()})
        for column, points in zip(grid.columns, widths, strict=True):
            column.width = Pt(points)
        for number, line in enumerate(lines):
            row, is_heading = grid.add_row(), not number or len(line) == 1 or None
            # A row is never split between pages, and the header is repeated on each.
            row._tr.get_or_add_trPr().extend(map(OxmlElement, ["w:cantSplit", *["w:tblHeader"] * (not number)]))
            places = row.cells if len(line) > 1 else [row.cells[0].merge(row.cells[-1])]
            for place, text, own in zip(places, line, table.columns, strict=False):
                paragraph = place.paragraphs[0]
                paragraph._p.style = "Cell"  # Setting it by name would search all the styles for every cell.
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if own.align == ">" else None
                paragraph.paragraph_format.keep_with_next = is_heading or len(lines) <= _MOST_KEPT_TOGETHER or None
                run = paragraph.add_run(text)
                run.bold, run.font.size = is_heading, Pt(size) if size < SIZE else None
        notes = [*table.notes, *(Message("paper.footnote", mark=mark, reason=reason) for mark, reason in footnotes)]
        self.paragraph(self.text(joined(notes)).replace("\n", " ") if notes else "", "Note")

    def _cell(self, cell: TableCell, footnotes: Footnotes) -> Reading | str:
        if isinstance(cell, Value):
            return Reading._make(map(self._signed, footnotes.read(cell)))
        return self.text(styled(cell).words)

    def _figure(self, chart: doc.Chart) -> None:
        (content, ax), (title, reading) = picture(chart, "png", self._locale), phrasing.caption(chart)
        wide, high = (Inches(side / ax.figure.dpi) for side in ax.figure.bbox.size)
        size = Length(int(wide * min(1, _TEXT_WIDTH / wide, _FIGURE_HEIGHT / high)))
        self.file.add_picture(io.BytesIO(content), width=size)._inline.docPr.set("descr", self.text(title))
        spacing = self.file.paragraphs[-1].paragraph_format
        spacing.keep_with_next, spacing.space_before, spacing.space_after = True, Pt(12), Pt(0)
        caption = self.paragraph(Message("paper.figure", number=len(self.file.inline_shapes), title=title), "Caption")
        said = list(manuscript.legend(chart, self._level)) if self._locale.paper else [reading]
        if axes := "x" * (ax.get_xscale() != "linear") + "y" * (ax.get_yscale() != "linear"):
            said.append(Message(f"manuscript.logarithmic.{axes}"))
        if said:
            caption.add_run(_GAPS[self._locale.lang] + self.text(joined(said))).bold = False

    def box(self, heading: Message, items: Iterable[Message]) -> None:
        """Paragraphs that have the same borders share one frame."""
        style = self.file.styles.add_style("Box", self.file.styles["Normal"].type)
        frame = OxmlElement("w:pBdr")
        for side in ("top", "left", "bottom", "right"):
            frame.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "8", qn("w:space"): "6"}))
        style.element.get_or_add_pPr().append(frame)
        style.base_style, style.paragraph_format.keep_together = self.file.styles["Note"], True
        self.paragraph("")
        for number, words in enumerate([heading, *items]):
            self.paragraph(words, "Box", bold=not number).paragraph_format.keep_with_next = True
