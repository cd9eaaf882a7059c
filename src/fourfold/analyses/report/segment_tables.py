"""A report's tables by segment, and those of the gaps between segments.

Segments stay in their own order, since a ranking would mostly be one of noise. Only where there are so many that most
are folded away do those of most concern come first.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from fourfold.advice.guide import best_first
from fourfold.advice.naming import Naming
from fourfold.advice.phrases import cited, noun
from fourfold.advice.sizes import classes_needed, is_small
from fourfold.advice.summary import rests_on_few_errors
from fourfold.analyses.report import metric_tables
from fourfold.analyses.report.metric_tables import SIDE_BY_SIDE_IN_FULL, label_of, level, side_by_side, value_of
from fourfold.data.labels import LABEL
from fourfold.metrics.names import find_metric
from fourfold.render import charts, phrasing
from fourfold.render.document import (
    Column,
    Element,
    Items,
    Paragraph,
    Styled,
    Table,
    TableCell,
    Value,
    fold,
    unfolded_rows,
)
from fourfold.results import numbers
from fourfold.results.report import Data, Differences, Gap, Model, Report, Segment
from fourfold.wording import Message

_MOST_FOR_ONE, _MOST_FOR_SEVERAL = 4, 2
"""How many of the headline's metrics are key by segment in a terminal."""
_MOST_FOLDED_CELLS = 30_000
_MOST_TABLES = 5


def label_blocks(report: Report, key: Sequence[str], full: bool) -> Iterator[Element]:
    """With several labels, each one's key values, which belong right under their means."""
    if report.data.labels:
        yield from _Tables(report, LABEL).key_values(_key_by_segment(report, key), full)


def segment_blocks(report: Report, key: Sequence[str], full: bool, comparing: bool) -> Iterator[Element]:
    """For each `by` the differences and the models' own values, then the legend and the gaps."""
    models, metrics = best_first(report), _key_by_segment(report, key)
    columns = sum(len(model.metrics) for model in models) + len(report.comparisons)
    has_room = columns * sum(map(len, report.segments.values())) <= _MOST_FOLDED_CELLS
    has_more = comparing or len(models) > SIDE_BY_SIDE_IN_FULL or not set(metrics).issuperset(report.metric_names)
    for by in report.segments:
        tables = _Tables(report, by)
        blocks = list(tables.differences(key, metrics if full or comparing else (), has_room))
        if tables.naming.without_labels and not comparing:
            blocks += tables.key_values(metrics, full)
        is_by_label_too = tables.naming.without_labels not in ("", by)
        yield from fold(Message("text.by", column=tables.naming.column), blocks) if is_by_label_too else blocks
        for model in models if has_room and has_more else ():
            heading = Message("page.every-metric", model=model.name, column=tables.naming.column)
            yield from fold(heading, (tables.of_model(model, part) for part in side_by_side([*model.metrics])))
    needed = classes_needed(report.metric_names if full else metrics)
    if any(is_small(data, needed) for segments in report.segments.values() for data in segments.data):
        yield Items([(Styled("!", "warning"), Message("text.small-segment"))])
    if not has_room:
        yield Paragraph(Message("text.too-many-cells"), "dim")
    yield from _gap_tables(report, metrics)


def _key_by_segment(report: Report, key: Sequence[str]) -> list[str]:
    """The first few, and any that are named or cited. Recall alone favours flagging more, so specificity joins it."""
    most = 1 if any(model.default_threshold for model in report.models) else _MOST_FOR_SEVERAL
    wanted = {*report.headline[: _MOST_FOR_ONE if len(report.models) == 1 else most], *report.asked}
    wanted |= {"specificity"} if "recall" in wanted else set()
    said = [value for _, value in cited(report.verdict)]
    return [name for name in key if name in wanted or noun(name) in said]


def _size(data: Data) -> str:
    """A mean over labels has no one number of positives."""
    part = numbers.count(data.positives if data.labelled is None else data.labelled)
    return numbers.count(data.n) if data.labels else f"{part}/{numbers.count(data.n)}"


