"""Which figures a report can give. Each function checks that the data allows its figure, and returns it undrawn.

Nothing here needs Matplotlib, which is slow to import. The drawing is in `figures`.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, get_args

from fourfold.advice.guide import best_first
from fourfold.advice.phrases import some_of
from fourfold.core import options
from fourfold.core.errors import InputError, refusal
from fourfold.data.cuts import period_start
from fourfold.data.labels import LABEL, MISSING_SEGMENT
from fourfold.inference.curves import Columns
from fourfold.metrics.names import find_metric
from fourfold.render.document import Chart, Series
from fourfold.render.typeset import distinct
from fourfold.results.report import Data, Model, Report
from fourfold.wording import Message, Option

Names = str | Sequence[str] | None
CurveName = Literal[
    "roc",
    "precision_recall",
    "gains",
    "lift",
    "thresholds",
    "scores",
    "reliability",
    "reliability_groups",
    "log_loss",
    "decision_curve",
]

PLANES = {"roc": ("fpr", "recall"), "precision-recall": ("recall", "precision")}
"""The figures in which a 2×2 table is a point, with the metrics along x and y."""
STYLES = 6
"""How many lines a reader can tell apart."""
VERY_RARE = 0.05
"""Below this share of positives, what matters happens among the few rows with the highest scores."""
_THRESHOLD_METRICS = ("recall", "specificity", "precision", "f1")
_MOST_TRENDS, _FOREST_LINES = 4, 60
_DAYS = {"day": 1, "week": 7, "month": 365.2425 / 12, "quarter": 365.2425 / 4, "year": 365.2425}
_OF_PROBABILITIES = ("reliability", "log-loss", "decision-curve")
_OF_ONE_MODEL = ("confusion", "scores", "thresholds", "log-loss")
_WITH_TABLES = ("roc", "roc-log", "precision-recall", "decision-curve")
"""The figures in which a model with only a 2×2 table may join those that have more."""
_NEEDING = {"positive": (*_WITH_TABLES, "gains", "lift"), "negative": ("roc", "roc-log")}
"""The figures that need rows of each class."""


def chart(report: Report, kind: str, model: Names = None, metrics: Names = None) -> Chart:
    """`metrics` are the lines of "thresholds", or the one whose cells "confusion" marks."""
    report, model = _of_labels(report, kind, model)
    models = _models_for(report, kind, model, single=kind in _OF_ONE_MODEL, takes_tables=kind in _WITH_TABLES)
    series, subject = _styled(report, models, model), models[0].name if kind in _OF_ONE_MODEL else None
    if report.data.truth is None:  # A typed-in table has no model to name.
        series, subject = [Series(models[0], Message("text.matrix"), 0)], None
    return Chart(kind, report.data, series, subject, _metrics_for(kind, metrics, models[0]))


def curve(report: Report, name: str, model: str | None, metrics: Names) -> Columns:
    """The numbers that the figure of this name draws for one model."""
    options.choice("name", name, get_args(CurveName))
    if metrics is not None and name != "thresholds":
        raise refusal("figures.metrics-without-thresholds", name=name)
    kind = name.removesuffix("_groups").replace("_", "-")
    report, columns_named = _of_labels(report, "curve", model)
    (one,) = _models_for(report, kind, columns_named, single=True, takes_tables=kind == "decision-curve")
    columns: Callable[..., Columns] = getattr(one.curves, "gains" if name == "lift" else name)
    return columns(_metrics_for(name, metrics, one)) if name == "thresholds" else columns()


def before_and_after(data: Data, models: Sequence[Model], of_score: bool) -> Chart:
    """The reliability of one model's probabilities, unless it gave scores, and of the mended ones if there are any."""
    labels = Message("figures.before"), Message("figures.after")
    series = [Series(model, labels[stage], stage) for stage, model in enumerate(models)]
    return Chart("reliability", data, series[of_score:])


