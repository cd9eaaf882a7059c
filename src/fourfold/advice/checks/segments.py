"""Checks across the segments of a `by` column."""

from collections.abc import Iterator, Sequence

import numpy as np

from fourfold.advice.audit import Audit
from fourfold.advice.checks.probabilities import clear_faults
from fourfold.advice.naming import Naming
from fourfold.advice.phrases import info, noun, some_of, warning, worded
from fourfold.advice.sizes import is_small, scarce_classes
from fourfold.inference.distributions import critical_value
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import number
from fourfold.results.report import Data, Finding, Gap, Segments
from fourfold.wording import Message

_WIDE_GAP = 0.05
_UNEQUAL = 1.25
"""Segments differ in size if the largest has more than this many times the rows of the smallest."""
_SHARED = 0.75
"""Segments share their clusters if each has this share of them on average. Readers may have skipped some cases."""
_BY_CLASS = ("roc_auc", "partial_auc", "ks", "recall", "specificity", "fpr", "fnr", "balanced_accuracy", "youden")


class Segmentation:
    """The segments of one column. Those that lack rows of either class take no part in the tests."""

    def __init__(self, naming: Naming, segments: Segments) -> None:
        self._naming, self._column, self._segments = naming, naming.column, segments
        self._ample = np.array([not scarce_classes(data) for data in segments.data])

    def small(self, needed: set[str]) -> Iterator[Finding]:
        """The segments that have too few of a class on which some metric rests."""
        data = self._segments.data
        if small := [at for at in np.flatnonzero(~self._ample).tolist() if is_small(data[at], needed)]:
            scarce = set[str]().union(*(scarce_classes(data[at]) for at in small))
            key = f"small-segments.{'both' if len(scarce) > 1 else min(scarce)}"
            names = some_of(list(map(self._name, small)))
            yield warning(key, column=self._column, small=len(small), total=len(data), names=names)

    def unequal(self, metrics: Sequence[str]) -> Iterator[Finding]:
        """The same number of rows is a larger share of a smaller segment, so the segments' values do not compare."""
        counted = [noun(name) for name in metrics if find_metric(name).counts_rows]
        if counted and max(sizes := [data.n for data in self._segments.data]) > _UNEQUAL * min(sizes):
            yield info("count-in-segments", metric=counted[0], column=self._column, least=min(sizes), most=max(sizes))

    def clustering(self, whole: Data) -> Iterator[Finding]:
        """Segments that are the clusters themselves, or that all hold the same ones, are not taken as a sample."""
        data = self._segments.data
        if whole.clusters is None or len(data) < 2:
            return
        if data[0].clusters is None:
            yield info("segments-are-clusters", column=self._column)
        elif sum(each.clusters or 0 for each in data) >= _SHARED * len(data) * whole.clusters:
            # Readers have one row for each case, or at least the same rows. Weeks that share their customers have not.
            alike = all(each.n == each.clusters for each in data) or len({each[:2] for each in data}) == 1
            yield (warning if alike else info)("shared-clusters", column=self._column, count=len(data))

    def miscalibrated(self, audit: Audit) -> Iterator[Finding]:
        """Probabilities that are too high in one segment and too low in another can look right over all the rows."""
        found = clear_faults(audit, self._segments.estimates[audit.model.name], among=int(self._ample.sum()) or 1)
        faults = [
            Message("findings.miscalibrated-segment.item", name=self._name(at), metric=metric, value=number(value))
            for at, (metric, value) in sorted(found.items())
            if self._ample[at] and self._could_be_recalibrated(audit, at)
        ]
        if faults:
            yield warning("miscalibrated-segment.all", column=self._column, faults=some_of(faults))

    def uneven(self, audit: Audit, gaps: Sequence[Gap]) -> Iterator[Finding]:
        """The segments in which a model is clearly worse than in the others, and the gaps that matter."""
        weak, rest = self._weak(audit)
        if weak:
            items = [Message("findings.weak-segment.item", name=self._name(at), value=number(weak[at])) for at in weak]
            values = {"metric": noun(audit.skill_metric), "weak": some_of(items), "rest": number(rest)}
            yield warning("weak-segment.all", audit.model.name, column=self._column, **values)
        own = (gap for gap in gaps if (gap.by, gap.model) == (self._naming.by, audit.model.name))
        if wide := [gap for gap in own if (gap.estimate.low or 0) >= _WIDE_GAP and _ignores_prevalence(gap.metric)]:
            wide.sort(key=lambda gap: -(gap.estimate.low or 0))
            yield self._describe(wide, [self._segments.names[at] for at in weak])

    def _weak(self, audit: Audit) -> tuple[dict[int, float], float]:
        """By their numbers, the skills that are clearly below the others, lowest first; and the mean of the rest."""
        if audit.skill_metric != "roc_auc" and audit.table is None:
            return {}, np.nan
        found = self._segments.estimates[audit.model.name][audit.skill_metric]
        tested = np.flatnonzero(self._ample & ~np.isnan(found.value))
        if (others := len(tested) - 1) < 1:
            return {}, np.nan
        values, errors = found.value[tested], (found.high - found.value)[tested] / critical_value(audit.level)
        errors[~(errors > 0)] = [audit.rough_error(self._segments.data[at]) for at in tested[~(errors > 0)]]
        shortfalls = (values.sum() - values) / others - values
        errors = np.sqrt(errors**2 + ((errors**2).sum() - errors**2) / others**2)
        # The worst of many segments looks bad by luck alone, so the bar rises with their number.
        clear = shortfalls >= np.maximum(0.1, critical_value(1 - 0.002 / len(tested)) * errors)
        weakest = np.flatnonzero(clear)[np.argsort(values[clear], kind="stable")]
        return dict(zip(tested[weakest].tolist(), values[weakest].tolist(), strict=True)), values[~clear].mean()

    def _describe(self, gaps: Sequence[Gap], named: Sequence[str]) -> Finding:
        """It names the pair that the table of gaps names, unless the lower segment was `named` as weak already."""
        sizes = [{"low": worded(number(gap.estimate.low), gap.metric), "metric": noun(gap.metric)} for gap in gaps]
        model, metric, (higher, lower) = gaps[0].model, gaps[0].metric, gaps[0].clearest or ("", "")
        if lower in named:
            items = [Message("findings.segment-gap.item", **size) for size in sizes]
            return warning("segment-gap.size", model, column=self._column, sizes=items)
        values = dict(
            sizes[0], column=self._column, higher=self._naming.segment(higher), lower=self._naming.segment(lower)
        )
        for key, name in (("high_value", higher), ("low_value", lower)):
            values[key] = worded(number(self._segments[name].model(model).metrics[metric].value), metric)
        others = Message("findings.segment-gap.others", metrics=[size["metric"] for size in sizes[1:]])
        return warning("segment-gap.first", model, others=others if sizes[1:] else "", **values)

    def _name(self, at: int) -> Message | str:
        return self._naming.segment(self._segments.names[at])

    def _could_be_recalibrated(self, audit: Audit, at: int) -> bool:
        segment = self._segments[self._segments.names[at]]
        return Audit(segment.data, segment.model(audit.model.name), audit.level).could_be_recalibrated


def _ignores_prevalence(metric: str) -> bool:
    """Whether the metric is the same in segments that differ only in their share of positives."""
    name, _, point = metric.partition("@")
    return name in _BY_CLASS and not point.startswith("top")
