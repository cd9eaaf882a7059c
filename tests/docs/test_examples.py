"""Every example in the manual runs, in a folder that holds a copy of examples/.

`sh` and `python` blocks must succeed. `pycon` blocks are doctests. In a `console` block, each `$` command must print
the lines below it, where `...` stands for anything. Set-up commands and illustrations use other kinds of block.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"env": os.environ | {"PATH": path}, "stdin": subprocess.DEVNULL, "capture_output": True}
    return subprocess.run(["bash", "-c", script], encoding="utf-8", **options)


@pytest.mark.filterwarnings("ignore::fourfold.UndefinedMetricWarning")
@pages
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
        if kind == "python":
            exec(code, names)
        elif kind == "pycon":
            test = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        elif kind == "sh":
            done = shell(f"set -e\n{code}")
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        elif kind == "console":
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                done = shell(command)
                printed = done.stdout + done.stderr
                assert doctest.OutputChecker().check_output(shown, printed, FLAGS), f"{command}\n{printed}"


@pages
def test_links_lead_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
