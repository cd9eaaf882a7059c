"""Total columns within clusters, on the engines whose blocks do not see each other."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks
from fourfold.data.ids import words_of

T = TypeVar("T")

CLUSTERS_AT_ONCE = 1 << 13


class Totals(NamedTuple):
    """Sums of shape (columns, keys)."""

    keys: Array
    sums: Floats

    def pick(self, chosen: slice | Array) -> "Totals":
        return Totals(self.keys[chosen], self.sums[:, chosen])

    def of_runs(self) -> "Totals":
        """One total for each run of equal keys."""
        starts = np.flatnonzero(np.append(True, self.keys[1:] != self.keys[:-1])[: len(self.keys)])
        return Totals(self.keys[starts], np.add.reduceat(self.sums, starts, axis=1))

    def scan(self, work: Callable[[Floats, Groups], T]) -> list[T]:
        parts = blocks(len(self.keys), CLUSTERS_AT_ONCE)
        return [work(self.sums[:, part], Groups.one(part.stop - part.start)) for part in parts]


def by_cluster(parts: Sequence[Totals]) -> Totals:
    """One total for each distinct key."""
    every = Totals(np.concatenate([part.keys for part in parts]), np.hstack([part.sums for part in parts]))
    return every.pick(np.lexsort(words_of(every.keys))).of_runs()
