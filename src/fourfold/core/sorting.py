"""Sort rows by falling score with one vectorised value sort.

NumPy sorts values many times faster than it sorts indices. So each score becomes an unsigned integer that keeps the
order, and whatever must travel with it, the label or the row number, rides in the integer's low bits.
"""

import itertools

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Index, Mask
from fourfold.core.threads import blocks, in_parallel, thread_count


def sort_with_labels(score: Array, positive: Mask) -> tuple[Array, Mask]:
    """The scores from highest to lowest, and their labels."""
    if score.itemsize not in (4, 8) or score.dtype.kind == "u":
        order, ranked = falling_order(score)
        return ranked, gather(positive, order)
    # Among numbers of one sign the sign bit says nothing, so a shift makes room for the label. The keys are written in
    # two runs that are sorted apart: split by sign if need be, and otherwise near the median, for two threads.
    parts, bits = blocks(len(score)), score.view(f"u{score.itemsize}")
    keys, labels = np.empty(len(score), bits.dtype), np.empty(len(score), np.bool_)
    signed = bool(min(in_parallel(lambda part: score[part].min(), parts)) < 0)
    negative_floats, boundary = signed and score.dtype.kind == "f", 0
    lows_before = [0] * (len(parts) + 1)
    if not signed and _thread_share(len(score)) < len(score):
        sample = np.sort(score[:: len(score) // 1024 + 1])
        boundary = sample[len(sample) // 2]
    if signed or boundary:
        lows = in_parallel(lambda part: int(np.count_nonzero(score[part] < boundary)), parts)
        lows_before = [0, *itertools.accumulate(lows)]
    highs = len(score) - lows_before[-1]

    def pack(number: int) -> None:
        part, before, after = parts[number], lows_before[number], lows_before[number + 1]
        high_keys = keys[part.start - before : part.stop - after]
        packed = np.left_shift(bits[part], 1, out=None if after > before else high_keys)
        packed |= positive[part]
        np.invert(packed, out=packed)
        if after > before:
            low = score[part] < boundary
            low_keys = packed.take(low.nonzero()[0], out=keys[highs + before : highs + after], mode="clip")
            packed.take((~low).nonzero()[0], out=high_keys, mode="clip")
            if negative_floats:  # Their bits rise as their values fall.
                np.invert(low_keys, out=low_keys)

    def unpack(part: slice) -> None:
        packed, first_negative = keys[part], max(highs - part.start, 0)
        inverted = packed[:first_negative] if negative_floats else packed
        np.invert(inverted, out=inverted)
        np.bitwise_and(packed, 1, out=labels[part].view(np.uint8), casting="unsafe")
        packed >>= 1
        if signed:
            packed[first_negative:] |= 1 << (8 * score.itemsize - 1)

    in_parallel(pack, range(len(parts)))
    sort_in_place([keys[:highs], keys[highs:]] if highs < len(keys) else [keys])
    in_parallel(unpack, parts)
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
    sort_in_place([keys])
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


def sort_in_place(runs: list[Array]) -> None:
    """Partition the runs until none is much more than one thread's share, then sort the parts side by side."""
    share = _thread_share(sum(map(len, runs)))

    def split(run: Array) -> list[Array]:
        if len(run) <= 1.15 * share:
            return [run]
        at = share * max(round(len(run) / share) // 2, 1)
        run.partition(at)
        return [run[:at], run[at:]]

    while max(map(len, runs)) > 1.15 * share:
        runs = [part for parts in in_parallel(split, runs) for part in parts]
    in_parallel(np.ndarray.sort, sorted(runs, key=len, reverse=True))


def _thread_share(rows: int) -> int:
    """How many rows one thread should sort. A small sort is over before a thread has started."""
    least = threads.BLOCK_ROWS // 4 + 1
    return rows if rows < 2 * least else max(-(-rows // thread_count()), least)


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
