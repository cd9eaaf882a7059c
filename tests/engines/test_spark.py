"""What is particular to Spark: its workers, its failures, its types, and the user's session."""

import contextlib
import json
import os
import pickle
import subprocess
from unittest import mock

import pytest
from support.command import FOURFOLD, as_json
from support.engines import differences, require_spark

import fourfold as ff
from fourfold.data.roles import Field, Request
from fourfold.io.access import Access
from fourfold.io.load import load
from fourfold.wording import Message

pytestmark = pytest.mark.spark

AUC = {"truth": "y", "score": "q", "metrics": ["roc_auc"]}


def test_the_workers_python_cannot_import_fourfold_by_itself(spark, bare_python, tmp_path):
    assert spark.sparkContext.pythonExec == str(bare_python)
    env = os.environ | {"PYTHONPATH": ""}
    done = subprocess.run([bare_python, "-c", "import fourfold"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "No module named 'fourfold'" in done.stderr


def test_workers_can_put_messages_into_words(spark, frame):
    with load(frame, Request((Field("y", "truth"), Field("q", "score"))), ["y", "q"], Access()) as loaded:
        words = loaded.dataset.scan(lambda _: str(Message("engines.frame")))
    assert set(words) == {"the Spark DataFrame"}


def test_tasks_that_fail_once_change_nothing(spark, frame, tmp_path):
    from pyspark import TaskContext

    from fourfold.engines.spark import cluster

    def failing_once(name):
        def attempt(*arguments):
            from fourfold.engines.spark import cluster as on_worker

            task = TaskContext.get()
            for result in getattr(on_worker, name)(*arguments):
                yield result
                if task.partitionId() == 1 and task.attemptNumber() == 0:
                    (tmp_path / name).touch()
                    raise RuntimeError("lost")

        return attempt

    options = {**AUC, "sample_weight": "w"}
    steps = {name: failing_once(name) for name in ("_send", "_task")}
    with mock.patch.multiple(cluster, **steps):
        retried = ff.evaluate(frame, **options).to_dict()
    assert {path.name for path in tmp_path.iterdir()} == set(steps)
    assert retried == ff.evaluate(frame, **options).to_dict()


def _lose_the_caches(spark, kept):
    for number, cached in spark.sparkContext._jsc.getPersistentRDDs().items():
        if number not in kept:
            cached.unpersist(True)


def test_partitions_are_the_same_after_the_caches_are_lost(spark, frame):
    kept = set(spark.sparkContext._jsc.getPersistentRDDs())
    fields = (Field("y", "truth"), Field("extremes", "score"), Field("w", "sample_weight"))
    with load(frame, Request(fields), [field.name for field in fields], Access()) as loaded:
        ranking = loaded.dataset.rank(0)
        before = ranking.scan(lambda number, rows: (number, rows.weight.tolist()))
        _lose_the_caches(spark, kept)
        assert ranking.scan(lambda number, rows: (number, rows.weight.tolist())) == before
    assert [number for number, _ in before] == [0, 1, 2, 3]


def test_a_frame_that_changes_when_it_is_read_again_is_refused(spark):
    kept = set(spark.sparkContext._jsc.getPersistentRDDs())
    changing = spark.range(0, 50, 1, 2).selectExpr("id % 2 AS y", "double(reflect('java.lang.Math', 'random')) AS s")
    request = Request((Field("y", "truth"), Field("s", "score")))
    with pytest.raises(ff.InputError, match="checkpoint"), load(changing, request, ["y", "s"], Access()) as loaded:
        _lose_the_caches(spark, kept)
        loaded.dataset.scan(len)


def test_what_reaches_the_driver_does_not_grow_with_the_rows(cluster):
    from pyspark import RDD

    collect, received = RDD.collect, []

    def measured(blocks):
        results = collect(blocks)
        received.append(len(pickle.dumps(results)))
        return results

    rows = cluster.range(0, 400_000, 1, 2).selectExpr("id % 3 = 0 AS y", "rand(1) AS s", "id DIV 2 AS pair")
    with mock.patch.object(RDD, "collect", measured):
        result = ff.evaluate(rows, truth="y", score="s", cluster="pair", metrics=["roc_auc"])
    assert result.to_dict()["data"]["n"] == 400_000
    assert 0 < sum(received) < 100_000


@pytest.mark.parametrize("score", ["q", "gappy"], ids=["success", "refusal"])
def test_the_session_is_left_as_it_was_found(spark, frame, score):
    def state():
        context = spark.sparkContext
        return spark.conf.getAll, context.getConf().getAll(), set(context._jsc.getPersistentRDDs()), frame.is_cached

    before = state()
    with contextlib.suppress(ff.InputError):
        ff.evaluate(frame, **AUC | {"score": score})
    assert state() == before


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ("'high'", 'must hold numbers, but has text in 2 rows, first "high" at position 0'),
        ("array(0.5)", "Name one of them: s[0], s[1]"),
        ("IF(id = 0, 0.1, 0.100000000000000000001)", "tell apart"),
        ("double(raise_error('no such day'))", "no such day"),
    ],
)
def test_a_column_that_cannot_be_a_score_is_refused_with_the_cause(spark, column, words):
    with pytest.raises(ff.InputError) as error:
        ff.evaluate(spark.range(0, 2, 1, 1).selectExpr("id AS y", f"{column} AS s"), truth="y", score="s")
    assert words in str(error.value)
    assert len(str(error.value)) < 700


@pytest.mark.parametrize(
    ("options", "words"),
    [({"engine": "duckdb"}, "evaluated on Spark"), ({"score": [0.5]}, "withColumn"), ({"score": "qq"}, "no column")],
)
def test_options_that_do_not_suit_a_frame_are_refused(spark, frame, options, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate(frame, **AUC | options)


def test_a_frame_without_rows_is_refused(spark, frame):
    with pytest.raises(ff.InputError, match="no rows"):
        ff.evaluate(frame.limit(0), **AUC)


def test_an_address_is_read_by_spark_itself(spark, parquet):
    found = ff.evaluate(parquet.as_uri(), engine="spark", **AUC)
    assert differences(found.to_dict(), ff.evaluate(parquet, **AUC).to_dict()) == []


def test_the_command_starts_its_own_spark_quietly_and_leaves_nothing(parquet, tmp_path):
    require_spark()
    arguments = ["report", str(parquet), "--truth", "y", "--score", "q", "--metrics", "roc_auc"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    command = [*FOURFOLD, *arguments, "--json", "--engine", "spark"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert differences(json.loads(done.stdout), as_json(*arguments)) == []
    assert list(tmp_path.iterdir()) == []


def test_partitions_are_numbered_without_gaps_when_partitions_are_empty(spark):
    three = spark.range(0, 3, 1, 1).selectExpr("id % 2 AS y", "id AS s")
    request = Request((Field("y", "truth"), Field("s", "score")))
    with (
        mock.patch("fourfold.engines.spark.cluster.Cluster.partitions", return_value=5),
        load(three, request, ["y", "s"], Access()) as loaded,
    ):
        partitions = loaded.dataset.rank(0).scan(lambda number, rows: (number, rows.predictions[0].tolist()))
    assert [number for number, _ in partitions] == list(range(len(partitions)))
    assert [score for _, scores in partitions for score in scores] == [2, 1, 0]
