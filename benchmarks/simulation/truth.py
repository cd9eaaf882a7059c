"""Each metric's value in a population, from its definition. Nothing here uses the package."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from simulation.populations import Masses, Population

BETA = 2.0
OTHER_PREVALENCE = 0.05


class OperatingPoint(NamedTuple):
    threshold: float
    """The lowest probability that it flags, in whole or in part."""
    values: dict[str, float]
    classes: tuple[bool, ...]
    """The classes whose rows place it."""


@cache
def true_values(population: Population, model: int) -> dict[str, float]:
    masses = population.masses(model)
    found = _of_table(masses, population.threshold) | _of_ranking(masses) | _of_probabilities(masses)
    for point in operating_points(masses):
        found |= point.values
    return found


def operating_points(masses: Masses) -> list[OperatingPoint]:
    """Between two thresholds, the rows of a tie are flagged in part."""
    tp, fp = np.append(0, masses.positives.cumsum()), np.append(0, masses.negatives.cumsum())
    prevalence, found = tp[-1], []

    def threshold(limit, curve):
        return masses.prob[curve.searchsorted(limit) - 1]

    for rate in (0.01, 0.1):
        limit = rate * fp[-1]
        hits, inside = np.interp(limit, fp, tp), fp < limit
        area = np.trapezoid(np.append(tp[inside], hits), np.append(fp[inside], limit)) / prevalence / fp[-1]
        values = {"recall": hits / prevalence, "precision": hits / (hits + limit), "partial_auc": area}
        found.append(OperatingPoint(threshold(limit, fp), _at(values, f"fpr={rate}"), (False,)))
    for rate in (0.8, 0.95):
        values = {"specificity": 1 - np.interp(rate * prevalence, tp, fp) / fp[-1]}
        found.append(OperatingPoint(threshold(rate * prevalence, tp), _at(values, f"recall={rate}"), (True,)))
    for rate in (0.02, 0.2):
        hits = np.interp(rate, tp + fp, tp)
        values = {"precision": hits / rate, "recall": hits / prevalence, "lift": hits / rate / prevalence}
        found.append(OperatingPoint(threshold(rate, tp + fp), _at(values, f"top={rate}"), (True, False)))
    return found


def _at(values: dict[str, float], point: str) -> dict[str, float]:
    return {f"{name}@{point}": value for name, value in values.items()}


def _of_ranking(masses: Masses) -> dict[str, float]:
    tp, fp = masses.positives.cumsum(), masses.negatives.cumsum()
    recall, false_rate, precision = tp / tp[-1], fp / fp[-1], tp / np.maximum(tp + fp, 1e-300)
    return {
        "roc_auc": np.trapezoid(np.append(0, recall), np.append(0, false_rate)),
        "average_precision": precision @ masses.positives / tp[-1],
        "ks": np.abs(recall - false_rate).max(),
    }


def _of_probabilities(masses: Masses) -> dict[str, float]:
    prob, positives, negatives = masses
    logit = special.logit(prob)

    def scores(line):
        """The derivatives of the log likelihood by the intercept and the slope."""
        residuals = positives - (positives + negatives) * special.expit(line[0] + line[1] * logit)
        return residuals.sum(), residuals @ logit

    fit = optimize.root(scores, [0, 0.7], method="lm")
    assert np.abs(fit.fun).max() < 1e-9
    return {
        "log_loss": -(positives @ np.log(prob) + negatives @ np.log1p(-prob)),
        "brier": (brier := positives @ (1 - prob) ** 2 + negatives @ prob**2),
        "scaled_brier": 1 - brier / (positives.sum() * negatives.sum()),
        "observed_expected": positives.sum() / ((positives + negatives) @ prob),
        "calibration_slope": fit.x[1],
        "calibration_intercept": optimize.brentq(lambda intercept: scores([intercept, 1])[0], -9, 9),
    }


def _of_table(masses: Masses, threshold: float) -> dict[str, float]:
    flagged = masses.prob >= threshold
    tp, fp, fn, tn = (each[side].sum() for side in (flagged, ~flagged) for each in masses[1:])
    recall, specificity, precision, npv = tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
    by_chance = (tp + fn) * (tp + fp) + (tn + fp) * (tn + fn)
    sick, well = OTHER_PREVALENCE, 1 - OTHER_PREVALENCE
    return {
        "accuracy": tp + tn,
        "error_rate": fp + fn,
        "precision": precision,
        "recall": recall,
        "specificity": specificity,
        "npv": npv,
        "fpr": 1 - specificity,
        "fnr": 1 - recall,
        "f1": 2 / (1 / precision + 1 / recall),
        "fbeta": (1 + BETA**2) / (1 / precision + BETA**2 / recall),
        "jaccard": tp / (tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "balanced_accuracy": (recall + specificity) / 2,
        "youden": recall + specificity - 1,
        "kappa": (tp + tn - by_chance) / (1 - by_chance),
        "lift": precision / (tp + fn),
        "lr_plus": recall / (1 - specificity),
        "lr_minus": (1 - recall) / specificity,
        "diagnostic_odds_ratio": tp * tn / (fp * fn),
        "precision_at_prevalence": sick * recall / (sick * recall + well * (1 - specificity)),
        "npv_at_prevalence": well * specificity / (well * specificity + sick * (1 - recall)),
        "flag_rate": tp + fp,
        "prevalence": tp + fn,
        f"net_benefit@risk={threshold}": tp - fp * threshold / (1 - threshold),
    }
