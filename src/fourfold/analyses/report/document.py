"""The documents of a report and of a comparison: the answer first, then the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fourfold.advice.guide import best_first
from fourfold.analyses.methods import series
from fourfold.analyses.report import metric_tables, segment_tables
from fourfold.metrics.names import find_metric
from fourfold.render import charts
from fourfold.render.document import Document, Element, Explorer, Items, Paragraph, Section, Styled, Topic, Words
from fourfold.results.report import Advice, Model, Report
from fourfold.wording import Message

_MOST_NAMED = 4
_MOST_IN_ONE_FIGURE = 6
_MOST_WITH_OWN_FIGURES = 10
_UNFOLDED_MODELS, _UNFOLDED_TABLES = 2, 2
_MOST_THRESHOLDS = 6


def report_document(report: Report, full: bool) -> Document:
    names = [model.name for model in report.models]
    if report.data.truth is None:
        title = Message("page.title.table")
    elif len(names) <= _MOST_NAMED:
        title = Message("page.title.models", models=names)
    else:
        title = Message("page.title.many", count=len(names))
    blocks = list(_in_full(report)) if full else _sections(metrics=list(_in_brief(report)))
    return Document(title, report.verdict, blocks, list(_methods(report)))


def comparison_document(report: Report, full: bool) -> Document:
    differences = metric_tables.differences(report, report.comparisons, full)
    blocks = _sections(
        comparisons=[*differences, *metric_tables.fold_table(report, full)],
        segments=[*segment_tables.segment_differences(report, full), *segment_tables.segment_legend(report, not full)],
    )
    title = Message("page.title.comparison", baseline=report.comparisons[0].baseline)
    return Document(title, report.verdict, blocks, list(_methods(report)))


def _sections(**contents: Sequence[Element]) -> list[Section]:
    return [Section(Message(f"page.heading.{name}"), blocks) for name, blocks in contents.items() if blocks]


def advice_topic(advice: Advice, *more: Element) -> Topic:
    items: list[tuple[Words | Styled, Words]] = [("-", reason) for reason in advice.reasons]
    items += [(Styled("!", "warning"), caution) for caution in advice.cautions]
    items.append(("+", Message("text.companions", metrics=[find_metric(it).title for it in advice.companions])))
    heading = Message("text.advice", want=Message(f"guide.{advice.goal}.want"), metric=find_metric(advice.metric).title)
    return Topic(heading, [Items(items), *more])


def _in_brief(report: Report) -> Iterator[Element]:
    yield from metric_tables.matrices(report)
    yield metric_tables.key_metrics(report)
    if report.advice:
        yield advice_topic(report.advice)
    yield from metric_tables.differences(report, metric_tables.leading_differences(report), full=False)
    yield from metric_tables.other_metrics(report)
    yield from metric_tables.nearest_thresholds(report)
    yield from metric_tables.fold_table(report, full=False)
    yield from segment_tables.segment_metrics(report)
    yield from segment_tables.setbacks(report)
    yield from segment_tables.segment_legend(report, points_to_more=True)
    yield from segment_tables.gap_tables(report)


def _in_full(report: Report) -> Iterator[Element]:
    models = best_first(report)
    curves, figures = _figures(report, models)
    yield metric_tables.overview(report, models)
    if report.advice:
        yield advice_topic(report.advice)
    explored = [model for model in models if model.sweep is not None or model.confusion is not None]
    leading = metric_tables.leading_differences(report)
    comparisons: list[Element] = [*metric_tables.differences(report, leading, full=True)]
    if len(leading) < len(report.comparisons):
        every = metric_tables.differences(report, report.comparisons, full=True)
        comparisons.append(Topic(Message("page.every-difference"), every, folded=True))
    metrics: list[Element] = list(metric_tables.every_metric(report, models))
    if others := metrics[_UNFOLDED_TABLES:]:
        metrics[_UNFOLDED_TABLES:] = [Topic(Message("page.other-models"), others, folded=True)]
    if report.data.folds and any(model.sweep is not None for model in models):
        curves.insert(0, Paragraph(Message("designs.folds.pooled"), "dim"))
    yield from _sections(
        threshold=[Explorer(report.data, explored, list(metric_tables.matrices(report)), report.segments), *curves]
        if explored
        else [],
        metrics=[*metrics, *metric_tables.nearest_thresholds(report), *metric_tables.fold_table(report, full=True)],
        comparisons=comparisons,
        segments=[
            *segment_tables.segment_differences(report, full=True),
            *segment_tables.segment_forests(report, models),
            *segment_tables.segment_legend(report, points_to_more=False),
            *segment_tables.gap_tables(report),
        ],
        figures=figures,
    )


def _figures(report: Report, models: Sequence[Model]) -> tuple[list[Element], list[Element]]:
    """The curves on which the slider moves a point, and the other figures."""
    drawn = sorted(models, key=lambda model: model.sweep is None)[:_MOST_IN_ONE_FIGURE]
    together = list(charts.together(replace(report, models=tuple(drawn))))
    curves: list[Element] = [chart for chart in together if chart.kind in charts.PLANES]
    if curves and len(drawn) < len(models):
        curves.append(Paragraph(Message("page.left-out.figures", shown=len(drawn), total=len(models)), "dim"))
    others: list[Element] = [chart for chart in together if chart.kind not in charts.PLANES]
    singly = [model.name for model in models if model.sweep is not None][:_MOST_WITH_OWN_FIGURES]
    for place, name in enumerate(singly):
        own = list(charts.possible(report, ("scores", "thresholds", "log-loss"), name))
        folded = place and len(singly) > _UNFOLDED_MODELS
        others += [Topic(Message("page.figures-of", model=name), own, folded=True)] if folded else own
    return curves, others


def _thresholds(report: Report) -> Iterator[Message]:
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


def _methods(report: Report) -> Iterator[Message]:
    if report.data.labels:
        yield Message("labels.paper", n=len(report.data.labels))
    yield from _thresholds(report)
    tested = [each for each in report.comparisons if each.p_value is not None]
    if any(model.points for model in report.models):
        yield Message("points.paper")
    if report.comparisons:
        yield Message("paper.paired", baseline=report.comparisons[0].baseline)
    if len({each.model for each in tested}) > 1:
        yield Message("paper.holm")
    if tested:
        yield Message("paper.significance", alpha=1 - report.method.level)
    if report.segments:
        yield Message("paper.segments", columns=list(report.segments))
    if any(gap.p_value is not None for gap in report.gaps):
        yield Message("gaps.paper")
    if report.segments and tested:
        yield Message("paper.holm-segments")
