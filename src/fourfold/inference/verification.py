"""A truth that only some rows have: the passes that correct every metric for which rows those are.

The rows fall into groups by the models' flags, and the labelled rows are taken as a random sample of each group. Each
then stands for its group's rows over its labels (Begg and Greenes 1983). `two_phase` makes the intervals.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.errors import refusal
from fourfold.data.account import Split
from fourfold.data.dataset import Dataset
from fourfold.data.rows import Rows, flagged, joined
from fourfold.inference.cells import CellSums
from fourfold.inference.method import Method
from fourfold.inference.moments import Influence, Key
from fourfold.inference.statistic import Design, FlagGroups, Linearized, Statistic, TwoPhase
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.metrics.tables import Cut, TableMetric
from fourfold.wording import Message

MOST_MODELS = 16
"""With flags. Each further model doubles the number of groups that may need labels."""
_TO_LABEL = 30
_MOST_LISTED = 4


class Flags(NamedTuple):
    """The models that flag rows. Bit i of a group's number is set where the i-th of them does not flag its rows."""

    cuts: tuple[Cut, ...]
    names: tuple[str, ...]

    @classmethod
    def of(cls, specs: Sequence[ModelSpec]) -> "Flags":
        flagging = [(Cut(number, spec.threshold), spec.name) for number, spec in enumerate(specs) if spec.has_table]
        return cls(tuple(cut for cut, _ in flagging), tuple(name for _, name in flagging))

    def numbers(self, rows: Rows) -> Index:
        numbers = np.zeros(len(rows), np.intp)
        for bit, (model, threshold) in enumerate(self.cuts):
            numbers += ~flagged(rows.predictions[model], threshold) << bit
        return numbers

    def totals(self, numbers: Index, rows: Rows, columns: Sequence[Array]) -> Floats:
        """Each column's sum in each group, by the rows' counts."""
        counts = np.ones(len(rows)) if rows.count is None else rows.count
        return np.array([np.bincount(numbers, counts * column, 1 << len(self.cuts)) for column in columns])

    def groups(self, dataset: Dataset) -> FlagGroups:
        sums = np.sum(dataset.scan(self._counts), axis=0)
        (numbers,) = sums[0].nonzero()
        return FlagGroups(numbers, *sums[:, numbers])

    def words(self, number: int) -> Message:
        """Which rows a group holds."""
        sides = [[name for bit, name in enumerate(self.names) if number >> bit & 1 == side] for side in (0, 1)]
        form = "mixed" if all(sides) else "flagged" if sides[0] else "cleared"
        return Message(f"designs.partial.group.{form}", flagging=sides[0], clearing=sides[1])

    def _counts(self, rows: Rows) -> Floats:
        assert rows.labelled is not None
        return self.totals(self.numbers(rows), rows, [np.ones(1), rows.labelled, rows.positive])


def check_labels(dataset: Dataset, specs: Sequence[ModelSpec]) -> tuple[Split, ...]:
    """Refuse a group without labels. For each score, give the labelled rows above and below each group's mean."""
    flags = Flags.of(specs)
    if reason := _lack_of_labels(flags, flags.groups(dataset)):
        raise refusal(reason.code, **reason.values)
    scored = [number for number, spec in enumerate(specs) if spec.kind != "pred"]
    if not scored:
        return ()
    sizes, *sums = np.sum(dataset.scan(partial(_score_sums, flags, scored)), axis=0)
    halves = np.sum(dataset.scan(partial(_halves, flags, scored, np.array(sums) / np.maximum(sizes, 1))), axis=0)
    return tuple(
        Split(specs[model].name, specs[model].kind, *map(int, counts))
        for model, of_model in zip(scored, halves, strict=True)
        for counts in of_model.T
        if counts[:2].any() and counts[2:].any() and counts[1::2].any()
    )


def labels_in_segment(name: str, own: FlagGroups, whole: FlagGroups) -> tuple[Split, ...]:
    """For each group of flags, the labelled and unlabelled rows of a segment and of the other segments."""
    at = whole.numbers.searchsorted(own.numbers)
    rows, labelled = whole.rows[at] - own.rows, whole.labelled[at] - own.labelled
    counts = np.array([own.labelled, own.rows - own.labelled, labelled, rows - labelled], np.int64).T
    return tuple(Split(name, "by", *each) for each in counts[rows > 0].tolist())


