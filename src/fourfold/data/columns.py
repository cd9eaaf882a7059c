"""Work on columns of `Numbers` and `Labels`, with no Python loop over numeric rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Index, Mask
from fourfold.core.threads import blocks, in_parallel
from fourfold.data.cells import EXACT, as_number
from fourfold.data.labels import is_missing, label_key
from fourfold.data.roles import Column, Labels, Numbers, Unread

C = TypeVar("C", bound=Column)


def take(column: C, rows: slice | Array) -> C:
    """Some rows of a column. Labels that none of them has are left out, unless they make a declared order."""
    found: Any
    if isinstance(column, Numbers):
        values, missing, limits, unread = column
        if unread is not None:
            cells = unread.cells._replace(codes=unread.cells.codes[rows])
            unread = Unread({code: faulty[rows] for code, faulty in unread.rows.items()}, cells)
        found = Numbers(values[rows], None if missing is None else missing[rows], limits, unread)
    elif column.ordered or len(column.codes[rows]) >= len(column.codes):
        found = column._replace(codes=column.codes[rows])
    else:
        occurs = np.bincount(column.codes[rows], minlength=len(column.values)) > 0
        used, labels = np.flatnonzero(occurs), column.values
        kept = labels.take(used) if hasattr(labels, "take") else [labels[code] for code in used.tolist()]
        found = Labels((occurs.cumsum() - 1)[column.codes[rows]], kept)
    return found  # type: ignore[no-any-return]


def cell(column: Column, row: int) -> Hashable:
    """The value in one row, or None."""
    codes, values, _ = as_labels(take(column, slice(row, row + 1)))
    return values[int(codes[0])]


def with_label(column: Column, rows: Mask, label: Hashable) -> Column:
    """The column with this label in these rows. None makes them missing."""
    if isinstance(column, Numbers) and label is None:
        return column._replace(missing=union([column.missing, rows]))
    codes, values, ordered = as_labels(column)
    return Labels(np.where(rows, len(values), codes.astype(np.intp)), [*values, label], ordered)


def missing_rows(column: Column, codes: Sequence[Hashable] = ()) -> Mask | None:
    """The rows without a value. Among numbers, those are also the rows with one of these codes, such as -999."""
    if isinstance(column, Labels):
        gaps = [] if isinstance(column.values, range) else [at for at, it in enumerate(column.values) if is_missing(it)]
        return np.isin(column.codes, gaps) if gaps else None
    # The maximum is NaN if any value is, and needs no array of its own.
    has_nan = column.values.dtype.kind == "f" and (top := column.values.max(initial=0)) != top
    coded = []
    for number in map(as_number, codes):
        with np.errstate(over="ignore"):
            coded.append(None if number is None else column.values == float(number))
    return union([column.missing, np.isnan(column.values) if has_nan else None, *coded])


def rows_where(column: Column, holds: Callable[[Hashable], bool]) -> Mask:
    """The rows whose label meets a condition."""
    codes, labels, _ = as_labels(column)
    matches = list(map(holds, labels))
    found: Mask = codes == matches.index(True) if sum(matches) == 1 else np.array(matches, bool)[codes]
    return found


def rows_with(keys: Sequence[Hashable], from_file: bool, column: Column) -> Mask:
    """The rows whose label has one of these keys."""
    return rows_where(column, lambda label: label_key(label, from_file) in keys)


def union(masks: Sequence[Mask | None]) -> Mask | None:
    either = None
    for mask in masks:
        if mask is not None:
            either = mask if either is None else either | mask
    return either


def other_rows(rows: Mask | None) -> slice | Index:
    return slice(None) if rows is None else np.flatnonzero(~rows)


def as_stored_numbers(column: Column) -> Numbers | None:
    """The column as numbers, if it holds nothing else and one type holds them all exactly."""
    if isinstance(column, Numbers):
        return column
    if hasattr(column.values, "take") or any(isinstance(it, str | tuple) for it in column.values):
        return None
    values = from_sequence([False if label is None else label for label in column.values])
    missing = np.array([label is None for label in column.values], np.bool_)
    return take(Numbers(values, missing), column.codes) if values.dtype.kind in "biuf" else None


def from_sequence(given: Sequence[Any]) -> Array:
    """NumPy would turn a list's numbers into text if one item is text, and round large integers beside floats."""
    try:
        values = np.asarray(given)
    except ValueError:
        return np.fromiter(given, object, len(given))
    rounded = values.dtype.kind == "f" and bool((np.abs(values) >= np.float64(EXACT)).any())
    return np.array(given, object) if rounded or values.dtype.kind in "US" else values


def as_labels(column: Column) -> Labels:
    return column if isinstance(column, Labels) else factorize(column.values, column.missing)


def factorize(values: Array, missing: Mask | None = None) -> Labels:
    """The labels of a one-dimensional array; rows that `missing` marks get the label None."""
    labels = _factorize(values) if len(values) else Labels(np.empty(0, np.intp), [])
    if values.dtype.kind == "f" and values.itemsize < 8:
        # By its shortest digits a float32 0.1 is 0.1, as it is for a threshold or a rule.
        labels = labels._replace(values=np.array(labels.values, values.dtype).astype(str).astype(float).tolist())
    return labels if missing is None or not missing.any() else as_labels(with_label(labels, missing, None))


def _factorize(values: Array) -> Labels:
    kind = values.dtype.kind
    if kind == "b":
        return Labels(values.view(np.uint8), [False, True])
    if kind in "OT":
        rows = values.tolist()
        codes = {label: code for code, label in enumerate(dict.fromkeys(rows))}
        return Labels(np.fromiter(map(codes.__getitem__, rows), np.intp, len(rows)), list(codes))
    if labels := _at_most_two(values):
        return labels
    if kind in "iu" and (high := int(values.max())) - (low := int(values.min())) < len(values):
        places = np.subtract(values, values.dtype.type(low), dtype=np.intp, casting="unsafe") if low else values
        return Labels(places.astype(np.intp, copy=False), range(low, high + 1))
    distinct, inverse = np.unique(values, return_inverse=True)
    return Labels(inverse, distinct.tolist())


def _at_most_two(values: Array) -> Labels | None:
    """The usual case in one pass over memory: every row equals the first row or one other value."""
    first = values[0]
    differs = np.empty(len(values), np.bool_)

    def other_value(part: slice) -> Array | None:
        block = values[part]
        others = np.count_nonzero(np.not_equal(block, first, out=differs[part]))
        if not others:
            return block[:0]
        at = differs[part].argmax()
        return block[at : at + 1] if np.count_nonzero(block == block[at]) == others else None

    found = set()
    for other in in_parallel(other_value, blocks(len(values))):
        if other is None:
            return None
        found.update(other.tolist())
    return Labels(differs.view(np.uint8), [first.item(), *found]) if len(found) < 2 else None
