"""The slices that were found, how they were searched for, and the worst rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from fourfold.advice.phrases import estimated, noun, some_of, worded
from fourfold.advice.summary import caveat
from fourfold.analyses.slices.outcome import Slice, Slicing
from fourfold.core.options import as_list
from fourfold.data.labels import spell
from fourfold.metrics.names import find_metric
from fourfold.render import phrasing
from fourfold.render.document import Block, Cell, Document, Paragraph, Table, Value, Words
from fourfold.results import numbers
from fourfold.wording import Message, Option

_MOST_NAMED = 30


def slices_document(result: Slicing, settings: Mapping[str, Any]) -> Document:
    return Document(
        Message("slices.title", model=result.model),
        slices_summary(result, settings),
        [*_slices(result, settings), *_worst(result, settings), *_search(result)],
        result.findings,
        result.data,
        result.method.level,
        "warning" if result.slices else "bold",
        methods=list(_methods(result, settings)),
    )


def slices_summary(result: Slicing, settings: Mapping[str, Any]) -> list[Message]:
    return [*_answer(result, settings), *caveat(result.findings)]


def _own_rules(settings: Mapping[str, Any], found: Slice) -> list[str]:
    return found.where[len(as_list(settings.get("where"))) :]


def _name(settings: Mapping[str, Any], found: Slice) -> str:
    return " & ".join(_own_rules(settings, found))


def _answer(result: Slicing, settings: Mapping[str, Any]) -> Iterator[Message]:
    search, metric, level = result.search, noun(result.metric), result.method.level
    if result.slices:
        first = result.slices[0]
        yield Message("slices.summary.found", n=len(result.slices), model=result.model)
        yield Message(
            "slices.summary.first" if len(result.slices) > 1 else "slices.summary.only",
            rules=_name(settings, first),
            share=numbers.percent(first.n / result.data.n),
            metric=metric,
            value=estimated(first.estimate, level, metric=result.metric),
            rest=worded(numbers.value(first.rest), result.metric),
        )
    elif search.features:
        yield Message("slices.summary.none", metric=metric, n=len(search.features))
        yield Message(
            "slices.summary.may-miss", metric=metric, value=estimated(result.overall, level, metric=result.metric)
        )
    else:
        yield Message("slices.summary.no-features" if search.searched else "slices.summary.too-few")
    if search.sampled:
        yield Message("slices.summary.sampled", n=search.searched + search.confirming, seed=result.method.seed)


def _slices(result: Slicing, settings: Mapping[str, Any]) -> Iterator[Block]:
    if not result.slices:
        return
    title = find_metric(result.metric).title
    header: list[Words] = [
        Message("slices.slice"),
        Message("slices.rows"),
        Message("slices.value", metric=title, level=numbers.level(result.method.level)),
        Message("slices.rest"),
        "p",
    ]
    rows: list[list[Cell]] = [
        [
            _name(settings, each),
            numbers.count(each.n),
            Value(result.metric, each.estimate, reference=each.rest.value),
            Value(result.metric, each.rest, bare=True),
            numbers.p_value(each.p_adjusted),
        ]
        for each in result.slices
    ]
    rules = [rule for each in result.slices for rule in each.where]
    notes = [Message("slices.legend")]
    for name, alias in result.search.aliases.items():
        if any(rule.startswith(tuple(alias + sign for sign in "<>=!")) for rule in rules):
            notes.append(Message("slices.alias", alias=alias, name=name))
    notes.append(Message("slices.look", option=Option("where", result.slices[0].where)))
    yield Table(Message("slices.heading.found"), header, rows, "<><>>", notes, look="forest")


def _worst(result: Slicing, settings: Mapping[str, Any]) -> Iterator[Block]:
    if not result.worst:
        if settings.get("worst"):
            yield Paragraph(Message("slices.no-errors"))
        return
    named = any(each.id is not None for each in result.worst)
    score = phrasing.score_name(result.model, result.scale)
    header: list[Words] = [Message("slices.row"), *["ID"] * named, Message("slices.truth"), score]
    rows: list[list[Cell]] = [
        [
            str(each.row),
            *[each.id or ""] * named,
            spell(each.truth),
            f"{each.prediction:.10g}" if isinstance(each.prediction, float) else spell(each.prediction),
        ]
        for each in result.worst
    ]
    notes = [Message("slices.worst-legend"), *phrasing.score_legend(result.model, result.scale)]
    yield Table(Message("slices.heading.worst"), header, rows, notes=notes)


def _search(result: Slicing) -> Iterator[Block]:
    search = result.search
    if search.features and result.threshold is not None:
        yield Paragraph(Message("slices.threshold", threshold=result.threshold), "dim")
    if search.features:
        names = search.features if len(search.features) <= _MOST_NAMED else some_of(search.features)
        parts = {"searched": search.searched, "confirming": search.confirming}
        yield Paragraph(Message("slices.searched", features=list(names), **parts), "dim")
    for reason in dict.fromkeys(search.skipped.values()):
        names = [name for name, why in search.skipped.items() if why == reason]
        yield Paragraph(Message(f"slices.skipped.{reason}", names=names), "dim")


def _methods(result: Slicing, settings: Mapping[str, Any]) -> Iterator[Message]:
    search = result.search
    if search.features and result.threshold is not None:
        yield Message("slices.paper.threshold", threshold=result.threshold)
    if search.features:
        yield Message("slices.paper.split", searched=search.searched, confirming=search.confirming)
        yield Message("slices.paper.test", metric=noun(result.metric), alpha=1 - result.method.level)
        if "pred" not in settings:
            yield Message("slices.paper.departure")
