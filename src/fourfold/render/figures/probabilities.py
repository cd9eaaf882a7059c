"""Figures of probabilities: their calibration, their net benefit and their penalty."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import StepPatch

from fourfold.render.canvas import INK, UNIT, Canvas, Series, reference
from fourfold.render.figures.curves import banded, draw_line, name_in_legend
from fourfold.render.figures.scores import class_legends
from fourfold.results import numbers
from fourfold.results.report import Data

_STRIP = 0.14
"""The share of the height that the distribution of the probabilities takes, under the calibration curve."""


def draw_reliability(canvas: Canvas, _: Data, series: Sequence[Series]) -> None:
    ax, detailed = canvas.ax, banded(series)
    probs: list[float] = []
    ends: list[float] = []
    for one in series:
        smooth, groups = one.model.curves.reliability(), one.model.curves.reliability_groups()
        artists = [draw_line(canvas, one, smooth["prob"], smooth["observed"])] if len(smooth["prob"]) else []
        if one.named and (one.label in [each.label for each in detailed] or not artists):
            artists += ax.plot(groups["prob"], groups["observed"], **canvas.point(one.style, markersize=3.5))
        name_in_legend(canvas, one, *artists)
        probs += [*smooth["prob"], *groups["prob"]]
        ends += [*probs, *smooth["observed"], *groups["observed"]]
    for one in detailed:
        smooth = one.model.curves.reliability()
        canvas.band(
            smooth["prob"], smooth["low"], smooth["high"], canvas.colour(one.style), one.model.curves.bands.level
        )
    canvas.key(ax.plot([0, 1], [0, 1], **reference())[0], canvas.say("calibrated"))

    start = max(one.model.curves.score_range.log_from or 0 for one in detailed)
    start = start and max(start, 10.0 ** round(math.log10(max(min(probs), max(ends) / 1e4))))
    if start := canvas.log_start(start) or 0:
        canvas.logarithmic("x", start)
        canvas.logarithmic("y", start)
        low, high = -0.1 * start, min(1.5 * max(ends), 1.1)
    else:
        low, high = np.multiply(UNIT, 1.15 * max(ends) if 1e-9 < max(ends) < 0.6 else 1.0)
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
    ax.add_artist(bars)
    canvas.key(bars, canvas.say("distribution"))


def draw_decision_curve(canvas: Canvas, _: Data, series: Sequence[Series]) -> None:
    """The axis ends a little after the last risk at which a model keeps a tenth of the greatest possible benefit."""
    first = series[0].model.curves
    share, useful = first.prevalence, 2 * first.prevalence
    for one in series:
        curve = one.model.curves.decision_curve()
        name_in_legend(canvas, one, draw_line(canvas, one, curve["risk"], curve["net_benefit"]))
        useful = curve["risk"][curve["net_benefit"] > share / 10].max(initial=useful)
    curve = first.decision_curve()
    (everyone,) = canvas.ax.plot(curve["risk"], curve["flag_all"], **reference())
    canvas.baseline(everyone, canvas.say("flag-all"), series[0])
    canvas.key(canvas.ax.axhline(0, color=INK, linewidth=0.8, zorder=1.8), canvas.say("flag-none"))
    canvas.ax.set(xlim=(0, min(1.25 * useful, 1.0)), ylim=(-0.15 * share, 1.08 * share))
    canvas.frame(canvas.say("threshold-probability"), canvas.say("net-benefit"))
    if "prevalence" in first.parameters:
        canvas.about(canvas.say("at-prevalence", prevalence=numbers.percent(share)))


def draw_penalty(canvas: Canvas, data: Data, series: Sequence[Series]) -> None:
    (one,) = series
    ax, model, groups = canvas.ax, one.model, one.model.curves.log_loss()
    top = max(5.0, 1.08 * groups["penalty"].max(initial=0))
    looks: tuple[dict[str, Any], ...] = (
        {"marker": "^", "edgecolor": canvas.colour(1), "facecolor": "none", "zorder": 4},
        {"marker": "o", "edgecolor": "none", "facecolor": to_rgba(canvas.colour(0), 0.45), "zorder": 3},
    )
    classes = groups["positive"], ~groups["positive"]
    for name, chosen, look in zip(class_legends(canvas, data), classes, looks, strict=True):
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
        canvas.key(ax.axhline(loss.value, **reference()), canvas.say("mean-penalty", value=numbers.number(loss.value)))
    if rare := model.curves.score_range.log_from is not None:
        canvas.logarithmic("x", 10.0 ** -min(math.ceil(top / math.log(10)), 6))
    ax.set(xlim=(0, 1.6) if rare else (-0.04, 1.04), ylim=(-0.07 * top, top))
    canvas.frame(canvas.say("probability-on-truth"), canvas.say("penalty"))
    canvas.about(one.label)
