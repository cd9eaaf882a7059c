"""The interval of a metric at an operating point, which allows for the threshold being estimated.

Three proportions fix the table at the point: the one that defines the point, and two others. Those two have their own
binomial bounds. The first is known, but the threshold at which the population has it is not, so the curve is read
again one margin of error to either side (Woodruff 1952). The three effects on the metric are joined by MOVER.
"""

import numpy as np

from fourfold.core.arrays import Floats
from fourfold.inference import allowances, distributions
from fourfold.inference.estimates import Bounds
from fourfold.inference.method import Method
from fourfold.inference.proportions import independent_trials
from fourfold.inference.statistic import Statistic
from fourfold.metrics.points import OperatingPoint


def bounds(statistic: Statistic, method: Method) -> Bounds:
    metric, shape, exact = statistic.metric, np.shape(statistic.value), method.conservative
    assert isinstance(metric, OperatingPoint)
    points = statistic.point if shape else [statistic.point]
    rates, slopes = np.stack([(point.rates, point.slopes) for point in points], axis=-1).reshape(2, 3, *shape)
    trials = _effective_trials(statistic, metric, rates, slopes)
    z = distributions.critical_value(method.level, statistic.design_effect.df)
    margin = z * np.sqrt(np.maximum(rates[0] * (1 - rates[0]), 1 / trials[0]) / trials[0])
    margin += exact * allowances.GATE_UNITS / trials[0]
    # A study that is only imagined to be larger has no finer curve, so its effect is scaled from this one's.
    stretch = np.sqrt(max(statistic.growth, 1))
    targets = np.reshape([rates[0] - margin * stretch, rates[0] + margin * stretch], (2, -1)).T
    readings = np.stack([point.read(ends) for point, ends in zip(points, targets, strict=True)], axis=-1)
    # The three proportions, with each of them in turn at each of its two ends.
    moved = np.broadcast_to(rates[:, None, None], (3, 3, 2, *shape)).copy()
    moved[1:, 0] = readings.reshape(2, 2, *shape)
    binomial = distributions.clopper_pearson if exact else distributions.wilson
    moved[1, 1], moved[2, 2] = np.swapaxes(binomial(rates[1:], trials[1:], z), 0, 1)
    moves = metric.of_rates(*moved) - metric.of_rates(*rates)
    moves[0] /= stretch
    low, high = distributions.mover(statistic.value, statistic.value + moves)
    return Bounds(low, high, "woodruff-exact" if exact else "woodruff")


def _effective_trials(statistic: Statistic, metric: OperatingPoint, rates: Floats, slopes: Floats) -> Floats:
    """For each of the three proportions, scaled so that together they give the variance of the metric's influences.

    Clusters raise that variance. Rows that are tied at the cut lower it, since they vary less than a binomial.
    """
    table = statistic.table
    assert table is not None
    table = table._replace(total_weight=np.array(metric.axis.table(*rates)) * table.total_weight.sum(axis=0))
    trials = np.array([independent_trials(rate, table, statistic.padded)[0] for rate in metric.axis.proportions])
    per_trial = np.where(trials > 0, slopes**2 / trials, 0)
    # One row's worth is added to both variances, which may otherwise be zero.
    binomial, one_row = (per_trial * rates * (1 - rates)).sum(axis=0), np.nansum(per_trial / trials, axis=0) + 1e-300
    ties = (statistic.influences.of_rows + one_row) / (binomial + one_row)
    effective: Floats = trials / (ties * statistic.design_effect.factor)
    return effective
