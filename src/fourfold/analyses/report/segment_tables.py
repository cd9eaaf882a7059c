"""A report's tables by segment, and those of the gaps between segments.

Segments stay in their own order, since a ranking would mostly be one of noise. Only where there are so many that most
are folded away do those of most concern come first.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from fourfold.advice.guide import best_first
from fourfold.advice.phrases import noun, segment_name
from fourfold.advice.sizes import classes_needed, is_small
from fourfold.advice.summary import rests_on_few_errors
from fourfold.analyses.report.metric_tables import (
    SIDE_BY_SIDE_IN_FULL,
    difference_table,
    label_of,
    level,
    side_by_side,
    unfolded_rows,
    value_of,
)
from fourfold.metrics.names import find_metric
from fourfold.render import charts, phrasing
from fourfold.render.document import Element, Items, Styled, Table, TableCell, Topic, Value, Words
from fourfold.results import numbers
from fourfold.results.report import Data, Differences, Gap, Model, Report, Segment
from fourfold.wording import Message

_MOST_FOR_ONE, _MOST_FOR_SEVERAL = 4, 2
"""How many metrics are shown by segment, unless the user chose them."""
_MOST_FOLDED_CELLS = 30_000
_MOST_TABLES = 5


def _by_segment(report: Report) -> Sequence[str]:
    """The metrics to show for each segment. Recall brings specificity along, as alone it favours flagging more."""
    if len(report.headline) == len(report.metric_names):
        return report.headline
    first = report.headline[: _MOST_FOR_ONE if len(report.models) == 1 else _MOST_FOR_SEVERAL]
    return [name for name in report.headline if name in first or (name == "specificity" and "recall" in first)]


def _label(name: str, data: Data, needed: set[str]) -> TableCell:
    words = segment_name(name)
    return Styled(Message("text.flagged", segment=words), "warning") if is_small(data, needed) else words


def _size(data: Data) -> str:
    return f"{numbers.count(data.positives if data.labelled is None else data.labelled)}/{numbers.count(data.n)}"


def _size_header(report: Report) -> Message:
    return Message("text.segment-size" if report.data.labelled is None else "designs.partial.segment-size")


def _weakest(report: Report, by: str, metric: str) -> list[int] | None:
    """Of many segments, those whose whole interval lies furthest on the bad side of all the rows, then the largest."""
    segments, lead = report.segments[by], np.zeros(len(report.segments[by]))
    for model in (model for model in report.models if metric in model.metrics):
        own, overall = segments.estimates[model.name][metric], model.metrics[metric].value
        with np.errstate(invalid="ignore"):
            lead = np.fmin(lead, overall - own.low if find_metric(metric).better == "lower" else own.high - overall)
    return unfolded_rows([(each, -data.n) for each, data in zip(lead, segments.data, strict=True)])


def _segment_table(report: Report, title: Message, by: str, columns: Sequence[tuple[Words, str, str]]) -> Table:
    """Each column is a header, the name of a model, and a metric."""
    rows, needed = [], classes_needed(metric for *_, metric in columns)
    for name, segment in report.segments[by].items():
        values = [value_of(segment.model(model), metric) for _, model, metric in columns]
        rows.append([_label(name, segment.data, needed), _size(segment.data), *values])
    header = [by, _size_header(report), *(words for words, _, _ in columns)]
    return Table(title, header, rows, "<>", unfolded=_weakest(report, by, columns[0][2]))


def _table_of_model(report: Report, by: str, model: Model, metrics: Sequence[str]) -> Table:
    columns = [(label_of(report, name), model.name, name) for name in metrics]
    return _segment_table(report, Message("text.by", column=by), by, columns)


def _metric_by(report: Report, metric: str, by: str) -> Message:
    return Message("text.metric-by", column=by, metric=label_of(report, metric))


def segment_metrics(report: Report) -> Iterator[Table]:
    for by in report.segments:
        yield from _key_metrics_by(report, by, _by_segment(report), report.models)


def _key_metrics_by(report: Report, by: str, names: Sequence[str], models: Sequence[Model]) -> Iterator[Table]:
    """One model's metrics stand side by side. Several models do, in a table for each metric."""
    if len(report.models) > 1:
        for name in names:
            if columns := [(model.name, model.name, name) for model in models if name in model.metrics]:
                yield _segment_table(report, _metric_by(report, name, by), by, columns)
    elif names:
        yield _table_of_model(report, by, models[0], names)


def segment_forests(report: Report, models: Sequence[Model]) -> Iterator[Element]:
    """For each `by`, a forest plot of the leading metric, and then the other metrics."""
    metric = charts.leading_metric(report)
    drawn = [model for model in models if metric in model.metrics][:SIDE_BY_SIDE_IN_FULL]
    cells = sum(map(len, report.segments.values())) * sum(len(model.metrics) for model in models)
    for by in report.segments:
        yield from charts.trends(report, by, [model.name for model in drawn])
        yield _forest(report, by, metric, drawn)
        others = [name for name in _by_segment(report) if name != metric][:SIDE_BY_SIDE_IN_FULL]
        yield from _key_metrics_by(report, by, others, models[:SIDE_BY_SIDE_IN_FULL])
        for model in models if cells <= _MOST_FOLDED_CELLS else ():
            found = [_table_of_model(report, by, model, part) for part in side_by_side(list(model.metrics))]
            yield Topic(Message("page.every-metric", model=model.name, column=by), found, folded=True)


