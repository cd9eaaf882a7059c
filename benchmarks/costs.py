"""Coverage and width of the cost and of its paired difference, where a missed positive costs a heavy-tailed amount.

    python benchmarks/costs.py [--studies 2000] [--cells '*clusters*']

The method was chosen on other populations: 30 to 1,000 positives with lognormal amounts (σ of 1, 1.5 and 2) and nine
other shapes, and a correlation of ±0.4 between amount and score. DOUBT_OF_THE_AMOUNTS was chosen on the cell with
400 rows and σ = 2.25, and those with 500 and 700 rows check it. Widths are medians, over that of the central 95% of the
estimates. A false pass is a gate's upper bound below the truth. The exit status is 1 if a cell covers less than 93%.
"""

import argparse
import itertools
import sys
from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats
from simulation.claims import matches, seeded
from simulation.tables import print_table

import fourfold as ff
from fourfold.data.rows import Rows
from fourfold.engines.memory import renumbered
from fourfold.inference.intervals import infer
from fourfold.inference.measure import measure_batch
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec
from fourfold.metrics.names import find_metric

LEAST_COVERAGE = 0.93
PREVALENCE, CLUSTER_ROWS, NEGATIVE_WEIGHT = 0.08, 10, 4
RECALL, FPR = np.array([0.75, 0.85]), np.array([0.03, 0.08])
"""The second model misses fewer amounts and raises more false alarms, so their difference is skewed too."""
AMOUNTS = {
    "equal": stats.rv_discrete(values=([1], [1])),
    **{f"lognormal {sigma}": stats.lognorm(sigma) for sigma in (0.75, 1.25, 1.75, 2.0, 2.25)},
    "Pareto 2.2": stats.pareto(2.2),
    "Weibull 0.7": stats.weibull_min(0.7),
    "three prices": stats.rv_discrete(values=([5, 20, 100], [0.5, 0.3, 0.2])),
}
HEAVIEST = ("lognormal 2.0", "lognormal 2.25", "Pareto 2.2")


