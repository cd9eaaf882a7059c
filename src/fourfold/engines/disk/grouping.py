"""Bring the rows of each cluster or group together inside DuckDB, which spills to the temporary folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array
from fourfold.data.ids import KEY, key_of, words_of
from fourfold.data.rows import Rows, filled
from fourfold.engines.budget import Budget
from fourfold.engines.database import Database


class Ordered(NamedTuple):
    """Sorted rows in a table. `sample` has no rows, and gives the columns and their types."""

    database: Database
    table: str
    sample: Rows

    def read(self, part: slice) -> Rows:
        query = f"FROM {self.table} WHERE rowid >= {part.start} AND rowid < {part.stop}"
        stored = iter(self.database.connection.execute(query).fetchnumpy().values())
        return self.sample.with_columns(_restored(like, stored) for like in self.sample.columns())


@contextmanager
def ordered(
    database: Database, blocks: Iterable[Rows], key: Callable[[Rows], Array], budget: Budget
) -> Iterator[Ordered]:
    """The rows by the rising values of one of their columns."""
    connection = database.connection
    block, unsorted, result = database.new_name(), database.new_name(), database.new_name()
    for number, rows in enumerate(filled(budget.fetch_rows, blocks)):
        connection.register(block, _stored(rows))
        connection.execute(
            f"INSERT INTO {unsorted} FROM {block}" if number else f"CREATE TABLE {unsorted} AS FROM {block}"
        )
        connection.unregister(block)
    columns = rows.columns()
    at = next(at for at, column in enumerate(columns) if column is key(rows))
    order = [f"c{at}_{word}" for word in range(len(words_of(key(rows))))]
    # With ties in a fixed order, sums are the same to the last bit on every run.
    order.append("rowid")
    connection.execute(f"CREATE TABLE {result} AS FROM {unsorted} ORDER BY {', '.join(order)}; DROP TABLE {unsorted}")
    yield Ordered(database, result, rows[np.arange(0)])
    connection.execute(f"DROP TABLE {result}")


def _stored(rows: Rows) -> dict[str, Array]:
    return {
        f"c{at}_{word}": np.ascontiguousarray(values, np.float32 if values.dtype == np.float16 else None)
        for at, column in enumerate(rows.columns())
        for word, values in enumerate(words_of(column))
    }


def _restored(like: Array, stored: Iterator[Array]) -> Array:
    if like.dtype == KEY:
        return key_of(next(stored), next(stored))
    # DuckDB takes NaN for NULL, and hands it back masked.
    values: Array = np.ma.filled(next(stored), np.nan if like.dtype.kind == "f" else 0)
    return values.astype(like.dtype, copy=False)
