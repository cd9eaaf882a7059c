"""Paths, globs, several files and standard input."""

import gzip
import io
import json
import os
import subprocess
import sys
import tempfile

import pytest
from support.reading import read, refused, saved

from fourfold.engines.database import connect, in_bytes


def test_a_glob_reads_files_in_order_of_name_and_columns_by_name(tmp_path):
    saved(tmp_path, "P;Y\n0,25;0\n", "b.csv")
    saved(tmp_path, "y,p\n1,0.5\n", "a.csv")
    saved(tmp_path, "y,p\n", "c.csv")
    assert read(str(tmp_path / "*.csv")) == ([True, False], [0.5, 0.25])


@pytest.mark.parametrize("name", ["a[1].csv", "a?.csv", "a*.csv", "a\\[1].csv", "{a1,b}.csv"])
def test_an_existing_path_is_never_a_glob(tmp_path, name):
    saved(tmp_path, "y,p\n0,0.25\n", "a1.csv")
    assert read(str(saved(tmp_path, "y,p\n1,0.5\n", name))) == ([True], [0.5])


def test_a_fault_in_a_later_file_names_that_file_and_its_own_line(tmp_path):
    paths = [saved(tmp_path, "y,p\n1,0.5\n\n0,0.1\n", "a.csv"), saved(tmp_path, "y,p\n1,0.5\n0,\n", "b.csv")]
    assert f"line 3 of {paths[1]}" in refused(paths)


def test_files_whose_columns_differ_are_refused(tmp_path):
    paths = [saved(tmp_path, "y,p\n1,0.5\n", "a.csv"), saved(tmp_path, "y,p,site\n1,0.5,x\n", "b.csv")]
    assert "Only one of them has: site" in refused(paths)


def test_a_file_given_twice_is_refused(tmp_path):
    assert "twice" in refused([saved(tmp_path, "y,p\n1,0.5\n"), str(tmp_path / "*.csv")])


@pytest.mark.parametrize(
    ("name", "word"),
    [("none.csv", "no file"), ("*.csv", "pattern"), (".", "folder"), ("x" * 5000, "no file"), ("file:///a.csv", "URL")],
    ids=["absent", "unmatched", "folder", "long", "url"],
)
def test_what_is_not_a_file_is_refused(tmp_path, monkeypatch, name, word):
    monkeypatch.chdir(tmp_path)
    assert word in refused(name)


@pytest.mark.parametrize("content", [b"y,p\n1,0.5\n", gzip.compress(b"y,p\n1,0.5\n", mtime=0), b'{"y":1,"p":0.5}\n'])
def test_standard_input_is_read_in_any_format(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read("-") == ([True], [0.5])


def test_temporary_files_are_removed_after_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"y,p\n1,x\n")))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert "line 2 of standard input" in refused("-")
    assert list(tmp_path.iterdir()) == []


def test_the_connection_installs_and_loads_no_extension():
    with connect() as database:
        settings = "current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
        assert database.first(f"SELECT {settings}") == (False, False)


@pytest.mark.parametrize(
    ("text", "count"), [("1GB", 10**9), ("1.5 GiB", 3 * 2**29), ("500m", 5 * 10**8), (2**30, 2**30)]
)
def test_a_memory_limit_takes_the_usual_units(text, count):
    assert in_bytes(text) == count


def test_folders_and_respelt_ids_do_not_cost_the_memory_of_pandas(tmp_path):
    (tmp_path / "site=Kobe").mkdir()
    saved(tmp_path / "site=Kobe", "id,y,p\n1e+05,1,0.9\n2025-01-01T09:00,0,0.2\n", "rows.csv")
    program = "import sys; from fourfold.cli import main; sys.exit(main() or 'pandas' in sys.modules)"
    arguments = ["report", tmp_path, "--truth", "y", "--prob", "p", "--id", "id", "--id", "site"]
    subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, check=True)


def test_japanese_names_work_in_an_ascii_locale_without_importing_a_frame_library(tmp_path):
    path = saved(tmp_path, "診断;確率\nあり;0,9\nなし;0,2\n", "結果.csv")
    program = (
        "import sys; from fourfold.cli import main; main(); "
        "sys.exit(bool({'pandas', 'polars', 'pyreadstat'} & set(sys.modules)))"
    )
    arguments = ["report", path, "--truth", "診断", "--positive", "あり", "--prob", "確率", "--json"]
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([sys.executable, "-c", program, *arguments], env=env, capture_output=True, check=True)
    assert json.loads(done.stdout)["models"]["確率"]["metrics"]["roc_auc"]["value"] == 1
