"""Each model against the baseline, in words and numbers."""

from collections.abc import Sequence

from fourfold.render import numbers
from fourfold.render.screen import INDENT, Cell, Screen, Style, Styled
from fourfold.render.text.metrics import label
from fourfold.render.text.notes import Notes
from fourfold.results.report import Difference, Report
from fourfold.wording import Message

_STYLES: dict[str, Style] = {"better": "good", "worse": "bad"}


def write_differences(screen: Screen, notes: Notes, report: Report, differences: Sequence[Difference]) -> None:
    if not differences:
        return
    names = list(dict.fromkeys(difference.model for difference in differences))
    rows: list[list[Cell]] = []
    for name in names:
        rows += [[Message("text.against", model=name, baseline=differences[0].baseline)]] * (len(names) > 1)
        rows += [_row(notes, report, difference) for difference in differences if difference.model == name]
    header: list[Cell] = [
        Message(
            "text.comparisons" if len(names) > 1 else "text.against", model=names[0], baseline=differences[0].baseline
        ),
        Message("text.verdict"),
        Message("text.difference"),
    ]
    if notes.with_intervals:
        header += [Message("text.interval", level=notes.level), "p"]
    screen.table(header, rows, "<<><>")
    if any(difference.verdict == "cannot-tell" and difference.p_value is not None for difference in differences):
        screen.say(Message("text.cannot-tell-legend"), "dim", INDENT)
    if len(names) > 1 and any(difference.p_adjusted is not None for difference in differences):
        screen.say(Message("text.holm"), "dim", INDENT)


def _row(notes: Notes, report: Report, difference: Difference) -> list[Cell]:
    return [
        label(difference.metric, report.models[0]),
        Styled(Message(f"text.verdicts.{difference.verdict}"), _STYLES.get(difference.verdict)),
        numbers.number(difference.estimate.value, signed=True),
        notes.interval(difference.metric, difference.estimate, difference=True),
        numbers.p_value(difference.p_adjusted),
    ]
