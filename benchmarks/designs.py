"""How often the intervals and tests of cross-validation and of a partial truth are right, on simulated studies.

    python benchmarks/designs.py {folds,partial} [--studies 500] [--seed 1]

Each prints a Markdown table. The rows go straight to `measure` and `infer`, so that one pass gives both the usual and
the gate's bounds. The width is the median interval's, over the range of the middle 95% of the estimates.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special
from simulation.tables import print_table
from sklearn.tree import DecisionTreeClassifier

import fourfold as ff
from fourfold.data.groups import Grouping
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import infer
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design, FoldLayout
from fourfold.inference.study import ModelSpec
from fourfold.inference.verification import covariates_of
from fourfold.metrics.names import find_metric

USUAL, GATE = Method(), Method("conservative")


def specs(models, names, threshold=0.5):
    metrics = [find_metric(name) for name in names]
    return [ModelSpec(str(number), "prob", threshold).wanting(metrics) for number in range(models)]


def percent(happened):
    return f"{100 * np.mean(happened):.1f}%"


OUTCOMES = ["Bias", "Coverage", "Width", "False passes", "False alarms"]


def judged(statistics, true, differences):
    """The `OUTCOMES` of one metric's statistics in many studies. An interval that is withheld is left out."""
    usual, gate = (np.array([infer(each, method)[:3] for each in statistics], float).T for method in (USUAL, GATE))
    value, low, high = usual[:, ~np.isnan(usual[1])]
    ideal = np.ptp(np.quantile(value, [0.025, 0.975], method="nearest"))
    passes = gate[2] < true if statistics[0].metric.better == "lower" else gate[1] > true
    alarms = percent([infer(each, USUAL).p_value < 0.05 for each in differences]) if differences else ""
    covered, width = percent((low <= true) & (true <= high)), f"{np.median(high - low) / ideal:.2f}"
    return [f"{np.median(value) - true:+.3f}", covered, width, percent(passes), alarms]


# Cross-validation. Each learner is given two sets of features that are equally good.


def linear(features, y, train, test):
    columns = np.c_[np.ones(len(y)), features]
    return (columns[test] @ np.linalg.lstsq(columns[train], y[train] * 1.0)[0]).clip(0, 1)


def neighbours(k):
    def learner(features, y, train, test):
        distances = (features[train] ** 2).sum(axis=1) - 2 * features[test] @ features[train].T
        return y[train][np.argpartition(distances, k, axis=1)[:, :k]].mean(axis=1)

    return learner


def full_tree(features, y, train, test):
    tree = DecisionTreeClassifier(random_state=0).fit(features[train], y[train])
    return tree.predict_proba(features[test])[:, 1]


CROSS_VALIDATIONS = [
    # The learner, its name, the cases, the features, the repeats and the folds.
    (linear, "Linear", 300, 3, 5, 5),
    (linear, "Linear", 150, 10, 1, 10),
    (neighbours(25), "25 neighbours", 300, 3, 1, 5),
    (neighbours(1), "1 neighbour", 300, 3, 5, 5),
    (full_tree, "Unpruned tree", 200, 3, 3, 5),
]
OF_FOLDS = ("roc_auc", "accuracy", "average_precision", "ks", "lr_plus")
SHARE = 0.3


def features_of(rng, y, width):
    return rng.normal(size=(len(y), width)) + y[:, None] * np.sqrt(1.2 / width)


def cross_validated(rng, learner, cases, width, repeats, folds):
    y = np.arange(cases) < SHARE * cases
    features = [features_of(rng, y, width) for _ in range(2)]
    parts = []
    for repeat in range(repeats):
        # The folds are stratified by the truth, as is usual.
        fold = np.concatenate([rng.permutation(np.count_nonzero(y == side)) for side in (True, False)]) % folds
        for test in (fold == number for number in range(folds)):
            scores = (learner(each, y, ~test, test) for each in features)
            parts.append((y[test], *scores, repeat * folds + fold[test]))
    truth, *scores, fold = map(np.concatenate, zip(*parts, strict=True))
    return InMemory(Rows(truth, tuple(scores), roles={"fold": (fold,)}))


