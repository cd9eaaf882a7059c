"""Matplotlib figures of an evaluation.

Each function takes the result of `fourfold.evaluate`, draws on `ax` or on a new figure, and returns the axes.
`model` is a model's name or, where a figure holds several, a list of names. `lang` is "en" or "ja".
A figure that the data cannot give raises `fourfold.InputError`.
"""

from collections.abc import Sequence

from matplotlib.axes import Axes

from fourfold.analyses.report.result import Evaluation
from fourfold.core.errors import refusal
from fourfold.render.figures import charts
from fourfold.render.plain import locale_of
from fourfold.results.report import Report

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
    result: Evaluation, *, model: str | None = None, metric: str | None = None, lang: str = "en", ax: Axes | None = None
) -> Axes:
    """The 2×2 table. With `metric`, the cells in its numerator are filled and those in its denominator outlined."""
    return _draw(charts.confusion(_report(result), model, metric), lang, ax)


def roc(
    result: Evaluation,
    *,
    model: str | Sequence[str] | None = None,
    log: bool = False,
    lang: str = "en",
    ax: Axes | None = None,
) -> Axes:
    """ROC curves with their AUCs and pointwise bands. `log` spreads out the low false positive rates."""
    return _draw(charts.roc(_report(result), model, log), lang, ax)


def precision_recall(
    result: Evaluation, *, model: str | Sequence[str] | None = None, lang: str = "en", ax: Axes | None = None
) -> Axes:
    """Precision against recall, as steps, above the baseline that the share of positives sets."""
    return _draw(charts.precision_recall(_report(result), model), lang, ax)


def gains(
    result: Evaluation, *, model: str | Sequence[str] | None = None, lang: str = "en", ax: Axes | None = None
) -> Axes:
    """The share of positives found against the share of rows flagged, between chance and a perfect ranking."""
    return _draw(charts.gains(_report(result), model), lang, ax)


def lift(
    result: Evaluation, *, model: str | Sequence[str] | None = None, lang: str = "en", ax: Axes | None = None
) -> Axes:
    """Precision over prevalence against the share of rows flagged."""
    return _draw(charts.lift(_report(result), model), lang, ax)


def thresholds(
    result: Evaluation,
    *,
    model: str | None = None,
    metrics: Sequence[str] | None = None,
    lang: str = "en",
    ax: Axes | None = None,
) -> Axes:
    """Metrics of the 2×2 table against the threshold: recall, specificity, precision and F1, or `metrics`."""
    return _draw(charts.thresholds(_report(result), model, metrics), lang, ax)


def scores(result: Evaluation, *, model: str | None = None, lang: str = "en", ax: Axes | None = None) -> Axes:
    """A histogram of the scores for each class."""
    return _draw(charts.score_spread(_report(result), model), lang, ax)


def reliability(
    result: Evaluation, *, model: str | Sequence[str] | None = None, lang: str = "en", ax: Axes | None = None
) -> Axes:
    """The share of positives against the probability: a smooth curve with its band, groups, and a histogram."""
    return _draw(charts.reliability(_report(result), model), lang, ax)


def log_loss(result: Evaluation, *, model: str | None = None, lang: str = "en", ax: Axes | None = None) -> Axes:
    """The penalty for the probability given to the true class, with the model's predictions on the curve."""
    return _draw(charts.penalty(_report(result), model), lang, ax)


def decision_curve(
    result: Evaluation, *, model: str | Sequence[str] | None = None, lang: str = "en", ax: Axes | None = None
) -> Axes:
    """Net benefit against the threshold probability, beside flagging everyone and no one (Vickers and Elkin 2006)."""
    return _draw(charts.decision_curve(_report(result), model), lang, ax)


def segments(
    result: Evaluation,
    *,
    model: str | Sequence[str] | None = None,
    metric: str | None = None,
    by: str | None = None,
    lang: str = "en",
    ax: Axes | None = None,
) -> Axes:
    """A forest plot of `metric` across the segments of `by`, or along a time axis a line with its band.

    The defaults are the leading metric and the first `by`.
    """
    return _draw(charts.by_segment(_report(result), model, metric, by), lang, ax)


def _report(result: object) -> Report:
    if not isinstance(result, Evaluation):
        raise refusal("figures.not-an-evaluation", type=type(result).__name__)
    return result._outcome


def _draw(chart: charts.Chart, lang: str, ax: Axes | None) -> Axes:
    lang = locale_of(lang).lang
    if ax is not None:
        return chart.onto(ax, lang)
    import matplotlib.pyplot as plt

    return chart.filling(plt.figure(), lang)
