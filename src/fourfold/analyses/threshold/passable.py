"""What the gate can be expected to pass at a chosen threshold, on as many new rows.

A threshold is chosen so that a requirement is true. The gate asks more: that new rows show it, with their own noise and
their own margin. So the new rows are imagined to come out unluckily, as in a plan from a pilot study, and the bound
that the gate would then find is rounded outward.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from fourfold.analyses.inputs import Cohort
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.threshold.objective import Objective
from fourfold.inference.amounts import with_a_larger_amount
from fourfold.inference.intervals import estimate, infer
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.planning import after_a_pilot
from fourfold.inference.statistic import Statistic
from fourfold.inference.study import ModelSpec
from fourfold.metrics.metric import Metric

CHANCE = 0.9
"""That the gate passes all the requirements."""
_GATE = Method("conservative")


def passable(
    cohort: Cohort, spec: ModelSpec, objective: Objective, expected: Mapping[str, float]
) -> tuple[Requirement, ...]:
    """One for each requirement, or without any for the objective. None at all if some has no bound worth checking.

    `spec` has the threshold on the inner axis, and `expected` its values less their optimism, if those are known. The
    risk is shared among the requirements, and among the labels if there are several.
    """
    aims = dict.fromkeys((each.metric, each.is_floor) for each in objective.requirements)
    aims = aims or {(metric := objective.metrics[0], metric.better == "higher"): None}
    study = measure(cohort.dataset, [spec.wanting([metric for metric, _ in aims])], cohort.setup.design, _GATE)
    risk, found = (1 - CHANCE) / len(aims) / cohort.setup.among, []
    for metric, is_floor in aims:
        seen = study.statistics[Key(metric.name, 0)]
        unlucky = estimate(_unlucky(seen, risk, is_floor), _GATE)
        bound = unlucky.low if is_floor else unlucky.high
        if bound is None or not math.isfinite(margin := bound - float(seen.value)) or not margin:
            return ()
        found.append(_rounded(metric, expected.get(metric.name, seen.value) + margin, margin))
        if not objective.requirements and found[0].met_by(_of_a_coin(seen)):
            return ()
    return tuple(found) if all(each.metric.low < each.bound < each.metric.high for each in found) else ()


def _unlucky(seen: Statistic, risk: float, is_floor: bool) -> Statistic:
    """The statistic of new rows that come out so badly only with this chance."""
    errors = float(-special.ndtri(risk))
    if seen.metric.of_amounts:
        # A cost has a long tail, as its own bound knows. And the gate's margin grows with the largest new amount.
        if (error := seen.standard_error()[0]) > 0:
            errors = float((infer(seen, Method(level=1 - 2 * risk)).high - seen.value) / error)
        seen = with_a_larger_amount(seen, risk)
    return after_a_pilot(seen, 1, -errors if is_floor else errors)


def _of_a_coin(seen: Statistic) -> Any:
    """What flagging half the rows at random would get of a metric of the 2×2 table."""
    return math.nan if seen.table is None else seen.formula(np.tile(seen.classes.total_weight / 2, 2))


def _rounded(metric: Metric, bound: float, margin: float) -> Requirement:
    """To the last digit that is worth at most half of the margin. A cost, which may be mostly margin, keeps two."""
    decimals = -math.floor(math.log10(min(abs(margin) / 2, bound / 10 if metric.of_amounts else math.inf)))
    sign, outward = (">=", math.floor) if margin < 0 else ("<=", math.ceil)
    bound = round(outward(bound * 10**decimals) / 10**decimals, decimals)
    return Requirement(f"{metric.name}{sign}{bound:.12g}", metric, sign, bound)
