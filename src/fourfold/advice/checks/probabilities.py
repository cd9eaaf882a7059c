"""Checks of whether probabilities mean what they say."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fourfold.advice.audit import Audit
from fourfold.advice.phrases import estimated, info, noun, warning
from fourfold.core.arrays import Floats
from fourfold.core.estimate import Estimate
from fourfold.inference.distributions import critical_value, two_sided_p
from fourfold.inference.estimates import Estimates
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import level, number, percent
from fourfold.results.report import Finding
from fourfold.wording import Message

_CLEAR = 3.5
"""In standard errors. It is strict because the slope, the intercept and ten bands are all examined."""
_SLOPES = 0.8, 1.25
_INTERCEPT = 0.2
"""A calibration slope within this range, and an intercept within this distance of 0, do little harm."""
_HARMLESS = {
    "observed_expected": _SLOPES,
    "calibration_intercept": (-_INTERCEPT, _INTERCEPT),
    "calibration_slope": _SLOPES,
}


def is_of_predicted_class(audit: Audit) -> bool:
    """The column looks like max(p, 1 - p): never below 0.5, although far more rows are negative than it allows."""
    bands = None if audit.model.sweep is None or audit.model.sweep.threshold[-1] < 0.5 else _bands(audit)
    if bands is None or len(bands.lowest) <= 2 or bands.lowest[0] < 0.6:
        return False
    # Scores that rank well may be real, and merely squeezed into the upper half. Their lowest rows are then nearly
    # all negative, whereas rows with a confidence of q are positive with a chance of at least 1 - q.
    lowest = np.cumsum(bands.total_weight) > 0.8
    squeezed = (bands.observed + bands.expected)[lowest].sum() < 0.85 * bands.total_weight[lowest].sum()
    excess = bands.expected.sum() - bands.observed.sum()
    return excess >= max(0.03, 3 * math.sqrt(bands.variance.sum())) and not (squeezed and audit.ranks_soundly)


def calibration_findings(audit: Audit, in_segments: Iterable[Finding]) -> Iterator[Finding]:
    """Only the gravest kind of poor calibration is reported: in all the rows, else in segments, else a mild doubt."""
    yield from list(miscalibrated(audit)) or list(in_segments) or _possibly_miscalibrated(audit)
    # A table may show poor calibration although no finding does, or the reverse.
    misleads = audit.prevalence and any(map(audit.only_holds_in_sample, audit.model.metrics))
    if misleads and (bands := _bands(audit, audit.prevalence)):
        shares = {"share": percent(audit.data.prevalence), "expected": percent(bands.expected.sum())}
        yield info("calibration-in-sample", given=level(audit.prevalence), **shares)


def miscalibrated(audit: Audit) -> Iterator[Finding]:
    """The probabilities are judged at the given prevalence, if there is one."""
    bands = _bands(audit, audit.prevalence) if audit.could_be_recalibrated else None
    if bands and (fault := _wrong_slope(audit, bands) or _wrong_level(audit, bands) or _wrong_in_places(audit, bands)):
        wording = "at-prevalence" if audit.prevalence else "in-sample"
        yield warning(f"miscalibrated.{wording}", fault=fault, given=level(audit.prevalence))


def _possibly_miscalibrated(audit: Audit) -> Iterator[Finding]:
    """A reader who sees an interval that excludes the ideal value should hear what to make of it."""
    for name, said, shift in _coefficients(audit) if audit.could_be_recalibrated else ():
        found, (least, most), ideal = audit.model.metrics.get(name), _HARMLESS[name], find_metric(name).ideal or 0
        if found is None or found.low is None or found.high is None:
            continue
        low, high = found.low - shift, found.high - shift
        if not low <= ideal <= high:
            wording = "slight" if least <= low and high <= most else "unsure"
            value = estimated(Estimate(found.value - shift, low, high), audit.level)
            yield info(f"possibly-miscalibrated.{wording}", metric=said, value=value, ideal=ideal)
            return


@np.errstate(all="ignore")
def clear_faults(audit: Audit, estimates: Mapping[str, Estimates], among: int) -> dict[int, tuple[Message, float]]:
    """By a segment's number, the name and value of its first coefficient that is clearly and harmfully off.

    `estimates` are those of the model in each segment. The test allows for `among` segments, by Bonferroni's method.
    """
    faults: dict[int, tuple[Message, float]] = {}
    stretch = critical_value(1 - two_sided_p(_CLEAR) / among) / critical_value(audit.level)
    for name, said, shift in (each for each in _coefficients(audit) if each[0] in estimates):
        (least, most), metric, found = _HARMLESS[name], find_metric(name), estimates[name]
        value, low, high = np.array([found.value, found.low, found.high]) - shift
        points = np.array(np.broadcast_arrays(value, np.where(value < least, high, low), metric.ideal or 0))
        at, bound, ideal = np.log(points.clip(1e-300)) if metric.scale == "log" else points
        clear = ((value < least) | (value > most)) & np.isfinite(at) & (stretch * abs(bound - at) < abs(ideal - at))
        for segment in np.flatnonzero(clear).tolist():
            faults.setdefault(segment, (said, value.item(segment)))
    return faults


def _coefficients(audit: Audit) -> Iterator[tuple[str, Message, float]]:
    """The metrics of calibration that can be judged, each with its noun and with what to subtract from it.

    Sampling by the outcome keeps the slope and shifts the intercept by a known amount. O/E has no such correction.
    """
    for name in _HARMLESS:
        if not audit.only_holds_in_sample(name):
            yield name, noun(name), 0.0
        elif name == "calibration_intercept":
            said = Message("findings.at-prevalence", metric=noun(name), given=level(audit.prevalence))
            yield name, said, audit.oversampling


class _Bands(NamedTuple):
    """The rows in narrow bands, by falling probability. Weights and sums are shares of the total weight."""

    lowest: Floats
    total_weight: Floats
    expected: Floats
    """The positives that the probabilities predict."""
    observed: Floats
    variance: Floats
    """Of `observed`, if the probabilities are right."""
    risk: Floats
    """The mean probability, kept away from 0 and 1."""

    def rough_error(self, regressor: Floats) -> float:
        """The standard error of one coefficient of a logistic regression, for use where there is no interval."""
        information = float(np.sum(self.total_weight * self.risk * (1 - self.risk) * regressor**2))
        return math.sqrt(np.sum(self.variance * regressor**2)) / information if information else math.inf


def _bands(audit: Audit, prevalence: float = 0.0) -> _Bands | None:
    """Given a prevalence, the classes are weighted so as to have it."""
    sweep, data = audit.model.sweep, audit.data
    if sweep is None or sweep.expected is None or not 0 < data.prevalence < 1:
        return None
    sums = np.array([sweep.tp, sweep.fp, sweep.expected])
    sums[:, 1:] -= sums[:, :-1]
    kept = sums[0] + sums[1] > 0
    positives, negatives, expected = sums[:, kept]
    mean = (expected / (positives + negatives)).clip(0, 1)
    risk = mean.clip(1e-12, 1 - 1e-12)
    share = prevalence or data.prevalence
    observed = share * positives / sweep.tp[-1]
    total_weight = observed + (1 - share) * negatives / sweep.fp[-1]
    per_positive, per_negative = share / data.effective_positives, (1 - share) / data.effective_negatives
    variance = total_weight * risk * (1 - risk) * (per_positive * (1 - risk) + per_negative * risk)
    return _Bands(sweep.threshold[kept], total_weight, mean * total_weight, observed, variance, risk)


def _wrong_slope(audit: Audit, bands: _Bands) -> Message | None:
    slope = audit.value("calibration_slope")
    if _SLOPES[0] <= slope <= _SLOPES[1]:
        return None
    logit = np.log(bands.risk / (1 - bands.risk))
    centred = logit - np.average(logit, weights=bands.total_weight * bands.risk * (1 - bands.risk))
    error = audit.error("calibration_slope", towards=1) or bands.rough_error(centred)
    clear = _CLEAR * error < abs(slope - 1) < math.inf
    wording = "timid" if slope > 1 else "extreme" if slope > 0 else "unrelated"
    return Message(f"findings.miscalibrated.{wording}", slope=number(slope)) if clear else None


def _wrong_level(audit: Audit, bands: _Bands) -> Message | None:
    expected, observed = float(bands.expected.sum()), float(bands.observed.sum())
    intercept = audit.value("calibration_intercept") - audit.oversampling
    error = audit.error("calibration_intercept", audit.oversampling) or bands.rough_error(np.ones_like(bands.risk))
    clear = max(_INTERCEPT, _CLEAR * error) < abs(intercept) < math.inf
    if math.isnan(intercept) and audit.shows("observed_expected"):
        # Square roots keep a count of a few positives near to normal.
        beyond_noise = 2 * abs(math.sqrt(observed * expected) - expected) > _CLEAR * math.sqrt(bands.variance.sum())
        clear = beyond_noise and not _SLOPES[0] * expected <= observed <= _SLOPES[1] * expected
    # Where nearly all probabilities are close to 0 or 1, a large intercept can leave their average right.
    clear &= abs(expected - observed) > 0.02 * min(observed, 1 - observed)
    wording = f"findings.miscalibrated.{'high' if expected > observed else 'low'}"
    return Message(wording, expected=percent(expected), observed=percent(observed)) if clear else None


def _wrong_in_places(audit: Audit, bands: _Bands) -> Message | None:
    """A bent reliability curve can have the ideal slope and intercept, and with a probability of 0 or 1 has neither."""
    tenth = np.searchsorted(np.arange(1, 10, dtype=bands.lowest.dtype) / 10, bands.lowest, side="right")
    total_weight, expected, observed, variance = (np.bincount(tenth, sums, minlength=10) for sums in bands[1:5])
    # Near 0 and 1 the normal approximation fails, so no band is trusted more than one with a risk of 0.1.
    rows = audit.data.effective_positives + audit.data.effective_negatives
    noise = _CLEAR * np.sqrt(np.maximum(variance, 0.09 * total_weight / rows))
    gap = np.abs(observed - expected)
    clear = (total_weight >= 0.05) & (gap >= 0.1 * total_weight) & (gap - noise > 0.02 * total_weight)
    if not clear.any():
        return None
    worst = int(np.argmax(gap * clear))
    said, seen = (percent(sums[worst] / total_weight[worst]) for sums in (expected, observed))
    return Message("findings.miscalibrated.band", low=worst / 10, high=(worst + 1) / 10, expected=said, observed=seen)
