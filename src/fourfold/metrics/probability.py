"""Metrics of probabilities. Most are a function of the weighted means of one or two terms that each row has."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from fourfold.core.arrays import Array, Floats, summed
from fourfold.data.rows import Rows
from fourfold.metrics.metric import Family, Lookalike, Measurement, Metric, one_class_reason, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.threshold import Ratio
from fourfold.wording import Message

ByClass = tuple[Array, Array]
Term = Callable[[ByClass], ByClass]
"""From the probabilities of the positive rows and of the negative rows to a number for each row."""

_NEAREST_TO_CERTAIN = 1e-6
"""An imagined row of the other class gets a probability at least this far from 0 and 1, so its loss is finite."""
_STEPS = 1j * np.eye(8)[..., None]


def log_losses(probability: ByClass, clip: float | None = None) -> ByClass:
    """Minus the natural log of the probability given to the true class (Good 1952)."""
    rest = 1.0 - probability[1]
    with np.errstate(divide="ignore"):
        # What rounding took from 1 - p is put back. That is as exact as `log1p`, which is several times slower.
        losses = -np.log(probability[0]), ((rest - 1.0) + probability[1]) - np.log(rest)
    if not clip:
        return losses
    # Clipping the losses is exact even where 1 - clip rounds to 1.
    least, most = -math.log1p(-clip), -math.log(clip)
    return losses[0].clip(least, most), losses[1].clip(least, most)


def squared_errors(probability: ByClass) -> ByClass:
    """The squared distance between probability and outcome (Brier 1950)."""
    return np.square(1.0 - probability[0]), np.square(probability[1])


def outcomes(probability: ByClass) -> ByClass:
    """The truth itself, as 1 or 0. Its mean is the prevalence."""
    return np.ones(probability[0].shape), np.zeros(probability[1].shape)


def probabilities(probability: ByClass) -> ByClass:
    """The probability itself. Its mean is the share of positives that the model expects."""
    return probability


def scaled_brier(brier: Any, prevalence: Any) -> Ratio:
    """The share of the Brier score of a constant prediction that the model removes (Steyerberg and others 2010)."""
    constant = prevalence * (1 - prevalence)
    return Ratio(constant - brier, constant)


def log_likelihood(log_loss: Floats, n: Floats, k: int = 0) -> Floats:
    return 0.0 - n * log_loss


def aic(log_loss: Floats, n: Floats, k: int) -> Floats:
    """The information criterion of Akaike (1974), for n rows and k parameters."""
    return 2 * k + 2 * n * log_loss


def bic(log_loss: Floats, n: Floats, k: int) -> Floats:
    """The information criterion of Schwarz (1978)."""
    return np.asarray(k * np.log(n) + 2 * n * log_loss)


def mean(term: Any) -> Ratio:
    """The formula of a metric that is simply the mean of one term."""
    return Ratio(term, 1.0)


@dataclass(frozen=True, kw_only=True)
class ProbabilityMetric(Metric):
    """A metric to which every block of rows, in any order, contributes a share."""

    family: Family = "probability"

    reads = "rows"

    def share(self, rows: Rows, model: int) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class OfMeans(ProbabilityMetric):
    """A formula of the weighted means of some terms. Its influence follows from the formula's gradient."""

    terms: tuple[Term, ...]
    formula: Callable[..., Any] = mean

    def share(self, rows: Rows, model: int) -> Floats:
        """For each class, the weighted sum of each term and last the total weight."""
        return np.array([*(_sum_of(rows, model, term) for term in self.terms), rows.by_class.total()])

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        sums, totals = sums_and_totals(shares)
        weight = totals[0] + totals[1]
        means = sums / weight
        value = self._of_means(means)
        why = reasons(~np.isfinite(value), _reason, *totals, np.add.reduce(means), model.certain_and_wrong)
        for group in why.nonzero()[0]:
            # Only a row that is certain and wrong makes the value infinite.
            value[group] = value[group] if why[group].code == "reasons.certain-and-wrong" else math.nan
        if model.row_weights is None:
            return Measurement(value, why)
        # The formula's derivative by each mean comes from a complex step.
        step = 1e-30 * np.maximum(abs(means) + (means == 0), 1e-200)
        slopes = self._of_means(means[:, None] + _STEPS[: len(means), : len(means)] * step).imag / step
        # Where one class is next to nothing, the moments would overflow.
        slopes = np.where(np.isfinite(value) & (np.add.reduce(abs(slopes)) < 1e50), slopes, np.nan)
        influence = partial(_influence, self.terms, model.number, means, slopes / weight)
        flipped = np.array([model.flipped[term] for term in self.terms]) / totals
        target = value + np.add.reduce(slopes[:, None] * (flipped[:, ::-1] - means[:, None]))
        optimism = None
        if self.low == -math.inf:
            # A skill score has no floor, and a negative that stands for many rows costs far more than a positive can.
            certain = np.array([term((np.ones(1), np.ones(1)))[1] for term in self.terms])
            heavier = np.maximum(model.row_weights[1] - model.row_weights[0], 0)
            optimism = np.add.reduce(slopes * (means - certain)) * heavier / weight
        return Measurement(value, why, influence, lookalike=Lookalike(target, np.ones(target.shape), optimism))

    def trivial(self, prevalence: float) -> float | None:
        """The value of always predicting the prevalence."""
        if self.better == "neither":
            return None
        terms = (term((np.array(prevalence), np.array(prevalence))) for term in self.terms)
        value = float(self._of_means([prevalence * each[0] + (1 - prevalence) * each[1] for each in terms]))
        return 0.0 if self.low < 0 and abs(value) < 1e-12 else value  # A skill score of 0, but for rounding.

    def _of_means(self, means: Any) -> Any:
        return self.formula(*means, **dict(self.arguments)).value


