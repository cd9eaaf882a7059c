"""The 2×2 table, and the two rates that a paper gives in its place."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

from fourfold.core.errors import refusal
from fourfold.core.options import share

CELLS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True, kw_only=True)
class Confusion:
    """A 2×2 table: true positives, false positives, false negatives and true negatives.

    It takes keywords only, because books and libraries lay the table out in different orders. The cells are counts,
    or sums of weights when the table comes from weighted rows.

    >>> Confusion(tp=10, fp=2, fn=4, tn=4).tp
    10
    """

    tp: float
    fp: float
    fn: float
    tn: float

    def __post_init__(self) -> None:
        for cell in CELLS:
            value = getattr(self, cell)
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if not (is_number and 0 <= value <= sys.float_info.max):
                raise refusal("input.bad-cell", cell=cell, value=value)
            # NumPy integers would overflow in the caller's own arithmetic.
            object.__setattr__(self, cell, int(value) if isinstance(value, Integral) else float(value))


@dataclass(frozen=True, kw_only=True)
class Rates:
    """A test's recall (sensitivity) and specificity, as a paper prints them.

    `evaluate` takes it in place of a `Confusion`. It has no counts, so the metrics have no intervals.

    >>> import fourfold as ff
    >>> result = ff.evaluate(Rates(recall=0.85, specificity=0.9), prevalence=0.02)
    >>> round(result.metric("precision_at_prevalence").value, 3)
    0.148
    """

    recall: float
    specificity: float

    def __post_init__(self) -> None:
        for name in ("recall", "specificity"):
            object.__setattr__(self, name, share(name, getattr(self, name)))


def confusion_of(cells: Iterable[float]) -> Confusion:
    """From the four cells in the order of `CELLS`."""
    return Confusion(**dict(zip(CELLS, cells, strict=True)))
