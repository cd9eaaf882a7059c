"""How an estimate reads in a table, with the footnotes and the list of methods that go with it."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fourfold.advice.phrases import is_percentage
from fourfold.core.estimate import Estimate, status, why
from fourfold.metrics.names import find_metric, in_order, title
from fourfold.render.document import Document, Items, Topic, Value, values
from fourfold.results import numbers
from fourfold.wording import Locale, Message

_MOST_LISTED = 4


class Reading(NamedTuple):
    """The parts of a cell, such as "0.634", "[0.481, 0.764]" and "*1". The last two may be empty."""

    value: str
    interval: str
    mark: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Footnotes:
    """Reads estimates, and numbers the reasons for missing values and intervals as it first meets them."""

    def __init__(self, locale: Locale, with_intervals: bool) -> None:
        self._locale, self._with_intervals = locale, with_intervals
        self._marks: dict[str, tuple[str, Message]] = {}

    def __iter__(self) -> Iterator[tuple[str, Message]]:
        return iter(self._marks.values())

    def read(self, value: Value) -> Reading:
        estimate, mark = value.estimate, ""
        wants_interval = self._with_intervals and not value.bare
        if (reason := why(estimate)) and (wants_interval or status(estimate.value) != "ok"):
            mark = self._marks.setdefault(reason.text(self._locale), (f"*{len(self._marks) + 1}", reason))[0]
        return reading(value, self._locale, mark)


def reading(value: Value, locale: Locale, mark: str = "") -> Reading:
    """Clinical terms follow medical journals: 63.4% (26/41; 48.1 to 76.4)."""
    estimate, signed = value.estimate, value.difference
    point = numbers.value(estimate, signed)
    if locale.terms != "clinical":
        return Reading(point, "" if value.bare else numbers.interval(estimate, signed), mark)
    (low, high), inside, key = numbers.bounds(estimate, signed), [], value.on_scale_of or value.metric
    if isinstance(key, str) and is_percentage(key) and math.isfinite(estimate.value):
        point, low, high = f"{numbers.hundredfold(point)}%", numbers.hundredfold(low), numbers.hundredfold(high)
        inside += _fraction(value, key)
    if estimate.low is not None:
        inside.append(Message("text.from-to", low=low, high=high).text(locale))
    return Reading(point, f"({'; '.join(inside)})" if inside and not value.bare else "", mark)


def span(estimates: Iterable[Estimate]) -> tuple[float, float]:
    """The axis of a forest plot: a range that holds every finite value and bound, with a margin."""
    ends = [end for one in estimates for end in (one.value, one.low, one.high) if end is not None]
    finite = [end for end in ends if math.isfinite(end)] or [0.0, 1.0]
    margin = (max(finite) - min(finite)) * 0.05 or 0.05
    return min(finite) - margin, max(finite) + margin


def _fraction(value: Value, key: str) -> list[str]:
    """The counts, only if the estimate is their ratio. With weights, or as a mean over folds, it is not."""
    metric = find_metric(key)
    if value.counts is None or value.difference or not metric.proportion:
        return []
    part, whole = (sum(getattr(value.counts, cell) for cell in side) for side in (metric.numerator, metric.denominator))
    if not whole or not math.isclose(part / whole, value.estimate.value):
        return []
    return [f"{numbers.count(part)}/{numbers.count(whole)}"]


def methods_used(estimates: Iterable[Value], difference: bool) -> dict[str, list[str | Message]]:
    """Each interval method with the quantities that it served. The method that served most comes last."""
    served: dict[str, dict[str | Message, None]] = {}
    for each in estimates:
        if each.difference == difference and each.estimate.method and not each.bare:
            served.setdefault(each.estimate.method, {})[each.metric] = None
    return {
        method: [
            *in_order(name for name in served[method] if isinstance(name, str)),
            *(name for name in served[method] if not isinstance(name, str)),
        ]
        for method in sorted(served, key=lambda method: len(served[method]))
    }


def stands_for_the_rest(method: str, used: dict[str, list[str | Message]]) -> bool:
    """Whether "all others" can replace its list: it served most quantities, and no other method served any of them."""
    *others, commonest = used
    alone = all(set(used[method]).isdisjoint(used[other]) for other in others)
    return method == commonest and len(used[method]) > _MOST_LISTED and alone


def _proportions(used: dict[str, list[str | Message]]) -> list[str]:
    shown = (name for names in used.values() for name in names if isinstance(name, str))
    return in_order(name for name in shown if find_metric(name).proportion)


def list_of_methods(document: Document) -> list[Topic]:
    """How the intervals were made, for the formats that have no methods paragraph."""
    items = []
    for difference, code in ((False, "text.method"), (True, "text.difference-method")):
        used = methods_used(values(document.blocks), difference)
        for method, names in used.items():
            listed = [title(name) if isinstance(name, str) else name for name in names]
            if stands_for_the_rest(method, used):
                listed = [Message("text.all-others" if len(used) > 1 else "text.all")]
            elif len(names) > _MOST_LISTED and names == _proportions(used):
                listed = [Message("text.all-proportions")]
            items.append(("-", Message(code, method=Message(f"methods.{method}"), metrics=listed)))
    if not items or document.level is None:
        return []
    return [Topic(Message("text.methods", level=numbers.level(document.level)), [Items(items)], folded=True)]
