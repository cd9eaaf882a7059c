"""Ids and clusters match as exact text. Engines turn that text into keys, which are quick to sort and to group."""

import hashlib
import re
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np

from fourfold.core.arrays import Array, Mask
from fourfold.data.factorize import factorize
from fourfold.data.labels import is_missing, spell
from fourfold.data.roles import Block, Column, Field, Labels, Numbers
from fourfold.data.selection import Similar
from fourfold.io.names import shorten

KEY = np.dtype("S16")
"""The digest of an id's text. Among ten billion ids, the chance that two digests are equal is below 1e-18."""

SPACES = " \t\r\n\xa0\u3000"
WIDE, NARROW = ("".join(map(chr, range(start, start + 94))) for start in (0xFF01, 0x21))
PADDED_NUMBER = r"^0*([0-9]+)(?:\.0*|(\.[0-9]*?)0*)?$"
"""Its two groups spell a number without leading or trailing zeros."""

_NARROWED = str.maketrans(WIDE, NARROW)


def folded(text: str) -> str:
    """An id without its letter case, its full-width forms and the zeros that pad a number."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_NARROWED))
    return (re.sub(PADDED_NUMBER, r"\1\2", text) if text.startswith("0") or "." in text else text).lower()


def missing_words(field: Field) -> list[str]:
    """The ids that are missing, in lower case."""
    return ["", *(spell(word).lower() for word in field.missing)]


def texts(field: Field, column: Column) -> tuple[Array, list[str | None]]:
    """A code for each row, and the id that each code stands for. A missing id is None."""
    labels = factorize(*column[:2]) if isinstance(column, Numbers) else column
    words = missing_words(field)

    def text(label: Hashable) -> str | None:
        return None if is_missing(label) or (found := spell(label)).lower() in words else found

    return labels.codes, list(map(text, labels.values))


def with_numbered_ids(fields: Sequence[Field], block: Block) -> tuple[Block, list[Similar]]:
    """A block of all the rows with its ids as numbers from 0, and a pair of similar ids of each column that has any."""
    found = [
        _numbered(field, column) if field.is_id else (column, []) for field, column in zip(fields, block, strict=True)
    ]
    return tuple(column for column, _ in found), [pair for _, similar in found for pair in similar]


def _numbered(field: Field, column: Column) -> tuple[Numbers, list[Similar]]:
    if _are_whole_numbers(field, column):
        return Numbers(by_first_row(column[0])), []
    codes, ids = texts(field, column)
    numbers: dict[str | None, int] = {}
    merged = np.array([numbers.setdefault(text, len(numbers)) for text in ids], np.intp)
    spellings: dict[str, str] = {}
    used = (ids[code] for code in np.flatnonzero(np.bincount(codes)).tolist())
    pairs = [sorted((one, text)) for text in used if text and (one := spellings.setdefault(folded(text), text)) != text]
    similar = [Similar(field.name, *map(shorten, min(pairs)))] if pairs else []
    return Numbers(by_first_row(merged[codes]), _missing(codes, ids)), similar


def by_first_row(codes: Array) -> Array:
    """Small codes numbered anew as they first occur, so that sums over clusters do not depend on their names."""
    firsts = np.full(int(codes.max(initial=0)) + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    starts = np.zeros(len(codes) + 1, np.bool_)
    starts[firsts] = True
    numbers: Array = (starts.cumsum() - 1)[firsts][codes]
    return numbers


def digested_ids(field: Field, column: Column) -> Numbers:
    """The ids of one block as keys that are equal in every block."""
    codes, ids = texts(field, column)
    keys = [hashlib.blake2b((text or "").encode(), digest_size=KEY.itemsize).digest() for text in ids]
    return Numbers(np.array(keys, KEY)[codes], _missing(codes, ids))


def words_of(keys: Array) -> list[Array]:
    """Keys as columns of integers, which sort much faster than bytes."""
    return list(np.ascontiguousarray(keys).view("<u8").reshape(-1, 2).T) if keys.dtype == KEY else [keys]


def key_of(low: Array, high: Array) -> Array:
    """The keys whose `words_of` these are."""
    return np.stack([low, high], axis=1).astype("<u8", copy=False).view(KEY)[:, 0]


def _are_whole_numbers(field: Field, column: Column) -> bool:
    if not isinstance(column, Labels) or field.missing:
        return False
    return isinstance(column.values, range) or set(map(type, column.values)) == {int}


def _missing(codes: Array, ids: list[str | None]) -> Mask | None:
    return np.array([text is None for text in ids])[codes] if None in ids else None
