"""Operating points: a metric of the 2×2 table where the ROC curve has a given rate, such as recall at 1% FPR.

Rows that tie at the cut are flagged in proportion, which is the straight line of the curve.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.data.rows import Rows
from fourfold.metrics.metric import Measurement, Parameter, one_class_reason
from fourfold.metrics.partitions import NEGATIVE, POSITIVE, Pair, Partition
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.ranking import RankingMetric
from fourfold.metrics.tables import TableMetric, blind_table, proportion_of
from fourfold.metrics.threshold import Cells, Ratio
from fourfold.wording import Message

_STEPS = np.geomspace(1 / 8, 1024, 92)
_OFFSETS = np.concatenate([-_STEPS[::-1], [0], _STEPS])
"""Where the curve is read, in standard errors from the point. Clusters and plans of small studies need the far ones."""
_SLOPE_OVER = np.array([-1.96, 1.96])
"""The curve's slope at the point is that of the line between these two readings."""
_ALL = "tp fp fn tn"


def _from_fpr(fpr: Any, recall: Any, prevalence: Any) -> Cells:
    return Cells(prevalence * recall, (1 - prevalence) * fpr, prevalence * (1 - recall), (1 - prevalence) * (1 - fpr))


def _from_recall(recall: Any, fpr: Any, prevalence: Any) -> Cells:
    return _from_fpr(fpr, recall, prevalence)


def _from_flags(flagged: Any, precision: Any, missed: Any) -> Cells:
    return Cells(flagged * precision, flagged * (1 - precision), (1 - flagged) * missed, (1 - flagged) * (1 - missed))


class Axis(NamedTuple):
    """A rate that rises along the ROC curve."""

    counts: tuple[int, int]
    """Whether it counts the flagged positives, and the flagged negatives."""
    proportions: tuple[TableMetric, TableMetric, TableMetric]
    """The rate itself, and two others that are independent of it and together with it fix the table."""
    table: Callable[[Any, Any, Any], Cells]
    """The table of shares that has those three."""

    def along(self, positives: Any, negatives: Any) -> Any:
        return self.counts[POSITIVE] * positives + self.counts[NEGATIVE] * negatives

    def rates(self, table: Cells) -> list[Any]:
        return [proportion.of_table(table) for proportion in self.proportions]


_RECALL, _FPR = proportion_of("tp", "tp fn"), proportion_of("fp", "fp tn")
_PRECISION = proportion_of("tp", "tp fp")
_PREVALENCE = proportion_of("tp fn", _ALL)
FPR = Axis((0, 1), (_FPR, _RECALL, _PREVALENCE), _from_fpr)
RECALL = Axis((1, 0), (_RECALL, _FPR, _PREVALENCE), _from_recall)
TOP = Axis((1, 1), (proportion_of("tp fp", _ALL), _PRECISION, proportion_of("fn", "fn tn")), _from_flags)

POINTS = {
    Parameter("fpr", example=0.01, closed="both"): (FPR, False),
    Parameter("specificity", example=0.95, closed="both"): (FPR, True),
    Parameter("recall", example=0.95, closed="both"): (RECALL, False),
    Parameter("fnr", example=0.05, closed="both"): (RECALL, True),
    Parameter("top", example=500, counts=True): (TOP, False),
}
"""The ways to name a point: its axis, and whether the number given is one minus the axis's rate."""


class Point(NamedTuple):
    """Where an operating point lies in some rows, and the curve around it."""

    axis: Axis
    threshold: Any
    """The observed score that comes nearest to the point when used as a threshold."""
    nearest: Cells
    """The table at that threshold."""
    score: Any
    fraction: float
    """The point itself flags the rows above this score, and this share of those that have it."""
    rates: tuple[float, float, float]
    """The axis's three proportions at the point itself."""
    shares: Floats
    readings: Floats
    """The other two proportions at each of these `shares` of the axis."""
    slopes: Floats = np.zeros(3)
    """How the metric moves with each of the three, the first by moving the threshold along the curve."""
    by_cell: Floats = np.zeros(4)
    """The influence of a row in each cell."""

    @property
    def tied(self) -> bool:
        """Whether the point lies between two real thresholds, so that some rows are flagged in proportion."""
        return 0 < self.fraction < 1

    def rate(self, name: str) -> float:
        """The "recall", "fpr" or "precision" at the nearest threshold."""
        return float({"recall": _RECALL, "fpr": _FPR, "precision": _PRECISION}[name].of_table(self.nearest))

    def read(self, shares: Floats) -> list[Floats]:
        return [np.interp(shares, self.shares, reading) for reading in self.readings]


class _Reading(NamedTuple):
    """The curve at some targets, as far as one partition holds it."""

    reached: Any
    """Whether each target lies before the partition's end."""
    before: Floats
    after: Floats
    """The flagged positives and negatives at the two real thresholds between which each target lies."""
    fraction: Floats
    """How far each target lies from the first of them to the second."""
    score: Any
    """The second threshold and, if the partition holds it, the first."""


