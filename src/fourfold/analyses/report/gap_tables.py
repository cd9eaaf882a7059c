"""The tables of the gaps between a report's segments."""

from collections.abc import Iterator

from fourfold.advice.phrases import noun, segment_name
from fourfold.render import phrasing
from fourfold.render.document import Styled, Table, TableCell, Value, Words
from fourfold.results import numbers
from fourfold.results.report import Gap, Report
from fourfold.wording import Message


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
        rows = [_row(report, gap)[: len(header)] for gap in gaps]
        yield Table(Message("gaps.title", column=by), header, rows, "<<>", notes * (number == len(shown)))


def _row(report: Report, gap: Gap) -> list[TableCell]:
    """The highest and the lowest segment are often just the smallest, so only a clear difference gets names."""
    label = phrasing.label(gap.metric, report.models[0].parameters)
    if len(report.models) > 1:
        label = Message("text.about", models=gap.model, finding=label)
    value = Value(Message("gaps.of", metric=noun(gap.metric)), gap.estimate, on_scale_of=gap.metric)
    pair = map(segment_name, gap.clearest or (numbers.DASH, numbers.DASH))
    return [Styled(label, "bold" if gap.clearest else None), value, numbers.p_value(gap.p_value), *pair]
