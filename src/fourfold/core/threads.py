"""Work in cache-sized blocks on several threads.

Block boundaries depend on the number of rows alone and results come back in order, so every sum is the same, to the
last bit, for any number of threads. NumPy releases the GIL inside its loops.
"""

import functools
import math
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from fourfold.core.errors import refusal

T = TypeVar("T")
R = TypeVar("R")

BLOCK_ROWS = 1 << 17

# glibc returns each large freed array to the system, so that the next block pays for fresh pages. Once it has freed an
# array of some size, it keeps smaller ones for reuse. This array is freed at once and never touched, so it costs no
# memory. `benchmarks/tuning.py` measures the gain.
np.empty(30 << 20, np.uint8)


def thread_count() -> int:
    """`FOURFOLD_THREADS` if it is set, else the cores that this process may use, within a container's CPU quota."""
    setting = os.environ.get("FOURFOLD_THREADS", "").strip()
    if not setting:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(cores, cpu_quota() or cores)
    if not setting.isdecimal() or int(setting) < 1:
        raise refusal("options.threads", value=setting)
    return int(setting)


@functools.cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The whole cores that Linux's control groups allow this process, rounded up, or None if they set no limit.

    The limit may be on the process's own group or on any above it. Version 2 writes the quota and its period in
    `cpu.max`, and version 1 in two files. Both write something other than a positive number for no limit.
    """
    groups, quotas = root / "proc/self/cgroup", []
    for line in groups.read_text(errors="replace").splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):
                files = (root / "sys/fs/cgroup" / controllers / folder.relative_to("/") / name for name in names)
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                quotas += [math.ceil(quota / period)] * (quota > 0)
    return min(quotas, default=None)


def blocks(length: int, size: int = 0) -> list[slice]:
    """Slices that cover `length` rows in order."""
    size = size or BLOCK_ROWS
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_parallel(work: Callable[[T], R], items: Sequence[T], most_threads: int = 0) -> list[R]:
    """`work` done on every item, with the results in the items' order."""
    threads = min(thread_count(), len(items), most_threads or len(items)) if len(items) > 1 else 1
    if threads == 1:
        return list(map(work, items))
    # A pool's start-up and futures cost more than a block's work, and would leave the calling thread idle.
    waiting, results = iter(range(len(items))), {}
    errors: list[BaseException] = []

    def take_turns() -> None:
        try:
            while not errors and (number := next(waiting, None)) is not None:
                results[number] = work(items[number])
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=take_turns) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    take_turns()
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(items))]
