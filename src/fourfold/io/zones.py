"""The time zones of a Parquet file's timestamps, so that their dates are those that its writer saw.

Parquet itself stores only the instant. pandas, Polars and Arrow keep the zone in a copy of the Arrow schema, which
DuckDB does not read. That copy is a FlatBuffer, laid out by Arrow's `Message.fbs` and `Schema.fbs`.
"""

import base64
import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from fourfold.engines.database import Database

_TIMESTAMP = 10
"""The number of this type in Arrow's schema."""
_OFFSET = re.compile(r"([+-][0-9]{2}):?([0-9]{2})")


def zones_of(database: Database, path: str) -> dict[str, str]:
    """The zone of each column that names one which DuckDB can use. `path` is SQL."""
    found = database.first(f"SELECT value FROM parquet_kv_metadata({path}) WHERE key = 'ARROW:schema'")
    zones = {}
    with suppress(ValueError, IndexError, struct.error):
        zones = dict(_in_arrow_schema(base64.b64decode(found[0])))
    known = {name for (name,) in database.connection.execute("SELECT name FROM pg_timezone_names()").fetchall()}
    return {name: zone for name, zone in zones.items() if zone in known or _OFFSET.fullmatch(zone)}


def in_zone(cell: str, zone: str) -> str:
    """SQL for an instant as text, such as 2025-03-01 08:00:00+09."""
    utc = f"make_timestamp(epoch_us({cell}))"
    if fixed := _OFFSET.fullmatch(zone):
        local = f"({utc} + INTERVAL '{fixed[1].lstrip('+')}:{fixed[2]}:00')"
    else:
        local = f"timezone('{zone}', {cell})"
    minutes = f"date_diff('minute', {utc}, {local})"
    offset = f"printf('%s%02d:%02d', if({minutes} < 0, '-', '+'), abs({minutes}) // 60, abs({minutes}) % 60)"
    return f"({local}::VARCHAR || replace({offset}, ':00', ''))"


def _in_arrow_schema(data: bytes) -> Iterator[tuple[str, str]]:
    def number(form: str, at: int) -> int:
        return int(struct.unpack_from(f"<{form}", data, at)[0])

    def follow(at: int) -> int:
        return at + number("I", at)

    def member(table: int, slot: int) -> int:
        """Where a table keeps one of its members, or 0 if it has none."""
        slots = table - number("i", table)
        offset = number("H", slots + 4 + 2 * slot) if 4 + 2 * slot < number("H", slots) else 0
        return offset and table + offset

    def text(at: int) -> str:
        return data[follow(at) + 4 :][: number("I", follow(at))].decode() if at else ""

    schema = follow(member(follow(8), 2))
    fields = follow(member(schema, 1))
    for field in (follow(fields + 4 + 4 * at) for at in range(number("I", fields))):
        if data[member(field, 2)] == _TIMESTAMP:
            yield text(member(field, 0)), text(member(follow(member(field, 3)), 1))
