"""One variance for every design: the sum of squares of the rows' weighted influences, totalled by cluster.

A unit is a cluster, or without clusters a row. A paired difference subtracts two models' influences first.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, summed
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.engines.clusters import clusters_of

Influence = Callable[[Rows], Floats]
"""Gives each row's influence, in the order of `Rows.by_class`."""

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


class Influences:
    """The rows' influences on some metrics, and on those of the `wanted` differences that are between two of them."""

    def __init__(self, own: Mapping[Key, Influence], wanted: Iterable[Key] = ()) -> None:
        self._own = own
        self._pairs = [key for key in wanted if key.baseline is not None and own.keys() >= {*key.terms}]
        self.keys = [*own, *self._pairs]

    def __call__(self, rows: Rows) -> Iterator[Floats]:
        """In the order of `keys`, and one at a time, so that each is used while it is in the cache."""
        kept = {}
        for key, influence in self._own.items():
            found = influence(rows)
            if self._pairs:
                kept[key] = found
            yield found
        for pair in self._pairs:
            yield kept[pair.terms[0]] - kept[pair.terms[1]]


def influence_moments(dataset: Dataset, influences: Influences, clustered: bool) -> dict[Key, Moments]:
    if not influences.keys:
        return {}
    if clustered:
        sums = dataset.scan_clusters(partial(_of_rows_and_totals, influences), _of_clusters)
        return as_moments(influences.keys, *sums)
    return as_moments(influences.keys, summed(dataset.scan(partial(_of_rows, influences))))


def from_column(at: int, rows: Rows) -> Floats:
    """The `Influence` that the rows hold as a column."""
    return rows.influences[at][rows.by_class.at]


def powers(rows: Rows, influence: Floats) -> tuple[Floats, Floats]:
    """In each class of each group, the sum of the squares of the rows' weighted influences, and of their cubes."""
    at, _, runs = rows.by_class
    weighted = influence if rows.weight is None else influence * rows.weight.take(at)
    square = weighted * weighted
    if rows.count is not None:
        square *= rows.count.take(at)
    return runs.sum(square), runs.dot(square, weighted, spare=square)


def as_moments(keys: Sequence[Key], of_rows: Floats, of_clusters: Floats | None = None) -> dict[Key, Moments]:
    """From each key's `powers` and, if there are clusters, the same sums over those."""
    by_class = of_rows.reshape(len(keys), 2, 2, -1)
    units = by_class[:, :, 0] + by_class[:, :, 1] if of_clusters is None else of_clusters
    return dict(zip(keys, map(Moments._make, np.concatenate([units, by_class[:, 0]], axis=1)), strict=True))


@np.errstate(all="ignore")
def _of_rows(influences: Influences, rows: Rows) -> Floats:
    return np.array([powers(rows, influence) for influence in influences(rows)])


@np.errstate(all="ignore")
def _of_rows_and_totals(influences: Influences, rows: Rows) -> tuple[Floats, Floats]:
    classes, numbers = rows.by_class, clusters_of(rows).take(rows.by_class.at)
    found = ((powers(rows, each), np.bincount(numbers, classes.weigh(each))) for each in influences(rows))
    of_rows, totals = map(np.array, zip(*found, strict=True))
    return of_rows, totals


@np.errstate(all="ignore")
def _of_clusters(totals: Floats, groups: Groups) -> Floats:
    return np.array([(groups.sum(square := each * each), groups.dot(square, each)) for each in totals])
