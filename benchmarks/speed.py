"""Time fourfold beside scikit-learn, rapidstats, scors and polarbearings, check that they agree, and print the ratios.

python benchmarks/speed.py                  # every part, in about seven minutes
python benchmarks/speed.py groups short     # some of them; these two take about a minute
python benchmarks/speed.py metrics --chart docs/images/speed.svg

The rows are simulated.
"""

import argparse
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
import polarbearings
import polars
import rapidstats
import scors
from sklearn import metrics

import fourfold as ff

ROWS, MILLION = 10_000_000, 1_000_000
GROWTH = 14.5
"""Ten times the work may take so many times as long, which is what it once cost `np.sort`."""
EXAMPLE = Path(__file__).parent.parent / "examples" / "predictions.csv"
Work = dict[str, Callable[[], Any]]


class Row(NamedTuple):
    work: str
    ours: str
    theirs: str
    measured: str
    target: str
    met: bool


def sample(rows: int, prevalence: float = 0.3) -> tuple[np.ndarray, np.ndarray]:
    """int64 labels and calibrated float64 probabilities of a binormal model with AUC 0.86."""
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < prevalence).astype(np.int64)
    logit = 1.5 * (rng.normal(size=rows) + 1.5 * truth - 0.75) + math.log(prevalence / (1 - prevalence))
    return truth, 1 / (1 + np.exp(-logit))


def features(rows: int) -> dict[str, np.ndarray]:
    """Twelve measurements and eight categories, none of which has anything to do with the model."""
    rng = np.random.default_rng(2)
    return {f"x{at}": rng.normal(size=rows) if at < 12 else rng.integers(at - 9, size=rows) for at in range(20)}


def race(work: Work, rounds: int = 3, agree_within: float | None = 1e-9) -> dict[str, float]:
    """The best time of each contender, taking turns. Those that return a number must return the same one.

    A contender that takes over three seconds runs only twice.
    """
    best, values = dict.fromkeys(work, math.inf), {}
    for turn in range(rounds):
        for name, run in work.items():
            if turn > 1 and best[name] > 3:
                continue
            start = time.perf_counter()
            value = run()
            best[name] = min(best[name], time.perf_counter() - start)
            if isinstance(value, float | list):
                values[name] = value
    if agree_within is not None and np.ptp(list(values.values()), axis=0).max() > agree_within:
        sys.exit(f"The libraries disagree: {values}")
    return best


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def faster(work: str, times: dict[str, float], target: float) -> Row:
    peer = min((name for name in times if name not in ("fourfold", "np.sort")), key=times.__getitem__)
    ratio = times[peer] / times["fourfold"]
    ours, theirs = shown(times["fourfold"]), f"{peer} {shown(times[peer])}"
    return Row(work, ours, theirs, f"{ratio:.1f}× as fast", f"at least {target}×", ratio >= target)


def within(work: str, times: dict[str, float], target: float, yardstick: str) -> Row:
    ratio = times["fourfold"] / times[yardstick]
    ours, theirs = shown(times["fourfold"]), f"{yardstick} {shown(times[yardstick])}"
    return Row(work, ours, theirs, f"{ratio:.2f}× its time", f"at most {target}×", ratio <= target)