class _Tables:
    """The tables of one `by`."""

    def __init__(self, report: Report, by: str) -> None:
        self._report, self._segments, self.naming = report, report.segments[by], Naming(report.data, by)
        self._words = list(map(self.naming.segment, self._segments))

    def key_values(self, metrics: Sequence[str], full: bool) -> Iterator[Element]:
        """One model's metrics stand side by side. Several models do, in a table for each metric.

        A page and a Word file draw the leading metric as a forest plot, and have room for the whole headline.
        """
        models, leading = best_first(self._report), charts.leading_metric(self._report)
        drawn = [model for model in models if leading in model.metrics][:SIDE_BY_SIDE_IN_FULL]
        yield from charts.trends(self._report, self.naming.by, [model.name for model in drawn])
        if full:
            yield self._forest(leading, drawn)
            metrics = [name for name in dict.fromkeys([*self._report.headline, *metrics]) if name != leading]
        if len(models) == 1:
            yield from (self.of_model(models[0], part) for part in side_by_side(metrics))
            return
        for metric in metrics:
            having = [model for model in models if metric in model.evidence]
            columns = [Column(it.name, self._values(it, metric)) for it in having[:SIDE_BY_SIDE_IN_FULL]]
            yield self._table(self._metric_by(metric), [metric], columns, self._only_the_best(metric))

    def of_model(self, model: Model, metrics: Sequence[str]) -> Table:
        title = Message("text.by", column=self.naming.column)
        if len(self._report.models) > 1:
            title = Message("text.about", models=model.name, finding=title)
        return self._table(
            title, metrics, [Column(label_of(self._report, it), self._values(model, it)) for it in metrics]
        )

    def differences(self, key: Sequence[str], routine: Sequence[str], with_all: bool) -> Iterator[Element]:
        """The comparisons within each segment, of the best model and the leading metric first.

        The `routine` metrics are shown. So are the segments that got clearly worse in a `key` one, unless all rows did.
        """
        report, folded = self._report, list[Element]()
        columns = {(each.model, each.metric): each for each in self._segments.comparisons}
        metrics = dict.fromkeys([*key, *(report.metric_names if with_all else ())])
        found = [columns[it] for it in product((model.name for model in best_first(report)), metrics) if it in columns]
        usual = [each for each in found if each.metric in routine]
        usual = usual if len(usual) <= _MOST_TABLES else usual[:1]
        known = {(it.model, it.metric) for it in report.comparisons if it.verdict == "worse" and it.metric != key[0]}
        for each in found:
            if any(each is it for it in usual):
                yield self._difference_table(each)
            elif each.metric in key and "worse" in each.verdicts and (each.model, each.metric) not in known:
                yield self._difference_table(each, only_worse=True)
            else:
                folded.append(self._difference_table(each))
        yield from fold(Message("page.quiet-differences", column=self.naming.column), folded)

    def _table(
        self, title: Message, metrics: Sequence[str], values: Sequence[Column], notes: Sequence[Message] = ()
    ) -> Table:
        columns = [Column(self.naming.column, self._names(metrics)), self._sizes(map(_size, self._segments.data))]
        return Table(title, [*columns, *values], notes, unfolded=self._weakest(metrics[0]))

    def _forest(self, metric: str, drawn: Sequence[Model]) -> Table:
        """All the rows and then each segment, with a line for each model. Only the first of those lines names it."""
        report, blank = self._report, [""] * (len(drawn) - 1)
        parts = [Segment(report.data, report.models), *self._segments.values()]
        overall = Message("gate.all-rows" if self.naming.without_labels else "labels.mean-row")
        names = [Styled(overall, "bold"), *self._names([metric])]
        lines = [(part.model(model.name), model.metrics[metric].value) for part in parts for model in drawn]
        columns = [
            Column(self.naming.column, [cell for name in names for cell in (name, *blank)]),
            self._sizes(cell for part in parts for cell in (_size(part.data), *blank)),
            Column(Message("text.model"), [own.name if len(report.models) > 1 else "" for own, _ in lines]),
            Column(phrasing.value_header(level(report)), [value_of(own, metric, whole) for own, whole in lines]),
        ]
        notes, unfolded = self._only_the_best(metric), self._weakest(metric)
        if unfolded:
            notes.append(Message("page.weak-first"))
            unfolded = [(at + 1) * len(drawn) + line for at in (-1, *unfolded) for line in range(len(drawn))]
        return Table(self._metric_by(metric), columns, notes, "forest", unfolded=unfolded)

    def _difference_table(self, of: Differences, only_worse: bool = False) -> Table:
        """One model's differences in one metric."""
        report, found = self._report, list(map(of.at, range(len(self._segments))))
        title = Message("text.on", pair=metric_tables.against(found[0]), metric=self._metric_by(of.metric))
        columns = [
            Column(self.naming.column, self._names([of.metric])),
            *metric_tables.difference_columns(report, found),
        ]
        worse, better = of.verdicts == "worse", of.verdicts == "better"
        unfolded = self._first(zip(~worse, ~better, strict=True))
        if only_worse:
            unfolded = [at for at in unfolded or range(len(found)) if worse[at]]
        notes = [Message("text.holm-segments")] if level(report) else []
        notes += [Message("text.few-errors")] * any(rests_on_few_errors(each, report.method.level) for each in found)
        if unfolded and level(report):  # The rows that show are the extreme ones, so a tally keeps them in proportion.
            notes.insert(0, Message("text.tally", total=len(found), worse=worse.sum(), better=better.sum()))
        return Table(title, columns, notes, "forest", unfolded=unfolded)

    def _values(self, model: Model, metric: str) -> list[TableCell]:
        return [value_of(segment.model(model.name), metric) for segment in self._segments.values()]

    def _names(self, metrics: Iterable[str]) -> list[TableCell]:
        """Segments that have too few rows for these metrics are marked."""
        needed = classes_needed(metrics)
        return [
            Styled(Message("text.flagged", segment=name), "warning") if is_small(data, needed) else name
            for name, data in zip(self._words, self._segments.data, strict=True)
        ]

    def _sizes(self, cells: Iterable[str]) -> Column:
        code = "text.segment-size" if self._report.data.labelled is None else "designs.partial.segment-size"
        return Column(Message("labels.size" if self._segments.data[0].labels else code), list(cells), ">")

    def _metric_by(self, metric: str) -> Message:
        return Message("text.metric-by", column=self.naming.column, metric=label_of(self._report, metric))

    def _only_the_best(self, metric: str) -> list[Message]:
        more = sum(metric in model.evidence for model in self._report.models) > SIDE_BY_SIDE_IN_FULL
        return [Message("page.left-out.models", shown=SIDE_BY_SIDE_IN_FULL)] * more

    def _weakest(self, metric: str) -> list[int] | None:
        """Of many segments, those whose whole interval lies furthest on the bad side of all the rows."""
        lead = np.zeros(len(self._segments))
        if not self.naming.without_labels:
            return unfolded_rows(range(len(lead)))  # The weakest labels come first as it is.
        for model in (it for it in self._report.models if metric in self._segments.estimates[it.name]):
            own, overall = self._segments.estimates[model.name][metric], model.evidence[metric].value
            with np.errstate(invalid="ignore"):
                lead = np.fmin(lead, overall - own.low if find_metric(metric).better == "lower" else own.high - overall)
        return self._first(lead)

    def _first(self, ranks: Iterable[Any]) -> list[int] | None:
        """The key rows of a long table: those that the opening sentences name, then by rank, then the largest."""
        said = [value for key, value in cited(self._report.verdict) if key == "name"]
        rows = zip(self._words, ranks, self._segments.data, strict=True)
        return unfolded_rows([(name not in said, rank, -data.n) for name, rank, data in rows])


