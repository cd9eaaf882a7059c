"""Maps from a model's probabilities or scores to better probabilities, and how each is fitted and cross-fitted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import isotonic_regression

from fourfold.core.arrays import Floats, Index
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory, dense_numbers
from fourfold.metrics import calibration
from fourfold.metrics.spline import row_weights

FOLDS = 10


class LogisticMap(NamedTuple):
    """A straight line in the log odds (Cox 1958). Probabilities are first clipped to `limits`."""

    intercept: float = 0.0
    slope: float = 1.0
    limits: tuple[float, float] = (0.0, 1.0)

    def __call__(self, prob: Floats) -> Floats:
        if self == UNCHANGED:
            return prob.copy()
        mapped: Floats = special.expit(self.intercept + self.slope * special.logit(prob.clip(*self.limits)))
        return mapped


class PlattMap(NamedTuple):
    """Log odds that are a straight line in a raw score (Platt 1999), fitted by plain maximum likelihood."""

    intercept: float
    slope: float

    def __call__(self, score: Floats) -> Floats:
        mapped: Floats = special.expit(self.intercept + self.slope * score)
        return mapped


class IsotonicMap(NamedTuple):
    """Straight lines between points, and level beyond the first and the last."""

    prob: tuple[float, ...]
    mapped: tuple[float, ...]

    def __call__(self, prob: Floats) -> Floats:
        # With a single point, np.interp would give a number even for NaN.
        return np.where(np.isnan(prob), np.nan, np.interp(prob, self.prob, self.mapped))


Map = LogisticMap | PlattMap | IsotonicMap
UNCHANGED = LogisticMap()

Fitter = Callable[[Rows], Map | None]
"""From the rows of one model, by rising probability, to a map. None if these rows do not determine one."""


def fitter(method: str, prob: Floats, is_score: bool = False) -> Fitter:
    """`prob` holds every row's probability. Only the limits are taken from it, and they do not depend on the truth."""
    if method == "isotonic":
        return _isotonic
    return _platt if is_score else partial(_logistic, method == "logistic", _limits(prob))


def negated(found: Map) -> Map:
    """The map of a score, for minus that score."""
    if isinstance(found, IsotonicMap):
        return IsotonicMap(tuple(0 - score for score in found.prob[::-1]), found.mapped[::-1])
    return PlattMap(found.intercept, -found.slope)


def _limits(prob: Floats) -> tuple[float, float]:
    """A 0 or a 1 has no log odds, so it counts as halfway to the nearest probability that the model gave."""
    inside = prob[(prob > 0) & (prob < 1)]
    low = max(inside.min(initial=0.5) / 2, 1e-300) if prob.min() == 0 else 0.0
    high = min((1 + inside.max(initial=0.5)) / 2, 1 - 2**-53) if prob.max() == 1 else 1.0
    return float(low), float(high)


def _logistic(free_slope: bool, limits: tuple[float, float], rows: Rows) -> LogisticMap | None:
    prob = rows.predictions[0].clip(*limits)
    line = calibration.fit_line(InMemory(Rows(rows.positive, (prob,), rows.weight, rows.count)), 0, free_slope)
    return line and LogisticMap(*line, limits)


def _platt(rows: Rows) -> PlattMap | None:
    """The scores are taken for log odds, once they are scaled to where those lose no digits."""
    score = rows.predictions[0]
    centre, scale = float(score[len(score) // 2]), float(score[-1] - score[0]) or 1.0
    line = _logistic(True, (0, 1), replace(rows, predictions=(special.expit((score - centre) / scale),)))
    return line and PlattMap(line.intercept - line.slope * centre / scale, line.slope / scale)


def _isotonic(rows: Rows) -> IsotonicMap | None:
    """The rising function nearest to the truth, by pooling adjacent violators (Ayer and others 1955)."""
    if rows.positive.all() or not rows.positive.any():
        return None
    prob, weight = rows.predictions[0], row_weights(rows)
    starts = np.flatnonzero(np.diff(prob, prepend=-np.inf))
    sums = np.add.reduceat(weight * [rows.positive, ~rows.positive], starts, axis=1)
    starts, sums = _pooled(starts, sums)
    # An end step with one class only would promise certainty, and one new row could then have an infinite log loss.
    # Such a step gets half a typical row of the class that it lacks.
    for side, chosen, end in ((0, rows.positive, 0), (1, ~rows.positive, -1)):
        typical = 1.0 if rows.weight is None else np.average(rows.weight[chosen], weights=weight[chosen])
        sums[side, end] = sums[side, end] or typical / 2
    starts, sums = _pooled(starts, sums)
    ends = np.column_stack([prob[starts], prob[np.append(starts[1:], len(prob)) - 1]]).ravel()
    points, first = np.unique(ends, return_index=True)
    return IsotonicMap(tuple(points.tolist()), tuple((sums[0] / sums.sum(axis=0))[first // 2].tolist()))


def _pooled(starts: Index, sums: Floats) -> tuple[Index, Floats]:
    """Join neighbouring groups until their shares of positives rise. `sums` has a row for each class."""
    weight = sums.sum(axis=0)
    steps = isotonic_regression(sums[0] / weight, weights=weight).blocks[:-1]
    return starts[steps], np.add.reduceat(sums, steps, axis=1)


class Folds(NamedTuple):
    """The rows of one model by rising probability, and the fold of each."""

    rows: Rows
    fold: Index

    def cross_fitted(self, fit: Fitter) -> Floats | None:
        """Each row as it is mapped by a fit to the other folds. None if some fold's others determine no map."""
        mapped = np.empty(len(self.rows))
        for fold in np.unique(self.fold):
            held_out = self.fold == fold
            if held_out.all() or (found := fit(self.rows[np.flatnonzero(~held_out)])) is None:
                return None
            mapped[held_out] = found(self.rows.predictions[0][held_out])
        return mapped


def split(rows: Rows, seed: int) -> Folds:
    """Deal the rows, or whole clusters, into folds at random.

    The folds are not stratified. Were each given the same share of positives as the others, a map would know its
    held-out rows' share in advance, and would look better than it is.
    """
    rng, prob = np.random.default_rng(seed), rows.predictions[0].astype(np.float64)
    keys = [key for key in (rows.weight, rows.positive, prob) if key is not None]
    order = np.lexsort(keys)
    rows = Rows(rows.positive, (prob,), rows.weight, rows.count, rows.cluster)[order]
    if rows.cluster is not None:
        # Clusters are numbered in the order of their lowest probabilities, so that their names do not matter.
        cluster = dense_numbers(rows.cluster)
        return Folds(replace(rows, cluster=cluster), rng.permutation(cluster.max() + 1)[cluster] % FOLDS)

    # Equal rows are counted, and each of them is dealt on its own, so that counts and repeated rows give one result.
    changes = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    starts = np.flatnonzero(np.append(True, changes))
    count = np.add.reduceat(np.ones(len(rows)) if rows.count is None else rows.count, starts)
    single, repeated = np.flatnonzero(count == 1), np.flatnonzero(count > 1)
    dealt = rng.multinomial(count[repeated].astype(np.int64), np.full(FOLDS, 1 / FOLDS))
    group, fold = dealt.nonzero()
    origin, counts = np.append(single, repeated[group]), np.append(np.ones(len(single)), dealt[group, fold])
    folds, rising = np.append(rng.permutation(len(single)) % FOLDS, fold), np.argsort(origin, kind="stable")
    kept = rows[starts[origin[rising]]]
    return Folds(replace(kept, count=counts[rising].astype(np.float64) if len(repeated) else None), folds[rising])
