"""The leading metrics within each segment."""

from fourfold.core.labels import MISSING_SEGMENT
from fourfold.render import numbers
from fourfold.render.screen import INDENT, Cell, Screen, Styled, Words
from fourfold.render.text.metrics import label, leading
from fourfold.render.text.notes import Notes
from fourfold.results.report import Report, Segment
from fourfold.wording import Message


def write_segments(screen: Screen, notes: Notes, report: Report) -> None:
    """Segments stay in the order of their names: a ranking would mostly be one of noise."""
    for column, segments in report.segments.items():
        for index, model in enumerate(report.models):
            names = [name for name in leading(report) if name in model.metrics]
            own = [segment.models[index] for segment in segments.values()]
            columns = [notes.column([(name, each.metrics.get(name)) for each in own]) for name in names]
            rows: list[list[Cell]] = [
                [_name(name, segment), _size(segment), *cells]
                for (name, segment), *cells in zip(segments.items(), *columns, strict=True)
            ]
            heading = Message(
                "text.by" if len(report.models) == 1 else "text.model-by", column=column, model=model.name
            )
            header = [heading, Message("text.segment-size"), *(label(name, model) for name in names)]
            screen.table(header, rows, "<>" + "<" * len(names))
    if any(segment.findings for segments in report.segments.values() for segment in segments.values()):
        screen.item(Styled("!", "warning"), Message("text.small-segment"), INDENT)
    if report.segments and any(name not in leading(report) for model in report.models for name in model.metrics):
        screen.say(Message("text.more-by-segment"), "dim", INDENT)


def _name(name: str, segment: Segment) -> Cell:
    words: Words = Message("text.missing-segment") if name == MISSING_SEGMENT else name
    return Styled(Message("text.flagged", segment=words), "warning") if segment.findings else words


def _size(segment: Segment) -> str:
    return f"{numbers.count(segment.data.positives)}/{numbers.count(segment.data.n)}"
