"""The document of a report or of a comparison: the answer, its numbers, and then the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from fourfold.advice.guide import best_first
from fourfold.advice.naming import Naming
from fourfold.advice.phrases import cited
from fourfold.analyses.methods import series
from fourfold.analyses.report import metric_tables, segment_tables
from fourfold.analyses.report.zones import zone_methods, zone_tables
from fourfold.data.labels import LABEL
from fourfold.metrics.names import find_metric
from fourfold.render import charts
from fourfold.render.document import Document, Element, Explorer, Items, Paragraph, Section, Styled, Topic, Words, fold
from fourfold.results.report import Advice, Model, Report
from fourfold.wording import Message

_MOST_NAMED = 4
_MOST_IN_ONE_FIGURE = 6
_MOST_WITH_OWN_FIGURES = 10
_MOST_THRESHOLDS = 6
_MOST_COLUMNS_EXPLORED = 20
_KEY_FIGURES = ("reliability", "roc-log")
"""Those beside the curves on which the slider moves a point."""


def report_document(report: Report, full: bool, comparing: bool = False) -> Document:
    """A comparison leads with the differences, and gives the models' own values in less detail than a report."""
    models, names = best_first(report), metric_tables.key_names(report)
    values = list(metric_tables.key_metrics(report, names, full))
    differences, other_differences = metric_tables.differences(report, names, full)
    curves, figures = _figures(report, models)
    # The opening sentences of a comparison seldom give counts.
    counted = not comparing or "tp" in dict(cited(report.verdict))
    matrices = list(metric_tables.matrices(report)) if counted else []
    if not (full or curves):  # A notebook's row of figures would be empty.
        figures += [chart for model in models for chart in charts.possible(report, ["confusion"], model.name)]
    has_more = full or not set(names).issuperset(report.metric_names)  # A page also gives each metric's meaning.
    explorer = (
        _explorer_of_labels(report) if report.data.labels else Explorer(report.data, models, matrices, report.segments)
    )
    explored = [model for model in explorer.models if model.sweep is not None or model.confusion is not None]
    sliders = [explorer._replace(models=explored), *curves] if explored else []
    sections = _sections(
        **{"threshold" if explorer.blocks else "curves": sliders},
        metrics=[
            *metric_tables.nearest_thresholds(report),
            *([advice_topic(report.advice)._replace(folded=True)] if report.advice else []),
            *fold(Message("page.every-metric-at-all"), metric_tables.every_metric(report, models) if has_more else ()),
            *fold(Message("designs.folds.each"), metric_tables.fold_table(report)),
        ],
        comparisons=fold(Message("page.other-differences"), other_differences),
        segments=list(segment_tables.segment_blocks(report, names, full, comparing)),
        figures=figures,
    )
    if comparing:  # Where the models differ is part of the answer.
        sections.sort(key=lambda section: section.heading != Message("page.heading.segments"))
    lead: list[Element] = [*differences, *values] if comparing else [*values, *differences, *zone_tables(report)]
    lead += () if comparing else segment_tables.label_blocks(report, names, full)
    title, methods = _title(report, comparing), list(report_methods(report))
    is_brief = len(models) == 1 and not report.segments
    return Document(title, report.verdict, [*lead, *sections], methods, one_screen=is_brief)


def _explorer_of_labels(report: Report) -> Explorer:
    """Means over labels have no 2×2 table, so the columns of the weakest labels stand in as the models."""
    columns = report.columns[:_MOST_COLUMNS_EXPLORED]

    def models_at(by: str, at: int) -> Iterator[Model]:
        for place, (label, column) in enumerate(columns):
            if own := report.segments[f"{LABEL}+{by}"].get(f"{label}+{report.segments[by].names[at]}"):
                yield replace(own.models[place % len(report.models)], name=column.name)

    crossed = [by for by in report.segments if f"{LABEL}+{by}" in report.segments]
    segments = {by: replace(report.segments[by], models_at=partial(models_at, by)) for by in crossed}
    return Explorer(report.data, [column for _, column in columns], [], segments)


