"""Look through unchecked blocks for faults and labels. The summaries of consecutive blocks add up."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.data.cells import EXACT, SPREADSHEET_ERRORS
from fourfold.data.classes import may_mean_missing
from fourfold.data.columns import as_labels, cell, missing_rows, rows_where, rows_with, union, with_label
from fourfold.data.cuts import Period, Quantiles, Ranges
from fourfold.data.groups import combined, grouped_fields
from fourfold.data.labels import MAX_SPELLINGS, is_missing, label_key
from fourfold.data.roles import COST_ROLES, Block, Column, Field, Labels, Numbers, Request
from fourfold.data.rows import lowest_flagged

_MOST_LIMITS = 100
"""No more are counted in a block, since two on one side are refused already."""

NUMBER_RULES: dict[str, Callable[[Array], Mask | None]] = {
    "not-probability": lambda x: None if 0 <= x.min() <= x.max() <= 1 else (x < 0) | (x > 1),
    **dict.fromkeys(
        ("bad-weight", "bad-cost"), lambda x: None if 0 <= x.min() <= x.max() < np.inf else (x < 0) | (x == np.inf)
    ),
    "bad-count": lambda x: (x != np.floor(x)) | (x.astype(np.float64) > EXACT),
    "bad-study-cell": lambda x: (x != np.floor(x)) | (x < 0) | (x.astype(np.float64) > EXACT),
    "not-negatable": lambda x: (x >= 2**63) | (x <= -(2**63)) if x.dtype.kind in "iu" else None,
}
"""For each rule, the values that break it, or None if a quick look finds none. `input.toml` words the refusal."""

Counted = Literal["labels", "dropped", "doubtful", "limits"]
"""What is counted in a column. The combinations of a grouping are filed under its first field.

- labels: those of the kept rows;
- dropped: the groups of the dropped rows;
- doubtful: class labels in any row that may mean a missing value;
- limits: the kept results that lie beyond each limit of measurement.
"""


class Prepared:
    """A block with the user's own missing values marked, and with numbers and dates cut into their groups."""

    def __init__(self, request: Request, block: Block) -> None:
        self.request, self.length = request, len(block[0][0])
        columns = list(map(_cut, request.fields, map(_marked, request.fields, block)))
        self.columns = tuple(map(partial(_where_needed, columns[0]), request.fields, columns))
        self.missing: dict[int, Mask] = {}
        """The rows without a value, by the positions of the fields that have any."""
        self.incomplete: dict[int, Mask] = {}
        """Those of them for which a row is refused or dropped."""
        self.absent: Mask | None = None
        """The rows whose weight or count is zero."""
        for at, (asked, column) in enumerate(zip(request.fields, self.columns, strict=True)):
            if not asked.as_stored and (missing := missing_rows(column)) is not None:
                self.missing[at] = missing
                if not (asked.treatment.may_be_missing or (asked.role == "truth" and request.partial_truth)):
                    self.incomplete[at] = missing
            if asked.treatment.zero_is_absent and not column[0].all():
                self.absent = union([self.absent, _without(column[0] == 0, self.missing.get(at))])
        self.skipped = union([self.absent, *self.incomplete.values()])
        """The rows that take no part."""

    @property
    def counts(self) -> Floats:
        """How many cases each row stands for: its count where that is known, and else one."""
        for at, asked in enumerate(self.request.fields):
            if asked.role == "count":
                count = self.columns[at][0]
                return np.where(_without(np.isfinite(count), self.missing.get(at)), count, 1).astype(np.float64)
        return np.broadcast_to(1.0, self.length)

    def cases(self, chosen: Mask, unless: Mask | None) -> int:
        return int(self.counts[_without(chosen, unless)].sum())


class Fault(NamedTuple):
    """Rows of one column that break one rule."""

    rows: int
    first: int
    value: object


