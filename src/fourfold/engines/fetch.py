"""Fetch the columns of DuckDB's views as unchecked blocks, with no Python object for each row."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fourfold.core.threads import blocks
from fourfold.data.factorize import factorize
from fourfold.data.ids import NARROW, PADDED_NUMBER, SPACES, WIDE, key_of, missing_words
from fourfold.data.labels import MAX_SPELLINGS
from fourfold.data.limits import Limit
from fourfold.data.roles import Block, Column, Field, Labels, Numbers
from fourfold.engines.budget import Budget, Size
from fourfold.engines.database import Database
from fourfold.engines.memory import dense_numbers
from fourfold.io.part import bind_paths
from fourfold.io.table import Table
from fourfold.wording import Message

# The file is read once or twice, so it is not worth compressing.
_PARQUET = "FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"
_TIMESTAMP = "^[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ][0-9]{2}:[0-9]{2}"
_BYTES_PER_LABEL = 100
_COPIES_OF_A_LABEL = 5
"""A distinct label is held by DuckDB's enum, by its result, by Python, and by the rules in one or two forms."""


class Saved(NamedTuple):
    """A result in a Parquet file, to be read a range at a time. DuckDB streams only to pandas or PyArrow."""

    path: Path
    source: str
    rows: int

    def range(self, part: slice) -> str:
        return f"(FROM {self.source} WHERE file_row_number >= {part.start} AND file_row_number < {part.stop})"


def save(database: Database, query: str, group_rows: int) -> Saved:
    """The result of a query, in its order. Ranges of about `group_rows` rows are the cheapest to read."""
    path, run = database.new_file(), database.connection.execute
    run("SET parquet_metadata_cache = true")
    ((rows,),) = run(f"COPY ({query}) TO ? ({_PARQUET}, ROW_GROUP_SIZE {group_rows})", [str(path)]).fetchall()
    return Saved(path, f"read_parquet({bind_paths(database, [path])}, hive_partitioning = false)", rows)


class Cell(NamedTuple):
    """Where DuckDB has the values of one field."""

    source: str
    sql: str
    kind: str
    """The type, or "KEY" for the 128-bit digest of an id."""
    lookup: Column | None = None
    """If set, the values are numbers of rows of this column, which belongs to a data frame."""
    limits: tuple[Limit, ...] = ()


class Query(NamedTuple):
    """The fields of a request inside DuckDB. All their sources have the same rows in the same order."""

    database: Database
    fields: Sequence[Field]
    cells: Sequence[Cell]
    from_file: bool
    locate: Callable[[int, int], Message]


def cells_of(table: Table) -> list[Cell]:
    kinds = table.database.connection.table(table.view).types
    cells = (Cell(table.view, f"c{at}", str(kind), limits=table.limits.get(at, ())) for at, kind in enumerate(kinds))
    return [cell_for(table.database, *pair, table.from_file) for pair in zip(table.fields, cells, strict=True)]


def cell_for(database: Database, field: Field, cell: Cell, from_file: bool) -> Cell:
    """A column in the form that is quickest to fetch: ids as keys, and text as numbers if all of it is numbers."""
    if field.is_id and (field.missing or not cell.kind.endswith(("INT", "INTEGER"))):
        return cell._replace(sql=f"md5_number({id_sql(database, field, cell)})", kind="KEY")
    if cell.kind.startswith("DECIMAL"):
        return cell._replace(sql=f"{cell.sql}::VARCHAR", kind="VARCHAR")
    if field.takes_dates and cell.kind == "VARCHAR" and not any(":" in str(word) for word in field.missing):
        day, exact = f"left({cell.sql}, 10)", database.bind(str(field.exact_day))
        is_cut = f"regexp_matches({cell.sql}, '{_TIMESTAMP}') AND replace({day}, '/', '-') <> {exact}"
        return cell._replace(sql=f"if({is_cut}, {day}, {cell.sql})")
    if field.as_stored and not field.missing and from_file and cell.kind == "VARCHAR":
        number = f"TRY_CAST({cell.sql} AS DOUBLE)"
        plain = f"coalesce(abs({number}) < {2**53} AND NOT contains({cell.sql}, '_'), false)"
        other = f"SELECT 1 FROM {cell.source} WHERE NOT {plain} AND {cell.sql} NOT IN ('', 'NA') LIMIT 1"
        if not database.first(other) and database.first(f"SELECT 1 FROM {cell.source} WHERE {plain} LIMIT 1"):
            return cell._replace(sql=number, kind="DOUBLE")
    return cell


