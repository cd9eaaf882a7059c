"""`evaluate` and `compare` with their options. They import the computing when called, so that help is quick."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from fourfold.advice import Goal
from fourfold.analyses.declarations import Choice, Declaration, MetricName, analysis
from fourfold.analyses.options import IntervalOptions, MetricOptions, ProbabilityOptions, RowOptions, method_of
from fourfold.core.confusion import Rates
from fourfold.core.options import as_list

if TYPE_CHECKING:
    from fourfold.analyses.report.result import Comparison, Evaluation

_Zones = str | Iterable[float | str]


def _zones(_: str, value: Any) -> Any:
    """What the edges mean is known only when the column has been read."""
    return value if isinstance(value, str) else as_list(value)


class ReportOptions(RowOptions, MetricOptions, ProbabilityOptions, IntervalOptions, total=False):
    metrics: Annotated[Iterable[str] | None, MetricName(section="metrics", repeatable=True, common=True)]


class EvaluateOptions(ReportOptions, total=False):
    goal: Annotated[Goal | None, Choice("GOAL", "metrics", among=Goal, common=True)]
    zones: Annotated[_Zones | Mapping[str, _Zones] | None, Declaration("EDGES", "metrics", by_name=True, check=_zones)]


class CompareOptions(ReportOptions, total=False):
    baseline: Annotated[str | None, Declaration("MODEL", "own")]


@analysis("cli.report")
def evaluate(data: Any = None, **options: Unpack[EvaluateOptions]) -> "Evaluation":
    """Every metric that the predictions allow, with intervals, findings and, for several models, comparisons.

    >>> result = evaluate(truth=[1, 1, 1, 0, 0, 0], prob=[0.9, 0.6, 0.4, 0.7, 0.2, 0.1])
    >>> recall = result.metric("sensitivity")
    >>> round(recall.value, 3), round(recall.low, 3), round(recall.high, 3), recall.method
    (0.667, 0.208, 0.939, 'wilson')
    """
    from fourfold.analyses.inputs import declare
    from fourfold.analyses.report import assess, labels, rates

    if isinstance(data, Rates):
        return rates.evaluate_rates(data, options)
    with declare(data, options, labels=True).ready() as setup:
        return assess.evaluate(
            setup, method_of(options), labels.assess_labels if setup.labels else assess.reviewed_report
        )


@analysis("cli.compare")
def compare(data: Any = None, **options: Unpack[CompareOptions]) -> "Comparison":
    """Each model against a baseline: paired differences with intervals and Holm-adjusted p-values.

    Models come in the order `pred`, `score`, `prob`, and then as given. The first is the usual baseline.

    >>> truth, old, new = [1] * 20 + [0] * 20, [1, 0] * 20, [1] * 19 + [0] * 21
    >>> (row,) = compare(truth=truth, pred={"old": old, "new": new}, metrics=["accuracy"]).to_dict()["comparisons"]
    >>> round(row["value"], 3), row["verdict"]
    (0.475, 'better')
    """
    from fourfold.analyses.inputs import declare
    from fourfold.analyses.report import assess, labels

    with declare(data, options, labels=True).ready() as setup:
        return assess.compare(
            setup, method_of(options), labels.assess_labels if setup.labels else assess.reviewed_report
        )
