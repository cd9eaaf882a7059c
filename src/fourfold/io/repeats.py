"""Find ids that occur twice, and ids that differ only in their case or notation."""

from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Index
from fourfold.data.account import Similar
from fourfold.data.arrow import to_arrow
from fourfold.data.roles import Column, Field
from fourfold.engines.memory import dense_numbers
from fourfold.io.ids import digests, folded_ids, id_text, may_be_similar, survey_ids


class Found(NamedTuple):
    """How often something was found, and the row or the pair of rows where it first was."""

    times: int = 0
    rows: tuple[int, ...] = ()

    @classmethod
    def among(cls, *rows: Array) -> "Found":
        return cls(len(rows[0]), tuple(int(it[rows[0].argmin()]) for it in rows)) if len(rows[0]) else cls()


def ends(numbers: Index) -> tuple[Index, Index]:
    """For each row, the first and the last row that have its number."""
    rows, size = np.arange(len(numbers)), numbers.max(initial=0) + 1
    first, last = np.full(size, len(rows)), np.zeros(size, np.intp)
    np.minimum.at(first, numbers, rows)
    np.maximum.at(last, numbers, rows)
    return first[numbers], last[numbers]


def repeats(numbers: Index, rows: Index) -> Found:
    """The numbers that occur more than once, with the first and last of their rows."""
    repeated = np.flatnonzero(np.bincount(numbers)[numbers] > 1)
    first, last = ends(numbers[repeated])
    firsts = np.unique(first)
    return Found.among(rows[repeated[firsts]], rows[repeated[last[firsts]]])


def similar(ids: Index, folded: Array, rows: Index) -> Found:
    """The folded ids that have several spellings."""
    firsts = ends(ids)[0] == np.arange(len(ids))
    return repeats(dense_numbers(folded[firsts]), rows[firsts])


def spellings(field: Field, column: Column, start: int) -> tuple[Array, Array, Index]:
    """The keys of a column's distinct ids as they are and folded, and the rows where they first occur."""
    keys = digests(text := id_text([field], [column]))
    rows = np.flatnonzero(ends(dense_numbers(keys))[0] == np.arange(len(keys)))
    return keys[rows], digests(folded_ids(text.take(to_arrow(rows)))), rows + start


def similar_in_column(field: Field, column: Column) -> list[Similar]:
    """The clusters of a whole column that differ only in case or notation, if any do."""
    if not may_be_similar(survey_ids(field, column)):
        return []
    _, folded, rows = spellings(field, column, 0)
    found = repeats(dense_numbers(folded), rows)
    return [Similar(field.name, *found)] if found.times else []
