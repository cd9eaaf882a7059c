"""Figures of a single model: its 2×2 table, its scores by class, its metrics by threshold, and its penalties."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from fourfold.core.arrays import Array
from fourfold.data.labels import spell
from fourfold.metrics.names import find_metric
from fourfold.render.figures.canvas import GREY, INK, REFERENCE, Canvas
from fourfold.render.phrasing import class_labels
from fourfold.render.typeset import distinct, label_lines, short
from fourfold.results import numbers
from fourfold.results.report import Model

_CELLS = {"tp": (0, 0, "recall"), "fp": (0, 1, "fpr"), "fn": (1, 0, "fnr"), "tn": (1, 1, "specificity")}
"""Each cell's column and row, and the metric that is its share of the row."""
_UNMARKED = to_rgba(GREY, 0.08)


def draw_confusion(canvas: Canvas) -> None:
    """Truth in rows and predictions in columns, shaded by each cell's share of its true class."""
    ax, model, heading, colour = canvas.ax, canvas.series[0].model, str(canvas.series[0].label), canvas.colour(0)
    marked = next(map(find_metric, canvas.chart.metrics), None)
    centred: dict[str, Any] = {"ha": "center", "va": "center", **canvas.small}
    large: dict[str, Any] = centred | {"fontsize": 1.4 * canvas.font_size}
    for cell, (x, y, rate) in _CELLS.items():
        share = model.curves.at_threshold(rate)
        fill = to_rgba(colour, 0.05 + 0.45 * share) if share >= 0 else _UNMARKED
        if marked:
            fill = to_rgba(colour, 0.35) if cell in marked.numerator else _UNMARKED
        edge = INK if marked and cell in marked.denominator else "none"
        ax.add_patch(Rectangle((x - 0.48, y - 0.48), 0.96, 0.96, facecolor=fill, edgecolor=edge, linewidth=2))
        ax.text(x, y - 0.27, canvas.say(f"cell.{cell}"), **centred)
        ax.text(x, y + 0.02, numbers.count(getattr(model.confusion, cell)), **large)
        if share >= 0 and not marked:
            ax.text(x, y + 0.29, canvas.say("share-of-row", share=numbers.percent(share)), **centred)

    canvas.frame(canvas.say("predicted-weighted" if canvas.data.weighted else "predicted"), canvas.say("truth"))
    ax.set(xlim=(-0.5, 1.5), ylim=(1.5, -0.5))
    ax.set_xticks([0, 1], [canvas.say("positive"), canvas.say("negative")], **canvas.small)
    ax.set_yticks([0, 1], [label_lines(name, 14) for name in _class_names(canvas)], **canvas.small)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if model.threshold is not None:
        heading = canvas.say("flagged-at", model=heading, rule=short(model.scale.rule(model.threshold)))
    if marked:
        heading += f"\n{canvas.metric_title(marked.name)} = {numbers.number(model.curves.at_threshold(marked.name))}"
        canvas.key(Patch(facecolor=to_rgba(colour, 0.35)), canvas.say("numerator"))
        canvas.key(Patch(facecolor="none", edgecolor=INK, linewidth=2), canvas.say("denominator"))
    canvas.title(heading)


def draw_scores(canvas: Canvas) -> None:
    model = _set_up_score_axis(canvas)
    bins, span = model.curves.scores(), model.curves.score_range
    edges = np.append(bins["start"], bins["end"][-1])
    widths = np.diff(canvas.ax.xaxis.get_transform().transform(edges)) / (span.log_from or 1)
    looks: tuple[dict[str, Any], ...] = (
        {"edgecolor": canvas.colour(1), "hatch": "////", "facecolor": "none"},
        {"edgecolor": canvas.colour(0), "facecolor": (canvas.colour(0), 0.25)},
    )
    for name, shares, look in zip(_class_names(canvas), (bins["positives"], bins["negatives"]), looks, strict=True):
        if not np.isnan(hidden := 1 - shares.sum()):
            bars = canvas.ax.stairs(shares / widths, edges, fill=True, linewidth=1.0, **look)
            canvas.key(bars, canvas.say("off-axis", name=name, share=100 * hidden) if hidden > 1e-9 else name)
    _mark_threshold(canvas, model, between=span.whole)
    label = "score-rank" if span.ranked else "probability" if model.kind == "prob" else "score"
    canvas.frame(canvas.say(label), canvas.say("share-of-class" if span.whole else "density"))


def draw_thresholds(canvas: Canvas) -> None:
    _draw_along_thresholds(canvas, canvas.series[0].model.curves.thresholds(canvas.chart.metrics))
    canvas.ax.update_datalim([(0, 0), (0, 1)], updatex=False)


def draw_objective(canvas: Canvas) -> None:
    """What a threshold was chosen for, with the choice as a point. The thresholds that do not qualify are shaded."""
    ax, model, profile, metrics = canvas.ax, canvas.series[0].model, canvas.chart.numbers, canvas.chart.metrics
    x, shown = _draw_along_thresholds(canvas, {name: profile.values(name) for name in metrics})
    if len(metrics) == 1:
        ax.set_ylabel(canvas.metric_title(metrics[0]), **canvas.normal)
    for each in profile.objective.requirements:
        if each.metric.name in metrics:
            ax.axhline(each.bound, **REFERENCE).set_color(canvas.colour(metrics.index(each.metric.name)))
    if (ruled_out := ~profile.qualifies()[shown]).any() and profile.objective.requirements:
        # Each stop stands for the thresholds down to the next one.
        look: dict[str, Any] = {"color": GREY, "alpha": 0.14, "linewidth": 0, "transform": ax.get_xaxis_transform()}
        edges = np.append(x[0], (x[:-1] + x[1:]) / 2) if model.curves.score_range.whole else x
        area = ax.fill_between(np.append(edges, x[-1]), 0, np.append(ruled_out, ruled_out[-1]), step="post", **look)
        canvas.key(area, canvas.say("ruled-out"))
    if selection := profile.selection:
        span, value = model.curves.score_range, profile.objective.value(metrics[0], selection.table)
        at = span.at[model.curves.stops.reached([selection.threshold]) - 1]
        chosen = _on_axis(model, at if span.ranked else np.array([model.threshold], float))
        canvas.key(ax.plot(chosen, value, **canvas.point(0, color=INK, markersize=6))[0], canvas.say("choice"))


