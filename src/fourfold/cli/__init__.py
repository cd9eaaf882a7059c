"""The `fourfold` command. Nothing imports NumPy until a command runs, so that help is quick."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from click.shell_completion import shell_complete

from fourfold.cli.command import Program
from fourfold.cli.commands import COMMANDS
from fourfold.cli.console import Console
from fourfold.cli.ending import exit_status

PROGRAM = Program("fourfold", COMMANDS)
_COMPLETE = "_FOURFOLD_COMPLETE"


def main(args: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    console = Console(sys.argv[1:] if args is None else args)

    def work() -> int:
        if args is None:
            _prepare_process()
        if request := os.environ.get(_COMPLETE):
            return shell_complete(PROGRAM, {}, "fourfold", _COMPLETE, request)
        # Click's own main() is not used: it ends with status 1, the gate's "fail", on Ctrl-C or a closed pipe.
        with PROGRAM.make_context("fourfold", list(console.arguments), obj=console) as context:
            return PROGRAM.invoke(context) or 0

    return exit_status(console, work)


def _prepare_process() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Japanese arguments and paths can only be read by an interpreter that starts in UTF-8 mode.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Searching the imported modules for garbage, as they load and again on the way out, is a sixth of a small report.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
