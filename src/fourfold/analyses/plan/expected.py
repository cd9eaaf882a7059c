"""From the values that a user expects to the statistics of a population that has them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from fourfold.advice.phrases import worded
from fourfold.analyses.models import judged_by, parameters_of, require_metric
from fourfold.core.arrays import Floats
from fourfold.core.errors import InputError, refusal
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.study import ModelSpec
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.metrics.tables import marks
from fourfold.results import numbers
from fourfold.wording import Message, Option

_PREVALENCE = find_metric("prevalence")
_ROWS = 100_000.0
"""The nominal size of the population. Its counts need not be whole."""
_TOLERANCE = 0.005
"""Expected values are typed with two decimals or so. They may contradict each other by this much."""


def expected_values(expect: Any) -> dict[Metric, float]:
    if not isinstance(expect, Mapping) or not expect:
        raise refusal("plan.refused.expect-form", example=Option("expect", {"recall": 0.85}))
    values = {find_metric(name): float(value) for name, value in expect.items()}
    for metric, value in values.items():
        if not (metric.proportion or metric.pairwise):
            raise _refusal(metric, "cannot-expect")
        if not 0 < value < 1:
            raise refusal("plan.refused.expect-range", name=metric.name, value=value)
    return values


def usual_aims(values: Mapping[Metric, float], options: Mapping[str, Any]) -> list[Metric]:
    """The expected metrics. A study's prevalence that is not the population's is chosen, and not estimated."""
    given = options["prevalence"]
    return [each for each, value in values.items() if each != _PREVALENCE or given in (None, value)] or [*values]


def expected_statistics(
    metrics: Sequence[Metric], values: Mapping[Metric, float], options: Mapping[str, Any], method: Method
) -> tuple[list[Statistic], Message]:
    """Each metric's statistic, and the assumptions as a protocol states them."""
    if (share := values.get(_PREVALENCE, options["prevalence"])) is None:
        raise refusal("plan.refused.no-prevalence", example=Option("prevalence", 0.1))
    spec, statistics = ModelSpec("", "score", 0.5, (), parameters_of(options)), []
    for metric in metrics:
        dataset = InMemory(_population(metric, values, share))
        require_metric(spec, metric)
        statistics.append(measure(dataset, [spec.wanting([metric])], Design(), method).statistics[Key(metric.name, 0)])
    shown = {it.noun: worded(f"{value:g}", it.name) for it, value in values.items() if it != _PREVALENCE}
    said = [Message("plan.value", metric=noun, value=value) for noun, value in shown.items()]
    basis = Message(f"plan.basis.{'expected' if said else 'prevalence'}", values=said, prevalence=numbers.level(share))
    if options["prevalence"] not in (None, share):
        judged_by(spec, metrics)
        basis = Message("plan.basis.elsewhere", basis=basis, prevalence=numbers.level(options["prevalence"]))
    if any(metric.family == "ranking" for metric in metrics):
        basis = Message("plan.basis.binormal", basis=basis)
    return statistics, basis


def _population(metric: Metric, values: Mapping[Metric, float], prevalence: float) -> Rows:
    """Rows with counts that have the expected values, if those say enough to give them this metric."""
    aucs = [value for each, value in values.items() if each.pairwise]
    if metric.family == "threshold":
        scores = np.array([0.0, 1.0])
        tp, fp, fn, tn = _table(metric, {each: it for each, it in values.items() if each.proportion}, prevalence)
        shares = np.array([[fn, tp], [tn, fp]])
    elif metric.family == "ranking" and aucs:
        # Normal scores of equal variance in the two classes, in bins so narrow that their ties do not matter.
        shift = np.sqrt(2) * special.ndtri(aucs[0])
        edges = np.linspace(min(shift, 0) - 6, max(shift, 0) + 6, 8001)
        scores, shares = edges[1:], np.diff(special.ndtr([edges - shift, edges])) * [[prevalence], [1 - prevalence]]
    else:
        raise _refusal(metric, "needs-auc")
    side, at = np.nonzero(shares > 0)
    return Rows(side == 0, (scores[at],), count=shares[side, at] * _ROWS)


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
    sizes = np.abs(equations).sum(axis=1)
    equations, right = equations[sizes > 0] / sizes[sizes > 0, None], right[sizes > 0] / sizes[sizes > 0]
    if (rank := np.linalg.matrix_rank(equations.T @ equations)) < 2:
        # The values leave a line of tables, or all of them. Any will do if the metric's counts are the same in each.
        own = np.array([marks(metric.numerator), marks(metric.denominator)]) @ by_rate
        if not metric.proportion or np.linalg.matrix_rank(np.vstack([equations, own])) > rank:
            raise refusal("plan.refused.too-little", name=metric.name)
        # A line through ROC space crosses the diagonal that slopes the other way.
        rises = equations[:, 0] @ equations[:, 1] < 0
        equations, right = np.vstack([equations, [1, 1 if rises else -1]]), np.append(right, rises)
    cells: Floats = none_flagged + by_rate @ np.linalg.lstsq(equations, right)[0].clip(0, 1)
    if not (abs(balances @ cells) <= _TOLERANCE * (counted[:, 1] @ cells)).all():
        raise refusal("plan.refused.contradiction", names=[it.name for it in proportions], prevalence=prevalence)
    return cells
