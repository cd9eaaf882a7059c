"""The Word file in clinical terms: what STARD and TRIPOD+AI ask for, in a journal's words, and no more."""

import functools
import io
import re
from typing import NamedTuple

import docx
import numpy as np
import pytest
from matplotlib.figure import Figure
from support.evaluations import sample

import fourfold as ff
from fourfold.analyses.report.manuscript import flow_chart
from fourfold.analyses.result import as_figures, as_file
from fourfold.render import word
from fourfold.render.figures.drawing import draw, picture
from fourfold.wording import Locale

TRUTH, PROB, NOISY = sample(300)
ROW = np.arange(300)
ROWS = {
    "診断": np.where(TRUTH, "疾病あり", "疾病なし"),
    "検査値": (100 * PROB).round(),
    "旧法": (100 * NOISY).round(),
    "risk": PROB,
    "rival": NOISY,
    "性別": np.resize(["女", "男"], 300),
    "day": (np.datetime64("2025-01-01") + ROW).astype(str),
    "age": 10 + ROW % 60,
    "gappy": np.where(ROW % 50 == 20, np.nan, PROB),
}
TRUE = {"truth": "診断", "pos_label": "疾病あり"}
TESTS = {
    "test": lambda: ff.evaluate(ROWS, **TRUE, score="検査値", threshold=40, by="性別", zones=[10, 60], prevalence=0.1),
    "table": lambda: ff.evaluate(ff.Confusion(tp=26, fp=14, fn=15, tn=58)),
    "rates": lambda: ff.evaluate(ff.Rates(recall=0.85, specificity=0.9)),
    "comparison": lambda: ff.compare(ROWS, **TRUE, score=["旧法", "検査値"], threshold=50, by="性別"),
    "cut-off": lambda: ff.choose_threshold(ROWS, **TRUE, score="検査値", require="recall>=0.8", resamples=20),
    "no cut-off": lambda: ff.choose_threshold(ROWS, **TRUE, score="旧法", require=["recall>=0.99", "fpr<=0.01"]),
    "two values": lambda: ff.choose_threshold(truth=TRUTH, score=(PROB > 0.5) * 1.0, resamples=0),
    "gate": lambda: ff.gate(ROWS, **TRUE, score="検査値", threshold=40, require="recall>=0.7", by="性別"),
    "plan": lambda: ff.plan(prevalence=0.2, expect={"recall": 0.9}, require="recall>=0.8"),
    "pool": lambda: ff.pool(ROWS, **TRUE, score=["旧法", "検査値"], by="age:q3"),
    "inverted": lambda: ff.evaluate(ROWS, **TRUE, score="検査値", lower="検査値", where="age<15"),
}
MODELS = {
    "model": lambda: ff.evaluate(ROWS, **TRUE, prob="risk", threshold=0.3),
    "models": lambda: ff.compare(ROWS, **TRUE, prob=["risk", "rival"]),
    "calibration": lambda: ff.calibrate(ROWS, **TRUE, prob="rival"),
    "labels": lambda: ff.evaluate(truth=np.c_[TRUTH, ROW % 3 > 0], prob=dict.fromkeys("abc", np.c_[PROB, NOISY])),
    "monitor": lambda: ff.monitor(ROWS, **TRUE, prob="risk", time="day:month", since="2025-06-01"),
    "slices": lambda: ff.find_slices(ROWS, **TRUE, prob="risk", features=["age", "性別"], worst=2),
}


class Paper(NamedTuple):
    paragraphs: list[str]
    tables: list[list[list[str]]]
    figures: list[str]
    box: list[str]

    @property
    def text(self):
        return "\n".join([*self.paragraphs, *(cell for table in self.tables for row in table for cell in row)])

    def column(self, header):
        """The table whose first column has this header, by its rows' names."""
        return next({row[0]: row[1:] for row in table[1:]} for table in self.tables if table[0][0] == header)


@functools.cache
def _any_picture():
    return picture(flow_chart(TESTS["table"]()._outcome, False), "png", Locale())


