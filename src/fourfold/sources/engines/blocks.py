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


def reuse_freed_memory() -> None:
    """Make passes over many blocks two or three times as fast on Linux.

    glibc gives every freed array back to the system, and faults it in again for the next block, unless it has once
    freed a larger one. It learns no size above 32 MB.
    """
    np.empty(30 << 20, np.uint8)
