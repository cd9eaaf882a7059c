"""A small run of benchmarks/threshold_guarantee.py."""

import pytest
from threshold_guarantee import CASES, simulate

from fourfold.inference import crossing

NAMED = {str(case).replace("`", ""): case for case in CASES}
FLAT = "plain: 1,000 rows, 30%, flat, precision>=0.9"
STUDIES = 200
MOST_MISSED = 0.1 + 2 * (0.1 * 0.9 / STUDIES) ** 0.5


@pytest.mark.parametrize(
    "name",
    [
        FLAT,
        "plain: flat, youden>=0.0001",
        "weights: lognormal, flat, precision>=0.9",
        "clusters: of 5 rows, recall>=0.9",
    ],
)
def test_an_offered_threshold_rarely_misses_its_requirement(name):
    assert 0 < simulate(NAMED[name], STUDIES).missed <= MOST_MISSED


def test_pointwise_bounds_would_miss_a_flat_precision_too_often(monkeypatch):
    monkeypatch.setattr(crossing, "tail_for_walk", lambda risk, _: risk)
    assert simulate(NAMED[FLAT], STUDIES).missed > 0.2


@pytest.mark.parametrize("case", [case for case in CASES if case.kind == "ample"], ids=str)
def test_the_guarantee_costs_little(case):
    outcome = simulate(case, STUDIES)
    assert outcome.offered >= 0.95
    assert outcome.price <= 0.08
