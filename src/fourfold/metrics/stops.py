"""Exact 2×2 tables at thresholds that a reader might type, in all the rows and in each segment.

They are read off the sorted rows by bisection, in the pass that the ranking metrics make anyway.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, summed
from fourfold.data.rows import lowest_flagged
from fourfold.metrics.partitions import Partition
from fourfold.metrics.sweep import Sweep

_STOPS_IN_ALL_SEGMENTS, _FEWEST_STOPS = 20_000, 10
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Stops(NamedTuple):
    """Thresholds in any order, and what each flags."""

    threshold: Array
    flagged: Floats
    """The weight of the positives, that of the negatives, and the number of cases, with shape (3, stops, groups)."""

    def of_group(self, group: int) -> "Stops":
        return Stops(self.threshold, self.flagged[..., group])

    def scaled(self, times: float) -> "Stops":
        """One group's, with every row's weight multiplied."""
        return Stops(self.threshold, self.flagged * [[times], [times], [1]])


def stops_part(partition: Partition, thresholds: Array | None) -> Stops:
    """What one partition adds at these thresholds, or else at the round numbers around its own scores.

    Beyond those nothing changes, and each of thousands of partitions would send it to Spark's driver.
    """
    if thresholds is None:
        thresholds = np.sort(_round_numbers((score := partition.score).dtype))  # Bisection is quicker for these.
        first, last = thresholds.searchsorted([score.min(), score.max()], "right") if len(score) else (0, 0)
        thresholds = thresholds[max(first - 1, 0) : last + 1]
    return Stops(thresholds, partition.flagged_at(thresholds))


def join_stops(parts: Sequence[Stops], thresholds: Array | None) -> Stops:
    if thresholds is not None:
        return Stops(thresholds, summed(part.flagged for part in parts))
    every = np.sort(_round_numbers(parts[0].threshold.dtype))
    return Stops(every, summed(it.flagged.take(it.threshold.searchsorted(every), 1, mode="clip") for it in parts))


def spread_like(sweep: Sweep, most: int) -> Array:
    """Up to `most` thresholds, spread as the sweep's are, and each the roundest of its stretch.

    The first flags every row. Then come the round numbers, the roundest first, and then scores in a scattered order.
    """
    rising = sweep.threshold[::-1]
    round_numbers = _round_numbers(rising.dtype)
    within = round_numbers[(round_numbers > rising[0]) & (round_numbers <= rising[-1])]
    scattered = rising[np.argsort(np.arange(len(rising)) * _GOLDEN_RATIO % 1)]
    candidates = np.concatenate([rising[:1], within, scattered])
    return _first_of_each(candidates, rising.searchsorted(candidates) * most // len(rising))


def beyond(sweep: Sweep) -> Array:
    """The first round number that flags no row, if there is one."""
    round_numbers = np.sort(_round_numbers(sweep.threshold.dtype))
    return round_numbers[round_numbers.searchsorted(sweep.threshold[0], "right") :][:1]


def for_segments(sweeps: Sequence[Sweep | None], segments: int) -> dict[int, Array]:
    """By the number of a model, the thresholds at which to tabulate each segment. Many segments get few."""
    most = max(_STOPS_IN_ALL_SEGMENTS // (segments * len(sweeps)), _FEWEST_STOPS)
    return {model: spread_like(sweep, most) for model, sweep in enumerate(sweeps) if sweep}


@cache
def _round_numbers(dtype: np.dtype[Any]) -> Array:
    """Zero and the numbers of two digits from 0.000001 to 99,000,000, with either sign, and the thousandths.

    The roundest come first.
    """
    digits = [(number, power) for power in range(6, -7, -1) for step in (5, 1) for number in range(step, 100, step)]
    signed = [float(f"{sign}{number}e{power}") for number, power in digits for sign in "+-"]
    numbers = lowest_flagged(dtype, [0, *signed, *(number / 1000 for number in range(100, 1000))])
    return _first_of_each(numbers, numbers)


def _first_of_each(values: Array, keys: Array) -> Array:
    return values[np.sort(np.unique(keys, return_index=True)[1])]
