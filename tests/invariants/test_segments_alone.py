"""A segment is measured as its rows would be alone, whatever the metric and the design."""

import numpy as np
import pandas as pd
import pytest
from support.catalogue import METRICS

import fourfold as ff


def simulated(n=720):
    random = np.random.default_rng(0)
    truth, site = random.random(n) < 0.35, np.repeat(["large", "tied", "small", "one class"], [400, 240, 40, 40])
    truth[site == "one class"] = False
    old, new = (1 / (1 + np.exp(1 - random.normal(shift * truth))) for shift in (1, 1.8))
    columns = {
        "y": truth.astype(int),
        "some": np.where((new >= 0.5) | (random.random(n) < 0.6), truth, np.nan),
        "old": old,
        "new": np.where(site == "tied", new.round(1).clip(0.1, 0.9), new),
        "site": site,
        "weight": random.lognormal(0, 0.5, n),
        "count": random.integers(1, 4, n),
        "patient": random.integers(200, size=n),
        "fold": np.arange(n) % 3,
    }
    return pd.DataFrame(columns).sample(frac=1, random_state=0)


ROWS = simulated()
DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": "weight"},
    "counts": {"count": "count"},
    "clusters": {"cluster": "patient"},
    "all three": {"sample_weight": "weight", "count": "count", "cluster": "patient"},
    "folds": {"fold": "fold"},
    "a partial truth": {"truth": "some", "partial_truth": True},
}


def numbers(report):
    """Every estimate and difference, without the p-values that are adjusted across the segments."""
    found = {
        (model, name): estimate for model, it in report["models"].items() for name, estimate in it["metrics"].items()
    }
    found |= {("difference", each["metric"]): each for each in report["comparisons"]}
    parts = ("value", "low", "high", "method", "reason", "p_value")
    return {(*key, part): estimate.get(part) for key, estimate in found.items() for part in parts}


@pytest.mark.parametrize("design", DESIGNS)
def test_every_metric_of_a_segment_is_that_of_its_rows_alone(design):
    fits = design in ("plain", "counts", "clusters")
    names = [name for name, metric in METRICS.items() if fits or not metric.describes_fit]
    options = {"truth": "y", "prob": ["old", "new"], "metrics": names, "beta": 2, "prevalence": 0.1, **DESIGNS[design]}
    options |= {"cost_fp": 0.3, "cost_fn": "old"} | ({"k": 3} if fits else {})
    segments = ff.evaluate(ROWS, by="site", **options).to_dict()["segments"]["site"]
    assert len(segments) == 4
    for name, segment in segments.items():
        alone = ff.evaluate(ROWS[ROWS.site == name], pos_label=1, **options).to_dict()
        assert set(segment["models"]["new"]["metrics"]) == set(names)
        found = numbers(alone)
        close = {key: pytest.approx(it, 1e-10, 1e-12) if isinstance(it, float) else it for key, it in found.items()}
        assert numbers(segment) == close, name
