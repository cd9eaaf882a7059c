"""Read a table of any length into unchecked blocks on disk."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from fourfold.core.columns import Block
from fourfold.core.threads import blocks
from fourfold.sources.engines.clusters import with_cluster_keys
from fourfold.sources.engines.shelf import Shelf
from fourfold.sources.files.fetch import fetch
from fourfold.sources.files.table import Table
from fourfold.wording import Message

T = TypeVar("T")


class Spooled(NamedTuple):
    """A `Source` of many blocks."""

    shelf: Shelf[Block]
    from_file: bool
    table: Table

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        return self.shelf.scan(lambda _, block: work(block))

    def locate(self, row: int) -> Message:
        return self.table.locate(row)


def spool(table: Table, block_rows: int) -> Spooled:
    return Spooled(Shelf(table.database.new_file(), _blocks(table, block_rows)), table.from_file, table)


def _blocks(table: Table, block_rows: int) -> Iterator[Block]:
    # DuckDB streams a result only to pandas or PyArrow. A table, which it spills to disk, can be read in ranges.
    database, name = table.database, table.view
    run = database.connection.execute
    if not database.first(f"SELECT 1 FROM duckdb_tables() WHERE table_name = '{name}'"):
        name = database.new_name()
        run(f"CREATE TABLE {name} AS FROM {table.view}")
    (rows,) = database.first(f"SELECT count(*) FROM {name}")
    window = copy.copy(table)
    window.view = database.new_name()
    for part in blocks(rows, block_rows):
        # Rolling back forgets the view, and the lists of labels that `fetch` leaves in the database.
        run(f"BEGIN; CREATE VIEW {window.view} AS FROM {name} WHERE rowid >= {part.start} AND rowid < {part.stop}")
        block = fetch(window).block
        run("ROLLBACK")
        yield with_cluster_keys(table.fields, table.from_file, block)
    run(f"DROP TABLE {name}")
