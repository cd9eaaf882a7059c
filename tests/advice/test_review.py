"""The gate and the threshold get the same review as a report."""

import numpy as np
import pytest
from support.reviews import codes, message
from support.simulated import calibrated, expit

import fourfold as ff

TRUTH, LOGIT = calibrated(2000)
PROB = expit(LOGIT)
FAULTS = {
    "suspiciously-perfect": 0.9 * TRUTH + 0.1 * PROB,
    "inverted-scores": 1 - PROB,
    "prob-of-predicted-class": np.maximum(PROB, 1 - PROB),
    "miscalibrated": expit(3 * LOGIT),
    "labels-as-scores": np.where(PROB > 0.5, 0.8, 0.2),
    "no-better-than-baseline": PROB[::-1],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_gate_and_the_threshold_warn_of_what_a_report_would(fault):
    rows = {"truth": TRUTH, "prob": FAULTS[fault]}
    assert fault in codes(ff.evaluate(**rows))
    assert codes(ff.gate(**rows, require="recall>=0.1")) == codes(ff.evaluate(**rows))
    assert fault in codes(ff.choose_threshold(**rows, resamples=0))


def test_a_comparison_notices_the_confidence_in_the_predicted_class():
    found = ff.compare(truth=TRUTH, prob={"old": PROB, "new": FAULTS["prob-of-predicted-class"]})
    assert codes(found) == {"prob-of-predicted-class"}


def test_the_gate_reviews_the_segments():
    site = np.arange(2000) % 2
    gate = ff.gate(truth=TRUTH, score=np.where(site, LOGIT, LOGIT[::-1]), by=site, require="roc_auc>=0.3")
    assert gate.verdict == "pass" and "weak-segment" in codes(gate)


def test_a_leak_passes_the_gate_but_is_named_in_the_opening():
    models = {"live": PROB, "leak": FAULTS["suspiciously-perfect"]}
    gate = ff.gate(truth=TRUTH, prob=models, baseline="live", require="roc_auc>=baseline")
    assert gate.verdict == "pass" and "leak may be too good to be true" in gate.to_dict()["summary"][1]


def test_neither_gives_the_hint_that_a_report_needs_a_threshold():
    assert not ff.gate(truth=TRUTH, score=LOGIT, require="roc_auc>=0.7").findings
    assert "no-threshold" not in codes(ff.choose_threshold(truth=TRUTH, score=LOGIT, require="f1>=0.99"), "info")


def test_a_chosen_threshold_is_not_blamed_for_an_accuracy_that_it_did_not_seek():
    truth, logit = calibrated(20_000, prevalence=0.01, auc=0.9)
    assert not ff.choose_threshold(truth=truth, score=logit, maximize="f1", resamples=5).findings


def test_the_review_of_a_falling_marker_is_at_the_chosen_threshold():
    marker = {"truth": TRUTH, "score": {"marker": 20 - LOGIT}}
    assert "inverted-scores" in codes(ff.choose_threshold(**marker, resamples=0))
    assert not ff.choose_threshold(**marker, lower="marker", resamples=5).findings
    assert "At the threshold 20 " in ff.evaluate(**marker, lower="marker", threshold=20).to_dict()["summary"][1]


@pytest.mark.parametrize("metrics", [None, ["observed_expected"], ["calibration_intercept"]])
def test_opposite_errors_in_two_cohorts_do_not_pass_for_good_calibration(metrics):
    cohort = np.where(np.arange(2000) % 2, "east", "west")
    truth, logit = calibrated(2000, prevalence=0.2, auc=0.85)
    prob = expit(logit + np.where(cohort == "east", 0.6, -0.6))
    found = ff.evaluate(truth=truth, prob=prob, by=cohort, metrics=metrics)
    assert "miscalibrated-segment" in codes(found) and "possibly-miscalibrated" not in codes(found, "info")
    assert "segment" in found.to_dict()["summary"][-1]
    if metrics != ["calibration_intercept"]:
        ratio = truth[cohort == "east"].sum() / prob[cohort == "east"].sum()
        assert f'is {ratio:.3f} in "east"' in message(found, "miscalibrated-segment")
    assert not codes(ff.evaluate(truth=TRUTH, prob=PROB, by=cohort, metrics=metrics))


@pytest.mark.parametrize(("shift", "word"), [(0.7, "too high"), (-0.7, "too low")])
def test_a_wrong_level_is_named_when_only_o_e_was_asked_for(shift, word):
    found = ff.evaluate(truth=TRUTH, prob=expit(LOGIT + shift), metrics=["observed_expected"])
    assert word in message(found, "miscalibrated")


def test_ids_whose_zeros_were_lost_in_one_table_are_a_warning():
    cases = {"id": [f"{number:03}" for number in range(90, 130)], "y": [0, 1] * 20}
    lab = {"id": [str(number) for number in range(90, 130)], "crp": range(40)}
    found = ff.evaluate(cases, join={"lab": lab}, id="id", truth="y", score="crp", drop_missing=True)
    said = message(found, "similar-ids")
    assert 'row 1 and row 1 of the table "lab"' in said and "090" not in said
