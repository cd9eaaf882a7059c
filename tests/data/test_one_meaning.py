"""A cell means the same to every option, in every format and on every engine."""

import json
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.blocks import blocks_of
from support.cells import COLUMNS, TIMES
from support.reading import saved, workbook

import fourfold as ff
from fourfold.data.roles import Field, Request
from fourfold.data.rows import ColumnKey
from fourfold.io.access import Access
from fourfold.io.load import load

ROWS = 24
FORMS = ["csv", "jsonl", "xlsx", "parquet", "feather", "pandas", "polars", "arrow", "lists", "relation"]


def in_form(frame, form, folder):
    path, table = folder / f"rows.{form}", pa.table(frame)
    texts = frame.astype(object).where(frame.notna(), None).astype({"x": object})
    if form == "csv":
        frame.to_csv(path, index=False)
    elif form == "jsonl":
        path.write_text("\n".join(json.dumps(row, default=str) for row in texts.to_dict("records")))
    elif form == "xlsx":
        cells = [[y, row, None if x is None else str(x)] for y, row, x in texts.to_numpy()]
        return workbook(folder, rows=[list(frame), *cells])
    elif form in ("parquet", "feather"):
        getattr(frame, f"to_{form}")(path)
    elif form == "relation":
        pq.write_table(table, path)
        return duckdb.connect().read_parquet(str(path))
    else:
        return {"pandas": frame, "polars": pl.from_arrow(table), "arrow": table, "lists": table.to_pydict()}[form]
    return path


def segments(data, by, where=(), engine="auto"):
    """The numbers of the rows in each segment, which the score holds."""
    request = Request((Field("y", "truth"), Field("row", "score"), Field(by, "by", group=by)))
    with blocks_of(10), load(data, request, ["y", "row", by], Access(where=where, engine=engine)) as loaded:
        blocks = loaded.dataset.scan(lambda rows: (rows.predictions[0], ColumnKey("by").of(rows)))
    rows, numbers = map(np.concatenate, zip(*blocks, strict=True))
    return {name: sorted(rows[numbers == at]) for at, name in enumerate(loaded.schema.groupings[0].names.values())}


def drawn(kind, random):
    values, cuts = COLUMNS[kind]
    cells = pd.Series(values).take(np.resize(random.permutation(len(values)), ROWS)).reset_index(drop=True)
    cells = cells.convert_dtypes() if cells.dtype.kind in "ib" else cells
    frame = pd.DataFrame({"y": np.arange(ROWS) % 2, "row": np.arange(ROWS), "x": cells})
    frame.loc[ROWS - 1, "x"] = None
    return frame, "x" + random.choice(cuts)


def check_names_as_rules(data, by, random, engine, most=3):
    found = segments(data, by, engine=engine)
    assert sorted(row for rows in found.values() for row in rows) == list(range(ROWS))
    for name in random.permutation(list(found))[:most].tolist():
        assert segments(data, by, [f"x={name}"], engine) == {name: found[name]}
    others = {other: rows for other, rows in found.items() if other not in (name, "(missing)")}
    assert list(segments(data, by, [f"x!={name}"], engine).values()) == list(others.values())


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_segment_and_the_rule_of_its_name_hold_the_same_rows(kind, tmp_path):
    random = np.random.default_rng(list(COLUMNS).index(kind))
    for form in random.permutation(FORMS)[: 10 if kind in ("versions", "zoned") else 4]:
        frame, by = drawn(kind, random)
        check_names_as_rules(in_form(frame, form, tmp_path), by, random, random.choice(["auto", "duckdb"]), most=2)


def count(data, **options):
    return ff.evaluate(
        data, **{"truth": "y", "score": "p", "metrics": "roc_auc", "interval": "none"} | options
    ).to_dict()


def sizes(data, by, **options):
    return {name: each["data"]["n"] for name, each in count(data, by=by, **options)["segments"][by].items()}


def column(folder, *cells):
    return saved(folder, "y\tp\tx\n" + "".join(f"{at % 2}\t{at}\t{cell}\n" for at, cell in enumerate(cells)))


@pytest.mark.parametrize(
    "form",
    ["%d.%m.%Y", "%m/%d/%y %H:%M", "%d%b%Y:%H:%M:%S", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S +0200", "%Y%m%dT%H%M%SZ"],
)
def test_dates_in_any_one_spelling_are_read_by_segments_rules_and_clusters(tmp_path, form):
    path = column(tmp_path, *TIMES.strftime(form), "NA")
    assert sizes(path, "x:quarter") == {"2024-Q4": 1, "2025-Q1": 2, "2025-Q2": 1, "(missing)": 1}
    assert count(path, where="x<=2025-03")["data"]["n"] == 3
    assert count(path, cluster="x:week", drop_missing=True)["data"]["clusters"] == 3


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/04/2025", "05/06/2025"], "two days"),
        (["13/04/25", "14/04/25"], "two days"),
        (["13/04/2025", "04/13/2025"], "different orders"),
        (["2025-03-04", "13/04/2025"], "different orders"),
        (["2025-03-04", "13/04/25"], "different orders"),
        (["2025-03-04", "2025-02-30"], "no usable date"),
    ],
)
def test_dates_without_one_meaning_are_refused(tmp_path, cells, cause):
    with pytest.raises(ff.InputError, match=cause):
        sizes(column(tmp_path, *cells), "x:month")
    with pytest.raises(ff.InputError, match="cannot be decided"):
        count(column(tmp_path, *cells), where="x>2025-01")


