"""Which metrics matter: the one to trust for a purpose, and the few that a report leads with."""

import math
from functools import partial
from typing import get_args

from fourfold.advice import Goal
from fourfold.core import options
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.names import find_metric
from fourfold.metrics.threshold import Cells, fbeta
from fourfold.results.numbers import number, percent
from fourfold.results.report import Advice, Model, Report
from fourfold.wording import Message

GOALS: tuple[str, ...] = get_args(Goal)
RARE = 0.2
"""A class is rare below this share of the rows."""
QUESTIONS = {
    "use": {
        "ranking.want": "ranking",
        "ask.decisions": "classes",
        "probabilities.want": "probabilities",
        "variable-selection.want": "variable-selection",
    },
    "classes": {"ask.equal": "both-classes", "ask.positives": "errors"},
    "errors": {"ask.both-errors": "positives", "ask.false-alarm": "few-false-alarms", "ask.miss": "few-misses"},
}
"""For each question, the wording of its answers and where each leads: to another question or to a goal."""
FIRST_QUESTION = "use"
_MOST_IN_HEADLINE = 6


def advise(goal: str, prevalence: float | None = None, beta: float | None = None) -> Advice:
    """The metric for a goal. `prevalence` may be 0 or 1, as it is in data with one class."""
    options.choice("goal", goal, GOALS)
    share = prevalence if prevalence is not None and 0 < prevalence < 1 else math.nan
    advice, known = partial(_advice, goal, share=percent(share), beta=beta), not math.isnan(share)
    match goal:
        case "ranking":
            return advice(
                "roc_auc", "average_precision", "why others", "rare points" if share < RARE else "caution points"
            )
        case "both-classes" if has_rare_class(share):
            shares = {"share": percent(min(share, 1 - share)), "rest": percent(max(share, 1 - share))}
            return advice("balanced_accuracy", "recall specificity", "rare why-balanced", "caution-balanced", **shares)
        case "both-classes":
            return advice("accuracy", "balanced_accuracy", "why", "caution")
        case "positives":
            floor = number(f_of_flagging_everyone(share, beta))
            cautions = "floor costs" if known else "caution costs"
            if beta in (None, 1):
                return advice("f1", "precision recall", "why", f"beta {cautions}", floor=floor)
            return advice("fbeta", "precision recall", "why-beta", cautions, floor=floor)
        case "few-false-alarms":
            return advice("precision", "recall", "why", "caution prevalence points")
        case "few-misses":
            return advice("recall", "precision", "why", "caution points")
        case "probabilities":
            entropy = number(-sum(each * math.log(each) for each in (share, 1 - share)))
            cautions = f"caution {'floor' * known} calibration net-benefit"
            return advice("log_loss", "brier calibration_slope calibration_intercept", "why", cautions, floor=entropy)
    return advice("aic", "bic", "why", "caution kinds")


def checked_prevalence(value: object) -> float | None:
    """A prevalence that the user typed."""
    return None if value is None else options.fraction("prevalence", value)


def has_rare_class(prevalence: float) -> bool:
    return prevalence < RARE or prevalence > 1 - RARE


def f_of_flagging_everyone(prevalence: float, beta: float | None = None) -> float:
    return float(fbeta(Cells(tp=prevalence, fp=1 - prevalence, fn=0, tn=0), beta or 1).value)


def _advice(goal: str, metric: str, companions: str, reasons: str, cautions: str, **values: object) -> Advice:
    """`reasons` and `cautions` list the names of sentences in the goal's table of wording."""
    why, beware = (
        tuple(Message(f"guide.{goal}.{it}", **values) for it in names.split()) for names in (reasons, cautions)
    )
    return Advice(goal, metric, tuple(companions.split()), why, beware)


def headline(report: Report) -> tuple[str, ...]:
    """The goal's metric leads; without one, a metric that every model has. The report's findings must be filled in."""
    shown = list(dict.fromkeys(name for model in report.models for name in model.metrics))
    for_goal = []
    if report.advice and report.advice.metric in shown:
        for_goal = [name for name in (report.advice.metric, *report.advice.companions) if name in shown]
    # A metric with a parameter, such as recall at a fixed FPR, is the user's own criterion, and the first one leads.
    names = [name for name in (*report.asked, *shown) if name in shown and name not in CATALOGUE]
    names += [name for name in _usual(report) if name in shown]
    if len(shown) <= _MOST_IN_HEADLINE or not names:
        # So few are shown that the user chose them. Those that cannot rank models come last.
        names += sorted(shown, key=lambda name: find_metric(name).better == "neither")
    names.sort(key=lambda name: not all(name in model.metrics for model in report.models))
    return tuple(dict.fromkeys(for_goal + names))[:_MOST_IN_HEADLINE]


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
    names = ["cost", "roc_auc"]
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
        names.insert(min(6, len(names)), "prevalence")
    return [*names, "log_loss", "calibration_slope"]
