"""Segments and folds: the groups that one column makes, or several together."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array
from fourfold.core.errors import InputError, refusal
from fourfold.data.cells import as_number, folded, is_date
from fourfold.data.cuts import Period, parse_cut
from fourfold.data.labels import MAX_SEGMENTS, MISSING_SEGMENT, count_values, is_missing, spell
from fourfold.data.roles import Field, Labels, Request, Role
from fourfold.wording import Message, Option

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,99})(\.0)?|true|false")

Key = tuple[Hashable, ...]
"""One label, or one key of a label, for each column of a grouping."""
Orders = Mapping[int, Sequence[Hashable]]
"""The labels of the columns that declare an order, by their positions."""


class Grouping(NamedTuple):
    """The groups of one `by` option, or the folds."""

    name: str
    role: Role
    positions: tuple[int, ...]
    """The fields that make it."""
    names: dict[Key, str]
    """The name of each group that has rows, in their natural order. Rows hold the place of their group in it."""
    period: str | None
    """For an axis of time, its unit."""


def grouped_fields(request: Request) -> list[tuple[int, ...]]:
    """The positions of the fields of each grouping. All the columns of `fold` make one."""
    found: dict[tuple[str, str], list[int]] = {}
    for position, asked in enumerate(request.fields):
        if asked.treatment.coding == "groups":
            found.setdefault((asked.role, _title(asked)), []).append(position)
    return list(map(tuple, found.values()))


def with_cuts(request: Request, columns: Sequence[Any], header: Sequence[Any]) -> tuple[Request, list[Any]]:
    """The request and its columns, with a `by` such as `sex+age:q4` or a `cluster` such as `time:week` taken apart."""
    pairs = []
    for asked, column in zip(request.fields, columns, strict=True):
        if asked.role in ("by", "cluster") and isinstance(column, str):
            parts = _parts(asked.role, column, header)
            pairs += [(asked._replace(name=part.name, cut=part.cut), part.name) for part in parts]
        else:
            pairs.append((asked, column))
    return request._replace(fields=tuple(asked for asked, _ in pairs)), [column for _, column in pairs]


def _parts(role: Role, by: str, header: Sequence[Any]) -> list[Field]:
    """Split the text at its plus signs and colons, except where they are part of a column's name."""
    known = {"".join(folded(str(name)).split()) for name in header}

    def is_column(text: str) -> bool:
        return "".join(folded(text).split()) in known

    def is_part(text: str) -> bool:
        column, _, cut = text.rpartition(":")
        return is_column(text) or (bool(column) and is_column(column) and "+" not in cut)

    pieces, fields = by.split("+") if role == "by" else [by], []
    while pieces:
        # What is no column is left to the reader, which finds it inside another or says which columns there are.
        length = next((n for n in range(len(pieces), 1, -1) if is_part("+".join(pieces[:n]))), 1)
        text, pieces = "+".join(pieces[:length]), pieces[length:]
        column, _, cut = text.rpartition(":")
        if not text.strip() and not is_column(by):
            return [Field(by, role)]
        if is_column(text) or not column:
            fields.append(Field(text, role))
        else:
            fields.append(Field(column, role, cut=parse_cut(cut, Option(role, by))))
    return fields


def combined(columns: Sequence[Labels]) -> Labels:
    """The combination of labels in each row. The labels of a single column stay as they are."""
    if len(columns) == 1:
        return columns[0]
    codes = np.zeros(len(columns[0].codes), np.intp)
    for column in columns:
        _, rows, codes = np.unique(codes * len(column.values) + column.codes, return_index=True, return_inverse=True)
    labels = ([column.values[code] for code in column.codes[rows].tolist()] for column in columns)
    return Labels(codes, list(zip(*labels, strict=True)))


