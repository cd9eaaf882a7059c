"""Sort rows by falling score with vectorised value sorts.

NumPy sorts values many times faster than it sorts indices. So each score becomes an unsigned integer key that keeps
its order, and whatever must travel with it, the label or the row number, is packed into the key's low bits.

The groups of a block, given by their offsets, are sorted each by itself.
"""

import itertools
from collections.abc import Callable

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Index, Mask
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks, in_parallel, thread_count


class Keys:
    """Signed integers in the order of some floats or signed integers. Unless a float is negative, they are its bits."""

    def __init__(self, score: Array) -> None:
        self._bits, self.parts = score.view(f"i{score.itemsize}"), blocks(len(score))
        self.signed = bool(min(in_parallel(lambda part: self._bits[part].min(), self.parts)) < 0)
        self.flipped = self.signed and score.dtype.kind == "f"

    def __len__(self) -> int:
        return len(self._bits)

    def __getitem__(self, part: slice) -> Array:
        bits = self._bits[part]
        if not self.flipped:
            return bits
        # The bits of a negative float rise as it falls.
        keys: Array = bits >> (8 * bits.itemsize - 1)
        keys &= np.iinfo(bits.dtype).max
        keys ^= bits
        return keys

    def extremes(self) -> tuple[int, int]:
        lows, highs = zip(*in_parallel(lambda part: ((keys := self[part]).min(), keys.max()), self.parts), strict=True)
        return int(min(lows)), int(max(highs))


