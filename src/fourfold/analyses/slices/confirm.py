"""Test the proposed groups on rows that the search did not see, so that the search cannot fool the test."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fourfold.analyses.slices.departure import Recalibrated, departure_p, recalibrate
from fourfold.analyses.slices.sample import count_of
from fourfold.core.arrays import Mask
from fourfold.core.estimate import Estimate
from fourfold.data.rows import Rows
from fourfold.engines.memory import renumbered
from fourfold.inference.distributions import holm
from fourfold.inference.gaps import gaps_between
from fourfold.inference.intervals import estimate
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.metrics.metric import Metric
from fourfold.metrics.tables import TableMetric

MATERIAL = 0.05
"""A slice's metric must be worse than that of the rest by this much."""
MOST_HARDER = 3


@dataclass(frozen=True)
class Slice:
    """A group of rows in which the model is clearly worse than on the rest."""

    where: list[str]
    """The rules that select exactly its rows, for the option `where`. They start with those that the search had."""
    n: int
    """The number of its rows in all the data."""
    estimate: Estimate
    """The metric in those of its rows that the search did not see."""
    rest: Estimate
    """The same in the rows that are in no slice or, for a harder group, in neither kind of group."""
    p_adjusted: float
    """Adjusted for the number of groups that were tested."""
    n_confirming: int
    """The number of rows behind `estimate`."""


class Candidate(NamedTuple):
    where: list[str]
    n: int
    """Its rows in all the data."""
    inside: Mask
    """Among the confirming rows."""
    screen: int
    """The number of the screen that proposed it."""


def confirm(
    rows: Rows, candidates: list[Candidate], spec: ModelSpec, design: Design, method: Method
) -> tuple[tuple[Slice, ...], tuple[Slice, ...]]:
    """The slices and the harder groups, the worst first.

    In both the metric is clearly worse than elsewhere, and in a slice the outcomes also contradict the scores.
    A metric of the 2×2 table sees no scores, and one of calibration sees only the contradiction: both have just slices.
    """
    (metric,), judge, nobody = spec.metrics, _Judge(rows, spec, design, method), np.zeros(len(rows), np.bool_)
    if isinstance(metric, TableMetric):
        return judge.passed(candidates, nobody), ()
    slices = judge.passed(candidates, nobody, recalibrate(rows))
    if metric.ideal is not None:
        return slices, ()
    found = [each.where for each in slices]
    taken = np.any([nobody, *(each.inside for each in candidates if each.where in found)], axis=0)
    # A group must be harder without the rows of the slices. An infinite loss is a failure, and no sign of hard cases.
    others = [
        each._replace(inside=each.inside & ~taken)
        for each in sorted(candidates, key=lambda each: -each.screen)
        if 2 * np.count_nonzero(each.inside & taken) < np.count_nonzero(each.inside)
    ]
    return slices, tuple(it for it in judge.passed(others, taken) if math.isfinite(it.estimate.value))[:MOST_HARDER]


class _Judge(NamedTuple):
    """The confirming rows, and how the one metric is measured on them."""

    rows: Rows
    spec: ModelSpec
    design: Design
    method: Method

    def passed(self, candidates: list[Candidate], taken: Mask, fit: Recalibrated | None = None) -> tuple[Slice, ...]:
        """Those that are clearly worse than the rows that are not `taken` and, given a `fit`, depart from it.

        All must hold, so a candidate's p-value is the largest of them. Holm's method allows for there being several.
        """
        (metric,), alpha = self.spec.metrics, 1 - self.method.level
        distinct = list({each.inside.tobytes(): each for each in candidates}.values())
        earlier, p_values = taken, []
        for inside in (each.inside for each in distinct):
            # A candidate must add something of its own, and not pass for the rows that it shares with an earlier one.
            own, others = inside & ~earlier, ~(inside | earlier)
            if 2 * np.count_nonzero(own) <= np.count_nonzero(inside):
                p_value = 1.0
            elif fit is not None:
                p_value = departure_p(fit, own, others, by_level=metric.family != "ranking")
            else:
                p_value = self._worse_p(own, others) if (inside & earlier).any() else 0.0
            if p_value <= alpha and (p_value := max(p_value, self._worse_p(inside, others))) <= alpha:
                earlier = earlier | inside
            p_values.append(p_value)
        passed = [(each, p) for each, p in zip(distinct, holm(p_values), strict=True) if p <= alpha]
        if not passed:
            return ()
        rest = self._estimate(~np.any([taken, *(each.inside for each, _ in passed)], axis=0))
        found = [
            Slice(each.where, each.n, self._estimate(each.inside), rest, p, count_of(self.rows, each.inside))
            for each, p in passed
        ]
        return tuple(sorted(found, key=lambda each: -_badness(metric, each.estimate.value)))

    def _worse_p(self, inside: Mask, outside: Mask) -> float:
        """The p-value for the metric being the same. It is 1 unless the metric is materially worse inside."""
        if not (inside.any() and outside.any()):
            return 1.0
        (metric,), studies = self.spec.metrics, [self._measured(inside), self._measured(outside)]
        own, rest = (float(study.statistics[self._key].value) for study in studies)
        # An error rate or a loss near zero can be many times as high without rising by 0.05.
        margin = min(MATERIAL, rest / 2) if metric.better == "lower" else MATERIAL
        if not _badness(metric, own) - _badness(metric, rest) >= margin:
            return 1.0
        found = gaps_between(studies, [self._key], self.method)[self._key].p_value
        return found if found is not None else 0.0 if math.isinf(own) and self.spec.kind == "prob" else 1.0

    def _measured(self, chosen: Mask) -> SufficientStatistics:
        rows, spanning = self.rows[np.flatnonzero(chosen)], Spanning((self._key,)) if self.design.clustered else None
        return measure(renumbered(rows), [self.spec], self.design, self.method, spanning=spanning)

    def _estimate(self, chosen: Mask) -> Estimate:
        return estimate(self._measured(chosen).statistics[self._key], self.method)

    @property
    def _key(self) -> Key:
        return Key(self.spec.names[0], 0)


def _badness(metric: Metric, value: float) -> float:
    if metric.ideal is not None:
        return abs(value - metric.ideal)
    return value if metric.better == "lower" else -value
