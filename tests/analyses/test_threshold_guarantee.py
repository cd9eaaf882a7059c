"""A small run of benchmarks/threshold_guarantee.py."""

import numpy as np
import pytest
from scipy import stats
from simulation.cells import CELLS
from threshold_guarantee import CASES, HOSPITALS, simulate

import fourfold as ff
from fourfold.inference import crossing

NAMED = {str(case).replace("`", ""): case for case in CASES}
FLAT = "plain: 1,000 rows, 30%, flat, precision>=0.9"
STUDIES = 200
MOST_MISSED = 0.1 + 2 * (0.1 * 0.9 / STUDIES) ** 0.5


@pytest.mark.parametrize(
    "name",
    [
        FLAT,
        "plain: flat, youden>=0.0001",
        "weights: lognormal, flat, precision>=0.9",
        "clusters: of 5 rows, recall>=0.9",
        "strata: 30:1, hidden positives, recall>=0.6",
    ],
)
def test_an_offered_threshold_rarely_misses_its_requirement(name):
    assert 0 < simulate(NAMED[name], STUDIES).missed <= MOST_MISSED


def test_pointwise_bounds_would_miss_a_flat_precision_too_often(monkeypatch):
    monkeypatch.setattr(crossing, "tail_for_walk", lambda risk, _: risk)
    assert simulate(NAMED[FLAT], STUDIES).missed > 0.2


@pytest.mark.parametrize("case", [case for case in CASES if case.kind == "ample"], ids=str)
def test_the_guarantee_costs_little(case):
    outcome = simulate(case, STUDIES)
    assert outcome.offered >= 0.95
    assert outcome.price <= 0.08


def chosen(require, **rows):
    found = ff.choose_threshold(**rows, require=require, resamples=0).to_dict()
    return found["threshold"], found["requirements"][0]["bound"]


def test_an_audit_whose_low_scores_hide_the_misses_shows_precision_but_not_recall():
    # One missed positive among the low scores would weigh a fifth as much as all the positives that were seen.
    study = CELLS["strata-100:10:1"].draw(np.random.default_rng(0))
    assert chosen("recall>=0.9", **study.design, prob=study.prob[0])[0] is None
    assert chosen("precision>=0.4", **study.design, prob=study.prob[0])[0] is not None


@pytest.mark.parametrize("cell, thin", [("strata-100:10:1", True), ("case-control-2%", False)])
def test_thinly_sampled_low_scores_are_named_as_the_obstacle(cell, thin):
    study = CELLS[cell].draw(np.random.default_rng(0))
    findings = ff.choose_threshold(**study.design, prob=study.prob[0], require="recall>=0.995").to_dict()["findings"]
    (said,) = (each["message"] for each in findings if each["code"] == "too-few-rows")
    assert ("sampled thinly" in said) == thin


def test_weights_that_depend_on_the_class_alone_change_no_bound_on_recall():
    study = CELLS["case-control-2%"].draw(np.random.default_rng(0))
    plain = chosen("recall>=0.9", truth=study.truth, prob=study.prob[0])
    assert chosen("recall>=0.9", **study.design, prob=study.prob[0]) == pytest.approx(plain)


def test_eight_large_hospitals_come_near_a_cluster_robust_t():
    random, ratios = np.random.default_rng(0), []
    for _ in range(15):
        study = HOSPITALS.draw(random)
        threshold, bound = chosen("recall>=0.9", **study.design, prob=study.prob[0])
        positives, found = (
            np.bincount(study.cluster, study.count * study.truth * each) for each in (1, study.prob[0] >= threshold)
        )
        recall = found.sum() / positives.sum()
        error = np.sqrt(8 / 7 * np.square(found - recall * positives).sum()) / positives.sum()
        ratios.append((recall - bound) / (stats.t.isf(0.1, 7) * error))
    assert min(ratios) > 1 and np.median(ratios) < 1.6


@pytest.mark.parametrize("frames", [2, 100])
def test_videos_without_an_error_are_worth_as_many_rows(frames):
    truth = np.arange(80) % 2
    _, bound = chosen("recall>=0.9", truth=truth, score=truth, count=np.full(80, frames), cluster=np.arange(80))
    assert bound == pytest.approx(0.1 ** (1 / 40), abs=0.002)
