"""When the DuckDB engine is chosen, and what it leaves behind."""

import errno
import json
import os
import subprocess
import sys
import tempfile
from unittest import mock

import duckdb
import numpy as np
import pytest
from support.blocks import blocks_of
from support.command import as_json, refused
from support.engines import differences

import fourfold as ff
from fourfold.core.progress import listener

COLUMNS = {"truth": "y", "prob": "p"}


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.parquet"
    duckdb.sql("SELECT (i % 3 = 0)::INT AS y, hash(i) / 2 ** 64 AS p FROM range(60000) t(i)").write_parquet(str(path))
    return path


def listening(listen, data, **options):
    token = listener.set(listen)
    try:
        return ff.evaluate(data, **COLUMNS, **options)
    finally:
        listener.reset(token)


@pytest.mark.parametrize(("limit", "on_disk"), [(None, False), ("1GiB", False), ("2MB", True), (2_000_000, True)])
def test_rows_go_to_disk_when_they_do_not_fit_the_limit(long_file, limit, on_disk):
    steps = []
    result = listening(steps.append, long_file, memory_limit=limit)
    assert ("engines.sorting" in [step.code for step in steps]) == on_disk
    assert differences(result.to_dict(), ff.evaluate(long_file, **COLUMNS).to_dict()) == []


def test_the_engine_is_chosen_from_the_rows_and_not_from_the_first_lines(tmp_path):
    def goes_to_disk(lines, **options):
        (tmp_path / "rows.csv").write_text("y,p,note\n" + "".join(lines))
        steps = []
        listening(steps.append, tmp_path / "rows.csv", memory_limit="1MB", metrics=["roc_auc"], **options)
        return "engines.sorting" in [step.code for step in steps]

    long_lines = [f"{row % 2},0.5,{row % 3}{'x' * 100_000}\n" for row in range(6)]
    assert not goes_to_disk(long_lines)
    assert goes_to_disk(long_lines + ["0,0.5,\n"] * 20_000)


def test_a_column_with_far_too_many_segments_is_refused(long_file):
    with pytest.raises(ff.InputError, match="p:q4"):
        ff.evaluate(long_file, **COLUMNS, by="p")


@pytest.mark.parametrize("limit", ["lots", "-1GB", "0", "1 GB; SET threads = 1", True])
def test_a_limit_that_is_no_size_is_refused_for_arrays_too(limit):
    with pytest.raises(ff.InputError, match="memory_limit"):
        ff.evaluate(truth=[0, 1], score=[0, 1], memory_limit=limit)


def test_the_bootstrap_on_rows_that_fit_is_the_one_from_memory(parquet):
    options = {"truth": "y", "score": "q", "cluster": "patient name", "interval": "bootstrap", "resamples": 50}
    with blocks_of(100):
        found = ff.evaluate(parquet, engine="duckdb", **options)
    assert differences(found.to_dict(), ff.evaluate(parquet, **options).to_dict()) == []


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "u8", np.longdouble])
def test_scores_of_any_type_keep_their_order(dtype):
    truth, score = np.arange(200) % 3 == 0, (np.arange(200) % 7).astype(dtype)
    score = ~score if dtype == "u8" else score
    above, tied = (compare.outer(score[truth], score[~truth]).mean() for compare in (np.greater, np.equal))
    with blocks_of(30):
        result = ff.evaluate(truth=truth, score=score, engine="duckdb")
    assert result.metric("roc_auc").value == pytest.approx(above + tied / 2, abs=1e-14)


def test_many_models_are_compared_as_in_memory():
    random = np.random.default_rng(0)
    options = {"truth": np.arange(60) % 2, "score": {f"m{n}": random.random(60) for n in range(12)}}
    found = ff.compare(**options, engine="duckdb", memory_limit="1MB")
    assert differences(found.to_dict(), ff.compare(**options).to_dict()) == []


@pytest.mark.parametrize("ending", [None, KeyboardInterrupt, MemoryError])
def test_the_temporary_folder_is_removed_however_the_run_ends(long_file, temporary, ending):
    written = []

    def listen(step):
        if step.code == "engines.sorting":
            written.extend(path for path in temporary.rglob("*") if path.is_file())
            if ending:
                raise ending

    if ending:
        with pytest.raises(ending):
            listening(listen, long_file, memory_limit="1MB")
    else:
        listening(listen, long_file, memory_limit="1MB")
    assert written
    assert list(temporary.iterdir()) == []


def test_a_full_disk_is_an_input_error_that_names_the_folder(long_file, temporary):
    with mock.patch("pickle.dump", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
        message = refused("report", long_file, "--truth", "y", "--prob", "p", "--engine", "duckdb")
    assert str(temporary) in "".join(message.split())
    assert "TMPDIR" in message
    assert list(temporary.iterdir()) == []


def test_the_engine_needs_no_pandas(parquet):
    arguments = ["report", str(parquet), "--truth", "y", "--prob", "p", "--cluster", "patient name", "--by", "site"]
    program = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyspark=None)\n"
        "from fourfold.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", program, *arguments, "--json", "--engine", "duckdb"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stderr == ""
    assert differences(json.loads(done.stdout), as_json(*arguments)) == []
