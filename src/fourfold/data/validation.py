"""Look through unchecked blocks for faults and labels. The summaries of consecutive blocks add up."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.data.cells import EXACT, SPREADSHEET_ERRORS, Limit
from fourfold.data.classes import may_mean_missing
from fourfold.data.columns import as_labels, cell, missing_rows, union, with_label
from fourfold.data.cuts import Period, Ranges
from fourfold.data.groups import combined, grouped_fields
from fourfold.data.labels import MAX_SPELLINGS, is_missing, label_key
from fourfold.data.roles import Block, Column, Field, Labels, Numbers, Request
from fourfold.data.rows import lowest_flagged

_MOST_LIMITS = 100
"""No more are counted in a block, since two on one side are refused already."""

NUMBER_RULES: dict[str, Callable[[Array], Mask | None]] = {
    "not-probability": lambda x: None if 0 <= x.min() <= x.max() <= 1 else (x < 0) | (x > 1),
    **dict.fromkeys(
        ("bad-weight", "bad-cost"), lambda x: None if 0 <= x.min() <= x.max() < np.inf else (x < 0) | (x == np.inf)
    ),
    "bad-count": lambda x: (x != np.floor(x)) | (x.astype(np.float64) > EXACT),
    "not-negatable": lambda x: (x >= 2**63) | (x <= -(2**63)) if x.dtype.kind in "iu" else None,
}
"""For each rule, the values that break it, or None if a quick look finds none. `input.toml` words the refusal."""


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
    heaviest: float = 0.0
    missing: Counter[int] = field(default_factory=Counter)
    faults: dict[tuple[int, str], Fault] = field(default_factory=dict)
    overshoot: dict[int, float] = field(default_factory=dict)
    """How far outside [0, 1] the worst probability lies."""
    labels: dict[int, Counter[Hashable]] = field(default_factory=dict)
    """Among the kept rows. The combinations of a grouping are filed under its first field."""
    dropped_labels: dict[int, Counter[Hashable]] = field(default_factory=dict)
    """The same for groupings, among the dropped rows."""
    doubtful: dict[int, set[str]] = field(default_factory=dict)
    """Class labels in any row that may mean a missing value."""
    orders: dict[int, Sequence[Hashable]] = field(default_factory=dict)
    """The labels of the columns that declare an order."""
    limits: dict[int, Counter[Limit]] = field(default_factory=dict)
    """The kept results that lie beyond each limit of measurement."""

    def extend(self, later: "ValidationSummary") -> "ValidationSummary":
        for key, fault in later.faults.items():
            known = self.faults.get(key, Fault(0, self.rows + fault.first, fault.value))
            self.faults[key] = known._replace(rows=known.rows + fault.rows)
        for ours, theirs in ((self.labels, later.labels), (self.dropped_labels, later.dropped_labels)):
            for position, counts in theirs.items():
                if len(ours.setdefault(position, Counter())) <= MAX_SPELLINGS:
                    ours[position].update(counts)
        for position, distance in later.overshoot.items():
            self.overshoot[position] = max(distance, self.overshoot.get(position, 0))
        for position, labels in later.doubtful.items():
            self.doubtful.setdefault(position, set()).update(labels)
        for position, results in later.limits.items():
            self.limits.setdefault(position, Counter()).update(results)
        self.orders |= later.orders
        self.missing.update(later.missing)
        self.rows += later.rows
        self.kept += later.kept
        self.absent += later.absent
        self.dropped += later.dropped
        self.heaviest = max(self.heaviest, later.heaviest)
        return self


def prepared(request: Request, block: Block) -> Block:
    """The block with the user's own missing values marked, and with numbers and dates cut into their groups."""
    return tuple(
        _cut(asked, _marked(asked, column)) if asked.missing or asked.cut else column
        for asked, column in zip(request.fields, block, strict=True)
    )


def validate(request: Request, block: Block) -> ValidationSummary:
    """Apply every rule that concerns single rows."""
    seen = ValidationSummary(rows=len(block[0][0]))
    if not seen.rows:
        return seen
    unread = {at: column.unread for at, column in enumerate(block) if isinstance(column, Numbers) and column.unread}
    block = prepared(request, block)
    absent, missing = absent_rows(request, block), _missing_by_field(request, block)
    gaps = {position: rows for position, rows in missing.items() if _drops_rows(request, position)}
    skipped = union([absent, *gaps.values()])
    seen.absent = 0 if absent is None else int(np.count_nonzero(absent))
    seen.kept = seen.rows - (0 if skipped is None else int(np.count_nonzero(skipped)))
    for position, rows in missing.items():
        seen.missing[position] = _frequency(request, block, rows, absent)

    def note(position: int, rule: str, faulty: Mask, unless: Mask | None, cells: Column | None = None) -> None:
        faulty = faulty if unless is None else faulty & ~unless
        if rows := int(np.count_nonzero(faulty)):
            first, column = int(faulty.argmax()), cells or block[position]
            seen.faults[position, rule] = Fault(rows, first, None if rule == "missing" else cell(column, first))
            if rule == "not-probability":
                seen.overshoot[position] = float(np.abs(column[0][faulty] - 0.5).max() - 0.5)

    if not request.drop_missing:
        for position, gap in gaps.items():
            note(position, "missing", gap, absent)
    elif skipped is not None:
        seen.dropped = _frequency(request, block, skipped, absent)
    for position, (faults, cells) in unread.items():
        for code, rows in faults.items():
            note(position, code, rows, skipped if request.fields[position].takes_dates else None, cells)
    for position, (asked, column) in enumerate(zip(request.fields, block, strict=True)):
        if (coding := asked.treatment.coding) == "as-stored":
            continue
        if isinstance(column, Numbers):
            for rule in asked.treatment.rules + ("not-negatable",) * asked.lower:
                if (faulty := NUMBER_RULES[rule](column.values)) is not None:
                    note(position, rule, faulty, skipped if coding == "scores" else missing.get(position))
            for limit in column.limits[:_MOST_LIMITS] if asked.role == "score" else ():
                if results := _frequency(request, block, column.values == limit.stand_in, skipped):
                    seen.limits.setdefault(position, Counter())[limit] = results
            if asked.role == "sample_weight" and seen.kept:
                seen.heaviest = float((column.values if skipped is None else column.values[~skipped]).max())
            continue
        if column.ordered:
            seen.orders[position] = [label for label in column.values if not is_missing(label)]
        if asked.from_file and any(label in SPREADSHEET_ERRORS for label in column.values):
            note(position, "cells.error-cell", rows_where(column, SPREADSHEET_ERRORS.__contains__), None)
        if coding in ("classes", "scores"):
            seen.labels[position] = _count_labels(column, skipped)
        if coding == "classes" and asked.from_file and (doubtful := set(filter(may_mean_missing, column.values))):
            seen.doubtful[position] = set(map(str, doubtful))
    for positions in grouped_fields(request):
        if columns := group_columns(block, positions):
            seen.labels[positions[0]] = _count_labels(groups := combined(columns), skipped)
            if seen.dropped and skipped is not None:
                seen.dropped_labels[positions[0]] = _count_labels(groups, union([~skipped, absent]))
    return seen


