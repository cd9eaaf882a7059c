import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx
from support import definitions
from support.blocks import blocks_of

import fourfold as ff

AWKWARD = {
    "float64": [
        0.0,
        -0.0,
        5e-324,
        -5e-324,
        1.0,
        math.nextafter(1, 2),
        math.nextafter(1, 0),
        -1.0,
        1e308,
        math.inf,
        -math.inf,
    ],
    "float32": [0.0, -0.0, 1e-45, 1.0, 1.0000001, -1.0000001, -1.0, 3e38, math.inf, -math.inf],
    "float16": [0.0, -0.0, 0.5, 0.5005, -2.0, math.inf],
    "int64": [0, 1, -1, 2**62, 2**62 + 1, 2**63 - 1, -(2**63), -(2**63) + 1],
    "uint64": [0, 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1],
    "int32": [0, -1, 1, 2**31 - 1, -(2**31)],
    "uint32": [0, 1, 2**31, 2**32 - 1],
    "int8": [-128, -1, 0, 127],
    "bool": [False, True],
}


@st.composite
def samples(draw):
    dtype = draw(st.sampled_from(list(AWKWARD)))
    values = draw(st.lists(st.sampled_from(AWKWARD[dtype]), min_size=1, max_size=8))
    row = st.tuples(st.booleans(), st.sampled_from(values), st.sampled_from([0, 0.25, 1, 3, 1e-9, 1e6]))
    truth, score, weight = zip(*draw(st.lists(row, min_size=2, max_size=24)), strict=True)
    weight = weight if draw(st.booleans()) else None
    assume(len({y for y, w in zip(truth, weight or [1] * len(truth), strict=True) if w}) == 2)
    strided = np.repeat(np.array(score, dtype), 2)[::2]
    strided.flags.writeable = False
    return truth, strided, weight


@settings(derandomize=True, max_examples=250, deadline=None)
@given(samples(), st.sampled_from([1, 2, 3, 7, 100]), st.sampled_from([0.1, 0.5, 1.0]))
def test_ranking_metrics_equal_their_definitions_wherever_the_blocks_end(sample, block, max_fpr):
    truth, score, weight = sample
    with blocks_of(block):
        for name in ("roc_auc", "average_precision", "ks"):
            expected = float(getattr(definitions, name)(truth, score, weight))
            assert getattr(ff, name)(truth, score, sample_weight=weight) == approx(expected, abs=1e-13), name
        area = ff.partial_auc(truth, score, sample_weight=weight, max_fpr=max_fpr)
        roc, pr = (curve(truth, score, sample_weight=weight) for curve in (ff.roc_curve, ff.pr_curve))
    assert area == approx(float(definitions.partial_auc(truth, score, weight, max_fpr)), abs=1e-13)
    thresholds, tp, fp = zip(*definitions.cuts(truth, score, weight), strict=True)
    assert roc.threshold.tolist() == [math.inf, *thresholds]
    assert pr.threshold.tolist() == list(thresholds)
    assert roc.tpr.tolist() == approx([0, *(float(hits / tp[-1]) for hits in tp)], abs=1e-13)
    assert roc.fpr.tolist() == approx([0, *(float(alarms / fp[-1]) for alarms in fp)], abs=1e-13)
    assert pr.precision.tolist() == approx([float(a / (a + b)) for a, b in zip(tp, fp, strict=True)], rel=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_results_are_the_same_to_the_last_bit_for_any_number_of_threads(weighted):
    rng = np.random.default_rng(0)
    prob = rng.random(3000).round(3)
    rows = {"truth": rng.random(3000) < prob, "prob": {"a": prob, "b": prob**2}, "cluster": rng.integers(50, size=3000)}
    results = []
    for thread_count in (1, 2, 5):
        with blocks_of(256, thread_count):
            results.append(ff.evaluate(**rows, sample_weight=1 + prob if weighted else None).to_dict())
    assert results[0] == results[1] == results[2]


def test_a_perfect_weighted_ranking_scores_exactly_one():
    weight = np.random.default_rng(0).random(100)
    for metric in (ff.roc_auc, ff.average_precision):
        assert metric(np.arange(100) >= 60, np.arange(100), sample_weight=weight) == 1


@pytest.mark.parametrize("kind, block", [("prob", 64), ("prob", 10_000), ("score", 37)])
def test_every_stop_of_the_sweep_is_a_real_score_with_exact_sums(kind, block):
    rng = np.random.default_rng(1)
    prob, weight = rng.beta(1, 4, 4000).round(4), rng.lognormal(size=4000)
    truth = rng.random(4000) < prob
    with blocks_of(block):
        (model,) = ff.evaluate(truth=truth, **{kind: prob}, sample_weight=weight, threshold=0.333)._outcome.models
    sweep = model.sweep
    flags = prob >= sweep.threshold[:, None]
    assert np.isin(sweep.threshold, prob).all() and (np.diff(sweep.threshold) < 0).all() and len(flags) < 750
    assert (sweep.threshold[0], sweep.threshold[-1]) == (prob.max(), prob.min())
    assert sweep.tp == approx(flags @ (weight * truth)) and sweep.fp == approx(flags @ (weight * ~truth))
    assert model.distinct_scores == len(set(prob))
    for mark in (0.333, 0.01, 0.2, 0.71) if kind == "prob" else (0.333,):
        assert prob[prob >= mark].min() in sweep.threshold
    if kind == "prob":
        assert sweep.expected == approx(flags @ (weight * prob))
