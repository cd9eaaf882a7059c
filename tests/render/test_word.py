import docx
import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from support.evaluations import HOSTILE, sample

import fourfold as ff
from fourfold.render.columns import lay_out
from fourfold.render.phrasing import Reading

TRUTH, PROB, _ = sample(200)


def rows(path):
    return [[cell.text for cell in row.cells] for table in docx.Document(path).tables for row in table.rows]


def test_a_paper_has_real_tables_captioned_figures_and_its_methods(tmp_path):
    counts = {"truth": [1, 1, 0, 0], "score": {"marker": [2, 1, 2, 1]}, "count": [26, 15, 14, 58]}
    ff.evaluate(**counts, threshold=2).to_docx(tmp_path / "paper.docx", title="A cohort")
    paper = docx.Document(tmp_path / "paper.docx")
    assert ["Recall (sensitivity)", "0.634 [0.481, 0.764]"] in [row[:2] for row in rows(tmp_path / "paper.docx")]
    assert (paper.paragraphs[0].text, paper.core_properties.title, paper.core_properties.author) == (
        "A cohort",
    ) * 2 + ("",)
    captions = [each.text.split(".")[0] for each in paper.paragraphs if each.style.name == "Caption"]
    assert captions.count("Table 1") == 1 and len(captions) == len(paper.tables) + len(paper.inline_shapes)
    assert len(paper.inline_shapes) > 1
    assert "this threshold was given" in paper.paragraphs[-1].text and "Wilson 1927" in paper.paragraphs[-1].text


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_any_name_stays_text(tmp_path, lang):
    names = [*HOSTILE, "bell\x07", "not a character\uffff"]
    ff.gate(truth=TRUTH, pred=dict.fromkeys(names, PROB > 0.5), require="recall>=0.5").to_docx(
        tmp_path / "a.docx", lang
    )
    assert [row[0] for row in rows(tmp_path / "a.docx")[1:]] == [*HOSTILE, "bell\\x07", "not a character\\uffff"]


CELLS = [
    Reading("63.4%", "(26/41; 48.1 to 76.4)", ""),
    Reading("99.99%", "(1,234,567/1,234,678; 99.98 to 99.99)", ""),
    Reading("−1.2e−07", "[−1,234.5, 1,234.5]", "*1"),
    "12,345,678/123,456,789",
]


@pytest.mark.parametrize("columns", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("cell", CELLS)
def test_every_line_of_numbers_fits_its_column_even_in_a_wide_font(cell, columns):
    lines = [["Measure", *["a_long_name_of_a_model" * 3] * columns], ["Positive likelihood ratio", *[cell] * columns]]
    texts, widths, size = lay_out(lines, 470)
    font, parts = FontProperties(family="DejaVu Sans", size=size), texts[1][1].split("\n")
    longest = max(TextToPath().get_text_width_height_descent(part, font, False)[0] for part in parts)
    assert sum(widths) == pytest.approx(470) and longest + 10.8 <= widths[1]
    assert " ".join(parts) == str(cell) and not any(part.endswith(("to", ",")) for part in parts)
    assert (len(parts), size) == (1, 9) or columns > 1
