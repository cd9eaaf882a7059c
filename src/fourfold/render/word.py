"""A document as a Word file, with real tables in the plain style of a journal."""

import io
from collections.abc import Iterable, Sequence
from functools import partial

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Length, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph

from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Document, Element, Styled, Table, TableCell, Value, Words, styled
from fourfold.render.figures.drawing import picture
from fourfold.render.phrasing import Footnotes
from fourfold.render.typeset import spoken, width
from fourfold.wording import Locale, Message

_PAGE, _MARGIN = (Mm(210), Mm(297)), Mm(22)
_TEXT_WIDTH = Length(_PAGE[0] - 2 * _MARGIN)
_FONTS = {"ascii": "Calibri", "hAnsi": "Calibri", "eastAsia": "Yu Gothic"}
_WIDEST_COLUMN = 34


def write_word(document: Document, locale: Locale) -> bytes:
    writer, content = _Writer(document, locale), io.BytesIO()
    writer.paragraph(document.title, "Title")
    for number, sentence in enumerate(document.summary):
        writer.paragraph(sentence, bold=not number)
    writer.write(document.lead)
    for severity, finding in phrasing.findings(document, locale):
        writer.paragraph(severity.words, bold=True).add_run(f" {writer.text(finding)}")
    if account := list(phrasing.account_of_rows(document)):
        writer.paragraph(" ".join(map(writer.text, account)))
    writer.write(document.rest)
    writer.file.save(content)
    return content.getvalue()


class _Writer:
    def __init__(self, document: Document, locale: Locale) -> None:
        """A4 paper, black type, and none of the template's own metadata."""
        self.file, self.text = docx.Document(), partial(spoken, locale=locale)
        self._locale, self._with_intervals = locale, document.level is not None
        page, styles, about = self.file.sections[0], self.file.styles, self.file.core_properties
        page.page_width, page.page_height = _PAGE
        page.left_margin = page.right_margin = _MARGIN
        about.title, about.author, about.comments = self.text(document.title)[:255], "", ""
        sizes = {"Normal": 10.5, "Title": 20, "Heading 1": 14, "Heading 2": 11.5, "Caption": 10, "Cell": 9, "Note": 8.5}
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
        footnotes, header = Footnotes(self._locale, self._with_intervals), [column.header for column in table.columns]
        lines = [[self._cell(cell, footnotes) for cell in row] for row in (header, *table.rows)]
        # Word's own style has those rules. Its stripes and its bold first column are switched off.
        grid = self.file.add_table(0, len(header), "Light Shading")
        grid.autofit, switches = False, {"val": "0620", "firstColumn": "0", "noHBand": "1"}
        grid._tbl.tblPr.xpath("w:tblLook")[0].attrib.update({qn(f"w:{key}"): it for key, it in switches.items()})
        for column, share in zip(grid.columns, _shares(lines), strict=True):
            column.width = Length(int(_TEXT_WIDTH * share))
        for number, line in enumerate(lines):
            row, is_heading = grid.add_row(), not number or len(line) == 1 or None
            # A row is never split between pages, and the header is repeated on each.
            row._tr.get_or_add_trPr().extend(map(OxmlElement, ["w:cantSplit", *["w:tblHeader"] * (not number)]))
            cells = row.cells if len(line) > 1 else [row.cells[0].merge(row.cells[-1])]
            for cell, text, own in zip(cells, line, table.columns, strict=False):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = "Cell"  # Setting it by name would search all the styles for every cell.
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if own.align == ">" else None
                paragraph.add_run(text).bold = paragraph.paragraph_format.keep_with_next = is_heading
        notes = [*map(self.text, table.notes), *(f"{mark} {self.text(reason)}" for mark, reason in footnotes)]
        self.paragraph(" ".join(notes).replace("\n", " "), "Note")

    def _cell(self, cell: TableCell, footnotes: Footnotes) -> str:
        return str(footnotes.read(cell)) if isinstance(cell, Value) else self.text(styled(cell).words)

    def _figure(self, chart: doc.Chart) -> None:
        (content, ax), (title, reading) = picture(chart, "png", self._locale), phrasing.caption(chart)
        size = min(Inches(ax.figure.bbox.width / ax.figure.dpi), _TEXT_WIDTH)
        self.file.add_picture(io.BytesIO(content), width=size)._inline.docPr.set("descr", self.text(title))
        self.file.paragraphs[-1].paragraph_format.keep_with_next = True
        caption = self.paragraph(Message("paper.figure", number=len(self.file.inline_shapes), title=title), "Caption")
        caption.add_run(f" {self.text(reading)}").bold = False


def _shares(lines: Sequence[Sequence[str]]) -> list[float]:
    """Each column's share of the width, by its longest cell. A header may take two lines."""
    header, *rows = lines
    needs = [
        min(max([width(name) // 2, *(width(row[at]) for row in rows if len(row) > 1)]), _WIDEST_COLUMN) + 4
        for at, name in enumerate(header)
    ]
    return [need / sum(needs) for need in needs]
