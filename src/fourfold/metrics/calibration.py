"""Calibration slope and intercept (Cox 1958): logistic regressions of the outcome on the logit of the probability.

The slope is fitted with a free intercept. The intercept is a separate fit with the slope held at 1. A row that is
certain and right has an infinite logit and adds nothing to either likelihood, so it drops out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fourfold.core.arrays import Floats, Mask, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.metrics.logistic import Fit, Fits, Regressors, fit_logistic, influence
from fourfold.metrics.metric import Family, Lookalike, Measurement, Metric, one_class_reason, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import certainty_reason
from fourfold.metrics.spline import interior
from fourfold.metrics.sweep import Sweep
from fourfold.wording import Message

_WORTH_A_HEAD_START = 20_000
"""From so many rows on, Newton's method starts from a fit to the sweep's stops, which leaves two passes."""


@dataclass(frozen=True, kw_only=True)
class CalibrationLine(Metric):
    """One coefficient of the calibration line: the slope, or with the slope held at 1 the intercept."""

    free_slope: bool
    family: Family = "probability"
    resampled: bool = False

    reads = "rows"


def span_of(rows: Rows, model: int) -> Floats:
    """What the fits need to know first, by class and group.

    That is the lowest and the highest logit that is finite, the number of the others and of all, the total
    weight, and the weighted sum of the finite logits.
    """
    classes, (_, logits, inside) = rows.by_class, _logits(model, rows)
    for_low, for_high = (logits if inside is None else np.where(inside, logits, end) for end in (np.inf, -np.inf))
    ends = classes.groups.reduce(np.minimum, for_low, np.inf), classes.groups.reduce(np.maximum, for_high, -np.inf)
    certain = np.zeros(len(classes.groups)) if inside is None else classes.groups.sum(~inside)
    return np.array([*ends, certain, classes.groups.sizes, classes.total(), classes.sum(logits)]).reshape(6, 2, -1)


def measure_lines(metrics: Sequence[CalibrationLine], spans: Sequence[Floats], model: Predictions) -> list[Measurement]:
    """The slope, the intercept or both, from the `span_of` each block."""
    (totals, logits), found = summed(spans)[4:], []
    fits, fit, centre = _fit(model, spans, [metric.free_slope for metric in metrics])
    weight, responses = totals[0] + totals[1], np.where(fit.converged, fit.covariance, 0.0)
    for number, (metric, converged) in enumerate(zip(metrics, fit.converged, strict=True)):
        line, response = fit.coefficients[:, number], responses[int(metric.free_slope), :, number]
        value = np.where(converged, line[1] if metric.free_slope else line[0] - centre, np.nan)
        why = reasons(~converged, _reason, *totals, model.certain_and_wrong)
        # A missed row has the other class's mean logit. Many would flatten a slope to 0, and shift an intercept.
        if metric.free_slope:
            moves = response[0] + response[1] * (logits / totals - centre)[::-1]
            lookalike = Lookalike(np.zeros(totals.shape), abs(value / moves) / weight)
        else:
            moves = np.array([[1.0], [-1.0]]) * (response[0] - 1 / totals[::-1])
            lookalike = Lookalike(value + moves * weight, np.ones(totals.shape))
        found.append(Measurement(value, why, partial(influence, fits, number, line, response), lookalike=lookalike))
    return found


def fit_line(dataset: Dataset, model: int, free_slope: bool) -> tuple[float, float] | None:
    """The intercept and slope of one group's line. None where there is none, because the classes do not overlap."""
    _, fit, centre = _fit(Predictions(dataset, model), dataset.scan(partial(span_of, model=model)), [free_slope])
    at_centre, slope = fit.coefficients.ravel().tolist()
    return (at_centre - slope * centre.item(), slope) if fit.converged.item() else None


@np.errstate(invalid="ignore")
def _fit(model: Predictions, spans: Sequence[Floats], free_slopes: list[bool]) -> tuple[Fits, Fit, Floats]:
    """The lines turn about the centre of the logits, which keeps their two coefficients nearly independent."""
    every, free = np.array(spans), np.array(free_slopes)[:, None]
    low, high, certain = np.minimum.reduce(every[:, 0]), np.maximum.reduce(every[:, 1]), every[:, 2].any(axis=(0, 1))
    lowest, highest = np.minimum(*low), np.maximum(*high)
    centre = np.where(lowest <= highest, (lowest + highest) / 2, 0)
    overlap = np.where(free[:, None], low < high[::-1], low <= high)
    wanted = (model.certain_and_wrong == 0) & overlap[:, 0] & overlap[:, 1]
    start, extents = np.ones((2, 2, *wanted.shape))
    start[0], extents[1] = centre, np.maximum(highest - centre, 0)
    of_model = partial(_regressors, free_slopes, centre)
    if model.sweep and every[:, 3].sum() > _WORTH_A_HEAD_START:
        rough = fit_logistic(_grouped(model.sweep), partial(of_model, 0), start, extents, wanted)
        start = np.where(rough.converged, rough.coefficients, start)
    fits = partial(of_model, model.number)
    coefficients, covariance, converged = fit_logistic(model.dataset, fits, start, extents, wanted)
    # Under a slope of 0 or less, the rows that are certain and right would be impossible.
    return fits, Fit(coefficients, covariance, converged & ~(certain & (coefficients[1] <= 0))), centre


def _reason(positives: float, negatives: float, certain: float) -> Message:
    if not (positives and negatives):
        return one_class_reason(positives)
    return certainty_reason(certain) if certain else Message("reasons.no-overlap")


def _logits(model: int, rows: Rows) -> tuple[Floats, Floats, Mask | None]:
    """Each row's odds and logit, with even odds in place of certainty; and if there is any of that, the other rows."""

    def find() -> tuple[Floats, Floats, Mask | None]:
        prob = np.asarray(rows.scores(model), float)
        prob, inside = (prob, None) if prob.min(initial=1) > 0 and prob.max(initial=0) < 1 else interior(prob)
        odds = 1 - prob
        return odds, np.log(np.divide(prob, odds, out=odds)), inside

    return rows.known(("logits", model), find)


@np.errstate(over="ignore", divide="ignore")
def _regressors(free_slopes: list[bool], centre: Floats, model: int, rows: Rows) -> list[Regressors]:
    """The logit about its centre as a column or, with the slope held at 1, as each row's odds."""
    (odds, logits, inside), spread = _logits(model, rows), rows.by_class.spread

    def of(free_slope: bool) -> Regressors:
        if free_slope:
            return Regressors((logits - spread(centre))[None], None if inside is None else np.where(inside, 1, np.inf))
        own = odds * (root := spread(np.exp(-centre / 2)))  # The whole factor could overflow.
        own *= root
        np.reciprocal(negatives := rows.split(own)[1], out=negatives)
        return Regressors(np.empty((0, len(rows))), own if inside is None else np.where(inside, own, np.inf))

    return list(map(of, free_slopes))


def _grouped(sweep: Sweep) -> InMemory:
    """Two weighted rows for each stop: its positives and its negatives, at their mean probability."""
    mean, total_weight = sweep.mean_probabilities(), np.diff([sweep.tp, sweep.fp], prepend=0).ravel()
    rows = Rows(np.arange(len(total_weight)) < len(mean), (np.tile(mean, 2),), total_weight)
    return InMemory(rows[np.flatnonzero(total_weight > 0)])
