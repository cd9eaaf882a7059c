"""The roles that a column can have, what a source is asked for, and the unchecked columns that it hands over."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Mask
from fourfold.data.cells import ORDERS, Limit, as_number
from fourfold.data.cuts import Cut, Period
from fourfold.data.labels import label_key, label_keys
from fourfold.wording import Message

T = TypeVar("T")

Kind: TypeAlias = Literal["pred", "score", "prob"]
Grouper: TypeAlias = Literal["cluster", "id", "row", "by", "fold", "model", "time"]
Role: TypeAlias = Literal[
    Kind,
    Grouper,
    "truth",
    "no_truth",
    "prob_of",
    "sample_weight",
    "count",
    "cost_fp",
    "cost_fn",
    "feature",
    "rule",
    "cell",
]
COST_ROLES: tuple[Role, Role] = ("cost_fp", "cost_fn")
KINDS: tuple[Kind, ...] = ("pred", "score", "prob")

Coding: TypeAlias = Literal["classes", "scores", "floats", "ids", "groups", "as-stored"]
"""What a column becomes in `Rows`.

- classes: labels, as booleans that mean positive;
- scores: numbers in their own type, so that no two of them merge;
- floats: numbers as float64;
- ids: labels of any number, as keys that are equal where the labels are;
- groups: a limited number of labels, numbered from 0, by which `Dataset.split` divides the rows;
- as-stored: nothing. The column is not checked, and an analysis reads it from the source.
"""


class Treatment(NamedTuple):
    """How the columns of one role are read, checked and coded."""

    coding: Coding
    rules: tuple[str, ...] = ()
    """The rules of `validation.NUMBER_RULES` that every value must obey."""
    may_be_missing: bool = False
    """Whether a row stays although this value is missing. For `by` it then is in a group of its own."""
    zero_is_absent: bool = False
    """Whether a row with the value 0 takes no part."""
    for_metrics: bool = False
    """Whether `Rows.only` keeps the column, so that it is sorted along with a model's scores."""
    in_rows: bool = True
    """False for a column that has served its purpose once the rows are coded."""


ROLES: dict[Role, Treatment] = {
    "truth": Treatment("classes"),
    "pred": Treatment("classes"),
    "score": Treatment("scores"),
    "prob": Treatment("scores", ("not-probability",)),
    "sample_weight": Treatment("floats", ("bad-weight",), zero_is_absent=True),
    "count": Treatment("floats", ("bad-weight", "bad-count"), zero_is_absent=True),
    "cell": Treatment("floats", ("bad-study-cell",)),
    "cluster": Treatment("ids"),
    "id": Treatment("ids"),
    # With several labels, the number by which a row is recognized in each label's own dataset.
    "row": Treatment("ids"),
    "by": Treatment("groups", may_be_missing=True),
    "cost_fp": Treatment("floats", ("bad-cost",), for_metrics=True),
    "cost_fn": Treatment("floats", ("bad-cost",), for_metrics=True),
    "fold": Treatment("groups"),
    "model": Treatment("groups"),
    "time": Treatment("groups"),
    # Where there is no truth, any column stands in its place at the front of the request.
    "no_truth": Treatment("as-stored", may_be_missing=True, in_rows=False),
    "rule": Treatment("as-stored", may_be_missing=True, in_rows=False),
    "prob_of": Treatment("classes", in_rows=False),
    "feature": Treatment("as-stored", may_be_missing=True, in_rows=False),
}
"""A new role takes a line here and a name in `Role`. Its columns then reach `Rows.roles` on every engine."""


class Notation(NamedTuple):
    """How the cells of a column are written."""

    from_file: bool = False
    """If any table is a file, the labels of all the columns match whatever their case, spaces and Unicode form."""
    semicolons: bool = False
    """Whether those separate the cells, as they do where the decimal mark is a comma."""
    value_labels: Mapping[Hashable, str] = {}
    """Those of SPSS or Stata, by the codes that the cells hold."""
    missing_ranges: tuple[tuple[Any, Any], ...] = ()
    """The first and last code of each range that such a file declares missing. Those cells are read as empty."""
    order: tuple[Hashable, ...] = ()
    """The categories that a file declares, from the lowest."""
    is_float16: bool = False
    traits: frozenset[str] = frozenset()
    """What `notation.survey` has found in the column."""
    decimal_mark: str = "."
    """Empty if the column leaves a doubt."""

    @property
    def date_orders(self) -> list[str]:
        """The orders of year, month and day that fit every date of the column."""
        return [order for order in ORDERS if f"not {order}" not in self.traits]

    @property
    def hides_numbers(self) -> bool:
        """Whether a frame holds numbers as text only because of a word for a missing value."""
        return not self.from_file and "missing-word" in self.traits and self.traits.isdisjoint(("word", "date"))

    def code_of(self, label: Hashable) -> Hashable:
        """The cell that a label in an option stands for, which for a value label is its code."""
        named = (code for code, it in self.value_labels.items() if label_key(it, True) == label_key(label, True))
        return next(named, label)

    def declares_missing(self, label: Hashable) -> bool:
        code = self.code_of(label)
        return any(
            label_key(code, True) == label_key(first, True)
            if isinstance(first, str)
            else (number := as_number(code)) is not None and first <= float(number) <= last
            for first, last in self.missing_ranges
        )