class Cell(NamedTuple):
    rows: int
    amounts: str
    correlation: float
    """Between a positive's score and the normal score of its amount. Below 0, the large amounts are missed."""
    design: str = "plain"

    def amount(self, normal):
        return AMOUNTS[self.amounts].isf(special.ndtr(-normal))

    @property
    def cost_fp(self) -> float:
        return AMOUNTS[self.amounts].mean() / 20

    def truth(self) -> np.ndarray:
        """Each model's cost in the population, by integration over the amounts."""
        normal = np.linspace(-7, 8, 6001)
        cut = special.ndtri(1 - RECALL)[:, None]
        missed = special.ndtr((cut - self.correlation * normal) / np.sqrt(1 - self.correlation**2))
        lost = integrate.trapezoid(missed * self.amount(normal) * stats.norm.pdf(normal), normal)
        return PREVALENCE * lost + (1 - PREVALENCE) * FPR * self.cost_fp

    def draw(self, random: np.random.Generator, studies: int) -> Rows:
        """The studies as groups of rows. In a cluster, the classes, amounts and scores are each alike."""
        n = studies * self.rows

        def normal():
            if self.design != "clusters":
                return random.normal(size=n)
            return 0.6 * random.normal(size=n // CLUSTER_ROWS).repeat(CLUSTER_ROWS) + 0.8 * random.normal(size=n)

        thinned = NEGATIVE_WEIGHT if self.design in ("weights", "prevalence") else 1
        positive = normal() < special.ndtri(PREVALENCE / (PREVALENCE + (1 - PREVALENCE) / thinned))
        size, shared, tie = normal(), normal(), self.correlation * positive
        scores = [tie * size + np.sqrt(1 - tie**2) * (0.9 * shared + np.sqrt(0.19) * normal()) for _ in RECALL]
        cuts = special.ndtri(1 - np.where(positive, RECALL[:, None], FPR[:, None]))
        return Rows(
            positive,
            tuple(scores >= cuts),
            weight=np.where(positive, 1.0, thinned) if self.design == "weights" else None,
            cluster=np.arange(n) // CLUSTER_ROWS if self.design == "clusters" else None,
            roles={"cost_fn": (self.amount(size).astype(float),)},
            offsets=np.arange(0, n + 1, self.rows) if studies > 1 else None,
        )

    def intervals(self, random: np.random.Generator, studies: int) -> np.ndarray:
        """For the cost and the difference: the value, its bounds, the gate's upper bound and a t interval's margin."""
        rows = self.draw(random, studies)
        prices = {"cost_fp": self.cost_fp, "cost_fn": "amount"}
        prices |= {"prevalence": PREVALENCE} if self.design == "prevalence" else {}
        specs = [ModelSpec("", "pred", None, (), prices).wanting([find_metric("cost")])] * 2
        design = Design(rows.weight is not None, rows.cluster is not None)
        (found,) = measure_batch(renumbered(rows), specs, design, Method(), baseline=0)
        return np.array(
            [
                [*infer(it, Method())[:3], infer(it, Method("conservative")).high, 1.96 * it.standard_error()[0]]
                for it in (found.statistics[Key("cost", 0)], found.statistics[Key("cost", 1, 0)])
            ]
        )

    def over_folds(self, random: np.random.Generator) -> np.ndarray:
        """The same for one study in five folds, without the last two."""
        rows = self.draw(random, 1)
        found = ff.evaluate(
            truth=rows.positive,
            pred=dict(zip("ab", rows.predictions, strict=True)),
            fold=np.arange(self.rows) % 5,
            cost_fp=self.cost_fp,
            cost_fn=rows.roles["cost_fn"][0],
            metrics="cost",
        ).to_dict()
        both = found["models"]["a"]["metrics"]["cost"], found["comparisons"][0]
        return np.array([[it["value"], it["low"], it["high"], np.nan, np.nan] for it in both])[..., None]


CELLS = [
    *(Cell(rows, "equal", 0) for rows in (1000, 4000)),
    *itertools.starmap(Cell, itertools.product((1000, 4000), list(AMOUNTS)[1:], (-0.3, 0, 0.3))),
    *(Cell(2000, "lognormal 1.25", 0, design) for design in ("weights", "prevalence", "clusters", "folds")),
    *(Cell(400, f"lognormal {sigma}", -0.3) for sigma in (0.75, 1.25, 1.75, 2.25)),
    *itertools.starmap(Cell, itertools.product((500, 700), HEAVIEST, (-0.2, 0))),
]


def summary(cell: Cell, studies: int) -> list[dict[str, float]]:
    """Of the cost, and of the difference."""
    random = seeded(repr(cell), 0)
    if cell.design == "folds":
        parts = [cell.over_folds(random) for _ in range(studies // 2)]
    else:
        parts = [cell.intervals(random, 50) for _ in range(studies // 50)]
    truths = cell.truth()[0], np.diff(cell.truth())[0]
    return [
        {
            "coverage": np.mean((low <= truth) & (truth <= high)),
            "width": np.median(high - low) / np.ptp(np.quantile(value, [0.025, 0.975])),
            "false pass": np.mean(gate < truth) + 0 * gate[0],
            "t coverage": np.mean(abs(value - truth) <= margin) + 0 * margin[0],
        }
        for truth, (value, low, high, gate, margin) in zip(truths, np.concatenate(parts, axis=-1), strict=True)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--cells", nargs="*", default=["*"])
    given = parser.parse_args()
    found = {cell: summary(cell, given.studies) for cell in CELLS if matches(repr(cell), given.cells)}
    for at, title in enumerate(("Cost: rows", "Difference: rows")):
        rows = [[*cell, *(f"{number:.3f}" for number in both[at].values())] for cell, both in found.items()]
        print_table([title, "Amounts", "Correlation", "Design", "Coverage", "Width", "False pass", "With t"], rows)
    return int(any(each["coverage"] < LEAST_COVERAGE for both in found.values() for each in both))


if __name__ == "__main__":
    sys.exit(main())
