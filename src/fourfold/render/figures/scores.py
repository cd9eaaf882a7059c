"""Figures along one model's score axis: the spread of each class, and the metrics at each threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from fourfold.core.arrays import Array
from fourfold.data.labels import spell
from fourfold.metrics.names import find_metric
from fourfold.render.canvas import INK, Canvas, Series
from fourfold.render.labels import distinct, short, wrapped
from fourfold.render.phrasing import class_labels
from fourfold.results.report import Data, Model


def class_legends(canvas: Canvas, data: Data) -> list[str]:
    """Positive and negative, each with the user's own label."""
    return [
        canvas.say(side) if label is None else canvas.say("class", side=canvas.say(side), label=short(label))
        for side, label in zip(("positive", "negative"), class_labels(data), strict=True)
    ]


def draw_scores(canvas: Canvas, data: Data, series: Sequence[Series]) -> None:
    (one,) = series
    model, bins, span = one.model, one.model.curves.scores(), one.model.curves.score_range
    _score_axis(canvas, model)
    edges = np.append(bins["start"], bins["end"][-1])
    widths = np.diff(canvas.ax.xaxis.get_transform().transform(edges)) / (span.log_from or 1)
    looks: tuple[dict[str, Any], ...] = (
        {"edgecolor": canvas.colour(1), "hatch": "////", "facecolor": "none"},
        {"edgecolor": canvas.colour(0), "facecolor": (canvas.colour(0), 0.25)},
    )
    classes = bins["positives"], bins["negatives"]
    for name, shares, look in zip(class_legends(canvas, data), classes, looks, strict=True):
        if not np.isnan(hidden := 1 - shares.sum()):
            bars = canvas.ax.stairs(shares / widths, edges, fill=True, linewidth=1.0, **look)
            canvas.key(bars, canvas.say("off-axis", name=name, share=100 * hidden) if hidden > 1e-9 else name)
    _mark_threshold(canvas, model, between=span.whole)
    label = "score-rank" if span.ranked else "probability" if model.kind == "prob" else "score"
    canvas.frame(canvas.say(label), canvas.say("share-of-class" if span.whole else "density"))
    canvas.about(one.label)


def draw_thresholds(canvas: Canvas, _: Data, series: Sequence[Series], metrics: list[str]) -> None:
    (one,) = series
    model, columns, span = one.model, one.model.curves.thresholds(metrics), one.model.curves.score_range
    _score_axis(canvas, model)
    shown = (span.at >= span.low) & (span.at <= span.high)
    x, points = _on_axis(model, span.at[shown]), span.whole or shown.sum() == 1
    drawstyle = "steps-post" if model.curves.complete and not points else "default"
    for index, name in enumerate(metrics):
        style = canvas.line(index, drawstyle=drawstyle, marker="o" if points else "", markersize=3)
        canvas.key(canvas.ax.plot(x, columns[name][shown], **style)[0], find_metric(name).title.text(canvas.locale))
    _mark_threshold(canvas, model, between=False)
    canvas.ax.update_datalim([(x[0], 0), (x[0], 1)])
    label = canvas.say("threshold-rank" if span.ranked else "threshold")
    canvas.frame(canvas.say("flagging", axis=label, operator=model.scale.operator), canvas.say("value"))
    canvas.about(one.label)


def _on_axis(model: Model, inner: Array) -> Array:
    """Where points of the model's score range lie on the user's axis."""
    ranked, lower = model.curves.score_range.ranked, model.scale.lower
    return 100 - inner if ranked and lower else np.asarray(model.scale.position(inner))


def _score_axis(canvas: Canvas, model: Model) -> None:
    span = model.curves.score_range
    if span.log_from:
        canvas.logarithmic("x", span.log_from)
    elif model.scale.grades:
        first, last = sorted(_on_axis(model, span.at[[0, -1]]).astype(int))
        labels = distinct(map(spell, model.scale.grades[first : last + 1])).values()
        width = max(44 // len(labels), 4)
        canvas.ax.set_xticks(range(first, last + 1), [wrapped(label, width) for label in labels], **canvas.plain)
    elif span.whole:
        canvas.ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _mark_threshold(canvas: Canvas, model: Model, between: bool) -> None:
    """`between` draws the line between the bars that are flagged and those that are not."""
    span = model.curves.score_range
    if model.threshold is not None and not span.ranked and span.low <= model.threshold <= span.high:
        inner = np.ceil(model.threshold) - 0.5 if between else float(model.threshold)
        line = canvas.ax.axvline(model.scale.position(inner), color=INK, linewidth=0.9)
        canvas.key(line, canvas.say("threshold-line", rule=short(model.scale.rule(model.threshold))))