@dataclass(frozen=True)
class OperatingPoint(RankingMetric):
    base: TableMetric
    _: KW_ONLY
    axis: Axis
    target: float
    """A share of the axis, or a number of rows."""

    @classmethod
    def of(cls, base: TableMetric, parameter: Parameter, value: float) -> Self:
        axis, mirrored = POINTS[parameter]
        kept = {name: getattr(base, name) for name in ("better", "low", "high", "option", "numerator", "denominator")}
        target = value if parameter.counts else float(1 - value if mirrored else value)
        name = parameter.key(base.name, value)
        return cls(name, base, axis=axis, target=target, parameter=parameter, at_value=value, reported=False, **kept)

    def bound(self, **arguments: Any) -> Self:
        return replace(super().bound(**arguments), base=self.base.bound(**arguments))

    def _at(self, words: Message) -> Message:
        assert self.parameter is not None and self.at_value is not None
        form = "count" if self.counts_rows else self.parameter.name
        return Message(f"points.at.{form}", metric=words, value=self.parameter.shown(self.at_value))

    def about(self, part: str) -> Message:
        if part == "formula":
            return self.base.about(part)
        return Message(f"points.{part}", base=self.base.about(part))

    def of_rates(self, *rates: Any) -> Any:
        """The metric of the table that has these three proportions of the axis."""
        return self.base.of_table(self.axis.table(*rates))

    def trivial(self, prevalence: float) -> float | None:
        if self.counts_rows or self.better == "neither":
            return None
        return float(self.base.of_table(blind_table(self.target, prevalence)))

    def share(self, partition: Partition, row_weights: Floats | None) -> Any:
        """Each group's curve around the point, and its lowest scores."""
        if partition.totals[POSITIVE].ndim > 1:
            return _of_resamples(self.axis, partition, self._targets(partition.totals, None)[0, :, 0])
        each = zip(partition.each_group(), _each_group(partition.totals, row_weights), strict=True)
        return [(_read_curve(self.axis, own, self._targets(*sizes)), own.lowest_scores()) for own, sizes in each]

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        positives, negatives = model.totals
        why, points = np.empty((2, *positives.shape), object)
        if positives.ndim > 1:
            tp, fp = shares[0][..., None]
            values = self.base.of_table(Cells(tp, fp, positives - tp, negatives - fp))
            return Measurement(np.where(self.axis.along(positives, negatives) > 0, values, np.nan), why)
        values = np.empty(len(why))
        for group, sizes in enumerate(_each_group(model.totals, model.row_weights)):
            values[group], why[group], points[group] = self._in_group([each[group] for each in shares], *sizes)
        return Measurement(values, why, partial(_influence, model.number, points), point=points)

    def _in_group(self, shares: Sequence[Any], totals: Pair, row_weights: Any) -> tuple[float, Any, Point | None]:
        """The value, the reason if it is not finite, and the point."""
        (positives, negatives), total = totals, self.axis.along(*totals)
        if not total:
            return math.nan, one_class_reason(positives), None
        if self.counts_rows and self.target > total:
            return math.nan, Message("points.too-few-rows", top=self.target, rows=int(total)), None
        found = _joined([reading for reading, _ in shares])
        tp, fp = found.before + found.fraction * (found.after - found.before)
        curve, middle = Cells(tp, fp, np.maximum(positives - tp, 0), np.maximum(negatives - fp, 0)), len(tp) // 2
        table = Cells(*(float(cell[middle]) for cell in curve))
        if not math.isfinite(value := float(self.base.of_table(table))):
            return value, self.base.reason(value, *table), None
        if not (positives and negatives):
            return value, None, None
        _, before, after, fraction, (score, *others) = (each[..., middle] for each in found)
        higher = [each for each in (*(each for _, lowest in shares for each in lowest), *others) if each > score]
        (tp, fp), threshold = (before, min(higher)) if higher and fraction < 0.5 else (after, score)
        nearest = Cells(float(tp), float(fp), max(positives - tp, 0.0), max(negatives - fp, 0.0))
        targets, readings = self._targets(totals, row_weights) / total, np.array(self.axis.rates(curve)[1:])
        # Where nothing is flagged, or everything, one of the proportions is 0/0. It keeps its value at the point.
        readings = np.where(np.isnan(readings), np.nan_to_num(readings[:, middle, None]), readings)
        rates = float(targets[middle]), float(readings[0, middle]), float(readings[1, middle])
        point = Point(self.axis, threshold.item(), nearest, score, float(fraction), rates, targets, readings)
        return value, None, point if row_weights is None else self._sliding(point, table, totals, row_weights)

    def _targets(self, totals: Pair, row_weights: Pair | None) -> Floats:
        """Where to read the curve, in weights along the axis."""
        total = self.axis.along(*totals)
        target = np.minimum(self.target, total) if self.counts_rows else self.target * total
        if row_weights is None or not total:
            return np.array([target], np.float64)
        targets: Floats = target + _OFFSETS * self._error(totals, row_weights) * total
        return targets

    def _error(self, totals: Pair, row_weights: Pair) -> float:
        """The standard error of the axis's rate at a fixed threshold, were the rows independent."""
        total = self.axis.along(*totals)
        share = min(self.target / total, 1) if self.counts_rows else self.target
        per_row = self.axis.along(*np.multiply(totals, row_weights) / total) / total
        return math.sqrt(max(share * (1 - share), per_row) * per_row)

    def _sliding(self, point: Point, table: Cells, totals: Pair, row_weights: Pair) -> Point:
        """A row moves the rates at a fixed threshold. The threshold then slides back to restore the axis's own rate."""
        share, step = point.rates[0], 1e-30j
        ends = np.clip(share + _SLOPE_OVER * self._error(totals, row_weights), 0, 1)
        along = np.diff(point.read(ends)).ravel() / max(ends[1] - ends[0], 1e-300)
        others = self.of_rates(share, *(np.array(point.rates[1:])[:, None] + step * np.eye(2))).imag / step.imag
        slopes = np.nan_to_num([-others @ along, *others], posinf=0, neginf=0)
        moved = self.axis.rates(Cells(*np.array(table)[:, None] + step * table.total * np.eye(4)))
        by_cell = slopes @ np.nan_to_num(np.array(moved).imag / (step.imag * table.total), posinf=0, neginf=0)
        return point._replace(slopes=slopes, by_cell=by_cell)


