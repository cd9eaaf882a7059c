"""Input that an engine has opened, and whose rows have not been checked yet."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fourfold.data.dataset import Dataset
from fourfold.data.roles import Request, Source
from fourfold.data.rules import check
from fourfold.data.schema import Schema, encode
from fourfold.data.selection import Selection
from fourfold.engines.memory import InMemory

if TYPE_CHECKING:
    from fourfold.engines.select import Selected


class OpenSource(NamedTuple):
    source: Source
    """The rows that `where` kept, with their partners' columns."""
    request: Request
    checked: Callable[[], tuple[Dataset, Schema]]
    """Checks the rows, and holds them on the engine."""
    files: tuple[str, ...] = ()
    file_rows: tuple[int, ...] = ()
    selection: Selection = Selection()
    selected: "Selected | None" = None

    def original_rows(self, rows: Sequence[int]) -> list[int]:
        """The numbers in the first table of some rows of the source, all counted from 0."""
        return list(rows) if self.selected is None else self.selected.original_rows(rows)

    def ids(self, original_rows: Sequence[int]) -> list[str | None]:
        """The text of the `id` of some rows of the first table, or None for each that has none."""
        return [None] * len(original_rows) if self.selected is None else self.selected.ids(original_rows)


def in_memory(source: Source, request: Request) -> tuple[InMemory, Schema]:
    """Check a source of one block, and keep its rows."""
    schema = check(source, request)
    (rows,) = source.scan(lambda block: encode(schema, block))
    return InMemory(rows), schema
