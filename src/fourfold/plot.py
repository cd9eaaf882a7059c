"""Matplotlib figures of an evaluation.

Each function takes the result of `fourfold.evaluate`, draws on `ax` or on a new figure, and returns the axes.
`model` is a model's name or, where a figure holds several, a list of names. `lang` is "en" or "ja".
`color` and `label` replace a model's colour and name. Results that share an `ax` differ in colour and share a legend.
A figure that the data cannot give raises `fourfold.InputError`.
"""

from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.typing import ColorType

from fourfold.analyses.report.result import Evaluation
from fourfold.core.errors import refusal
from fourfold.render.canvas import Chart
from fourfold.render.figures import charts
from fourfold.render.figures.selection import Names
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


def confusion(
    result: Evaluation,
    *,
    model: str | None = None,
    metric: str | None = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """The 2×2 table. With `metric`, the cells in its numerator are filled and those in its denominator outlined."""
    return _draw(charts.chart(_report(result), "confusion", model, metric), lang, ax, color, label)


def roc(
    result: Evaluation,
    *,
    model: Names = None,
    log: bool = False,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """ROC curves with their AUCs and pointwise bands. `log` spreads out the low false positive rates."""
    return _draw(charts.chart(_report(result), "roc-log" if log else "roc", model), lang, ax, color, label)


def precision_recall(
    result: Evaluation,
    *,
    model: Names = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """Precision against recall, as steps, above the baseline that the share of positives sets."""
    return _draw(charts.chart(_report(result), "precision-recall", model), lang, ax, color, label)


def gains(
    result: Evaluation,
    *,
    model: Names = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """The share of positives found against the share of rows flagged, between chance and a perfect ranking."""
    return _draw(charts.chart(_report(result), "gains", model), lang, ax, color, label)


def lift(
    result: Evaluation,
    *,
    model: Names = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """Precision over prevalence against the share of rows flagged."""
    return _draw(charts.chart(_report(result), "lift", model), lang, ax, color, label)


def thresholds(
    result: Evaluation,
    *,
    model: str | None = None,
    metrics: Names = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """Metrics of the 2×2 table against the threshold: recall, specificity, precision and F1, or `metrics`."""
    return _draw(charts.chart(_report(result), "thresholds", model, metrics), lang, ax, color, label)


def scores(
    result: Evaluation,
    *,
    model: str | None = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """A histogram of the scores for each class."""
    return _draw(charts.chart(_report(result), "scores", model), lang, ax, color, label)


def reliability(
    result: Evaluation,
    *,
    model: Names = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """The share of positives against the probability: a smooth curve with its band, groups, and a histogram."""
    return _draw(charts.chart(_report(result), "reliability", model), lang, ax, color, label)


def log_loss(
    result: Evaluation,
    *,
    model: str | None = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """The penalty for the probability given to the true class, with the model's predictions on the curve."""
    return _draw(charts.chart(_report(result), "log-loss", model), lang, ax, color, label)


def decision_curve(
    result: Evaluation,
    *,
    model: Names = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """Net benefit against the threshold probability, beside flagging everyone and no one (Vickers and Elkin 2006)."""
    return _draw(charts.chart(_report(result), "decision-curve", model), lang, ax, color, label)


def segments(
    result: Evaluation,
    *,
    model: Names = None,
    metric: str | None = None,
    by: str | None = None,
    lang: str = "en",
    ax: Axes | None = None,
    color: ColorType | None = None,
    label: str | None = None,
) -> Axes:
    """A forest plot of `metric` across the segments of `by`, or along a time axis a line with its band.

    The defaults are the leading metric and the first `by`.
    """
    return _draw(charts.by_segment(_report(result), model, metric, by), lang, ax, color, label)


def _report(result: object) -> Report:
    if not isinstance(result, Evaluation):
        raise refusal("figures.not-an-evaluation", type=type(result).__name__)
    return result._outcome


def _draw(chart: Chart, lang: str, ax: Axes | None, color: ColorType | None, label: str | None) -> Axes:
    locale = locale_of(lang)
    if color is not None and not is_color_like(color):
        raise refusal("figures.not-a-colour", option=Option("color", color))
    if ax is not None:
        return chart.onto(ax, locale, color, label)
    import matplotlib.pyplot as plt

    return chart.filling(plt.figure(), locale, color, label)
