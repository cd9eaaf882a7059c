"""A faulty file is refused with the place of the fault."""

import bz2
import gzip
import io
import json
import lzma
import sys

import pytest
from support.reading import read, refused, saved, workbook

import fourfold as ff
from fourfold.io.unpack import MAX_ROW_BYTES

MAX_LINE = MAX_ROW_BYTES["CSV"]
ABOVE = 'Title\n\nid,y,p\n"two\nlines",1,0.5\n,,\n\nb,0,0.25\n'
"""The next line is line 9."""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("c,1,#N/A\n", ['"p"', "#N/A", "formula"]),
        ("c\0,1,0.5\n", ["null character"]),
        ("c,#N/A,0.5\n", ['"y"', "#N/A"]),
        ("c,1,high\n", ['"p"', '"high"']),
        ("c,1,\n", ['"p"', "missing"]),
        ("c,,\n", ['"y"', "missing"]),
        ("c,2,0.5\n", ['"y"', "more than two labels"]),
        ("id,y,p\n", ['"p"', "numbers"]),
        ("Total,1,0.75\n", ['"Total"']),
        ("合計,1,0.75\n,,\n", ['"合計"']),
        ("c,1", ['before column "p"']),
        ("c,1,0,5\nd,0,0.1\n", ["4 cells", "header has 3"]),
        ('c,1,"0.5', ["quote"]),
        ('"c,1,0.5\nd,0,0.1\n', ["quote"]),
    ],
)
def test_a_fault_is_reported_at_its_true_line(tmp_path, line, words):
    message = refused(saved(tmp_path, ABOVE + line))
    assert [word for word in ["line 9 of", "rows.csv", *words] if word not in message] == []


@pytest.mark.parametrize(
    ("line", "word"), [(b"1,0.5,x,y\n", "4 cells"), (b"1,0.5\n", "2 cells"), (b"1,0.5,\x8e\xbe\n", "cp932")]
)
def test_a_fault_far_down_and_outside_the_asked_columns_is_found(tmp_path, line, word):
    message = refused(saved(tmp_path, b"y,p,note\n" + b"0,0.25,x\n" * 30_000 + line + b"0,0.25,x\n"))
    assert "line 30002" in message
    assert word in message


def test_a_row_of_units_is_refused(tmp_path):
    assert '"(%)" at line 2' in refused(saved(tmp_path, "y,p\n,(%)\n1,50\n0,25\n"), drop_missing=True)


def test_a_row_above_the_header_is_not_skipped_as_a_title(tmp_path):
    assert "line 1" in refused(saved(tmp_path, "1,0.75\ny,p\n1,0.5\n0,0.25\n"))


def test_dropped_rows_are_counted_and_empty_lines_are_not(tmp_path):
    path = saved(tmp_path, ABOVE + "c,1,NA\nd,,\n")
    data = ff.evaluate(path, truth="y", score="p", drop_missing=True).to_dict()["data"]
    assert (data["n"], data["dropped"]) == (2, 2)


def test_a_mistyped_column_lists_the_real_ones_and_not_the_title(tmp_path):
    message = refused(
        saved(tmp_path, "Study, 2024\n\nid;outcome;risk\n1;1;0,5\n2;0;0,1\n"), truth="outcom", score="rsk"
    )
    assert 'Did you mean "outcome"?' in message
    assert message.endswith("id, outcome, risk")


@pytest.mark.parametrize("header", ["y,p,p", "y,P,ｐ"])
def test_two_columns_of_the_asked_name_are_refused(tmp_path, header):
    assert "columns 2, 3" in refused(saved(tmp_path, header + "\n1,0.5,0.25\n"))


def test_the_exact_name_wins_and_other_repeated_names_do_not_matter(tmp_path):
    assert read(saved(tmp_path, "y,P,p,x,x\n1,0.5,0.25,,\n"))[1] == [0.25]


def test_names_that_look_like_sql_are_only_names(tmp_path):
    name = "p\"'); DROP TABLE x; --{0}"
    assert read(saved(tmp_path, f"y\t{name}\n1\t0.5\n"), score=name)[1] == [0.5]
    assert read(saved(tmp_path, '{"y": 1, "' + name.replace('"', '\\"') + '": 0.5}', "a.jsonl"), score=name)[1] == [0.5]


