"""Clinicians' terms, in every sentence and every table."""

import re
import string

import numpy as np
import pytest
from support.evaluations import sample

import fourfold as ff
from fourfold import plot
from fourfold.advice.phrases import noun
from fourfold.analyses.result import as_text
from fourfold.wording import LANGUAGES, Locale, Message, entry

TRUTH, PROB, NOISY = sample(300)
TABLE = ff.Confusion(tp=26, fp=14, fn=15, tn=58)


def text(result, lang="en", **options):
    return " ".join(as_text(result, Locale(lang, terms="clinical"), **options).split())


def test_a_proportion_is_a_percentage_with_its_counts_and_a_ratio_is_not():
    found = text(ff.evaluate(TABLE, goal="few-misses"), all=True)
    assert "Sensitivity 63.4% (26/41; 48.1 to 76.4)" in found
    assert "63.4% (95% CI 48.1% to 76.4%)" in found
    assert re.search(r"LR\+ 3\.261 \(\d\.\d+ to \d\.\d+\)", found)


def test_counts_are_left_out_where_the_estimate_is_not_their_ratio():
    found = ff.evaluate(truth=TRUTH, prob=PROB, sample_weight=NOISY, metrics=["recall"])
    share = np.average(PROB[TRUTH] >= 0.5, weights=NOISY[TRUTH])
    assert re.search(rf"Sensitivity {100 * share:.1f}% \([\d.]+ to [\d.]+\)", text(found))


@pytest.mark.parametrize(
    ("lang", "banned"),
    [
        ("en", r"(?i)recall|(?<!average )precision|(?<!fourfold )threshold"),
        ("ja", "再現率|(?<!平均)適合率|閾値|基準値"),
    ],
)
def test_no_term_of_machine_learning_is_left(lang, banned):
    rows = {"truth": TRUTH, "prob": {"a": PROB, "b": NOISY}, "threshold": 0.4}
    results = ff.evaluate(**rows, by=PROB > 0.3), ff.compare(**rows), ff.gate(**rows, require="sensitivity>=0.9")
    assert [re.findall(banned, text(result, lang, all=True)) for result in results] == [[], [], []]


def test_the_users_own_names_and_what_they_must_type_are_kept():
    choice = ff.choose_threshold(truth=TRUTH, prob={"recall threshold": PROB}, require="recall>=0.5", resamples=0)
    found = text(choice)
    assert "when recall threshold >=" in found and "Of the cut-offs that give sensitivity of at least 50%" in found
    assert f"threshold={choice.shortest}" in found


def test_a_replaced_template_needs_no_value_that_the_usual_one_lacks():
    def needs(template):
        return {name for _, name, _, _ in string.Formatter().parse(template) if name}

    for code, own in entry("clinical.entries").items():
        for lang in LANGUAGES if code != "text.proportion" else ():
            assert needs(own[lang]) <= needs(entry(code)[lang]), code
    assert Message("text.proportion", number="0.5", percent="50%").text(Locale(terms="clinical")) == "50%"


def test_a_rate_at_an_operating_point_or_a_prevalence_is_a_percentage_without_counts():
    metrics = ["recall@fpr=0.1", "precision_at_prevalence", "partial_auc@fpr=0.1", "net_benefit@risk=0.2"]
    found = text(ff.evaluate(truth=TRUTH, prob=PROB, prevalence=0.01, metrics=metrics))
    table = found[found.index("Key metrics") : found.index("Trivial:")]
    assert len(re.findall(r"\d% \([\d.]+ to [\d.]+\)", table)) == 2 and "/" not in table


def test_a_gap_between_proportions_is_in_percentage_points():
    truth, pred = [1] * 40 + [0] * 2, [1] * 15 + [0] * 5 + [1] * 5 + [0] * 17
    found = ff.evaluate(truth=truth, pred=pred, by=["a"] * 20 + ["b"] * 22, metrics=["recall"])
    assert re.search(r"Gap \(95% CI\) .* Sensitivity 50\.0% \([\d.]+ to [\d.]+\) [\d.]+ a b", text(found))


def test_japanese_counts_cases_with_one_counter():
    found = ff.evaluate(truth=TRUTH, prob=[None, *PROB[1:]], drop_missing=True, metrics=["recall"])
    planned = ff.plan(prevalence=0.2, expect={"recall": 0.8}, width=0.2)
    assert [re.findall(r"\d [件行]", text(result, "ja")) for result in (found, planned)] == [[], []]


def test_findings_figures_and_nearest_cut_offs_give_percentages_too():
    truth, pred = [1] * 200 + [0] * 200, [1] * 90 + [0] * 10 + [1] * 40 + [0] * 60 + [1] * 50 + [0] * 150
    found = ff.evaluate(truth=truth, pred=pred, by=(["a"] * 100 + ["b"] * 100) * 2, metrics=["recall"])
    assert 'it is 90.0% in "a" but 40.0% in "b"' in text(found)
    point = ff.evaluate(truth=[1, 1, 0, 1, 0, 1, 0, 0], score=range(8, 0, -1), metrics=["recall@fpr=0.25"])
    assert " 5 75.0% 25.0% 75.0% " in text(point)


def test_a_cut_off_at_a_limit_of_measurement_is_stated_without_a_second_operator():
    rows = {"truth": [1, 1, 0, 1, 0, 0], "score": {"crp": [">5", ">5", "3", "2", "1", "<0.1"]}}
    for found, limit in (
        (ff.evaluate(**rows, threshold=">5"), ">5"),
        (ff.evaluate(**rows, threshold="<0.1", lower="crp"), "<0.1"),
    ):
        assert f"positive if {limit}" in text(found)
        assert plot.confusion(found).get_title() == f"crp, flagged at {limit}"
    assert plot.confusion(ff.evaluate(**rows, threshold=2)).get_title().startswith("crp, flagged at ≥ 2")


def test_subgroups_never_show_sensitivity_without_specificity():
    found = text(ff.evaluate(truth=TRUTH, prob={"a": PROB, "b": NOISY}, threshold=0.4, by=np.arange(300) % 2), "ja")
    assert "別: 感度" in found and "別: 特異度" in found


def test_no_space_comes_before_a_japanese_comma():
    listed = Message("findings.segment-gap.others", metrics=[noun("roc_auc"), noun("recall")])
    assert listed.text(Locale("ja")).startswith("AUC、再現率")


def test_an_assumed_prevalence_cannot_be_mistaken_for_the_value():
    assert "有病率 10% での陽性的中率 26.6%" in text(ff.evaluate(TABLE, prevalence=0.1), "ja")
