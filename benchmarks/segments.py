"""Whether gaps between segments and slices can be trusted, on simulated data.

    python benchmarks/segments.py gaps|slices|speed [--times 1]

`--times` multiplies the number of studies. Each line has its own seed.
"""

import argparse
import time
import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri

import fourfold as ff
from fourfold.data import where
from fourfold.data.factorize import factorize
from fourfold.data.roles import Numbers
from fourfold.data.rows import Rows
from fourfold.engines.memory import renumbered
from fourfold.inference.gaps import gaps_between
from fourfold.inference.measure import ModelSpec, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.metrics.names import find_metric

METRICS = ("roc_auc", "recall", "specificity")


def seeded(cell):
    return np.random.default_rng(zlib.crc32(repr(cell).encode()))


def percent(flags):
    return f"{100 * np.mean(flags):.1f}" if len(flags) else "–"


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


# Gaps


class Segments(NamedTuple):
    count: int
    rows: int
    """Of each segment. With `uneven`, their sizes range from a fifth of this to five times this."""
    design: str = "plain"
    spread: float = 0.0
    """The segments' AUCs fall evenly from 0.85 to this much less."""
    uneven: bool = False
    """Also makes the scores exponential, and the shares of positives range from 10% to 50%."""


GAP_CELLS = [
    *(Segments(count, 20) for count in (2, 10, 50)),
    *(Segments(count, 200) for count in (2, 10, 50)),
    *(Segments(count, 200, "nested clusters") for count in (2, 10, 50)),
    *(Segments(count, 200, "shared clusters") for count in (2, 10, 50)),
    *(Segments(count, 200, "opposed clusters") for count in (2, 10)),
    *(Segments(10, 200, design, uneven=True) for design in ("plain", "weights", "shared clusters")),
    *(Segments(count, 200, design, 0.15) for design in ("plain", "shared clusters") for count in (2, 10)),
    Segments(50, 200, "plain", 0.15),
    *(Segments(5, 200, design, 0.15, uneven=True) for design in ("plain", "nested clusters")),
]


def segment_rows(cell, number, effects, random):
    """One segment, and its true AUC, recall and specificity. Half of a score's variance is its cluster's."""
    place = number / (cell.count - 1)
    n = round(cell.rows * 25 ** (place - 0.5)) if cell.uneven else cell.rows
    auc = 0.85 - cell.spread * place
    positive = random.random(n) < (0.5 - 0.4 * place if cell.uneven else 0.3)
    noise, cluster = random.normal(size=n), None
    if "clusters" in cell.design:
        cluster = random.integers(effects.shape[1], size=n)
        shared = random.normal(size=effects.shape) if cell.design == "nested clusters" else effects
        sign = -1 if cell.design == "opposed clusters" and number % 2 else 1
        noise = (noise + sign * shared[positive.astype(int), cluster]) / np.sqrt(2)
        cluster = cluster + number * effects.shape[1] * (cell.design == "nested clusters")
    if cell.uneven:
        mean = auc / (1 - auc)
        score, truths = -log_ndtr(noise) * np.where(positive, mean, 1), (auc, np.exp(-1 / mean), 1 - np.exp(-1))
    else:
        shift = np.sqrt(2) * ndtri(auc)
        score, truths = noise + shift * positive, (auc, ndtr(shift - 1), ndtr(1))
    weight = random.lognormal(0, 0.8, n) if cell.design == "weights" else None
    return renumbered(Rows(positive, (score,), weight, cluster=cluster)), truths


def gap_study(cell, random):
    """What a report does for its gaps, without its other metrics. For each metric: called different, and covered."""
    design, method = Design(cell.design == "weights", "clusters" in cell.design), Method()
    spec = ModelSpec("model", "score", 1.0).wanting([find_metric(name) for name in METRICS])
    keys, effects = tuple(Key(name, 0) for name in METRICS), random.normal(size=(2, 40))
    parts, truths = zip(*(segment_rows(cell, at, effects, random) for at in range(cell.count)), strict=True)
    spanning = Spanning(keys) if design.clustered else None
    found = gaps_between([measure(part, [spec], design, method, spanning=spanning) for part in parts], keys, method)
    return [
        (False, True) if gap.p_value is None else (gap.p_value <= 0.05, gap.estimate.low <= true <= gap.estimate.high)
        for gap, true in zip(found.values(), np.ptp(truths, axis=0), strict=True)
    ]


def gaps(times):
    line("Segments", "Rows each", "Design", "True gap in AUC", "Studies", "Called different, %", "Covered, %")
    line(*["--:", "--:", "---", "--:", "--:", "---", "---"])
    for cell in GAP_CELLS:
        random, studies = seeded(cell), round(times * {2: 400, 5: 250, 10: 200, 50: 100}[cell.count])
        different, covered = np.transpose([gap_study(cell, random) for _ in range(studies)])
        rows = f"{cell.rows // 5} to {cell.rows * 5:,}" if cell.uneven else cell.rows
        shares = (" / ".join(map(percent, each)) for each in (different, covered))
        line(cell.count, rows, cell.design, cell.spread, studies, *shares)


# Slices


class Population(NamedTuple):
    kind: str
    """In "binormal" the 20 features are noise. In "logistic" they are of mixed types and drive the outcome."""
    group: str
    """What is special about the 5% of the rows that two features define."""
    design: str = "plain"
    prevalence: float = 0.3
    metric: str = "roc_auc"
    studies: int = 40


