"""What holds for every declared metric. A new metric is tested here the moment it is declared."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx
from support.blocks import blocks_of
from support.catalogue import METRICS

import fourfold as ff
from fourfold.core.confusion import CELLS

RNG = np.random.default_rng(0)
N = 150
PROB = np.clip(RNG.random(N).round(2), 0.01, 0.99)
TRUTH = RNG.random(N) < PROB
OTHER = np.clip(PROB + RNG.normal(0, 0.2, N), 0.02, 0.98)
WEIGHT, COUNT, CLUSTER = RNG.lognormal(size=N), RNG.integers(0, 4, N), RNG.integers(40, size=N)
AMOUNT = RNG.lognormal(2, 1, N).round()
DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": WEIGHT},
    "clusters": {"cluster": CLUSTER},
    "both": {"sample_weight": WEIGHT, "cluster": CLUSTER},
}
designs = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
intervals = pytest.mark.parametrize("interval", ["auto", "bootstrap"])


def numbers(rows=slice(None), interval="auto", truth=TRUTH, models=(PROB, OTHER), kind="prob", options=(), **columns):
    """Every value, bound and p-value of a report on two models, by name."""
    fitted = "sample_weight" not in columns and kind == "prob"
    names = [
        name
        for name, each in METRICS.items()
        if (fitted or not each.describes_fit) and (kind == "prob" or each.family != "probability")
    ]
    result = ff.evaluate(
        truth=truth[rows],
        **{kind: {"a": models[0][rows], "b": models[1][rows]}},
        **{name: column[rows] for name, column in ({"cost_fn": AMOUNT} | columns).items()},
        **{"threshold": 0.505, "beta": 2, "prevalence": 0.1, "metrics": names} | dict(options),
        k=2 if fitted else None,
        cost_fp=3,
        interval=interval,
        resamples=60,
    ).to_dict()
    found = {(row["metric"], "difference"): row for row in result["comparisons"]}
    found |= {
        (name, model): each for model, entry in result["models"].items() for name, each in entry["metrics"].items()
    }
    parts = ("value", "low", "high", "p_value")
    return {(*key, part): row[part] for key, row in found.items() for part in parts if row.get(part) is not None}


def same(expected):
    return approx(expected, rel=1e-9, abs=1e-11)


def test_a_report_holds_every_reported_metric():
    assert {key[0] for key in numbers(options={"metrics": None})} == {
        name for name, metric in METRICS.items() if metric.reported
    }


@designs
@intervals
def test_the_order_of_the_rows_does_not_matter(design, interval):
    assert numbers(np.random.default_rng(1).permutation(N), interval, **design) == same(
        numbers(interval=interval, **design)
    )


@designs
@intervals
def test_counts_equal_repeated_rows(design, interval):
    assert numbers(interval=interval, count=COUNT, **design) == same(
        numbers(np.arange(N).repeat(COUNT), interval, **design)
    )


@designs
def test_the_size_of_the_blocks_does_not_matter(design):
    with blocks_of(7, thread_count=1):
        in_small_blocks = numbers(count=COUNT, **design)
    assert in_small_blocks == same(numbers(count=COUNT, **design))


@intervals
@pytest.mark.parametrize("factor", [1e-200, 1e-8, 0.3, 1e8, 1e200])
def test_scaling_the_weights_changes_nothing(factor, interval):
    assert numbers(interval=interval, sample_weight=WEIGHT * factor) == same(
        numbers(interval=interval, sample_weight=WEIGHT)
    )


def test_clusters_of_one_row_are_no_clusters():
    assert numbers(sample_weight=WEIGHT, cluster=np.arange(N)) == same(numbers(sample_weight=WEIGHT))


@designs
def test_a_rising_transform_of_scores_and_threshold_changes_nothing(design):
    moved = numbers(
        kind="score", models=(np.log(PROB), np.log(OTHER)), options={"threshold": math.log(0.505)}, **design
    )
    assert moved == same(numbers(kind="score", **design))


@designs
def test_swapping_the_classes_mirrors_the_metrics(design):
    mirrors = {
        "recall": "specificity",
        "precision": "npv",
        "fpr": "fnr",
        "precision_at_prevalence": "npv_at_prevalence",
    }
    unchanged = "accuracy error_rate mcc kappa balanced_accuracy diagnostic_odds_ratio roc_auc ks log_loss brier aic"
    mirrors |= {other: one for one, other in mirrors.items()} | {name: name for name in unchanged.split()}
    before = numbers(**design)
    after = numbers(
        truth=~TRUTH, models=(1 - PROB, 1 - OTHER), options={"threshold": 0.495, "prevalence": 0.9}, **design
    )
    kept = {key: value for key, value in before.items() if key[0] in mirrors}
    assert {key: after[mirrors[key[0]], *key[1:]] for key in kept} == same(kept)
    assert after["f1", "a", "value"] != approx(before["f1", "a", "value"])


def within_range(name, estimate):
    metric, value, low, high = METRICS[name], estimate["value"], estimate["low"], estimate["high"]
    if estimate["status"] == "infinite" and low is not None:
        assert value is None and high is None and low > metric.low and estimate["reason"], name
        return
    assert estimate["status"] == "ok" or (value is None and low is None)
    if low is None:
        assert high is None and estimate["reason"], name
        assert value is None or metric.low <= value <= metric.high, name
    else:
        assert metric.low <= low <= value <= high <= metric.high and low < high and estimate["method"], name


def test_every_small_table_gives_values_in_range_and_an_interval_with_width_or_a_reason():
    for cells in itertools.product([0, 1, 7], repeat=4):
        if any(cells):
            result = ff.evaluate(
                ff.Confusion(**dict(zip(CELLS, cells, strict=True))), beta=2, prevalence=0.1, cost_fp=1, cost_fn=4
            )
            for name, estimate in result.to_dict()["models"]["model"]["metrics"].items():
                within_range(name, estimate)


@pytest.mark.parametrize("seed", range(60))
def test_tiny_awkward_samples_give_values_in_range_and_an_interval_with_width_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    n, values = rng.integers(1, 9), rng.choice([0, 1e-300, 1e-9, 0.2, 0.5, 0.7, 1 - 1e-16, 1], rng.integers(1, 5))
    result = ff.evaluate(
        truth=rng.random(n) < 0.5,
        prob={"a": rng.choice(values, n), "b": rng.choice(values, n)},
        sample_weight=rng.lognormal(0, 3, n) if seed % 2 else None,
        cluster=rng.integers(3, size=n) if seed % 3 == 0 else None,
        interval="bootstrap" if seed % 5 == 0 else "auto",
        resamples=50,
        metrics=["cost", *(name for name, each in METRICS.items() if not each.option)],
        cost_fp=1,
        cost_fn=rng.choice([0, 1e-9, 3, 1e30], n),
    ).to_dict()
    for model in result["models"].values():
        for name, estimate in model["metrics"].items():
            within_range(name, estimate)
    for row in result["comparisons"]:
        if row["status"] == "infinite":
            assert row["reason"] and None in (row["low"], row["high"])
        else:
            assert row["reason"] if row["low"] is None else row["low"] <= row["value"] <= row["high"] != row["low"]


@pytest.mark.parametrize("name", [name for name, metric in METRICS.items() if metric.proportion])
def test_a_proportion_is_its_marked_cells(name):
    cells = {"tp": 11, "fp": 3, "fn": 5, "tn": 23}
    hits, trials = (sum(map(cells.get, marked)) for marked in (METRICS[name].numerator, METRICS[name].denominator))
    assert ff.evaluate(ff.Confusion(**cells), metrics=[name]).metric(name).value == approx(hits / trials)


@pytest.mark.parametrize("name", [name for name, metric in METRICS.items() if metric.better != "neither"])
def test_the_declared_direction_favours_an_informed_model_over_a_blind_one(name):
    models = {"informed": PROB, "blind": PROB[::-1]}
    result = ff.evaluate(truth=TRUTH, prob=models, metrics=[name], beta=2, prevalence=0.1, k=2, cost_fp=1, cost_fn=9)
    informed, blind = (result.metric(name, model).value for model in models)
    assert (informed > blind) == (METRICS[name].better == "higher")


@pytest.fixture(scope="module")
def counted():
    return numbers(count=COUNT, cost_fn=np.full(N, 8))


@pytest.mark.parametrize("name", METRICS)
def test_a_plain_function_agrees_with_the_report(name, counted):
    metric = METRICS[name]
    options = {"threshold": 0.505} if metric.family == "threshold" else {}
    for option, value in {"beta": 2, "k": 2, "prevalence": 0.1, "cost_fp": 3, "cost_fn": 8}.items():
        if option in (metric.option, *metric.optional) and name != "log_likelihood":
            options[option] = value
    value = ff.metric(name, TRUTH, PROB, sample_weight=COUNT, **options)
    assert type(value) is float and value == same(counted[name, "a", "value"])
    if name in ff.__all__:
        assert getattr(ff, name)(TRUTH, PROB, sample_weight=COUNT, **options) == value
