"""The covariance between the estimates of segments that share clusters, as weeks share their customers.

It is the sum over the clusters of the product of a cluster's influences on the two estimates. Each segment is measured
by itself, perhaps on another machine, so it hands back its clusters' influences under the clusters' own keys.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.data.dataset import Dataset
from fourfold.data.ids import words_of
from fourfold.data.rows import ByClass, Rows
from fourfold.engines.clusters import Totals, by_cluster
from fourfold.inference.cells import CellSums
from fourfold.inference.moments import Influence, Key
from fourfold.inference.statistic import Design
from fourfold.metrics.tables import Cut, cell_numbers

_MOST_ROWS, _FEWEST_CLUSTERS = 2_000_000, 2_000
"""Beyond so many rows the covariance comes from a share of the clusters, but from no fewer than these."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Spanning(NamedTuple):
    """Asks for the clusters' influences on some metrics."""

    keys: tuple[Key, ...]
    share: float = 1.0
    """The share of the clusters to use. They are chosen by a hash of their keys, so all segments choose the same."""

    @classmethod
    def of(cls, keys: Sequence[Key], classes: CellSums, design: Design) -> "Spanning | None":
        """What to ask of each segment, given the classes of all the rows. None if there is nothing to ask."""
        share = min(max(_MOST_ROWS / float(classes.rows.sum()), _FEWEST_CLUSTERS / classes.units), 1.0)
        return cls(tuple(keys), share) if keys and design.clustered else None


class ClusterInfluences(NamedTuple):
    """The influence of each of a segment's clusters, scaled up if they are only a share of its clusters."""

    clusters: Array
    influences: dict[Key, Floats]


def cluster_influences(dataset: Dataset, influences: Mapping[Key, Influence], share: float) -> ClusterInfluences | None:
    parts = [part for part in dataset.scan(partial(_totals, list(influences.values()), share)) if part is not None]
    if not (parts and influences):
        return None
    totals = by_cluster(parts) if len(parts) > 1 else parts[0]
    return ClusterInfluences(totals.keys, dict(zip(influences, totals.sums / np.sqrt(share), strict=True)))


def of_cells(cut: Cut, slopes: Floats, rows: Rows) -> ByClass:
    """The influence on a metric of the 2×2 table, whose derivative by each cell is in `slopes`."""
    return rows.split(slopes[cell_numbers(rows, (cut,))])


def hashed_share(keys: Array, share: float) -> Index:
    """The rows of about this share of the keys. Every block chooses the same keys."""
    return np.flatnonzero((words_of(keys)[0].astype(np.uint64) * _MIXER) >> 11 < share * 2**53)


def _totals(influences: Sequence[Influence], share: float, rows: Rows) -> Totals | None:
    if share < 1:
        rows = rows[hashed_share(_keys(rows), share)]
    if not (len(rows) and influences):
        return None
    weights = rows.total_weight()
    columns = np.array([rows.join(rows.sides(), influence(rows)) for influence in influences])
    return by_cluster([Totals(_keys(rows), columns if weights is None else columns * weights)])


def _keys(rows: Rows) -> Array:
    """An engine that numbers a segment's clusters afresh keeps their keys under the role's name."""
    assert rows.cluster is not None
    return rows.roles.get("cluster", (rows.cluster,))[0]


def covariances(segments: Sequence[ClusterInfluences | None]) -> dict[Key, Floats]:
    """For each metric the covariance matrix of the segments' estimates. Nothing, if no cluster spans segments."""
    known = {number: segment for number, segment in enumerate(segments) if segment is not None}
    if len(known) < 2:
        return {}
    keys = np.concatenate([segment.clusters for segment in known.values()])
    distinct, clusters = np.unique(keys, return_inverse=True)
    if len(distinct) == len(keys):
        return {}
    from scipy import sparse

    places = np.repeat(list(known), [len(segment.clusters) for segment in known.values()]), clusters
    found = {}
    for key in {key for segment in known.values() for key in segment.influences}:
        values = [segment.influences.get(key, np.zeros(len(segment.clusters))) for segment in known.values()]
        matrix = sparse.csr_array((np.concatenate(values), places), (len(segments), len(distinct)))
        found[key] = (matrix @ matrix.T).toarray()
    return found
