"""Which metric to trust for which purpose."""

import math
from functools import partial
from typing import get_args

from fourfold.advice import Goal
from fourfold.core import options
from fourfold.metrics.threshold import Cells, fbeta
from fourfold.results.numbers import number, percent
from fourfold.results.report import Advice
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
