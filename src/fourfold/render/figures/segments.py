"""One metric across segments: a forest plot, or along a time axis a line with its band."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

from fourfold.advice.naming import Naming
from fourfold.advice.phrases import is_percentage
from fourfold.advice.sizes import classes_needed, is_small
from fourfold.core.estimate import Estimate
from fourfold.data.labels import MISSING_SEGMENT
from fourfold.render.document import Chart, Series, Value
from fourfold.render.figures.canvas import GREY, REFERENCE, Canvas
from fourfold.render.phrasing import reading, span
from fourfold.render.typeset import distinct, label_lines, short, spoken
from fourfold.results.report import Segment

_NAME_COLUMNS = 22
_TIME_LABELS = 5


def forest_height(chart: Chart) -> float:
    """In inches. A row has room for a line for each model, and for the longest name."""
    lines = max(label_lines(f"{short(name)} (n = 1,000)", _NAME_COLUMNS).count("\n") + 1 for name in chart.places)
    return 0.8 + (len(chart.places) + 1) * (0.08 + max(0.14 * len(chart.series), 0.12 * lines))


def draw_forest(canvas: Canvas) -> None:
    """All rows first, then the segments in their own order: a ranking would mostly be noise."""
    ax, chart, series, (metric,) = canvas.ax, canvas.chart, canvas.series, canvas.chart.metrics
    whole = Segment(chart.data, tuple(one.model for one in series))
    rows, small = [whole, *(chart.segments[name] for name in chart.places)], [False, *_too_small(chart)]
    # Under an earlier chart, the lines go on from its last one.
    labels = [label.get_text() for label in ax.get_yticklabels()] if canvas.earlier else []
    top, bottom, values = len(labels) - 0.5, len(labels) + len(rows) - 0.5, {}
    for order, one in enumerate(series):
        style = canvas.point(one.style)
        for row, segment in enumerate(rows):
            y, estimate = top + row + 0.1 + 0.8 * (order + 0.5) / len(series), _estimate(segment, one, metric)
            if estimate.low is not None and estimate.high is not None:
                ax.plot([estimate.low, min(estimate.high, 1e12)], [y, y], color=style["color"], linewidth=1.1)
            ax.plot(estimate.value, y, markerfacecolor="white" if small[row] else style["color"], **style)
            undefined = math.isnan(estimate.value)
            values[y] = canvas.say("undefined") if undefined else str(reading(Value(metric, estimate), canvas.locale))
        ax.plot([one.model.metrics[metric].value] * 2, [top, bottom], **REFERENCE | {"color": style["color"]})
        canvas.key_model(one, Line2D([], [], **style))
    if any(small):
        _explain_hollow(canvas)

    canvas.frame(canvas.metric_title(metric), "")
    everywhere = (_estimate(segment, one, metric) for segment in (whole, *chart.segments.values()) for one in series)
    ax.set(xlim=span(everywhere), ylim=(bottom, -0.5))
    naming, labelled = Naming(chart.data, chart.by), distinct(chart.segments)
    names = [
        labelled[it] if it == (words := naming.segment(it)) else short(spoken(words, canvas.locale))
        for it in chart.places
    ]
    for name, segment in zip([canvas.say("all-rows"), *names], rows, strict=True):
        labels.append(label_lines(canvas.say("segment", name=name, n=segment.data.n), _NAME_COLUMNS))
    label_forest(canvas, dict(enumerate(labels)), values)
    canvas.title(_column(canvas))


def label_forest(canvas: Canvas, names: Mapping[Any, str], values: Mapping[Any, str]) -> None:
    """Write the names on the left of a forest plot and the values on its right, each at its height."""
    ax, beside = canvas.ax, canvas.ax.secondary_yaxis("right")
    ax.set_yticks(list(names), names.values(), **canvas.small)
    beside.set_ticks(list(values), values.values(), **canvas.small)
    for axes, side in ((ax, "left"), (beside, "right")):
        axes.spines[side].set_visible(False)
        axes.tick_params(axis="y", length=0, pad=8)
    ax.grid(False, axis="y")
    ax.locator_params(axis="x", nbins=4)
    in_readers_terms(canvas, ax.xaxis, canvas.chart.metrics[0])


def draw_trend(canvas: Canvas) -> None:
    """The line breaks where a period has no rows."""
    ax, chart, (metric,) = canvas.ax, canvas.chart, canvas.chart.metrics
    at, small = np.array(list(chart.places.values())), np.array(_too_small(chart))
    breaks = np.flatnonzero(np.diff(at) > 1) + 1
    x = np.insert(at.astype(float), breaks, np.nan)
    for one in canvas.series:
        estimates = [_estimate(chart.segments[name], one, metric) for name in chart.places]
        table = np.array([(each.value, each.low, each.high) for each in estimates], float)
        value, low, high = np.insert(table, breaks, np.nan, axis=0).T
        style = canvas.point(one.style, markersize=4 if len(at) <= 40 else 2)
        line = ax.plot(x, value, **canvas.line(one.style, linewidth=1.1))
        canvas.key_model(one, *line, *ax.plot(at[~small], table[~small, 0], **style))
        ax.plot(at[small], table[small, 0], markerfacecolor="white", **style)
        ax.axhline(one.model.metrics[metric].value, **REFERENCE | {"color": style["color"]})
        if np.isfinite(table[small, 0]).any():
            _explain_hollow(canvas)
        if one is canvas.series[0] or len(canvas.series) <= 2:
            canvas.band(one, chart.level, x, low, high)
            # A band has no width at a period without neighbours, so there the interval is a bar.
            known = np.pad(np.isfinite(low), 1)
            alone = known[1:-1] & ~known[:-2] & ~known[2:]
            ax.vlines(x[alone], low[alone], high[alone], colors=style["color"], alpha=0.3, linewidth=3)
    canvas.key(Line2D([], [], **REFERENCE), canvas.say("all-rows"))
    if undated := chart.segments.get(MISSING_SEGMENT):
        canvas.key(None, canvas.say("undated", rows=undated.data.n))

    canvas.frame(_column(canvas), canvas.metric_title(metric))
    in_readers_terms(canvas, ax.yaxis, metric)
    ticks: dict[int, str] = {}
    for name, place in chart.places.items():
        if not ticks or place - max(ticks) >= (at[-1] - at[0]) / (_TIME_LABELS - 0.5):
            ticks[place] = name
    ax.set_xticks(list(ticks), ticks.values(), **canvas.small)


def _column(canvas: Canvas) -> str:
    words = Naming(canvas.data, canvas.chart.by).column
    return short(words if isinstance(words, str) else words.text(canvas.locale))


def _estimate(segment: Segment, one: Series, metric: str) -> Estimate:
    return segment.model(one.model.name).metrics.get(metric, Estimate(math.nan))


def _too_small(chart: Chart) -> list[bool]:
    needed = classes_needed(chart.metrics)
    return [is_small(chart.segments[name].data, needed) for name in chart.places]


def _explain_hollow(canvas: Canvas) -> None:
    canvas.key(Line2D([], [], markerfacecolor="white", **canvas.point(0, color=GREY)), canvas.say("fragile"))


def in_readers_terms(canvas: Canvas, axis: Axis, metric: str) -> None:
    if canvas.locale.terms == "clinical" and is_percentage(metric):
        axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):g}%")
