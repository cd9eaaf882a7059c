"""What `find_slices` returns."""

from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result
from fourfold.analyses.slices.document import slices_document
from fourfold.analyses.slices.outcome import Slice, Slicing
from fourfold.analyses.slices.worst import WorstRow
from fourfold.render.document import Document
from fourfold.render.plain import Plain, estimate_dict, finite, plain_label
from fourfold.wording import Locale


class SliceResult(Result[Slicing]):
    """The result of `find_slices`. Print it to read it; in Jupyter it shows as tables."""

    @property
    def slices(self) -> tuple[Slice, ...]:
        """The worst first. Each has `where`, `n`, `estimate`, `rest` and `p_adjusted`."""
        return self._outcome.slices

    @property
    def harder(self) -> tuple[Slice, ...]:
        """Up to three more groups in which the metric is clearly worse, but the outcomes agree with the scores."""
        return self._outcome.harder

    @property
    def worst(self) -> tuple[WorstRow, ...]:
        """The worst rows, if they were asked for. Each has `row`, `id`, `truth` and `prediction`."""
        return self._outcome.worst or ()

    def _body(self, locale: Locale) -> Plain:
        search = self._outcome.search
        return {
            "model": self._outcome.model,
            "metric": self._outcome.metric,
            "threshold": None if self._outcome.threshold is None else plain_label(self._outcome.threshold),
            "overall": estimate_dict(self._outcome.overall, locale),
            "search": {
                "features": list(search.features),
                "skipped": dict(search.skipped),
                "n_searched": search.searched,
                "n_confirming": search.confirming,
                "sampled": search.sampled,
            },
            "slices": self._groups(self.slices, locale),
            "harder": self._groups(self.harder, locale),
            "worst": self._worst(),
        }

    def _groups(self, groups: tuple[Slice, ...], locale: Locale) -> list[Plain]:
        return [
            {"where": list(each.where), "n": each.n, "metric": self._outcome.metric}
            | estimate_dict(each.estimate, locale)
            | {"rest": finite(each.rest.value), "p_adjusted": each.p_adjusted, "n_confirming": each.n_confirming}
            for each in groups
        ]

    def _worst(self) -> list[Plain]:
        return [
            {"row": it.row, "id": it.id, "truth": plain_label(it.truth), "prediction": plain_label(it.prediction)}
            for it in self.worst
        ]

    def _rows(self, locale: Locale) -> list[Plain]:
        return [
            {"kind": kind, **row, "where": " & ".join(row["where"])}
            for kind, groups in (("slice", self.slices), ("harder", self.harder))
            for row in self._groups(groups, locale)
        ] + [{"kind": "worst", **row} for row in self._worst()]

    def _metrics(self) -> FlatMetrics:
        yield ("slices",), float(len(self.slices))
        yield (self._outcome.model, self._outcome.metric), self._outcome.overall
        for number, each in enumerate(self.slices, 1):
            yield ("slice", str(number), self._outcome.metric), each.estimate
            yield ("slice", str(number), "n"), float(each.n)

    def _estimates(self) -> NamedEstimates:
        return [(self._outcome.metric, self._outcome.overall)]

    def _document(self, full: bool) -> Document:
        return slices_document(self._outcome)
