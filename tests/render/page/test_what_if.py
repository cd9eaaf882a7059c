"""What a page answers in Chromium, against the library and against counting the rows."""

import json
import re

import numpy as np
import pytest
from support.evaluations import AWKWARD, awkward, sample

import fourfold as ff
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.threshold import Cells
from fourfold.render import charts
from fourfold.render.document import Document, Explorer, walk
from fourfold.render.page import write_page
from fourfold.results import numbers
from fourfold.wording import Locale

TRUTH, PROB, NOISY = sample(5000)
WARD = np.select([np.arange(5000) < 4, np.arange(5000) < 64, np.arange(5000) % 2 == 0], ["four", "sixty", "a"], "b")
CELLS = ("tp", "fp", "fn", "tn")
METRICS = ("recall", "specificity", "precision", "npv", "accuracy", "balanced_accuracy", "f1", "mcc")


def explorer(result, locale=None, figures=()):
    """A page without the rest of the report, whose figures take time."""
    blocks = [block for block in walk(result._document(full=True).blocks) if isinstance(block, Explorer)]
    blocks += charts.possible(result._outcome, figures)
    return write_page(Document("What if", blocks=blocks), locale or Locale())


@pytest.fixture
def ask(visit, tmp_path):
    """Opens the explorer of an evaluation, and returns a function that fills in fields and reads the answer."""

    def open_explorer(*data, locale=None, figures=(), **options):
        path = tmp_path / "page.html"
        path.write_bytes(explorer(ff.evaluate(*data, interval="none", **options), locale, figures))
        page = visit(path)

        def answer(segment=None, **fields):
            if segment is not None:
                page.select_option("[name=segment]", label=segment)
            for name, text in fields.items():
                page.fill(f".question [name={name}]", text)
            texts = "all => all.map(e => [e.dataset.shows ?? 'reply', e.textContent])"
            return dict(page.eval_on_selector_all(".panel:not(.unchosen) [data-shows], .reply", texts))

        answer.page = page
        return answer

    return open_explorer


def counted(flagged, chosen=True, weight=1, truth=TRUTH):
    cells = truth & flagged, ~truth & flagged, truth & ~flagged, ~truth & ~flagged
    return {name: float((weight * (cell & chosen)).sum()) for name, cell in zip(CELLS, cells, strict=True)}


def assert_shows(answer, cells):
    table = Cells(**cells)
    assert [answer[cell] for cell in CELLS] == [numbers.count(cells[cell]) for cell in CELLS]
    assert [answer[name] for name in METRICS] == [numbers.number(CATALOGUE[name].of_table(table)) for name in METRICS]


def test_a_threshold_a_segment_two_costs_and_a_prevalence_give_the_table_its_metrics_and_its_cost(ask):
    answer = ask(truth=TRUTH, prob=PROB, by={"ward": WARD})
    assert_shows(answer(), counted(PROB >= 0.5))
    for typed in ("0.37", "37%", "０．３７", "０。３７", " ３７ ％", "0,37", ".37", "3.7e-1"):
        found = answer(threshold=typed)
        assert (found["threshold"], found["reply"]) == ("0.37", "")
    assert_shows(found, counted(PROB >= 0.37))

    cells = counted(PROB >= 0.37, WARD == "a")
    found = answer(segment="a", fp="２", fn="¥1,500")
    assert_shows(found, cells)
    assert found["segment"] == "ward: a" and found["reply"] == ""
    assert found["cost"] == numbers.number((2 * cells["fp"] + 1500 * cells["fn"]) / (WARD == "a").sum())

    recall, fpr = cells["tp"] / (cells["tp"] + cells["fn"]), cells["fp"] / (cells["fp"] + cells["tn"])
    shares = 0.02 * recall, 0.98 * fpr, 0.02 * (1 - recall), 0.98 * (1 - fpr)
    found = answer(prevalence="2%")
    assert_shows(found, {cell: share * (WARD == "a").sum() for cell, share in zip(CELLS, shares, strict=True)})
    in_ward = ff.evaluate(truth=TRUTH[WARD == "a"], prob=PROB[WARD == "a"], threshold=0.37, prevalence=0.02)
    assert found["precision"] == numbers.number(in_ward.metric("precision_at_prevalence").value)
    assert found["cost"] == numbers.number(2 * shares[1] + 1500 * shares[2]) and "2.0%" in found["caveats"]

    answer.page.get_by_role("button", name="Reset").click()
    assert_shows(answer(), counted(PROB >= 0.5))
    assert not answer.page.locator(".cost").is_visible()


