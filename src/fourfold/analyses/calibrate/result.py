"""What `calibrate` returns."""

from typing import Any

import numpy as np

from fourfold.analyses.calibrate.document import calibration_document
from fourfold.analyses.calibrate.maps import IsotonicMap
from fourfold.analyses.calibrate.outcome import SHOWN, Recalibration
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result
from fourfold.core.arrays import Floats
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.render.document import Document
from fourfold.render.plain import Plain, estimate_dict, finite
from fourfold.wording import Locale


class Calibration(Result[Recalibration]):
    """The result of `calibrate`. Print it to read it, with the map as Python and as SQL."""

    @property
    def method(self) -> str:
        """The map that was taken: "intercept", "logistic", "isotonic", or "none" if nothing clearly helps."""
        return self._outcome.method

    @property
    def before(self) -> dict[str, Estimate]:
        """The metrics of the probabilities as they were given."""
        return {name: self._outcome.before.metrics[name] for name in SHOWN}

    @property
    def after(self) -> dict[str, Estimate]:
        """The metrics of the mended probabilities, each from a map that was fitted without its row."""
        return {name: self._outcome.after.metrics[name] for name in SHOWN}

    def apply(self, prob: Any) -> Floats:
        """Map probabilities of the positive class: a number, a list, an array or a series. NaN stays NaN."""
        try:
            given = np.asarray(prob, np.float64)
        except (TypeError, ValueError):
            raise refusal("calibrate.refused.not-numbers") from None
        if len(outside := given[(given < 0) | (given > 1)]):
            raise refusal("calibrate.refused.outside", value=float(outside[0]))
        return self._outcome.map(given)

    def _body(self, locale: Locale) -> Plain:
        if isinstance(taken := self._outcome.map, IsotonicMap):
            found: Plain = {"points": [{"prob": x, "mapped": y} for x, y in zip(*taken, strict=True)]}
        else:
            found = taken._asdict() | {"limits": list(taken.limits)}
        curve = self._outcome.before.curves.reliability()
        return {
            "model": self._outcome.before.name,
            "method": self.method,
            **found,
            "code": self._outcome.code,
            "before": {name: estimate_dict(each, locale) for name, each in self.before.items()},
            "after": {name: estimate_dict(each, locale) for name, each in self.after.items()},
            "tried": {
                trial.method: {
                    "log_loss": estimate_dict(trial.loss, locale),
                    "change": estimate_dict(trial.change, locale),
                }
                for trial in self._outcome.trials
            },
            "curve": [
                dict(zip(curve, map(finite, point), strict=True)) for point in np.transpose([*curve.values()]).tolist()
            ],
        }

    def _stages(self) -> list[tuple[str, str, Estimate]]:
        both = {"before": self.before, "after": self.after}
        return [(name, stage, metrics[name]) for name in SHOWN for stage, metrics in both.items()]

    def _rows(self, locale: Locale) -> list[Plain]:
        return [
            {"model": self._outcome.before.name, "map": self.method, "metric": name, "stage": stage}
            | estimate_dict(estimate, locale)
            | {"value": estimate.value}
            for name, stage, estimate in self._stages()
        ]

    def _metrics(self) -> FlatMetrics:
        return [((self._outcome.before.name, name, stage), estimate) for name, stage, estimate in self._stages()]

    def _estimates(self) -> NamedEstimates:
        return self._outcome.before.metrics.items()

    def _document(self, full: bool) -> Document:
        return calibration_document(self._outcome, self.settings, full)
