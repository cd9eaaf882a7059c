"""`ratio(METRIC)` in the gate: the lowest segment over the highest."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import fourfold as ff


def check(flagged, rows, require="ratio(flag_rate)>=0.8", **more):
    """Each segment has so many flagged rows among so many, half of them positive."""
    count = np.repeat([(hits / 2, (rows - hits) / 2) for hits in flagged], 2).astype(int)
    cells = {"truth": np.resize([1, 0], len(count)), "pred": np.resize([1, 1, 0, 0], len(count)), "count": count}
    return ff.gate(**cells, by={"g": np.arange(len(count)) // 4}, require=require, **more)


def numbers(*given, **more):
    (found,) = check(*given, **more).to_dict()["checks"]
    return found


def test_two_segments_get_the_bounds_of_donner_and_zou_from_their_exact_intervals():
    (l1, u1), (l2, u2) = (stats.binomtest(hits, 400).proportion_ci() for hits in (120, 160))
    a, b = 0.3, 0.4
    low = (a * b - np.sqrt((a * b) ** 2 - l1 * u2 * (2 * a - l1) * (2 * b - u2))) / (u2 * (2 * b - u2))
    high = (a * b + np.sqrt((a * b) ** 2 - u1 * l2 * (2 * a - u1) * (2 * b - l2))) / (l2 * (2 * b - l2))
    found = numbers([120, 160], 400)
    assert (found["value"], found["low"], found["high"]) == approx((0.75, low, high))


def test_a_pair_that_fails_alone_is_not_enough_when_it_was_picked_from_many():
    assert [check(flagged, 1000).verdict for flagged in ([260, 390], [260, 390] + [320] * 20)] == [
        "fail",
        "inconclusive",
    ]


def test_an_inconclusive_ratio_is_settled_by_the_rows_that_it_asks_for():
    needed = numbers([180, 200, 190], 500)["rows_needed"] / 1500
    times = int(np.ceil(needed)), int(needed * 0.8)
    assert [check(np.multiply([180, 200, 190], it), 500 * it).verdict for it in times] == ["pass", "inconclusive"]


def test_a_segment_at_zero_fails_and_all_at_zero_settle_nothing():
    assert (numbers([0, 100], 400)["value"], numbers([0, 100], 400)["verdict"]) == (0, "fail")
    assert (numbers([0, 0], 400)["value"], numbers([0, 0], 400)["verdict"]) == (None, "inconclusive")


def test_a_segment_in_which_the_metric_is_undefined_can_keep_the_others_from_passing_but_not_from_failing():
    rows = {"truth": [1, 0, 0] * 3000, "pred": [1] * 6000 + [0] * 3000, "by": {"g": np.repeat([0, 1, 2], 3000)}}
    (found,) = ff.gate(**rows, require="ratio(precision)>=0.8").to_dict()["checks"]
    assert (found["value"], found["low"], found["verdict"]) == (1, 0, "inconclusive")
    rows["truth"][:3000] = [1] * 2999 + [0]
    assert ff.gate(**rows, require="ratio(precision)>=0.8").verdict == "fail"


def test_clusters_that_the_segments_share_narrow_it():
    random = np.random.default_rng(0)
    person, group = np.arange(2000) // 2, np.arange(2000) % 2
    flags = (random.random(1000)[person] < 0.3) ^ (random.random(2000) < 0.02)
    rows = {"truth": random.random(2000) < 0.5, "pred": flags, "by": {"g": group}, "require": "ratio(flag_rate)>=0.88"}
    assert [ff.gate(**rows, cluster=cluster).verdict for cluster in (None, person)] == ["inconclusive", "pass"]


def test_a_gap_and_a_ratio_of_one_metric_are_told_apart():
    found = check([120, 160], 400, ["gap(flag_rate)<=0.5", "比（flag_rate）≧50%"])
    metrics = found.to_metrics()
    assert (metrics["gap/g/model/flag_rate"], metrics["ratio/g/model/flag_rate"]) == approx((0.1, 0.75))
    assert "A gap is" in str(found) and "A ratio is" in str(found)


@pytest.mark.parametrize(
    "text", ["ratio(fpr)<=1.25", "ratio(fpr)>=1", "ratio(fpr)>=80", "ratio(fpr)>=baseline", "ratio(fpr)"]
)
def test_only_a_floor_below_one_is_taken(text):
    with pytest.raises(ff.InputError, match="lower limit between 0 and 1"):
        check([120, 160], 400, text)


def test_the_gate_sends_nobody_to_a_plan_that_would_refuse_the_requirement():
    truth, flag = np.arange(400) % 4 == 0, np.arange(400) % 3 == 0
    rows = {"truth": truth, "pred": flag, "by": {"half": np.arange(400) < 200}, "cost_fp": 1, "cost_fn": 2}
    for require, has_plan in ("ratio(flag_rate)>=0.8", False), ("cost<=0.65", False), ("recall>=0.3", True):
        advice = ff.gate(**rows, require=require).to_dict()["summary"][-1]
        assert "would show a pass" in advice and ("fourfold plan" in advice) == has_plan


def test_the_gate_gives_the_two_values_of_a_ratio():
    flag, site = np.r_[np.arange(500) < 200, np.arange(500) < 50], np.repeat(["north", "south"], 500)
    gate = ff.gate(truth=np.arange(1000) % 2, pred=flag, by={"site": site}, require="ratio(flag_rate)>=0.8")
    assert "highest 0.400 in north, lowest 0.100 in south" in gate.to_dict()["summary"][1]
