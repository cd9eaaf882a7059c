"""Lists, NumPy arrays, series and anything with `__array__`, as one block of columns."""

import math
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Mask
from fourfold.core.errors import refusal
from fourfold.data.factorize import factorize
from fourfold.data.labels import as_number, plain_number
from fourfold.data.limits import MOST_LIMITS, as_limit
from fourfold.data.roles import Block, Column, Field, Labels, Numbers
from fourfold.wording import Message

T = TypeVar("T")

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow", "narwhals", "modin", "cudf")


class Arrays(NamedTuple):
    """A `Source` of columns that are already in memory."""

    block: Block
    from_file: bool = False
    place: Callable[[int, int], Message] | None = None
    """For rows that came from elsewhere, what `locate` says."""

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        return [work(self.block)]

    def locate(self, row: int, position: int) -> Message:
        return Message("input.position", row=row) if self.place is None else self.place(row, position)


def from_arrays(fields: Sequence[Field], given: Sequence[Any]) -> Arrays:
    """One array-like for each field, paired by position."""
    block = tuple(map(_column, fields, given))
    for asked, column in zip(fields, block, strict=True):
        if len(column[0]) != len(block[0][0]):
            rows, expected = len(column[0]), len(block[0][0])
            raise refusal("input.lengths", column=asked.name, rows=rows, truth=fields[0].name, expected=expected)
    indexed = [
        (asked.name, values.index)
        for asked, values in zip(fields, given, strict=True)
        if hasattr(getattr(values, "index", None), "equals") and hasattr(values, "iloc")
    ]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise refusal("input.indexes", column=name, other=indexed[0][0])
    return Arrays(block)


def _column(asked: Field, given: Any) -> Column:
    if type(given) is np.ndarray or not _needs_narwhals(given):
        return _from_numpy(asked, *_flat(asked.name, given))
    from fourfold.io.series import as_series, local_times, ordered_labels, series_values, text_labels

    graded = ordered_labels(asked.name, given) if asked.role in ("score", "by") and asked.cut is None else None
    # Scores that are numbers in their usual order stay numbers, so that a threshold may lie between them.
    if graded and (asked.role == "by" or asked.grades or not _are_rising_numbers(graded)):
        return graded
    series = as_series(asked.name, given)
    if series is None:
        return _from_numpy(asked, *_flat(asked.name, given))
    if asked.takes_dates and (times := local_times(series)) is not None:
        return _from_numpy(asked, times, None)
    labels = None if asked.is_numeric else text_labels(series)
    return labels or _from_numpy(asked, *series_values(series))


def _are_rising_numbers(column: Labels) -> bool:
    grades: list[Any] = [grade for grade in column.values if grade is not None]
    return all(not isinstance(it, str) and as_number(it) is not None for it in grades) and grades == sorted(grades)


def _needs_narwhals(given: Any) -> bool:
    """Whether this is a column of a data frame library that is not simply a NumPy array inside."""
    if isinstance(getattr(given, "dtype", None), np.dtype):
        return False
    return any(kind.__module__.partition(".")[0] in _FRAME_LIBRARIES for kind in type(given).__mro__)


def _from_numpy(asked: Field, values: Array, missing: Mask | None) -> Column:
    if values.dtype.kind == "O" and (pandas := sys.modules.get("pandas")):
        # pandas.NA is neither equal nor unequal to anything, so it must not reach a comparison.
        values = np.where(pandas.isna(values), np.array(None), values)
    if values.dtype.kind == "M" and asked.takes_dates:
        days = values.astype("datetime64[D]")
        values = days if asked.exact_day is None else np.where(days == np.datetime64(asked.exact_day), values, days)
    if not (asked.is_numeric or (asked.keeps_numbers and values.dtype.kind in "iuf")):
        try:
            return factorize(values, missing)
        except TypeError as error:
            raise refusal("objects.not-labels", column=asked.name) from error
    if values.dtype.kind not in "biuf":
        return _numbers_from_objects(asked, values, missing)
    return Numbers(values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("=")), missing)


def _flat(name: str, given: Any) -> tuple[Array, Mask | None]:
    missing = None
    if type(given) is np.ndarray:
        values = given
    elif isinstance(given, Sequence) and not isinstance(given, str | bytes):
        values = from_sequence(given)
    elif hasattr(given, "__array__"):
        try:
            values = np.asarray(given)
        except (TypeError, RuntimeError) as error:
            raise refusal("objects.not-on-cpu", column=name, detail=error) from error
        if hasattr(given, "filled") and hasattr(given, "mask"):
            missing = np.ma.getmaskarray(given).ravel()
    else:
        raise refusal("input.not-array", column=name, kind=type(given).__name__)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise refusal("input.shape", column=name, shape=values.shape)
    return values, missing


def from_sequence(given: Sequence[Any]) -> Array:
    """NumPy would turn a list's numbers into text if one item is text, and round large integers beside floats."""
    try:
        values = np.asarray(given)
    except ValueError:
        return np.fromiter(given, object, len(given))
    rounded = values.dtype.kind == "f" and bool((np.abs(values) >= 2.0**53).any())
    return np.array(given, object) if rounded or values.dtype.kind in "US" else values


def _numbers_from_objects(asked: Field, values: Array, masked: Mask | None) -> Numbers:
    name, rows = asked.name, values.tolist() if values.dtype.kind in "OUT" else list(values)
    words = {word for word in asked.missing if isinstance(word, str)}
    texts = {value for value in rows if isinstance(value, str)}
    limits = {text: limit for text in texts - words if (limit := as_limit(text))} if asked.role == "score" else {}
    if limits or texts & words:
        # One such word or result is enough for pandas or Polars to have read the whole column as text.
        meanings = {text: limits[text].stand_in if text in limits else _from_text(text, words) for text in texts}
        rows = [meanings[value] if isinstance(value, str) else value for value in rows]
    missing = np.array([value is None for value in rows], np.bool_) | (False if masked is None else masked)
    numbers = [0 if gap else value for value, gap in zip(rows, missing.tolist(), strict=True)]
    for row, value in enumerate(numbers):
        if not isinstance(value, Real | Decimal | np.bool_) or isinstance(value, np.timedelta64):
            code = "input.not-score" if asked.role == "score" and isinstance(value, str) else "input.not-number"
            code = "grouping.not-number" if asked.cut else code
            raise refusal(code, column=name, value=value, place=Message("input.position", row=row))
    if numbers and all(isinstance(value, Integral) for value in numbers):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(numbers) and max(numbers) <= np.iinfo(dtype).max:
                return Numbers(np.array(numbers, dtype), missing)
    floats = np.array(numbers, np.float64)
    present = [value for value in numbers if not math.isnan(value)]
    if len(set(present)) != len(np.unique(floats[~np.isnan(floats)])):
        raise refusal("input.merged-numbers", column=name)
    return Numbers(floats, missing, tuple(sorted(set(limits.values()))[:MOST_LIMITS]))


def _from_text(text: str, missing: set[str]) -> float | str | None:
    if text in missing or not text.strip():
        return None
    return text if (number := plain_number(text)) is None else number
