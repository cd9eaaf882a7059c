"""What is asked of the input as a whole, and what opening it gives."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

from fourfold.data.account import Selection
from fourfold.data.dataset import Dataset
from fourfold.data.roles import Source
from fourfold.data.schema import Loaded, Schema


class Access(NamedTuple):
    """Which rows to read, how to read their files, and on which engine."""

    encoding: Any = None
    sheet: str | int | None = None
    memory_limit: str | int | None = None
    engine: str = "auto"
    master: str | None = None
    header: bool = True
    join: Any = None
    id: Sequence[Any] = ()
    where: Sequence[str] = ()
    fold: Sequence[Any] = ()
    """The columns in which two rows of one id may differ."""
    unmatched: Hashable = None
    model_column: Any = None
    models: Sequence[str] = ()
    """The values of `model_column`."""


class Origins(Protocol):
    """Where the rows that were kept came from. All rows are counted from 0."""

    def original_rows(self, rows: Sequence[int]) -> list[int]:
        """The numbers in the first table of some kept rows."""

    def ids(self, original_rows: Sequence[int]) -> list[str | None]:
        """The text of the `id` of some rows of the first table, or None for each that has none."""


class OpenSource(NamedTuple):
    """Input that has passed the rules, with its cells still at hand."""

    source: Source
    """The rows that `where` kept, with their partners' columns."""
    schema: Schema
    dataset: Callable[[], Dataset]
    """Codes the rows, and holds them on the engine."""
    files: tuple[str, ...] = ()
    file_rows: tuple[int, ...] = ()
    selection: Selection = Selection()
    origins: Origins | None = None
    """None if no table was joined or filtered."""

    def loaded(self) -> Loaded:
        return Loaded(self.dataset(), self.schema, self.files, self.selection, self.file_rows)
