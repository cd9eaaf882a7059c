"""How often the intervals and tests of cross-validation and of a partial truth are right, on simulated studies.

    python benchmarks/designs.py folds [STUDIES] [SEED]
    python benchmarks/designs.py partial [STUDIES] [SEED]

Each prints Markdown tables. The rows go straight to `measure` and `infer`, so that one pass gives both the usual and
the gate's bounds.
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import special
from sklearn.tree import DecisionTreeClassifier

import fourfold as ff
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import infer
from fourfold.inference.measure import ModelSpec, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design, FoldLayout
from fourfold.metrics.names import find_metric

USUAL, GATE = Method(), Method("conservative")


def specs(models, names, threshold=0.5):
    metrics = [find_metric(name) for name in names]
    return [ModelSpec(str(number), "prob", threshold).wanting(metrics) for number in range(models)]


def show(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
    print()


def percent(happened):
    return f"{100 * np.mean(happened):.1f}%"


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
    # The learner, its name, whether it is stable, the cases, the features, the repeats and the folds.
    (linear, "Linear", True, 300, 3, 5, 5),
    (linear, "Linear", True, 150, 10, 1, 10),
    (neighbours(25), "25 neighbours", True, 300, 3, 1, 5),
    (neighbours(1), "1 neighbour", False, 300, 3, 5, 5),
    (neighbours(1), "1 neighbour", False, 300, 3, 1, 10),
    (full_tree, "Unpruned tree", False, 200, 3, 3, 5),
]
OF_FOLDS = ("roc_auc", "accuracy")


def cross_validated(rng, learner, cases, width, repeats, folds):
    y = np.arange(cases) < 0.4 * cases
    features = [rng.normal(size=(cases, width)) + y[:, None] * np.sqrt(1.2 / width) for _ in range(2)]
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
    for learner, title, stable, cases, width, repeats, folds in CROSS_VALIDATIONS:
        numbers = range(repeats * folds)
        layout = FoldLayout(tuple(map(str, numbers)), tuple(at // folds for at in numbers), 1 / (folds - 1))
        seen = defaultdict(list)
        for _ in range(studies):
            dataset = cross_validated(rng, learner, cases, width, repeats, folds)
            found = measure(dataset, models, Design(folds=layout), USUAL, baseline=0).statistics
            stacked = measure(dataset, models, Design(), USUAL, baseline=0).statistics
            for name in OF_FOLDS:
                own, p_value = infer(found[Key(name, 0)], USUAL).estimate, infer(found[Key(name, 1, 0)], USUAL).p_value
                floor, naive = infer(found[Key(name, 0)], GATE).estimate.low, infer(stacked[Key(name, 1, 0)], USUAL)
                seen[name].append((own.value, own.low, own.high, floor, p_value, naive.p_value))
        for name in OF_FOLDS:
            value, low, high, floor, p_value, naive = np.array(seen[name]).T
            # The learner's expected performance at this training size is the mean over all the studies.
            truth = value.mean()
            shares = naive < 0.05, p_value < 0.05, (low <= truth) & (truth <= high), floor > truth
            setting = [title, "yes" if stable else "no", str(cases), f"{repeats} × {folds}", name]
            rows.append([*setting, *map(percent, shares)])
    outcomes = ["False alarms, stacked", "False alarms", "Coverage", "False passes"]
    show(["Learner", "Stable", "Cases", "Repeats × folds", "Metric", *outcomes], rows)


# A partial truth. The scores are binormal, and given as calibrated probabilities.


class Verified(NamedTuple):
    prevalence: float
    separation: float
    threshold: float
    rows: int
    labels: int
    to_flagged: float | None
    """The share of the labels that goes to rows which any model flags. None spreads them evenly over all rows."""
    models: int = 1


VERIFICATIONS = [
    Verified(0.2, 2.5, 0.5, 5000, 100, 0.5),
    Verified(0.2, 1.2, 0.3, 2000, 100, None),
    Verified(0.05, 2.0, 0.2, 5000, 100, 0.6),
    Verified(0.5, 3.5, 0.5, 2000, 100, None),
    Verified(0.3, 1.5, 0.3, 400, 250, 0.65),
    Verified(0.02, 2.5, 0.1, 10_000, 600, 0.5),
    Verified(0.25, 1.8, 0.4, 3000, 100, 0.6, models=2),
    Verified(0.1, 2.2, 0.3, 5000, 400, 0.6, models=2),
]
OF_TABLE = ("prevalence", "recall", "specificity", "precision", "npv", "accuracy", "f1", "mcc", "lr_plus", "lr_minus")
OF_RANKS = ("roc_auc", "average_precision", "recall@fpr=0.1")
OF_SCORES = (*OF_RANKS, "log_loss", "brier", "calibration_slope", "net_benefit@risk=0.15")


def population(rng, setting, rows):
    y = rng.random(rows) < setting.prevalence
    shared, apart = rng.normal(size=rows), setting.separation
    scores = (apart * y + 0.8 * shared + 0.6 * rng.normal(size=rows) for _ in range(setting.models))
    return y, tuple(special.expit(apart * (each - apart / 2) + special.logit(setting.prevalence)) for each in scores)


def partly_labelled(rng, setting):
    y, probs = population(rng, setting, setting.rows)
    flagged = np.max(probs, axis=0) >= setting.threshold
    share = flagged.mean() if setting.to_flagged is None else setting.to_flagged
    labelled = np.zeros(setting.rows, bool)
    for side, wanted in ((flagged, round(share * setting.labels)), (~flagged, round((1 - share) * setting.labels))):
        labelled[rng.permutation(np.flatnonzero(side))[:wanted]] = True
    return InMemory(Rows(y & labelled, probs, labelled=labelled))


def partial_tables(studies, rng):
    names, cells, described = (*OF_TABLE, *OF_SCORES), defaultdict(list), []
    for letter, setting in zip("ABCDEFGH", VERIFICATIONS, strict=True):
        y, (prob, *_) = population(rng, setting, 1_000_000)
        flags = prob >= setting.threshold
        truth = {name: ff.metric(name, y, flags if name in OF_TABLE else prob) for name in names}
        seen, widths, models = defaultdict(list), [], specs(setting.models, names, setting.threshold)
        for _ in range(studies):
            dataset = partly_labelled(rng, setting)
            found = measure(dataset, models, Design(partial_truth=True), USUAL, baseline=0).statistics
            for key, statistic in found.items():
                metric = statistic.metric
                if key.model and (key.baseline is None or metric.better == "neither"):
                    continue
                (usual, p_value, _), want = infer(statistic, USUAL), truth[key.metric]
                if key.baseline is not None:
                    seen["alarms", key.metric].append(p_value is not None and p_value < 0.05)
                    continue
                seen["withheld", key.metric].append(usual.low is None)
                if usual.low is not None:
                    seen["coverage", key.metric].append(usual.low <= want <= usual.high)
                    widths += [usual.high - usual.low] * (key.metric == "prevalence")
                gate = infer(statistic, GATE).estimate
                passes = gate.low is not None and (gate.high < want if metric.better == "lower" else gate.low > want)
                seen["passes", key.metric].append(passes)
        for name in names:
            for kind in ("coverage", "passes", *["alarms"] * (setting.models > 1)):
                cells[kind, name].append(percent(seen[kind, name]) if seen[kind, name] else "")
        alone = 2 * 1.96 * np.sqrt(setting.prevalence * (1 - setting.prevalence) / setting.labels)
        share = "evenly" if setting.to_flagged is None else f"{setting.to_flagged:.0%}"
        most = max(names, key=lambda name: np.mean(seen["withheld", name]))
        withheld = f"{percent(seen['withheld', most])} ({most})" if any(seen["withheld", most]) else "0%"
        sizes = f"{setting.prevalence:.0%}", f"{truth['roc_auc']:.2f}", f"{setting.rows:,}", str(setting.labels)
        described.append([letter, *sizes, share, str(setting.models), f"{np.mean(widths) / alone:.2f}", withheld])
    header = ["Study", "Prevalence", "AUC", "Rows", "Labels", "To flagged rows", "Models"]
    show([*header, "Width against random labels", "Most often without an interval"], described)
    for kind, title in {"coverage": "Coverage", "passes": "False passes", "alarms": "False alarms"}.items():
        letters = [
            row[0] for row, it in zip(described, VERIFICATIONS, strict=True) if kind != "alarms" or it.models > 1
        ]
        show([title, *letters], [[name, *cells[kind, name]] for name in names if any(cells[kind, name])])


if __name__ == "__main__":
    table = {"folds": folds_table, "partial": partial_tables}[sys.argv[1]]
    table(int((sys.argv[2:] or [500])[0]), np.random.default_rng(int((sys.argv[3:] or [1])[0])))
