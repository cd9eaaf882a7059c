"""Evaluations that figures and pages must cope with."""

import csv

import numpy as np
from support.simulated import calibrated, expit

import fourfold as ff

HOSTILE = ("</script><marquee>x", "<b>x</b>", "$a_b$", "_hidden", "\"'&{{ 7*7 }}", "$\\frac{$")


def sample(n=600, seed=0):
    """Truth, a sound probability and a noisier one."""
    truth, logit = calibrated(n, seed=seed)
    return truth, expit(logit), expit(logit + np.random.default_rng(seed + 1).normal(0, 2, n))


def _awkward():
    truth, prob, noisy = sample(80)
    order = np.argsort(np.argsort(prob))
    return {
        "labels": {"truth": truth, "pred": prob > 0.5},
        "no-positives": {"truth": np.zeros(80, bool), "prob": prob, "by": order % 2},
        "no-negatives": {"truth": np.ones(80, bool), "prob": prob},
        "one-row": {"truth": [1], "prob": [0.3]},
        "constant": {"truth": truth, "score": np.zeros(80), "threshold": 1},
        "infinite": {"truth": truth, "score": np.select([prob > 0.8, prob < 0.1], [np.inf, -np.inf], prob)},
        "only-infinite": {"truth": truth, "score": np.where(prob > 0.5, np.inf, -np.inf)},
        "huge-integers": {"truth": truth, "score": order + 2**62, "threshold": 2**62 + 41},
        "huge-floats": {"truth": truth, "score": (2 * prob - 1) * 1.7e308},
        "huge-weights": {"truth": truth, "prob": prob, "sample_weight": noisy * 1e200},
        "certain-and-wrong": {"truth": truth, "prob": prob.round(), "by": order % 2, "goal": "probabilities"},
        "one-metric": {"truth": truth, "prob": {"a": prob, "b": noisy}, "metrics": ["recall"], "by": order % 2},
        "no-intervals": {"truth": truth, "prob": {"a": prob, "b": noisy}, "interval": "none", "by": order % 2},
    }


AWKWARD = (*_awkward(), "table")


def awkward(name):
    return ff.evaluate(ff.Confusion(tp=0, fp=0, fn=4, tn=9)) if name == "table" else ff.evaluate(**_awkward()[name])


def hostile(folder):
    """Markup, TeX and template syntax as the names of columns, classes and segments."""
    truth, prob, noisy = sample(240)
    columns = {
        HOSTILE[4]: np.where(truth, HOSTILE[1], HOSTILE[5]),
        HOSTILE[0]: prob,
        HOSTILE[2]: noisy,
        HOSTILE[3]: prob > 0.4,
        HOSTILE[1]: np.resize(HOSTILE, 240),
    }
    path = folder / "names.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return ff.evaluate(
        path, truth=HOSTILE[4], pos_label=HOSTILE[1], prob=[HOSTILE[0], HOSTILE[2]], pred=HOSTILE[3], by=HOSTILE[1]
    )
