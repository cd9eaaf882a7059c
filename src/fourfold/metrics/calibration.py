"""Calibration slope and intercept (Cox 1958): logistic regressions of the outcome on the logit of the probability.

The slope is fitted with a free intercept. The intercept is a separate fit with the slope held at 1. A row that is
certain and right has an infinite logit and adds nothing to either likelihood, so it drops out.
"""

import functools
import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, dot, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import ByClass, Rows
from fourfold.engines.memory import InMemory
from fourfold.metrics.metric import Block, Measurement, one_class_reason
from fourfold.metrics.probability import ProbabilityMetric, certainty_reason
from fourfold.metrics.sweep import Sweep
from fourfold.wording import Message

if TYPE_CHECKING:
    from fourfold.metrics.predictions import Predictions

_MAX_STEPS = 100
_WORTH_A_HEAD_START = 20_000
"""From so many rows on, Newton's method starts from a fit to the sweep's groups."""
_SURE = 700.0
"""Log odds are cut off here, just short of where their exponential overflows."""
_SAFE_STEP = 1.5
"""A Newton step that moves no log odds further than this is sure to raise the likelihood, so that need not be checked.

Over a distance s the curvature grows at most by the factor exp(s), which keeps the promise up to s = 1.79 (Bach 2010).
"""
_TOLERANCE = 1e-6
"""Newton's method squares its error with each step, so a last step of this size leaves about 1e-12."""


@dataclass(frozen=True, kw_only=True)
class CalibrationLine(ProbabilityMetric):
    """One coefficient of the calibration line: the slope, or with the slope held at 1 the intercept."""

    free_slope: bool
    resampled: bool = False

    def share(self, block: Block, model: int) -> Any:
        sizes = [len(side.at) for side in block.sides]
        rows = len(block.rows) if block.rows.count is None else block.rows.count.sum()
        return block.of_probabilities(model, span), np.array([*sizes, rows])

    def measure(self, shares: list[Any], model: "Predictions") -> Measurement:
        spans, sizes = zip(*shares, strict=True)
        seen, (positives, negatives, rows) = functools.reduce(Span.merged, spans), summed(sizes)
        certain, sweep = certainty_reason(model), model.sweep if rows > _WORTH_A_HEAD_START else None
        line = None if certain else fit(model.dataset, model.number, seen, self.free_slope, sweep)
        if line is not None:
            value = line.slope if self.free_slope else line.intercept
            return Measurement(value, influence=partial(_influence, line, model.number))
        if positives and negatives:
            return Measurement(math.nan, certain or Message("reasons.no-overlap"))
        return Measurement(math.nan, one_class_reason(positives))


class Line(NamedTuple):
    """The log odds `intercept + slope * (logit - centre)`. `response` turns a row's score into its influence."""

    intercept: float
    slope: float
    centre: float = 0.0
    response: tuple[float, float] = (0.0, 0.0)


