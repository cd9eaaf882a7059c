"""One model under review: its numbers, and how far they can be trusted."""

import math
from typing import Literal

from fourfold.inference.distributions import critical_value
from fourfold.metrics.names import find_metric
from fourfold.metrics.threshold import Cells
from fourfold.results import numbers
from fourfold.results.report import Data, Model

_ABOVE_CHANCE, _BELOW_CHANCE = critical_value(0.95), critical_value(0.99)
"""How many standard errors from chance a model must lie to count as better, or as inverted."""
_SAME_PREVALENCE = 0.05
"""In log odds."""


class Audit:
    """A model on a set of rows, with what the checks need to ask of it."""

    def __init__(self, data: Data, model: Model, level: float, goal_metric: str | None = None) -> None:
        self.data, self.model, self.level, self.goal_metric = data, model, level, goal_metric
        self.has_both_classes = bool(data.positives and data.negatives)
        self.table: Cells | None = None
        """The weighted table as shares of the whole, unless the user asked for no metric of it."""
        if model.confusion is not None and any(find_metric(name).needs_threshold for name in model.metrics):
            cells = Cells(**vars(model.confusion))
            self.table = Cells(*(cell / cells.total for cell in cells))
        self.finds_almost_nobody = self.table is not None and self.value("recall") < 0.1

        self.prevalence: float = model.parameters.get("prevalence") or 0.0
        """The share of positives where the model will be used; 0 if that was not given."""
        sampled, given = data.prevalence, self.prevalence
        self.oversampling = math.log(sampled / (1 - sampled) * (1 - given) / given) if given and 0 < sampled < 1 else 0
        """The log odds of a positive in the sample, less those at the given prevalence."""

        self.skill_metric = "roc_auc" if "roc_auc" in model.evidence else "balanced_accuracy"
        """The metric by which the model is set against chance, which scores 0.5 on either."""
        self.skill = self._judge_skill()
        self.ranks_soundly = self.skill == "real" and self.value("roc_auc") >= 0.6
        """The AUC is clearly above chance, and high enough to be of use."""
        self.could_be_recalibrated = self.has_both_classes and self.skill != "inverted" and model.distinct_scores != 2
        """Inverted scores and labels are miscalibrated too, but recalibration is not their remedy."""

    def shows(self, *names: str) -> bool:
        """Whether the reader sees any of these metrics."""
        return any(name in self.model.metrics for name in names)

    def value(self, name: str) -> float:
        """NaN, which fails every comparison, if the metric is undefined or was not computed."""
        return self.model.evidence[name].value if name in self.model.evidence else math.nan

    def percent(self, name: str) -> str:
        """A rate of the 2×2 table for a sentence. If a fold lacks it, that of the folds together stands in."""
        value = self.value(name)
        return numbers.percent(self.model.curves.at_threshold(name) if math.isnan(value) else value)

    def only_holds_in_sample(self, name: str) -> bool:
        """Whether the metric judges the probabilities at the sample's share of positives, though another was given."""
        metric = find_metric(name)
        shifted = abs(self.oversampling) > _SAME_PREVALENCE and name != "calibration_slope"
        return shifted and metric.family == "probability" and not metric.takes("prevalence")

    def error(self, name: str, towards: float) -> float | None:
        """The standard error that the metric's interval implies on one side, if it has an interval."""
        estimate = self.model.evidence.get(name)
        if estimate is None or estimate.low is None or estimate.high is None:
            return None
        bound = estimate.high if towards > estimate.value else estimate.low
        return abs(bound - estimate.value) / float(critical_value(self.level))

    def _judge_skill(self) -> Literal["unknown", "inverted", "chance", "real"]:
        """Whether the model is clearly worse than guessing, much the same, or clearly better."""
        value = self.value(self.skill_metric)
        if math.isnan(value) or (self.skill_metric != "roc_auc" and self.table is None):
            return "unknown"
        error = self.error(self.skill_metric, towards=0.5) or self.rough_error(self.data, generous=value > 0.5)
        if value <= 0.45 and value + _BELOW_CHANCE * error < 0.5:
            return "inverted"
        # A useful test with a few sure flags has a balanced accuracy near 0.5, so a table is judged by its odds ratio.
        slight = value < 0.52 if self.skill_metric == "roc_auc" else self.value("diagnostic_odds_ratio") < 1.15
        return "chance" if slight or value - _ABOVE_CHANCE * error <= 0.5 else "real"

    def rough_error(self, data: Data, generous: bool = False) -> float:
        """The skill metric's standard error on these rows for a model that guesses, for use where there is no interval.

        Effective sizes take the rows of a cluster as copies of each other; `generous` takes them as independent.
        """
        sizes = data.effective_positives, data.effective_negatives
        if generous and data.clusters is not None:
            sizes = data.positives, data.negatives
        unit_variance = 1 / 12
        if self.skill_metric == "balanced_accuracy" and self.table is not None:
            unit_variance = self.table.flagged * self.table.cleared / 4
        return math.sqrt(unit_variance * sum(1 / size for size in sizes))
