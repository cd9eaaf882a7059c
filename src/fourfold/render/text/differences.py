"""Each model against the baseline, in words and numbers."""

from collections.abc import Sequence

from fourfold.render.screen import INDENT, Cell, Screen, Style, Styled
from fourfold.render.text.metrics import label
from fourfold.render.text.notes import Notes
from fourfold.render.text.segments import by_segment, segment_name, write_legend
from fourfold.results import numbers
from fourfold.results.report import Difference, Report
from fourfold.wording import Message

_STYLES: dict[str, Style] = {"better": "good", "worse": "bad"}

_Line = tuple[Cell, Difference]


def write_differences(screen: Screen, notes: Notes, report: Report, differences: Sequence[Difference]) -> None:
    groups: dict[Message, list[_Line]] = {}
    for each in differences:
        groups.setdefault(_pair(each), []).append((label(each.metric, report.models[0]), each))
    if not groups:
        return
    _write_table(screen, notes, Message("text.comparisons"), groups)
    if any(each.verdict == "cannot-tell" and each.p_value is not None for each in differences):
        screen.say(Message("text.cannot-tell-legend"), "dim", INDENT)
    if len(groups) > 1 and any(each.p_adjusted is not None for each in differences):
        screen.say(Message("text.holm"), "dim", INDENT)


def write_segment_differences(screen: Screen, notes: Notes, report: Report) -> None:
    """The same comparisons within each segment."""
    names = by_segment(report)
    for by, segments in report.segments.items():
        groups: dict[Message, list[_Line]] = {}
        for name, segment in segments.items():
            for each in segment.comparisons:
                if each.metric in names:
                    group = Message("text.on", pair=_pair(each), metric=label(each.metric, report.models[0]))
                    groups.setdefault(group, []).append((segment_name(name, segment), each))
        if groups:
            _write_table(screen, notes, Message("text.by", column=by), groups, subheadings=True)
    if report.segments and notes.with_intervals:
        screen.say(Message("text.holm-segments"), "dim", INDENT)
    write_legend(screen, report)


def _pair(difference: Difference) -> Message:
    return Message("text.against", model=difference.model, baseline=difference.baseline)


def _write_table(
    screen: Screen, notes: Notes, title: Message, groups: dict[Message, list[_Line]], subheadings: bool = False
) -> None:
    """The name of a lone group serves as the title, unless subheadings are asked for."""
    subheadings |= len(groups) > 1
    header: list[Cell] = [
        title if subheadings else next(iter(groups)),
        Message("text.verdict"),
        Message("text.difference"),
        Message("text.interval", level=notes.level) if notes.with_intervals else "",
        "p",
    ]
    rows: list[list[Cell]] = []
    for group, lines in groups.items():
        if subheadings:
            rows.append([group])
        rows += [[name, *_cells(notes, difference)] for name, difference in lines]
    if not notes.with_intervals:  # Nothing was tested, so there is no verdict.
        header, *rows = ([row[0], *row[2:4]] for row in (header, *rows))
    screen.table(header, rows, "<<><>" if notes.with_intervals else "<><")


def _cells(notes: Notes, difference: Difference) -> list[Cell]:
    return [
        Styled(Message(f"text.verdicts.{difference.verdict}"), _STYLES.get(difference.verdict)),
        numbers.value(difference.estimate, signed=True),
        notes.interval(difference.metric, difference.estimate, difference=True),
        numbers.p_value(difference.p_adjusted),
    ]
