"""Calibration slope and intercept (Cox 1958): logistic regressions of the outcome on the logit of the probability.

The slope is fitted with a free intercept. The intercept is a separate fit with the slope held at 1. A row that is
certain and right has an infinite logit and adds nothing to either likelihood, so it drops out.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fourfold.core.arrays import Floats, Mask
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.metrics.logistic import Fit, Regressors, fit_logistic, influence
from fourfold.metrics.metric import Lookalike, Measurement, one_class_reason, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import ProbabilityMetric, certainty_reason
from fourfold.metrics.spline import interior, logit
from fourfold.metrics.sweep import Sweep
from fourfold.wording import Message

_WORTH_A_HEAD_START = 20_000
"""From so many rows on, Newton's method starts from a fit to the sweep's stops, which leaves two passes."""


@dataclass(frozen=True, kw_only=True)
class CalibrationLine(ProbabilityMetric):
    """One coefficient of the calibration line: the slope, or with the slope held at 1 the intercept."""

    free_slope: bool
    resampled: bool = False

    def share(self, rows: Rows, model: int) -> "_Span":
        return _span(model, rows)

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        span = functools.reduce(_Span.merged, shares)
        (regressors, fit), (totals, logits) = _fit(model, span, self.free_slope), span.sums
        value = np.where(fit.converged, fit.coefficients[-1] - (0 if self.free_slope else span.centre), np.nan)
        why = reasons(~fit.converged, _reason, *totals, model.certain_and_wrong)
        if model.row_weights is None:
            return Measurement(value, why)
        # A missed row has the other class's mean logit. Many would flatten a slope to 0, and shift an intercept.
        response, weight = np.where(fit.converged, fit.covariance[-1], 0.0), totals[0] + totals[1]
        if self.free_slope:
            moves = response[0] + response[1] * (logits / totals - span.centre)[::-1]
            lookalike = Lookalike(np.zeros(totals.shape), abs(value / moves) / weight)
        else:
            moves = np.array([[1.0], [-1.0]]) * (response[0] - 1 / totals[::-1])
            lookalike = Lookalike(value + moves * weight, np.ones(totals.shape))
        return Measurement(value, why, partial(influence, regressors, fit.coefficients, response), lookalike=lookalike)


def fit_line(dataset: Dataset, model: int, free_slope: bool) -> tuple[float, float] | None:
    """The intercept and slope of one group's line. None where there is none, because the classes do not overlap."""
    span = functools.reduce(_Span.merged, dataset.scan(partial(_span, model)))
    fit = _fit(Predictions(dataset, model), span, free_slope)[1]
    at_centre, slope = fit.coefficients[:, 0].tolist() if free_slope else (fit.coefficients.item(), 1.0)
    return (at_centre - slope * span.centre.item(), slope) if fit.converged[0] else None


@dataclass
class _Span:
    """By class and group, the lowest and the highest probability strictly between 0 and 1."""

    low: Floats
    high: Floats
    certain: Mask
    """Whether the group has a probability of 0 or 1."""
    sums: Floats
    """The total weight, and the weighted sum of the finite logits."""
    rows: int

    def __post_init__(self) -> None:
        """Find the centre of each group's logits, and how far they lie from it."""
        ends = np.array([np.minimum(*self.low), np.maximum(*self.high)])
        low, high = logit(np.where(ends[0] <= ends[1], ends, 0.5))
        self.centre = np.maximum((low + high) / 2, -400)
        self.extent = np.maximum(self.centre - low, high - self.centre)

    def merged(self, other: "_Span") -> "_Span":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return _Span(low, high, self.certain | other.certain, self.sums + other.sums, self.rows + other.rows)


def _span(model: int, rows: Rows) -> _Span:
    def find() -> _Span:
        prob, classes, inside = rows.scores(model), rows.by_class, _odds(model, rows)[1]
        for_low, for_high = (prob, prob) if inside is None else (np.where(inside, prob, end) for end in (1, 0))
        low, high = classes.groups.reduce(np.minimum, for_low, 1.0), classes.groups.reduce(np.maximum, for_high, 0.0)
        certain = np.zeros(len(low)) if inside is None else classes.groups.sum(~inside)
        found = np.array([low, high, certain, classes.total(), classes.sum(_logits(model, rows))]).reshape(5, 2, -1)
        return _Span(found[0], found[1], found[2].any(axis=0), found[3:], len(rows))

    return rows.known(("span", model), find)


def _fit(model: Predictions, span: _Span, free_slope: bool) -> tuple[Callable[[Rows], Regressors], Fit]:
    """The line turns about the centre of the logits, which keeps its two coefficients nearly independent."""
    overlap = span.low < span.high[::-1] if free_slope else span.low <= span.high
    wanted, ones = (model.certain_and_wrong == 0) & overlap[0] & overlap[1], np.ones(len(span.centre))
    start, extents = np.array([[span.centre, ones], [ones, span.extent]])[:, : 1 + free_slope]
    of_model = partial(_with_free_slope if free_slope else _with_unit_slope, span.centre)
    if span.rows > _WORTH_A_HEAD_START and model.sweep:
        rough = fit_logistic(_grouped(model.sweep), partial(of_model, 0), start, extents, wanted)
        start = np.where(rough.converged, rough.coefficients, start)
    regressors = partial(of_model, model.number)
    fit = fit_logistic(model.dataset, regressors, start, extents, wanted)
    if free_slope:  # Under a slope of 0 or less, the rows that are certain and right would be impossible.
        fit = fit._replace(converged=fit.converged & ~(span.certain & (fit.coefficients[1] <= 0)))
    return regressors, fit


def _reason(positives: float, negatives: float, certain: float) -> Message:
    if not (positives and negatives):
        return one_class_reason(positives)
    return certainty_reason(certain) if certain else Message("reasons.no-overlap")


def _odds(model: int, rows: Rows) -> tuple[Floats, Mask | None]:
    """Each row's odds, with 1 in place of certainty, and if there is any of that, the other rows."""

    def find() -> tuple[Floats, Mask | None]:
        prob = np.asarray(rows.scores(model), float)
        prob, inside = (prob, None) if prob.min() > 0 and prob.max() < 1 else interior(prob)
        rest = 1 - prob
        return np.divide(prob, rest, out=rest), inside

    return rows.known(("odds", model), find)


def _logits(model: int, rows: Rows) -> Floats:
    return rows.known(("logits", model), lambda: np.log(_odds(model, rows)[0]))


def _with_free_slope(centre: Floats, model: int, rows: Rows) -> Regressors:
    column, inside = _logits(model, rows) - rows.by_class.spread(centre), _odds(model, rows)[1]
    return Regressors(column[None], None if inside is None else np.where(inside, 1.0, np.inf))


@np.errstate(over="ignore", divide="ignore")
def _with_unit_slope(centre: Floats, model: int, rows: Rows) -> Regressors:
    odds, inside = _odds(model, rows)
    odds = odds * rows.by_class.spread(np.exp(-centre))
    negatives = rows.split(odds)[1]
    np.reciprocal(negatives, out=negatives)
    return Regressors(np.empty((0, len(rows))), odds if inside is None else np.where(inside, odds, np.inf))


def _grouped(sweep: Sweep) -> InMemory:
    """Two weighted rows for each stop: its positives and its negatives, at their mean probability."""
    mean, total_weight = sweep.mean_probabilities(), np.diff([sweep.tp, sweep.fp], prepend=0).ravel()
    rows = Rows(np.arange(len(total_weight)) < len(mean), (np.tile(mean, 2),), total_weight)
    return InMemory(rows[np.flatnonzero(total_weight > 0)])
