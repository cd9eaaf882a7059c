"""Do the bands of the figures cover, do the bounds of ICI and ECE, and what does `calibrate` choose?

    python benchmarks/calibration.py {bands,errors,auto} [--studies 500]

Each prints a Markdown table. In every population the true log odds are normal, so the true curves are known.
A width is the median interval's, over the range of the middle 95% of the estimates.
"""

import argparse
import zlib
from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri
from simulation.measuring import REPORT, intervals
from simulation.populations import Study
from simulation.tables import print_table

import fourfold as ff
from fourfold.inference.moments import Key

QUANTILES = np.array([0.1, 0.5, 0.9, 0.975])
RATES = np.array([0.01, 0.05, 0.2, 0.5])
ENDS = "low", "high"
MODELS = {
    "calibrated": lambda x: x,
    "too high": lambda x: x + 0.5,
    "overconfident": lambda x: 1.6 * x,
    "slope 0.5": lambda x: 2 * x,
    "bent": lambda x: x + 0.75 * np.sin(1.3 * x),
    "curved": lambda x: x + 0.5 * np.logaddexp(0, x),
}
"""From the true log odds to the model's."""


class Design(NamedTuple):
    name: str
    rows: int
    centre: float = -1.1
    """The mean of the true log odds. These give 30% positives, and -5.5 gives 1%."""
    cluster_rows: int = 1
    sampling: str = ""
    spread: float = 1.4
    flipped: tuple[float, float] = (0.0, 0.0)
    """The shares of negatives and of positives whose label is wrong."""

    def risk(self, x):
        return self.flipped[0] + (1 - sum(self.flipped)) * expit(x)

    def draw(self, rng):
        """The true log odds, and the options that describe the rows."""
        cluster = np.arange(self.rows) // self.cluster_rows
        # Within a cluster, both the log odds and the chance that decides the truth have a correlation of a half.
        x, chance = (rng.normal(size=(2, self.rows))[:, cluster] + rng.normal(size=(2, self.rows))) / np.sqrt(2)
        x = self.centre + self.spread * x
        options = {"truth": ndtr(chance) < self.risk(x)} | ({"cluster": cluster} if self.cluster_rows > 1 else {})
        if not self.sampling:
            return x, options
        share = np.where(options["truth"] if self.sampling == "class" else x > self.centre + self.spread / 2, 1, 0.2)
        kept = rng.random(self.rows) < share
        return x[kept], {name: column[kept] for name, column in (options | {"sample_weight": 1 / share}).items()}

    def studies(self, number, label=""):
        rng = np.random.default_rng(zlib.crc32((self.name + label).encode()))
        return (self.draw(rng) for _ in range(number))

    @property
    def population(self):
        """Evenly spaced quantiles of the true log odds, falling."""
        return self.centre - self.spread * ndtri((np.arange(200_000) + 0.5) / 200_000)


DESIGNS = [
    Design("100 rows", 100),
    Design("1,000 rows", 1000),
    Design("5,000 rows, 1% positive", 5000, centre=-5.5),
    Design("200 clusters of 5", 1000, cluster_rows=5),
    Design("20 clusters of 50", 1000, cluster_rows=50),
    Design("weights: a fifth of the negatives", 2000, sampling="class"),
    Design("weights: a fifth of the low scores", 2000, sampling="score"),
]
NOISY = [
    Design("10,000 rows, 3% of labels wrong", 10_000, centre=-1.5, spread=2.2, flipped=(0.03, 0.03)),
    Design("10,000 rows, 15% of positives unlabelled", 10_000, centre=0, spread=3, flipped=(0, 0.15)),
    Design("50,000 rows, 1% of negatives wrong", 50_000, centre=-4, spread=2.5, flipped=(0.01, 0)),
]


def judged(value, low, high, true):
    """The coverage and the width, over the first axis. NaN marks a study without an interval."""
    covered = np.nanmean(np.where(np.isnan(low), np.nan, (low <= true) & (true <= high)), axis=0)
    return covered, np.nanmedian(high - low, axis=0) / np.ptp(np.nanquantile(value, [0.025, 0.975], axis=0), axis=0)


