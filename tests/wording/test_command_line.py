import shlex
from types import SimpleNamespace

from fourfold import wording

WORDS = ["--truth", "診断", "@3", "age>=65", "$(date)", 'a "b"', "x”;y"]


def test_a_shell_gets_the_words_back():
    assert shlex.split(wording.command_line(WORDS)) == WORDS


def test_powershell_finds_nothing_to_expand(monkeypatch):
    monkeypatch.setattr(wording, "os", SimpleNamespace(name="nt"))
    assert wording.command_line(WORDS) == '--truth 診断 "@3" "age>=65" "`$(date)" "a ""b""" "x`”;y"'
