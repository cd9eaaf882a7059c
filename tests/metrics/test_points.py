"""Operating points, against the ROC curve worked out in exact fractions."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from support import definitions
from support.blocks import blocks_of

import fourfold as ff

RNG = np.random.default_rng(0)
TRUTH = RNG.random(600) < 0.3
SCORE = RNG.normal(1.2 * TRUTH)
PROB = 1 / (1 + np.exp(1 - SCORE))


def flagged_at(truth, score, weight, axis, rate):
    """The flagged positives and negatives where the curve has that rate; of several such points, the best."""
    curve = [(0, 0), *((tp, fp) for _, tp, fp in definitions.cuts(truth, score, weight))]
    along = {"fpr": lambda at: at[1], "recall": lambda at: at[0], "top": sum}[axis]
    target = Fraction(rate) * along(curve[-1])
    found = [at for at in curve if along(at) == target]
    for start, stop in pairwise(curve):
        if along(start) < target < along(stop):
            part = (target - along(start)) / (along(stop) - along(start))
            found.append([a + part * (b - a) for a, b in zip(start, stop, strict=True)])
    return max(found, key=lambda at: at[0] - at[1]), curve[-1]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.sampled_from([1, 1, 2, 0.25])), min_size=2, max_size=20),
    st.sampled_from(["fpr", "recall", "top"]),
    st.sampled_from(["0", "0.1", "0.25", "0.3", "0.5", "0.9", "1"]),
    st.sampled_from([1, 2, 5, 100]),
    st.booleans(),
)
def test_a_point_lies_on_the_line_of_the_roc_curve_wherever_the_blocks_end(rows, axis, rate, block, weighted):
    truth, score, weight = zip(*rows, strict=True)
    weight = weight if weighted else None
    assume(len(set(truth)) == 2 and (axis != "top" or rate not in "01"))
    (tp, fp), (positives, negatives) = flagged_at(truth, score, weight, axis, rate)
    names = [f"recall@{axis}={rate}", f"fpr@{axis}={rate}"]
    with blocks_of(block):
        report = ff.evaluate(truth=truth, score=score, sample_weight=weight, metrics=names)
        plain = [ff.metric(name, truth, score, sample_weight=weight) for name in names]
    expected = approx([float(tp / positives), float(fp / negatives)], abs=1e-12)
    assert [report.metric(name).value for name in names] == expected and plain == expected
    # The nearest threshold is an observed score, with the rates that it really gives.
    point = report.to_dict()["models"]["model"]["points"][names[0]]
    real = {at: (hits / positives, alarms / negatives) for at, hits, alarms in definitions.cuts(truth, score, weight)}
    assert (point["recall"], point["fpr"]) == approx(tuple(map(float, real[point["threshold"]])))


def test_a_rate_that_rounding_puts_just_short_of_a_step_still_takes_it():
    truth = [0] * 7 + [1] * 5 + [0] * 63
    assert 70 * (1 - 0.9) < 7 and ff.metric("recall@specificity=0.9", truth, range(75, 0, -1)) == 1


@pytest.mark.parametrize(
    "given, key",
    [
        ("感度@fpr=1%", "recall@fpr=0.01"),
        ("Sensitivity @ 特異度 = ９５％", "recall@specificity=0.95"),
        ("TNR@sensitivity=.9", "specificity@recall=0.9"),
        ("PPV@top=1e2", "precision@top=100"),
        ("lift@top=0.7%", "lift@top=0.007"),
        ("pAUC@FPR=10%", "partial_auc@fpr=0.1"),
        ("net benefit@risk=20%", "net_benefit@risk=0.2"),
    ],
)
def test_the_key_has_the_main_name_and_a_decimal(given, key):
    report = ff.evaluate(truth=TRUTH, prob=PROB, metrics=[given])
    assert list(report.to_dict()["models"]["model"]["metrics"]) == [key] and ff.explain(given).metric == key
    assert report.to_dict("ja")["summary"] and report.to_markdown()


@pytest.mark.parametrize(
    "name, remedy",
    [
        ("recall@fpr=2", "recall@fpr=0.01"),
        ("roc_auc@top=5", "precision@top=500"),
        ("recall@fdr=0.1", "recall@specificity=0.95"),
        ("recall@0.1", "recall@fpr=0.01"),
        ("precision@top=2.5", "whole number"),
        ("precision@top=100%", "below 1"),
        ("precision@top=0", "above 0"),
        ("partial_auc", "partial_auc@fpr=0.1"),
        ("partial_auc@recall=0.9", "partial_auc@fpr=0.1"),
        ("net_benefit@risk=1", "below 1"),
        ("recal@fpr=1%", "recall@fpr=1%"),
    ],
)
def test_a_malformed_name_is_refused_with_the_right_form(name, remedy):
    with pytest.raises(ff.InputError, match=remedy):
        ff.evaluate(truth=TRUTH, prob=PROB, metrics=[name])


def test_a_count_is_refused_with_weights_and_undefined_beyond_the_rows():
    with pytest.raises(ff.InputError, match="top=1%"):
        ff.evaluate(truth=TRUTH, score=SCORE, sample_weight=PROB, metrics=["precision@top=5"])
    with pytest.raises(ff.InputError, match="top=1%"):
        ff.metric("precision@top=5", TRUTH, SCORE, sample_weight=PROB)
    found = ff.evaluate(truth=TRUTH, score=SCORE, metrics=["precision@top=601"]).metric("precision@top=601")
    assert math.isnan(found.value) and "600 rows" in found.reason


def test_where_the_curve_is_flat_the_interval_is_wilsons():
    """No positive lies near the cut, so the threshold's error changes nothing."""
    truth = [1] * 30 + [0] * 400 + [1] * 20
    found = ff.evaluate(truth=truth, score=range(450, 0, -1), metrics=["recall@fpr=0.5"]).metric("recall@fpr=0.5")
    assert (found.low, found.high) == approx(stats.binomtest(30, 50).proportion_ci(method="wilson"))