def auc_contenders(truth: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> Work:
    labels = truth.astype(np.uint8)  # scors takes no int64; it is not charged for the conversion.
    return {
        "fourfold": partial(ff.roc_auc, truth, score, sample_weight=weight),
        "rapidstats": partial(rapidstats.metrics.roc_auc, truth, score, weight),
        "scors": partial(scors.roc_auc, labels, score, weights=weight),
    }


def race_briefly(work: Work, calls: int) -> dict[str, float]:
    """A race of calls that are too short to be timed singly."""
    repeated = {name: lambda run=run: [run() for _ in range(calls)] for name, run in work.items()}
    return {name: seconds / calls for name, seconds in race(repeated, 15).items()}


def auc_of_report(**rows: Any) -> float:
    return ff.evaluate(**rows).metric("roc_auc").value


def peak_bytes(run: Callable[[], Any]) -> int:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def time_groups() -> Iterator[Row]:
    (truth, prob), rng = sample(MILLION), np.random.default_rng(1)
    frame = polars.DataFrame({"y": truth, "p": prob, "segment": rng.integers(1000, size=MILLION)})
    checked = (0, 500, 999)

    def ours(**options: Any) -> list[float]:
        report = ff.evaluate(frame, truth="y", prob="p", by="segment", **options)
        return [report.metric("roc_auc", segment=("segment", number)).value for number in checked]

    def theirs(*names: str) -> list[float]:
        found = frame.group_by("segment").agg(getattr(polarbearings, name)("y", "p").alias(name) for name in names)
        return found.sort("segment")["roc_auc"].gather(checked).to_list()

    six = "roc_auc", "average_precision", "log_loss", "brier_score", "precision", "recall"
    peer = "six bare metrics in polarbearings"
    times = race({"fourfold": ours, peer: partial(theirs, *six)}, 7)
    yield within("a report with intervals and gaps, 1M rows in 1,000 segments", times, 1, peer)
    peer = "the bare AUC in polarbearings"
    times = race({"fourfold": partial(ours, metrics=["roc_auc"]), peer: partial(theirs, "roc_auc")}, 7)
    yield within("AUC with its interval and gap, in the same segments", times, 1.5, peer)

    with tempfile.TemporaryDirectory() as folder:
        path, patients = Path(folder, "rows.parquet"), polars.Series(rng.permutation(MILLION) // 2)
        polars.DataFrame({"y": truth, "p": prob, "patient": "Patient-" + patients.cast(str)}).write_parquet(path)
        report = partial(auc_of_report, data=path, truth="y", prob="p")
        times = race({"fourfold": partial(report, cluster="patient"), "without clusters": report}, 7)
    yield within("a report with 500,000 text clusters, 1M rows of Parquet", times, 3, "without clusters")


def time_short() -> Iterator[Row]:
    """Short arrays, as in a training loop. Each call gets other rows, so that no sort is helped by its last run."""

    def contenders(rows: int, calls: int) -> dict[str, float]:
        batches = zip(*(column.reshape(calls, rows) for column in sample(rows * calls)), strict=True)
        each = [auc_contenders(*batch) for batch in batches]
        work = {name: lambda name=name: [one[name]() for one in each] for name in ("fourfold", "scors")}
        return {name: seconds / calls for name, seconds in race(work, 30).items()}

    yield within("`roc_auc`, 1,000 rows", contenders(1000, 100), 2, "scors")
    yield faster("`roc_auc`, 10,000 rows", contenders(10_000, 20), 2.5)
    yield faster("`roc_auc`, 100,000 rows", contenders(100_000, 4), 3)
    (truth, prob), peer = sample(1000), "scikit-learn's AUC"
    few = {
        "fourfold": partial(auc_of_report, truth=truth, prob=prob),
        peer: partial(metrics.roc_auc_score, truth, prob),
    }
    yield within("a report with every metric, interval and finding, 1,000 rows", race_briefly(few, 20), 2, peer)


def time_slices() -> Iterator[Row]:
    truth, prob = sample(MILLION)
    search = partial(ff.find_slices, truth=truth, prob=prob, features=features(MILLION))
    times = race({"fourfold": search, "a report": partial(ff.evaluate, truth=truth, prob=prob)}, 3, None)
    yield within("`slices`, 1M rows and 20 features", times, 20, "a report")


def time_reports() -> Iterator[Row]:
    truth, prob = sample(ROWS)

    def our_point() -> float:
        return ff.evaluate(truth=truth, score=prob, metrics=["recall@fpr=0.01"]).metric("recall@fpr=0.01").value

    def their_point() -> float:
        fpr, recall, _ = metrics.roc_curve(truth, prob)
        return float(np.interp(0.01, fpr, recall))

    # The two may read different ends of a vertical step of the curve.
    times = race({"fourfold": our_point, "scikit-learn's `roc_curve`": their_point}, 3, 1e-4)
    yield faster("`recall@fpr=0.01` with its interval, 10M", times, 5)
    work, peer = "a report with every metric, interval and finding, 10M", "rapidstats' AUC"
    times = race(
        {
            "fourfold": partial(auc_of_report, truth=truth, prob=prob),
            peer: partial(rapidstats.metrics.roc_auc, truth, prob),
            "scikit-learn's AUC": partial(metrics.roc_auc_score, truth, prob),
        }
    )
    yield within(work, times, 1, peer)
    yield within("the same", times, 0.5, "scikit-learn's AUC")


def time_metrics(chart: Path | None) -> Iterator[Row]:
    """The peer is the faster of rapidstats and scors."""
    truth, prob = sample(ROWS)
    auc = race(auc_contenders(truth, prob) | {"np.sort": partial(np.sort, prob)}, 4)
    yield within("`roc_auc`, 10M rows", auc, 1.3, "np.sort")
    yield faster("`roc_auc`, 10M rows", auc, 8)
    for kind, rows, target in [
        ("heavy ties", (truth, prob.round(2)), 6),
        ("signed scores", (truth, np.log(prob / (1 - prob))), 6),
        ("1% positives", sample(ROWS, 0.01), 3),
        ("float32", (truth, prob.astype(np.float32)), 3),
    ]:
        yield faster(f"the same, {kind}", race(auc_contenders(*rows), 2, 1e-6 if kind == "float32" else 1e-9), target)
    weight = np.random.default_rng(1).lognormal(size=ROWS)
    weighted = race(auc_contenders(truth, prob, weight))
    yield faster("`roc_auc`, weighted, 10M", weighted, 2.5)
    precision = race(
        {
            "fourfold": partial(ff.average_precision, truth, prob),
            "rapidstats": partial(rapidstats.metrics.average_precision, truth, prob),
            "scors": partial(scors.average_precision, truth.astype(np.uint8), prob),
        }
    )
    yield faster("`average_precision`, 10M", precision, 8)
    if chart:
        for times, theirs in [
            (auc, partial(metrics.roc_auc_score, truth, prob)),
            (weighted, partial(metrics.roc_auc_score, truth, prob, sample_weight=weight)),
            (precision, partial(metrics.average_precision_score, truth, prob)),
        ]:
            times.update(race({"scikit-learn": theirs}, 2))
        draw(chart, {"AUC": auc, "Weighted AUC": weighted, "Average precision": precision})
    pred = (prob >= 0.5).astype(np.int64)
    f1 = {
        "fourfold": partial(ff.f1, truth, pred),
        "rapidstats": lambda: rapidstats.metrics.confusion_matrix(truth, pred).fbeta,
    }
    yield faster("`f1`, 10M", race(f1, 5), 1.5)
    loss = {"fourfold": partial(ff.log_loss, truth, prob), "scikit-learn": partial(metrics.log_loss, truth, prob)}
    yield faster("`log_loss`, 10M", race(loss), 20)
    extra = peak_bytes(partial(ff.roc_auc, truth, prob))
    sizes = f"{extra / 1e6:.0f} MB", f"the scores {prob.nbytes / 1e6:.0f} MB", f"{extra / prob.nbytes:.2f}× their size"
    yield Row("peak extra memory, `roc_auc`, 10M", *sizes, "at most 1.5×", extra <= 1.5 * prob.nbytes)


def time_bootstrap() -> Iterator[Row]:
    truth, prob = sample(100_000)

    def ours() -> list[float | None]:
        options = {"metrics": ["roc_auc"], "interval": "bootstrap", "resamples": 1000}
        auc = ff.evaluate(truth=truth, score=prob, **options).metric("roc_auc")
        return [auc.low, auc.high]

    def theirs() -> list[float]:
        return list(rapidstats.Bootstrap(iterations=1000, seed=0).roc_auc(truth, prob)[::2])

    # Different random draws agree only to Monte Carlo error: here a tenth of the interval's width.
    yield faster("bootstrap of AUC, 1,000 × 100,000 rows", race({"fourfold": ours, "rapidstats": theirs}, 2, 5e-4), 15)


def time_thresholds() -> Iterator[Row]:
    """A floor on MCC is the dearest requirement, since each of its bounds is a search of its own."""
    large, small = (dict(zip(("truth", "score"), sample(rows), strict=True)) for rows in (MILLION, 1000))
    for rows, size, peer, theirs, target in [
        (large, "1M", "a report", partial(ff.evaluate, **large), 3),
        (small, "1,000", "`recall>=0.8`", partial(ff.choose_threshold, **small, require="recall>=0.8"), 2),
    ]:
        times = race({"fourfold": partial(ff.choose_threshold, **rows, require="mcc>=0.3"), peer: theirs}, 5, None)
        yield within(f"`threshold` with `mcc>=0.3`, {size} rows", times, target, peer)


def time_commands() -> Iterator[Row]:
    def python(*args: str | Path) -> str:
        return subprocess.run([sys.executable, *args], capture_output=True, text=True, check=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        polars.DataFrame(dict(zip("yp", sample(ROWS), strict=True))).write_csv(path)
        script = (
            "import sys, pandas; from sklearn import metrics as m; d = pandas.read_csv(sys.argv[1]); "
            "print([m.roc_auc_score(d.y, d.p), m.f1_score(d.y, d.p >= 0.5), m.log_loss(d.y, d.p)])"
        )

        def ours() -> list[float]:
            report = json.loads(python("-m", "fourfold", "report", path, "--truth", "y", "--prob", "p", "--json"))
            return [report["models"]["p"]["metrics"][name]["value"] for name in ("roc_auc", "f1", "log_loss")]

        times = race({"fourfold": ours, "pandas + scikit-learn": lambda: json.loads(python("-c", script, path))}, 2)
    yield within("`fourfold report`, 10M-row CSV, whole process", times, 0.5, "pandas + scikit-learn")
    models = ["--prob", "logistic", "--prob", "forest"]
    example = ["report", EXAMPLE, "--truth", "diagnosis", "--positive", "malignant", *models]
    for work, args, target in [("`fourfold --help`", ["--help"], 2), ("`fourfold report` on the example", example, 6)]:
        starts = {
            "fourfold": partial(python, "-m", "fourfold", *args),
            "import numpy": partial(python, "-c", "import numpy"),
        }
        yield within(work, race(starts, 10, None), target, "import numpy")


def analyses(rows: int) -> Work:
    (truth, prob), rng = sample(rows), np.random.default_rng(1)
    other, report = prob + rng.normal(0, 0.1, rows), partial(ff.evaluate, truth=truth, prob=prob)
    return {
        "`roc_auc`": partial(ff.roc_auc, truth, prob),
        "`evaluate`": report,
        "`compare`": partial(ff.compare, truth=truth, score={"old": other, "new": prob}, threshold=0.5),
        "`choose_threshold`": partial(
            ff.choose_threshold, truth=truth, score=prob, maximize="recall", require="precision>=0.9"
        ),
        "an operating point": partial(report, metrics=["recall@fpr=0.01"]),
        "`plan` from a pilot": partial(ff.plan, truth=truth, prob=prob, metrics=["roc_auc"], width=0.0001),
        "five folds": partial(report, fold=rng.integers(5, size=rows)),
        "100,000 clusters": partial(report, cluster=rng.integers(100_000, size=rows)),
        "1,000 segments": partial(report, by=rng.integers(1000, size=rows)),
    }


def slower_analyses(rows: int) -> Work:
    (truth, prob), rng = sample(rows), np.random.default_rng(1)
    report, order = partial(ff.evaluate, truth=truth, prob=prob), rng.permutation(rows)
    labels = pandas.DataFrame({"case": np.arange(rows), "y": truth, "age": rng.integers(20, 90, rows)})
    scores = pandas.DataFrame({"case": order, "p": prob[order]})
    verified = np.where((prob >= 0.5) | (rng.random(rows) < 0.2), truth, np.nan)
    return {
        "`calibrate`": partial(ff.calibrate, truth=truth, prob=prob**1.3),
        "`slices`": partial(ff.find_slices, truth=truth, prob=prob, features=features(rows)),
        "a partial truth": partial(report, truth=verified, partial_truth=True),
        "`join` and `where`": partial(
            ff.evaluate, labels, join={"new": scores}, id="case", where="age>=40", truth="y", prob="p"
        ),
        "a segment for every 1,000 rows, with gaps": partial(report, by=rng.integers(rows // 1000, size=rows)),
        "a cluster for every two rows": partial(report, cluster=order // 2),
    }


def time_growth() -> Iterator[Row]:
    """Memory is that which Python and NumPy allocate, so it leaves out DuckDB's."""
    for jobs, rows in ((analyses, ROWS), (slower_analyses, MILLION)):
        few, many = jobs(rows // 10), jobs(rows)
        small, large = race(few, 3, None), race(many, 2, None)
        for name in few:
            slower, bigger = large[name] / small[name], peak_bytes(many[name]) / peak_bytes(few[name])
            yield Row(
                f"{name}, {rows / 1e7:g}M → {rows / 1e6:g}M rows",
                shown(large[name]),
                f"a tenth {shown(small[name])}",
                f"time ×{slower:.1f}, memory ×{bigger:.1f}",
                f"at most ×{GROWTH}, ×10",
                slower <= GROWTH and round(bigger, 1) <= 10,
            )


def draw(path: Path, races: dict[str, dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.1), layout="constrained")
    for ax, (title, times) in zip(figure.subplots(1, len(races), sharex=True, sharey=True), races.items(), strict=True):
        names = ["scikit-learn", "rapidstats", "scors", "fourfold"]
        bars = ax.barh(names, [times[name] for name in names], color=["#a9b2bb"] * 3 + ["#0072b2"])
        ax.bar_label(bars, [shown(times[name]) for name in names], padding=3)
        ax.set_title(title, loc="left", fontweight="bold", fontsize=11)
        ax.spines[:].set_visible(False)
        ax.tick_params(left=False, bottom=False, labelbottom=False)
        ax.margins(x=0.3)
    figure.supxlabel("Time for 10 million rows on two cores; shorter is better", fontsize=9)
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = "groups, short, slices, thresholds, reports, metrics, bootstrap, commands, growth"
    parser.add_argument("parts", nargs="*", help=names)
    parser.add_argument("--chart", type=Path, help="where to draw the chart of the metrics")
    args = parser.parse_args()
    parts = {
        "groups": time_groups,
        "short": time_short,
        "slices": time_slices,
        "thresholds": time_thresholds,
        "reports": time_reports,
        "metrics": partial(time_metrics, args.chart),
        "bootstrap": time_bootstrap,
        "commands": time_commands,
        "growth": time_growth,
    }
    libraries = ["numpy", "duckdb", "scikit-learn", "rapidstats", "scors", "polarbearings", "polars", "pandas"]
    print(f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in libraries)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores\n")
    print("| Work | fourfold | Against | Measured | Target | |\n|---|--:|--:|--:|--:|---|")
    for part in args.parts or parts:
        for row in parts[part]():
            print("|", " | ".join([*row[:-1], "met" if row.met else "**missed**"]), "|", flush=True)


if __name__ == "__main__":
    main()
