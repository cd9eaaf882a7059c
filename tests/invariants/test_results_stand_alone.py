"""A result works some things out only when they are read. None of them may look at the caller's arrays again."""

import pickle

import numpy as np
import pytest

import fourfold as ff

ROWS = 20_000
MODEL = {"truth": "y", "prob": "p"}
ANALYSES = {
    "evaluate": lambda data: ff.evaluate(data, **MODEL),
    "segments": lambda data: ff.evaluate(data, **MODEL, by="site", sample_weight="w", cluster="patient"),
    "folds": lambda data: ff.evaluate(data, **MODEL, fold="site"),
    "compare": lambda data: ff.compare(data, truth="y", prob=["p", "q"]),
    "gate": lambda data: ff.gate(data, **MODEL, require=["roc_auc>=0.6"], by="site"),
    "threshold": lambda data: ff.choose_threshold(data, **MODEL),
    "slices": lambda data: ff.find_slices(data, **MODEL, features=["site", "w"]),
    "pool": lambda data: ff.pool(data, **MODEL, by="site", threshold=0.5),
    "calibrate": lambda data: ff.calibrate(data, **MODEL),
    "monitor": lambda data: ff.monitor(data, **MODEL, time="day:month", since="2025-02"),
}


def columns():
    rng = np.random.default_rng(0)
    p, q, w = rng.random((3, ROWS))
    return {
        "y": rng.random(ROWS) < p**2,
        "p": p,
        "q": q,
        "w": w,
        "day": np.datetime64("2025-01-01") + np.arange(ROWS) % 90,
        "site": np.arange(ROWS) % 3,
        "patient": np.arange(ROWS) // 2,
    }


@pytest.mark.parametrize("name", ANALYSES)
def test_a_result_stays_the_same_when_the_arrays_are_used_again(name):
    data = columns()
    result, expected = ANALYSES[name](data), ANALYSES[name](columns())
    for column in data.values():
        column[:] = 0
    assert result.to_dict() == expected.to_dict()
    assert result.to_markdown() == expected.to_markdown()
    if name in ("evaluate", "segments", "folds"):
        for curve in ("roc", "reliability", "decision_curve"):
            np.testing.assert_equal(dict(result.curve(curve)), dict(expected.curve(curve)))


@pytest.mark.parametrize("name", ANALYSES)
def test_a_pickled_result_holds_no_column_of_the_input(name):
    data = columns()
    result = ANALYSES[name](data)
    stored = pickle.dumps(result)
    assert data["p"][:8].tobytes() not in stored
    assert pickle.loads(stored).to_dict() == result.to_dict()
