"""Make blocks tiny and threads several, so that a few rows cross every kind of boundary."""

import os
from contextlib import contextmanager
from unittest import mock

from fourfold.core import threads


@contextmanager
def blocks_of(rows, thread_count=3):
    with (
        mock.patch.object(threads, "BLOCK_ROWS", rows),
        mock.patch.dict(os.environ, FOURFOLD_THREADS=str(thread_count)),
    ):
        yield
