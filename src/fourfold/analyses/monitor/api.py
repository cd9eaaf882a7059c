"""`monitor` with its options. It imports the computing when called, so that help is quick."""

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from fourfold.analyses.declarations import Declaration, FilePath, MetricName, Number, analysis
from fourfold.analyses.options import LevelOptions, MetricOptions, ProbabilityOptions, RowOptions
from fourfold.core.options import whole

if TYPE_CHECKING:
    from fourfold.analyses.monitor.result import Monitoring


class MonitorOptions(RowOptions, MetricOptions, ProbabilityOptions, LevelOptions, total=False):
    time: Annotated[str | None, Declaration("COLUMN:PERIOD", required=True)]
    since: Annotated[str | date | None, Declaration("DATE")]
    reference: Annotated[Any, FilePath(repeatable=True)]
    require: Annotated[str | Iterable[str] | None, Declaration("RULE", repeatable=True)]
    wait: Annotated[int | None, Number("N", check=whole, default=0)]
    metrics: Annotated[Iterable[str] | None, MetricName(section="metrics", repeatable=True, common=True)]


_REFUSED = {
    "by": "monitor.refused.by",
    "model_column": "monitor.refused.long-table",
    **dict.fromkeys(("interval", "resamples", "seed"), "monitor.refused.intervals"),
}


@analysis("monitor.cli", refuses=_REFUSED)
def monitor(data: Any = None, **options: Unpack[MonitorOptions]) -> "Monitoring":
    """Judge each period of a released model's logs against a reference. The truth may be absent, or come late.

    While the requirements hold, the chance of any alarm in 52 periods is at most 1 - `level`.

    >>> days = ["2025-01-15"] * 500 + ["2025-02-15"] * 500 + ["2025-03-15"] * 500
    >>> logs = {"day": days, "risk": [n % 100 / 100 for n in range(1000)] + [0.0] * 500}
    >>> result = monitor(logs, prob="risk", time="day:month", since="2025-02")
    >>> [period["verdict"] for period in result.to_dict()["periods"]], result.verdict
    (['ok', 'alarm'], 'alarm')
    """
    from fourfold.analyses.monitor import decide, logs

    return decide.monitor(logs.declare_logs(data, options))
