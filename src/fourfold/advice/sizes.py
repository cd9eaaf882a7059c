"""Whether some rows are too few for a metric. That depends on the metric: a false positive rate needs no positives."""

from collections.abc import Iterable, Set

from fourfold.advice.phrases import negatives, positives
from fourfold.metrics.names import find_metric
from fourfold.results.report import Data, Finding
from fourfold.wording import Message

_FEW_ROWS = _FEW_CLUSTERS = 30
"""Below these sizes of a class, intervals can cover less often than they say."""
_FEW_LABELS, _FEW_LABELS_OF_A_CLASS = 100, 10
"""With a partial truth, the intervals have not been shown to cover below these."""
_CELLS = {"positives": {"tp", "fn"}, "negatives": {"fp", "tn"}}
_BOTH = frozenset(_CELLS)


def classes_needed(metrics: Iterable[str]) -> set[str]:
    """A proportion of one class rests on that class, a proportion of all the rows on neither, and the rest on both."""
    needed: set[str] = set()
    for metric in map(find_metric, metrics):
        cells = set(metric.denominator) if metric.proportion else set()
        if len(cells) < 4:
            needed |= {side for side, own in _CELLS.items() if own == cells} or _BOTH
        if needed == _BOTH:
            break
    return needed


def scarce_classes(data: Data) -> Set[str]:
    """The classes that have too few rows, or too small an effective size."""
    if data.labelled not in (None, data.n):
        # Correcting for a partial truth takes the labels of both classes, whatever the metric.
        return _BOTH if _few_labels(data) or _few_clusters(data) else set()
    if data.clusters is not None and data.clusters < _FEW_CLUSTERS:
        return _BOTH
    scarce = {"positives"} if min(data.positives, data.effective_positives + 0.5) < _FEW_ROWS else set()
    return scarce | {"negatives"} if min(data.negatives, data.effective_negatives + 0.5) < _FEW_ROWS else scarce


def is_small(data: Data, needed: set[str]) -> bool:
    """Whether the rows are too few for metrics that need these classes."""
    scarce = scarce_classes(data)
    return scarce == _BOTH or not scarce.isdisjoint(needed)


def size_findings(data: Data, needed: set[str]) -> list[Finding]:
    if not is_small(data, needed):
        return []
    small = _small_sample if data.labelled in (None, data.n) else _few_labels
    found = {"small-sample": small(data), "few-clusters": _few_clusters(data)}
    return [Finding(code, "warning", message) for code, message in found.items() if message]


def _small_sample(data: Data) -> Message | None:
    side, rows, _ = _smaller_class(data)
    if not rows:
        return Message("findings.small-sample.one-class", side=side, n=data.n)
    if max(data.positives, data.negatives) < _FEW_ROWS:
        return Message("findings.small-sample.both", positives=data.positives, negatives=data.negatives)
    if rows < _FEW_ROWS:
        return Message("findings.small-sample.rows", side=side, rows=rows, n=data.n)
    side, rows, effective = _smaller_class(data, effectively=True)
    # With clusters the effective size counts clusters, which `_few_clusters` judges.
    if data.clusters is None and effective + 0.5 < _FEW_ROWS:
        return Message("findings.small-sample.weights", side=side, rows=rows, worth=round(effective))
    return None


def _few_labels(data: Data) -> Message | None:
    side, rows, _ = _smaller_class(data)
    if (data.labelled or 0) < _FEW_LABELS:
        return Message("designs.partial.few-labels", labelled=data.labelled)
    if rows < _FEW_LABELS_OF_A_CLASS:
        return Message("designs.partial.few-of-a-class", labelled=data.labelled, rows=rows, side=side)
    return None


def _few_clusters(data: Data) -> Message | None:
    if data.clusters is not None and data.clusters < _FEW_CLUSTERS:
        return Message("findings.few-clusters.all", clusters=data.clusters, n=data.n)
    side, rows, effective = _smaller_class(data, effectively=True)
    if data.clusters is not None and rows >= _FEW_ROWS and effective + 0.5 < _FEW_CLUSTERS:
        return Message("findings.few-clusters.class", side=side, clusters=data.clusters, worth=round(effective))
    return None


def _smaller_class(data: Data, effectively: bool = False) -> tuple[Message, int, float]:
    """The name, rows and effective size of the class with fewer rows, or with the smaller effective size."""
    if data.effective_positives <= data.effective_negatives if effectively else data.positives <= data.negatives:
        return positives(data), data.positives, data.effective_positives
    return negatives(data), data.negatives, data.effective_negatives
