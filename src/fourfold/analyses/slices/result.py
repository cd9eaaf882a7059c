"""What `find_slices` returns: the groups that were found, how they were searched for, and the worst rows."""

import copy
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fourfold.advice.naming import rule_words
from fourfold.advice.phrases import estimated, noun, some_of, worded
from fourfold.advice.summary import caveat
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result
from fourfold.analyses.slices.confirm import Slice
from fourfold.analyses.slices.sample import FEWEST
from fourfold.analyses.slices.worst import WorstRow
from fourfold.core.estimate import Estimate, why
from fourfold.data.labels import spell
from fourfold.data.scale import Scale
from fourfold.data.where import parse_rules
from fourfold.metrics.names import find_metric
from fourfold.render import phrasing
from fourfold.render.document import Code, Column, Document, Element, Paragraph, Section, Table, Topic, Value, Words
from fourfold.render.plain import Plain, estimate_dict, finite, plain_label
from fourfold.results import numbers
from fourfold.results.report import Data
from fourfold.wording import Locale, Message, Option, joined

_MOST_NAMED = 30


class SearchAccount(NamedTuple):
    """What was searched, under the names that JSON has."""

    features: list[str]
    skipped: dict[str, str]
    """The columns that were not searched, each with the code of the reason."""
    n_searched: int
    n_confirming: int
    """The numbers of rows in the two parts. Both are 0 if they were too few."""
    sampled: bool
    """The two parts are a random sample of the rows."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SliceResult(Result):
    """The result of `find_slices`. Print it to read it; in Jupyter it shows as tables."""

    slices: tuple[Slice, ...]
    """The worst first. Each has `where`, `n`, `estimate`, `rest` and `p_adjusted`."""
    harder: tuple[Slice, ...]
    """Up to three more groups in which the metric is clearly worse, but the outcomes agree with the scores."""
    worst: tuple[WorstRow, ...]
    """The worst rows, if they were asked for. Each has `row`, `id`, `truth` and `prediction`."""
    _data: Data
    _model: str
    _scale: Scale
    _metric: str
    _threshold: Hashable
    """In the user's units; None unless the metric depends on it."""
    _overall: Estimate
    _search: SearchAccount
    _aliases: Mapping[str, str]
    """For each column whose name cannot stand in a rule, what stands there instead, such as `@3`."""

    def _body(self, locale: Locale) -> Plain:
        def group(each: Slice) -> Plain:
            tested = {"rest": finite(each.rest.value), "p_adjusted": each.p_adjusted, "n_confirming": each.n_confirming}
            named = {"where": list(each.where), "n": each.n, "metric": self._metric}
            return named | estimate_dict(each.estimate, locale) | tested

        return {
            "model": self._model,
            "metric": self._metric,
            "threshold": None if self._threshold is None else plain_label(self._threshold),
            "overall": estimate_dict(self._overall, locale),
            "search": copy.deepcopy(self._search._asdict()),
            "slices": list(map(group, self.slices)),
            "harder": list(map(group, self.harder)),
            "worst": [
                {"row": it.row, "id": it.id, "truth": plain_label(it.truth), "prediction": plain_label(it.prediction)}
                for it in self.worst
            ],
        }

    def _rows(self, locale: Locale) -> list[Plain]:
        body = self._body(locale)
        return [
            {"kind": kind, **row, "where": " & ".join(row["where"])}
            for kind, key in (("slice", "slices"), ("harder", "harder"))
            for row in body[key]
        ] + [{"kind": "worst", **row} for row in body["worst"]]

    def _metrics(self) -> FlatMetrics:
        yield ("slices",), float(len(self.slices))
        yield (self._model, self._metric), self._overall
        for number, each in enumerate(self.slices, 1):
            yield ("slice", str(number), self._metric), each.estimate
            yield ("slice", str(number), "n"), float(each.n)

    def _estimates(self) -> NamedEstimates:
        return [(self._metric, self._overall)]

    def _contents(self, full: bool) -> Document:
        groups = [*_groups(self, "slice", self.slices), *_groups(self, "harder", self.harder)]
        notes: list[Element] = [*_flags(self), *(Paragraph(each, "dim") for each in _searched(self))]
        return Document(
            Message("slices.title", model=self._model),
            [*_answer(self), *caveat(self.findings)],
            [
                *(groups or _overall(self)),
                *_worst(self),
                *[Section(Message("slices.heading.search"), notes)] * bool(notes),
            ],
            list(_methods(self)) if self._search.features else [],
            "warning" if self.slices else "bold",
            self._beside_the_point(),
        )


