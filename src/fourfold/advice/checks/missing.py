"""Whether the rows that were dropped for missing values differ from those that were kept."""

import math
from collections.abc import Sequence

import numpy as np

from fourfold.data.account import Split
from fourfold.inference.distributions import two_sided_p
from fourfold.results.numbers import percent
from fourfold.results.report import Data, Finding
from fourfold.wording import Message

_FALSE_ALARMS = 0.01
"""The most that the chance of the finding may be, over all columns and splits, if rows are missing by chance."""
_ODDS_RATIO = 1.2
"""Below this, even a certain difference moves a rate such as recall by less than 0.05."""
_MANY = 1000


def uneven_missing(data: Data) -> Finding | None:
    """Test each split of the truth and of the predictions against being dropped."""
    if data.account is None or not data.account.splits:
        return None
    # Whole clusters may be missing together. In the worst case each then counts as one row.
    units = data.n if data.clusters is None else min(data.clusters, data.effective_positives + data.effective_negatives)
    if (clearest := _clearest_split(data.account.splits, min(1.0, units / data.rows))) is None:
        return None
    high, low = clearest.high_kept + clearest.high_dropped, clearest.low_kept + clearest.low_dropped
    kind = clearest.role if clearest.role in ("truth", "pred") else "score"
    difference = Message(
        f"account.uneven.{kind}",
        column=clearest.column,
        top=percent(high / (high + low)),
        high=percent(clearest.high_dropped / high),
        low=percent(clearest.low_dropped / low),
    )
    unverified = (
        data.truth is not None and data.labelled is None and 2 * data.account.missing[data.truth] >= data.dropped
    )
    remedy = Message("account.uneven.partial-truth" if unverified else "account.uneven.recover")
    return Finding("uneven-missing", "warning", Message("account.uneven.finding", difference=difference, remedy=remedy))


def _clearest_split(splits: Sequence[Split], row_weight: float) -> Split | None:
    """The split whose sides differ most clearly, if any does after Bonferroni's correction."""
    p_values = {it: fisher(*(round(row_weight * rows) for rows in it[2:])) for it in splits if _is_large(it)}
    if not p_values or min(p_values.values()) * len(splits) > _FALSE_ALARMS:
        return None
    return min(p_values, key=p_values.__getitem__)


def fisher(a: int, b: int, c: int, d: int) -> float:
    """Fisher's exact test of the table [[a, b], [c, d]], as twice the smaller tail, or its normal limit."""
    # The cell in the smaller row and the smaller column can be anything from 0 to the lesser of their totals.
    if a + b > c + d:
        a, b, c, d = c, d, a, b
    if a + c > b + d:
        a, b, c, d = b, a, d, c
    row, column, n = a + b, a + c, a + b + c + d
    if not row or not column:
        return 1.0
    if (expected := row * column / n) > _MANY:
        return float(two_sided_p((a - expected) / math.sqrt(expected * (1 - row / n) * (n - column) / (n - 1))))
    k = np.arange(min(row, column, 3 * _MANY), dtype=np.float64)
    logs = np.append(0, np.log((row - k) * (column - k) / ((k + 1) * (n - row - column + k + 1))).cumsum())
    chances = np.exp(logs - logs.max())
    return float(min(1, 2 * min(chances[: a + 1].sum(), chances[a:].sum()) / chances.sum()))


def _is_large(split: Split) -> bool:
    one, other = split.high_kept * split.low_dropped, split.high_dropped * split.low_kept
    return max(one, other) > _ODDS_RATIO * min(one, other)
