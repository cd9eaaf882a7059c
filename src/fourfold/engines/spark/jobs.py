"""Run jobs on a Spark context that belongs to someone else, and put its failures into a sentence."""

import hashlib
import io
import os
import re
import warnings
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from py4j.protocol import Py4JError
from pyspark import RDD, SparkContext, SparkFiles, StorageLevel
from pyspark.errors import PySparkException

from fourfold.core.errors import InputError, refusal
from fourfold.wording import Message

T = TypeVar("T")

PARTITION_ROWS = 1 << 21
"""The rows of a block or partition, give or take sampling. Each row has about two columns; wider blocks are shorter."""
_PACKAGE = Path(__file__).parents[2]


class Jobs:
    """A Spark context, and what has been cached on it."""

    def __init__(self, context: SparkContext, columns: int) -> None:
        self.context = context
        self.partition_rows = PARTITION_ROWS // max(1, columns // 4)
        self._releases: list[Callable[[], object]] = []

    def partitions(self, rows: int) -> int:
        """Enough to keep partitions small and, where there is work for them, all cores busy."""
        busy = min(self.context.defaultParallelism, -(-16 * rows // self.partition_rows))
        return max(-(-rows // self.partition_rows), busy)

    def keep(self, blocks: RDD[T], owner: object) -> RDD[T]:
        """Cache blocks for as long as something refers to `owner`, and the run lasts."""
        self._releases.append(weakref.finalize(owner, _uncache, blocks))
        return blocks.persist(StorageLevel.MEMORY_AND_DISK)

    def release(self) -> None:
        for release in self._releases:
            release()


@contextmanager
def running_on(context: SparkContext, columns: int) -> Iterator[Jobs]:
    """Send the package to the workers. Afterwards nothing stays cached, and a failed job is an `InputError`."""
    _ship(context)
    jobs = Jobs(context, columns)
    try:
        yield jobs
    except (Py4JError, PySparkException) as error:
        raise explained(str(error)) from error
    finally:
        jobs.release()


def collect(blocks: RDD[Any], work: Callable[[int, Iterable[Any]], Iterable[T]]) -> list[T]:
    """The small results of `work` on each numbered partition, in order. A worker's `InputError` is raised here."""
    found = []
    for results in blocks.mapPartitionsWithIndex(partial(_task, work)).collect():
        if isinstance(results, InputError):
            raise results
        found += results
    return found


def _task(work: Callable[[int, Iterable[Any]], Iterable[T]], index: int, blocks: Iterable[Any]) -> list[Any]:
    # Spark already runs a task on each core.
    os.environ.setdefault("FOURFOLD_THREADS", "1")
    try:
        return [list(work(index, blocks))]
    except InputError as error:
        return [error]


def _uncache(blocks: RDD[Any]) -> None:
    # A context that has stopped has no caches left, and its own error is the one to report.
    with suppress(Py4JError):
        blocks.unpersist()


def _ship(context: SparkContext) -> None:
    archive = _archive()
    # Spark serves the file for as long as the context lives, and removes this folder when it stops.
    folder = Path(SparkFiles.getRootDirectory(), "fourfold-packages")
    path = folder / f"fourfold-{hashlib.sha256(archive).hexdigest()[:16]}.zip"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        path.write_bytes(archive)
        context.addPyFile(str(path))


@cache
def _archive() -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".toml")):
            archive.writestr(zipfile.ZipInfo(path.relative_to(_PACKAGE.parent).as_posix()), path.read_bytes())
    return buffer.getvalue()


_CAUSE = re.compile(r"(?:^|: )[\w.$]+(?:Error|Exception): (?!Traceback)(\S.*)", re.MULTILINE)


def explained(trace: str) -> InputError:
    """Spark reports a failure as the text of several stack traces. Users get a sentence."""
    if str(Message("engines.changed")).partition("\n")[0] in trace:
        return refusal("engines.changed")
    if "No space left on device" in trace:
        return refusal("engines.spark-disk-full")
    if module := re.search(r"No module named '(\w+)", trace):
        return refusal("engines.worker-lacks", module=module[1])
    return refusal("engines.spark-failed", detail=cause_in(trace))


def cause_in(trace: str) -> str:
    """The innermost error."""
    causes: list[str] = _CAUSE.findall(trace) or trace.strip().splitlines()[:1] or [""]
    return causes[-1][:500]


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """PySpark warns of a pandas newer than it knows, though only Arrow batches pass through it here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
        yield
