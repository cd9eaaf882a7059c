"""Calibration slope and intercept (Cox 1958): logistic regressions of the outcome on the logit of the probability.

The slope is fitted with a free intercept. The intercept is a separate fit with the slope held at 1. A row that is
certain and right has an infinite logit and adds nothing to either likelihood, so it drops out.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, Mask, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import ByClass, Rows
from fourfold.engines.memory import InMemory
from fourfold.metrics.logistic import Fit, Regressors, fit_logistic, influence, inverse
from fourfold.metrics.metric import Lookalike, Measurement, one_class_reason, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import ProbabilityMetric, certainty_reason
from fourfold.metrics.sweep import Sweep
from fourfold.wording import Message

_WORTH_A_HEAD_START = 20_000
"""From so many rows on, Newton's method starts from a fit to the sweep's groups."""


@dataclass(frozen=True, kw_only=True)
class CalibrationLine(ProbabilityMetric):
    """One coefficient of the calibration line: the slope, or with the slope held at 1 the intercept."""

    free_slope: bool
    resampled: bool = False

    def share(self, rows: Rows, model: int) -> Any:
        sizes = [side.groups.sizes for side in rows.sides()]
        counted = rows.groups.sizes if rows.count is None else rows.groups.sum(rows.count)
        span, logits = rows.known(("span", model), partial(_span, model, rows)), _known_logits(model, rows)[0]
        sums = [side.total() for side in rows.sides()]
        # Only the slope needs each class's sum of logits. The intercept fills their place with the totals again.
        sums += [side.sum(logits.take(side.at)) for side in rows.sides()] if self.free_slope else sums
        return span, np.array([*sizes, counted]), np.reshape(sums, (2, 2, -1))

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        spans, sizes, sums = zip(*shares, strict=True)
        span, (positives, negatives, rows) = functools.reduce(_Span.merged, spans), summed(sizes)
        sweep = model.sweep if rows[0] > _WORTH_A_HEAD_START else None
        regressors, fit = _fit(model.dataset, model.number, span, self.free_slope, model.certain_and_wrong == 0, sweep)
        value = np.where(fit.converged, fit.coefficients[-1], np.nan)
        why = reasons(~fit.converged, _reason, positives, negatives, model.certain_and_wrong)
        if model.row_weights is None:
            return Measurement(value, why)
        response = np.where(fit.converged, inverse(fit.information)[-1], 0.0)
        totals, logits = summed(sums)
        lookalike = self._lookalike(value, response, totals, logits, span.logits()[0])
        return Measurement(value, why, partial(_influence, regressors, fit.coefficients, response), lookalike=lookalike)

    def _lookalike(self, value: Floats, response: Floats, totals: Floats, logits: Floats, centre: Floats) -> Lookalike:
        """A missed row has the other class's mean logit. Many would flatten a slope to 0, and shift an intercept."""
        signs, weight = np.array([[1.0], [-1.0]]), totals.sum(axis=0)
        if not self.free_slope:
            return Lookalike(value + signs * (response[0] - 1 / totals[::-1]) * weight, np.ones(totals.shape))
        influence = signs * (response[0] + response[1] * (logits / totals - centre)[::-1])
        return Lookalike(np.zeros(totals.shape), abs(value / influence) / weight)


def fit_line(dataset: Dataset, model: int, free_slope: bool) -> tuple[float, float] | None:
    """The intercept and slope of one group's line. None where there is none, because the classes do not overlap."""
    span = functools.reduce(_Span.merged, dataset.scan(partial(_span, model)))
    fit = _fit(dataset, model, span, free_slope, np.ones(1, np.bool_), None)[1]
    at_centre, slope = fit.coefficients[:, 0].tolist() if free_slope else (fit.coefficients.item(), 1.0)
    return (at_centre - slope * span.logits()[0].item() * free_slope, slope) if fit.converged[0] else None


