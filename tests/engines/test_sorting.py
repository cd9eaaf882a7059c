import numpy as np
import pytest
from support.blocks import blocks_of

from fourfold.data.ids import KEY
from fourfold.engines.memory import dense_numbers
from fourfold.engines.sorting import sort_with_labels, sort_with_order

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


@pytest.mark.parametrize(("block", "threads"), [(100, 2), (100, 3), (700, 8), (2000, 2), (10_000, 2), (10**6, 2)])
@pytest.mark.parametrize("name", SCORES)
def test_both_sorts_keep_each_label_with_its_score(name, block, threads):
    score = SCORES[name]
    score.flags.writeable = False
    positive = np.random.default_rng(1).random(len(score)) < 0.3
    with blocks_of(block, threads):
        ranked, labels = sort_with_labels(score, positive)
        carried, order = sort_with_order(score)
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
            found[-1] += [*sort_with_order(score)[1]]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("name", SCORES)
def test_the_groups_of_a_block_are_sorted_each_by_itself(name):
    score = SCORES[name]
    offsets = np.unique([0, 1, len(score) // 3, len(score) - 1, len(score)])
    positive = np.arange(len(score)) % 3 == 0
    with blocks_of(len(score), 2):
        ranked, labels = sort_with_labels(score, positive, offsets)
        carried, order = sort_with_order(score, offsets)
    for part in map(slice, offsets[:-1], offsets[1:]):
        assert list(ranked[part]) == list(carried[part]) == list(score[order[part]]) == sorted(score[part])[::-1]
        assert sorted(order[part]) == list(range(part.start, part.stop))
        assert sorted(ranked[part][labels[part]]) == sorted(score[part][positive[part]])


KEYS = {
    "small numbers": RNG.integers(400, size=N),
    "any numbers": RNG.integers(-(2**63), 2**63, 400)[RNG.integers(400, size=N)],
    "digests": RNG.integers(2**63, size=(400, 2))[RNG.integers(400, size=N)].view(KEY).ravel(),
    "digests that share their first half": RNG.integers(20, size=(N, 2)).view(KEY).ravel(),
}


@pytest.mark.parametrize("offsets", [None, np.array([0, 1, 900, N])])
@pytest.mark.parametrize("name", KEYS)
def test_keys_are_numbered_as_they_first_occur_in_each_group(name, offsets):
    keys, seen = KEYS[name], {}
    groups = np.zeros(N) if offsets is None else offsets.searchsorted(np.arange(N), "right")
    with blocks_of(700):
        numbers = dense_numbers(keys, offsets)
    assert numbers.tolist() == [seen.setdefault(each, len(seen)) for each in zip(groups, keys, strict=True)]