def paper_of(result, lang="en", drawn=False, **options):
    """Drawing takes most of the time, so one picture stands for all unless the figures are `drawn`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word, "picture", picture if drawn else lambda *_: _any_picture())
        file = docx.Document(io.BytesIO(as_file(result, "docx", Locale(lang, True, "clinical"), **options)))
    return Paper(
        [it.text for it in file.paragraphs],
        [[[cell.text.replace("\n", " ") for cell in row.cells] for row in it.rows] for it in file.tables],
        [it.text for it in file.paragraphs if it.style.name == "Caption" and re.match("Figure|図", it.text)],
        [it.text for it in file.paragraphs if it.style.name == "Box"],
    )


@functools.cache
def result_of(name):
    return (TESTS | MODELS)[name]()


@functools.cache
def text_of(name, lang):
    return paper_of(result_of(name), lang).text


def test_a_test_has_its_flow_its_table_its_accuracy_and_its_curve():
    counts = {"truth": [1, 1, 0, 0], "score": {"marker": [2, 1, 2, 1]}, "count": [26, 15, 14, 58]}
    paper = paper_of(ff.evaluate(**counts, threshold=2))
    assert paper.figures == ["Figure 1. Flow of participants.", "Figure 2. ROC curve."]
    assert paper.column("Index test") == {
        "Positive": ["26", "14", "40"],
        "Negative": ["15", "58", "73"],
        "Total": ["41", "72", "113"],
    }
    measures = paper.column("Measure")
    assert " ".join(name.split()[-1] for name in measures) == "Sensitivity Specificity PPV NPV (LR+) (LR−) AUC"
    assert measures["Sensitivity"] == ["63.4% (26/41; 48.1 to 76.4)"] and len(paper.tables) == 2
    assert "this cut-off was specified" in paper.text and "Wilson 1927" in paper.text


def test_a_prediction_model_has_discrimination_calibration_and_net_benefit():
    paper = paper_of(ff.evaluate(ROWS, **TRUE, prob="risk"))
    figures = ["Flow", "ROC", "Calibration plot", "Decision curve", "Distribution"]
    assert [name in caption for name, caption in zip(figures, paper.figures, strict=True)] == [True] * 5
    assert [name.split()[-1] for name in paper.column("Measure")] == ["AUC", "(O/E)", "intercept", "slope"]
    # Nobody chose the default threshold, so nothing is reported at it.
    assert "Sensitivity" not in paper.text and "default" not in paper.text
    for risk, (model, everyone) in paper.column("Threshold probability").items():
        odds, flagged = (share := float(risk[:-1]) / 100) / (1 - share), share <= PROB
        for shown, flags in ((model, flagged), (everyone, True)):
            benefit = np.mean(flags & TRUTH) - odds * np.mean(flags & ~TRUTH)
            assert float(shown.replace("−", "-")) == pytest.approx(benefit, abs=5.1e-4)


@pytest.mark.parametrize("design", [{}, {"cluster": "age", "sample_weight": "rival", "prevalence": 0.1}])
def test_net_benefit_at_the_threshold_has_the_interval_that_asking_for_it_gives(design):
    options = {**TRUE, "prob": "risk", **design}
    asked = paper_of(ff.evaluate(ROWS, **options, metrics=["net_benefit@risk=0.3"])).column("Threshold probability")
    assert paper_of(ff.evaluate(ROWS, **options, threshold=0.3)).column("Threshold probability") == asked
    assert " to " in asked["30%"][0]


def test_a_model_without_a_threshold_has_no_sensitivity_beside_one_that_has():
    paper = paper_of(ff.evaluate(ROWS, **TRUE, prob=["risk", "rival"], threshold={"rival": 0.3}))
    lacking, given = paper.column("Measure")["Sensitivity"]
    assert not lacking and given and paper.text.count("Sensitivity") == 1


def test_calibration_says_that_it_ignores_an_assumed_prevalence():
    assert "not at the assumed" in paper_of(ff.evaluate(ROWS, **TRUE, prob="risk", prevalence=0.02)).text


def test_compared_models_have_their_calibration_too():
    assert len(paper_of(result_of("models")).column("Measure")["Calibration slope"]) == 2


def wilson(share, n, z=1.959964):
    middle, margin = share + z**2 / (2 * n), z * (share * (1 - share) / n + z**2 / (4 * n**2)) ** 0.5
    return np.array([middle - margin, middle + margin]) / (1 + z**2 / n)


def test_a_chosen_cut_off_has_intervals_that_hold_those_of_the_seen_and_of_the_corrected_rate():
    choice = ff.choose_threshold(truth=TRUTH, score=NOISY, resamples=50)
    paper, found = paper_of(choice), choice.to_dict()
    for label, name, n in (("Sensitivity", "recall", TRUTH.sum()), ("Specificity", "specificity", (~TRUTH).sum())):
        seen, expected = found["apparent"][name], found["expected"][name]
        low, high = 100 * wilson(expected, n)[0], 100 * wilson(seen, n)[1]
        cells = [f"{seen:.1%} ({round(seen * n)}/{n})", f"{expected:.1%} ({low:.1f} to {high:.1f})"]
        assert expected < seen and paper.column("Measure")[label] == cells
    assert all(" to " in "".join(cells) for cells in paper.column("Measure").values())
    assert "Noma" in paper.text and "was specified" not in paper.text and len(paper.figures) == 2


def test_a_cut_off_without_false_positives_gets_a_finite_corrected_ratio():
    choice = ff.choose_threshold(truth=[0] * 20 + [1, 0, 0] + [1] * 20, score=range(43), cost_fp=1, cost_fn=1)
    measures = paper_of(choice).column("Measure")
    seen, corrected = measures["Positive likelihood ratio (LR+)"]
    assert seen.startswith("∞") and re.fullmatch(r"[\d.]+ \([\d.]+ to ∞\)", corrected)


def test_without_the_correction_a_paper_says_that_its_intervals_flatter():
    paper = paper_of(result_of("two values"))
    assert "intervals are optimistic" in paper.text and " to " in paper.column("Measure")["Sensitivity"][0]


def test_a_number_gets_the_minus_sign_and_a_name_keeps_its_hyphen_and_its_style():
    name = "β-2 インターロイキン-6 です"
    text = paper_of(ff.evaluate(truth=TRUTH, score={name: PROB - 1}, threshold=-0.5, zones=[-0.7]), "ja").text
    assert text.count(name) == text.count("β") > 3 and "≥−0.5" in text and "−0.7未満" in text


def test_subgroups_have_forest_plots_of_sensitivity_and_specificity():
    paper = paper_of(result_of("test"))
    assert [caption.split(". ")[1] for caption in paper.figures[2:]] == ["Sensitivity by 性別", "Specificity by 性別"]
    assert list(paper.column("性別")) == ["女", "男", "P for heterogeneity"] and len(paper.column("Zone")) == 3


def test_zones_are_defined_in_the_methods_and_told_in_the_results():
    text, grey = text_of("test", "en"), (ROWS["検査値"] >= 10) & (ROWS["検査値"] < 60)
    assert "3 zones: under 10, 10 to under 60 and 60 or more" in text
    assert f"10 to under 60 occurred in {grey.sum()} observations ({grey.mean():.1%})" in text


def test_deciles_set_the_predicted_risk_beside_the_observed_one():
    paper = paper_of(ff.evaluate(ROWS, **TRUE, prob="risk", zones="q10", by="性別"))
    assert "at their quantiles into 10 zones" in paper.text and "heterogeneity was not tested" in paper.text
    assert [row[1] for row in paper.column("Zone").values()] == [
        f"{it.mean():.1%}" for it in np.split(np.sort(PROB), 10)
    ]


def test_named_metrics_and_all_add_to_it():
    assert "F1" in paper_of(ff.evaluate(ROWS, **TRUE, score="検査値", threshold=40, metrics=["f1"])).column("Measure")
    assert "Jaccard" in paper_of(result_of("table"), all=True).text


def test_a_caption_says_when_an_axis_is_logarithmic():
    risk = np.random.default_rng(0).lognormal(-5, 1.2, 20_000).clip(0, 1)
    found = ff.evaluate(truth=np.random.default_rng(1).random(20_000) < risk, prob=risk, metrics=["brier"])
    said = [re.findall(r"(\w+) ax.s \w+ logarithmic", caption) for caption in paper_of(found, drawn=True).figures]
    assert said == [[], [], ["Both"], [], ["horizontal"]]


def test_warnings_are_in_a_box_at_the_end():
    paper = paper_of(result_of("inverted"))
    assert paper.paragraphs[-len(paper.box) :] == paper.box and "clearly below" in " ".join(paper.box)
    assert paper.text.count("clearly below") == 1 and not paper_of(result_of("table")).box


def boxes(result):
    ax = draw(flow_chart(result._outcome, False), Figure(), Locale(terms="clinical", paper="test"))
    return [" ".join(text.get_text().split()) for text in ax.texts if text.get_text()]


def test_the_flow_accounts_for_everyone():
    adult = ROWS["age"] >= 18
    kept, flagged = adult & ~np.isnan(ROWS["gappy"]), PROB >= 0.4
    missing = (adult & ~kept).sum()
    found = boxes(ff.evaluate(ROWS, **TRUE, score="gappy", threshold=0.4, where="age>=18", drop_missing=True))
    assert found[:5] == [
        "Assessed for eligibility (n = 300)",
        "Excluded (n = 40) Criteria not met: 40",
        "Eligible (n = 260)",
        f"Excluded (n = {missing}) No value of gappy: {missing}",
        f"Analysed (n = {kept.sum()})",
    ]
    parts = [kept & result & truth for result in (flagged, ~flagged) for truth in (True, TRUTH, ~TRUTH)]
    assert [int(re.search(r"\d+", box)[0]) for box in found[5:]] == [part.sum() for part in parts]


def test_the_flow_is_among_the_files_of_figures():
    assert list(as_figures(result_of("table"), "svg", Locale(terms="clinical"))) == ["flow.svg", "confusion.svg"]


def test_the_flow_shows_who_was_not_verified():
    found = ff.evaluate(truth=np.where(ROW % 3, np.nan, TRUTH), prob=PROB, partial_truth=True, metrics=["recall"])
    assert {"Verified (n = 100)", "Not verified (n = 200)"} < set(boxes(found))


@pytest.mark.parametrize("lang", ["en", "ja"])
@pytest.mark.parametrize("name", TESTS | MODELS)
def test_no_analysis_leaves_a_flag_code_or_teaching_in_its_paper(name, lang):
    text = text_of(name, lang)
    assert re.findall(r"--\w|fourfold [a-z]|import |SQL|Python|JSON|np\.", text) == []
    assert re.findall(r"Trivial|How to read|モデルなし|is better|ほど良い|(?<![\w.])-\d", text) == []


@pytest.mark.parametrize("name", TESTS | MODELS)
def test_japanese_is_in_the_plain_style_without_stray_spaces(name):
    text = text_of(name, "ja")
    assert re.findall(r".{5}(?:です[。が]|ます|ました|ません|ください|F値)", text) == []
    assert re.findall(r".?[、-ヿ一-鿿（）] .|. [、-ヿ一-鿿（）].?", re.sub(r"\*\d+ ", "", text)) == []
    assert re.findall(".{0,5}(?:(?<!効果)モデル|実際|正解).{0,5}", text) == [] or name in MODELS


def test_a_difference_that_could_be_chance_is_no_significant_difference():
    found = ff.compare(truth=TRUTH, pred={"a": PROB > 0.5, "b": PROB > 0.505})
    assert "有意差なし" in paper_of(found, "ja").text and "判断できない" not in paper_of(found, "ja").text


def test_a_difference_that_was_not_tested_gets_no_conclusion():
    found = ff.compare(ROWS, **TRUE, prob=["risk", "rival"], metrics=["aic"], k=2)
    assert "No significant difference" not in paper_of(found).text and "Conclusion" in paper_of(found).text
