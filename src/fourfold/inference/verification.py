"""A truth that only some rows have: the passes that correct every metric for which rows those are.

Each labelled row stands for its stratum's rows over its labels (Begg and Greenes 1983). The intervals are those of any
weighted sample, but for the variance: the strata's sizes are known from all the rows, which makes it that of two-phase
sampling (Cochran 1977).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.core.arrays import Floats, summed
from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.data.groups import Grouping
from fourfold.data.rows import ColumnKey, Rows
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.moments import Influences, Key
from fourfold.inference.passes import Passes, Task
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.strata import ByScore, BySegment, Covariate, Flags, Strata
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.metrics.tables import Cut
from fourfold.wording import Message

MOST_MODELS = 16
"""With flags. Each further model doubles the number of strata that may need labels."""
_TO_LABEL = 30
_MOST_LISTED = 4
_TELLING_LABELS = 10


def covariates_of(dataset: Dataset, specs: Sequence[ModelSpec], segments: Sequence[Grouping]) -> tuple[Covariate, ...]:
    """What the chance of a label may depend on beside the flags. A stratum without any label is refused.

    They are in the order of their names, so that the order of the options does not matter.
    """
    by: list[Covariate] = [
        BySegment(each.name, ColumnKey("by", at), (*each.names.values(),)) for at, each in enumerate(segments)
    ]
    scores: list[Covariate] = [
        ByScore.of(spec.name, number, dataset) for number, spec in enumerate(specs) if spec.kind != "pred"
    ]
    by, scores = (sorted(each, key=lambda it: it.name) for each in (by, scores))
    for find, covariates in ((_only_positives, by), (_lack_of_labels, [*by, *scores])):
        if reason := find(Strata.of(dataset, [_flags(specs), *covariates])):
            raise refusal(reason.code, **reason.values)
    return (*by, *scores)


def measure_labelled(task: Task, dataset: Dataset) -> SufficientStatistics:
    """The tables and sweeps estimate those of all the rows."""
    design, weighted = task.design, task._replace(design=Design(weighted=True))
    strata = Strata.of(dataset, [_flags(task.specs), *design.covariates])
    if (strata.labelled == strata.rows).all():
        return replace(task._replace(design=Design()).run(dataset).of_group(0), design=design, strata=strata)
    if reason := _lack_of_labels(strata):
        values = weighted._replace(method=task.method._replace(interval="none"), sweeps=False)
        return _undefined(values.run(dataset).of_group(0), design, strata, reason)
    passes = Passes(weighted, dataset.derived(partial(_labelled, strata)), by_row=True)
    study = passes.found.of_group(0)
    wanted = [] if task.method.interval == "none" else [*study.statistics]
    savings = _savings(strata, passes.dataset, passes.influences_on(wanted))
    for key, statistic in study.statistics.items():
        statistic.design = design
        if key in savings:
            moments = statistic.influences
            statistic.moments = moments._replace(square=moments.square - savings[key])
            del statistic.influences
    return replace(study, design=design, strata=strata)


def _flags(specs: Sequence[ModelSpec]) -> Flags:
    flagging = [(Cut(number, spec.threshold), spec.name) for number, spec in enumerate(specs) if spec.has_table]
    return Flags(tuple(cut for cut, _ in flagging), tuple(name for _, name in flagging))


def _lack_of_labels(strata: Strata) -> Message | None:
    if not (empty := [at for at in np.argsort(-strata.rows, kind="stable").tolist() if not strata.labelled[at]]):
        return None
    sizes = strata.rows.astype(int).tolist()
    listed = [
        Message("designs.partial.to-label", n=min(sizes[at], _TO_LABEL), rows=sizes[at], group=list(strata.words[at]))
        for at in empty[:_MOST_LISTED]
    ]
    listed += [Message("designs.partial.more-groups", n=len(empty) - _MOST_LISTED)] * (len(empty) > _MOST_LISTED)
    total = sum(min(sizes[at], _TO_LABEL) for at in empty)
    return Message("designs.partial.no-label", groups=len(empty), total=total, listed=listed)


def _only_positives(strata: Strata) -> Message | None:
    """Where no model flags the rows and yet every label is positive, the truth decided which rows have one."""
    for words, rows, labelled, positives in zip(
        strata.words, strata.rows, strata.labelled, strata.positives, strict=True
    ):
        if words[0].code.endswith("cleared") and _TELLING_LABELS <= labelled == positives < rows:
            return Message("designs.partial.only-positives", n=int(labelled), rows=int(rows), group=list(words))
    return None


def _undefined(study: SufficientStatistics, design: Design, strata: Strata, reason: Message) -> SufficientStatistics:
    """A segment in which some stratum has no label keeps nothing but its counts."""
    counts = np.array([strata.positives.sum(), (strata.labelled - strata.positives).sum()])
    classes = CellSums(counts, np.full(2, np.nan), counts, np.diag(counts), int(counts.sum()))
    statistics = {
        key: Statistic(each.metric, math.nan, reason, design, classes) for key, each in study.statistics.items()
    }
    models = [model._replace(table=None, certain_and_wrong=0) for model in study.models]
    return replace(study, design=design, classes=classes, models=models, statistics=statistics, strata=strata)


def _labelled(strata: Strata, rows: Rows) -> Rows:
    assert rows.labelled is not None
    rows = replace(rows, labelled=None)[np.flatnonzero(rows.labelled)]
    return replace(rows, weight=(strata.rows / strata.labelled)[strata.numbers(rows)])


def _savings(strata: Strata, dataset: Dataset, influences: Influences) -> dict[Key, float]:
    """How far each statistic's two-phase variance lies below that of a weighted sample."""
    sums, labels, savings = summed(dataset.scan(partial(_influence_sums, strata, influences))), strata.labelled, {}
    for key, (total, square) in zip(influences.keys, sums, strict=True):
        weighted, between = (strata.rows / labels) ** 2 * square, strata.rows * (total / labels) ** 2
        within = (weighted - strata.rows / labels * between) * labels / np.maximum(labels - 1, 1)
        # A single label shows no variance within its stratum, so there nothing is saved.
        savings[key] = (weighted - within - between)[labels > 1].sum()
    return savings


def _influence_sums(strata: Strata, influences: Influences, rows: Rows) -> Floats:
    """For each key, the sums of the influences and of their squares in each stratum."""
    numbers, count = strata.numbers(rows), 1.0 if rows.count is None else rows.count
    columns = map(rows.in_own_order, influences(rows))
    return np.array([[np.bincount(numbers, count * each**k, len(strata.rows)) for k in (1, 2)] for each in columns])
