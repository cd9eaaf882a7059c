"""Cross-validation: a metric is the mean over the folds, and its interval allows for the retraining.

The folds' training sets overlap, so their values are correlated, and repeats reuse the very same cases. The interval
is Nadeau and Bengio's (2003), from the spread of the folds' values. A few folds can agree by chance, so it is never
shorter than the interval of one test set that holds each case once.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.data.dataset import Dataset
from fourfold.engines.clusters import Totals, by_cluster
from fourfold.engines.memory import one_by_one
from fourfold.inference.cells import CellSums
from fourfold.inference.distributions import around, critical_value, two_sided_p
from fourfold.inference.estimates import Estimates
from fourfold.inference.fold_layout import FOLD as _FOLD
from fourfold.inference.fold_layout import FoldsSeen, repeats_by_id
from fourfold.inference.method import Method
from fourfold.inference.moments import NO_VARIANCE, Key
from fourfold.inference.spanning import ClusterInfluences, Spanning, covariances
from fourfold.inference.statistic import Bounds, Design, OverFolds, Statistic, withheld
from fourfold.inference.study import SufficientStatistics
from fourfold.wording import Message


@np.errstate(invalid="ignore")
def measure_folds(
    measure: Callable[..., SufficientStatistics],
    dataset: Dataset,
    design: Design,
    method: Method,
    sweeps: bool,
    spanning: Spanning | None,
) -> SufficientStatistics:
    """`measure` measures fixed models. The tables and sweeps pool the folds, and count each case once."""
    layout, fixed = design.folds, design._replace(folds=None)
    assert layout is not None and layout.names
    pooled = measure(dataset, design=fixed, method=method._replace(interval="none"), sweeps=sweeps)
    asked = Spanning.of([key for key in pooled.statistics if key.baseline is None], pooled.classes, fixed)
    parts = one_by_one(dataset, _FOLD, len(layout.names), partial(measure, design=fixed, method=method, spanning=asked))
    numbers = sorted(parts)
    names, studies = tuple(layout.names[number] for number in numbers), [parts[number] for number in numbers]
    by_class = repeats_by_id(dataset) if layout.checked else None
    by_id = None if by_class is None else pooled.classes.rows.sum() / (pooled.classes.rows / by_class).sum()
    repeats = by_id or len({layout.repeat_of[number] for number in numbers})
    classes, overlaps = _per_repeat(pooled.classes, repeats, fixed), _overlaps(studies, pooled.classes.units)
    counts = tuple((int(study.classes.rows[0]), int(study.classes.rows[1])) for study in studies)
    seen = FoldsSeen(names, repeats, counts, by_id is not None)
    statistics: dict[Key, Statistic] = {}
    for key in pooled.statistics:
        own = tuple(study.statistics[key] for study in studies)
        worth = len(own) / max(repeats, overlaps.get(key, 1.0))
        folds = OverFolds(own, layout.test_per_training, 1.0 if seen.too_small_for(own[0].metric) else worth)
        value = sum(each.value for each in own) / len(own)
        statistic = Statistic(own[0].metric, value, _reason(names, own), design, classes, folds=folds)
        if key.baseline is not None:
            statistic.terms = statistics[key.terms[0]], statistics[key.terms[1]]
        statistics[key] = statistic
    models = [
        model._replace(
            table=model.table and _per_repeat(model.table, repeats, fixed),
            sweep=model.sweep and model.sweep.scaled(1 / repeats),
        )
        for model in pooled.models
    ]
    return replace(
        pooled,
        design=design,
        classes=classes,
        models=models,
        statistics=statistics,
        by_cluster=spanning and _of_the_mean(studies, spanning.keys),
        folds=seen,
    )


def as_whole_test_sets(statistic: Statistic) -> list[Statistic]:
    """Each fold as it would be with as many cases as all the folds have together."""
    assert statistic.folds is not None
    return [part.enlarged(statistic.folds.worth * statistic.growth) for part in statistic.folds.parts]


def bounds(statistic: Statistic, whole_sets: Sequence[Estimates], level: float) -> Bounds:
    """`whole_sets` are the intervals of `as_whole_test_sets`. Their margins are averaged as variances would be."""
    folds, metric, mean = statistic.folds, statistic.metric, statistic.value
    assert folds is not None
    margins = [
        (0.0, 0.0) if each.same else (each.value - each.low, each.high - each.value)
        for each in whole_sets
        if each.same or not np.isnan(each.low)
    ]
    down, up = np.sqrt(np.mean(np.square(margins or [(0.0, 0.0)]), axis=0)).tolist()
    low, high, count = mean - down, mean + up, len(folds.parts)
    towards_zero = down if mean > 0 else up
    p_values = [two_sided_p(critical_value(level) * mean / towards_zero)] if towards_zero else []
    spread = float(np.var([part.value for part in folds.parts], ddof=1)) if count > 1 else 0.0
    if spread > 1e-28 * mean**2 + NO_VARIANCE:
        error = math.sqrt((1 / count + folds.test_per_training) * spread / statistic.growth)
        half_width = critical_value(level, count - 1) * error
        on_own_scale = statistic.terms is None and metric.low < mean < metric.high
        ends = around(metric, mean, half_width) if on_own_scale else (mean - half_width, mean + half_width)
        low, high = min(low, ends[0]), max(high, ends[1])
        p_values.append(two_sided_p(mean / error, count - 1))
    if low == high:
        return withheld(Message("reasons.no-variation"))
    return Bounds(low, high, "nadeau-bengio", max(p_values, default=math.nan) if statistic.terms else math.nan)


def _reason(names: Sequence[str], parts: Sequence[Statistic]) -> Message | None:
    """A mean of the other folds alone would be biased, so one undefined fold leaves the mean undefined."""
    faulty = [(name, part) for name, part in zip(names, parts, strict=True) if not math.isfinite(part.value)]
    if not faulty:
        return None
    name, part = next((each for each in faulty if math.isnan(each[1].value)), faulty[0])
    return Message("designs.folds.undefined", faulty=len(faulty), folds=len(parts), name=name, reason=part.why)


def _overlaps(studies: Sequence[SufficientStatistics], clusters: int) -> dict[Key, float]:
    """By what factor the clusters that several folds share raise the variance of each mean."""
    if not studies[0].design.clustered:
        return {}
    shared = covariances([study.by_cluster and _with_differences(study.by_cluster, study) for study in studies])
    measured = {key: float(each.sum() / each.trace()) for key, each in shared.items() if each.trace() > NO_VARIANCE}
    # Where no variation was seen, the rows of a cluster are taken to be copies of each other.
    return dict.fromkeys(studies[0].statistics, sum(study.classes.units for study in studies) / clusters) | measured


def _with_differences(found: ClusterInfluences, study: SufficientStatistics) -> ClusterInfluences:
    own, pairs = found.influences, (key for key in study.statistics if key.baseline is not None)
    differences = {key: own[key.terms[0]] - own[key.terms[1]] for key in pairs if own.keys() >= {*key.terms}}
    return found._replace(influences=own | differences)


def _of_the_mean(studies: Sequence[SufficientStatistics], keys: Sequence[Key]) -> ClusterInfluences | None:
    parts = [study.by_cluster for study in studies if study.by_cluster]
    keys = [key for key in keys if all(key in part.influences for part in parts)]
    if not (parts and keys):
        return None
    totals = by_cluster([Totals(part.clusters, np.array([part.influences[key] for key in keys])) for part in parts])
    return ClusterInfluences(totals.keys, dict(zip(keys, totals.sums / len(studies), strict=True)))


def _per_repeat(table: CellSums, repeats: float, design: Design) -> CellSums:
    """Repeats multiply the rows, but they only enlarge the clusters."""
    once = table.enlarged(1 / repeats)
    if not design.clustered:
        return once
    return once._replace(second=table.second / repeats**2, units=table.units)
