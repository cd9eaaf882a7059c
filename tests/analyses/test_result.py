"""What every result offers, whatever its analysis."""

import json
import math
import pickle
import re

import numpy as np
import pytest
from support.evaluations import sample

import fourfold as ff
from fourfold.analyses.result import as_file, as_text
from fourfold.wording import Locale

TRUTH, PROB, NOISY = sample(400)
SITE = np.resize(["Osaka", "Kobe"], 400)
ROWS = {"truth": TRUTH, "prob": {"old": NOISY, "new": PROB}, "by": {"site": SITE}}
ANALYSES = {
    "Evaluation": lambda: ff.evaluate(**ROWS),
    "Comparison": lambda: ff.compare(**ROWS),
    "ThresholdChoice": lambda: ff.choose_threshold(truth=TRUTH, prob=PROB, require="recall>=0.5", resamples=10),
    "GateResult": lambda: ff.gate(**ROWS, baseline="old", require=["roc_auc>=baseline", "recall>=0.99"]),
}


@pytest.fixture(scope="module", params=ANALYSES)
def result(request):
    found = ANALYSES[request.param]()
    assert type(found) is getattr(ff, request.param)
    return found


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_the_summary_opens_the_text_and_the_markdown(result, lang):
    first = "".join(result.to_dict(lang)["summary"][0].split())
    assert "".join(as_text(result, Locale(lang)).split()).startswith(first)
    assert first in "".join(result.to_markdown(lang).replace("\\", "").split("\n\n")[1].split())


def test_json_is_strict_and_says_how_it_was_made(result):
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert found["settings"]["version"] == ff.__version__ and found["settings"]["seed"] == 0
    assert found["findings"] == [
        {"code": each.code, "severity": each.severity, "model": each.model, "message": each.message}
        for each in result.findings
    ]


def test_a_result_is_frozen_and_can_be_pickled(result):
    with pytest.raises(AttributeError):
        result.findings = ()
    result.to_dict()["settings"]["prob"].append("changed")
    assert "changed" not in result.settings["prob"]
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_the_csv_has_the_rows_of_the_frame(result):
    header, *lines = as_file(result, "csv").decode("utf-8-sig").splitlines()
    frame = result.to_frame()
    assert header.replace('"', "").split(",") == list(frame.columns) and len(lines) == len(frame) > 0


def test_flat_metrics_hold_the_estimates_of_all_rows_segments_and_differences():
    found = ANALYSES["Evaluation"]()
    flat, recall = found.to_metrics(), found.metric("recall", "new", segment=("site", "Kobe"))
    kobe = SITE == "Kobe"
    assert recall.value == pytest.approx(np.mean(PROB[kobe & TRUTH] >= 0.5))
    assert [flat[f"by/site/Kobe/new/recall{end}"] for end in ("", ".low", ".high")] == [
        recall.value,
        recall.low,
        recall.high,
    ]
    assert flat["new/minus/old/brier"] == pytest.approx(np.mean((PROB - TRUTH) ** 2 - (NOISY - TRUTH) ** 2))


def test_flat_keys_suit_a_tracker_and_keep_different_names_apart():
    names = ["a|b", "a/b", "a b", "..", "<40", ">=40", "感度", "x" * 300]
    flat = ff.evaluate(
        truth=[1, 0], pred={name: [0, 0] for name in names}, metrics=["recall", "precision"]
    ).to_metrics()
    assert sum(key.endswith("/recall") and "minus" not in key for key in flat) == len(names)
    assert all(re.fullmatch(r"(\w[\w.-]*/)+\w+(\.low|\.high)?", key) and len(key) <= 250 for key in flat)
    assert all(map(math.isfinite, flat.values())) and not any(key.endswith("precision") for key in flat)


@pytest.mark.parametrize(
    ("segment", "says"),
    [("Kobe", r"segment=\('site', 'Kobe'\)"), (("town", "Kobe"), "one of site"), (("site", "Nara"), "Kobe, Osaka")],
)
def test_an_unknown_segment_is_refused_with_the_known_ones(segment, says):
    with pytest.raises(ff.InputError, match=says):
        ff.evaluate(**ROWS, metrics=["recall"]).metric("recall", "new", segment=segment)


def test_input_files_are_named_only_on_request_and_never_overwritten(tmp_path):
    path = tmp_path / "cohort.csv"
    path.write_text("y,p\n1,0.9\n0,0.2\n1,0.4\n0,0.6\n")
    found = ff.gate(path, truth="y", prob="p", require="recall>=0.5")
    assert "cohort" not in found.to_markdown()
    shown = found.to_markdown(show_files=True)
    assert "Data: cohort.csv." in shown and tmp_path.name not in shown
    for write in (found.to_html, found.to_docx):
        with pytest.raises(ff.InputError):
            write(path)
    assert path.read_text().startswith("y,p")


def test_a_threshold_that_was_not_found_still_has_every_format():
    found = ff.choose_threshold(truth=TRUTH, prob=NOISY, require="precision>=0.9999")
    assert found.to_metrics() == {"model/found": 0.0} and len(found.to_frame()) == 1
    assert "No threshold qualified" in as_file(found, "html").decode()


def test_the_gate_says_how_a_report_gives_its_stricter_bounds():
    table = ff.Confusion(tp=17, fp=50, fn=3, tn=500)
    assert "--interval conservative" in " ".join(
        as_text(ff.gate(table, require="recall>=0.5"), Locale(flags=True)).split()
    )
    assert "stricter" not in repr(ff.gate(table, require="recall>=0.5", interval="conservative"))


def test_bad_terms_are_refused_by_name(result):
    with pytest.raises(ff.InputError, match="clinical"):
        result.to_markdown(terms="medical")


@pytest.mark.parametrize("model", ["passed", "slices", "by", "Old"])
def test_no_flat_key_is_the_folder_of_another_whatever_the_names(model, tmp_path):
    """Each key is saved as a file, as MLflow's file store does, in lower case as on macOS and Windows."""
    random = np.random.default_rng(0)
    prob = random.random(120)
    rows = {"y": random.random(120) < prob, model: prob, "old": prob**2}
    rows |= {column: np.resize(["old", "minus"], 120) for column in ("recall", "recall.low", "minus")}
    one, by = {"truth": "y", "prob": model}, ["recall", "recall.low", "minus"]
    two = {"truth": "y", "prob": ["old", model], "by": by}
    results = [
        ff.evaluate(rows, **two, metrics=["recall"]),
        ff.compare(rows, **two, metrics=["recall"]),
        ff.gate(rows, **two, baseline="old", require=["recall>=0.1", "recall>baseline", "gap(recall)<0.5"]),
        ff.choose_threshold(rows, **one, resamples=0),
        ff.find_slices(rows, **one, features=by),
        ff.calibrate(rows, **one, method="intercept"),
    ]
    for number, result in enumerate(results):
        for key in result.to_metrics():
            path = tmp_path / str(number) / key.lower()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
    assert results[2].to_metrics()["passed"] == 0
