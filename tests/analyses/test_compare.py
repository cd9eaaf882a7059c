import numpy as np
import pytest
from pytest import approx

import fourfold as ff

RNG = np.random.default_rng(0)
SHARP = RNG.beta(0.5, 0.5, 600)
TRUTH = RNG.random(600) < SHARP
BLURRED = np.clip(SHARP + RNG.normal(0, 0.35, 600), 0.01, 0.99)


def rows(**options):
    return ff.compare(truth=TRUTH, **options).to_dict()["comparisons"]


def test_verdicts_mind_each_metrics_direction():
    forward = {row["metric"]: row for row in rows(prob={"old": BLURRED, "new": SHARP})}
    backward = {row["metric"]: row for row in rows(prob={"old": SHARP, "new": BLURRED})}
    for name, sign in [("roc_auc", 1), ("f1", 1), ("error_rate", -1), ("log_loss", -1), ("brier", -1)]:
        assert np.sign(forward[name]["value"]) == sign and backward[name]["value"] == approx(-forward[name]["value"])
        assert (forward[name]["verdict"], backward[name]["verdict"]) == ("better", "worse")
    assert "ks" in forward and "calibration_slope" not in forward


def test_noise_cannot_be_told_and_a_copy_is_the_same():
    models = {"old": SHARP, "noisy": SHARP + RNG.normal(0, 0.001, 600), "copy": SHARP * 2}
    assert [row["verdict"] for row in rows(score=models, metrics=["roc_auc"])] == ["cannot-tell", "same"]


def test_p_values_are_adjusted_across_models_and_segments_but_not_across_metrics():
    models = {"old": SHARP, "a": BLURRED, "b": (SHARP + BLURRED) / 2}
    result = ff.compare(truth=TRUTH, prob=models, by=np.arange(600) % 3, metrics=["roc_auc", "brier"]).to_dict()
    in_segments = [row for segment in result["segments"]["by"].values() for row in segment["comparisons"]]
    for found, family in [(result["comparisons"], 2), (in_segments, 6)]:
        smallest = min((row for row in found if row["metric"] == "brier"), key=lambda row: row["p_value"])
        assert smallest["p_adjusted"] == approx(family * smallest["p_value"], abs=0)


def test_a_difference_that_only_the_unadjusted_test_finds_cannot_be_told():
    old = np.ones(600, bool)
    new = old.copy()
    new[np.flatnonzero(~TRUTH)[:6]] = False
    (alone,) = rows(pred={"old": old, "new": new}, metrics=["accuracy"])
    among = rows(pred={"old": old, "new": new, "same": old}, metrics=["accuracy"])[0]
    assert (alone["p_value"], alone["verdict"]) == (approx(2 / 2**6), "better")
    assert (among["p_adjusted"], among["verdict"]) == (approx(4 / 2**6), "cannot-tell")


def test_information_criteria_differ_by_the_penalty_and_have_no_test():
    found = {row["metric"]: row for row in rows(prob={"small": SHARP, "large": SHARP}, k={"small": 2, "large": 3})}
    assert (found["aic"]["value"], found["bic"]["value"]) == approx((2, np.log(600)))
    assert found["aic"]["p_value"] is None and found["bic"]["verdict"] == "worse"


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"prob": SHARP}, "at least two models"),
        ({"prob": {"a": SHARP, "b": BLURRED}, "metrics": ["calibration_slope"]}, "cannot rank"),
        ({"pred": {"a": TRUTH}, "score": {"b": SHARP}}, "in common"),
        ({"pred": {"a": TRUTH}, "prob": {"b": SHARP}, "metrics": ["roc_auc"]}, "not labels"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, cause):
    with pytest.raises(ff.InputError, match=cause):
        rows(**options)


def perfect_and_flawed(positives, flaws):
    """One model ranks every row rightly. The other puts each of some positives below a tenth of 200 negatives."""
    truth, perfect = np.arange(200 + positives) >= 200, np.arange(200.0 + positives)
    flawed = np.where(truth & (perfect < 200 + flaws), 179.5, perfect)
    return {"truth": truth, "score": {"flawed": flawed, "perfect": perfect}, "metrics": ["roc_auc"]}


def test_two_nearly_perfect_aucs_get_no_verdict_and_the_report_says_why():
    # At 40 positives the limit is an AUC of 1 - 1.96² / 2 / 60 = 0.968. Twelve flaws give 0.97, and thirteen 0.9675.
    close, clear = (ff.compare(**perfect_and_flawed(40, flaws)) for flaws in (12, 13))
    (found,) = close.to_dict()["comparisons"]
    assert found["p_value"] < 0.01 and found["low"] > 0 and found["verdict"] == "cannot-tell"
    assert "so few errors" in close.to_dict()["summary"][0] and "despite its small p-value" in close.to_markdown()
    assert clear.to_dict()["comparisons"][0]["verdict"] == "better" and "despite" not in clear.to_markdown()


def test_a_segment_is_judged_nearly_perfect_by_its_own_rows(tmp_path):
    small, large = perfect_and_flawed(40, 12), perfect_and_flawed(200, 60)
    score = {name: np.append(small["score"][name], large["score"][name]) for name in small["score"]}
    site = np.repeat(["small", "large"], [240, 400])
    result = ff.compare(
        truth=np.append(small["truth"], large["truth"]), score=score, by={"site": site}, metrics=["roc_auc"]
    )
    verdicts = {name: each["comparisons"][0]["verdict"] for name, each in result.to_dict()["segments"]["site"].items()}
    assert verdicts == {"small": "cannot-tell", "large": "better"}
    result.to_html(tmp_path / "page.html")
    assert "despite its small p-value" in (tmp_path / "page.html").read_text(encoding="utf-8")
