"""The one logistic regression: of the truth on a constant and some columns, in all the groups of a dataset at once.

It takes the rows in the order of `Rows.by_class`. Each class of each group is then a run of rows, and the sign that a
class gives the log odds belongs to the run's coefficients.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, Mask, summed
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset
from fourfold.data.rows import ClassRows, Rows

SAFE_STEP = 1.5
"""A Newton step that moves no log odds further than this is sure to raise the likelihood, so that need not be checked.

Over a distance s the curvature grows at most by the factor exp(s), which keeps the promise up to s = 1.79 (Bach 2010).
"""
_MOST_STEPS = 100
_TOLERANCE = 1e-6
"""Newton's method squares its error with each step, so a last step of this size leaves about 1e-12."""
_RIDGE = 1e-14
"""The information's diagonal is raised by this share, so that it has an inverse even if the columns are dependent."""


class Regressors(NamedTuple):
    """The finite columns of a block beside the constant, in the order of `Rows.by_class`."""

    columns: Floats
    odds: Floats | None = None
    """The odds of each row's own class where all coefficients are 0. A row with infinite odds takes no part."""


Fits = Callable[[Rows], Sequence[Regressors]]
"""Gives a block's regressors for each of some fits, which share their passes over the rows."""


class Fit(NamedTuple):
    """The constant's coefficient comes first. The last two axes are the fits and the groups."""

    coefficients: Floats
    covariance: Floats
    """The inverse of the information matrix."""
    converged: Mask
    """Where the classes do not overlap, the coefficients grow without limit and the last ones are given."""


@np.errstate(all="ignore")
def fit_logistic(
    dataset: Dataset, fits: Fits, start: Floats, extents: Any = 1.0, wanted: Any = True, least_gain: float = 0.0
) -> Fit:
    """The maximum of the likelihood, by Newton's method within a trust region.

    Args:
        start: The coefficients to start from, with shape (coefficients, fits, groups).
        extents: For each coefficient, the largest absolute value in its column.
        wanted: Marks the groups in which each fit is wanted.
        least_gain: A fit also ends once a step would raise its log-likelihood by less than this.
    """

    def scan(work: Callable[..., Floats], at: Floats) -> tuple[Floats, Floats]:
        sums = summed(dataset.scan(partial(work, fits, _signed(at))))
        return sums[..., :groups], sums[..., groups:]

    coefficients, groups, radius = start, start.shape[-1], np.array(4.0)
    moving, known = np.ones(start.shape[1:], np.bool_), np.zeros(())
    for _ in range(_MOST_STEPS):
        positives, negatives = known = np.where(moving, scan(partial(_derivatives, moving), coefficients), known)
        gradient, covariance = positives[0] - negatives[0], _inverse(positives[1:] + negatives[1:])
        step = np.add.reduce(covariance * gradient, 1)
        size = np.add.reduce(abs(step) * extents)
        ended = size < _TOLERANCE
        if least_gain:
            ended |= np.add.reduce(step * gradient) < 2 * least_gain
        # A group that has ended stays where it is, so that its digits do not depend on how long the others take.
        if not np.count_nonzero(moving := wanted & ~ended):
            break
        if np.count_nonzero(long := moving & (size > SAFE_STEP)):
            step, size = step * np.where(long, np.minimum(radius / size, 1), 1), np.minimum(size, radius)
            before, after = (summed(scan(_loss, at)) for at in (coefficients, coefficients + step))
            moving = moving & (~long | (after <= before * (1 + 1e-12)))
            radius = np.where(long, np.where(moving, np.maximum(radius, 4 * size), size / 4), radius)
        coefficients = np.where(moving, coefficients + step, coefficients)
    last = coefficients + step * (radius / np.maximum(size, radius))
    return Fit(np.where(ended, last, coefficients), covariance, wanted & ended)


def _inverse(information: Floats) -> Floats:
    """The inverse of each information matrix. A coefficient that has no column gets a huge variance."""
    if len(information) == 2:
        (first, both), (_, second) = information
        ratio = both / (first := first * (1 + _RIDGE) + 1e-280)
        last = 1 / (second * (1 + _RIDGE) + 1e-280 - ratio * both)
        return np.array([[1 / first + ratio * ratio * last, both := -ratio * last], [both, last]])
    scale = np.sqrt(information.T.diagonal(0, -2, -1) + 1e-280)
    scales = scale[..., None] * scale[..., None, :]
    unit = np.where(np.eye(len(information), dtype=bool), 1 + _RIDGE, information.T / scales)
    inverted: Floats = (np.linalg.inv(unit) / scales).T
    return inverted


