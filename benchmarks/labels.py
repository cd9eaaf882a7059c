"""Several labels: the coverage and width of the interval of their mean, the thresholds' joint promise, and the speed.

    python benchmarks/labels.py [coverage] [thresholds] [speed] [--studies 400] [--lines 0,3] [--metrics f1] [--seed 1]

Each label has a normal logit and a calibrated model. The labels' logits share a part, and so do their outcomes. The
rival sees the logit through noise. A cell of the coverage holds the percentage and, after it, the mean width over that
of ±1.96 standard deviations of the estimates. Studies in which a mean is undefined do not count for it.
"""

import argparse
import time
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, ndtri
from simulation.tables import print_table

import fourfold as ff

SPREAD, RIVAL, THRESHOLD = 2.0, 0.9, 0.2
"""Of a logit; the correlation of the rival's logit with it; and where both models flag."""
METRICS = ["roc_auc", "average_precision", "recall", "precision", "f1", "mcc", "log_loss", "calibration_slope"]
MORE = ["specificity", "kappa", "lr_plus", "ks", "scaled_brier", "calibration_intercept", "recall@fpr=0.1", "ece"]
COMPARED = ["roc_auc", "average_precision", "f1"]
_AT_ONCE = 100


class Line(NamedTuple):
    labels: int
    rows: int
    logits: tuple[float, float]
    """The mean logit of the rarest label and of the commonest. At -5, -3 and -1, 3%, 13% and 35% are positive."""
    shared: float
    """The correlation between the labels."""
    cluster_rows: int = 1
    """The rows of a cluster have a correlation of one half."""
    weights: float = 0.0
    """The standard deviation of the weights' logarithm."""
    missing: float = 0.0

    def __str__(self):
        design = [f"clusters of {self.cluster_rows}"] * (self.cluster_rows > 1) + ["weights"] * bool(self.weights)
        design += [f"{self.missing:.0%} missing"] * bool(self.missing)
        return ", ".join([f"{self.labels} labels", f"{self.rows} rows", f"correlation {self.shared}", *design])

    @property
    def means(self):
        return np.resize(np.linspace(*self.logits, 3), self.labels)


LINES = [
    Line(3, 300, (-3, -1), 0.0),
    Line(6, 2000, (-5, -2), 0.5),
    Line(6, 500, (-4, -2), 0.95),
    Line(30, 500, (-5, -4), 0.1),
    Line(6, 1000, (-3, -1), 0.5, missing=0.4),
    Line(6, 1000, (-3, -1), 0.3, weights=1.0),
    Line(6, 1000, (-3, -1), 0.3, cluster_rows=10),
    Line(6, 1200, (-3, -1), 0.3, cluster_rows=100),
    Line(100, 1000, (-5, -3), 0.0),
]


