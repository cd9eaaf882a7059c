import math
import pickle
from decimal import Decimal

import numpy as np
import pytest
from support.blocks import blocks_of

import fourfold as ff
from fourfold.data.labels import label_key
from fourfold.data.roles import Field, Request
from fourfold.data.validation import validate
from fourfold.io.arrays import from_arrays

SCORE = [0.9, 0.6, 0.7, 0.1]


def refused(function, *args, **options):
    with pytest.raises(ff.InputError) as caught:
        function(*args, **options)
    return str(caught.value)


@pytest.mark.parametrize("yes, no", [(True, False), (1, 0), (1, -1), (1.0, 0.0)])
def test_the_positive_class_is_inferred_for_indicators(yes, no):
    assert ff.roc_auc([yes, yes, no, no], SCORE) == 0.75


@pytest.mark.parametrize("yes, no", [(2, 1), (0, -1), ("true", "false"), ("1", "0"), ("b", "a")])
def test_other_labels_need_a_positive_class_and_are_listed(yes, no):
    message = refused(ff.roc_auc, [yes, yes, no, no], SCORE)
    assert f"{yes!r} (2 rows)" in message and f"{no!r} (2 rows)" in message and "pos_label" in message
    assert ff.roc_auc([yes, yes, no, no], SCORE, pos_label=yes) == 0.75
    assert ff.roc_auc([yes, yes, no, no], SCORE, pos_label=no) == 0.25


@pytest.mark.parametrize("block", [2, 100])
def test_a_third_class_is_refused_with_its_first_row(block):
    with blocks_of(block):
        message = refused(ff.roc_auc, np.array([0, 0, 0, 1, 1, 1, 0, 2]), np.arange(8))
    assert "more than two labels" in message and "2 first occurs at position 7" in message


def test_a_positive_class_that_is_neither_label_is_refused():
    assert "matches no label" in refused(ff.roc_auc, ["a", "a", "b", "b"], SCORE, pos_label="c")


def test_one_class_alone_is_valid():
    assert ff.confusion(["well"] * 2, [1, 0], pos_label="sick") == ff.Confusion(tp=0, fp=1, fn=0, tn=1)
    assert ff.confusion(["sick"] * 2, ["sick", "well"], pos_label="sick") == ff.Confusion(tp=1, fp=0, fn=1, tn=0)
    assert ff.confusion([1, 1], [-1, -1]) == ff.Confusion(tp=0, fp=0, fn=2, tn=0)


@pytest.mark.parametrize(
    "truth, pred, options",
    [
        (["s", "s", "w"], ["s", "w", "w"], {"pos_label": "s"}),
        (["s", "s", "w"], [1, 0, 0], {"pos_label": "s"}),
        (["s", "s", "w"], ["+", "-", "-"], {"pos_label": "s", "pred_pos_label": "+"}),
        ([2, 2, 1], [2, 1, 1], {"pos_label": 2}),
        ([2, 2, 1], [True, False, False], {"pos_label": 2}),
        ([0, 0, 1], [0, 1, 1], {"pos_label": 0}),
        ([1, 1, -1], [1, 0, 0], {}),
        ([1, 1, 0], [0, 1, 1], {"pred_pos_label": 0}),
    ],
)
def test_predicted_labels_are_the_truths_own_or_flags_or_named(truth, pred, options):
    assert ff.confusion(truth, pred, **options) == ff.Confusion(tp=1, fp=0, fn=1, tn=1)


def test_true_means_flagged_even_where_1_is_the_negative_label():
    assert ff.confusion([2, 1], [True, True], pos_label=2) == ff.Confusion(tp=1, fp=1, fn=0, tn=0)
    assert ff.confusion([2, 1], [1, 1], pos_label=2) == ff.Confusion(tp=0, fp=0, fn=1, tn=1)


@pytest.mark.parametrize("truth, pred", [(["s", "w"], ["+", "-"]), (["s", "s"], ["+", "+"]), (["s", "w"], ["s", "x"])])
def test_foreign_predicted_labels_are_never_guessed(truth, pred):
    assert "pred_pos_label" in refused(ff.recall, truth, pred, pos_label="s")


def test_scores_given_as_labels_ask_for_a_threshold():
    assert "threshold" in refused(ff.f1, [1, 1, 0, 0], SCORE)


@pytest.mark.parametrize(
    "one, other", [("Yes", " yes "), ("１", "1.0"), ("TRUE", "1"), ("cafe\u0301", "CAFÉ"), ("0.50", ".5")]
)
def test_spellings_are_one_label_in_files_only(one, other):
    assert label_key(one, True) == label_key(other, True)
    assert label_key(one, False) != label_key(other, False)


def test_long_numeric_identifiers_in_files_stay_distinct():
    assert label_key("9007199254740993", True) != label_key("9007199254740992", True)


