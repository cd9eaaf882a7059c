"""Work in cache-sized blocks on several threads.

Block boundaries depend on the number of rows alone and results come back in order, so every sum is the same, to the
last bit, for any number of threads. NumPy releases the GIL inside its loops.
"""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fourfold.core.errors import refusal

T = TypeVar("T")
R = TypeVar("R")

BLOCK_ROWS = 1 << 17

# glibc gives every freed array back to the system and faults it in again for the next block, which doubles the time of
# a pass, until it has once freed a larger one. This array is never touched, so it costs no memory.
np.empty(30 << 20, np.uint8)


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
    if 0 < length <= size:
        return [slice(0, length)]
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` done on every item, with the results in the items' order."""
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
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
