"""Numbers keep their value and type, and text that could mean two numbers is refused."""

import math

import duckdb
import numpy as np
import pytest
from support.reading import read, refused, rows, saved


def scores(folder, *cells, delimiter=","):
    return saved(folder, f"y{delimiter}p\n" + "".join(f'1{delimiter}"{cell}"\n' for cell in cells))


def parquet(folder, kind, *values, name="rows.parquet"):
    query = "SELECT 1 AS y, unnest(?::VARCHAR[])::" + kind + " AS p"
    with duckdb.connect() as connection:
        connection.sql(query, params=[list(values)]).write_parquet(str(folder / name))
    return folder / name


@pytest.mark.parametrize("mark", ".,")
def test_text_becomes_the_nearest_double(tmp_path, mark):
    random = np.random.default_rng(0)
    texts = [f"{value:.25e}" for value in random.random(2000) * 10.0 ** random.integers(-320, 15, 2000)]
    texts += ["0.1000000000000000124900090270330110597658", "2.2250738585072011e-308", "4.9e-324"]
    assert read(scores(tmp_path, *(text.replace(".", mark) for text in texts)))[1] == list(map(float, texts))


def test_a_fraction_after_many_whole_numbers_is_not_rounded(tmp_path):
    assert read(scores(tmp_path, *[0, 1] * 15_000, 0.4))[1][-1] == 0.4


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([2**53, 2**53 + 1, -3], [2**53, 2**53 + 1, -3]),
        ([2**64 - 1, f"{2**64 - 2}.0"], [2**64 - 1, 2**64 - 2]),
        (["1e300", 2**53, "0.5"], [1e300, 2**53, 0.5]),
        (["-Inf", "+infinity", "−2"], [-math.inf, math.inf, -2]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "7"], [1.234, 7]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1 234,5", "1'234'567"], [1234.5, 1234567]),
        (["7%", "8,5 %", "0,25"], [0.07, 0.085, 0.25]),
    ],
)
def test_numbers_with_one_meaning_are_read(tmp_path, cells, values):
    assert read(scores(tmp_path, *cells))[1] == values


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [(["7", "1,234"], ","), (["0.5", "1,234"], ","), (["0,5", "1.234"], "\t"), (["7", "1.234"], ";")],
)
def test_a_mark_that_could_separate_thousands_is_never_guessed(tmp_path, cells, delimiter):
    message = refused(scores(tmp_path, *cells, delimiter=delimiter))
    assert f"{cells[1]} at line 3" in message
    assert "thousands" in message


@pytest.mark.parametrize("cell", ["1_0", "0x10", "1e999", "1.2.3", "12,34,56", "~0.01", "$5", "N/A", "-", "½", "10²"])
def test_text_that_is_not_a_number_is_refused_even_with_drop_missing(tmp_path, cell):
    message = refused(scores(tmp_path, 0.5, cell), drop_missing=True)
    assert cell in message
    assert "line 3" in message


def test_a_bare_85_among_percentages_is_refused(tmp_path):
    assert "85 at line 3" in refused(scores(tmp_path, "90%", "85"))


@pytest.mark.parametrize("other", ["0.5", "0,5", 2**53 + 1])
def test_empty_cells_na_and_nan_are_missing(tmp_path, other):
    assert "missing value in 4 rows, first at line 3" in refused(scores(tmp_path, other, "", "NA", "NaN", "na"))


def test_large_integers_beside_fractions_are_refused_if_they_would_merge(tmp_path):
    assert "tell apart" in refused(scores(tmp_path, 2**53, 2**53 + 1, 0.5))


@pytest.mark.parametrize(
    ("kind", "texts", "expected"),
    [
        ("FLOAT", ["0.7", "0.1"], np.float32([0.7, 0.1])),
        ("BIGINT", [str(2**53), str(2**53 + 1)], np.int64([2**53, 2**53 + 1])),
        ("DECIMAL(9,3)", ["0.7", "1.234"], np.float64([0.7, 1.234])),
        ("DECIMAL(38,30)", ["0.7", "0.123456789012345678901"], np.float64([0.7, 0.123456789012345678901])),
        ("DECIMAL(20,0)", [str(2**53), str(2**53 + 1)], np.int64([2**53, 2**53 + 1])),
        ("VARCHAR", ["0.7", "35%"], np.float64([0.7, 0.35])),
    ],
)
def test_parquet_scores_keep_their_type(tmp_path, kind, texts, expected):
    np.testing.assert_array_equal(rows(parquet(tmp_path, kind, *texts)).predictions[0], expected, strict=True)


def test_decimals_that_doubles_would_merge_are_refused(tmp_path):
    assert "tell apart" in refused(parquet(tmp_path, "DECIMAL(38,30)", "0.5", "0.50000000000000000001"))


def test_the_first_file_does_not_force_its_type_on_the_next(tmp_path):
    paths = [parquet(tmp_path, "INTEGER", "1", name="a.parquet"), parquet(tmp_path, "DOUBLE", "0.4", name="b.parquet")]
    assert read(paths)[1] == [1, 0.4]
