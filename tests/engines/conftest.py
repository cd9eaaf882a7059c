"""Engines with tiny blocks. Spark is a cluster of separate processes whose Python has neither fourfold nor DuckDB."""

import os
import sys
from pathlib import Path
from unittest import mock

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from support.blocks import blocks_of
from support.engines import PIECE, awkward_table, require_spark

from fourfold.io.paths import is_paths


@pytest.fixture(scope="session")
def table():
    return awkward_table()


@pytest.fixture(scope="session")
def parquet(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("engines") / "awkward.parquet"
    pq.write_table(table, path, row_group_size=170)
    return path


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    for package in Path(np.__file__).parents[1].iterdir():
        if "fourfold" not in package.name and "duckdb" not in package.name:
            (folder / package.name).symlink_to(package)
    script = tmp_path_factory.mktemp("bin") / "python"
    script.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH:{folder}" exec "{sys.executable}" -S "$@"\n')
    script.chmod(0o755)
    return script


@pytest.fixture(scope="session")
def cluster(bare_python, tmp_path_factory):
    require_spark()
    import pyspark
    from pyspark.sql import SparkSession

    # Workers write beneath Spark's home, which is not ours to write in.
    home = tmp_path_factory.mktemp("spark")
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    variables = {"SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": bare_python, "PYTHONPATH": ""}
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.sql.shuffle.partitions": 2}
    settings |= {"spark.local.dir": home, "spark.sql.warehouse.dir": home, "spark.locality.wait": 0}
    # On so few rows, planning each stage anew and compiling take far longer than the queries.
    settings |= {"spark.sql.adaptive.enabled": False, "spark.sql.codegen.wholeStage": False}
    variables["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    with mock.patch.dict(os.environ, {name: str(value) for name, value in variables.items()}):
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture
def spark(cluster):
    with mock.patch("fourfold.engines.spark.cluster.PARTITION_ROWS", PIECE):
        yield cluster


@pytest.fixture(scope="session")
def frame(cluster, table):
    """The table in order, with an empty partition at the start and one in the middle."""
    from pyspark.sql.functions import lit

    first, second = cluster.createDataFrame(table[:500]), cluster.createDataFrame(table[500:])
    nulls = [lit(None).cast(field.dataType) for field in first.schema]
    empty = cluster.range(0, 1, 1, 1).where("id < 0").select(nulls).toDF(*first.columns)
    return empty.union(first).union(empty).union(second).localCheckpoint()


@pytest.fixture(params=["duckdb", pytest.param("spark", marks=pytest.mark.spark)])
def engine(request):
    """The engine's name. Memory is too small for the bootstrap's rows, or for a large segment."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


def pytest_collection_modifyitems(items):
    """Spark and the disk share their dataset, and Spark is slow. So a test or case may be marked as `disk_only`."""
    items[:] = [it for it in items if not (it.get_closest_marker("disk_only") and it.get_closest_marker("spark"))]


@pytest.fixture
def on_files(engine):
    """Run an analysis on the engine."""

    def run(analysis, data=None, **options):
        with blocks_of(PIECE // 5), mock.patch("fourfold.engines.disk.BYTES_PER_CELL", 500):
            # On Spark, the limit binds only the reading of files.
            limit = "1MB" if engine == "duckdb" or is_paths(data) else None
            return analysis(data, engine=engine, memory_limit=limit, **options)

    return run


@pytest.fixture
def on_table(request, engine, on_files, table):
    """Run an analysis on the awkward table, as a relation or a Spark frame."""

    data = request.getfixturevalue("frame") if engine == "spark" else duckdb.connect().from_arrow(table)
    return lambda analysis, **options: on_files(analysis, data, **options)