def folds_table(studies, rng):
    rows, models = [], specs(2, OF_FOLDS)
    for learner, title, cases, width, repeats, folds in CROSS_VALIDATIONS:
        numbers = range(repeats * folds)
        layout = FoldLayout(tuple(map(str, numbers)), tuple(at // folds for at in numbers), 1 / (folds - 1))
        datasets = (cross_validated(rng, learner, cases, width, repeats, folds) for _ in range(studies))
        found = [measure(each, models, Design(folds=layout), USUAL, baseline=0).statistics for each in datasets]
        true = on_new_cases(rng, learner, cases * (folds - 1) // folds, width)
        for name in OF_FOLDS:
            own, pairs = ([each[key] for each in found] for key in (Key(name, 0), Key(name, 1, 0)))
            rows.append([title, str(cases), f"{repeats} × {folds}", name, *judged(own, true[name], pairs)])
    print_table(["Learner", "Cases", "Repeats × folds", "Metric", *OUTCOMES], rows)


def on_new_cases(rng, learner, cases, width):
    """The learner's mean performance on many new cases, when it is trained on so many."""
    found, y = [], np.append(np.arange(cases) < SHARE * cases, np.arange(3000) < SHARE * 3000)
    for train in [np.arange(len(y)) < cases] * 200:
        scores = learner(features_of(rng, y, width), y, train, ~train)
        found.append([ff.metric(name, y[~train], scores >= 0.5 if name in OF_TABLE else scores) for name in OF_FOLDS])
    return dict(zip(OF_FOLDS, np.mean(found, axis=0), strict=True))


# A partial truth. The true log odds are normal, and differ between sites. The models know nothing of the sites.


class Verified(NamedTuple):
    name: str
    rows: int
    centre: float
    spread: float
    threshold: float
    chance: Callable
    """Of a label, from the first model's probability, whether it flags the row, and the site from -1 to 1."""
    sites: int = 1
    models: int = 1

    def draw(self, rng, rows):
        site = rng.integers(self.sites, size=rows)
        place, log_odds = np.linspace(-1, 1, self.sites)[site] * (self.sites > 1), rng.normal(size=(3, rows))
        truth = rng.random(rows) < special.expit(self.centre + self.spread * log_odds[0] + place)
        seen = log_odds[:1] if self.models == 1 else 0.9 * (0.9 * log_odds[0] + np.sqrt(0.19) * log_odds[1:])
        return truth, special.expit(self.centre + self.spread * seen), site, place


def by_flag(flagged, cleared):
    return lambda prob, flag, place: np.where(flag, flagged, cleared)


def by_site(flagged, cleared, ratio):
    return lambda prob, flag, place: np.where(flag, flagged, cleared) * ratio ** ((place - 1) / 2)


def by_score(chance):
    return lambda prob, flag, place: chance(prob)


PARTIAL_TRUTHS = [
    Verified("Random, 100 labels", 2000, -1.8, 1.3, 0.3, by_flag(0.05, 0.05)),
    Verified("Nearly perfect, 150 labels", 3000, 0, 6, 0.5, by_flag(0.05, 0.05)),
    Verified("Random within flags, five like sites", 8000, -2, 1.5, 0.25, by_flag(0.3, 0.06), sites=5),
    Verified("Three sites, rates 1 to 2", 4000, -2, 1.5, 0.25, by_site(0.3, 0.1, 2), sites=3),
    Verified("40 sites, rates 1 to 6", 8000, -2, 2, 0.3, by_site(0.5, 0.15, 6), sites=40),
    Verified("Chance as the root of the score", 4000, -3, 2, 0.2, by_score(lambda p: 0.6 * np.sqrt(p))),
    Verified(
        "Three bands of the score", 20_000, -4, 2, 0.5, by_score(lambda p: 0.02 * 5.0 ** np.digitize(p, [0.03, 0.2]))
    ),
    Verified("Sites and score, two models", 8000, -2, 1.8, 0.3, lambda p, _, at: (0.06 + 0.4 * p) * 1.5**at, 4, 2),
]
OF_TABLE = ("prevalence", "recall", "specificity", "precision", "npv", "accuracy", "f1", "mcc", "lr_plus", "lr_minus")
OF_RANKS = ("roc_auc", "average_precision", "recall@fpr=0.1")
OF_SCORES = (*OF_RANKS, "log_loss", "brier", "calibration_slope", "ece", "net_benefit@risk=0.15")


def partly_labelled(rng, setting, models):
    """The statistics of one study, or None if it is refused."""
    truth, probs, site, place = setting.draw(rng, setting.rows)
    labelled = rng.random(setting.rows) < setting.chance(probs[0], probs[0] >= setting.threshold, place)
    dataset = InMemory(Rows(truth & labelled, tuple(probs), roles={"by": (site,)}, labelled=labelled))
    sites = Grouping("site", "by", (), {(number,): str(number) for number in range(setting.sites)}, None, {})
    try:
        design = Design(partial_truth=True, covariates=covariates_of(dataset, models, [sites]))
    except ff.InputError:
        return None
    return measure(dataset, models, design, USUAL, baseline=0).statistics


def partial_table(studies, rng):
    names, rows = (*OF_TABLE, *OF_SCORES), []
    for setting in PARTIAL_TRUTHS:
        truth, (prob, *_), *_ = setting.draw(rng, 2_000_000)
        true = {name: ff.metric(name, truth, prob >= setting.threshold if name in OF_TABLE else prob) for name in names}
        models = specs(setting.models, names, setting.threshold)
        found = list(filter(None, (partly_labelled(rng, setting, models) for _ in range(studies))))
        for name in names:
            own = [each[Key(name, 0)] for each in found]
            pairs = [each[Key(name, 1, 0)] for each in found if setting.models > 1]
            rows.append([setting.name, percent(1 - len(found) / studies), name, *judged(own, true[name], pairs)])
    print_table(["Study", "Refused", "Metric", *OUTCOMES], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["folds", "partial"])
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    {"folds": folds_table, "partial": partial_table}[given.part](given.studies, np.random.default_rng(given.seed))
