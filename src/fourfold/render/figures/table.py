"""The confusion matrix."""

from collections.abc import Sequence
from typing import Any

from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Rectangle

from fourfold.core.confusion import CELLS
from fourfold.metrics.metric import Metric
from fourfold.render.canvas import GREY, INK, Canvas, Series
from fourfold.render.figures.scores import class_legends
from fourfold.render.labels import short, wrapped
from fourfold.results import numbers
from fourfold.results.report import Data

_PLACES = {"tp": (0, 0), "fn": (1, 0), "fp": (0, 1), "tn": (1, 1)}
_SHARES = {"tp": "recall", "fn": "fnr", "fp": "fpr", "tn": "specificity"}
_UNMARKED = to_rgba(GREY, 0.08)


def draw_confusion(canvas: Canvas, data: Data, series: Sequence[Series], marked: Metric | None) -> None:
    """Truth in rows and predictions in columns, shaded by each cell's share of its true class."""
    ax, model, heading, colour = canvas.ax, series[0].model, series[0].label, canvas.colour(0)
    for cell in CELLS:
        x, y = _PLACES[cell]
        share = model.curves.at_threshold(_SHARES[cell])
        fill = to_rgba(colour, 0.05 + 0.45 * share) if share >= 0 else _UNMARKED
        if marked:
            fill = to_rgba(colour, 0.35) if cell in marked.numerator else _UNMARKED
        edge = INK if marked and cell in marked.denominator else "none"
        ax.add_patch(Rectangle((x - 0.48, y - 0.48), 0.96, 0.96, facecolor=fill, edgecolor=edge, linewidth=2))
        centred: dict[str, Any] = {"ha": "center", "va": "center", **canvas.small}
        large: dict[str, Any] = centred | {"fontsize": 1.4 * canvas.font_size}
        ax.text(x, y - 0.27, canvas.say(f"cell.{cell}"), **centred)
        ax.text(x, y + 0.02, numbers.count(getattr(model.confusion, cell)), **large)
        if share >= 0 and not marked:
            ax.text(x, y + 0.29, canvas.say("share-of-row", share=numbers.percent(share)), **centred)

    canvas.frame(canvas.say("predicted-weighted" if data.weighted else "predicted"), canvas.say("truth"))
    ax.set(xlim=(-0.5, 1.5), ylim=(1.5, -0.5))
    ax.set_xticks([0, 1], [canvas.say("positive"), canvas.say("negative")], **canvas.small)
    ax.set_yticks([0, 1], [wrapped(name, 14) for name in class_legends(canvas, data)], **canvas.small)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if model.threshold is not None:
        heading = canvas.say("flagged-at", model=heading, rule=short(model.scale.rule(model.threshold)))
    if marked:
        value = numbers.number(model.curves.at_threshold(marked.name))
        heading += f"\n{marked.title.text(canvas.locale)} = {value}"
        canvas.key(Patch(facecolor=to_rgba(colour, 0.35)), canvas.say("numerator"))
        canvas.key(Patch(facecolor="none", edgecolor=INK, linewidth=2), canvas.say("denominator"))
    canvas.title(heading)
