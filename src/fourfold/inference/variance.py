"""What the design does to a variance: the first rule of every interval.

An interval starts from the method for independent rows. Clusters multiply that variance by a design effect of at least
1, and Student's t on Kish's effective number of clusters takes the place of z (Korn and Graubard 1998). So a design
that changes nothing changes no interval.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference.cell_sums import CellSums
from fourfold.inference.moments import Moments


class DesignEffect(NamedTuple):
    """How a design differs from plain rows for one estimate."""

    factor: Any = 1.0
    """The variance, over what it would be if the rows were independent."""
    df: Any = math.inf
    """The degrees of freedom for the noise that unequal weights and clusters add to the estimated variance."""
    units: Any = math.inf
    """The effective number of clusters, or without clusters of rows."""


PLAIN = DesignEffect()


@np.errstate(all="ignore")
def design_effect(moments: Moments, classes: CellSums) -> DesignEffect:
    """A class counts towards the effective number of clusters by its share of the variance."""
    parts = np.array([moments.of_positives, moments.of_negatives])
    parts = np.where(moments.of_rows > 0, parts, classes.rows > 0)
    shares = parts / parts.sum(axis=0)
    per_weight = np.where(shares > 0, shares / classes.total_weight, 0)
    units = 1 / classes.square(per_weight)
    weighted_rows = 1 / (per_weight**2 * classes.row_square).sum(axis=0)
    rows = 1 / np.where(shares > 0, shares**2 / classes.rows, 0).sum(axis=0)
    # A variance estimated from J units is too small by (J - 1)/J. A single unit leaves no degrees of freedom at all.
    spare_units, spare_weighted, spare_rows = (np.maximum(each - 1, 1e-2) for each in (units, weighted_rows, rows))
    factor = moments.square / moments.of_rows * (units / spare_units) / (weighted_rows / spare_weighted)
    added = 1 / spare_units - 1 / spare_rows
    return DesignEffect(np.fmax(factor, 1), np.where(added > 1e-9 / spare_rows, 1 / added, np.inf)[()], units)


def standard_error(moments: Moments, classes: CellSums, effect: DesignEffect) -> tuple[Any, Any]:
    """The standard error and its degrees of freedom. For plain rows they are those of a t test."""
    rows = sum(classes.rows)
    return np.sqrt(moments.of_rows * effect.factor * rows / (rows - 1)), 1 / (1 / effect.df + 1 / (rows - 1))


def delong_error(moments: Moments, classes: CellSums, effect: DesignEffect) -> tuple[Any, Any]:
    """The same for an AUC. For plain rows it is DeLong's as published, with the normal distribution."""
    positives, negatives = classes.rows
    variance = moments.of_positives * positives / (positives - 1) + moments.of_negatives * negatives / (negatives - 1)
    return np.sqrt(variance * effect.factor), effect.df
