"""Find a metric by any of its names, in either language. A name may carry a parameter, as in `recall@fpr=1%`."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from fourfold.core.errors import refusal
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.metric import Family, Metric
from fourfold.metrics.points import POINTS, OperatingPoint
from fourfold.metrics.tables import TableMetric
from fourfold.wording import LANGUAGES, Message, entry

_PARAMETER = re.compile(
    r"\s*(?P<name>[^=]+?)\s*=\s*(?P<number>[0-9]+\.?[0-9]*|\.[0-9]+)(?:e(?P<power>[+-]?[0-9]{1,3}))?\s*(?P<percent>%?)\s*",
    re.IGNORECASE,
)
_LIKENESS = 0.82
"""A name less alike than this is another word, and no slip of the pen."""


def title(name: str) -> Message:
    """What a metric is called in a report."""
    return find_metric(name).title


def in_order(names: Iterable[str]) -> list[str]:
    """These metrics, each once, in the order in which reports show them."""
    return sorted(dict.fromkeys(names), key=_place)


def other_names(name: str, lang: str) -> list[str]:
    stem, at, parameter = name.partition("@")
    return [f"{alias}{at}{parameter}" for alias in entry(f"metrics.{stem}.aliases")[lang]]


def meanings(name: object) -> list[Metric]:
    """The metrics that go by this name: one, or several where the field uses it for more than one."""
    if isinstance(name, str) and name in CATALOGUE:
        return [CATALOGUE[name]]
    return list(_meanings(str(name)))


def find_metric(name: object) -> Metric:
    """The one metric that goes by this name."""
    first, *others = found = meanings(name)
    if others:
        choices = [Message("options.metric-choice", title=metric.title, name=metric.name) for metric in found]
        raise refusal("options.ambiguous-metric", name=name, choices=choices)
    return first


@functools.lru_cache(maxsize=1024)
def _meanings(name: str) -> tuple[Metric, ...]:
    stem, at, parameter = unicodedata.normalize("NFKC", name).partition("@")
    found = _by_name().get(_fold(stem))
    if not found:
        import difflib

        if close := difflib.get_close_matches(_fold(stem), _by_name(), n=1, cutoff=_LIKENESS):
            raise refusal("options.misspelt-metric", name=name, guess=_by_name()[close[0]][0].name + at + parameter)
        raise refusal("options.unknown-metric", name=name, known=list(CATALOGUE))
    return tuple(_with_parameter(metric, parameter, name) if at else metric for metric in found)


def _with_parameter(metric: Metric, text: str, whole_name: str) -> Metric:
    of_table = isinstance(metric, TableMetric) and metric.needs_threshold
    allowed = list(POINTS) if of_table else [each for each in (metric.parameter, metric.mirror) if each]
    if not allowed:
        raise refusal("points.no-parameter", text=whole_name, name=metric.name)
    parts = _PARAMETER.fullmatch(text)
    # A parameter that is itself a metric, such as recall, goes by any of that metric's names.
    names = {_fold(parts["name"]), *(each.name for each in _by_name().get(_fold(parts["name"]), ()))} if parts else ()
    parameter = next((each for each in allowed if each.name in names), None)
    if parts is None or parameter is None:
        forms = [each.key(metric.name, each.example) for each in allowed if each.name != metric.name]
        raise refusal("points.form", text=whole_name, forms=forms)
    # An exponent, unlike a division by 100, gives exactly the number that the decimal would.
    value = parameter.checked(float(f"{parts['number']}e{int(parts['power'] or 0) - 2 * len(parts['percent'])}"))
    if value is None or (parts["percent"] and isinstance(value, int)):
        example = parameter.key(metric.name, parameter.example)
        raise refusal("points.value", text=whole_name, expected=parameter.expected, example=example)
    if isinstance(metric, TableMetric) and of_table:
        return OperatingPoint.of(metric, parameter, value)
    return replace(metric, parameter=parameter).at(value)


@functools.lru_cache(maxsize=1024)
def _place(name: str) -> tuple[int, bool, int, str, float]:
    metric, stem = find_metric(name), name.partition("@")[0]
    parameter = metric.parameter.name if metric.parameter else ""
    family = get_args(Family).index(metric.family)
    return family, isinstance(metric, OperatingPoint), list(CATALOGUE).index(stem), parameter, metric.at_value or 0


@functools.cache
def _by_name() -> dict[str, list[Metric]]:
    index: dict[str, list[Metric]] = {}
    for name, metric in CATALOGUE.items():
        titles = entry(f"metrics.{name}.name")
        spellings = [name, *(text for lang in LANGUAGES for text in (titles[lang], *other_names(name, lang)))]
        for key in dict.fromkeys(map(_fold, spellings)):
            index.setdefault(key, []).append(metric)
    return index


def _fold(name: str) -> str:
    """Case, width, spaces and punctuation do not matter, except for a final sign as in LR+ and LR-."""
    text = unicodedata.normalize("NFKC", name).casefold().replace("−", "-").strip()
    return re.sub(r"[\s_'’.・]|-(?!$)", "", text)
