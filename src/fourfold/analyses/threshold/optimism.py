"""What to expect of the chosen threshold on new data: its apparent values, less the bootstrap's optimism.

The whole search is repeated on each resample. The threshold that it selects does better on that resample than on the
original rows, and the mean of this gap is the optimism (Efron 1983; Harrell, Lee and Mark 1996).
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fourfold.analyses.threshold.objective import Objective
from fourfold.analyses.threshold.search import Search, Selection, best_of_each, row_terms, tables_of, worth_trying
from fourfold.core.arrays import Floats, Index
from fourfold.core.estimate import Estimate
from fourfold.core.groups import concatenated
from fourfold.core.progress import announce
from fourfold.data.rows import Rows
from fourfold.inference.intervals import estimate
from fourfold.inference.method import Method
from fourfold.inference.resampling import Resampler
from fourfold.inference.simultaneous import Tables
from fourfold.metrics.names import find_metric
from fourfold.results.report import Model
from fourfold.wording import Message

_RESAMPLES = 200
_ALL_SCORES = 5000
_STEPS = 400
"""Beyond `_ALL_SCORES` distinct scores, plain rows are grouped in this many steps on each side of the threshold."""


class OptimismCorrected(NamedTuple):
    """What to expect of the chosen threshold on new data."""

    expected: dict[str, float]
    thresholds: tuple[float, float]
    """Four in five of the resamples' thresholds lie between these."""
    resamples: int
    offered: int
    """The resamples in which a threshold qualified."""