@pytest.mark.parametrize(
    "columns, name",
    [
        ({"truth": [1, None, 0, None]}, "truth"),
        ({"truth": [1, math.nan, 0, math.nan]}, "truth"),
        ({"truth": np.ma.array([1, 1, 0, 0], mask=[0, 1, 0, 1])}, "truth"),
        ({"score": [1, math.nan, 0, None]}, "model"),
        ({"score": np.ma.array([1, 1, 0, 0], mask=[0, 1, 0, 1])}, "model"),
        ({"sample_weight": [1, math.nan, 1, math.nan]}, "sample_weight"),
        ({"cluster": ["a", " ", "b", None]}, "cluster"),
    ],
)
def test_missing_values_give_column_count_and_first_row_or_are_dropped_and_counted(columns, name):
    columns = {"truth": [1, 1, 0, 0], "score": SCORE} | columns
    assert f'"{name}" has a missing value in 2 rows, first at position 1' in refused(ff.evaluate, **columns)
    data = ff.evaluate(**columns, drop_missing=True).to_dict()["data"]
    assert (data["n"], data["positives"], data["dropped"]) == (2, 1, 2)


def test_a_row_is_dropped_for_all_models_together_and_stands_for_its_count():
    models = {"a": [0.9, 0.1, math.nan], "b": [0.9, 0.1, 0.95]}
    result = ff.evaluate(truth=[1, 0, 0], prob=models, count=[2, 3, 4], drop_missing=True)
    assert result.metric("roc_auc", model="b").value == 1
    data = result.to_dict()["data"]
    assert data.items() >= {"n": 5, "positives": 2, "dropped": 4, "pos_label": 1, "read": 3}.items()
    assert data["missing"] == {"truth": 0, "a": 4, "b": 0, "count": 0}


@pytest.mark.parametrize("option", ["sample_weight", "count"])
def test_a_row_of_zero_weight_is_absent_whatever_it_holds(option):
    result = ff.evaluate(truth=[1, 0, 7, 1], prob=[0.8, 0.3, 5.0, math.nan], **{option: [1, 1, 0, 0]})
    assert (
        result.to_dict()["data"].items()
        >= {"n": 2, "positives": 1, "dropped": 0, "pos_label": 1, "zero_weight": 2}.items()
    )


@pytest.mark.parametrize(
    "columns, cause",
    [
        ({"sample_weight": [1, -1, 1, 1]}, "negative or infinite"),
        ({"sample_weight": [1, math.inf, 1, 1]}, "negative or infinite"),
        ({"count": [1, -2, 1, 1]}, "negative or infinite"),
        ({"count": [1, 1.5, 1, 1]}, "not a whole number"),
        ({"count": [0, 0, 0, 0]}, "every weight or count is zero"),
        ({"prob": [0.5, 1.0000001, 0.5, 0.5]}, "outside [0, 1]"),
        ({"prob": [0.5, -1e-300, 0.5, 0.5]}, "outside [0, 1]"),
        ({"prob": [0.5, "high", 0.5, 0.5]}, "must hold numbers"),
        ({"prob": np.zeros((4, 2))}, "shape (4, 2)"),
        ({"prob": SCORE[:3]}, "has 3 rows"),
        ({"prob": 0.5}, "not float"),
        ({"truth": [], "prob": []}, "no rows"),
        ({"prob": [math.nan] * 4, "drop_missing": True}, "every row has a missing value"),
    ],
)
def test_bad_columns_are_refused_with_the_cause(columns, cause):
    assert cause in refused(ff.evaluate, **{"truth": [1, 1, 0, 0], "prob": SCORE} | columns)


def test_a_column_vector_is_flattened():
    assert ff.roc_auc([[1], [1], [0], [0]], np.array(SCORE)[:, None]) == 0.75


def test_distinct_python_numbers_never_merge():
    assert ff.roc_auc([0, 1, 1], [2**63, 2**63 + 1, 2**63 + 2]) == 1
    assert ff.roc_auc([0, 1], [Decimal("0.1"), Decimal("0.2")]) == 1
    assert "tell apart" in refused(ff.roc_auc, [0, 1, 0], [2**70, 2**70 + 1, 0.5])


@pytest.mark.parametrize(
    "score, threshold, flagged",
    [
        (np.float32([0.7, 0.69]), np.float64(0.7), 1),
        (np.float32([3e38, math.inf]), 1e300, 1),
        (np.array([2**62, 2**62 + 1]), 2**62 + 1, 1),
        (np.array([2**62 - 1, 2**62]), float(2**62), 1),
        (np.array([2, 3]), 2.5, 1),
        (np.int8([-128, 127]), 1000, 0),
        (np.uint8([0, 255]), -math.inf, 2),
        (np.array([False, True]), 0.5, 1),
    ],
)
def test_the_threshold_is_compared_in_the_scores_own_type(score, threshold, flagged):
    assert ff.confusion([1, 1], score, threshold=threshold).tp == flagged


def test_more_than_a_thousand_segments_are_refused():
    assert "more than 1,000" in refused(ff.evaluate, truth=[1] * 1001, pred=[1] * 1001, by=np.arange(1001))


