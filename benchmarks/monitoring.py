"""How often a monitor raises a false alarm in a year, how soon it finds a fall, and how long it takes.

    python benchmarks/monitoring.py [false-alarms] [other-metrics] [delays] [psi] [speed] [--times 1] [--only NAME]

Scores are binormal, a fifth of the rows are positive, and the reference has the rows of eight weeks. `--times`
multiplies the number of years. Each line has its own seed. `--only` keeps one metric of `other-metrics`.
"""

import argparse
import tempfile
import time
import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri
from simulation.tables import print_table

import fourfold as ff

PREVALENCE, SEPARATION, THRESHOLD = 0.2, 1.8, 1.8 - ndtri(0.8)
"""In the reference, recall is 0.8 and the AUC 0.9."""
MONDAY = np.datetime64("2025-01-06")
RULES = {"recall": "recall>=reference-0.05", "roc_auc": "roc_auc>=reference-0.05", "psi": "psi<=0.25"}


class Design(NamedTuple):
    rows: int = 1000
    """In a week."""
    clusters: int = 0
    """In a week. They make up 30% of the variance of a class's scores."""
    recur: str = "never"
    """Whether the same clusters come back "weekly", or "always", which is in the reference too."""
    weighted: bool = False


DESIGNS = {
    "1,000 rows a week": Design(),
    "100 rows a week": Design(100),
    "Weights": Design(weighted=True),
    "100 new users a week": Design(clusters=100),
    "The same 100 users": Design(clusters=100, recur="weekly"),
    "The same 100, also in the reference": Design(clusters=100, recur="always"),
    "The same 10 sites": Design(clusters=10, recur="weekly"),
}


def below(score, shift=0.0):
    return (1 - PREVALENCE) * ndtr(score - shift) + PREVALENCE * ndtr(score - shift - SEPARATION)


def true_psi(shift):
    edges = np.array(
        [brentq(lambda score, share=share: below(score) - share, -9, 9) for share in np.arange(1, 10) / 10]
    )
    shares = np.diff([0, *below(edges, shift), 1])
    return ((shares - 0.1) * np.log(shares / 0.1)).sum()


def change(metric, margins):
    """What makes the metric worse by so many margins: a loss of separation, and a shift of all scores."""
    if metric == "psi":
        return 0.0, brentq(lambda shift: true_psi(shift) - 0.25 * margins, 0, 5) if margins else 0.0
    if metric == "recall":
        return SEPARATION - THRESHOLD - ndtri(0.8 - 0.05 * margins), 0.0
    return SEPARATION - np.sqrt(2) * ndtri(ndtr(SEPARATION / np.sqrt(2)) - 0.05 * margins), 0.0


def logs(design, changes, random):
    """Eight weeks of reference, and a week for each change."""
    loss, shift = np.repeat([(0.0, 0.0)] * 8 + changes, design.rows, axis=0).T
    week = np.arange(len(loss)) // design.rows
    y, noise = random.random(len(week)) < PREVALENCE, random.normal(size=len(week))
    table = {"y": y, "day": MONDAY + 7 * week, "weight": random.lognormal(0, 0.7, len(week))}
    if design.clusters:
        pool = {"never": week, "weekly": week >= 8, "always": 0}[design.recur]
        table["user"] = user = pool * design.clusters + random.integers(design.clusters, size=len(week))
        noise = np.sqrt(0.7) * noise + np.sqrt(0.3) * random.normal(size=(2, user.max() + 1))[y * 1, user]
    return table | {"score": noise + y * (SEPARATION - loss) + shift}


def years(name, metric, changes, count):
    """The periods of so many simulated logs."""
    design, random = DESIGNS[name], np.random.default_rng(zlib.crc32(repr((name, metric, len(changes))).encode()))
    options = {"cluster": "user" if design.clusters else None, "sample_weight": "weight" if design.weighted else None}
    options |= {"time": "day:week", "since": MONDAY + 56, "require": RULES[metric]}
    options |= {} if metric == "psi" else {"truth": "y", "threshold": THRESHOLD}
    for _ in range(count):
        yield ff.monitor(logs(design, changes, random), score="score", **options).to_dict()["periods"]


def alarms(*arguments):
    return np.array([[period["verdict"] == "alarm" for period in periods] for periods in years(*arguments)])


def false_alarms(times):
    print(f"Years with any alarm, of {(count := round(300 * times))} in which every week lies on the limit\n")
    on_limit = {metric: [change(metric, 1)] * 52 for metric in RULES}
    rows = [
        [name, *(f"{alarms(name, *it, count).any(axis=1).mean():.1%}" for it in on_limit.items())] for name in DESIGNS
    ]
    print_table(["Design", *RULES.values()], rows)


