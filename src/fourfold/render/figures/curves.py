"""Figures of how well models rank: ROC, precision-recall, gains and lift."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from fourfold.core.arrays import Array
from fourfold.metrics.names import find_metric
from fourfold.render.canvas import GREY, INK, UNIT, Canvas, Series, reference
from fourfold.results import numbers
from fourfold.results.report import Data

PLANES = {"roc": ("fpr", "recall"), "precision-recall": ("recall", "precision")}
"""The metrics along x and y."""

RARE = 0.05
"""Below this share of positives, what matters happens among the few rows with the highest scores."""


def draw_line(canvas: Canvas, one: Series, x: Array, y: Array, steps: bool = False) -> Line2D:
    faint = {"color": GREY, "linewidth": 0.6, "alpha": 0.45, "zorder": 1.9}
    style = canvas.line(one.style) if one.named else faint
    return canvas.ax.plot(x, y, drawstyle="steps-pre" if steps else "default", **style)[0]


def name_in_legend(canvas: Canvas, one: Series, *artists: Artist, area: str = "") -> None:
    """`area` is the metric that measures the area under the model's curve."""
    label = one.label
    if estimate := one.model.metrics.get(area):
        value = f"{numbers.value(estimate)} {numbers.interval(estimate)}".strip()
        label = canvas.say(f"area.{area}", model=label, value=value)
    if artists:
        canvas.key(artists, label if one.named else canvas.say("other-models"), of_model=one.named)


def banded(series: Sequence[Series]) -> Sequence[Series]:
    """More than two bands hide each other, so then only the first model has one."""
    scored = [one for one in series if one.model.sweep is not None]
    return scored if len(scored) <= 2 else scored[:1]


def draw_roc(canvas: Canvas, data: Data, series: Sequence[Series], log: bool = False) -> None:
    start = 10.0 ** -np.clip(math.floor(math.log10(max(data.negatives, 1))), 1, 5) if log else None
    for one in series:
        lines = []
        if one.model.sweep is not None:
            roc = one.model.curves.roc()
            x, y = _bent(start, roc["fpr"], roc["recall"])
            lines.append(draw_line(canvas, one, x, y))
        name_in_legend(canvas, one, *lines, *_threshold_point(canvas, one, "roc"), area="roc_auc")
    for one in banded(series):
        roc, curves = one.model.curves.roc(), one.model.curves
        x, low, high = _bent(start, roc["fpr"], roc["low"], roc["high"])
        canvas.band(x, low, high, canvas.colour(one.style), curves.bands.level)
    diagonal = np.array([0.0, 1.0])
    canvas.key(canvas.ax.plot(*_bent(start, diagonal, diagonal), **reference())[0], canvas.say("chance"))
    _explain_points(canvas, series)
    if start:
        canvas.logarithmic("x", start)
    canvas.ax.set(xlim=(-0.15 * start, 1.15) if start else UNIT, ylim=UNIT)
    canvas.frame(canvas.say("false-positive-rate"), _title(canvas, "recall"))


def draw_precision_recall(canvas: Canvas, data: Data, series: Sequence[Series]) -> None:
    top = data.prevalence
    for one in series:
        lines, curves = [], one.model.curves
        if curves.sweep is not None:
            x, y = (curves.precision_recall()[name] for name in PLANES["precision-recall"])
            # Each precision holds over the recall that its stop adds, so the area is the average precision.
            lines.append(draw_line(canvas, one, np.append(0, x), np.append(y[0], y), steps=True))
            top = max(top, y[x >= 0.03].max())
        if curves.table is not None:
            top = np.fmax(top, curves.at_threshold("precision"))
        point = _threshold_point(canvas, one, "precision-recall")
        name_in_legend(canvas, one, *lines, *point, area="average_precision")
    baseline = canvas.ax.axhline(data.prevalence, **reference())
    canvas.baseline(baseline, canvas.say("baseline", prevalence=numbers.number(data.prevalence)), series[0])
    _explain_points(canvas, series)
    canvas.ax.set(xlim=UNIT, ylim=np.multiply(UNIT, 1.3 * top if top < 0.4 else 1))
    canvas.frame(_title(canvas, "recall"), _title(canvas, "precision"))