def id_sql(database: Database, field: Field, cell: Cell) -> str:
    """SQL for what `ids.texts` does: the text of an id, or NULL."""
    text = f"{cell.sql}::VARCHAR"
    if cell.kind in ("FLOAT", "DOUBLE"):
        whole = f"WHEN {cell.sql} = trunc({cell.sql}) AND abs({cell.sql}) < 1e38 THEN {cell.sql}::HUGEINT::VARCHAR"
        text = f"CASE WHEN isnan({cell.sql}) THEN NULL {whole} ELSE {text} END"
    elif cell.kind.startswith("DECIMAL"):
        text = rf"regexp_replace({text}, '(\.[0-9]*[1-9])0+$|\.0+$', '\1')"
    elif cell.kind == "VARCHAR":
        # Trimming is slow, and hardly any id needs it.
        spaced = " OR ".join([f"{text} < '!'", *(f"contains({text}, '{space}')" for space in SPACES)])
        text = f"CASE WHEN {spaced} THEN nullif(trim({text}, '{SPACES}'), '') ELSE {text} END"
    if field.missing:
        text = f"CASE WHEN NOT list_contains({database.bind(missing_words(field))}, lower({text})) THEN {text} END"
    return text


def with_folded(query: str) -> str:
    """A source with the query's columns, and with what `ids.folded` makes of its `key0`."""
    narrow = "nfc_normalize(translate(key0, '{}', '{}'))".format(WIDE, NARROW.replace("'", "''"))
    plain = f"CASE WHEN strlen(key0) = length(key0) THEN key0 ELSE {narrow} END"
    unpadded = rf"regexp_replace(plain, '{PADDED_NUMBER}', '\1\2')"
    folded = f"lower(CASE WHEN starts_with(plain, '0') OR contains(plain, '.') THEN {unpadded} ELSE plain END)"
    return f"(SELECT *, {folded} AS folded FROM (SELECT *, {plain} AS plain FROM ({query})))"


def measure(query: Query) -> Size:
    """Count the rows and weigh the labels. The size of a file tells neither."""
    (rows,) = query.database.first(f"SELECT count(*) FROM {query.cells[0].source}")
    text = labels = 0
    crowded = []
    for position, (field, cell) in enumerate(zip(query.fields, query.cells, strict=True)):
        is_text = cell.kind == "VARCHAR"
        if rows and cell.lookup is None and (is_text or not (field.keeps_numbers or field.is_id)):
            length = f"coalesce(strlen({cell.sql}), 0)" if is_text else "0"
            sums = f"approx_count_distinct({cell.sql}), max({length}), sum({length})"
            distinct, longest, total = query.database.first(f"SELECT {sums} FROM {cell.source}")
            text += total
            labels += _COPIES_OF_A_LABEL * min(total, distinct * longest) + _BYTES_PER_LABEL * distinct
            # The approximate count is never wrong by a factor of two.
            crowded += [position] * (distinct > 2 * MAX_SPELLINGS)
    return Size(rows, text, labels, tuple(crowded))


def fetch(query: Query) -> Block:
    """All the rows as one block, with ids numbered from 0."""
    columns = (_column(query.database, field, cell) for field, cell in zip(query.fields, query.cells, strict=True))
    return tuple(
        Numbers(dense_numbers(column.values), column.missing) if field.is_id and isinstance(column, Numbers) else column
        for field, column in zip(query.fields, columns, strict=True)
    )


