from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pyarrow as pa
import pytest
from support.command import refused
from support.evaluations import awkward, sample

import fourfold as ff
from fourfold.render import charts, phrasing
from fourfold.render.figures.drawing import figure_files
from fourfold.wording import Locale

TRUTH, PROB, _ = sample(130)


def test_every_figure_that_applies_is_made():
    files = figure_files(ff.evaluate(truth=TRUTH, prob=PROB)._charts(), "svg", Locale("ja"))
    kinds = "roc precision-recall reliability decision-curve gains lift confusion scores thresholds log-loss"
    assert list(files) == [f"{kind}.svg" for kind in kinds.split()]


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_file_does_not_depend_on_the_date_or_the_users_settings(monkeypatch, format, start):
    drawn = awkward("table")._charts()
    (first,) = figure_files(drawn, format, Locale("ja")).values()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with mpl.rc_context({"font.size": 20}):
        (second,) = figure_files(drawn, format, Locale("ja")).values()
    assert first.startswith(start) and first == second


def test_any_model_name_gives_its_own_well_formed_file_inside_the_folder():
    names = ["../up", "UP", "a--\x00b", "長" * 200]
    files = figure_files(ff.evaluate(truth=TRUTH, pred=dict.fromkeys(names, PROB > 0.5))._charts(), "svg", Locale())
    assert list(files) == [f"confusion-{name}.svg" for name in ("up", "UP-2", "a-b", "長" * 50)]
    assert all(ElementTree.fromstring(content).tag.endswith("svg") for content in files.values())


def test_a_long_forest_plot_goes_on_in_a_second_file():
    drawn = ff.evaluate(truth=TRUTH, pred=PROB > 0.5, by=np.arange(130) // 2, metrics=["accuracy"])._charts()
    _, first, second = figure_files(drawn, "svg", Locale()).values()
    assert (first.count(b"(n = 2)"), second.count(b"(n = 2)")) == (60, 5)


def test_nothing_is_written_if_a_figure_would_replace_an_input(tmp_path):
    source, page = tmp_path / "data.csv", tmp_path / "summary.md"
    source.write_text("y,p\n1,1\n0,0\n")
    (tmp_path / "confusion.svg").symlink_to(source)
    columns = "--truth", "y", "--pred", "p"
    assert "input files" in refused("report", source, *columns, "--figures", tmp_path, "--markdown", page)
    assert source.read_text() == "y,p\n1,1\n0,0\n" and not page.exists()


def test_a_time_axis_also_draws_the_metric_that_a_bad_week_moved():
    truth, prob, _ = sample(900)
    week = np.arange(900) // 300
    rows = pa.table(
        {"y": truth, "p": prob / np.where(week == 1, 5, 1), "day": [f"2025-03-{3 + 7 * at:02}" for at in week]}
    )
    report = ff.evaluate(
        rows,
        truth="y",
        prob="p",
        by="day:week",
    )._outcome
    assert [chart.subject for chart in charts.trends(report, "day:week")][:2] == [
        "day:week, roc_auc",
        "day:week, recall",
    ]
    assert str(phrasing.caption(charts.trends(report, "day:week")[0])[0]) == "ROC AUC over time, by day (week)"
