"""A finding that several models share, said once: "the slope is 0.78 (old), 0.58 (new)"."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from fourfold.results.report import Finding
from fourfold.wording import Message, Tagged

_NUMERIC = ("verdict.interval", "verdict.bare", "text.proportion")
"""The wordings of a number."""
_NAMING = ("name", "column", "higher", "lower", "label", "labels", "edge", "metric")
"""The values of a finding that name something, even if they look like a number or hold one."""


def alike(findings: Iterable[Finding]) -> Iterable[list[Finding]]:
    """The findings in groups that differ only in their models and numbers. No model is twice in a group."""
    groups: dict[object, list[Finding]] = {}
    seen = Counter[object]()
    for finding in findings:
        gist = finding.severity, finding.model is None, _gist(finding._words)
        seen[gist, finding.model] += 1
        groups.setdefault((gist, seen[gist, finding.model]), []).append(finding)
    return groups.values()


def _gist(words: object, name: str = "") -> object:
    """A finding without its numbers, which are the values that consist of a number or give an estimate."""
    if name in _NAMING:
        return str(words)
    if isinstance(words, list):
        return tuple(map(_gist, words))
    if isinstance(words, Message) and words.code not in _NUMERIC:
        return words.code, *(_gist(value, key) for key, value in words.values.items())
    return None if isinstance(words, Message) or re.fullmatch(r"[-+<>]?[\d.,]+%?", str(words)) else str(words)


def merged(by_model: Mapping[str, Any]) -> Any:
    """Findings with one gist as one, which gives each model's number where they differ."""
    first, *others = by_model.values()
    if all(first == other for other in others):
        return first
    if isinstance(first, list):
        return [merged({model: own[at] for model, own in by_model.items()}) for at in range(len(first))]
    if isinstance(first, Message) and first.code not in _NUMERIC:
        values = {key: merged({model: own.values[key] for model, own in by_model.items()}) for key in first.values}
        return Message(first.code, **values)
    return [Tagged(own, model) for model, own in by_model.items()]
