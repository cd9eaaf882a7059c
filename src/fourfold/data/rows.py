"""Checked rows: what every metric is computed from, whichever engine holds them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index, Mask
from fourfold.core.cached import cached_property
from fourfold.core.groups import Groups
from fourfold.data.roles import ROLES, Role

T = TypeVar("T")


class ClassRows(NamedTuple):
    """The rows of one class within a block, or of one after the other. Without a total weight each row counts once."""

    at: Index
    total_weight: Floats | None
    groups: Groups

    def weigh(self, values: Array) -> Array:
        return values if self.total_weight is None else values * self.total_weight

    def sum(self, values: Array) -> Floats:
        """In each group, the weighted sum of one value for each row."""
        return self.groups.sum(self.weigh(values))

    def total(self) -> Floats:
        return self.groups.sizes.astype(np.float64) if self.total_weight is None else self.groups.sum(self.total_weight)

    def spread(self, values: Array) -> Array:
        """Of both classes: from one value for each group, an array that broadcasts against the rows."""
        return values if len(values) == 1 else self.groups.spread(np.concatenate([values, values]))


class ColumnKey(NamedTuple):
    """Names one column of `Rows.roles`: a role, and the place of the column among those of that role."""

    role: Role
    place: int = 0

    def of(self, rows: "Rows") -> Array:
        return rows.roles[self.role][self.place]


ROW = ColumnKey("row")


@dataclass
class Rows:
    """A block of rows. Weights and counts are above zero, and no array is ever written to.

    The columns that every metric needs are attributes, and all others are kept by role. Engines move them all through
    `map` and `columns`, without knowing what they mean.

    Weights may have a leading axis of resamples; every formula works along the last axis.
    """

    positive: Mask
    predictions: tuple[Array, ...]
    """For each model its scores or probabilities in their own type, or booleans that mean flagged."""
    weight: Floats | None = None
    count: Floats | None = None
    cluster: Array | None = None
    roles: Mapping[Role, tuple[Array, ...]] = field(default_factory=dict)
    """The columns of every other role, coded as `ROLES` declares."""
    influences: tuple[Array, ...] = ()
    """Columns added by `Ranking.annotate`."""
    labelled: Mask | None = None
    """With a partial truth, the rows that have one. `positive` is False in the others."""
    offsets: Index | None = None
    """Where each group starts and the last one ends, if the rows are of several groups."""
    _known: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.positive)

    def __getitem__(self, chosen: slice | Index) -> "Rows":
        """Some of the rows. If they are of several groups, the groups must stay in order."""
        rows = self.map(lambda column: column[..., chosen] if isinstance(chosen, slice) else column.take(chosen, -1))
        if self.offsets is not None:
            rows.offsets = self.groups.among(np.arange(len(self))[chosen]).offsets
        return rows

    def known(self, key: Any, work: Callable[[], T]) -> T:
        """The result of `work`, done once for these very rows. A dataset of one block keeps it from pass to pass."""
        if key not in self._known:
            self._known[key] = work()
        found: T = self._known[key]
        return found

    @cached_property
    def groups(self) -> Groups:
        return Groups.one(len(self)) if self.offsets is None else Groups(self.offsets)

    def each_group(self) -> list["Rows"]:
        if self.offsets is None:
            return [self]
        return list(map(replace(self, offsets=None).__getitem__, self.groups.slices()))

    def map(self, change: Callable[[Array], Array]) -> "Rows":
        """These rows with `change` applied to every column, in a fixed order."""
        return Rows(
            change(self.positive),
            tuple(map(change, self.predictions)),
            None if self.weight is None else change(self.weight),
            None if self.count is None else change(self.count),
            None if self.cluster is None else change(self.cluster),
            {role: tuple(map(change, columns)) for role, columns in self.roles.items()},
            tuple(map(change, self.influences)),
            None if self.labelled is None else change(self.labelled),
            self.offsets,
        )

    def columns(self) -> list[Array]:
        """In the order of `map`, which starts with the classes and the predictions."""
        by_role = (column for columns in self.roles.values() for column in columns)
        design = (self.weight, self.count, self.cluster)
        every = (self.positive, *self.predictions, *design, *by_role, *self.influences, self.labelled)
        return [column for column in every if column is not None]

    def with_columns(self, columns: Iterable[Array]) -> "Rows":
        """Rows of the same shape, from columns in the order of `columns`."""
        remaining = iter(columns)
        return self.map(lambda _: next(remaining))

    def only(self, model: int) -> "Rows":
        """What the metrics of one model need, with that model first."""
        roles = {role: columns for role, columns in self.roles.items() if ROLES[role].for_metrics}
        predictions = (self.predictions[model],)
        return Rows(self.positive, predictions, self.weight, self.count, None, roles, (), self.labelled, self.offsets)

    def total_weight(self) -> Floats | None:
        """Weight times count."""
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight
        return self.weight * self.count

    @cached_property
    def positives(self) -> ClassRows:
        return self._class_rows(self.positive.nonzero()[0])

    @cached_property
    def negatives(self) -> ClassRows:
        return self._class_rows((~self.positive).nonzero()[0])

    @cached_property
    def by_class(self) -> ClassRows:
        """The positives and then the negatives, so that each class of each group is a group of its own.

        Terms and influences list the rows in this order. One call then sums them by class and group.
        """
        (positives, _, first), (negatives, _, second) = self.positives, self.negatives
        runs = Groups(np.concatenate([first.offsets, second.offsets[1:] + len(positives)]))
        return self._class_rows(np.concatenate([positives, negatives]), runs)

    def _class_rows(self, at: Index, groups: Groups | None = None) -> ClassRows:
        weights = self.total_weight()
        return ClassRows(at, None if weights is None else weights.take(at, -1), groups or self.groups.among(at))

    def scores(self, model: int) -> Array:
        """A model's predictions in their own type, in the order of `by_class`."""
        return self.known(("scores", model), lambda: self.predictions[model].take(self.by_class.at, mode="clip"))

    def split(self, values: Array) -> tuple[Array, Array]:
        """Values in the order of `by_class`, as those of the positives and those of the negatives."""
        return values[: len(self.positives.at)], values[len(self.positives.at) :]

    def in_own_order(self, values: Array) -> Floats:
        """Values in the order of `by_class`, as a column of these rows."""
        column = np.empty(len(self))
        column[self.by_class.at] = values
        return column


def joined(blocks: Sequence[Rows]) -> Rows:
    return blocks[0].with_columns(map(np.concatenate, zip(*map(Rows.columns, blocks), strict=True)))


def flagged(prediction: Array, threshold: float | None) -> Mask:
    """Whether each row is called positive: `score >= threshold`, in the scores' own type. Labels stay as they are."""
    if threshold is None or prediction.dtype == np.bool_:
        return prediction
    if prediction.dtype == np.float64:
        return prediction >= float(threshold)
    lowest = lowest_flagged(prediction.dtype, [threshold])
    return prediction >= lowest[0] if len(lowest) else np.zeros(len(prediction), np.bool_)


def lowest_flagged(dtype: np.dtype[Any], thresholds: Sequence[float]) -> Array:
    """The thresholds in the scores' type, without those that are above every integer of that type."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(thresholds, dtype)
    # Comparing integers with a float would round those beyond 2**53.
    limits = np.iinfo(dtype)
    return np.array([math.ceil(max(value, limits.min)) for value in thresholds if value <= limits.max], dtype)