@dataclass
class ValidationSummary:
    """What was seen, filed under the position of each field in the request.

    In `dropped` and `missing`, a row stands for its count.
    """

    rows: int = 0
    kept: int = 0
    absent: int = 0
    dropped: int = 0
    missing: Counter[int] = field(default_factory=Counter)
    faults: dict[tuple[int, str], Fault] = field(default_factory=dict)
    counted: dict[tuple[Counted, int], Counter[Any]] = field(default_factory=lambda: defaultdict(Counter))
    largest: dict[int, float] = field(default_factory=dict)
    """The heaviest kept weight, and how far outside [0, 1] the worst probability lies."""
    orders: dict[int, Sequence[Hashable]] = field(default_factory=dict)
    """The labels of the columns that declare an order."""

    def note(self, position: int, rule: str, faulty: Mask, cells: Column) -> None:
        if rows := int(np.count_nonzero(faulty)):
            first = int(faulty.argmax())
            self.faults[position, rule] = Fault(rows, first, cell(cells, first))

    def extend(self, later: "ValidationSummary") -> "ValidationSummary":
        for key, fault in later.faults.items():
            known = self.faults.get(key, Fault(0, self.rows + fault.first, fault.value))
            self.faults[key] = known._replace(rows=known.rows + fault.rows)
        for what, counts in later.counted.items():
            if len(self.counted[what]) <= MAX_SPELLINGS:
                self.counted[what].update(counts)
        self.largest |= {at: max(value, self.largest.get(at, 0)) for at, value in later.largest.items()}
        self.orders |= later.orders
        self.missing.update(later.missing)
        self.rows += later.rows
        self.kept += later.kept
        self.absent += later.absent
        self.dropped += later.dropped
        return self


def validate(request: Request, given: Block) -> ValidationSummary:
    """Apply every rule that concerns single rows."""
    block = Prepared(request, given)
    seen = ValidationSummary(block.length)
    if not seen.rows:
        return seen
    absent, skipped = block.absent, block.skipped
    seen.absent = 0 if absent is None else int(np.count_nonzero(absent))
    seen.kept = seen.rows - (0 if skipped is None else int(np.count_nonzero(skipped)))
    seen.missing.update({at: block.cases(rows, absent) for at, rows in block.missing.items()})
    if not request.drop_missing:
        excused = union([absent, block.missing.get(0) if request.drop_unlabelled else None])
        for at, rows in block.incomplete.items():
            seen.note(at, "missing", _without(rows, excused), block.columns[at])
    if skipped is not None and (request.drop_missing or request.drop_unlabelled):
        seen.dropped = block.cases(skipped, absent)
    for at, (asked, typed, column) in enumerate(zip(request.fields, given, block.columns, strict=True)):
        if isinstance(typed, Numbers) and typed.unread:
            # A row whose time cannot be read is skipped for that very reason, which must not excuse it.
            excused = skipped if asked.takes_dates and asked.role != "time" else None
            for code, rows in typed.unread.rows.items():
                seen.note(at, code, _without(rows, excused), typed.unread.cells)
        if isinstance(column, Numbers) and not asked.as_stored:
            _validate_numbers(seen, block, at, column)
        elif isinstance(column, Labels) and not asked.as_stored:
            _validate_labels(seen, block, at, column)
    for positions in grouped_fields(request):
        if not any(isinstance(request.fields[at].cut, Quantiles) for at in positions):
            groups = combined([block.columns[at] for at in positions])
            seen.counted["labels", positions[0]] = count_labels(groups, skipped)
            if seen.dropped and skipped is not None:
                seen.counted["dropped", positions[0]] = count_labels(groups, union([~skipped, absent]), block.counts)
    return seen


def _validate_numbers(seen: ValidationSummary, block: Prepared, at: int, column: Numbers) -> None:
    asked, values = block.request.fields[at], column.values
    ignored = block.skipped if asked.treatment.coding == "scores" else block.missing.get(at)
    for rule in asked.treatment.rules + ("not-negatable",) * asked.lower:
        if (faulty := NUMBER_RULES[rule](values)) is not None:
            seen.note(at, rule, faulty := _without(faulty, ignored), column)
            if asked.role == "prob":
                seen.largest[at] = float(np.abs(values[faulty] - 0.5).max(initial=0) - 0.5)
    for limit in column.limits[:_MOST_LIMITS] if asked.role == "score" else ():
        if results := block.cases(values == limit.stand_in, block.skipped):
            seen.counted["limits", at][limit] = results
    if asked.role == "sample_weight" and seen.kept:
        seen.largest[at] = float((values if block.skipped is None else values[~block.skipped]).max())


