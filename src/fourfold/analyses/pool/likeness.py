"""Without ids, whether groups that are given as centres hold the same cases, as readers do."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from fourfold.advice.phrases import info, warning
from fourfold.core.arrays import Floats, summed
from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.data.rows import ColumnKey, Rows
from fourfold.results.report import Finding
from fourfold.wording import Option

BY = ColumnKey("by")

_EVIDENT, _SUSPECT = 1e-4, 0.01
"""Groups that are more alike than their own cases would be with these chances are refused, or get a warning."""


@np.errstate(all="ignore")
def check_likeness(dataset: Dataset, column: str, count: int, said_to_differ: bool) -> Iterator[Finding]:
    """Centres that each recruit a quota have the same counts as readers. So by counts alone, the user's word holds."""
    sizes, positives = summed(dataset.scan(partial(_classes_by_group, count)))
    if not (sizes.max() <= 1.5 * sizes.min() and 0 < positives.sum() < sizes.sum()):
        return
    by_rows = None if np.ptp(sizes) or np.ptp(positives) else _chance_row_by_row(dataset.in_memory(), count)
    chance, excused = (_chance_of_counts(sizes, positives), said_to_differ) if by_rows is None else (by_rows, False)
    if chance < _EVIDENT and not excused:
        code = "same-counts" if by_rows is None else "same-cases"
        raise refusal(f"pool.refused.{code}", column=column, option=Option("cluster", column))
    if chance < _SUSPECT:
        yield (info if excused else warning)("alike-groups", column=column)


def _classes_by_group(count: int, rows: Rows) -> Floats:
    cases = np.ones(len(rows)) if rows.count is None else rows.count
    return np.array([np.bincount(BY.of(rows), weights, count) for weights in (cases, cases * rows.positive)])


def _chance_of_counts(sizes: Floats, positives: Floats) -> float:
    """That groups with their own cases would have so nearly the same share of positives."""
    if np.ptp(sizes) and not np.ptp(positives / sizes):  # Each case has its fixed number of controls.
        return 1.0
    share = positives.sum() / sizes.sum()
    # Counts are whole numbers, so each may be off by its rounding, whose variance is 1/12.
    spread = (((positives - share * sizes) ** 2 + 1 / 12) / (sizes * share * (1 - share))).sum()
    return float(special.chdtr(len(sizes) - 1, spread))


def _chance_row_by_row(rows: Rows | None, count: int) -> float | None:
    """That groups of one size would agree so well row by row. None unless they all list their classes in one order.

    An irregular order can only be that of the same cases. A regular one, such as the positives first, may be that of
    a quota. But then the ranks of the predictions within each class do not go together.
    """
    if rows is None or rows.count is not None:
        return None
    order = BY.of(rows).argsort(kind="stable").reshape(count, -1)
    truth = rows.positive[order[0]]
    if (rows.positive[order] != truth).any():
        return None
    run_lengths = np.diff(np.flatnonzero(np.diff(truth)))
    if len(set(run_lengths)) > 2:
        return 0.0
    ranks = rows.predictions[0][order].argsort(axis=1).argsort(axis=1).astype(float)
    for side in (truth, ~truth):
        ranks[:, side] -= ranks[:, side].mean(axis=1, keepdims=True)
    correlations = np.nan_to_num(np.corrcoef(ranks)[np.triu_indices(count, 1)])
    return float(special.ndtr(-correlations.mean() * np.sqrt(len(correlations) * (len(truth) - 2))))