@pytest.mark.parametrize("value", [-1, math.nan, math.inf, "3", True])
def test_a_cell_must_be_a_finite_number_that_is_not_negative(value):
    assert "fp" in refused(ff.Confusion, tp=1, fp=value, fn=1, tn=1)


def test_errors_are_value_errors_that_survive_pickling():
    with pytest.raises(ValueError) as caught:
        ff.roc_auc(["a", "b"], [1, 2])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, ff.InputError) and str(copy) == str(caught.value)


def test_a_bad_thread_setting_is_named():
    with blocks_of(2, "many"):
        assert "FOURFOLD_THREADS" in refused(ff.roc_auc, [1, 1, 0, 0], SCORE)


def test_a_thousand_segments_are_allowed():
    report = ff.evaluate(truth=[0, 1] * 500, pred=[0, 1] * 500, by=range(1000), metrics=["accuracy"], interval="none")
    assert len(report.to_dict()["segments"]["by"]) == 1000


@pytest.mark.parametrize(
    "columns, fault",
    [
        ({"prob": [0.0, 1.0, 1.5, -2.0]}, "in 2 rows, first 1.5 at position 2"),
        ({"prob": SCORE, "sample_weight": [0, 1, 2, -3]}, "in 1 row, first -3 at position 3"),
        ({"prob": SCORE, "count": [0, 2**53, 2.5, 1]}, "in 1 row, first 2.5 at position 2"),
    ],
)
def test_a_value_on_the_edge_of_its_range_is_not_blamed_for_another(columns, fault):
    assert fault in refused(ff.evaluate, truth=[1, 1, 0, 0], **columns)


def test_surveys_of_blocks_add_up_to_that_of_the_whole():
    truth, prob = np.array([1, 0, 1, 0, 1, 0, 1, 0]), np.array([0.9, np.nan, 0.2, 0.1, np.nan, 2.0, 0.7, 3.0])
    request = Request((Field("y", "truth"), Field("p", "prob")), None, None, True)
    surveys = [
        validate(request, from_arrays(request.fields, [truth[part], prob[part]]).block)
        for part in (slice(3), slice(3, 6), slice(6, 8))
    ]
    whole = surveys[0].extend(surveys[1]).extend(surveys[2])
    assert (whole.rows, whole.kept, whole.dropped) == (8, 6, 2)
    assert whole.faults == {(1, "not-probability"): (2, 5, 2.0)} and whole.counted["labels", 0] == {1: 3, 0: 3}


def test_absent_rows_are_not_counted_as_dropped_and_a_missing_count_drops_one():
    count = np.ma.masked_array([0, 1, 1, 1, 5, 0, 7], mask=[0, 0, 0, 0, 0, 1, 1])
    score = [math.nan, 0.9, 0.2, 0.4, math.nan, 0.3, 0.8]
    data = ff.evaluate(truth=[1, 1, 0, 0, 1, 0, 1], score=score, count=count, drop_missing=True).to_dict()["data"]
    assert (data["n"], data["dropped"]) == (3, 5 + 1 + 1)


def test_huge_weights_leave_the_counts_alone():
    report = ff.evaluate(truth=[1, 1, 0, 0], score=SCORE, sample_weight=[1e200] * 4, count=[1, 2, 3, 4])
    assert report.to_dict()["data"]["n"] == 10


def test_a_threshold_meets_float32_probabilities_in_their_own_type():
    report = ff.evaluate(truth=[1, 0], prob=np.array([0.7, 0.1], np.float32), threshold=0.7)
    assert report.metric("recall").value == 1


def test_the_flagged_label_of_one_column_leaves_another_in_the_truths_words_alone():
    truth, pred = ["ill", "ill", "well"], {"own": ["ill", "well", "well"], "test": ["+", "+", "-"]}
    report = ff.evaluate(truth=truth, pos_label="ill", pred=pred, pred_pos_label="+")
    assert [report.metric("recall", model=name).value for name in pred] == [0.5, 1]
    assert ff.recall(truth, pred["own"], pos_label="ill", pred_pos_label="well") == 0.5
    assert ff.specificity(truth, pred["own"], pos_label="ill", pred_pos_label="well") == 0
    assert "'yes'" in refused(ff.recall, truth, pred["test"], pos_label="ill", pred_pos_label="yes")


def test_zero_and_one_mean_flagged_beside_a_truth_of_ones_alone():
    assert ff.recall([1, 1, 1, 1], [1, 0, 0, 0]) == 0.25


@pytest.mark.parametrize("label", [[1], math.nan])
def test_a_positive_class_must_be_one_label(label):
    assert "pos_label" in refused(ff.recall, [1, 1], [1, 1], pos_label=label)


def test_the_largest_integer_of_a_type_can_be_the_threshold():
    assert ff.recall([1, 1], np.array([255, 254], np.uint8), threshold=255) == 0.5
