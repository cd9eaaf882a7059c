"""Choose the few metrics that matter in a report."""

from fourfold.advice.guide import RARE, has_rare_class
from fourfold.results.report import Report

_MOST = 6


def headline(report: Report) -> tuple[str, ...]:
    """The goal's metric leads; without one, a metric that every model has. The report's findings must be filled in."""
    shown = list(dict.fromkeys(name for model in report.models for name in model.metrics))
    for_goal = []
    if report.advice and report.advice.metric in shown:
        for_goal = [name for name in (report.advice.metric, *report.advice.companions) if name in shown]
    usual = [name for name in _usual(report) if name in shown]
    if len(shown) <= _MOST or not usual:
        # So few are shown that the user chose them.
        usual += shown
    usual.sort(key=lambda name: not all(name in model.metrics for model in report.models))
    return tuple(dict.fromkeys(for_goal + usual))[:_MOST]


def _usual(report: Report) -> list[str]:
    models, prevalence = report.models, report.data.prevalence
    ranked = all(model.kind != "pred" for model in models)
    untuned = any(finding.code == "default-threshold" for finding in report.findings)
    names = ["roc_auc"]
    if ranked and (prevalence < RARE or all(model.confusion is None for model in models)):
        names.append("average_precision")
    names += ["aic", "bic"]
    if not ranked:
        names.append("balanced_accuracy" if has_rare_class(prevalence) else "accuracy")
    if not (ranked and untuned):
        names += ["recall", "specificity", "precision", "precision_at_prevalence", "npv_at_prevalence", "fbeta"]
        if not ranked and not any("fbeta" in model.metrics for model in models):
            names.append("f1")
    return [*names, "log_loss", "calibration_slope"]
