"""Sort rows by falling score with one vectorised value sort.

NumPy sorts values many times faster than it sorts indices. So each score becomes an unsigned integer that keeps the
order, and whatever must travel with it, the label or the row number, rides in the integer's low bits.
"""

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Index, Mask
from fourfold.core.threads import blocks, in_parallel, thread_count


def sort_with_labels(score: Array, positive: Mask) -> tuple[Array, Mask]:
    """The scores from highest to lowest, and their labels."""
    if score.itemsize not in (4, 8):
        order, ranked = falling_order(score)
        return ranked, gather(positive, order)
    # Among numbers of one sign the top bit says nothing, so a shift makes room for the label.
    kind, parts = score.dtype.kind, blocks(len(score))
    bits = score.view(f"u{score.itemsize}")
    keys, labels = np.empty_like(bits, order="C"), np.empty(len(score), np.bool_)
    top = bits.dtype.type(1 << (8 * score.itemsize - 1))

    def in_lower_half(part: slice) -> Mask:
        return bits[part] < top if kind == "u" else score[part] < 0

    lows = [0, *in_parallel(lambda part: int(np.count_nonzero(in_lower_half(part))), parts)]
    lows_before = np.cumsum(lows).tolist() if any(lows) else lows
    highs = len(score) - lows_before[-1]

    def pack(number: int) -> None:
        part, before, low = parts[number], lows_before[number], lows[number + 1]
        start = part.start - before
        packed = np.left_shift(bits[part], 1, out=None if low else keys[start : part.stop - before])
        packed |= positive[part]
        np.invert(packed, out=packed)
        if low:
            lower = in_lower_half(part)
            packed.compress(~lower, out=keys[start : part.stop - before - low])
            # The bits of negative floats rise as their values fall.
            (~packed if kind == "f" else packed).compress(lower, out=keys[highs + before : highs + before + low])

    def unpack(part: slice, lower: bool) -> None:
        packed = keys[part]
        if not (lower and kind == "f"):
            np.invert(packed, out=packed)
        np.bitwise_and(packed, 1, out=labels[part].view(np.uint8), casting="unsafe")
        packed >>= 1
        if lower != (kind == "u"):
            packed |= top

    in_parallel(pack, range(len(parts)))
    for start, stop, lower in ((0, highs, False), (highs, len(score), True)):
        if stop > start:
            sort_in_place(keys[start:stop])
            pieces = [(slice(start + part.start, start + part.stop), lower) for part in blocks(stop - start)]
            in_parallel(lambda piece: unpack(*piece), pieces)
    return keys.view(score.dtype), labels


def falling_order(score: Array) -> tuple[Index, Array]:
    """The row numbers from the highest score to the lowest, and the scores in that order."""
    if score.itemsize > 8 or len(score) < 1024:
        order = np.argsort(score)[::-1]
        return order, score[order]
    # The row number replaces the key's low bits, after the bits that all keys share are shifted out at the top.
    first, last = _falling_keys(np.array([score.max(), score.min()], score.dtype)).tolist()
    shared = 64 - max((last - first).bit_length(), 1)
    row_bits = np.uint64((1 << (len(score) - 1).bit_length()) - 1)
    keys, parts = np.empty(len(score), np.uint64), blocks(len(score))
    order, ranked = np.empty(len(score), np.intp), np.empty(len(score), score.dtype)

    def pack(part: slice) -> None:
        packed = np.subtract(_falling_keys(score[part]), first, out=keys[part])
        packed <<= shared
        packed &= ~row_bits
        packed |= np.arange(part.start, part.stop, dtype=np.uint64)

    def unpack(part: slice) -> None:
        np.bitwise_and(keys[part], row_bits, out=order[part], casting="unsafe")
        ranked[part] = score[order[part]]

    in_parallel(pack, parts)
    sort_in_place(keys)
    in_parallel(unpack, parts)
    # Scores that differ only in the replaced bits came out by row number; those few runs are sorted again.
    if len(wrong := np.flatnonzero(ranked[1:] > ranked[:-1])):
        runs = keys[wrong] & ~row_bits
        runs = runs[np.append(True, runs[1:] != runs[:-1])]
        starts, stops = np.searchsorted(keys, runs), np.searchsorted(keys, runs | row_bits, side="right")
        lengths = stops - starts
        at = np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
        mended = at[np.argsort(ranked[at])[::-1]]
        order[at], ranked[at] = order[mended], ranked[mended]
    return order, ranked


def gather(column: Array, order: Index) -> Array:
    """`column[order]`, on all threads."""
    gathered = np.empty(len(order), column.dtype)

    def fill(part: slice) -> None:
        gathered[part] = column[order[part]]

    in_parallel(fill, blocks(len(order)))
    return gathered


def sort_in_place(keys: Array) -> None:
    """Split the keys at their medians until each thread has a part, then sort the parts side by side."""

    def halves(part: Array) -> tuple[Array, Array]:
        part.partition(len(part) // 2)
        return part[: len(part) // 2], part[len(part) // 2 :]

    parts = [keys]
    while len(parts[0]) > threads.BLOCK_ROWS // 2 and len(parts) < thread_count():
        parts = [half for pair in in_parallel(halves, parts) for half in pair]
    in_parallel(np.ndarray.sort, parts)


def _falling_keys(score: Array) -> Array:
    """Unsigned 64-bit integers that rise as the scores fall. 0.0 and -0.0 get the same key."""
    if score.dtype.kind == "u":
        return ~score.astype(np.uint64)
    if score.dtype.kind == "f":
        bits = np.add(score, 0.0, dtype=np.float64).view(np.int64)
        bits ^= (bits >> 63) & np.iinfo(np.int64).max
    else:
        bits = score.astype(np.int64)
    bits ^= np.iinfo(np.int64).max
    return bits.view(np.uint64)
