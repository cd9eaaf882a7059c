"""The pointwise bands of a model's curves, and what they need to know of the rows.

For plain rows the sweep tells all. Weights and clusters take one more pass.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, Index, summed
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.clusters import clusters_of
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import critical_value, wilson
from fourfold.inference.method import Method
from fourfold.inference.moments import NO_VARIANCE, Moments
from fourfold.inference.reliability import CurveDesign, curve_design, probe_curve
from fourfold.inference.statistic import Design
from fourfold.inference.variance import design_effect
from fourfold.metrics.spline import row_weights
from fourfold.metrics.sweep import Sweep

_PROBED_RATES = (0.1, 0.4, 0.7, 0.93), (0.02, 0.1, 0.3, 0.7)
"""The recalls and the false positive rates at which the effect of weights and clusters is measured."""
_GRID = 1 << 13
"""The cells into which the probabilities are cut to look up their stops."""


class Bands(NamedTuple):
    classes: CellSums
    level: float | None
    """None if no intervals were asked for."""
    probes: tuple[dict[float, float], dict[float, float]] = ({}, {})
    """For the positives and for the negatives, from a share flagged to the number of plain rows that it is worth."""
    curve: CurveDesign | None = None
    """Of the calibration curve, unless the rows are plain."""

    def roc(self, fpr: Floats, recall: Floats) -> tuple[Floats, Floats]:
        """Bounds of the recall, which allow for the threshold being estimated from the negatives.

        The curve is read at both ends of the false positive rate's own interval (Woodruff 1952). How far that moves
        the recall is joined to the recall's own margin of error by squaring and adding.
        """
        if self.level is None:
            return np.full(len(fpr), np.nan), np.full(len(fpr), np.nan)
        z, negatives = critical_value(self.level), self._size(1, fpr)
        (own_low, own_high), (least, most) = wilson(recall, self._size(0, recall), z), wilson(fpr, negatives, z)
        # Wilson's interval leans away from 0 and 1, while a few false positives may well have been none.
        margin = z * np.sqrt((fpr * (1 - fpr)).clip(0) / negatives)
        least, most = np.minimum(least, fpr - margin), np.maximum(most, fpr + margin)
        low = recall - np.hypot(recall - own_low, recall - _read(fpr, recall, least, "left"))
        high = recall + np.hypot(own_high - recall, _read(fpr, recall, most, "right") - recall)
        # The true curve never falls, so each bound is widened until it does not either.
        return np.minimum.accumulate(low[::-1])[::-1].clip(0, recall), np.maximum.accumulate(high).clip(recall, 1)

    def _size(self, side: int, rate: Floats) -> Floats:
        probes = self.probes[side] or {0.5: self.classes.effective_sizes()[side]}
        return np.interp(rate, list(probes), list(probes.values()))


def measure_bands(
    dataset: Dataset, model: int, sweep: Sweep | None, classes: CellSums, design: Design, method: Method
) -> Bands:
    # The bands know nothing of retraining, nor of labels that stand for other rows.
    withheld = method.interval == "none" or classes.units < 2 or design.folds or design.partial_truth
    level = None if withheld else method.level
    if sweep is None or level is None or design.plain or not classes.rows.all():
        return Bands(classes, level)
    probed = [_probed_stops(sums, rates) for sums, rates in zip((sweep.tp, sweep.fp), _PROBED_RATES, strict=True)]
    rates, influences = [], []
    for side, sums in enumerate((sweep.tp, sweep.fp)):
        for stop in probed[side]:
            rates.append((side, rate := float(sums[stop] / sums[-1])))
            influences.append(np.outer([1 - side, side], ((np.arange(len(sums)) <= stop) - rate) / sums[-1]))
    places, on_curve = probe_curve(sweep, classes, design.clustered)
    # Without a calibration curve only the probed stops need be told apart, which is quicker.
    kept = np.unique([*probed[0], *probed[1], len(sweep.tp) - 1]) if sweep.expected is None else slice(None)
    by_stop = np.array([*influences, *on_curve])[..., kept]
    rows, found = _moments_by_stop(dataset, partial(_codes, model, sweep, kept), by_stop, design.clustered)
    probes: tuple[dict[float, float], dict[float, float]] = {}, {}
    for (side, rate), moments in zip(rates, found, strict=False):
        if rate < 1 - 1e-9 and moments.of_rows > NO_VARIANCE:
            # The effective size of Korn and Graubard (1998), which shrinks when the clusters are few.
            factor, df, _ = design_effect(moments, classes)
            variance = moments.of_rows * factor * (critical_value(level, df) / critical_value(level)) ** 2
            probes[side][rate] = min(rate * (1 - rate) / variance, classes.rows[side])
    curve = None if sweep.expected is None else curve_design(rows, places, found[len(rates) :], classes, level)
    return Bands(classes, level, probes, curve)


def _probed_stops(sums: Floats, rates: Sequence[float]) -> Index:
    # The nudge keeps rounding from choosing between two stops.
    return np.unique(np.searchsorted(sums, np.multiply(rates, sums[-1] * (1 - 1e-10))))


@np.errstate(all="ignore")
def _moments_by_stop(
    dataset: Dataset, codes: Callable[[Rows], Index], influences: Floats, clustered: bool
) -> tuple[Floats, list[Moments]]:
    """How many equal rows each class has at each stop, and the moments of influences that depend on these two alone."""
    work = partial(_sums_by_stop, codes, influences, clustered)
    of_clusters = None
    if clustered:
        (weights, squares), of_clusters = dataset.scan_clusters(work, _sum_of_squares)
    else:
        weights, squares = summed(sums for sums, _ in dataset.scan(work))
    of_rows = (influences**2 * squares).sum(axis=-1)
    of_units = of_rows.sum(axis=1) if of_clusters is None else of_clusters[:, 0]
    found = [Moments(square, np.nan, *own) for square, own in zip(of_units, of_rows, strict=True)]
    return weights**2 / np.maximum(squares, 1e-300), found


def _sums_by_stop(codes: Callable[[Rows], Index], influences: Floats, clustered: bool, rows: Rows) -> tuple[Any, Any]:
    """The weights and the squared weights by class and stop, and the influences' totals by cluster."""
    places, weight, shape = codes(rows), rows.total_weight(), influences.shape[1:]
    squared = weight if rows.weight is None else rows.weight * row_weights(rows)
    sums = np.reshape([np.bincount(places, each, 2 * shape[1]) for each in (weight, squared)], (2, *shape))
    terms = (each.take(places) if weight is None else each.take(places) * weight for each in influences)
    return sums, np.array([np.bincount(clusters_of(rows), each) for each in terms]) if clustered else None


