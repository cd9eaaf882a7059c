import codecs
import csv
import io
import math

import pytest

from fourfold.render.plain import csv_bytes


def read(rows):
    return list(csv.DictReader(io.StringIO(csv_bytes(rows).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1+1"])
def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe(name):
    assert read([{"model": name}]) == [{"model": "'" + name}]


@pytest.mark.parametrize("name", ["a=b", "-1", 'say "x", twice\nand more', "感度"])
def test_other_text_is_unchanged(name):
    assert read([{"model": name}]) == [{"model": name}]


def test_numbers_stay_unrounded_numbers_and_missing_ones_are_empty():
    content = csv_bytes([{"value": -1 / 3, "low": None, "high": math.nan}])
    assert content.splitlines()[1] == b'-0.3333333333333333,"",""'


def test_a_semicolon_in_a_name_is_inside_quotes():
    assert csv_bytes([{"model": "a;=1"}]).splitlines()[1] == b'"a;=1"'


def test_the_file_starts_with_the_mark_that_excel_needs_for_utf8():
    assert csv_bytes([{"model": "感度"}]).startswith(codecs.BOM_UTF8)
