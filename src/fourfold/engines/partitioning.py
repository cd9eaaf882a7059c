"""Send the rows of a block to numbered partitions, for the engines that shuffle: by their score, or by their group.

The score axis is cut into partitions of about equal length, however many scores tie.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.data.rows import ColumnKey, Rows
from fourfold.engines.memory import by_falling_score

SAMPLES_PER_PARTITION = 100


class Splitters(NamedTuple):
    """Where each partition but the first starts: at a score, after a share of the rows that have that very score."""

    scores: Array
    shares: Floats

    def bounds(self, falling: Array, seed: Sequence[int]) -> Index:
        """Where each partition starts in one block's sorted scores, and where the last one ends."""
        rising = falling[::-1]
        start, stop = (len(falling) - rising.searchsorted(self.scores, side) for side in ("right", "left"))
        # Rounding at random keeps the shares right also where each block has only a row or two of a score.
        tied = np.minimum(self.shares * (stop - start) + np.random.default_rng(seed).random(), stop - start)
        return np.concatenate([[0], start + tied.astype(np.intp), [len(falling)]])


def sample(scores: Array, rate: float, seed: Sequence[int]) -> Array:
    """About this share of the scores, but at least one. The same seed gives the same ones."""
    random = np.random.default_rng(seed)
    return scores[random.integers(len(scores), size=max(1, int(rate * len(scores) + random.random())))]


def choose_splitters(samples: Array, partitions: int) -> Splitters:
    rising = np.sort(samples)
    at = (np.arange(1, partitions) * len(rising) // partitions)[::-1]
    start, stop = rising.searchsorted(rising[at]), rising.searchsorted(rising[at], "right")
    return Splitters(rising[at], (stop - at) / (stop - start))


def scatter_scores(model: int, splitters: Splitters, seed: Sequence[int], rows: Rows) -> Iterator[tuple[int, Rows]]:
    """A block's sorted rows for each partition, with the partition's number."""
    rows = by_falling_score(rows, model)
    bounds = splitters.bounds(rows.predictions[model], seed)
    for partition in np.flatnonzero(np.diff(bounds)).tolist():
        yield partition, rows[bounds[partition] : bounds[partition + 1]]


def scatter_groups(column: ColumnKey, batches: Sequence[slice], _: object, rows: Rows) -> Iterator[tuple[int, Rows]]:
    """A block's rows for each of these rising batches of groups, with the batch's number. Other groups are left out."""
    ends = np.array([(batch.start, batch.stop) for batch in batches]).ravel()
    numbers = column.of(rows)
    # A group inside a batch has passed an odd number of the batches' ends.
    passed = ends.searchsorted(np.arange(int(numbers.max()) + 1), "right")
    return ((home, rows[at]) for home, at in positions_of(np.where(passed % 2, passed // 2, -1)[numbers]))


def positions_of(homes: Array) -> Iterator[tuple[int, Index]]:
    """Each value that is not negative, and the positions that have it."""
    order = np.argsort(homes.astype(np.min_scalar_type(-1 - int(homes.max(initial=1)))), kind="stable")
    for at in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
        if homes[at[0]] >= 0:
            yield int(homes[at[0]]), at
