"""Run the command: in this process, in a process of its own, or on a terminal."""

import io
import json
import os
import pty
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import NamedTuple

from fourfold.cli import main

FOURFOLD = [sys.executable, "-m", "fourfold"]


class Run(NamedTuple):
    status: int
    out: str
    err: str


def run(*args):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(arg) for arg in args])
    return Run(status, out.getvalue(), err.getvalue())


def printed(*args):
    done = run(*args)
    assert (done.status, done.err) == (0, "")
    return done.out


def as_json(*args):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(printed(*args, "--json"), parse_constant=refuse)


def refused(*args):
    done = run(*args)
    assert (done.status, done.out) == (2, ""), done.err
    assert "Traceback" not in done.err
    return done.err


def on_terminal(*args, typed="", **variables):
    """The exit status, and all that the terminal was sent."""
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen([*FOURFOLD, *args], stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal as an error
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode()
