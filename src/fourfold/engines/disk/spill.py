"""Keep blocks in the temporary folder, and sort their rows by score.

The sort is a sample sort, like the shuffle of the Spark engine: the rows are scattered into ranges of the score that
fit in memory, and each range is sorted there. It takes a fraction of the time of DuckDB's `ORDER BY`.
"""

import pickle
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from fourfold.core.threads import blocks, in_parallel, thread_count
from fourfold.data.roles import Block
from fourfold.data.rows import Rows, filled, joined
from fourfold.engines.partitioning import SAMPLES_PER_PARTITION, choose_splitters, ranked, sample, scatter_scores
from fourfold.wording import Message

# Spark's workers read these blocks too, and need not have DuckDB.
if TYPE_CHECKING:
    from fourfold.engines.budget import Budget

B = TypeVar("B")
T = TypeVar("T")


class SpillStore(Generic[B]):
    """Numbered blocks, a file each, in a new folder. Its space is given back as soon as nothing refers to it."""

    def __init__(self, folder: Path, blocks: Iterable[B] = ()) -> None:
        folder.mkdir()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.folder = folder
        self.paths = [self._write(str(number), block) for number, block in enumerate(blocks)]

    def scan(self, work: Callable[[int, B], T]) -> list[T]:
        """`work` done on every block, with no more of them in memory than there are threads."""
        return in_parallel(lambda number: work(number, read_block(self.paths[number])), range(len(self.paths)))

    def changed(self, change: Callable[[int, B], Iterable[T]], folder: Path) -> "SpillStore[T]":
        """A store of the blocks that `change` makes of each block."""
        store = SpillStore[T](folder)

        def write(number: int, block: B) -> list[Path]:
            return [store._write(f"{number}-{at}", made) for at, made in enumerate(change(number, block))]

        store.paths = [path for paths in self.scan(write) for path in paths]
        return store

    def _write(self, name: str, block: B) -> Path:
        path = self.folder / name
        with path.open("wb") as file:
            pickle.dump(block, file, protocol=5)
        return path


class Spooled(NamedTuple):
    """A `Source` whose unchecked blocks are files."""

    store: SpillStore[Block]
    length: int
    from_file: bool
    place: Callable[[int, int], Message]

    def scan(self, work: Callable[[Block], T]) -> Iterator[T]:
        # A result may list thousands of labels, so only a few results exist at a time.
        for part in blocks(len(self.store.paths), 4 * thread_count()):
            yield from in_parallel(lambda path: work(read_block(path)), self.store.paths[part])

    def locate(self, row: int, position: int) -> Message:
        return self.place(row, position)


def read_block(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def sorted_ranges(
    store: SpillStore[Rows], length: int, model: int, whole: bool, budget: "Budget", folder: Path
) -> Iterator[Rows]:
    """The rows by falling score. Unless they stay `whole`, they keep only what the model's own metrics need."""
    first = read_block(store.paths[0])
    most = budget.sorted_rows(len((first if whole else first.only(model)).columns()))
    count = -(-length // most)
    rate = SAMPLES_PER_PARTITION * count / length
    samples = store.scan(lambda number, rows: sample(rows.predictions[model], rate, [number]))
    splitters = choose_splitters(np.concatenate(samples), count)
    unsorted = (rows if whole else rows.only(model) for rows in map(read_block, store.paths))
    place = model if whole else 0
    folder.mkdir()
    for number, rows in enumerate(filled(most, unsorted)):
        for home, part in scatter_scores(place, whole, splitters, [number], rows):
            with (folder / str(home)).open("ab") as file:
                pickle.dump(part, file, protocol=5)
    for path in sorted(folder.iterdir(), key=lambda path: int(path.name)):
        yield ranked(joined(list(_taken(path))), place, whole)


def _taken(path: Path) -> Iterator[Rows]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
    path.unlink()
