"""Coverage, width and false alarms of `pool`, with 5 to 40 centres, studies or readers of unequal size.

    python benchmarks/pooling.py [--runs 300] [--only centres] [--groups 5 12 40] [--seed 0]

A population is many groups whose true values are known. Its typical value is their mean, on the scale on which the
metric is pooled. A prediction covers the share of the population that lies within it. An interval's width is its
median over that of the central 95% of the estimates, and a prediction's over that of the central 95% of the groups.
A false alarm is a verdict of better or worse between two models that are equally good in a typical group.
"""

import argparse
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri
from simulation.tables import print_table

import fourfold as ff

POPULATION = 5_000
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(30)
RATES = ("recall", "specificity")
RATIOS = ("lr_plus", "lr_minus", "diagnostic_odds_ratio")
OF_RISKS = ("roc_auc", "observed_expected", "calibration_slope", "calibration_intercept")


def sizes(random, count, median):
    """The largest of ten groups is typically ten times the smallest."""
    return np.maximum(random.lognormal(math.log(median), 0.75, count), median / 5).round().astype(int)


def solved(excess, shape):
    """Where a rising function is zero, by bisection."""
    low, high = np.full(shape, -10.0), np.full(shape, 10.0)
    for _ in range(30):
        middle = (low + high) / 2
        low, high = np.where(excess(middle) > 0, (low, middle), (middle, high))
    return low


