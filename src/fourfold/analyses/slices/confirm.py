"""Propose groups on one part of the rows and test them on the other, so that the search cannot fool the test."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fourfold.analyses.slices import screens
from fourfold.analyses.slices.departure import departure_p, recalibrate
from fourfold.analyses.slices.search import Screen
from fourfold.core.arrays import Index, Mask
from fourfold.core.estimate import Estimate
from fourfold.data.rows import Rows
from fourfold.engines.memory import renumbered
from fourfold.inference.cells import gradient
from fourfold.inference.distributions import holm
from fourfold.inference.gaps import gaps_between
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import ModelSpec, SufficientStatistics, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.metrics.metric import Metric
from fourfold.metrics.tables import Cut, TableMetric, cell_numbers, table_of

MOST_SEARCHED = 100_000
"""The search uses half of the rows, but about this many at most. All the others confirm."""
MATERIAL = 0.05
"""A slice's metric must be worse than that of the rest by this much."""
_FEWEST_OF_A_CLASS = 10


class Part(NamedTuple):
    """Some of the rows, and where they stand among all of them."""

    rows: Rows
    at: Index

    @property
    def is_usable(self) -> bool:
        return bool(np.bincount(self.rows.positive, self.rows.count, 2).min() >= _FEWEST_OF_A_CLASS)


def split(rows: Rows, seed: int) -> tuple[Part, Part]:
    """The rows to search and those to confirm with. A cluster stays whole, and a row's count is divided."""
    random, share = np.random.default_rng([seed, 1]), min(0.5, MOST_SEARCHED / len(rows))
    if rows.cluster is None and rows.count is not None:
        searched = random.binomial(rows.count.astype(np.int64), share).astype(np.float64)
        counted = replace(rows, count=searched), replace(rows, count=rows.count - searched)
        return _part(counted[0], searched > 0), _part(counted[1], searched < rows.count)
    if rows.cluster is None:
        chosen = random.random(len(rows)) < share
    else:
        # However large the clusters are, a search among a handful of them would find only their peculiarities.
        clusters = int(rows.cluster.max()) + 1
        chosen = (random.permutation(clusters) < max(share * clusters, min(clusters // 2, 100)))[rows.cluster]
    return _part(rows, chosen), _part(rows, ~chosen)


def _part(rows: Rows, chosen: Mask) -> Part:
    at = np.flatnonzero(chosen)
    return Part(rows[at], at)


def screen_for(rows: Rows, spec: ModelSpec) -> Screen:
    """The quick form of what `confirm` will test."""
    (metric,) = spec.metrics
    departure = None if spec.kind == "pred" else screens.of_scores(recalibrate(rows), _by_level(metric))
    if not isinstance(metric, TableMetric):
        assert departure is not None
        return departure
    cut = Cut(0, metric.cut(spec.threshold))
    table = table_of(cut, rows)[:, 0]
    slopes = gradient(metric.of_cells, table + (table == 0) * table.sum() / len(rows) / 2)
    losses = screens.of_losses(rows, (slopes if metric.better == "lower" else -slopes)[cell_numbers(rows, (cut,))])
    return losses if departure is None else screens.both(departure, losses)


class Confirmed(NamedTuple):
    """A candidate that passed, with its estimates from the confirming rows."""

    number: int
    n: int
    inside: Estimate
    rest: Estimate
    """Of the rows in no slice."""
    p_adjusted: float


def confirm(rows: Rows, candidates: Sequence[Mask], spec: ModelSpec, design: Design, method: Method) -> list[Confirmed]:
    """The candidates in which the metric is clearly worse than elsewhere, and the scores do not account for that.

    Both must hold, so a candidate's p-value is the larger of the two. Holm's method allows for there being several.
    """
    (metric,), alpha = spec.metrics, 1 - method.level
    fit = None if spec.kind == "pred" else recalibrate(rows)
    earlier = np.zeros(len(rows), np.bool_)
    tested, p_values = {}, []
    for number, inside in enumerate(candidates):
        # A candidate must add something of its own, and not pass for the rows that it shares with an earlier one.
        own, others = inside & ~earlier, ~(inside | earlier)
        if 2 * np.count_nonzero(own) <= np.count_nonzero(inside):
            p_value = 1.0
        elif fit is not None:
            p_value = departure_p(fit, own, others, _by_level(metric))
        else:
            p_value = _compared(rows, own, others, spec, design, method).p_adjusted if earlier.any() else 0.0
        if p_value <= alpha:
            tested[number] = _compared(rows, inside, others, spec, design, method)
            p_value = max(p_value, tested[number].p_adjusted)
        if p_value <= alpha:
            earlier |= inside
        p_values.append(p_value)
    found = [tested[at]._replace(number=at, p_adjusted=p) for at, p in enumerate(holm(p_values)) if p <= alpha]
    if len(tested) > 1 and found:
        outside = ~np.any([candidates[each.number] for each in found], axis=0)
        rest = estimate(_measured(rows, outside, spec, design, method).statistics[Key(metric.name, 0)], method)
        found = [each._replace(rest=rest) for each in found]
    return sorted(found, key=lambda each: -_badness(metric, each.inside.value))


def _measured(rows: Rows, chosen: Mask, spec: ModelSpec, design: Design, method: Method) -> SufficientStatistics:
    spanning = Spanning((Key(spec.names[0], 0),)) if design.clustered else None
    return measure(renumbered(rows[np.flatnonzero(chosen)]), [spec], design, method, spanning=spanning)


def _compared(rows: Rows, inside: Mask, outside: Mask, spec: ModelSpec, design: Design, method: Method) -> Confirmed:
    """The p-value is not adjusted yet. It is 1 unless the metric is materially worse inside."""
    (metric,), unknown = spec.metrics, Estimate(math.nan)
    if not (inside.any() and outside.any()):
        return Confirmed(0, 0, unknown, unknown, 1.0)
    key = Key(metric.name, 0)
    studies = [_measured(rows, chosen, spec, design, method) for chosen in (inside, outside)]
    own, rest = (estimate(study.statistics[key], method) for study in studies)
    # An error rate or a loss near zero can be many times as high without rising by 0.05.
    margin = min(MATERIAL, rest.value / 2) if metric.better == "lower" else MATERIAL
    p_value = 1.0
    if _badness(metric, own.value) - _badness(metric, rest.value) >= margin:
        found = gaps_between(studies, [key], method)[key].p_value
        p_value = found if found is not None else 0.0 if math.isinf(own.value) and spec.kind == "prob" else 1.0
    return Confirmed(0, int(studies[0].classes.rows.sum()), own, rest, p_value)


def _badness(metric: Metric, value: float) -> float:
    if metric.ideal is not None:
        return abs(value - metric.ideal)
    return value if metric.better == "lower" else -value


def _by_level(metric: Metric) -> bool:
    """Whether the metric changes when all of a group's scores are shifted."""
    return metric.family != "ranking"
