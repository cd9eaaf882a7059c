"""`plan` with its options. It imports the computing when called, so that help is quick."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from fourfold.analyses import acts
from fourfold.analyses.declarations import Choice, Declaration, MetricName, Share, analysis
from fourfold.analyses.options import LevelOptions, MetricOptions, RowOptions
from fourfold.core.errors import refusal
from fourfold.core.options import fraction, number, positive
from fourfold.wording import Option

if TYPE_CHECKING:
    from fourfold.analyses.plan.result import Plan

PlannedInterval = Literal["auto", "exact", "conservative"]


def _power(name: str, value: Any) -> float:
    if not 0.5 <= fraction(name, value) <= 0.9999:
        raise refusal("plan.refused.power", option=Option(name, value))
    return float(value)


class PlanOptions(RowOptions, MetricOptions, LevelOptions, total=False):
    expect: Annotated[Mapping[str, float] | None, Share("X", check=number, by_name=True, of_metrics=True)]
    width: Annotated[float | None, Share("X", check=positive)]
    metrics: Annotated[Iterable[str] | None, MetricName(repeatable=True)]
    require: Annotated[str | Iterable[str] | None, Declaration("RULE", repeatable=True)]
    power: Annotated[float | None, Share("X", check=_power, default=0.8, acts=acts.on_requirements)]
    baseline: Annotated[str | None, Declaration("MODEL")]
    interval: Annotated[
        PlannedInterval | None,
        Choice("KIND", "intervals", among=PlannedInterval, default="auto", acts=acts.on_the_method),
    ]


@analysis("plan.cli", refuses={"by": "plan.refused.by"})
def plan(data: Any = None, **options: Unpack[PlanOptions]) -> "Plan":
    """The rows that a study needs for intervals of a given `width`, or to pass a gate with a given `power`.

    It starts from the values that you `expect`, with the `prevalence`, or from the rows of a pilot study.

    >>> plan(prevalence=0.1, expect={"recall": 0.8}, width=0.14).positives
    124
    """
    from fourfold.analyses.plan import size

    return size.plan(data, options)
