"""Which models and metrics a figure can show, and its numbers. Nothing here needs Matplotlib."""

import itertools
from collections.abc import Callable, Sequence
from typing import Literal, get_args

from fourfold.advice.headline import best_first
from fourfold.core import options
from fourfold.core.errors import refusal
from fourfold.inference.curves import Columns
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.results.report import Data, Model, Report
from fourfold.wording import Message, Option

Names = str | Sequence[str] | None
CurveName = Literal[
    "roc",
    "precision_recall",
    "gains",
    "lift",
    "thresholds",
    "scores",
    "reliability",
    "reliability_groups",
    "log_loss",
    "decision_curve",
]

_THRESHOLD_METRICS = ("recall", "specificity", "precision", "f1")
_HAS: dict[str, Callable[[Model], bool]] = {
    "table": lambda model: model.confusion is not None,
    "scores": lambda model: model.sweep is not None,
    "probabilities": lambda model: model.sweep is not None and model.kind == "prob",
}


def curve(report: Report, name: str, model: str | None, metrics: Names) -> Columns:
    """The numbers that the figure of this name draws for one model."""
    options.choice("name", name, get_args(CurveName))
    if metrics is not None and name != "thresholds":
        raise refusal("figures.metrics-without-thresholds", name=name)
    need = "probabilities" if name in ("reliability", "reliability_groups", "log_loss", "decision_curve") else "scores"
    one = only(report, model, need, with_tables=name == "decision_curve")
    if name in ("roc", "precision_recall", "gains", "lift", "decision_curve"):
        need_classes(report.data, negatives=name == "roc")
    if name == "thresholds":
        return one.curves.thresholds(threshold_metrics(metrics, one))
    columns: Columns = getattr(one.curves, "gains" if name == "lift" else name)()
    return columns


def named(report: Report, model: Names) -> list[Model]:
    """These models, or else all, with the best first."""
    known = [one.name for one in report.models]
    for name in _listed(model):
        if name not in known:
            raise refusal("options.unknown-model", option=Option("model", name), known=known)
    return [one for one in best_first(report) if one.name in (_listed(model) or known)]


def several(report: Report, model: Names, need: str, with_tables: bool = False) -> list[Model]:
    """The models that have what the figure needs. `with_tables` lets a model with only a 2×2 table join them."""
    models = named(report, model)
    fits = [_HAS[need](one) or (with_tables and one.confusion is not None and one.kind != "prob") for one in models]
    if not any(map(_HAS[need], report.models if any(fits) else models)) or (model is not None and not all(fits)):
        unfit = [one.name for one, fit in zip(models, fits, strict=True) if not fit]
        raise refusal(f"figures.needs.{need}", models=unfit or [one.name for one in models])
    return list(itertools.compress(models, fits))


def only(report: Report, model: Names, need: str, with_tables: bool = False) -> Model:
    first, *others = several(report, model, need, with_tables)
    if others:
        fit = {one.name for one in (first, *others)}
        raise refusal("options.which-model", known=[one.name for one in report.models if one.name in fit])
    return first


def need_classes(data: Data, negatives: bool) -> None:
    if not data.positives or (negatives and not data.negatives):
        raise refusal("figures.needs.class", side=Message(f"figures.{'negative' if data.positives else 'positive'}"))


def threshold_metric(name: str, model: Model) -> Metric:
    metric = find_metric(name)
    if metric.family != "threshold":
        raise refusal("figures.not-of-table", metric=metric.title)
    if metric.option and metric.option not in model.parameters:
        raise refusal("figures.needs.option", metric=metric.title, option=metric.option)
    return metric


def threshold_metrics(names: Names, model: Model) -> list[str]:
    return [threshold_metric(name, model).name for name in _listed(names) or _THRESHOLD_METRICS]


def _listed(names: Names) -> list[str]:
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [str(names)]
