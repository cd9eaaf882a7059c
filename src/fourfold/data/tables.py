"""Name the tables of a join, and find which of them has each column."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fourfold.core.errors import refusal
from fourfold.data.labels import as_number
from fourfold.data.roles import Field
from fourfold.data.where import Rule
from fourfold.io.names import find_references, fold, is_position, readings, usable_names
from fourfold.io.paths import COMPRESSED, is_paths, listed
from fourfold.wording import Message


@dataclass
class Wanted:
    """What is read from one table. Its columns are numbered in the order of `fields`, which is that of `columns`."""

    name: str
    """Empty for a first table that is not one file."""
    data: Any
    from_address: bool = False
    """Whether Spark opened `data` from an address, so that its labels follow the rules for files."""
    fields: list[Field] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    supplies: dict[int, int] = field(default_factory=dict)
    """The column for each field of the request that this table has, by the field's position."""
    rules: dict[int, int] = field(default_factory=dict)
    """The column for each rule about this table, by the rule's position."""
    keys: list[int] = field(default_factory=list)
    """The id's column, followed by those of the folds if the table has them all."""

    def add(self, asked: Field, column: Any) -> int:
        self.fields.append(asked)
        self.columns.append(column)
        return len(self.fields) - 1

    def position(self, row: int) -> Message:
        """Where the user finds a row of a table that is no file."""
        place = Message("input.position", row=row)
        return Message("selection.in-table", place=place, name=self.name) if self.name else place


def name_tables(data: Any, join: Any) -> list[Wanted]:
    """The first table and the joined ones, with nothing asked of them yet."""
    first = Wanted(_stem(data) if isinstance(data, str | os.PathLike) else "", data)
    if isinstance(data, list | tuple) and len(data) == 1 and is_paths(data):
        first = Wanted(_stem(data[0]), data[0])
    if join is None or isinstance(join, Mapping):
        joined = [Wanted(str(name), table) for name, table in (join or {}).items()]
    elif is_paths(join):
        joined = [Wanted(_stem(path), path) for path in listed(join)]
        # Models often write files of one name into folders of their own.
        stems = [fold(table.name) for table in joined]
        for table in joined:
            if stems.count(fold(table.name)) > 1:
                table.name = Path(table.data).absolute().parent.name
    else:
        raise refusal("selection.join-needs-names")
    names = [fold(table.name) for table in joined]
    if twice := [table.name for table in joined if names.count(fold(table.name)) > 1]:
        raise refusal("selection.same-name", name=twice[0])
    if fold(first.name) in names:
        first.name = ""
    return [first, *joined]


def hints(table: Wanted, columns: Sequence[Any]) -> list[str]:
    """The names that a table may have, of those that are asked of all the tables."""
    names = [str(column) for column in columns if isinstance(column, str | int)]
    return [_without_prefix(table, name) or name for name in names]


def column_names(tables: Sequence[Wanted], headers: Sequence[Sequence[Any]]) -> list[str]:
    """What to call each column of all the tables."""
    folded = [fold(name) for header in headers for name in header]
    return [
        f"{table.name}.{name}" if table.name and len(tables) > 1 and folded.count(fold(name)) != 1 else name
        for table, header in zip(tables, headers, strict=True)
        for name in usable_names(header)
    ]


def assign(
    tables: Sequence[Wanted],
    headers: Sequence[Sequence[Any]],
    fields: Sequence[Field],
    columns: Sequence[Any],
    rules: Sequence[Rule],
    key: Sequence[Any],
) -> None:
    """Ask each column of the table that has it. `key` has the column of the id, and then those of the folds."""
    # A code such as 9 for "unknown" must not take away the case with that id.
    words = tuple(word for word in fields[0].missing if as_number(word) is None)
    for table, header in zip(tables, headers, strict=True):
        has_folds = len(tables) == 1 or all(_has(header, column) for column in key[1:])
        for column in key if has_folds else key[:1]:
            if len(tables) > 1 and table.name:
                find_references([column], header, Message("selection.table", name=table.name))
            name = str(column) if isinstance(column, str | int) else "id"
            table.keys.append(table.add(Field(name, "feature", words), column))

    def owner(column: Any) -> tuple[Wanted, Any]:
        if len(tables) == 1 or not isinstance(column, str | int):
            return tables[0], column
        keyed = [table for table in tables for at in table.keys if fold(table.columns[at]) == fold(column)]
        return (keyed[0], column) if keyed else _owner(tables, headers, column)

    for position, (asked, column) in enumerate(zip(fields, columns, strict=True)):
        table, own = owner(column)
        table.supplies[position] = table.add(asked, own)
    for position, rule in enumerate(rules):
        table, own = owner(rule.column)
        table.rules[position] = table.add(Field(rule.column, "feature", fields[0].missing, exact_day=rule.day), own)


def _owner(tables: Sequence[Wanted], headers: Sequence[Sequence[Any]], column: str | int) -> tuple[Wanted, Any]:
    """A column of that very name wins over NAME.COLUMN, and that over a field of a nested column."""
    pairs = list(zip(tables, headers, strict=True))
    having = [table for table, header in pairs if fold(column) in map(fold, header)]
    for table, header in pairs if not having else ():
        if (own := _without_prefix(table, str(column))) and (_has(header, own) or is_position(own)):
            return table, own
    having = having or [table for table, header in pairs if _has(header, column)]
    if not having and not is_position(column):
        find_references([column], column_names(tables, headers), Message("selection.tables"), lambda _: False)
    if len(having) > 1 and having[0].name:
        raise refusal("selection.several-tables-have", column=column, names=[f"{it.name}.{column}" for it in having])
    return (having or tables)[0], column


def _has(header: Sequence[Any], name: Any) -> bool:
    return not set(map(fold, header)).isdisjoint(fold(column) for column, _ in readings(name))


def _without_prefix(table: Wanted, name: str) -> str:
    """COLUMN of NAME.COLUMN, or nothing if the name does not start with the table's."""
    dots = [at for at, character in enumerate(name) if character == "." and fold(name[:at]) == fold(table.name)]
    return name[dots[0] + 1 :] if dots and table.name else ""


def _stem(path: Any) -> str:
    """The file's name without its endings, or for a glob the name of the folder that it searches."""
    file = Path(os.fsdecode(path))
    while "*" in file.name and not file.stem.strip("*"):
        file = file.parent
    stem = Path(COMPRESSED.sub("", file.name)).stem
    return stem.replace("*", "").strip("-_.") if "*" in stem else stem