def test_the_cost_opens_as_the_report_gives_it_at_the_reports_prevalence(ask):
    options = {"truth": TRUTH, "prob": PROB, "cost_fp": 1, "cost_fn": 5, "prevalence": 0.02}
    found = ask(**options)()
    assert_shows(found, counted(PROB >= 0.5))
    assert found["cost"] == numbers.number(ff.evaluate(**options).metric("cost").value) and "2.0%" in found["bill"]


def test_a_cost_for_each_row_cannot_be_followed_and_the_page_says_so(ask):
    answer = ask({"y": TRUTH, "p": PROB, "loss": NOISY}, truth="y", prob="p", cost_fp=1, cost_fn="loss")
    assert answer()["reply"] == "" and answer.page.get_by_text("differs from row to row").is_visible()


def test_a_segment_is_small_only_for_the_label_that_is_rare_in_it(ask):
    data = {
        "common": TRUTH,
        "rare": TRUTH & (np.arange(5000) % 99 == 0),
        "p_common": PROB,
        "p_rare": PROB,
        "ward": WARD,
    }
    answer = ask(data, truth=["common", "rare"], prob="p_{}", by="ward")
    for column, is_small in (("p_common", False), ("p_rare", True)):
        answer.page.get_by_label(column, exact=True).check()
        assert ("little data" in answer(segment="a")["caveats"]) == is_small


def test_a_value_between_two_stops_is_moved_to_the_nearer_and_the_page_says_so(ask):
    answer = ask(truth=TRUTH, score=100 * PROB, sample_weight=NOISY, by={"ward": WARD})
    for segment, chosen in (("All rows", True), ("b", WARD == "b"), ("sixty", WARD == "sixty")):
        found = answer(segment, threshold="41.2345")
        assert f"41.2345, so the threshold was moved to the nearest stop, {found['threshold']}." in found["reply"]
        assert float(found["threshold"]) == pytest.approx(41.2345, abs=9 if segment == "sixty" else 0.3)
        assert_shows(found, counted(float(found["threshold"]) <= 100 * PROB, chosen, NOISY))
    assert "at least 5 rows apart" in found["reply"] and "little data" in found["caveats"]
    for typed in (-7, 20, 1e6):
        found = answer("All rows", threshold=str(typed))
        assert_shows(found, counted(typed <= 100 * PROB, weight=NOISY))
        assert "nearest" not in found["reply"]


@pytest.mark.parametrize("lower", [False, True])
def test_where_every_score_is_a_stop_any_threshold_has_its_exact_table(ask, lower):
    truth, score = TRUTH[:150], (8 * PROB[:150] - 4).astype(np.float32)
    answer = ask(truth=truth, score={"s": score}, threshold=0.7, lower=["s"] * lower)
    for typed in (0.7, 0.7001, -1.2345, float(str(score[3])), float(score[3]), 5, -5):
        found = answer(threshold=str(typed).replace("-", "−"))
        assert_shows(found, counted(score <= typed if lower else score >= typed, truth=truth))
        assert "nearest" not in found["reply"]
    assert "−1.2345 was moved to the stop" in answer(threshold="−1.2345")["reply"]


