"""A quotient that remembers its parts, so that 0/0 can be told from x/0."""

import math
from typing import Any, NamedTuple

import numpy as np


class Ratio(NamedTuple):
    """The parts may be numbers or arrays."""

    numerator: Any
    denominator: Any

    @property
    def value(self) -> Any:
        """NaN for 0/0 and inf for any other x/0."""
        if isinstance(self.denominator, float) and 1e-150 < self.denominator < math.inf:
            return self.numerator / self.denominator
        with np.errstate(all="ignore"):
            return np.divide(self.numerator, self.denominator)
