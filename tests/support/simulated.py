"""Models whose quality is known by construction."""

from statistics import NormalDist

import numpy as np


def expit(logit):
    return 1 / (1 + np.exp(-logit))


def calibrated(n=5000, prevalence=0.4, auc=0.85, seed=0):
    """Truth and the exact log-odds of it, from two normal classes of equal variance."""
    rng = np.random.default_rng(seed)
    gap = 2**0.5 * NormalDist().inv_cdf(auc)
    truth = rng.random(n) < prevalence
    evidence = rng.normal(size=n) + gap * (truth - 0.5)
    return truth, gap * evidence + np.log(prevalence / (1 - prevalence))