def _forest(report: Report, by: str, metric: str, drawn: Sequence[Model]) -> Table:
    named, needed = len(report.models) > 1, classes_needed([metric])
    parts = [(_label(name, segment.data, needed), segment) for name, segment in report.segments[by].items()]
    parts.insert(0, (Styled(Message("gate.all-rows"), "bold"), Segment(report.data, report.models)))
    rows = []
    for name, segment in parts:
        for model in drawn:
            value = value_of(segment.model(model.name), metric, reference=model.metrics[metric].value)
            start = [name, _size(segment.data)] if model is drawn[0] else ["", ""]
            rows.append([*start, *[model.name] * named, value])
    values = phrasing.value_header(level(report))
    header: list[Words] = [by, _size_header(report), *[Message("text.model")] * named, values]
    notes, unfolded = [], _weakest(report, by, metric)
    if unfolded:
        notes.append(Message("page.weak-first"))
        unfolded = [(at + 1) * len(drawn) + line for at in (-1, *unfolded) for line in range(len(drawn))]
    if sum(metric in model.metrics for model in report.models) > len(drawn):
        notes.append(Message("page.left-out.models", shown=len(drawn)))
    return Table(_metric_by(report, metric, by), header, rows, "<>", notes, "forest", unfolded)


def segment_differences(report: Report, full: bool) -> Iterator[Element]:
    """The comparisons within each segment, of the best model and the leading metric first.

    Of many such tables, a page shows the first and those in which a segment got clearly worse, and folds the others.
    """
    for by, segments in report.segments.items():
        columns = {(each.model, each.metric): each for each in segments.comparisons}
        wanted = product((model.name for model in best_first(report)), _by_segment(report))
        found, folded = [columns[key] for key in wanted if key in columns], list[Element]()
        for number, each in enumerate(found):
            table = _segment_difference_table(report, by, each, range(len(segments)))
            if full and number and len(found) > _MOST_TABLES and "worse" not in each.verdicts:
                folded.append(table)
            else:
                yield table
        if folded:
            yield Topic(Message("page.quiet-differences", column=by), folded, folded=True)


def setbacks(report: Report) -> Iterator[Table]:
    """For each `by`, the comparisons in the leading metric where a model is clearly worse than the baseline."""
    for by, segments in report.segments.items():
        for each in segments.comparisons:
            if each.metric == report.headline[0] and (worse := (each.verdicts == "worse").nonzero()[0].tolist()):
                table = _segment_difference_table(report, by, each, worse)
                yield table._replace(notes=[Message("text.only-worse"), *table.notes])


def _segment_difference_table(report: Report, by: str, found: Differences, shown: Sequence[int]) -> Table:
    """One model's differences in one metric, in the segments whose numbers are `shown`."""
    names, data, needed = report.segments[by].names, report.segments[by].data, classes_needed([found.metric])
    lines, verdicts = [(_label(names[at], data[at], needed), found.at(at)) for at in shown], found.verdicts
    pair = Message("text.against", model=found.model, baseline=found.baseline)
    title = Message("text.on", pair=pair, metric=_metric_by(report, found.metric, by))
    unfolded = unfolded_rows([(verdicts[at] != "worse", verdicts[at] != "better", -data[at].n) for at in shown])
    notes = [Message("text.holm-segments")] if level(report) else []
    notes += [Message("text.few-errors")] * any(rests_on_few_errors(each, report.method.level) for _, each in lines)
    if unfolded and level(report):  # The rows that show are the extreme ones, so a tally keeps them in proportion.
        tally = {verdict: sum(each.verdict == verdict for _, each in lines) for verdict in ("worse", "better")}
        notes.insert(0, Message("text.tally", total=len(lines), **tally))
    return difference_table(report, title, by, lines)._replace(look="forest", unfolded=unfolded, notes=notes)


def segment_legend(report: Report, points_to_more: bool) -> Iterator[Element]:
    items: list[tuple[Words | Styled, Words]] = []
    needed = classes_needed(_by_segment(report) if points_to_more else report.metric_names)
    if any(is_small(data, needed) for segments in report.segments.values() for data in segments.data):
        items.append((Styled("!", "warning"), Message("text.small-segment")))
    if points_to_more and report.segments and len(_by_segment(report)) < len(report.metric_names):
        items.append(("-", Message("text.more-by-segment")))
    if items:
        yield Items(items)


def gap_tables(report: Report) -> Iterator[Table]:
    """A table for each `by` that has several segments. The last one carries the legend."""
    shown: dict[str, list[Gap]] = {}
    for gap in report.gaps:
        if len(report.segments[gap.by]) > 1:
            shown.setdefault(gap.by, []).append(gap)
    header: list[Words] = [Message("text.metric"), Message("gaps.gap")]
    notes = [Message("gaps.left-out")] * any(gap.left_out for gap in report.gaps)
    if report.method.interval != "none":
        value = Message("gaps.gap-interval", level=numbers.level(report.method.level))
        header[1:] = [value, "p", Message("gaps.higher"), Message("gaps.lower")]
        notes.insert(0, Message("gaps.legend"))
    for number, (by, gaps) in enumerate(shown.items(), 1):
        rows = [_gap_row(report, gap)[: len(header)] for gap in gaps]
        yield Table(Message("gaps.title", column=by), header, rows, "<<>", notes * (number == len(shown)))


def _gap_row(report: Report, gap: Gap) -> list[TableCell]:
    """The highest and the lowest segment are often just the smallest, so only a clear difference gets names."""
    label = label_of(report, gap.metric)
    if len(report.models) > 1:
        label = Message("text.about", models=gap.model, finding=label)
    value = Value(Message("gaps.of", metric=noun(gap.metric)), gap.estimate, on_scale_of=gap.metric)
    pair = map(segment_name, gap.clearest or (numbers.DASH, numbers.DASH))
    return [Styled(label, "bold" if gap.clearest else None), value, numbers.p_value(gap.p_value), *pair]
