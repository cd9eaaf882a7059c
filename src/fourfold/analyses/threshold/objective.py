"""What a threshold is chosen for, checked before any data is read."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fourfold.analyses.requirements import Requirement, parse_requirements
from fourfold.core.arrays import Floats, Mask
from fourfold.core.errors import refusal
from fourfold.inference.simultaneous import Tables
from fourfold.inference.study import ModelSpec
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.cost import Cost
from fourfold.metrics.metric import NO_PARAMETERS, Metric, Parameters
from fourfold.metrics.names import find_metric
from fourfold.metrics.tables import TableMetric
from fourfold.metrics.threshold import Cells
from fourfold.wording import Option

ROUNDING = 1e-12
"""Numbers that differ by less than this share are taken to be equal."""

_USUAL_OBJECTIVES = {"misses": "specificity", "false-alarms": "recall", None: "youden"}


class Objective(NamedTuple):
    """What to optimize, and subject to what. The methods give one answer for each of the tables."""

    name: str
    """A metric to maximize, or the cost."""
    requirements: tuple[Requirement, ...] = ()
    confidence: float | None = None
    """None if there are no requirements, or if they need hold only as observed."""
    parameters: Parameters = NO_PARAMETERS

    @property
    def metrics(self) -> list[Metric]:
        """The one to optimize, and those of the requirements."""
        return [find_metric(self.name), *(each.metric for each in self.requirements)]

    @property
    def cost(self) -> Cost | None:
        """The cost with its prices, if that is what is minimized."""
        return metric.given(self.parameters) if isinstance(metric := find_metric(self.name), Cost) else None

    @property
    def favours_fewer_errors(self) -> bool:
        """No requirement could be met by making more errors, as one such as `recall<=0.9` could."""
        return all(each.metric.better == ("higher" if each.is_floor else "lower") for each in self.requirements)

    def value(self, name: str, tables: Tables) -> Any:
        metric, table = find_metric(name).given(self.parameters), Cells(*tables.total_weight)
        if isinstance(metric, Cost) and tables.cost is not None:
            return metric.of_table(table, Cells(*tables.cost))
        return metric.of_table(table)

    def values(self, table: Tables) -> dict[str, float]:
        """Every metric that a report gives of one table, with those that are used here."""
        used = {"youden", *(metric.name for metric in self.metrics)}
        names = [
            name
            for name, metric in CATALOGUE.items()
            if metric.family == "threshold" and (metric.reported or name in used)
            if not metric.option or metric.option in self.parameters
        ]
        return {name: self.value(name, table).item() for name in names}

    def gain(self, tables: Tables) -> Floats:
        """The objective on a scale where more is better, and nothing is worse than undefined."""
        value = self.value(self.name, tables)
        if cost := self.cost:
            # In units of the cheaper error, so that what counts as a tie does not depend on the currency.
            cells, stakes = tables.total_weight, tables.cost
            unit = min(cost.prices) if stakes is None else ((stakes[:2] + stakes[2:]) / (cells[:2] + cells[2:])).min(0)
            value = -value / np.where(unit > 0, unit, 1)
        gain: Floats = np.fmax(value, -np.inf)
        return gain

    def met_as_observed(self, tables: Tables) -> Mask:
        met = np.ones(tables.total_weight.shape[1:], np.bool_)
        for each in self.requirements:
            value = self.value(each.metric.name, tables)
            met &= each.met_by(np.where(abs(value - each.bound) <= ROUNDING * abs(each.bound), each.bound, value))
        return met


def objective_from(
    spec: ModelSpec, maximize: Any = None, require: Any = None, confidence: float | None = None
) -> Objective:
    """Check the options against each other. Each has passed its own check."""
    requirements = parse_requirements(require)
    for requirement in requirements:
        if requirement.relative:
            raise refusal("threshold.refused.baseline", text=requirement.text)
        _check_metric(requirement.metric)
    if confidence is not None and not 0.5 <= confidence <= 0.999999:
        raise refusal("threshold.refused.confidence", option=Option("confidence", confidence))
    # Requirements that limit one kind of error leave the other kind to be made rare.
    usual = _USUAL_OBJECTIVES[common_limit(each.metric for each in requirements)]
    objective = Objective(usual, requirements, confidence if requirements else None, spec.parameters)
    if "cost_fp" in spec.parameters:
        if maximize is not None:
            raise refusal("threshold.refused.two-objectives")
        return objective._replace(name="cost")
    if maximize is None:
        return objective
    metric = find_metric(maximize)
    _check_metric(metric)
    if metric.better == "neither":
        raise refusal(
            "threshold.refused.no-direction", name=metric.name, example=Option("require", f"{metric.name}<=0.05")
        )
    if isinstance(metric, TableMetric) and metric.better == "lower":
        raise refusal("threshold.refused.lower", name=metric.name, instead=Option("maximize", metric.complement))
    return objective._replace(name=metric.name)


def common_limit(metrics: Iterable[Metric]) -> str | None:
    """The kind of error, "misses" or "false-alarms", if all these metrics limit that one alone."""
    limits = {metric.limits for metric in metrics}
    return limits.pop() if len(limits) == 1 else None


def _check_metric(metric: Metric) -> None:
    if metric.name not in CATALOGUE:
        raise refusal("threshold.refused.own-threshold", name=metric.name, example=Option("require", "fpr<=0.01"))
    if metric.of_amounts:
        raise refusal("threshold.refused.cost")
    if not metric.needs_threshold:
        raise refusal("threshold.refused.not-by-threshold", name=metric.name)
