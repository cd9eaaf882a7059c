"""How often the gate, on as many new rows, passes what `choose_threshold` says it should. The promise is 90%.

    python benchmarks/passable.py [--studies 400] [--cells '*cost*']

It also gives how often the gate passes the requirement for which the threshold was chosen. Studies in which nothing was
promised are left out. The method for amounts was chosen on lognormal ones with σ of 0.5, 1, 1.5 and 2.
The slack of a cost is the median promise, over the limit that nine in ten of the gates pass.
The exit status is 1 if a cell passes in less than 85% of the others.
"""

import argparse
import sys

import numpy as np
from scipy import special
from simulation.claims import matches, seeded
from simulation.tables import print_table

import fourfold as ff

LEAST_PASSED = 0.85
CELLS = {
    "recall, 300 rows": (300, {"require": "recall>=0.8"}),
    "recall, 3,000 rows": (3000, {"require": "recall>=0.8"}),
    "precision": (2000, {"require": "precision>=0.6"}),
    "recall and FPR": (1000, {"require": ["recall>=0.6", "fpr<=0.3"]}),
    "recall, clusters": (1500, {"require": "recall>=0.8", "cluster": "cluster"}),
    "recall, weights": (1500, {"require": "recall>=0.8", "sample_weight": "weight"}),
    "highest F1": (500, {"maximize": "f1"}),
    "lowest cost, σ = 1 (tuned)": (2000, {"cost_fp": 0.5, "cost_fn": "amount"}),
    "lowest cost, σ = 1.5": (4000, {"cost_fp": 2, "cost_fn": "wild"}),
    "lowest cost, σ = 1.25": (800, {"cost_fp": 1, "cost_fn": "lognormal 1.25"}),
    "lowest cost, σ = 1.75": (1500, {"cost_fp": 0.5, "cost_fn": "lognormal 1.75"}),
    "lowest cost, Pareto 2.2": (1500, {"cost_fp": 0.3, "cost_fn": "Pareto"}),
    "lowest cost, three amounts": (1500, {"cost_fp": 4, "cost_fn": "plan"}),
    "lowest cost, two prices": (1000, {"cost_fp": 1, "cost_fn": 6}),
}


def draw(random: np.random.Generator, n: int, clustered: bool) -> dict[str, np.ndarray]:
    """A fifth of the rows are positive, and the AUC is 0.87. In a cluster of ten rows the scores are alike."""
    truth, noise, cluster = random.random(n) < 0.2, random.normal(size=n), np.arange(n) // 10
    if clustered:
        noise = 0.6 * random.normal(size=n)[cluster] + 0.8 * noise
    more = {"cluster": cluster, "weight": random.lognormal(0, 0.7, n), "amount": random.lognormal(1, 1, n)}
    size = np.log(more["amount"]) - 1
    more |= {f"lognormal {sigma}": np.exp(sigma * size) for sigma in (1.25, 1.75)} | {"wild": more["amount"] ** 1.5}
    more |= {"Pareto": special.ndtr(-size) ** (-1 / 2.2), "plan": np.select([size < 0, size < 0.85], [5, 20], 100)}
    return {"y": truth, "s": noise + 1.6 * truth} | more


def passes(random: np.random.Generator, n: int, options: dict) -> tuple[float, ...] | None:
    """Whether the gate passes what was promised and what was required; the first promise, and the gate's bound."""
    columns = {"truth": "y", "score": "s"}
    chosen = ff.choose_threshold(draw(random, n, "cluster" in options), **columns, **options, resamples=50)
    if not chosen.passable:
        return None
    required = np.ravel(options.get("require", [])).tolist()
    options = options | {"require": chosen.passable + required, "threshold": chosen.threshold}
    options.pop("maximize", None)
    checks = ff.gate(draw(random, n, "cluster" in options), **columns, **options).to_dict()["checks"]
    passed = [check["verdict"] == "pass" for check in checks]
    promise, bound = chosen.passable[0].rpartition("=")[2], checks[0]["low" if ">" in chosen.passable[0] else "high"]
    return all(passed[: len(chosen.passable)]), all(passed[len(chosen.passable) :]), float(promise), bound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--cells", nargs="*", default=["*"])
    given, rows = parser.parse_args(), []
    for name, (n, options) in CELLS.items():
        if matches(name, given.cells):
            random = seeded(name, 0)
            found = list(filter(None, (passes(random, n, options) for _ in range(given.studies))))
            promised, required, promise, bound = np.transpose(found)
            shares = promised.mean().round(3), required.mean().round(3) if "require" in options else ""
            slack = (np.median(promise) / np.quantile(bound, 0.9)).round(2) if "cost_fp" in options else ""
            rows.append([name, len(found), *shares, slack])
    print_table(["Chosen for", "Studies", "Passes what was promised", "Passes what was required", "Slack"], rows)
    return int(min(row[2] for row in rows) < LEAST_PASSED)


if __name__ == "__main__":
    sys.exit(main())