def test_a_large_sample_has_the_standard_error_of_greenhouse_and_mantel():
    n, shift, rate = 100_000, 1.5, 0.05
    truth = np.arange(2 * n) < n
    score = np.tile(stats.norm.ppf((np.arange(n) + 0.5) / n), 2) + shift * truth
    cut = stats.norm.isf(rate)
    recall, slope = stats.norm.sf(cut - shift), stats.norm.pdf(cut - shift) / stats.norm.pdf(cut)
    error = math.sqrt((recall * (1 - recall) + slope**2 * rate * (1 - rate)) / n)
    found = ff.evaluate(truth=truth, score=score, metrics=["recall@fpr=5%"]).metric("recall@fpr=5%")
    assert found.high - found.low == approx(2 * 1.96 * error, rel=0.02)


@pytest.mark.parametrize("name", ["recall@fpr=0.1", "precision@top=60", "partial_auc@fpr=0.2", "net_benefit@risk=0.3"])
def test_the_bootstrap_and_the_formula_agree(name):
    rows = {"truth": TRUTH, "prob": PROB, "metrics": [name]}
    usual, resampled = (
        ff.evaluate(**rows, interval=kind, resamples=400).metric(name) for kind in ("auto", "bootstrap")
    )
    assert resampled.method == "bootstrap"
    assert (resampled.low, resampled.high) == approx((usual.low, usual.high), abs=0.25 * (usual.high - usual.low))


def test_each_segment_has_its_own_cut():
    group = np.arange(600) % 2
    report = ff.evaluate(truth=TRUTH, score=SCORE + 10 * group, by={"g": group}, metrics=["recall@fpr=0.1"])
    for each in (0, 1):
        (tp, _), (positives, _) = flagged_at(TRUTH[group == each], SCORE[group == each], None, "fpr", "0.1")
        assert report.metric("recall@fpr=0.1", segment=("g", each)).value == approx(float(tp / positives))