def test_grades_and_laboratory_limits_are_typed_as_they_are_written(ask):
    grades, rank = np.array(["None", "Mild", "Severe"]), np.digitize(PROB, [0.3, 0.7])
    laboratory = np.where(PROB < 0.1, "<0.1", PROB.round(2).astype(str))
    answer = ask(truth=TRUTH, score={"grade": grades[rank]}, order=grades.tolist(), lower="grade", by={"ward": WARD})
    found = answer("a", threshold="ｍｉｌｄ")
    assert (found["threshold"], found["reply"]) == ("Mild", "")
    assert_shows(found, counted(rank <= 1, WARD == "a"))
    assert "None, Mild, Severe" in answer(threshold="1")["reply"]
    answer = ask(truth=TRUTH, score=laboratory)
    assert_shows(answer(threshold="0.1"), counted(PROB >= 0.1))
    assert [answer(threshold="＜0.1")[part] for part in ("threshold", "tn", "reply")] == ["<0.1", "0", ""]
    assert "nearest" in answer(threshold="0.05")["reply"]


def test_each_of_several_labels_has_its_own_tables(ask):
    other = np.roll(TRUTH, 7)
    answer = ask(truth=np.c_[TRUTH, other], prob=np.c_[PROB, NOISY], by={"ward": WARD})
    for label, truth, prob in (("[0]", TRUTH, PROB), ("[1]", other, NOISY)):
        answer.page.get_by_role("radio", name=label).check()
        assert_shows(answer("b", threshold="0.2"), counted(prob >= 0.2, WARD == "b", truth=truth))


def test_what_cannot_be_used_is_named_with_a_remedy_and_changes_nothing(ask):
    answer = ask(truth=TRUTH, prob=PROB, by={"truth": TRUTH})
    for field, typed, remedy in [
        ("threshold", "high", "such as 0.3"),
        ("threshold", "30", "type 30%"),
        ("prevalence", "2", "type 2%"),
        ("prevalence", "0", "between 0 and 1"),
        ("fp", "-1", "not negative"),
    ]:
        found = answer(**{field: typed})
        assert remedy in found["reply"] and answer.page.get_attribute("[aria-invalid=true]", "name") == field
        assert_shows(found, counted(PROB >= 0.5))
        answer(**{field: ""})
    assert "both costs" in answer(fn="3")["reply"]
    found = answer("True", prevalence="0.1")
    assert "not applied" in found["caveats"] and (found["specificity"], found["tn"]) == ("–", "0")


def test_the_cheapest_threshold_is_the_cheapest_of_all_scores(ask):
    truth, prob = TRUTH[:200], PROB[:200]
    answer = ask(truth=truth, prob=prob)
    answer(fp="1", fn="4")
    answer.page.get_by_role("button", name="cheapest").click()
    tables = [counted(prob >= each, truth=truth) for each in prob]
    assert answer()["cost"] == numbers.number(min(it["fp"] + 4 * it["fn"] for it in tables) / 200)


def test_the_script_has_every_formula_and_writes_numbers_as_the_library_does(ask):
    names = [name for name, it in CATALOGUE.items() if it.needs_threshold and it.reads == "table"]
    table, options = ff.Confusion(tp=31, fp=1250, fn=1, tn=8718), {"beta": 2, "prevalence": 0.01}
    for start in range(0, len(names), 8):
        result = ff.evaluate(table, metrics=names[start : start + 8], **options)
        answer = ask(table, metrics=names[start : start + 8], **options)
        for name in names[start : start + 8]:
            assert answer()[name] == numbers.number(result.metric(name).value)
    rng = np.random.default_rng(0)
    values = [*np.exp(rng.normal(0, 12, 300)), *(1 - np.exp(rng.normal(-9, 3, 100))), *np.arange(-40, 200) / 16, 12.125]
    written = answer.page.evaluate("all => all.map(x => [numberText(x), countText(Math.abs(x))])", values)
    assert [text for text, _ in written] == list(map(numbers.number, values))
    usual = [(text, abs(x)) for (_, text), x in zip(written, values, strict=True) if 10 <= abs(x) < 1e9]
    assert [text for text, _ in usual] == [numbers.count(x) for _, x in usual]


