"""Unchecked blocks on the workers, and the way from there to a dataset."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from pyspark import RDD

from fourfold.core.errors import InputError, refusal
from fourfold.data.roles import Block, Locate
from fourfold.data.schema import Schema, encode
from fourfold.engines.spark.dataset import OnSpark, compacted
from fourfold.engines.spark.jobs import Jobs, collect

T = TypeVar("T")


class Checksum(NamedTuple):
    """What tells one block from another."""

    rows: int
    checksum: int


Packed = tuple[Checksum, bytes] | InputError
"""A block, or the reason why it could not be read."""


class Distributed:
    """A `Source` of cached blocks.

    Spark computes a lost partition again. A query with random numbers or a changing table behind it may then give other
    rows, and sums over two versions would be wrong. So each partition must stay as the first pass found it.
    """

    def __init__(self, jobs: Jobs, blocks: RDD[Packed], locate: Locate) -> None:
        self.jobs, self.locate = jobs, locate
        self._packed = jobs.keep(blocks, self)
        self._checksums: list[list[Checksum]] | None = None

    def scan(self, work: Callable[[Block], T]) -> list[T]:
        partitions = collect(self._packed, partial(_first_pass, work))
        self._checksums = self._checksums or [[checksum for checksum, _ in found] for found in partitions]
        return [result for found in partitions for _, result in found]

    def dataset(self, schema: Schema) -> OnSpark:
        assert self._checksums is not None
        blocks = self._packed.mapPartitionsWithIndex(partial(_as_first_found, self._checksums))
        length = sum(checksum.rows for checksums in self._checksums for checksum in checksums)
        return compacted(self.jobs, blocks.map(partial(encode, schema)), length, self)


def packed(block: Block) -> Packed:
    content = pickle.dumps(block, protocol=5)
    return Checksum(len(block[0][0]), zlib.crc32(content)), content


def pack(blocks: Iterable[Block]) -> Iterator[Packed]:
    try:
        yield from map(packed, blocks)
    except InputError as error:
        yield error


def _opened(partition: Iterable[Packed]) -> Iterator[tuple[Checksum, Block]]:
    for each in partition:
        if isinstance(each, InputError):
            raise each
        yield each[0], pickle.loads(each[1])


def _first_pass(work: Callable[[Block], T], _: int, partition: Iterable[Packed]) -> list[list[tuple[Checksum, T]]]:
    return [[(checksum, work(block)) for checksum, block in _opened(partition)]]


def _as_first_found(checksums: list[list[Checksum]], index: int, partition: Iterable[Packed]) -> Iterator[Block]:
    expected = iter(checksums[index])
    for checksum, block in _opened(partition):
        if checksum != next(expected, None):
            raise refusal("engines.changed")
        yield block
    if next(expected, None):
        raise refusal("engines.changed")
