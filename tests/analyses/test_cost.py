"""The cost as a metric: its value and bounds by their definitions, and its place in each analysis and design."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import fourfold as ff

N = 1200
RANDOM = np.random.default_rng(3)
RISK = RANDOM.beta(1, 4, N)
TRUTH = RANDOM.random(N) < RISK
ROUGH = np.clip(RISK + RANDOM.normal(0, 0.25, N), 0.01, 0.99)
ROWS = {"y": TRUTH, "p": RISK, "rough": ROUGH, "amount": RANDOM.lognormal(3, 1, N), "site": np.arange(N) % 3}
PRICED = {"truth": "y", "threshold": 0.2, "cost_fp": 5, "cost_fn": "amount"}


def losses(prob, amount=ROWS["amount"]):
    return np.where(TRUTH, amount * (prob < 0.2), 5 * (prob >= 0.2))


def cost(rows=ROWS, **options):
    return ff.evaluate(rows, **{"prob": "p", "metrics": "cost"} | PRICED | options).metric("cost")


def test_the_value_is_the_mean_loss_of_the_rows_the_weighted_rows_or_the_folds():
    each, weight = losses(RISK), ROWS["site"] + 0.5
    assert cost().value == approx(each.mean())
    assert cost(sample_weight=weight).value == approx(np.average(each, weights=weight))
    assert cost(prevalence=0.01).value == approx(0.01 * each[TRUTH].mean() + 0.99 * each[~TRUTH].mean())
    fold = np.arange(N) % 7
    assert cost(fold=fold).value == approx(np.mean([each[fold == at].mean() for at in range(7)]))


def test_labelled_rows_stand_for_the_others_with_their_amounts():
    labelled = (RISK >= 0.2) | (np.arange(N) % 4 == 0)
    found = cost(
        ROWS | {"y": np.where(labelled, TRUTH, np.nan)}, partial_truth=True, pred=RISK >= 0.2, prob=None, threshold=None
    )
    weight = np.where(RISK >= 0.2, 1, (RISK < 0.2).sum() / (labelled & (RISK < 0.2)).sum()) * labelled
    assert found.low < found.value == approx(np.average(losses(RISK), weights=weight))


@pytest.mark.parametrize(("limit", "is_fitted"), [(150, True), (np.inf, False)])
def test_the_bounds_are_the_documented_quantiles_of_gamma_distributions(limit, is_fitted):
    amount = np.minimum(ROWS["amount"], limit)
    each, amounts, found = losses(RISK, amount), amount[TRUTH], cost(cost_fn=amount)
    mean, error = each.mean(), stats.sem(each)
    sigma = np.sqrt(4 * np.log(amounts.mean() / np.sqrt(amounts).mean() ** 2))
    fitted = stats.lognorm(sigma, scale=amounts.mean() / np.exp(sigma**2 / 2))
    square, cube = (fitted.expect(lambda a, k=k: a**k, ub=fitted.isf(0.05 / len(amounts))) for k in (2, 3))
    assert (cube / square > (amounts**3).sum() / (amounts**2).sum()) == is_fitted
    large = max(cube / square, (amounts**3).sum() / (amounts**2).sum())
    move = (large * (1 + 8 * stats.variation(amounts) ** 2 / len(amounts)) - mean) / (N + 1)
    deviation = np.hypot(error, move)
    skew = 2 * (stats.skew(each) / N**0.5 * error**3 + move**3) / deviation**3
    low = stats.gamma.ppf(0.025, (mean / error) ** 2, scale=error**2 / mean)
    assert (found.low, found.high) == approx((low, stats.pearson3.ppf(0.975, skew, mean + move, deviation)))


def test_amounts_of_two_sizes_are_given_no_tail():
    amount = np.where(ROWS["site"], 3, 100)
    found = cost(cost_fn=amount)
    assert found.high - found.low == approx(3.92 * stats.sem(losses(RISK, amount)), rel=0.12)


@pytest.mark.parametrize("misses", [0, 1, 7])
def test_rare_errors_of_one_price_get_poissons_exact_bounds(misses):
    table = ff.Confusion(tp=1000, fp=0, fn=misses, tn=10**6 - 1000 - misses)
    found = ff.evaluate(table, cost_fp=1, cost_fn=10**6).metric("cost")
    exact = stats.gamma.ppf(0.025, misses) if misses else 0, stats.gamma.ppf(0.975, misses + 1)
    assert (found.low, found.high) == approx(exact, rel=1e-4)


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
def test_a_constant_column_is_its_number_and_the_currency_does_not_matter(interval):
    def numbers(cost_fp, cost_fn):
        options = PRICED | {"cost_fp": cost_fp, "cost_fn": cost_fn, "interval": interval, "resamples": 50}
        found = ff.evaluate(ROWS, **options, prob=["p", "rough"], by="site", metrics="cost").to_dict()
        parts = found["models"]["p"]["metrics"]["cost"], found["comparisons"][0], found["gaps"][0]
        return np.array([[each["value"], each["low"], each["high"]] for each in parts])

    assert numbers(np.full(N, 2), np.full(N, 30)) == approx(numbers(2, 30))
    assert numbers(5e6, ROWS["amount"] * 1e6) == approx(1e6 * numbers(5, "amount"))


def test_a_difference_is_paired_and_its_p_value_is_the_level_at_which_its_interval_reaches_zero():
    def compared(**more):
        return ff.compare(ROWS, **PRICED, prob=["rough", "p"], metrics="cost", **more).to_dict()["comparisons"][0]

    assert compared()["value"] == approx((losses(RISK) - losses(ROUGH)).mean())
    assert compared(level=1 - compared()["p_value"])["high"] == approx(0, abs=1e-6)


def test_a_few_cheap_errors_do_not_make_a_model_dearer_than_one_that_may_miss_a_large_amount():
    truth, amount = np.arange(400) < 40, np.geomspace(10, 1000, 400)[::-1]
    wary = truth | (np.arange(400) >= 385)
    assert stats.ttest_rel(wary & ~truth * 1, np.zeros(400)).pvalue < 0.001
    found = ff.compare(truth=truth, pred={"bold": truth, "wary": wary}, cost_fp=1, cost_fn=amount, metrics="cost")
    assert found.to_dict()["comparisons"][0]["verdict"] == "cannot-tell"


def test_the_gate_judges_it_in_every_segment_and_against_a_baseline():
    def verdict(require, **more):
        return ff.gate(ROWS, **PRICED | {"prob": "p"} | more, require=require).verdict

    assert [verdict(f"cost<={limit}") for limit in (2, 3.5, 9)] == ["fail", "inconclusive", "pass"]
    assert [verdict("cost<=13", by=by, cost_fp=20) for by in (None, {"flagged": RISK >= 0.2})] == [
        "pass",
        "inconclusive",
    ]
    assert verdict("cost<=baseline+1", prob=["rough", "p"], baseline="rough") == "pass"


def test_two_models_without_an_error_are_not_taken_for_one():
    models = {"a": TRUTH[:50] * 0.9, "b": TRUTH[:50] * 0.8}
    found = ff.gate(truth=TRUTH[:50], prob=models, cost_fp=1, cost_fn=100, baseline="a", require="cost<=baseline+1")
    assert found.verdict == "inconclusive"


def test_a_segment_without_positives_may_yet_miss_amounts_like_those_of_its_rows():
    rows = {
        "y": [1, 0] + [0] * 100,
        "flag": [1, 0] + [0] * 100,
        "amount": [1, 1] + [500] * 100,
        "g": [0, 0] + [1] * 100,
    }
    found = ff.evaluate(rows, truth="y", pred="flag", cost_fp=1, cost_fn="amount", by="g")
    assert found.metric("cost", segment=("g", "1")).high == approx(-np.log(0.025) * 500 / 101)


def test_without_any_amount_to_go_by_a_segment_has_no_upper_bound_and_does_not_pass():
    rows = {"y": [1, 0] + [0] * 100, "amount": [9] + [None] * 101, "g": [0, 0] + [1] * 100}
    options = {"truth": "y", "pred": {"a": rows["y"], "b": [1] * 9 + [0] * 93}, "cost_fp": 1, "cost_fn": "amount"}
    assert ff.evaluate(rows, **options, by="g").metric("cost", "a", segment=("g", "1")).high is None
    gate = ff.gate(rows, **options, by="g", baseline="a", require=["cost<=50", "cost<=baseline+50"]).to_dict()
    assert {check["verdict"] for check in gate["checks"] if check["segment"] == "1"} == {"inconclusive"}


@pytest.mark.parametrize("nothing", [np.nan, -1, np.inf])
@pytest.mark.parametrize("more", [{}, {"drop_missing": True}, {"interval": "bootstrap", "resamples": 40}])
def test_a_cost_is_needed_only_in_the_rows_that_could_incur_it(nothing, more):
    def priced(other):
        columns = {"amount": np.where(TRUTH, ROWS["amount"], other), "fee": np.where(TRUTH, other, ROWS["site"] + 1)}
        return cost(ROWS | columns | {"y": np.where(TRUTH, "bad", "ok")}, pos_label="bad", cost_fp="fee", **more)

    assert priced(nothing) == priced(0)


def test_a_row_that_needs_its_cost_and_lacks_it_is_refused_or_dropped():
    lacking = ROWS | {"amount": np.where(TRUTH & (np.arange(N) >= 100), ROWS["amount"], np.nan)}
    with pytest.raises(ff.InputError, match=f"missing value in {TRUTH[:100].sum()} rows"):
        cost(lacking)
    assert cost(lacking, drop_missing=True).value == approx(losses(RISK)[~TRUTH | (np.arange(N) >= 100)].mean())
    with pytest.raises(ff.InputError, match=f"negative or infinite in {TRUTH.sum()} rows"):
        cost(cost_fn=-ROWS["amount"])


def test_amounts_may_come_from_a_list_of_the_positives(tmp_path):
    rows = pd.DataFrame(ROWS).rename_axis("id")
    rows[["p"]].to_csv(tmp_path / "scores.csv")
    rows[["y", "amount"]][TRUTH].astype({"y": int}).to_csv(tmp_path / "frauds.csv")
    joined = {"join": tmp_path / "frauds.csv", "id": "id", "unmatched": 0}
    found, whole = cost(tmp_path / "scores.csv", **joined), cost()
    assert (found.value, found.low, found.high) == approx((whole.value, whole.low, whole.high))


def test_each_label_needs_the_amounts_of_its_own_positives():
    rows = {"a": TRUTH, "b": TRUTH & (ROWS["site"] > 0), "p_a": RISK, "p_b": ROUGH}
    options = PRICED | {"truth": ["a", "b"], "prob": "p_{}"}
    assert cost(rows | {"amount": np.where(TRUTH, ROWS["amount"], np.nan)}, **options) == cost(ROWS | rows, **options)
    with pytest.raises(ff.InputError, match="missing value"):
        cost(rows | {"amount": np.where(rows["b"], ROWS["amount"], np.nan)}, **options)


def test_a_chosen_threshold_has_in_a_report_the_cost_that_it_was_chosen_for():
    chosen = ff.choose_threshold(ROWS, truth="y", prob="p", cost_fp=5, cost_fn="amount", resamples=0)
    assert cost(threshold=chosen.threshold).value == approx(chosen.to_dict()["apparent"]["cost"])


def test_it_leads_a_report_and_is_set_against_flagging_everyone_or_nobody():
    def opening(**more):
        return ff.evaluate(ROWS, **PRICED | more, prob="p").to_dict()["summary"][0]

    everyone, nobody = 5 * (~TRUTH).mean(), (ROWS["amount"] * TRUTH).mean()
    assert "cost per row" in opening() and f"against {everyone:.3f}" in opening()
    assert f"against {nobody:.3f}" in opening(cost_fp=50)
    assert f"against {nobody:.3f}" in opening(cost_fp=50, fold="site")
    chosen = ff.choose_threshold(ROWS, truth="y", prob="p", cost_fp=5, cost_fn="amount", resamples=20).to_dict()
    assert f"about {chosen['expected']['cost']:.3f} per row, against {everyone:.3f}" in " ".join(chosen["summary"])


def test_a_comparison_warns_of_the_default_threshold_and_of_models_dearer_than_a_trivial_rule():
    def compared(**more):
        found = ff.compare(ROWS, **PRICED | more, prob=["rough", "p"]).to_dict()
        return found["summary"][-1], {(it["code"], it["model"]) for it in found["findings"]}

    reservation, findings = compared(threshold=None)
    assert "default threshold, 0.5" in reservation
    assert findings >= {
        (code, it) for code in ("default-threshold-cost", "dearer-than-trivial") for it in ("rough", "p")
    }
    assert not compared()[1] & {("default-threshold-cost", "p"), ("dearer-than-trivial", "p")}


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: ff.evaluate(ROWS, truth="y", prob="p", cost_fn=3), "Give both"),
        (lambda: ff.gate(ROWS, truth="y", prob="p", require="cost<=1"), "It needs cost_fp and cost_fn"),
        (lambda: ff.evaluate(ROWS, **PRICED, prob="p", metrics="cost@fpr=0.1"), "takes nothing after @"),
        (lambda: ff.evaluate(ff.Confusion(tp=1, fp=1, fn=1, tn=1), cost_fp=1, cost_fn=[1, 2, 3, 4]), "no rows"),
        (lambda: ff.choose_threshold(ROWS, truth="y", prob="p", require="cost<=1"), "use the gate"),
        (lambda: ff.find_slices(ROWS, truth="y", prob="p", metric="cost"), "but a report does"),
        (lambda: ff.metric("cost", TRUTH, TRUTH, cost_fp=1), "Give both"),
        (lambda: ff.scorer("cost", cost_fp=1, cost_fn="amount"), "a finite number above 0"),
    ],
)
def test_what_cannot_be_priced_is_refused(call, said):
    with pytest.raises(ff.InputError, match=said):
        call()
