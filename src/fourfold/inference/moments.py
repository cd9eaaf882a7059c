"""One variance for every design: the sum of squares of the rows' weighted influences, totalled by cluster.

A unit is a cluster, or without clusters a row. A paired difference subtracts two models' influences first.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, summed
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset
from fourfold.data.rows import BothClasses, ByClass, Rows

Influence = Callable[[Rows], ByClass]

NO_VARIANCE = 1e-100
"""A variance below this is none."""


class Moments(NamedTuple):
    """Sums of powers of the influences in each group."""

    square: Any
    cube: Any
    """Over the units."""
    of_positives: Any
    of_negatives: Any
    """The sum of squares over the rows of each class."""

    @property
    def of_rows(self) -> Any:
        """What `square` would be without clusters."""
        return self.of_positives + self.of_negatives

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.add, self, other))

    def enlarged(self, times: float) -> "Moments":
        """The moments as they would be with so many times the units, each with that much less influence."""
        return Moments(self.square / times, self.cube / times**2, self.of_positives / times, self.of_negatives / times)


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


def moments_of_rows(rows: Rows, sides: BothClasses, influence: ByClass) -> Moments:
    """With each row as a unit."""
    squares, cubes = [], []
    for side, values in zip(sides, influence, strict=True):
        weighted = values if rows.weight is None else values * rows.weight.take(side.at)
        counted = weighted if rows.count is None else weighted * rows.count.take(side.at)
        squares.append(side.groups.dot(counted, weighted))
        cubes.append(side.groups.dot(counted * weighted, weighted))
    return Moments(summed(squares), summed(cubes), *squares)


def add_up(blocks: Iterable[dict[Key, Moments]]) -> dict[Key, Moments]:
    return reduce(lambda sums, block: {key: each.plus(block[key]) for key, each in sums.items()}, blocks)


def influence_moments(
    dataset: Dataset, influences: dict[Key, Influence], pairs: list[Key], clustered: bool
) -> dict[Key, Moments]:
    """The moments of each metric that has an influence here, and of each difference between two of them."""
    if not influences:
        return {}
    found = add_up(dataset.scan(partial(_of_rows, influences, pairs)))
    if not clustered:
        return found
    blocks = dataset.scan_clusters(partial(_columns, influences), partial(_of_clusters, [*influences], pairs))
    squares, cubes = summed(blocks)
    return {key: found[key]._replace(square=squares[at], cube=cubes[at]) for at, key in enumerate(found)}


@np.errstate(all="ignore")
def _of_rows(influences: dict[Key, Influence], pairs: list[Key], rows: Rows) -> dict[Key, Moments]:
    found = {key: influence(rows) for key, influence in influences.items()}
    for pair in pairs:
        own, other = (found[key] for key in pair.terms)
        found[pair] = own[0] - other[0], own[1] - other[1]
    return {key: moments_of_rows(rows, rows.sides(), influence) for key, influence in found.items()}


@np.errstate(all="ignore")
def _columns(influences: dict[Key, Influence], rows: Rows) -> list[Floats]:
    sides, found = rows.sides(), (influence(rows) for influence in influences.values())
    return [rows.join(sides, (sides[0].weigh(values[0]), sides[1].weigh(values[1]))) for values in found]


@np.errstate(all="ignore")
def _of_clusters(keys: list[Key], pairs: list[Key], totals: Floats, groups: Groups) -> Any:
    differences = [np.subtract(*(totals[keys.index(term)] for term in pair.terms)) for pair in pairs]
    totals = np.array([*totals, *differences])
    return np.array([groups.dot(totals, totals), groups.dot(totals * totals, totals)])
