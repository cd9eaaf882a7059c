"""Name the tables of a join, and find which of them has each column."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.core.errors import refusal
from fourfold.io.frames import header_of, is_nested
from fourfold.io.names import find_references, fold, is_position, readings, usable_names
from fourfold.io.paths import COMPRESSED, is_paths, listed
from fourfold.wording import Message

if TYPE_CHECKING:
    from fourfold.io.opening import Files


@dataclass(eq=False)
class InputTable:
    """One of the user's tables."""

    name: str
    """Empty for a first table that is not one file."""
    data: Any
    files: "Files | None" = None
    from_address: bool = False
    """Whether Spark opened `data` from an address, so that its labels follow the rules for files."""
    wanted: list[Any] = field(default_factory=list)
    """For each column that is read from it, the name or the values that the user gave."""
    locate: Callable[[int], Message] | None = None

    @cached_property
    def header(self) -> list[Any]:
        if self.files or self.data is None:
            return self.files.columns if self.files else []
        return list(self.data.columns) if is_spark_frame(self.data) else header_of(self.data)[0]

    @cached_property
    def nested(self) -> list[bool]:
        """For each column of the header, whether it holds lists or objects."""
        if self.files and not self.files.paths:
            return [kind.id in ("list", "array", "struct", "map", "union") for kind in self.data.types]
        if self.files:
            rows = self.files.first.first_rows()
            found = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, dict | list)}
            return [at in found for at in range(len(self.header))]
        if is_spark_frame(self.data):
            return [kind.startswith(("array", "struct", "map", "vector")) for _, kind in self.data.dtypes]
        return list(map(is_nested, header_of(self.data)[1](list(range(len(self.header)))))) if self.header else []

    def has(self, name: Any) -> bool:
        """Whether the table has this column, or the nested one of which it names a field."""
        return not set(map(fold, self.header)).isdisjoint(fold(column) for column, _ in readings(name))

    def own_name(self, name: str) -> str:
        """COLUMN of NAME.COLUMN, or nothing if the name does not start with the table's."""
        dots = [at for at, character in enumerate(name) if character == "." and fold(name[:at]) == fold(self.name)]
        return name[dots[0] + 1 :] if dots and self.name else ""

    def place(self, row: int) -> Message:
        """Where the user finds a row, counted from 0."""
        if self.locate is not None:
            return self.locate(row)
        place = Message("input.position", row=row)
        return Message("selection.in-table", place=place, name=self.name) if self.name else place


def name_tables(data: Any, join: Any) -> list[InputTable]:
    """The first table and the joined ones, with nothing asked of them yet."""
    first = InputTable(table_name(data) if isinstance(data, str | os.PathLike) else "", data)
    if isinstance(data, list | tuple) and len(data) == 1 and is_paths(data):
        first = InputTable(table_name(data[0]), data[0])
    if join is None or isinstance(join, Mapping):
        joined = [InputTable(str(name), table) for name, table in (join or {}).items()]
    elif is_paths(join):
        joined = [InputTable(table_name(path), path) for path in listed(join)]
        # A workbook is given once for each of its sheets: book, book2 and so on.
        paths = [
            Path(it.data).absolute() if isinstance(it.data, str | os.PathLike) else None for it in (first, *joined)
        ]
        for at, table in enumerate(joined, 1):
            table.name += str(earlier + 1) if (earlier := paths[:at].count(paths[at])) else ""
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


def is_spark_frame(data: Any) -> bool:
    return any(it.__name__ == "DataFrame" and it.__module__.startswith("pyspark.sql") for it in type(data).__mro__)


def column_names(tables: Sequence[InputTable]) -> list[str]:
    """What to call each column of all the tables."""
    folded = [fold(name) for table in tables for name in table.header]
    return [
        f"{table.name}.{name}" if table.name and len(tables) > 1 and folded.count(fold(name)) != 1 else name
        for table in tables
        for name in usable_names(table.header)
    ]


def find_table(tables: Sequence[InputTable], column: str | int) -> tuple[InputTable, Any]:
    """Of several tables, the one that has a column, and what it calls the column.

    A column of that very name wins over NAME.COLUMN, and that over a field of a nested column.
    """
    having = [table for table in tables if fold(column) in map(fold, table.header)]
    for table in tables if not having else ():
        if (own := table.own_name(str(column))) and (table.has(own) or is_position(own)):
            return table, own
    having = having or [table for table in tables if table.has(column)]
    if not having and not is_position(column):
        find_references([column], column_names(tables), Message("selection.tables"), lambda _: False)
    if len(having) > 1 and having[0].name:
        raise refusal("selection.several-tables-have", column=column, names=[f"{it.name}.{column}" for it in having])
    return (having or tables)[0], column


def table_name(path: Any) -> str:
    """The file's name without its endings, or for a glob the name of the folder that it searches."""
    file = Path(os.fsdecode(path))
    while "*" in file.name and not file.stem.strip("*"):
        file = file.parent
    stem = Path(COMPRESSED.sub("", file.name)).stem
    return stem.replace("*", "").strip("-_.") if "*" in stem else stem
