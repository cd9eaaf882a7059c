"""A report's tables by segment.

Segments stay in their own order, since a ranking would mostly be one of noise. Only where there are so many that most
are folded away do those of most concern come first.
"""

from collections.abc import Callable, Iterator, Sequence

from fourfold.advice.headline import best_first, first_few
from fourfold.advice.phrases import segment_name
from fourfold.advice.sizes import classes_needed, is_small
from fourfold.analyses.report.metric_tables import (
    MOST_UNFOLDED,
    SIDE_BY_SIDE_IN_FULL,
    UNFOLDED,
    batches,
    difference_table,
    few_errors_note,
    label_of,
    leading,
    level,
    pair_of,
    value_of,
)
from fourfold.metrics.names import find_metric
from fourfold.render import forest, phrasing
from fourfold.render.document import Element, Figure, Items, Styled, Table, TableCell, Topic, Words
from fourfold.results import numbers
from fourfold.results.report import Difference, Model, Report, Segment
from fourfold.wording import Message

_MOST_FOR_ONE, _MOST_FOR_SEVERAL = 4, 2
"""How many metrics are shown by segment, unless the user chose them."""
_MOST_FOLDED_CELLS = 30_000
_MOST_TABLES = 5


def _by_segment(report: Report) -> list[str]:
    """The metrics to show for each segment."""
    names = leading(report)
    if len(names) == len(report.metric_names):
        return names
    return first_few(names, _MOST_FOR_ONE if len(report.models) == 1 else _MOST_FOR_SEVERAL)


def _marked_name(name: str, segment: Segment, needed: set[str]) -> TableCell:
    words = segment_name(name)
    return Styled(Message("text.flagged", segment=words), "warning") if is_small(segment.data, needed) else words


def _size(segment: Segment) -> str:
    data = segment.data
    return f"{numbers.count(data.positives if data.labelled is None else data.labelled)}/{numbers.count(data.n)}"


def _size_header(report: Report) -> Message:
    return Message("text.segment-size" if report.data.labelled is None else "designs.partial.segment-size")


def _unfolded(segments: Sequence[Segment], concern: Callable[[int], float]) -> list[int] | None:
    """Of many segments, those to show at once: the ones of most concern, and then the largest."""
    if len(segments) <= MOST_UNFOLDED:
        return None
    return sorted(range(len(segments)), key=lambda at: (-concern(at), -segments[at].data.n))[:UNFOLDED]


def _shortfall(report: Report, segment: Segment, metric: str) -> float:
    """How far the segment's whole interval lies on the bad side of the value for all rows, in the worst model."""
    gaps = [0.0]
    for whole, own in zip(report.models, segment.models, strict=True):
        estimate = own.metrics.get(metric)
        if estimate and estimate.low is not None and estimate.high is not None:
            overall = whole.metrics[metric].value
            gaps.append(estimate.low - overall if find_metric(metric).better == "lower" else overall - estimate.high)
    return max(gaps)


def _segment_table(report: Report, title: Message, by: str, columns: Sequence[tuple[Words, int, str]]) -> Table:
    """Each column is a header, the number of a model, and a metric."""
    segments, needed = list(report.segments[by].values()), classes_needed(metric for *_, metric in columns)
    rows = [
        [
            _marked_name(name, each, needed),
            _size(each),
            *(value_of(each.models[model], metric) for _, model, metric in columns),
        ]
        for name, each in report.segments[by].items()
    ]
    header = [by, _size_header(report), *(words for words, _, _ in columns)]
    unfolded = _unfolded(segments, lambda at: _shortfall(report, segments[at], columns[0][2]))
    return Table(title, header, rows, "<>", unfolded=unfolded)


def segment_metrics(report: Report) -> Iterator[Table]:
    for by in report.segments:
        yield from _key_metrics_by(report, by, _by_segment(report), report.models)


def _key_metrics_by(report: Report, by: str, names: Sequence[str], models: Sequence[Model]) -> Iterator[Table]:
    """One model's metrics stand side by side. Several models do, in a table for each metric."""
    order = [model.name for model in report.models]
    if len(order) == 1 and names:
        columns: list[tuple[Words, int, str]] = [(label_of(report, name), 0, name) for name in names]
        yield _segment_table(report, Message("text.by", column=by), by, columns)
    for name in names if len(order) > 1 else ():
        if columns := [(model.name, order.index(model.name), name) for model in models if name in model.metrics]:
            yield _segment_table(
                report, Message("text.metric-by", column=by, metric=label_of(report, name)), by, columns
            )


def segment_forests(report: Report, models: Sequence[Model]) -> Iterator[Element]:
    """For each `by`, a forest plot of the leading metric, and then the other metrics."""
    metric, order = forest.leading_metric(report), [model.name for model in report.models]
    drawn = [order.index(model.name) for model in models if metric in model.metrics][:SIDE_BY_SIDE_IN_FULL]
    cells = sum(map(len, report.segments.values())) * sum(len(model.metrics) for model in models)
    for by in report.segments:
        if forest.period_numbers(report, by):
            from fourfold.render.figures.charts import trends  # Only full documents need Matplotlib.

            yield from map(Figure, trends(report, by, [order[number] for number in drawn]))
        yield _forest(report, by, metric, drawn)
        others = [name for name in _by_segment(report) if name != metric][:SIDE_BY_SIDE_IN_FULL]
        yield from _key_metrics_by(report, by, others, models[:SIDE_BY_SIDE_IN_FULL])
        for model in models if cells <= _MOST_FOLDED_CELLS else ():
            columns = [(label_of(report, name), order.index(model.name), name) for name in model.metrics]
            parts = batches(SIDE_BY_SIDE_IN_FULL, len(columns))
            found = [_segment_table(report, Message("text.by", column=by), by, columns[part]) for part in parts]
            yield Topic(Message("page.every-metric", model=model.name, column=by), found, folded=True)


