"""Figures with a curve for each model: ROC, precision-recall, gains, lift, reliability and the decision curve."""

import math
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import StepPatch

from fourfold.core.arrays import Array
from fourfold.metrics.threshold import chances_after, table_of_rates
from fourfold.render.charts import PLANES, VERY_RARE, banded
from fourfold.render.document import Series
from fourfold.render.figures.canvas import GREY, INK, REFERENCE, Canvas
from fourfold.results import numbers
from fourfold.wording import Message

_UNIT = (-0.02, 1.02)
_STRIP = 0.14
"""The share of the height that the distribution of the probabilities takes, under the calibration curve."""


def draw_roc(canvas: Canvas) -> None:
    digits = np.clip(math.floor(math.log10(max(canvas.data.negatives, 1))), 1, 5)
    start = 10.0**-digits if canvas.chart.kind == "roc-log" else None
    for one in canvas.series:
        lines = []
        if one.model.sweep is not None:
            roc = one.model.curves.roc()
            x, y, low, high = _bent(start, roc["fpr"], roc["recall"], roc["low"], roc["high"])
            lines = _curve(canvas, one, x, y)
            if one in banded(canvas.series):
                canvas.band(one, one.model.curves.bands.level, x, low, high)
        canvas.key_model(one, *lines, *_threshold_point(canvas, one, "roc"), area="roc_auc")
    _chance_diagonal(canvas, start)
    if start:
        canvas.logarithmic("x", start)
    canvas.ax.set(xlim=(-0.15 * start, 1.15) if start else _UNIT, ylim=_UNIT)
    canvas.frame(canvas.say("false-positive-rate"), canvas.metric_title("recall"))


def draw_precision_recall(canvas: Canvas) -> None:
    top = share = canvas.data.prevalence
    for one in canvas.series:
        lines, curves = [], one.model.curves
        if curves.sweep is not None:
            x, y = (curves.precision_recall()[name] for name in PLANES["precision-recall"])
            # Each precision holds over the recall that its stop adds, so the area is the average precision.
            lines = _curve(canvas, one, np.append(0, x), np.append(y[0], y), drawstyle="steps-pre")
            top = max(top, y[x >= 0.03].max())
        if curves.table is not None:
            top = np.fmax(top, curves.at_threshold("precision"))
        canvas.key_model(one, *lines, *_threshold_point(canvas, one, "precision-recall"), area="average_precision")
    canvas.baseline = canvas.ax.axhline(share, **REFERENCE), canvas.say("baseline", prevalence=numbers.number(share))
    canvas.ax.set(xlim=_UNIT, ylim=np.multiply(_UNIT, 1.3 * top if top < 0.4 else 1))
    canvas.frame(canvas.metric_title("recall"), canvas.metric_title("precision"))


def draw_gains(canvas: Canvas) -> None:
    start = _axis_of_share_flagged(canvas, "share-found")
    for one in canvas.series:
        gains = one.model.curves.gains()
        x, y = _bent(start, np.append(0, gains["flag_rate"]), np.append(0, gains["recall"]))
        canvas.key_model(one, *_curve(canvas, one, x, y))
    perfect = _bent(start, np.array([0, canvas.data.prevalence, 1]), np.array([0.0, 1, 1]))
    dotted: dict[str, Any] = REFERENCE | {"color": INK, "linestyle": ":"}
    canvas.baseline = canvas.ax.plot(*perfect, **dotted)[0], canvas.say("perfect")
    _chance_diagonal(canvas, start)
    canvas.ax.set(ylim=_UNIT)


def draw_lift(canvas: Canvas) -> None:
    start, top = _axis_of_share_flagged(canvas, "lift"), 1.0
    between = np.geomspace(start, 1, 100) if start else np.linspace(0.01, 1, 100)
    for one in canvas.series:
        x = np.union1d(one.model.curves.gains()["flag_rate"], between)
        x = x[x >= max(between[0], min(10 / canvas.data.n, 0.1))]  # The lift of the first few rows is mostly chance.
        lift = one.model.curves.lift_at(x)
        canvas.key_model(one, *_curve(canvas, one, x, lift))
        top = max(top, lift.max())
    canvas.key(canvas.ax.axhline(1, **REFERENCE), canvas.say("chance"))
    canvas.ax.set(ylim=(0, 1.06 * top))


