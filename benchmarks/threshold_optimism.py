"""How near the `expected` values of a chosen threshold come to its true performance in the population.

    python benchmarks/threshold_optimism.py [--studies 500]

The scores are binormal, so the printed threshold's recall and specificity are known exactly. The last column is
for the 95% intervals in a manuscript, which take the threshold as fixed: their coverage, and width over the ideal.
"""

import argparse
import math
import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

import fourfold as ff

RATES = ("youden", "recall", "specificity")
CLUSTER_ROWS = 5


class Cell(NamedTuple):
    n: int
    prevalence: float
    auc: float
    design: str = "plain"
    goal: str = "Youden's J"


GOALS = {
    "Youden's J": {},
    "F1": {"maximize": "f1"},
    "`recall>=0.8`": {"require": "recall>=0.8"},
    "costs 1 and 5": {"cost_fp": 1, "cost_fn": 5},
}
CELLS = [
    Cell(60, 0.4, 0.8),
    Cell(150, 0.3, 0.7),
    Cell(150, 0.3, 0.9),
    Cell(500, 0.1, 0.8),
    Cell(1000, 0.3, 0.85),
    Cell(20_000, 0.02, 0.85),
    *(Cell(150, 0.3, 0.8, design) for design in ("five grades", "weights", "clusters")),
    *(Cell(200, 0.3, 0.8, goal=goal) for goal in list(GOALS)[1:]),
]


def study(cell, rng):
    """The error of each rate's apparent and expected value, and of its two bounds. None if no threshold qualifies."""
    gap = math.sqrt(2) * ndtri(cell.auc)
    truth, noise, design = rng.random(cell.n) < cell.prevalence, rng.normal(size=cell.n), {}
    if cell.design == "clusters":
        design["cluster"] = np.arange(cell.n) // CLUSTER_ROWS
        noise = (noise + rng.normal(size=cell.n)[design["cluster"]]) / math.sqrt(2)
    elif cell.design == "weights":
        design["sample_weight"] = np.exp(rng.normal(size=cell.n) / 2)
    score = noise + gap * truth
    if cell.design == "five grades":
        score = (np.floor(score / 0.6) * 0.6).clip(-0.6, 1.8)
    choice = ff.choose_threshold(truth=truth, score=score, **design, **GOALS[cell.goal])
    if not (found := choice.to_dict())["expected"]:
        return None
    cut = -math.inf if cell.design == "five grades" and found["threshold"] == -0.6 else found["threshold"]
    true = {"recall": ndtr(gap - cut), "specificity": ndtr(cut)}
    true["youden"] = true["recall"] + true["specificity"] - 1
    for end in ("low", "high"):
        estimates = choice._report.models[0].evidence
        found[end] = {"youden": math.nan} | {rate: getattr(estimates[rate], end) for rate in RATES[1:]}
    return [[found[kind][rate] - true[rate] for rate in RATES] for kind in ("apparent", "expected", "low", "high")]


def intervals(errors):
    """Of recall, and then of specificity."""
    apparent, _, low, high = errors[:, :, 1:].swapaxes(0, 1)
    covered, ideal = ((low <= 0) & (high >= 0)).mean(axis=0), np.ptp(np.quantile(apparent, [0.025, 0.975], 0), axis=0)
    return "; ".join(map("{:.1%}, {:.2f}".format, covered, (high - low).mean(axis=0) / ideal))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    studies = parser.parse_args().studies
    print("| Rows | Prevalence | AUC | Design | Goal | Bias of J | Error of J | Of recall | Of specificity | Bounds |")
    print("|--:|--:|--:|---|---|--:|--:|--:|--:|---|")
    for cell in CELLS:
        rng = np.random.default_rng(zlib.crc32(repr(cell).encode()))
        errors = np.array([each for each in (study(cell, rng) for _ in range(studies)) if each])
        columns = [errors[:, :2, 0].mean(axis=0), *np.sqrt((errors[:, :2] ** 2).mean(axis=0)).T]
        shown = " | ".join(f"{apparent:.3f} → {expected:.3f}" for apparent, expected in columns)
        shown += f" | {intervals(errors)}"
        print(
            f"| {cell.n:,} | {cell.prevalence:.0%} | {cell.auc} | {cell.design} | {cell.goal} | {shown} |", flush=True
        )


if __name__ == "__main__":
    main()