def _forest(report: Report, by: str, metric: str, drawn: Sequence[int]) -> Table:
    named, needed = len(report.models) > 1, classes_needed([metric])
    segments = list(report.segments[by].values())
    parts: list[tuple[TableCell, Segment]] = [
        (Styled(Message("gate.all-rows"), "bold"), Segment(report.data, report.models))
    ]
    parts += [(_marked_name(name, segment, needed), segment) for name, segment in report.segments[by].items()]
    rows = []
    for name, segment in parts:
        for number in drawn:
            model, overall = segment.models[number], report.models[number].metrics[metric].value
            start = [name, _size(segment)] if number == drawn[0] else ["", ""]
            rows.append([*start, *[model.name] * named, value_of(model, metric, reference=overall)])
    header: list[Words] = [
        by,
        _size_header(report),
        *[Message("text.model")] * named,
        phrasing.value_header(level(report)),
    ]
    notes, unfolded = [], _unfolded(segments, lambda at: _shortfall(report, segments[at], metric))
    if unfolded:
        notes.append(Message("page.weak-first"))
        unfolded = [(at + 1) * len(drawn) + line for at in (-1, *unfolded) for line in range(len(drawn))]
    if sum(metric in model.metrics for model in report.models) > len(drawn):
        notes.append(Message("page.left-out.models", shown=len(drawn)))
    title = Message("text.metric-by", column=by, metric=label_of(report, metric))
    return Table(title, header, rows, "<>", notes, "forest", unfolded)


def segment_differences(report: Report, full: bool) -> Iterator[Element]:
    """The comparisons within each segment, of the best model and the leading metric first.

    Of many such tables, a page shows the first and those in which a segment got clearly worse, and folds the others.
    """
    for by, segments in report.segments.items():
        groups: dict[tuple[str, str], list[tuple[str, Difference]]] = {
            (model.name, metric): [] for model in best_first(report) for metric in _by_segment(report)
        }
        for name, segment in segments.items():
            for each in segment.comparisons:
                groups.get((each.model, each.metric), []).append((name, each))
        found, folded = [lines for lines in groups.values() if lines], list[Element]()
        for number, lines in enumerate(found):
            table = _segment_difference_table(report, by, lines)
            if full and number and len(found) > _MOST_TABLES and all(each.verdict != "worse" for _, each in lines):
                folded.append(table)
            else:
                yield table
        if folded:
            yield Topic(Message("page.quiet-differences", column=by), folded, folded=True)


def setbacks(report: Report) -> Iterator[Table]:
    """For each `by`, the comparisons in the leading metric where a model is clearly worse than the baseline."""
    for by, segments in report.segments.items():
        worse: dict[str, list[tuple[str, Difference]]] = {}
        for name, segment in segments.items():
            for each in segment.comparisons:
                if each.verdict == "worse" and each.metric in leading(report)[:1]:
                    worse.setdefault(each.model, []).append((name, each))
        for lines in worse.values():
            table = _segment_difference_table(report, by, lines)
            yield table._replace(notes=[Message("text.only-worse"), *table.notes])


def _segment_difference_table(report: Report, by: str, lines: Sequence[tuple[str, Difference]]) -> Table:
    first, segments = lines[0][1], [report.segments[by][name] for name, _ in lines]
    metric = Message("text.metric-by", column=by, metric=label_of(report, first.metric))
    needed = classes_needed([first.metric])
    named = [(_marked_name(name, report.segments[by][name], needed), each) for name, each in lines]
    table = difference_table(report, Message("text.on", pair=pair_of(first), metric=metric), by, named)
    unfolded = _unfolded(segments, lambda at: {"worse": 2, "better": 1}.get(lines[at][1].verdict, 0))
    notes = [Message("text.holm-segments")] if level(report) else []
    notes += few_errors_note(report, (each for _, each in lines))
    if unfolded and level(report):  # The rows that show are the extreme ones, so a tally keeps them in proportion.
        verdicts = [each.verdict for _, each in lines]
        tally = {"worse": verdicts.count("worse"), "better": verdicts.count("better")}
        notes.insert(0, Message("text.tally", total=len(lines), **tally))
    return table._replace(look="forest", unfolded=unfolded, notes=notes)


def segment_legend(report: Report, points_to_more: bool) -> Iterator[Element]:
    items: list[tuple[Words | Styled, Words]] = []
    needed = classes_needed(_by_segment(report) if points_to_more else report.metric_names)
    if any(is_small(segment.data, needed) for segments in report.segments.values() for segment in segments.values()):
        items.append((Styled("!", "warning"), Message("text.small-segment")))
    if points_to_more and report.segments and len(_by_segment(report)) < len(report.metric_names):
        items.append(("-", Message("text.more-by-segment")))
    if items:
        yield Items(items)
