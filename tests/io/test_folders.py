"""Tables made of parts, and columns that come from the names of folders."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.reading import read, refused, saved

import fourfold as ff
from fourfold.data.roles import Field, Request
from fourfold.io.access import Access
from fourfold.io.load import load


def part(path, *scores, kind=np.float64):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        path.write_text("y,p\n" + "".join(f"1,{score}\n" for score in scores))
    elif path.suffix == ".json":
        path.write_text("".join(f'{{"y": 1, "p": {score}}}\n' for score in scores))
    else:
        pq.write_table(pa.table({"y": [1] * len(scores), "p": np.array(scores, kind)}), path)
    return path


@pytest.fixture
def runs(tmp_path):
    part(tmp_path / "a.parquet", 1)
    part(tmp_path / "b.parquet" / "part-0.parquet", 2)
    part(tmp_path / "b.parquet" / "part-1.parquet", 3, 4)
    part(tmp_path / "b.parquet" / "_temporary" / "0" / "part-1.parquet", 9)
    for name in ("_SUCCESS", ".part-0.parquet.crc", "_committed_7"):
        saved(tmp_path / "b.parquet", "not data", name)
    return tmp_path


@pytest.mark.parametrize(
    ("given", "scores"),
    [
        ("b.parquet", [2, 3, 4]),
        ("b.parquet/*", [2, 3, 4]),
        ("*.parquet", [1, 2, 3, 4]),
        ("**/*.parquet", [1, 2, 3, 4]),
        (".", [1, 2, 3, 4]),
    ],
)
def test_a_folder_of_parts_is_one_table_however_it_is_named(runs, given, scores):
    assert read(str(runs / given))[1] == scores


def test_a_pattern_that_the_shell_has_expanded_leaves_out_the_same_files(runs):
    assert read(sorted((runs / "b.parquet").glob("[!.]*")))[1] == [2, 3, 4]


def test_a_pattern_keeps_files_with_an_underscore_and_passes_over_other_folders(tmp_path):
    for name, score in (("_a.csv", 1), ("b.csv", 2), ("old/c.csv", 3)):
        part(tmp_path / name, score)
    assert read(str(tmp_path / "*"))[1] == [1, 2]


@pytest.mark.parametrize(("given", "rows"), [("*.parquet", (1, 3)), ("b.parquet/*", ()), (".", ())])
def test_stacked_files_are_counted_apart_and_the_parts_of_a_folder_together(runs, given, rows):
    with load(str(runs / given), Request((Field("y", "truth"), Field("p", "score"))), ["y", "p"], Access()) as loaded:
        assert loaded.file_rows == rows


def test_a_folder_with_files_of_several_kinds_is_not_a_table(tmp_path):
    part(tmp_path / "rows.csv", 1)
    part(tmp_path / "rows.parquet", 1)
    assert "several kinds (.csv, .parquet)" in refused(tmp_path)


@pytest.mark.parametrize("given", ["table", "table/site=a", "table/*/*.parquet", "t*"])
def test_a_delta_table_is_refused_with_the_way_out(tmp_path, given):
    for name in ("part-old.parquet", "part-new.parquet"):
        part(tmp_path / "table" / "site=a" / name, 1)
    part(tmp_path / "table" / "_delta_log" / "0.json", 1)
    assert 'spark.read.format("delta")' in refused(str(tmp_path / given))


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".json"])
def test_folders_add_columns_but_a_column_of_the_file_wins(tmp_path, suffix):
    for site, scores in (("Kobe%2FEast", [0.1]), ("Nara", [0.2, 0.3]), ("__HIVE_DEFAULT_PARTITION__", [0.4] * 3)):
        part(tmp_path / "p=0.5" / f"site={site}" / f"part-0{suffix}", *scores)
    result = ff.evaluate(tmp_path, truth="y", prob="p", by="site").to_dict()
    sizes = {name: segment["data"]["n"] for name, segment in result["segments"]["site"].items()}
    assert sizes == {"Kobe/East": 1, "Nara": 2, "(missing)": 3}
    assert result["models"]["p"]["confusion"]["tp"] == 0


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".json"])
def test_a_file_gives_its_rows_even_if_only_its_folders_are_asked_for(tmp_path, suffix):
    part(tmp_path / "truth=1" / "risk=0.5" / f"part-0{suffix}", 0.1, 0.2)
    assert read(tmp_path, truth="truth", score="risk") == ([True, True], [0.5, 0.5])


def test_an_empty_part_is_passed_over(tmp_path):
    part(tmp_path / "part-0.csv", 1)
    saved(tmp_path, "", "part-1.csv")
    assert read(tmp_path)[1] == [1]


def test_a_float32_score_stays_equal_to_a_threshold_when_stacked_on_float64(tmp_path):
    for kind in (np.float32, np.float64):
        part(tmp_path / f"{kind.__name__}.parquet", 0.7, 0.1, 1e-7, 3, kind=kind)
    assert read(tmp_path)[1] == [0.7, 0.1, 1e-7, 3] * 2


@pytest.mark.parametrize("name", ["_temporary/b.csv", "_metadata/b.csv", "_committed_loans.csv"])
def test_a_named_file_is_read_whatever_its_folder_is_called(tmp_path, name):
    assert read([part(tmp_path / "a.csv", 1), part(tmp_path / name, 2)])[1] == [1, 2]


def test_an_unfinished_part_is_refused_beside_finished_ones_and_read_alone(runs):
    assert "temporary folder of Spark" in refused(sorted(runs.glob("b.parquet/**/*.parquet")))
    assert read(sorted(runs.glob("b.parquet/_temporary/0/*")))[1] == [9]
