import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from support.evaluations import awkward, sample

import fourfold as ff

TRUTH, PROB, NOISY = sample(300)
Z = stats.norm.ppf(0.975)


def curve(name, **options):
    return ff.evaluate(**{"truth": TRUTH, "prob": PROB} | options).curve(name)


def test_the_roc_columns_are_those_of_the_full_curve():
    found, (fpr, tpr, threshold) = curve("roc"), sk.roc_curve(TRUTH, PROB, drop_intermediate=False)
    assert np.array([found["fpr"], found["recall"], found["threshold"]]) == approx(np.array([fpr, tpr, threshold]))


def test_the_roc_band_joins_two_wilson_intervals():
    found = curve("roc")
    at = np.flatnonzero(found["fpr"] > 0.2)[0]
    rate, recall = (
        stats.binomtest(round(found[name][at] * rows), rows).proportion_ci(method="wilson")
        for name, rows in (("fpr", int((~TRUTH).sum())), ("recall", int(TRUTH.sum())))
    )
    here, (left, right) = found["recall"][at], np.interp(rate, found["fpr"], found["recall"])
    # Keeping the bounds from falling may widen them a little.
    assert -0.01 < found["low"][at] - (here - math.hypot(here - left, here - recall.low)) <= 1e-12
    assert -1e-12 <= found["high"][at] - (here + math.hypot(right - here, recall.high - here)) < 0.01
    assert (np.diff([found["low"], found["high"]]) >= 0).all()


def test_no_band_is_given_when_no_interval_was_asked_for():
    for name in ("roc", "reliability"):
        assert np.isnan(curve(name, interval="none")["low"]).all()


def test_gains_and_lift_count_the_top_rows():
    found, ranked = curve("gains"), TRUTH[np.argsort(-PROB)]
    assert found["flag_rate"] == approx(np.arange(1, 301) / 300)
    assert found["recall"] == approx(ranked.cumsum() / ranked.sum())
    assert found["lift"] == approx(ranked.cumsum() / np.arange(1, 301) / ranked.mean())


@pytest.mark.parametrize("n", [300, 20_000])
def test_the_decision_curve_follows_a_low_prevalence_in_fine_and_exact_steps(n):
    truth, prob, _ = sample(n)
    prob = prob**3
    found = curve("decision_curve", truth=truth, prob=prob, prevalence=0.01)
    risk, flagged = found["risk"], prob >= found["risk"][:, None]
    benefit = 0.01 * flagged[:, truth].mean(axis=1) - 0.99 * flagged[:, ~truth].mean(axis=1) * risk / (1 - risk)
    assert found["net_benefit"] == approx(benefit) and np.count_nonzero(risk < 0.01) >= 8
    assert found["flag_all"] == approx(0.01 - 0.99 * risk / (1 - risk))


@pytest.mark.parametrize("design", ["plain", "weights", "clusters"])
def test_the_smooth_curve_and_its_band_are_those_of_a_natural_spline_regression(design):
    weight = 0.2 + NOISY if design == "weights" else np.ones(300)
    cluster = np.arange(300) // 3 if design == "clusters" else np.arange(300)
    options = {"plain": {}, "weights": {"sample_weight": weight}, "clusters": {"cluster": cluster}}[design]
    found = curve("reliability", **options)

    logits, order = logit(PROB), np.argsort(PROB)
    line = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(logits[:, None], TRUTH, weight)
    typical = np.where(TRUTH, *(np.average(weight[side], weights=weight[side]) for side in (TRUTH, ~TRUTH)))
    information = (weight / typical * (TRUTH - line.predict_proba(logits[:, None])[:, 1]) ** 2)[order].cumsum()
    count = max(round(2 * information[-1] ** 0.25), 4)
    ends = logits[order][information.searchsorted(information[-1] * np.array([0.1 / count, 1 - 0.1 / count]))]
    knots = logits[np.abs(logits[:, None] - np.linspace(*ends, count)).argmin(axis=0)]
    cardinal = CubicSpline(knots, np.eye(count), bc_type="natural")

    def basis(p):
        inner = logit(p).clip(knots[0], knots[-1])
        return cardinal(inner) + cardinal(inner, 1) * (logit(p) - inner)[:, None]

    x = basis(PROB)
    fit = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky", tol=1e-12).fit(x, TRUTH, weight)
    share, grid = fit.predict_proba(x)[:, 1], basis(found["prob"])
    # With weights, the sweep joins some light rows to their neighbours.
    assert found["observed"] == approx(fit.predict_proba(grid)[:, 1], abs=2e-4 if design == "weights" else 1e-7)

    response = grid @ np.linalg.inv(x.T @ (x * (weight * share * (1 - share))[:, None]))
    scores = np.array([np.bincount(cluster, column) for column in x.T * weight * (TRUTH - share)])
    sandwich = Z * np.sqrt(((response @ scores) ** 2).sum(axis=1))
    ratio = (logit(found["high"]) - logit(found["observed"])) / sandwich
    assert np.median(ratio) == approx(1.1, abs=0.15)


