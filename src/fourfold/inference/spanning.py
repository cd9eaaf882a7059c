"""The covariance between the estimates of groups that share clusters, as weeks share their customers.

It is the sum over the clusters of the product of a cluster's influences on the two estimates. Batches of groups are
measured apart, so each leaves its clusters' influences with the engine, as rows that have the cluster's key, its groups
and a column for each metric. The engine brings each cluster's rows together, and only the matrices come back.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Floats, Index
from fourfold.core.groups import Groups
from fourfold.core.threads import blocks
from fourfold.data.dataset import Dataset
from fourfold.data.ids import hashed_share
from fourfold.data.rows import ROW, ColumnKey, Rows
from fourfold.engines.clusters import clusters_of
from fourfold.engines.memory import dense_numbers, first_equal
from fourfold.inference.moments import Influences, Key
from fourfold.inference.study import SufficientStatistics

_MOST_ROWS, _FEWEST_CLUSTERS = 2_000_000, 2_000
"""Beyond so many rows the covariance comes from a share of the clusters, but from no fewer than these."""
_CELLS_AT_ONCE = 1_000_000
"""The matrices that are worked out together have at most so many cells, unless one alone has more."""
_CLUSTER = ColumnKey("cluster")
"""An engine that numbers a group's clusters afresh keeps their keys here."""
_KEPT = {"cluster", "by", "fold"}

Batches = list[SufficientStatistics]


class Spanning(NamedTuple):
    """Asks for the clusters' influences on some metrics."""

    keys: tuple[Key, ...]
    share: float = 1.0
    """The share of the clusters to use. They are chosen by a hash of their keys, so all groups choose the same."""
    by_row: bool = False
    """Asks for each row's own influences instead, with its `ROW`."""

    @classmethod
    def of(cls, keys: Sequence[Key], whole: SufficientStatistics, interval: str) -> "Spanning | None":
        """What to ask of each group, given the study of all the rows. None if there is nothing to ask."""
        share = min(max(_MOST_ROWS / float(whole.classes.rows.sum()), _FEWEST_CLUSTERS / whole.classes.units), 1.0)
        return cls(tuple(keys), share) if keys and whole.design.clustered and interval != "none" else None

    @np.errstate(all="ignore")
    def totals(self, influences: Influences, rows: Rows) -> Rows:
        """A row for each cluster in each group of a block. Its influences are scaled up for the clusters left out."""
        if self.by_row:
            own, at = dict(zip(influences.keys, influences(rows), strict=True)), rows.by_class.at
            columns = tuple(own[key] if key in own else np.zeros(len(rows)) for key in self.keys)
            return Rows(rows.positive[at], (), roles={"row": (ROW.of(rows)[at],)}, influences=columns)
        rows = replace(rows, roles={"cluster": (clusters_of(rows),), **rows.roles})
        if self.share < 1:
            rows = rows[hashed_share(_CLUSTER.of(rows), self.share)]
        # The share may leave a small group without rows.
        first, classes = first_equal(_CLUSTER.of(rows), np.unique(rows.groups.offsets)), rows.by_class
        leaders, homes = np.flatnonzero(first == np.arange(len(rows))), first[classes.at]
        # A group in which the metric is undefined has no influences.
        found = dict.fromkeys(self.keys, np.zeros(len(leaders)))
        for key, each in zip(influences.keys, influences(rows), strict=True):
            finite = np.nan_to_num(classes.weigh(each), posinf=0, neginf=0)
            found[key] = np.bincount(homes, finite, len(rows))[leaders] / np.sqrt(self.share)
        roles = {role: columns for role, columns in rows.roles.items() if role in _KEPT}
        return replace(Rows(rows.positive, (), roles=roles)[leaders], influences=tuple(found[key] for key in self.keys))


class Split(NamedTuple):
    """Groups that were measured apart."""

    numbers: Index
    """Of the groups that have rows."""
    batches: Batches
    by_cluster: list[Dataset]
    covariances: Iterator[Floats]
    """A matrix for each key that `spanning` asked for, worked out when it is read. The dataset must still be open."""

    @property
    def has_one_cluster_each(self) -> bool:
        return all(np.all(batch.classes.units == 1) for batch in self.batches)


def split(
    dataset: Dataset, column: ColumnKey, count: int, work: Callable[[Dataset], Batches], spanning: Spanning | None
) -> Split:
    """As `Dataset.split`, for `work` that measures with this `spanning`."""
    if spanning:
        found, kept = dataset.split_keeping(column, count, partial(_leaving_clusters, work))
    else:
        found, kept = dataset.split(column, count, work), []

    def covariances() -> Iterator[Floats]:
        for keys in blocks(len(spanning.keys), max(_CELLS_AT_ONCE // count**2, 1)) if spanning else ():
            yield from dataset.sum_by(_CLUSTER, kept, partial(_products, column, count, keys))

    numbers, batches = zip(*found, strict=True)
    return Split(np.concatenate(numbers), [batch for each in batches for batch in each], kept, covariances())


def _leaving_clusters(work: Callable[[Dataset], Batches], dataset: Dataset) -> tuple[Batches, list[Dataset]]:
    batches = work(dataset)
    return [replace(batch, by_cluster=()) for batch in batches], [each for it in batches for each in it.by_cluster]


def _products(column: ColumnKey, count: int, keys: slice, parts: list[Rows]) -> Floats:
    """What some whole clusters add to the covariance matrices of these keys."""
    from scipy import sparse

    groups = np.concatenate([column.of(part) for part in parts])
    order, offsets = groups.argsort(kind="stable"), Groups.of_sizes(np.bincount(groups, minlength=count)).offsets
    clusters, found = dense_numbers(np.concatenate([_CLUSTER.of(part) for part in parts]))[order], []
    for influences in zip(*(part.influences[keys] for part in parts), strict=True):
        matrix = sparse.csr_array((np.concatenate(influences)[order], clusters, offsets))
        found.append((matrix @ matrix.T).toarray())
    return np.array(found)
