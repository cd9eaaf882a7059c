import math

import numpy as np
import pytest
from scipy import stats

import fourfold as ff
from fourfold.advice.checks.rows import fisher


def finding(**columns):
    found = ff.evaluate(**columns, drop_missing=True, metrics=["accuracy"], interval="none").findings
    return next((str(each.message) for each in found if each.code == "uneven-missing"), None)


def cases(seed, n=2000):
    random = np.random.default_rng(seed)
    truth = random.random(n) < 0.3
    return random, truth, 1 / (1 + np.exp(1 - 2 * truth - random.normal(0, 1, n)))


@pytest.mark.parametrize("table", [(3, 1, 1, 3), (0, 9, 5, 2), (40, 2000, 9, 30), (10**9, 10**9, 3, 30), (0, 0, 4, 4)])
def test_fishers_p_is_twice_the_smaller_hypergeometric_tail(table):
    a, b, c, d = table
    ways = [math.comb(a + c, k) * math.comb(b + d, c + d - k) for k in range(c + d + 1)]
    assert fisher(*table) == pytest.approx(min(1, 2 * min(sum(ways[: c + 1]), sum(ways[c:])) / sum(ways)), rel=1e-9)


def test_a_large_table_takes_the_normal_limit():
    table = [[5000, 5200], [5200, 5000]]
    assert fisher(*table[0], *table[1]) == pytest.approx(
        stats.chi2_contingency(table, correction=False).pvalue, rel=0.01
    )


def test_labels_gathered_where_the_model_flags_point_to_a_partial_truth():
    said = finding(truth=[1, 0, None, 1, 0, None], pred=[1, 1, 1, 0, 0, 0], count=[80, 20, 100, 8, 72, 720])
    assert "50% of the rows that model flags were dropped, against 90% of the others" in said.replace(".0%", "%")
    assert "partial_truth" in said


def test_scores_missing_mostly_for_positives_are_noticed():
    random, truth, prob = cases(0)
    said = finding(truth=truth, prob=np.where(random.random(2000) < np.where(truth, 0.2, 0.05), np.nan, prob))
    assert "of the positives were dropped" in said and "partial_truth" not in said


def test_labels_gathered_where_the_model_is_unsure_are_noticed():
    random, truth, prob = cases(1)
    labelled = random.random(2000) < np.where(abs(prob - np.median(prob)) < 0.15, 0.5, 0.2)
    assert "ranks as most likely positive" in finding(truth=np.where(labelled, truth, np.nan), prob=prob)


def test_a_certain_but_tiny_difference_is_not_worth_a_warning():
    counts = [10**6, 10**6, 10**6, 10**6, 11 * 10**5, 10**6]
    assert finding(truth=[1, 0, 1, 0, None, None], pred=[1, 1, 0, 0, 1, 0], count=counts) is None


@pytest.mark.parametrize("size", [1, 20])
def test_rows_or_whole_clusters_missing_by_chance_seldom_raise_it(size):
    alarms = 0
    for seed in range(30):
        random, truth, prob = cases(seed, 2000 // size)
        columns = {"truth": np.where(random.random(len(truth)) < 0.4, np.nan, truth), "prob": prob}
        columns |= {"cluster": np.arange(len(truth))} if size > 1 else {}
        alarms += finding(**{name: np.repeat(column, size) for name, column in columns.items()}) is not None
    assert alarms <= 1
