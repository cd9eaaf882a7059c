"""The covariance between the estimates of groups that share clusters, as weeks share their customers.

It is the sum over the clusters of the product of a cluster's influences on the two estimates. Batches of groups are
measured apart, perhaps on other machines, so each hands back its clusters' influences under the clusters' own keys.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.groups import Groups
from fourfold.data.dataset import Dataset
from fourfold.data.ids import hashed
from fourfold.data.rows import Rows
from fourfold.engines.clusters import Totals, by_cluster
from fourfold.engines.memory import dense_numbers
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.moments import Influences, Key
from fourfold.inference.statistic import Design

_MOST_ROWS, _FEWEST_CLUSTERS = 2_000_000, 2_000
"""Beyond so many rows the covariance comes from a share of the clusters, but from no fewer than these."""


class Spanning(NamedTuple):
    """Asks for the clusters' influences on some metrics."""

    keys: tuple[Key, ...]
    share: float = 1.0
    """The share of the clusters to use. They are chosen by a hash of their keys, so all groups choose the same."""

    @classmethod
    def of(cls, keys: Sequence[Key], classes: CellSums, design: Design) -> "Spanning | None":
        """What to ask of each group, given the classes of all the rows. None if there is nothing to ask."""
        share = min(max(_MOST_ROWS / float(classes.rows.sum()), _FEWEST_CLUSTERS / classes.units), 1.0)
        return cls(tuple(keys), share) if keys and design.clustered else None


class ClusterInfluences(NamedTuple):
    """The influence of each cluster in each group, scaled up if they are only a share of the clusters."""

    clusters: Array
    influences: dict[Key, Floats]
    sizes: Sequence[int] = ()
    """How many of the clusters belong to each group, if there are several."""


def cluster_influences(dataset: Dataset, influences: Influences, share: float) -> ClusterInfluences:
    by_group = zip(*dataset.scan(partial(_totals, influences, share)), strict=True)
    totals = [parts[0] if len(parts) == 1 else by_cluster(parts) for parts in by_group]
    keys, sums = (np.concatenate(each, axis=-1) for each in zip(*totals, strict=True))
    sums /= np.sqrt(share)
    return ClusterInfluences(keys, dict(zip(influences.keys, sums, strict=True)), [len(each.keys) for each in totals])


def hashed_share(keys: Array, share: float) -> Index:
    """The rows of about this share of the keys. Every block chooses the same keys."""
    return np.flatnonzero(hashed(keys) >> 11 < share * 2**53)


@np.errstate(all="ignore")
def _totals(influences: Influences, share: float, rows: Rows) -> list[Totals]:
    """A block's totals by cluster, for each of its groups."""
    if share < 1:
        rows = rows[hashed_share(_keys(rows), share)]
    columns = np.reshape([*map(rows.in_own_order, influences(rows))], (len(influences.keys), len(rows)))
    weights = rows.total_weight()
    # A group in which the metric is undefined has no influences.
    columns = np.nan_to_num(columns if weights is None else columns * weights, posinf=0, neginf=0)
    return [by_cluster([Totals(_keys(rows)[part], columns[:, part])]) for part in rows.groups.slices()]


def _keys(rows: Rows) -> Array:
    """An engine that numbers a group's clusters afresh keeps their keys under the role's name."""
    assert rows.cluster is not None
    return rows.roles.get("cluster", (rows.cluster,))[0]


def covariances(batches: Sequence[ClusterInfluences | None]) -> dict[Key, Floats]:
    """For each metric the covariance matrix of the groups' estimates. Nothing, if no cluster spans groups.

    None stands for one group whose influences are not known.
    """
    known = [batch for batch in batches if batch is not None]
    sizes = [size for batch in batches for size in ([0] if batch is None else batch.sizes or [len(batch.clusters)])]
    if len(sizes) < 2 or not sum(sizes):
        return {}
    clusters = dense_numbers(np.concatenate([batch.clusters for batch in known]))
    if (distinct := int(clusters.max()) + 1) == len(clusters):
        return {}
    from scipy import sparse

    found = {}
    for key in {key for batch in known for key in batch.influences}:
        values = np.concatenate([batch.influences.get(key, np.zeros(len(batch.clusters))) for batch in known])
        matrix = sparse.csr_array((values, clusters, Groups.of_sizes(sizes).offsets), (len(sizes), distinct))
        found[key] = (matrix @ matrix.T).toarray()
    return found
