"""A released model over time: one requirement with its limit, and the newest predictions beside the reference's."""

import math

import numpy as np

from fourfold.render.figures.canvas import GREY, INK, REFERENCE, Canvas
from fourfold.render.figures.segments import in_readers_terms
from fourfold.render.typeset import short, spoken

_TIME_LABELS = 4


def draw_requirement(canvas: Canvas) -> None:
    """Each period's value with its interval. One that could not be judged is shaded."""
    ax, (title, estimates, alarms, limit, reference) = canvas.ax, canvas.chart.numbers
    value, low, high = np.array([(it.value, it.low, it.high) for it in estimates.values()], float).T
    x, size = np.arange(len(value)), 4 if len(value) <= 40 else 2.5
    ax.plot(x, value, **canvas.point(0, markersize=size, linestyle="-", linewidth=0.8))
    # An interval without an upper end is drawn to the highest finite one.
    high = np.minimum(high, np.max([value, high], where=np.isfinite([value, high]), initial=limit))
    bars = ax.vlines(x, low, high, colors=canvas.colour(0), alpha=0.3, linewidth=min(3, 150 / len(x)))
    canvas.key(bars, canvas.say("monitor.interval", level=100 * (canvas.chart.level or 0)))
    if alarms:
        (marks,) = ax.plot(alarms, value[alarms], **canvas.point(1, markersize=size + 1, zorder=4))
        canvas.key(marks, canvas.say("monitor.alarm"))
    canvas.key(ax.axhline(limit, color=INK, linestyle="--", linewidth=1), canvas.say("monitor.limit"))
    if reference and math.isfinite(reference.value):
        canvas.key(ax.axhline(reference.value, **REFERENCE), canvas.say("monitor.reference"))
    for at in x[np.isnan(low)]:
        canvas.key(ax.axvspan(at - 0.5, at + 0.5, color=GREY, alpha=0.15, linewidth=0), canvas.say("monitor.waiting"))
    canvas.frame("", title.text(canvas.locale))
    for metric in canvas.chart.metrics:
        in_readers_terms(canvas, ax.yaxis, metric)
    ticks = x[:: -math.ceil(len(x) / _TIME_LABELS)]
    ax.set_xticks(ticks, np.array(list(estimates))[ticks], **canvas.small)
    ax.set_xlim(-0.5, len(x) - 0.5)


def draw_shift(canvas: Canvas) -> None:
    ax, (bins, before, now, period) = canvas.ax, canvas.chart.numbers
    y = np.arange(len(bins))
    canvas.key(ax.barh(y + 0.2, before, 0.4, color=GREY, alpha=0.5)[0], canvas.say("monitor.reference"))
    canvas.key(ax.barh(y - 0.2, now, 0.4, color=canvas.colour(0))[0], period)
    canvas.frame(canvas.say("monitor.share"), "")
    ax.set_yticks(y, [short(spoken(name, canvas.locale)) for name in bins], **canvas.small)
    ax.xaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
    ax.grid(False, axis="y")
