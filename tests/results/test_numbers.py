import math

import pytest

from fourfold.core.estimate import Estimate
from fourfold.results import numbers


@pytest.mark.parametrize(
    "value, text",
    [(0.5, "0.500"), (1, "1.000"), (0.99996, "0.999960"), (-0.00042, "-0.00042"), (24.481, "24.48"), (math.nan, "–")],
)
def test_rounding_never_passes_a_value_off_as_zero_or_one(value, text):
    assert numbers.number(value) == text


def test_a_narrow_interval_keeps_its_width():
    estimate = Estimate(0.02012, 0.01991, 0.02034)
    assert (numbers.value(estimate), numbers.interval(estimate)) == ("0.0201", "[0.0199, 0.0203]")
    assert numbers.interval(Estimate(0.5, 0.25, 0.75)) == "[0.250, 0.750]"


@pytest.mark.parametrize(
    "estimate, text",
    [
        (Estimate(-0.00087, -0.0057, 0.00397), "-0.0009 [-0.0057, 0.0040]"),
        (Estimate(0.9991, 0.99821, 0.99953), "0.9991 [0.9982, 0.9995]"),
        (Estimate(0.98, 0.9, 0.99996), "0.980 [0.900, 0.99996]"),
        (Estimate(0.5, 0.0, 1 - 3e-9), "0.500 [0.000, 1.000]"),
        (Estimate(0.1, -1 + 1e-11, 0.4), "0.100 [-1.000, 0.400]"),
        (Estimate(1.000004, 0.95938, 1.04218), "1.000 [0.959, 1.042]"),
        (Estimate(0.99992, 0.95938, 1.04218), "1.000 [0.959, 1.042]"),
        (Estimate(-3e-9, -0.12, 0.12), "0.000 [-0.120, 0.120]"),
        (Estimate(0.00004, -0.0001, 0.0002), "0.00004 [-0.00010, 0.00020]"),
        (Estimate(1.000004), "1.000 "),
        (Estimate(24.481, 14.33, 41.83), "24.48 [14.33, 41.83]"),
    ],
)
def test_an_estimate_and_its_bounds_share_their_decimals(estimate, text):
    assert f"{numbers.value(estimate)} {numbers.interval(estimate)}" == text


def test_a_tiny_number_is_no_row_of_zeros():
    assert numbers.bounds(Estimate(0.2, 3e-39, 0.9)) == ("0.000", "0.900")
    assert numbers.hundredfold(numbers.number(3e-39)) + "%" == numbers.percent(3e-39) == "3.0e-37%"


def test_a_percentage_rounds_as_the_number_does():
    assert all(numbers.percent(at / 400) == numbers.hundredfold(numbers.number(at / 400)) + "%" for at in range(401))