class Field(NamedTuple):
    """One input column and what it is for. The role is the name of the option that asked for it."""

    name: str
    role: Role
    missing: tuple[Hashable, ...] = ()
    """More values that mean a missing value."""
    lower: bool = False
    """For a score, whether its low values mean positive."""
    grades: tuple[Hashable, ...] = ()
    """For a score that is written in labels, their rising order."""
    prob_of: str | None = None
    """For a probability of the predicted class, the name of the field that holds that class."""
    group: str = ""
    """For `by`, the option's text. Fields that share it make one set of segments."""
    cut: Cut | None = None
    """For `by`, `cluster` and `time`, how numbers or dates become groups."""
    needed_by: tuple[Hashable, ...] = ()
    """For a cost, the `label_key` of each truth whose errors it prices, once the rules have found the classes."""
    notation: Notation = Notation()
    label: int | None = None
    """With several labels, the number of the one that the column belongs to. None if they share it."""

    @property
    def treatment(self) -> Treatment:
        return ROLES[self.role]

    @property
    def is_id(self) -> bool:
        """Whether the column may have as many labels as rows, which an engine then turns into keys."""
        return self.treatment.coding == "ids"

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are read as numbers."""
        if self.cut is not None:
            return not isinstance(self.cut, Period)
        return self.treatment.coding in ("scores", "floats") and not self.grades

    @property
    def takes_dates(self) -> bool:
        return isinstance(self.cut, Period)

    @property
    def as_stored(self) -> bool:
        return self.treatment.coding == "as-stored"

    @property
    def from_file(self) -> bool:
        return self.notation.from_file

    @property
    def missing_keys(self) -> set[Hashable]:
        """The `label_key` of each label that means missing. A code that is given as text also names its number."""
        return label_keys((*self.missing, *map(as_number, self.missing)), self.from_file)

    @property
    def has_text_grades(self) -> bool:
        return any(as_number(grade) is None for grade in self.grades)


class Request(NamedTuple):
    """The columns to read, with the truth first and the models in order, and how to understand them.

    The options that name a side hold a label or a `LabelSet`.
    """

    fields: tuple[Field, ...]
    pos_label: Hashable = None
    pred_pos_label: Hashable = None
    drop_missing: bool = False
    partial_truth: bool = False
    """Whether rows without a truth stay, marked in `Rows.labelled`."""
    neg_label: Hashable = None
    pred_neg_label: Hashable = None
    may_lack_truth: bool = False
    """With `partial_truth`, whether it is allowed that no row at all has a truth."""
    labels: tuple[str, ...] = ()
    """The names of several labels. There is then a truth for each, and each model has a column for each."""
    classes: tuple[Hashable, ...] = ()
    """If the labels are the classes of a single truth, the `segment_key` of each."""
    drop_unlabelled: bool = False
    """Whether rows without a truth are dropped even without `drop_missing`."""


class Labels(NamedTuple):
    """Row i has the label `values[codes[i]]`. Labels are Python values; None, NaN and blank text are missing."""

    codes: Array
    values: Sequence[Hashable]
    ordered: bool = False
    """Whether the column declares that `values` are in their rising order, as an ordered categorical does."""


class Unread(NamedTuple):
    """Cells that could not be typed."""

    rows: Mapping[str, Mask]
    """By the code of their refusal."""
    cells: Labels


class Numbers(NamedTuple):
    """Numbers in their own type. NaN is missing, and so is any row that `missing` marks."""

    values: Array
    missing: Mask | None = None
    limits: tuple[Limit, ...] = ()
    """The limits of measurement whose stand-ins may be among the values."""
    unread: Unread | None = None

    @property
    def numeric(self) -> Array:
        """The values, with booleans as 0 and 1."""
        return self.values.view(np.uint8) if self.values.dtype.kind == "b" else self.values


Column: TypeAlias = Numbers | Labels
Block: TypeAlias = tuple[Column, ...]
"""Consecutive rows of the input: one column for each field of the request."""
Locate: TypeAlias = Callable[[int, int], Message]
"""Where a user finds a cell, given its row, counted from 0 over all blocks, and the position of its field."""


class Source(Protocol):
    """Input that can be read block by block, any number of times."""

    def scan(self, work: Callable[[Block], T]) -> Iterable[T]:
        """`work` done on every block, in the order of the input. `work` and its results can be pickled."""

    @property
    def locate(self) -> Locate: ...
