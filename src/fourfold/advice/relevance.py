"""Which of a report's findings have no bearing on a decision that rests on just some metrics."""

from collections.abc import Callable, Sequence

from fourfold.advice.phrases import cited
from fourfold.metrics.metric import Metric
from fourfold.results.report import Finding

_CALIBRATION = ("miscalibrated", "miscalibrated-segment", "possibly-miscalibrated", "calibration-in-sample")
_BEARS_ON: dict[str, Callable[[Metric], bool]] = {
    **dict.fromkeys((*_CALIBRATION, "certain-and-wrong"), lambda metric: metric.family == "probability"),
    **dict.fromkeys(("default-threshold", "few-flagged"), lambda metric: metric.needs_threshold),
    **dict.fromkeys(("accuracy-trap", "rare-class"), lambda metric: metric.name in ("accuracy", "error_rate")),
    "f1-trap": lambda metric: metric.name in ("f1", "fbeta", "jaccard"),
    "information-criteria": lambda metric: metric.describes_fit,
}
_OF_THEIR_METRICS = ("weak-segment", "segment-gap")
"""The findings that bear on the metrics which they name."""


def beside_the_point(finding: Finding, metrics: Sequence[Metric]) -> bool:
    """Any finding that is not listed here bears on every metric, as do a leak and rows that were left out."""
    if finding.code in _OF_THEIR_METRICS:
        named = [value for _, value in cited([finding._words])]
        return not any(metric.noun in named for metric in metrics)
    return finding.code in _BEARS_ON and not any(map(_BEARS_ON[finding.code], metrics))