def sort_with_labels(score: Array, positive: Mask, offsets: Index | None = None) -> tuple[Array, Mask]:
    """The scores from highest to lowest, and their labels."""
    keys = Keys(score) if len(score) > threads.BLOCK_ROWS // 64 and _has_keys(score) else None
    if keys is None or (keys.signed and offsets is not None):
        ranked, order = sort_with_order(score, offsets)
        return ranked, taken(positive, order)
    sign, labels = 1 << (8 * score.itemsize - 1), np.empty(len(score), np.bool_)

    def pack(part: slice) -> Array:
        # Keys of different signs are sorted apart, so the sign bit can make room for the label.
        packed: Array = keys[part].view(f"u{score.itemsize}") << 1
        packed |= positive[part]
        return np.invert(packed, out=packed)

    def unpack(part: slice) -> None:
        own = np.invert(packed[part], out=packed[part])
        np.bitwise_and(own, 1, out=labels[part].view(np.uint8), casting="unsafe")
        own >>= 1
        if keys.signed:
            own[max(higher - part.start, 0) :] ^= 2 * sign - 1 if keys.flipped else sign

    if keys.signed or (offsets is None and len(score) > threads.BLOCK_ROWS // 2):
        packed, higher = _in_halves(keys, pack)
        in_parallel(lambda half: _sort(half, None, thread_count() // 2), [packed[:higher], packed[higher:]])
    else:
        _sort(packed := pack(slice(None)), offsets, 1)
    in_parallel(unpack, keys.parts)
    return packed.view(score.dtype), labels


def sort_with_order(score: Array, offsets: Index | None = None) -> tuple[Array, Index]:
    """The scores from highest to lowest, and where each came from."""
    if offsets is None and len(score) <= threads.BLOCK_ROWS // 32:  # Too few to repay the keys.
        order = score.argsort()[::-1]
        return score[order], order
    with np.errstate(over="ignore", under="ignore"):
        keys = Keys(score if _has_keys(score) else score.astype(np.float64))
    low, high = keys.extremes()
    # The bits that all keys share are shifted out at the top.
    shift = 64 - max((high - low).bit_length(), 1)
    order, same = sort_by_top_bits(lambda at: (np.int64(high) - keys[at]).view(np.uint64) << shift, len(keys), offsets)
    ranked = taken(score, order)
    # Scores that differ only in the bits that were lost came out by position. They are few, and are sorted again.
    if (same & (ranked[1:] > ranked[:-1])).any():
        at = (np.append(same, False) | np.append(False, same)).nonzero()[0]
        runs = np.append(True, ~same[at[:-1]]).cumsum()
        mended = at[np.lexsort([ranked[at], -runs])[::-1]]
        order[at], ranked[at] = order[mended], ranked[mended]
    return ranked, order


def sort_by_top_bits(keys: Callable[[slice], Array], length: int, offsets: Index | None) -> tuple[Index, Mask]:
    """The stable order of 64-bit keys, whose low bits give way to their positions, and which neighbours then tie."""
    packed, places = np.empty(length, np.uint64), np.uint64((1 << (length - 1).bit_length()) - 1)
    same = np.empty(length - 1, np.bool_)

    def pack(part: slice) -> None:
        np.bitwise_and(keys(part), ~places, out=packed[part])
        packed[part] |= np.arange(part.start, part.stop, dtype=np.uint64)

    in_parallel(pack, blocks(length))
    _sort(packed, offsets, thread_count())
    in_parallel(lambda at: np.less_equal(packed[1:][at] ^ packed[at], places, out=same[at]), blocks(length - 1))
    if offsets is not None:
        same[offsets[1:-1] - 1] = False
    packed &= places
    return packed.view(np.intp), same


def sort_numbers(numbers: Array) -> tuple[Array, Array]:
    """Numbers from 0 in rising order, and where each came from. Equal ones keep their order."""
    bits = len(numbers).bit_length()
    packed: Array = numbers.astype(np.uint32 if bits + int(numbers.max()).bit_length() <= 32 else np.int64)
    packed <<= bits
    packed |= np.arange(len(numbers), dtype=packed.dtype)
    _sort(packed, None, thread_count())
    return (packed >> bits).astype(numbers.dtype), np.bitwise_and(packed, (1 << bits) - 1, out=packed)


def taken(column: Array, order: Index) -> Array:
    """`column[order]`, on threads."""
    found, column = np.empty(len(order), column.dtype), np.ascontiguousarray(column)
    in_parallel(lambda part: column.take(order[part], out=found[part], mode="clip"), blocks(len(order)))
    return found


def _sort(values: Array, offsets: Index | None, threads_left: int) -> None:
    """In place. A long array is first parted at its median, so that threads can sort the parts side by side."""
    if offsets is not None:
        for group in Groups(offsets).slices():
            values[group].sort()
    elif threads_left < 2 or len(values) <= threads.BLOCK_ROWS:
        values.sort()
    else:
        values.partition(len(values) // 2)
        in_parallel(lambda half: _sort(half, None, threads_left // 2), np.split(values, [len(values) // 2]))


def _has_keys(score: Array) -> bool:
    return score.itemsize in (4, 8) and score.dtype.kind != "u"


def _in_halves(keys: Keys, pack: Callable[[slice], Array]) -> tuple[Array, int]:
    """The packed keys with the higher ones first, and how many those are: parted by sign, or else near the median."""
    boundary = 0 if keys.signed else np.sort(sample := keys[:: len(keys) // 1024 + 1])[len(sample) // 2]
    lows = in_parallel(lambda part: int(np.count_nonzero(keys[part] < boundary)), keys.parts)
    lows_before, higher = [0, *itertools.accumulate(lows)], len(keys) - sum(lows)
    scattered = np.empty(len(keys), pack(slice(0)).dtype)

    def scatter(block: int) -> None:
        part, before, after = keys.parts[block], lows_before[block], lows_before[block + 1]
        low, packed = keys[part] < boundary, pack(part)
        packed.take((~low).nonzero()[0], out=scattered[part.start - before : part.stop - after], mode="clip")
        packed.take(low.nonzero()[0], out=scattered[higher + before : higher + after], mode="clip")

    in_parallel(scatter, range(len(keys.parts)))
    return scattered, higher
