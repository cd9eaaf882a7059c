"""Check one requirement in every period."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fourfold.analyses.monitor.measure import Measured, needs_truth
from fourfold.analyses.monitor.result import Breach, Check
from fourfold.analyses.requirements import PSI, Requirement
from fourfold.core.arrays import Floats, Mask
from fourfold.inference.distributions import critical_value
from fourfold.inference.estimates import Estimates
from fourfold.inference.stability import psi, psi_bounds
from fourfold.inference.windows import LENGTHS, Windows, difference_bounds, method_at

_HOPELESS = float(critical_value(0.8))
"""A fall that lies so many standard errors short of an alarm raises one in a tenth of the looks."""


class Judge:
    """`own` are the periods' estimates, each by itself. An alarm takes a miss by `z` standard errors."""

    def __init__(self, requirement: Requirement, own: Estimates, periods: Measured, reference: Measured, z: float):
        self.requirement, self._periods, self._reference, self._z = requirement, periods, reference, z
        self._name, self._values, self._judged = requirement.metric.name, own.value, ~np.isnan(own.low)
        self._base = 0.0 if requirement.metric is PSI else self._of_reference(z).value.item()
        self._limit = requirement.bound + (self._base if requirement.relative else 0.0)

    def check(self, level: float) -> Check:
        """Once raised, an alarm lasts while a window is broken at the plain `level`, as a gate would judge it.

        Otherwise the first few rows of a new period could end it. This adds no year with a false alarm.
        """
        sizes = self._periods.labelled if needs_truth(self._name) else self._periods.histograms.rows
        windows, judged = Windows(sizes * self._judged), np.flatnonzero(self._judged).tolist()
        values, raising = self._broken(windows, self._z)
        lasting = self._broken(windows, critical_value(level))[1] if raising.any() else raising
        breaches: dict[int, Breach] = {}
        for before, at in pairwise([-1, *judged]):
            broken = lasting[:, at] if before in breaches and not raising[:, at].any() else raising[:, at]
            if broken.any():
                shortest = broken.argmax(), at
                breaches[at] = Breach(int(windows.spans[shortest]), float(values[shortest]))
        return Check(self.requirement, self._limit, judged, breaches)

    def _of_reference(self, z: float) -> Estimates:
        return self._reference.series[self._name].estimates(method_at(z))

    def _broken(self, windows: Windows, z: float) -> tuple[Floats, Mask]:
        """The windows' values, and which of them miss the requirement by so many standard errors."""
        periods, reference = self._periods, self._reference
        if self.requirement.metric is PSI:
            pooled = periods.histograms.over(windows, periods.clustered)
            value, ends = psi(pooled, reference.histograms), psi_bounds(pooled, reference.histograms, z)
        else:
            series, value = periods.series[self._name], windows.mean(self._values)
            ends = windows.bounds(series.estimates, z, series.correlation)
        if self.requirement.relative:
            ends = difference_bounds(value, ends, self._of_reference(z))
        best = ends[self.requirement.is_floor]
        return value, ~self.requirement.met_by(best) & ~np.isnan(best) & self._judged

    def too_small(self) -> Iterator[str]:
        """Which of "periods" and "reference" keep even the longest window from showing a fall of twice the margin.

        The margin lies between the reference's value and the limit, so such a fall passes the limit by the margin.
        """
        margin = self._base - self._limit if self.requirement.is_floor else self._limit - self._base
        if not (self._judged.any() and margin > 0):
            return
        # The root of PSI has a standard error that does not depend on its value.
        beyond = math.sqrt(2 * margin) - math.sqrt(margin) if self.requirement.metric is PSI else margin
        allowed, errors = beyond / max(self._z - _HOPELESS, 1e-9), self._errors()
        if math.hypot(*errors.values()) > allowed:
            yield from (part for part, error in errors.items() if error > allowed / math.sqrt(2))

    def _errors(self) -> dict[str, float]:
        """The standard errors of the longest window of typical periods, and of the reference."""
        periods, reference, longest, z = self._periods, self._reference, int(LENGTHS[-1]), self._z
        if self.requirement.metric is PSI:
            size = np.median(periods.histograms.size[self._judged]) * (1 if periods.clustered else longest)
            return {"periods": size**-0.5, "reference": reference.histograms.size[0] ** -0.5}
        series, shared = periods.series[self._name], 0.0
        if series.correlation is not None and (count := self._judged.sum()) > 1:
            shared = max(series.correlation[self._judged][:, self._judged][np.triu_indices(count, 1)].mean(), 0)
        own, base = series.estimates(method_at(z * math.sqrt(shared + (1 - shared) / longest))), self._of_reference(z)
        errors = {"periods": np.median((own.high - own.low)[self._judged]) / (2 * z)}
        return errors | ({"reference": (base.high - base.low)[0] / (2 * z)} if self.requirement.relative else {})