def draw_decision_curve(canvas: Canvas) -> None:
    """The axis ends a little after the last risk at which a model keeps a tenth of the greatest possible benefit."""
    first = canvas.series[0].model.curves
    share, useful = first.prevalence, 2 * first.prevalence
    for one in canvas.series:
        curve = one.model.curves.decision_curve()
        canvas.key_model(one, *_curve(canvas, one, curve["risk"], curve["net_benefit"]))
        useful = curve["risk"][curve["net_benefit"] > share / 10].max(initial=useful)
    curve = first.decision_curve()
    canvas.baseline = canvas.ax.plot(curve["risk"], curve["flag_all"], **REFERENCE)[0], canvas.say("flag-all")
    canvas.key(canvas.ax.axhline(0, color=INK, linewidth=0.8, zorder=1.8), canvas.say("flag-none"))
    canvas.ax.set(xlim=(0, min(1.25 * useful, 1.0)), ylim=(-0.15 * share, 1.08 * share))
    canvas.frame(canvas.say("threshold-probability"), canvas.say("net-benefit"))
    if "prevalence" in first.parameters:
        canvas.subject = canvas.say("at-prevalence", prevalence=numbers.percent(share))


def draw_chances(canvas: Canvas) -> None:
    """The chance of being positive after each result of a test, against the chance before it."""
    ax, rates, given = canvas.ax, canvas.chart.numbers, canvas.data.prevalence
    assert rates is not None
    # A rare condition is the usual case, so the axis is logarithmic unless the given prevalence is high.
    start = None if given >= 0.2 else 10.0 ** math.floor(math.log10(np.fmin(given / 2, 1e-3)))
    x = np.geomspace(start, 1 - 1e-9, 200) if start else np.linspace(1e-9, 1 - 1e-9, 200)
    lines, marks = (chances_after(table_of_rates(rates.recall, rates.specificity, at)) for at in (x, given))
    for style, side in enumerate(("positive", "negative")):
        canvas.key(ax.plot(x, lines[style], **canvas.line(style))[0], Message(f"rates.if-{side}").text(canvas.locale))
    canvas.key(ax.plot(x, x, **REFERENCE)[0], Message("rates.no-test").text(canvas.locale))
    if not math.isnan(given):
        positive, negative = map(numbers.percent, marks)
        said = Message("rates.given", prevalence=numbers.level(given), positive=positive, negative=negative)
        canvas.key(ax.plot([given] * 2, marks, **canvas.point(0, color=INK))[0], said.text(canvas.locale))
    ax.set(xscale="log" if start else "linear", xlim=(start or 0, 1), ylim=_UNIT)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    canvas.frame(*(Message(f"rates.{name}").text(canvas.locale) for name in ("prevalence", "chance")))


def draw_reliability(canvas: Canvas) -> None:
    ax, detailed = canvas.ax, banded(canvas.series)
    lowest, highest = 1.0, 0.0
    for one in canvas.series:
        smooth, groups = one.model.curves.reliability(), one.model.curves.reliability_groups()
        artists = _curve(canvas, one, smooth["prob"], smooth["observed"]) if len(smooth["prob"]) else []
        if one.named and (one in detailed or not artists):
            artists += ax.plot(groups["prob"], groups["observed"], **canvas.point(one.style, markersize=3.5))
        if one in detailed:
            canvas.band(one, one.model.curves.bands.level, smooth["prob"], smooth["low"], smooth["high"])
        canvas.key_model(one, *artists)
        lowest = min(lowest, *smooth["prob"], *groups["prob"])
        highest = max(highest, *smooth["prob"], *groups["prob"], *smooth["observed"], *groups["observed"])
    canvas.key(ax.plot([0, 1], [0, 1], **REFERENCE)[0], canvas.say("calibrated"))

    start = max(one.model.curves.score_range.log_from or 0 for one in detailed)
    start = start and max(start, 10.0 ** round(math.log10(max(lowest, highest / 1e4))))
    if start := canvas.log_start(start) or 0:
        canvas.logarithmic("x", start)
        canvas.logarithmic("y", start)
        low, high = -0.1 * start, min(1.5 * highest, 1.1)
    else:
        low, high = np.multiply(_UNIT, 1.15 * highest if 1e-9 < highest < 0.6 else 1.0)
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform([low, high])
    ax.set(xlim=(low, high), ylim=(low, high))
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= high])
    ax.set_ylim(scale.inverted().transform([bottom - (top - bottom) * _STRIP / (1 - _STRIP)])[0], high)
    ax.spines["left"].set_bounds(0, high)
    for one in detailed:
        if not one.model.curves.score_range.ranked:
            _draw_distribution(canvas, one, start)
    canvas.frame(canvas.say("probability"), canvas.say("observed-share"))


