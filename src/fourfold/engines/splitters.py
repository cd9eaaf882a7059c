"""Cut the axis of the scores into partitions of about equal length, however many scores tie."""

from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index

SAMPLES_PER_PARTITION = 100


class Splitters(NamedTuple):
    """Where each partition but the first starts: at a score, after a share of the rows that have that very score."""

    scores: Array
    shares: Floats

    def bounds(self, falling: Array, seed: int) -> Index:
        """Where each partition starts in one block's sorted scores, and where the last one ends."""
        rising = falling[::-1]
        start, stop = (len(falling) - rising.searchsorted(self.scores, side) for side in ("right", "left"))
        # Rounding at random keeps the shares right also where each block has only a row or two of a score.
        tied = np.minimum(self.shares * (stop - start) + np.random.default_rng(seed).random(), stop - start)
        return np.concatenate([[0], start + tied.astype(np.intp), [len(falling)]])


def sample(scores: Array, rate: float, seed: int) -> Array:
    """About this share of the scores, but at least one. The same seed gives the same ones."""
    random = np.random.default_rng(seed)
    return scores[random.integers(len(scores), size=max(1, int(rate * len(scores) + random.random())))]


def choose_splitters(samples: Array, partitions: int) -> Splitters:
    rising = np.sort(samples)
    at = (np.arange(1, partitions) * len(rising) // partitions)[::-1]
    start, stop = rising.searchsorted(rising[at]), rising.searchsorted(rising[at], "right")
    return Splitters(rising[at], (stop - at) / (stop - start))
