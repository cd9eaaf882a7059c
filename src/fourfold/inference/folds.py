"""Cross-validation: the folds are groups, a metric is their mean, and its interval allows for the retraining.

The folds' training sets overlap, so their values are correlated, and repeats reuse the very same cases. The interval
is Nadeau and Bengio's (2003), from the spread of the folds' values. A few folds can agree by chance, so it is never
shorter than the interval of one test set that holds each case once.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.core.arrays import Floats, Index, summed
from fourfold.core.groups import concatenated
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows
from fourfold.inference.distributions import around, critical_value, two_sided_p
from fourfold.inference.estimates import Bounds, Estimates
from fourfold.inference.fold_layout import FOLD, FoldsSeen, ranked_within_folds, repeats_by_id
from fourfold.inference.moments import NO_VARIANCE, Key
from fourfold.inference.passes import Task
from fourfold.inference.spanning import Spanning, Split, split
from fourfold.inference.statistic import FoldLayout, OverFolds, Statistic
from fourfold.inference.study import SufficientStatistics
from fourfold.wording import Message


@np.errstate(invalid="ignore")
def measure_folds(task: Task, dataset: Dataset) -> SufficientStatistics:
    """The tables and sweeps pool the folds, and count each case once."""
    design, layout, baseline, spanning = task.design, task.design.folds, task.baseline, task.spanning
    assert layout is not None and layout.names
    fixed = Task(task.specs, design._replace(folds=None), task.method, baseline, conservative=True)
    repeats, by_class, checked = _repeats(dataset, layout)
    # Of the pooled rows no value is wanted, and one metric of each kind brings the sweeps and counts about.
    few = [spec.wanting([*{(it.family, it.reads): it for it in spec.metrics[::-1]}.values()]) for spec in task.specs]
    pooled = Task(few, fixed.design, task.method._replace(interval="none"), sweeps=task.sweeps)
    whole = pooled.run(dataset if repeats == 1 else dataset.derived(partial(_counted_once, by_class))).of_group(0)
    keys = [Key(name, number) for number, spec in enumerate(task.specs) for name in spec.names]
    keys += [key._replace(baseline=baseline) for key in keys if baseline not in (None, key.model)]
    shared = Spanning.of(keys, whole, task.method.interval)
    unused = {it.name for spec in task.specs for it in spec.metrics if it.pools_folds and not spanning}
    apart, by_fold = _by_fold(fixed._replace(spanning=shared, values_only=unused), dataset, layout)
    numbers = apart.numbers
    counts = next(iter(by_fold.values())).classes.rows.T.astype(int).tolist()
    seen = FoldsSeen(tuple(layout.names[number] for number in numbers), repeats, tuple(map(tuple, counts)), checked)
    by_repeat, overlaps = _by_repeat(fixed, dataset, layout), _overlaps(apart, keys, whole.classes.units)
    statistics: dict[Key, Statistic] = {}
    for key, own in by_fold.items():
        if (parts := by_repeat.get(key)) is not None:
            growth, why = _growth_of_a_repeat(parts, seen, layout), next(filter(None, parts.why), None)
        else:
            growth = 1.0 if seen.too_small_for(own.metric) else len(numbers) / max(repeats, overlaps.get(key, 1.0))
            parts, why = own, why_no_mean("designs.folds.undefined", seen.names, own.value, own.why)
        folds = OverFolds(own.value, parts, growth, layout.test_per_training)
        terms = None if key.baseline is None else (statistics[key.terms[0]], statistics[key.terms[1]])
        value = parts.value.mean()
        statistics[key] = Statistic(own.metric, value, why, design, whole.classes, terms=terms, folds=folds)
    columns = list(map(keys.index, spanning.keys)) if spanning else []
    of_the_mean = [each.derived(partial(_on_the_mean, columns, len(numbers))) for each in apart.by_cluster if columns]
    return replace(whole, design=design, statistics=statistics, by_cluster=of_the_mean, folds=seen)


def bounds(statistic: Statistic, whole_sets: Estimates, level: float) -> Bounds:
    """`whole_sets` has the interval of each part, were it as large as all together. Their margins are averaged."""
    folds, metric, mean = statistic.folds, statistic.metric, statistic.value
    assert folds is not None
    if not np.isfinite(mean):
        return Bounds(whole_sets.low.min(), whole_sets.high.max(), "nadeau-bengio")
    margins = np.where(whole_sets.same, 0, [whole_sets.value - whole_sets.low, whole_sets.high - whole_sets.value])
    down, up = np.sqrt(np.nansum(margins**2, axis=1) / np.maximum((margins >= 0).sum(axis=1), 1))
    low, high, count = mean - down, mean + up, len(folds.values)
    p_value = two_sided_p(critical_value(level) * mean / (down if mean > 0 else up))
    if count > 1 and not metric.pools_folds and (spread := folds.values.var(ddof=1)) > 1e-28 * mean**2 + NO_VARIANCE:
        error = math.sqrt((1 / count + folds.test_per_training) * spread / statistic.growth)
        half_width = critical_value(level, count - 1) * error
        on_own_scale = statistic.terms is None and metric.low < mean < metric.high
        ends = around(metric, mean, half_width) if on_own_scale else (mean - half_width, mean + half_width)
        low, high = min(low, ends[0]), max(high, ends[1])
        p_value = np.fmax(p_value, two_sided_p(mean / error, count - 1))
    if low == high:
        return Bounds(why=np.ravel(whole_sets.why)[0])
    return Bounds(low, high, "nadeau-bengio", p_value if statistic.terms else math.nan)


def _repeats(dataset: Dataset, layout: FoldLayout) -> tuple[float, Floats, bool]:
    """In how many folds a case of these rows is, the same for each class, and whether ids say so."""
    if layout.checked and (by_id := repeats_by_id(dataset)) is not None:
        return by_id[0], by_id[1:], True
    sizes = summed(dataset.scan(lambda rows: np.bincount(FOLD.of(rows), minlength=len(layout.names))))
    repeats = len({layout.repeat_of[fold] for fold in sizes.nonzero()[0]})
    return repeats, np.full(2, repeats), False


def _counted_once(repeats: Floats, rows: Rows) -> Rows:
    shares = 1 / np.where(rows.positive, repeats[0], repeats[1])
    return replace(rows, count=shares if rows.count is None else shares * rows.count)


def _by_fold(task: Task, dataset: Dataset, layout: FoldLayout) -> tuple[Split, dict[Key, Statistic]]:
    """The folds that have rows as they were measured, and their statistics."""
    folds = split(dataset, FOLD, len(layout.names), lambda batch: [task.run(batch)], task.spanning)
    return folds, concatenated([each.statistics for each in folds.batches])


def _by_repeat(task: Task, dataset: Dataset, layout: FoldLayout) -> dict[Key, Statistic]:
    """The metrics that pool a repeat's folds. A ranking compares only each row's rank within its own fold."""
    found: dict[Key, Statistic] = {}
    for by_rank in (False, True):
        wanted = [
            spec.wanting([each for each in spec.metrics if each.pools_folds and (each.reads == "ranking") == by_rank])
            for spec in task.specs
        ]
        if models := [number for number, spec in enumerate(wanted) if spec.metrics]:
            rows = ranked_within_folds(dataset, models, len(layout.names)) if by_rank else dataset
            if any(layout.repeat_of):
                rows = rows.derived(partial(_with_repeats_as_folds, np.array(layout.repeat_of)))
                found |= _by_fold(task._replace(specs=wanted), rows, layout)[1]
            else:
                found |= task._replace(specs=wanted).run(rows).statistics
    return found


def _with_repeats_as_folds(repeat_of: Index, rows: Rows) -> Rows:
    return replace(rows, roles={**rows.roles, "fold": (repeat_of[FOLD.of(rows)],)})


def _growth_of_a_repeat(parts: Statistic, seen: FoldsSeen, layout: FoldLayout) -> float:
    """The size at which a repeat has Nadeau and Bengio's variance, with a fold's sampling variance for their spread.

    Where the repeats are not known, a single part holds each case several times. Only clusters allow for that.
    """
    folds, repeats = len(seen.names), len(parts.value)
    copies = 1.0 if parts.design.clustered else seen.repeats / repeats
    return min(seen.repeats / (1 + folds * layout.test_per_training * (folds > 1)), 1) / copies


def why_no_mean(code: str, names: Sequence[str], values: Floats, reasons: Sequence[object]) -> Message | None:
    """A mean of the others alone would be biased, so one undefined fold or label leaves the mean undefined."""
    if not (faulty := ~np.isfinite(values)).any():
        return None
    first = (faulty.astype(int) + np.isnan(values)).argmax()
    return Message(code, faulty=int(faulty.sum()), total=len(names), name=names[first], reason=reasons[first])


def _overlaps(folds: Split, keys: Sequence[Key], clusters: int) -> dict[Key, float]:
    """By what factor the clusters that several folds share raise the variance of each mean."""
    if not folds.batches[0].design.clustered:
        return {}
    shared = zip(keys, folds.covariances, strict=False)
    measured = {key: float(each.sum() / each.trace()) for key, each in shared if each.trace() > NO_VARIANCE}
    # Where no variation was seen, the rows of a cluster are taken to be copies of each other.
    copies = summed([each.classes.units.sum() for each in folds.batches]) / clusters
    return dict.fromkeys(folds.batches[0].statistics, copies) | measured


def _on_the_mean(columns: Sequence[int], folds: int, totals: Rows) -> Rows:
    """From the clusters' influences on their folds, some of those on the mean of the folds."""
    return replace(totals, influences=tuple(totals.influences[at] / folds for at in columns))
