"""Columns by position, files without a header, and fields of nested columns."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.reading import read, refused, rows, saved, workbook

import fourfold as ff

ROWS = ([True, False, True], [0.5, 0.25, 0.75])
POSITIONS = {"truth": "@2", "score": "@3"}
RECORDS = [{"judge": {"label": int(y)}, "out": {"probs": [1 - p, p]}} for y, p in zip(*ROWS, strict=True)]
NESTED = {"truth": "judge.label", "score": "out.probs[1]"}


@pytest.mark.parametrize(
    "text",
    [
        "a,1,0.5\nb,0,0.25\nc,1,0.75\n",
        "a 1 0.5\nb 0 0.25\nc 1 0.75",
        "\na;1;0,5\nb;0;0,25\nc;1;0,75\n",
        "sep=;\na;1;0.5\nb;0;0.25\nc;1;0.75\n",
        '"a\t1\t0.5\nb"\t0\t0.25\nc\t1\t0.75\n',
    ],
)
def test_a_file_without_a_header_loses_no_row(tmp_path, text):
    assert read(saved(tmp_path, text), header=False, **POSITIONS) == ROWS


def test_the_first_row_may_follow_a_bom_or_be_in_a_workbook(tmp_path):
    assert read(saved(tmp_path, "\ufeff1,0.5\n0,0.25\n1,0.75\n"), header=False, truth="@1", score="@2") == ROWS
    path = workbook(tmp_path, Data=[[], [None, 1, 0.5], [None, 0, 0.25], [None, 1, 0.75]])
    assert read(path, header=False, **POSITIONS) == ROWS
    assert "header=False" in refused(path, **POSITIONS)


@pytest.mark.parametrize(("truth", "score"), [("y", "p"), ("@2", "@3"), ("sick", "0.5"), ("well", "0.25")])
def test_a_row_of_data_is_never_taken_for_the_header(tmp_path, truth, score):
    path = saved(tmp_path, "a,sick,0.5\nb,well,0.25\nc,sick,0.75\nd,well,0.1\n")
    message = refused(path, truth=truth, score=score, pos_label="sick")
    assert "add header=False" in message
    assert "@2 (sick)" in message


def test_the_only_positive_is_not_taken_for_the_header(tmp_path):
    assert "header=False" in refused(saved(tmp_path, "1,0.9\n0,0.25\n0,0.1\n"), truth="1", score="0.9")


@pytest.mark.parametrize(
    ("text", "truth", "score"),
    [
        ("0,1\n0,0\n1,0\n", "@1", "@2"),
        ("1,pending\n0,3\n1,4\n", "@1", "@2"),
        ("1,0.9,pending\n0,0.1,3\n1,0.4,4\n", "y", "p"),
        ("1,0.9,pending\n0,0.1,3\n1,0.4,4\n", "1", "0.9"),
    ],
)
def test_an_odd_cell_does_not_make_a_header_of_the_first_row(tmp_path, text, truth, score):
    assert "header=False" in refused(saved(tmp_path, text), truth=truth, score=score)


def test_row_names_without_quotes_are_refused_as_a_cell_too_many(tmp_path):
    assert "line 2" in refused(saved(tmp_path, "y p\n1 1 0.9\n2 0 0.1\n3 1 0.3\n"))


def test_a_single_record_may_have_nested_fields(tmp_path):
    assert read(saved(tmp_path, '{"y": 1, "p": 0.9, "tags": [1, 2], "run": {"a": 1, "b": 2}}')) == ([True], [0.9])


@pytest.mark.parametrize(("truth", "score"), [("sick", "0.5"), ("well", "0.1"), ("sick", "risk2")])
def test_the_search_for_the_header_does_not_settle_on_a_later_row(tmp_path, truth, score):
    path = saved(tmp_path, "outcome,risk\nsick,0.5\nwell,0.25\nsick,0.75\nwell,0.1\n")
    assert refused(path, truth=truth, score=score).endswith("The columns are: outcome, risk")


@pytest.mark.parametrize(("header", "truth", "score"), [("0,1", "0", "1"), ("y,2024", "y", "2024"), ("y,", "y", "@2")])
def test_a_header_may_have_numbers_or_nothing_for_names(tmp_path, header, truth, score):
    assert read(saved(tmp_path, header + "\n1,0.5\n0,0.25\n1,0.75\n"), truth=truth, score=score) == ROWS


@pytest.mark.parametrize(
    ("truth", "score", "labels"),
    [("label", "650.5", ("tumor", "normal")), ("y", "450", ("Y", "N")), ("true", "0.5", ("True", "False"))],
)
def test_a_number_may_name_a_column_beside_text_labels(tmp_path, truth, score, labels):
    path = saved(tmp_path, f"{truth},{score}\n" + "{0},0.5\n{1},0.25\n{0},0.75\n".format(*labels))
    assert read(path, truth=truth, score=score, pos_label=labels[0]) == ROWS


@pytest.mark.parametrize(("truth", "other"), [("cancer", "healthy"), ("y", "n"), ("true", "false")])
def test_a_column_may_be_named_after_its_positive_label(tmp_path, truth, other):
    path = saved(tmp_path, f"{truth},model\n{truth},{truth}\n{truth},{other}\n{other},{other}\n")
    assert ff.evaluate(path, truth=truth, pred="model", pos_label=truth).metric("recall").value == 0.5


def test_a_position_counts_in_any_table_unless_a_column_has_that_name(tmp_path):
    frame = pd.DataFrame({"id": list("abc"), "y": ROWS[0], "p": ROWS[1]})
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, tmp_path / "a.parquet", saved(tmp_path, "Title\n\n" + frame.to_csv(index=False))):
        assert read(data, **POSITIONS) == ROWS
    assert read(saved(tmp_path, "@3,y,p\n7,1,0.5\n"), **POSITIONS)[1] == [7]


def test_a_column_without_a_name_is_listed_by_its_position(tmp_path):
    assert refused(saved(tmp_path, ",y,,risk,,\n0,1,a,0.5,b,\n")).endswith("@1, y, @3, risk, @5")


def test_a_position_is_refused_where_stacked_files_differ_in_order(tmp_path):
    paths = [saved(tmp_path, "y,p,q\n1,0.5,0.1\n", "a.csv"), saved(tmp_path, "y,q,p\n1,0.1,0.5\n", "b.csv")]
    assert "same order" in refused(paths, score="@3")


def test_no_header_is_refused_where_columns_always_have_names(tmp_path):
    for data in ({"y": [1], "p": [0.5]}, saved(tmp_path, '{"y": 1, "p": 0.5}')):
        assert "applies only to CSV" in refused(data, header=False)


def parquet(folder, table):
    pq.write_table(table, folder / "rows.parquet")
    return folder / "rows.parquet"


SOURCES = {
    "jsonl": lambda folder: saved(folder, "\n".join(map(json.dumps, RECORDS)), "rows.jsonl"),
    "jsonl-bom": lambda folder: saved(folder, "\ufeff" + "\n".join(map(json.dumps, RECORDS)), "rows.jsonl"),
    "json": lambda folder: saved(folder, json.dumps(RECORDS, indent=1), "rows.json"),
    "parquet": lambda folder: parquet(folder, pa.Table.from_pylist(RECORDS)),
    "relation": lambda folder: duckdb.from_arrow(pa.Table.from_pylist(RECORDS)),
    "pandas": lambda folder: pd.DataFrame(RECORDS),
    "polars": lambda folder: pl.LazyFrame(RECORDS),
    "arrow": lambda folder: pa.Table.from_pylist(RECORDS),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_name_reaches_into_objects_and_lists(tmp_path, source):
    data = SOURCES[source](tmp_path)
    assert read(data, **NESTED) == ROWS
    assert "Name one of them: out.probs[0], out.probs[1]" in refused(data, truth="judge.label", score="out")
    assert "has: judge.label" in refused(data, truth="judge.lable", score="out.probs[1]")


def test_a_column_of_that_very_name_wins(tmp_path):
    assert read(saved(tmp_path, '{"y": 1, "a": {"b": 1}, "a.b": 2}'), score="a.b")[1] == [2]
    assert "no column" in refused(saved(tmp_path, "y,p\n1,0.5\n"), score="p.new")


def test_an_absent_field_is_a_missing_value(tmp_path):
    records = [{"y": 1, "p": None}, {"y": 1, "p": [0.5]}, {"y": 0, "p": [0.1, 0.9]}]
    for data in (saved(tmp_path, json.dumps(records)), parquet(tmp_path, pa.Table.from_pylist(records))):
        assert read(data, score="p[1]", drop_missing=True) == ([False], [0.9])
    assert read(pd.DataFrame(records), score="p[1]", drop_missing=True) == ([False], [0.9])


@pytest.mark.parametrize("cell", ["[0.1, 0.9]", "[0.1  0.9]", "(0.1, 0.9)"])
def test_a_list_in_a_text_cell_is_refused_with_the_name_that_reads_it(tmp_path, cell):
    path = saved(tmp_path, f'y,p\n1,"{cell}"\n')
    assert '"p[1]"' in refused(path)
    assert read(path, score="p[1]")[1] == [0.9]


def test_the_dicts_that_pandas_writes_to_csv_are_reached_into(tmp_path):
    text = pd.DataFrame({"y": [1], "p": [{"ok": True, "why": None, "score": 0.9}]}).to_csv()
    assert read(saved(tmp_path, text), score="p.score")[1] == [0.9]


def test_a_key_that_looks_like_sql_is_only_a_key(tmp_path):
    key = "a'); --/~\""
    table = pa.table({"y": [1], "p": pa.array([[(key, 0.9)]], pa.map_(pa.string(), pa.float64()))})
    for data in (saved(tmp_path, json.dumps({"y": 1, "p": {key: 0.9}})), parquet(tmp_path, table), table):
        assert read(data, score=f"p.{key}")[1] == [0.9]


def test_dense_and_sparse_vectors_of_mllib_are_read(tmp_path):
    vectors = [
        {"type": 1, "size": None, "indices": None, "values": [0.5, 0.5]},
        {"type": 0, "size": 2, "indices": [1], "values": [1.0]},
        {"type": 0, "size": 2, "indices": [0], "values": [1.0]},
    ]
    fields = {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
    table = pa.table({"y": [1, 1, 0], "probability": pa.array(vectors, pa.struct(fields))})
    for data in (parquet(tmp_path, table), table, table.to_pandas()):
        assert read(data, score="probability[1]")[1] == [0.5, 1, 0]
        assert "probability[0], probability[1]" in refused(data, score="probability")


def test_an_item_keeps_its_own_type(tmp_path):
    scores = np.float32([[0.3, 0.7]])
    table = pa.table({"y": [1], "p": pa.array(list(scores), pa.list_(pa.float32()))})
    for data in (parquet(tmp_path, table), table, pl.from_arrow(table), table.to_pandas(), {"y": [1], "p": scores}):
        np.testing.assert_array_equal(rows(data, score="p[1]").predictions[0], scores[:, 1], strict=True)


@pytest.mark.parametrize("engine", ["auto", "duckdb"])
def test_a_json_number_keeps_its_notation_as_a_label_but_not_as_an_id(tmp_path, engine):
    path = saved(tmp_path, '{"id": 7.0, "y": 1.0, "g": 2.0}\n{"id": 8.0, "y": 0.0, "g": 2.0}\n', "rows.jsonl")
    scores = {"model": {"id": ["8", "7"], "p": [0.1, 0.9]}}
    found = ff.evaluate(path, join=scores, id="id", truth="y", prob="p", by="g", engine=engine).to_dict()
    assert (found["data"]["n"], found["data"]["pos_label"], list(found["segments"]["g"])) == (2, "1.0", ["2.0"])
