"""From the values that a user expects to a population that has them, as rows with counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats
from fourfold.core.errors import InputError, refusal
from fourfold.data.rows import Rows
from fourfold.inference.study import ModelSpec
from fourfold.metrics.metric import Metric, Parameters
from fourfold.metrics.names import find_metric
from fourfold.metrics.tables import marks

_ROWS = 100_000.0
"""The nominal size of the population. Its counts need not be whole."""
_TOLERANCE = 0.005
"""Expected values are typed with two decimals or so. They may contradict each other by this much."""


def expected_values(expect: Any) -> dict[Metric, float]:
    if not isinstance(expect, Mapping) or not expect:
        raise refusal("plan.refused.expect-form")
    values = {find_metric(name): float(value) for name, value in expect.items()}
    for metric, value in values.items():
        if not (metric.proportion or metric.pairwise):
            raise _refusal(metric, "cannot-expect")
        if not 0 < value < 1:
            raise refusal("plan.refused.expect-range", name=metric.name, value=value)
    return values


def population_for(metric: Metric, values: Mapping[Metric, float], given: Parameters) -> tuple[Rows, ModelSpec]:
    """A population with the expected values, and its model, if they say enough to give it this metric."""
    prevalence = given["prevalence"]
    aucs = [value for each, value in values.items() if each.pairwise]
    if metric.family == "threshold":
        proportions = {each: value for each, value in values.items() if each.proportion}
        cells = _table(metric, proportions, prevalence)
        rows = Rows(np.array([True, False] * 2), (np.arange(4) < 2,), count=cells * _ROWS)
        return rows[np.flatnonzero(cells > 0)], ModelSpec("", "pred", None, (), given)
    if metric.family == "ranking" and aucs:
        return _binormal(aucs[0], prevalence), ModelSpec("", "score", None, (), given)
    raise _refusal(metric, "needs-auc")


def _refusal(metric: Metric, remedy: str) -> InputError:
    """No expected values give a metric of probabilities. A pilot does, unless the metric only describes a fit."""
    if metric.family == "probability":
        remedy = "fit" if metric.describes_fit else "needs-pilot"
    return refusal(f"plan.refused.{remedy}", name=metric.name)


def _table(metric: Metric, proportions: Mapping[Metric, float], prevalence: float) -> Floats:
    """The shares of the four cells. Given the prevalence, each proportion is a linear equation in recall and FPR."""
    # The cells are `none_flagged + by_rate @ (recall, fpr)`.
    none_flagged = np.array([0, 0, prevalence, 1 - prevalence])
    by_rate = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * [prevalence, 1 - prevalence]
    counted = np.reshape([(marks(each.numerator), marks(each.denominator)) for each in proportions], (-1, 2, 4))
    # A table has the expected proportions if its product with each of these rows is zero.
    balances = counted[:, 0] - np.reshape([*proportions.values()], (-1, 1)) * counted[:, 1]
    equations, right = balances @ by_rate, -balances @ none_flagged
    sizes = np.maximum(np.abs(equations).sum(axis=1), 1e-300)
    rates, _, rank, _ = np.linalg.lstsq(equations / sizes[:, None], right / sizes * equations.any(axis=1))
    if rank < 2:
        # The values leave a line of tables, or all of them. Any will do if the metric's counts are the same in each.
        free = np.linalg.svd(np.vstack([equations / sizes[:, None], np.zeros((2, 2))]))[2][rank:]
        drift = np.array([marks(metric.numerator), marks(metric.denominator)]) @ by_rate @ free.T
        if not metric.proportion or np.abs(drift).max() > 1e-12:
            raise refusal("plan.refused.too-little", name=metric.name)
        rates = _middle(rates, free[0]) if rank else np.full(2, 0.5)
    cells: Floats = none_flagged + by_rate @ rates.clip(0, 1)
    if not (abs(balances @ cells) <= _TOLERANCE * (counted[:, 1] @ cells)).all():
        raise refusal("plan.refused.contradiction", names=[it.name for it in proportions], prevalence=prevalence)
    return cells


def _middle(point: Floats, direction: Floats) -> Floats:
    """The middle of the part of a line that lies within the unit square."""
    moving = np.abs(direction) > 1e-12
    ends = np.sort((np.array([[0], [1]]) - point[moving]) / direction[moving], axis=0)
    middle: Floats = point + direction * (ends[0].max() + ends[1].min()) / 2
    return middle


def _binormal(auc: float, prevalence: float) -> Rows:
    """Normal scores of equal variance in the two classes, in bins so narrow that their ties do not matter."""
    shift = np.sqrt(2) * special.ndtri(auc)
    edges = np.linspace(min(shift, 0) - 6, max(shift, 0) + 6, 8001)
    shares = np.diff(special.ndtr([edges - shift, edges])) * [[prevalence], [1 - prevalence]]
    rows = Rows(np.arange(16_000) < 8000, (np.tile(edges[1:], 2),), count=shares.ravel() * _ROWS)
    return rows[np.flatnonzero(shares.ravel() > 0)]
