"""The command's standard streams: results on output, errors and progress on error."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, pairwise
from typing import Any, TextIO

from fourfold.core.errors import refusal
from fourfold.core.progress import listener
from fourfold.render.screen import Screen
from fourfold.render.typeset import spoken, wrap
from fourfold.wording import LANGUAGES, Locale, Message

PATIENCE = 1.0
"""Seconds before progress is shown."""
_FRAME = 0.2
_CLEAR = "\r\x1b[K"


class Console:
    def __init__(self, arguments: Sequence[str]) -> None:
        """`--lang` is read ahead of the other flags, so that help and their errors are in that language too."""
        words = [word for argument in arguments for word in argument.split("=", 1)]
        self.typed_languages = [value for flag, value in pairwise(words) if flag == "--lang" and value in LANGUAGES]
        self.arguments = arguments
        self.unused: list[Message] = []
        """Notes on the entries of `--config` that this command has no flag for."""
        self.prefer("en")

    def prefer(self, lang: Any) -> None:
        """Take this language, such as that of a file of settings, unless `--lang` was typed."""
        if lang in LANGUAGES:
            self.locale = Locale(self.typed_languages[-1] if self.typed_languages else lang, flags=True)

    @property
    def styled(self) -> bool:
        """Whether results may have colour."""
        return _can_draw(sys.stdout) and not os.environ.get("NO_COLOR")

    @property
    def interactive(self) -> bool:
        """Whether someone is there to see a question and answer it."""
        return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))

    def screen(self) -> Screen:
        return Screen(self.locale, self.styled)

    def print(self, text: str) -> None:
        """A reader that has left, as `head` does, changes nothing: the exit status is still the command's own."""
        try:
            _write(sys.stdout, text + "\n")
        except BrokenPipeError:
            pass
        except OSError as error:
            raise refusal("output.failed", path=Message("cli.standard-output"), cause=error.strerror) from error

    def aside(self, text: str) -> None:
        """Write to standard error."""
        with suppress(OSError):
            _write(sys.stderr, text)

    def complain(self, problem: Message | str) -> None:
        """A line on standard error. It is not wrapped, so that paths and flags in it can be copied."""
        self.aside(spoken(Message("cli.errors.error", problem=problem), self.locale) + "\n")

    @contextmanager
    def progress(self) -> Iterator[None]:
        """If standard error is a terminal, one line says what long work is doing, and is gone when it ends."""
        steps, done = [Message("cli.working")], threading.Event()
        # A thread keeps the clock going while the work is inside NumPy or DuckDB.
        painter = threading.Thread(target=self._paint, args=(steps, done), daemon=True)
        token = listener.set(steps.append)
        painter.start()
        try:
            yield
        finally:
            done.set()
            painter.join()
            listener.reset(token)

    def _paint(self, steps: Sequence[Message], done: threading.Event) -> None:
        start = time.monotonic()
        if not _can_draw(sys.stderr) or done.wait(PATIENCE):
            return
        for sign in cycle("|/-\\"):
            minutes, seconds = divmod(int(time.monotonic() - start), 60)
            line = f"{sign} {minutes}:{seconds:02} {spoken(steps[-1], self.locale)}"
            self.aside(_CLEAR + wrap(line, shutil.get_terminal_size().columns - 1)[0])
            if done.wait(_FRAME):
                break
        self.aside(_CLEAR)


def _can_draw(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Python flushes again as it exits, and would fail again with a status of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