def _draw_along_thresholds(canvas: Canvas, columns: Mapping[str, Array]) -> tuple[Array, Array]:
    """A line for each of the chart's metrics. Returns where the stops in view lie, and which of the stops they are."""
    model = _set_up_score_axis(canvas)
    span = model.curves.score_range
    shown = (span.at >= span.low) & (span.at <= span.high)
    x, points = _on_axis(model, span.at[shown]), span.whole or shown.sum() == 1
    drawstyle = "steps-post" if model.curves.complete and not points else "default"
    for index, name in enumerate(canvas.chart.metrics):
        style = canvas.line(index, drawstyle=drawstyle, marker="o" if points else "", markersize=3)
        canvas.key(canvas.ax.plot(x, columns[name][shown], **style)[0], canvas.metric_title(name))
    _mark_threshold(canvas, model, between=False)
    label = canvas.say("threshold-rank" if span.ranked else "threshold")
    canvas.frame(canvas.say("flagging", axis=label, operator=model.scale.operator), canvas.say("value"))
    return x, shown


def draw_log_loss(canvas: Canvas) -> None:
    ax, model, canvas.subject = canvas.ax, canvas.series[0].model, str(canvas.series[0].label)
    groups = model.curves.log_loss()
    top = max(5.0, 1.08 * groups["penalty"].max(initial=0))
    looks: tuple[dict[str, Any], ...] = (
        {"marker": "^", "edgecolor": canvas.colour(1), "facecolor": "none", "zorder": 4},
        {"marker": "o", "edgecolor": "none", "facecolor": to_rgba(canvas.colour(0), 0.45), "zorder": 3},
    )
    for name, chosen, look in zip(_class_names(canvas), (groups["positive"], ~groups["positive"]), looks, strict=True):
        if chosen.any():
            # Sizes are shares of the class, or a rare class would be all specks.
            size = 8 + 400 * groups["rows"][chosen] / groups["rows"][chosen].sum()
            ax.scatter(groups["prob"][chosen], groups["penalty"][chosen], size, clip_on=False, **look)
            canvas.key(ax.scatter([], [], **look), name)
    curve = np.append(np.linspace(0, min(top, 15), 150), top)
    canvas.key(ax.plot(np.exp(-curve), curve, color=INK, linewidth=0.9)[0], canvas.say("penalty-curve"))
    if model.certain_and_wrong:
        (cross,) = ax.plot(0, top, marker="x", color=INK, linestyle="none", clip_on=False)
        canvas.key(cross, canvas.say("infinite-penalty", rows=model.certain_and_wrong))
    elif (loss := model.evidence.get("log_loss")) and not model.parameters.get("clip"):
        canvas.key(ax.axhline(loss.value, **REFERENCE), canvas.say("mean-penalty", value=numbers.number(loss.value)))
    if rare := model.curves.score_range.log_from is not None:
        canvas.logarithmic("x", 10.0 ** -min(math.ceil(top / math.log(10)), 6))
    ax.set(xlim=(0, 1.6) if rare else (-0.04, 1.04), ylim=(-0.07 * top, top))
    canvas.frame(canvas.say("probability-on-truth"), canvas.say("penalty"))


def _class_names(canvas: Canvas) -> list[str]:
    """Positive and negative, each with the user's own label."""
    return [
        canvas.say(side) if label is None else canvas.say("class", side=canvas.say(side), label=short(label))
        for side, label in zip(("positive", "negative"), class_labels(canvas.data), strict=True)
    ]


def _on_axis(model: Model, inner: Array) -> Array:
    """Where points of the model's score range lie on the user's axis."""
    ranked, lower = model.curves.score_range.ranked, model.scale.lower
    return 100 - inner if ranked and lower else np.asarray(model.scale.position(inner))


def _set_up_score_axis(canvas: Canvas) -> Model:
    """Returns the model whose scores it shows."""
    model, canvas.subject = canvas.series[0].model, str(canvas.series[0].label)
    span = model.curves.score_range
    if span.log_from:
        canvas.logarithmic("x", span.log_from)
    elif model.scale.grades:
        first, last = sorted(_on_axis(model, span.at[[0, -1]]).astype(int))
        labels = distinct(map(spell, model.scale.grades[first : last + 1])).values()
        width = max(44 // len(labels), 4)
        canvas.ax.set_xticks(range(first, last + 1), [label_lines(label, width) for label in labels], **canvas.plain)
    elif span.whole:
        canvas.ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return model


def _mark_threshold(canvas: Canvas, model: Model, between: bool) -> None:
    """`between` draws the line between the bars that are flagged and those that are not."""
    span = model.curves.score_range
    if model.threshold is not None and not span.ranked and span.low <= model.threshold <= span.high:
        inner = np.ceil(model.threshold) - 0.5 if between else float(model.threshold)
        line = canvas.ax.axvline(model.scale.position(inner), color=INK, linewidth=0.9)
        canvas.key(line, canvas.say("threshold-line", rule=short(model.scale.rule(model.threshold))))
