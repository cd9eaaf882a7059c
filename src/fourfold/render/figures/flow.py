"""The flow of participants, as STARD and TRIPOD+AI ask for it: who was left out and why, and how the rest divide."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.text import Text

from fourfold.advice.phrases import some_of
from fourfold.render.document import Chart
from fourfold.render.figures.canvas import INK, Canvas
from fourfold.render.typeset import label_lines, short
from fourfold.results.report import Data
from fourfold.wording import Message

_LINE, _GAP = 0.15, 0.42
"""In inches: the height of a line of text, and the room between two rows of boxes."""
_PART_COLUMNS = 20
_STROKE: dict[str, Any] = {"color": INK, "linewidth": 0.7}
_Pair = tuple[float, float]


class _Box(NamedTuple):
    words: Message
    n: int
    details: Sequence[Message | str] = ()
    parts: Sequence["_Box"] = ()
    """The boxes into which its participants divide."""


def flow_height(chart: Chart) -> float:
    """In inches."""
    boxes = [*(box for step in _exclusions(chart.data) for box in step), _analysed(chart)]
    lines, gaps = sum(len(box.details) + 1 for box in boxes), len(boxes) / 2
    while boxes[-1].parts:
        boxes.append(boxes[-1].parts[0])
        lines, gaps = lines + 2, gaps + 1
    return _LINE * (lines + 1) + _GAP * gaps


def draw_flow(canvas: Canvas) -> None:
    """The y axis is in inches from the top. Lines start at the middle of a box, which hides that part of them."""
    top, above = _GAP / 4, None
    for kept, left in _exclusions(canvas.data):
        above = _draw(canvas, kept, (0.5, top), above)
        top += _LINE * (len(kept.details) + 1) + _GAP / 2
        middle = top + _LINE * (len(left.details) + 1) / 2
        _arrow(canvas, (0.5, middle), _text(canvas, left, (0.56, middle), ha="left", va="center"), (0, 0.5))
        top += _LINE * (len(left.details) + 1) + _GAP / 2
    _draw_tree(canvas, _analysed(canvas.chart), (0.0, 1.0), top, above)
    canvas.ax.set(xlim=(0, 1), ylim=(flow_height(canvas.chart), 0), yticks=[0])
    canvas.ax.set_axis_off()


def _exclusions(data: Data) -> Iterator[tuple[_Box, _Box]]:
    """Who reached each step, and who was left out there. Rules act on rows, before these stand for counts."""
    if (account := data.account) is None:
        return
    reasons = {"criteria": data.selection.excluded, "absent": account.absent}
    if excluded := sum(reasons.values()):
        read = Message("manuscript.flow.counts" if account.counted else "manuscript.flow.assessed")
        why = [Message(f"manuscript.flow.{reason}", n=n) for reason, n in reasons.items() if n]
        yield (
            _Box(read, account.rows + data.selection.excluded),
            _Box(Message("manuscript.flow.excluded"), excluded, why),
        )
    if data.dropped:
        # With a partial truth, a row without one stays.
        missing = {
            name: n for name, n in account.missing.items() if n and (name != data.truth or data.labelled is None)
        }
        lacking = some_of([Message("manuscript.flow.missing", column=short(name), n=n) for name, n in missing.items()])
        lacking += [Message("manuscript.flow.overlap")] * (sum(missing.values()) > data.dropped)
        eligible = _Box(Message("manuscript.flow.eligible"), data.rows + data.dropped)
        yield eligible, _Box(Message("manuscript.flow.excluded"), data.dropped, lacking)


def _analysed(chart: Chart) -> _Box:
    def by_truth(*counts: float) -> list[_Box]:
        sides = Message("figures.positive"), Message("figures.negative")
        return [_Box(side, round(n)) for side, n in zip(sides, counts, strict=True)]

    data, parts = chart.data, by_truth(chart.data.positives, chart.data.negatives)
    if chart.series and (table := chart.series[0].model.rows):
        results = {"positive": (table.tp, table.fp), "negative": (table.fn, table.tn)}
        parts = [_Box(Message(f"manuscript.flow.{it}"), round(sum(n)), (), by_truth(*n)) for it, n in results.items()]
    elif data.labelled is not None:
        verified = _Box(Message("manuscript.flow.verified"), data.labelled, (), parts)
        parts = [verified, _Box(Message("manuscript.flow.unverified"), data.n - data.labelled)]
    details = [Message("manuscript.flow.clusters", n=data.clusters)] * (data.clusters is not None)
    details += [Message("manuscript.flow.repeated", n=data.rows)] * (data.rows != data.n)
    return _Box(Message("manuscript.flow.analysed"), data.n, details, parts)


def _draw_tree(canvas: Canvas, box: _Box, span: _Pair, top: float, above: _Pair | None) -> None:
    middle, is_part = sum(span) / 2, span != (0, 1)
    drawn = _draw(canvas, box, (middle, top), above, is_part)
    for part, half in zip(box.parts, ((span[0], middle), (middle, span[1])), strict=False):
        _draw_tree(canvas, part, half, top + _LINE * (len(box.details) + 1 + is_part) + _GAP, drawn)


def _draw(canvas: Canvas, box: _Box, top: _Pair, above: _Pair | None, is_part: bool = False) -> _Pair:
    """A box, with a line that runs down from the one above it, across, and down again."""
    drawn, bend = _text(canvas, box, top, is_part, ha="center", va="top"), top[1] - 0.55 * _GAP
    if above is not None:
        canvas.ax.plot([above[0], above[0], top[0]], [above[1], bend, bend], **_STROKE)
        _arrow(canvas, (top[0], bend), drawn, (0.5, 1))
    return top


def _text(canvas: Canvas, box: _Box, at: _Pair, is_part: bool = False, **place: Any) -> Text:
    name = box.words.text(canvas.locale)
    code, name = ("part", label_lines(name, _PART_COLUMNS)) if is_part else ("box", name)
    lines = [Message(f"manuscript.flow.{code}", name=name, n=box.n), *box.details]
    text = "\n".join(line if isinstance(line, str) else line.text(canvas.locale) for line in lines)
    frame = {"boxstyle": "square,pad=0.5", "facecolor": "white", "edgecolor": INK, "linewidth": _STROKE["linewidth"]}
    return canvas.ax.text(at[0], at[1], text, bbox=frame, in_layout=False, **place, **canvas.normal)


def _arrow(canvas: Canvas, start: _Pair, box: Text, end: _Pair) -> None:
    """`end` is in shares of the box."""
    look = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, "mutation_scale": 8, **_STROKE}
    frame: Any = box.get_bbox_patch()
    canvas.ax.annotate("", end, start, frame, "data", look, annotation_clip=False, in_layout=False)