def draw(line, random):
    def normal():
        def correlated(rows):
            common, own = random.normal(size=(rows, 1)), random.normal(size=(rows, line.labels))
            return np.sqrt(line.shared) * common + np.sqrt(1 - line.shared) * own

        if line.cluster_rows == 1:
            return correlated(line.rows)
        return (
            correlated(line.rows // line.cluster_rows).repeat(line.cluster_rows, 0) + correlated(line.rows)
        ) / 2**0.5

    signal = normal()
    prob = expit(line.means + SPREAD * signal)
    rival = expit(line.means + SPREAD * (RIVAL * signal + np.sqrt(1 - RIVAL**2) * normal()))
    truth = np.where(random.random(prob.shape) < line.missing, np.nan, ndtr(normal()) < prob)
    design = {"cluster": np.arange(line.rows) // line.cluster_rows} if line.cluster_rows > 1 else {}
    design |= {"sample_weight": random.lognormal(0, line.weights, line.rows)} if line.weights else {}
    return truth, prob, rival, design


@cache
def population(mean, correlation):
    """A fine grid of one model's probabilities, as a weighted row of each class."""
    signal, (noise, shares) = ndtri((np.arange(200_000) + 0.5) / 200_000), np.polynomial.hermite_e.hermegauss(20)
    logits = mean + SPREAD * (correlation * signal[:, None] + np.sqrt(1 - correlation**2) * noise)
    risk, prob = expit(logits) @ shares / shares.sum(), expit(mean + SPREAD * signal)
    return {"truth": np.repeat([1, 0], len(prob)), "prob": np.tile(prob, 2), "sample_weight": np.r_[risk, 1 - risk]}


@cache
def true_values(mean, correlation):
    found = ff.evaluate(**population(mean, correlation), threshold=THRESHOLD, metrics=METRICS + MORE, interval="none")
    return np.array([found.metric(name).value for name in METRICS + MORE])


def estimates(line, studies, random, metrics, paired):
    """Each study's values with their bounds. The studies are the segments of one report, which is much quicker."""
    truth, prob, other, design = draw(line._replace(rows=line.rows * studies), random)
    options = {"truth": truth, "threshold": THRESHOLD, "by": {"study": np.arange(len(truth)) // line.rows}, **design}
    own = ff.evaluate(prob=prob, metrics=metrics, **options)._outcome.segments["study"].estimates["model"]
    found = [own[name] for name in metrics]
    if paired:
        compared = ff.compare(prob={"own": prob, "rival": other}, metrics=paired, **options)._outcome.segments["study"]
        differences = {it.metric: it.estimates for it in compared.comparisons}
        found += [differences[name] for name in paired]
    return np.array([(it.value, it.low, it.high) for it in found])


def coverage(line, studies, random, metrics, paired):
    own, rival = (np.mean([true_values(mean, each) for mean in line.means], axis=0) for each in (1.0, RIVAL))
    place = (METRICS + MORE).index
    true = [*own[list(map(place, metrics))], *(rival - own)[list(map(place, paired))]]
    found = np.dstack([estimates(line, _AT_ONCE, random, metrics, paired) for _ in range(studies // _AT_ONCE)])
    for (value, low, high), wanted in zip(found, true, strict=True):
        if (kept := np.isfinite(value + low + high)).sum() < studies / 2:
            yield "-"
        else:
            covered, width = (low <= wanted + 1e-9) & (wanted <= high), (high - low)[kept].mean()
            yield f"{100 * covered[kept].mean():.1f} ({width / (3.92 * value[kept].std()):.2f})"


def joint_promise(line, studies, random):
    """How often every label's true recall is at least 0.8, with the labels taken together and one by one."""
    held = np.zeros(2)
    for _ in range(studies):
        truth, prob, _, design = draw(line, random)
        options = {"require": "recall>=0.8", "resamples": 0, **design}
        together = ff.choose_threshold(truth=truth, prob=prob, **options).thresholds.values()
        apart = [
            ff.choose_threshold(truth=y, prob=p, **options).threshold for y, p in zip(truth.T, prob.T, strict=True)
        ]
        for at, thresholds in enumerate((together, apart)):
            grids = ((population(mean, 1.0), cut or 0) for mean, cut in zip(line.means, thresholds, strict=True))
            recalls = (np.average(it["prob"] >= cut, weights=it["sample_weight"] * it["truth"]) for it, cut in grids)
            held[at] += min(recalls) >= 0.8
    return [f"{share:.1%}" for share in held / studies]


def speed(repeats=3):
    """The least processor time and wall time of each."""
    from sklearn.metrics import roc_auc_score

    truth, prob, _, _ = draw(Line(100, 100_000, (-5, -1), 0.3), np.random.default_rng(0))
    truth = truth.astype(int)
    works = {
        "scikit-learn": lambda: roc_auc_score(truth, prob, average=None),
        "fourfold": lambda: str(ff.evaluate(truth=truth, prob=prob)),
    }
    times = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            start = np.array([time.process_time(), time.perf_counter()])
            work()
            times[name].append([time.process_time(), time.perf_counter()] - start)
    theirs, ours = (np.min(each, axis=0) for each in times.values())
    rows = zip(("Processor time", "Wall time"), theirs.round(2), ours.round(2), (ours / theirs).round(2), strict=True)
    print_table(["100 labels of 100,000 rows, in seconds", "roc_auc_score", "Whole report", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["coverage", "thresholds", "speed"])
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--lines", default=",".join(map(str, range(len(LINES)))))
    parser.add_argument("--metrics", default=",".join(METRICS + MORE))
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if "coverage" in given.parts:
        lines = [(LINES[int(at)], np.random.default_rng([given.seed, int(at)])) for at in given.lines.split(",")]
        metrics = given.metrics.split(",")
        paired = [name for name in COMPARED if name in metrics]
        rows = ([line, *coverage(line, given.studies, random, metrics, paired)] for line, random in lines)
        print_table(["Population", *metrics, *(f"difference in {name}" for name in paired)], rows)
    if "thresholds" in given.parts:
        lines, random = [Line(6, 2000, (-3, -1), shared) for shared in (0.0, 0.9)], np.random.default_rng(given.seed)
        rows = ([line, *joint_promise(line, given.studies, random)] for line in lines)
        print_table(["Population", "All hold, chosen together", "Chosen one by one"], rows)
    if "speed" in given.parts:
        speed()
