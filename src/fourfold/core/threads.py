"""Work in cache-sized blocks on several threads.

Block boundaries depend on the number of rows alone and results come back in order, so every sum is the same, to the
last bit, for any number of threads. NumPy releases the GIL inside its loops.
"""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from fourfold.core.errors import refusal

T = TypeVar("T")
R = TypeVar("R")

BLOCK_ROWS = 1 << 17


def thread_count() -> int:
    """`FOURFOLD_THREADS` if it is set, else the cores that this process may use."""
    setting = os.environ.get("FOURFOLD_THREADS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise refusal("options.threads", value=setting)
    return int(setting)


def blocks(length: int, size: int = 0) -> list[slice]:
    """Slices that cover `length` rows in order."""
    size = size or BLOCK_ROWS
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` done on every item, with the results in the items' order."""
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
