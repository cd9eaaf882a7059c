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
