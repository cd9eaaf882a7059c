import json
import math
from decimal import Context

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr
from scipy.stats import binom
from support.blocks import blocks_of

import fourfold as ff
from fourfold.engines.memory import InMemory
from fourfold.render.document import Chart, walk
from fourfold.render.figures.drawing import picture
from fourfold.wording import Locale


def rows(n=600, gap=2.0, seed=0, prevalence=0.4):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < prevalence
    return {"truth": truth, "score": rng.normal(size=n) + gap * truth}


def chosen(data, **options):
    """The result without the keys that say how it was asked for."""
    result = ff.choose_threshold(**data, **{"resamples": 0, **options}).to_dict()
    return {key: value for key, value in result.items() if key not in ("settings", "summary")}


def findings(result):
    return {each["code"]: each["message"] for each in result["findings"]}


def bound(result):
    return result["requirements"][0]["bound"]


@pytest.mark.parametrize(
    ("require", "objective"),
    [(None, "youden"), ("npv>=0.8", "specificity"), ("fpr<=0.2", "recall"), (["fnr<0.5", "fpr<0.5"], "youden")],
)
def test_the_default_objective_is_the_error_that_the_requirements_leave_free(require, objective):
    assert chosen(rows(), require=require) == chosen(rows(), require=require, maximize=objective)
    assert "default" in repr(ff.choose_threshold(**rows(), require=require, resamples=0))


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.int64])
def test_the_threshold_is_an_observed_score_that_gives_a_report_the_same_table(kind):
    data = rows()
    data["score"] = (data["score"] * 1000).astype(kind) + kind(2**62 if kind is np.int64 else 0)
    result = json.loads(json.dumps(chosen(data)))
    assert result["threshold"] in data["score"].tolist()
    assert (
        ff.evaluate(**data, threshold=result["threshold"]).to_dict()["models"]["model"]["confusion"]
        == result["confusion"]
    )


def test_an_infinite_threshold_is_not_mistaken_for_none():
    choice = ff.choose_threshold(truth=[0, 1] * 5, score=[0, math.inf] * 5)
    assert (choice.threshold, choice.to_dict()["threshold"]) == (math.inf, "inf")


def test_a_constant_score_is_its_own_threshold_with_a_warning():
    result = chosen({"truth": [0, 1] * 5, "score": [3] * 10}, maximize="mcc")
    assert (result["threshold"], result["apparent"]["mcc"]) == (3, None)
    assert "flags-everything" in findings(result)


def test_counts_equal_repeated_rows_in_any_order():
    data, count = rows(150), np.arange(150) % 4
    repeated = {name: column.repeat(count)[::-1] for name, column in data.items()}
    options = {"require": "precision>=0.7", "resamples": 20}
    counted, written_out = chosen(data, count=count, **options), chosen(repeated, **options)
    assert counted.pop("data")["n"] == written_out.pop("data")["n"]
    assert counted == written_out


def test_equal_weights_are_no_evidence_however_large():
    plain, weighted = (chosen(rows(), require="precision>=0.8", sample_weight=w) for w in (None, np.full(600, 1e3)))
    assert (weighted["threshold"], bound(weighted)) == pytest.approx((plain["threshold"], bound(plain)))
    assert weighted["confusion"]["tp"] == pytest.approx(1e3 * plain["confusion"]["tp"])


def test_no_false_alarm_among_heavily_weighted_negatives_does_not_prove_precision():
    data = {"truth": [1] * 200 + [0] * 200, "score": [1] * 200 + [0] * 200}
    assert chosen(data, require="precision>=0.9")["threshold"] == 1
    assert chosen(data, require="precision>=0.9", sample_weight=[1] * 200 + [100] * 200)["threshold"] is None


def test_copies_within_a_cluster_are_no_evidence():
    data = rows(300)
    copies = {name: column.repeat(10) for name, column in data.items()}
    once, naive = (chosen(each, require="recall>=0.85") for each in (data, copies))
    honest = chosen(copies, require="recall>=0.85", cluster=np.arange(300).repeat(10))
    assert naive["threshold"] > once["threshold"] >= honest["threshold"]
    assert honest["apparent"]["recall"] == pytest.approx(once["apparent"]["recall"], abs=0.01)


