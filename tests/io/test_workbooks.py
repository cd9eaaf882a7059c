"""Merged cells, hidden sheets, odd cells and the memory that a workbook takes."""

import struct
import zipfile

import openpyxl
import pytest
from support.reading import read, refused, workbook

import fourfold as ff

TABLE = [["y", "p"], [1, 0.5], [0, 0.25]]


def edited(folder, lines, edit):
    path = workbook(folder, Data=lines)
    book = openpyxl.load_workbook(path)
    edit(book.active)
    book.save(path)
    return path


def merged(folder, lines, *ranges):
    return edited(folder, lines, lambda sheet: [sheet.merge_cells(cells) for cells in ranges])


def test_a_merged_cell_holds_for_every_row_that_it_covers(tmp_path):
    lines = [["Study"], ["y", "p"], [1, 0.1], [None, 0.2], [None, 0.3], [0, 0.4], [0, None]]
    assert read(merged(tmp_path, lines, "A1:B1", "A3:A5", "B6:B7")) == (
        [True, True, True, False, False],
        [0.1, 0.2, 0.3, 0.4, 0.4],
    )


def test_a_cell_that_is_merged_sideways_holds_for_both_columns(tmp_path):
    path = merged(tmp_path, [["y", "p", "region", "site"], [1, 0.5, "West", "Kobe"], [0, 0.2, "Tokyo"]], "C3:D3")
    assert list(ff.evaluate(path, truth="y", score="p", by="site").to_dict()["segments"]["site"]) == ["Kobe", "Tokyo"]


def test_a_case_that_takes_two_merged_rows_counts_once(tmp_path):
    lines = [["y", "p"], [], [1, 0.5], [], [0, 0.25], []]
    ranges = [f"{column}{row}:{column}{row + 1}" for column in "AB" for row in (1, 3, 5)]
    assert read(merged(tmp_path, lines, *ranges)) == ([True, False], [0.5, 0.25])


@pytest.mark.parametrize("score", ["p", "q"])
def test_a_header_of_two_rows_is_read(tmp_path, score):
    lines = [["y", "q", "models", None], [None, None, "p", "r"], [1, 0.5, 0.5, 0], [0, 0.25, 0.25, 0]]
    assert read(merged(tmp_path, lines, "A1:A2", "B1:B2", "C1:D1"), score=score) == ([True, False], [0.5, 0.25])


def test_a_hidden_sheet_is_read_only_when_it_is_named(tmp_path):
    path = workbook(tmp_path, New=[["y", "p new"], [1, 0.9]], Old=TABLE)
    book = openpyxl.load_workbook(path)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    assert "y, p new" in refused(path)
    assert read(path, sheet="Old")[1] == [0.5, 0.25]


def test_the_total_row_of_japanese_excel_is_refused(tmp_path):
    assert '"集計"' in refused(workbook(tmp_path, Data=[["id", "y", "p"], ["a", 1, 0.5], ["集計", 1, 0.5]]))


def test_a_cell_that_the_reader_cannot_convert_is_read_or_refused(tmp_path):
    def as_date(sheet):
        sheet["C2"].number_format = "yyyy-mm-dd"

    path = edited(tmp_path, [["y", "p", "day"], [1, 0.5, -1e20]], as_date)
    try:
        assert read(path) == ([True], [0.5])
    except ff.InputError as error:
        assert "formatted as a date" in str(error)


