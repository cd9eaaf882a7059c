"""The AUC of one block of unweighted rows, for callers that ask for nothing else, many times over.

Sorting takes most of the time, and keys of 32 bits sort twice as fast as those of 64. So the pairs are counted on
rounded scores, and then again exactly among the few rows where rounding left both classes with the same key.
"""

import numpy as np

from fourfold.core.arrays import Array, Mask


def share_in_order(score: Array, positive: Mask) -> float:
    """The share of the pairs of a positive and a negative in which the positive is higher, a tie counting one half."""
    with np.errstate(over="ignore", under="ignore"):
        bits = np.add(score, 0, dtype=np.float32).view(np.int32)  # Adding 0 turns -0.0 into 0.0.
    # The bits of a negative float rise as it falls. The last bit makes room for the label.
    keys = bits if bits.min() >= 0 else bits ^ ((bits >> 31) & 0x7FFFFFFF)
    keys &= ~1
    pairs, mixed = _count_by_keys(keys, positive)
    if len(mixed):
        suspect = np.zeros(1 << 16, np.bool_)
        suspect[mixed & 0xFFFE] = True
        at = suspect.take(keys.astype(np.uint16)).nonzero()[0]
        pairs += _count_exactly(score[at], positive[at]) - _count_by_keys(keys[at], positive[at])[0]
    positives = int(np.count_nonzero(positive))
    return pairs / (positives * (len(positive) - positives))


def _count_by_keys(keys: Array, positive: Mask) -> tuple[float, Array]:
    """The pairs in which the positive's key is at least the negative's, and the keys that both classes have."""
    packed = positive.astype(np.int32)
    packed |= keys
    packed.sort()
    at = (packed.astype(np.uint8) & 1).view(np.bool_).nonzero()[0]
    return float(at.sum() - len(at) * (len(at) - 1) // 2), packed[1:][packed[1:] ^ packed[:-1] == 1]


def _count_exactly(score: Array, positive: Mask) -> float:
    positives, negatives = np.sort(score.compress(positive)), np.sort(score.compress(~positive))
    return float(negatives.searchsorted(positives).sum() + negatives.searchsorted(positives, "right").sum()) / 2
