"""Check one requirement in every period."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fourfold.analyses.monitor.measure import WITHOUT_TRUTH, Measured
from fourfold.analyses.monitor.result import Breach, Check, Sample
from fourfold.analyses.requirements import PSI, Requirement
from fourfold.core.arrays import Floats
from fourfold.inference.distributions import Ends, critical_value
from fourfold.inference.stability import psi, psi_bounds
from fourfold.inference.windows import LENGTHS, Windows, difference_bounds, method_at

_HOPELESS = float(critical_value(0.8))
"""A fall that lies so many standard errors short of an alarm raises one in a tenth of the looks."""


class Judge:
    """`samples` and `base` are what is shown of the periods and the reference. Alarms take `z` standard errors."""

    def __init__(
        self,
        requirement: Requirement,
        samples: Sequence[Sample],
        base: Sample,
        periods: Measured,
        reference: Measured,
        z: float,
    ) -> None:
        self.requirement, self._periods, self._reference, self._z = requirement, periods, reference, z
        self._name = name = requirement.metric.name
        estimates = [sample.metrics[name] for sample in samples]
        self._value, self._low, self._high = np.array([(it.value, it.low, it.high) for it in estimates], float).T
        self._judged = ~np.isnan(self._low)
        self._base = 0.0 if requirement.metric is PSI else base.metrics[name].value
        self._offset = self._base if requirement.relative else 0.0

    def check(self) -> Check:
        """A period that clearly meets the requirement is not blamed for those before it, so a repair shows at once."""
        requirement, periods = self.requirement, self._periods
        sizes = periods.histograms.rows if self._name in (PSI.name, WITHOUT_TRUTH) else periods.labelled
        windows = Windows(sizes * self._judged)
        value, (low, high) = self._of_psi(windows) if requirement.metric is PSI else self._of_metric(windows)
        best, own_worst = (high, self._low) if requirement.is_floor else (low, self._high)
        broken = ~requirement.met_by(best) & ~np.isnan(best) & self._judged
        broken &= ~requirement.met_by(own_worst - self._offset)
        shortest = {at: (broken[:, at].argmax(), at) for at in np.flatnonzero(broken.any(axis=0)).tolist()}
        breaches = {at: Breach(int(windows.spans[it]), float(value[it])) for at, it in shortest.items()}
        return Check(requirement, self._offset + requirement.bound, np.flatnonzero(self._judged).tolist(), breaches)

    def _of_psi(self, windows: Windows) -> tuple[Floats, Ends]:
        pooled, reference = self._periods.histograms.over(windows, self._periods.clustered), self._reference.histograms
        return psi(pooled, reference), psi_bounds(pooled, reference, self._z)

    def _of_metric(self, windows: Windows) -> tuple[Floats, Ends]:
        series = self._periods.series[self._name]
        value, ends = windows.mean(self._value), windows.bounds(series.estimates, self._z, series.correlation)
        if self.requirement.relative:
            ends = difference_bounds(value, ends, self._reference.series[self._name].estimates(method_at(self._z)))
        return value, ends

    def too_small(self) -> Iterator[str]:
        """Which of "periods" and "reference" keep even the longest window from showing a fall of twice the margin.

        The margin lies between the reference's value and the limit, so such a fall passes the limit by the margin.
        """
        margin = self._offset + self.requirement.bound - self._base
        if not (self._judged.any() and (margin < 0 if self.requirement.is_floor else margin > 0)):
            return
        # The root of PSI has a standard error that does not depend on its value.
        beyond = math.sqrt(2 * margin) - math.sqrt(margin) if self.requirement.metric is PSI else abs(margin)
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
            shared = max((series.correlation[self._judged][:, self._judged].sum() - count) / (count * (count - 1)), 0)
        own = series.estimates(method_at(z * math.sqrt(shared + (1 - shared) / longest)))
        base = reference.series[self._name].estimates(method_at(z))
        errors = {"periods": np.median((own.high - own.low)[self._judged]) / (2 * z)}
        return errors | ({"reference": (base.high - base.low)[0] / (2 * z)} if self.requirement.relative else {})
