"""Engines hold ids and clusters as keys, which are equal where the ids are, and quick to sort and to group."""

import numpy as np

from fourfold.core.arrays import Array

KEY = np.dtype("S16")
"""The digest of an id's text. Among ten billion ids, the chance that two digests are equal is below 1e-18."""


def by_first_row(codes: Array) -> Array:
    """Small codes numbered anew as they first occur, so that sums over clusters do not depend on their names."""
    firsts = np.full(int(codes.max(initial=0)) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    starts = np.zeros(len(codes) + 1, np.bool_)
    starts[firsts] = True
    numbers: Array = (starts.cumsum() - 1)[firsts][codes]
    return numbers


def words_of(keys: Array) -> list[Array]:
    """Keys as columns of integers, which sort much faster than bytes."""
    return list(np.ascontiguousarray(keys).view("<u8").reshape(-1, 2).T) if keys.dtype == KEY else [keys]


def key_of(low: Array, high: Array) -> Array:
    """The keys whose `words_of` these are."""
    return np.stack([low, high], axis=1).astype("<u8", copy=False).view(KEY)[:, 0]
