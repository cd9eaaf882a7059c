"""The search against brute force over every distinct score."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from support.blocks import blocks_of

import fourfold as ff
from fourfold.analyses.threshold.objective import objective_from
from fourfold.analyses.threshold.search import Search
from fourfold.core.groups import pick
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.cell_sums import tabulate
from fourfold.inference.simultaneous import Band, Tables
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec

DEFINITIONS = {
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "precision": lambda tp, fp, fn, tn: tp / (tp + fp),
    "recall": lambda tp, fp, fn, tn: tp / (tp + fn),
    "specificity": lambda tp, fp, fn, tn: tn / (tn + fp),
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "youden": lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn),
    "cost": lambda tp, fp, fn, tn: -(fp + 3 * fn),
}


def sample(seed, n, decimals=1, gap=1.5):
    rng = np.random.default_rng(seed)
    truth = rng.random(n) < 0.4
    return truth, (rng.normal(size=n) + gap * truth).round(decimals), rng


def tables(truth, score, total_weight):
    """The cells at each distinct score, from the highest."""
    found = {}
    for threshold in sorted(set(score.tolist()), reverse=True):
        flag = score >= threshold
        cells = (flag & truth, flag & ~truth, ~flag & truth, ~flag & ~truth)
        found[threshold] = [total_weight[cell].sum().item() for cell in cells]
    return found


def best(candidates, objective):
    """In exact arithmetic, with the documented tie-break."""
    exact = {threshold: list(map(Fraction, cells)) for threshold, cells in candidates.items()}
    gain, youden = DEFINITIONS[objective], DEFINITIONS["youden"]
    return max(exact, key=lambda at: (gain(*exact[at]), youden(*exact[at]), at), default=None)


@pytest.mark.parametrize("objective", DEFINITIONS)
@pytest.mark.parametrize("floors", [{}, {"recall": "0.5"}, {"precision": "0.75", "f1": "0.4"}], ids=str)
def test_the_choice_is_the_best_of_all_scores_when_ties_cross_pieces_and_weights_round(objective, floors):
    goal = {"cost_fp": 0.1, "cost_fn": 0.3} if objective == "cost" else {"maximize": objective}
    require = [f"{name}>={floor}" for name, floor in floors.items()]
    for seed in range(6):
        truth, score, rng = sample(seed, 40, decimals=seed % 2)
        tenths = rng.integers(1, 3, 40)
        allowed = {
            threshold: cells
            for threshold, cells in tables(truth, score, tenths).items()
            if all(DEFINITIONS[name](*map(Fraction, cells)) >= Fraction(floor) for name, floor in floors.items())
        }
        with blocks_of(7, thread_count=1):
            choice = ff.choose_threshold(
                truth=truth,
                score=score,
                sample_weight=tenths / 10,
                require=require,
                confidence=None,
                resamples=0,
                **goal,
            )
        assert choice.threshold == best(allowed, objective)


@pytest.mark.parametrize("seed", range(4))
def test_rates_within_a_class_get_clopper_pearson_bounds_that_share_the_risk(seed):
    truth, score, rng = sample(seed, 500, decimals=2, gap=2.5)
    count = rng.integers(1, 3, 500)
    allowed = {
        threshold: (tp, fp, fn, tn)
        for threshold, (tp, fp, fn, tn) in tables(truth, score, count).items()
        if stats.binom.sf(tp - 1, tp + fn, 0.9) <= 0.1 and stats.binom.cdf(fp, fp + tn, 0.4) <= 0.1
    }
    options = {"require": ["recall>=0.9", "fpr<=0.4"], "confidence": 0.8, "resamples": 0}
    for objective in ("recall", "specificity"):
        with blocks_of(90):
            found = ff.choose_threshold(truth=truth, score=score, count=count, maximize=objective, **options).to_dict()
        tp, fp, fn, tn = allowed[best(allowed, objective)]
        assert found["confusion"] == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
        bounds = [stats.beta.ppf(0.1, tp, fn + 1), stats.beta.isf(0.1, fp + 1, tn)]
        assert [each["bound"] for each in found["requirements"]] == pytest.approx(bounds)


def selected(objective, truth, score, weight=None):
    dataset = InMemory(Rows(truth, (score,), weight))
    classes = pick(tabulate(dataset, (), False), 0)
    return Search(dataset, Design(weighted=weight is not None), classes, objective).best(objective)


def objective_of(require, maximize):
    return objective_from(ModelSpec("model", "score", None, ()), maximize, require, 0.9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("require", ["precision>=0.8", "npv>=0.85", "error_rate<0.25", "mcc>=0.5", "LR-<=0.3"])
def test_trying_the_best_first_finds_what_a_bound_at_every_score_finds(require, weighted):
    truth, score, rng = sample(5, 900, decimals=2, gap=2)
    weight = rng.uniform(0.2, 1, 900) if weighted else np.ones(900)
    total_weight, square = tables(truth, score, weight), tables(truth, score, weight**2)
    every = Tables(*(np.array(list(each.values())).T for each in (total_weight, square)))
    for objective in ("recall", "specificity"):
        goal = objective_of(require, objective)
        with blocks_of(400):
            selection = selected(goal, truth, score, weight if weighted else None)
        cleared = goal.requirements[0].met_by(selection.bands[0].at(every))
        assert 0 < cleared.sum() < goal.met_as_observed(every).sum()
        assert selection.threshold == best(
            {at: total_weight[at] for at, ok in zip(total_weight, cleared, strict=True) if ok}, objective
        )


def test_few_bounds_are_computed_even_where_precision_hugs_the_floor(monkeypatch):
    rng, computed, at = np.random.default_rng(0), [], Band.at
    monkeypatch.setattr(Band, "at", lambda band, each: computed.append(each.total_weight.shape[1]) or at(band, each))
    assert selected(objective_of("precision>=0.9", "recall"), rng.random(200_000) < 0.902, rng.random(200_000))
    assert sum(computed) < 40_000
