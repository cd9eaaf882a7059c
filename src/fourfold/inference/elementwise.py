"""NumPy's comparisons, for the numbers of one group or the arrays of many.

Arithmetic on NumPy's numbers is quick, but its functions take ten times as long, and most reports have one group.
"""

from typing import Any

import numpy as np


def where(condition: Any, chosen: Any, other: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, other)
    return chosen if condition else other


def anywhere(condition: Any) -> bool:
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def fmin(one: Any, other: Any) -> Any:
    """The smaller of the two. A NaN is passed over."""
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return np.fmin(one, other)
    return one if one <= other or other != other else other


def fmax(one: Any, other: Any) -> Any:
    return -fmin(-one, -other)
