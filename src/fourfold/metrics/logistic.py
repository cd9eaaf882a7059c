"""The one logistic regression: of the truth on a constant and some columns, in all the groups of a dataset at once."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, Index, Mask, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows

_MOST_STEPS = 100
_SURE = 700.0
"""Log odds are cut off here, just short of where their exponential overflows."""
_SAFE_STEP = 1.5
"""A Newton step that moves no log odds further than this is sure to raise the likelihood, so that need not be checked.

Over a distance s the curvature grows at most by the factor exp(s), which keeps the promise up to s = 1.79 (Bach 2010).
"""
_TOLERANCE = 1e-6
"""Newton's method squares its error with each step, so a last step of this size leaves about 1e-12."""
_RIDGE = 1e-14
"""The information's diagonal is raised by this share, so that it has an inverse even if the columns are dependent."""


class Regressors(NamedTuple):
    """The columns of a block, beside the constant. They are finite, also in the rows that take no part."""

    columns: Sequence[Floats]
    offset: Floats | None = None
    """A part of the log odds that has no coefficient."""
    included: Mask | None = None
    """The rows that take part, if not all do."""


class Fit(NamedTuple):
    """The constant's coefficient comes first, and groups are the last axis."""

    coefficients: Floats
    information: Floats
    converged: Mask
    """Where the classes do not overlap, the coefficients grow without limit and the last ones are given."""


def fit_logistic(
    dataset: Dataset,
    regressors: Callable[[Rows], Regressors],
    start: Floats,
    extents: Floats | float = 1.0,
    wanted: Mask | None = None,
    least_gain: Floats | float = 0.0,
) -> Fit:
    """The maximum of the likelihood, by Newton's method within a trust region.

    Args:
        start: The coefficients to start from, with shape (coefficients, groups).
        extents: For each coefficient, the largest absolute value in its column.
        wanted: The groups to fit, if not all.
        least_gain: A fit also ends once a step would raise its log-likelihood by less than this.
    """

    def scan(work: Callable[..., Floats], at: Floats) -> Floats:
        sums: Floats = summed(dataset.scan(partial(work, regressors, at)))
        return sums

    active = np.ones(dataset.groups, np.bool_) if wanted is None else wanted
    converged, radius = np.zeros(dataset.groups, np.bool_), np.full(dataset.groups, 4.0)
    coefficients, sums = start, scan(_derivatives, start)
    for _ in range(_MOST_STEPS):
        step = np.add.reduce(inverse(sums[1:]) * sums[0], 1)
        size = np.add.reduce(abs(step) * extents)
        ended = active & ((size < _TOLERANCE) | (np.add.reduce(step * sums[0]) < 2 * least_gain))
        scale = radius / np.maximum(size, radius)
        trial, size = coefficients + step * scale, size * scale
        coefficients, converged, active = np.where(ended, trial, coefficients), converged | ended, active ^ ended
        if not active.any():
            break
        taken = active
        if (active & (size > _SAFE_STEP)).any():
            taken = active & ((size <= _SAFE_STEP) | (scan(_loss, trial) <= scan(_loss, coefficients) * (1 + 1e-12)))
        radius = np.where(taken, np.maximum(radius, 4 * size), np.where(active, size / 4, radius))
        coefficients = np.where(taken, trial, coefficients)
        sums = np.where(taken, scan(_derivatives, coefficients), sums)
    return Fit(coefficients, sums[1:], converged)


def inverse(information: Floats) -> Floats:
    """The inverse of each group's information matrix."""
    if len(information) == 1:
        return 1 / (information + 1e-280)
    scale = np.sqrt(information.diagonal() + 1e-280)
    scales = scale[:, :, None] * scale[:, None]
    unit = information.T / scales
    unit.reshape(len(unit), -1)[:, :: len(information) + 1] = 1 + _RIDGE
    inverted: Floats = (np.linalg.inv(unit) / scales).T
    return inverted


def influence(regressors: Callable[[Rows], Regressors], coefficients: Floats, response: Floats, rows: Rows) -> Floats:
    """Each row's influence on a coefficient, given that coefficient's row of the inverse information matrix."""
    columns, odds = _odds_against(regressors, coefficients, rows)
    odds /= odds + 1
    odds *= _combined(columns, response, rows)
    return odds


def _derivatives(regressors: Callable[[Rows], Regressors], coefficients: Floats, rows: Rows) -> Floats:
    """The gradient of the log-likelihood, and below it the information matrix."""
    columns, odds = _odds_against(regressors, coefficients, rows)
    hit = odds + 1.0
    miss = np.divide(odds, hit, out=odds)
    if (weight := rows.total_weight()) is not None:
        miss *= weight
    curvature = np.divide(miss, hit, out=hit)
    sums = np.empty((len(columns) + 1, *coefficients.shape))
    sums[0] = rows.groups.dot(columns, miss)
    for place, column in enumerate(columns):
        sums[1 + place, place:] = sums[1 + place :, place] = rows.groups.dot(columns[place:], curvature * column)
    return sums


def _loss(regressors: Callable[[Rows], Regressors], coefficients: Floats, rows: Rows) -> Floats:
    """Minus the log-likelihood."""
    columns, offset = rows.known(regressors, lambda: _signed(regressors(rows), rows))
    against = _log_odds_against(columns, offset, coefficients, rows)
    losses, weight = (np.maximum(against, 0) + np.log1p(np.exp(-abs(against)))) * abs(columns[0]), rows.total_weight()
    return rows.groups.sum(losses if weight is None else losses * weight)


def _odds_against(regressors: Callable[[Rows], Regressors], coefficients: Floats, rows: Rows) -> tuple[Floats, Floats]:
    """The signed columns, and the odds against each row's own class."""
    columns, offset = rows.known(regressors, lambda: _signed(regressors(rows), rows))
    if len(columns) == 1 and offset is not None and rows.offsets is not None:
        # Beside a constant alone, the rows' exponentials are the same in every pass over a block of groups.
        odds, places, largest = rows.known((regressors, "odds"), partial(_odds_of_offset, offset, rows))
        if largest + abs(coefficients).max() < _SURE:
            return columns, odds * np.exp([coefficients[0], -coefficients[0]]).take(places)
    against = _log_odds_against(columns, offset, coefficients, rows)
    return columns, np.exp(np.minimum(against, _SURE, out=against), out=against)


def _odds_of_offset(offset: Floats, rows: Rows) -> tuple[Floats, Index, float]:
    places = rows.groups.numbers + len(rows.groups) * rows.positive
    return np.exp(np.minimum(-offset, _SURE)), places, max(offset.max(), -offset.min())


def _log_odds_against(columns: Floats, offset: Floats | None, coefficients: Floats, rows: Rows) -> Floats:
    against = _combined(columns, -coefficients, rows)
    return against if offset is None else np.subtract(against, offset, out=against)


def _signed(found: Regressors, rows: Rows) -> tuple[Floats, Floats | None]:
    """The constant and the columns, and the offset: times 1 for a positive, -1 for a negative, 0 for a row left out."""
    sign = rows.positive.view(np.int8) * 2 - 1
    columns = np.empty((1 + len(found.columns), len(rows)))
    columns[0] = sign if found.included is None else sign * found.included
    for place, column in enumerate(found.columns, 1):
        np.multiply(column, columns[0], out=columns[place])
    return columns, None if found.offset is None else found.offset * columns[0]


def _combined(columns: Floats, coefficients: Floats, rows: Rows) -> Floats:
    total: Floats = columns[0] * rows.groups.spread(coefficients[0])
    for place in range(1, len(columns)):
        total += columns[place] * rows.groups.spread(coefficients[place])
    return total
