"""A row's influence is the derivative of the metric by its weight. Here the derivative is taken numerically."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special
from sklearn import metrics
from support import definitions
from support.blocks import blocks_of

from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.measure import measure
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec
from fourfold.metrics.names import find_metric
from fourfold.metrics.ranking import MeanOverPositives
from fourfold.metrics.threshold import Ratio, youden

RNG = np.random.default_rng(0)
N = 24
MODELS = np.clip(RNG.random((2, N)).round(1), 0.05, 0.95)
TRUTH = RNG.random(N) < MODELS[0]
WEIGHT, CLUSTER = RNG.lognormal(size=N), np.arange(N) % 7


def slope(truth, prob, sample_weight):
    design = np.stack([np.ones(N), special.logit(prob)])
    return optimize.fsolve(
        lambda b: design @ (sample_weight * (truth - special.expit(b @ design))), [0, 0], xtol=1e-12
    )[1]


def intercept(truth, prob, sample_weight):
    return optimize.brentq(
        lambda a: sample_weight @ (truth - special.expit(a + special.logit(prob))), -9, 9, xtol=1e-14
    )


ORACLES = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "partial_auc@fpr=0.3": lambda truth, prob, sample_weight: float(
        definitions.partial_auc(truth, prob, sample_weight, 0.3)
    ),
    "scaled_brier": lambda truth, prob, sample_weight: (
        1 - np.average((truth - prob) ** 2, weights=sample_weight) / np.cov(truth, aweights=sample_weight, bias=True)
    ),
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "calibration_slope": slope,
    "calibration_intercept": intercept,
}


def made_up(truth, prob, sample_weight):
    """A ranking metric that nobody declared: the mean over the positives of Youden's J times precision there."""
    tp, fp = ((prob >= prob[truth, None]) @ (sample_weight * each) for each in (truth, ~truth))
    positives, negatives = sample_weight @ truth, sample_weight @ ~truth
    return np.average((tp / positives - fp / negatives) * tp / (tp + fp), weights=sample_weight[truth])


def informed_precision(table):
    return Ratio(youden(table).value * table.tp, table.flagged)


def widest_gap(truth, prob, sample_weight):
    fpr, recall, _ = metrics.roc_curve(truth, prob, sample_weight=sample_weight)
    return np.abs(recall - fpr).max()


ORACLES |= {"made up": made_up, "ks": widest_gap}
MADE_UP = {"made up": MeanOverPositives("made up", informed_precision, low=-1.0)}


def weighted_influences(oracle, prob, step=1e-4):
    nudges = np.eye(N) * step
    up, down = ([oracle(TRUTH, prob, sample_weight=WEIGHT * (1 + sign * row)) for row in nudges] for sign in (1, -1))
    return (np.array(up) - down) / (2 * step)


@pytest.mark.parametrize("name", ORACLES)
def test_moments_are_sums_of_powers_of_the_derivatives_by_unit(name):
    first, second = (weighted_influences(ORACLES[name], prob) for prob in MODELS)
    specs = [ModelSpec(str(number), "prob", None, (MADE_UP.get(name) or find_metric(name),)) for number in range(2)]
    for clustered, baseline, block in [(False, None, 5), (False, 0, 100), (True, 0, 3)]:
        dataset = InMemory(Rows(TRUTH, tuple(MODELS), WEIGHT, cluster=CLUSTER if clustered else None))
        with blocks_of(block):
            found = measure(dataset, specs, Design(True, clustered), Method(), baseline=baseline).statistics
        moments = {key: statistic.moments for key, statistic in found.items()}
        expected = {Key(name, 0): first, Key(name, 1): second} | (
            {} if baseline is None else {Key(name, 1, 0): second - first}
        )
        assert moments.keys() == expected.keys()
        for key, rows in expected.items():
            units = np.bincount(CLUSTER, rows) if clustered else rows
            sums = sum(units**2), sum(units**3), sum(rows[TRUTH] ** 2), sum(rows[~TRUTH] ** 2)
            assert moments[key] == approx(sums, rel=1e-4)
