"""Measure whether a study of the planned size reaches the planned width, or the planned power.

    python benchmarks/planning.py {sizes,pilots} [--studies 1000] [--seed 0]

`sizes` follows one plan by many studies, from expected values or a pilot so large that its noise does not matter.
`pilots` follows each of many small pilots by the one study that it plans. Each prints a Markdown table.
"""

import argparse
import contextlib
from dataclasses import replace

import numpy as np
from simulation.measuring import GATE, REPORT, intervals
from simulation.populations import BASELINE, TWIN, Binormal

import fourfold as ff
from fourfold.analyses.requirements import parse_requirements
from fourfold.inference.moments import Key

PLAIN = Binormal(400_000, 0.25, 0.88)
WEIGHTED, CLUSTERED = replace(PLAIN, weights="lognormal"), replace(PLAIN, clusters="unequal")
RECALL = 0.7970
"""In these populations, at their threshold. The specificity is the same."""
SIZES = [
    # The population, any expected values to plan from, and the aim.
    (PLAIN, {"recall": RECALL}, {"metrics": ["recall"], "width": 0.15}),
    (PLAIN, {"roc_auc": 0.88}, {"metrics": ["roc_auc"], "width": 0.08}),
    (PLAIN, None, {"metrics": ["average_precision"], "width": 0.12}),
    (PLAIN, None, {"metrics": ["recall@fpr=0.05"], "width": 0.15}),
    (WEIGHTED, None, {"metrics": ["mcc"], "width": 0.15}),
    (CLUSTERED, None, {"metrics": ["log_loss"], "width": 0.12}),
    (CLUSTERED, None, {"metrics": ["roc_auc"], "width": 0.05, "baseline": "old"}),
    (PLAIN, {"recall": RECALL}, {"require": ["recall>=0.68"]}),
    (PLAIN, {"accuracy": RECALL}, {"require": ["accuracy>=0.7"], "power": 0.9}),
    (PLAIN, {"recall": RECALL, "specificity": RECALL}, {"require": ["recall>=0.7", "specificity>=0.74"]}),
    (PLAIN, {"roc_auc": 0.88}, {"require": ["roc_auc>=0.82"]}),
    (PLAIN, None, {"require": ["recall@fpr=0.05>=0.42"]}),
    (PLAIN, None, {"require": ["roc_auc>=baseline-0.04"], "baseline": "old"}),
    (PLAIN, None, {"require": ["recall>=baseline-0.1"], "baseline": "old"}),
    (WEIGHTED, None, {"require": ["f1>=0.58"]}),
    (WEIGHTED, None, {"require": ["brier<=0.14"], "power": 0.9}),
    (CLUSTERED, None, {"require": ["precision>=0.45"]}),
    (CLUSTERED, None, {"require": ["roc_auc>=0.82"]}),
]
PILOTS = [
    (replace(PLAIN, n=200), {"require": ["recall>=0.68"]}),
    (replace(PLAIN, n=200), {"require": ["recall>=0.73"]}),
    (replace(PLAIN, n=200), {"require": ["roc_auc>=0.82"]}),
    (replace(PLAIN, n=200), {"require": ["roc_auc>=baseline-0.04"], "baseline": "old"}),
    (replace(PLAIN, n=200), {"require": ["recall>=0.65", "specificity>=0.72"]}),
    (replace(PLAIN, n=200, auc=0.99), {"require": ["recall>=0.87"]}),
    (replace(WEIGHTED, n=500), {"require": ["brier<=0.14"], "power": 0.9}),
    (replace(CLUSTERED, n=300), {"require": ["roc_auc>=0.8"]}),
    (Binormal(120, 0.4, 0.8), {"require": ["specificity>=0.64"]}),
    (Binormal(400, 0.1, 0.93, spread=1.3), {"require": ["roc_auc>=0.85"]}),
    (Binormal(300, 0.3, 0.85, weights="by score"), {"require": ["f1>=0.6"], "power": 0.9}),
    (replace(PLAIN, n=200), {"require": ["recall>=0.765"]}),
]
MOST_ROWS = 100_000
"""A larger planned study is cut to this size, which can only lower its power."""


def planned_size(population, expect, aim, random):
    if expect:
        return ff.plan(prevalence=population.prevalence, expect=expect, **aim).n
    pilot = population.draw(random)
    models = {"old": pilot.prob[BASELINE]} | ({"new": pilot.prob[TWIN]} if "baseline" in aim else {})
    return ff.plan(prob=models, threshold=population.threshold, **pilot.design, **aim).n


def reached(population, sizes, aim, random):
    """Over studies of these sizes, the mean width or the share that passes."""
    requirements = parse_requirements(aim.get("require"))
    names, method = aim.get("metrics") or [each.metric.name for each in requirements], GATE if requirements else REPORT
    wanted = [(method, Key(name, TWIN, BASELINE) if "baseline" in aim else Key(name, BASELINE)) for name in names]
    studies = [replace(population, n=min(n, MOST_ROWS)).draw(random) for n in sizes]
    found = list(map(intervals(studies, population.threshold, wanted).get, wanted))
    if not requirements:
        return np.mean(found[0].high - found[0].low)
    met = [each.met_by(it.low if each.is_floor else it.high) for each, it in zip(requirements, found, strict=True)]
    return np.all(met, axis=0).mean()


def described(population, aim):
    design = " with weights" if population.weights else " with clusters" if population.clusters else ""
    if "width" in aim:
        return f"Width of {'a difference in ' * ('baseline' in aim)}`{aim['metrics'][0]}`{design}"
    return "Passing " + " and ".join(f"`{text}`" for text in aim["require"]) + design


def sizes(studies, random):
    print("| Aim | Planned from | Rows | Planned | Reached |\n|---|---|--:|--:|--:|")
    for population, expect, aim in SIZES:
        n = planned_size(population, expect, aim, random)
        planned, found = aim.get("width") or aim.get("power", 0.8), reached(population, [n] * studies, aim, random)
        source = "expected values" if expect else "a pilot"
        print(f"| {described(population, aim)} | {source} | {n:,} | {planned} | {found:.3f} |", flush=True)


def pilots(studies, random):
    print("| Aim | Pilot's rows | Refused | Median rows | Planned | Reached |\n|---|--:|--:|--:|--:|--:|")
    for population, aim in PILOTS:
        planned = []
        for _ in range(studies):
            with contextlib.suppress(ff.InputError):
                planned.append(planned_size(population, None, aim, random))
        found = f"{1 - len(planned) / studies:.0%} | {np.median(planned):,.0f} | {aim.get('power', 0.8):.0%}"
        power = reached(population, planned, aim, random)
        print(f"| {described(population, aim)} | {population.n} | {found} | {power:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["sizes", "pilots"])
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    {"sizes": sizes, "pilots": pilots}[given.part](given.studies, np.random.default_rng(given.seed))
