"""Which metric to trust, and what a metric means."""

from dataclasses import dataclass
from typing import Any

from fourfold.advice import guide
from fourfold.analyses.guide import explanation_document, guide_document, source_of
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import meanings, other_names
from fourfold.render.plain import SCHEMA, finite, locale_of
from fourfold.render.text import write_text
from fourfold.results.report import Advice
from fourfold.wording import LANGUAGES, PYTHON, Locale


@dataclass(frozen=True, repr=False)
class Guidance:
    """What `advise` returns. Print it to read it."""

    _advice: tuple[Advice, ...]

    @property
    def metric(self) -> str | None:
        """The metric for the goal; None if no goal was given."""
        return self._advice[0].metric if len(self._advice) == 1 else None

    def to_dict(self, lang: str | None = "en") -> dict[str, Any]:
        """What `fourfold advise --json` prints. Without a goal, `guide` holds the advice for each."""
        found = [_advice(advice, locale_of(lang)) for advice in self._advice]
        unchosen = {"goal": None, "metric": None, "companions": [], "reasons": [], "cautions": [], "guide": found}
        return {"schema": SCHEMA, **(found[0] if self.metric else unchosen)}

    def _text(self, locale: Locale = PYTHON, styled: bool = False) -> str:
        return write_text(guide_document(self._advice), locale, styled)

    __repr__ = _text


@dataclass(frozen=True, repr=False)
class Definition:
    """What `explain` returns. Print it to read it."""

    _meanings: tuple[Metric, ...]

    @property
    def metric(self) -> str | None:
        """The metric's name in fourfold; None if the name asked for is used for several."""
        return self._meanings[0].name if len(self._meanings) == 1 else None

    def to_dict(self, lang: str | None = "en") -> dict[str, Any]:
        """What `fourfold explain --json` prints. For an ambiguous name, `meanings` holds each metric."""
        found = [_explanation(metric, locale_of(lang)) for metric in self._meanings]
        return {"schema": SCHEMA, **(found[0] if self.metric else dict.fromkeys(found[0]) | {"meanings": found})}

    def _text(self, locale: Locale = PYTHON, styled: bool = False) -> str:
        return write_text(explanation_document(self._meanings, locale.lang), locale, styled)

    __repr__ = _text


def advise(goal: str | None = None, prevalence: float | None = None) -> Guidance:
    """The metric that fits a goal, with the reasons for it and what to beware of. Without a goal, the whole guide.

    `goal` is "ranking", "both-classes", "positives", "few-false-alarms", "few-misses", "probabilities" or
    "variable-selection". `prevalence` is the share of positives, if you know it.

    >>> advise("both-classes").metric
    'accuracy'
    >>> advise("both-classes", prevalence=0.01).metric
    'balanced_accuracy'
    >>> advise("few-misses").to_dict()["cautions"][0]
    'Flagging everyone scores a recall of 1: pair it with precision.'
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
    return Definition(tuple(meanings(name)))


def _advice(advice: Advice, locale: Locale) -> dict[str, Any]:
    return {
        "goal": advice.goal,
        "metric": advice.metric,
        "companions": list(advice.companions),
        "reasons": [reason.text(locale) for reason in advice.reasons],
        "cautions": [caution.text(locale) for caution in advice.cautions],
    }


def _explanation(metric: Metric, locale: Locale) -> dict[str, Any]:
    languages = sorted(LANGUAGES, key=lambda lang: lang != locale.lang)
    names = [name for lang in languages for name in (metric.title.text(Locale(lang)), *other_names(metric.name, lang))]
    return {
        "metric": metric.name,
        "names": list(dict.fromkeys(names)),
        **{part: metric.about(part).text(locale) for part in ("meaning", "formula", "pitfalls")},
        "numerator": list(metric.numerator),
        "denominator": list(metric.denominator),
        "range": [finite(metric.low), finite(metric.high)],
        "better": metric.better,
        "source": source_of(metric),
    }
