"""The verdict on several models. Only an adjusted paired test calls one better than another."""

import math

from fourfold.advice.phrases import estimated, noun, some_of
from fourfold.results.numbers import number
from fourfold.results.report import Difference, Report
from fourfold.wording import Message

_CLEAR_CRITERION = 2.0
"""Models within this much of the lowest AIC or BIC are customarily taken as equally supported."""


def contest(report: Report) -> list[Message]:
    """Who wins on the leading metric, and each model's value."""
    name = report.headline[0]
    values = {model.name: model.metrics[name].value for model in report.models if name in model.metrics}
    listed = [Message("verdict.model-value", name=model, value=_shown(value)) for model, value in values.items()]
    scores = Message("verdict.values", metric=noun(name), values=some_of(listed))
    tested = [found for found in report.comparisons if found.metric == name and _is_tested(found)]
    if name in ("aic", "bic") and len(values) > 1 and all(map(math.isfinite, values.values())):
        return [_lowest(name, values), scores]
    if not tested:
        return [scores, Message("verdict.untested")]
    return [_pair(tested[0], report.method.level) if len(tested) == 1 else _field(tested), scores]


def _shown(value: float) -> Message | str:
    return Message("verdict.undefined") if math.isnan(value) else number(value)


def _is_tested(difference: Difference) -> bool:
    return difference.verdict == "same" or difference.p_adjusted is not None


def _pair(difference: Difference, level: float) -> Message:
    by = estimated(difference.estimate, level, signed=True)
    names = {"model": difference.model, "baseline": difference.baseline}
    return Message(f"verdict.pair.{difference.verdict}", metric=noun(difference.metric), by=by, **names)


def _field(differences: list[Difference]) -> Message:
    groups = [
        Message(f"verdict.field.{outcome}", names=some_of(names))
        for outcome in ("better", "worse", "cannot-tell", "same")
        if (names := [difference.model for difference in differences if difference.verdict == outcome])
    ]
    joined = groups[0]
    for group in groups[1:]:
        joined = Message("verdict.field.and", first=joined, second=group)
    first = differences[0]
    return Message("verdict.field.all", baseline=first.baseline, metric=noun(first.metric), groups=joined)


def _lowest(name: str, values: dict[str, float]) -> Message:
    best, second = sorted(values, key=values.__getitem__)[:2]
    gap = values[second] - values[best]
    wording = "clear" if gap > _CLEAR_CRITERION else "close"
    return Message(f"verdict.criterion.{wording}", metric=noun(name), best=best, second=second, gap=gap)
