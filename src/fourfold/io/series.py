"""Columns of pandas, Polars and Arrow, whose missing values and wide integers NumPy alone would garble."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from fourfold.core.arrays import Array, Mask
from fourfold.core.errors import refusal
from fourfold.data.arrow import from_arrow, to_numpy
from fourfold.data.roles import Column, Field, Labels


def from_series(field: Field, given: Any) -> Column | Any:
    """A series, an index, an array of these libraries, or a frame of one column.

    What Arrow has no plain type for is handed back for NumPy to read.
    """
    shape: tuple[int, ...] = getattr(given, "shape", ())
    if len(shape) == 2 and shape[1] != 1:
        raise refusal("input.shape", column=field.name, shape=shape)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.Index | pandas.api.extensions.ExtensionArray):
        given = pandas.Series(given)
    found = nw.from_native(
        pa.chunked_array([given]) if isinstance(given, pa.Array) else given, allow_series=True, pass_through=True
    )
    series = found.get_column(found.columns[0]) if isinstance(found, nw.DataFrame) else found
    if not isinstance(series, nw.Series):
        return given
    native = series.to_native()
    if pandas and isinstance(getattr(native, "dtype", None), pandas.CategoricalDtype):
        grades = native.cat.categories.tolist()
        codes = native.cat.codes.to_numpy().astype(np.intp) % (len(grades) + 1)
        return Labels(codes, [*grades, None], bool(native.cat.ordered))
    if (
        series.implementation.is_pandas()
        and not hasattr(native.array, "__arrow_array__")
        and series.dtype != nw.Datetime
    ):
        return np.asarray(native)
    if series.dtype in (nw.Int128, nw.UInt128, nw.Object) or series.dtype.is_nested():
        return np.fromiter(series.to_list(), object, len(series))
    array = native if isinstance(native, pa.ChunkedArray) else series.to_arrow()
    chunks = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    kind = chunks.type.value_type if pa.types.is_dictionary(chunks.type) else chunks.type
    if isinstance(kind, pa.BaseExtensionType) or kind.num_fields or kind == pa.binary_view():
        return np.fromiter(series.to_list(), object, len(series))
    if pa.types.is_dictionary(chunks.type):
        if chunks.type.ordered and field.role in ("score", "by") and not field.grades:
            return _ordered(field, chunks)
        plain = _plain(kind)
        chunks = chunks.cast(pa.dictionary(chunks.type.index_type, plain)).cast(plain)
    chunks = chunks.cast(_plain(chunks.type))
    # Combining would copy even a single chunk.
    return from_arrow(field, chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks())


def from_times(field: Field, values: Array, missing: Mask | None) -> Column:
    """pandas has no type for dates, so times that are all midnight are taken for those."""
    days = values.astype("datetime64[D]")
    unit = np.datetime_data(values.dtype)[0]
    times = values if unit in ("ms", "us", "ns") else values.astype("datetime64[s]")
    return from_arrow(field, pa.array(days if np.array_equal(days, values, equal_nan=True) else times, mask=missing))


def _plain(kind: pa.DataType) -> pa.DataType:
    """Few of Arrow's functions take string views, and a plain string cannot hold more than 2 GB."""
    return pa.large_string() if kind in (pa.string_view(), pa.string(), pa.null()) else kind


def _ordered(field: Field, chunks: pa.ChunkedArray) -> Labels:
    """With all the categories in their declared order."""
    orders = [chunk.dictionary.to_pylist() for chunk in chunks.chunks] or [[]]
    if any(order != orders[0] for order in orders):
        raise refusal("input.several-orders", column=field.name)
    codes = [to_numpy(chunk.indices.cast("int64").fill_null(len(orders[0]))) for chunk in chunks.chunks]
    return Labels(np.concatenate([np.empty(0, np.int64), *codes]), [*orders[0], None], ordered=True)
