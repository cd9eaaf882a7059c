"""Metrics of probabilities. Most are a function of the weighted means of one or two terms that each row has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from fourfold.core.arrays import Array, Floats, summed
from fourfold.data.rows import ByClass, Rows
from fourfold.metrics.metric import Family, Lookalike, Measurement, Metric, one_class_reason, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.threshold import Ratio
from fourfold.wording import Message

Term = Callable[[ByClass], ByClass]
"""From the probabilities of the positive rows and of the negative rows to a number for each row."""

_NEAREST_TO_CERTAIN = 1e-6
"""An imagined row of the other class gets a probability at least this far from 0 and 1, so its loss is finite."""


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
        """The weighted sum of each term, and last the total weight of each class."""
        positives, negatives = rows.sides()
        terms = (terms_of(rows, model, term) for term in self.terms)
        with np.errstate(invalid="ignore"):  # A resample gives no weight to some rows whose loss is infinite.
            sums = [positives.sum(each[0]) + negatives.sum(each[1]) for each in terms]
        return np.array([*sums, positives.total(), negatives.total()])

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        *sums, positives, negatives = summed(shares)
        weight = positives + negatives
        means = [each / weight for each in sums]
        value = self._of_means(means)
        why = reasons(~np.isfinite(value), _reason, positives, negatives, summed(means), model.certain_and_wrong)
        for group in why.nonzero()[0]:
            # Only a row that is certain and wrong makes the value infinite.
            value[group] = value[group] if why[group].code == "reasons.certain-and-wrong" else math.nan
        if model.row_weights is None:
            return Measurement(value, why)
        slopes = np.array(self._slopes(means))
        # Where one class is next to nothing, the moments would overflow.
        usable = np.isfinite(value) & (np.add.reduce(abs(slopes)) < 1e50)
        centres, slopes = np.where(usable, means, np.nan), np.where(usable, slopes / weight, np.nan)
        influence = partial(_influence, self.terms, model.number, centres, slopes)
        flipped = np.array([model.flipped[term] for term in self.terms]) / np.array([negatives, positives])
        target = value + np.add.reduce(slopes[:, None] * (flipped - centres[:, None])) * weight
        optimism = None
        if self.low == -math.inf:
            # A skill score has no floor, and a negative that stands for many rows costs far more than a positive can.
            certain = np.array([term((np.ones(1), np.ones(1)))[1] for term in self.terms])
            heavier = np.maximum(model.row_weights[1] - model.row_weights[0], 0)
            optimism = np.add.reduce(slopes * (centres - certain)) * heavier
        return Measurement(value, why, influence, lookalike=Lookalike(target, np.ones(target.shape), optimism))

    def trivial(self, prevalence: float) -> float | None:
        """The value of always predicting the prevalence."""
        if self.better == "neither":
            return None
        terms = (term((np.array(prevalence), np.array(prevalence))) for term in self.terms)
        value = float(self._of_means([prevalence * each[0] + (1 - prevalence) * each[1] for each in terms]))
        return 0.0 if self.low < 0 and abs(value) < 1e-12 else value  # A skill score of 0, but for rounding.

    def _slopes(self, means: list[Floats]) -> list[Floats]:
        """The formula's derivative by each mean, from a complex step."""
        slopes = []
        for place, at in enumerate(means):
            step = 1e-30 * np.maximum(abs(at) + (at == 0), 1e-200)
            moved = self._of_means([*means[:place], at + 1j * step, *means[place + 1 :]])
            slopes.append(moved.imag / step)
        return slopes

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
        loss, positives, negatives = summed(shares)
        weight = positives + negatives
        value = self.formula(loss / weight, weight * model.weight_unit, **dict(self.arguments))
        return Measurement(value, reasons(model.certain_and_wrong > 0, certainty_reason, model.certain_and_wrong))

    def trivial(self, prevalence: float) -> None:
        return None


def terms_of(rows: Rows, model: int, term: Term) -> ByClass:
    """A term of a model's probabilities, which it gets as 64-bit floats. Several metrics may share it."""
    positives, negatives = rows.scores(model)
    return rows.known((term, model), lambda: term((np.asarray(positives, float), np.asarray(negatives, float))))


def flipped_sums(rows: Rows, model: int, terms: Sequence[Term]) -> Floats:
    """Each term's weighted sum over the negatives were they positives, and the reverse: shape (terms, 2, groups)."""
    if not terms:
        return np.empty(0)
    (positives, negatives), near = rows.sides(), _NEAREST_TO_CERTAIN
    of_positives, of_negatives = (np.asarray(each, float).clip(near, 1 - near) for each in rows.scores(model))
    flipped = (term((of_negatives, of_positives)) for term in terms)
    return np.array([(negatives.sum(each[0]), positives.sum(each[1])) for each in flipped])


def certain_and_wrong(rows: Rows, model: int) -> Floats:
    """In each group, how many rows were given the probability 0 for their true class."""
    at = (rows.predictions[model] == ~rows.positive).nonzero()[0]
    return rows.groups.among(at).sum(np.ones(len(at)) if rows.count is None else rows.count[at])


def certainty_reason(rows: float) -> Message:
    return Message("reasons.certain-and-wrong", rows=int(rows))


def _reason(positives: float, negatives: float, means: float, certain: float) -> Message:
    if not ((positives and negatives) or math.isinf(means)):
        return one_class_reason(positives)
    return certainty_reason(certain) if certain else Message("reasons.out-of-range")


def _influence(terms: tuple[Term, ...], model: int, means: Floats, slopes: Floats, rows: Rows) -> ByClass:
    def of_class(place: int) -> Array:
        spread, found = rows.sides()[place].groups.spread, (terms_of(rows, model, term)[place] for term in terms)
        parts = zip(found, means, slopes, strict=True)
        influence: Array = summed((values - spread(centre)) * spread(slope) for values, centre, slope in parts)
        return influence

    return of_class(0), of_class(1)
