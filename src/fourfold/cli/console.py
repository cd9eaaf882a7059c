"""The command's standard streams: results on output, errors and progress on error."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, TextIO

from fourfold.core.errors import refusal
from fourfold.render.screen import Screen
from fourfold.render.typeset import spoken
from fourfold.wording import LANGUAGES, Locale, Message


@dataclass
class Console:
    locale: Locale
    lang_typed: bool = False
    arguments: Sequence[str] = ()
    """The command as it was typed."""

    @classmethod
    def for_arguments(cls, args: Sequence[str]) -> Self:
        """`--lang` is read ahead of the other flags, so that help and their errors are in that language too."""
        words = [word for arg in args for word in arg.split("=", 1)]
        asked = [value for flag, value in pairwise(words) if flag == "--lang" and value in LANGUAGES]
        return cls(Locale(asked[-1] if asked else "en", flags=True), bool(asked), args)

    def prefer(self, lang: Any) -> None:
        """Take the language of a file of settings, unless `--lang` was typed."""
        if lang in LANGUAGES and not self.lang_typed:
            self.locale = self.locale._replace(lang=lang)

    @property
    def lang(self) -> str:
        return self.locale.lang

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

    def print_json(self, value: Mapping[str, Any]) -> None:
        import json

        text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=2)
        # JSON lets these controls through, but a terminal would act on them.
        self.print(re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text))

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

    def progress(self) -> AbstractContextManager[None]:
        """Show what long work is doing, if standard error is a terminal."""
        if not _can_draw(sys.stderr):
            return nullcontext()
        from fourfold.cli.status import status_line

        return status_line(self.locale, self.aside)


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
