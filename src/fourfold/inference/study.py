"""What is asked of the rows, and what the passes over them give back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.groups import pick
from fourfold.data.dataset import Dataset
from fourfold.data.roles import Kind
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.fold_layout import FoldsSeen
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design, Statistic
from fourfold.inference.strata import Strata
from fourfold.metrics.metric import NO_PARAMETERS, Metric, Parameters
from fourfold.metrics.stops import Stops
from fourfold.metrics.sweep import Sweep
from fourfold.wording import Message


class ModelSpec(NamedTuple):
    """A model and the metrics wanted of it, which have its `parameters` bound."""

    name: str
    kind: Kind
    threshold: float | None
    metrics: tuple[Metric, ...] = ()
    parameters: Parameters = NO_PARAMETERS

    @property
    def has_table(self) -> bool:
        return self.kind == "pred" or self.threshold is not None

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    def lacks(self, metric: Metric) -> Message | None:
        """What this model would need in order to have this metric."""
        return metric.given(self.parameters).lacks(self.kind, self.has_table)

    def wanting(self, metrics: Sequence[Metric]) -> "ModelSpec":
        """This model with these metrics, each once."""
        return self._replace(metrics=tuple({each.name: each.given(self.parameters) for each in metrics}.values()))


class ModelSums(NamedTuple):
    """What was seen of a model beside its metrics."""

    table: CellSums | None
    sweep: Sweep | None
    distinct_scores: Any
    certain_and_wrong: Any
    stops: Stops | None = None


@dataclass
class SufficientStatistics:
    """Everything that an analysis needs to know of the rows. Models are numbered as in `specs`.

    The groups are the last axis of every array in it but the sweeps.
    """

    design: Design
    classes: CellSums
    """Its two cells are the positives and the negatives."""
    models: list[ModelSums] = field(default_factory=list)
    statistics: dict[Key, Statistic] = field(default_factory=dict)
    """Each metric of each model, and its difference from the baseline's if that has it too."""
    by_cluster: Sequence[Dataset] = ()
    """The clusters' influences, if `spanning` asked for them."""
    folds: FoldsSeen | None = None
    strata: Strata | None = None
    """With a partial truth. `classes` then counts the labelled rows, and weighs each by the rows that it stands for."""

    def of_group(self, group: int) -> "SufficientStatistics":
        """One group's, without the axis."""
        if self.classes.rows.ndim == 1:
            return self
        tables = [each.table for each in self.models]
        classes, tables, statistics = pick((self.classes, tables, self.statistics), group)
        models = [
            ModelSums(table, sweep, None if n is None else int(n[group]), int(wrong[group]), at and at.of_group(group))
            for table, (_, sweep, n, wrong, at) in zip(tables, self.models, strict=True)
        ]
        return replace(self, classes=classes._replace(units=round(classes.units)), models=models, statistics=statistics)

    @property
    def sizes(self) -> list[int]:
        """The number of cases in each group: each counts once, in however many folds, and with or without a label."""
        return [round(size) for size in np.ravel((self.strata or self.classes).rows.sum(axis=0)).tolist()]

    @property
    def n(self) -> int:
        return sum(self.sizes)
