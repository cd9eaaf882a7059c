"""Whether the slices that a search finds can be trusted, on simulated data.

    python benchmarks/segments.py [--times 1]

`--times` multiplies the number of studies. Each line has its own seed.
"""

import argparse
import operator
import re
import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, ndtri

import fourfold as ff


def seeded(cell):
    return np.random.default_rng(zlib.crc32(repr(cell).encode()))


def percent(flags):
    return f"{100 * np.mean(flags):.1f}" if len(flags) else "–"


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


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
    Population("binormal", "nothing", metric="recall", studies=100),
    Population("binormal", "nothing", "clusters", metric="fpr"),
    Population("binormal", "merely harder", metric="recall"),
    Population("logistic", "scores / 5", metric="recall"),
    Population("logistic", "scores / 5", metric="calibration_intercept"),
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
    signs = {">=": operator.ge, "<": operator.lt, "=": operator.eq, "!=": operator.ne}
    chosen = []
    for name, sign, value in (re.fullmatch(r"(\w+)(>=|<|!?=)(.*)", rule).groups() for rule in rules):
        column = table[name]
        sides = (np.isnan(column), True) if not value else (column, column.dtype.type(value))
        chosen.append(signs[sign](*sides))
    return np.all(chosen, axis=0)


def slices(times):
    shares = "Any slice, %", "Any harder, %", "Found, %", "First, %", "Covered, %"
    line("Population", "Group", "Design", "Positives", "Metric", "Studies", *shares)
    line(*["---", "---", "---", "--:", "---"], *["--:"] * 6)
    for cell in SLICE_CELLS:
        random, reported, first, covered = seeded(cell), [], [], []
        real = cell.group in ("AUC 0.6", "merely harder", "shuffled", "scores / 5")
        large, large_roles, _ = population_rows(cell, 400_000 if real else 20_000, random)
        for _ in range(round(times * cell.studies)):
            table, roles, inside = population_rows(cell, 20_000, random)
            if cell.design == "clusters":
                roles["cluster"] = np.arange(len(inside)) // 10
            if cell.design == "weights":
                roles["sample_weight"] = random.lognormal(0, 0.8, len(inside))
            result = ff.find_slices(features=table, metric=cell.metric, **roles)
            reported.append((bool(result.slices), bool(result.harder)))
            found = result.slices or (result.harder if cell.group == "merely harder" else ())
            if real:
                chosen = (selected(table, each.where) for each in found)
                alike = [(rows & inside).sum() >= (rows | inside).sum() / 2 for rows in chosen]
                first.append((any(alike), any(alike[:1])))
            if real and found:
                rows = selected(large, found[0].where)
                report = ff.evaluate(**{role: it[rows] for role, it in large_roles.items()}, metrics=cell.metric)
                covered.append(found[0].estimate.low <= report.metric(cell.metric).value <= found[0].estimate.high)
        positives = f"{large_roles['truth'].mean():.0%}"
        shares = map(percent, (*np.transpose(reported), *np.reshape(first, (-1, 2)).T, covered))
        line(cell.kind, cell.group, cell.design, positives, cell.metric, len(reported), *shares)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--times", type=float, default=1.0)
    slices(parser.parse_args().times)
