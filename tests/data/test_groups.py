"""Segments from numbers, dates and pairs, and folds from several columns."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.blocks import blocks_of

import fourfold as ff
from fourfold.data.cuts import Period, period_start
from fourfold.data.roles import Field, Request
from fourfold.data.rows import ColumnKey
from fourfold.io.arrays import open_arrays

QUICK = {"truth": "y", "pred": "y", "metrics": ["accuracy"], "interval": "none"}


def sizes(data, by, **options):
    if isinstance(data, dict):
        data = {"y": np.arange(len(next(iter(data.values())))) % 2} | data
    segments = ff.evaluate(data, by=by, **QUICK, **options).to_dict()["segments"][by]
    return [(name, segment["data"]["n"]) for name, segment in segments.items()]


def refused(data, by):
    with pytest.raises(ff.InputError) as caught:
        sizes(data, by)
    return str(caught.value)


def saved(folder, **columns):
    rows = pd.DataFrame(columns)
    rows.assign(y=np.arange(len(rows)) % 2).to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


@pytest.fixture(scope="module")
def customers():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": random.random(400) < 0.4,
            "age": random.integers(18, 90, 400),
            "spend": random.lognormal(3, 2, 400),
            "sex": random.choice(["F", "M"], 400),
            "time": pd.Timestamp("2024-12-20") + pd.to_timedelta(random.integers(0, 20 * 24, 400), "h"),
        }
    )


def grouped_in_pandas(rows, by):
    ages = pd.cut(rows.age, [0, 40, 65, 200], right=False, labels=["<40", "[40,65)", ">=65"])
    keys = {
        "age:40,65": [ages],
        "sex+age:40,65": [rows.sex, ages],
        "age:40,65+sex": [ages, rows.sex],
        "time:day": [rows.time.dt.strftime("%Y-%m-%d")],
        "time:week": [rows.time.dt.to_period("W").dt.start_time.dt.strftime("%Y-%m-%d")],
        "time:month": [rows.time.dt.strftime("%Y-%m")],
        "time:quarter": [rows.time.dt.to_period("Q").dt.strftime("%Y-Q%q")],
        "time:year+sex": [rows.time.dt.strftime("%Y"), rows.sex],
    }[by]
    return [("+".join(key), len(part)) for key, part in rows.groupby(keys, observed=True)]


@pytest.mark.parametrize("by", ["age:40,65", "sex+age:40,65", "age:40,65+sex", "time:year+sex"])
def test_segments_are_those_of_pandas_from_frames_and_files(customers, by, tmp_path):
    expected = grouped_in_pandas(customers, by)
    customers.to_parquet(tmp_path / "rows.parquet")
    customers.to_csv(tmp_path / "rows.csv", index=False)
    for data in (customers, pl.from_pandas(customers), pa.table(customers), tmp_path / "rows.parquet"):
        assert sizes(data, by) == expected
    with blocks_of(150):
        assert sizes(tmp_path / "rows.csv", by, engine="duckdb") == expected


@pytest.mark.parametrize("by", ["time:day", "time:week", "time:month", "time:quarter"])
def test_periods_are_those_of_pandas(customers, by):
    assert sizes(customers, by) == grouped_in_pandas(customers, by)


def test_dates_are_taken_as_written_whatever_their_zone():
    late = pd.Series(pd.to_datetime(["2025-03-01 00:30", "2025-03-31 23:30", None]))
    for zone in ("Asia/Tokyo", "America/Los_Angeles"):
        zoned = late.dt.tz_localize(zone)
        backed_by_arrow = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(zoned)))
        for time in (zoned, pl.from_pandas(zoned), pa.array(zoned), backed_by_arrow):
            assert sizes({"time": time}, "time:month") == [("2025-03", 2), ("(missing)", 1)]


@pytest.mark.parametrize(
    "date",
    ["2025-03-05", "2025/3/5 9:30", "2025-03-05T23:59:59-08:00", "2025年3月5日", 20250305, datetime.date(2025, 3, 5)],
)
def test_a_date_may_be_written_in_any_way_that_starts_with_the_year(date):
    assert sizes({"time": [date, None]}, "time:week") == [("2025-03-03", 1), ("(missing)", 1)]


@pytest.mark.parametrize("unit, start", [("week", 12), ("month", 1), ("day", 14)])
def test_a_period_starts_on_its_first_day(unit, start):
    assert period_start(Period(unit).name(Period(unit).start(datetime.date(2025, 5, 14)))) == datetime.date(
        2025, 5, start
    )
    assert [period_start(name).month for name in ("2025-Q2", "2025")] == [4, 1]


@pytest.mark.parametrize("shift", [0, -20, 1.7e9])
def test_quantiles_make_groups_of_about_equal_size_whose_names_say_what_they_hold(customers, shift):
    spend = customers.spend + shift
    found = sizes(customers.assign(spend=spend), "spend:q4")
    assert [rows for _, rows in found] == pytest.approx([100] * 4, abs=2)
    low, high = map(float, found[1][0].strip("[)").split(","))
    assert spend.between(low, high, "left").sum() == found[1][1]


def test_quantiles_do_not_depend_on_the_blocks(customers, tmp_path):
    customers.to_parquet(tmp_path / "rows.parquet")
    with blocks_of(70):
        assert sizes(tmp_path / "rows.parquet", "spend:q3", engine="duckdb") == sizes(customers, "spend:q3")


def test_quantiles_keep_ties_together_and_count_each_row_as_often_as_it_occurs():
    assert sizes({"x": [0] * 6 + [1, 2]}, "x:q4") == [("<1", 6), (">=1", 2)]
    assert sizes({"x": [1, 2, 3], "n": [1, 1, 2]}, "x:q2", count="n") == [("<3", 2), (">=3", 2)]
    assert sizes({"x": [7, 7, np.nan]}, "x:q4") == [(">=7", 2), ("(missing)", 1)]
    assert sizes({"x": [-np.inf, -np.inf, 0, np.inf]}, "x:q2") == [("<0", 2), (">=0", 2)]


def test_an_edge_meets_numbers_in_their_own_type():
    assert sizes({"x": np.float32([0.69, 0.7])}, "x:0.7") == [("<0.7", 1), (">=0.7", 1)]
    assert sizes({"x": np.uint8([0, 255])}, "x:-5,0.5,300") == [("[-5,0.5)", 1), ("[0.5,300)", 1)]


def test_a_column_of_that_very_name_wins(tmp_path):
    columns = {"a": [1, 2], "b": [1, 2], "a+b": ["x", "x"], "a:q2": ["z", "z"], "CD4+ count": [100, 300]}
    for data in (columns, saved(tmp_path, **columns)):
        assert [sizes(data, by) for by in ("a+b", "a:q2")] == [[("x", 2)], [("z", 2)]]
        assert sizes(data, "b+CD4+ count:200") == [("1+<200", 1), ("2+>=200", 1)]


def test_segments_come_in_their_natural_order(tmp_path):
    path = saved(tmp_path, v=["site10", "Site2", "site2", "site2", "1.10", "1.1", "10", "10.0", "10", "9", ""])
    expected = {"1.1": 1, "1.10": 1, "9": 1, "10": 3, "site2": 3, "site10": 1, "(missing)": 1}
    assert sizes(path, "v") == list(expected.items())
    declared = pd.Categorical(["high", "low"], ["low", "medium", "high"], ordered=True)
    assert sizes({"v": declared}, "v") == [("low", 1), ("high", 1)]


@pytest.mark.parametrize(
    "values, by, cause",
    [
        (np.arange(1001) / 7, "x", "by='x:q4'"),
        (np.arange(20_000), "x", "by='x:q4'"),
        (pd.date_range("2025-01-01", periods=1001, freq="h"), "x", "by='x:month'"),
        (pd.date_range("2025-01-01", periods=1001), "x:day", "more coarsely"),
        (["03/04/2025"], "x:month", "two days"),
        (["2025-03"], "x:week", "Use periods of a month or longer"),
        ([1], "x:fortnight", "no way to cut"),
        ([1], "x:65,40", "must be finite and rise"),
        (["old"], "x:40", "must hold numbers to be cut"),
        ([1], "x+sight", "sight"),
    ],
)
def test_a_bad_grouping_is_refused_with_the_form_to_use(values, by, cause):
    assert cause in refused({"x": values}, by)


def test_the_columns_of_a_fold_make_one_code_by_their_exact_text():
    request = Request((Field("y", "truth"), Field("s", "score"), Field("repeat", "fold"), Field("fold", "fold")))
    columns = [[1, 0, 1, 0], [4, 3, 2, 1], ["a", "A", "a ", "a"], [10.0, 2, 10, 2]]
    loaded = open_arrays(request, columns).loaded()
    (folds,) = loaded.schema.groups("fold")
    ((_, found),) = loaded.dataset.split(ColumnKey("fold"), 3, lambda part: part.rows.groups.sizes)
    assert {name: found[at] for at, name in enumerate(folds.names.values())} == {"A+2": 1, "a+2": 1, "a+10": 2}


def test_a_segment_whose_rows_were_all_dropped_stays_known_by_name():
    request = Request((Field("y", "truth"), Field("s", "score"), Field("site", "by")), drop_missing=True)
    columns = [[1, 0, None, None, None], [5, 4, 3, 2, 1], ["a", "a", "a", "b", None]]
    assert open_arrays(request, columns).schema.account.lost_segments == {"site": ("b",)}


def test_na_among_the_numbers_of_folds_is_a_missing_value_as_it_is_in_parquet(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.arange(120)
    frame = pd.DataFrame({"y": rows % 2, "p": rng.random(120), "fold": np.where(rows % 11, rows // 2 % 3, np.nan)})
    frame.to_csv(tmp_path / "folds.csv", na_rep="NA", index=False)
    frame.to_parquet(tmp_path / "folds.parquet")
    options = {"truth": "y", "prob": "p", "fold": "fold", "metrics": ["roc_auc"]}
    with pytest.raises(ff.InputError, match="missing value in 11 rows"):
        ff.evaluate(tmp_path / "folds.csv", **options)
    text, typed = (ff.evaluate(tmp_path / it, drop_missing=True, **options) for it in ("folds.csv", "folds.parquet"))
    assert text.metric("roc_auc") == typed.metric("roc_auc")