def measure_labelled(
    measure: Callable[..., SufficientStatistics],
    dataset: Dataset,
    specs: Sequence[ModelSpec],
    design: Design,
    method: Method,
    sweeps: bool,
) -> SufficientStatistics:
    """`measure` measures rows that all have a truth. The tables and sweeps estimate those of all the rows."""
    flags = Flags.of(specs)
    groups = flags.groups(dataset)
    if (groups.labelled == groups.rows).all():
        return replace(measure(dataset, design=Design(), method=method, sweeps=sweeps), design=design, groups=groups)
    weighted = partial(measure, design=Design(weighted=True))
    if reason := _lack_of_labels(flags, groups):
        return _undefined(weighted(dataset, method=method._replace(interval="none")), design, groups, reason)
    seen: dict[Key, Linearized] = {}
    padded: dict[Key, Linearized] = {}
    labelled = dataset.derived(partial(_labelled, flags, groups))
    study = weighted(labelled, method=method, sweeps=sweeps, then=partial(_linearize, flags, groups, 0.0, seen))
    if seen:
        with_halves = dataset.derived(partial(_with_halves, flags, groups))
        weighted(with_halves, method=method, then=partial(_linearize, flags, groups, 0.5, padded))
    for key, statistic in study.statistics.items():
        readings = tuple(found[key] for found in (seen, padded) if key in found)
        statistic.design = design
        statistic.two_phase = TwoPhase(groups, _cells(flags, groups, key, statistic), readings)
    return replace(study, design=design, groups=groups)


def _lack_of_labels(flags: Flags, groups: FlagGroups) -> Message | None:
    empty = [at for at in np.argsort(-groups.rows, kind="stable").tolist() if not groups.labelled[at]]
    if not empty:
        return None
    sizes = groups.rows.astype(int).tolist()
    needed = [min(size, _TO_LABEL) for size in sizes]
    listed = [
        Message(
            "designs.partial.to-label", n=needed[at], rows=int(groups.rows[at]), group=flags.words(groups.numbers[at])
        )
        for at in empty[:_MOST_LISTED]
    ]
    listed += [Message("designs.partial.more-groups", n=len(empty) - _MOST_LISTED)] * (len(empty) > _MOST_LISTED)
    return Message("designs.partial.no-label", groups=len(empty), total=sum(needed[at] for at in empty), listed=listed)


def _undefined(
    study: SufficientStatistics, design: Design, groups: FlagGroups, reason: Message
) -> SufficientStatistics:
    """A segment in which some group has no label keeps nothing but its counts."""
    counts = np.array([groups.positives.sum(), (groups.labelled - groups.positives).sum()])
    classes = CellSums(counts, np.full(2, np.nan), counts, np.diag(counts), int(counts.sum()))
    statistics = {
        key: Statistic(each.metric, math.nan, reason, design, classes) for key, each in study.statistics.items()
    }
    models = [model._replace(table=None, certain_and_wrong=0) for model in study.models]
    return replace(study, design=design, classes=classes, models=models, statistics=statistics, groups=groups)


def _labelled(flags: Flags, groups: FlagGroups, rows: Rows) -> Rows:
    assert rows.labelled is not None
    rows = Rows(rows.positive, rows.predictions, count=rows.count)[np.flatnonzero(rows.labelled)]
    return replace(rows, weight=(groups.rows / groups.labelled)[groups.numbers.searchsorted(flags.numbers(rows))])


def _with_halves(flags: Flags, groups: FlagGroups, rows: Rows) -> Rows:
    """Each group gains half a positive and half a negative, whose scores are spread as those of its labelled rows."""
    rows = _labelled(flags, groups, rows)
    at = groups.numbers.searchsorted(flags.numbers(rows))
    count = np.ones(len(rows)) if rows.count is None else rows.count
    half, weight = count / 2 / groups.labelled[at], (groups.rows / (groups.labelled + 1))[at]
    own = replace(rows, weight=weight, count=count + half)
    return joined([own, replace(own, positive=~rows.positive, count=half)])