def test_a_small_workbook_whose_text_would_fill_the_memory_is_refused(tmp_path):
    path = workbook(tmp_path, Data=[["y", "p", "note"], *[[1, 0.5, "x" * 30_000]] * 1500])
    assert "more than the 40 MB" in refused(path, memory_limit="40MB")


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("rows", [2, 3], ids=["exact", "too long, as pandas writes it"])
def test_a_merged_cell_of_an_ods_workbook_holds_for_every_row_that_it_covers(tmp_path, rows):
    def cell(value, rows=1):
        kind = (
            f'"string" office:string-value="{value}"' if isinstance(value, str) else f'"float" office:value="{value}"'
        )
        return f'<table:table-cell table:number-rows-spanned="{rows}" office:value-type={kind}/>'

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    lines = [cell("y") + cell("p"), cell(1, rows) + cell(0.5), "<table:covered-table-cell/>" + cell(0.75), cell(0) * 2]
    xml = f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>'
    xml += "".join(f"<table:table-row>{margin}{line}</table:table-row>" for line in lines)
    spaces = " ".join(f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"' for it in ("office", "table"))
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<office:body {spaces}><table:table table:name="Data">{xml}</table:table></office:body>',
    }
    assert read(zipped(tmp_path / "book.ods", members)) == ([True, True, False], [0.5, 0.75, 0])


def test_a_merged_cell_of_an_xlsb_workbook_holds_for_every_row_that_it_covers(tmp_path):
    def record(kind, content=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(content)]) + content

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    rows = b""
    for number, line in enumerate([["y", "p"], [1, 0.5], [None, 0.75], [0, 0]]):
        rows += record(0, struct.pack("<I13x", number))
        for at, value in enumerate(line):
            if isinstance(value, str):
                rows += record(6, struct.pack("<2I", at, 0) + wide(value))
            elif value is not None:
                rows += record(5, struct.pack("<2Id", at, 0, value))
    size = record(148, struct.pack("<4I", 0, 3, 0, 1))
    merges = record(177) + record(176, struct.pack("<4I", 1, 2, 0, 0)) + record(178)
    members = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": "<Relationships/>",
        "xl/workbook.bin": record(156, bytes(8) + wide("rId1") + wide("Data")) + record(144) + record(132),
        "xl/_rels/workbook.bin.rels": '<Relationship Id="rId1" Target="worksheets/a.bin"/>',
        "xl/worksheets/a.bin": size + record(145) + rows + record(146) + merges + record(130),
    }
    assert read(zipped(tmp_path / "book.xlsb", members)) == ([True, True, False], [0.5, 0.75, 0])


@pytest.mark.parametrize("banner", [["Patient", None, "Models", None], [None, None, "Models", None]])
def test_a_merged_banner_is_not_listed_as_the_header(tmp_path, banner):
    lines = [banner, ["id", "outcome", "old", "new"], ["a", 1, 0.5, 0.6], ["b", 0, 0.2, 0.1]]
    assert refused(merged(tmp_path, lines, "A1:B1", "C1:D1")).endswith("The columns are: id, outcome, old, new")


def test_a_date_in_a_format_of_japanese_excel_is_a_date(tmp_path):
    def in_japanese(sheet):
        sheet["C2"].number_format = '[$-411]ggge"年"m"月"d"日"'
        sheet["C3"].number_format = 'yyyy"年"m"月"d"日";@'

    path = edited(tmp_path, [["y", "p", "day"], [1, 0.5, 45717], [0, 0.2, 45748]], in_japanese)
    days = ff.evaluate(path, truth="y", score="p", by="day").to_dict()["segments"]["day"]
    assert list(days) == ["2025-03-01", "2025-04-01"]


def test_in_a_join_the_sheet_is_named_for_the_workbook_that_has_several(tmp_path):
    (tmp_path / "scores").mkdir()
    truth = workbook(tmp_path, Data=[["id", "y"], [1, 1], [2, 0]])
    scores = workbook(tmp_path / "scores", Old=[["id", "p"], [1, 0.2], [2, 0.7]], New=[["id", "p"], [1, 0.9], [2, 0.1]])
    options = {"join": {"scores": scores}, "id": "id", "truth": "y", "prob": "p"}
    found = [ff.evaluate(truth, sheet=sheet, **options).metric("roc_auc").value for sheet in ("Old", "New")]
    assert found == [0, 1]
    with pytest.raises(ff.InputError, match="no sheet named"):
        ff.evaluate(truth, sheet="Newer", **options)
