"""The interval of a model that was picked for having the best value of several."""

from dataclasses import replace

from fourfold.core.estimate import Estimate
from fourfold.inference.intervals import estimate
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic


def best_of(models: int, statistic: Statistic, method: Method) -> Estimate:
    """The bound on the bad side holds for all the models at once, by Bonferroni's correction.

    The other bound needs no correction: the winner's value is at least that of the truly best model, so it falls
    short of the truth only if that one model's does. Neither argument needs the models to be independent.
    """
    usual = estimate(statistic, method)
    strict = estimate(statistic, method._replace(level=1 - (1 - method.level) / models))
    if usual.low is None or strict.low is None:
        return Estimate(usual.value)
    return replace(usual, high=strict.high) if statistic.metric.better == "lower" else replace(usual, low=strict.low)
