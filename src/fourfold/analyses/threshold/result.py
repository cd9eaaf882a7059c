"""What `choose_threshold` returns."""

import math
from dataclasses import asdict
from typing import cast

from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result
from fourfold.analyses.threshold.document import threshold_document
from fourfold.analyses.threshold.objective import COST
from fourfold.analyses.threshold.outcome import ChosenThreshold
from fourfold.render.document import Document
from fourfold.render.plain import Plain, finite
from fourfold.wording import Locale


class ThresholdChoice(Result[ChosenThreshold]):
    """The result of `choose_threshold`. Print it to read it."""

    @property
    def threshold(self) -> float | None:
        """The observed score (or grade) that is the last to be flagged, or None if no threshold qualifies."""
        return cast(float | None, self._outcome.scale.value(self._outcome.threshold))

    def _body(self, locale: Locale) -> Plain:
        choice, threshold = self._outcome, self.threshold
        bounds = zip(choice.objective.requirements, choice.bounds, strict=True)
        return {
            "objective": choice.objective.name,
            # JSON has no infinity, and null means that no threshold qualifies.
            "threshold": str(threshold) if isinstance(threshold, float) and math.isinf(threshold) else threshold,
            "confusion": choice.confusion and asdict(choice.confusion),
            "apparent": {name: finite(value) for name, value in choice.apparent.items()},
            "expected": {name: finite(value) for name, value in choice.expected.items()},
            "confidence": choice.objective.confidence,
            "requirements": [{"require": each.text, "bound": finite(bound)} for each, bound in bounds],
        }

    def _rows(self, locale: Locale) -> list[Plain]:
        """Without a threshold, one row says so."""
        choice = self._outcome
        return [
            {"model": choice.model, "threshold": self.threshold, "metric": name}
            | {"apparent": choice.apparent.get(name), "expected": choice.expected.get(name), "n": choice.data.n}
            for name in choice.apparent or [choice.objective.name]
        ]

    def _metrics(self) -> FlatMetrics:
        choice = self._outcome
        yield (choice.model, "found"), float(choice.threshold is not None)
        yield (choice.model, "threshold"), None if choice.scale.grades else self.threshold
        for kind, found in (("apparent", choice.apparent), ("expected", choice.expected)):
            yield from (((choice.model, name, kind), value) for name, value in found.items())

    def _estimates(self) -> NamedEstimates:
        names = [*(metric.name for metric in self._outcome.objective.metrics), *self._outcome.apparent]
        return [(name, None) for name in names if name != COST]

    def _document(self, full: bool) -> Document:
        return threshold_document(self._outcome, self.settings)
