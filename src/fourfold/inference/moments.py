"""One variance for every design: the sum of squares of the rows' weighted influences, totalled by cluster.

A unit is a cluster, or without clusters a row. A paired difference subtracts two models' influences first.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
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


def influence_moments(
    dataset: Dataset, influences: Mapping[Key, Influence], keys: Sequence[Key], clustered: bool
) -> dict[Key, Moments]:
    """The moments of these metrics, which have an influence here, and of these differences between two of them."""
    if not keys:
        return {}
    columns = partial(each_influence, influences, keys)
    if clustered:
        return as_moments(keys, *dataset.scan_clusters(partial(_of_rows_and_totals, columns), _of_clusters))
    return as_moments(keys, summed(dataset.scan(partial(_of_rows, columns))))


def each_influence(influences: Mapping[Key, Influence], keys: Sequence[Key], rows: Rows) -> Iterator[Floats]:
    """One at a time, so that it is used while it is in the cache. A difference must come after its two terms."""
    kept: dict[Key, Any] = {term: None for key in keys if key.baseline is not None for term in key.terms}
    for key in keys:
        found = influences[key](rows) if key.baseline is None else kept[key.terms[0]] - kept[key.terms[1]]
        if key in kept:
            kept[key] = found
        yield found


def powers(rows: Rows, influence: Floats) -> tuple[Floats, Floats]:
    """In each class of each group, the sum of the squares of the rows' weighted influences, and of their cubes."""
    at, _, runs = rows.by_class
    weighted = influence if rows.weight is None else influence * rows.weight.take(at)
    square = weighted * weighted
    if rows.count is not None:
        square *= rows.count.take(at)
    return runs.sum(square), runs.dot(square, weighted)


def as_moments(keys: Sequence[Key], of_rows: Floats, of_clusters: Floats | None = None) -> dict[Key, Moments]:
    """From each key's `powers` and, if there are clusters, the same sums over those."""
    by_class = of_rows.reshape(len(keys), 2, 2, -1)
    units = by_class[:, :, 0] + by_class[:, :, 1] if of_clusters is None else of_clusters
    return dict(zip(keys, map(Moments._make, np.concatenate([units, by_class[:, 0]], axis=1)), strict=True))


@np.errstate(all="ignore")
def _of_rows(columns: Callable[[Rows], Iterator[Floats]], rows: Rows) -> Floats:
    return np.array([powers(rows, influence) for influence in columns(rows)])


@np.errstate(all="ignore")
def _of_rows_and_totals(columns: Callable[[Rows], Iterator[Floats]], rows: Rows) -> tuple[Floats, Floats]:
    classes, numbers = rows.by_class, clusters_of(rows).take(rows.by_class.at)
    found = ((powers(rows, each), np.bincount(numbers, classes.weigh(each))) for each in columns(rows))
    of_rows, totals = map(np.array, zip(*found, strict=True))
    return of_rows, totals


@np.errstate(all="ignore")
def _of_clusters(totals: Floats, groups: Groups) -> Floats:
    return np.array([(groups.sum(square := each * each), groups.dot(square, each)) for each in totals])