def _each_group(totals: Pair, row_weights: Floats | None) -> list[tuple[Any, Any]]:
    """Each group's totals, and its typical weights if they are given."""
    weights = [None] * len(totals[POSITIVE]) if row_weights is None else row_weights.T.tolist()
    return list(zip(np.transpose(totals).tolist(), weights, strict=True))


def _influence(model: int, points: Iterable[Point | None], rows: Rows) -> Floats:
    cuts = [(point.score, point.fraction, point.by_cell) if point else (0, 0.0, np.zeros(4)) for point in points]
    (thresholds, fractions, by_cell), score, classes = zip(*cuts, strict=True), rows.scores(model), rows.by_class
    threshold = classes.spread(np.array(thresholds, score.dtype))
    flag, clear = classes.groups.spread(np.array(by_cell).T.reshape(2, -1))
    flagged = np.where(score == threshold, classes.spread(np.array(fractions)), score > threshold)
    return np.asarray(flagged * (flag - clear) + clear)


def _read_curve(axis: Axis, partition: Partition, targets: Floats) -> _Reading | None:
    """None if the partition lies wholly before or after the targets."""
    start = axis.along(*partition.prefix.above)
    if targets[-1] < start * (1 - 1e-9):
        return None
    own = axis.along(partition.side(POSITIVE).total(), partition.side(NEGATIVE).total())
    if (
        targets[0] > (axis.along(*partition.prefix.before) + own) * (1 + 1e-9)
        and partition.prefix.next_score is not None
    ):
        return None
    cuts = partition.cuts
    if not len(cuts.tp):
        return None
    flagged = np.array(
        [np.append(partition.prefix.above[POSITIVE], cuts.tp), np.append(partition.prefix.above[NEGATIVE], cuts.fp)]
    )
    reached, at, fraction = _placed(axis, axis.along(*flagged), targets)
    scores = cuts.threshold[[at - 1, np.maximum(at - 2, 0)]]
    return _Reading(reached, flagged[:, at - 1], flagged[:, at], fraction, scores)


def _joined(readings: list[_Reading | None]) -> _Reading:
    """Each target's reading from the first partition that reaches it, or else from the last."""
    *earlier, found = filter(None, readings)
    for reading in earlier[::-1]:
        found = _Reading(*(np.where(reading.reached, own, later) for own, later in zip(reading, found, strict=True)))
    return found


def _placed(axis: Axis, curve: Floats, targets: Any) -> tuple[Any, Any, Any]:
    """Whether the curve passes each target, the first of its points that does, and how far the target is on the way.

    Where the curve has several points at a target, the best is the last along the FPR and the first along recall.
    The nudge picks it even when rounding has moved the target.
    """
    nudged = targets * (1 + 1e-12) if axis.counts[NEGATIVE] else targets * (1 - 1e-12) - 1e-300
    passed = curve.searchsorted(nudged, "right")
    at = np.clip(passed, 1, len(curve) - 1)
    fraction = np.nan_to_num(Ratio(targets - curve[at - 1], curve[at] - curve[at - 1]).value, nan=0, posinf=1, neginf=0)
    fraction = np.where(fraction < 1e-9, 0, np.where((fraction > 1 - 1e-9) | (passed == len(curve)), 1, fraction))
    return passed < len(curve), at, fraction


def _of_resamples(axis: Axis, partition: Partition, targets: Floats) -> Floats:
    """The flagged positives and negatives at the point in each resample."""
    cuts, found = partition.cuts, np.empty((2, len(targets)))
    for number, target in enumerate(targets):
        flagged = np.array([np.append(0, cuts.tp[number]), np.append(0, cuts.fp[number])])
        _, at, fraction = _placed(axis, axis.along(*flagged), target)
        found[:, number] = flagged[:, at - 1] + fraction * (flagged[:, at] - flagged[:, at - 1])
    return found