def _sum_of_squares(totals: Floats, groups: Groups) -> Floats:
    return groups.dot(totals, totals)


def _codes(model: int, sweep: Sweep, kept: Index | slice, rows: Rows) -> Index:
    """Each row's place in an array of shape (classes, kept stops)."""
    rising, scores = sweep.threshold[kept][::-1], rows.predictions[model]
    if sweep.expected is None:
        reached = rising.searchsorted(scores, "right")
    else:  # Most probabilities are read from a grid, which is several times as quick as a search.
        edges = rising.searchsorted(np.arange(_GRID + 2) / _GRID, "right")
        reached = np.where(np.diff(edges), -1, edges[:-1]).take((scores * np.float64(_GRID)).astype(np.intp))
        unsure = (reached < 0).nonzero()[0]
        reached[unsure] = rising.searchsorted(scores[unsure], "right")
    return len(rising) * (2 - rows.positive) - reached


def _read(x: Floats, y: Floats, at: Floats, side: Literal["left", "right"]) -> Floats:
    """The height of a rising line. Where it is vertical, "left" gives the foot and "right" the top."""
    after = np.searchsorted(x, at, side).clip(1, len(x) - 1)
    width = x[after] - x[after - 1]
    part = np.divide(at - x[after - 1], width, out=np.full(len(at), float(side == "right")), where=width > 0)
    height: Floats = y[after - 1] + part.clip(0, 1) * (y[after] - y[after - 1])
    return height
