"""Advice on a goal, the whole guide, and the explanation of a metric, as documents."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import other_names, title
from fourfold.render.document import Document, Element, Items, Paragraph, Styled, Table, TableCell, Topic, Words
from fourfold.render.phrasing import class_names
from fourfold.results import numbers
from fourfold.results.report import Advice
from fourfold.wording import LANGUAGES, Locale, Message, Option, entry


def advice_topic(advice: Advice, *more: Element) -> Topic:
    items: list[tuple[Words | Styled, Words]] = [("-", reason) for reason in advice.reasons]
    items += [(Styled("!", "warning"), caution) for caution in advice.cautions]
    items.append(("+", Message("text.companions", metrics=list(map(title, advice.companions)))))
    heading = Message("text.advice", want=Message(f"guide.{advice.goal}.want"), metric=title(advice.metric))
    return Topic(heading, [Items(items), *more])


def guide_document(guide: Sequence[Advice]) -> Document:
    """The advice for one goal, or for each."""
    blocks: list[Element] = [Paragraph(Message("text.guide"))] if len(guide) > 1 else []
    for advice in guide:
        how = Paragraph(Message("text.lead-with", option=Option("goal", advice.goal)), "dim")
        blocks.append(advice_topic(advice, how))
    return Document("", blocks=blocks)


def catalogue_document() -> Document:
    """The metrics that can be explained."""
    size = max(map(len, CATALOGUE)) + 1
    families = [
        Topic(Message(f"text.families.{family}"), [Items([(each.name.ljust(size), each.title) for each in metrics])])
        for family, metrics in groupby(CATALOGUE.values(), key=lambda metric: metric.family)
    ]
    return Document("", blocks=families)


def explanation_document(meanings: Sequence[Metric], lang: str) -> Document:
    """One metric, or each meaning of an ambiguous name. The names in the reader's language come first."""
    summary = [Message("text.ambiguous", metrics=[each.title for each in meanings])] if len(meanings) > 1 else []
    return Document("", summary, [block for each in meanings for block in _explained(each, lang)], tone="warning")


def source_of(metric: Metric) -> str | None:
    """The paper that defines it, if there is one."""
    source: str | None = entry(f"metrics.{metric.stem}").get("source")
    return source


def _explained(metric: Metric, reader: str) -> Iterator[Element]:
    def topic(heading: Message, *paragraphs: Words) -> Topic:
        return Topic(heading, [Paragraph(words) for words in paragraphs])

    low, high = (numbers.number(end) if math.isinf(end) else f"{end:g}" for end in (metric.low, metric.high))
    yield topic(Message("text.explained", title=metric.title, name=metric.name), metric.about("meaning"))
    yield topic(
        Message("text.formula"), metric.about("formula"), Message(f"text.range.{metric.better}", low=low, high=high)
    )
    if metric.numerator:
        yield _cells(metric)
    yield topic(Message("text.pitfalls"), metric.about("pitfalls"))
    lines = []
    for lang in sorted(LANGUAGES, key=lambda lang: lang != reader):
        own = [] if lang == reader else [metric.title.text(Locale(lang))]
        if names := [*own, *other_names(metric.name, lang)]:
            lines.append(Message("text.names", names=list(dict.fromkeys(names))))
    yield topic(Message("text.other-names"), *lines)
    if source := source_of(metric):
        yield topic(Message("text.source"), source)


def _cells(metric: Metric) -> Table:
    """Brackets carry the marking, so that it survives without colour."""

    def marked(cell: str) -> TableCell:
        text = f"({cell.upper()})" if cell in metric.denominator else f" {cell.upper()} "
        if cell in metric.numerator:
            return Styled(f"[{text}]", "good")
        return Styled(f" {text}", "bold" if cell in metric.denominator else "dim")

    positive, negative = class_names(None)
    header: list[Words] = ["", *(Message("text.predicted", label=label) for label in (positive, negative))]
    rows = [
        [Message("text.actual", label=positive), marked("tp"), marked("fn")],
        [Message("text.actual", label=negative), marked("fp"), marked("tn")],
    ]
    return Table(Message("text.cells"), header, rows, notes=[Message("text.cells-legend")])
