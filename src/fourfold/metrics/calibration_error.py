"""How far probabilities lie from the share of positives, on average over the rows: ICI and ECE."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, Index, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.memory import each_group
from fourfold.metrics.metric import Measurement, Pieces
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import ProbabilityMetric
from fourfold.metrics.spline import Spline, basis_at, fit_spline, interior, row_weights

_BINS = 10
_PIECES = 32
"""To tell what chance adds to the ICI, the curve is cut into so many pieces of equal length in the logit."""


@dataclass(frozen=True, kw_only=True)
class CalibrationError(ProbabilityMetric):
    """A sum of absolute gaps. Its influences hold the sign of each gap fixed."""

    better: Literal["higher", "lower", "neither"] = "lower"
    reported: bool = False
    smooth: bool = False
    resampled: bool = False
    pools_folds: bool = True

    absolute = True


class ExpectedCalibrationError(CalibrationError):
    """The mean gap in ten bins of equal width, the last one closed (Naeini, Cooper and Hauskrecht 2015)."""

    def share(self, rows: Rows, model: int) -> Floats:
        """In each bin, the weight, the observed less the expected positives, and the variance of that gap."""
        (bins, residual), weight = _binned(model, rows), row_weights(rows)
        terms = weight, weight * residual, _squared_weights(rows) * residual**2
        return np.array([rows.groups.tally(bins, _BINS, each) for each in terms])

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        weights, gaps, variances = summed(shares)
        total = weights.sum(axis=0)
        value = np.minimum(abs(gaps).sum(axis=0) / total, 1.0)
        influence = partial(_influence_on_ece, model.number, np.sign(gaps), value, total)
        pieces = Pieces(gaps / total, np.sqrt(variances) / total)
        return Measurement(value, np.empty(len(value), object), influence, pieces=pieces)


def _binned(model: int, rows: Rows) -> tuple[Index, Floats]:
    """Each row's bin, and its truth less its probability."""
    prob = rows.predictions[model]
    # The edges take the probabilities' own float type, as thresholds do, so that 0.7 is in the bin from 0.7.
    edges = (np.arange(1, _BINS) / _BINS).astype(prob.dtype if prob.dtype.kind == "f" else np.float64)
    return np.searchsorted(edges, prob, side="right"), rows.positive - prob.astype(np.float64)


def _influence_on_ece(model: int, signs: Floats, value: Floats, total: Floats, rows: Rows) -> Floats:
    (bins, residual), groups = _binned(model, rows), rows.groups
    found: Floats = (signs[bins, groups.numbers] * residual - groups.spread(value)) / groups.spread(total)
    return found.take(rows.by_class.at)


class IntegratedCalibrationIndex(CalibrationError):
    """The mean distance of the smooth calibration curve from the diagonal (Austin and Steyerberg 2019)."""

    def share(self, rows: Rows, model: int) -> Floats:
        return rows.groups.sum(row_weights(rows))

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        datasets, totals = each_group(model.dataset), summed(shares)
        curves = [_FittedCurve.of(each, model.number, total) for each, total in zip(datasets, totals, strict=True)]
        value = np.minimum([curve.value for curve in curves], 1.0)
        pieces = Pieces(*np.stack([curve.pieces for curve in curves], axis=-1))
        return Measurement(value, np.empty(len(value), object), partial(_influence_on_ici, curves), pieces=pieces)


class _FittedCurve(NamedTuple):
    """The ICI of one group."""

    model: int
    spline: Spline
    total: float
    value: float
    response: Floats
    """It turns a row's term in the gradient of the likelihood into its influence on the ICI through the curve."""
    pieces: Floats

    @classmethod
    def of(cls, dataset: Dataset, model: int, total: float) -> "_FittedCurve":
        spline = fit_spline(dataset, model) or Spline(np.zeros(1), np.zeros(2), np.zeros((2, 2)))
        sums = zip(*dataset.scan(partial(_curve_sums, model, spline)), strict=True)
        distance, slopes, gaps, slopes_of_gaps, products = (summed(each) for each in sums)
        responses = spline.inverse_information @ slopes_of_gaps
        errors = np.sqrt(abs((responses * (products @ responses)).sum(axis=0)))
        response = spline.inverse_information @ slopes
        return cls(model, spline, total, distance / total, response, np.array([gaps, errors]) / total)

    def influence(self, rows: Rows) -> Floats:
        basis, observed = _on_curve(self.model, self.spline, rows)
        through_the_curve = (self.response @ basis) * (rows.positive - observed)
        found: Floats = (abs(observed - rows.predictions[self.model]) + through_the_curve - self.value) / self.total
        return found


def _on_curve(model: int, spline: Spline, rows: Rows) -> tuple[Floats, Floats]:
    """Each row's basis, and the curve's height at its probability.

    The curve does not reach 0 and 1. All gaps there have one sign, so each row's own truth gives the same mean gap.
    """
    prob, inside = interior(rows.predictions[model])
    basis = basis_at(spline.knots, prob)
    return basis, np.where(inside, spline.observed(basis), rows.positive)


def _curve_sums(model: int, spline: Spline, rows: Rows) -> tuple[Any, ...]:
    """The distance and each piece's gap, with their slopes by the coefficients, and the variance of the gradient."""
    (basis, observed), weight = _on_curve(model, spline, rows), row_weights(rows)
    gaps, slopes = weight * (observed - rows.predictions[model]), basis * (weight * observed * (1 - observed))
    piece = (basis[1] * (_PIECES - 2) + 1).clip(0, _PIECES - 1).astype(np.intp)
    by_piece = np.array([np.bincount(piece, each, _PIECES) for each in (gaps, *slopes)])
    products = (basis * (_squared_weights(rows) * (rows.positive - observed) ** 2)) @ basis.T
    return abs(gaps).sum(), slopes @ np.sign(gaps), by_piece[0], by_piece[1:], products


def _influence_on_ici(curves: list[_FittedCurve], rows: Rows) -> Floats:
    return np.concatenate(list(map(_FittedCurve.influence, curves, rows.each_group()))).take(rows.by_class.at)


def _squared_weights(rows: Rows) -> Floats:
    return row_weights(rows) * (1.0 if rows.weight is None else rows.weight)
