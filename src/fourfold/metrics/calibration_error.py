"""How far probabilities lie from the share of positives: overall (O/E), and on average over the rows (ICI, ECE)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from fourfold.core.arrays import Floats, summed
from fourfold.data.rows import Rows
from fourfold.engines.memory import each_group
from fourfold.metrics.metric import Measurement, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import OfMeans, ProbabilityMetric
from fourfold.metrics.spline import Spline, fit_spline, interior, row_weights
from fourfold.wording import Message

_BINS = 10


class ObservedOverExpected(OfMeans):
    """The positives over the sum of the probabilities."""

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        observed, expected = summed(shares)[:2]
        # The powers of the influences would overflow, so there is no interval.
        tiny, measured = (expected > 0) & (expected < 1e-40 * observed), super().measure(shares, model)
        why = np.where(tiny, reasons(tiny, lambda: Message("reasons.nothing-expected")), measured.why)
        return measured._replace(value=np.where(tiny, observed / expected, measured.value), why=why)


@dataclass(frozen=True, kw_only=True)
class CalibrationError(ProbabilityMetric):
    """A mean of absolute gaps. Chance only ever adds to it, so it is too high in a sample and has no interval."""

    better: Literal["higher", "lower", "neither"] = "lower"
    reported: bool = False
    smooth: bool = False
    resampled: bool = False

    @property
    def no_interval(self) -> Message:
        return Message("reasons.biased-upward")


class IntegratedCalibrationIndex(CalibrationError):
    """The mean distance of the smooth calibration curve from the diagonal (Austin and Steyerberg 2019)."""

    def share(self, rows: Rows, model: int) -> Floats:
        """The gap at the probabilities 0 and 1, which the curve leaves out, and the total weight."""
        weight = row_weights(rows)
        return rows.groups.sum(np.array([weight * (rows.predictions[model] == ~rows.positive), weight]))

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        gap, weight = np.sum(shares, axis=0)
        for group, dataset in enumerate(each_group(model.dataset)):
            if (spline := fit_spline(dataset, model.number)) is not None:
                gap[group] += sum(dataset.scan(partial(_gap_from, spline, model.number)))
        return Measurement(np.minimum(gap / weight, 1.0), np.empty(len(gap), object))


class ExpectedCalibrationError(CalibrationError):
    """The mean gap in ten bins of equal width, the last one closed (Naeini, Cooper and Hauskrecht 2015)."""

    def share(self, rows: Rows, model: int) -> Floats:
        """In each bin, the observed less the expected positives, and the weight."""
        prob, weight = rows.predictions[model], row_weights(rows)
        # The edges take the probabilities' own float type, as thresholds do, so that 0.7 is in the bin from 0.7.
        edges = (np.arange(1, _BINS) / _BINS).astype(prob.dtype if prob.dtype.kind == "f" else np.float64)
        bins = np.searchsorted(edges, prob, side="right")
        gaps: Floats = rows.positive - prob.astype(np.float64)
        return np.array([rows.groups.tally(bins, _BINS, weight * gaps), rows.groups.tally(bins, _BINS, weight)])

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        gaps, weights = np.sum(shares, axis=0)
        value = np.minimum(np.abs(gaps).sum(axis=0) / weights.sum(axis=0), 1.0)
        return Measurement(value, np.empty(len(value), object))


def _gap_from(spline: Spline, model: int, rows: Rows) -> float:
    inside = interior(model, rows)
    return float(inside.weight @ np.abs(spline.observed(inside.prob) - inside.prob))
