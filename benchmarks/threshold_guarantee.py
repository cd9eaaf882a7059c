"""How often a chosen threshold misses its requirement in the population, and what that safety costs.

    python benchmarks/threshold_guarantee.py [--studies 2000] [--cells '*hospitals*'] [--grid] [--without NAME]

Every population has a known ROC curve, so each offered threshold is judged exactly. It prints the worst case of each
kind of design, and every case that misses a target. The exit status is 1 if one does.
"""

import argparse
import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from simulation import measuring
from simulation.cells import CELLS
from simulation.claims import matches, seeded
from simulation.populations import BASELINE, Audit, Binormal, Masses, Population, Study, Tallies, Videos
from simulation.tables import print_table

from fourfold.inference.simultaneous import Tables

MOST_MISSED = 0.12
LEAST_OFFERED = 0.95
HIGHEST_PRICE = 0.08
"""The last two apply to the cases that are called ample."""


@dataclass(frozen=True)
class Bent:
    """The rows of a design, with their scores bent to a ROC curve of straight lines through these corners."""

    design: Binormal
    recall: tuple[float, ...]
    fpr: tuple[float, ...]

    def masses(self, model: int) -> Masses:
        score = np.linspace(0, len(self.fpr) - 1, 20_001)
        recall, fpr = (np.diff(np.interp(score, np.arange(len(rate)), rate)) for rate in (self.recall, self.fpr))
        return Masses(-score[1:], self.design.prevalence * recall, (1 - self.design.prevalence) * fpr)

    @cached_property
    def _unbent(self) -> Masses:
        return self.design.masses(BASELINE)

    def draw(self, random: np.random.Generator) -> Study:
        study, (prob, positives, negatives) = self.design.draw(random), self._unbent

        def bent(masses, corners):
            above = np.interp(-study.prob[BASELINE], -prob, masses.cumsum() / masses.sum())
            return -np.interp(above, corners, np.arange(len(corners)))

        return study._replace(prob=np.where(study.truth, bent(positives, self.recall), bent(negatives, self.fpr))[None])


def flat_precision(n: int, prevalence: float, kind=Binormal, **design) -> Bent:
    """No threshold reaches a precision of 0.9, and all that find up to 99% of the positives just miss it."""
    fpr = 0.99 * prevalence / (1 - prevalence) * (1 - 0.8999) / 0.8999
    return Bent(kind(n, prevalence, 0.95, **design), (0, 0.99, 1), (0, fpr, 1))


class Case(NamedTuple):
    kind: str
    name: str
    require: tuple[str, ...]
    population: Population
    maximize: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.name}, `{'`, `'.join(self.require)}`"


class Outcome(NamedTuple):
    offered: float
    missed: float
    price: float
    """How far the objective of an offered threshold lies below the best that meets the requirement, on average."""


def simulate(case: Case, studies: int, seed: int = 0) -> Outcome:
    random, objective = seeded(str(case), seed), measuring.threshold_objective(case.require, case.maximize)
    chosen = [measuring.chosen_threshold(case.population.draw(random), objective) for _ in range(studies)]
    offered = np.array([threshold for threshold in chosen if threshold is not None])
    prob, *classes = case.population.masses(BASELINE)
    flagged = np.cumsum(classes, axis=1)
    cells = np.vstack([flagged, flagged[:, -1:] - flagged])
    reached = np.array([np.interp(-offered, -prob, cell) for cell in cells])
    possible, reached = Tables(cells, cells), Tables(reached, reached)
    best = objective.gain(possible)[objective.met_as_observed(possible)].max(initial=-math.inf)
    price = best - objective.gain(reached).mean() if len(offered) and best > -math.inf else math.nan
    return Outcome(len(offered) / studies, np.count_nonzero(~objective.met_as_observed(reached)) / studies, price)


def holds(case: Case, outcome: Outcome) -> bool:
    affordable = outcome.offered >= LEAST_OFFERED and outcome.price <= HIGHEST_PRICE
    return outcome.missed <= MOST_MISSED and (affordable or case.kind != "ample")


