"""Measure the two engines for large data, on rows that are made in a temporary folder.

    python benchmarks/scale.py [disk | spark] [--rows 10000000]

disk: a full report with its page under --memory-limit 1GB, on `rows` and on ten times as many.
spark: exact AUC with its interval beside MLlib's exact evaluator, on `rows`.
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
duckdb.sql(f'''
    SELECT (hash(i, 1) / 2 ** 64 < p)::INTEGER AS y, p
    FROM (SELECT i, (hash(i) / 2 ** 64) ** (7 / 3) AS p FROM range({sys.argv[1]}) AS rows(i))
''').write_parquet(sys.argv[2])
"""


def make_rows(folder, rows):
    """Distinct, calibrated probabilities with 30% positives. A child starts with its parent's peak size, so this
    process must stay small."""
    path = folder / f"{rows}.parquet"
    if not path.exists():
        subprocess.run([sys.executable, "-c", MAKE_ROWS, str(rows), path], check=True)
    return path


def run_report(path, *flags):
    """Seconds, CPU seconds and peak resident bytes of the command."""
    command = [sys.executable, "-m", "fourfold", "report", path, "--truth", "y", "--prob", "p", "--json"]
    command += ["--memory-limit", "1GB", "--html", path.with_suffix(".html"), *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status or json.loads(printed)["data"]["n"] != int(path.stem):
        sys.exit(f"The report on {path.name} failed.")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure_disk(folder, rows, repeats):
    run_report(make_rows(folder, 1000))  # Fills the font cache and compiles the modules.
    print("| Rows | Seconds | CPU seconds | Peak resident size |\n|--:|--:|--:|--:|")
    medians = []
    for size in (rows, 10 * rows):
        seconds, cpu, peaks = zip(*(run_report(make_rows(folder, size)) for _ in range(repeats)), strict=True)
        medians.append(statistics.median(seconds))
        print(
            f"| {size:,} | {medians[-1]:.1f} | {statistics.median(cpu):.1f} | {max(peaks) / 1e9:.2f} GB |", flush=True
        )
    print(f"\nTen times the rows took {medians[1] / medians[0]:.1f} times as long (target: 13 at most, under 2 GB).\n")


def measure_spark(folder, rows, repeats):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    import fourfold as ff

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.memory": "4g"}
    spark = SparkSession.builder.master("local[*]").config(map=settings | {"spark.local.dir": folder}).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    contestants = {
        "fourfold, with its interval": lambda frame: (
            ff.evaluate(frame, truth="y", score="p", metrics=["roc_auc"]).metric("roc_auc").value
        ),
        "MLlib, numBins=0": BinaryClassificationEvaluator(labelCol="y", rawPredictionCol="p", numBins=0).evaluate,
    }
    warm_up, frame = (spark.read.parquet(str(make_rows(folder, size))) for size in (rows // 10, rows))
    print(f"| AUC of {rows:,} rows on {spark.sparkContext.defaultParallelism} cores | Seconds | Value |\n|---|--:|--:|")
    medians = []
    for name, auc in contestants.items():
        auc(warm_up)
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            value = auc(frame)
            seconds.append(time.perf_counter() - start)
        medians.append(statistics.median(seconds))
        print(f"| {name} | {medians[-1]:.1f} | {value:.12f} |", flush=True)
    spark.stop()
    print(f"\nfourfold was {medians[1] / medians[0]:.1f} times as fast (target: 5 at least).")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("only", nargs="?", choices=["disk", "spark"])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="times are the median of so many runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="fourfold-scale-") as folder:
        for name, measure in (("disk", measure_disk), ("spark", measure_spark)):
            if options.only in (None, name):
                measure(Path(folder), options.rows, options.repeats)


if __name__ == "__main__":
    main()
