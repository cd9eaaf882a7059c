"""Files as a source on Spark. DuckDB opens them first, so that their rules and errors are those of one machine."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fourfold.engines.disk.spill import Spooled
from fourfold.engines.spark.jobs import Jobs
from fourfold.engines.spark.source import Distributed, pack
from fourfold.engines.spark.workers import RowGroup, blocks_from, read_row_groups, read_spooled
from fourfold.io.part import Part
from fourfold.io.table import Table

_INTEGERS = {"TINYINT": "int8", "SMALLINT": "int16", "INTEGER": "int32", "BIGINT": "int64"}
_NUMBERS = {"BOOLEAN": "bool", "FLOAT": "float32", "DOUBLE": "float64"} | _INTEGERS
_NUMBERS |= {f"U{name}": f"u{alias}" for name, alias in _INTEGERS.items()}
_LABELS = _NUMBERS | {"VARCHAR": "string", "DATE": "string"}


def plain_schema(table: Table) -> pa.Schema | None:
    """The columns' types, if all the files are Parquet that workers can read with no rule to apply."""
    kinds, *others = {part.scan.types for part in table.parts}
    aliases = [
        (_NUMBERS if field.is_numeric else _LABELS).get(kind) for field, kind in zip(table.fields, kinds, strict=True)
    ]
    if others or None in aliases or any(part.records or part.header is None for part in table.parts):
        return None
    if any(reference.steps for part in table.parts for reference in part.references):
        return None
    return pa.schema((f"c{at}", alias) for at, alias in enumerate(aliases))


def from_parquet(jobs: Jobs, table: Table, schema: pa.Schema) -> Distributed:
    row_groups = [row_group for part in table.parts for row_group in _row_groups(part)]
    rows = sum(row_group.rows for row_group in row_groups)
    starts = np.cumsum([0, *(row_group.rows for row_group in row_groups)])[:-1]
    count = max(1, jobs.partitions(rows))
    cuts = np.unique([*np.searchsorted(starts, np.arange(count) * rows / count), len(row_groups)]).tolist()
    shares = [row_groups[start:stop] for start, stop in pairwise(cuts)]
    blocks = partial(blocks_from, table.fields, jobs.partition_rows)
    work = jobs.context.parallelize(shares, max(1, len(shares)))
    packed = work.flatMap(lambda share: pack(blocks(read_row_groups(schema, share))))
    return Distributed(jobs, packed, table.from_file, lambda row, _: table.locate(row))


def from_spooled(jobs: Jobs, spooled: Spooled) -> Distributed:
    """The workers read the blocks from the temporary folder, where they must stay until the run ends."""
    paths = spooled.store.paths
    work = jobs.context.parallelize(paths, max(1, min(len(paths), jobs.partitions(spooled.length))))
    return Distributed(
        jobs, work.mapPartitions(lambda share: pack(read_spooled(share))), spooled.from_file, spooled.locate
    )


def _row_groups(part: Part) -> Iterator[RowGroup]:
    if not part.rows:
        return
    header = part.header or ()
    columns = [pa.scalar(value, pa.string()) if at is None else header[at] for at, _, value in part.references]
    metadata = pq.read_metadata(part.body)
    for group in range(metadata.num_row_groups):
        yield RowGroup(part.file.name, part.body, group, metadata.row_group(group).num_rows, columns)
