"""How near the `expected` values of a chosen threshold come to its true performance in the population.

    python benchmarks/threshold_optimism.py [--studies 1000]

The scores are binormal, so the true recall and specificity at any threshold are known exactly. The second table is
for the 95% intervals in a manuscript, at the threshold that it prints. Each cell has the coverage of an interval that
takes the threshold as fixed, and then that of the manuscript's. Their mean width follows, over that of a margin around
the expected value that covers just 95% of these studies: for the ratios, as a median on the log scale.
"""

import argparse
import math
import zlib
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

import fourfold as ff
from fourfold.analyses.threshold.optimism import with_intervals

RATES = ("youden", "recall", "specificity")
MEASURES = ("recall", "specificity", "precision", "npv", "lr_plus", "lr_minus")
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


def true_values(cell, threshold):
    if cell.design == "five grades":  # The scores are rounded down, and the lowest grade holds all that lie below it.
        threshold = math.ceil(threshold / 0.6 - 1e-9) * 0.6 if threshold > -0.6 else -math.inf
    recall, specificity, share = ndtr(separation(cell) - threshold), ndtr(threshold), cell.prevalence
    return {
        "youden": recall + specificity - 1,
        "recall": recall,
        "specificity": specificity,
        "precision": share * recall / (share * recall + (1 - share) * (1 - specificity)),
        "npv": (1 - share) * specificity / ((1 - share) * specificity + share * (1 - recall)),
        "lr_plus": recall / (1 - specificity),
        "lr_minus": (1 - recall) / specificity,
    }


def separation(cell):
    return math.sqrt(2) * ndtri(cell.auc)


def study(cell, rng):
    """The errors of the apparent and the expected rates, and the intervals. None if no threshold qualifies."""
    truth, noise, design = rng.random(cell.n) < cell.prevalence, rng.normal(size=cell.n), {}
    if cell.design == "clusters":
        design["cluster"] = np.arange(cell.n) // CLUSTER_ROWS
        noise = (noise + rng.normal(size=cell.n)[design["cluster"]]) / math.sqrt(2)
    elif cell.design == "weights":
        design["sample_weight"] = np.exp(rng.normal(size=cell.n) / 2)
    score = noise + separation(cell) * truth
    if cell.design == "five grades":
        score = (np.floor(score / 0.6) * 0.6).clip(-0.6, 1.8)
    choice = ff.choose_threshold(truth=truth, score=score, **design, **GOALS[cell.goal])
    if not (found := choice.to_dict())["expected"]:
        return None
    true = true_values(cell, choice.threshold)
    errors = [[found[kind][rate] - true[rate] for rate in RATES] for kind in ("apparent", "expected")]
    (model,), true = choice._report.models, true_values(cell, choice.shortest)
    fixed, chosen = model.evidence, with_intervals(choice._expected, model, choice._report.method)
    ends = [
        [true[it], fixed[it].low, fixed[it].high, chosen[it].value, chosen[it].low, chosen[it].high] for it in MEASURES
    ]
    return errors, ends


def accuracy(errors):
    columns = [errors[:, :, 0].mean(axis=0), *np.sqrt((errors**2).mean(axis=0)).T]
    return [f"{apparent:.3f} → {expected:.3f}" for apparent, expected in columns]


def intervals(ends):
    for name, columns in zip(MEASURES, ends.transpose(1, 2, 0), strict=True):
        is_ratio = name.startswith("lr_")
        true, fixed_low, fixed_high, value, low, high = np.log(columns) if is_ratio else columns
        covered = np.mean((fixed_low <= true) & (true <= fixed_high)), np.mean((low <= true) & (true <= high))
        ideal = 2 * np.nanquantile(abs(value - true), 0.95, method="higher")
        width = (np.nanmedian if is_ratio else np.nanmean)(high - low)
        yield "{:.1%} → {:.1%}, {:.2f}".format(*covered, width / ideal)


def show(headers, rows):
    headers = ["Rows", "Prevalence", "AUC", "Design", "Goal", *headers]
    lines = [[f"{it.n:,}", f"{it.prevalence:.0%}", str(it.auc), it.design, it.goal, *row] for it, row in rows.items()]
    for line in (headers, ["---"] * len(headers), *lines):
        print(f"| {' | '.join(line)} |")
    print()


@np.errstate(all="ignore")
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies, of_values, of_intervals = parser.parse_args().studies, {}, {}
    for cell in CELLS:
        rng = np.random.default_rng(zlib.crc32(repr(cell).encode()))
        errors, ends = zip(*filter(None, (study(cell, rng) for _ in range(studies))), strict=True)
        of_values[cell], of_intervals[cell] = accuracy(np.array(errors)), list(intervals(np.array(ends, float)))
    show(["Bias of J", "Error of J", "Of recall", "Of specificity"], of_values)
    show(MEASURES, of_intervals)


if __name__ == "__main__":
    main()
