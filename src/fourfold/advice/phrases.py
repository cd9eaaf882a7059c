"""Findings, and numbers and labels as they stand in a sentence."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from fourfold.core.estimate import Estimate
from fourfold.data.labels import MISSING_SEGMENT, spell
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.names import find_metric
from fourfold.results import numbers
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, entry

_LISTED = 4


def warning(key: str, model: str | None = None, /, **values: object) -> Finding:
    """`key` names its sentence in `findings.toml`: the finding's code, and after a dot one of its variants."""
    return Finding(key.partition(".")[0], "warning", Message(f"findings.{key}", **values), model)


def info(key: str, model: str | None = None, /, **values: object) -> Finding:
    return Finding(key.partition(".")[0], "info", Message(f"findings.{key}", **values), model)


def estimated(
    estimate: Estimate, level: float, signed: bool = False, metric: str | None = None, wording: str = "verdict.interval"
) -> Message:
    """A value, with its interval if it has one. Naming the metric lets clinical terms give a percentage."""
    if math.isnan(estimate.value):
        return Message("verdict.undefined")
    value = worded(numbers.value(estimate, signed), metric)
    if estimate.low is None or estimate.high is None:
        return Message("verdict.bare", value=value)
    low, high = (worded(bound, metric) for bound in numbers.bounds(estimate, signed))
    return Message(wording, value=value, level=100 * level, low=low, high=high)


def worded(number: str, metric: str | None) -> Message | str:
    """A metric's formatted value in the reader's terms."""
    return numbers.proportion(number) if metric and is_percentage(metric) else number


def is_percentage(metric: str) -> bool:
    """Clinicians read a proportion as one, also at an operating point or at a given prevalence."""
    plain = CATALOGUE[find_metric(metric).stem]
    return plain.proportion or (plain.option == "prevalence" and plain.low == 0)


def noun(metric: str) -> Message:
    return find_metric(metric).noun


def sides(data: Data) -> dict[str, Message]:
    """The `positives` and the `negatives`, each with the user's own label unless that is just 1 or true."""
    named = {}
    for side, label in (("positives", data.classes.positive), ("negatives", data.classes.negative)):
        named[side] = Message(f"findings.{side}")
        if data.truth is not None and label is not None and data.classes.key != 1:
            named[side] = Message("findings.labelled", side=named[side], label=spell(label))
    return named


def segment_name(name: str) -> Message | str:
    return Message("text.missing-segment") if name == MISSING_SEGMENT else name


def cited(sentences: Iterable[Message]) -> Iterator[tuple[str, object]]:
    """Every value that these sentences say, however deep within them, after the name that its template gives it."""
    for sentence in sentences:
        for name in sentence.values.keys() & re.findall(r"\{(\w+)", entry(sentence.code)["en"]):
            values = value if isinstance(value := sentence.values[name], list) else [value]
            yield from ((name, each) for each in values)
            if name != "metric":  # "Recall at FPR 1%" does not cite recall.
                yield from cited(each for each in values if isinstance(each, Message))


def some_of(items: Sequence[Message | str], listed: int = _LISTED) -> list[Message | str]:
    """The first few of a list that may be long."""
    rest = len(items) - listed
    return [*items] if rest <= 1 else [*items[:listed], Message("findings.more", n=rest)]
