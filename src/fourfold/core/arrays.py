"""Names for the kinds of array that pass between the layers, and the sum that every pass ends with."""

import functools
import operator
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Index: TypeAlias = NDArray[np.intp]


def summed(parts: Iterable[Any]) -> Any:
    """The sum of the arrays that the blocks gave. That of a single block is returned as it is."""
    return functools.reduce(operator.add, parts)
