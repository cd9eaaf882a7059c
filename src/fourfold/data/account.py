"""What became of every row, and how the dropped rows compare with those that were kept."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.data.cells import Limit
from fourfold.data.roles import Role

_LEADING_BITS = np.uint64(0xFFFF_FC00_0000_0000)
"""A float's sign, exponent and ten more bits, which tell numbers apart to a thousandth."""
_TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99)


class Match(NamedTuple):
    """How one joined table met the first."""

    name: str
    rows: int
    """The rows of the joined table."""
    without_partner: int
    """The rows that `where` kept and that have no partner in this table. Its columns are missing for them."""
    without_row: int
    """The rows of this table whose id the first table lacks."""
    hardly_any: bool = False
    """Whether so few rows matched that the ids are probably written differently."""
    unmatched: str | None = None
    """If this table holds the truth, the label that the user gave to the rows without a partner."""


class Similar(NamedTuple):
    """Ids of one column that differ only in letter case or notation. Results must not quote them."""

    column: str
    ids: int
    """How many ids are written in several ways."""
    rows: tuple[int, ...]
    """Two rows that spell one of them differently, counted from 0."""
    tables: tuple[str, str] = ("", "")
    """The joined table of each row, or nothing for the first table."""


class Exclusion(NamedTuple):
    """What a rule such as `site!=Osaka` did."""

    column: str
    value: str
    equal: int
    """The rows that have the value."""
    missing: int
    """The rows that meet every other rule, and that this one left out because they have no value."""


class Selection(NamedTuple):
    """What joins and rules did, before the rows were checked."""

    excluded: int = 0
    matches: tuple[Match, ...] = ()
    similar: tuple[Similar, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()


class Split(NamedTuple):
    """The rows that have a value in one column, divided into those on its positive side and the others."""

    column: str
    role: Role
    high_kept: int
    high_dropped: int
    low_kept: int
    low_dropped: int


class Account(NamedTuple):
    """The rows that reached the input rules. In `missing`, `dropped` and `splits`, a row stands for its count."""

    rows: int
    absent: int
    """Rows whose weight or count is zero."""
    missing: Mapping[str, int]
    dropped: int
    counted: bool
    """Whether the rows have counts."""
    splits: tuple[Split, ...] = ()
    """If rows were dropped: the truth and each `pred` split by class, and each score at several heights."""
    limits: Mapping[str, Mapping[Limit, int]] = {}
    """For each score that has results such as <0.1, the kept rows at each limit."""
    lost_segments: Mapping[str, tuple[str, ...]] = {}
    """For each `by`, the segments whose every row was dropped, or had no partner in a join."""


class Tally(NamedTuple):
    """For rising values of one column, how many rows were kept and how many dropped."""

    values: Floats
    kept: Floats
    dropped: Floats

    def plus(self, other: "Tally") -> "Tally":
        return _summed(*map(np.concatenate, zip(self, other, strict=True)))

    def splits(self, column: str, role: Role) -> list[Split]:
        """Splits with about the `_TOP_SHARES` of the rows above them. Their places ignore which rows were dropped."""
        kept, dropped = self.kept[::-1].cumsum(), self.dropped[::-1].cumsum()
        if len(kept) < 2:
            return []
        shares = (kept + dropped)[:-1] / (kept + dropped)[-1]
        places = sorted({int(np.abs(shares - share).argmin()) for share in _TOP_SHARES})
        cells = ((kept[at], dropped[at], kept[-1] - kept[at], dropped[-1] - dropped[at]) for at in places)
        return [Split(column, role, *map(int, each)) for each in cells]


def tally(values: Array, dropped: Mask, counts: Floats) -> Tally:
    """Count one block's values by their leading bits, which keeps the tally short."""
    rounded = (values.astype(np.float64).view(np.uint64) & _LEADING_BITS).view(np.float64)
    return _summed(rounded, counts * ~dropped, counts * dropped)


def _summed(values: Floats, kept: Floats, dropped: Floats) -> Tally:
    distinct, inverse = np.unique(values, return_inverse=True)
    return Tally(distinct, *(np.bincount(inverse, rows).astype(np.float64) for rows in (kept, dropped)))