def draw_gains(canvas: Canvas, data: Data, series: Sequence[Series]) -> None:
    start = canvas.log_start(_lowest_share(data))
    for one in series:
        gains = one.model.curves.gains()
        x, y = _bent(start, np.append(0, gains["flag_rate"]), np.append(0, gains["recall"]))
        name_in_legend(canvas, one, draw_line(canvas, one, x, y))
    perfect = _bent(start, np.array([0, data.prevalence, 1]), np.array([0.0, 1, 1]))
    canvas.baseline(
        canvas.ax.plot(*perfect, **reference(color=INK, linestyle=":"))[0], canvas.say("perfect"), series[0]
    )
    diagonal = np.array([0.0, 1.0])
    canvas.key(canvas.ax.plot(*_bent(start, diagonal, diagonal), **reference())[0], canvas.say("chance"))
    canvas.ax.set(ylim=UNIT)
    _frame_by_share_flagged(canvas, start, canvas.say("share-found"))


def draw_lift(canvas: Canvas, data: Data, series: Sequence[Series]) -> None:
    start, top = canvas.log_start(_lowest_share(data)), 1.0
    for one in series:
        between = np.geomspace(start, 1, 100) if start else np.linspace(0.01, 1, 100)
        x = np.union1d(one.model.curves.gains()["flag_rate"], between)
        x = x[x >= max(between[0], min(10 / data.n, 0.1))]  # The lift of the first few rows is mostly chance.
        lift = one.model.curves.lift_at(x)
        name_in_legend(canvas, one, draw_line(canvas, one, x, lift))
        top = max(top, lift.max())
    canvas.key(canvas.ax.axhline(1, **reference()), canvas.say("chance"))
    canvas.ax.set(ylim=(0, 1.06 * top))
    _frame_by_share_flagged(canvas, start, canvas.say("lift"))


def _lowest_share(data: Data) -> float | None:
    """Where a logarithmic axis of the share flagged starts, if positives are rare enough to need one."""
    rare = 0 < data.prevalence < RARE
    return 10.0 ** max(round(math.log10(max(data.prevalence / 10, 5 / data.n))), -7) if rare and data.n > 100 else None


def _frame_by_share_flagged(canvas: Canvas, start: float | None, y: str) -> None:
    if start:
        canvas.logarithmic("x", start)
    canvas.ax.set(xlim=(start, 1.1) if start else UNIT)
    canvas.frame(canvas.say("share-flagged"), y)


def _bent(start: float | None, x: Array, *heights: Array) -> list[Array]:
    """A line with more points on its straight pieces, which an axis that is logarithmic from `start` bends."""
    if start is None:
        return [x, *heights]
    added = np.setdiff1d(np.geomspace(start, 1, 60), x)
    places = np.searchsorted(x, added)
    return [np.insert(column, places, np.interp(added, x, column)) for column in (x, *heights)]


def _threshold_point(canvas: Canvas, one: Series, plane: str) -> list[Line2D]:
    if one.model.confusion is None or not one.named:
        return []
    style = canvas.point(one.style, markeredgecolor="white", markersize=6.5, clip_on=False)
    return canvas.ax.plot(*([one.model.curves.at_threshold(name)] for name in PLANES[plane]), **style)


def _explain_points(canvas: Canvas, series: Sequence[Series]) -> None:
    if any(one.model.threshold is not None for one in series):
        canvas.key(Line2D([], [], **canvas.point(0, color=GREY)), canvas.say("operating-point"))


def _title(canvas: Canvas, metric: str) -> str:
    return find_metric(metric).title.text(canvas.locale)
