"""Measure the two engines for large data, on rows that are made in a temporary folder.

    python benchmarks/scale.py disk     # 2 and 20 million rows under --memory-limit 200MB, in about three minutes
    python benchmarks/scale.py spark    # 2 million rows, in about three minutes

Each engine makes a full report: plain, in 1,000 segments, and with the truth joined from a second file in another
order. Spark also gives the exact AUC with its interval beside MLlib's exact evaluator.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAKE_ROWS = """
import sys, duckdb
duckdb.sql("SET enable_progress_bar = false")
rows, folder = sys.argv[1:]
duckdb.sql(f'''
    CREATE VIEW cases AS
    SELECT i AS id, (hash(i, 1) / 2 ** 64 < p)::INTEGER AS y, p, (hash(i, 2) % 1000)::INTEGER AS site
    FROM (SELECT i, (hash(i) / 2 ** 64) ** (7 / 3) AS p FROM range({rows}) AS rows(i))
''')
duckdb.sql("FROM cases").write_parquet(f"{folder}/all.parquet")
duckdb.sql("SELECT id, y FROM cases").write_parquet(f"{folder}/labels.parquet")
duckdb.sql("SELECT id, p FROM cases ORDER BY hash(id, 3)").write_parquet(f"{folder}/scores.parquet")
"""


def make_rows(folder, rows):
    """A folder of files with distinct, calibrated probabilities and 30% positives.

    A child starts with its parent's peak size, so this process must stay small.
    """
    path = folder / str(rows)
    if not path.exists():
        path.mkdir()
        subprocess.run([sys.executable, "-c", MAKE_ROWS, str(rows), path], check=True)
    return path


def run_report(files, limit, *arguments):
    """Seconds, CPU seconds and peak resident bytes of the command."""
    command = [sys.executable, "-m", "fourfold", "report", *arguments, "--truth", "y", "--prob", "p", "--json"]
    command += ["--engine", "duckdb", "--memory-limit", limit]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=files) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status or json.loads(printed)["data"]["n"] != int(files.name):
        sys.exit(f"The report on {files.name} rows failed.")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure_disk(folder, options):
    reports = {
        "plain": ["all.parquet"],
        "in 1,000 segments": ["all.parquet", "--by", "site"],
        "with a join": ["labels.parquet", "--join", "scores.parquet", "--id", "id"],
    }
    run_report(make_rows(folder, 1000), options.memory_limit, "all.parquet")  # Compiles the modules.
    print("| Report | Rows | Seconds | CPU seconds | Peak resident size |\n|---|--:|--:|--:|--:|")
    for name, arguments in reports.items():
        for rows in (options.rows, 10 * options.rows):
            runs = [
                run_report(make_rows(folder, rows), options.memory_limit, *arguments) for _ in range(options.repeats)
            ]
            seconds, cpu, peak = map(statistics.median, zip(*runs, strict=True))
            print(f"| {name} | {rows:,} | {seconds:.1f} | {cpu:.1f} | {peak / 1e9:.2f} GB |", flush=True)


def measure_spark(folder, options):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    import fourfold as ff

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.memory": "4g"}
    spark = SparkSession.builder.master("local[*]").config(map=settings | {"spark.local.dir": folder}).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")

    def auc(frame, **more):
        return ff.evaluate(frame, truth="y", prob="p", **more).metric("roc_auc").value

    mllib = BinaryClassificationEvaluator(labelCol="y", rawPredictionCol="p", numBins=0)
    works = {
        "MLlib's exact AUC": lambda read: mllib.evaluate(read("all")),
        "AUC with its interval": lambda read: auc(read("all"), metrics=["roc_auc"]),
        "a plain report": lambda read: auc(read("all")),
        "a report in 1,000 segments": lambda read: auc(read("all"), by="site"),
        "a report with a join": lambda read: auc(read("labels"), join={"new": read("scores")}, id="id"),
    }

    def timed(work, files):
        start = time.perf_counter()
        value = work(lambda name: spark.read.parquet(str(files / f"{name}.parquet")))
        return time.perf_counter() - start, value

    for work in list(works.values())[:2]:  # Starts the workers, and lets the JVM compile.
        timed(work, make_rows(folder, options.rows // 10))
    print(f"| {options.rows:,} rows on {spark.sparkContext.defaultParallelism} cores | Seconds | AUC |\n|---|--:|--:|")
    for name, work in works.items():
        seconds, values = zip(
            *(timed(work, make_rows(folder, options.rows)) for _ in range(options.repeats)), strict=True
        )
        print(f"| {name} | {statistics.median(seconds):.1f} | {values[0]:.12f} |", flush=True)
    spark.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="?", choices=["disk", "spark"])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--memory-limit", default="200MB", help="for the disk engine")
    parser.add_argument("--repeats", type=int, default=1, help="times are the median of so many runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="fourfold-scale-") as folder:
        for name, measure in (("disk", measure_disk), ("spark", measure_spark)):
            if options.only in (None, name):
                measure(Path(folder), options)


if __name__ == "__main__":
    main()
