"""One metric across segments: a forest plot, or along a time axis a line with its band."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

from fourfold.advice.phrases import is_percentage
from fourfold.advice.sizes import classes_needed, is_small
from fourfold.core.estimate import Estimate, status
from fourfold.data.labels import MISSING_SEGMENT
from fourfold.metrics.names import find_metric
from fourfold.render.canvas import GREY, Canvas, Series, reference
from fourfold.render.document import Value
from fourfold.render.estimates import Footnotes
from fourfold.render.figures.curves import name_in_legend
from fourfold.render.forest import span
from fourfold.render.labels import distinct, short, wrapped
from fourfold.results.report import Data, Report, Segment
from fourfold.wording import Message

NAME_COLUMNS = 22
_TIME_LABELS = 5


def draw_forest(
    canvas: Canvas, _: Data, series: Sequence[Series], report: Report, metric: str, by: str, names: list[str]
) -> None:
    """All rows first, then the named segments in their own order: a ranking would mostly be noise."""
    ax, segments, whole = canvas.ax, report.segments[by], Segment(report.data, report.models)
    rows = [whole, *(segments[name] for name in names)]
    fragile = [False, *(is_small(segments[name].data, classes_needed([metric])) for name in names)]
    # Under an earlier result, the lines go on from its last one.
    earlier = [label.get_text() for label in ax.get_yticklabels()] if canvas.is_shared else []
    top, bottom, places, values = len(earlier) - 0.5, len(earlier) + len(rows) - 0.5, [], []
    for order, one in enumerate(series):
        style = canvas.point(one.style)
        for row, segment in enumerate(rows):
            y, estimate = top + row + 0.1 + 0.8 * (order + 0.5) / len(series), _estimate(segment, one, metric)
            if estimate.low is not None and estimate.high is not None:
                ax.plot([estimate.low, min(estimate.high, 1e12)], [y, y], color=style["color"], linewidth=1.1)
            ax.plot(estimate.value, y, markerfacecolor="white" if fragile[row] else style["color"], **style)
            places.append(y)
            values.append(_value(canvas, estimate, metric))
        ax.plot([one.model.metrics[metric].value] * 2, [top, bottom], **reference(color=style["color"]))
        name_in_legend(canvas, one, Line2D([], [], **style))
    _explain_hollow(canvas, any(fragile))

    canvas.frame(find_metric(metric).title.text(canvas.locale), "")
    everywhere = (_estimate(segment, one, metric) for segment in (whole, *segments.values()) for one in series)
    ax.set(xlim=span(everywhere), ylim=(bottom, -0.5))
    labels = earlier + _forest_labels(canvas, report, by, names)
    ax.set_yticks(range(len(labels)), labels, **canvas.small)
    ax.locator_params(axis="x", nbins=4)
    _in_readers_terms(canvas, ax.xaxis, metric)
    ax.grid(False, axis="y")
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    beside = ax.secondary_yaxis("right")
    beside.set_ticks(places, values, **canvas.small)
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    canvas.title(short(by))


def _forest_labels(canvas: Canvas, report: Report, by: str, names: list[str]) -> list[str]:
    segments, labels = report.segments[by], distinct(report.segments[by])
    labels[MISSING_SEGMENT] = Message("text.missing-segment").text(canvas.locale)
    rows = [(canvas.say("all-rows"), report.data.n), *((labels[name], segments[name].data.n) for name in names)]
    return [wrapped(canvas.say("segment", name=name, n=n), NAME_COLUMNS) for name, n in rows]


def draw_trend(
    canvas: Canvas, _: Data, series: Sequence[Series], report: Report, metric: str, by: str, places: dict[str, int]
) -> None:
    """`places` numbers the periods. The line breaks where a period has no rows."""
    ax, segments = canvas.ax, [report.segments[by][name] for name in places]
    at, needed = np.array(list(places.values())), classes_needed([metric])
    fragile = np.array([is_small(segment.data, needed) for segment in segments])
    breaks = np.flatnonzero(np.diff(at) > 1) + 1
    x, bounds = np.insert(at.astype(float), breaks, np.nan), []
    for one in series:
        estimates = [_estimate(segment, one, metric) for segment in segments]
        table = np.array([(each.value, each.low, each.high) for each in estimates], float)
        value, low, high = np.insert(table, breaks, np.nan, axis=0).T
        style = canvas.point(one.style, markersize=4 if len(at) <= 40 else 2)
        (line,) = ax.plot(x, value, **canvas.line(one.style, linewidth=1.1))
        (points,) = ax.plot(at[~fragile], table[~fragile, 0], **style)
        ax.plot(at[fragile], table[fragile, 0], markerfacecolor="white", **style)
        ax.axhline(one.model.metrics[metric].value, **reference(color=style["color"]))
        name_in_legend(canvas, one, line, points)
        _explain_hollow(canvas, bool(np.isfinite(table[fragile, 0]).any()))
        bounds.append((low, high, style["color"]))
    for low, high, colour in bounds if len(bounds) <= 2 else bounds[:1]:
        canvas.band(x, low, high, colour, report.method.level)
        # A band has no width at a period without neighbours, so there the interval is a bar.
        known = np.pad(np.isfinite(low), 1)
        alone = known[1:-1] & ~known[:-2] & ~known[2:]
        ax.vlines(x[alone], low[alone], high[alone], colors=colour, alpha=0.3, linewidth=3)
    canvas.key(Line2D([], [], **reference()), canvas.say("all-rows"))
    if undated := report.segments[by].get(MISSING_SEGMENT):
        canvas.key(Line2D([], [], linestyle="none"), canvas.say("undated", rows=undated.data.n))

    canvas.frame(short(by), find_metric(metric).title.text(canvas.locale))
    _in_readers_terms(canvas, ax.yaxis, metric)
    ticks, gap = [0], (at[-1] - at[0]) / (_TIME_LABELS - 0.5)
    for number in range(1, len(at)):
        if at[number] - at[ticks[-1]] >= gap:
            ticks.append(number)
    ax.set_xticks(at[ticks], [list(places)[number] for number in ticks], **canvas.small)


def _estimate(segment: Segment, one: Series, metric: str) -> Estimate:
    return segment.model(one.model.name).metrics.get(metric, Estimate(math.nan))


def _explain_hollow(canvas: Canvas, needed: bool) -> None:
    if needed:
        hollow = Line2D([], [], markerfacecolor="white", **canvas.point(0, color=GREY))
        canvas.key(hollow, canvas.say("fragile"))


def _value(canvas: Canvas, estimate: Estimate, metric: str) -> str:
    if status(estimate.value) == "undefined":
        return canvas.say("undefined")
    return str(Footnotes(canvas.locale, with_intervals=False).read(Value(metric, estimate))._replace(mark=""))


def _in_readers_terms(canvas: Canvas, axis: Axis, metric: str) -> None:
    if canvas.locale.terms == "clinical" and is_percentage(metric):
        axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):g}%")
