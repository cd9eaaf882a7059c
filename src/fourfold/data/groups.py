"""Segments and folds: the groups that one column makes, or several together."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.core.arrays import Array
from fourfold.core.errors import InputError, refusal
from fourfold.data.cells import as_number, folded, is_date
from fourfold.data.columns import as_labels
from fourfold.data.cuts import Period, parse_cut
from fourfold.data.labels import MAX_SEGMENTS, MISSING_SEGMENT, count_values, is_missing, spell
from fourfold.data.roles import Block, Column, Field, Labels, Request, Role
from fourfold.wording import Message, Option

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,99})(\.0)?|true|false")

Combination = tuple[Hashable, ...]
"""One label for each column of a grouping, with None for a missing one."""
Orders = Mapping[int, Sequence[Hashable]]
"""The labels of the columns that declare an order, by their positions."""


class Grouping(NamedTuple):
    """The groups of one `by` option, or the folds."""

    name: str
    role: Role
    positions: tuple[int, ...]
    """The fields that make it."""
    names: dict[Combination, str]
    """The name of each group that has rows, by its keys, in their natural order."""
    period: str | None
    """For an axis of time, its unit."""
    numbers: Mapping[Any, int]
    """The place in `names` of each `Combination`. Rows hold these."""

    def numbers_of(self, block: Block) -> Array:
        """For each row, the place of its group; -1 if only skipped rows have that group."""
        codes, labels, _ = combined([block[at] for at in self.positions])
        return np.array([self.numbers.get(it, -1) for it in labels], np.int16).take(codes)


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


def combined(columns: Sequence[Column]) -> Labels:
    """The `Combination` in each row."""
    first, *others = map(as_labels, columns)
    codes, combinations = first.codes, [(None if is_missing(it) else it,) for it in first.values]
    for column in others:
        labels = [None if is_missing(it) else it for it in column.values]
        found, codes = np.unique(codes.astype(np.intp) * len(labels) + column.codes, return_inverse=True)
        combinations = [(*combinations[it // len(labels)], labels[it % len(labels)]) for it in found.tolist()]
    return Labels(codes, combinations)


def grouping(request: Request, positions: tuple[int, ...], counts: Mapping[Any, int], orders: Orders) -> Grouping:
    """Name and order the groups, given the rows of each `Combination`."""
    fields = [request.fields[position] for position in positions]
    columns = (_segments(it, counts, at, orders.get(positions[at], ())) for at, it in enumerate(fields))
    segments = dict(zip(counts, zip(*columns, strict=True), strict=True))
    if len(distinct := sorted(set(segments.values()))) > MAX_SEGMENTS:
        raise too_many_groups(fields, counts)
    named: dict[str, Combination] = {}
    for parts in distinct:
        name = "+".join([part.name for part in parts])
        while name in named:
            name = f"({name})"
        named[name] = tuple([part.key for part in parts])
    places = {parts: number for number, parts in enumerate(distinct)}
    period = fields[0].cut.unit if len(fields) == 1 and isinstance(fields[0].cut, Period) else None
    names, numbers = {key: name for name, key in named.items()}, {it: places[parts] for it, parts in segments.items()}
    return Grouping(_title(fields[0]), fields[0].role, positions, names, period, numbers)


class _Segment(NamedTuple):
    """What one column gives to a group."""

    rank: int
    name: str
    key: Hashable


def _segments(asked: Field, counts: Mapping[Any, int], at: int, order: Sequence[Hashable]) -> list[_Segment]:
    """That of each `Combination`, by its label at this place. Folds and models match as exact text, even in files."""
    own: Counter[Hashable] = Counter()
    for labels, rows in counts.items():
        own[labels[at]] += rows
    value_labels, loosely = asked.notation.value_labels, asked.from_file and asked.role == "by"
    keys = {label: segment_key(label, loosely) for label in (*own, *order, *value_labels)}
    usual = {key: seen.label for key, seen in count_values(own, loosely, lambda label, _: keys[label]).items()}
    usual.pop(None, None)
    names = {key: spell(label) for key, label in usual.items()} | {keys[code]: it for code, it in value_labels.items()}
    declared = {keys[label]: rank for rank, label in enumerate(order)}
    ranked = sorted(usual, key=lambda key: (declared.get(key, len(order)), _natural(key, usual[key])))
    found = {key: _Segment(rank, names[key], key) for rank, key in enumerate(ranked)}
    missing = _Segment(len(ranked), MISSING_SEGMENT, None)
    return [found.get(keys[labels[at]], missing) for labels in counts]


def rows_by_group(request: Request, kept: Grouping, counts: Mapping[Any, int], orders: Orders) -> dict[str, int]:
    """The rows of these combinations, by the name of their group.

    Groups without a kept row come last, up to `MAX_SEGMENTS`, and are left out if they lack a value.
    """
    unknown = [(labels, rows) for labels, rows in counts.items() if labels not in kept.numbers]
    others, found = grouping(request, kept.positions, dict(unknown[:MAX_SEGMENTS]), orders), Counter[str]()
    for each in kept, others:
        groups = list(each.names.items())
        for labels in sorted(counts.keys() & each.numbers.keys(), key=each.numbers.__getitem__):
            key, name = groups[each.numbers[labels]]
            if key in kept.names or None not in key:
                found[kept.names.get(key, name)] += counts[labels]
    return found


def too_many_groups(fields: Sequence[Field], combinations: Iterable[Any]) -> InputError:
    """The refusal of a grouping with more than `MAX_SEGMENTS` groups. One of its labels shows what form would help."""
    first, example = fields[0], next((labels[0] for labels in combinations if labels[0]), None)
    if first.role == "time":
        return refusal("grouping.too-many-periods", column=first.name, limit=MAX_SEGMENTS)
    if first.role != "by":
        return refusal("grouping.too-many-folds", columns=[it.name for it in fields], limit=MAX_SEGMENTS)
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


def _natural(key: Hashable, label: Hashable) -> tuple[Any, ...]:
    """Puts the numbers first, by their values, and then the text, in which site2 comes before site10."""
    if (number := as_number(label)) is not None:
        return False, number, spell(label)
    parts = re.split("([0-9]{1,99})", str(key))
    return True, [int(part) if at % 2 else part for at, part in enumerate(parts)], spell(label)
