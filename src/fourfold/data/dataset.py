"""What an engine must do. The metrics are written against these two protocols and know no engine.

Every function handed to an engine can be pickled and has no side effects, so it may run on another machine, or twice.
What it returns is small. No block and no group is empty.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from fourfold.core.arrays import Floats, Index
from fourfold.core.groups import Groups
from fourfold.data.rows import ColumnKey, Rows

T = TypeVar("T")

ClusterTotals = Callable[[Rows], tuple[Floats, Floats]]
"""From a block whose clusters are numbered from 0: any sums over its rows, and totals of shape (columns, clusters)."""


class Dataset(Protocol):
    """Checked rows: one group in blocks of any size and order, or several whole groups in a single block."""

    @property
    def groups(self) -> int:
        """The number of groups."""

    def scan(self, work: Callable[[Rows], T]) -> list[T]:
        """`work` done on every block."""

    def scan_clusters(self, totals: ClusterTotals, work: Callable[[Floats, Groups], Floats]) -> tuple[Floats, Floats]:
        """The sum of what `totals` finds in the rows, and of what `work` finds in the totals of whole clusters."""

    def rank(self, model: int, *, to_annotate: bool = False) -> "Ranking":
        """The rows of each group by one model's falling score."""

    def split(self, column: ColumnKey, count: int, work: Callable[["Dataset"], T]) -> list[tuple[Index, T]]:
        """Divide each group by a column that holds numbers below `count`, and do `work` on batches of the new groups.

        Each result comes with its groups' numbers, which are `count` times the old number plus the column's. They
        rise from batch to batch, and leave out those that no row has.
        """

    def split_keeping(
        self, column: ColumnKey, count: int, work: Callable[["Dataset"], tuple[T, list["Dataset"]]]
    ) -> tuple[list[tuple[Index, T]], list["Dataset"]]:
        """As `split`, for work that also derives datasets. Their rows stay in the engine, and may be cut anew."""

    def sum_by(self, column: ColumnKey, kept: Sequence["Dataset"], work: Callable[[list[Rows]], Floats]) -> Floats:
        """The sum of `work` over partitions of the rows that were `kept`. Equal values of the column lie in one."""

    def plus(self, terms: Sequence["Dataset"]) -> "Dataset":
        """These rows, with the influences of the derived rows that have their `ROW` added to their own.

        A dataset that has influences already is used up, since they may be added to in place.
        """

    def derived(self, change: Callable[[Rows], Rows]) -> "Dataset":
        """The rows that `change` makes of each block. If they keep their groups, each must have a row."""

    def in_memory(self) -> Rows | None:
        """All the rows at once, as resampling needs them, or None if they do not fit."""


class Ranking(Protocol):
    """Numbered partitions of `Rows.only(model)`, by falling score. Ties lie in any order and may span partitions."""

    def scan(self, work: Callable[[int, Rows], T]) -> list[T]:
        """`work` done on every partition, given its number from 0. The partitions are the same on every call."""

    def as_dataset(self) -> Dataset:
        """The partitions as the blocks of a dataset. Needs `rank(to_annotate=False)`."""

    def annotate(self, columns: Callable[[int, Rows], Sequence[Floats]]) -> Dataset:
        """The whole rows with these columns appended to `Rows.influences`. Needs `rank(to_annotate=True)`."""
