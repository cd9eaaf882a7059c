"""Measure what the main tricks for speed gain, in CPU time on one thread.

    python benchmarks/tuning.py

The rows are simulated. Each measurement of a trick runs in a process of its own.
"""

import math
import os
import subprocess
import sys
import time
import timeit
from functools import partial
from unittest import mock

import numpy as np

ONE_THREAD = {"FOURFOLD_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
TRICKS = [
    ("The array freed at import, which makes glibc reuse memory", "malloc", "evaluate", 100_000),
    ("Starting the calibration fits from a fit to the sweep", "head start", "evaluate", 1_000_000),
    ("Clean arrays skip the input rules", "rules", "log_loss", 1000),
    ("Counting pairs on 32-bit keys", "pairs", "roc_auc", 10_000),
]
TURNED_OFF = {
    "head start": ("fourfold.metrics.calibration._WORTH_A_HEAD_START", math.inf),
    "rules": ("fourfold.analyses.single._clean_rows", lambda *_: None),
    "pairs": ("fourfold.analyses.single.BLOCK_ROWS", 0),
}


def in_child(without, function, rows):
    with mock.patch("numpy.empty") if without == "malloc" else mock.patch.dict({}):
        import fourfold.core.threads
    # A large temporary array would do by accident what the array at import is for.
    random, prob, truth = np.random.default_rng(0), np.empty(rows), np.empty(rows, bool)
    for start in range(0, rows, 1000):
        prob[start : start + 1000] = random.random(1000)
        truth[start : start + 1000] = random.random(1000) < prob[start : start + 1000]
    if without in TURNED_OFF:
        mock.patch(*TURNED_OFF[without]).start()
    work = partial(fourfold.metric, function, truth, prob)
    if function == "evaluate":
        work = partial(fourfold.evaluate, truth=truth, prob=prob)
    print(min(timeit.repeat(work, timer=time.process_time, number=1, repeat=10 + 2_000_000 // rows)))


def main():
    print("| Trick | Work | With | Without | Gain |\n|---|---|--:|--:|--:|")
    for title, trick, function, rows in TRICKS:
        commands = ([sys.executable, __file__, without, function, str(rows)] for without in ("nothing", trick))
        kept, left = (float(subprocess.check_output(command, env=os.environ | ONE_THREAD)) for command in commands)
        times = f"{kept * 1e3:.3g} ms | {left * 1e3:.3g} ms | {left / kept:.1f}×"
        print(f"| {title} | `{function}`, {rows:,} rows | {times} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [without, function, rows]:
            in_child(without, function, int(rows))
        case _:
            main()