def _cells(flags: Flags, groups: FlagGroups, key: Key, statistic: Statistic) -> Index | None:
    """The cell of each group's positives in the statistic's table. None if the flags do not determine that table."""
    metric, bits = statistic.metric, {cut.model: (bit, cut.threshold) for bit, cut in enumerate(flags.cuts)}
    if not isinstance(metric, TableMetric):
        return None
    cells = np.zeros(len(groups.numbers), np.intp)
    for place, model in enumerate((key.model,) if key.baseline is None else (key.model, key.baseline), 1):
        if not metric.needs_threshold:
            continue
        if model not in bits or metric.cut(bits[model][1]) != bits[model][1]:
            return None
        cells += (groups.numbers >> bits[model][0] & 1) << place
    return cells


def _linearize(
    flags: Flags,
    groups: FlagGroups,
    added: float,
    found: dict[Key, Linearized],
    study: SufficientStatistics,
    dataset: Dataset,
    influences: Callable[[Sequence[Key]], dict[Key, Influence]],
) -> None:
    """Put into `found` the two-phase variance of each statistic that is no function of the groups' shares alone."""
    keys = [key for key, each in study.statistics.items() if _cells(flags, groups, key, each) is None]
    known = influences([*{term for key in keys for term in ([key] if key.baseline is None else key.terms)}])
    keys = [key for key in keys if key in known or (key.baseline is not None and known.keys() >= {*key.terms})]
    if not keys:
        return
    sums = np.sum(dataset.scan(partial(_influence_sums, flags, groups, known, keys)), axis=0)
    labels = groups.labelled + 2 * added
    of_class = np.array([groups.positives, groups.labelled - groups.positives]) + added
    for key, (*by_class, square, cube, fourth) in zip(keys, sums, strict=True):
        mean = np.sum(by_class, axis=0) / labels
        within = np.maximum(square - labels * mean**2, 0) / np.maximum(groups.labelled - 1 + 4 * added, 1)
        variance = groups.rows @ mean**2 + groups.rows**2 / labels @ within
        central_fourth = (fourth - 4 * mean * cube + 6 * mean**2 * square) / labels - 3 * mean**4
        # The variance of the estimated variance gives the degrees of freedom (Satterthwaite 1946).
        noise = (groups.rows**2 / labels) ** 2 @ (np.maximum(central_fourth - within**2, 0) / labels)
        df = float(2 * variance**2 / noise) if noise > 0 else math.inf
        if added and study.statistics[key].metric.reads == "table":
            # Few of a group's labels may lie beyond this metric's own cut, so the halves hardly reach there. It gains a
            # label as large as those that carry the variance.
            variance += np.max((groups.rows / labels) ** 2 * central_fourth / np.where(within > 0, within, np.inf))
        steps = np.where(of_class > 0, by_class / np.maximum(of_class, 0.5) - mean, 0) * groups.rows / labels
        found[key] = Linearized(
            study.statistics[key].value, float(variance), df, float(-steps.min()), float(steps.max())
        )


def _influence_sums(
    flags: Flags, groups: FlagGroups, influences: dict[Key, Influence], keys: Sequence[Key], rows: Rows
) -> Floats:
    """For each key and group, the sums of the positives' influences, of the negatives', and of their powers."""
    numbers = flags.numbers(rows)
    own = {key: rows.join(rows.sides(), influence(rows)) for key, influence in influences.items()}
    columns = (own[key] if key.baseline is None else own[key.terms[0]] - own[key.terms[1]] for key in keys)
    terms = ([each * rows.positive, each * ~rows.positive, *(each**power for power in (2, 3, 4))] for each in columns)
    return np.array([flags.totals(numbers, rows, each)[:, groups.numbers] for each in terms])


def _tamed(rows: Rows, models: Sequence[int]) -> Iterator[Floats]:
    """The scores on a scale where no outlier decides the mean."""
    return (np.arcsinh(np.nan_to_num(rows.predictions[model].astype(np.float64))) for model in models)


def _score_sums(flags: Flags, models: Sequence[int], rows: Rows) -> Floats:
    return flags.totals(flags.numbers(rows), rows, [np.ones(1), *_tamed(rows, models)])


def _halves(flags: Flags, models: Sequence[int], means: Floats, rows: Rows) -> Floats:
    numbers, labelled = flags.numbers(rows), rows.labelled
    assert labelled is not None
    highs = (score > mean[numbers] for score, mean in zip(_tamed(rows, models), means, strict=True))
    cells = ([high & labelled, high & ~labelled, ~high & labelled, ~high & ~labelled] for high in highs)
    return np.array([flags.totals(numbers, rows, each) for each in cells])
