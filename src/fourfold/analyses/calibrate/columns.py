"""Where a model's probabilities lie in the user's table, so that code can read them without fourfold."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from fourfold.analyses.inputs import Setup
from fourfold.core.errors import InputError
from fourfold.data.cells import as_number
from fourfold.data.labels import label_key, members, spell
from fourfold.data.roles import Request
from fourfold.data.schema import Schema
from fourfold.io.joined import InputTable, find_table
from fourfold.io.names import Steps, find_references, usable_names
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


class Places:
    """Notes where the model's columns lie, as the data is opened."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._by_field: dict[int, Place] = {}

    def note(
        self, tables: Sequence[InputTable], headers: list[list[Any]], nested: list[list[bool]]
    ) -> tuple[Request, Sequence[Any]]:
        request, columns = self._setup.request, self._setup.columns
        for at, (field, column) in enumerate(zip(request.fields, columns, strict=True)):
            if isinstance(column, str):
                self._by_field[at] = _place(column, tables, headers, nested)
            else:
                self._by_field[at] = Place(column if isinstance(column, int) else field.name)
        return request, columns

    def inputs(self, schema: Schema) -> Inputs:
        for at in schema.predicted_class(1):
            own, truth = schema.classes[at], schema.classes[0]
            sides = (own.positive, truth.positive), (own.negative, truth.negative)
            spellings = [_spellings(usual if seen is None else seen) for seen, usual in sides]
            return Inputs(self._by_field[1], self._by_field[at], spellings)
        return Inputs(self._by_field[1])


def _place(name: str, tables: Sequence[InputTable], headers: list[list[Any]], nested: list[list[bool]]) -> Place:
    try:
        table, own = find_table(tables, headers, name) if len(tables) > 1 else (tables[0], name)
        number = [each is table for each in tables].index(True)
        header = usable_names(headers[number])
        ((at, steps, _),) = find_references([own], header, Message("selection.tables"))
    except InputError:  # The reader will refuse the name, or find it in the name of a folder.
        return Place(name)
    assert at is not None
    column = at if header[at] == f"@{at + 1}" or header.count(header[at]) > 1 else header[at]
    return Place(column, steps, bool(steps) and not nested[number][at], None if own == name else table.name)


def _spellings(side: Hashable) -> list[str]:
    """A side's labels as text. Each program writes a number or a truth value in its own way."""
    found = []
    for label in members(side):
        key = label_key(spell(label), from_file=True)
        found.append(spell(label))
        if (number := as_number(key)) is not None:
            found += [spell(number), str(float(number)), *[str(bool(number))] * (number in (0, 1))]
    return list(dict.fromkeys(found))