def fetch_blocks(query: Query, budget: Budget, size: Size) -> Iterator[Block]:
    """The rows in blocks that suit the budget."""
    database, saved = query.database, {}
    for source in dict.fromkeys(cell.source for cell in query.cells):
        own = (_stored(cell, f"c{at}") for at, cell in enumerate(query.cells) if cell.source == source)
        saved[source] = save(database, f"SELECT {', '.join(own)} FROM {source}", budget.group_rows(size))
    for part in blocks(size.rows, budget.rows_of_labels(size)):
        cells = (_from_range(cell, f"c{at}", saved[cell.source].range(part)) for at, cell in enumerate(query.cells))
        # Rolling back forgets the enums that were made for the labels.
        database.connection.execute("BEGIN")
        block = tuple(_column(database, field, cell) for field, cell in zip(query.fields, cells, strict=True))
        database.connection.execute("ROLLBACK")
        yield block
    for result in saved.values():
        result.path.unlink()


def _stored(cell: Cell, name: str) -> str:
    """Parquet has no integers of 128 bits."""
    if cell.kind != "KEY":
        return f"{cell.sql} AS {name}"
    return f"({cell.sql} & {2**64 - 1}::UHUGEINT)::UBIGINT AS {name}, ({cell.sql} >> 64)::UBIGINT AS {name}_high"


def _from_range(cell: Cell, name: str, source: str) -> Cell:
    return cell._replace(source=source, sql=f"({name}_high::UHUGEINT << 64 | {name})" if cell.kind == "KEY" else name)


def _column(database: Database, field: Field, cell: Cell) -> Column:
    if cell.kind == "VARCHAR":
        return _labels(database, cell)
    numbers, *high = _numbers(database, f"SELECT {_stored(cell, 'c')} FROM {cell.source}")
    if cell.lookup is not None:
        return _looked_up(cell.lookup, numbers)
    if high:
        return Numbers(key_of(numbers.values, high[0].values), numbers.missing)
    if field.keeps_numbers or field.is_id:
        return numbers._replace(limits=cell.limits)
    return factorize(numbers.values, numbers.missing)


def _labels(database: Database, cell: Cell) -> Labels:
    enum, present = database.new_name(), f"FROM {cell.source} WHERE {cell.sql} IS NOT NULL"
    database.connection.execute(f"CREATE TYPE {enum} AS ENUM (SELECT DISTINCT {cell.sql} {present} ORDER BY 1)")
    (labels,) = database.first(f"SELECT enum_range(NULL::{enum})")
    # Fetching the enum itself would import pandas.
    (codes,) = _numbers(database, f"SELECT enum_code({cell.sql}::{enum}) FROM {cell.source}")
    if codes.missing is None:
        return Labels(codes.values, labels)
    return Labels(np.where(codes.missing, len(labels), codes.values.astype(np.intp)), [*labels, None])


def _numbers(database: Database, query: str) -> list[Numbers]:
    return [
        Numbers(values) if type(values) is np.ndarray else Numbers(np.ma.filled(values, 0), np.ma.getmaskarray(values))
        for values in database.connection.execute(query).fetchnumpy().values()
    ]


def _looked_up(column: Column, rows: Numbers) -> Column:
    """Some rows of a column. Where a row's number is missing, so is its value."""
    if isinstance(column, Numbers):
        masks = [rows.missing, None if column.missing is None else column.missing[rows.values]]
        present = [mask for mask in masks if mask is not None]
        return column._replace(values=column.values[rows.values], missing=np.any(present, axis=0) if present else None)
    codes = column.codes[rows.values]
    if rows.missing is None:
        return column._replace(codes=codes)
    codes = np.where(rows.missing, len(column.values), codes.astype(np.intp))
    return column._replace(codes=codes, values=[*column.values, None])