def _gap_tables(report: Report, key: Sequence[str]) -> Iterator[Table]:
    """A table for each `by` that has several segments. The gap in a metric that is not `key` shows only if clear."""
    shown = dict.fromkeys(gap.by for gap in report.gaps if len(report.segments[gap.by]) > 1)
    notes = [Message("gaps.legend")] if level(report) else []
    notes += [Message("gaps.left-out")] * any(gap.left_out for gap in report.gaps)
    for number, by in enumerate(shown, 1):
        gaps = [gap for gap in report.gaps if gap.by == by]
        rows = [at for at, gap in enumerate(gaps) if gap.metric in key or gap.clearest]
        title = Message("gaps.title", column=Naming(report.data, by).column)
        yield Table(title, _gap_columns(report, gaps), notes * (number == len(shown)), unfolded=rows or None)


def _gap_columns(report: Report, gaps: Sequence[Gap]) -> list[Column]:
    """The highest and the lowest segment are often just the smallest, so only a clear difference gets names."""
    labels = [label_of(report, gap.metric) for gap in gaps]
    if len(report.models) > 1:
        labels = [Message("text.about", models=gap.model, finding=it) for gap, it in zip(gaps, labels, strict=True)]
    names = [Styled(label, "bold" if gap.clearest else None) for gap, label in zip(gaps, labels, strict=True)]
    values = [Value(Message("gaps.of", metric=noun(gap.metric)), gap.estimate, on_scale_of=gap.metric) for gap in gaps]
    if level(report) is None:
        return [Column(Message("text.metric"), names), Column(Message("gaps.gap"), values)]
    name = Naming(report.data, gaps[0].by).segment
    higher, lower = zip(*(map(name, it.clearest) if it.clearest else [numbers.DASH] * 2 for it in gaps), strict=True)
    return [
        Column(Message("text.metric"), names),
        Column(Message("gaps.gap-interval", level=numbers.level(report.method.level)), values),
        Column("p", [numbers.p_value(gap.p_value) for gap in gaps], ">"),
        Column(Message("gaps.higher"), higher),
        Column(Message("gaps.lower"), lower),
    ]
