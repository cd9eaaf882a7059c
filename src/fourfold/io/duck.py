"""Files and relations inside DuckDB, whose results pass to Python as Arrow batches that suit the memory limit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import duckdb
import numpy as np
import pyarrow as pa

from fourfold.core.progress import announce
from fourfold.data.arrow import to_arrow
from fourfold.data.cells import EXACT, NO_VALUE, typed_number
from fourfold.data.where import Rule
from fourfold.engines.budget import Budget
from fourfold.engines.database import Database, blames_input
from fourfold.io.joined import InputTable
from fourfold.io.raw import RawTable
from fourfold.io.staging import Derive

T = TypeVar("T")

_COPIES_OF_TEXT = 3
"""DuckDB's result, Arrow's column, and its trimmed or folded form."""
_BYTES_PER_LABEL = 100
_COPIES_OF_A_LABEL = 3
"""A distinct label is also held by Python, and by the rules in one or two forms."""


class DuckSql:
    """An `Sql` whose tables spill to the temporary folder."""

    def __init__(self, database: Database, budget: Budget) -> None:
        self.database, self.budget, self._connection = database, budget, database.connection
        self.text_bytes = 0.0
        """The memory that the text in a row of all the tables takes on its way through Python."""
        self._connection.execute("SET arrow_large_buffer_size = true")

    def open(self, table: InputTable, raw: RawTable, rules: Sequence[Rule]) -> None:
        """Typed files stay where they are. Text files are read here, once."""
        table.source = self._read_text(table, raw, rules) if raw.is_text else raw.run(str)
        table.is_text = [
            kind.id in ("varchar", "decimal") for kind in self._connection.sql(f"FROM {table.source}").types
        ]
        table.locate = raw.locate if raw.from_file else None
        for at, (field, declared) in enumerate(zip(table.fields, raw.declared, strict=True)):
            table.fields[at] = field._replace(notation=declared._replace(from_file=field.notation.from_file))
            if table.is_text[at]:
                self._weigh(table.source, f"c{at}", field.is_id or field.is_numeric or field.takes_dates)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def scan(self, query: str, work: Callable[[pa.RecordBatch], T]) -> Iterator[T]:
        reader = self._connection.sql(query).to_arrow_reader(self.budget.rows_of_text(self.text_bytes))
        while True:
            try:
                batch = reader.read_next_batch()
            except StopIteration:
                return
            except OSError as error:
                # Arrow passes on only the text of DuckDB's error.
                kinds = {"Out of Memory": duckdb.OutOfMemoryException, "INTERRUPT": duckdb.InterruptException}
                raise kinds.get(str(error).partition(" Error")[0], duckdb.IOException)(str(error)) from error
            yield work(batch)

    def whole(self, query: str) -> pa.RecordBatch:
        result = self._connection.sql(query).to_arrow_table()
        columns = [it.combine_chunks() if len(it) else pa.nulls(0, it.type) for it in result.columns]
        return pa.RecordBatch.from_arrays(columns, schema=result.schema)

    def stored(self, query: str) -> str:
        name = self.database.new_name()
        self._connection.execute(f"CREATE TABLE {name} AS {query}")
        return name

    def stored_in_order(self, query: str, order: str) -> str:
        # A join and a sort each spill to disk, but together they run out of memory.
        unsorted = self.stored(query)
        name = self.stored(f"FROM {unsorted} ORDER BY {order}")
        self.database.drop_table(unsorted)
        return name

    def numbered(self, source: str) -> str:
        return f"(SELECT *, row_number() OVER () - 1 AS n FROM {source})"

    def extended(self, source: str, derive: Derive, types: Mapping[str, str]) -> str:
        added = "".join(f", NULL::{kind} AS {name}" for name, kind in types.items())
        name, start = self.stored(f"SELECT *{added}, NULL::BIGINT AS n FROM {source} LIMIT 0"), 0
        # A connection runs one query at a time.
        with self._connection.cursor() as writer:
            for batch, derived in self.scan(f"FROM {source}", lambda batch: (batch, derive(batch))):
                columns = [*batch.columns, *derived.values(), to_arrow(np.arange(start, start := start + len(batch)))]
                writer.from_arrow(pa.Table.from_arrays(columns, [*batch.schema.names, *derived, "n"])).insert_into(name)
        if source.isidentifier():
            self.database.drop_table(source)
        return name

    def from_arrow(self, table: pa.Table) -> str:
        self._connection.register(name := self.database.new_name(), table)
        return name

    def _weigh(self, source: str, column: str, may_all_differ: bool) -> None:
        """The size of a file tells neither how long its text is nor how many labels it has."""
        length = f"strlen({column}::VARCHAR)"
        rows, longest, total = self.database.first(f"SELECT count(*), max({length}), sum({length}) FROM {source}")
        if total:
            # A column of single characters, as most truths are, has few labels without counting them.
            distinct = rows if may_all_differ else 2**7
            if longest > 1 and not may_all_differ:
                (distinct,) = self.database.first(f"SELECT approx_count_distinct({column}) FROM {source}")
            labels = _COPIES_OF_A_LABEL * min(total, distinct * longest) + _BYTES_PER_LABEL * min(rows, distinct)
            self.text_bytes += (_COPIES_OF_TEXT * total + labels) / rows

    def _read_text(self, table: InputTable, raw: RawTable, rules: Sequence[Rule]) -> str:
        """If the numbers are all as programs write them, DuckDB converts them as it reads, which is quickest."""
        others = {at for it, at in table.rules.items() if not rules[it].orders or typed_number(rules[it].value) is None}
        numeric = (it.is_numeric or (it.role == "rule" and at not in others) for at, it in enumerate(table.fields))
        numbers = [at for at, is_numeric in enumerate(numeric) if is_numeric and raw.types[at] == "VARCHAR"]
        # Where semicolons separate the cells, even 1.234 may not be what it seems.
        if numbers and not raw.declared[0].semicolons:
            announce("files.reading", file=raw.parts[0].file.name)
            try:
                return self.stored(_with_plain_numbers(raw.source, numbers))
            except (duckdb.Error, UnicodeError) as error:
                if not blames_input(error):
                    raise
        return raw.run(lambda source: self.stored(f"FROM {source}"))


def _with_plain_numbers(source: str, columns: Sequence[int]) -> str:
    """A query that fails at the first cell of these columns that is neither plainly a number nor plainly missing."""
    values = ", ".join(f"TRY_CAST(c{at} AS DOUBLE) AS v{at}" for at in columns)
    checked = ", ".join(
        f"CASE WHEN abs(v{at}) < {EXACT} AND NOT contains(c{at}, '_') THEN v{at} "
        f"WHEN c{at} IS NULL OR lower(c{at}) IN {('', *NO_VALUE)} THEN NULL ELSE error('not plain') END AS c{at}"
        for at in columns
    )
    helpers = ", ".join(f"v{at}" for at in columns)
    return f"SELECT * EXCLUDE ({helpers}) REPLACE ({checked}) FROM (SELECT *, {values} FROM {source})"
