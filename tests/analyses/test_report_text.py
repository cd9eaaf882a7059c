import re
from dataclasses import replace
from textwrap import dedent

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fourfold as ff
from fourfold.analyses.result import as_text
from fourfold.core.confusion import Confusion
from fourfold.render.typeset import width
from fourfold.results.report import Finding
from fourfold.wording import Locale, Message

TRUTH = np.tile([0, 1], 100)
NOISE = np.random.default_rng(0).normal(size=(10, 200))
PROBS = 1 / (1 + np.exp(-(2 * TRUTH - 1 + NOISE)))


def saying(result, verdict=(), findings=()):
    return replace(result, _outcome=replace(result._outcome, verdict=verdict), findings=findings)


def text_of(lang="en", metrics=None, interval="auto", all=False, **inputs):
    """The report without its verdict and findings, whose words are not made here."""
    report = ff.evaluate(**inputs, interval=interval, metrics=metrics)
    return as_text(saying(report), Locale(lang, flags=True), all=all)


def line_with(words, text):
    return next(line for line in text.splitlines() if words in line)


def screening(lang):
    rows = {"truth": ["sick", "sick", "well", "well"], "count": [90, 10, 30, 870], "pos_label": "sick"}
    return text_of(lang, ["recall", "specificity"], prob={"risk": [0.9, 0.1, 0.9, 0.1]}, **rows)


def test_a_report_in_english():
    assert screening("en") == dedent("""\
        Key metrics             Value [95% interval]  Trivial
          Recall (sensitivity)  0.900 [0.826, 0.945]    1.000
          Specificity           0.967 [0.953, 0.977]    1.000
          Trivial: the best score without a model, such as by flagging every row.

        1,000 rows, of which 100 (10.0%) positive: truth = sick.

        Confusion matrix of risk, positive at or above 0.5 (the default)
                         Predicted sick  Predicted well  Total
          Actually sick          TP  90          FN  10    100
          Actually well          FP  30          TN 870    900
          Total                     120             880  1,000

        --all adds: How the 95% intervals were made.""")


def test_a_report_in_japanese():
    assert screening("ja") == dedent("""\
        主な指標          値 [95% 信頼区間]     モデルなし
          再現率（感度）  0.900 [0.826, 0.945]       1.000
          特異度          0.967 [0.953, 0.977]       1.000
          「モデルなし」は、すべて陽性と判定するなど、入力を見ずに出せる最良の値です。

        全 1,000 行のうち、陽性（truth = sick）は 100 行（10.0%）です。

        risk の混同行列: 閾値 0.5（既定値）以上が陽性
                      予測: sick  予測: well   合計
          実際: sick      TP  90      FN  10    100
          実際: well      FP  30      TN 870    900
          合計               120         880  1,000

        --all で追加表示: 95% 信頼区間の求め方""")


def test_the_verdict_and_its_numbers_come_first_and_a_finding_that_models_share_is_said_once():
    report = ff.evaluate(truth=TRUTH, prob={"a": PROBS[0], "b": PROBS[1]})
    findings = tuple(Finding("x", "warning", Message("text.total"), name) for name in "ab")
    text = as_text(saying(report, verdict=(Message("text.verdict"),), findings=findings))
    assert re.match(r"Verdict\n\nKey metrics.*\n\nb against a.*\n\nWarning: a, b: Total\n\n200 rows", text, re.DOTALL)


def test_predictions_keep_their_own_labels():
    text = text_of(truth=["ill", "fit"], pos_label="ill", pred=["+", "-"], pred_pos_label="+")
    assert line_with("Predicted", text).split() == ["Predicted", "+", "Predicted", "-", "Total"]
    assert line_with("TP", text).startswith("  Actually ill")


def test_a_given_threshold_is_shown_unrounded_and_not_called_the_default():
    assert line_with("Confusion", text_of(truth=TRUTH, prob=PROBS[0], threshold=0.1234567)).endswith(" 0.1234567")


def test_a_reason_is_said_once_under_a_table_for_all_the_metrics_that_it_concerns():
    text = text_of(data=Confusion(tp=0, fp=0, fn=100, tn=900), all=True)
    text = text[text.index("Every metric") :]
    assert text.count("flags no row") == 1
    mark = line_with("flags no row", text).split()[0]
    assert line_with("Precision", text).split()[2:4] == ["–", mark]
    assert line_with("MCC", text).split()[:3] == ["MCC", "–", mark]


