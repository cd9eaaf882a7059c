"""Matplotlib figures of an evaluation.

Each function takes the result of `fourfold.evaluate`, draws on `ax` or on a new figure, and returns the axes.
`model` is a model's name or, where a figure holds several, a list of names. `lang` is "en" or "ja".
`color` and `label` replace a model's colour and name. Results that share an `ax` differ in colour and share a legend.
A figure that the data cannot give raises `fourfold.InputError`.
"""

import inspect
from typing import TypedDict, Unpack

from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.typing import ColorType

from fourfold.analyses.report.result import Evaluation
from fourfold.core.errors import refusal
from fourfold.render.charts import Names, by_segment, chart
from fourfold.render.document import Chart
from fourfold.render.figures.drawing import draw
from fourfold.render.plain import locale_of
from fourfold.results.report import Report
from fourfold.wording import Option

__all__ = [
    "confusion",
    "decision_curve",
    "gains",
    "lift",
    "log_loss",
    "precision_recall",
    "reliability",
    "roc",
    "scores",
    "segments",
    "thresholds",
]


class _Look(TypedDict, total=False):
    """The keywords that every figure takes, and hands on to `_plot`."""

    lang: str
    ax: Axes | None
    color: ColorType | None
    label: str | None


def _plot(
    chosen: Chart, *, lang: str = "en", ax: Axes | None = None, color: ColorType | None = None, label: str | None = None
) -> Axes:
    locale = locale_of(lang)
    if color is not None and not is_color_like(color):
        raise refusal("figures.not-a-colour", option=Option("color", color))
    if ax is not None:
        return draw(chosen, ax, locale, color, label)
    import matplotlib.pyplot as plt

    return draw(chosen, plt.figure(), locale, color, label)


def _report(result: object) -> Report:
    if not isinstance(result, Evaluation):
        raise refusal("figures.not-an-evaluation", type=type(result).__name__)
    return result._outcome


def confusion(
    result: Evaluation, *, model: str | None = None, metric: str | None = None, **look: Unpack[_Look]
) -> Axes:
    """The 2×2 table. With `metric`, the cells in its numerator are filled and those in its denominator outlined."""
    return _plot(chart(_report(result), "confusion", model, metric), **look)


def roc(result: Evaluation, *, model: Names = None, log: bool = False, **look: Unpack[_Look]) -> Axes:
    """ROC curves with their AUCs and pointwise bands. `log` spreads out the low false positive rates."""
    return _plot(chart(_report(result), "roc-log" if log else "roc", model), **look)


def precision_recall(result: Evaluation, *, model: Names = None, **look: Unpack[_Look]) -> Axes:
    """Precision against recall, as steps, above the baseline that the share of positives sets."""
    return _plot(chart(_report(result), "precision-recall", model), **look)


def gains(result: Evaluation, *, model: Names = None, **look: Unpack[_Look]) -> Axes:
    """The share of positives found against the share of rows flagged, between chance and a perfect ranking."""
    return _plot(chart(_report(result), "gains", model), **look)


def lift(result: Evaluation, *, model: Names = None, **look: Unpack[_Look]) -> Axes:
    """Precision over prevalence against the share of rows flagged."""
    return _plot(chart(_report(result), "lift", model), **look)


def thresholds(result: Evaluation, *, model: str | None = None, metrics: Names = None, **look: Unpack[_Look]) -> Axes:
    """Metrics of the 2×2 table against the threshold: recall, specificity, precision and F1, or `metrics`."""
    return _plot(chart(_report(result), "thresholds", model, metrics), **look)


def scores(result: Evaluation, *, model: str | None = None, **look: Unpack[_Look]) -> Axes:
    """A histogram of the scores for each class."""
    return _plot(chart(_report(result), "scores", model), **look)


def reliability(result: Evaluation, *, model: Names = None, **look: Unpack[_Look]) -> Axes:
    """The share of positives against the probability: a smooth curve with its band, groups, and a histogram."""
    return _plot(chart(_report(result), "reliability", model), **look)


def log_loss(result: Evaluation, *, model: str | None = None, **look: Unpack[_Look]) -> Axes:
    """The penalty for the probability given to the true class, with the model's predictions on the curve."""
    return _plot(chart(_report(result), "log-loss", model), **look)


def decision_curve(result: Evaluation, *, model: Names = None, **look: Unpack[_Look]) -> Axes:
    """Net benefit against the threshold probability, beside flagging everyone and no one (Vickers and Elkin 2006)."""
    return _plot(chart(_report(result), "decision-curve", model), **look)


def segments(
    result: Evaluation, *, model: Names = None, metric: str | None = None, by: str | None = None, **look: Unpack[_Look]
) -> Axes:
    """A forest plot of `metric` across the segments of `by`, or along a time axis a line with its band.

    The defaults are the leading metric and the first `by`.
    """
    return _plot(by_segment(_report(result), model, metric, by), **look)


# Spell out `**look` in the signatures that `help` and notebooks show.
_, *_look = inspect.signature(_plot).parameters.values()
for _function in (globals()[name] for name in __all__):
    *_own, _ = inspect.signature(_function).parameters.values()
    _function.__signature__ = inspect.Signature([*_own, *_look], return_annotation=Axes)