SLICE_CELLS = [
    *(
        Population("binormal", group, design, studies=100)
        for group in ("nothing", "AUC 0.6")
        for design in ("plain", "clusters")
    ),
    Population("binormal", "merely harder"),
    Population("binormal", "AUC 0.6", prevalence=0.1),
    *(Population("logistic", group, design) for group in ("nothing", "shuffled") for design in ("plain", "clusters")),
    Population("logistic", "more positives"),
    Population("logistic", "shuffled", "weights"),
    Population("logistic", "nothing", metric="recall"),
    Population("logistic", "scores / 5", metric="recall"),
    Population("binormal", "nothing", "labels", metric="balanced_accuracy"),
    Population("binormal", "AUC 0.6", "labels", metric="balanced_accuracy"),
]


def population_rows(cell, n, random):
    """The features, the truth and prediction, and the special group. Half of the features belong to the cluster."""
    cluster = np.arange(n) // 10 if cell.design == "clusters" else np.arange(n)
    x = random.normal(size=(20, n))
    x[::2] = x[::2, cluster]
    if cell.kind == "binormal":
        table, inside = {f"x{at}": column for at, column in enumerate(x)}, (x[0] > 0.74) & (x[1] < -0.78)
        truth, effects = random.random(n) < cell.prevalence, random.normal(size=(2, n))
        noise = np.sqrt(0.3) * effects[truth.astype(int), cluster] + np.sqrt(0.7) * random.normal(size=n)
        shift = np.sqrt(2) * ndtri(np.where(inside & (cell.group != "nothing"), 0.6, 0.85))
        logit = shift * (noise + shift * (truth - 0.5)) + np.log(cell.prevalence / (1 - cell.prevalence))
        if cell.group == "AUC 0.6":
            # The group keeps its own order, and gets the usual scores.
            at = np.flatnonzero(inside)
            logit[at[np.argsort(logit[at])]] = np.sort(random.choice(logit[~inside], len(at)))
    else:
        x[3:] = 0.8 * x[3:] + 0.6 * x[2]
        table = {f"x{at}": column for at, column in enumerate(x)}
        table |= {f"x{at}": np.array(list("ABCDE"))[(5 * ndtr(x[at])).astype(int)] for at in (0, 6, 7, 8)}
        table |= {"x1": np.exp(2 * x[1]), "x4": (x[4] * 15 + 50).round(), "x9": np.where(x[9] > 1, np.nan, x[9])}
        inside = (table["x0"] == "B") & (x[1] > 0.674)
        logit = -1.3 + 0.9 * x[2] + 0.6 * x[4] + 0.4 * x[3] * x[5] + 0.5 * random.standard_t(5, n)
        # The rows of a cluster have related outcomes, and each is still positive with the probability of its logit.
        luck = ndtr(np.sqrt(0.3) * random.normal(size=n)[cluster] + np.sqrt(0.7) * random.normal(size=n))
        truth = luck < expit(logit + 2 * inside * (cell.group == "more positives"))
        if cell.group == "shuffled":
            logit[inside] = random.permutation(logit[inside])
    prob = expit(logit) / np.where(inside & (cell.group == "scores / 5"), 5, 1)
    return table, {"truth": truth} | ({"pred": prob > 0.3} if cell.design == "labels" else {"prob": prob}), inside


def selected(table, rules):
    columns = ((rule, table[rule.column]) for rule in map(where.parse, rules))
    coded = ((rule, Numbers(it) if it.dtype.kind == "f" else factorize(it)) for rule, it in columns)
    return np.all([where.outcomes(rule, it, where.Notation(False)) == where.YES for rule, it in coded], axis=0)


def slices(times):
    line("Population", "Group", "Design", "Positives", "Metric", "Studies", "Any slice, %", "First, %", "Covered, %")
    line(*["---", "---", "---", "--:", "---", "--:", "--:", "--:", "--:"])
    for cell in SLICE_CELLS:
        random, reported, first, covered = seeded(cell), [], [], []
        real = cell.group in ("AUC 0.6", "shuffled", "scores / 5")
        large, large_roles, _ = population_rows(cell, 400_000 if real else 20_000, random)
        for _ in range(round(times * cell.studies)):
            table, roles, inside = population_rows(cell, 20_000, random)
            if cell.design == "clusters":
                roles["cluster"] = np.arange(len(inside)) // 10
            if cell.design == "weights":
                roles["sample_weight"] = random.lognormal(0, 0.8, len(inside))
            found = ff.find_slices(features=table, metric=cell.metric, **roles).slices
            reported.append(bool(found))
            if real:
                rows = selected(table, found[0].where) if found else ~inside
                first.append((rows & inside).sum() >= (rows | inside).sum() / 2)
            if real and found:
                rows = selected(large, found[0].where)
                report = ff.evaluate(**{role: it[rows] for role, it in large_roles.items()}, metrics=cell.metric)
                covered.append(found[0].estimate.low <= report.metric(cell.metric).value <= found[0].estimate.high)
        positives = f"{large_roles['truth'].mean():.0%}"
        shares = map(percent, (reported, first, covered))
        line(cell.kind, cell.group, cell.design, positives, cell.metric, len(reported), *shares)


def speed(_):
    line("Rows", "Report, CPU s", "Slices, CPU s", "Ratio")
    line(*["--:"] * 4)
    for n in (100_000, 1_000_000, 3_000_000):
        table, roles, _ = population_rows(Population("binormal", "AUC 0.6"), n, seeded(n))
        seconds = []
        for work, more in ((ff.evaluate, {}), (ff.find_slices, {"features": table})) * 2:
            start = time.process_time()
            work(**roles, **more)
            seconds.append(time.process_time() - start)
        report, search = min(seconds[::2]), min(seconds[1::2])
        line(f"{n:,}", f"{report:.2f}", f"{search:.2f}", f"{search / report:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("gaps", "slices", "speed"))
    parser.add_argument("--times", type=float, default=1.0)
    arguments = parser.parse_args()
    {"gaps": gaps, "slices": slices, "speed": speed}[arguments.part](arguments.times)
