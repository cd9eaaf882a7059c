"""What `pool` returns: a report whose own values are the pooled ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from fourfold.analyses.pool.document import Outcome, charts, pooled_document, results_for_a_paper, summary
from fourfold.analyses.report.result import Evaluation
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, metric_key
from fourfold.core.estimate import PooledEstimate, spread
from fourfold.render.document import Chart, Document
from fourfold.render.plain import Plain
from fourfold.wording import Locale, Message


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Pooled(Result):
    """The result of `pool`. Print it to read it; in Jupyter it shows as tables and figures."""

    _outcome: Outcome

    @property
    def _report(self) -> Evaluation:
        return Evaluation(_outcome=self._outcome.report, _data=self._data)

    def metric(
        self, name: str, model: str | None = None, *, segment: tuple[str, object] | None = None
    ) -> PooledEstimate:
        """One pooled metric, by any of its names, with its `tau`, `prediction_low` and `prediction_high`.

        `model` is needed only when there are several. A `segment` such as `("centre", "Osaka")` gives that group's own
        estimate, in which those three are None.
        """
        return PooledEstimate(**vars(self._report.metric(name, model, segment=segment)))

    def _summary(self) -> Sequence[Message]:
        return summary(self._outcome, self.findings)

    def _body(self, locale: Locale) -> Plain:
        body = {key: value for key, value in self._report._body(locale).items() if key != "gaps"}
        return {"pooled_over": self._outcome.kind, **body}

    def _rows(self, locale: Locale) -> list[Plain]:
        """The pooled differences follow the metrics. Only they have a `baseline`."""
        where = {"n": self._outcome.report.data.n, "by": None, "segment": None}
        return [*self._report._rows(locale), *(row | where for row in self._body(locale)["comparisons"])]

    def _metrics(self) -> FlatMetrics:
        yield from self._report._metrics()
        for model in self._outcome.report.models:
            for name, estimate in model.metrics.items():
                yield from ((metric_key(model.name, f"{name}.{part}"), it) for part, it in spread(estimate).items())

    def _estimates(self) -> NamedEstimates:
        return [each for *_, estimates in self._report._places() for each in estimates.items()]

    def _charts(self) -> Sequence[Chart]:
        return charts(self._outcome)

    def _contents(self, full: bool) -> Document:
        return pooled_document(self._outcome, self.findings, full)

    def _manuscript(self) -> Document:
        return self._contents(full=True)._replace(summary=list(results_for_a_paper(self._outcome, self.findings)))
