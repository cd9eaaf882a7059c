"""`gate` with its options. It imports the computing when called, so that help is quick."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from fourfold.analyses.declarations import Declaration, analysis
from fourfold.analyses.options import IntervalOptions, MetricOptions, ProbabilityOptions, RowOptions, method_of

if TYPE_CHECKING:
    from fourfold.analyses.gate.result import GateResult


class GateOptions(RowOptions, MetricOptions, ProbabilityOptions, IntervalOptions, total=False):
    require: Annotated[str | Iterable[str] | None, Declaration("RULE", repeatable=True, required=True)]
    baseline: Annotated[str | None, Declaration("MODEL")]


@analysis("gate.cli")
def gate(data: Any = None, **options: Unpack[GateOptions]) -> "GateResult":
    """Check every model but the baseline against every requirement, on all rows and in each segment of `by`.

    A check passes when its whole interval meets the requirement, fails when the whole interval misses it, and is
    otherwise inconclusive.

    >>> from fourfold import Confusion
    >>> gate(Confusion(tp=900, fp=50, fn=100, tn=500), require="recall>=0.8").verdict
    'pass'
    >>> gate(Confusion(tp=17, fp=50, fn=3, tn=500), require="recall>=0.8").verdict
    'inconclusive'
    """
    from fourfold.analyses.gate import decide, labels
    from fourfold.analyses.inputs import declare

    with declare(data, options, labels=True).ready() as setup:
        return (labels.gate if setup.labels else decide.gate)(setup, method_of(options))
