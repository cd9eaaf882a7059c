"""Columns of pandas, Polars and Arrow, whose missing values and wide integers NumPy alone would garble."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fourfold.core.arrays import Array, Mask
from fourfold.core.errors import refusal
from fourfold.data.roles import Labels

_FEW_LABELS = 8


def as_series(name: str, given: Any) -> nw.Series[Any] | None:
    """A series, an index, an array of these libraries, or a frame of one column. None for anything else."""
    series = _wrapped(name, given)
    if series is None or not series.implementation.is_pyarrow():
        return series
    native = series.to_native()
    if sys.modules["pyarrow"].types.is_dictionary(native.type):
        return _wrapped(name, native.cast(native.type.value_type))
    return series


def ordered_labels(name: str, given: Any) -> Labels | None:
    """An ordered categorical of pandas or Arrow, or a Polars Enum, with all its categories in their declared order."""
    series = _wrapped(name, given)
    if series is None:
        return None
    native = series.to_native()
    if series.implementation.is_pyarrow() and getattr(native.type, "ordered", False):
        return _ordered_arrow(name, native)
    if series.implementation.is_polars() and series.dtype == nw.Enum:
        grades = native.dtype.categories.to_list()
        codes = native.to_physical().cast(int).fill_null(len(grades)).to_numpy()
    elif series.implementation.is_pandas() and getattr(native.dtype, "ordered", False):
        grades = native.cat.categories.tolist()
        codes = native.cat.codes.to_numpy().astype(np.intp) % (len(grades) + 1)
    else:
        return None
    return Labels(codes, [*grades, None], ordered=True)


def _ordered_arrow(name: str, column: Any) -> Labels:
    orders = [chunk.dictionary.to_pylist() for chunk in column.chunks] or [[]]
    if any(order != orders[0] for order in orders):
        raise refusal("input.several-orders", column=name)
    codes = [chunk.indices.cast("int64").fill_null(len(orders[0])).to_numpy() for chunk in column.chunks]
    return Labels(np.concatenate([np.empty(0, np.int64), *codes]), [*orders[0], None], ordered=True)


def _wrapped(name: str, given: Any) -> nw.Series[Any] | None:
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(given, pandas.Index | pandas.api.extensions.ExtensionArray):
        given = pandas.Series(given)
    if arrow and isinstance(given, arrow.Array):
        given = arrow.chunked_array([given])
    shape: tuple[int, ...] = getattr(given, "shape", ())
    if len(shape) == 2 and shape[1] != 1:
        raise refusal("input.shape", column=name, shape=shape)
    found = nw.from_native(given, allow_series=True, pass_through=True)
    if isinstance(found, nw.DataFrame):
        found = found.get_column(found.columns[0])
    if not isinstance(found, nw.Series):
        return None
    native = found.to_native()
    if found.implementation.is_pandas() and str(native.dtype).startswith(("dictionary<", "string_view")):
        return _wrapped(name, native.array.__arrow_array__())
    if not (arrow and isinstance(native, arrow.ChunkedArray)):
        return found
    # Few of Arrow's functions take string views.
    if arrow.types.is_string_view(native.type):
        return _wrapped(name, native.cast("large_string"))
    if arrow.types.is_dictionary(native.type) and arrow.types.is_string_view(native.type.value_type):
        plain = arrow.dictionary(native.type.index_type, arrow.large_string(), native.type.ordered)
        return _wrapped(name, native.cast(plain))
    return found


def series_values(series: nw.Series[Any]) -> tuple[Array, Mask | None]:
    """Numbers and booleans in their own type; anything else as Python objects."""
    kind = series.dtype
    missing = np.asarray(series.is_null().to_numpy(), np.bool_) if series.null_count() else None
    if (kind.is_integer() and kind not in (nw.Int128, nw.UInt128)) or kind in (nw.Float32, nw.Float64, nw.Boolean):
        filled = series if missing is None else series.fill_null(False if kind == nw.Boolean else 0)
        return filled.to_numpy(), missing
    return np.fromiter(series.to_list(), object, len(series)), missing


def local_times(series: nw.Series[Any]) -> Array | None:
    """Timestamps as the clock of their own time zone shows them, with NaT for missing ones. None for other types."""
    if series.dtype != nw.Datetime:
        return None
    return np.asarray(series.dt.replace_time_zone(None).to_numpy(), "datetime64[us]")


def text_labels(series: nw.Series[Any]) -> Labels | None:
    """Text or categories encoded without a Python object for each row, where that is quick."""
    if series.dtype not in (nw.String, nw.Categorical, nw.Enum):
        return None
    if series.implementation.is_pandas():
        found, distinct = series.to_native().factorize()
        return Labels(np.where(found < 0, len(distinct), found), [*distinct.tolist(), None])
    labels = series.drop_nulls().unique(maintain_order=True)
    if len(labels) > _FEW_LABELS:
        return None
    codes = np.full(len(series), len(labels), np.uint8)
    for code, label in enumerate(labels.to_list()):
        codes[(series == label).fill_null(False).to_numpy()] = code
    return Labels(codes, [*labels.to_list(), None])
