"""The Python and the SQL that `calibrate` prints are run, and must give what `apply` gives."""

import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from scipy.special import expit
from support.simulated import calibrated

import fourfold as ff

TRUTH, LOGIT = calibrated(400)
TIMID = expit(LOGIT / 3)
NEW = [0.0, 1e-300, 1e-200, 0.016, 0.3, 0.5, 0.75, 1 - 2**-53, 1.0, float("nan"), None]


def assert_code_agrees(result, new, prob=NEW):
    """`new` maps names to columns, and `prob` is the probability of the positive class in each of their rows."""
    code, expected = result.to_dict()["code"], approx(result.apply(prob), abs=1e-8, nan_ok=True)
    exec(code["python"], names := {"data": new})
    assert names["mapped"] == expected
    select = f"SELECT {code['sql']} FROM t"
    with closing(duckdb.connect()) as database:
        database.register("t", pa.table(new))
        assert np.array(database.execute(select).fetchall(), float).ravel() == expected
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t ({})".format(", ".join(f'"{name}"' for name in new)))
        cells = [[json.dumps(it) if isinstance(it, list | dict) else it for it in column] for column in new.values()]
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(new))})", zip(*cells, strict=True))
        assert np.array(database.execute(select).fetchall(), float).ravel() == expected


@pytest.mark.parametrize("method", ["intercept", "logistic", "isotonic"])
@pytest.mark.parametrize("prob", [TIMID, 1 - TIMID, expit(3 * LOGIT).round(1)], ids=["timid", "reversed", "rounded"])
def test_missing_and_extreme_probabilities(method, prob):
    assert_code_agrees(ff.calibrate(truth=TRUTH, prob={"p": prob}, method=method), {"p": NEW})


def test_a_map_of_one_point_keeps_nan():
    assert_code_agrees(ff.calibrate(truth=TRUTH, prob={"p": 0 * TIMID + 0.9}, method="isotonic"), {"p": NEW})


@pytest.mark.parametrize(("method", "from_file"), [("logistic", False), ("isotonic", True)])
@pytest.mark.parametrize("labels", [(False, True), (0, 1), (0.0, 1.0), ("well", "Ill's"), ("陰性", "陽性")], ids=str)
def test_the_probability_of_the_predicted_class(labels, from_file, method, tmp_path):
    sides = np.array(labels)
    data = pd.DataFrame({"y": sides[TRUTH * 1], "p": np.maximum(TIMID, 1 - TIMID), "cls": sides[(TIMID > 0.5) * 1]})
    if from_file:
        data.to_csv(data := tmp_path / "rows.csv", index=False)
    result = ff.calibrate(data, truth="y", pos_label=labels[1], prob="p", prob_of="cls", method=method)
    new = {"p": [0.9, 0.9, 1.0, 0.6, None], "cls": [labels[1], labels[0], labels[0], None, labels[1]]}
    assert_code_agrees(result, new, [0.9, 0.1, 0, None, None])


@pytest.mark.parametrize("name", ["@2", "RISK"])
def test_a_column_named_by_its_position_or_in_another_case(name, tmp_path):
    pd.DataFrame({"y": TRUTH, "Risk": TIMID}).to_csv(path := tmp_path / "rows.csv", index=False)
    assert_code_agrees(ff.calibrate(path, truth="y", prob=name), {"Risk": NEW})


def test_a_column_without_a_name(tmp_path):
    pd.DataFrame({"y": TRUTH * 1, "p": TIMID}).to_csv(path := tmp_path / "rows.csv", index=False, header=False)
    result = ff.calibrate(path, header=False, truth="@1", prob="@2")
    assert "Column 2 has no name of its own, so the SQL calls it p." in str(result)
    assert_code_agrees(result, {"y": [0] * len(NEW), "p": NEW})


@pytest.mark.parametrize(("old", "name"), [("p", "new.p"), ("other", "new.p"), ("p", "ｎｅｗ.p"), ("p", "new.@2")])
def test_a_column_of_a_joined_table(old, name):
    rows, new = {"id": range(400), "y": TRUTH, old: 1 - TIMID}, {"id": range(400), "p": TIMID}
    assert_code_agrees(ff.calibrate(rows, join={"new": new}, id="id", truth="y", prob=name), {"p": NEW})


def test_a_column_whose_own_name_starts_with_that_of_a_joined_table():
    rows, new = {"id": range(400), "y": TRUTH, "new.p": TIMID}, {"id": range(400), "p": 1 - TIMID}
    assert_code_agrees(ff.calibrate(rows, join={"new": new}, id="id", truth="y", prob="new.p"), {"new.p": NEW})


@pytest.mark.parametrize("name", ["new.p", "probability[1]", "@2"])
def test_a_column_that_really_has_such_a_name(name):
    assert_code_agrees(ff.calibrate({name: TIMID, "y": TRUTH}, truth="y", prob=name), {name: NEW})


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("name", "cell"),
    [("out[1]", lambda p: [1 - p, p]), ("out.p", lambda p: {"p": p}), ("out.all[0]", lambda p: {"all": [p]})],
)
def test_an_item_of_a_list_or_an_object(name, cell, as_text, tmp_path):
    def cells(prob):
        return [None if p is None else json.dumps(cell(p)) if as_text else cell(p) for p in prob]

    data, prob = pd.DataFrame({"y": TRUTH, "out": cells(TIMID.tolist())}), [p for p in NEW if p == p]
    if as_text:
        data.to_csv(data := tmp_path / "rows.csv", index=False)
    assert_code_agrees(ff.calibrate(data, truth="y", prob=name), {"out": cells(prob)}, prob)


@pytest.mark.parametrize("certain", [[], [0], [1], [0, 1]], ids=str)
def test_the_text_names_exactly_the_ends_that_the_map_moves(certain):
    result = ff.calibrate(truth=TRUTH, prob=np.append(certain, TIMID[len(certain) :]), method="logistic")
    for end in (0, 1):
        assert (f"A probability of {end} has no" in str(result)) == (result.apply(end) != end) == (end in certain)


@pytest.mark.parametrize("lower", [None, "marker"])
@pytest.mark.parametrize("method", ["logistic", "isotonic"])
def test_the_code_of_a_raw_score_takes_it_in_its_own_units(method, lower):
    marker = (LOGIT * (-30 if lower else 30)).round() - 5
    result = ff.calibrate({"y": TRUTH, "marker": marker}, truth="y", score="marker", lower=lower, method=method)
    new = [-1e300, -60.0, -5.5, 0.0, 17.0, 1e9, float("nan"), None]
    assert_code_agrees(result, {"marker": new}, new)
    assert (np.diff(result.apply([-60, 60])) < 0) == bool(lower)
