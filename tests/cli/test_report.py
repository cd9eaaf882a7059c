import csv
import subprocess

import pytest
from support.command import FOURFOLD, as_json, printed, refused

TABLE = ["table", "--tp", 10, "--fp", 2, "--fn", 4, "--tn", 4]


def test_json_is_unrounded(two_models):
    old = as_json("report", *two_models)["models"]["old"]
    assert old["confusion"] == {"tp": 2, "fp": 1, "fn": 2, "tn": 3}
    assert old["metrics"]["precision"]["value"] == 2 / 3


def test_json_is_strict_when_a_metric_is_undefined():
    metrics = as_json("table", "--tp", 0, "--fp", 0, "--fn", 5, "--tn", 5)["models"]["model"]["metrics"]
    assert metrics["precision"]["value"] is None


def test_the_cells_of_a_table_go_by_name():
    assert as_json(*TABLE)["models"]["model"]["confusion"] == {"tp": 10, "fp": 2, "fn": 4, "tn": 4}


def test_metrics_and_segments_are_repeatable(two_models):
    result = as_json("report", *two_models, "--metrics", "感度", "--metrics", "AUC", "--by", "site", "--by", "outcome")
    assert list(result["models"]["new"]["metrics"]) == ["recall", "roc_auc"]
    assert list(result["segments"]) == ["site", "outcome"]


def test_each_model_can_have_its_own_threshold_and_k(two_models):
    own = ["--threshold", "old=0.4", "--threshold", "new=0.3", "--k", "old=2", "--k", "new=3"]
    old, new = as_json("report", *two_models, *own)["models"].values()
    assert (old["confusion"]["tp"], new["confusion"]["tp"]) == (3, 4)
    penalties = [m["metrics"]["aic"]["value"] + 2 * m["metrics"]["log_likelihood"]["value"] for m in (old, new)]
    assert penalties == pytest.approx([4, 6])


def test_a_name_may_hold_an_equals_sign_and_a_huge_threshold_stays_exact(tmp_path):
    path = tmp_path / "huge.csv"
    path.write_text(f"y,C=1\n1,{2**53 + 1}\n0,{2**53}\n")
    model = as_json("report", path, "--truth", "y", "--score", "C=1", "--threshold", f"C=1={2**53 + 1}")["models"][
        "C=1"
    ]
    assert model["threshold"] == 2**53 + 1
    assert model["confusion"] == {"tp": 1, "fp": 0, "fn": 0, "tn": 1}


@pytest.mark.parametrize("values", [("0.3", "0.4"), ("0.3", "old=0.4"), ("old=0.3", "old=0.4")])
def test_thresholds_that_contradict_each_other_are_refused(two_models, values):
    assert "NAME=NUMBER" in refused("report", *two_models, "--threshold", values[0], "--threshold", values[1])


def test_compare_takes_the_first_model_as_the_baseline(two_models):
    (row,) = as_json("compare", *two_models, "--metrics", "accuracy")["comparisons"]
    assert (row["baseline"], row["model"], row["value"]) == ("old", "new", 7 / 8 - 5 / 8)


@pytest.mark.parametrize(("lang", "said"), [("en", "Say which is the positive class"), ("ja", "どちらを陽性とするか")])
def test_an_input_error_is_in_the_chosen_language_and_names_the_flag(rows, lang, said):
    message = refused("report", rows, "--truth", "outcome", "--prob", "old", "--lang", lang)
    assert said in message
    assert "--positive " in message


def test_controls_in_a_file_reach_the_terminal_in_no_form(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("y,p\n\x1b[31m\x9bred,0.9\nwell,0.2\n", encoding="utf-8")
    args = ["report", path, "--truth", "y", "--prob", "p"]
    named = [*args, "--positive", "\x1b[31m\x9bred"]
    for text in (refused(*args), printed(*named), printed(*named, "--json")):
        assert "[31m" in text
        assert not {"\x1b", "\x9b"} & set(text)


def test_all_outputs_are_written_beside_the_text(two_models, tmp_path):
    outputs = [
        "--html",
        tmp_path / "page.html",
        "--csv",
        tmp_path / "out.csv",
        "--figures",
        tmp_path / "new" / "figures",
    ]
    assert "Key metrics" in printed("report", *two_models, "--metrics", "recall", *outputs, "--figure-format", "png")
    assert "<html" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert {path.read_bytes()[:4] for path in (tmp_path / "new" / "figures").iterdir()} == {b"\x89PNG"}
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [(row["model"], row["value"]) for row in csv.DictReader(file)][:2] == [("old", "0.5"), ("new", "0.75")]


@pytest.mark.parametrize("flag", ["--html", "--csv"])
@pytest.mark.parametrize("pattern", ["rows.csv", "r*.csv"])
def test_no_output_replaces_an_input(rows, two_models, flag, pattern):
    before = rows.read_bytes()
    assert "one of the input files" in refused("report", rows.with_name(pattern), *two_models[1:], flag, rows)
    assert rows.read_bytes() == before


@pytest.mark.parametrize(
    ("outputs", "said"),
    [
        ("--html out --csv ./out", "--html and --csv"),
        ("--figures . --html roc.svg", "--figures and --html"),
        ("--html nowhere/page.html", "does not exist"),
        ("--csv .", "is a folder"),
        ("--csv -", "needs a path"),
        ("--csv ~no-such-user/out.csv", "does not exist"),
        ("--figures rows.csv/figures", "cannot be a folder"),
        ("--figure-format png", "--figures"),
        (f"--csv {'x' * 300}", "Could not write"),
    ],
)
def test_outputs_are_checked_before_the_input_is_read(rows, monkeypatch, outputs, said):
    monkeypatch.chdir(rows.parent)
    assert said in refused("report", "absent.csv", "--truth", "y", "--prob", "p", *outputs.split())
    assert list(rows.parent.iterdir()) == [rows]


def test_a_page_can_go_into_the_new_folder_of_the_figures(tmp_path):
    printed(*TABLE, "--figures", tmp_path / "out", "--html", tmp_path / "out" / "page.html")
    assert {path.suffix for path in (tmp_path / "out").iterdir()} == {".svg", ".html"}


def test_a_file_on_standard_input_is_an_input_too(rows, two_models):
    with rows.open() as file:
        done = subprocess.run(
            [*FOURFOLD, "report", "-", *two_models[1:], "--csv", rows], stdin=file, capture_output=True
        )
    assert b"one of the input files" in done.stderr


@pytest.mark.parametrize("cell", ["-1", "nan", "9" * 400], ids=["negative", "nan", "beyond any float"])
def test_a_cell_that_is_no_count_is_refused(cell):
    assert "The cell tp" in refused("table", "--tp", cell, *TABLE[3:])
