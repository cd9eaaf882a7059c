"""The quick count of pairs that `roc_auc` uses on clean arrays."""

import numpy as np
import pytest

import fourfold as ff

RNG = np.random.default_rng(0)
N = 600
SCORES = {
    "distinct": RNG.random(N),
    "signed": RNG.normal(size=N),
    "tied": RNG.normal(size=N).round(1),
    "equal": np.full(N, 0.3),
    "apart only beyond float32": RNG.choice([-1, 1], N) * (1 + RNG.integers(50, size=N) * 1e-15),
    "neighbours in float32": (1 + RNG.integers(9, size=N) * 2.0**-23).astype(np.float32),
    "zeros of both signs": RNG.choice([-0.0, 0.0, 1e-60, -1e-60, 5e-324], N),
    "beyond the range of float32": RNG.normal(size=N) * 1e300,
    "float16": RNG.normal(size=N).astype(np.float16),
    "long double": 1 + RNG.integers(9, size=N) * np.finfo(np.longdouble).eps,
    "big-endian": RNG.normal(size=N).astype(">f8"),
    "strided": RNG.normal(size=(N, 2))[::-1, 1],
}


@pytest.mark.parametrize("kind", [bool, np.int64, np.uint8, np.float32])
@pytest.mark.parametrize("name", SCORES)
def test_the_auc_is_the_share_of_all_pairs_in_order(name, kind):
    score, positive = SCORES[name], np.random.default_rng(1).random(N) < 0.3
    high, low = score[positive, None], score[~positive]
    assert ff.roc_auc(positive.astype(kind), score) == pytest.approx(np.mean((high > low) + (high == low) / 2), 1e-15)


@pytest.mark.parametrize(
    ("truth", "score"),
    [
        ([0, 1, 2], [0.1, 0.2, 0.3]),
        ([0, 1, np.nan], [0.1, 0.2, 0.3]),
        ([0, 1, 1], [0.1, np.nan, 0.3]),
        ([0, 1, 1], [0.1, 0.2]),
        ([], []),
    ],
)
def test_arrays_that_are_not_clean_get_the_refusal_that_lists_get(truth, score):
    with pytest.raises(ff.InputError) as of_arrays:
        ff.roc_auc(np.array(truth), np.array(score))
    with pytest.raises(ff.InputError) as of_lists:
        ff.roc_auc(truth, score)
    assert str(of_arrays.value) == str(of_lists.value)


def test_arrays_of_one_class_get_the_warning():
    with pytest.warns(ff.UndefinedMetricWarning):
        assert np.isnan(ff.roc_auc(np.ones(3, int), np.array([0.1, 0.2, 0.3])))


@pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")
@pytest.mark.parametrize("function", [ff.f1, ff.log_loss, ff.average_precision])
@pytest.mark.parametrize("odd", [0, 1, 2, -1, 0.5, np.nan, np.inf])
def test_clean_or_not_arrays_give_what_lists_give(function, odd):
    def outcome(*columns):
        try:
            return repr(function(*columns))
        except ff.InputError as error:
            return str(error)

    for truth, other in ([[0, 1, 1, 0], [0.0, 1.0, 0.0, odd]], [[0, 1, 1, odd], [0.0, 1.0, 1.0, 1.0]]):
        arrays = np.array(truth), np.array(other)
        assert outcome(*arrays) == outcome(*(array.tolist() for array in arrays))
