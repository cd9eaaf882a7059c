"""The interval of a metric at an operating point, which allows for the threshold being estimated.

Three proportions fix the table at the point: the one that defines the point, and two others. Those two have their own
binomial bounds. The first is known, but the threshold at which the population has it is not, so the curve is read
again one margin of error to either side (Woodruff 1952). The three effects on the metric are joined by MOVER.
"""

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.inference import distributions
from fourfold.inference.proportions import independent_trials
from fourfold.inference.statistic import Bounds, Statistic
from fourfold.metrics.points import OperatingPoint


def bounds(statistic: Statistic, level: float, exact: bool) -> Bounds:
    """For a single group."""
    metric, point, effect = statistic.metric, statistic.point, statistic.design_effect
    assert isinstance(metric, OperatingPoint) and point is not None
    rates, trials = np.array(point.rates), _effective_trials(statistic, metric)
    z = distributions.critical_value(level, effect.df)
    margin = z * np.sqrt(max(rates[0] * (1 - rates[0]), 1 / trials[0]) / trials[0]) + exact / trials[0] / 2
    # A study that is only imagined to be larger has no finer curve, so its effect is scaled from this one's.
    stretch, value = np.sqrt(max(statistic.growth, 1)), metric.of_rates(*rates)
    # The three proportions, with each of them in turn at each of its two ends.
    moved = np.tile(rates[:, None, None], (1, 3, 2))
    moved[1:, 0] = point.read(rates[0] + np.array([-margin, margin]) * stretch)
    ends = np.transpose((distributions.clopper_pearson if exact else distributions.wilson)(rates, trials, z))
    moved[1, 1], moved[2, 2] = ends[1:]
    moves = metric.of_rates(*moved) - value
    low, high = distributions.mover(statistic.value, statistic.value + moves / [[stretch], [1], [1]])
    return Bounds(low, high, "woodruff-exact" if exact else "woodruff")


def _effective_trials(statistic: Statistic, metric: OperatingPoint) -> Floats:
    """For each of the three proportions, scaled so that together they give the variance of the metric's influences.

    Clusters raise that variance. Rows that are tied at the cut lower it, since they vary less than a binomial.
    """
    point, table = statistic.point, statistic.table
    assert point is not None and table is not None
    cells = np.array(metric.axis.table(*point.rates)) * table.total_weight.sum()
    at_the_point = table._replace(total_weight=cells)
    trials = np.array([independent_trials(rate, at_the_point, statistic.padded)[0] for rate in metric.axis.proportions])
    rates = np.array(point.rates)
    # One row's worth is added to both variances, which may otherwise be zero.
    per_trial = np.where(trials > 0, point.slopes**2 / trials, 0)
    binomial, one_row = per_trial @ (rates * (1 - rates)), np.nansum(per_trial / trials)
    ties = (statistic.influences.of_rows + one_row + 1e-300) / (binomial + one_row + 1e-300)
    effective: Floats = trials / (ties * statistic.design_effect.factor)
    return effective