def _validate_labels(seen: ValidationSummary, block: Prepared, at: int, column: Labels) -> None:
    asked = block.request.fields[at]
    if column.ordered:
        seen.orders[at] = [label for label in column.values if not is_missing(label)]
    if asked.from_file and any(label in SPREADSHEET_ERRORS for label in column.values):
        seen.note(at, "cells.error-cell", rows_where(column, SPREADSHEET_ERRORS.__contains__), column)
    if asked.treatment.coding in ("classes", "scores"):
        seen.counted["labels", at] = count_labels(column, block.skipped)
    if asked.treatment.coding == "classes" and asked.from_file:
        seen.counted["doubtful", at].update(filter(may_mean_missing, column.values))


def find_rows(request: Request, at: int, choose: Callable[[Column], Mask], given: Block) -> ValidationSummary:
    """A summary whose only fault, if it has one, is that of the kept rows which are chosen in one column."""
    block = Prepared(request, given)
    seen = ValidationSummary(block.length)
    seen.note(at, "chosen", _without(choose(block.columns[at]), block.skipped), block.columns[at])
    return seen


def count_labels(column: Labels, skipped: Mask | None = None, cases: Floats | None = None) -> Counter[Hashable]:
    """The rows of each label, or the `cases` that they stand for, with None for all that are missing."""
    codes = column.codes[kept := slice(None) if skipped is None else ~skipped]
    if len(column.values) == 2 and cases is None:
        second = int(np.count_nonzero(codes))
        found = [(0, len(codes) - second), (1, second)]
    else:
        counts = np.bincount(codes, None if cases is None else cases[kept])
        frequent = np.argsort(-counts, kind="stable")[: MAX_SPELLINGS + 1]
        found = list(zip(frequent.tolist(), counts[frequent].tolist(), strict=True))
    labels: Counter[Hashable] = Counter()
    for code, rows in found:
        if rows:
            label = column.values[code]
            labels[None if is_missing(label) else label] += int(rows)
    return labels


def _without(rows: Mask, others: Mask | None) -> Mask:
    return rows if others is None else rows & ~others


def _marked(asked: Field, column: Column) -> Column:
    """Labels with None for those that mean missing. `coercion.typed` has done the same for numbers."""
    if not asked.missing or asked.as_stored or isinstance(column, Numbers):
        return column
    keys = asked.missing_keys
    return column._replace(values=[None if label_key(it, asked.from_file) in keys else it for it in column.values])


def _where_needed(truth: Column, asked: Field, column: Column) -> Column:
    """A cost is 0 where a row of the other class has none that is valid, since that row cannot make this error."""
    if asked.role not in COST_ROLES or not isinstance(column, Numbers):
        return column
    valid = _without((column.values >= 0) & (column.values < np.inf), column.missing)
    if valid.all():
        return column
    spare = ~valid & ~rows_with(asked.needed_by, asked.from_file, truth)
    missing = None if column.missing is None or not (column.missing & ~spare).any() else column.missing & ~spare
    return column._replace(values=np.where(spare, 0, column.values), missing=missing)


def _cut(asked: Field, column: Column) -> Column:
    if not isinstance(asked.cut, Ranges | Period) or asked.is_id or isinstance(column, Labels):
        return column
    missing = union([missing_rows(column), *(column.unread.rows.values() if column.unread else ())])
    if isinstance(asked.cut, Period):
        codes, days, _ = as_labels(Numbers(column.values, missing))
        names = [asked.cut.name(date.fromordinal(day)) if isinstance(day, int) and day else None for day in days]
        return Labels(codes, names)
    # As with a threshold, 0.7 must meet a float32 0.7 in that type. An edge below every integer stays below them.
    codes = np.searchsorted(lowest_flagged(column.numeric.dtype, asked.cut.edges), column.numeric, "right")
    ranges = Labels(codes, asked.cut.names(), ordered=True)
    return ranges if missing is None else with_label(ranges, missing, None)