def test_an_excluded_row_settles_the_spelling_and_its_own_fault_does_no_harm(tmp_path):
    path = column(tmp_path, "03/04/2025", "05/04/2025", "13/04/2025", "never")
    assert sizes(path, "x:month", where="p<2") == {"2025-04": 2}


def test_laboratory_values_fall_into_ranges_unless_an_edge_lies_beyond_their_limit(tmp_path):
    cells = ["<0.1", "≦0.3", "2", "500以上"]
    for data in (column(tmp_path, *cells), {"y": [0, 1] * 2, "p": range(4), "x": cells}):
        assert sizes(data, "x:0.3,500") == {"<0.3": 2, "[0.3,500)": 1, ">=500": 1}
        with pytest.raises(ff.InputError, match="several ranges"):
            sizes(data, "x:0.2")


def test_percentages_are_compared_with_percentages(tmp_path):
    path = column(tmp_path, "20%", "55%", "45%", "120%")
    assert count(path, where="x<50%")["data"]["n"] == count(path, where="x<0.5")["data"]["n"] == 2
    assert list(sizes(path, "x:50%,110%").values()) == [2, 1, 1]
    assert count(path, score="x", threshold="50%")["models"]["x"]["confusion"] == {"tp": 2, "fp": 0, "fn": 0, "tn": 2}
    for options in ({"where": "x<50"}, {"by": "x:50"}, {"score": "x", "threshold": 50}):
        with pytest.raises(ff.InputError, match="Write 50%"):
            count(path, **options)


@pytest.mark.parametrize("form", ["arrow", "parquet", "feather"])
@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_narrow_floats_are_compared_and_named_in_their_own_type(tmp_path, form, kind):
    data = in_form(pd.DataFrame({"y": [0, 1], "p": [1, 2], "x": kind([0.1, 0.7])}), form, tmp_path)
    assert sizes(data, "x", where="x>=0.1") == {"0.1": 1, "0.7": 1}
    assert count(data, score="x", threshold=0.1)["models"]["x"]["confusion"]["fp"] == 1


@pytest.mark.parametrize(
    "ids",
    [
        TIMES,
        TIMES + pd.Timedelta("500ms"),
        TIMES.normalize(),
        TIMES.tz_localize("Asia/Tokyo"),
        [b"a", b"\xff\x00", b"it's", "患者".encode()],
        np.float32([0.1, 0.2, 3, 4]),
    ],
)
@pytest.mark.parametrize("form", ["pandas", "polars", "lists"])
def test_equal_ids_match_between_a_file_and_a_frame(tmp_path, ids, form):
    pd.DataFrame({"x": ids, "y": [0, 1, 0, 1]}).to_parquet(tmp_path / "labels.parquet")
    scores = pd.DataFrame({"x": ids, "p": [1, 3, 2, 4]})[::-1].reset_index(drop=True)
    joined = scores if form == "lists" and scores.x.dtype == np.float32 else in_form(scores, form, tmp_path)
    found = count(tmp_path / "labels.parquet", join={"new": joined}, id="x")
    assert found["models"]["p"]["metrics"]["roc_auc"]["value"] == 1


@pytest.mark.parametrize("positive", [None, 1, "1"])
def test_a_missing_word_leaves_the_other_labels_of_a_frame_numbers(positive):
    rows = pd.DataFrame({"y": ["1", "0", "pending", "1"], "p": [3, 1, 2, 4]})
    assert count(rows, missing="pending", drop_missing=True, pos_label=positive)["data"]["positives"] == 2


def test_a_graded_score_is_compared_with_one_that_has_a_limit(tmp_path):
    path = saved(tmp_path, "y,grade,crp\n0,low,<0.1\n1,high,5\n0,high,0.4\n1,high,2\n")
    for data in (path, pd.read_csv(path)):
        models = count(data, score=["grade", "crp"], order="low,high")["models"]
        assert [each["metrics"]["roc_auc"]["value"] for each in models.values()] == [0.75, 1]