def delays(times):
    print("Weeks until the alarm, after eight healthy ones: the median, and the share found within four\n")
    rows = []
    for name in ("1,000 rows a week", "100 new users a week", "The same 100, also in the reference"):
        for metric in RULES:
            rows.append([name, metric])
            for margins in (2, 3, 4, 6):
                found = alarms(name, metric, [(0.0, 0.0)] * 8 + [change(metric, margins)] * 26, round(50 * times))[
                    :, 8:
                ]
                weeks = np.where(found.any(axis=1), found.argmax(axis=1) + 1, 99)
                median = np.quantile(weeks, 0.5, method="higher")
                rows[-1].append(f"{median if median < 99 else 'over 26'} ({np.mean(weeks <= 4):.0%})")
    print_table(["Design", "Metric", "2 margins", "3", "4", "6"], rows)


OTHERS = dict.fromkeys(("precision", "mcc", "lr_plus", "average_precision", "ks", "recall@fpr=0.05"), ">=")
OTHERS |= {"log_loss": "<=", "ece": "<=", "calibration_slope": "<="}


def other_metrics(times, only):
    print(f"Years with any alarm, of {(count := round(100 * times))} whose true value is a fixed limit\n")
    random = np.random.default_rng(1)

    def draw(weeks, size):
        logit, week = random.normal(-1.8, 1.6, weeks * size), np.arange(weeks * size) // size
        return {
            "y": 1.0 * (random.random(len(week)) < expit(0.9 * logit - 0.3)),
            "p": expit(logit),
            "day": MONDAY + 7 * week,
        }

    def broken(rows, **options):
        result = ff.monitor(rows, truth="y", prob="p", time="day:week", since=MONDAY + 56, **options)
        return {rule for period in result.to_dict()["periods"] for rule in period["broken"]}

    true = ff.evaluate(draw(1, 3_000_000), truth="y", prob="p", metrics=[*OTHERS, "recall"], interval="none")
    rules = [f"{name}{sign}{true.metric(name).value:.6f}" for name, sign in OTHERS.items() if only in (None, name)]
    # At this level each requirement has the risk that it would have alone.
    found = [
        [broken(draw(60, size), require=rules, level=1 - 0.05 * len(rules)) for _ in range(count)]
        for size in (100, 1000)
    ]
    table = [[rule, *(f"{np.mean([rule in year for year in years]):.1%}" for years in found)] for rule in rules]
    partly = 0
    for _ in range(0 if only else count):
        rows = draw(60, 1000)
        rows["y"][(rows["p"] < 0.5) & (random.random(60_000) > 0.15)] = np.nan
        partly += len(broken(rows, require=f"recall>={true.metric('recall').value:.6f}", partial_truth=True))
    if not only:
        table.append(["recall, with 15% of the unflagged rows labelled", "", f"{partly / count:.1%}"])
    print_table(["Requirement", "100 rows a week", "1,000"], table)


def psi(times):
    print(
        "The 95% interval of a week's PSI: coverage, and its median width over that of the central 95% of the values\n"
    )
    rows = []
    for name in DESIGNS:
        rows.append([name])
        for margins in (0, 0.4, 1, 4):
            weeks = [it[0]["metrics"]["psi"] for it in years(name, "psi", [change("psi", margins)], round(400 * times))]
            value, low, high = np.array([(it["value"], it["low"], it["high"] or np.inf) for it in weeks]).T
            width = np.median(high - low) / np.ptp(np.quantile(value, [0.025, 0.975]))
            rows[-1].append(f"{np.mean((low <= margins / 4) & (margins / 4 <= high)):.0%}, {width:.1f}")
    print_table(["Design", "PSI 0", "0.1", "0.25", "1"], rows)


def speed(times):
    print("Seconds of processor time for 10M rows in 52 weeks, eight of them the reference\n")
    random, count = np.random.default_rng(0), round(10_000_000 * times)
    y, seconds = random.random(count) < PREVALENCE, np.sort(random.integers(364 * 86400, size=count))
    frame = pd.DataFrame({"y": y * 1, "p": ndtr(random.normal(size=count) + SEPARATION * y - 1)})
    frame = frame.assign(time=MONDAY + seconds.astype("m8[s]"), user=random.integers(count // 50, size=count))

    def taken(function, data, **options):
        start = time.process_time()
        function(data, truth="y", prob="p", **options).to_dict()
        return time.process_time() - start

    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(path := Path(folder, "logs.parquet"))
        rows = []
        for name, data, more in (
            ("Data frame", frame, {}),
            ("Parquet", path, {}),
            ("Parquet, with users", path, {"cluster": "user"}),
        ):
            report = min(taken(ff.evaluate, data, **more) for _ in range(2))
            monitor = min(taken(ff.monitor, data, time="time:week", since=MONDAY + 56, **more) for _ in range(2))
            rows.append([name, f"{report:.1f}", f"{monitor:.1f}", f"{monitor / report:.1f}"])
    print_table(["Rows", "Report", "Monitor", "Ratio"], rows)


def main():
    parts = {"false-alarms": false_alarms, "other-metrics": other_metrics, "delays": delays, "psi": psi, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--times", type=float, default=1)
    parser.add_argument("--only", choices=OTHERS)
    arguments = parser.parse_args()
    parts["other-metrics"] = partial(other_metrics, only=arguments.only)
    for name in arguments.parts or parts:
        parts[name](arguments.times)


if __name__ == "__main__":
    main()
