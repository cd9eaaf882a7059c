"""One model's predictions on a dataset, and what the passes over them have found."""

from functools import partial

import numpy as np

from fourfold.core.arrays import Floats, Index, summed
from fourfold.core.cached import cached_property
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.metrics.partitions import NEGATIVE, POSITIVE, Pair, Partition, Ranked, in_partitions
from fourfold.metrics.stops import Stops
from fourfold.metrics.sweep import Sweep

BANDS = 20
"""The number of bands of the score within which the weights of the two classes are compared."""


class Predictions:
    """What the metrics of one model share. Every array has one entry for each group."""

    def __init__(
        self,
        dataset: Dataset,
        number: int = 0,
        threshold: float | None = None,
        *,
        row_weights: Floats | None = None,
        to_annotate: bool = False,
        weight_unit: float = 1.0,
    ) -> None:
        """`row_weights` holds a typical row's weight by class and group. Without it, no influences are prepared."""
        self.dataset, self.number, self.threshold = dataset, number, threshold
        self.row_weights, self.weight_unit, self._to_annotate = row_weights, weight_unit, to_annotate
        self.is_sorted = False
        """Whether the blocks of `dataset` are the partitions of `ranked`."""
        self.tables: dict[float | None, Floats] = {}
        """By threshold. A caller that has tabulated the rows already may put its tables here."""
        self.sweep: Sweep | None = None
        self.stops: Stops | None = None
        self.distinct_scores: Index | None = None
        self.certain_and_wrong = np.zeros(dataset.groups)
        """In each group, how many rows were given the probability 0 for their true class."""

    @cached_property
    def ranked(self) -> Ranked:
        return in_partitions(self.dataset.rank(self.number, to_annotate=self._to_annotate))

    def use_sorted_rows(self) -> None:
        """From now on every pass reads the sorted rows, unless influences must go back to the given ones."""
        if not self._to_annotate:
            self.dataset, self.number, self.is_sorted = self.ranked.ranking.as_dataset(), 0, True

    @property
    def totals(self) -> Pair:
        """The total weight of each class in each group of the ranked rows."""
        return self.ranked.totals

    def weights_by_band(self, labels: bool = False) -> Floats:
        """The number of rows and their total weight, with shape (2, bands, classes, groups).

        A row's band follows from the mean of the shares of the two classes that outrank it. Of a model that gives
        `labels`, the flagged rows are the first band and the others the last.
        """
        parts = self.dataset.scan(partial(_by_flag, self.number)) if labels else self.ranked.scan(_by_band)
        sums: Floats = summed(parts)
        return sums


def _by_band(partition: Partition) -> Floats:
    def bands(at: int) -> Floats:
        totals = partition.totals_at(at)
        shares = (partition.outranking(of, at) / (totals[of] + (totals[of] == 0)) for of in (POSITIVE, NEGATIVE))
        # The nudge keeps rounding from deciding the band of a row that lies on an edge.
        found: Floats = np.minimum(summed(shares) * (BANDS / 2) + 1e-9, BANDS - 1)
        return found

    rows = partition.rows
    return _band_sums(rows, rows.in_own_order(np.concatenate([bands(POSITIVE), bands(NEGATIVE)])).astype(np.intp))


def _by_flag(model: int, rows: Rows) -> Floats:
    return _band_sums(rows, np.where(rows.predictions[model], 0, BANDS - 1))


def _band_sums(rows: Rows, bands: Index) -> Floats:
    codes = 2 * bands + ~rows.positive
    sums = [rows.groups.tally(codes, 2 * BANDS, weights) for weights in (rows.count, rows.total_weight())]
    return np.reshape(sums, (2, BANDS, 2, -1))
