"""A value for every metric, worked out on paper or by scikit-learn and SciPy."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats
from sklearn import linear_model, metrics

import fourfold as ff
from fourfold.metrics.catalogue import CATALOGUE

# Ten positives at 0.8 and four at 0.3; two negatives at 0.8 and four at 0.3.
ROWS = {"truth": [1, 0, 1, 0], "prob": [0.8, 0.8, 0.3, 0.3], "count": [10, 2, 4, 4]}
LIKELIHOOD = math.log(0.8**10 * 0.2**2 * 0.3**4 * 0.7**4)
ON_PAPER = {
    "accuracy": 14 / 20,
    "error_rate": 6 / 20,
    "precision": 10 / 12,
    "recall": 10 / 14,
    "specificity": 4 / 6,
    "npv": 4 / 8,
    "fpr": 2 / 6,
    "fnr": 4 / 14,
    "f1": 20 / 26,
    "fbeta": 50 / 68,
    "jaccard": 10 / 16,
    "mcc": 32 / math.sqrt(12 * 14 * 6 * 8),
    "balanced_accuracy": (10 / 14 + 4 / 6) / 2,
    "youden": 10 / 14 + 4 / 6 - 1,
    "kappa": (0.7 - 0.54) / (1 - 0.54),
    "lr_plus": (10 / 14) / (2 / 6),
    "lr_minus": (4 / 14) / (4 / 6),
    "diagnostic_odds_ratio": 5,
    "precision_at_prevalence": (0.1 * 10 / 14) / (0.1 * 10 / 14 + 0.9 * 2 / 6),
    "npv_at_prevalence": (0.9 * 4 / 6) / (0.9 * 4 / 6 + 0.1 * 4 / 14),
    "cost": 0.1 * 50 * 4 / 14 + 0.9 * 3 * 2 / 6,
    "flag_rate": 12 / 20,
    "lift": (10 / 12) / (14 / 20),
    "prevalence": 14 / 20,
    "recall@fpr=0.25": 0.75 * 10 / 14,
    "precision@top=16": (10 + 2) / 16,
    "roc_auc": (10 * 4 + (10 * 2 + 4 * 4) / 2) / 84,
    "partial_auc@fpr=0.25": 0.25 * (0.75 * 10 / 14) / 2,
    "average_precision": 10 / 14 * 10 / 12 + 4 / 14 * 14 / 20,
    "ks": 10 / 14 - 2 / 6,
    "log_loss": -LIKELIHOOD / 20,
    "brier": (10 * 0.04 + 2 * 0.64 + 4 * 0.49 + 4 * 0.09) / 20,
    "observed_expected": 14 / (12 * 0.8 + 8 * 0.3),
    "ici": (abs(10 - 12 * 0.8) + abs(4 - 8 * 0.3)) / 20,
    "ece": (abs(10 - 12 * 0.8) + abs(4 - 8 * 0.3)) / 20,
    "scaled_brier": 1 - (10 * 0.04 + 2 * 0.64 + 4 * 0.49 + 4 * 0.09) / 20 / (0.7 * 0.3),
    "calibration_slope": math.log(5) / math.log(4 * 7 / 3),
    # The odds are multiplied by the root x of 12·4x/(1 + 4x) + 8·3x/(7 + 3x) = 14, that is of 72x² - 74x - 98.
    "calibration_intercept": math.log((74 + math.sqrt(74**2 + 4 * 72 * 98)) / 144),
    "net_benefit@risk=0.5": 0.1 * 10 / 14 - 0.9 * 2 / 6,
    "log_likelihood": LIKELIHOOD,
    "aic": 6 - 2 * LIKELIHOOD,
    "bic": 3 * math.log(20) - 2 * LIKELIHOOD,
}


def test_every_metric_is_worked_out_on_paper():
    assert {name.partition("@")[0] for name in ON_PAPER} == set(CATALOGUE)


@pytest.mark.parametrize("name", ON_PAPER)
def test_every_metric_has_the_value_worked_out_on_paper(name):
    value = ff.evaluate(**ROWS, metrics=[name], beta=2, prevalence=0.1, k=3, cost_fp=3, cost_fn=50).metric(name).value
    assert value == approx(ON_PAPER[name], rel=1e-10, abs=1e-12)


RNG = np.random.default_rng(0)
PROB = np.clip(RNG.beta(2, 3, 2000).round(2), 0.01, 0.99)
TRUTH = RNG.random(2000) < PROB**1.5
WEIGHTS = pytest.mark.parametrize("weight", [None, RNG.lognormal(size=2000)], ids=["plain", "weighted"])
SCIKIT_LEARN = {
    "accuracy": metrics.accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "jaccard": metrics.jaccard_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}


@WEIGHTS
@pytest.mark.parametrize("name", SCIKIT_LEARN)
def test_values_agree_with_scikit_learn(name, weight):
    other = PROB >= 0.4 if CATALOGUE[name].family == "threshold" else PROB
    expected = SCIKIT_LEARN[name](TRUTH, other, sample_weight=weight)
    assert getattr(ff, name)(TRUTH, other, sample_weight=weight) == approx(expected, rel=1e-12)


@WEIGHTS
def test_the_standardized_partial_auc_is_that_of_scikit_learn(weight):
    expected = metrics.roc_auc_score(TRUTH, PROB, max_fpr=0.15, sample_weight=weight)
    assert ff.partial_auc(TRUTH, PROB, max_fpr=0.15, standardize=True, sample_weight=weight) == approx(expected)


def test_ks_is_the_two_sample_statistic_in_either_direction():
    expected = stats.ks_2samp(PROB[TRUTH], PROB[~TRUTH]).statistic
    assert ff.ks(TRUTH, PROB) == approx(expected) and ff.ks(TRUTH, -PROB) == approx(expected)


@pytest.mark.parametrize(
    "stretch, shift, copies", [(1, 0, 1), (1, 0, 15), (6, -3, 1), (0.001, 0, 1), (-1, 0, 15), (1, -300, 15)]
)
@WEIGHTS
def test_calibration_is_a_logistic_regression_on_the_logit(stretch, shift, copies, weight):
    prob = special.expit(stretch * special.logit(PROB) + shift)
    logit, total_weight = special.logit(prob), np.ones(2000) if weight is None else weight
    result = ff.evaluate(truth=TRUTH, prob=prob, sample_weight=weight, count=np.full(2000, copies))
    fit = linear_model.LogisticRegression(C=math.inf, tol=1e-12, solver="newton-cholesky")
    slope = fit.fit(((logit - shift) / stretch)[:, None], TRUTH, weight).coef_[0, 0] / stretch
    intercept = optimize.brentq(lambda a: total_weight @ (TRUTH - special.expit(a + logit)), -400, 400, xtol=1e-13)
    assert result.metric("calibration_slope").value == approx(slope, rel=1e-8)
    assert result.metric("calibration_intercept").value == approx(intercept, rel=1e-9)


def test_rows_that_are_certain_and_right_leave_the_calibration_line_alone():
    fuller = ff.evaluate(truth=[*TRUTH, True, False], prob=[*PROB, 1, 0])
    for name in ("calibration_slope", "calibration_intercept"):
        assert fuller.metric(name).value == approx(ff.evaluate(truth=TRUTH, prob=PROB).metric(name).value)


@pytest.mark.parametrize(
    "truth, prob, cause",
    [
        ([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.9], "do not overlap"),
        ([0, 0, 1, 1], [0.5] * 4, "do not vary"),
        ([0, 1, 0, 1], [0.2, 0.3, 1.0, 0.9], "exactly 0 in 1 row"),
        ([1, 1], [0.2, 0.3], "no negative rows"),
    ],
)
def test_a_calibration_slope_that_does_not_exist_says_why(truth, prob, cause):
    slope = ff.evaluate(truth=truth, prob=prob).metric("calibration_slope")
    assert math.isnan(slope.value) and cause in slope.reason


def test_log_loss_keeps_its_precision_at_both_ends():
    assert ff.log_loss([0], [1e-20]) == approx(1e-20, rel=1e-12, abs=0)
    assert ff.log_loss([1], [1e-300]) == approx(300 * math.log(10))
    assert ff.log_loss([0, 1], [1.0, 0.0], clip=1e-20) == approx(20 * math.log(10))
    assert ff.log_loss([0, 1], [0.0, 1.0], clip=0.1) == approx(-math.log(0.9))


@pytest.mark.parametrize(
    "name, cells, value, cause",
    [
        ("precision", (0, 0, 0, 5), math.nan, "flags no row"),
        ("recall", (0, 0, 0, 5), math.nan, "no positive rows"),
        ("npv", (3, 2, 0, 0), math.nan, "flags every row"),
        ("mcc", (3, 0, 2, 0), math.nan, "no negative rows"),
        ("lr_plus", (3, 0, 2, 4), math.inf, "no false positives"),
        ("diagnostic_odds_ratio", (3, 1, 0, 4), math.inf, "no false negatives"),
    ],
)
def test_a_ratio_without_a_finite_value_names_the_empty_cells(name, cells, value, cause):
    estimate = ff.evaluate(ff.Confusion(**dict(zip(("tp", "fp", "fn", "tn"), cells, strict=True)))).metric(name)
    assert estimate.value == approx(value, nan_ok=True) and cause in estimate.reason
