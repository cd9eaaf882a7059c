"""One variance for every design: the sum of squares of the rows' weighted influences, totalled by cluster.

A unit is a cluster, or without clusters a row. A paired difference subtracts two models' influences first.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, dot
from fourfold.data.dataset import Dataset
from fourfold.data.rows import BothClasses, ByClass, Rows

Influence = Callable[[Rows], ByClass]

NO_VARIANCE = 1e-100
"""A variance below this is none."""


class Moments(NamedTuple):
    """Sums over the units of the second, third and fourth powers of their influences."""

    square: float
    cube: float
    fourth: float
    positive_square: float = 0.0
    """Without clusters, the part of `square` that comes from positive rows."""

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.add, self, other))

    def enlarged(self, times: float) -> "Moments":
        """The moments as they would be with so many times the units, each with that much less influence."""
        return Moments(self.square / times, self.cube / times**2, self.fourth / times**3, self.positive_square / times)


class Key(NamedTuple):
    """A metric of a model, or its difference from that of a baseline."""

    metric: str
    model: int
    baseline: int | None = None

    @property
    def terms(self) -> tuple["Key", "Key"]:
        """Of a difference, the model's own key and the baseline's."""
        assert self.baseline is not None
        return Key(self.metric, self.model), Key(self.metric, self.baseline)


def powers(influence: Floats, count: Floats | None = None) -> Moments:
    """The moments of units with these influences, each occurring `count` times."""
    square = influence * influence
    if count is None:
        return Moments(dot(influence, influence), dot(square, influence), dot(square, square))
    counted = square * count
    return Moments(dot(square, count), dot(counted, influence), dot(counted, square))


def moments_of_rows(rows: Rows, sides: BothClasses, influence: ByClass, as_plain: Floats | None = None) -> Moments:
    """With `as_plain`, the mean weight of a row of each class, they are those of a sample whose rows all weigh that."""
    sums = []
    for place, (side, values) in enumerate(zip(sides, influence, strict=True)):
        if as_plain is not None:
            sums.append(powers(values * as_plain[place], side.weigh(np.ones(len(values))) / as_plain[place]))
        else:
            weighted = values if rows.weight is None else values * rows.weight.take(side.at)
            sums.append(powers(weighted, None if rows.count is None else rows.count.take(side.at)))
    one, other = sums
    return Moments(one.square + other.square, one.cube + other.cube, one.fourth + other.fourth, one.square)


def add_up(blocks: Iterable[dict[Key, Moments]]) -> dict[Key, Moments]:
    return reduce(lambda sums, block: {key: each.plus(block[key]) for key, each in sums.items()}, blocks)


def influence_moments(
    dataset: Dataset,
    influences: dict[Key, Influence],
    pairs: list[Key],
    clustered: bool,
    as_plain: Floats | None = None,
) -> dict[Key, Moments]:
    """The moments of each metric that has an influence here, and of each difference between two of them."""
    if not influences:
        return {}
    if clustered:
        return add_up(dataset.scan_clusters(partial(_columns, influences), partial(_of_clusters, [*influences], pairs)))
    return add_up(dataset.scan(partial(_of_rows, influences, pairs, as_plain)))


def _of_rows(
    influences: dict[Key, Influence], pairs: list[Key], as_plain: Floats | None, rows: Rows
) -> dict[Key, Moments]:
    found = {key: influence(rows) for key, influence in influences.items()}
    for pair in pairs:
        own, other = (found[key] for key in pair.terms)
        found[pair] = own[0] - other[0], own[1] - other[1]
    return {key: moments_of_rows(rows, rows.sides(), influence, as_plain) for key, influence in found.items()}


def _columns(influences: dict[Key, Influence], rows: Rows) -> list[Floats]:
    sides, found = rows.sides(), (influence(rows) for influence in influences.values())
    return [rows.join(sides, (sides[0].weigh(values[0]), sides[1].weigh(values[1]))) for values in found]


def _of_clusters(keys: list[Key], pairs: list[Key], totals: Floats, _: object) -> dict[Key, Moments]:
    found = dict(zip(keys, totals, strict=True))
    for pair in pairs:
        found[pair] = np.subtract(*(found[key] for key in pair.terms))
    return {key: powers(influence) for key, influence in found.items()}
