from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pyarrow as pa
import pytest
from support.evaluations import awkward, sample

import fourfold as ff
from fourfold.render import charts, phrasing
from fourfold.render.figures.drawing import write_figures
from fourfold.wording import Locale

TRUTH, PROB, _ = sample(130)


def test_every_figure_that_applies_is_written(tmp_path):
    report = ff.evaluate(truth=TRUTH, prob=PROB)._outcome
    written = write_figures(report, tmp_path / "new" / "folder", "svg", Locale("ja"))
    kinds = "roc precision-recall reliability decision-curve gains lift confusion scores thresholds log-loss"
    assert [path.stem for path in written] == kinds.split()
    assert sorted(written) == sorted((tmp_path / "new" / "folder").iterdir())


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_file_does_not_depend_on_the_date_or_the_users_settings(tmp_path, monkeypatch, format, start):
    report = awkward("table")._outcome
    (first,) = write_figures(report, tmp_path / "a", format, Locale("ja"))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with mpl.rc_context({"font.size": 20}):
        (second,) = write_figures(report, tmp_path / "b", format, Locale("ja"))
    assert first.read_bytes().startswith(start) and first.read_bytes() == second.read_bytes()


def test_any_model_name_gives_its_own_well_formed_file_inside_the_folder(tmp_path):
    names = ["../up", "UP", "a--\x00b", "長" * 200]
    report = ff.evaluate(truth=TRUTH, pred=dict.fromkeys(names, PROB > 0.5))._outcome
    written = write_figures(report, tmp_path, "svg")
    assert [path.stem for path in written[:3]] == ["confusion-up", "confusion-UP-2", "confusion-a-b"]
    assert sorted(written) == sorted(tmp_path.iterdir())
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in written)


def test_a_long_forest_plot_goes_on_in_a_second_file(tmp_path):
    report = ff.evaluate(truth=TRUTH, pred=PROB > 0.5, by=np.arange(130) // 2, metrics=["accuracy"])._outcome
    first, second = (path.read_text(encoding="utf-8") for path in write_figures(report, tmp_path, "svg")[1:])
    assert (first.count("(n = 2)"), second.count("(n = 2)")) == (60, 5)


def test_an_input_file_is_not_overwritten(tmp_path):
    source = tmp_path / "data.csv"
    source.write_text("y,p\n1,1\n0,0\n")
    (tmp_path / "confusion.svg").symlink_to(source)
    with pytest.raises(ff.InputError, match="input files"):
        write_figures(ff.evaluate(source, truth="y", pred="p")._outcome, tmp_path, "svg")
    assert source.read_text() == "y,p\n1,1\n0,0\n"


def test_a_file_for_a_folder_is_refused(tmp_path):
    report = awkward("table")._outcome
    (tmp_path / "taken").touch()
    with pytest.raises(ff.InputError, match="Choose another path"):
        write_figures(report, tmp_path / "taken", "svg")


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
    assert str(phrasing.caption(charts.trends(report, "day:week")[0])[0]) == "ROC AUC over time, by day:week"
