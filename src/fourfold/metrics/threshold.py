"""The formulas of the metrics of the 2×2 table. A plain proportion needs none: the catalogue names its cells.

The cells may be numbers, arrays (one table for each group, threshold or resample) or complex numbers (for
derivatives), so a formula uses arithmetic alone: no comparisons and no `abs`. Weights can make some cells tiny beside
others, so a formula that multiplies cells takes them from `Cells.rescaled`.
"""

import math
from typing import Any, NamedTuple

import numpy as np


class Ratio(NamedTuple):
    """A quotient of numbers or arrays that is NaN for 0/0 and infinite for any other x/0, without a warning."""

    numerator: Any
    denominator: Any

    @property
    def value(self) -> Any:
        if isinstance(self.denominator, (float, complex)) and 1e-150 < abs(self.denominator) < math.inf:
            return self.numerator / self.denominator
        with np.errstate(all="ignore"):
            return np.divide(self.numerator, self.denominator)


class Cells(NamedTuple):
    tp: Any
    fp: Any
    fn: Any
    tn: Any

    @property
    def positives(self) -> Any:
        return self.tp + self.fn

    @property
    def negatives(self) -> Any:
        return self.fp + self.tn

    @property
    def flagged(self) -> Any:
        return self.tp + self.fp

    @property
    def cleared(self) -> Any:
        return self.fn + self.tn

    @property
    def total(self) -> Any:
        return (self.tp + self.fn) + (self.fp + self.tn)

    def rescaled(self) -> "Cells":
        """The table times a power of two, which rounds nothing, such that no product of four cells overflows.

        A product of two cells then vanishes only if each is under 1e-210 of the whole.
        """
        tp, fp, fn, tn = self
        total = (tp + fp + fn + tn).real
        if isinstance(total, float):
            factor = 2.0 ** min(240 - math.frexp(total)[1], 500)
        else:
            factor = np.ldexp(1.0, np.minimum(240 - np.frexp(total)[1], 500))
        return Cells(tp * factor, fp * factor, fn * factor, tn * factor)


def table_of_rates(recall: float, specificity: float, prevalence: Any) -> Cells:
    """The share of a population that is in each cell."""
    positives, negatives = prevalence, 1 - prevalence
    return Cells(recall * positives, (1 - specificity) * negatives, (1 - recall) * positives, specificity * negatives)


def chances_after(table: Cells) -> tuple[Any, Any]:
    """The chance of being positive for a row that is flagged, and for one that is not."""
    return Ratio(table.tp, table.flagged).value, Ratio(table.fn, table.cleared).value


def lift(table: Cells) -> Ratio:
    """Precision over prevalence."""
    table = table.rescaled()
    return Ratio(table.tp * table.total, table.flagged * table.positives)


def fbeta(table: Cells, beta: float = 1.0) -> Ratio:
    """Harmonic mean of precision and recall, with recall counting beta times as much (van Rijsbergen 1979)."""
    hits = (1 + beta**2) * table.tp
    return Ratio(hits, hits + beta**2 * table.fn + table.fp)


def balanced_accuracy(table: Cells) -> Ratio:
    """The mean of recall and specificity."""
    return Ratio(table.tp * table.negatives + table.tn * table.positives, 2 * table.positives * table.negatives)


def youden(table: Cells) -> Ratio:
    """Recall plus specificity minus one (Youden 1950)."""
    return Ratio(table.tp * table.tn - table.fp * table.fn, table.positives * table.negatives)


def mcc(table: Cells) -> Ratio:
    """The correlation between truth and prediction (Matthews 1975)."""
    table = table.rescaled()
    margins = (table.positives * table.negatives) * (table.flagged * table.cleared)
    return Ratio(table.tp * table.tn - table.fp * table.fn, margins**0.5)


def kappa(table: Cells) -> Ratio:
    """Agreement beyond what the margins give by chance (Cohen 1960)."""
    chance_of_error = table.flagged * table.negatives + table.cleared * table.positives
    return Ratio(2 * (table.tp * table.tn - table.fp * table.fn), chance_of_error)


def lr_plus(table: Cells) -> Ratio:
    """Recall over the false positive rate."""
    table = table.rescaled()
    return Ratio(table.tp * table.negatives, table.fp * table.positives)


def lr_minus(table: Cells) -> Ratio:
    """The false negative rate over specificity."""
    table = table.rescaled()
    return Ratio(table.fn * table.negatives, table.tn * table.positives)


def diagnostic_odds_ratio(table: Cells) -> Ratio:
    """The odds of a flag among the positives over those among the negatives."""
    table = table.rescaled()
    return Ratio(table.tp * table.tn, table.fp * table.fn)


def precision_at_prevalence(table: Cells, prevalence: float) -> Ratio:
    """Precision by Bayes' rule, where the share of positives is `prevalence`."""
    table = _at_prevalence(table, prevalence)
    return Ratio(table.tp, table.flagged)


def npv_at_prevalence(table: Cells, prevalence: float) -> Ratio:
    """Negative predictive value by Bayes' rule, where the share of positives is `prevalence`."""
    table = _at_prevalence(table, prevalence)
    return Ratio(table.tn, table.cleared)


def net_benefit(table: Cells, risk: Any, prevalence: float | None = None) -> Ratio:
    """True positives per row, less the false ones at the odds of the threshold `risk` (Vickers and Elkin 2006)."""
    table = table if prevalence is None else _at_prevalence(table, prevalence)
    return Ratio(table.tp - table.fp * risk / (1 - risk), table.total)


def _at_prevalence(table: Cells, prevalence: float) -> Cells:
    table = table.rescaled()
    positive, negative = prevalence * table.negatives, (1 - prevalence) * table.positives
    return Cells(table.tp * positive, table.fp * negative, table.fn * positive, table.tn * negative)
