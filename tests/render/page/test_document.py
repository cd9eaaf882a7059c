import html
import json
import re

import matplotlib as mpl
import numpy as np
import pytest
from support.evaluations import HOSTILE, awkward, hostile, sample

import fourfold as ff
from fourfold.analyses.methods import methods_paragraph
from fourfold.analyses.result import as_file
from fourfold.wording import Locale

TRUTH, PROB, NOISY = sample(200)


def words(markup):
    return " ".join(html.unescape(re.sub(r"<(style|script).*?</\1>|<[^>]+>", " ", markup, flags=re.S)).split())


def stops(page):
    return [json.loads(data)["whole"] for data in re.findall(r'application/json">(.*?)</script>', page)]


def methods(lang="en", **options):
    result = ff.evaluate(truth=TRUTH, **options)
    return methods_paragraph(result._document(full=True), result.settings).text(Locale(lang))


def report_page(result, lang="en"):
    return as_file(result, "html", Locale(lang)).decode()


@pytest.mark.parametrize(
    ("name", "lang", "says"),
    [
        ("table", "en", "The model flags no row as positive."),
        ("labels", "ja", "適合率"),
        ("no-positives", "ja", "陽性の行がありません。"),
        ("only-infinite", "en", "No threshold was given"),
        ("one-metric", "en", "b against a"),
        ("no-intervals", "en", "the differences were not tested"),
    ],
)
def test_awkward_data_gives_a_page_that_says_what_it_lacks(name, lang, says):
    text = words(report_page(awkward(name), lang))
    assert says in text
    assert not re.search(r"\b(nan|None)\b", text)


def test_a_table_gives_wilson_intervals_and_a_verdict():
    result = ff.evaluate(ff.Confusion(tp=10, fp=2, fn=4, tn=4))
    text = words(report_page(result))
    assert "0.833 [0.552, 0.953]" in text
    assert str(result._outcome.verdict[0]) in text


def test_only_the_metrics_asked_for_are_shown():
    text = words(report_page(awkward("one-metric")))
    assert "Recall" in text and "Precision" not in text


@pytest.mark.parametrize(
    ("score", "threshold", "parse"),
    [
        (PROB.astype(np.float32), 0.3, float),
        (np.argsort(np.argsort(PROB)) + 2**62, 2**62 + 77, int),
        (np.where(PROB > 0.9, np.inf, PROB.round(1)), -5.0, float),
        (PROB, 7.0, float),
    ],
    ids=["float32", "huge-integers", "ties-and-infinity", "above-every-score"],
)
def test_every_stop_gives_its_counts_when_its_threshold_is_typed_back(score, threshold, parse):
    ((texts, tp, fp, *_),) = stops(report_page(ff.evaluate(truth=TRUTH, score=score, threshold=threshold)))
    thresholds = [parse(text) for text in texts]
    assert threshold in thresholds and thresholds == sorted(set(thresholds))
    assert tp == [(TRUTH & (score >= one)).sum() for one in thresholds]
    assert fp == [(~TRUTH & (score >= one)).sum() for one in thresholds]


def test_the_same_input_gives_the_same_bytes_whatever_the_users_settings():
    first = report_page(ff.evaluate(truth=TRUTH, score=PROB))
    with mpl.rc_context({"font.size": 20, "lines.linewidth": 5}):
        assert report_page(ff.evaluate(truth=TRUTH, score=PROB)) == first


def test_ten_million_cases_and_many_models_stay_under_two_megabytes():
    truth, prob, _ = sample(20_000)
    models = {f"m{power}": prob ** (1 + power / 10) for power in range(12)}
    page = report_page(ff.evaluate(truth=truth, prob=models, count=np.full(20_000, 500)), "ja")
    assert len(page.encode()) < 2_000_000
    assert (
        "全 10,000,000 行" in page
        and "12 個のうち成績の良い 6 個" in page
        and "m0 と比べた ROC AUC" in page
        and page.count(">m11<") > 2
    )


