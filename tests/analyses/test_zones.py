"""Zones of a score, against their definitions and against a report on the flags of one zone."""

import numpy as np
import pytest
from support.command import as_json, refused
from support.evaluations import sample

import fourfold as ff

TRUTH, PROB, NOISY = sample(600)
ROW = np.arange(600)
EDGES = [0.1, 0.6]
INSIDE = [PROB < 0.1, (PROB >= 0.1) & (PROB < 0.6), PROB >= 0.6]


def zones(*data, **options):
    (model,) = ff.evaluate(*data, **options).to_dict()["models"].values()
    return model["zones"]


def ends(estimate):
    return [estimate[end] for end in ("low", "value", "high")]


def test_a_zone_has_its_share_of_positives_and_the_log_interval_of_its_ratio():
    found = zones(truth=TRUTH, prob=PROB, zones=EDGES, prevalence=0.02)
    assert [zone["zone"] for zone in found] == ["<0.1", "[0.1,0.6)", ">=0.6"]
    for zone, inside in zip(found, INSIDE, strict=True):
        assert (zone["n"], zone["positives"]) == (inside.sum(), TRUTH[inside].sum())
        assert zone["risk"]["value"] == pytest.approx(TRUTH[inside].mean())
        ratio = inside[TRUTH].mean() / inside[~TRUTH].mean()
        error = sum(1 / inside[side].sum() - 1 / side.sum() for side in (TRUTH, ~TRUTH)) ** 0.5
        assert ends(zone["likelihood_ratio"]) == pytest.approx(ratio * np.exp(np.array([-1, 0, 1]) * 1.959964 * error))
        assert zone["risk_at_prevalence"]["value"] == pytest.approx(0.02 * ratio / (0.02 * ratio + 0.98))


