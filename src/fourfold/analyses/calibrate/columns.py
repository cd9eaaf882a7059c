"""Where a model's probabilities lie in the user's table, so that code can read them without fourfold."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fourfold.analyses.inputs import Setup
from fourfold.core.errors import InputError
from fourfold.data.cells import as_number
from fourfold.data.labels import label_key, members, spell
from fourfold.data.roles import Request
from fourfold.data.schema import Schema
from fourfold.io.joined import name_tables
from fourfold.io.names import Steps, find_references, is_position, readings
from fourfold.wording import Message


class Place(NamedTuple):
    """A column as its own table calls it, and the way into its cells."""

    column: str | int
    """Its name or, if it has none of its own, its position from 0."""
    steps: Steps = ()
    is_json: bool = False
    """The steps lead into text, and not into a list or an object."""
    table: str | None = None
    """Of several tables, the one that the user named for it."""


class Inputs(NamedTuple):
    prob: Place
    predicted: Place | None = None
    """If `prob` is the probability of the predicted class, the column of that class."""
    spellings: Sequence[Sequence[str]] = ()
    """How that column writes the positive class, and the negative one."""


class Header:
    """Notes the names of the columns as the data is opened."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._names: list[str] = []
        self._nested: list[bool] = []

    def note(self, names: list[str], nested: list[bool]) -> tuple[Request, Sequence[Any]]:
        self._names, self._nested = names, nested
        return self._setup.request, self._setup.columns

    def inputs(self, schema: Schema) -> Inputs:
        for at in schema.predicted_class(1):
            own, truth = schema.classes[at], schema.classes[0]
            sides = (own.positive, truth.positive), (own.negative, truth.negative)
            spellings = [_spellings(usual if seen is None else seen) for seen, usual in sides]
            return Inputs(self._place(1), self._place(at), spellings)
        return Inputs(self._place(1))

    def _place(self, field: int) -> Place:
        setup = self._setup
        if not isinstance(name := setup.columns[field], str):
            return Place(name if isinstance(name, int) else setup.request.fields[field].name)
        tables = [each.name for each in name_tables(setup.data, setup.access.join)] if setup.access.join else []
        table = next((each for each in tables if each and name.casefold().startswith(f"{each.casefold()}.")), None)
        own = name[len(table) + 1 :] if table else name
        if table and is_position(own):
            *_, (position, steps) = readings(own)
            return Place(int(str(position)[1:]) - 1, steps, table=table)
        for spelling in (name, own):
            with suppress(InputError):
                ((at, steps, _),) = find_references([spelling], self._names, Message("selection.tables"))
                assert at is not None
                found = self._names[at]
                is_unnamed = found == f"@{at + 1}" or self._names.count(found) > 1
                column = at if is_unnamed else found.removeprefix(f"{table}.")
                return Place(column, steps, bool(steps) and not self._nested[at], table)
        return Place(name)


def _spellings(side: Hashable) -> list[str]:
    """A side's labels as text. Each program writes a number or a truth value in its own way."""
    found = []
    for label in members(side):
        key = label_key(spell(label), from_file=True)
        found.append(spell(label))
        if (number := as_number(key)) is not None:
            found += [spell(number), str(float(number)), *[str(bool(number))] * (number in (0, 1))]
    return list(dict.fromkeys(found))
