"""Which figures a report can give. Each function checks that the data allows its figure, and returns it undrawn."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from fourfold.advice.headline import best_first
from fourfold.core.errors import InputError, refusal
from fourfold.metrics.names import find_metric
from fourfold.render import forest
from fourfold.render.canvas import STYLES, Canvas, Chart, Series
from fourfold.render.figures import curves, probabilities, scores, segments, selection, table
from fourfold.render.figures.selection import NEEDS, Names
from fourfold.render.labels import distinct, short, wrapped
from fourfold.results.report import Data, Model, Report
from fourfold.wording import Message

_COLUMN = 3.5
"""The width of a journal's column in inches."""
_MOST_TRENDS = 4
_DRAWINGS: dict[str, tuple[Callable[..., None], float]] = {
    "confusion": (table.draw_confusion, 2.8),
    "roc": (curves.draw_roc, 3.3),
    "roc-log": (partial(curves.draw_roc, log=True), 3.3),
    "precision-recall": (curves.draw_precision_recall, 3.3),
    "gains": (curves.draw_gains, 2.9),
    "lift": (curves.draw_lift, 2.9),
    "thresholds": (scores.draw_thresholds, 2.9),
    "scores": (scores.draw_scores, 2.9),
    "reliability": (probabilities.draw_reliability, 3.6),
    "log-loss": (probabilities.draw_penalty, 2.9),
    "decision-curve": (probabilities.draw_decision_curve, 2.9),
}
"""How each figure of all the rows is drawn, and its height in inches."""


def chart(report: Report, kind: str, model: Names = None, metrics: Names = None) -> Chart:
    """`metrics` are the lines of "thresholds", or the one whose cells "confusion" marks."""
    series = _styled(report, selection.having(report, model, NEEDS[kind]), chosen=model is not None)
    (draw, height), first = _DRAWINGS[kind], series[0].model
    if kind == "thresholds":
        draw = partial(draw, metrics=selection.threshold_metrics(metrics, first))
    elif kind == "confusion":
        draw = partial(draw, marked=None if metrics is None else selection.threshold_metric(str(metrics), first))
    design = "folds" if report.data.folds else "partial" if report.data.labelled is not None else None
    note = Message(f"designs.{design}.figure") if design else None
    subject = first.name if NEEDS[kind].of_one else None
    return Chart(kind, draw, report.data, series, (_COLUMN, height), subject, _methods(kind, series), note)


def before_and_after(data: Data, *models: Model) -> Chart:
    """The reliability of one model's probabilities and, if a map was taken, of the mended ones."""
    draw, height = _DRAWINGS["reliability"]
    series = [Series(model, ("before", "after")[stage], stage) for stage, model in enumerate(models)]

    def translated(canvas: Canvas, data: Data, series: Sequence[Series]) -> None:
        draw(canvas, data, [one._replace(label=canvas.say(one.label)) for one in series])

    return Chart("reliability", translated, data, series, (_COLUMN, height), methods=_methods("reliability", series))


def by_segment(
    report: Report, model: Names = None, metric: str | None = None, by: str | None = None, part: slice = slice(None)
) -> Chart:
    """A forest plot of this `part` of the segments, or along a time axis a line."""
    if not report.segments:
        raise refusal("figures.needs.segments")
    column = next(iter(report.segments)) if by is None else by
    if column not in report.segments:
        raise refusal("figures.unknown-by", by=column, known=list(report.segments))
    name = forest.leading_metric(report) if metric is None else find_metric(metric).name
    named = selection.named(report, model)
    having = [one for one in named if name in one.metrics]
    if not having:
        known = list(dict.fromkeys(known for one in named for known in one.metrics))
        raise refusal("figures.absent-metric", metric=find_metric(name).title, known=known)
    series = [one for one in _styled(report, having, chosen=model is not None) if one.named]
    shown: dict[str, Any] = {"report": report, "metric": name, "by": column}
    if periods := forest.period_numbers(report, column):
        draw = partial(segments.draw_trend, places=periods, **shown)
        title = Message("page.figure.trend.of", metric=find_metric(name).title, column=column)
        return Chart("trend", draw, report.data, series, (4.2, 2.8), f"{column}, {name}", title=title)
    names = list(report.segments[column])[part]
    lines = max(wrapped(f"{short(each)} (n = 1,000)", segments.NAME_COLUMNS).count("\n") + 1 for each in names)
    size = (4.2, 0.8 + (len(names) + 1) * (0.08 + max(0.14 * len(series), 0.12 * lines)))
    return Chart("segments", partial(segments.draw_forest, names=names, **shown), report.data, series, size, column)


def trends(report: Report, by: str, model: Names = None) -> list[Chart]:
    """Along a time axis, the leading metric and those that clearly differ between periods."""
    if not forest.period_numbers(report, by):
        return []
    shown = [one.name for one in selection.named(report, model)]
    uneven = [gap.metric for gap in report.gaps if gap.by == by and gap.model in shown and gap.estimate.low]
    metrics = list(dict.fromkeys([forest.leading_metric(report), *uneven]))[:_MOST_TRENDS]
    return [by_segment(report, model, metric, by) for metric in metrics]


def together(report: Report) -> Iterator[Chart]:
    """The figures that hold several models. Rare positives call for a close look at low false positive rates."""
    close_look = ["roc-log"] if report.data.prevalence < curves.RARE else []
    return possible(report, ["roc", "precision-recall", *close_look, "reliability", "decision-curve", "gains", "lift"])


def possible(report: Report, kinds: Sequence[str], model: str | None = None) -> Iterator[Chart]:
    """Those of these figures that the data can give."""
    for kind in kinds:
        with contextlib.suppress(InputError):
            yield chart(report, kind, model)


def _methods(kind: str, series: Sequence[Series]) -> list[Message]:
    banded = any(one.model.curves.bands.level for one in curves.banded(series))
    if kind == "reliability" and any(len(one.model.curves.reliability()["prob"]) for one in series):
        return [Message("figures.paper.spline"), *[Message("figures.paper.spline-band")] * banded]
    return [Message("figures.paper.roc-band")] * (banded and kind in ("roc", "roc-log"))


def _styled(report: Report, models: list[Model], chosen: bool) -> list[Series]:
    """A model keeps the style of its rank in every figure, while there are styles enough.

    Beyond that, only the best models are named, unless the user has `chosen` them.
    """
    labels = distinct(one.name for one in best_first(report))
    ranks = [list(labels).index(one.name) for one in models]
    styles = ranks if max(ranks) < STYLES else range(len(models))
    return [
        Series(one, labels[one.name], style, chosen or style < STYLES)
        for one, style in zip(models, styles, strict=True)
    ]
