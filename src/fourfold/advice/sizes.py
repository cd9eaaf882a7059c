"""Whether some rows are too few for a metric. That depends on the metric: a false positive rate needs no positives."""

from collections.abc import Iterable

from fourfold.advice.phrases import negatives, positives
from fourfold.metrics.names import find_metric
from fourfold.results.report import Data, Finding
from fourfold.wording import Message

_FEW_ROWS = _FEW_CLUSTERS = 30
"""Below these sizes of a class, intervals can cover less often than they say."""
_FEW_LABELS, _FEW_LABELS_OF_A_CLASS = 100, 10
"""With a partial truth, the intervals have not been shown to cover below these."""
_CELLS = {"positives": {"tp", "fn"}, "negatives": {"fp", "tn"}}


def classes_needed(metrics: Iterable[str]) -> set[str]:
    """A proportion of one class rests on that class, a proportion of all the rows on neither, and the rest on both."""
    needed: set[str] = set()
    for metric in map(find_metric, metrics):
        cells = set(metric.denominator) if metric.proportion else set()
        if len(cells) < 4:
            needed |= {side for side, own in _CELLS.items() if own == cells} or set(_CELLS)
    return needed


def scarce_classes(data: Data) -> set[str]:
    """The classes that have too few rows, or too small an effective size."""
    partial = data.labelled not in (None, data.n)
    if (data.clusters or _FEW_CLUSTERS) < _FEW_CLUSTERS or (partial and (data.labelled or 0) < _FEW_LABELS):
        return set(_CELLS)
    sizes = (data.positives, data.effective_positives), (data.negatives, data.effective_negatives)
    scarce = {
        side
        for side, (rows, effective) in zip(_CELLS, sizes, strict=True)
        if rows < (_FEW_LABELS_OF_A_CLASS if partial else _FEW_ROWS)
        or (effective + 0.5 < _FEW_ROWS <= rows and (data.clusters is not None or not partial))
    }
    # Correcting for a partial truth takes the labels of both classes, whatever the metric.
    return set(_CELLS) if scarce and partial else scarce


def is_small(data: Data, needed: set[str]) -> bool:
    """Whether the rows are too few for metrics that need these classes."""
    scarce = scarce_classes(data)
    return len(scarce) == len(_CELLS) or not scarce.isdisjoint(needed)


def size_findings(data: Data, needed: set[str]) -> list[Finding]:
    if not is_small(data, needed):
        return []
    small = _small_sample if data.labelled in (None, data.n) else _few_labels
    found = {"small-sample": small(data), "few-clusters": _few_clusters(data)}
    return [Finding(code, "warning", message) for code, message in found.items() if message]


def _small_sample(data: Data) -> Message | None:
    side, rows = _smaller_class(data)
    if not rows:
        return Message("findings.small-sample.one-class", side=side, n=data.n)
    if max(data.positives, data.negatives) < _FEW_ROWS:
        return Message("findings.small-sample.both", positives=data.positives, negatives=data.negatives)
    if rows < _FEW_ROWS:
        return Message("findings.small-sample.rows", side=side, rows=rows, n=data.n)
    side, rows, effective = _weaker_class(data)
    # With clusters the effective size counts clusters, which `_few_clusters` judges.
    if data.clusters is None and effective < _FEW_ROWS:
        return Message("findings.small-sample.weights", side=side, rows=rows, worth=effective)
    return None


def _few_labels(data: Data) -> Message | None:
    side, rows = _smaller_class(data)
    if (data.labelled or 0) < _FEW_LABELS:
        return Message("designs.partial.few-labels", labelled=data.labelled)
    if rows < _FEW_LABELS_OF_A_CLASS:
        return Message("designs.partial.few-of-a-class", labelled=data.labelled, rows=rows, side=side)
    return None


def _few_clusters(data: Data) -> Message | None:
    if data.clusters is None:
        return None
    side, rows, effective = _weaker_class(data)
    if data.clusters < _FEW_CLUSTERS:
        return Message("findings.few-clusters.all", clusters=data.clusters, n=data.n)
    if rows >= _FEW_ROWS and effective < _FEW_CLUSTERS:
        return Message("findings.few-clusters.class", side=side, clusters=data.clusters, worth=effective)
    return None


def _smaller_class(data: Data) -> tuple[Message, int]:
    return (positives(data), data.positives) if data.positives <= data.negatives else (negatives(data), data.negatives)


def _weaker_class(data: Data) -> tuple[Message, int, int]:
    """The name, rows and effective size of the class whose effective size is smaller."""
    if data.effective_positives <= data.effective_negatives:
        return positives(data), data.positives, round(data.effective_positives)
    return negatives(data), data.negatives, round(data.effective_negatives)
