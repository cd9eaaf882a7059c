"""How often two AUCs are called different: when they are equal but their curves differ in shape, and when they differ.

    python benchmarks/verdicts.py [--studies 2000]

DeLong's test rejects too often where a model is blind to a few positives, since a sample may hold none of them. A
verdict asks for more than the test does, and this shows what that gains and costs. Shares are in percent.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from simulation import measuring
from simulation.claims import seeded
from simulation.populations import Study
from simulation.tables import print_table

MOST_FALSE_VERDICTS = 0.08
MOST_POWER_LOST = 0.1


class Model(NamedTuple):
    """Negatives score as a standard normal, and so do the blind share of the positives."""

    mean: float
    spread: float = 1.0
    blind: float = 0.0

    @classmethod
    def even(cls, auc: float, spread: float = 1.0) -> "Model":
        return cls(np.hypot(1, spread) * ndtri(auc), spread)

    @property
    def auc(self) -> float:
        return self.blind / 2 + (1 - self.blind) * ndtr(self.mean / np.hypot(1, self.spread))

    def scores(self, truth, noise, random):
        return np.where(truth & (random.random(len(truth)) >= self.blind), self.mean + self.spread * noise, noise)


class Sample(NamedTuple):
    positives: int
    prevalence: float = 0.25
    correlation: float = 0.7


def blind_and_even(blind: float, mean: float = 4) -> tuple[Model, Model]:
    return (model := Model(mean, blind=blind)), Model.even(model.auc)


def rates(sample: Sample, models: tuple[Model, Model], studies: int) -> np.ndarray:
    """The shares of studies with a small p-value, and with a verdict."""
    random, drawn = seeded(f"{sample} {[round(model.auc, 4) for model in models]}", 0), []
    for _ in range(studies):
        truth = random.random(rows := round(sample.positives / sample.prevalence)) < sample.prevalence
        one, own = random.normal(size=(2, rows))
        other = sample.correlation * one + np.sqrt(1 - sample.correlation**2) * own
        scores = (model.scores(truth, noise, random) for model, noise in zip(models, (one, other), strict=True))
        drawn.append(Study(truth, np.array([*scores])))
    return measuring.comparisons(drawn).mean(axis=0)


TUNING = (Sample(20), Sample(40), Sample(80), Sample(200))
OTHERS = (Sample(25, 0.1, 0.5), Sample(30, 0.5), Sample(60, 0.4, 0.85), Sample(120, 0.3, 0.5))
"""The rule was chosen on the first four, and on no shape but a blind model against an even one."""
PAIRS = {
    "Equal: 1.2 blind positives expected": lambda positives: blind_and_even(1.2 / positives),
    "Equal: 2.4 blind": lambda positives: blind_and_even(2.4 / positives),
    "Equal: 4 blind": lambda positives: blind_and_even(4 / positives),
    "Equal: 0.95, spreads of 2.5 and 0.6": lambda _: (Model.even(0.95, 2.5), Model.even(0.95, 0.6)),
    "0.85 against 0.8": lambda _: (Model.even(0.85), Model.even(0.8)),
    "0.99 against 0.95": lambda _: (Model.even(0.99), Model.even(0.95)),
    "0.995 against 0.98": lambda _: (Model.even(0.995), Model.even(0.98)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=2000)
    studies, samples, rows = parser.parse_args().studies, (*TUNING, *OTHERS), []
    for name, models in PAIRS.items():
        rows.append([name])
        for sample in samples:
            tested, called = rates(sample, models(sample.positives), studies)
            missed = called > MOST_FALSE_VERDICTS if name.startswith("Equal") else tested - called > MOST_POWER_LOST
            rows[-1].append(f"{100 * tested:.1f} → " + (f"**{100 * called:.1f}**" if missed else f"{100 * called:.1f}"))
    print_table(["Positives, and their share", *(f"{it.positives}, {it.prevalence:.0%}" for it in samples)], rows)


if __name__ == "__main__":
    main()
