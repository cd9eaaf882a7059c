"""Take the named columns out of a data frame, a table or a dict of columns."""

import itertools
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from fourfold.core.errors import refusal
from fourfold.io.names import Reference, Steps, find_references
from fourfold.io.nested import ABSENT, reach, refuse_unless_single
from fourfold.wording import Message

_Take = Callable[[list[int]], list[Any]]
_CELLS_SEEN = 200


def frame_columns(data: Any, columns: Sequence[Any]) -> list[Any]:
    """`columns` with each name replaced by that column of `data`. Values stay as they are."""
    header, take = header_of(data)
    named = [at for at, column in enumerate(columns) if _is_name(column, header)]
    references = find_references(
        [columns[at] for at in named], header, Message("files.data"), lambda at: is_nested(take([at])[0])
    )
    distinct = sorted({reference.position for reference in references})
    taken = dict(zip(distinct, take(distinct) if distinct else (), strict=True))
    found = {at: _field(it, taken[it.position]) for at, it in zip(named, references, strict=True)}
    return [found.get(at, column) for at, column in enumerate(columns)]


def _field(reference: Reference, column: Any) -> Any:
    """The column itself, or for each of its cells the item that the steps lead to."""
    if not reference.steps:
        refuse_unless_single(reference, [_first_cell(column)])
        return column
    refuse_unless_single(reference, cells := _cells(column))
    items = [None if (item := reach(cell, reference.steps)) is ABSENT else item for cell in cells]
    if _holds_float32(column, reference.steps) or isinstance(_first_cell(items), np.float32):
        # As Python's floats, these would no longer equal a threshold that they equal in their own type.
        return np.array([np.nan if item is None else item for item in items], np.float32)
    return items


def _cells(column: Any) -> Any:
    if hasattr(column, "to_pylist"):
        return column.to_pylist(maps_as_pydicts="strict") if "map<" in str(column.type) else column.to_pylist()
    return column.to_list() if hasattr(column, "to_list") else column


def _first_cell(column: Any) -> Any:
    """The first value that is not missing, near the top of the column."""
    is_sequence = hasattr(column, "__len__") and hasattr(column, "__iter__") and getattr(column, "ndim", 1) > 0
    if not is_sequence or isinstance(column, str | Mapping | Set):
        return None
    if hasattr(column, "head") or hasattr(column, "to_pylist"):
        column = _cells(column.head(_CELLS_SEEN) if hasattr(column, "head") else column[:_CELLS_SEEN])
    cells = itertools.islice(column, _CELLS_SEEN)
    return next((cell for cell in cells if cell is not None and not (isinstance(cell, float) and cell != cell)), None)


def is_nested(column: Any) -> bool:
    first = _first_cell(column)
    return isinstance(first, Mapping | list | tuple | np.ndarray) or hasattr(first, "toArray")


def _holds_float32(column: Any, steps: Steps) -> bool:
    import narwhals.stable.v2 as nw

    series = nw.from_native(column, allow_series=True, pass_through=True)
    kind: Any = series.dtype if isinstance(series, nw.Series) else None
    for step in steps:
        kind = kind.to_schema().get(str(step)) if isinstance(kind, nw.Struct) else getattr(kind, "inner", None)
    return bool(kind == nw.Float32)


def _is_name(column: Any, header: list[Any]) -> bool:
    if type(column) is tuple:
        return any(isinstance(name, tuple) and name == column for name in header)
    return isinstance(column, str | int | float | np.integer)


def header_of(data: Any) -> tuple[list[Any], _Take]:
    """The names of the columns, and a way to get some by position. Narwhals accepts no frame with a repeated name."""
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        names = list(data if isinstance(data, Mapping) else data.dtype.names or ())
        return names, lambda positions: [data[names[at]] for at in positions]
    import narwhals.stable.v2 as nw

    if nw.dependencies.is_pandas_like_dataframe(data):
        return list(data.columns), lambda positions: [data.iloc[:, at] for at in positions]
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "column_names"):
        return data.column_names, lambda positions: [data.column(at) for at in positions]
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise refusal("objects.not-data", kind=type(data).__name__)
    names = frame.collect_schema().names()

    def take(positions: list[int]) -> list[Any]:
        chosen = frame.select(nw.nth(*positions)).collect() if isinstance(frame, nw.LazyFrame) else frame
        return [chosen.get_column(names[at]).to_native() for at in positions]

    return names, take
