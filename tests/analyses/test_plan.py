import json
import re

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from support.command import as_json

import fourfold as ff
from fourfold.cli import main

RNG = np.random.default_rng(0)
TRUTH = RNG.random(400) < 0.3
OLD = RNG.normal(1.3 * TRUTH)
NEW = OLD + 0.3 * TRUTH + 0.5 * RNG.normal(size=400)
CLUSTER, WEIGHT = np.arange(400) // 4, RNG.lognormal(0, 0.5, 400)


def width_of(estimate):
    return estimate["high"] - estimate["low"]


@pytest.mark.parametrize(
    "expect, metric, trials",
    [
        ({"recall": 0.8}, "recall", 0.1),
        ({"fpr": 0.2}, "specificity", 0.9),
        ({"accuracy": 0.8}, "accuracy", 1),
        ({"recall": 0.6, "precision": 0.8}, "precision", 0.1 * 0.6 / 0.8),
    ],
)
def test_a_proportion_needs_the_trials_of_the_normal_formula_among_the_rows_that_count(expect, metric, trials):
    found = ff.plan(prevalence=0.1, expect=expect, metrics=[metric], width=0.02)
    assert found.n == approx(1.96**2 * 0.8 * 0.2 / 0.01**2 / trials, rel=0.002)
    assert (found.positives, found.clusters) == (round(found.n / 10), None)


@pytest.mark.parametrize("power", [0.5, 0.8, 0.95])
def test_a_planned_study_has_the_binomial_chance_of_passing(power):
    n = ff.plan(prevalence=0.3, expect={"recall": 0.9}, require="recall>=0.8", power=power).n
    positives = np.arange(1, n + 1)
    enough = stats.binom.isf(0.025, positives, 0.8)
    assert stats.binom.pmf(positives, n, 0.3) @ stats.binom.sf(enough, positives, 0.9) == approx(power, abs=0.03)


def test_two_requirements_share_the_chance_of_failing():
    expected = {"prevalence": 0.5, "expect": {"recall": 0.9, "specificity": 0.9}}
    both = ff.plan(**expected, require=["recall>=0.8", "specificity>=0.8"])
    assert both.n == approx(ff.plan(**expected, require="recall>=0.8", power=0.9).n, rel=0.02)


def test_a_study_may_expect_another_prevalence_than_that_of_its_predictive_values():
    aim = {"prevalence": 0.01, "width": 0.05, "metrics": ["precision_at_prevalence"]}
    expect = {"recall": 0.9, "specificity": 0.95, "prevalence": 0.5}
    found = ff.plan(expect=expect, **aim)
    of_a_pilot = ff.plan(truth=[1, 1, 0, 0], pred=[1, 0, 1, 0], count=[900, 100, 50, 950], **aim)
    assert (found.n, found.positives) == approx((of_a_pilot.n, of_a_pilot.n / 2), abs=1)
    assert found.to_dict()["targets"][0]["value"] == approx(0.009 / (0.009 + 0.0495))
    assert "50% in the study, with predictive values taken at a prevalence of 1%" in found.to_dict()["protocol"]
    with pytest.raises(ff.InputError, match="precision_at_prevalence"):
        ff.plan(expect=expect, **aim | {"metrics": ["precision", "npv_at_prevalence"]})


def test_an_expected_prevalence_is_the_studys_whatever_the_metrics():
    expect = {"recall": 0.9, "specificity": 0.95}
    sizes = {
        ff.plan(expect=expect, prevalence=0.5, width=0.1).n,
        ff.plan(expect=expect | {"prevalence": 0.5}, prevalence=0.01, width=0.1).n,
        ff.plan(expect=expect | {"prevalence": 0.5}, metrics=list(expect), width=0.1).n,
    }
    assert len(sizes) == 1
    with pytest.raises(ff.InputError, match="precision_at_prevalence"):
        ff.plan(expect=expect | {"prevalence": 0.5}, prevalence=0.01, metrics="precision", width=0.1)


