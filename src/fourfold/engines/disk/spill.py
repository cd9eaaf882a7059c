"""Keep blocks in the temporary folder, and sort their rows by score.

The sort is a sample sort, like the shuffle of the Spark engine: the rows are scattered into ranges of the score that
fit in memory, and each range is sorted there. It takes a fraction of the time of DuckDB's `ORDER BY`.
"""

import pickle
import shutil
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fourfold.core.threads import blocks, in_parallel, thread_count
from fourfold.data.roles import Block, Locate
from fourfold.data.rows import Rows, filled, joined
from fourfold.engines.memory import by_falling_score
from fourfold.engines.partitioning import SAMPLES_PER_PARTITION, choose_splitters, sample, scatter_scores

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
    locate: Locate

    def scan(self, work: Callable[[Block], T]) -> Iterator[T]:
        # A result may list thousands of labels, so only a few results exist at a time.
        for part in blocks(len(self.store.paths), 4 * thread_count()):
            yield from in_parallel(lambda path: work(read_block(path)), self.store.paths[part])


def read_block(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def sorted_ranges(
    store: SpillStore[Rows], length: int, keep: Callable[[Rows], Rows], model: int, most: int, folder: Path
) -> Iterator[Rows]:
    """What `keep` makes of the blocks, by one of its predictions from high to low, in ranges of about `most` rows."""
    count = -(-length // most)
    rate = SAMPLES_PER_PARTITION * count / length
    samples = store.scan(lambda number, rows: sample(keep(rows).predictions[model], rate, [number]))
    scatter = partial(scatter_scores, model, choose_splitters(np.concatenate(samples), count))
    for _, parts in shuffled(filled(most, map(keep, map(read_block, store.paths))), scatter, folder):
        yield by_falling_score(joined(list(parts)), model)


def shuffled(
    blocks: Iterable[Rows], scatter: Callable[[list[int], Rows], Iterable[tuple[int, Rows]]], folder: Path
) -> Iterator[tuple[int, Iterator[Rows]]]:
    """The number of each partition to which `scatter` sends any rows, in rising order, and the parts that it gets."""
    folder.mkdir()
    for number, rows in enumerate(blocks):
        for home, part in scatter([number], rows):
            with (folder / str(home)).open("ab") as file:
                pickle.dump(part, file, protocol=5)
    for home in sorted(int(path.name) for path in folder.iterdir()):
        yield home, _taken(folder / str(home))


def _taken(path: Path) -> Iterator[Rows]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
    path.unlink()
