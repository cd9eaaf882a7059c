import pytest
from pytest import approx
from scipy import stats

from fourfold.inference import distributions

COUNTS = [(0, 1), (0, 12), (1, 12), (17, 20), (20, 20), (4321, 100_000)]


@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
@pytest.mark.parametrize(("hits", "trials"), COUNTS)
def test_binomial_intervals_equal_scipys(hits, trials, level):
    test, given = stats.binomtest(hits, trials), (hits / trials, trials, stats.norm.isf((1 - level) / 2))
    assert distributions.wilson(*given) == approx(test.proportion_ci(level, "wilson"), abs=1e-12)
    assert distributions.clopper_pearson(*given) == approx(test.proportion_ci(level, "exact"), abs=1e-10)


@pytest.mark.parametrize(("one", "other"), [(0, 1), (0, 6), (3, 3), (12, 3), (480, 560)])
def test_mcnemar_is_the_sign_test_of_the_disagreements(one, other):
    assert distributions.mcnemar(one, other) == approx(stats.binomtest(one, one + other).pvalue)


def test_holm_is_the_closed_test_of_bonferronis():
    p_values = [0.04, 0.001, 0.3, 0.012, 0.012, 0.9]
    subsets = [[at for at in range(6) if chosen >> at & 1] for chosen in range(1, 64)]
    closed = [
        max(min(1, len(subset) * min(p_values[at] for at in subset)) for subset in subsets if one in subset)
        for one in range(6)
    ]
    assert distributions.holm(p_values) == approx(closed)
