import queue
import sys
from types import SimpleNamespace

import pytest

from fourfold.cli import console
from fourfold.core.progress import announce, listener


@pytest.fixture
def terminal(monkeypatch):
    """Makes a console whose standard error is a terminal, and gives it with what is written there."""

    def make(patience, *arguments):
        written = queue.Queue()
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(console, "PATIENCE", patience)
        monkeypatch.setattr(sys, "stderr", SimpleNamespace(isatty=lambda: True, write=written.put, flush=lambda: None))
        return console.Console(arguments), written

    return make


def test_long_work_shows_its_step_and_then_clears_the_line(terminal):
    screen, written = terminal(0, "--lang", "ja")
    with screen.progress():
        announce("cli.writing", path="a\nb.html")
        frames = (written.get(timeout=30) for _ in range(50))
        assert any(frame.endswith(r"a\nb.html を書き出しています") for frame in frames)
    assert written.queue[-1] == "\r\x1b[K"
    assert listener.get() is None


def test_short_work_shows_nothing(terminal):
    screen, written = terminal(3600)
    with screen.progress():
        announce("cli.working")
    assert written.empty()