def by_segment(report: Report, model: Names = None, metric: str | None = None, by: str | None = None) -> Chart:
    """A forest plot, or along a time axis a line."""
    if not report.segments:
        raise refusal("figures.needs.segments")
    by = next(iter(report.segments)) if by is None else by
    if by not in report.segments:
        raise refusal("figures.unknown-by", by=by, known=list(report.segments))
    name, models = leading_metric(report) if metric is None else find_metric(metric).name, _named(report, model)
    if not (having := [one for one in models if name in one.metrics]):
        known = list(dict.fromkeys(known for one in models for known in one.metrics))
        raise refusal("figures.absent-metric", metric=find_metric(name).title, known=known)
    series, periods = [one for one in _styled(report, having, model) if one.named], _period_numbers(report, by)
    kind, subject = ("trend", f"{by}, {name}") if periods else ("segments", by)
    places = periods or {segment: row for row, segment in enumerate(report.segments[by])}
    return Chart(kind, report.data, series, subject, [name], by, report.segments[by], places, report.method.level)


def trends(report: Report, by: str, model: Names = None) -> list[Chart]:
    """Along a time axis, the leading metric and those that clearly differ between periods. Otherwise nothing."""
    if not _period_numbers(report, by):
        return []
    shown = [one.name for one in _named(report, model)]
    uneven = [gap.metric for gap in report.gaps if gap.by == by and gap.model in shown and gap.estimate.low]
    metrics = list(dict.fromkeys([leading_metric(report), *uneven]))[:_MOST_TRENDS]
    return [by_segment(report, model, metric, by) for metric in metrics]


def together(report: Report) -> Iterator[Chart]:
    """The figures that hold several models. Rare positives call for a close look at low false positive rates."""
    close_look = ["roc-log"] if report.data.prevalence < VERY_RARE else []
    return possible(report, ["roc", "precision-recall", *close_look, "reliability", "decision-curve", "gains", "lift"])


def possible(report: Report, kinds: Sequence[str], model: str | None = None) -> Iterator[Chart]:
    """Those of these figures that the data can give."""
    for kind in kinds:
        with contextlib.suppress(InputError):
            yield chart(report, kind, model)


def every_chart(report: Report) -> Iterator[Chart]:
    """A long forest plot comes in parts."""
    yield from together(report)
    for model in report.models:
        yield from possible(report, _OF_ONE_MODEL, model.name)
    for by in report.segments:
        yield from trends(report, by) or in_parts(by_segment(report, by=by), _FOREST_LINES)


def in_parts(whole: Chart, lines: int) -> list[Chart]:
    """A forest plot as several of at most so many lines. A trend stays whole."""
    places = list(whole.places.items())
    rows = lines // len(whole.series) if whole.kind == "segments" else len(places)
    return [whole._replace(places=dict(places[start : start + rows])) for start in range(0, len(places), rows)]


def leading_metric(report: Report) -> str:
    """The report's leading metric, passing over those with no finite value and those, like AIC, with no interval."""
    names = report.metric_names
    ranked = [name for name in report.headline if name in names] + names
    finite = {name for model in report.models for name, one in model.metrics.items() if math.isfinite(one.value)}
    return next((name for name in ranked if name in finite and find_metric(name).smooth), ranked[0])


def banded(series: Sequence[Series]) -> Sequence[Series]:
    """The models whose curves get a band. More than two bands hide each other, so then only the first has one."""
    scored = [one for one in series if one.model.sweep is not None]
    return scored if len(scored) <= 2 else scored[:1]


def methods(chart: Chart) -> list[Message]:
    """How a figure's smooth lines and bands were estimated, for the methods paragraph."""
    has_band = any(one.model.curves.bands.level for one in banded(chart.series))
    if chart.kind == "reliability" and any(len(one.model.curves.reliability()["prob"]) for one in chart.series):
        return [Message("figures.paper.spline"), *[Message("figures.paper.spline-band")] * has_band]
    return [Message("figures.paper.roc-band")] * (has_band and chart.kind in ("roc", "roc-log"))


