"""Whether some rows are too few for a metric. That depends on the metric: a false positive rate needs no positives."""

from collections.abc import Iterable, Iterator, Set

from fourfold.advice.phrases import sides, warning
from fourfold.metrics.names import find_metric
from fourfold.results.report import Data, Finding

FEW_ROWS = _FEW_CLUSTERS = 30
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
        return _BOTH if any(_shortages(data)) else set()
    if data.clusters is not None and data.clusters < _FEW_CLUSTERS:
        return _BOTH
    scarce = {"positives"} if min(data.positives, data.effective_positives + 0.5) < FEW_ROWS else set()
    return scarce | {"negatives"} if min(data.negatives, data.effective_negatives + 0.5) < FEW_ROWS else scarce


def is_small(data: Data, needed: set[str]) -> bool:
    """Whether the rows are too few for metrics that need these classes."""
    scarce = scarce_classes(data)
    return scarce == _BOTH or not scarce.isdisjoint(needed)


def size_findings(data: Data, needed: set[str]) -> list[Finding]:
    return list(_shortages(data)) if is_small(data, needed) else []


def _shortages(data: Data) -> Iterator[Finding]:
    """`rows` are those of the smaller class, and `effective` is the smaller of the classes' effective sizes."""
    names, sizes = list(sides(data).values()), (data.effective_positives, data.effective_negatives)
    counts, thinner = (data.positives, data.negatives), sizes[1] < sizes[0]
    rows, side, effective = min(counts), names[counts[1] < counts[0]], sizes[thinner]
    is_thin = effective + 0.5 < FEW_ROWS <= counts[thinner]
    if data.labelled is not None and data.labelled != data.n:
        if data.labelled < _FEW_LABELS:
            yield warning("small-sample.labels", labelled=data.labelled)
        elif rows < _FEW_LABELS_OF_A_CLASS:
            yield warning("small-sample.labels-of-a-class", labelled=data.labelled, rows=rows, side=side)
    elif not rows:
        yield warning("small-sample.one-class", side=side, n=data.n)
    elif max(counts) < FEW_ROWS:
        yield warning("small-sample.both", positives=data.positives, negatives=data.negatives)
    elif rows < FEW_ROWS:
        yield warning("small-sample.rows", side=side, rows=rows, n=data.n)
    elif is_thin and data.clusters is None:
        yield warning("small-sample.weights", side=names[thinner], rows=counts[thinner], worth=round(effective))
    # With clusters, the effective size counts clusters.
    if data.clusters is not None and data.clusters < _FEW_CLUSTERS:
        yield warning("few-clusters.all", clusters=data.clusters, n=data.n)
    elif data.clusters is not None and is_thin:
        yield warning("few-clusters.class", side=names[thinner], clusters=data.clusters, worth=round(effective))
