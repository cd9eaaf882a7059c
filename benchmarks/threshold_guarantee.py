"""How often a chosen threshold misses its requirement in the population, and what that safety costs.

    python benchmarks/threshold_guarantee.py [--studies 2000]

Every population has a known ROC curve, so each offered threshold is judged exactly.
The exit status is 1 if a claim fails.
"""

import argparse
import math
import sys
import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from fourfold.analyses.threshold.objective import objective_from
from fourfold.analyses.threshold.search import prepare_search
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.cells import tabulate
from fourfold.inference.measure import ModelSpec
from fourfold.inference.simultaneous import Tables

MOST_MISSED = 0.12
LEAST_OFFERED = 0.95
HIGHEST_PRICE = 0.08
CLUSTER_ROWS = 5


class Binormal(NamedTuple):
    auc: float

    def __str__(self):
        return f"binormal, AUC {self.auc}"

    def scores(self, positive, noise):
        return noise + positive * math.sqrt(2) * ndtri(self.auc)

    def rates(self, threshold):
        """The shares of the positives and of the negatives that score at least this."""
        return ndtr(math.sqrt(2) * ndtri(self.auc) - threshold), ndtr(-threshold)


class Polyline(NamedTuple):
    """A ROC curve of straight lines through these corners. The score falls by 1 along each line."""

    name: str
    recall: tuple[float, ...]
    fpr: tuple[float, ...]

    def __str__(self):
        return self.name

    def scores(self, positive, noise):
        steps = np.arange(len(self.recall))
        return -np.where(positive, *(np.interp(ndtr(-noise), rate, steps) for rate in (self.recall, self.fpr)))

    def rates(self, threshold):
        return tuple(np.interp(-threshold, np.arange(len(rate)), rate) for rate in (self.recall, self.fpr))


def flat_precision(prevalence):
    """No threshold reaches a precision of 0.9, and all that find up to 99% of the positives just miss it."""
    fpr = 0.99 * prevalence / (1 - prevalence) * (1 - 0.8999) / 0.8999
    return Polyline("precision flat at 0.8999", (0, 0.99, 1), (0, fpr, 1))


class Cell(NamedTuple):
    require: tuple[str, ...]
    population: Binormal | Polyline
    n: int
    prevalence: float
    design: str = "plain"
    priced: bool = False


class Outcome(NamedTuple):
    offered: float
    missed: float
    price: float
    """How far the objective lies below the best that meets the requirement. No offer counts as an objective of 0."""


