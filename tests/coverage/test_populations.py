"""The simulation's true values are those of the studies that it draws."""

import numpy as np
import pytest
from pytest import approx
from simulation.claims import judged
from simulation.measuring import Intervals
from simulation.populations import BASELINE, TWIN, WORSE, Audit, Binormal, Tallies, Videos
from simulation.truth import true_values
from sklearn import metrics

HUGE = [
    *(
        Binormal(200_000, 0.2, 0.9, ties=True, weights=weights, clusters="unequal", blind=0.05)
        for weights in ("lognormal", "by class", "by score")
    ),
    Binormal(200_000, 0.3, 0.85, clusters="weeks", size=2),
    Audit(200_000, 0.1, 0.9, blind=0.05, spread=1.2, cut=0.2, bands=(0.05, 0.2), rates=(1, 3, 9)),
    Tallies(100, 0.2, 0.85, 0.3, hospitals=3000, differ=0.2, unequal=0.3),
    Videos(100_000, 20, 0.1, least=0.3, prevalence=0.4),
]


@pytest.mark.parametrize("population", HUGE, ids=lambda each: type(each).__name__)
def test_a_huge_study_finds_the_truth_of_its_population(population):
    study = population.draw(np.random.default_rng(0))
    weighted = {"sample_weight": study.count if study.weight is None else study.weight}
    assert true_values(population, TWIN) == approx(true_values(population, BASELINE), abs=1e-8)
    for model in (BASELINE, WORSE):
        prob = study.prob[model]
        found = {
            "average_precision": metrics.average_precision_score(study.truth, prob, **weighted),
            "log_loss": metrics.log_loss(study.truth, prob, **weighted),
            "mcc": metrics.matthews_corrcoef(study.truth, prob >= population.threshold, **weighted),
        }
        assert found == approx({name: true_values(population, model)[name] for name in found}, rel=0.025)


def test_a_withheld_interval_is_a_miss_of_infinite_width():
    value = np.array([0.0, 1, 2, np.nan])
    low = np.array([-1, np.nan, np.nan, np.nan])
    found = judged("plain-100", "report", "f1", 50, Intervals(value, low, low + 3, low, low), true=1)
    assert (found.studies, found.coverage, found.width) == (3, approx(1 / 3), np.inf)