def _title(report: Report, comparing: bool) -> Message:
    if comparing:
        return Message("page.title.comparison", baseline=report.comparisons[0].baseline)
    if report.data.truth is None:
        return Message("page.title.table")
    if len(report.models) > _MOST_NAMED:
        return Message("page.title.many", count=len(report.models))
    return Message("page.title.models", models=[model.name for model in report.models])


def _sections(**contents: Sequence[Element]) -> list[Section]:
    return [Section(Message(f"page.heading.{name}"), blocks) for name, blocks in contents.items() if blocks]


def advice_topic(advice: Advice, *more: Element) -> Topic:
    items: list[tuple[Words | Styled, Words]] = [("-", reason) for reason in advice.reasons]
    items += [(Styled("!", "warning"), caution) for caution in advice.cautions]
    items.append(("+", Message("text.companions", metrics=[find_metric(it).title for it in advice.companions])))
    heading = Message("text.advice", want=Message(f"guide.{advice.goal}.want"), metric=find_metric(advice.metric).title)
    return Topic(heading, [Items(items), *more])


def _figures(report: Report, models: Sequence[Model]) -> tuple[list[Element], list[Element]]:
    """The curves on which the slider moves a point, and the other figures."""
    drawn = sorted(models, key=lambda model: model.sweep is None)[:_MOST_IN_ONE_FIGURE]
    together = {chart.kind: chart for chart in charts.together(replace(report, models=tuple(drawn)))}
    curves: list[Element] = [together.pop(kind) for kind in charts.PLANES if kind in together]
    if curves and report.data.folds:
        curves.append(Paragraph(Message("designs.folds.pooled"), "dim", of_figures=True))
    if curves and len(drawn) < len(models):
        left_out = Message("page.left-out.figures", shown=len(drawn), total=len(models))
        curves.append(Paragraph(left_out, "dim", of_figures=True))
    others: list[Element] = [together.pop(kind) for kind in _KEY_FIGURES if kind in together]
    others += fold(Message("page.more-figures"), together.values())
    for name in [model.name for model in models if model.sweep is not None][:_MOST_WITH_OWN_FIGURES]:
        own = charts.possible(report, ("scores", "thresholds", "log-loss"), name)
        others += fold(Message("page.figures-of", model=name), own)
    return curves, others


def thresholds(report: Report) -> Iterator[Message]:
    """Each threshold, and whether it was given or is the default. A report never chooses one."""
    alike: dict[tuple[str, str, bool], list[str]] = {}
    for model in [one for _, one in report.columns] or report.models:
        if model.threshold is not None and model.confusion is not None:
            wording: str = "lower" if model.scale.lower else model.kind
            wording = "limit" if model.scale.flags_only_limit(model.threshold) else wording
            rule = wording, model.scale.text(model.threshold), model.default_threshold
            alike.setdefault(rule, []).append(model.name)
    if len(alike) > _MOST_THRESHOLDS:
        yield Message("paper.threshold.each")
        return
    for (kind, threshold, by_default), names in alike.items():
        origin = Message("paper.threshold.default" if by_default else "paper.threshold.given")
        yield Message(f"paper.threshold.{kind}", models=series(names), threshold=threshold, origin=origin)


def report_methods(report: Report) -> Iterator[Message]:
    if report.data.labels:
        yield Message("labels.paper", n=len(report.data.labels))
    yield from thresholds(report)
    yield from zone_methods(report)
    tested = [each for each in report.comparisons if each.p_value is not None]
    if any(model.points for model in report.models):
        yield Message("points.paper")
    if report.comparisons:
        yield Message("paper.paired", baseline=report.comparisons[0].baseline)
    if len({each.model for each in tested}) > 1:
        yield Message("paper.holm")
    if tested:
        yield Message("paper.significance", alpha=1 - report.method.level)
    if columns := [it.column for by in report.segments if (it := Naming(report.data, by)).without_labels == by]:
        yield Message("paper.segments", columns=series(columns))
    if any(gap.p_value is not None for gap in report.gaps):
        yield Message("gaps.paper")
    if report.segments and tested:
        yield Message("paper.holm-segments")
