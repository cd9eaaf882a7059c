"""How input that passed the rules is read, and its blocks coded as `Rows`."""

from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Index, Mask
from fourfold.data.account import Account, Selection
from fourfold.data.columns import other_rows, rows_with
from fourfold.data.dataset import Dataset
from fourfold.data.groups import Grouping
from fourfold.data.labels import Classes, label_key, members
from fourfold.data.roles import KINDS, Block, Labels, Request, Role
from fourfold.data.rows import Rows
from fourfold.data.scale import Scale
from fourfold.data.validation import Prepared


class Schema(NamedTuple):
    request: Request
    """With what the data settled: whether `NA` is missing, the edges of quantiles, and declared grades."""
    classes: dict[int, Classes]
    """By the position of the field."""
    groupings: tuple[Grouping, ...]
    account: Account
    kept: int
    """The rows that take part, each counted once."""
    weight_unit: float
    """Weights are divided by this power of two, so that their fourth powers neither overflow nor vanish."""

    def groups(self, role: Role) -> list[Grouping]:
        """The groupings of a role, in the order of their columns in `Rows.roles`."""
        return [grouping for grouping in self.groupings if grouping.role == role]

    def scale(self, model: int) -> Scale:
        asked = self.request.fields[1 + model]
        limits = tuple(self.account.limits.get(asked.name, ()))
        return Scale(asked.lower, asked.grades, limits, asked.prob_of is not None, asked.notation)

    def predicted_class(self, position: int) -> list[int]:
        """The position of the column that names the class of which this one is the probability, if there is one."""
        fields = self.request.fields
        name = fields[position].prob_of
        return [at for at, asked in enumerate(fields) if asked.role == "prob_of" and asked.name == name][:1]


class Loaded(NamedTuple):
    """Checked rows on an engine, and where they came from."""

    dataset: Dataset
    schema: Schema
    files: tuple[str, ...] = ()
    """Absolute paths of the files that were read."""
    selection: Selection = Selection()
    file_rows: tuple[int, ...] = ()
    """The rows of each file, if several were stacked to make the first table."""


def kept_rows(schema: Schema, block: Block) -> slice | Index:
    """The rows of an unchecked block that `encode` keeps."""
    return other_rows(Prepared(schema.request, block).skipped)


def encode(schema: Schema, given: Block) -> Rows:
    """The checked rows of one block. Ids come as `Numbers`: keys that are equal exactly when the ids are."""
    request, block = schema.request, Prepared(schema.request, given)
    kept = other_rows(block.skipped if schema.kept < schema.account.rows else None)
    predictions: list[Array] = []
    by_role: dict[Role, list[Array]] = {}
    for position, asked in enumerate(request.fields):
        if asked.treatment.in_rows and asked.treatment.coding != "groups":
            columns = predictions if asked.role in KINDS else by_role.setdefault(asked.role, [])
            columns.append(coded(schema, block, position)[kept])
    for grouping in schema.groupings:
        by_role.setdefault(grouping.role, []).append(grouping.numbers_of(block.columns)[kept])
    positive, labelled = by_role.pop("truth", [None])[0], None
    if positive is None:
        positive = labelled = np.zeros(block.length, np.bool_)[kept]
    elif request.partial_truth:
        labelled = ~block.missing.get(0, np.zeros(block.length, np.bool_))[kept]
    design: tuple[Role, ...] = ("sample_weight", "count", "cluster")
    weight, count, cluster = (by_role.pop(role)[0] if role in by_role else None for role in design)
    others = {role: tuple(columns) for role, columns in by_role.items()}
    return Rows(positive, tuple(predictions), weight, count, cluster, others, labelled=labelled)


def coded(schema: Schema, block: Prepared, position: int) -> Array:
    """One column as `Rows` holds it. The values of skipped rows mean nothing."""
    asked, column = schema.request.fields[position], block.columns[position]
    coding, from_file = asked.treatment.coding, asked.from_file
    values: Array
    if coding == "ids":
        return column[0]
    if coding == "classes":
        return rows_with(members(schema.classes[position].key), from_file, column)
    if isinstance(column, Labels):
        ranks = {label_key(grade, from_file): rank for rank, grade in enumerate(asked.grades)}
        values = np.array([ranks.get(label_key(it, from_file), 0) for it in column.values], np.int32)[column.codes]
    elif coding == "floats":
        values = column.values.astype(np.float64, copy=False)
        return values / schema.weight_unit if asked.role == "sample_weight" and schema.weight_unit != 1 else values
    elif column.values.dtype.kind != "f" and asked.role == "prob":
        values = column.values.astype(np.float64)
    else:
        values = column.numeric
    if asked.prob_of is not None:
        return _of_positive_class(values, coded(schema, block, *schema.predicted_class(position)))
    if asked.lower:
        values = 0 - (values if values.dtype.kind == "f" else values.astype(np.int64))
    return values


def _of_positive_class(prob: Array, of_positive: Mask) -> Array:
    """The probability of the positive class, from that of either class.

    In floating point 1 - 0.8 is just below 0.2, and would miss that threshold. So the complement of a number with few
    decimals is rounded to as many.
    """
    decimals = min(12, np.finfo(prob.dtype).precision)
    wide = prob.astype(np.float64).clip(0, 1)
    short = wide.round(decimals)
    complement = np.where(short.astype(prob.dtype) == prob, (1 - short).round(decimals), 1 - wide)
    return np.where(of_positive, prob, complement.astype(prob.dtype))
