"""What is asked of the input as a whole, and what opening it gives."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from fourfold.data.roles import Block, Locate, Request, Source
from fourfold.data.rules import ScanLoneRows, check
from fourfold.data.schema import Loaded, Schema
from fourfold.engines.store import Store

T = TypeVar("T")


class Access(NamedTuple):
    """Which rows to read, how to read their files, and on which engine."""

    encoding: Any = None
    sheet: Any = None
    memory_limit: str | int | None = None
    engine: str = "auto"
    master: str | None = None
    header: bool = True
    totals: bool = True
    join: Any = None
    id: Sequence[Any] = ()
    where: Sequence[str] = ()
    fold: Sequence[Any] = ()
    """The columns in which two rows of one id may differ."""
    ids_recur: bool = False
    """Whether they may differ in the columns of `by` too, as where several readers read one case."""
    unmatched: Hashable = None
    model_column: Any = None
    lower: Sequence[str] = ()
    """The models of a long table whose low scores mean positive."""
    by_class: bool = False
    """Whether the classes of the truth are labels. They must be read before the columns of the models are known."""
    revise: Callable[[Any], tuple[Request, Sequence[Any]]] | None = None
    """Gives the request and its columns anew, from the `InputTable`s, once their headers can be seen."""
    narrow: Callable[[Any, "Access"], tuple[Any, "Access"]] | None = None
    """Before that, leaves out the joined tables and the rules that do not apply to the first table."""


class InStore(NamedTuple):
    """A `Source` whose blocks are in an engine's store."""

    store: Store[Block]
    locate: Locate

    def scan(self, work: Callable[[Block], T]) -> Iterable[T]:
        return self.store.scan(lambda _, block: work(block))

    def changed(self, change: Callable[[Block], Block]) -> "InStore":
        return self._replace(store=self.store.changed(lambda _, block: [change(block)]))


class OpenSource(NamedTuple):
    """Input that has passed the rules, with its cells still at hand."""

    source: Source
    """The rows that `where` kept, with their partners' columns."""
    schema: Schema
    loaded: Callable[[], Loaded]
    """Codes the rows, and holds them on the engine."""
    origins: Callable[[Sequence[int]], list[tuple[int, str | None]]] | None = None
    """For some kept rows, their numbers in the first table and their ids. None if no table was joined or filtered."""
    labels: Mapping[str, "OpenSource"] = {}
    """With several labels, each as if it had been opened alone. This one then has only the columns that they share."""
    absent_classes: tuple[str, ...] = ()
    """If the labels are classes, those that a model has a column for but that no row has."""


class Unchecked(NamedTuple):
    """Input that has been read and typed. With several labels, each block ends with the numbers of its rows."""

    source: Any
    """A `Source` that can also be `changed`."""
    request: Request
    load: Callable[[Any, Schema], Loaded]
    origins: Callable[[Sequence[int]], list[tuple[int, str | None]]] | None = None
    scan_lone_rows: ScanLoneRows | None = None
    missing: Mapping[str, int] = {}
    """By column, the rows without a value that the rules will not see."""

    def checked(self) -> OpenSource:
        """Apply the input rules."""
        schema = check(self.source, self.request, self.scan_lone_rows)
        account = schema.account._replace(missing={**schema.account.missing, **self.missing})
        return self.opened(schema._replace(account=account))

    def opened(self, schema: Schema) -> OpenSource:
        return OpenSource(self.source, schema, partial(self.load, self.source, schema), self.origins)