def test_a_thin_point_and_a_large_tie_are_findings():
    def codes(score, name):
        return {finding.code for finding in ff.evaluate(truth=TRUTH, score=score, metrics=[name]).findings}

    assert "few-rows-at-point" in codes(SCORE, "recall@fpr=0.005") - codes(SCORE, "recall@fpr=0.05")
    assert "large-tie" in codes(np.clip(SCORE, -1, 0.3), "recall@fpr=0.1") - codes(SCORE, "recall@fpr=0.1")


def test_a_falling_marker_has_its_nearest_threshold_in_its_own_units():
    found = ff.evaluate(truth=[1, 1, 0, 0], score={"m": [1.5, 2.5, 3.5, 4.5]}, lower="m", metrics=["recall@top=2"])
    assert found.to_dict()["models"]["m"]["points"]["recall@top=2"]["threshold"] == 2.5


def test_net_benefit_flags_at_its_own_risk_and_follows_the_prevalence():
    flags = PROB >= 0.2
    recall, fpr = flags[TRUTH].mean(), flags[~TRUTH].mean()
    for prevalence in (None, 0.05):
        share = prevalence or TRUTH.mean()
        report = ff.evaluate(
            truth=TRUTH, prob=PROB, threshold=0.7, prevalence=prevalence, metrics=["net_benefit@risk=0.2"]
        )
        assert report.metric("net_benefit@risk=0.2").value == approx(share * recall - (1 - share) * fpr / 4)
    terms, found = flags * np.where(TRUTH, 1, -0.25), ff.evaluate(truth=TRUTH, prob=PROB, metrics=["NB@risk=0.2"])
    interval = found.metric("NB@risk=0.2")
    assert interval.high - interval.low == approx(2 * 1.96 * stats.sem(terms), rel=0.02)


@pytest.mark.parametrize("analysis", [ff.evaluate, ff.compare])
def test_the_first_operating_point_named_leads(analysis):
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.3
    scores = {name: truth + random.normal(size=400) for name in ("old", "new")}
    names = {"recall@fpr=10%": "recall at FPR 10%", "precision@top=50": "precision in the top 50"}
    for order in (list(names), list(names)[::-1]):
        assert names[order[0]] in analysis(truth=truth, score=scores, metrics=order).to_dict()["summary"][0]


@pytest.mark.parametrize(("specificity", "fpr"), [("0.9", "0.1"), ("0.73", "0.27"), ("0", "1")])
def test_a_partial_auc_by_specificity_is_the_one_by_fpr_under_its_own_key(specificity, fpr):
    random = np.random.default_rng(0)
    score, names = random.random(300), [f"partial_auc@specificity={specificity}", f"partial_auc@fpr={fpr}"]
    found = ff.evaluate(truth=random.random(300) < score, score=score, metrics=names).to_dict()["models"]["model"]
    assert found["metrics"][names[0]] == found["metrics"][names[1]]


@pytest.mark.parametrize("more", [{}, {"interval": "bootstrap", "resamples": 50}, {"fold": np.arange(200) % 2}])
def test_a_yes_or_no_test_has_a_net_benefit_at_every_risk(more):
    truth, flags = np.repeat([1, 0, 1, 0], [40, 20, 10, 130]), np.arange(200) < 60
    names = ["net_benefit@risk=0.2", "net_benefit@risk=0.75"]
    found = ff.evaluate(truth=truth, pred={"test": flags}, prob={"same": flags * 1.0}, metrics=names, **more)
    assert [found.metric(name, "test").value for name in names] == approx([(40 - 20 / 4) / 200, (40 - 20 * 3) / 200])
    assert found.metric(names[0], "test") == found.metric(names[0], "same")
    assert "Net benefit at risk 20%" in found.to_markdown()


def test_slices_of_a_yes_or_no_test_can_be_sought_by_net_benefit():
    site, truth = np.arange(2000) % 2, np.arange(2000) % 8 < 4
    rows = {"y": truth, "flag": truth ^ (site == 1), "site": np.array(["a", "b"])[site]}
    assert ff.find_slices(rows, truth="y", pred="flag", metric="net_benefit@risk=0.2").slices[0].where == ["site=b"]