def test_many_clusters_of_unrelated_rows_cost_little():
    data = rows(6000)
    plain, clustered = (chosen(data, require="recall>=0.8", cluster=each) for each in (None, np.arange(6000) // 10))
    # Counting each cluster as one row would more than double the margin.
    assert clustered["apparent"]["recall"] - 0.8 < 1.25 * (plain["apparent"]["recall"] - 0.8)


def test_costs_are_taken_at_a_given_prevalence():
    data = rows()
    weight = np.where(data["truth"], 0.05 / data["truth"].sum(), 0.95 / (~data["truth"]).sum())
    given, weighted = (
        chosen(data, cost_fp=2, cost_fn=30, **how) for how in ({"prevalence": 0.05}, {"sample_weight": weight})
    )
    assert given["threshold"] == weighted["threshold"]
    assert given["apparent"]["cost"] == pytest.approx(
        2 * weighted["confusion"]["fp"] + 30 * weighted["confusion"]["fn"]
    )


@pytest.mark.parametrize("prevalence", [None, 0.03])
@pytest.mark.parametrize("by_row", [["cost_fn"], ["cost_fp"], ["cost_fp", "cost_fn"]], ids="+".join)
def test_costs_by_row_give_the_cheapest_of_all_thresholds(by_row, prevalence):
    data, rng = rows(200), np.random.default_rng(1)
    truth, score = data["truth"], data["score"].round(1)
    design = {
        "sample_weight": rng.uniform(0.2, 3, 200),
        "count": rng.integers(1, 4, 200),
        "cluster": np.arange(200) // 2,
    }
    costs = {"cost_fp": 2, "cost_fn": 9} | {name: rng.lognormal(1, 2, 200).round() for name in by_row}
    weight = design["sample_weight"] * design["count"]
    if prevalence:
        weight *= np.where(truth, prevalence / weight[truth].sum(), (1 - prevalence) / weight[~truth].sum())
    mean_cost = {
        at: np.average(np.where(score >= at, ~truth * costs["cost_fp"], truth * costs["cost_fn"]), weights=weight)
        for at in score
    }
    with blocks_of(30):
        result = chosen({"truth": truth, "score": score}, prevalence=prevalence, **design, **costs)
    assert result["apparent"]["cost"] == pytest.approx(mean_cost[result["threshold"]])
    assert result["apparent"]["cost"] == pytest.approx(min(mean_cost.values()))


def test_a_column_of_equal_costs_is_the_same_as_the_number():
    number, column = (chosen(rows(), cost_fp=2, cost_fn=cost, resamples=30) for cost in (7, np.full(600, 7)))
    assert column["threshold"] == number["threshold"]
    assert column["expected"] == pytest.approx(number["expected"])
    assert column["expected"]["cost"] > column["apparent"]["cost"]


def test_a_column_of_costs_is_named_and_never_quoted():
    frame = {**rows(), "amount": np.full(600, 4321.5)}
    result = ff.choose_threshold(frame, truth="truth", score="score", cost_fp=500, cost_fn="amount").to_dict()
    assert "each row's amount for a false negative" in result["summary"][1]
    assert (result["settings"]["cost_fp"], result["settings"]["cost_fn"]) == (500, "amount")


@pytest.mark.parametrize("require", ["flag_rate<=0.3", "flag_rate>=0.6"])
def test_a_limit_on_the_share_flagged_gets_the_exact_binomial_bound(require):
    data, ceiling = rows(), "<" in require
    result = chosen(data, require=require, maximize="recall" if ceiling else "specificity")
    flagged = np.arange(1, 601)
    allowed = flagged[(binom.cdf(flagged, 600, 0.3) if ceiling else binom.sf(flagged - 1, 600, 0.6)) <= 0.1]
    ranked = data["truth"][np.argsort(-data["score"])]
    if ceiling:
        assert result["confusion"]["tp"] == ranked[: allowed.max()].sum()
    else:
        assert result["confusion"]["fp"] == (~ranked[: allowed.min()]).sum()


def test_a_larger_beta_lowers_the_threshold():
    assert chosen(rows(), maximize="fbeta", beta=3)["threshold"] < chosen(rows(), maximize="f1")["threshold"]


def test_expected_values_remove_most_of_what_the_apparent_ones_flatter():
    errors = []
    for seed in range(60):
        result = chosen(rows(80, gap=1, seed=seed), resamples=25, seed=seed)
        true = ndtr(1 - result["threshold"]) - ndtr(-result["threshold"])
        errors.append([result[kind]["youden"] - true for kind in ("apparent", "expected")])
    apparent, expected = np.mean(errors, axis=0)
    assert apparent > 0.07
    assert abs(expected) < apparent / 2


@pytest.mark.parametrize("weighted", [False, True])
def test_expected_values_are_harrells_correction_by_brute_force(weighted):
    data, rng = rows(70, gap=1, seed=2), np.random.default_rng(0)
    truth, score, weight = *data.values(), rng.uniform(0.3, 3, 70) if weighted else np.ones(70)

    def rates(at, thresholds):
        flags, positive = score[at] >= thresholds[:, None], truth[at]
        return np.array(
            [
                (right * weight[at] * side).sum(1) / weight[at][side].sum()
                for right, side in ((flags, positive), (~flags, ~positive))
            ]
        )

    gaps = []
    for at in rng.integers(70, size=(2000, 70)):
        thresholds = np.unique(score[at])[::-1]
        best = thresholds[[rates(at, thresholds).sum(axis=0).argmax()]]
        gaps.append(rates(at, best) - rates(np.arange(70), best))
    result = chosen(data, resamples=2000, sample_weight=weight if weighted else None)
    optimism = [result["apparent"][name] - result["expected"][name] for name in ("recall", "specificity")]
    assert optimism == pytest.approx(np.mean(gaps, axis=0).ravel(), abs=0.006)
    assert result["expected"]["youden"] == pytest.approx(result["apparent"]["youden"] - sum(optimism))


def test_a_threshold_that_every_resample_selects_has_no_optimism():
    result = chosen({"truth": [1, 0, 1, 0], "score": [1, 1, 0, 0], "count": [80, 10, 20, 90]}, resamples=20)
    assert result["expected"] == pytest.approx(result["apparent"])


def test_grouping_many_scores_leaves_the_expected_values_as_they_were():
    data = rows(6000, gap=1)
    grouped, whole = (chosen(data, resamples=300, sample_weight=w) for w in (None, np.ones(6000)))
    assert grouped["apparent"]["youden"] - grouped["expected"]["youden"] > 0.002
    assert grouped["expected"]["youden"] == pytest.approx(whole["expected"]["youden"], abs=0.0015)


def test_whole_clusters_are_resampled_so_copies_do_not_leak():
    copies = {name: column.repeat(8) for name, column in rows(40, gap=0, seed=3).items()}
    leaky, honest = (chosen(copies, resamples=100, cluster=each) for each in (None, np.arange(320) // 8))
    assert honest["expected"]["youden"] < leaky["expected"]["youden"] - 0.05


def test_rows_that_do_not_fit_in_memory_get_a_threshold_and_the_reason_for_no_estimate(monkeypatch):
    usual = chosen(rows(), resamples=5)
    monkeypatch.setattr(InMemory, "in_memory", lambda _: None)
    result = chosen(rows(), resamples=5)
    assert (result["threshold"], result["expected"]) == (usual["threshold"], {})
    assert "memory" in findings(result)["no-expected-performance"]


def test_a_small_sample_is_named_as_the_obstacle_with_what_it_can_support():
    result = chosen({"truth": [0] * 20 + [1] * 10, "score": range(30)}, require="recall>=0.9")
    assert (result["threshold"], result["apparent"], result["expected"]) == (None, {}, {})
    assert "too-few-rows" in findings(result)
    # Ten of ten give the exact bound 0.1 ** (1 / 10), which is 0.794.
    assert "'recall>=0.79'" in findings(result)["attainable"]


@pytest.mark.parametrize(
    ("require", "code"),
    [("f1>=0.99", "out-of-reach"), (["recall>=0.95", "specificity>=0.95"], "requirements-conflict")],
)
def test_a_weak_model_is_named_as_the_obstacle_and_the_suggestion_succeeds(require, code):
    said = findings(chosen(rows(), require=require))
    assert code in said
    assert "too-few-rows" not in said
    kept = [require[0]] if isinstance(require, list) else []
    assert chosen(rows(), require=[*kept, said["attainable"].split("'")[1]])["threshold"] is not None


@pytest.mark.parametrize(
    ("code", "data", "options"),
    [
        ("flag-nobody", {"truth": [1, 0] * 50, "score": range(100)}, {"cost_fp": 1000, "cost_fn": 1}),
        ("flags-everything", rows(gap=0.3), {"cost_fp": 1, "cost_fn": 1000}),
        ("few-flagged", rows(gap=0.3), {"maximize": "precision"}),
        ("one-sided-objective", rows(), {"maximize": "recall"}),
        ("as-observed", rows(), {"require": "recall>=0.8", "confidence": None}),
        ("barely-met", {"truth": [0] * 20 + [1] * 22, "score": range(42)}, {"require": "recall>=0.9", "resamples": 50}),
        ("prevalence-unused", rows(), {"prevalence": 0.01}),
        ("inverted-scores", rows(gap=-1), {}),
        ("no-better-than-baseline", rows(gap=0), {}),
        ("small-sample", rows(30), {}),
    ],
)
def test_a_choice_that_may_mislead_gets_its_finding(code, data, options):
    assert code in findings(chosen(data, **options))


@pytest.mark.parametrize("options", [{}, {"require": "precision>=0.8"}, {"cost_fp": 3, "cost_fn": 1}])
def test_a_sound_choice_gets_no_finding(options):
    assert findings(chosen(rows(), resamples=20, **options)) == {}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"pred": [0, 1]}, "no threshold left"),
        ({"prob": [0, 1]}, "one model at a time"),
        ({"score": None}, "as score"),
        ({"threshold": 0.5}, "being chosen"),
        ({"by": [0, 1]}, "each segment"),
        ({"level": 0.9}, "confidence sets"),
        ({"truth": [1, 1]}, "both classes"),
        ({"maximize": "fpr"}, "maximize='specificity'"),
        ({"maximize": "roc_auc"}, "same at every threshold"),
        ({"require": "brier<=0.1"}, "same at every threshold"),
        ({"maximize": "fbeta"}, "beta"),
        ({"require": "precision_at_prevalence>=0.5"}, "prevalence"),
        ({"require": "recall>=baseline"}, "only the gate"),
        ({"maximize": "f1", "cost_fp": 1, "cost_fn": 1}, "either"),
        ({"cost_fp": 1}, "both"),
        ({"cost_fp": 1, "cost_fn": [3, -1]}, "not negative"),
        ({"cost_fp": 1, "cost_fn": "amount"}, "no data"),
        ({"maximize": "recall@fpr=0.1"}, "its own threshold"),
        ({"require": "prevalence>=0.1"}, "same at every threshold"),
        ({"maximize": "flag_rate"}, "Limit it instead"),
        ({"cost_fp": -1, "cost_fn": 1}, "above 0"),
        ({"confidence": 0.05}, "0.9 for 90%"),
        ({"resamples": -1}, "whole number"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_with_the_reason(options, said):
    with pytest.raises(ff.InputError, match=said):
        ff.choose_threshold(**{"truth": [0, 1], "score": [0, 1], **options})


def test_resamples_that_agree_on_the_threshold_give_no_range():
    choice = ff.choose_threshold(truth=[0, 1] * 40, score=[3, 7] * 40, resamples=20)
    assert "In at least four of five, the last score to be flagged is 7." in " ".join(str(choice).split())


def marker(seed, n=1500):
    random = np.random.default_rng(seed)
    truth = random.random(n) < 0.2
    return {"truth": truth, "score": random.normal(size=n) + 1.6 * truth}


def test_the_gate_passes_on_new_rows_what_the_result_says_and_seldom_what_was_required():
    verdicts = []
    for seed in range(20):
        chosen = ff.choose_threshold(**marker(seed), require="recall>=0.8", resamples=0)
        gate = ff.gate(**marker(100 + seed), threshold=chosen.threshold, require=[*chosen.passable, "recall>=0.8"])
        verdicts.append([check["verdict"] == "pass" for check in gate.to_dict()["checks"]])
    promised, required = np.sum(verdicts, axis=0)
    assert promised >= 16 and required <= 8


def test_a_passable_cost_allows_for_new_amounts_above_any_that_were_seen():
    truth, amount = np.arange(2000) < 400, np.resize(stats.lognorm(1.5).isf((np.arange(400) + 1) / 401), 2000)
    rows = {"truth": truth, "score": np.random.default_rng(0).normal(1.6 * truth), "cost_fp": 0.5}
    chosen = ff.choose_threshold(**rows, cost_fn=amount, resamples=0)

    def verdict(chance):
        """If the largest of the 400 amounts is one that is exceeded with this chance."""
        larger = np.append(stats.lognorm(1.5).isf(chance / 400), amount[1:])
        return ff.gate(**rows, cost_fn=larger, threshold=chosen.threshold, require=chosen.passable).verdict

    assert (verdict(0.1), verdict(0.01)) == ("pass", "inconclusive")


def test_a_passable_recall_is_the_exact_bound_of_an_unlucky_new_sample():
    chosen = ff.choose_threshold(**marker(0), require="recall>=0.8", resamples=0)
    table = chosen.to_dict()["confusion"]
    n = table["tp"] + table["fn"]
    unlucky = stats.betabinom.ppf(0.1, n, table["tp"] + 0.5, table["fn"] + 0.5)
    (bound,) = (float(text.removeprefix("recall>=")) for text in chosen.to_dict()["passable"])
    assert -0.015 < bound - stats.binomtest(int(unlucky), n).proportion_ci().low < 0.005
    assert f"should confirm recall of at least {bound}." in " ".join(chosen.to_dict()["summary"])
    assert "more evidence for recall of at least 0.8" in " ".join(chosen.to_dict()["summary"])


def test_what_is_passable_follows_the_requirements_or_else_the_objective():
    def aims(rows=None, **options):
        rows = rows or marker(0)
        return [text.rpartition("=")[0] for text in ff.choose_threshold(**rows, **options, resamples=0).passable]

    assert aims(require=["recall>=0.6", "sensitivity>0.5", "fpr<=0.3"]) == ["recall>", "fpr<"]
    assert (aims(maximize="f1"), aims(cost_fp=1, cost_fn=4)) == (["f1>"], ["cost<"])
    assert aims(require="precision>=0.9999") == []
    assert aims({"truth": np.arange(200) % 2, "score": np.arange(200) % 7}) == []  # A coin would pass it.
    assert aims({"truth": [0, 1, 0, 1], "score": [1, 2, 3, 4]}, require="recall>=0.5", confidence=None) == []


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_the_shortest_number_gives_the_same_table_and_no_shorter_one_does(dtype, lower):
    for seed in range(4):
        random = np.random.default_rng(seed)
        truth = random.random(60) < 0.4
        score = ((random.normal(size=60) + truth - 0.7) * (-1000 if lower else 1000)).astype(dtype)
        given = {"truth": truth, "score": {"s": score}, **({"lower": "s"} if lower else {})}
        found = ff.choose_threshold(**given, resamples=0)

        def flagged(threshold, score=score):
            return np.sum(score <= threshold if lower else score >= threshold)

        digits = len(f"{abs(found.shortest):.12g}".replace(".", "").strip("0"))
        shorter = [
            Context(digits - 1, way).create_decimal(found.threshold) for way in ("ROUND_UP", "ROUND_DOWN") if digits > 1
        ]
        assert flagged(found.shortest) == flagged(found.threshold) not in [flagged(float(it)) for it in shorter]
        report = ff.evaluate(**given, threshold=found.shortest, metrics="recall").to_dict()
        assert report["models"]["s"]["confusion"] == found.to_dict()["confusion"]
        assert found.to_dict()["summary"][0].endswith(f"= {found.shortest}")


def test_a_threshold_at_a_limit_of_measurement_is_not_shortened():
    found = ff.choose_threshold(truth=[1, 1, 0, 0], score=[">500", ">500", "31", "2"], resamples=0)
    assert found.shortest == found.threshold and found.to_dict()["summary"][0].endswith(">500")


@pytest.mark.parametrize("where", [{}, {"engine": "duckdb"}])
def test_the_figure_draws_the_cost_at_each_threshold_and_marks_the_choice(where, tmp_path):
    random = np.random.default_rng(5)
    score, amount = random.random(200).round(2), random.lognormal(2, 1, 200)
    truth = random.random(200) < score
    pd.DataFrame({"y": truth, "s": score, "amount": amount}).to_csv(tmp_path / "rows.csv", index=False)
    options = {"cost_fp": 3, "cost_fn": "amount", "require": "fpr<=0.5", "confidence": None, "resamples": 0}
    found = ff.choose_threshold(tmp_path / "rows.csv", truth="y", score="s", **options, **where)
    chart = next(block for block in walk(found._document(full=False).blocks) if isinstance(block, Chart))
    line, *_, point = picture(chart, "svg", Locale())[1].lines

    def cost(threshold):
        return np.mean(np.where(score >= threshold, 3 * ~truth, amount * truth))

    assert line.get_ydata() == pytest.approx(list(map(cost, line.get_xdata()))) and len(line.get_xdata()) > 50
    assert point.get_xydata()[0] == pytest.approx([found.shortest, cost(found.threshold)])
    assert chart.numbers.qualifies().tolist() == [np.mean(score[~truth] >= it) <= 0.5 for it in np.unique(score)[::-1]]