class Span(NamedTuple):
    """For each class, the lowest and highest probability strictly between 0 and 1."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    certain: bool

    def merged(self, other: "Span") -> "Span":
        low, high = map(min, self.low, other.low), map(max, self.high, other.high)
        return Span(tuple(low), tuple(high), self.certain or other.certain)


def span(probability: ByClass) -> Span:
    low = tuple(float(np.minimum.reduce(each, initial=1)) for each in probability)
    high = tuple(float(np.maximum.reduce(each, initial=0)) for each in probability)
    if min(low) > 0 and max(high) < 1:
        return Span(low, high, certain=False)
    positives, negatives = (each[(each > 0) & (each < 1)] for each in probability)
    return span((positives, negatives))._replace(certain=True)


def fit(dataset: Dataset, model: int, seen: Span, free_slope: bool, sweep: Sweep | None) -> Line | None:
    """The maximum-likelihood line, or None where there is none because the classes do not overlap."""
    overlap = seen.low[0] < seen.high[1] and seen.low[1] < seen.high[0]
    if not (overlap if free_slope else seen.low[0] <= seen.high[0] and seen.low[1] <= seen.high[1]):
        return None
    low, high = (math.log(p / (1 - p)) for p in (min(seen.low), max(seen.high)))
    centre = (low + high) / 2 if free_slope else 0.0
    start = Line(centre, 1.0, centre)
    if sweep is not None:
        # Passes over all the rows are dear; a fit to the sweep's groups leaves two or three of them.
        start = _newton(_grouped(sweep), 0, start, free_slope, (high - low) / 2) or start
    line = _newton(dataset, model, start, free_slope, (high - low) / 2)
    return None if line is None or (seen.certain and line.slope <= 0) else line


def _influence(line: Line, model: int, block: Block) -> ByClass:
    """Each row's score, times the fitted coefficient's row of the inverse information matrix."""
    logit, sign, _ = _regressors(model, block.rows)
    logit = logit - line.centre
    residual = _against(line, logit, sign)
    np.exp(np.minimum(-residual, _SURE, out=residual), out=residual)
    residual += 1
    logit *= line.response[1]
    logit += line.response[0]
    logit *= sign
    return block.split(np.divide(logit, residual, out=logit))


def _newton(dataset: Dataset, model: int, line: Line, free_slope: bool, extent: float) -> Line | None:
    """Newton's method within a trust region. `extent` is how far the logits lie from the centre."""

    def sums_at(candidate: Line) -> list[float]:
        sums: list[float] = summed(dataset.scan(partial(_derivatives, model, candidate, free_slope))).tolist()
        return sums

    def loss_at(candidate: Line) -> float:
        if candidate not in losses:
            losses[candidate] = sum(dataset.scan(partial(_loss, model, candidate)))
        return losses[candidate]

    losses: dict[Line, float] = {}
    sums, radius = sums_at(line), 4.0
    for _ in range(_MAX_STEPS):
        g0, h00, g1, h01, h11 = sums
        determinant = h00 * h11 - h01**2 if free_slope else h00
        if curved := determinant > 1e-13 * (h00 * h11 if free_slope else 0) and determinant > 1e-280:
            response = (-h01 / determinant, h00 / determinant) if free_slope else (1 / h00, 0.0)
            turn = response[0] * g0 + response[1] * g1 if free_slope else 0.0
            shift = (g0 - h01 * turn) / h00
            if abs(shift) + abs(turn) * extent < _TOLERANCE:
                return Line(line.intercept + shift, line.slope + turn, line.centre, response)
        else:
            # Where the likelihood has no curvature left, follow its gradient to the region's edge.
            shift, turn = 1e100 * g0, 1e100 * g1 / extent**2 if free_slope else 0.0
        scale = min(1.0, radius / (size := abs(shift) + abs(turn) * extent or 1.0))
        trial = Line(line.intercept + scale * shift, line.slope + scale * turn, line.centre)
        if (curved and scale * size <= _SAFE_STEP) or loss_at(trial) <= loss_at(line) * (1 + 1e-12):
            line, sums, radius = trial, sums_at(trial), max(radius, 4 * scale * size)
        else:
            radius = scale * size / 4
    return None


def _derivatives(model: int, line: Line, free_slope: bool, rows: Rows) -> Floats:
    """The log-likelihood's gradient and curvature by the intercept, then those that involve the slope."""
    logit, sign, weight = _regressors(model, rows)
    logit = logit - line.centre if line.centre else logit
    odds = _against(line, logit, sign)
    np.exp(np.minimum(odds, _SURE, out=odds), out=odds)
    hit = 1.0 / (odds + 1.0)
    miss = np.multiply(odds, hit, out=odds)
    if weight is not None:
        miss *= weight
    by_intercept = dot(miss, sign), dot(miss, hit)
    if not free_slope:
        return np.array([*by_intercept, 0.0, 0.0, 0.0])
    miss *= logit
    return np.array([*by_intercept, dot(miss, sign), dot(miss, hit), dot(miss * logit, hit)])


def _loss(model: int, line: Line, rows: Rows) -> float:
    """Minus the log-likelihood."""
    logit, sign, weight = _regressors(model, rows)
    losses = np.logaddexp(0, _against(line, logit - line.centre, sign))
    return float(losses.sum()) if weight is None else dot(losses, weight)


def _against(line: Line, centred_logit: Floats, sign: Floats) -> Floats:
    """The log odds that the line gives against each row's own class."""
    against = centred_logit * -line.slope
    against -= line.intercept
    against *= sign
    return against


def _regressors(model: int, rows: Rows) -> tuple[Floats, Floats, Floats | None]:
    """Each row's logit, its class as 1 or -1, and its weight. All three are 0 for a row that was given certainty."""
    if ("logits", model) not in rows.known:
        probability = np.asarray(rows.predictions[model], float)
        with np.errstate(divide="ignore"):
            logit = np.log(probability / (1.0 - probability))
        sign, weight = (rows.positive.view(np.int8) * 2 - 1).astype(float), rows.total_weight()
        if not (inside := np.isfinite(logit)).all():
            logit, sign = np.where(inside, logit, 0.0), sign * inside
            weight = inside * (1.0 if weight is None else weight)
        rows.known["logits", model] = logit, sign, weight
    found: tuple[Floats, Floats, Floats | None] = rows.known["logits", model]
    return found


def _grouped(sweep: Sweep) -> InMemory:
    assert sweep.expected is not None
    positives, negatives, expected = (np.diff(sums, prepend=0) for sums in (sweep.tp, sweep.fp, sweep.expected))
    mean = (expected / np.maximum(positives + negatives, 1e-300)).clip(
        sweep.threshold, np.append(1, sweep.threshold[:-1])
    )
    total_weight = np.concatenate([positives, negatives])
    rows = Rows(np.arange(len(total_weight)) < len(mean), (np.tile(mean, 2),), total_weight)
    return InMemory(rows[np.flatnonzero(total_weight > 0)])
