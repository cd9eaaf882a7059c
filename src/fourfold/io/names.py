"""Find the columns that the user named among those that the data has."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fourfold.core.errors import refusal
from fourfold.data.labels import shorten
from fourfold.wording import Message

Steps = tuple[str | int, ...]
"""The way into a nested cell: keys of objects, and positions in lists counted from 0."""

_LISTED = 30
_POSITION = re.compile(r"@([0-9]{1,9})")
_STEP = re.compile(r'\.([^.\[\]\0]+)|\["([^"\0]+)"\]|\[([0-9]{1,9})\]')


class Reference(NamedTuple):
    """What a name such as `risk`, `@3` or `output.probs[1]` stands for."""

    name: str
    position: int
    """The column's place in the header."""
    steps: Steps = ()
    is_id: bool = False
    """Whether the cells name cases or clusters."""
    only_days: bool = False
    """Whether the time of day in the cells does not matter."""


def fold(name: object) -> str:
    """A name without its case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("\ufeff", "").split())


def listing(names: Sequence[object]) -> list[object]:
    shown: list[object] = [shorten(name) for name in names[:_LISTED]]
    return shown + [Message("input.more-labels")] * (len(names) > _LISTED)


def usable_names(header: Sequence[object]) -> list[str]:
    """What to call each column: its name, or its position if it has none."""
    return [str(name) if fold(name) else f"@{at}" for at, name in enumerate(header, 1)]


def is_position(name: object) -> bool:
    """Whether a name is like `@3`, or reaches into such a column."""
    return any(_POSITION.fullmatch(fold(column)) for column, _ in readings(name))


def readings(name: object) -> Iterator[tuple[object, Steps]]:
    """Each way to read a name as a column and steps into it, the longest column name first.

    >>> list(readings("output.probs[1]"))
    [('output.probs[1]', ()), ('output.probs', (1,)), ('output', ('probs', 1))]
    """
    yield name, ()
    if isinstance(name, str):
        steps: Steps = ()
        end = len(name)
        for step in reversed(list(_STEP.finditer(name, 1))):
            if step.end() != end:
                return
            steps, end = (step[1] or step[2] or int(step[3]), *steps), step.start()
            yield name[:end], steps


def find_references(
    asked: Sequence[object], header: Sequence[object], where: Message, may_nest: Callable[[int], bool] = lambda _: True
) -> list[Reference]:
    """A column of that very name wins over a field of a nested column."""
    folded = [fold(name) for name in header]

    def find(name: object) -> Reference:
        for column, steps in readings(name):
            position = _position(column, header, folded, where)
            if position is not None and (not steps or may_nest(position)):
                return Reference(str(name), position, steps)
        close = [] if is_position(name) else difflib.get_close_matches(fold(name), folded, n=1)
        hint = Message("files.did-you-mean", name=header[folded.index(close[0])]) if close else ""
        raise refusal("files.no-column", column=name, where=where, columns=listing(usable_names(header)), hint=hint)

    return [find(name) for name in asked]


def _position(name: object, header: Sequence[object], folded: list[str], where: Message) -> int | None:
    """The exact spelling wins over one that differs in case, spaces or form, and that over a position."""
    key = fold(name)
    found = [at for at, own in enumerate(header) if isinstance(own, str) == isinstance(name, str) and own == name]
    found = found or [at for at, own in enumerate(folded) if own == key]
    if len(found) > 1:
        positions = [at + 1 for at in found]
        raise refusal("files.column-twice", column=name, where=where, positions=positions, example=positions[0])
    if not found and (number := _POSITION.fullmatch(key)) and 1 <= int(number[1]) <= len(header):
        return int(number[1]) - 1
    return found[0] if found else None