@pytest.mark.parametrize("name", ["roc", "reliability", "reliability_groups", "scores", "log_loss", "decision_curve"])
def test_counts_give_the_curves_of_repeated_rows(name):
    count = np.arange(300) % 3 + 1
    counted, repeated = curve(name, count=count), curve(name, truth=TRUTH.repeat(count), prob=PROB.repeat(count))
    assert all(counted[column] == approx(repeated[column]) for column in repeated)


def test_too_few_rows_or_separated_classes_have_groups_but_no_smooth_curve():
    for options in ({"truth": TRUTH[:15], "prob": PROB[:15]}, {"truth": PROB > 0.5}):
        assert len(curve("reliability", **options)["prob"]) == 0 < len(curve("reliability_groups", **options)["prob"])


def test_where_positives_are_rare_the_groups_expect_equally_many():
    rng = np.random.default_rng(0)
    prob = expit(rng.normal(-5.5, 1.4, 20_000))
    found = curve("reliability_groups", truth=rng.random(20_000) < prob, prob=prob)
    assert found["prob"] * found["rows"] == approx(np.full(10, prob.mean() / 10), rel=0.15)


def test_changing_the_columns_leaves_the_result_alone():
    result = ff.evaluate(truth=TRUTH, prob=PROB)
    result.curve("thresholds", metrics=["PPV"])["threshold"][:] = 0
    assert result.curve("precision_recall")["threshold"][0] == PROB.max()


@pytest.mark.parametrize(
    ("data", "name", "options", "remedy"),
    [
        ("infinite", "auc", {}, "precision_recall"),
        ("infinite", "reliability", {}, "as prob"),
        ("infinite", "roc", {"metrics": ["f1"]}, "'thresholds'"),
        ("labels", "roc", {}, "score or prob"),
        ("no-positives", "gains", {}, "both classes"),
        ("no-intervals", "roc", {}, "model="),
    ],
)
def test_a_curve_that_the_data_cannot_give_says_what_to_pass(data, name, options, remedy):
    with pytest.raises(ff.InputError, match=remedy):
        awkward(data).curve(name, **options)


def test_the_roc_band_counts_a_cluster_for_what_its_rows_are_worth():
    def width(**options):
        found = curve("roc", truth=np.tile(TRUTH, 4), **options)
        return np.trapezoid(found["high"] - found["low"], found["fpr"])

    copies, scattered = np.tile(np.arange(300), 4), np.random.default_rng(0).permutation(1200) // 4
    alone = width(prob=np.tile(PROB, 4))
    assert width(prob=np.tile(PROB, 4), cluster=copies) == approx(2 * alone, rel=0.15)
    assert width(prob=np.tile(PROB, 4), cluster=scattered) == approx(alone, rel=0.15)


def test_the_thresholds_of_whole_scores_stay_exact():
    assert curve("roc", prob=None, score=(PROB * 3).astype(int))["threshold"].tolist() == [math.inf, 2, 1, 0]
    assert awkward("huge-integers").curve("roc")["threshold"][1] == 2**62 + 79


@pytest.mark.parametrize("n", [200, 5000])
@pytest.mark.parametrize("with_zeros", [False, True])
def test_a_skewed_marker_that_falls_has_logarithmic_bins(n, with_zeros):
    truth = np.arange(n) % 3 == 0
    marker = np.random.default_rng(0).lognormal(4 - 2 * truth, 2)
    marker[:5] *= not with_zeros
    bins = ff.evaluate(truth=truth, score={"m": marker}, lower="m", metrics=["roc_auc"]).curve("scores")
    assert bins["start"][0] >= 0 and bins["rows"].max() < 0.25 and bins["rows"].sum() > 0.99
    inside = [
        ((marker > start) & (marker <= end)).mean() for start, end in zip(bins["start"], bins["end"], strict=True)
    ]
    assert bins["rows"][1:] == approx(inside[1:])


def test_the_calibration_band_follows_a_curve_that_label_noise_bends():
    """The rows are the population itself, so only the spline's own error can take the band off the true curve."""
    prob = expit(np.linspace(-9, 7, 200))
    rows, true = 10_000 * np.exp(-(((logit(prob) + 1) / 2.5) ** 2) / 2) / 78, 0.05 + 0.9 * prob
    count = np.diff(np.cumsum([rows * true, rows * (1 - true)], axis=1).round(), prepend=0).ravel()
    found = curve("reliability", truth=np.arange(400) < 200, prob=np.tile(prob, 2), count=count)
    error = found["observed"] - (0.05 + 0.9 * found["prob"])
    assert (np.abs(error) < 0.3 * (found["high"] - found["low"])).all()


def test_the_calibration_band_counts_copies_within_a_cluster_once():
    def width(**options):
        found = curve("reliability", truth=np.tile(TRUTH, 4), prob=np.tile(PROB, 4), **options)
        return np.median(logit(found["high"]) - logit(found["low"]))

    assert width(cluster=np.tile(np.arange(300), 4)) == approx(2 * width(), rel=0.05)
