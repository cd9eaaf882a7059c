"""What `evaluate` and `compare` return: two views of a `Report`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass

from fourfold.advice.sizes import classes_needed, size_findings
from fourfold.analyses.models import model_number
from fourfold.analyses.report.document import report_document
from fourfold.analyses.report.manuscript import manuscript
from fourfold.analyses.report.zones import ZONE_METRICS
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, metric_key
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.inference.curves import Columns
from fourfold.metrics.names import find_metric
from fourfold.render.charts import CurveName, curve, every_chart
from fourfold.render.document import Chart, Document
from fourfold.render.plain import Plain, data_dict, estimate_dict, finding_dicts, finite
from fourfold.results.report import Difference, Gap, Model, Report, Segment, Zone
from fourfold.wording import Locale, Message, Option


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class _OfReport(Result):
    _outcome: Report

    def _summary(self) -> Sequence[Message]:
        return self._outcome.verdict

    def _manuscript(self) -> Document:
        """Neither guideline covers means over several labels."""
        if self._outcome.data.labels:
            return super()._manuscript()
        return manuscript(self._outcome, of_risks=self._subject == "model")

    def _parts(self) -> Iterator[tuple[Plain, Report | Segment]]:
        """All the rows and then each segment, after its columns in a tidy table."""
        yield {"n": self._outcome.data.n, "by": None, "segment": None}, self._outcome
        for by, segments in self._outcome.segments.items():
            for name, segment in segments.items():
                yield {"n": segment.data.n, "by": by, "segment": name}, segment

    def _segments(self, locale: Locale, with_models: bool) -> Plain:
        needed = classes_needed(self._outcome.metric_names)
        return {
            by: {
                name: {
                    "data": data_dict(segment.data),
                    **({"models": _models(segment.models, locale)} if with_models else {}),
                    "comparisons": _comparisons(segment.comparisons, locale),
                    "findings": finding_dicts(size_findings(segment.data, needed), locale),
                }
                for name, segment in segments.items()
            }
            for by, segments in self._outcome.segments.items()
        }

    def _metrics(self) -> FlatMetrics:
        for where, part in self._parts():
            for each in part.comparisons:
                yield metric_key(each.model, each.metric, where["by"], where["segment"], each.baseline), each.estimate


class Evaluation(_OfReport):
    """The result of `evaluate`. Print it for the report; in Jupyter it shows as tables."""

    def metric(self, name: str, model: str | None = None, *, segment: tuple[str, object] | None = None) -> Estimate:
        """One metric, by any of its names.

        `model` is needed only when there are several. `segment` is a `by` and one of its segments, such as
        `("site", "Osaka")`.
        """
        part = self._outcome if segment is None else _pick_segment(self._outcome, segment)
        if model is None and len(part.models) > 1:
            raise refusal("options.which-model", known=[each.name for each in part.models])
        chosen = part.models[0 if model is None else model_number("model", model, part.models)]
        metric = find_metric(name)
        if metric.name not in chosen.metrics:
            remedy = chosen.lacks(metric)
            raise refusal("options.unavailable-metric", name=metric.name, model=chosen.name, remedy=remedy)
        return chosen.metrics[metric.name]

    def curve(self, name: CurveName, model: str | None = None, *, metrics: Sequence[str] | None = None) -> Columns:
        """The numbers that the figure of this name draws, as NumPy columns that any data frame accepts.

        `model` is needed only when several have the curve. `metrics` chooses the columns of "thresholds".

        >>> import fourfold as ff
        >>> ff.evaluate(truth=[1, 0, 1, 0], score=[4, 3, 2, 1]).curve("gains")["recall"].tolist()
        [0.5, 0.5, 1.0, 1.0]
        """
        return curve(self._outcome, name, model, metrics)

    def _body(self, locale: Locale) -> Plain:
        return {
            "models": _models(self._outcome.models, locale),
            "comparisons": _comparisons(self._outcome.comparisons, locale),
            "segments": self._segments(locale, with_models=True),
            **({"gaps": [_gap(each, locale) for each in self._outcome.gaps]} if self._outcome.segments else {}),
            **_folds(self._outcome),
        }

    def _rows(self, locale: Locale) -> list[Plain]:
        return [
            {"model": model, "metric": name, **estimate_dict(estimate, locale), "value": estimate.value, **where}
            for model, where, estimates in self._places()
            for name, estimate in estimates.items()
        ]

    def _places(self) -> Iterator[tuple[str, Plain, dict[str, Estimate]]]:
        """Each model's estimates in all the rows, in each segment and in each of its zones."""
        for where, part in self._parts():
            yield from ((model.name, where, model.metrics) for model in part.models)
        for model in self._outcome.models:
            for zone in model.zones:
                yield model.name, {"n": zone.n, "by": None, "segment": None, "zone": zone.name}, zone.estimates

    def _metrics(self) -> FlatMetrics:
        for model, where, estimates in self._places():
            zone = ("zone", where["zone"]) if "zone" in where else ()
            for name, estimate in estimates.items():
                yield (*zone, *metric_key(model, name, where["by"], where["segment"])), estimate
        for gap in self._outcome.gaps:
            yield metric_key(gap.model, gap.metric, gap.by), gap.estimate
        yield from super()._metrics()

    def _estimates(self) -> NamedEstimates:
        models = self._outcome.models
        of_zones = [each for model in models for zone in model.zones for each in zone.estimates.items()]
        return [*(each for it in models for each in it.metrics.items()), *((ZONE_METRICS[k], v) for k, v in of_zones)]

    def _charts(self) -> Sequence[Chart]:
        """The figures to save as files."""
        return list(every_chart(self._outcome))

    def _contents(self, full: bool) -> Document:
        return report_document(self._outcome, full)