def test_the_labels_of_one_model_are_not_forced_on_the_flags_of_another():
    rows = {"y": ["ill", "well", "ill"], "test": ["+", "-", "-"], "model": [1, 0, 1]}
    options = {"truth": "y", "pos_label": "ill", "pred_pos_label": "+"}
    found = ff.evaluate(rows, pred=["test", "model"], **options)
    assert [found.metric("recall", model=name).value for name in ("test", "model")] == [0.5, 1]
    with pytest.raises(ff.InputError, match="matches no label"):
        ff.evaluate(rows, pred="model", **options)


@pytest.mark.parametrize(
    ("labels", "advised"),
    [(["positive"] * 2 + ["negative"], "positive"), (["陽性", "陽性", "陰性"], "陽性"), (["A", "A", "B"], None)],
)
def test_a_refusal_advises_a_positive_label_only_if_it_is_evident(labels, advised):
    for columns in ({"truth": labels, "score": [3, 2, 1]}, {"truth": [1, 1, 0], "pred": labels}):
        with pytest.raises(ff.InputError) as caught:
            ff.evaluate(**columns)
        assert re.findall("pos_label='(.*)'", str(caught.value)) == [advised] * bool(advised)


@pytest.fixture
def spss(tmp_path):
    import pyreadstat

    rows = pd.DataFrame({"y": [1, 2, 1, 2], "p": [1, 3, 2, 4], "said": [2, 1, 2, 2], "code": [1, 2, 2, 2]})
    labels = {"y": {1: "well", 2: "ill"}, "said": {1: "ill", 2: "well"}, "sex": {1: "male", 2: "female"}}
    pyreadstat.write_sav(
        rows.assign(sex=[2, 2, 2, 1], word=["well", "Ill", "ill", "ill"]),
        tmp_path / "study.sav",
        variable_value_labels=labels,
    )
    return tmp_path / "study.sav"


@pytest.mark.parametrize("positive", ["ill", "ILL", 2, "2"])
def test_a_code_and_its_value_label_name_the_same_class_and_segment(spss, positive):
    models = ff.evaluate(spss, truth="y", pred=["said", "code"], pos_label=positive).to_dict()["models"]
    assert [list(each["confusion"].values()) for each in models.values()] == [[1, 0, 1, 2], [2, 1, 0, 1]]
    assert sizes(spss, "sex", pos_label=positive, where=f"y={positive}") == {"male": 1, "female": 1}


def test_a_value_label_may_be_a_predicted_word_or_a_threshold(spss):
    found = ff.evaluate(spss, truth="y", pos_label=2, pred="word", score="sex", threshold="female").to_dict()["models"]
    assert [list(found[name]["confusion"].values()) for name in ("word", "sex")] == [[2, 1, 0, 1], [1, 2, 1, 0]]


def test_a_refusal_shows_codes_with_their_value_labels(spss):
    with pytest.raises(ff.InputError, match=r"(?s)2 = ill.*pos_label='ill'"):
        count(spss)


def test_a_missing_code_given_as_text_is_missing_for_segments_and_rules_alike():
    rows = {"y": [1, 0, 1, 0], "p": [0.9, 0.2, 0.4, 0.6], "x": [1, "a", -999, -999]}
    assert sizes(rows, "x", missing="-999")["(missing)"] == count(rows, where="x=", missing="-999")["data"]["n"] == 2


def test_a_missing_code_written_as_a_float_is_no_cluster(tmp_path):
    path = column(tmp_path, "1.0", "2.0", "-999.0", "-999.0", "3.0")
    assert count(path, cluster="x", missing="-999", drop_missing=True)["data"]["n"] == 3


def test_durations_name_their_segments_as_python_writes_them_and_may_be_missing():
    rows = pd.DataFrame({"y": [1, 0, 1, 0], "p": [0.9, 0.2, 0.4, 0.6], "x": pd.to_timedelta(["1D", "1D", "2h", None])})
    assert sizes(rows, "x") == {"1 day, 0:00:00": 2, "2:00:00": 1, "(missing)": 1}


def test_plain_functions_refuse_a_bare_threshold_against_percentages():
    truth, scores = [1, 0, 1], ["80%", "20%", "40%"]
    assert ff.recall(truth, scores, threshold="50%") == 0.5
    with pytest.raises(ff.InputError, match="Write 50%"):
        ff.recall(truth, scores, threshold=50)


def test_a_rule_takes_a_column_of_numbers_that_has_no_value(tmp_path):
    rows = {"y": [1, 0], "p": [0.9, 0.2], "x": [np.nan, np.nan]}
    assert count(rows, where="x=")["data"]["n"] == 2
    with pytest.raises(ff.InputError, match="keeps no row"):
        count(column(tmp_path, "", ""), where="x>1")


def test_a_rule_takes_a_block_that_has_no_value(tmp_path):
    path = column(tmp_path, *[""] * 100, 20250301, 20250302, 20260101)
    with blocks_of(10):
        assert count(path, where="x<=20250302", engine="duckdb")["data"]["n"] == 2
