"""Less by default: what a result shows at once, what it folds, and that `all` brings the rest back."""

import io
import re

import docx
import numpy as np
import pytest
from support.evaluations import sample

import fourfold as ff
from fourfold.analyses.result import as_file, as_text
from fourfold.render.document import Column, Document, Paragraph, Section, Table, fold
from fourfold.render.markdown import write_markdown
from fourfold.render.page import write_page
from fourfold.render.text import write_text
from fourfold.render.word import write_word
from fourfold.results import numbers
from fourfold.results.report import Finding
from fourfold.wording import Locale, Message

TRUTH, PROB, NOISY = sample(1500)
ROW = np.arange(1500)
RARE = TRUTH & (ROW % 12 == 0)
AGE, SITE = 20 + ROW % 60, np.resize(["Kobe", "Nara", "Osaka"], 1500)
BROKEN = np.where(SITE == "Nara", PROB[::-1], PROB)


def sharpened(power):
    return PROB**power / (PROB**power + (1 - PROB) ** power)


ONE_MODEL = {
    "sound": lambda: ff.evaluate(truth=TRUTH, prob=PROB, goal="ranking"),
    "rare": lambda: ff.evaluate(truth=RARE, prob=PROB / 12),
    "small and miscalibrated": lambda: ff.evaluate(truth=TRUTH[:70], prob=PROB[:70] / 3),
    "inverted": lambda: ff.evaluate(truth=TRUTH, score=-PROB, threshold=-0.5),
    "weighted": lambda: ff.evaluate(truth=TRUTH, prob=sharpened(3), sample_weight=NOISY, cluster=ROW // 3),
    "folds": lambda: ff.evaluate(truth=TRUTH, prob=sharpened(3), fold=ROW % 5),
    "dropped": lambda: ff.evaluate(truth=TRUTH, prob=np.where(ROW % 9, PROB, np.nan), drop_missing=True),
    "prevalence": lambda: ff.evaluate(truth=TRUTH, prob=PROB, prevalence=0.02, threshold=0.3),
    "labels": lambda: ff.evaluate(truth=TRUTH, pred=PROB > 0.02),
    "flags nobody": lambda: ff.evaluate(ff.Confusion(tp=0, fp=0, fn=100, tn=9900)),
}
OTHERS = {
    "pair": lambda: ff.compare(truth=TRUTH, prob={"old": PROB, "new": BROKEN}, by={"site": SITE}),
    "three": lambda: ff.compare(truth=TRUTH, prob={"a": NOISY, "b": PROB, "c": BROKEN}),
    "weak ward": lambda: ff.evaluate(
        truth=TRUTH, score=np.where(ROW < 300, PROB[::-1], PROB), by={"ward": np.where(ROW < 300, 99, ROW % 24)}
    ),
    "gate": lambda: ff.gate(truth=TRUTH, prob=BROKEN, by={"site": SITE}, require=["roc_auc>=0.7", "gap(recall)<0.1"]),
    "no slice": lambda: ff.find_slices(truth=TRUTH, prob=PROB, features={"age": AGE}),
    "calibration": lambda: ff.calibrate(truth=TRUTH, prob=sharpened(3), method="logistic"),
}


@pytest.mark.parametrize("name", ONE_MODEL)
def test_a_report_of_one_model_fits_a_screen_and_keeps_a_word_on_every_warning(name):
    found = ONE_MODEL[name]()
    for lang in ("en", "ja"):
        assert len(as_text(found, Locale(lang, flags=True)).splitlines()) <= 35
    said, whole = (" ".join(as_text(found, all=all).split()) for all in (False, True))
    assert all(finding.message in whole for finding in found.findings)
    codes = ".".join(sentence.code for sentence in found._summary())
    assert all(it.message in said or it.code in codes for it in found.findings if it.severity == "warning")


@pytest.mark.parametrize("seed", range(12))
def test_a_crowded_report_fits_a_screen_too_and_counts_the_warnings_that_it_folds(seed):
    random, rows = np.random.default_rng(seed), 300
    truth = random.random(rows) < 0.1
    prob = np.where(random.random(rows) < 0.05 + 0.35 * truth, np.nan, (random.random(rows) ** (1 + seed)).round(1))
    options = {"sample_weight": NOISY[:rows], "cluster": ROW[:rows] % 8, "fold": ROW[:rows] % 4, "prevalence": 0.01}
    options = {name: value for name, value in options.items() if random.random() < 0.5}
    found = ff.evaluate(truth=truth, prob=prob, drop_missing=True, **options)
    assert len(as_text(found, all=True).splitlines()) > 35 >= len(as_text(found, Locale("ja")).splitlines())
    text = as_text(found)
    counted = re.search(r"(\d+) warning", " ".join(text.partition("adds:")[2].split()))
    warnings = sum(finding.severity == "warning" for finding in found.findings)
    assert len(text.splitlines()) <= 35 and text.count("Warning:") + int(counted[1] if counted else 0) == warnings


def test_more_named_metrics_than_fit_a_screen_are_all_shown_with_every_warning():
    names = ["calibration_slope", *(f"net_benefit@risk={risk / 100}" for risk in range(10, 45))]
    found = ff.evaluate(truth=TRUTH, prob=sharpened(3), metrics=names)
    text = " ".join(repr(found).split())
    assert all(numbers.value(found.metric(name)) in text for name in names)
    assert found.findings and all(finding.message in text for finding in found.findings)


def test_findings_of_one_model_that_differ_only_in_their_numbers_are_each_said():
    points = ["recall@fpr=0.001", "recall@fpr=0.002"]
    one = ff.evaluate(truth=TRUTH, score=PROB, metrics=points)
    two = ff.evaluate(truth=TRUTH, score={"a": PROB, "b": NOISY}, metrics=points)
    said = [finding.message for finding in one.findings if finding.code == "few-rows-at-point"]
    for found in (one, two):
        assert len(said) == 2 and all(each in " ".join(as_text(found, all=True).split()) for each in said)


@pytest.mark.parametrize("name", ONE_MODEL | OTHERS)
def test_every_estimate_in_the_opening_sentences_is_in_a_table(name):
    found = (ONE_MODEL | OTHERS)[name]()
    opening = " ".join(found.to_dict()["summary"])
    tables = "".join(line for line in found.to_markdown().split("<details>")[0].splitlines() if line.startswith("|"))
    shown = {*re.findall(r"[\d.]*\d", tables.replace(",", ""))}
    estimates = re.findall(r"\d\.\d{3}\b", opening)
    shares = [f"{float(it) / 100:.3f}" for it in re.findall(r"(?:finds|wrongly flags|flags,|is) (\d+\.\d)%", opening)]
    counts = re.findall(r"(?:finds|flags) ([\d,]+) of", opening.replace(",", ""))
    assert (cited := {*estimates, *shares, *counts}) and cited <= shown


def test_each_format_folds_or_leaves_out_the_same_detail_and_all_brings_it_back():
    def finding(code):
        return Finding(code, "warning", Message("text.names", names=code))

    table = Table("numbers", [Column("", ["keyrow", "siderow", "last"]), Column("n", ["1", "2", "3"])], unfolded=[0])
    blocks = [table, Section("part", [Paragraph("keytopic"), *fold("More", [Paragraph("sidetopic")])])]
    document = Document("title", blocks=blocks, findings=[finding("keynote")], folded_findings=[finding("sidenote")])

    def visible(document):
        word = docx.Document(io.BytesIO(write_word(document.abridged(), Locale())))
        texts = write_text(document), write_markdown(document, Locale()), write_page(document, Locale()).decode()
        texts = [re.sub("<details>.*?</details>", "", it, flags=re.DOTALL) for it in (*texts, word.element.xml)]
        return [re.findall("(?:key|side)(?:row|note|topic)", text) for text in texts]

    key = ["keyrow", "keynote", "keytopic"]
    assert visible(document) == [key, key, key, ["keyrow", "siderow", *key[1:]]]
    assert visible(document.unfolded()) == [["keyrow", "siderow", "keynote", "sidenote", "keytopic", "sidetopic"]] * 4
    assert "adds: 1 warning; The other rows; More." in write_text(document)
    assert "adds" not in write_text(document.unfolded())


def test_a_metric_shows_if_it_is_key_or_named_or_all_is_asked_for():
    named = ["jaccard", "kappa", "mcc", "npv", "lr_plus", "lr_minus", "fnr", "brier"]
    usual, chosen = (ff.evaluate(truth=TRUTH, prob=PROB, metrics=metrics) for metrics in (None, named))
    assert "Jaccard" not in repr(usual) + usual.to_markdown() and "Jaccard" in usual.to_markdown(all=True)
    assert all(f"{chosen.metric(name).value:.3f}" in repr(chosen) for name in named)
    assert b"jaccard" in as_file(usual, "csv")


def test_a_comparison_gives_the_models_own_values_and_no_mirror_pairs():
    found = ff.compare(truth=TRUTH, pred={"old": NOISY > 0.5, "new": PROB > 0.5})
    old, new = (np.mean(each[TRUTH] > 0.5) for each in (NOISY, PROB))
    assert re.search(rf"Recall \(sensitivity\) +{old:.3f} \[.*\] +{new:.3f} \[", repr(found))
    assert not re.search("Error rate|False (positive|negative) rate|Jaccard", repr(found))
    assert "False negative rate" in found.to_markdown(all=True)
    row = found.to_frame().set_index("metric").loc["recall"]
    assert (row.baseline_value, row.model_value) == pytest.approx((old, new))
    assert found.to_dict()["models"]["old"]["metrics"]["recall"]["value"] == pytest.approx(old)


def test_a_comparison_says_at_which_thresholds_its_values_hold_and_leads_on_to_the_segments():
    found = ff.compare(truth=TRUTH, prob={"old": PROB, "new": BROKEN}, threshold={"new": 0.3}, by={"site": SITE})
    said = "The threshold is 0.5 (the default) for old; 0.3 for new."
    assert said in repr(found) and said in found._repr_html_().partition("<details>")[0]
    assert found._document(full=True).rest[0].heading == Message("page.heading.segments")


def test_a_footnote_follows_its_table():
    found = ff.evaluate(ff.Confusion(tp=0, fp=0, fn=10, tn=90))
    for text in (repr(found), found.to_markdown()):
        assert text.index("Precision") < text.index("*1 The model flags no row") < text.index("Warning:")


def test_a_finding_that_models_share_is_said_once_with_each_ones_number():
    found = ff.evaluate(truth=TRUTH, prob={"a": sharpened(2), "b": sharpened(4), "timid": sharpened(0.3)})
    text, (a, b) = " ".join(repr(found).split()), (found.metric("calibration_slope", name).value for name in "ab")
    assert f"a, b: The probabilities are too extreme: the calibration slope is {a:.3f} (a), {b:.3f} (b)," in text
    assert text.count("too extreme") == text.count("timid: The probabilities are too timid") == 1


@pytest.mark.parametrize(
    ("lang", "words"),
    [
        ("en", ["age under 40", "age 40 to under 65", "age 65 or more", "recall of at least 0.3"]),
        ("ja", ["age 40 未満", "age 40 以上 65 未満", "age 65 以上", "再現率が 0.3 以上"]),
    ],
)
def test_ranges_and_requirements_are_said_in_words_and_json_keeps_their_short_forms(lang, words):
    rows = {"data": {"y": TRUTH, "p": PROB, "age": AGE}, "truth": "y", "prob": "p"}
    gate = ff.gate(**rows, by="age:40,65", require="recall>=0.3")
    plan = ff.plan(prevalence=0.3, expect={"recall": 0.9}, require="recall>=0.3")
    assert all(each in gate.to_markdown(lang) for each in words) and words[-1] in plan.to_dict(lang)["protocol"]
    for found in (gate, plan, ff.evaluate(**rows, by="age:40,65")):
        assert not re.search(r">=|40,65|<40", found.to_markdown(lang, all=True))
    assert {"by": "age:40,65", "segment": "<40", "require": "recall>=0.3"}.items() <= gate.to_dict()["checks"][
        1
    ].items()


def test_a_clinical_protocol_and_a_chosen_threshold_say_limits_in_words_and_percentages():
    plan = ff.plan(prevalence=0.3, expect={"recall": 0.9}, require="recall>=0.8").to_markdown("ja", terms="clinical")
    chosen = ff.choose_threshold(truth=TRUTH, prob=PROB, require="recall>=0.8", resamples=0)
    assert "感度 90%、" in plan and not re.search(">=", chosen.to_markdown("ja", terms="clinical"))


def test_the_users_own_labels_are_not_reworded():
    text = repr(ff.evaluate(truth=TRUTH, score=PROB, by={"dose:5": np.where(AGE < 40, "<40", "[40,65)")}))
    assert "By dose:5" in text and "<40" in text and "under" not in text


def test_a_typed_table_has_no_model_called_model():
    table = ff.Confusion(tp=26, fp=14, fn=15, tn=58)
    for found in (ff.evaluate(table), ff.gate(table, require="recall>=0.9"), ff.plan(table, require="recall>=0.4")):
        page = re.sub(r"<(style|script).*?</\1>", "", as_file(found, "html", Locale("ja")).decode(), flags=re.DOTALL)
        assert "model" not in found.to_markdown("ja", all=True) + re.sub("<[^>]*>", "", page)
    assert "<figcaption>Confusion matrix" in ff.evaluate(table)._repr_html_()


def gate(require, **more):
    return ff.gate(**{"truth": TRUTH, "prob": {"new": BROKEN}} | more, require=require)


def test_a_failed_gate_names_the_model_the_segment_the_value_and_the_limit_and_then_the_next_step():
    found = gate("roc_auc>=0.65", by={"site": SITE}).to_dict()
    (check,) = (each for each in found["checks"] if each["verdict"] == "fail")
    verdict, shortfall, step = found["summary"]
    assert verdict == "Fail: 1 of 4 checks failed." and step.startswith("Next, find out what differs in the segments")
    assert re.fullmatch(
        rf"For new \(site = Nara\), AUC is {check['value']:.3f} .*, and must be at least 0.65.", shortfall
    )


@pytest.mark.parametrize(("bound", "outcome"), [(0.78, "pass"), (0.82, "fail")])
def test_rows_needed_say_what_they_would_show(bound, outcome):
    found = ff.gate(ff.Confusion(tp=80, fn=20, fp=10, tn=90), require=f"recall>={bound}")
    (check,) = found.to_dict()["checks"]
    times = check["rows_needed"] // 200 + 1
    larger = ff.gate(ff.Confusion(tp=80 * times, fn=20 * times, fp=10 * times, tn=90 * times), require=check["require"])
    assert larger.verdict == check["would_show"] == outcome
    assert f"{check['rows_needed']:,} to {outcome}" in repr(found)
    assert f"would show a {outcome}" in found.to_dict()["summary"][-1]


def test_a_gate_folds_the_findings_that_do_not_bear_on_its_requirements_but_never_a_leak():
    extreme = {"new": sharpened(4)}
    assert "too extreme" in repr(gate("log_loss<=0.9", prob=extreme))
    ranked = gate("roc_auc>=0.7", prob=extreme)
    assert "too extreme" not in repr(ranked) and "miscalibrated" in [each.code for each in ranked.findings]
    assert "too extreme" in ranked.to_markdown().partition("<summary>1 warning")[2]
    assert "Check for leakage" in " ".join(repr(gate("recall>=0.5", prob={"new": 0.8 * TRUTH + PROB / 9})).split())