class Comparison(_OfReport):
    """The result of `compare`. Print it to read it; in Jupyter it shows as tables."""

    def _body(self, locale: Locale) -> Plain:
        segments = self._segments(locale, with_models=False)
        comparisons = _comparisons(self._outcome.comparisons, locale)
        own = {name: {"metrics": model["metrics"]} for name, model in _models(self._outcome.models, locale).items()}
        found = {"models": own, "comparisons": comparisons}
        return found | ({"segments": segments} if segments else {}) | _folds(self._outcome)

    def _rows(self, locale: Locale) -> list[Plain]:
        rows = []
        for where, part in self._parts():
            own = {model.name: model.metrics for model in part.models}
            for row in _comparisons(part.comparisons, locale):
                values = {f"{side}_value": own[row[side]][row["metric"]].value for side in ("model", "baseline")}
                rows.append(row | where | values)
        return rows

    def _estimates(self) -> NamedEstimates:
        own = [each for model in self._outcome.models for each in model.metrics.items()]
        return [*own, *((each.metric, each.estimate) for each in self._outcome.comparisons)]

    def _contents(self, full: bool) -> Document:
        return report_document(self._outcome, full, comparing=True)


def _pick_segment(report: Report, segment: object) -> Segment:
    if not report.segments:
        raise refusal("output.no-segments")
    if not isinstance(segment, tuple | list) or len(segment) != 2 or str(segment[0]) not in report.segments:
        by, segments = next(iter(report.segments.items()))
        example = Option("segment", (by, next(iter(segments))))
        raise refusal("output.bad-segment", known=list(report.segments), example=example)
    by, name = map(str, segment)
    segments = report.segments[by]
    # Values of `by` that differ only in case are one segment, so any of their spellings finds it.
    found = segments.get(name) or next((segments[it] for it in segments if it.casefold() == name.casefold()), None)
    if found is None:
        raise refusal("output.unknown-segment", by=by, name=name, known=list(segments)[:20])
    return found


def _models(models: Iterable[Model], locale: Locale) -> Plain:
    return {
        model.name: {
            "kind": model.kind,
            "threshold": model.scale.value(finite(model.threshold)),
            "confusion": model.confusion and asdict(model.confusion),
            "metrics": {name: estimate_dict(estimate, locale) for name, estimate in model.metrics.items()},
            **({"points": _points(model)} if model.points else {}),
            **({"zones": [_zone(zone, locale) for zone in model.zones]} if model.zones else {}),
        }
        for model in models
    }


def _points(model: Model) -> Plain:
    return {
        name: {"threshold": model.scale.value(finite(point.threshold))}
        | {rate: finite(point.rate(rate)) for rate in ("recall", "fpr", "precision")}
        for name, point in model.points.items()
    }


def _zone(zone: Zone, locale: Locale) -> Plain:
    estimates = {name: estimate_dict(estimate, locale) for name, estimate in zone.estimates.items()}
    return {"zone": zone.name, "n": zone.n, "positives": zone.positives, "predicted": zone.predicted} | estimates


def _gap(gap: Gap, locale: Locale) -> Plain:
    ends = {"highest": gap.highest, "lowest": gap.lowest, "p_value": gap.p_value}
    return {"by": gap.by, "model": gap.model, "metric": gap.metric} | estimate_dict(gap.estimate, locale) | ends


def _comparisons(differences: Iterable[Difference], locale: Locale) -> list[Plain]:
    return [
        {"baseline": each.baseline, "model": each.model, "metric": each.metric}
        | estimate_dict(each.estimate, locale)
        | {"p_value": each.p_value, "p_adjusted": each.p_adjusted, "verdict": each.verdict}
        for each in differences
    ]


def _folds(report: Report) -> Plain:
    if (folds := report.data.folds) is None:
        return {}
    found = [
        {
            "fold": name,
            "n": positives + negatives,
            "positives": positives,
            "models": {it.name: {key: finite(each[at]) for key, each in it.by_fold.items()} for it in report.models},
        }
        for at, (name, (positives, negatives)) in enumerate(zip(folds.names, folds.classes, strict=True))
    ]
    return {"folds": found}