def bands(studies):
    def row(design, model):
        risk = design.risk(design.population)
        recall = np.interp(RATES, np.cumsum(1 - risk) / np.sum(1 - risk), np.cumsum(risk) / np.sum(risk))
        at, found = design.centre + design.spread * ndtri(QUANTILES), []
        for x, options in design.studies(studies, model):
            result = ff.evaluate(prob=expit(MODELS[model](x)), metrics=["brier"], **options)
            smooth, roc = result.curve("reliability"), result.curve("roc")
            if len(smooth["prob"]):
                places = MODELS[model](at), logit(smooth["prob"])
                of_curve = (expit(np.interp(*places, logit(smooth[it]), np.nan, np.nan)) for it in ("observed", *ENDS))
                of_roc = (np.interp(RATES, roc["fpr"], roc[it]) for it in ("recall", *ENDS))
                found.append(np.hstack([list(of_curve), list(of_roc)]))
        outcomes = judged(*np.swapaxes(found, 0, 1), np.append(design.risk(at), recall))
        return [design.name, model, *(f"{covered:.1%}, {width:.2f}" for covered, width in zip(*outcomes, strict=True))]

    heads = [*(f"Calibration at the {100 * q:g}% quantile" for q in QUANTILES), *(f"ROC at {f:.0%}" for f in RATES)]
    cases = [(design, "curved") for design in DESIGNS] + [(design, "calibrated") for design in NOISY]
    print_table(["Design", "Model", *heads], (row(*case) for case in [*cases, (DESIGNS[1], "bent")]))


def errors(studies):
    """The true values are the metrics' own, in the whole population. The second model is as far off the other way."""

    def row(design, model, name):
        x = design.population[5::10]
        weights, truth = np.append(design.risk(x), 1 - design.risk(x)), np.arange(2 * len(x)) < len(x)
        true = [ff.metric(name, truth, np.tile(each, 2), sample_weight=weights) for each in both(model, x)]
        drawn = [
            Study(options["truth"], both(model, x), options.get("sample_weight"), None, options.get("cluster"))
            for x, options in design.studies(studies, model)
        ]
        own, difference = intervals(drawn, 0.5, [(REPORT, Key(name, 0)), (REPORT, Key(name, 1, 0))]).values()
        (covered, width), (paired, _) = judged(*own[:3], true[0]), judged(*difference[:3], true[1] - true[0])
        shares = covered, np.mean(own.high < true[0]), paired
        values = f"{true[0]:.3f}", f"{own.value.mean():.3f}", f"{width:.2f}"
        return [design.name, model, name, *values, *(f"{share:.1%}" for share in shares)]

    def both(model, x):
        return expit([MODELS[model](x), x - 0.3 if model == "calibrated" else 2 * x - MODELS[model](x)])

    heads = ["True", "Mean", "Width", "Coverage", "False passes", "Coverage of a difference"]
    models, designs = ("calibrated", "too high", "overconfident"), [*DESIGNS, NOISY[0]]
    print_table(
        ["Design", "Model", "Metric", *heads], (row(*case) for case in product(designs, models, ("ici", "ece")))
    )


def auto(studies):
    methods = ("none", "intercept", "logistic", "isotonic")

    def row(design, model):
        risk, prob = expit(design.population[20::40]), expit(MODELS[model](design.population[20::40]))
        chosen, covered = Counter(), 0
        for x, options in design.studies(studies, model):
            result = ff.calibrate(prob=expit(MODELS[model](x)), **options)
            mapped, after = result.apply(prob), result.after["log_loss"]
            chosen[result.method] += 1
            covered += after.low <= -np.mean(risk * np.log(mapped) + (1 - risk) * np.log1p(-mapped)) <= after.high
        return [
            design.name,
            model,
            *(f"{count / studies:.1%}" for count in (*map(chosen.__getitem__, methods), covered)),
        ]

    fresh = [Design("400 rows, half positive", 400, 0, spread=2.5), Design("80 clusters of 8", 640, -2, 8, spread=1)]
    cases = [(design, "calibrated") for design in DESIGNS + fresh]
    cases += [(design, model) for model in ("too high", "overconfident") for design in DESIGNS[:2]]
    cases += [(Design("200 rows", 200), model) for model in ("calibrated", "slope 0.5", "overconfident")]
    cases += [(DESIGNS[1], "bent"), (Design("10,000 rows", 10_000), "bent")]
    print_table(["Design", "Model", *methods, "Log loss on new rows covered"], (row(*case) for case in cases))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["bands", "errors", "auto"])
    parser.add_argument("--studies", type=int, default=500)
    arguments = parser.parse_args()
    {"bands": bands, "errors": errors, "auto": auto}[arguments.part](arguments.studies)
