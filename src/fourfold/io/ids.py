"""Ids and clusters match as exact text, whichever type, format and engine they come in."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fourfold.core.arrays import Array
from fourfold.data.account import Similar
from fourfold.data.arrow import ArrowLabels, as_text, characters, encoded, matches, to_arrow, to_numpy
from fourfold.data.cells import SPREADSHEET_ERRORS
from fourfold.data.columns import as_labels, as_stored_numbers, missing_rows, take
from fourfold.data.ids import KEY
from fourfold.data.labels import spell
from fourfold.data.notation import with_unread
from fourfold.data.roles import Column, Field, Numbers

SEPARATOR = "\x1f"
"""Stands between the parts of an id of several columns."""
_TIME = r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?"
_PADDED_NUMBER = rf"(^|{SEPARATOR})0*([0-9]+)(?:\.0*|(\.[0-9]*?)0*)?($|{SEPARATOR})"


def id_text(fields: Sequence[Field], columns: Sequence[Column]) -> pa.Array:
    """The id that these columns make in each row. It is null if one of them is missing."""
    first, *others = map(_text, fields, columns)
    return pc.binary_join_element_wise(first, *others, pa.scalar(SEPARATOR, first.type)) if others else first


def folded_ids(text: pa.Array) -> pa.Array:
    """Ids without their letter case, their full-width forms and the zeros that pad a number."""
    text = pc.ascii_lower(text) if characters(text).isascii() else pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    # The end of one part is the start of the next, which a second pass reaches.
    for _ in range(2 if SEPARATOR.encode() in characters(text) else int(_may_be_padded(text))):
        text = pc.replace_substring_regex(text, _PADDED_NUMBER, r"\1\2\3\4")
    return text


def _may_be_padded(text: pa.Array) -> bool:
    is_suspect = b"." in characters(text) or to_numpy(pc.starts_with(text, "0")).any()
    return bool(is_suspect and matches(text, r"(?:0[0-9]|[0-9]+\.)[0-9.]*").any())


def _may_be_similar(text: pa.Array) -> bool:
    """Most ids have each letter in one case only, which is far quicker to see than their folded forms."""
    seen = characters(text)
    has_both_cases = any(letter in seen and letter + 32 in seen for letter in range(ord("A"), ord("Z") + 1))
    return has_both_cases or not seen.isascii() or _may_be_padded(text)


def numbered_ids(field: Field, column: Column) -> tuple[Numbers, list[Similar]]:
    """A whole column of ids as numbers from 0, and those of them that are similar."""
    codes, ids = encoded(id_text([field], [column]))
    groups, spellings = encoded(folded_ids(ids)) if _may_be_similar(ids) else (codes, ids)
    similar = []
    if len(spellings) < len(ids):
        # Ids are numbered as they first occur.
        is_shared = np.bincount(groups) > 1
        one, *_, other = np.flatnonzero(groups == groups[is_shared[groups].argmax()])
        rows = int((codes == one).argmax()), int((codes == other).argmax())
        similar.append(Similar(field.name, int(is_shared.sum()), rows))
    return _keys(field, ids, np.arange(len(ids)), codes), similar


def digested_ids(field: Field, column: Column) -> Numbers:
    """The ids of one block as keys that are equal in every block. Whole numbers are their own keys."""
    if isinstance(column, Numbers) and (field.takes_dates or column.values.dtype.kind in "iu"):
        return column if field.takes_dates else column._replace(missing=missing_rows(column, field.missing))
    codes, ids = encoded(id_text([field], [column]))
    texts = ids.cast(pa.large_binary()).to_pylist()
    digests = b"".join([hashlib.blake2b(text or b"", digest_size=KEY.itemsize).digest() for text in texts])
    return _keys(field, ids, np.frombuffer(digests, KEY), codes)


def _keys(field: Field, ids: pa.Array, keys: Array, codes: Array) -> Numbers:
    numbers = Numbers(keys, to_numpy(ids.is_null()) if ids.null_count else None)
    if field.from_file and b"#" in characters(ids):
        errors = {"cells.error-cell": matches(ids, "|".join(map(re.escape, SPREADSHEET_ERRORS)))}
        numbers = numbers._replace(unread=with_unread(Numbers(np.zeros(len(ids))), ArrowLabels(ids), errors).unread)
    return take(numbers, codes)


def _text(field: Field, column: Column) -> pa.Array:
    numbers = as_stored_numbers(column)
    if numbers and numbers.values.dtype.kind in "iu":
        text = to_arrow(numbers.values).cast(pa.large_string())
        missing = np.zeros(len(text), np.bool_) if numbers.missing is None else numbers.missing
        codes = None
    else:
        codes, labels, _ = as_labels(column)
        text = as_text(labels)
        seen = characters(text)
        if not seen.isascii() or any(space in seen for space in b" \t\r\n"):
            text = pc.utf8_trim_whitespace(text)
        missing = to_numpy(pc.binary_length(text)) == 0
        if b":" in seen and (is_time := matches(text, _TIME)).any():
            times = pa.array(list(map(_time_text, text.filter(to_arrow(is_time)).to_pylist())), text.type)
            text = pc.replace_with_mask(text, to_arrow(is_time), times)
    if field.missing:
        words = "|".join(re.escape(spell(word).lower()) for word in field.missing)
        # pandas writes the code -999 as -999.0 if the column has a gap.
        missing = missing | matches(pc.utf8_lower(text), rf"(?:{words})(?:\.0+)?")
    if missing.any():
        text = pc.if_else(to_arrow(missing), pa.nulls(len(text), text.type), text)
    return text if codes is None or np.array_equal(codes, np.arange(len(text))) else text.take(to_arrow(codes))


def _time_text(text: str) -> str:
    """Each program writes a time in its own way. This is in UTC if there is a zone, and midnight is its date."""
    day, clock, second, fraction, zone = re.findall(_TIME, text)[0]
    time = f"{day} {clock}{second or ':00'}"
    with suppress(ValueError, OverflowError):
        time = f"{datetime.fromisoformat(time + zone).astimezone(UTC):%Y-%m-%d %H:%M:%S}" if zone else time
    return f"{time}{fraction.rstrip('0').rstrip('.')}".removesuffix(" 00:00:00") + "Z" * bool(zone)