@dataclass(frozen=True)
class LogLoss(OfMeans):
    """Its one keyword, `clip`, belongs to the rows' losses and not to their mean."""

    def bound(self, **arguments: Any) -> Self:
        return replace(self, terms=(partial(log_losses, **arguments),))


@dataclass(frozen=True)
class OfLikelihood(OfMeans):
    """A formula of the log loss, the number of rows and the number of fitted parameters. Weights are frequencies."""

    _: KW_ONLY
    option: str | None = "k"
    smooth: bool = False
    resampled: bool = False

    describes_fit = True

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        (loss,), totals = sums_and_totals(shares)
        weight = totals[0] + totals[1]
        value = self.formula(loss / weight, weight * model.weight_unit, **dict(self.arguments))
        return Measurement(value, reasons(model.certain_and_wrong > 0, certainty_reason, model.certain_and_wrong))

    def trivial(self, prevalence: float) -> None:
        return None


def sums_and_totals(shares: list[Any]) -> tuple[Floats, Floats]:
    """From the shares of an `OfMeans`, the sum of each term and the total weight of each class."""
    sums = summed(shares)
    groups = sums.shape[-1] // 2
    return sums[:-1, ..., :groups] + sums[:-1, ..., groups:], np.array([sums[-1, ..., :groups], sums[-1, ..., groups:]])


def terms_of(rows: Rows, model: int, term: Term) -> Floats:
    """A term of a model's probabilities, which it gets as 64-bit floats. Several metrics may share it."""
    return rows.known((term, model), lambda: np.concatenate(term(rows.split(np.asarray(rows.scores(model), float)))))


@np.errstate(invalid="ignore")  # A resample gives no weight to some rows whose loss is infinite.
def _sum_of(rows: Rows, model: int, term: Term) -> Floats:
    return rows.by_class.sum(terms_of(rows, model, term))


def flipped_sums(term: Term, rows: Rows, model: int) -> Floats:
    """A term's weighted sum over each class were it the other, with shape (2, groups)."""
    near = _NEAREST_TO_CERTAIN
    clipped = rows.known(("clipped", model), lambda: np.asarray(rows.scores(model), float).clip(near, 1 - near))
    return rows.by_class.sum(np.concatenate(term(rows.split(clipped)[::-1])[::-1])).reshape(2, -1)


def certain_and_wrong(rows: Rows, model: int) -> Floats:
    """In each group, how many rows were given the probability 0 for their true class."""
    at = (rows.predictions[model] == ~rows.positive).nonzero()[0]
    if not len(at):
        return np.zeros(len(rows.groups))
    return rows.groups.among(at).sum(np.ones(len(at)) if rows.count is None else rows.count[at])


def certainty_reason(rows: float) -> Message:
    return Message("reasons.certain-and-wrong", rows=int(rows))


def _reason(positives: float, negatives: float, means: float, certain: float) -> Message:
    if not ((positives and negatives) or math.isinf(means)):
        return one_class_reason(positives)
    return certainty_reason(certain) if certain else Message("reasons.out-of-range")


def _influence(terms: tuple[Term, ...], model: int, means: Floats, slopes: Floats, rows: Rows) -> Floats:
    def through(term: Term, mean: Floats, slope: Floats) -> Floats:
        found: Floats = terms_of(rows, model, term) - rows.by_class.spread(mean)
        found *= rows.by_class.spread(slope)
        return found

    return functools.reduce(operator.iadd, map(through, terms, means, slopes))