def _answer(result: SliceResult) -> Iterator[Message]:
    search, metric = result._search, noun(result._metric)
    if result.slices:
        yield Message("slices.summary.found", n=len(result.slices), model=result._model)
        yield _first_of(result, result.slices, "first" if len(result.slices) > 1 else "only")
        if result.harder:
            yield _first_of(result, result.harder, "also-harder")
    elif result.harder:
        yield _first_of(result, result.harder, "only")
        yield Message("slices.summary.just-harder", n=len(search.features))
    elif search.features and not math.isfinite(result._overall.value):
        yield Message("slices.summary.not-judged", metric=metric, reason=why(result._overall) or "")
    elif search.features:
        yield Message("slices.summary.none", metric=metric, n=len(search.features))
        value = estimated(result._overall, result.settings["level"], metric=result._metric)
        yield Message("slices.summary.may-miss", metric=metric, value=value)
    else:
        yield Message(f"slices.summary.{'no-features' if search.n_searched else 'too-few'}", n=FEWEST, metric=metric)
    if search.sampled:
        yield Message("slices.summary.sampled", n=search.n_searched + search.n_confirming, seed=result.settings["seed"])


def _first_of(result: SliceResult, groups: Sequence[Slice], wording: str) -> Message:
    return Message(
        f"slices.summary.{wording}",
        rules=_name(result, groups[0]),
        share=numbers.percent(groups[0].n / result._data.n),
        metric=noun(result._metric),
        value=estimated(groups[0].estimate, result.settings["level"], metric=result._metric),
        rest=worded(numbers.value(groups[0].rest), result._metric),
    )


def _name(result: SliceResult, group: Slice) -> Words:
    columns = {alias: name for name, alias in result._aliases.items()}
    rules = parse_rules(group.where[len(result.settings.get("where", ())) :])
    named = (rule._replace(column=columns.get(rule.column, rule.column)) for rule in rules)
    return joined((rule_words(rule) if rule.orders else str(rule) for rule in named), "slices.and")


def _groups(result: SliceResult, kind: str, groups: Sequence[Slice]) -> Iterator[Table]:
    metric, level = result._metric, numbers.level(result.settings["level"])
    value = Message("slices.value", metric=find_metric(metric).title, level=level)
    columns = [
        Column(Message("slices.group"), [_name(result, each) for each in groups]),
        Column(Message("slices.rows"), [numbers.count(each.n) for each in groups], ">"),
        Column(value, [Value(metric, each.estimate, reference=each.rest.value) for each in groups]),
        Column(Message("slices.rest"), [Value(metric, each.rest, bare=True) for each in groups], ">"),
        Column("p", [numbers.p_value(each.p_adjusted) for each in groups], ">"),
    ]
    if groups:
        notes = [Message(f"slices.legend.{kind}"), Message("slices.legend.unseen")]
        yield Table(Message(f"slices.heading.{kind}"), columns, notes, look="forest")


def _overall(result: SliceResult) -> list[Table]:
    """If the search found nothing, the opening sentences give the value of all the rows."""
    columns = [
        Column(Message("text.metric"), [find_metric(result._metric).title]),
        Column(phrasing.value_header(result.settings["level"]), [Value(result._metric, result._overall)]),
    ]
    return [Table(Message("gate.all-rows"), columns)] * bool(result._search.features)


def _flags(result: SliceResult) -> Iterator[Topic]:
    """Each group's rules on a line that is never broken, so that they can be pasted."""
    groups = (*result.slices, *result.harder)
    blocks: list[Element] = [Code("text", [Message("slices.flags", option=Option("where", it.where)) for it in groups])]
    for name, alias in result._aliases.items():
        if any(rule.startswith(tuple(alias + sign for sign in "<>=!")) for each in groups for rule in each.where):
            blocks.append(Paragraph(Message("slices.alias", alias=alias, name=name), "dim"))
    if groups:
        yield Topic(Message("slices.heading.flags"), blocks)


def _worst(result: SliceResult) -> Iterator[Element]:
    if not result.worst:
        if result.settings.get("worst"):
            yield Paragraph(Message("slices.no-errors"))
        return
    predictions = (each.prediction for each in result.worst)
    said = [f"{each:.10g}" if isinstance(each, float) else spell(each) for each in predictions]
    columns = [
        Column(Message("slices.row"), [str(each.row) for each in result.worst]),
        Column("ID", [each.id or "" for each in result.worst]),
        Column(Message("slices.truth"), [spell(each.truth) for each in result.worst]),
        Column(phrasing.score_name(result._model, result._scale), said),
    ]
    notes = [Message("slices.worst-legend"), *phrasing.score_legend(result._model, result._scale)]
    yield Table(Message("slices.heading.worst"), columns, notes)


def _searched(result: SliceResult) -> Iterator[Message]:
    features, skipped, searched, confirming, _ = result._search
    if features and result._threshold is not None:
        yield Message("slices.threshold", threshold=result._threshold)
    if features:
        names = features if len(features) <= _MOST_NAMED else some_of(features)
        yield Message("slices.searched", features=names, searched=searched, confirming=confirming)
    for reason in dict.fromkeys(skipped.values()):
        yield Message(f"slices.skipped.{reason}", names=[name for name, own in skipped.items() if own == reason])


def _methods(result: SliceResult) -> Iterator[Message]:
    if result._threshold is not None:
        yield Message("slices.paper.threshold", threshold=result._threshold)
    yield Message("slices.paper.split", searched=result._search.n_searched, confirming=result._search.n_confirming)
    yield Message("slices.paper.test", metric=noun(result._metric), alpha=1 - result.settings["level"])
    if find_metric(result._metric).reads != "table":
        yield Message("slices.paper.departure")
