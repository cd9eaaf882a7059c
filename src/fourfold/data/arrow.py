"""Pass columns between Arrow and NumPy, with no Python object for each row.

Arrow's own conversions import pandas if it is installed, which takes longer than a small report. These do not.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fourfold.core.arrays import Array, Mask
from fourfold.core.errors import refusal
from fourfold.data.labels import is_missing, spell
from fourfold.data.roles import Column, Field, Labels, Numbers

_DOUBLE_DIGITS = 15


class ArrowLabels(Sequence[Hashable]):
    """Text or times that stay in Arrow until Python asks for one. Numbers, dates and ids are read without asking."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, at: Any) -> Any:
        return self._labels[at]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._labels)

    def take(self, positions: Array) -> "ArrowLabels":
        return ArrowLabels(self.array.take(to_arrow(positions)))

    @cached_property
    def _labels(self) -> list[Hashable]:
        return list(as_text(self).to_pylist())


def from_arrow(field: Field, array: pa.Array) -> Column:
    """The cells as they are stored: numbers as `Numbers`, and anything else as `Labels`."""
    kind = array.type
    if pa.types.is_decimal32(kind) or pa.types.is_decimal64(kind):
        # Arrow cannot find the distinct values of these.
        array = array.cast(pa.decimal128(kind.precision, kind.scale))
    if pa.types.is_decimal(kind) and (field.is_numeric or field.as_stored):
        return _from_decimals(field, array)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        values = to_numpy(array).astype(np.float16) if field.notation.is_float16 else to_numpy(array)
        return Numbers(values, to_numpy(array.is_null()) if array.null_count else None)
    is_time = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    is_text = kind in (pa.string(), pa.large_string())
    are_few_days = field.takes_dates and (b":" not in characters(array) if is_text else pa.types.is_date(kind))
    if (is_text or is_time) and (field.is_numeric or field.takes_dates or field.is_id) and not are_few_days:
        # These are read by Arrow, and finding the distinct ones would take longer than that.
        return Labels(np.arange(len(array)), ArrowLabels(array))
    codes, distinct = encoded(array)
    return Labels(codes, ArrowLabels(distinct) if is_text or is_time else distinct.to_pylist())


def _from_decimals(field: Field, array: pa.Array) -> Column:
    """Arrow's direct cast does not always give the nearest float, so decimals go by way of their text."""
    text = array.cast(pa.large_string())
    if array.type.scale <= 0:
        return from_arrow(field, text)
    values = text.cast(pa.float64())
    if field.is_numeric and array.type.precision > _DOUBLE_DIGITS and len(values.unique()) < len(array.unique()):
        raise refusal("input.merged-numbers", column=field.name)
    return from_arrow(field, values)


def as_text(labels: Sequence[Hashable]) -> pa.Array:
    """The labels as they are spelt. Times are written as DuckDB writes them, such as 2025-03-01 08:00:00+09."""
    if not isinstance(labels, ArrowLabels):
        return text_array([None if is_missing(label) else spell(label) for label in labels])
    text = labels.array.cast(pa.large_string())
    if pa.types.is_timestamp(labels.array.type):
        text = pc.replace_substring_regex(pc.replace_substring(text, "Z", "+0000"), r"(\.\d*[1-9])0*|\.0+", r"\1")
        text = pc.replace_substring_regex(text, r"([+-]\d\d)00$", r"\1")
        text = pc.replace_substring_regex(text, r"([+-]\d\d)(\d\d)$", r"\1:\2")
    return text


def text_array(texts: Sequence[str | None]) -> pa.Array:
    # A file's name may hold characters that UTF-8 cannot.
    parts = [(text or "").encode(errors="backslashreplace") for text in texts]
    missing = np.array([text is None for text in texts], bool)
    buffers = to_arrow(np.cumsum([0, *map(len, parts)]), np.append(missing, False)).buffers()
    return pa.Array.from_buffers(pa.large_string(), len(parts), [*buffers, pa.py_buffer(b"".join(parts))])


def folded_text(text: pa.Array) -> pa.Array:
    """What `cells.folded` makes of each text, as far as numbers and dates can tell."""
    if characters(text).isascii():
        return pc.ascii_lower(pc.ascii_trim_whitespace(text))
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")))


def characters(text: pa.Array) -> bytes:
    """All the texts run together, and perhaps others. A look at these can spare a slower one at each text."""
    return bytes(text.buffers()[2] or b"")


def matches(text: pa.Array, pattern: str) -> Mask:
    """Which texts are matched whole. A missing one is not."""
    return to_numpy(pc.match_substring_regex(text, f"^(?s:{pattern})$"))


def contains(text: pa.Array, part: str) -> Mask:
    return to_numpy(pc.match_substring(text, part))


def to_numpy(array: pa.Array) -> Array:
    """Numbers, booleans or keys in their own type, with 0 for a missing one."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(np.bool_)
    kind = "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
    kind, size = "S" if pa.types.is_fixed_size_binary(array.type) else kind, array.type.byte_width
    values = np.frombuffer(array.buffers()[1] or b"", f"{kind}{size}", len(array), size * array.offset)
    return np.where(to_numpy(array.is_null()), 0, values) if array.null_count else values


def to_arrow(values: Array, missing: Mask | None = None) -> pa.Array:
    data = np.packbits(values, bitorder="little") if values.dtype.kind == "b" else np.ascontiguousarray(values)
    kind = pa.binary(values.itemsize) if values.dtype.kind == "S" else pa.from_numpy_dtype(values.dtype)
    present = None if missing is None else to_arrow(~missing).buffers()[1]
    return pa.Array.from_buffers(kind, len(values), [present, pa.py_buffer(data)])


def encoded(array: pa.Array) -> tuple[Array, pa.Array]:
    """A code for each item, and the distinct items in the order in which they first occur."""
    found = array.dictionary_encode(null_encoding="encode")
    return to_numpy(found.indices), found.dictionary
