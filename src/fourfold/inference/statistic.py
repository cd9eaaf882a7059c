"""A statistic: a value with all that its interval needs. Nothing after this point looks at the rows again."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.core.cached import cached_property
from fourfold.core.groups import pick
from fourfold.inference import allowances, variance
from fourfold.inference.cell_sums import DISCORDANT, CellSums, Formula, JointFormulas, for_cells, gradient
from fourfold.inference.moments import Moments
from fourfold.inference.strata import Covariate
from fourfold.metrics.metric import Lookalike, Metric, Pieces, Stakes
from fourfold.metrics.threshold import Cells


class FoldLayout(NamedTuple):
    """The folds of a cross-validation, in the order of their numbers in the rows. It is empty until those are read."""

    names: tuple[str, ...] = ()
    repeat_of: tuple[int, ...] = ()
    test_per_training: float = 0.0
    """A fold's cases over those that its model was trained on."""
    checked: bool = False
    """Whether ids tell how often a case recurs."""


class Design(NamedTuple):
    """How the rows were sampled."""

    weighted: bool = False
    clustered: bool = False
    folds: FoldLayout | None = None
    partial_truth: bool = False
    covariates: tuple[Covariate, ...] = ()
    """With a partial truth, what the chance of a label may depend on beside the flags, once the rows are read."""

    @property
    def plain(self) -> bool:
        return not any(self)


@dataclass(frozen=True)
class OverFolds:
    """What stands behind a mean over the folds of one group."""

    values: Floats
    """Each fold's own."""
    parts: "Statistic"
    """Its groups are what is averaged: the folds or, for a metric that pools them, the repeats."""
    growth: float
    """How many times its size a part would need in order to be as precise as their mean."""
    test_per_training: float


@dataclass(frozen=True)
class OverLabels:
    """What stands behind a mean over several labels of one group."""

    parts: "Statistic"
    """Its groups are the labels."""
    worth: float
    """The number of independent labels whose mean would be as precise."""


@dataclass
class Statistic:
    """One metric of one model, or its difference between two models on the same rows, in each of some groups.

    The groups are the last axis of every array in it. `statistic[groups]` picks some, and one number drops the axis.
    """

    metric: Metric
    value: Any
    why: Any
    """For each group a `Message` that says why the value is not finite, or None."""
    design: Design
    classes: CellSums
    """Its two cells are the positives and the negatives."""
    table: CellSums | None = None
    """For a metric of the 2×2 table that table, and for its difference the joint table of the two models."""
    moments: Moments | None = None
    """For any other smooth metric, those of its influences."""
    lookalike: Lookalike | None = None
    """And where rows that look like the other class would take it."""
    weight_ratio: Any = None
    """With weights, that of a positive over that of a negative at like scores."""
    point: Any = None
    """For an operating point, each group's `Point`. `table` is then the one at its nearest threshold."""
    pieces: Pieces | None = None
    """For a sum of absolute gaps, those gaps."""
    stakes: Stakes | None = None
    """For a mean of amounts, what missed rows would do to it."""
    draws: Floats | None = None
    """The value in each bootstrap resample."""
    terms: tuple["Statistic", "Statistic"] | None = None
    """For a difference, the model's own statistic and the baseline's."""
    identical: Any = False
    """For a difference under the conservative policy: the two models made the very same predictions."""
    folds: OverFolds | None = None
    """With folds, it alone decides the interval."""
    labels: OverLabels | None = None
    """And so does this, with several labels."""
    growth: float = 1.0
    """How many times as large it is imagined to be as the study that was seen."""

    def __getitem__(self, groups: Any) -> "Statistic":
        return pick(self, groups)

    @property
    def limits(self) -> tuple[float, float]:
        """The range of possible values."""
        low, high = self.metric.low, self.metric.high
        return (low, high) if self.terms is None else (low - high, high - low)

    @property
    def within_range(self) -> Any:
        """Whether the value is further from both of its limits than rounding could put it."""
        low, high = self.limits
        rounding = 1e-13 * (high - low) if high - low < math.inf and self.metric.reads == "ranking" else 0
        return (low + rounding < self.value) & (self.value < high - rounding)

    @property
    def formula(self) -> Formula:
        """For a metric of the 2×2 table, the statistic as a function of the cells of `table`."""
        metric = self.metric
        return JointFormulas(metric).difference if self.terms else lambda cells: metric.of_table(Cells(*cells))

    @cached_property
    def padded(self) -> CellSums:
        """The table with half a row more in each cell. A joint table gains them only where the models disagree."""
        assert self.table is not None
        rows = allowances.PADDING_ROWS * (for_cells(DISCORDANT, self.table.rows) if self.terms else 1)
        return self.table.padded(rows, self.table.missed_row_weights(self.weight_ratio))

    @cached_property
    def influences(self) -> Moments:
        """The moments of the influences, whichever way they are held."""
        return self.moments or self.padded.moments(gradient(self.formula, self.padded.total_weight))

    @cached_property
    def design_effect(self) -> variance.DesignEffect:
        if self.design.plain:
            return variance.PLAIN
        effect = variance.design_effect(self.influences, self.classes)
        if self.design.partial_truth:  # Strata of known size can only lower the variance, so this factor has no floor.
            return effect._replace(factor=np.nan_to_num(self.influences.square / self.influences.of_rows, nan=1.0))
        return effect

    def standard_error(self) -> tuple[Any, Any]:
        """With its degrees of freedom."""
        error = variance.delong_error if self.metric.pairwise else variance.standard_error
        return error(self.influences, self.classes, self.design_effect)

    @property
    def resampled(self) -> bool:
        return all(each.resampled for each in self.terms) if self.terms else self.draws is not None

    def enlarged(self, times: float) -> "Statistic":
        """The statistic as it would be with so many times the units, all like those seen. It has no resamples."""
        return replace(
            self,
            classes=self.classes.enlarged(times),
            table=self.table and self.table.enlarged(times),
            moments=self.moments and self.moments.enlarged(times),
            growth=self.growth * times,
            draws=None,
            terms=self.terms and (self.terms[0].enlarged(times), self.terms[1].enlarged(times)),
        )
