"""How many rows a study needs. It is planned for the very intervals that the study will get.

A statistic is imagined in a study so many times as large, whose units are like those seen. For a power above one half
it is also imagined to come out unluckily, by as many standard errors as that power allows for.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from fourfold.inference import allowances
from fourfold.inference.cell_sums import gradient
from fourfold.inference.moments import NO_VARIANCE, Moments
from fourfold.inference.statistic import Statistic
from fourfold.metrics.tables import TableMetric

_PRECISION = 1e-4
"""A size is found to within this share of itself."""
_LUCK = 5.0
"""No plan reckons with more standard errors of luck than this."""


def growth_needed(enough: Callable[[float], bool], least: float, most: float) -> float | None:
    """The smallest number of times as many units that is enough, or None if even the most is not."""
    if not enough(most):
        return None
    while most > least * (1 + _PRECISION):
        middle = math.sqrt(least * most)
        least, most = (least, middle) if enough(middle) else (middle, most)
    return most


def has_power(checks: Sequence[Callable[[float], bool]], met: Sequence[float], power: float) -> bool:
    """Whether a study passes all these checks with at least this chance, if the requirements are truly met.

    Each says whether it passes a study that is unlucky by so many standard errors. `met` holds the chance that each
    requirement is truly met, on which the power is conditional (expected power: Kunzmann and others 2021).
    The chances of failing are added up, which is safe however they depend on each other (Bonferroni).
    """
    if len(checks) == 1:
        return checks[0](float(special.ndtri(power * met[0])))
    return sum(1 - chance_of_passing(it) / most for it, most in zip(checks, met, strict=True)) <= 1 - power


def chance_of_passing(passes: Callable[[float], bool]) -> float:
    passing, failing = -_LUCK, _LUCK
    for _ in range(10):
        middle = (passing + failing) / 2
        passing, failing = (middle, failing) if passes(middle) else (passing, middle)
    return float(special.ndtr(passing))


def at_size(statistic: Statistic, times: float) -> Statistic:
    """The statistic of a study so many times as large. J clusters show only (J - 1)/J of their variance."""
    study = statistic.enlarged(times)
    if not statistic.design.clustered or statistic.folds:
        return study
    seen = statistic.design_effect.units
    factor = np.maximum((1 - 1 / (seen * times)) / (1 - 1 / np.maximum(seen, 2)), 1)
    moments = study.moments and study.moments._replace(square=study.moments.square * factor)
    if moments is None and study.table is not None:
        return replace(study, table=study.table._replace(second=study.table.second * factor))
    return replace(study, moments=moments)


def after_a_pilot(pilot: Statistic, times: float, errors: float) -> Statistic:
    """The statistic of a study so many times as large, if it comes out so many standard errors higher than the pilot.

    The errors are those of the difference between the two studies, so a power is averaged over the values that the
    pilot leaves possible.
    """
    if isinstance(pilot.metric, TableMetric) and errors:
        # An empty cell may yet have rows.
        pilot = replace(pilot, table=pilot.padded._replace(rows=np.maximum(pilot.padded.rows, 0.5)))
    elif errors and (moments := pilot.moments) and moments.square > NO_VARIANCE:
        # The variance is an estimate too, and too low in a lucky pilot. Its relative error is at least the skewness.
        doubt = allowances.DOUBT_OF_A_PILOT * abs(moments.cube) / moments.square**1.5
        pilot = replace(pilot, moments=_stretched(moments, math.sqrt(1 + doubt)))
    return shifted(at_size(pilot, times), errors * math.sqrt(1 + times))


def shifted(statistic: Statistic, errors: float) -> Statistic:
    """The statistic of a sample that comes out so many standard errors higher.

    Such a sample holds more of the units that raise the value and fewer of the others, so its variance differs too.
    """
    metric, table, moments = statistic.metric, statistic.table, statistic.moments
    if isinstance(metric, TableMetric) and table is not None and errors:
        formula = statistic.formula
        slopes = gradient(formula, table.total_weight)
        if not (variance := table.moments(slopes).square) > NO_VARIANCE:
            return statistic
        moved = errors * (table.second @ slopes) / math.sqrt(variance)
        table = table.reweighted(np.maximum(1 + moved / np.maximum(table.total_weight, 1e-300), 0.01))
        return replace(statistic, table=table, value=float(formula(table.total_weight)))
    if moments is None or not moments.square > NO_VARIANCE or not errors:
        return statistic
    (lowest, highest), value, error = statistic.limits, statistic.value, math.sqrt(moments.square)
    change = min(max(errors * error, 0.99 * (lowest - value)), 0.99 * (highest - value))
    stretch = math.sqrt(max(1 + change * moments.cube / moments.square**2, 0.25))
    terms = statistic.terms and (
        replace(statistic.terms[0], value=statistic.terms[0].value + change),
        statistic.terms[1],
    )
    return replace(statistic, value=value + change, moments=_stretched(moments, stretch), terms=terms)


def _stretched(moments: Moments, factor: float) -> Moments:
    return Moments(*(each * factor**power for each, power in zip(moments, (2, 3, 2, 2), strict=True)))
