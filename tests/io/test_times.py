"""Timestamps under rules and periods: their dates are those that their writer saw."""

import operator

import pandas as pd
import polars as pl
import pytest

import fourfold as ff

TIMES = pd.date_range("2025-02-27 20:00", "2025-03-03", freq="5h").union([pd.Timestamp("2025-03-01")])


def frame(zone=None):
    numbers = range(len(TIMES))
    return pd.DataFrame({"y": [at % 2 for at in numbers], "p": numbers, "t": TIMES.tz_localize(zone)})


def report(data, **options):
    return ff.evaluate(data, truth="y", score="p", metrics="roc_auc", **options).to_dict()


@pytest.mark.parametrize(
    ("zone", "writer"), [("Asia/Tokyo", "polars"), ("America/St_Johns", "pandas"), ("-08:30", "pandas")]
)
def test_parquet_keeps_the_zone_of_its_timestamps(tmp_path, zone, writer):
    path, data = tmp_path / "rows.parquet", frame(zone)
    data.to_parquet(path) if writer == "pandas" else pl.from_pandas(data).write_parquet(path)
    days = report(path, by="t:day")["segments"]["t:day"]
    assert {day: it["data"]["n"] for day, it in days.items()} == TIMES.strftime("%Y-%m-%d").value_counts().to_dict()
    assert report(path, where="t<2025-03-01T12:00Z")["data"]["n"] == (data.t < pd.Timestamp("2025-03-01T12:00Z")).sum()


@pytest.mark.parametrize("source", ["frame", "zoned frame", "csv"])
@pytest.mark.parametrize(
    ("sign", "compare", "value"),
    [
        ("<=", operator.le, "2025-03-01 0:00"),
        (">", operator.gt, "2025-03-01 12:00"),
        ("!=", operator.ne, "2025-03-01T07:00"),
    ],
)
def test_the_time_of_day_counts_on_the_day_of_a_rule(tmp_path, source, sign, compare, value):
    data = frame("Asia/Tokyo" if source == "zoned frame" else None)
    data.to_csv(tmp_path / "rows.csv", date_format="%Y/%m/%d %H:%M")
    found = report(tmp_path / "rows.csv" if source == "csv" else data, where=f"t{sign}{value}")
    assert found["data"]["n"] == compare(TIMES, pd.Timestamp(value)).sum()


def test_periods_of_pandas_compare_as_their_start():
    assert report(frame().assign(t=TIMES.to_period("M")), where="t<2025-03")["data"]["n"] == (TIMES.month == 2).sum()
