"""Engines hold ids and clusters as keys, which are equal where the ids are, and quick to sort and to group."""

import numpy as np

from fourfold.core.arrays import Array

KEY = np.dtype("S16")
"""The digest of an id's text. Among ten billion ids, the chance that two digests are equal is below 1e-18."""


def words_of(keys: Array) -> list[Array]:
    """Keys as columns of integers, which sort much faster than bytes."""
    return list(np.ascontiguousarray(keys).view("<u8").reshape(-1, 2).T) if keys.dtype == KEY else [keys]
