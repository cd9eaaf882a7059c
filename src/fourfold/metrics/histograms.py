"""The rows of a sweep in groups: by score, by probability and by penalty. Their sums are exact."""

import math
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.data.scale import Scale
from fourfold.metrics.sweep import Sweep

_BINS = 20
_TAIL = 0.002
"""The share of each class that may be left off either end, so that a few outliers do not flatten the rest."""

_PENALTY_EDGES = np.append(-np.log(np.arange(_BINS - 1, 0, -1) / _BINS), np.arange(3.5, 750, 0.5))
"""Steps of 0.05 in the probability of the true class, and below 0.05 steps of a half in the penalty."""


class ScoreRange(NamedTuple):
    """The stretch of the inner score axis that holds nearly all rows."""

    at: Floats
    """Where each stop lies, falling."""
    low: float
    high: float
    ranked: bool = False
    """Floats cannot tell the scores apart, so each stop lies at the percentage of rows below it."""
    whole: bool = False
    """The scores are a few whole numbers or grades, and each has a bin of its own."""
    log_from: float | None = None
    """If the rows crowd near 0, the power of ten from which the axis is logarithmic."""


def score_range(sweep: Sweep, complete: bool, scale: Scale) -> ScoreRange:
    """`complete` says that every distinct score is a stop."""
    at, probabilities = sweep.threshold.astype(np.float64), sweep.expected is not None
    few = complete and not probabilities and np.abs(at).max() < 1e9 and at[0] - at[-1] <= 2 * _BINS
    if scale.grades or (few and (at == at.round()).all()):
        return ScoreRange(at, at[-1] - 0.5, at[0] + 0.5, whole=True)
    shares = np.array([sums / sums[-1] for sums in (sweep.tp, sweep.fp) if sums[-1] > 0])
    bulk = at[np.argmax(shares.max(axis=0) > _TAIL) : np.argmax(shares.min(axis=0) >= 1 - _TAIL) + 1]
    if len(bulk := bulk[np.isfinite(bulk)]):
        low, high = float(bulk[-1]), float(bulk[0])
        size, flagged = max(abs(low), abs(high)), sweep.cells.flagged
        # Rows crowd when four fifths of them lie in the lowest tenth of the user's axis, which `lower` mirrors.
        shown = np.sort(scale.position(bulk))
        four_fifths = scale.position(at[np.argmax(flagged >= flagged[-1] / 5 * (4 if scale.lower else 1))])
        if four_fifths < shown[-1] / 10 and len(bulk) > 2 and shown[0] >= 0 and 1e-100 < size < 1e100:
            log_from = 10.0 ** math.floor(math.log10(max(shown[shown > 0][0], shown[-1] / 1e5)))
            ends = scale.position(np.array([shown[0] if shown[0] >= log_from else 0.0, shown[-1]]))
            return ScoreRange(at, float(ends.min()), float(ends.max()), log_from=log_from)
        if probabilities and (high - low > 0.3 or len(at) == 1):
            return ScoreRange(at, 0.0, 1.0)
        if 1e-100 < size < 1e100 and high - low > 1e-9 * size:
            return ScoreRange(at, low, high)
    return ScoreRange(100 * (sweep.cells.cleared / sweep.cells.total), 0.0, 100.0, ranked=True)


def histogram(sweep: Sweep, complete: bool, span: ScoreRange) -> tuple[Floats, Floats, Floats]:
    """Rising edges, and between them the weight of the positives and of the negatives. The last bin is closed."""
    rising = span.at[::-1]
    if span.whole:
        edges = np.arange(span.low, span.high + 1)
    elif span.log_from:
        near, far = sorted(np.abs([span.low, span.high]))
        sizes = np.append(near, np.geomspace(max(near, span.log_from), far, _BINS + 1))
        edges = np.unique(sizes if span.high > 0 else 0 - sizes)
    else:
        edges = np.append(span.low + (span.high - span.low) * (np.arange(_BINS) / _BINS), span.high)
    if sweep.expected is not None and (span.low, span.high, span.log_from) == (0, 1, None):
        reached = sweep.reached(edges.tolist())
    else:
        if not complete:
            inner = rising[np.minimum(np.searchsorted(rising, edges[:-1]), len(rising) - 1)]
            # Rows that lie between two stops cannot be parted, so the last bin runs up to the next stop.
            above = rising[(rising > span.high) & np.isfinite(rising)]
            top = np.nextafter(above[0], -np.inf) if len(above) else span.high
            edges = np.append(np.unique(inner[inner < span.high]), top)
        reached = len(rising) - np.searchsorted(rising, edges)
    reached[-1] = np.count_nonzero(rising > span.high)
    cells = sweep.cells_after(reached)
    return edges, cells.tp[:-1] - cells.tp[1:], cells.fp[:-1] - cells.fp[1:]


def probability_groups(sweep: Sweep, groups: int, rare: bool) -> tuple[Floats, Floats, Floats]:
    """By rising probability: each group's mean probability, its share of positives, and its share of all rows.

    The groups have nearly equal weight. Where positives are `rare`, most such groups would have none, so they have
    nearly equal numbers of expected positives instead.
    """
    assert sweep.expected is not None
    flagged = sweep.cells.flagged
    size = sweep.expected if rare else flagged
    inner = np.searchsorted(size / size[-1], np.arange(1, groups) / groups - 1e-12)
    ends = np.unique(np.append(inner, len(size) - 1))
    weight, expected, found = (np.diff(sums[ends], prepend=0)[::-1] for sums in (flagged, sweep.expected, sweep.tp))
    kept = weight > 0
    return expected[kept] / weight[kept], found[kept] / weight[kept], weight[kept] / flagged[-1]


def penalty_groups(sweep: Sweep, positive: bool) -> tuple[Floats, Floats]:
    """For one class, by falling penalty: each group's mean of −ln p and its share of all rows, where that is finite."""
    prob = sweep.mean_probabilities()
    on_truth, sums = (prob, sweep.tp) if positive else (1 - prob, sweep.fp)
    share = np.diff(sums, prepend=0) / sweep.cells.total[-1]
    kept = (share > 0) & (on_truth > 0)
    penalty, share = 0 - np.log(on_truth[kept]), share[kept]
    group = np.unique(-np.searchsorted(_PENALTY_EDGES, penalty), return_inverse=True)[1]
    weight = np.bincount(group, share).astype(np.float64)
    return np.bincount(group, share * penalty) / weight, weight
