"""An embedded DuckDB that fetches nothing, with a temporary folder that is always removed."""

import errno
import itertools
import re
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from fourfold.core.errors import InputError, refusal
from fourfold.core.threads import thread_count
from fourfold.wording import Option

_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_BYTES_PER_THREAD = 128 * 10**6
"""The least memory with which a thread of DuckDB can work."""


class Database:
    """A connection, which is held to its share of the memory limit, and its temporary folder."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path, memory_limit: str | int | None) -> None:
        self.connection, self.folder = connection, folder
        self._numbers = itertools.count()
        # DuckDB starts at four fifths of the memory, and knows about containers.
        (most,) = self.first("SELECT current_setting('memory_limit')")
        self.limit = in_bytes(memory_limit or in_bytes(most) * 5 // 8)
        """In bytes. It is half of the machine's memory unless one is given."""
        share = max(self.limit // 2, _BYTES_PER_THREAD)
        workers = min(thread_count(), share // _BYTES_PER_THREAD)
        connection.execute(f"SET memory_limit = '{share}B'; SET threads = {workers}")
        # DuckDB's threads wait whenever this much has been read but not yet taken.
        connection.execute(f"SET streaming_buffer_size = '{min(share // 32, 32 * 10**6)}B'")

    def new_file(self) -> Path:
        return self.folder / f"fourfold_{next(self._numbers)}"

    def release_memory(self) -> None:
        """DuckDB keeps the memory that it has freed, where nothing else can use it, until some database is closed."""
        duckdb.connect(config={"threads": 1}).close()

    def first(self, query: str) -> tuple[Any, ...]:
        """The first row of a result; empty if there is none."""
        return next(iter(self.connection.execute(query).fetchall()), ())


@contextmanager
def connect(memory_limit: str | int | None = None) -> Iterator[Database]:
    """A database in memory. Running out of memory or disk inside the context becomes an `InputError`."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "threads": thread_count(),
    }
    try:
        with (
            tempfile.TemporaryDirectory(prefix="fourfold-", ignore_cleanup_errors=True) as folder,
            duckdb.connect(config={**config, "temp_directory": str(Path(folder, "spill"))}) as connection,
        ):
            # Left to itself, the calendar follows the locale: Buddhist in Thailand, Persian in Iran.
            connection.execute("SET Calendar = 'gregorian'")
            connection.execute("SET enable_progress_bar = false; SET arrow_large_buffer_size = true")
            try:
                yield Database(connection, Path(folder), memory_limit)
            except (InputError, KeyboardInterrupt) as error:
                # The traceback keeps a reader that stopped halfway alive, and Windows cannot remove its open file.
                traceback.clear_frames(error.__traceback__)
                raise
    except (duckdb.Error, OSError, RuntimeError) as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        if is_disk_full(error):
            raise refusal("files.disk-full", folder=tempfile.gettempdir()) from error
        if str(error).startswith("Out of Memory"):
            raise refusal("files.out-of-memory") from error
        raise


def in_bytes(memory_limit: str | int) -> int:
    """A size such as 500MB or 2GiB. A bare number is bytes."""
    size = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) *(?:([kmgt])(i?))?b?", str(memory_limit).strip().lower())
    count = int(float(size[1]) * (1024 if size[3] else 1000) ** _UNITS[size[2] or ""]) if size else 0
    if not 10**6 <= count < 2**60:
        raise refusal("files.memory-limit", given=Option("memory_limit", memory_limit))
    return count


def is_interrupt(error: Exception) -> bool:
    """Known by its text, which is all that Arrow passes on of DuckDB's errors."""
    return str(error).startswith(("Query interrupted", "INTERRUPT"))


def is_disk_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    signs = ("No space left", "quota exceeded", "File too large", "max_temp_directory_size")
    return isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException) and any(s in str(error) for s in signs)


def blames_input(error: Exception) -> bool:
    """Whether a failed read says something about the file, and not about the machine or the user's patience."""
    return not (is_interrupt(error) or is_disk_full(error) or str(error).startswith("Out of Memory"))
