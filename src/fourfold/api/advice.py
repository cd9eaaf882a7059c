"""Which metric to trust, and what a metric means."""

from dataclasses import dataclass
from typing import Any

from fourfold.advice import guide
from fourfold.advice.explain import explain as look_up
from fourfold.render.plain_advice import advice_dict, explanation_dict, guide_dict
from fourfold.render.text.advice import advice_text, explanation_text, guide_text
from fourfold.results.explanation import Explanation
from fourfold.results.report import Advice


@dataclass(frozen=True, repr=False)
class Guidance:
    """What `advise` returns. Print it to read it."""

    _advice: tuple[Advice, ...]

    @property
    def metric(self) -> str | None:
        """The metric for the goal; None if no goal was given."""
        return self._advice[0].metric if len(self._advice) == 1 else None

    def to_dict(self, lang: str | None = "en") -> dict[str, Any]:
        """What `fourfold advise --json` prints."""
        return advice_dict(self._advice[0], lang) if self.metric else guide_dict(self._advice, lang)

    def __repr__(self) -> str:
        return advice_text(self._advice[0]) if self.metric else guide_text(self._advice)


@dataclass(frozen=True, repr=False)
class Definition:
    """What `explain` returns. Print it to read it."""

    _meanings: tuple[Explanation, ...]

    @property
    def metric(self) -> str | None:
        """The metric's name in fourfold; None if the name asked for is used for several."""
        return self._meanings[0].metric if len(self._meanings) == 1 else None

    def to_dict(self, lang: str | None = "en") -> dict[str, Any]:
        """What `fourfold explain --json` prints."""
        return explanation_dict(self._meanings, lang)

    def __repr__(self) -> str:
        return explanation_text(self._meanings)


def advise(goal: str | None = None, prevalence: float | None = None) -> Guidance:
    """The metric that fits a goal, with the reasons for it and what to beware of. Without a goal, the whole guide.

    `goal` is "ranking", "both-classes", "positives", "few-false-alarms", "few-misses", "probabilities" or
    "variable-selection". `prevalence` is the share of positives, if you know it.

    >>> advise("both-classes").metric
    'accuracy'
    >>> advise("both-classes", prevalence=0.01).metric
    'balanced_accuracy'
    >>> advise("few-misses").to_dict()["cautions"]
    ['Flagging everyone scores a recall of 1: pair it with precision.']
    """
    share = guide.checked_prevalence(prevalence)
    return Guidance(tuple(guide.advise(each, share) for each in (guide.GOALS if goal is None else [goal])))


def explain(name: str) -> Definition:
    """The meaning, formula, other names and pitfalls of a metric, asked for by any English or Japanese name.

    >>> explain("PPV").metric
    'precision'
    >>> explain("感度").to_dict()["formula"]
    'TP / (TP + FN)'

    精度 is used for two metrics, so both are shown:

    >>> [meaning["metric"] for meaning in explain("精度").to_dict()["meanings"]]
    ['accuracy', 'precision']
    """
    return Definition(look_up(name))
