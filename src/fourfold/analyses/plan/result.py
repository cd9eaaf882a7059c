"""What `plan` returns."""

from fourfold.analyses.plan.document import plan_document, protocol
from fourfold.analyses.plan.outcome import StudySize, Target
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result
from fourfold.render.document import Document
from fourfold.render.plain import Plain, estimate_dict
from fourfold.wording import Locale


class Plan(Result[StudySize]):
    """The result of `plan`. Print it to read it."""

    @property
    def n(self) -> int:
        """The rows that the study needs."""
        return self._outcome.n

    @property
    def positives(self) -> int:
        """How many positives they should hold."""
        return self._outcome.positives

    @property
    def clusters(self) -> int | None:
        """The clusters that they come in; None for independent rows."""
        return self._outcome.clusters

    def _body(self, locale: Locale) -> Plain:
        targets = [self._row(target, locale) for target in self._outcome.targets]
        return self._outcome.sizes | {"protocol": protocol(self._outcome).text(locale), "targets": targets}

    def _rows(self, locale: Locale) -> list[Plain]:
        return [self._row(target, locale) | self._outcome.sizes for target in self._outcome.targets]

    def _metrics(self) -> FlatMetrics:
        return (((name,), size) for name, size in self._outcome.sizes.items())

    def _row(self, target: Target, locale: Locale) -> Plain:
        named = {key: getattr(target, key) for key in ("metric", "model", "baseline", "require")}
        return named | estimate_dict(target.planned, locale)

    def _estimates(self) -> NamedEstimates:
        return [(target.metric, target.planned) for target in self._outcome.targets]

    def _document(self, full: bool) -> Document:
        return plan_document(self._outcome)
