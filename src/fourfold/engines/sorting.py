"""Sort rows by falling score with vectorised value sorts.

NumPy sorts values many times faster than it sorts indices. So each score becomes an unsigned integer key that keeps
its order, and whatever must travel with it, the label or the row number, is packed into the key's low bits.

Long inputs are first scattered into buckets of falling score, which threads sort side by side. No bucket holds keys of
both signs, and within a bucket the rows keep their order. Uneven buckets cost time, never correctness.
The groups of a block, given by their offsets, are buckets already.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from fourfold.core import threads
from fourfold.core.arrays import Array, Index, Mask
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks, in_parallel, thread_count

Columns: TypeAlias = Callable[[slice], Sequence[Array]]
"""Gives the columns that are to be scattered, for a slice of the rows."""
Task: TypeAlias = list[slice]
"""Neighbouring buckets, as places among the scattered rows: the work of one thread at one time."""

_MOST_BUCKETS = 256
_CELLS_IN_A_BUCKET = 2048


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
        ranked, labels = sort_with_columns(score, [positive], offsets)
        return ranked, labels
    sign = 1 << (8 * score.itemsize - 1)
    negatives = sum(in_parallel(lambda part: int(np.count_nonzero(keys[part] < 0)), keys.parts)) if keys.signed else 0

    def pack(part: slice) -> list[Array]:
        # Within a bucket the sign bit says nothing, so a shift makes room for the label.
        packed = keys[part].view(f"u{score.itemsize}") << 1
        packed |= positive[part]
        return [np.invert(packed, out=packed)]

    def sort(task: Task) -> None:
        for bucket in task:
            scattered[bucket].sort()
        for start in range(task[0].start, task[-1].stop, threads.BLOCK_ROWS):
            unpack(slice(start, min(start + threads.BLOCK_ROWS, task[-1].stop)))

    def unpack(part: slice) -> None:
        packed = np.invert(scattered[part], out=scattered[part])
        np.bitwise_and(packed, 1, out=labels[part].view(np.uint8), casting="unsafe")
        packed >>= 1
        packed[max(len(score) - negatives - part.start, 0) :] ^= 2 * sign - 1 if keys.flipped else sign

    (scattered,), tasks = _scatter(keys, pack) if offsets is None else (pack(slice(None)), [Groups(offsets).slices()])
    labels = np.empty(len(score), np.bool_)
    in_parallel(sort, tasks)
    return scattered.view(score.dtype), labels


def sort_with_columns(score: Array, columns: Sequence[Array], offsets: Index | None = None) -> list[Array]:
    """The scores from highest to lowest, then the columns in the same order."""
    if offsets is not None:
        order = _order_within(score, Groups(offsets).slices())
        return [column.take(order) for column in (score, *columns)]
    if len(score) <= threads.BLOCK_ROWS // 32 or score.itemsize > 8:  # Too few to repay the keys, or long doubles.
        order = score.argsort()[::-1]
        return [column[order] for column in (score, *columns)]
    scattered, tasks = into_buckets(_keys_of(score), lambda part: [column[part] for column in (score, *columns)])

    def sort(task: Task) -> None:
        rows = slice(task[0].start, task[-1].stop)
        order = _order_within(scattered[0][rows], [slice(at.start - rows.start, at.stop - rows.start) for at in task])
        for column in scattered:
            column[rows] = column[rows].take(order, mode="clip")

    in_parallel(sort, tasks)
    return scattered


def _scatter(keys: Keys, columns: Columns) -> tuple[list[Array], list[Task]]:
    """Into as many buckets as pay. `columns` must return new arrays, which may be handed back to be sorted in place."""
    blocks = len(keys) / threads.BLOCK_ROWS
    if blocks <= 0.5:  # One sort is over before scattering and threads have paid.
        return into_halves(keys, columns) if keys.signed else ([*columns(slice(None))], [[slice(0, len(keys))]])
    return (into_buckets if blocks > 1 and thread_count() > 2 else into_halves)(keys, columns)


def _order_within(score: Array, buckets: list[slice]) -> Index:
    """The positions by falling score, of scores that lie in these buckets."""
    keys = _keys_of(score)[:].astype(np.int64, copy=False)
    high, places = keys.max(), np.uint64((1 << (len(keys) - 1).bit_length()) - 1)
    # The position replaces the key's low bits, after the bits that all keys share are shifted out at the top.
    packed = (high - keys).view(np.uint64)
    packed <<= 64 - max((int(high) - int(keys.min())).bit_length(), 1)
    packed &= ~places
    packed |= np.arange(len(keys), dtype=np.uint64)
    for bucket in buckets:
        packed[bucket].sort()
    order: Index = (packed & places).view(np.int64)
    # Scores that differ only in the replaced bits came out by position. A stable sort is quick to mend so few.
    ranked = score.take(order, mode="clip")
    wrong = ranked[1:] > ranked[:-1]
    wrong[[bucket.start - 1 for bucket in buckets[1:]]] = False
    for number in np.unique(np.searchsorted([bucket.stop for bucket in buckets], wrong.nonzero()[0], "right")):
        bucket = buckets[number]
        order[bucket] = order[bucket][::-1][ranked[bucket][::-1].argsort(kind="stable")][::-1]
    return order


def _has_keys(score: Array) -> bool:
    return score.itemsize in (4, 8) and score.dtype.kind != "u"


def _keys_of(score: Array) -> Keys:
    if score.dtype == np.uint64:
        return Keys((score ^ np.uint64(1 << 63)).view(np.int64))
    return Keys(score if _has_keys(score) else score.astype(np.float64))


def into_halves(keys: Keys, columns: Columns) -> tuple[list[Array], list[Task]]:
    """Two buckets, for a few cheap passes: split by sign if need be, and otherwise near the median."""
    boundary = 0
    if not keys.signed:
        sample = np.sort(keys[:: len(keys) // 1024 + 1])
        boundary = sample[len(sample) // 2]
    lows = in_parallel(lambda part: int(np.count_nonzero(keys[part] < boundary)), keys.parts)
    lows_before, highs = [0, *itertools.accumulate(lows)], len(keys) - sum(lows)
    scattered = _room_for(columns, len(keys))

    def scatter(block: int) -> None:
        part, before, after = keys.parts[block], lows_before[block], lows_before[block + 1]
        low = keys[part] < boundary
        for target, column in zip(scattered, columns(part), strict=True):
            column.take((~low).nonzero()[0], out=target[part.start - before : part.stop - after], mode="clip")
            column.take(low.nonzero()[0], out=target[highs + before : highs + after], mode="clip")

    in_parallel(scatter, range(len(keys.parts)))
    return scattered, [[half] for half in (slice(0, highs), slice(highs, len(keys))) if half.start < half.stop]


def into_buckets(keys: Keys, columns: Columns) -> tuple[list[Array], list[Task]]:
    """Buckets that fit a core's cache, by one counting sort. It saves a quicksort's first eight levels."""
    count = min(max(len(keys) * 8 // threads.BLOCK_ROWS, 2), _MOST_BUCKETS)
    numbers = _bucket_numbers(keys, count)
    sizes = np.array(in_parallel(lambda part: np.bincount(numbers[part], minlength=count), keys.parts))
    bounds = np.append(0, sizes.sum(axis=0).cumsum())
    # How far each bucket's rows move, from their places in their block's own order.
    moves = bounds[:-1] + sizes.cumsum(axis=0) - sizes.cumsum(axis=1)
    scattered = _room_for(columns, len(keys))

    def scatter(block: int) -> None:
        part = keys.parts[block]
        order = numbers[part].argsort(kind="stable")  # For such short integers, a radix sort.
        places = moves[block].repeat(sizes[block])
        places += np.arange(len(places))
        for target, column in zip(scattered, columns(part), strict=True):
            target[places] = column.take(order, mode="clip")

    in_parallel(scatter, range(len(keys.parts)))
    buckets = (slice(start, stop) for start, stop in itertools.pairwise(bounds.tolist()) if start < stop)
    tasks = itertools.groupby(buckets, lambda bucket: (bucket.start + bucket.stop) // threads.BLOCK_ROWS)
    return scattered, [list(task) for _, task in tasks]


def _bucket_numbers(keys: Keys, count: int) -> Array:
    """The keys' range is cut into equal cells, and a sample says which cells make up a bucket."""
    low, high = keys.extremes()
    shift = max((high - low).bit_length() - (_CELLS_IN_A_BUCKET * count).bit_length() + 1, 1)
    top = high >> shift

    def cells(part: slice) -> Array:
        found: Array = keys[part] >> shift
        return np.subtract(top, found, out=found)

    sample, end = np.sort(cells(slice(None, None, len(keys) // (16 * count) + 1))), top - (low >> shift) + 1
    first_negative = min(max(top + 1, 0), end)
    starts = np.sort([0, first_negative, *sample[np.arange(1, count - 1) * len(sample) // count].tolist(), end])
    bucket_of = np.arange(count, dtype=np.min_scalar_type(count - 1)).repeat(np.diff(starts))
    numbers = np.empty(len(keys), bucket_of.dtype)
    in_parallel(lambda part: bucket_of.take(cells(part), out=numbers[part], mode="clip"), keys.parts)
    return numbers


def _room_for(columns: Columns, rows: int) -> list[Array]:
    return [np.empty(rows, column.dtype) for column in columns(slice(0))]