def grouping(request: Request, positions: tuple[int, ...], counts: Mapping[Any, int], orders: Orders) -> Grouping:
    """Name and order the groups, given the rows of each `combined` label."""
    fields = [request.fields[position] for position in positions]
    loosely = _matches_loosely(fields[0])
    keys = {_key(request, positions, label) for label in counts}
    if len(keys) > MAX_SEGMENTS:
        raise too_many_groups(fields, next(label for label in counts if label is not None))
    names, ranks = [], []
    for at, position in enumerate(positions):
        own: Counter[Hashable] = Counter()
        for label, rows in counts.items():
            if not is_missing(part := label[at] if len(positions) > 1 else label):
                own[part] += rows
        spelt = {key: spell(seen.label) for key, seen in count_values(own, loosely, segment_key).items()}
        order = [segment_key(label, loosely) for label in orders[position]] if position in orders else _natural(spelt)
        labelled = request.fields[position].notation.value_labels.items()
        names.append(spelt | {segment_key(code, loosely): name for code, name in labelled} | {None: MISSING_SEGMENT})
        ranks.append({key: rank for rank, key in enumerate([*order, None])})
    named: dict[str, Key] = {}
    for key in sorted(keys, key=lambda key: [rank[part] for rank, part in zip(ranks, key, strict=True)]):
        name = "+".join(spelt[part] for spelt, part in zip(names, key, strict=True))
        while name in named:
            name = f"({name})"
        named[name] = key
    period = fields[0].cut.unit if len(fields) == 1 and isinstance(fields[0].cut, Period) else None
    by_key = {key: name for name, key in named.items()}
    return Grouping(_title(fields[0]), fields[0].role, positions, by_key, period)


def lost_groups(request: Request, kept: Grouping, counts: Mapping[Any, int], orders: Orders) -> tuple[str, ...]:
    """The names of the groups that these `combined` labels make and that have no kept row, up to `MAX_SEGMENTS`."""
    keys = {label: _key(request, kept.positions, label) for label in counts}
    lost = [label for label, key in keys.items() if key not in kept.names and None not in key]
    found = grouping(request, kept.positions, {it: counts[it] for it in lost[:MAX_SEGMENTS]}, orders)
    return tuple(found.names.values())


def group_numbers(request: Request, grouping: Grouping, column: Labels) -> Array:
    """For each row of a `combined` column, the place of its group; -1 if only skipped rows have that group."""
    numbers = {key: number for number, key in enumerate(grouping.names)}
    found = [numbers.get(_key(request, grouping.positions, label), -1) for label in column.values]
    return np.array(found, np.int16).take(column.codes)


def too_many_groups(fields: Sequence[Field], example: Hashable) -> InputError:
    """The refusal of a grouping with more than `MAX_SEGMENTS` groups. One of its labels shows what form would help."""
    first = fields[0]
    if first.role != "by":
        return refusal(f"grouping.too-many-{first.role}s", columns=[it.name for it in fields], limit=MAX_SEGMENTS)
    if len(fields) > 1 or first.cut:
        remedy = Message("grouping.coarser")
    elif is_date(spell(example)) and not isinstance(as_number(example), float):
        remedy = Message("grouping.cut-dates", example=Option("by", f"{first.name}:month"))
    elif as_number(example) is not None:
        remedy = Message("grouping.cut-numbers", quantiles=Option("by", f"{first.name}:q4"), column=first.name)
    else:
        remedy = Message("grouping.coarser")
    return refusal("grouping.too-many", column=_title(first), limit=MAX_SEGMENTS, remedy=remedy)


def _title(asked: Field) -> str:
    return asked.group or asked.name if asked.role == "by" else asked.role


def segment_key(label: Hashable, from_file: bool) -> Hashable:
    """Equal for the labels of one segment, and for its name. It is None for a missing value.

    In files, case does not matter and 1.0 is 1. Other notations stay apart, as the versions 1.1 and 1.10 must.
    """
    if is_missing(label) or (name := spell(label)) == MISSING_SEGMENT:
        return None
    if not from_file:
        return name
    return as_number(text) if _WHOLE.fullmatch(text := folded(name)) else text


def _key(request: Request, positions: tuple[int, ...], label: Any) -> Key:
    """The key of a `combined` label."""
    loosely = _matches_loosely(request.fields[positions[0]])
    return tuple(segment_key(part, loosely) for part in (label if len(positions) > 1 else (label,)))


def _matches_loosely(asked: Field) -> bool:
    """Folds and models match as exact text, even in files."""
    return asked.from_file and asked.role == "by"


def _natural(names: Mapping[Hashable, str]) -> list[Hashable]:
    """The keys with the numbers first, by their values, and then the text, in which site2 comes before site10."""

    def place(key: Hashable) -> tuple[Any, ...]:
        number, parts = as_number(key), re.split("([0-9]{1,99})", str(key))
        words = [int(part) if at % 2 else part for at, part in enumerate(parts)]
        return number is None, number or 0, words, names[key]

    return sorted(names, key=place)
