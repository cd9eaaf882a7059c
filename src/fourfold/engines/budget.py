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


class Budget(NamedTuple):
    limit: int
    """Bytes."""
    columns: int

    def holds(self, rows: int, text_bytes: float = 0) -> bool:
        """Whether so many rows fit in memory comfortably, if the text of each takes these bytes more."""
        return rows * (self.columns * BYTES_PER_CELL + text_bytes) <= self.limit

    def rows_of_text(self, text_bytes: float) -> int:
        """The rows of a block whose text, on all threads together, takes a quarter of the limit at most."""
        room = max(self.limit // (4 * threads.thread_count()), _BYTES_AT_ONCE)
        return min(self.fetch_rows, max(1, int(room / max(1, text_bytes))))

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
