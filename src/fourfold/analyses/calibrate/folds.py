"""Cross-fitting: each row is mapped by a map that was fitted without it, and without the rest of its cluster."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fourfold.analyses.calibrate.maps import Fitter
from fourfold.core.arrays import Floats, Index
from fourfold.data.rows import Rows
from fourfold.engines.memory import dense_numbers

FOLDS = 10


class Folds(NamedTuple):
    rows: Rows
    """Of one model, by rising probability."""
    fold: Index

    @property
    def number(self) -> int:
        return len(np.unique(self.fold))

    def cross_fitted(self, fit: Fitter) -> Floats | None:
        """None if the rows outside some fold do not determine a map."""
        mapped = np.empty(len(self.rows))
        for fold in np.unique(self.fold):
            held_out = self.fold == fold
            if held_out.all() or (found := fit(self.rows[np.flatnonzero(~held_out)])) is None:
                return None
            mapped[held_out] = found(self.rows.predictions[0][held_out])
        return mapped


def split(rows: Rows, seed: int) -> Folds:
    """Deal the units into folds at random.

    The folds are not stratified. Were each given the same share of positives as the others, a map would know its
    held-out rows' share in advance, and would look better than it is.
    """
    rng, prob = np.random.default_rng(seed), rows.predictions[0].astype(np.float64)
    keys = [key for key in (rows.weight, rows.positive, prob) if key is not None]
    order = np.lexsort(keys)
    rows = Rows(rows.positive, (prob,), rows.weight, rows.count, rows.cluster)[order]
    if rows.cluster is not None:
        # Clusters are numbered in the order of their lowest probabilities, so that their names do not matter.
        cluster = dense_numbers(rows.cluster)
        return Folds(replace(rows, cluster=cluster), rng.permutation(cluster.max() + 1)[cluster] % FOLDS)

    # Equal rows are counted, and each of them is dealt on its own, so that counts and repeated rows give one result.
    changes = np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)
    starts = np.flatnonzero(np.append(True, changes))
    count = np.add.reduceat(np.ones(len(rows)) if rows.count is None else rows.count, starts)
    single, repeated = np.flatnonzero(count == 1), np.flatnonzero(count > 1)
    dealt = rng.multinomial(count[repeated].astype(np.int64), np.full(FOLDS, 1 / FOLDS))
    group, fold = dealt.nonzero()
    origin, counts = np.append(single, repeated[group]), np.append(np.ones(len(single)), dealt[group, fold])
    folds, rising = np.append(rng.permutation(len(single)) % FOLDS, fold), np.argsort(origin, kind="stable")
    kept = rows[starts[origin[rising]]]
    return Folds(replace(kept, count=counts[rising].astype(np.float64) if len(repeated) else None), folds[rising])
