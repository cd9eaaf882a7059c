"""DeLong's variance from every pair of rows."""

import numpy as np


def placements(truth, score):
    """For each positive the share of negatives that it outranks, and for each negative the share that outrank it."""
    wins = (np.sign(score[truth][:, None] - score[~truth][None, :]) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def delong_variance(of_positives, of_negatives):
    return of_positives.var(ddof=1) / len(of_positives) + of_negatives.var(ddof=1) / len(of_negatives)
