"""The pointwise bands of a model's curves, and what they need to know of the rows.

For plain rows the sweep tells all. Weights and clusters take one more pass for each band.
"""

from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.core.groups import pick
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import critical_value, wilson
from fourfold.inference.method import Method
from fourfold.inference.moments import NO_VARIANCE, Influence, Influences, Key, influence_moments
from fourfold.inference.reliability import CurveDesign, measure_design
from fourfold.inference.statistic import Design
from fourfold.inference.variance import design_effect
from fourfold.metrics.sweep import Sweep

_PROBED_RATES = (0.1, 0.4, 0.7, 0.93), (0.02, 0.1, 0.3, 0.7)
"""The recalls and the false positive rates at which the effect of weights and clusters is measured."""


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
    probed: dict[Key, tuple[int, float]] = {}
    influences: dict[Key, Influence] = {}
    for side, sums in enumerate((sweep.tp, sweep.fp)):
        # The nudge keeps rounding from choosing between two stops.
        for stop in np.unique(np.searchsorted(sums, np.multiply(_PROBED_RATES[side], sums[-1] * (1 - 1e-10)))):
            key, rate = Key(f"{side} {stop}", model), float(sums[stop] / sums[-1])
            probed[key] = side, rate
            influences[key] = partial(_rate_influence, model, side, sweep.threshold[stop], rate, sums[-1])
    probes: tuple[dict[float, float], dict[float, float]] = {}, {}
    for key, moments in influence_moments(dataset, Influences(influences), design.clustered).items():
        (side, rate), moments = probed[key], pick(moments, 0)
        if rate < 1 - 1e-9 and moments.of_rows > NO_VARIANCE:
            # The effective size of Korn and Graubard (1998), which shrinks when the clusters are few.
            factor, df, _ = design_effect(moments, classes)
            variance = moments.of_rows * factor * (critical_value(level, df) / critical_value(level)) ** 2
            probes[side][rate] = min(rate * (1 - rate) / variance, classes.rows[side])
    curve = None if sweep.expected is None else measure_design(dataset, model, sweep, classes, design.clustered, level)
    return Bands(classes, level, probes, curve)


def _rate_influence(model: int, side: int, threshold: Any, rate: float, total: float, rows: Rows) -> Floats:
    """On the share of one class that a threshold flags."""
    found = np.zeros(len(rows))
    rows.split(found)[side][:] = ((rows.split(rows.scores(model))[side] >= threshold) - rate) / total
    return found


def _read(x: Floats, y: Floats, at: Floats, side: Literal["left", "right"]) -> Floats:
    """The height of a rising line. Where it is vertical, "left" gives the foot and "right" the top."""
    after = np.searchsorted(x, at, side).clip(1, len(x) - 1)
    width = x[after] - x[after - 1]
    part = np.divide(at - x[after - 1], width, out=np.full(len(at), float(side == "right")), where=width > 0)
    height: Floats = y[after - 1] + part.clip(0, 1) * (y[after] - y[after - 1])
    return height
