"""Which metric to trust for which purpose."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fourfold.core import options
from fourfold.metrics.threshold import Cells, fbeta
from fourfold.results.numbers import number, percent
from fourfold.results.report import Advice
from fourfold.wording import Message

RARE = 0.2
"""A class is rare below this share of the rows."""


def advise(goal: str, prevalence: float | None = None, beta: float | None = None) -> Advice:
    """The metric for a goal. `prevalence` may be 0 or 1, as it is in data with one class."""
    options.choice("goal", goal, GOALS)
    return _GUIDE[goal](prevalence if prevalence is not None and 0 < prevalence < 1 else None, beta)


def checked_prevalence(value: object) -> float | None:
    """A prevalence that the user typed."""
    return None if value is None else options.fraction("prevalence", value)


def want(goal: str) -> Message:
    """The goal in the user's words."""
    return Message(f"guide.{goal}.want")


def has_rare_class(prevalence: float) -> bool:
    return prevalence < RARE or prevalence > 1 - RARE


def _ranking(prevalence: float | None, beta: float | None) -> Advice:
    caution = Message("guide.ranking.caution")
    if prevalence is not None and prevalence < RARE:
        caution = Message("guide.ranking.rare", share=percent(prevalence))
    reasons = Message("guide.ranking.why"), Message("guide.ranking.others")
    return Advice("ranking", "roc_auc", ("average_precision",), reasons, (caution, Message("guide.ranking.points")))


def _both_classes(prevalence: float | None, beta: float | None) -> Advice:
    if prevalence is None or not has_rare_class(prevalence):
        reason, caution = Message("guide.both-classes.why"), Message("guide.both-classes.caution")
        return Advice("both-classes", "accuracy", ("balanced_accuracy",), (reason,), (caution,))
    share = min(prevalence, 1 - prevalence)
    reasons = (
        Message("guide.both-classes.rare", share=percent(share), rest=percent(1 - share)),
        Message("guide.both-classes.why-balanced"),
    )
    caution = Message("guide.both-classes.caution-balanced")
    return Advice("both-classes", "balanced_accuracy", ("recall", "specificity"), reasons, (caution,))


def _positives(prevalence: float | None, beta: float | None) -> Advice:
    caution = Message("guide.positives.caution")
    if prevalence is not None:
        floor = fbeta(Cells(tp=prevalence, fp=1 - prevalence, fn=0, tn=0), beta or 1).value
        caution = Message("guide.positives.floor", share=percent(prevalence), floor=number(floor))
    parts, costs = ("precision", "recall"), Message("guide.positives.costs")
    if beta is None or beta == 1:
        cautions = Message("guide.positives.beta"), caution, costs
        return Advice("positives", "f1", parts, (Message("guide.positives.why"),), cautions)
    return Advice("positives", "fbeta", parts, (Message("guide.positives.why-beta", beta=beta),), (caution, costs))


def _few_false_alarms(prevalence: float | None, beta: float | None) -> Advice:
    cautions = tuple(Message(f"guide.few-false-alarms.{part}") for part in ("caution", "prevalence", "points"))
    return Advice("few-false-alarms", "precision", ("recall",), (Message("guide.few-false-alarms.why"),), cautions)


def _few_misses(prevalence: float | None, beta: float | None) -> Advice:
    cautions = Message("guide.few-misses.caution"), Message("guide.few-misses.points")
    return Advice("few-misses", "recall", ("precision",), (Message("guide.few-misses.why"),), cautions)


def _probabilities(prevalence: float | None, beta: float | None) -> Advice:
    cautions = [Message("guide.probabilities.caution")]
    if prevalence is not None:
        entropy = -sum(share * math.log(share) for share in (prevalence, 1 - prevalence))
        cautions.append(Message("guide.probabilities.floor", share=percent(prevalence), floor=number(entropy)))
    cautions += Message("guide.probabilities.calibration"), Message("guide.probabilities.net-benefit")
    companions = "brier", "calibration_slope", "calibration_intercept"
    return Advice("probabilities", "log_loss", companions, (Message("guide.probabilities.why"),), tuple(cautions))


def _variable_selection(prevalence: float | None, beta: float | None) -> Advice:
    cautions = Message("guide.variable-selection.caution"), Message("guide.variable-selection.kinds")
    return Advice("variable-selection", "aic", ("bic",), (Message("guide.variable-selection.why"),), cautions)


_GUIDE: dict[str, Callable[[float | None, float | None], Advice]] = {
    "ranking": _ranking,
    "both-classes": _both_classes,
    "positives": _positives,
    "few-false-alarms": _few_false_alarms,
    "few-misses": _few_misses,
    "probabilities": _probabilities,
    "variable-selection": _variable_selection,
}
GOALS = tuple(_GUIDE)


class Choice(NamedTuple):
    text: Message
    then: "Question | str"
    """The next question, or a goal."""


class Question(NamedTuple):
    text: Message
    choices: tuple[Choice, ...]


_ERRORS = Question(
    Message("guide.ask.errors"),
    (
        Choice(Message("guide.ask.both-errors"), "positives"),
        Choice(Message("guide.ask.false-alarm"), "few-false-alarms"),
        Choice(Message("guide.ask.miss"), "few-misses"),
    ),
)
_CLASSES = Question(
    Message("guide.ask.classes"),
    (Choice(Message("guide.ask.equal"), "both-classes"), Choice(Message("guide.ask.positives"), _ERRORS)),
)
FIRST_QUESTION = Question(
    Message("guide.ask.use"),
    (
        Choice(want("ranking"), "ranking"),
        Choice(Message("guide.ask.decisions"), _CLASSES),
        Choice(want("probabilities"), "probabilities"),
        Choice(want("variable-selection"), "variable-selection"),
    ),
)
"""Follow the choices from here until `then` is a goal: three questions at most."""
