import numpy as np
import pytest
from support.blocks import blocks_of

from fourfold.core.sorting import falling_order, sort_with_labels

RNG = np.random.default_rng(0)
N = 3000
SCORES = {
    "uniform": RNG.random(N),
    "signed": RNG.normal(size=N),
    "negative": -RNG.random(N),
    "adjacent floats beside extremes": np.append(1 + RNG.integers(500, size=N) * 2.0**-52, [np.inf, -np.inf]),
    "several runs of adjacent floats": RNG.choice([-3.0, 1.0, 7e10], N) * (1 + RNG.integers(9, size=N) * 2.0**-52),
    "zeros": RNG.choice([0.0, -0.0, 5e-324, -5e-324], N),
    "constant": np.full(N, 0.5),
    "float32": RNG.normal(size=N).astype(np.float32),
    "float16": RNG.normal(size=N).astype(np.float16),
    "long double": 1 + RNG.integers(50, size=N) * np.finfo(np.longdouble).eps,
    "huge integers": RNG.choice([-(2**63) + 9, 0, 2**63 - 9], N) + RNG.integers(-9, 9, N),
    "unsigned": RNG.integers(2**64, size=N, dtype=np.uint64),
    "int16": RNG.integers(-300, 300, N, dtype=np.int16),
    "strided": RNG.normal(size=(N, 3))[::-1, 1],
}


@pytest.mark.parametrize("block", [100, 10_000])
@pytest.mark.parametrize("name", SCORES)
def test_both_sorts_keep_each_label_with_its_score(name, block):
    score = SCORES[name]
    score.flags.writeable = False
    positive = np.random.default_rng(1).random(len(score)) < 0.3
    with blocks_of(block):
        ranked, labels = sort_with_labels(score, positive)
        order, gathered = falling_order(score)
    expected = sorted(score, reverse=True)
    assert ranked.dtype == score.dtype
    assert list(ranked) == list(gathered) == list(score[order]) == expected
    assert sorted(order) == list(range(len(score)))
    assert sorted(ranked[labels]) == sorted(score[positive])
