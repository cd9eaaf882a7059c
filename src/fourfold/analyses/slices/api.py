"""`find_slices` with its options. It imports the computing when called, so that help is quick."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from fourfold.analyses.declarations import Column, MetricName, Number, analysis
from fourfold.analyses.options import IntervalOptions, MetricOptions, RowOptions, method_of
from fourfold.core.options import whole

if TYPE_CHECKING:
    from fourfold.analyses.slices.result import SliceResult


class SliceOptions(RowOptions, MetricOptions, IntervalOptions, total=False):
    features: Annotated[Any, Column(repeatable=True)]
    metric: Annotated[str | None, MetricName()]
    worst: Annotated[int | None, Number("N", check=whole)]


@analysis("slices.cli", refuses={"by": "slices.refused.by"})
def find_slices(data: Any = None, **options: Unpack[SliceOptions]) -> "SliceResult":
    """Search the other columns, and pairs of them, for groups in which one model is clearly worse than on the rest.

    Groups are proposed on one part of the rows and tested on the other, so noise seldom yields one. A group that is
    merely harder, where the model is unsure and its scores say so, is listed apart, in `harder`.

    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> site, risk = random.choice(["Kobe", "Nara", "Osaka"], 3000), random.beta(0.5, 0.5, 3000)
    >>> ill = random.random(3000) < np.where(site == "Nara", 0.5, risk)
    >>> find_slices({"ill": ill, "risk": risk, "site": site}, truth="ill", prob="risk").slices[0].where
    ['site=Nara']
    """
    from fourfold.analyses.inputs import declare
    from fourfold.analyses.slices import find

    return find.find_slices(declare(data, options), method_of(options))
