"""What a report leads with: the few metrics that matter, and the best of its models."""

import math

from fourfold.advice.guide import RARE, has_rare_class
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.names import find_metric
from fourfold.results.report import Model, Report

_MOST = 6


def headline(report: Report) -> tuple[str, ...]:
    """The goal's metric leads; without one, a metric that every model has. The report's findings must be filled in."""
    shown = list(dict.fromkeys(name for model in report.models for name in model.metrics))
    for_goal = []
    if report.advice and report.advice.metric in shown:
        for_goal = [name for name in (report.advice.metric, *report.advice.companions) if name in shown]
    # A metric with a parameter, such as recall at a fixed FPR, is the user's own criterion, and the first one leads.
    names = [name for name in (*report.asked, *shown) if name in shown and name not in CATALOGUE]
    names += [name for name in _usual(report) if name in shown]
    if len(shown) <= _MOST or not names:
        # So few are shown that the user chose them. Those that cannot rank models come last.
        names += sorted(shown, key=lambda name: find_metric(name).better == "neither")
    names.sort(key=lambda name: not all(name in model.metrics for model in report.models))
    return tuple(dict.fromkeys(for_goal + names))[:_MOST]


def best_first(report: Report) -> list[Model]:
    """The models by their value of the leading metric. Those without one come last, and ties keep their order."""
    name = report.headline[0]
    sign = {"higher": -1, "lower": 1, "neither": 0}[find_metric(name).better]

    def place(model: Model) -> tuple[bool, float]:
        value = model.metrics[name].value if name in model.metrics else math.nan
        return (True, 0) if math.isnan(value) else (False, sign and sign * value)

    return sorted(report.models, key=place)


def is_untuned(report: Report) -> bool:
    """Whether some model's 2×2 table says little, because the default threshold does not suit it."""
    return any(finding.code == "default-threshold" for finding in report.findings)


def _usual(report: Report) -> list[str]:
    models, prevalence = report.models, report.data.prevalence
    ranked = all(model.kind != "pred" for model in models)
    names = ["roc_auc"]
    if ranked and (prevalence < RARE or all(model.confusion is None for model in models)):
        names.append("average_precision")
    names += ["aic", "bic"]
    if not ranked:
        names.append("balanced_accuracy" if has_rare_class(prevalence) else "accuracy")
    if not (ranked and is_untuned(report)):
        names += ["recall", "specificity", "precision", "precision_at_prevalence", "npv_at_prevalence", "fbeta"]
        if not ranked and not any("fbeta" in model.metrics for model in models):
            names.append("f1")
    if report.data.labelled is not None:
        names.insert(min(5, len(names)), "prevalence")
    return [*names, "log_loss", "calibration_slope"]
