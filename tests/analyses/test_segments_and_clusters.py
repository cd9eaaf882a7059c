"""A report whose segments are its clusters, or share them, must not be mistaken for a pooled analysis."""

import numpy as np
import pytest

import fourfold as ff

RANDOM = np.random.default_rng(3)
TRUTH, HARD = RANDOM.random(80) < 0.45, RANDOM.normal(size=80)
READINGS = {
    "y": np.tile(TRUTH, 4),
    "case": np.tile(np.arange(80), 4),
    "reader": np.repeat(list("abcd"), 80),
    "old": np.tile(TRUTH + HARD, 4) + RANDOM.normal(size=320),
    "new": np.tile(2 * TRUTH + HARD, 4) + RANDOM.normal(size=320),
    "pair": np.arange(320) // 2,
}
OPTIONS = {"truth": "y", "score": ["old", "new"], "by": "reader", "threshold": 0.5}


def severities(result):
    return {finding.code: finding.severity for finding in result.findings}


@pytest.mark.parametrize("more", [{}, {"engine": "duckdb"}, {"interval": "bootstrap", "resamples": 40}])
def test_segments_that_are_the_clusters_get_the_intervals_of_their_rows(more):
    options = OPTIONS | more | {"metrics": ["roc_auc", "recall"]}
    both, plain = ff.evaluate(READINGS, **options, cluster="reader"), ff.evaluate(READINGS, **options)
    assert both.to_dict()["segments"] == plain.to_dict()["segments"]
    assert both.metric("roc_auc", "new").low < plain.metric("roc_auc", "new").low
    assert severities(both)["segments-are-clusters"] == "info"


def test_one_segment_of_one_cluster_among_others_still_has_no_interval():
    clusters = np.where(READINGS["reader"] == "a", -1, READINGS["pair"])
    found = ff.evaluate(READINGS, **OPTIONS, cluster=clusters)
    assert [found.metric("roc_auc", "new", segment=("reader", it)).low is None for it in "ab"] == [True, False]


@pytest.mark.parametrize("analysis", [ff.evaluate, ff.compare])
@pytest.mark.parametrize("where", [None, "old>-1.5"], ids=["every case", "some cases skipped"])
def test_a_report_on_readers_says_that_it_holds_for_these_only(analysis, where):
    found = analysis(READINGS, **OPTIONS, cluster="case", where=where)
    assert severities(found)["shared-clusters"] == "warning"
    assert "fourfold pool" in found.to_dict()["summary"][-1]


def test_segments_with_their_own_clusters_get_no_such_finding():
    assert "shared-clusters" not in severities(ff.evaluate(READINGS, **OPTIONS, cluster="pair"))
