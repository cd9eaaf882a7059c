import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from support.blocks import blocks_of
from support.evaluations import sample

import fourfold as ff

TRUTH, _, PROB = sample(300)
COUNT = np.arange(300) % 4


def test_ici_is_the_mean_distance_from_a_natural_spline_regression():
    x = logit(PROB)
    knots = np.quantile(x, [0.05, 0.35, 0.65, 0.95], method="averaged_inverted_cdf")
    cardinal, inner = CubicSpline(knots, np.eye(4), bc_type="natural"), x.clip(knots[0], knots[-1])
    basis = cardinal(inner) + cardinal(inner, 1) * (x - inner)[:, None]
    fit = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky", tol=1e-12).fit(basis, TRUTH)
    assert ff.metric("ici", TRUTH, PROB) == approx(np.abs(fit.predict_proba(basis)[:, 1] - PROB).mean())


def test_ici_takes_the_probabilities_0_and_1_as_groups_of_their_own():
    truth, prob = np.append(TRUTH, [1, 0, 0, 0, 1, 1, 0]), np.append(PROB, [0, 0, 0, 0, 1, 1, 1])
    assert ff.metric("ici", truth, prob) == approx((300 * ff.metric("ici", TRUTH, PROB) + 4 / 4 + 3 / 3) / 307)
    assert ff.metric("ici", [1, 0, 0, 1], [1, 0, 0, 0]) == 0.25


def test_where_the_classes_do_not_overlap_the_curve_is_the_truth_itself():
    assert ff.metric("ici", PROB > 0.4, PROB) == approx(np.abs((PROB > 0.4) - PROB).mean())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bin_of_ece_starts_at_its_edge_and_the_last_holds_1(dtype):
    prob = np.array([0.65, 0.7, 0.75, 0.9, 1.0], dtype)
    assert ff.metric("ece", [0, 1, 0, 1, 0], prob) == approx((0.65 + 0.45 + 0.9) / 5)


@pytest.mark.parametrize("name", ["observed_expected", "ici", "ece"])
def test_counts_weights_and_small_blocks_give_the_value_of_repeated_rows(name):
    expected = ff.metric(name, TRUTH.repeat(COUNT), PROB.round(2).repeat(COUNT))
    with blocks_of(37, thread_count=1):
        for design in ({"count": COUNT}, {"sample_weight": COUNT * 1e-9, "cluster": np.arange(300) // 5}):
            found = ff.evaluate(truth=TRUTH, prob=PROB.round(2), metrics=[name], **design)
            assert found.metric(name).value == approx(expected)


def risks(n, seed, shift=0.0):
    """The truth, and probabilities whose log odds are too high by `shift`."""
    random = np.random.default_rng(seed)
    log_odds = random.normal(-1, 1.4, n)
    return {"truth": random.random(n) < expit(log_odds), "prob": expit(log_odds + shift)}


@pytest.mark.parametrize("interval", ["auto", "bootstrap", "conservative"])
def test_what_chance_adds_to_ici_and_ece_is_no_evidence_of_a_fault(interval):
    result = ff.evaluate(**risks(300, 0), metrics=["ici", "ece"], interval=interval)
    assert [result.metric(name).low for name in ("ici", "ece")] == [0, 0] and result.metric("ece").value > 0.03


@pytest.mark.parametrize("name", ["ici", "ece"])
def test_where_all_gaps_have_one_sign_the_interval_is_that_of_the_mean_residual(name):
    rows = risks(20_000, 1, shift=1.5)
    found, gaps = ff.evaluate(**rows, metrics=[name]).metric(name), rows["prob"] - rows["truth"]
    margin = 1.96 * gaps.std() / np.sqrt(20_000)
    assert [found.low, found.high] == approx([gaps.mean() - margin, gaps.mean() + margin], abs=0.05 * margin)


@pytest.mark.parametrize("name", ["ici", "ece"])
def test_copies_within_a_cluster_narrow_no_bound_of_a_calibration_error(name):
    rows = risks(1000, 2, shift=0.6)
    copies = {key: np.tile(column, 3) for key, column in (rows | {"cluster": np.arange(1000)}).items()}
    once, thrice = (ff.evaluate(**each, metrics=[name]).metric(name) for each in (rows, copies))
    assert (thrice.low, thrice.high) == approx((once.low, once.high), rel=0.01)


@pytest.mark.parametrize("name", ["ici", "ece"])
def test_a_gate_on_a_calibration_error_is_settled_by_enough_rows(name):
    def verdict(n, shift):
        return ff.gate(**risks(n, 3, shift), require=f"{name}<=0.05").verdict

    assert [verdict(100, 0), verdict(5000, 0), verdict(5000, 0.7)] == ["inconclusive", "pass", "fail"]


def test_rows_without_a_positive_do_not_prove_tiny_probabilities_right():
    found = ff.evaluate(truth=[0] * 200, prob=[1e-4] * 200, metrics=["ece"]).metric("ece")
    assert (found.low, found.high) == approx((0, 1.972**2 / 200), rel=0.02)


def test_a_difference_in_ece_is_told_from_chance():
    rows = risks(3000, 4)
    models = {"right": rows["prob"], "close": rows["prob"] * 0.99, "high": rows["prob"] ** 0.5, "copy": rows["prob"]}
    found = ff.compare(truth=rows["truth"], prob=models, metrics=["ece"]).to_dict()["comparisons"]
    assert [each["verdict"] for each in found] == ["cannot-tell", "worse", "same"]


def test_the_interval_of_observed_over_expected_is_that_of_a_ratio_on_the_log_scale():
    found, ratio = ff.evaluate(truth=TRUTH, prob=PROB).metric("O/E"), TRUTH.sum() / PROB.sum()
    error = np.std(TRUTH - ratio * PROB, ddof=1) / np.sqrt(300) / TRUTH.mean()
    assert [found.low, found.value, found.high] == approx(ratio * np.exp(np.array([-1.97, 0, 1.97]) * error), rel=1e-3)
