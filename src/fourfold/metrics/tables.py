"""Metrics of the 2×2 table, and the sorting of rows into its cells or those of the joint table of two models."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from fourfold.core.arrays import Array, Floats, summed
from fourfold.data.rows import Rows, flagged
from fourfold.metrics.metric import Family, Measurement, Metric, places_of
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.threshold import Cells, Ratio
from fourfold.wording import Message

_MARGINS = {
    "no-positives": {"tp", "fn"},
    "no-negatives": {"fp", "tn"},
    "none-flagged": {"tp", "fp"},
    "all-flagged": {"fn", "tn"},
}


@dataclass(frozen=True)
class TableMetric(Metric):
    """A function of the four cells. Its influence is that function's gradient, so it needs no code for intervals."""

    formula: Callable[..., Ratio]
    _: KW_ONLY
    family: Family = "threshold"
    needs_threshold: bool = True
    complement: str | None = None
    """For a metric where lower is better, the one to maximize in order to minimize it."""
    components: tuple["TableMetric", ...] = ()
    """Independent proportions that alone determine it, if fewer will do than recall, specificity and the prevalence."""
    compares_classes: bool = False
    """It divides a rate or an odds among the positives by the same among the negatives."""
    through: "TableMetric | None" = None
    """A metric of which it is a monotone function, so that it has that metric's bounds, transformed."""

    reads = "table"

    @property
    def class_rates(self) -> tuple["TableMetric", "TableMetric"]:
        """For a metric that compares the classes, the rate in each."""
        return proportion_of(self.numerator[0], "tp fn"), proportion_of(self.denominator[0], "fp tn")

    def cut(self, threshold: float | None) -> float | None:
        """The threshold of its table, given the model's own. A metric of the truth alone may as well flag every row."""
        return threshold if self.needs_threshold else -math.inf

    def of_table(self, table: Cells) -> Any:
        return (self.formula(table, **dict(self.arguments)) if self.arguments else self.formula(table)).value

    def of_cells(self, cells: Any) -> Any:
        """The same from the cells tp, fp, fn and tn along the first axis."""
        return self.of_table(Cells(*cells))

    def hits_and_trials(self, cells: Any) -> Ratio:
        """For a proportion, the sums of its numerator's cells and of its denominator's."""
        return self.formula(cells)

    def reason(self, value: float, *cells: float) -> Message:
        """Why the value of one table is not finite."""
        if not self.proportion and _out_of_range(np.array(cells)):
            return Message("reasons.out-of-range")
        empty = {cell for cell, weight in zip(Cells._fields, cells, strict=True) if weight == 0}
        margins = [name for name, cells in _MARGINS.items() if cells <= empty]
        if math.isinf(value) or not margins:
            named = [Message(f"reasons.cell.{cell}") for cell in self.denominator if cell in empty]
            return Message("reasons.empty-cell", cells=named) if named else Message("reasons.out-of-range")
        # Of several empty margins, blame the one that the metric divides by.
        own = [name for name in margins if _MARGINS[name] == set(self.denominator)]
        return Message(f"reasons.{(own or margins)[0]}")

    def trivial(self, prevalence: float) -> float | None:
        """The best of flagging everyone, nobody, or half of the rows at random."""
        if self.better == "neither":
            return None
        values = (float(self.of_table(blind_table(share, prevalence))) for share in (0.0, 0.5, 1.0))
        return (max if self.better == "higher" else min)(filter(math.isfinite, values), default=math.nan)


@dataclass(frozen=True)
class NetBenefit(TableMetric):
    """It flags at its own risk, whatever the model's threshold. Labels flag the same rows at every risk."""

    def lacks(self, kind: str, has_table: bool) -> Message | None:
        return super().lacks("prob" if kind == "pred" else kind, has_table)

    def cut(self, threshold: float | None) -> float | None:
        return self.at_value

    def bound(self, **arguments: Any) -> Self:
        low = -self.at_value / (1 - self.at_value) if self.at_value else self.low
        return replace(super().bound(**arguments), low=low)


def measure_tables(metrics: Sequence[TableMetric], model: Predictions) -> list[Measurement]:
    """All the metrics of the 2×2 table at once."""
    tables = [table_at(model, metric.cut(model.threshold)) for metric in metrics]
    # Formulas take a tenth of the time on the plain numbers of a single table.
    cells = (table.ravel().tolist() if table.size == 4 else table for table in tables)
    values = np.array(list(map(TableMetric.of_cells, metrics, cells))).reshape(-1, *tables[0].shape[1:])
    if np.count_nonzero(lost := _out_of_range(np.array(tables).swapaxes(0, 1))):
        lost[[metric.proportion for metric in metrics]] = False
        values[lost] = np.nan
    why = np.empty(values.shape, object)
    for at, group in places_of(~np.isfinite(values)):
        why[at, group] = metrics[at].reason(values[at, group], *tables[at][:, group].tolist())
    return list(map(Measurement, values, why))


def _out_of_range(cells: Floats) -> Any:
    """Whether some cell is so small beside the whole that products of cells vanish."""
    return ((cells > 0) & (cells < 1e-210 * np.add.reduce(cells))).any(axis=0)


@functools.cache
def marks(cells: tuple[str, ...]) -> Floats:
    """A 1 for each of these cells and a 0 for the others."""
    return np.array([cell in cells for cell in Cells._fields], np.float64)


@functools.cache
def proportion_of(hits: str, trials: str) -> TableMetric:
    """The share that some cells have of some others, such as "tp" of "tp fn"."""
    numerator, denominator = (*hits.split(),), (*trials.split(),)
    formula = functools.partial(_share, marks(numerator).tolist(), marks(denominator).tolist())
    return TableMetric(f"{hits} of {trials}", formula, numerator=numerator, denominator=denominator, proportion=True)


def _share(hits: list[float], trials: list[float], cells: Any) -> Ratio:
    return Ratio(summed(compress(cells, hits)), summed(compress(cells, trials)))


def blind_table(share: Any, prevalence: float) -> Cells:
    """The table of a model that flags this share of the rows at random."""
    return Cells(share * prevalence, share * (1 - prevalence), (1 - share) * prevalence, (1 - share) * (1 - prevalence))


class Cut(NamedTuple):
    """A model and its threshold; None for a model that gives labels. A tuple has a threshold for each group."""

    model: int
    threshold: Any


def cell_numbers(rows: Rows, cuts: tuple[Cut, ...]) -> Array:
    """Bit 0 is set for a negative row, and bit i where the i-th cut does not flag it.

    So no cuts give positive and negative, and one cut gives tp, fp, fn, tn.
    """
    numbers: Array = (~rows.positive).view(np.uint8)
    for bit, (model, threshold) in enumerate(cuts, 1):
        if threshold == -math.inf:  # That flags every row, of labels too.
            continue
        score = rows.predictions[model]
        if isinstance(threshold, tuple):
            flags = score >= rows.groups.spread(np.array(threshold, score.dtype))
        else:
            flags = flagged(score, threshold)
        numbers += (~flags).view(np.uint8) * np.uint8(1 << bit)
    return numbers


def table_at(model: Predictions, threshold: float | None) -> Floats:
    if threshold not in model.tables:
        parts = model.dataset.scan(functools.partial(table_of, Cut(model.number, threshold)))
        model.tables[threshold] = summed(parts)
    return model.tables[threshold]


def table_of(cut: Cut, rows: Rows) -> Floats:
    """The total weights of tp, fp, fn and tn in each group."""
    return rows.groups.tally(cell_numbers(rows, (cut,)), 4, rows.total_weight())
