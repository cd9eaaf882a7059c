"""`pool` with its options. It imports the computing when called, so that help is quick."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from fourfold.analyses import acts
from fourfold.analyses.declarations import Choice, Column, Declaration, MetricName, Share, analysis
from fourfold.analyses.options import LevelOptions, RowOptions, method_of
from fourfold.core.options import fraction

if TYPE_CHECKING:
    from fourfold.analyses.pool.result import Pooled

_Interval = Literal["auto", "exact"]


class PoolOptions(RowOptions, LevelOptions, total=False):
    tp: Annotated[Any, Column()]
    fp: Annotated[Any, Column()]
    fn: Annotated[Any, Column()]
    tn: Annotated[Any, Column()]
    baseline: Annotated[str | None, Declaration("MODEL")]
    metrics: Annotated[Iterable[str] | None, MetricName(section="metrics", repeatable=True, common=True)]
    prevalence: Annotated[float | None, Share("X", "metrics", check=fraction, acts=acts.on_a_metric)]
    interval: Annotated[
        _Interval | None, Choice("KIND", "intervals", among=_Interval, default="auto", acts=acts.on_the_method)
    ]


@analysis("pool.cli")
def pool(data: Any = None, **options: Unpack[PoolOptions]) -> "Pooled":
    """The value in a typical centre, study or reader of `by`, and what a new one may see.

    Centres are rows with their own cases, and readers are rows that share their `id`. Studies have one row each, with
    the columns `tp`, `fp`, `fn` and `tn`. Several models are compared with the first.

    >>> found = pool(by=list("ABCD"), tp=[45, 80, 18, 61], fp=[12, 40, 3, 9], fn=[5, 4, 0, 19], tn=[88, 95, 47, 160])
    >>> recall = found.metric("sensitivity")
    >>> round(recall.value, 2), round(recall.low, 2), round(recall.high, 2), recall.method
    (0.9, 0.69, 0.98, 'bivariate')
    """
    from fourfold.analyses.pool.assess import assess
    from fourfold.analyses.pool.groups import open_groups

    method = method_of(options)
    with open_groups(data, options) as groups:
        return assess(groups, method)
