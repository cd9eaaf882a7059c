"""`choose_threshold` with its options. It imports the computing when called, so that help is quick."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from fourfold.analyses import acts
from fourfold.analyses.declarations import Declaration, MetricName, Number, Share, analysis
from fourfold.analyses.options import MAX_RESAMPLES, MetricOptions, RowOptions, SeedOptions
from fourfold.core.confusion import Confusion
from fourfold.core.errors import refusal
from fourfold.core.options import fraction, whole
from fourfold.wording import Option

if TYPE_CHECKING:
    from fourfold.analyses.threshold.result import ThresholdChoice


def _resamples(name: str, value: Any) -> int:
    if whole(name, value) > MAX_RESAMPLES:
        raise refusal("options.resamples", option=Option(name, value), low=0, high=MAX_RESAMPLES)
    return int(value)


class ThresholdOptions(RowOptions, MetricOptions, SeedOptions, total=False):
    maximize: Annotated[str | None, MetricName()]
    require: Annotated[str | Iterable[str] | None, Declaration("RULE", repeatable=True)]
    confidence: Annotated[
        float | None, Share("X", check=fraction, default=0.9, keeps_none=True, acts=acts.on_requirements)
    ]
    resamples: Annotated[int | None, Number("N", "intervals", check=_resamples)]


_REFUSED = {
    "pred": "threshold.refused.labels",
    "threshold": "threshold.refused.threshold",
    "by": "threshold.refused.by",
    "interval": "threshold.refused.intervals",
    "level": "threshold.refused.intervals",
}


@analysis("threshold.cli", refuses=_REFUSED)
def choose_threshold(data: Any = None, **options: Unpack[ThresholdOptions]) -> "ThresholdChoice":
    """The best threshold of one model among all its distinct scores, and what to expect of it on new data.

    With `confidence=None`, the requirements need to hold on these rows alone. A cost is a number, or a column that
    gives each row's own.

    >>> truth, score = [0, 0, 1, 0, 0, 1, 1, 1] * 50, [1, 2, 3, 4, 5, 6, 7, 8] * 50
    >>> choose_threshold(truth=truth, score=score, require="precision>=0.9").threshold
    6
    >>> choose_threshold(truth=truth, score=score, cost_fp=1, cost_fn=10).threshold
    3
    """
    from fourfold.analyses.inputs import declare
    from fourfold.analyses.threshold import choose, labels

    if isinstance(data, Confusion):
        raise refusal("threshold.refused.labels")
    if options["score"] is None and options["prob"] is None:
        raise refusal("threshold.refused.no-model")
    with declare(data, options, labels=True).ready() as setup:
        return labels.choose_thresholds(setup) if setup.labels else choose.choose_threshold(setup)