def test_an_expected_auc_has_the_variance_of_the_binormal_model():
    shift = np.sqrt(2) * stats.norm.ppf(0.8)
    of_a_placement = stats.norm.expect(lambda z: stats.norm.cdf(z + shift) ** 2) - 0.8**2
    rows = of_a_placement * (1 / 0.2 + 1 / 0.8) * (1.96 / 0.005) ** 2
    assert ff.plan(prevalence=0.2, expect={"AUC": 0.8}, width=0.01).n == approx(rows, rel=0.005)


@pytest.mark.parametrize("metric", ["f1", "roc_auc", "average_precision"])
@pytest.mark.parametrize("several", [False, True])
def test_copies_of_a_pilot_reach_the_width_that_was_planned_for_them(metric, several):
    def rows(copies):
        at = np.tile(np.arange(400), copies)
        models = {"old": OLD[at], "new": NEW[at]} if several else {"old": OLD[at]}
        cluster = np.arange(400 * copies) // 4
        return {"truth": TRUTH[at], "score": models, "threshold": 0.6, "sample_weight": WEIGHT[at], "cluster": cluster}

    report = ff.evaluate(**rows(9), metrics=[metric]).to_dict()
    width = width_of(report["comparisons"][0] if several else report["models"]["old"]["metrics"][metric])
    found = ff.plan(**rows(1), metrics=[metric], width=width)
    assert (found.n, found.clusters) == approx((3600, 900), rel=0.02)