PRECISION, RECALL = ("precision>=0.9",), ("recall>=0.9",)
SIZES = ((100, 0.5), (300, 0.1), (1000, 0.3), (10_000, 0.01), (10_000, 0.5))
DESIGNS = {
    ("weights", "lognormal"): {"weights": "lognormal", "sigma": 1},
    ("weights", "heavy lognormal"): {"weights": "lognormal", "sigma": 1.5},
    ("weights", "case-control"): {"weights": "by class"},
    ("strata", "4:1"): {"weights": "by score"},
    ("clusters", "of 5 rows"): {"clusters": "equal"},
    ("clusters", "of 25 rows"): {"clusters": "equal", "size": 25},
    ("clusters", "of one class"): {"clusters": "one class"},
    ("clusters", "with weights"): {"clusters": "unequal", "weights": "lognormal"},
}
HOSPITALS = Tallies(3000, 0.07, 0.82, 0.2, hospitals=8, differ=0.1, unequal=0.3, grade=0.05)
AUDITS = {
    "100:10:1": CELLS["strata-100:10:1"],
    "100:10:1, 5,000 rows": CELLS["strata-100:10:1-ample"],
    "30:1, hidden positives": CELLS["strata-30:1-hidden"],
    "10:1, 3,000 rows": Audit(3000, 0.1, 0.9, bands=(0.1,), rates=(1, 10)),
}
CASES = [
    Case("ample", "3,333 rows", PRECISION, Binormal(3333, 0.3, 0.95)),
    Case("ample", "3,333 rows", RECALL, Binormal(3333, 0.3, 0.95), "precision"),
    *(Case("plain", f"{n:,} rows, {share:.0%}", RECALL, Binormal(n, share, 0.8)) for n, share in SIZES),
    *(Case("plain", f"{n:,} rows, {share:.0%}, flat", PRECISION, flat_precision(n, share)) for n, share in SIZES),
    Case("plain", "ties", RECALL, Binormal(1000, 0.3, 0.8, ties=True)),
    Case("plain", "1,000 rows", PRECISION + RECALL, Binormal(1000, 0.5, 0.99)),
    Case("plain", "flat", ("accuracy>=0.8",), Bent(Binormal(1000, 0.5, 0.8), (0, 0.5998, 1, 1), (0, 0, 0.4002, 1))),
    Case("plain", "flat", ("youden>=0.0001",), Bent(Binormal(300, 0.3, 0.8), (0, 1), (0, 1))),
    Case("plain", "flat", ("lr_plus>=5",), Bent(Binormal(300, 0.3, 0.8), (0, 0.9998, 1), (0, 0.2, 1))),
    *(Case(*names, RECALL, Binormal(1500, 0.1, 0.85, **design)) for names, design in DESIGNS.items()),
    *(Case(*names, PRECISION, Binormal(2000, 0.2, 0.98, **design)) for names, design in DESIGNS.items()),
    *(Case(kind, f"{name}, flat", PRECISION, flat_precision(2000, 0.2, **it)) for (kind, name), it in DESIGNS.items()),
    *(
        Case("strata", name, (require,), audit)
        for name, audit in AUDITS.items()
        for require in ("recall>=0.9", "recall>=0.6", "precision>=0.5", "f1>=0.3")
    ),
    Case("strata", "100:1, flat", PRECISION, flat_precision(1500, 0.02, Audit, bands=(0.02,), rates=(1, 100))),
    *(Case("hospitals", "8", (each,), HOSPITALS) for each in ("recall>=0.9", "precision>=0.3", "mcc>=0.25")),
    Case("videos", "40, a tenth fail", RECALL, Videos(40, 100, 0.101)),
    Case("videos", "80, a tenth fail", RECALL, Videos(80, 100, 0.101)),
    Case("videos", "40, a sixth fail", ("recall>=0.85",), Videos(40, 100, 0.16)),
    Case("videos", "100, failing in part", RECALL, Videos(100, 100, 0.17, least=0.2)),
    Case("videos", "100, a ninth fail", PRECISION, Videos(100, 100, 0.11)),
    *(
        Case("fresh", name, (require,), CELLS[name])
        for name in (
            *("lognormal-1.2", "case-control", "strata-50:5:1", "strata-20:1"),
            *("clusters-90", "clusters-150-strata", "hospitals-10", "videos-70"),
        )
        for require in ("recall>=0.75", "specificity>=0.95", "precision>=0.4")
    ),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", nargs="+", default=["*"], help="patterns for the cases' names")
    parser.add_argument("--without", metavar="NAME", help="an allowance to switch off")
    parser.add_argument("--grid", action="store_true", help="print every case")
    given = parser.parse_args()
    with measuring.without(given.without):
        found = [(case, simulate(case, given.studies, given.seed)) for case in CASES if matches(str(case), given.cells)]
    worst = {case.kind: case for case, _ in sorted(found, key=lambda each: each[1].missed)}
    rows = [
        [
            str(case) + ("" if holds(case, outcome) else " **missed**"),
            *(f"{100 * share:.1f}" for share in outcome[:2]),
            "" if math.isnan(outcome.price) else f"{outcome.price:.3f}",
        ]
        for case, outcome in found
        if given.grid or case.kind == "ample" or case is worst[case.kind] or not holds(case, outcome)
    ]
    print_table(["Case", "Offered", "Broken", "Price"], rows)
    return int(not all(holds(*each) for each in found))


if __name__ == "__main__":
    sys.exit(main())
