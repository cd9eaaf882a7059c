"""Frames and series of pandas, Polars and Arrow."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.reading import read, refused, rows

import fourfold as ff

FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas-object": lambda data: pd.DataFrame(data, dtype=object),
    "pandas-nullable": lambda data: pd.DataFrame({name: pd.array(values) for name, values in data.items()}),
    "pandas-arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas-categorical": lambda data: pd.DataFrame({name: pd.Categorical(values) for name, values in data.items()}),
    "polars": pl.DataFrame,
    "polars-lazy": pl.LazyFrame,
    "polars-categorical": lambda data: pl.DataFrame(data).with_columns(pl.col(pl.String).cast(pl.Categorical)),
    "arrow": pa.table,
    "arrow-batch": pa.record_batch,
    "arrow-chunked": lambda data: pa.concat_tables([pa.table(data).slice(0, 1), pa.table(data).slice(1)]),
    "arrow-dictionary": lambda data: pa.table({name: pa.array(v).dictionary_encode() for name, v in data.items()}),
}


@pytest.mark.parametrize("labels", [(1, 0), (True, False), ("sick", "well"), (1.0, 0.0)])
@pytest.mark.parametrize("kind", FRAMES)
def test_every_frame_gives_the_same_rows_and_missing_values(kind, labels):
    yes, no = labels
    frame = FRAMES[kind]({"y": [no, None, yes, yes], "p": [0.25, 0.1, None, 0.5]})
    assert read(frame, pos_label=yes, drop_missing=True) == ([False, True], [0.25, 0.5])
    assert "position 1" in refused(frame, pos_label=yes)


@pytest.mark.parametrize("kind", [kind for kind in FRAMES if kind != "pandas"])
def test_integers_beyond_doubles_stay_exact_beside_a_missing_value(kind):
    frame = FRAMES[kind]({"y": [1, 0, 1], "p": [2**53 + 1, 2**53, None]})
    assert read(frame, drop_missing=True)[1] == [2**53 + 1, 2**53]


@pytest.mark.parametrize(
    "scores", [pd.array([0.7, None], "Float32"), pl.Series([0.7, None], dtype=pl.Float32), pa.array([0.7, None], "f4")]
)
def test_float32_stays_float32(scores):
    assert rows({"y": [1, 0], "p": scores}, drop_missing=True).predictions[0].dtype == np.float32


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return np.array([[3], [1], [2]])


@pytest.mark.parametrize(
    "make",
    [
        pd.Index,
        pd.array,
        pd.DataFrame,
        pl.DataFrame,
        pa.array,
        lambda values: pa.table({"p": values}),
        lambda values: pl.Series(values, dtype=pl.Int128),
        lambda values: pl.Series(list(map(Decimal, values))),
        lambda values: pd.Series(pd.arrays.SparseArray(values)),
        lambda _: Tensor(),
    ],
)
def test_plain_functions_take_any_single_column(make):
    assert ff.roc_auc([1, 1, 0], make([3, 1, 2])) == 0.5


@pytest.mark.parametrize("gap", [pd.NA, pd.NaT])
def test_the_missing_values_of_pandas_are_missing_in_a_list_too(gap):
    assert read({"y": [1, gap, 0], "p": [0.5, 0.1, gap]}, drop_missing=True) == ([True], [0.5])


def test_many_text_labels_make_segments():
    sites = [f"site {number:02}" for number in range(12)]
    frame = pl.DataFrame({"y": [1, 0] * 12, "p": range(24), "site": sorted(sites * 2)})
    assert list(ff.evaluate(frame, truth="y", score="p", by="site").to_dict()["segments"]["site"]) == sites


def test_columns_may_have_any_names():
    assert read(pd.DataFrame([[0.5, 1]]), truth=1, score=0) == ([True], [0.5])
    assert read(pd.DataFrame({("a", "y"): [1], ("a", "p"): [0.5]}), truth=("a", "y"), score=("a", "p"))[1] == [0.5]
    assert read(pl.LazyFrame({"y": [1], "^.*$": [0.5], "*": [7]}), score="^.*$")[1] == [0.5]
    assert read(np.array([(1, 0.5)], [("y", int), ("p", float)]))[1] == [0.5]


def test_a_repeated_name_matters_only_if_it_is_asked_for():
    names = ["y", "p", "x", "x"]
    for frame in (pd.DataFrame([[1, 0.5, 2, 3]], columns=names), pa.table([[1], [0.5], [2], [3]], names=names)):
        assert read(frame)[1] == [0.5]
        assert "more than one" in refused(frame, score="x")


def test_names_and_values_may_be_mixed_if_their_indexes_agree():
    frame = pd.DataFrame({"y": [1, 0]}, index=[7, 3])
    assert read(frame, score=np.array([0.5, 0.25])) == ([True, False], [0.5, 0.25])
    assert "indexes" in refused(frame, score=pd.Series([0.5, 0.25], index=[3, 7]))


@pytest.mark.parametrize(
    ("data", "options", "word"),
    [
        (pd.DataFrame({"y": [1], "prob": [0.5]}), {}, "The columns are: y, prob"),
        ({"y": [1], "p": [0.5]}, {"encoding": "cp932"}, "only to text files"),
        ({"y": [1], "p": [0.5]}, {"sheet": "Data"}, "only to workbooks"),
        (np.zeros((2, 2)), {}, "not ndarray"),
        (pl.DataFrame({"y": [[1], [0]], "p": [0.5, 0.25]}), {}, "one label for each row"),
        (pl.DataFrame({"y": [1], "p": ["high"]}), {}, "must hold numbers"),
        (pd.DataFrame({"y": [1], "p": pd.to_timedelta(["1s"])}), {}, "must hold numbers"),
        ({"y": [1], "p": pl.DataFrame({"a": [0.5], "b": [0.5]})}, {}, "shape"),
    ],
)
def test_what_cannot_be_columns_is_refused(data, options, word):
    assert word in refused(data, **options)


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "frame"])
def test_a_key_with_a_dot_is_reached_by_the_name_that_the_refusal_lists(tmp_path, kind):
    data = pl.DataFrame({"y": [1, 0], "scores": [{"gpt-4.1": 0.9, "b": 0.1}, {"gpt-4.1": 0.2, "b": 0.3}]})
    if kind != "frame":
        (data.write_ndjson if kind == "jsonl" else data.write_parquet)(tmp_path / f"rows.{kind}")
        data = tmp_path / f"rows.{kind}"
    with pytest.raises(ff.InputError, match=r'has: scores\["gpt-4\.1"\], scores\.b'):
        ff.evaluate(data, truth="y", prob="scores.gpt-4.1")
    assert ff.evaluate(data, truth="y", prob='scores["gpt-4.1"]').metric("brier").value == pytest.approx(0.025)