def _of_labels(report: Report, kind: str, model: Names) -> tuple[Report, Names]:
    """With several labels, `model` names labels or columns. Only ROC curves go together, by default the weakest."""
    if not (columns := report.columns):
        return report, model
    labels, names = report.segments[LABEL], _listed(model)
    if unknown := set(names) - {name for label, one in columns for name in (label, one.name)}:
        raise refusal("options.unknown-model", option=Option("model", min(unknown)), known=some_of(list(labels)))
    weakest = [(label, one) for label, one in columns if 0 < labels[label].data.positives < labels[label].data.n]
    chosen = [(label, one) for label, one in columns if {label, one.name} & set(names)] or (weakest or columns)[:STYLES]
    if kind not in ("roc", "roc-log") and not (names and len(dict(chosen)) == 1):
        raise refusal("labels.refused.figure", example=Option("model", chosen[0][0]))
    return replace(report, data=labels[chosen[0][0]].data, models=tuple(one for _, one in chosen)), None


def _named(report: Report, model: Names) -> list[Model]:
    """These models, or else all, with the best first."""
    known = [one.name for one in report.models]
    for name in _listed(model):
        if name not in known:
            raise refusal("options.unknown-model", option=Option("model", name), known=known)
    return [one for one in best_first(report) if one.name in (_listed(model) or known)]


def _models_for(report: Report, kind: str, model: Names, single: bool, takes_tables: bool) -> list[Model]:
    """The models that have what a figure needs. It is refused if none has, or if one that was named has not."""
    if not report.data.n:
        raise refusal("rates.refused.no-curves")
    need = "table" if kind == "confusion" else "probabilities" if kind in _OF_PROBABILITIES else "scores"
    having = (one for one in report.models if (one.confusion if need == "table" else one.sweep) is not None)
    able, models = [one.name for one in having if need != "probabilities" or one.kind == "prob"], _named(report, model)
    tables = [one.name for one in models if takes_tables and one.confusion is not None and one.kind != "prob"]
    unfit = [one.name for one in models if one.name not in able + tables]
    fit = [one for one in models if one.name not in unfit]
    if not fit or not able or (unfit and model is not None):
        raise refusal(f"figures.needs.{need}", models=unfit or tables)
    if single and len(fit) > 1:
        raise refusal("options.which-model", known=[one.name for one in fit])
    for side, kinds in _NEEDING.items():
        if kind in kinds and not getattr(report.data, f"{side}s"):
            raise refusal("figures.needs.class", side=Message(f"figures.{side}"))
    return fit


def _metrics_for(kind: str, names: Names, model: Model) -> list[str]:
    """The keys of these metrics, which must come from the model's 2×2 table."""
    metrics = list(map(find_metric, _listed(names) or (_THRESHOLD_METRICS if kind == "thresholds" else ())))
    for metric in metrics:
        if metric.family != "threshold" or metric.reads != "table":
            raise refusal("figures.not-of-table", metric=metric.title)
        if metric.option and metric.option not in model.parameters:
            raise refusal("figures.needs.option", metric=metric.title, option=metric.option)
    return [metric.name for metric in metrics]


def _listed(names: Names) -> list[str]:
    return list(map(str, options.as_list(names)))


def _styled(report: Report, models: list[Model], chosen: Names) -> list[Series]:
    """A model keeps the style of its rank in every figure, while there are styles enough.

    Beyond that, only the best models are named, unless the user has `chosen` them.
    """
    labels = distinct(one.name for one in best_first(report))
    ranks = [list(labels).index(one.name) for one in models]
    styled = zip(models, ranks if max(ranks) < STYLES else range(len(models)), strict=True)
    return [Series(one, labels[one.name], style, chosen is not None or style < STYLES) for one, style in styled]


def _period_numbers(report: Report, by: str) -> dict[str, int]:
    """Along a time axis, a number for each segment that rises by one with each period. Otherwise it is empty."""
    unit = report.data.periods.get(by, "")
    starts = {name: period_start(name) for name in report.segments[by] if unit and name != MISSING_SEGMENT}
    return {name: round(day.toordinal() / _DAYS[unit]) for name, day in starts.items()} if len(starts) > 1 else {}