def skipped_rows(request: Request, block: Block) -> Mask | None:
    """The rows of a `prepared` block that take no part: those of zero weight or count, and those that are dropped."""
    gaps = (missing_rows(column) for position, column in enumerate(block) if _drops_rows(request, position))
    return union([absent_rows(request, block), *gaps])


def absent_rows(request: Request, block: Block) -> Mask | None:
    zeros: list[Mask | None] = []
    for asked, column in zip(request.fields, block, strict=True):
        if asked.treatment.zero_is_absent and isinstance(column, Numbers) and not column.values.all():
            zero = column.values == 0
            zeros.append(zero if column.missing is None else zero & ~column.missing)
    return union(zeros)


def row_counts(request: Request, block: Block) -> Floats:
    """How many cases each row stands for: its count where that is known, and else one."""
    for asked, column in zip(request.fields, block, strict=True):
        if asked.role == "count" and isinstance(column, Numbers):
            known = np.isfinite(column.values) & (True if column.missing is None else ~column.missing)
            return np.where(known, column.values, 1).astype(np.float64)
    return np.broadcast_to(1.0, len(block[0][0]))


def rows_where(column: Labels, holds: Callable[[Hashable], bool]) -> Mask:
    """The rows whose label meets a condition."""
    matches = list(map(holds, column.values))
    found: Mask = column.codes == matches.index(True) if sum(matches) == 1 else np.array(matches, bool)[column.codes]
    return found


def group_columns(block: Block, positions: Sequence[int]) -> list[Labels]:
    """The columns of a grouping in a `prepared` block, or none while the edges of its quantiles are not known."""
    columns = [column for position in positions if isinstance(column := block[position], Labels)]
    return columns if len(columns) == len(positions) else []


def group_counts(fields: Sequence[Field], block: Block) -> Counter[Hashable]:
    """The rows of each `combined` label, in a block that has only the fields of one grouping."""
    columns = group_columns(prepared(Request(tuple(fields)), block), range(len(fields)))
    return _count_labels(combined(columns), None)


def _marked(asked: Field, column: Column) -> Column:
    """Labels with None for those that mean missing. `coercion.typed` has done the same for numbers."""
    if not asked.missing or asked.as_stored or isinstance(column, Numbers):
        return column
    keys = asked.missing_keys
    return column._replace(values=[None if label_key(it, asked.from_file) in keys else it for it in column.values])


def _cut(asked: Field, column: Column) -> Column:
    if asked.is_id or isinstance(column, Labels) or not isinstance(asked.cut, Ranges | Period):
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


def _drops_rows(request: Request, position: int) -> bool:
    asked = request.fields[position]
    return not (asked.treatment.may_be_missing or (asked.role == "truth" and request.partial_truth))


def _missing_by_field(request: Request, block: Block) -> dict[int, Mask]:
    found = {at: missing_rows(block[at]) for at, asked in enumerate(request.fields) if not asked.as_stored}
    return {position: rows for position, rows in found.items() if rows is not None}


def _count_labels(column: Labels, skipped: Mask | None) -> Counter[Hashable]:
    codes = column.codes if skipped is None else column.codes[~skipped]
    if len(column.values) == 2:
        second = int(np.count_nonzero(codes))
        found = [(0, len(codes) - second), (1, second)]
    else:
        counts = np.bincount(codes)
        frequent = np.argsort(-counts, kind="stable")[: MAX_SPELLINGS + 1]
        found = list(zip(frequent.tolist(), counts[frequent].tolist(), strict=True))
    labels: Counter[Hashable] = Counter()
    for code, rows in found:
        if rows:
            label = column.values[code]
            labels[None if is_missing(label) else label] += rows
    return labels


def _frequency(request: Request, block: Block, chosen: Mask, absent: Mask | None) -> int:
    return int(row_counts(request, block)[chosen if absent is None else chosen & ~absent].sum())
