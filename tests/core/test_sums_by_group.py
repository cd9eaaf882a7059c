import math

import numpy as np
import pytest
from pytest import approx

from fourfold.core.groups import Groups


@pytest.mark.parametrize("length", [0, 1, 8192, 8193, 16384, 50_001])
def test_a_sum_of_products_takes_every_pair_once(length):
    one, other = np.random.default_rng(length).random((2, 2 * length))[:, ::2]
    assert Groups.one(length).dot(one, other) == approx([math.fsum(one * other)], rel=1e-13)


def test_empty_groups_sum_to_nothing_and_large_values_stay_in_their_own_group():
    groups, values = Groups.of_sizes([0, 2, 0, 0, 3, 0]), np.array([1e300, 1e300, 1, 2, 3])
    assert groups.sum(values).tolist() == [0, 2e300, 0, 0, 6, 0]
    assert groups.running(values).tolist() == [0, 0, 1e300, 2e300, 0, 0, 0, 1, 3, 6, 0]
    assert groups.tally(np.array([0, 1, 1, 1, 0]), 2, values)[:, 4].tolist() == [3, 3]