def test_a_thousand_segments_are_all_shown_under_two_megabytes():
    truth, prob, noisy = sample(8000)
    names = np.array([f"ward {number:04}" for number in range(1000)])
    result = ff.evaluate(truth=truth, pred={"a": prob > 0.5, "b": noisy > 0.5}, by=names.repeat(8), interval="none")
    page = report_page(result)
    assert len(page.encode()) < 2_000_000
    assert set(re.findall(r"(ward \d+) !", page)) == set(names)


def test_a_page_that_would_be_too_large_says_what_it_leaves_out(monkeypatch):
    report = awkward("one-metric")
    assert "To keep this file small" not in report_page(report)
    monkeypatch.setattr("fourfold.render.page._MOST_BYTES", 1000)
    text = words(report_page(report))
    assert "These are 1 of 6 rows" in text and "“Every metric” is left out" in text


def test_comparisons_mind_each_metrics_direction():
    truth, prob, noisy = sample(3000)
    result = ff.compare(truth=truth, prob={"old": noisy, "new": prob}, metrics=["roc_auc", "log_loss"])
    text = words(result._repr_html_())
    assert re.search(r"ROC AUC better \+0\.\d+ .* Log loss better -0\.", words(report_page(result)))
    assert re.search(r"Log loss better -0\.\d+ \[-0\.\d+, -0\.\d+\] <0\.001", text)
    assert re.search(r"Log loss \d\.\d+ \[[\d., ]+\] \d\.\d+ \[", text)


def test_the_methods_of_a_plain_analysis_name_nothing_that_was_not_done():
    text = methods(prob=PROB, level=0.9)
    for fact in ("200 observations", f"with {TRUTH.sum()} (", "0.5 or more", "90%", "Wilson", "DeLong", ff.__version__):
        assert fact in text
    assert not re.search("weight|cluster|bootstrap|seed|Holm|compared|missing", text)


@pytest.mark.parametrize(
    ("lang", "facts"),
    [
        (
            "en",
            ["sampling weights", "50 clusters", "200 resamples of whole clusters", "seed 7", "Holm", "0.25 or more"],
        ),
        ("ja", ["ウェイト", "50 個のクラスター", "クラスターを単位として 200 回", "シード 7", "Holm", "0.25 以上"]),
    ],
)
def test_the_methods_follow_the_design(lang, facts):
    design = {"sample_weight": NOISY, "cluster": np.arange(200) // 4, "threshold": 0.25, "metrics": ["recall"]}
    text = methods(
        lang, prob={"a": PROB, "b": NOISY, "c": PROB**2}, interval="bootstrap", resamples=200, seed=7, **design
    )
    assert [fact for fact in facts if fact not in text] == []
    assert "Wilson" not in text and "AUC" not in text


def test_notebook_tables_escape_names_and_hold_no_script(tmp_path):
    fragment = hostile(tmp_path)._repr_html_()
    assert not re.search("<script|<marquee|<b>x|<html", fragment)
    assert all(name in words(fragment) for name in HOSTILE)
    selectors = re.findall(r"^([^\s/}].*?) \{", fragment, flags=re.M)
    assert selectors and all(selector.startswith(".fourfold") for selector in selectors)


def test_a_notebook_shows_the_verdict_the_key_table_and_one_row_of_figures_and_folds_the_rest():
    result = ff.evaluate(truth=TRUTH, prob=PROB, by=PROB > 0.5)
    shown, _, folded = result._repr_html_().partition("<details>")
    assert str(result._outcome.verdict[0]) in words(shown) and "Key metrics" in words(shown)
    assert shown.count('class="table"') == 1 and 2 <= shown.count('<img src="data:image/svg+xml') <= 3
    assert "Jaccard" in words(folded) and "<img" not in folded and not re.search(r"</summary>\s*</details>", folded)


def test_a_notebook_draws_the_table_of_a_model_that_has_no_curve():
    assert "Confusion matrix</figcaption><img" in ff.evaluate(truth=TRUTH, pred=PROB > 0.5)._repr_html_()


def test_the_methods_give_the_options_that_metrics_depend_on():
    text = methods(prob={"a": PROB, "b": NOISY}, k={"a": 3, "b": 1}, beta=2, prevalence=0.05, interval="exact")
    for fact in ("was a: 3, b: 1", "β = 2", "prevalence of 0.05", "Clopper and Pearson 1934"):
        assert fact in text
