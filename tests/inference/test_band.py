import math

import numpy as np
import pytest
from scipy import stats

from fourfold.inference import crossing as band
from fourfold.metrics.catalogue import CATALOGUE


def crossing_chance(share, rows, tail):
    """Row by row, the chance that a Clopper-Pearson bound at this tail ever reaches the true share."""
    alive = np.ones(1)
    for seen in range(1, rows + 1):
        alive = np.convolve(alive, [share, 1 - share])
        alive[: int(stats.binom.ppf(tail, seen, 1 - share))] = 0
    return 1 - alive.sum()


@pytest.mark.parametrize(
    ("share", "rows", "risk", "least"),
    [(0.9, 200, 0.1, 0.07), (0.9, 1200, 0.1, 0.085), (0.99, 1500, 0.02, 0.01), (0.5, 1500, 0.1, 0.07)],
)
def test_a_flat_precision_is_cleared_with_nearly_the_risk_and_no_more(share, rows, risk, least):
    assert least < crossing_chance(share, rows, band.tail_for_walk(risk, rows * (1 - share))) <= risk


def test_a_low_precision_is_cleared_within_the_risk():
    assert 0.04 < crossing_chance(0.05, 1500, band.tail_for_walk(0.1, 1500 * 0.95)) <= 0.1


def test_a_flat_accuracy_has_the_length_that_its_variance_gives():
    # The rows that can change sides are twice the errors, and each adds 1 to a variance of n * 0.8 * 0.2.
    length = band.contour_length(CATALOGUE["accuracy"], 0.8, np.array([4e4, 6e4]), np.ones(2))
    assert length == pytest.approx(2 * 0.2 / (0.8 * 0.2), rel=0.02)


def test_a_longer_search_needs_a_smaller_tail():
    assert band.tail_for_length(0.1, 0) == pytest.approx(0.1, rel=0.01)
    tail = band.tail_for_length(0.1, 6)
    z = stats.norm.isf(tail)
    assert math.isclose(tail + 6 * z * stats.norm.pdf(z) / 2, 0.1, rel_tol=0.01)