def _draw_distribution(canvas: Canvas, one: Series, log_from: float) -> None:
    """The bins follow the axis, whichever kind the model would have had alone."""
    ax, style, span = canvas.ax, canvas.line(one.style), one.model.curves.score_range
    bins = one.model.curves.scores(span._replace(log_from=min(log_from, span.high / 10) or None))
    edges = np.append(bins["start"], bins["end"][-1])
    density = bins["rows"] / np.diff(ax.xaxis.get_transform().transform(edges))
    look = {"edgecolor": style["color"], "linestyle": style["linestyle"], "facecolor": (style["color"], 0.2)}
    bars = StepPatch(0.9 * _STRIP * density / density.max(), edges, linewidth=0.7, **look)
    bars.set_transform(ax.get_xaxis_transform())
    canvas.key(ax.add_artist(bars), canvas.say("distribution"))


def _curve(canvas: Canvas, one: Series, x: Array, y: Array, drawstyle: str = "default") -> list[Line2D]:
    faint: dict[str, Any] = {"color": GREY, "linewidth": 0.6, "alpha": 0.45, "zorder": 1.9}
    return canvas.ax.plot(x, y, drawstyle=drawstyle, **canvas.line(one.style) if one.named else faint)


def _axis_of_share_flagged(canvas: Canvas, y: str) -> float | None:
    """Set up the x axis. It is logarithmic from the share returned, if positives are rare enough to need that."""
    share, n = canvas.data.prevalence, canvas.data.n
    wanted = 10.0 ** max(round(math.log10(max(share / 10, 5 / n))), -7) if 0 < share < VERY_RARE and n > 100 else None
    if start := canvas.log_start(wanted):
        canvas.logarithmic("x", start)
    canvas.ax.set(xlim=(start, 1.1) if start else _UNIT)
    canvas.frame(canvas.say("share-flagged"), canvas.say(y))
    return start


def _bent(start: float | None, x: Array, *heights: Array) -> list[Array]:
    """A line with more points on its straight pieces, which an axis that is logarithmic from `start` bends."""
    if start is None:
        return [x, *heights]
    added = np.setdiff1d(np.geomspace(start, 1, 60), x)
    places = np.searchsorted(x, added)
    return [np.insert(column, places, np.interp(added, x, column)) for column in (x, *heights)]


def _chance_diagonal(canvas: Canvas, start: float | None) -> None:
    ends = np.array([0.0, 1.0])
    canvas.key(canvas.ax.plot(*_bent(start, ends, ends), **REFERENCE)[0], canvas.say("chance"))


def _threshold_point(canvas: Canvas, one: Series, plane: str) -> list[Line2D]:
    if one.model.confusion is None or not one.named:
        return []
    if one.model.threshold is not None:
        canvas.key(Line2D([], [], **canvas.point(0, color=GREY)), canvas.say("operating-point"))
    style = canvas.point(one.style, markeredgecolor="white", markersize=6.5, clip_on=False)
    return canvas.ax.plot(*([one.model.curves.at_threshold(name)] for name in PLANES[plane]), **style)
