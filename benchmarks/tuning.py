"""Measure what each of the engines' tricks gains, in CPU time on one thread.

    python benchmarks/tuning.py

The rows are simulated. Each measurement of a trick runs in a process of its own.
"""

import os
import subprocess
import sys
import time
import timeit
from unittest import mock

import numpy as np

ONE_THREAD = {"FOURFOLD_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
TRICKS = [
    ("The array freed at import", "malloc", "evaluate", 100_000),
    ("The same", "malloc", "roc_auc", 1_000_000),
]


def best(work, repeat=5):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeat))


def in_child(without, function, rows):
    with mock.patch("numpy.empty") if without == "malloc" else mock.patch.dict({}):
        import fourfold.core.threads
    # A large temporary array would do by accident what the array at import is for.
    random, prob, truth = np.random.default_rng(0), np.empty(rows), np.empty(rows, bool)
    for start in range(0, rows, 1000):
        prob[start : start + 1000] = random.random(1000)
        truth[start : start + 1000] = random.random(1000) < prob[start : start + 1000]
    works = {
        "evaluate": lambda: fourfold.evaluate(truth=truth, prob=prob),
        "roc_auc": lambda: fourfold.roc_auc(truth, prob),
    }
    print(best(works[function]))


def main():
    print("| Trick | Work | With | Without | Gain |\n|---|---|--:|--:|--:|")
    for title, trick, function, rows in TRICKS:
        commands = ([sys.executable, __file__, without, function, str(rows)] for without in ("nothing", trick))
        kept, left = (float(subprocess.check_output(command, env=os.environ | ONE_THREAD)) for command in commands)
        times = f"{kept * 1e3:.0f} ms | {left * 1e3:.0f} ms | {left / kept:.1f}×"
        print(f"| {title} | `{function}`, {rows:,} rows | {times} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [without, function, rows]:
            in_child(without, function, int(rows))
        case _:
            main()
