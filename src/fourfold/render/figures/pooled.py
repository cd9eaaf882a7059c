"""Figures of pooled groups: a forest plot, the summary point in ROC space, and each reader's pair of values."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from scipy import interpolate, special

from fourfold.render.document import MOST_IN_A_FOREST, Chart, styled
from fourfold.render.figures.canvas import GREY, INK, REFERENCE, Canvas
from fourfold.render.figures.segments import in_readers_terms, label_forest
from fourfold.render.phrasing import reading
from fourfold.render.strips import axis_of, values_of
from fourfold.render.typeset import distinct, spoken

_ROW_HEIGHT, PLOT_WIDTH = 0.19, 1.4
"""In inches. A wider figure would have smaller text on a phone."""
_MOST_NAMED = 12
_UNIT = (-0.04, 1.04)


def forest_height(chart: Chart) -> float:
    rows = len(chart.numbers.rows)
    return 0.7 + _ROW_HEIGHT * (rows if len(chart.segments) <= MOST_IN_A_FOREST else MOST_IN_A_FOREST / 3)


def draw_forest(canvas: Canvas) -> None:
    """A diamond is the pooled value, and a bar its prediction. Very many groups go unnamed, in rising order."""
    ax, chart, colour = canvas.ax, canvas.chart, canvas.colour(0)
    values = values_of(chart.numbers)
    count, sizes = len(chart.segments), np.array([segment.data.n for segment in chart.segments.values()])
    named = count <= MOST_IN_A_FOREST
    ends = np.array([(it.estimate.value, it.estimate.low, it.estimate.high) for it in values], float).T
    places = np.arange(count) if named else ends[0, :count].argsort().argsort() * (MOST_IN_A_FOREST / 3 - 3) / count
    y = np.append(places, places.max() + 1.3 + np.arange(len(values) - count))
    left, right = axis_of(values)
    value, low, high = ends.clip(left, right)
    ax.hlines(y[:count], low[:count], high[:count], colors=colour, linewidth=1.1 if named else 0.4)
    areas = 6 + 30 * sizes / sizes.max() if named else 1
    ax.scatter(value[:count], y[:count], areas, color=colour, marker="s", zorder=3, clip_on=False)
    ax.fill([low[count], value[count], high[count], value[count]], y[count] + np.array([0, 0.35, 0, -0.35]), color=INK)
    ax.hlines(y[count + 1 :], low[count + 1 :], high[count + 1 :], colors=canvas.colour(1), linewidth=3)
    for beyond, edge, arrow in ((ends[1] < left, left, "<"), (ends[2] > right, right, ">")):
        ax.plot([edge] * beyond.sum(), y[beyond], arrow, color=GREY, markersize=3.5 * named, clip_on=False)
    ax.axvline(values[0].reference or 0, **REFERENCE)

    title, shown = canvas.metric_title(chart.metrics[0]), range(0 if named else count, len(values))
    canvas.frame(canvas.say("difference-in", metric=title) if values[0].difference else title, "")
    ax.set(xlim=(left, right), ylim=(y[-1] + 0.7, -0.7))
    names = [spoken(styled(cell).words, canvas.locale) for cell in chart.numbers.columns[0].cells]
    labels, readings = distinct(names), {y[at]: str(reading(values[at], canvas.locale)) for at in shown}
    label_forest(canvas, {y[at]: labels[names[at]] for at in shown}, readings)


def draw_summary_roc(canvas: Canvas) -> None:
    """A group's circle has an area that grows with its size."""
    ax, chart = canvas.ax, canvas.chart
    sizes = np.array([segment.data.n for segment in chart.segments.values()])
    for one in canvas.series:
        tables = [segment.model(one.model.name).confusion for segment in chart.segments.values()]
        tp, fp, fn, tn = np.array([(it.tp, it.fp, it.fn, it.tn) for it in tables if it], float).T
        with np.errstate(invalid="ignore"):
            look: dict[str, Any] = {"facecolors": "none", "edgecolors": canvas.colour(one.style), "linewidths": 0.7}
            ax.scatter(fp / (fp + tn), tp / (tp + fn), 8 + 110 * sizes / sizes.max(), alpha=0.7, **look)
        fit = chart.numbers[one.model.name]
        loop = np.pad(fit.region(chart.level), ((0, 0), (0, 1)), "wrap")
        smooth = interpolate.pchip_interpolate(np.linspace(0, 1, loop.shape[1]), loop, np.linspace(0, 1, 200), axis=1)
        recall, specificity = special.expit(smooth)
        outline = ax.plot(1 - specificity, recall, **canvas.line(one.style, linewidth=1.1))
        recall, specificity = special.expit(fit.point)
        point = ax.plot(1 - specificity, recall, **canvas.point(one.style, marker="D", markersize=5.5))
        canvas.key_model(one, *(outline + point) * (len(canvas.series) > 1))
    circle = Line2D([], [], **canvas.point(0, color=GREY, markerfacecolor="none"))
    canvas.key(circle, canvas.say("each-group", column=chart.by))
    canvas.key(Line2D([], [], **canvas.point(0, color=GREY, marker="D")), canvas.say("summary-point"))
    canvas.key(Line2D([], [], color=GREY, linewidth=1.1), canvas.say("region", level=100 * (chart.level or 0)))
    ax.plot([0, 1], [0, 1], **REFERENCE)
    ax.set(xlim=_UNIT, ylim=_UNIT)
    canvas.frame(canvas.say("false-positive-rate"), canvas.metric_title("recall"))
    in_readers_terms(canvas, ax.xaxis, "fpr")
    in_readers_terms(canvas, ax.yaxis, "recall")


def draw_reader_pairs(canvas: Canvas) -> None:
    """A reader above the diagonal has the higher value with the second model."""
    ax, chart, (metric,) = canvas.ax, canvas.chart, canvas.chart.metrics
    names = [one.model.name for one in canvas.series]
    x, y = np.array([[it.model(name).metrics[metric].value for it in chart.segments.values()] for name in names])
    (points,) = ax.plot(x, y, **canvas.point(0, markerfacecolor="none"))
    canvas.key(points, canvas.say("each-group", column=chart.by))
    for name, across, up in zip(distinct(chart.segments).values(), x, y, strict=True) if len(x) <= _MOST_NAMED else ():
        ax.annotate(name, (across, up), (4, 3), textcoords="offset points", **canvas.small)
    mean = [one.model.metrics[metric].value for one in canvas.series]
    canvas.key(ax.plot(*mean, **canvas.point(0, color=INK, marker="D", markersize=5.5))[0], canvas.say("readers-mean"))
    low, high = np.nanmin([x, y]), np.nanmax([x, y])
    ends = low - (margin := (high - low) / 10 or 0.05), high + margin
    canvas.key(ax.plot(ends, ends, **REFERENCE)[0], canvas.say("no-difference"))
    ax.set(xlim=ends, ylim=ends)
    canvas.frame(*(f"{one.label}: {canvas.metric_title(metric)}" for one in canvas.series))
    ax.locator_params(nbins=5)
    for axis in (ax.xaxis, ax.yaxis):
        in_readers_terms(canvas, axis, metric)
