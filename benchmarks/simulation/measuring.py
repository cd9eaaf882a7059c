"""What the package makes of many studies. This is the only part of the simulation that calls it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import numpy as np

from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import infer
from fourfold.inference.measure import ModelSpec, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design
from fourfold.metrics.names import find_metric
from simulation.populations import BASELINE, Study
from simulation.truth import BETA, OTHER_PREVALENCE

REPORT, GATE, BOOTSTRAP = Method(), Method("conservative"), Method("bootstrap", resamples=399)


class Intervals(NamedTuple):
    """One entry for each study. What is withheld is NaN."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray
    same: np.ndarray
    """The two models of a difference were found to agree on every row."""


@contextmanager
def without(allowance: str | None):
    """Switch off one of the constants of `inference/allowances.py`."""
    if allowance is None:
        yield
        return
    with mock.patch(f"fourfold.inference.allowances.{allowance}", 0):
        yield


def lower_is_better(metric: str) -> bool:
    return find_metric(metric).better == "lower"


def intervals(
    studies: Sequence[Study], threshold: float, wanted: Sequence[tuple[Method, Key]]
) -> dict[tuple[Method, Key], Intervals]:
    found = {}
    for resampled in {method == BOOTSTRAP for method, _ in wanted}:
        found |= _measured(studies, threshold, [each for each in wanted if (each[0] == BOOTSTRAP) == resampled])
    return found


def _measured(studies, threshold, wanted):
    names = defaultdict(dict)
    for _, key in wanted:
        names[BASELINE][key.metric] = names[key.model][key.metric] = None
    specs = [
        ModelSpec(str(model), "prob", threshold).wanting([_metric(name) for name in names[model]])
        for model in range(max(names) + 1)
    ]
    design = Design(studies[0].weight is not None, studies[0].cluster is not None)
    method = BOOTSTRAP if wanted[0][0] == BOOTSTRAP else REPORT
    found = defaultdict(list)
    for seed, study in enumerate(studies):
        rows = Rows(study.truth, tuple(study.prob[: len(specs)]), study.weight, study.count, study.cluster)
        baseline = BASELINE if len(specs) > 1 else None
        statistics = measure(InMemory(rows), specs, design, method._replace(seed=seed), baseline=baseline).statistics
        for policy, key in wanted:
            estimate, p_value, same = infer(statistics[key], policy)
            found[policy, key].append((estimate.value, estimate.low, estimate.high, p_value, same))
    return {each: Intervals(*np.array(rows, float).T) for each, rows in found.items()}


def _metric(name: str):
    # Given a prevalence, net benefit would be that of another population.
    return find_metric(name).given({} if "@" in name else {"beta": BETA, "prevalence": OTHER_PREVALENCE})