class Centres(NamedTuple):
    """Two models' risks. Their logits are normal within each class, and each model's AUC, slope and O/E vary."""

    name: str
    rows: int
    prevalence: float
    spread: float
    lead: float = 0.0
    """Of the second model's AUC, on the logit scale."""
    design: str = ""
    metrics: tuple = OF_RISKS
    auc: float = 0.76
    kind = "centres"

    def population(self, random):
        prevalence = expit(logit(self.prevalence) + random.normal(0, 0.3, POPULATION))
        shared, found = random.normal(size=(3, POPULATION)), {"prevalence": prevalence}
        for model, lead in (("a", 0), ("b", self.lead)):
            effects = self.spread * (0.95 * shared + 0.3 * random.normal(size=shared.shape))
            auc, slope, ratio = (
                expit(logit(self.auc) + lead + effects[0]),
                0.9 + effects[1] / 2,
                np.exp(effects[2] * 0.7),
            )
            apart, slope = np.sqrt(2) * ndtri(np.maximum(auc, 0.52)), np.maximum(slope, 0.2)
            means = logit(prevalence) + np.array([apart**2, -(apart**2)]) / 2

            def mean_risk(shift, means=means, apart=apart, slope=slope):
                risks = expit((means[..., None] + apart[:, None] * NODES) / slope[:, None] + shift[:, None])
                return (risks @ NODE_WEIGHTS / NODE_WEIGHTS.sum() * [prevalence, 1 - prevalence]).sum(axis=0)

            shift = solved(lambda it, ratio=ratio, risk=mean_risk: risk(it) - prevalence / ratio, POPULATION)
            cut = (logit(self.prevalence) - shift) * slope
            found[model] = {
                "roc_auc": ndtr(apart / np.sqrt(2)),
                "observed_expected": ratio,
                "calibration_slope": slope,
                "calibration_intercept": solved(lambda it, risk=mean_risk: risk(it) - prevalence, POPULATION) - shift,
                "recall": ndtr((means[0] - cut) / apart),
                "specificity": ndtr((cut - means[1]) / apart),
                "line": np.array([*means / slope + shift, apart / slope]),
            }
        return found

    def run(self, population, count, random):
        centre = np.repeat(np.arange(count), sizes(random, count, self.rows))
        of_row, rows = random.choice(POPULATION, count)[centre], len(centre)
        unit, options = np.arange(rows), {"metrics": self.metrics}
        if self.design == "clusters":  # About three rows of a patient share their outcome and half of their noise.
            unit = options["cluster"] = np.unique(unit // 3 * count + centre, return_inverse=True)[1]
        truth = random.random(rows)[unit] < population["prevalence"][of_row]
        noise = (
            0.7 * random.normal(size=rows)[unit]
            + 0.55 * random.normal(size=rows)
            + 0.456 * random.normal(size=(2, rows))
        )
        lines = [population[model]["line"][:, of_row] for model in "ab"]
        risks = [expit(np.where(truth, *line[:2]) + line[2] * own) for line, own in zip(lines, noise, strict=True)]
        kept = np.ones(rows, bool)
        if self.design == "weights":  # A case-control sample of a quarter of the negatives.
            kept = truth | (random.random(rows) < 0.25)
            options["sample_weight"] = np.where(truth, 1.0, 4.0)[kept]
        if "recall" in self.metrics:
            options["threshold"] = self.prevalence
        return ff.pool(truth=truth[kept], prob={"a": risks[0][kept], "b": risks[1][kept]}, by=centre[kept], **options)


class Studies(NamedTuple):
    """The logits of recall and specificity are normal, with a correlation of -0.5."""

    name: str
    positives: int
    typical: tuple
    spreads: tuple
    metrics: tuple = RATES
    kind = "studies"

    def population(self, random):
        effects = random.multivariate_normal([0, 0], [[1, -0.5], [-0.5, 1]], POPULATION)
        recall, specificity = expit(logit(self.typical) + self.spreads * (effects - effects.mean(axis=0))).T
        return {"test": {"recall": recall, "specificity": specificity}}

    def run(self, population, count, random):
        chosen, positives = random.choice(POPULATION, count), sizes(random, count, self.positives)
        trials = positives, (positives * random.uniform(1, 5, count)).round().astype(int)
        tp, tn = (random.binomial(n, population["test"][rate][chosen]) for n, rate in zip(trials, RATES, strict=True))
        return ff.pool(by=np.arange(count), tp=tp, fn=trials[0] - tp, tn=tn, fp=trials[1] - tn, metrics=self.metrics)


class Readers(NamedTuple):
    """Normal scores in two modalities, with effects of the reader, of the case, and of both with the modality."""

    name: str
    cases: tuple
    auc: float
    spread: float
    skipped: float
    """The largest share of the cases that a reader skips."""
    lead: float = 0.0
    metrics: tuple = ("roc_auc", *RATES, "accuracy", "balanced_accuracy", "precision", "npv")
    kind = "readers"

    def population(self, random):
        usual, shared, found = np.sqrt(2) * ndtri(self.auc), random.normal(size=(2, POPULATION)), {}
        share = self.cases[0] / sum(self.cases)
        for model, lead in (("a", 0), ("b", self.lead)):
            effects = self.spread * (0.85 * shared + 0.5 * random.normal(size=shared.shape))
            apart, cut = usual + lead + effects[0], usual / 2 + effects[1]
            recall, specificity = ndtr(apart - cut), ndtr(cut)
            tp, tn = share * recall, (1 - share) * specificity
            found[model] = {
                "roc_auc": ndtr(apart / np.sqrt(2)),
                "recall": recall,
                "specificity": specificity,
                "accuracy": tp + tn,
                "balanced_accuracy": (recall + specificity) / 2,
                "precision": tp / (tp + 1 - share - tn),
                "npv": tn / (tn + share - tp),
                "line": np.array([apart, cut]),
            }
        return found

    def run(self, population, count, random):
        cases, chosen = sum(self.cases), random.choice(POPULATION, count)
        truth = random.random(cases) < self.cases[0] / cases
        reader, case = np.nonzero(random.random((count, cases)) >= random.uniform(0, self.skipped, (count, 1)))
        shared, scores = 0.3**0.5 * random.normal(size=cases)[case] + 0.2**0.5 * random.normal(size=len(case)), {}
        for model in "ab":
            noise = shared + 0.3**0.5 * random.normal(size=cases)[case] + 0.2**0.5 * random.normal(size=len(case))
            apart, cut = population[model]["line"][:, chosen[reader]]
            scores[model] = truth[case] * apart + noise - cut
        return ff.pool(truth=truth[case], score=scores, threshold=0, by=reader, id=case, metrics=self.metrics)


POPULATIONS = [
    Centres("75 events a centre", 300, 0.25, 0.3),
    Centres("75 events, all alike", 300, 0.25, 0.0),
    Centres("75 events, one model better", 300, 0.25, 0.3, lead=0.25),
    Centres("20 events a centre", 200, 0.1, 0.3),
    Centres("10 events a centre", 100, 0.1, 0.3),
    Centres("Case-control weights", 600, 0.1, 0.3, design="weights"),
    Centres("Clusters within centres", 450, 0.25, 0.3, design="clusters"),
    Centres("A threshold, 30 events", 150, 0.2, 0.3, metrics=RATES),
    Centres("A threshold, clusters", 300, 0.25, 0.3, lead=0.25, design="clusters", metrics=RATES),
    Studies("50 positives a study", 50, (0.85, 0.8), (0.7, 0.6), (*RATES, *RATIOS)),
    Studies("50 positives, all alike", 50, (0.85, 0.8), (0.0, 0.0)),
    Studies("20 positives, many empty cells", 20, (0.96, 0.97), (0.7, 0.7)),
    Studies("100 positives, very unlike", 100, (0.92, 0.78), (1.6, 0.6)),
    Readers("50 + 50 cases", (50, 50), 0.85, 0.2, 0.0),
    Readers("30 + 120 cases, some skipped", (30, 120), 0.8, 0.3, 0.4),
    Readers("45 + 70 cases, AUC 0.95", (45, 70), 0.93, 0.3, 0.1, lead=0.3),
]


def typical_values(kind, population):
    """For each quantity its typical value and, if it has them, the true values in the groups."""
    last = population["test" if kind == "studies" else "b"]
    found = {}
    for name, values in last.items():
        if name == "line":
            continue
        if kind == "readers" or name.startswith("calibration"):
            found[name] = values.mean(), values
        else:
            to, back = (np.log, np.exp) if name == "observed_expected" else (logit, expit)
            found[name] = back(to(values).mean()), values
        if "a" in population:
            found[f"difference in {name}"] = (values - population["a"][name]).mean(), values - population["a"][name]
    if kind != "studies":
        return found
    (recall, _), (specificity, _) = found["recall"], found["specificity"]
    plus, minus = recall / (1 - specificity), (1 - recall) / specificity
    return found | {name: (value, None) for name, value in zip(RATIOS, (plus, minus, plus / minus), strict=True)}


def simulate(source, population, count, runs, random):
    """For each quantity, its JSON in every run. A run that is refused counts as one without an interval."""
    seen = defaultdict(list)
    for _ in range(runs):
        try:
            result = source.run(population, count, random)
        except ff.InputError:
            continue
        for name in source.metrics:
            seen[name].append(vars(result.metric(name, None if source.kind == "studies" else "b")))
        for each in result._outcome.report.comparisons:
            seen[f"difference in {each.metric}"].append(vars(each.estimate) | {"verdict": each.verdict})
    return seen


def line(found, typical, values, runs, equal):
    """How often there is an interval, its coverage and width, the same of the prediction, and the false alarms."""
    value, low, high, lowest, highest = (
        np.array([each[key] for each in found], float)
        for key in ("value", "low", "high", "prediction_low", "prediction_high")
    )
    given, predicted = ~np.isnan(low), ~np.isnan(lowest)
    with np.errstate(invalid="ignore"):
        width = np.median((high - low)[given]) / np.ptp(np.quantile(value[given], [0.025, 0.975], method="nearest"))
    cells = [
        f"{given.sum() / runs:.0%}",
        f"{np.mean((low <= typical) & (typical <= high), where=given):.1%}",
        f"{width:.2f}",
    ]
    if predicted.any():
        ranked = np.sort(values)
        inside = (ranked.searchsorted(highest[predicted], "right") - ranked.searchsorted(lowest[predicted])) / len(
            ranked
        )
        ideal = np.ptp(np.quantile(values, [0.025, 0.975]))
        width = f"{np.median((highest - lowest)[predicted]) / ideal:.2f}" if ideal > 0.03 else ""
        cells += [f"{predicted.sum() / runs:.0%}", f"{inside.mean():.1%}", width]
    else:
        cells += ["", "", ""]
    alarms = [each["verdict"] in ("better", "worse") for each in found if equal and "verdict" in each]
    return [*cells, f"{np.mean(alarms):.1%}" if alarms else ""]


def lines(options):
    for number, source in enumerate(POPULATIONS):
        if options.only and not any(word in f"{source.kind} {source.name}" for word in options.only):
            continue
        population = source.population(np.random.default_rng([options.seed, number]))
        truths = typical_values(source.kind, population)
        for count in options.groups:
            random = np.random.default_rng([options.seed, number, count])
            for name, found in simulate(source, population, count, options.runs, random).items():
                cells = line(found, *truths[name], options.runs, equal=not getattr(source, "lead", 0))
                yield [source.kind, source.name, count, name, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--only", nargs="+", help="words in the kind or the name of a population")
    parser.add_argument("--groups", type=int, nargs="+", default=[5, 12, 40])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"Two Monte Carlo errors of a coverage of 92% are {2 * math.sqrt(0.92 * 0.08 / options.runs):.1%}.\n")
    header = ["Groups", "Population", "k", "Quantity", "Given", "Covers", "Width"]
    print_table([*header, "Prediction given", "Covers", "Width", "False alarms"], lines(options))


if __name__ == "__main__":
    main()
