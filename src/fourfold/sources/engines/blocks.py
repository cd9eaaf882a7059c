"""Take blocks of rows apart and put them together."""

from collections.abc import Iterable, Sequence

import numpy as np

from fourfold.core.arrays import Array
from fourfold.core.rows import Rows


def columns_of(rows: Rows) -> list[Array]:
    columns: list[Array] = []

    def note(column: Array) -> Array:
        columns.append(column)
        return column

    rows.map(note)
    return columns


def shaped_like(rows: Rows, columns: Iterable[Array]) -> Rows:
    """The reverse of `columns_of`."""
    remaining = iter(columns)
    return rows.map(lambda _: next(remaining))


def joined(blocks: Sequence[Rows]) -> Rows:
    return shaped_like(blocks[0], map(np.concatenate, zip(*map(columns_of, blocks), strict=True)))