def draw(cell, rng):
    """One study. The weights undo the sampling, so every design has the same population."""
    # A design that samples keeps each row with a chance of 1 or 1/5, from a pool that leaves about n.
    pool = cell.n * (3 if cell.design.startswith("sampled") else 1)
    positive, noise = rng.random(pool) < cell.prevalence, rng.normal(size=pool)
    weight = cluster = None
    if "clusters" in cell.design:
        cluster = rng.integers(pool // CLUSTER_ROWS, size=pool)
        shared = 0.9 if "tight" in cell.design else 0.5
        positive = positive[cluster]
        noise = math.sqrt(shared) * rng.normal(size=pool)[cluster] + math.sqrt(1 - shared) * noise
    if "weights" in cell.design:
        weight = rng.lognormal(size=pool)
    score = cell.population.scores(positive, noise)
    if cell.design == "ties":
        score = np.floor(score * 8) / 8
    if not cell.design.startswith("sampled"):
        return Rows(positive, (score,), weight, None, cluster)
    weight = np.where(~positive if cell.design == "sampled by class" else noise < -0.8 + 1.6 * ~positive, 5.0, 1.0)
    return Rows(positive, (score,), weight)[np.flatnonzero(rng.random(pool) * weight < 1)[: cell.n]]


def true_cells(cell, threshold):
    recall, fpr = cell.population.rates(threshold)
    share = cell.prevalence
    cells = np.array([share * recall, (1 - share) * fpr, share * (1 - recall), (1 - share) * (1 - fpr)])
    return Tables(cells, cells)


def simulate(cell, studies):
    """The search of `choose_threshold` with its defaults, without reading input or correcting for optimism."""
    rng = np.random.default_rng(zlib.crc32(f"{cell.require} {cell.population} {cell[2:5]}".encode()))
    maximize = "precision" if cell.priced and cell.require == RECALL else None
    objective = objective_from(ModelSpec("model", "score", None, ()), maximize, None, None, cell.require, 0.9)
    thresholds = []
    for _ in range(studies):
        rows = draw(cell, rng)
        dataset, clustered = InMemory(rows), rows.cluster is not None
        classes = tabulate(dataset, (), clustered)
        search = prepare_search(dataset, classes, rows.weight is not None, clustered, objective)
        if classes.total_weight.all() and (selection := search.best(objective)):
            thresholds.append(selection.threshold)
    reached = true_cells(cell, np.array(thresholds))
    possible = true_cells(cell, np.linspace(-8, 8, 160_001))
    best = objective.gain(possible)[objective.met_as_observed(possible)].max(initial=-math.inf)
    missed = np.count_nonzero(~objective.met_as_observed(reached))
    return Outcome(len(thresholds) / studies, missed / studies, best - objective.gain(reached).sum() / studies)


def holds(cell, outcome):
    affordable = outcome.offered >= LEAST_OFFERED and outcome.price <= HIGHEST_PRICE
    return outcome.missed <= MOST_MISSED and (affordable or not cell.priced)


PRECISION, RECALL = ("precision>=0.9",), ("recall>=0.9",)
GOOD, FAIR = Binormal(0.95), Binormal(0.8)
DESIGNS = ("ties", "weights", "sampled by class", "sampled by score", "clusters", "tight clusters", "clusters, weights")
SIZES = ((100, 0.5), (300, 0.1), (1000, 0.3), (10_000, 0.01), (10_000, 0.5))
CELLS = [
    Cell(PRECISION, GOOD, 3333, 0.3, priced=True),
    Cell(RECALL, GOOD, 3333, 0.3, priced=True),
    *(Cell(PRECISION, flat_precision(share), n, share) for n, share in SIZES if n != 300),
    *(Cell(PRECISION, flat_precision(0.3), 2000, 0.3, design) for design in DESIGNS),
    Cell(PRECISION, FAIR, 1000, 0.3),
    Cell(PRECISION, GOOD, 2000, 0.3, "weights"),
    Cell(PRECISION, GOOD, 2000, 0.3, "clusters"),
    *(Cell(RECALL, FAIR, n, share) for n, share in SIZES),
    *(Cell(RECALL, FAIR, 1000, 0.3, design) for design in DESIGNS),
    Cell(RECALL, FAIR, 200, 0.5, "weights"),
    Cell(RECALL, FAIR, 400, 0.5, "tight clusters"),
    Cell(PRECISION + RECALL, Binormal(0.99), 1000, 0.5),
    Cell(("accuracy>=0.8",), Polyline("accuracy flat at 0.7999", (0, 0.5998, 1, 1), (0, 0, 0.4002, 1)), 1000, 0.5),
    Cell(("youden>=0.0001",), Binormal(0.5), 300, 0.3),
    Cell(("lr_plus>=5",), Polyline("LR+ flat at 4.999", (0, 0.9998, 1), (0, 0.2, 1)), 300, 0.3),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, failed = parser.parse_args().studies, False
    print("| Requirement | Population | Rows | Prevalence | Design | Offered | Missed | Price |")
    print("|---|---|--:|--:|---|--:|--:|--:|")
    for cell in CELLS:
        outcome = simulate(cell, studies)
        failed |= not holds(cell, outcome)
        price = f"{outcome.price:.3f}" if cell.priced else ""
        print(
            f"| `{'`, `'.join(cell.require)}` | {cell.population} | {cell.n:,} | {cell.prevalence:.0%} | {cell.design} "
            f"| {outcome.offered:.1%} | {outcome.missed:.1%} | {price} |{'' if holds(cell, outcome) else ' FAILS'}",
            flush=True,
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
