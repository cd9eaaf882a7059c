"""Each option that prepares data gives the result of the same data prepared in pandas."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.blocks import blocks_of
from support.command import as_json, printed, refused
from support.engines import differences

import fourfold as ff

GRADES = ["None", "Mild", "Moderate", "Severe"]
METRICS = {"metrics": ["roc_auc", "recall", "specificity"]}


def study(seed, n=120):
    random = np.random.default_rng(seed)
    stage = random.integers(1, 5, n)
    level = stage + random.normal(0, 1, n)
    p = (1 / (1 + np.exp(2.5 - level))).round(2)
    return pd.DataFrame(
        {
            "stage": stage,
            "y": stage >= 3,
            "albumin": (5 - level / 2).round(1),
            "grade": np.take(GRADES, np.clip(level - 0.5, 0, 3).astype(int)),
            "test": np.select([level > 3, level > 2.4], ["+", "?"], "-"),
            "p": p,
            "label": np.where(p > 0.5, "LABEL_1", "LABEL_0"),
            "confidence": np.maximum(p, 1 - p).round(2),
            "coded": np.where(random.random(n) < 0.1, -999, p),
            "worded": np.where(random.random(n) < 0.1, "pending", p.astype(str)),
        }
    )


def cases(rows):
    """For each case its options, and those that give the same numbers on columns that pandas prepared."""
    rank, drop = rows.grade.map(GRADES.index), {"drop_missing": True}
    return {
        "several labels": (
            {"truth": "stage", "pos_label": [3, 4], "neg_label": [1, 2], "prob": "p"},
            {"prob": rows.p},
        ),
        "only the negative label": ({"truth": "y", "neg_label": True, "prob": "p"}, {"truth": ~rows.y, "prob": rows.p}),
        "predictions in the truth's several labels": (
            {"truth": "stage", "pos_label": [3, 4], "neg_label": [1, 2], "pred": "stage"},
            {"pred": rows.y},
        ),
        "several predicted labels": (
            {"pred": "test", "pred_pos_label": ["+", "?"], "pred_neg_label": "-"},
            {"pred": rows.test != "-"},
        ),
        "a missing label": (
            {"pred": "test", "pred_pos_label": "+", "missing": "?", **drop},
            {"pred": rows.test.map({"+": 1, "-": 0}), **drop},
        ),
        "a missing code": (
            {"prob": "coded", "missing": "-999", **drop},
            {"prob": rows.coded.replace(-999, None), **drop},
        ),
        "a missing word among numbers": (
            {"prob": "worded", "missing": "pending", **drop},
            {"prob": pd.to_numeric(rows.worded, errors="coerce"), **drop},
        ),
        "a falling marker": (
            {"score": "albumin", "lower": "albumin", "threshold": 3.7, **METRICS},
            {"score": -rows.albumin, "threshold": -3.7, **METRICS},
        ),
        "grades": ({"score": "grade", "order": GRADES, "threshold": "Moderate"}, {"score": rank, "threshold": 2}),
        "falling grades": (
            {"score": "grade", "order": GRADES[::-1], "lower": "grade", "threshold": "Mild"},
            {"score": rank, "threshold": 1},
        ),
        "grades that are numbers": (
            {"score": "stage", "order": [2, 1, 4, 3], "threshold": 1},
            {"score": rows.stage.map({2: 0, 1: 1, 4: 2, 3: 3}), "threshold": 1},
        ),
        "grades beside a marker": (
            {"score": ["grade", "p"], "order": GRADES, "threshold": {"grade": "Mild", "p": 0.4}},
            {"score": {"grade": rank, "p": rows.p}, "threshold": {"grade": 1, "p": 0.4}},
        ),
        "the probability of the predicted class": (
            {"prob": "confidence", "prob_of": "label", "pred_pos_label": "LABEL_1", "threshold": 0.2},
            {"prob": rows.p, "threshold": 0.2},
        ),
    }


def numbers(result):
    found = result.to_dict()
    counts = [found["data"][key] for key in ("n", "positives", "dropped")]
    return [counts, *([model["confusion"], model["metrics"]] for model in found["models"].values())]


def message(function, *args, **options):
    with pytest.raises(ff.InputError) as caught:
        function(*args, **options)
    return str(caught.value)


@pytest.fixture
def csv(tmp_path):
    def write(text):
        (tmp_path / "rows.csv").write_text(text if isinstance(text, str) else text.to_csv(index=False), "utf-8")
        return tmp_path / "rows.csv"

    return write


@pytest.mark.parametrize("seed, case", list(enumerate(cases(study(0)))))
def test_an_option_gives_the_result_of_data_prepared_in_pandas(seed, case, csv):
    rows = study(seed)
    options, plain = ({"truth": "y"} | each for each in cases(rows)[case])
    expected = numbers(ff.evaluate(rows, **plain))
    assert differences(numbers(ff.evaluate(rows, **options)), expected) == []
    assert differences(numbers(ff.evaluate(pl.from_pandas(rows), **options)), expected) == []
    assert differences(numbers(ff.evaluate(csv(rows), **options)), expected) == []
    with blocks_of(50):
        assert differences(numbers(ff.evaluate(csv(rows), engine="duckdb", **options)), expected) == []


@pytest.mark.parametrize("case", ["a falling marker", "falling grades"])
def test_a_gate_takes_its_threshold_in_the_users_units(case):
    rows = study(1)
    found, expected = (
        ff.gate(rows, truth="y", require="recall>=0.5", **{key: each[key] for key in each if key != "metrics"})
        for each in cases(rows)[case]
    )
    bounds = [
        [check[key] for key in ("value", "low", "high")] for it in (found, expected) for check in it.to_dict()["checks"]
    ]
    assert bounds[0] == bounds[1]


@pytest.mark.parametrize(
    "column, flags", [("albumin", ["--lower", "albumin"]), ("grade", ["--order", ",".join(GRADES)])]
)
def test_a_chosen_threshold_given_back_makes_the_same_table(csv, column, flags):
    columns = (csv(study(2)), "--truth", "y", "--score", column, *flags)
    choice = as_json("threshold", *columns, "--resamples", 0)
    assert choice["threshold"] in set(study(2)[column])
    model = as_json("report", *columns, "--threshold", choice["threshold"])["models"][column]
    assert (model["threshold"], model["confusion"]) == (choice["threshold"], choice["confusion"])
    shown = printed("threshold", *columns, "--resamples", 0).partition("--threshold")[2].split()[0]
    assert as_json("report", *columns, "--threshold", shown)["models"][column]["confusion"] == choice["confusion"]


def test_several_positive_labels_are_a_list_in_json_and_one_is_not():
    rows = {"truth": [1, 2, 3, 3], "score": [1, 2, 3, 4]}
    assert ff.evaluate(**rows, pos_label=[2, 3], neg_label=1).to_dict()["data"]["pos_label"] == [2, 3]
    assert ff.evaluate(**rows, pos_label=[3], neg_label=(1, 2)).to_dict()["data"]["pos_label"] == 3


def test_a_tuple_that_is_a_label_stays_one():
    truth = pd.Series([("a", 1), ("a", 1), ("b", 2)])
    assert ff.evaluate(truth=truth, pos_label=("a", 1), score=[3, 2, 1]).to_dict()["data"]["positives"] == 2


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"truth": "stage", "pos_label": [3, 4], "neg_label": 1}, "neither positive nor negative: 2 ("),
        ({"truth": "stage", "pos_label": [3, 4], "neg_label": [1, 2, 3]}, "on both sides"),
        ({"truth": "stage", "pos_label": []}, "not a label"),
        (
            {"truth": "label", "pos_label": "LABEL_1", "neg_label": "LABEL_2"},
            "neither positive nor negative: 'LABEL_0'",
        ),
        ({"pred": "test", "pred_pos_label": "+"}, "pred_neg_label"),
        ({"pred_neg_label": "-"}, "applies to predicted labels"),
        ({"score": "grade"}, "grades with order"),
        ({"score": "grade", "order": GRADES[1:]}, "not among the grades 'Mild', 'Moderate', 'Severe': 'None'"),
        ({"score": "grade", "order": [*GRADES, "Mild"]}, "lists a grade twice"),
        ({"score": "grade", "order": "Mild"}, "at least two grades"),
        ({"score": "grade", "order": GRADES, "threshold": {"grade": 2}}, "none of the grades"),
        ({"score": "albumin", "order": GRADES}, "applies to no score"),
        ({"threshold": "Mild"}, "is not a number"),
        ({"order": GRADES}, "order applies to models given as score"),
        ({"lower": "p"}, "lower applies to models given as score"),
        ({"score": "albumin", "lower": "albumen"}, "These are: albumin"),
        ({"prob_of": "label"}, "with pred_pos_label."),
        ({"prob": [1.00001, *[0.5] * 119]}, "looks like rounding"),
        ({"prob": [1.00001, 3, *[0.5] * 118]}, "logits"),
        ({"score": {"m": np.full(120, 2**63, np.uint64)}, "lower": "m"}, "too large for lower"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, cause):
    assert cause in message(ff.evaluate, study(0), **{"truth": "y", "prob": "p"} | options)


def test_flags_that_could_be_stages_are_not_guessed():
    rows = {"truth": [0, 1, 2, 2], "pred": [0, 0, 1, 1], "neg_label": [0, 1], "pos_label": 2}
    assert "pred_pos_label=1" in message(ff.evaluate, **rows)
    assert ff.evaluate(**rows, pred_pos_label=1).metric("recall").value == 1
    assert ff.evaluate(**rows | {"neg_label": 0, "pos_label": [1, 2]}).metric("recall").value == pytest.approx(2 / 3)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool])
def test_lower_does_not_overflow_small_integers(dtype):
    score = np.array([0, 1] if dtype is bool else [np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    assert ff.evaluate(truth=[1, 0], score=score, lower="model").metric("roc_auc").value == 1


def test_a_missing_code_takes_no_row_for_its_count():
    data = ff.evaluate(truth=[1, 0, 9], pred=[1, 0, 1], count=[9, 2, 1], missing=9, drop_missing=True).to_dict()["data"]
    assert (data["n"], data["dropped"]) == (11, 1)


def test_a_label_that_is_placed_in_one_column_can_be_missing_in_another():
    options = {"pred_pos_label": ["+", "?"], "pred_neg_label": "-", "missing": "?", "drop_missing": True}
    found = ff.evaluate(truth=["ill", "well", "?"], pos_label="ill", pred=["?", "-", "+"], **options)
    assert (found.to_dict()["data"]["missing"], found.metric("recall").value) == ({"truth": 1, "model": 0}, 1)


@pytest.mark.parametrize("one, zero", [("1.000000000000000000e+00", "0.000000000000000000e+00"), ("1,00", ",00")])
def test_a_number_is_one_label_in_any_notation(csv, one, zero):
    path = csv(f"y;t\n{one};1\n1;{one}\n{zero};0\n0;{one}\n")
    assert ff.evaluate(path, truth="y", pred="t").to_dict()["models"]["t"]["confusion"] == {
        "tp": 2,
        "fp": 1,
        "fn": 0,
        "tn": 1,
    }


@pytest.mark.parametrize(
    "labels, flags, n, positives",
    [
        ("1 0 NA", [], 2, 1),
        ("1 1 NA", [], 2, 2),
        ("1 0 .", [], 2, 1),
        ("1 0 nan", [], 2, 1),
        ("TRUE FALSE NA", [], 2, 1),
        ("yes no NA", ["--positive", "yes"], 2, 1),
        ("yes yes NA", ["--positive", "yes", "--negative", "NA"], 3, 2),
        ("yes yes NA", ["--positive", "yes", "--missing", "NA"], 2, 2),
        ("EU EU NA", ["--positive", "NA"], 3, 1),
        ("1 1 NA", ["--negative", "NA"], 3, 2),
    ],
)
def test_na_is_missing_unless_it_is_named_as_a_label(csv, labels, flags, n, positives):
    path = csv("y,s\n" + "".join(f"{label},1\n" for label in labels.split()))
    data = as_json("report", path, "--truth", "y", "--score", "s", "--drop-missing", *flags)["data"]
    assert (data["n"], data["positives"], data["missing"]["y"]) == (n, positives, 3 - n)


def test_na_beside_one_text_label_is_refused_with_both_ways_out(csv):
    path = csv("y,t,u\nyes,1,pos\nNA,0,NA\n")
    columns = ("report", path, "--truth", "y", "--positive", "yes")
    assert "--negative NA or --missing NA" in refused(*columns, "--pred", "t")
    assert "--pred-negative NA or" in refused("report", path, "--truth", "t", "--pred", "u", "--pred-positive", "pos")


def ordered_columns(grades, codes):
    values = [None if code < 0 else grades[code] for code in codes]
    arrow = pa.DictionaryArray.from_arrays(pa.array(codes, mask=np.less(codes, 0)), grades, ordered=True)
    yield pd.Series(pd.Categorical.from_codes(codes, grades, ordered=True))
    yield pd.Categorical.from_codes(codes, grades, ordered=True)
    yield from (arrow, pa.chunked_array([arrow[:2], arrow[2:]]), pd.Series(pd.arrays.ArrowExtensionArray(arrow)))
    if isinstance(grades[0], str):
        yield pl.Series(values, dtype=pl.Enum(grades))


@pytest.mark.parametrize("grades", [[3, 2, 1], ["low", "medium", "high"]])
def test_a_declared_order_ranks_the_scores_and_gives_the_threshold(grades):
    truth, codes = [0, 1, 0, 1, 0, 1, 1], [0, 2, 0, 1, 1, 2, -1]
    for score in ordered_columns(grades, codes):
        found = ff.evaluate(truth=truth, score=score, threshold=grades[1], drop_missing=True, **METRICS)
        model = found.to_dict()["models"]["model"]
        assert (model["threshold"], model["confusion"]) == (grades[1], {"tp": 3, "fp": 1, "fn": 0, "tn": 2})
        assert found.metric("roc_auc").value == pytest.approx(8.5 / 9)
        assert ff.specificity(truth[:6], score[:6], threshold=grades[2]) == 1


def test_rising_numeric_categories_keep_a_threshold_between_them():
    assert ff.recall([1, 1], pd.Categorical([1, 3], ordered=True), threshold=2.5) == 0.5


def test_an_accumulator_refuses_an_order_that_it_would_lose():
    assert "codes" in message(ff.Accumulator("score").update, [1, 0], pd.Categorical([1, 2], [2, 1], ordered=True))


def test_string_views_are_labels():
    views = pa.array(["sick", "well", None], pa.string_view())
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 1, None]), views[:2])
    for truth in (views, coded, pd.Series(pd.arrays.ArrowExtensionArray(views))):
        found = ff.evaluate(truth=truth, pos_label="sick", score=[2, 1, 3], drop_missing=True)
        assert found.metric("roc_auc").value == 1


def test_an_array_like_may_have_iloc_and_no_index():
    class Column:
        iloc = None

        def __array__(self, dtype=None, copy=None):
            return np.array([1, 0])

    assert ff.roc_auc(Column(), Column()) == 1


def test_every_row_is_accounted_for_in_json_and_in_words(csv):
    path = csv("y,p,w,site\n1,0.9,1,a\n0,0.2,1,\n,0.5,1,a\n,,1,a\n1,0.4,0,b\n")
    columns = ("report", path, "--truth", "y", "--prob", "p", "--weight", "w", "--by", "site", "--drop-missing")
    data = as_json(*columns)["data"]
    assert (data["read"], data["excluded"], data["zero_weight"], data["dropped"], data["n"]) == (5, 0, 1, 2, 2)
    assert data["missing"] == {"y": 2, "p": 1, "w": 0, "site": 1}
    assert (
        "5 rows were read. 1 had a weight or count of zero. Missing values: 2 in y, 1 in p, 1 in site. "
        "2 rows were dropped, and 2 analysed."
    ) in " ".join(printed(*columns).split())


def test_a_join_that_lost_no_row_needs_no_account():
    rows, scores = {"case": ["a", "b"], "y": [1, 0]}, {"case": ["b", "a"], "p": [0.1, 0.9]}
    assert "partner" not in str(ff.evaluate(rows, join={"new": scores}, id="case", truth="y", prob="p"))


@pytest.mark.parametrize("threshold", [">=10", "g=>=10"])
def test_a_grade_with_an_equals_sign_can_be_the_threshold(csv, threshold):
    columns = (csv("y,g\n1,>=10\n1,5-9\n0,<5\n"), "--truth", "y", "--score", "g", "--order", "<5,5-9,>=10")
    model = as_json("report", *columns, "--threshold", threshold)["models"]["g"]
    assert (model["threshold"], model["confusion"]["tp"]) == (">=10", 1)


def test_the_intervals_of_pandas_cut_are_grades():
    score = pd.cut([1, 5, 9], [0, 3, 6, 10])
    found = ff.evaluate(truth=[0, 1, 1], score=score, threshold="(3, 6]")
    assert (found.to_dict()["models"]["model"]["threshold"], found.metric("recall").value) == ("(3, 6]", 1)


@pytest.mark.parametrize("analysis, options", [(ff.choose_threshold, {"resamples": 0}), (ff.calibrate, {})])
def test_an_options_of_probabilities_takes_the_labels_of_the_predicted_class(analysis, options):
    found, expected = (
        analysis(study(3), truth="y", **options, **columns).to_metrics()
        for columns in ({"prob": {"p": "confidence"}, "prob_of": "label", "pred_pos_label": "LABEL_1"}, {"prob": "p"})
    )
    assert found == pytest.approx(expected)


def test_no_threshold_is_stated_for_the_confidence_of_the_predicted_class_itself():
    rows = {"y": [1, 1, 0, 1, 0, 0], "label": [1, 1, 1, 0, 0, 0], "sure": [0.9, 0.8, 0.6, 0.7, 0.8, 0.9]}
    options = {"truth": "y", "prob": "sure", "prob_of": "label"}
    legend = "P(positive) is sure where the positive class was predicted, and 1 minus sure elsewhere."
    choice = ff.choose_threshold(rows, **options, require="recall>=1", confidence=None, resamples=0)
    assert choice.to_dict()["summary"][:2] == ["Call a row positive when P(positive) from sure >= 0.3", legend]
    report = ff.evaluate(rows, **options, metrics="recall@fpr=0.5")
    for result in (report, ff.find_slices(rows | {"site": list("AABBAB")}, **options, worst=1)):
        text = " ".join(str(result).split())
        assert "P(positive) from sure" in text and legend in text
    assert "P(positive)" not in str(ff.evaluate(rows, truth="y", prob="sure", metrics="recall@fpr=0.5"))


def test_text_in_an_excluded_row_does_not_keep_a_column_from_being_cut():
    table = {"y": [1, 0, 1, 0, 1], "p": [4, 1, 3, 2, 5], "age": [70, 80, 20, 30, "unknown"]}
    found = ff.evaluate(table, truth="y", score="p", by="age:65", where="p<5").to_dict()
    assert list(found["segments"]["age:65"]) == ["<65", ">=65"]