@np.errstate(all="ignore")
def influence(fits: Fits, number: int, coefficients: Floats, response: Floats, rows: Rows) -> Floats:
    """Each row's influence on a coefficient of one fit, given that coefficient's row of the covariance."""
    block = rows.known(fits, partial(fits, rows))[number]
    found = _combined(block, _signed(response), rows.by_class.groups)
    found /= _odds_plus_one(block, _signed(coefficients), rows.by_class.groups)
    return found


def _signed(coefficients: Floats) -> Floats:
    """For each run, the coefficients of the log odds of its own class."""
    return np.concatenate([coefficients, -coefficients], axis=-1)


def _combined(block: Regressors, signed: Floats, runs: Groups) -> Floats:
    total = runs.spread(signed[0])
    for place, column in enumerate(block.columns, 1):
        term = runs.spread(signed[place])
        total += np.multiply(term, column, out=term)
    return total


def _odds_plus_one(block: Regressors, signed: Floats, runs: Groups) -> Floats:
    """One over the chance of the class that each row does not have."""
    # A constant alone needs no exponential for each row.
    odds = _combined(block, signed, runs) if len(block.columns) else signed[0].copy()
    np.exp(odds if block.odds is None else np.minimum(np.maximum(odds, -700), 700), out=odds)
    odds = odds if len(block.columns) else runs.spread(odds)
    if block.odds is not None:
        odds *= block.odds
    odds += 1
    return odds


@np.errstate(over="ignore")
def _derivatives(moved: Mask, fits: Fits, signed: Floats, rows: Rows) -> Floats:
    """For each fit and run that has moved, the size of the log-likelihood's gradient, and below it the information."""
    found = np.zeros((len(signed) + 1, *signed.shape))
    for number, block in enumerate(rows.known(fits, partial(fits, rows))):
        if not (share := np.count_nonzero(moved[number]) / moved.shape[1]):
            continue
        block, classes = (block, rows.by_class) if share > 0.25 else _within(moved[number], block, rows.by_class)
        miss, sums = _odds_plus_one(block, signed[:, number], runs := classes.groups), found[:, :, number]
        curvature = 1 - np.reciprocal(miss, out=miss)
        curvature *= (miss := classes.weigh(miss))
        sums[0, 0], sums[1, 0] = runs.sum(miss), runs.sum(curvature)
        for place, column in enumerate(block.columns, 1):
            # A line's one column may use up the arrays, which keeps them in the cache.
            spare = len(block.columns) == 1
            sums[0, place] = runs.dot(column, miss, miss if spare else None)
            bent = np.multiply(column, curvature, out=curvature if spare else None)
            sums[1 + place, 0] = runs.sum(bent)
            sums[1 + place, 1 : place + 1] = runs.dot(block.columns[:place], bent, bent[None] if spare else None)
            sums[1 : 1 + place, place] = sums[1 + place, :place]
    return found


def _within(groups: Mask, block: Regressors, classes: ClassRows) -> tuple[Regressors, ClassRows]:
    """The rows of these groups alone. The other groups are left empty."""
    at = classes.spread(groups).nonzero()[0]
    odds, weights = (each if each is None else each[at] for each in (block.odds, classes.total_weight))
    return Regressors(block.columns[:, at], odds), ClassRows(classes.at[at], weights, classes.groups.among(at))


@np.errstate(divide="ignore")
def _loss(fits: Fits, signed: Floats, rows: Rows) -> Floats:
    """For each fit and run, minus the log-likelihood."""
    blocks, runs = zip(rows.known(fits, partial(fits, rows)), signed.swapaxes(0, 1), strict=True), rows.by_class.groups
    own = np.array([_combined(it, at, runs) + (0 if it.odds is None else np.log(it.odds)) for it, at in blocks])
    return rows.by_class.sum(np.log1p(np.exp(-abs(own))) - np.minimum(own, 0))
