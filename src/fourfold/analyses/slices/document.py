"""The slices that were found, how they were searched for, and the worst rows."""

import functools
import math
from collections.abc import Iterator, Sequence

from fourfold.advice.phrases import estimated, noun, some_of, worded
from fourfold.advice.summary import caveat
from fourfold.analyses.slices.outcome import Slice, Slicing
from fourfold.analyses.slices.sample import FEWEST
from fourfold.core.estimate import why
from fourfold.data.labels import spell
from fourfold.metrics.names import find_metric
from fourfold.render import phrasing
from fourfold.render.document import Code, Document, Element, Paragraph, Table, TableCell, Topic, Value, Words
from fourfold.results import numbers
from fourfold.wording import Message, Option

_MOST_NAMED = 30


def slices_document(result: Slicing) -> Document:
    groups = [*_groups(result, "slice", result.slices), *_groups(result, "harder", result.harder)]
    return Document(
        Message("slices.title", model=result.model),
        [*_answer(result), *caveat(result.findings)],
        [*groups, *_flags(result), *_worst(result), *_search(result)],
        result.findings,
        result.data,
        result.method.level,
        "warning" if result.slices else "bold",
        methods=list(_methods(result)),
    )


def _answer(result: Slicing) -> Iterator[Message]:
    search, metric = result.search, noun(result.metric)
    if result.slices:
        yield Message("slices.summary.found", n=len(result.slices), model=result.model)
        yield _first_of(result, result.slices, "first" if len(result.slices) > 1 else "only")
        if result.harder:
            yield _first_of(result, result.harder, "also-harder")
    elif result.harder:
        yield _first_of(result, result.harder, "only")
        yield Message("slices.summary.just-harder", n=len(search.features))
    elif search.features and not math.isfinite(result.overall.value):
        yield Message("slices.summary.not-judged", metric=metric, reason=why(result.overall) or "")
    elif search.features:
        yield Message("slices.summary.none", metric=metric, n=len(search.features))
        value = estimated(result.overall, result.method.level, metric=result.metric)
        yield Message("slices.summary.may-miss", metric=metric, value=value)
    else:
        yield Message(f"slices.summary.{'no-features' if search.searched else 'too-few'}", n=FEWEST, metric=metric)
    if search.sampled:
        yield Message("slices.summary.sampled", n=search.searched + search.confirming, seed=result.method.seed)


def _first_of(result: Slicing, groups: Sequence[Slice], wording: str) -> Message:
    return Message(
        f"slices.summary.{wording}",
        rules=_name(result, groups[0]),
        share=numbers.percent(groups[0].n / result.data.n),
        metric=noun(result.metric),
        value=estimated(groups[0].estimate, result.method.level, metric=result.metric),
        rest=worded(numbers.value(groups[0].rest), result.metric),
    )


def _name(result: Slicing, group: Slice) -> Words:
    rules: list[Words] = [*group.where[result.given_rules :]]
    return functools.reduce(lambda first, second: Message("slices.and", first=first, second=second), rules)


def _groups(result: Slicing, kind: str, groups: Sequence[Slice]) -> Iterator[Table]:
    value = Message("slices.value", metric=find_metric(result.metric).title, level=numbers.level(result.method.level))
    header: list[Words] = [Message("slices.group"), Message("slices.rows"), value, Message("slices.rest"), "p"]
    rows: list[list[TableCell]] = [
        [
            _name(result, each),
            numbers.count(each.n),
            Value(result.metric, each.estimate, reference=each.rest.value),
            Value(result.metric, each.rest, bare=True),
            numbers.p_value(each.p_adjusted),
        ]
        for each in groups
    ]
    if rows:
        notes = [Message(f"slices.legend.{kind}"), Message("slices.legend.unseen")]
        yield Table(Message(f"slices.heading.{kind}"), header, rows, "<><>>", notes, look="forest")


def _flags(result: Slicing) -> Iterator[Topic]:
    """Each group's rules on a line that is never broken, so that they can be pasted."""
    groups = (*result.slices, *result.harder)
    blocks: list[Element] = [Code("text", [Message("slices.flags", option=Option("where", it.where)) for it in groups])]
    for name, alias in result.search.aliases.items():
        if any(rule.startswith(tuple(alias + sign for sign in "<>=!")) for each in groups for rule in each.where):
            blocks.append(Paragraph(Message("slices.alias", alias=alias, name=name), "dim"))
    if groups:
        yield Topic(Message("slices.heading.flags"), blocks)


def _worst(result: Slicing) -> Iterator[Element]:
    if not result.worst:
        if result.worst is not None:
            yield Paragraph(Message("slices.no-errors"))
        return
    named = any(each.id is not None for each in result.worst)
    score = phrasing.score_name(result.model, result.scale)
    header: list[Words] = [Message("slices.row"), *["ID"] * named, Message("slices.truth"), score]
    rows: list[list[TableCell]] = [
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


def _search(result: Slicing) -> Iterator[Element]:
    search = result.search
    if search.features and result.threshold is not None:
        yield Paragraph(Message("slices.threshold", threshold=result.threshold), "dim")
    if search.features:
        names = search.features if len(search.features) <= _MOST_NAMED else some_of(search.features)
        parts = {"searched": search.searched, "confirming": search.confirming}
        yield Paragraph(Message("slices.searched", features=list(names), **parts), "dim")
    for reason in dict.fromkeys(search.skipped.values()):
        names = [name for name, own in search.skipped.items() if own == reason]
        yield Paragraph(Message(f"slices.skipped.{reason}", names=names), "dim")


def _methods(result: Slicing) -> Iterator[Message]:
    search = result.search
    if search.features and result.threshold is not None:
        yield Message("slices.paper.threshold", threshold=result.threshold)
    if search.features:
        yield Message("slices.paper.split", searched=search.searched, confirming=search.confirming)
        yield Message("slices.paper.test", metric=noun(result.metric), alpha=1 - result.method.level)
        if find_metric(result.metric).reads != "table":
            yield Message("slices.paper.departure")