class _Span(NamedTuple):
    """By class and group, the lowest and the highest probability strictly between 0 and 1."""

    low: Floats
    high: Floats
    certain: Mask
    """Whether the group has a probability of 0 or 1."""

    def merged(self, other: "_Span") -> "_Span":
        return _Span(np.minimum(self.low, other.low), np.maximum(self.high, other.high), self.certain | other.certain)

    def logits(self) -> tuple[Floats, Floats]:
        """The centre of each group's logits, and how far they lie from it."""
        ends = np.array([np.minimum(*self.low), np.maximum(*self.high)])
        ends = np.where(ends[0] <= ends[1], ends, 0.5)
        low, high = np.log(ends / (1 - ends))
        return (low + high) / 2, (high - low) / 2


def _span(model: int, rows: Rows) -> _Span:
    def ends(operation: np.ufunc, empty: float, by_class: Any) -> Floats:
        sides = zip(rows.sides(), by_class, strict=True)
        return np.array([side.groups.reduce(operation, each, empty) for side, each in sides])

    scores = rows.scores(model)
    low, high = ends(np.minimum, 1.0, scores), ends(np.maximum, 0.0, scores)
    if (certain := ((low == 0) | (high == 1)).any(axis=0)).any():
        low = ends(np.minimum, 1.0, (np.where(each > 0, each, 1) for each in scores))
        high = ends(np.maximum, 0.0, (np.where(each < 1, each, 0) for each in scores))
    return _Span(low, high, certain)


def _fit(
    dataset: Dataset, model: int, span: _Span, free_slope: bool, wanted: Mask, sweep: Sweep | None
) -> tuple[Callable[[Rows], Regressors], Fit]:
    """A free slope turns about the centre of the logits, which keeps its two coefficients nearly independent."""
    (centre, extent), ones = span.logits(), np.ones(dataset.groups)
    overlap = span.low < span.high[::-1] if free_slope else span.low <= span.high
    wanted = wanted & overlap[0] & overlap[1]
    start, extents = (np.array([centre, ones]), np.array([ones, extent])) if free_slope else (0 * ones[None], 1.0)
    about = centre if free_slope else None
    if sweep is not None:
        # Passes over all the rows are slow. Starting from a fit to the sweep leaves only two or three of them.
        rough = fit_logistic(_grouped(sweep), partial(_regressors, 0, about), start, extents, wanted)
        start = np.where(rough.converged, rough.coefficients, start)
    regressors = partial(_regressors, model, about)
    fit = fit_logistic(dataset, regressors, start, extents, wanted)
    if free_slope:  # Under a slope of 0 or less, the rows that are certain and right would be impossible.
        fit = fit._replace(converged=fit.converged & ~(span.certain & (fit.coefficients[1] <= 0)))
    return regressors, fit


def _reason(positives: float, negatives: float, certain: float) -> Message:
    if not (positives and negatives):
        return one_class_reason(positives)
    return certainty_reason(certain) if certain else Message("reasons.no-overlap")


def _influence(regressors: Callable[[Rows], Regressors], coefficients: Floats, response: Floats, rows: Rows) -> ByClass:
    return rows.split(influence(regressors, coefficients, response, rows))


def _regressors(model: int, centre: Floats | None, rows: Rows) -> Regressors:
    """The logit about its centre as a column or, without a centre, as an offset."""
    logit, inside = _known_logits(model, rows)
    if centre is None:
        return Regressors((), logit, inside)
    return Regressors((logit - rows.groups.spread(centre),), None, inside)


def _known_logits(model: int, rows: Rows) -> tuple[Floats, Mask | None]:
    found: tuple[Floats, Mask | None] = rows.known(("logits", model), partial(_logits, rows.predictions[model]))
    return found


def _logits(prediction: Floats) -> tuple[Floats, Mask | None]:
    """The logits, with 0 for those that are infinite, and the rows where they are finite unless all are."""
    probability = np.asarray(prediction, float)
    with np.errstate(divide="ignore"):
        logit = np.log(probability / (1.0 - probability))
    return (logit, None) if (inside := np.isfinite(logit)).all() else (np.where(inside, logit, 0.0), inside)


def _grouped(sweep: Sweep) -> InMemory:
    """Two weighted rows for each stop: its positives and its negatives, at their mean probability."""
    mean, total_weight = sweep.mean_probabilities(), np.diff([sweep.tp, sweep.fp], prepend=0).ravel()
    rows = Rows(np.arange(len(total_weight)) < len(mean), (np.tile(mean, 2),), total_weight)
    return InMemory(rows[np.flatnonzero(total_weight > 0)])
