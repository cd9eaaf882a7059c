from unittest import mock

import numpy as np
import pytest
from support.blocks import blocks_of

from fourfold.engines.sorting import sort_keys, sort_with_columns, sort_with_labels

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
    "uint32": RNG.integers(2**32, size=N, dtype=np.uint32),
    "int32": RNG.integers(-(2**31), 2**31, N, dtype=np.int32),
    "one negative": np.append(RNG.random(N), -5e-324),
    "one outlier": np.append(1000 + RNG.random(N) / 1e6, -np.inf),
    "around zero": RNG.integers(-2, 2, N),
    "int16": RNG.integers(-300, 300, N, dtype=np.int16),
    "strided": RNG.normal(size=(N, 3))[::-1, 1],
}


@pytest.mark.parametrize(
    ("block", "slow"), [(100, False), (100, True), (700, True), (2000, True), (10_000, False), (10**6, False)]
)
@pytest.mark.parametrize("name", SCORES)
def test_both_sorts_keep_each_label_with_its_score(name, block, slow):
    score = SCORES[name]
    score.flags.writeable = False
    positive = np.random.default_rng(1).random(len(score)) < 0.3
    with blocks_of(block, 2), mock.patch("fourfold.engines.sorting.quicksort_is_slow", return_value=slow):
        ranked, labels = sort_with_labels(score, positive)
        carried, order = sort_with_columns(score, [np.arange(len(score))])
    expected = sorted(score, reverse=True)
    assert ranked.dtype == carried.dtype == score.dtype
    assert list(ranked) == list(carried) == list(score[order]) == expected
    assert sorted(order) == list(range(len(score)))
    assert sorted(ranked[labels]) == sorted(score[positive])


@pytest.mark.parametrize("name", SCORES)
def test_tied_rows_come_in_one_order_for_any_number_of_threads(name):
    score, found = SCORES[name], []
    for count in (1, 2, 5):
        with blocks_of(200, count):
            found.append([*sort_with_labels(score, np.arange(len(score)) % 3 == 0)[1]])
            found[-1] += [*sort_with_columns(score, [np.arange(len(score))])[1]]
    assert found[0] == found[1] == found[2]


def runs(sizes):
    """Keys that share their 16 leading bits in runs of these sizes."""
    leading = np.linspace(0, 2**16 - 1, len(sizes)).astype(np.uint64).repeat(sizes)
    return leading << np.uint64(48) | RNG.integers(2**48, size=len(leading), dtype=np.uint64)


KEYS = {
    "uniform": RNG.integers(2**64, size=5001, dtype=np.uint64),
    "32 bits": RNG.integers(2**32, size=4096, dtype=np.uint32),
    "few values": RNG.integers(3, size=3000, dtype=np.uint64) + np.uint64(2**63),
    "17 bits": RNG.integers(2**17, size=3000, dtype=np.uint64),
    "equal": np.full(3000, 7, np.uint64),
    "crowds within crowds": RNG.integers(2**64, size=20_000, dtype=np.uint64)
    >> RNG.integers(64, size=20_000).astype("u8"),
    "runs near half a window": runs(RNG.integers(125, 135, 400)),
    "runs of any length": runs(RNG.integers(1, 400, 400)),
    **{f"a last run of {size}": runs([1] * 2047 + [size]) for size in (2, 129, 130, 131, 257, 258, 3000)},
}


@pytest.mark.parametrize("name", KEYS)
def test_the_counting_sort_and_its_windows_sort_every_key(name):
    keys = np.random.default_rng(1).permutation(KEYS[name])
    with mock.patch("fourfold.engines.sorting.quicksort_is_slow", return_value=True):
        sort_keys(keys)
    assert keys.tolist() == sorted(KEYS[name].tolist())