@pytest.mark.parametrize(
    ("name", "content", "word"),
    [
        ("a.csv", b"", "a.csv is empty"),
        ("a.csv", b"\xef\xbb\xbf\n \n", "a.csv is empty"),
        ("a.csv", b"y,p\n", "no rows"),
        ("a.csv", b"Title\ny,p", "no rows"),
        ("a.csv", bytes(range(256)), "not UTF-8"),
        ("a.csv.gz", gzip.compress(b"y,p\n" + b"1,0.5\n" * 100)[:-9], "gzip"),
        ("a.parquet", b"PAR1\x15 and no more", "as Parquet"),
        ("a.xlsx", b"PK\x03\x04 and no more", "as Excel"),
        ("a.xlsx", b"y,p\n1,0.5\n", "as Excel"),
        ("a.json", b'{\n"y": 1, "p": 0.5}', "one object on each line"),
        ("a.json", b"[]", "a.json is empty"),
        ("a.json", b"[[1, 0.5]]", "one object for each row"),
        ("a.json", b'[{"y": 1, "p": 0.5}', "cut off"),
        ("a.csv.xz", lzma.compress(b"y,p\n1,0.5\n")[:-9], "as xz"),
        ("a.csv.bz2", bz2.compress(b"y,p\n1,0.5\n")[:-9], "as bzip2"),
        ("a.csv.zst", b"\x28\xb5\x2f\xfd and no more", "as zstd"),
        ("a.zip", b"PK\x03\x04 and no more", "as zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_empty_or_corrupt_file_is_refused(tmp_path, name, content, word):
    assert word in refused(saved(tmp_path, content, name))


@pytest.mark.parametrize("rows_before", [0, 1000])
def test_a_line_past_the_limit_is_refused(tmp_path, rows_before):
    path = saved(tmp_path, "y,p,note\n" + "1,0.5,\n" * rows_before + "1,0.5," + "x" * MAX_LINE + "\n0,0.1,\n")
    assert f"line {rows_before + 2} of {path} is longer than the limit" in refused(path)


class Endless(io.RawIOBase):
    """A stream whose last row never ends."""

    def __init__(self, start):
        self.start, self.given = start, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        assert self.given < 30_000_000
        buffer[:] = self.start.ljust(len(buffer), b"x")
        self.start, self.given = b"", self.given + len(buffer)
        return len(buffer)


@pytest.mark.parametrize(
    ("start", "words"),
    [(b"y,p\n1,0.5\n0,", "line 3 .* 2,000,000"), (b'{"y": "', "line 1 .* 16,000,000"), (b'[\n{"y": "', "16,000,000")],
)
def test_a_row_without_end_is_refused_while_it_is_copied(monkeypatch, start, words):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless(start))))
    with pytest.raises(ff.InputError, match=words):
        read("-")


def test_a_compressed_json_array_may_be_one_long_line(tmp_path):
    text = json.dumps([{"y": 1, "p": 0.5, "note": "x" * 10**6}] * 18)
    assert read(saved(tmp_path, gzip.compress(text.encode(), 1), "rows.json.gz"))[1] == [0.5] * 18


@pytest.mark.parametrize("depth", [101, 600, 100_000])
def test_json_that_is_nested_past_the_limit_is_refused(tmp_path, depth):
    def nested(depth):
        return saved(tmp_path, '{"y": 1, "p": 0.5, "x": ' + '{"a":' * depth + "1" + "}" * depth + "}", "rows.jsonl")

    assert "more than 100 deep" in refused(nested(depth))
    assert read(nested(100)) == ([True], [0.5])


@pytest.mark.parametrize("above", [["# note"], [], ["key", "value"]])
@pytest.mark.parametrize("as_workbook", [False, True])
def test_a_header_past_line_200_names_that_limit(tmp_path, above, as_workbook):
    def table(lines_above):
        lines = [*[above] * lines_above, ["y", "p"], ["1", "0.5"]]
        return workbook(tmp_path, Data=lines) if as_workbook else saved(tmp_path, "\n".join(map(",".join, lines)))

    assert "first 200 lines" in refused(table(200))
    assert read(table(199)) == ([True], [0.5])


def test_a_long_line_within_the_limit_is_read(tmp_path):
    assert read(saved(tmp_path, "y,p,note\n1,0.5," + "x" * (MAX_LINE - 100) + "\n"))[1] == [0.5]


@pytest.mark.parametrize(
    ("option", "word"),
    [
        ({"sheet": "Data"}, "only to workbooks"),
        ({"encoding": "klingon"}, "not a known"),
        ({"encoding": "zlib"}, "not a known"),
        ({"encoding": "ascii"}, "is not ascii"),
        ({"memory_limit": "lots"}, "500MB"),
    ],
)
def test_an_option_that_does_not_fit_the_file_is_refused(tmp_path, option, word):
    assert word in refused(saved(tmp_path, "y,p,é\n1,0.5,\n"), **option)
