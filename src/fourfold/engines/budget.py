"""How the memory that a run may use is shared out."""

from typing import NamedTuple

from fourfold.core import threads
from fourfold.engines.database import Database, in_bytes

BYTES_PER_CELL = 40
"""The most that the in-memory engine needs for each row of each column, with the copies made to read and sort it."""
_DUCKDB_PER_THREAD = 128 * 10**6
"""The least memory with which a thread of DuckDB can work, even though it spills to disk."""
_BYTES_PER_CELL_IN_A_PASS = 100
_FEWEST_BLOCK_ROWS = 1 << 13
_BLOCKS_IN_A_FETCH = 4
_BYTES_AT_ONCE = 8 * 10**6


class Size(NamedTuple):
    """How much room some rows need. The number of rows does not tell it, as text has any length."""

    rows: int
    text_bytes: int = 0
    """The length of all text cells together."""
    label_bytes: int = 0
    """The memory that the distinct labels take once they are Python objects."""
    crowded: tuple[int, ...] = ()
    """The positions of the fields with far more labels than a class or a segment may have."""


class Budget(NamedTuple):
    limit: int
    """Bytes."""
    columns: int

    def holds(self, rows: int, label_bytes: int = 0) -> bool:
        """Whether so many rows fit in memory comfortably."""
        return rows * self.columns * BYTES_PER_CELL + label_bytes <= self.limit

    def rows_of_labels(self, size: Size) -> int:
        """The rows of a block whose labels, on all threads together, take a quarter of the limit at most."""
        room = max(self.limit // (4 * threads.thread_count()), _BYTES_AT_ONCE)
        return min(self.fetch_rows, max(1, size.rows * room // max(1, size.label_bytes)))

    def group_rows(self, size: Size) -> int:
        """The rows of a Parquet row group, which DuckDB holds whole as it writes or reads it."""
        return min(self.block_rows, max(1, size.rows * _BYTES_AT_ONCE // max(1, size.text_bytes)))

    def sorted_rows(self, columns: int) -> int:
        """How many rows of so many columns are sorted at once. There is a floor, as tiny ranges would be slow."""
        return max(self.limit // (4 * columns * BYTES_PER_CELL), 2 * threads.BLOCK_ROWS)

    @property
    def block_rows(self) -> int:
        """The rows of a block. Each thread works on one block at a time."""
        return min(threads.BLOCK_ROWS, self._rows_for_each_thread)

    @property
    def fetch_rows(self) -> int:
        """The rows that one query fetches. Several blocks at once spread the cost of the query."""
        return self.block_rows * min(_BLOCKS_IN_A_FETCH, self._rows_for_each_thread // self.block_rows)

    @property
    def _rows_for_each_thread(self) -> int:
        """All threads together take a quarter of the limit at most."""
        rows = self.limit // (4 * threads.thread_count() * self.columns * _BYTES_PER_CELL_IN_A_PASS)
        return max(rows, _FEWEST_BLOCK_ROWS)


def allot(database: Database, memory_limit: str | int | None, columns: int) -> Budget:
    """Hold DuckDB to its share of the limit, which is half of the machine's memory unless one is given."""
    if memory_limit is None:
        # DuckDB starts at four fifths of the memory, and knows about containers.
        limit = in_bytes(database.first("SELECT current_setting('memory_limit')")[0]) * 5 // 8
    else:
        limit = in_bytes(memory_limit)
    share = max(limit // 2, _DUCKDB_PER_THREAD)
    workers = min(threads.thread_count(), share // _DUCKDB_PER_THREAD)
    database.connection.execute(f"SET memory_limit = '{share}B'; SET threads = {workers}")
    return Budget(limit, columns)
