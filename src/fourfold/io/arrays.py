"""Lists, NumPy arrays, series and anything with `__array__`, as one block of columns."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Mask
from fourfold.core.errors import refusal
from fourfold.data.account import Selection, Similar
from fourfold.data.coercion import refuse_unused_order, settled, survey_block, typed
from fourfold.data.columns import as_labels, factorize, from_sequence, missing_rows
from fourfold.data.roles import Block, Column, Field, Labels, Locate, Numbers, Request, Source
from fourfold.data.rows import joined
from fourfold.data.schema import Loaded, Schema, encode
from fourfold.engines.memory import InMemory, dense_numbers
from fourfold.io.access import OpenSource, Unchecked
from fourfold.wording import Message

T = TypeVar("T")

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow", "narwhals", "modin", "cudf")


def _at_position(row: int, _: int) -> Message:
    return Message("input.position", row=row)


class Arrays(NamedTuple):
    """A `Source` of columns that are already in memory."""

    block: Block
    locate: Locate = _at_position

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        return [work(self.block)]

    def changed(self, change: Callable[[Block], Block]) -> "Arrays":
        return self._replace(block=change(self.block))


def from_arrays(fields: Sequence[Field], given: Sequence[Any]) -> Arrays:
    """One array-like for each field, typed for its role but unchecked. Ids stay labels."""
    block = stored_columns(fields, given)
    pairs = zip(settled(fields, survey_block(fields, block)), block, strict=True)
    return Arrays(tuple(as_labels(column) if field.is_id else typed(field, column) for field, column in pairs))


def open_arrays(request: Request, given: Sequence[Any]) -> OpenSource:
    """Type and check one array-like for each field."""
    return read_arrays(request, given).checked()


def read_arrays(request: Request, given: Sequence[Any]) -> Unchecked:
    block = stored_columns(request.fields, given)
    fields = settled(request.fields, survey_block(request.fields, block))
    refuse_unused_order(request.fields, fields)
    columns, similar = zip(*map(_keyed_with_similar, fields, block), strict=True)
    numbers = [Numbers(np.arange(len(block[0][0])))] if request.labels else []

    def load(source: Source, schema: Schema) -> Loaded:
        return Loaded(in_memory(source, schema), schema, selection=Selection(similar=tuple(filter(None, similar))))

    return Unchecked(Arrays((*columns, *numbers)), request._replace(fields=tuple(fields)), load)


def _keyed_with_similar(field: Field, column: Column) -> tuple[Column, Similar | None]:
    """`keyed`, and the clusters that differ only in case or notation."""
    if field.role != "cluster" or field.cut or isinstance(column, Numbers):
        return keyed(field, column), None
    from fourfold.io import ids

    keys = ids.id_keys(field, text := ids.id_text([field], [column]))
    if not ids.may_be_similar(ids.survey_ids(field, text)):
        return keys, None
    found = ids.similar(*ids.spellings(text, keys.values))
    return keys, Similar(field.name, *found) if found.times else None


def keyed(field: Field, column: Column) -> Column:
    """A column typed for its role. Ids become keys that are equal in every block, and whole numbers are their own."""
    if not field.is_id or field.takes_dates:
        return typed(field, column)
    if isinstance(column, Numbers) and column.values.dtype.kind in "iu":
        return column._replace(missing=missing_rows(column, field.missing))
    from fourfold.io.ids import id_keys, id_text

    return id_keys(field, id_text([field], [column]))


def in_memory(source: Source, schema: Schema) -> InMemory:
    """The checked rows together, with their ids numbered from 0."""
    first, *others = source.scan(partial(encode, schema))
    rows = joined([first, *others]) if others else first
    if "id" in rows.roles:
        rows = replace(rows, roles={**rows.roles, "id": tuple(map(dense_numbers, rows.roles["id"]))})
    return InMemory(rows if rows.cluster is None else replace(rows, cluster=dense_numbers(rows.cluster)))


def stored_columns(fields: Sequence[Field], given: Sequence[Any]) -> Block:
    """The cells as they are stored, paired by position."""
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
    return block


def _column(asked: Field, given: Any) -> Column:
    if type(given) is not np.ndarray and _is_series(given):
        from fourfold.io.series import from_series

        given = from_series(asked, given)
        if isinstance(given, Numbers | Labels):
            return given
    values, missing = _flat(asked.name, given)
    if values.dtype.kind in "biuf":
        return Numbers(values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("=")), missing)
    if values.dtype.kind == "M":
        from fourfold.io.series import from_times

        return from_times(asked, values, missing)
    if values.dtype.kind == "O" and (pandas := sys.modules.get("pandas")):
        # pandas.NA is neither equal nor unequal to anything, so it must not reach a comparison.
        values = np.where(pandas.isna(values), np.array(None), values)
    try:
        return factorize(values.astype("m8[us]").astype(object) if values.dtype.kind == "m" else values, missing)
    except TypeError as error:
        raise refusal("objects.not-labels", column=asked.name) from error


def _is_series(given: Any) -> bool:
    """Whether this is a column of a data frame library that is not simply a NumPy array inside."""
    if isinstance(getattr(given, "dtype", None), np.dtype):
        return False
    return any(kind.__module__.partition(".")[0] in _FRAME_LIBRARIES for kind in type(given).__mro__)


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