@pytest.mark.parametrize(
    "design",
    [
        {"cluster": ROW // 25},
        {"cluster": ROW // 3, "count": ROW % 3 + 1, "interval": "conservative"},
        {"sample_weight": np.where(TRUTH, 1, 8), "cluster": ROW // 4},
        {"interval": "exact", "level": 0.9},
    ],
)
def test_a_zone_has_the_intervals_of_a_model_that_flags_just_it(design):
    for zone, inside in zip(zones(truth=TRUTH, prob=PROB, zones=EDGES, **design), INSIDE, strict=True):
        alone = ff.evaluate(truth=TRUTH, pred=inside, **design).to_dict()["models"]["model"]["metrics"]
        assert ends(zone["risk"]) == pytest.approx(ends(alone["precision"]))
        assert ends(zone["likelihood_ratio"]) == pytest.approx(ends(alone["lr_plus"]))


def test_the_bootstrap_resamples_the_zones_too():
    resampled = {"interval": "bootstrap", "resamples": 400, "metrics": ["recall"]}
    plain, drawn = (zones(truth=TRUTH, prob=PROB, zones=EDGES, **it)[1] for it in ({}, resampled))
    assert drawn["risk"]["method"] == "bootstrap"
    assert ends(drawn["risk"]) == pytest.approx(ends(plain["risk"]), abs=0.01)


def test_repeated_folds_count_each_case_once_and_widen_the_interval():
    plain = zones(truth=TRUTH, prob=PROB, zones=EDGES)
    folds = {"repeat": np.repeat([0, 1], 600), "fold": np.append(ROW % 5, ROW // 120)}
    twice = zones(truth=np.tile(TRUTH, 2), prob=np.tile(PROB, 2), fold=folds, zones=EDGES, metrics=["roc_auc"])
    for one, other in zip(plain, twice, strict=True):
        assert (other["n"], other["risk"]["value"]) == (one["n"], pytest.approx(one["risk"]["value"]))
        assert other["risk"]["low"] < one["risk"]["low"]


def test_a_partial_truth_is_corrected_within_each_zone():
    checked = (PROB >= 0.5) | (ROW % 3 == 0)
    grey = zones(truth=np.where(checked, TRUTH, np.nan), prob=PROB, partial_truth=True, zones=EDGES)[1]
    strata = INSIDE[1] & (PROB < 0.5), INSIDE[1] & (PROB >= 0.5)
    expected = sum(rows.sum() * TRUTH[rows & checked].mean() for rows in strata) / INSIDE[1].sum()
    assert (grey["n"], grey["risk"]["value"]) == (INSIDE[1].sum(), pytest.approx(expected))


def test_zones_rise_in_the_scores_own_units_where_low_values_mean_positive():
    found = zones(truth=[1, 1, 0, 1, 0, 0], score={"hb": [7, 8, 8, 9, 10, 12]}, lower="hb", zones="8,10")
    assert [(it["zone"], it["n"], it["positives"]) for it in found] == [("<8", 1, 1), ("[8,10)", 3, 2), (">=10", 2, 0)]


@pytest.mark.parametrize("lower", [None, "model"])
@pytest.mark.parametrize("asked", ["mild,severe", "q3"])
def test_grades_name_their_zones(asked, lower):
    grades = ["none", "none", "mild", "moderate", "severe", "severe"]
    found = zones(truth=[0, 0, 0, 1, 1, 1], score=grades, order="none,mild,moderate,severe", zones=asked, lower=lower)
    assert [(it["zone"], it["positives"]) for it in found] == [("<mild", 0), ("[mild,severe)", 1), (">=severe", 2)]


def test_deciles_are_the_segments_of_by_and_follow_the_weights():
    answer = ff.evaluate({"y": TRUTH, "p": PROB}, truth="y", prob="p", by="p:q10", zones="q10").to_dict()
    segments = [(name, segment["data"]["n"]) for name, segment in answer["segments"]["p:q10"].items()]
    assert [(zone["zone"], zone["n"]) for zone in answer["models"]["p"]["zones"]] == segments
    halves = zones(truth=[0, 1] * 3, score=[1, 2, 3, 4, 5, 6], sample_weight=[5, 1, 1, 1, 1, 1], zones="q2")
    assert [zone["n"] for zone in halves] == [1, 5]


def test_only_probabilities_have_a_mean_prediction_and_it_follows_the_weights():
    found = zones(truth=TRUTH, prob=PROB, zones=EDGES, sample_weight=NOISY)
    assert [it["predicted"] for it in found] == pytest.approx(
        [np.average(PROB[at], weights=NOISY[at]) for at in INSIDE]
    )
    assert {it["predicted"] for it in zones(truth=TRUTH, score=PROB, zones=EDGES)} == {None}


def test_an_edge_meets_a_float32_score_in_its_own_type():
    assert [it["n"] for it in zones(truth=[0, 1], score=np.float32([0.1, 0.7]), zones=0.7)] == [1, 1]


def test_an_empty_or_pure_zone_says_why_it_has_no_number():
    _, pure, empty = zones(truth=[0, 1, 0, 1], score=[1, 2, 2, 5], zones=[4, 9])
    assert pure["likelihood_ratio"]["status"] == "infinite" and "no negative" in pure["likelihood_ratio"]["reason"]
    assert (empty["n"], empty["risk"]["value"], empty["risk"]["reason"]) == (0, None, "No row lies in this zone.")


def test_each_model_may_have_its_own_and_every_format_holds_them(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("y,a,b\n0,1,10%\n1,2,20%\n0,3,30%\n1,4,40%\n")
    command = "report", path, "--truth", "y", "--score", "a", "--score", "b"
    models = as_json(*command, "--zones", "a=2", "--zones", "b=35%")["models"]
    assert [[zone["n"] for zone in model["zones"]] for model in models.values()] == [[1, 3], [3, 1]]
    assert "Write 35%" in refused(*command, "--zones", "35")
    found = ff.evaluate(path, truth="y", score="a", zones=[2])
    assert "Zones of a" in str(found) and found.to_metrics()["zone/ge_2/a/risk"] == pytest.approx(2 / 3)
    assert list(found.to_frame().dropna(subset="zone").metric) == ["risk", "likelihood_ratio"] * 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prob": PROB, "zones": "10,60"}, "from 0 to 1"),
        ({"prob": PROB, "zones": [0.6, 0.1]}, "rise"),
        ({"score": PROB, "zones": [0.1, np.inf]}, "finite"),
        ({"prob": PROB, "zones": "low,high"}, "no number"),
        ({"prob": PROB, "zones": "q1"}, "from 2 to 100"),
        ({"prob": PROB, "zones": "q101"}, "from 2 to 100"),
        ({"prob": PROB, "zones": []}, "from 2 to 100"),
        ({"pred": PROB > 0.5, "zones": "q4"}, "no such model"),
        ({"score": np.where(TRUTH, "a", "b"), "order": "a,b", "zones": "c"}, "none of the grades a, b"),
        ({"score": np.where(TRUTH, "3", "<0.1"), "zones": "0.05"}, "written as <0.1"),
    ],
)
def test_zones_that_cannot_be_made_are_refused(options, cause):
    with pytest.raises(ff.InputError, match=cause):
        ff.evaluate(truth=TRUTH, **options)
