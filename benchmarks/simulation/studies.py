"""Run many studies of one cell, and count how often each claim holds."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fourfold.engines.memory import InMemory
from fourfold.inference.intervals import estimate, infer
from fourfold.inference.measure import ModelSpec, measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design
from fourfold.metrics.names import find_metric
from simulation.population import BASELINE, TWIN, WORSE, Cell
from simulation.truth import BETA, OTHER_PREVALENCE, true_values

PAIRED = (
    *("accuracy", "precision", "recall", "f1", "mcc", "lr_plus", "diagnostic_odds_ratio"),
    *("roc_auc", "average_precision", "log_loss", "brier"),
)
WITH_MARGIN = ("recall", "f1", "roc_auc", "average_precision", "log_loss")
RESAMPLED = ("recall", "f1", "roc_auc", "average_precision", "ks", "log_loss")
_MIRRORS = ("error_rate", "fpr", "fnr")
"""One minus another metric, so the gate treats them alike."""
USUAL, GATE = Method(), Method("conservative")
_BOOTSTRAP = Method("bootstrap", resamples=399)

Outcome = tuple[str, str, bool]
"""A claim, a metric, and whether the event happened in one study."""
Rates = dict[str, dict[str, float]]


def rates(cell: Cell, studies: int, seed: int, bootstrap: bool = False) -> Rates:
    """For each claim and metric, the share of studies: of those that gave an interval, or for the gate of all."""
    random = np.random.default_rng([seed, zlib.crc32(repr(tuple(cell)).encode())])
    truth = [true_values(*cell.masses(model), cell.threshold) for model in (BASELINE, TWIN, WORSE)]
    seen = defaultdict(lambda: defaultdict(list))
    for _ in range(studies):
        for claim, metric, happened in (_resampled if bootstrap else _analysed)(cell, random, truth):
            seen[claim][metric].append(happened)
    return {claim: {metric: float(np.mean(each)) for metric, each in found.items()} for claim, found in seen.items()}


def statistics_of(
    cell: Cell, random: np.random.Generator, metrics: list[tuple[str, ...]], method: Method, prevalence=OTHER_PREVALENCE
):
    parameters = {"beta": BETA, "prevalence": prevalence}
    specs = [
        ModelSpec(str(at), "prob", cell.threshold, (), parameters).wanting(list(map(find_metric, names)))
        for at, names in enumerate(metrics)
    ]
    design, rows = Design(bool(cell.weights), bool(cell.clusters)), cell.draw(random)
    rows.predictions = rows.predictions[: len(specs)]
    return measure(InMemory(rows), specs, design, method, baseline=BASELINE).statistics


def _analysed(cell: Cell, random: np.random.Generator, truth: list[dict[str, float]]) -> Iterator[Outcome]:
    statistics = statistics_of(cell, random, [tuple(truth[BASELINE]), PAIRED, WITH_MARGIN], USUAL)
    for name, true in truth[BASELINE].items():
        if (found := estimate(statistics[Key(name, BASELINE)], USUAL)).low is not None:
            yield "covers", name, found.low <= true <= found.high
        if name not in _MIRRORS:
            yield "passes", name, passes(estimate(statistics[Key(name, BASELINE)], GATE), name, true)
    for name in PAIRED:
        if (p_value := infer(statistics[Key(name, TWIN, BASELINE)], USUAL).p_value) is not None:
            yield "rejects", name, p_value <= 0.05
    for name in WITH_MARGIN:
        found, _, same = infer(statistics[Key(name, WORSE, BASELINE)], GATE)
        yield "passes a margin", name, same or passes(found, name, truth[WORSE][name] - truth[BASELINE][name])


def _resampled(cell: Cell, random: np.random.Generator, truth: list[dict[str, float]]) -> Iterator[Outcome]:
    method = _BOOTSTRAP._replace(seed=int(random.integers(2**31)))
    statistics = statistics_of(cell, random, [RESAMPLED, RESAMPLED], method)
    for name in RESAMPLED:
        if (found := estimate(statistics[Key(name, BASELINE)], method)).low is not None:
            yield "covers", name, found.low <= truth[BASELINE][name] <= found.high
        if (p_value := infer(statistics[Key(name, TWIN, BASELINE)], method).p_value) is not None:
            yield "rejects", name, p_value <= 0.05


def passes(estimate, name: str, true: float) -> bool:
    """Whether the gate passes a requirement that the truth just misses: a ceiling for a loss, or else a floor."""
    if estimate.low is None:
        return False
    return estimate.high < true if find_metric(name).better == "lower" else estimate.low > true
