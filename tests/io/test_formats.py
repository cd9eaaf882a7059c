"""What is particular to workbooks, JSON Lines, Parquet and DuckDB relations."""

import datetime

import duckdb
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.reading import read, refused, saved, workbook

import fourfold as ff

TABLE = [["y", "p"], [1, 0.5], [0, 0.25]]
ROWS = ([True, False], [0.5, 0.25])


def test_the_only_sheet_with_the_columns_is_read(tmp_path):
    assert read(workbook(tmp_path, Notes=[["Read me"]], Empty=[], Data=TABLE)) == ROWS


def test_of_several_sheets_with_the_columns_one_must_be_named(tmp_path):
    path = workbook(tmp_path, Train=[["y", "p"], [1, 0.75]], Test=TABLE)
    assert "Train, Test" in refused(path)
    assert "The sheets are: Train, Test" in refused(path, sheet="Tset")
    assert read(path, sheet="test") == ROWS


@pytest.mark.parametrize(
    ("row", "word"),
    [
        ([1, "#N/A"], "#N/A"),
        (["#REF!", 1], "#REF!"),
        ([1, datetime.date(2024, 1, 2)], "2024-01-02"),
        (["Total", 1], "Total"),
    ],
)
def test_a_fault_in_a_workbook_names_the_sheet_and_row(tmp_path, row, word):
    message = refused(workbook(tmp_path, Data=[[], [], *TABLE, [], row]), drop_missing=True)
    assert 'row 7 of sheet "Data"' in message
    assert word in message


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("fourfold.io.workbook.MAX_UNPACKED", 1000)
    assert "unpacks to more than" in refused(workbook(tmp_path, Data=TABLE))


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_fills_the_memory(tmp_path):
    path = workbook(tmp_path, Data=TABLE)
    book = openpyxl.load_workbook(path)
    book["Data"]["XFD1048576"] = "stray"
    book.save(path)
    assert "1,048,576 rows and 16,384 columns" in refused(path)


def test_an_encoding_is_refused_for_a_workbook(tmp_path):
    assert "applies only to text files" in refused(workbook(tmp_path, Data=TABLE), encoding="cp932")


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ('{"y": 1}', "missing"),
        ('{"y": 1, "p": NaN}', "missing"),
        ('{"y": 1, "p": [0.5]}', '"p[1]"'),
        ('{"y": 1, "p": 0.5, "p": 0.7}', "more than one"),
        ('{"y": 1, "p": 0.', "JSON object"),
        ("[1, 0.5]", "JSON object"),
    ],
)
def test_a_fault_in_json_lines_names_its_line(tmp_path, line, word):
    message = refused(saved(tmp_path, '{"y": true, "p": 0.5}\n\n' * 200 + line, "rows.jsonl"))
    assert "line 401" in message
    assert word in message


def test_json_lines_keep_large_integers_and_may_start_with_a_bom(tmp_path):
    text = f'{{"y": 1, "p": {2**53 + 1}}}\n{{"y": 0, "p": {2**53}}}\n'
    for start in ("", "\ufeff"):
        assert read(saved(tmp_path, start + text, "rows.jsonl"))[1] == [2**53 + 1, 2**53]


def parquet(path, names, *columns):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(list(columns), names=names), path)
    return path


def test_parquet_columns_are_found_past_nested_ones(tmp_path):
    nested = [{"p": [1], "y": 2}] * 2
    path = parquet(tmp_path / "a.parquet", ["more", "y", "p"], nested, ["Yes ", "no"], [0.5, 0.25])
    assert read(path, pos_label="yes") == ROWS
    assert "nested" in refused(path, score="more")


def test_two_parquet_columns_of_the_asked_name_are_refused(tmp_path):
    assert "more than one" in refused(parquet(tmp_path / "a.parquet", ["y", "p", "p"], [1], [0.5], [0.1]))


def test_a_null_in_a_later_parquet_file_names_that_file_and_row(tmp_path):
    parquet(tmp_path / "a.parquet", ["y", "p"], [1, 0, 1], [0.5, 0.25, 0.1])
    later = parquet(tmp_path / "b.parquet", ["y", "p"], [1, 0], [0.5, None])
    assert f"row 2 of {later}" in refused(str(tmp_path / "*.parquet"))


def test_a_parquet_file_with_a_damaged_page_is_refused(tmp_path):
    path = parquet(tmp_path / "a.parquet", ["y", "p"], np.arange(1000) % 2, np.arange(1000.0))
    path.write_bytes(b"PAR1" + b"\xff" * 60 + path.read_bytes()[64:])
    assert f"{path} cannot be read as Parquet" in refused(path)


def test_partition_folders_are_columns_but_never_replace_those_of_the_file(tmp_path):
    for site in ("Kobe", "Nara"):
        parquet(tmp_path / f"site={site}" / "a.parquet", ["y", "p"], [1, 0], [0.5, 0.25])
    result = ff.evaluate(str(tmp_path / "site=*" / "*.parquet"), truth="y", score="p", by="site")
    assert list(result.to_dict()["segments"]["site"]) == ["Kobe", "Nara"]
    assert read(parquet(tmp_path / "p=7" / "a.parquet", ["y", "p"], [1, 0], [0.5, 0.25])) == ROWS


def test_a_relation_is_read_without_a_trace_on_its_connection():
    with duckdb.connect() as connection:
        relation = connection.sql(f"SELECT i = 0 AS y, {2**53}::HUGEINT + i AS p FROM range(2) t(i)")
        assert read(relation) == ([True, False], [2**53, 2**53 + 1])
        assert connection.sql("SHOW ALL TABLES").fetchall() == []


def test_a_fault_in_a_relation_is_given_by_position():
    with duckdb.connect() as connection:
        assert "position 1" in refused(connection.sql("FROM (VALUES (1, 0.5), (0, NULL)) t(y, p)"))
        assert "could not be run" in refused(connection.sql("SELECT 1 AS y, 'x'::DOUBLE AS p"))


@pytest.mark.parametrize(("key", "name"), [("Y", "Y"), ("", "@2")])
@pytest.mark.parametrize("form", ["{}\n{}\n", "[{}, {}]"])
def test_json_keys_may_be_empty_or_differ_only_in_case(tmp_path, key, name, form):
    text = form.format(f'{{"y": 1, "{key}": 0.5}}', f'{{"y": 0, "{key}": 0.25}}')
    assert read(saved(tmp_path, text, "rows.json"), score=name) == ROWS
