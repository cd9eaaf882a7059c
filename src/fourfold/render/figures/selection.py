"""Which models and metrics a figure can show, and its numbers. Nothing here needs Matplotlib."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, get_args

from fourfold.advice.headline import best_first
from fourfold.core import options
from fourfold.core.errors import refusal
from fourfold.inference.curves import Columns
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.results.report import Model, Report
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


class Needs(NamedTuple):
    """What a figure asks of a model and of the rows."""

    of_model: str
    classes: tuple[str, ...] = ()
    takes_tables: bool = False
    """A model with only a 2×2 table may join those that have more."""
    of_one: bool = False
    """It holds a single model."""


NEEDS = {
    "confusion": Needs("table", of_one=True),
    "roc": Needs("scores", ("positive", "negative"), takes_tables=True),
    "roc-log": Needs("scores", ("positive", "negative"), takes_tables=True),
    "precision-recall": Needs("scores", ("positive",), takes_tables=True),
    "gains": Needs("scores", ("positive",)),
    "lift": Needs("scores", ("positive",)),
    "thresholds": Needs("scores", of_one=True),
    "scores": Needs("scores", of_one=True),
    "reliability": Needs("probabilities"),
    "log-loss": Needs("probabilities", of_one=True),
    "decision-curve": Needs("probabilities", ("positive",), takes_tables=True),
}


def curve(report: Report, name: str, model: str | None, metrics: Names) -> Columns:
    """The numbers that the figure of this name draws for one model."""
    options.choice("name", name, get_args(CurveName))
    if metrics is not None and name != "thresholds":
        raise refusal("figures.metrics-without-thresholds", name=name)
    needs = NEEDS[name.removesuffix("_groups").replace("_", "-")]
    (one,) = having(report, model, needs._replace(of_one=True, takes_tables=name == "decision_curve"))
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


def having(report: Report, model: Names, needs: Needs) -> list[Model]:
    """The models that have what a figure needs. It is refused if none has, or if one that was named has not."""
    models, has = named(report, model), _HAS[needs.of_model]
    fit = [one for one in models if has(one) or (needs.takes_tables and _HAS["table"](one) and one.kind != "prob")]
    if not any(map(has, report.models if fit else models)) or (model is not None and len(fit) < len(models)):
        unfit = [one.name for one in models if one.name not in {each.name for each in fit}]
        raise refusal(f"figures.needs.{needs.of_model}", models=unfit or [one.name for one in models])
    if needs.of_one and len(fit) > 1:
        raise refusal("options.which-model", known=[one.name for one in fit])
    for side in needs.classes:
        if not getattr(report.data, f"{side}s"):
            raise refusal("figures.needs.class", side=Message(f"figures.{side}"))
    return fit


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