def correct_for_optimism(
    search: Search, objective: Objective, selection: Selection, resamples: int | None, seed: int
) -> tuple[OptimismCorrected, None] | tuple[None, Message]:
    """The corrected values, or why there are none."""
    if resamples == 0:
        return None, Message("threshold.uncorrected.not-asked")
    if (rows := search.dataset.in_memory()) is None:
        return None, Message("threshold.uncorrected.too-large")
    announce("threshold.resampling")
    scores = 0
    if rows.weight is None and rows.cluster is None and selection.table.cost is None:
        rows, scores = _grouped(search, selection)
    resampler = Resampler(rows)
    rows, score = resampler.rows, resampler.rows.predictions[0]
    # Large data gets fewer resamples: each costs more, and there is less optimism to find.
    resamples = resamples or min(max(10_000_000 // max(len(rows), scores), 10), _RESAMPLES)
    # Counts are left out here, because each resample has its own.
    terms = row_terms(replace(rows, count=None), objective)
    terms["total_weight"] = np.array([rows.positive, ~rows.positive]) * (1.0 if rows.weight is None else rows.weight)

    def tables_at(last_flagged: Index, counts: Floats) -> Tables:
        running = {name: (term[:, None] * counts).cumsum(axis=-1) for name, term in terms.items()}
        return tables_of({name: (sums.take(last_flagged, axis=-1), sums[..., -1:]) for name, sums in running.items()})

    # A threshold is known here by the last row that it flags.
    ends = np.flatnonzero(np.append(score[1:] != score[:-1], True))
    chosen = ends[score[ends] == selection.threshold]
    tried = np.append(ends[worth_trying(objective, *terms["total_weight"].cumsum(axis=1).take(ends, axis=1))], chosen)

    def search_again(counts: Floats) -> tuple[list[int], Tables, Tables]:
        """The last row that each resample's own threshold flags, its table there, and its table at the chosen one."""
        tables = tables_at(tried, counts)
        best = best_of_each(objective, selection.bands, tables, len(counts))
        lowest = [np.flatnonzero(counts[at // len(tried), : tried[at % len(tried)] + 1])[-1] for at in best]
        return lowest, tables.take(best), tables.take(np.arange(1, len(counts) + 1) * len(tried) - 1)

    found, selected, fixed = zip(*resampler.map(search_again, resamples, seed), strict=True)
    if not len(positions := ends[ends.searchsorted(np.concatenate(found))]):
        return None, Message("threshold.uncorrected.too-small")
    assert rows.count is not None
    original = tables_at(positions, rows.count[None])
    expected = _corrected(objective, selection.table, concatenated(selected), original, concatenated(fixed))
    thresholds, tenth = np.sort(score[positions]).tolist(), len(positions) // 10
    return OptimismCorrected(expected, (thresholds[tenth], thresholds[-1 - tenth]), resamples, len(positions)), None


def _corrected(
    objective: Objective, apparent: Tables, selected: Tables, original: Tables, fixed: Tables
) -> dict[str, float]:
    """Each metric less its optimism, within its range."""

    def corrected(name: str, low: float, high: float) -> float:
        value = objective.value(name, apparent).item()
        optimism = _mean(objective.value(name, selected) - objective.value(name, original))
        # A threshold that is held fixed has no optimism, so what it shows here is the luck of these resamples.
        luck = _mean(objective.value(name, fixed) - value)
        return float(np.clip(value - (optimism - luck), low, high))

    # A ratio is infinite in many resamples and has no mean, so it comes from the corrected recall and specificity.
    cells = _at_rates(apparent.total_weight, corrected("recall", 0, 1), corrected("specificity", 0, 1))
    expected = objective.values(apparent._replace(total_weight=cells))
    for name in expected:
        if (metric := find_metric(name)).high < math.inf or metric.of_amounts:
            expected[name] = corrected(name, metric.low, metric.high)
    return expected


def _at_rates(cells: Floats, recall: float, specificity: float) -> Floats:
    """The table that has these rates, and as much of each class as the given one."""
    rates = np.reshape([recall, 1 - specificity, 1 - recall, specificity], cells.shape)
    return np.asarray(rates * np.concatenate([cells[:2] + cells[2:]] * 2))


def with_intervals(expected: Mapping[str, float], model: Model, method: Method) -> dict[str, Estimate]:
    """The expected values of a model at its chosen threshold, with intervals that allow for the choice.

    Moving an interval by the optimism is the idea of Noma and others (2021). Here the table moves to the expected
    rates, which gives each metric the bounds of its own scale. The optimism is an estimate too, so the interval also
    holds that of the table as it was seen. A cost does not follow from the table's counts, and gets no interval.
    """
    if not expected:
        return {}
    seen = model.statistics["recall"]
    assert seen.table is not None
    cells = _at_rates(seen.table.total_weight, expected["recall"], expected["specificity"])
    # An empty cell could not grow by any factor, so the padded table is the one to scale.
    moved = replace(seen, table=seen.padded.reweighted(cells / seen.padded.total_weight))
    defined = [name for name, plain in model.evidence.items() if name in expected and not math.isnan(plain.value)]
    found = {name: Estimate(expected[name]) for name in defined}
    for name in defined:
        metric, value, plain = find_metric(name).given(model.parameters), expected[name], model.evidence[name]
        if plain.low is not None and not metric.of_amounts:
            own = estimate(replace(moved, metric=metric, value=value), method)
            ends = [end for end in (plain.low, plain.high, own.low, own.high, value) if end is not None]
            found[name] = Estimate(value, min(ends), max(ends), plain.method)
    return found


def _mean(gaps: Floats) -> float:
    """Over the resamples in which the metric is defined."""
    gaps = gaps[np.isfinite(gaps)]
    return float(gaps.mean()) if len(gaps) else 0.0


def _grouped(search: Search, selection: Selection) -> tuple[Rows, int]:
    """Plain rows as counts of each class at a limited number of scores, and how many distinct scores they had.

    Resamples select thresholds near the chosen one, so the groups are single rows there and grow with the distance.
    """
    score, tp, fp = map(np.concatenate, zip(*search.ranked.scan(lambda it: it.cuts[:3]), strict=True))
    at: Index | slice = slice(None)
    if len(score) > _ALL_SCORES:
        flagged, unflagged = selection.table.total_weight.reshape(2, 2).sum(axis=1)
        above, below = (np.geomspace(1, rows + 1, _STEPS).round() - 1 for rows in (flagged - 1, unflagged))
        at = np.unique((tp + fp).searchsorted(np.concatenate([flagged - above, flagged + below])))
    count = np.diff([tp[at], fp[at]], prepend=0)
    side, group = count.nonzero()
    return Rows(side == 0, (score[at][group],), count=count[side, group]), len(score)