def test_without_intervals_nothing_speaks_of_them():
    text = text_of(interval="none", truth=TRUTH, prob={"a": PROBS[0], "b": PROBS[1]})
    assert "ROC AUC" in text
    assert not re.search(r"interval|\[|\*", text, re.IGNORECASE)


@pytest.mark.parametrize("models", [2, 3])
def test_each_value_stands_under_or_beside_its_own_model(models):
    pred = {"none": np.zeros(200, int), "all": np.ones(200, int), "right": TRUTH}
    text = text_of(interval="none", metrics=["recall"], truth=TRUTH, pred=dict(list(pred.items())[:models]))
    words = " ".join(text.split())
    beside = "none all Trivial Recall (sensitivity) 0.000 1.000"
    assert (beside if models == 2 else "all 1.000 right 1.000 none 0.000") in words


def test_comparisons_are_in_words_that_mind_the_direction_of_the_metric():
    old = PROBS[0] > 0.5
    pred = {"old": old, "good": TRUTH, "bad": 1 - TRUTH, "close": old ^ (np.arange(200) < 2), "twin": old}
    text = as_text(ff.compare(truth=TRUTH, pred=pred, metrics=["error_rate"]))
    said = re.findall(r"(?m)^  (\w+) +([a-z][a-z ]+?)  +[-+0]", text)
    assert dict(said) == {"good": "better", "bad": "worse", "close": "cannot tell", "twin": "the same"}
    assert "Holm" in text


def test_every_segment_is_shown_and_a_small_one_is_marked():
    by = {"site": ["big"] * 196 + ["tiny"] * 2 + [None] * 2}
    text = text_of(metrics=["accuracy"], truth=TRUTH, pred=TRUTH, by=by)
    assert line_with("big", text).split()[:3] == ["big", "98/196", "1.000"]
    assert line_with("tiny", text).split()[:3] == ["tiny", "!", "1/2"]
    assert line_with("(missing)", text).split()[:3] == ["(missing)", "!", "1/2"]


PARTS = ["a", "名前", " ", "[red]", "\x1b[2J", "\n", "{x}", "😀", "\u202e", "_very_long" * 9]
NAME = st.lists(st.sampled_from(PARTS), max_size=4).map(lambda parts: "n" + "".join(parts))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    models=st.sampled_from([1, 2, 3, 10]).flatmap(lambda n: st.lists(NAME, min_size=n, max_size=n, unique=True)),
    name=NAME,
    count=st.sampled_from([1, 10**9]),
    lang=st.sampled_from(["en", "ja"]),
)
def test_any_report_fits_80_columns_and_holds_no_control_character(models, name, count, lang):
    inputs = {
        "truth": [name if positive else "other" for positive in TRUTH],
        "pos_label": name,
        "prob": dict(zip(models, PROBS, strict=False)),
        "count": np.full(200, count),
        "by": {name: [name] * 190 + ["rest"] * 10},
    }
    inputs |= {"beta": 2, "k": 3, "prevalence": 0.001}
    results = [ff.evaluate(**inputs, goal="positives"), *([ff.compare(**inputs)] if len(models) > 1 else [])]
    for result in results:
        text = as_text(result, Locale(lang), all=count > 1)
        assert max(map(width, text.split("\n"))) <= 80
        assert text.replace("\n", "").isprintable()
        assert re.sub(r"\x1b\[[\d;]+m", "", as_text(result, Locale(lang), all=count > 1, styled=True)) == text


def test_a_comparison_by_segment_gives_each_its_own_verdict():
    east = np.arange(200) < 100
    pred = {"old": np.where(east, TRUTH, 0), "new": np.where(east, 0, TRUTH)}
    inputs = {"truth": TRUTH, "pred": pred, "by": {"side": np.where(east, "east", "west")}}
    text = as_text(ff.compare(**inputs, metrics=["accuracy"]))
    assert line_with("  east", text).split()[:3] == ["east", "worse", "-0.500"]
    assert line_with("  west", text).split()[:3] == ["west", "better", "+0.500"]


def test_a_report_lists_the_segments_that_got_worse():
    east = np.arange(200) < 100
    pred = {"old": np.where(east, TRUTH, 0), "new": np.where(east, 0, TRUTH)}
    side = np.where(east, "east", np.resize(["west", "west", "north"], 200))
    text = text_of(metrics=["accuracy"], truth=TRUTH, pred=pred, by={"side": side})
    assert re.findall(r"(east|west|north) +(worse|better)", text) == [("east", "worse")]
