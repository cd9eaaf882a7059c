"""The AUC of one block of unweighted rows, for callers that ask for nothing else, many times over.

Sorting takes most of the time, and keys of 32 bits sort twice as fast as those of 64. So the pairs are counted on
rounded scores, and then again exactly among the few rows where rounding left both classes with the same key.
"""

import numpy as np

from fourfold.core.arrays import Array, Mask


def share_in_order(score: Array, positive: Mask) -> float:
    """The share of the pairs of a positive and a negative in which the positive is higher, a tie counting one half."""
    endings = (keys := _keys(score)).astype(np.uint16)
    pairs, mixed = _count_by_keys(keys, positive)
    if len(mixed):
        suspect = np.zeros(1 << 16, np.bool_)
        suspect[mixed & 0xFFFE] = True
        at = suspect.take(endings).nonzero()[0]
        pairs += _count_exactly(score[at], positive[at]) - _count_by_keys(_keys(score[at]), positive[at])[0]
    positives = int(np.count_nonzero(positive))
    return pairs / (positives * (len(positive) - positives))


@np.errstate(over="ignore", under="ignore")
def _keys(score: Array) -> Array:
    """Even integers in the order of the rounded scores. The last bit is left for the label."""
    bits = score.astype(np.float32).view(np.int32)
    # A float's bits are a sign and a size. Their product gives -0.0 the key of 0.0.
    keys: Array = bits if bits.min() >= 0 else (bits & 0x7FFFFFFF) * np.sign(bits)
    keys &= ~1
    return keys


def _count_by_keys(keys: Array, positive: Mask) -> tuple[float, Array]:
    """The pairs in which the positive's key is at least the negative's, and the keys that both classes have.

    The keys are overwritten.
    """
    keys |= positive
    keys.sort()
    at = (keys.astype(np.uint8) & 1).view(np.bool_).nonzero()[0]
    return float(at.sum() - len(at) * (len(at) - 1) // 2), keys[1:][keys[1:] ^ keys[:-1] == 1]


def _count_exactly(score: Array, positive: Mask) -> float:
    positives, negatives = np.sort(score.compress(positive)), np.sort(score.compress(~positive))
    return float(negatives.searchsorted(positives).sum() + negatives.searchsorted(positives, "right").sum()) / 2
