"""DuckDB reads files and relations, and hands over their rows a few at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

import duckdb
import pyarrow as pa

from fourfold.core.progress import announce
from fourfold.data.cells import EXACT, NO_VALUE, typed_number
from fourfold.data.where import Rule
from fourfold.engines.database import blames_input
from fourfold.engines.disk import Disk, OnDisk
from fourfold.io.batches import rebatched
from fourfold.io.joined import InputTable
from fourfold.io.raw import RawTable

_ROWS_AT_ONCE = 4096
"""Nothing is known yet about the length of their text."""


def read_table(disk: Disk, raw: RawTable, table: InputTable, rules: Sequence[Rule]) -> OnDisk[pa.RecordBatch]:
    """If the numbers of a text file are all as programs write them, DuckDB converts them, which is quickest."""
    others = {at for it, at in table.rules.items() if not rules[it].orders or typed_number(rules[it].value) is None}
    numeric = (it.is_numeric or (it.role == "rule" and at not in others) for at, it in enumerate(table.fields))
    numbers = [at for at, is_numeric in enumerate(numeric) if is_numeric and raw.types[at] == "VARCHAR"]
    # Where semicolons separate the cells, even 1.234 may not be what it seems.
    if numbers and raw.is_text and not raw.declared[0].semicolons:
        announce("files.reading", file=raw.parts[0].file.name)
        try:
            return _stored(disk, raw, _with_plain_numbers(raw.source, numbers))
        except (duckdb.Error, UnicodeError) as error:
            if not blames_input(error):
                raise
    return raw.run(partial(_stored, disk, raw))


def _stored(disk: Disk, raw: RawTable, source: str) -> OnDisk[pa.RecordBatch]:
    def batches() -> Iterator[pa.RecordBatch]:
        for batch in raw.database.connection.sql(f"FROM {source}").to_arrow_reader(_ROWS_AT_ONCE):
            disk.room -= batch.nbytes
            yield batch

    try:
        return disk.store(rebatched(batches(), disk.block_rows, disk.block_bytes))
    except OSError as error:
        if error.errno:
            raise
        # Arrow passes on only the text of DuckDB's error.
        kinds = {"Out of Memory": duckdb.OutOfMemoryException, "INTERRUPT": duckdb.InterruptException}
        raise kinds.get(str(error).partition(" Error")[0], duckdb.IOException)(str(error)) from error


def _with_plain_numbers(source: str, columns: Sequence[int]) -> str:
    """A source that fails at the first cell of these columns that is neither plainly a number nor plainly missing."""
    values = ", ".join(f"TRY_CAST(c{at} AS DOUBLE) AS v{at}" for at in columns)
    checked = ", ".join(
        f"CASE WHEN abs(v{at}) < {EXACT} AND NOT contains(c{at}, '_') THEN v{at} "
        f"WHEN c{at} IS NULL OR lower(c{at}) IN {('', *NO_VALUE)} THEN NULL ELSE error('not plain') END AS c{at}"
        for at in columns
    )
    helpers = ", ".join(f"v{at}" for at in columns)
    return f"(SELECT * EXCLUDE ({helpers}) REPLACE ({checked}) FROM (SELECT *, {values} FROM {source}))"
