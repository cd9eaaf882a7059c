"""Nested columns of a Spark DataFrame, and Parquet that Spark itself reads."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fourfold as ff
from fourfold.data.roles import Field
from fourfold.engines.database import connect
from fourfold.io.opening import FileOptions, Files

pytestmark = pytest.mark.spark


def test_a_name_reaches_into_structs_maps_and_vectors(spark):
    from pyspark.ml.linalg import Vectors

    from fourfold.engines.spark.columns import named_columns

    rows = [((1,), {"a": [0.5]}, Vectors.dense(0.25, 0.75)), ((0,), {}, Vectors.sparse(2, {0: 1.0}))]
    frame = spark.createDataFrame(rows, ["judge", "more", "probability"])
    found = named_columns(frame, ["judge._1", "more.a[0]", "probability[1]", "@3[2]"]).collect()
    assert list(map(tuple, found)) == [(1, 0.5, 0.75, None), (0, None, 0, None)]
    with pytest.raises(ff.InputError, match=r"probability\[0\], probability\[1\]"):
        named_columns(frame, ["probability"])


def test_a_column_of_the_file_wins_over_a_folder_and_delta_is_refused(spark, tmp_path):
    from fourfold.engines.spark.columns import read_parquet

    folder = tmp_path / "p=0.5" / "site=A+B %2F C"
    folder.mkdir(parents=True)
    pq.write_table(pa.table({"p": [0.25]}), folder / "part-0.parquet")
    assert read_parquet(spark, [tmp_path.as_uri()]).first().asDict() == {"p": 0.25, "site": "A+B / C"}
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ff.InputError, match="Delta"):
        read_parquet(spark, [tmp_path.as_uri()])


def test_laboratory_results_reach_the_workers_as_text_and_become_numbers_there(spark, tmp_path):
    from fourfold.engines.spark.staging import from_file
    from fourfold.engines.spark.workers import column_of

    (tmp_path / "lab.csv").write_text("y,crp\n0,0.3未満\n0,0.3\n1,>5\n1,NA\n", encoding="utf-8")
    score = Field("crp", "score")
    with connect() as database, Files(database, tmp_path / "lab.csv", FileOptions()).table([score], ["crp"]) as table:
        column = column_of(score, pa.array([row[0] for row in from_file(spark, table).collect()]))
    np.testing.assert_array_equal(column.values, [np.nextafter(0.3, 0), 0.3, np.nextafter(5, 6), np.nan])
    assert list(map(str, column.limits)) == ["<0.3", ">5"]


def test_a_word_for_a_missing_value_lets_text_be_read_as_numbers(spark):
    rows = spark.createDataFrame([(1, "0.9"), (0, "0.2"), (1, "pending")], "y int, p string")
    found = ff.evaluate(rows, truth="y", prob="p", missing="pending", drop_missing=True, metrics=["brier"])
    assert (found.to_dict()["data"]["dropped"], found.metric("brier").value) == (1, pytest.approx(0.025))


def test_a_declared_order_that_spark_would_lose_is_refused(spark):
    import pandas as pd

    grades = pd.DataFrame({"id": [1, 2], "grade": pd.Categorical([1, 2], [2, 1], ordered=True)})
    rows = spark.createDataFrame([(1, 1), (2, 0)], "id int, y int")
    with pytest.raises(ff.InputError, match="Give it as order"):
        ff.evaluate(rows, join={"grades": grades}, id="id", truth="y", score="grade")