def test_the_rows_that_a_gate_needs_are_a_plan_for_its_values_with_a_power_of_one_half():
    (check,) = ff.gate(**pilot(43, 7), require="recall>=0.8").to_dict()["checks"]
    planned = ff.plan(prevalence=0.25, expect={"recall": 0.86}, require="recall>=0.8", power=0.5).n
    assert planned <= check["rows_needed"] < 1.1 * planned < ff.plan(**pilot(43, 7), require="recall>=0.8").n


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"expect": {"recall": 0.7}, "require": "recall>=0.8"}, "expected value is 0.700"),
        ({"expect": {"recall": 0.8}, "require": "recall>=0.8"}, "does not clear"),
        ({"expect": {"recall": 0.8}, "width": 1e-7}, "more than"),
        ({"expect": {"recall": 0.8}, "width": 10}, "every value.* width=0.1 for ±0.05"),
        ({"expect": {"recall": 0.8}}, "width for an interval"),
        ({"expect": {"recall": 0.8}, "width": 0.1, "require": "recall>0.5"}, "either"),
        ({"expect": {"recall": 0.8}, "width": 0.1, "prevalence": None}, "share of positives"),
        ({"expect": {"recall": 0.8}, "width": 0.1, "cluster": "id"}, "cluster.* describes the rows"),
        ({"expect": {"recall": 80}, "width": 0.1}, "0.85 for 85%"),
        ({"expect": {"precision": 0.8}, "width": 0.1}, "how many rows precision"),
        ({"expect": {"recall": 0.8}, "require": "specificity>=0.5"}, "how many rows specificity"),
        ({"expect": {"recall": 0.8, "fpr": 0.1, "precision": 0.9}, "width": 0.1}, "No 2×2 table"),
        ({"expect": {"recall": 0.99, "precision": 0.01}, "width": 0.1}, "No 2×2 table"),
        ({"expect": {"f1": 0.8}, "width": 0.1}, "takes proportions"),
        ({"expect": {"auc": 0.8}, "require": "brier<=0.2"}, "pilot"),
        ({"expect": {"auc": 0.8}, "require": "auc>=baseline"}, "pilot study with both"),
        ({"truth": TRUTH, "score": OLD, "width": 0.1}, "whose interval"),
        ({"truth": TRUTH, "score": OLD, "threshold": 99, "width": 0.1, "metrics": ["mcc"]}, "no finite value"),
        ({"truth": TRUTH, "score": OLD, "require": "precision@top=50>=0.3"}, "as a share"),
        ({"truth": TRUTH, "score": OLD + 9 * TRUTH, "require": "auc>=0.9"}, "perfect"),
        ({"truth": TRUTH, "score": OLD, "require": "auc>=0.95"}, "pilot's value"),
        ({"truth": TRUTH, "score": OLD, "require": "auc>=0.5", "by": CLUSTER}, "one group"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused_with_the_reason(options, cause):
    with pytest.raises(ff.InputError, match=cause):
        ff.plan(**{"prevalence": 0.1} | options)


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_the_protocol_states_the_assumptions_and_the_size_in_every_format(tmp_path, lang):
    found = ff.plan(prevalence=0.25, expect={"recall": 0.85}, require="recall>=0.75")
    sentence = found.to_dict(lang)["protocol"]
    assert all(part in sentence for part in ("0.85", "25%", "80%", "Clopper", f"{found.n:,}"))
    found.to_html(tmp_path / "plan.html", lang)
    assert f"{found.n:,}" in (tmp_path / "plan.html").read_text(encoding="utf-8") and found.to_markdown(lang)
    assert found.to_metrics() == {"n": found.n, "positives": found.positives} and len(found.to_frame()) == 1


def test_the_command_needs_no_file(capsys):
    assert main(["plan", "--prevalence", "0.1", "--expect", "感度=0.8", "--width", "0.14", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["n"] == approx(1255, rel=0.02)  # Buderer's formula.


def test_shares_may_be_typed_as_percentages():
    plain = as_json("plan", "--prevalence", "0.341", "--expect", "recall=0.8", "--width", "0.1", "--level", "0.9")
    assert (
        as_json("plan", "--prevalence", "34.1%", "--expect", "recall=80％", "--width", "10%", "--level", "90%") == plain
    )


def pilot(found, missed):
    return {"truth": [1, 1, 0, 0], "pred": [1, 0, 1, 0], "count": [found, missed, 10, 140]}


@pytest.mark.parametrize("found, missed", [(45, 5), (180, 20), (88, 12), (20, 0), (41, 9)])
def test_a_plan_from_a_pilot_has_its_power_over_the_recalls_that_are_possible_and_meet_the_bound(found, missed):
    """What the pilot leaves possible is the beta distribution, from Jeffreys' prior."""
    planned, possible = ff.plan(**pilot(found, missed), require="recall>=0.8"), stats.beta(found + 0.5, missed + 0.5)
    enough, recalls = stats.binom.isf(0.025, planned.positives, 0.8), np.linspace(0.8, 1, 2001)[1:] - 5e-5
    power = np.average(stats.binom.sf(enough, planned.positives, recalls), weights=possible.pdf(recalls))
    assert power == approx(0.8, abs=0.04)
    said = re.search(r"about (\d+)% likely", planned.to_dict()["summary"][1])
    assert int(said[1]) / 100 == approx(possible.sf(0.8), abs=0.03)


def test_requirements_that_a_pilot_barely_meets_share_the_chance_of_failing():
    rows = {"truth": [1, 1, 0, 0], "pred": [1, 0, 1, 0], "count": [42, 8, 8, 42]}
    both = ff.plan(**rows, require=["recall>=0.8", "specificity>=0.8"])
    assert both.n == approx(ff.plan(**rows, require="recall>=0.8", power=0.9).n, rel=0.1)


def test_a_pilot_of_four_clusters_needs_as_many_as_the_t_interval_of_their_values():
    found = np.array([90, 110, 130, 150])
    rows = {"truth": [1] * 8 + [0] * 4, "pred": [1] * 4 + [0] * 8, "cluster": [0, 1, 2, 3] * 3}
    planned = ff.plan(**rows, count=[*found, *(200 - found), *[200] * 4], metrics="recall", width=0.06).clusters
    assert 2 * stats.t.isf(0.025, planned - 1) * (found / 200).std(ddof=1) / np.sqrt(planned) == approx(0.06, rel=0.02)


def test_a_warning_says_which_of_a_pilots_models_it_is_about():
    prob = 1 / (1 + np.exp(1.7 - 1.3 * OLD))
    planned = ff.plan(truth=TRUTH, prob={"sound": prob, "low": prob / 9}, require="brier<=0.4")
    assert "Warning: low: " in repr(planned)