def test_on_awkward_data_the_script_opens_with_the_very_numbers_that_python_wrote(visit, tmp_path):
    truth = np.where((PROB > 0.5) | (np.arange(5000) % 3 == 0), TRUTH, None)
    designs = [
        ff.evaluate(truth=TRUTH[:300], prob=PROB[:300], by=WARD[:300], fold=np.arange(300) % 3, metrics="roc_auc"),
        ff.evaluate(truth=truth, prob=PROB, by=WARD, partial_truth=True, interval="none"),
    ]
    pattern = r'data-shows="(?!cost|bill|caveats|segment)\w+">(.*?)<'
    for result in [*map(awkward, AWKWARD), *designs]:
        (tmp_path / "page.html").write_bytes(written := explorer(result))
        page = visit(tmp_path / "page.html")
        assert re.findall(pattern, page.content()) == re.findall(pattern, written.decode()) != []
        if result._outcome.segments:
            page.select_option("[name=segment]", index=2)
            table = [*next(iter(result._outcome.segments.values())).values()][1].models[0].confusion
            assert page.locator("[data-shows=fn]").first.inner_text() == numbers.count(table.fn)
        page.close()


def test_clinical_terms_give_percentages_in_japanese_too(ask):
    answer = ask(truth=TRUTH, prob=PROB, locale=Locale("ja", terms="clinical"))
    found, recall = answer(threshold="0.30001"), ff.recall(TRUTH, PROB, threshold=0.3)
    assert found["recall"] == f"{100 * recall:.1f}%" and "カットオフ値を最も近い目盛りの 0.3 に" in found["reply"]


def test_the_point_stays_in_the_precision_recall_figure(ask):
    truth = (np.arange(5000) % 20 == 0) | (PROB.max() == PROB)
    answer = ask(truth=truth, prob=PROB, figures=["precision-recall"])
    figure = answer.page.locator("figure svg")
    for fields in ({"threshold": "0.5"}, {"prevalence": "90%"}, {"prevalence": "", "threshold": str(PROB.max())}):
        is_above = float(answer(**fields)["precision"]) > 0.5
        point, frame = figure.locator(".arrow" if is_above else ".cursor"), figure.bounding_box()
        assert point.is_visible() and 0 <= point.bounding_box()["y"] - frame["y"] < frame["height"]
        assert figure.locator(".live > :visible:not(.trace)").count() == 1


def segments_on(result):
    return json.loads(re.search(rb'application/json">(.*?)</script>', explorer(result))[1])["segments"]


@pytest.mark.parametrize("weight", [None, 50 * NOISY[:300]], ids=["plain", "weighted"])
def test_the_stops_of_a_segment_never_single_out_a_few_of_its_rows(weight):
    prob, ward = PROB[:300], WARD[:300]
    result = ff.evaluate(truth=TRUTH[:300], score=prob, by=ward, sample_weight=weight, interval="none")
    found = dict(zip(sorted(set(ward)), segments_on(result), strict=True))
    assert found.pop("four")[0] == [str(prob.min())]
    for name, (thresholds, *_) in found.items():
        flagged = [(prob[ward == name] >= float(each)).sum() for each in thresholds]
        assert len(flagged) > 5 and np.diff([0, *flagged[::-1]]).min() >= 5


def test_a_thousand_weighted_segments_take_a_third_of_the_page_at_most():
    truth, prob, noisy = sample(100_000)
    shop = np.arange(100_000) % 1000
    result = ff.evaluate(truth=truth, prob=prob, by=shop, sample_weight=noisy, metrics="roc_auc", interval="none")
    assert len(explorer(result)) < 700_000 and min(len(each[0]) for each in segments_on(result)) > 5
