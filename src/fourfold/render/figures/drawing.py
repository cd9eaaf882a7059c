"""Draw a chart: on the user's axes, on a figure of its own, or as the bytes of a file."""

import io
import re
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from fourfold.render.document import Chart
from fourfold.render.figures import curves, flow, monitoring, pooled, segments, single
from fourfold.render.figures.canvas import Canvas
from fourfold.wording import Locale, Message

_DRAWINGS: dict[str, tuple[Callable[[Canvas], None], float, float | Callable[[Chart], float]]] = {
    "confusion": (single.draw_confusion, 3.5, 2.8),
    "roc": (curves.draw_roc, 3.5, 3.3),
    "roc-log": (curves.draw_roc, 3.5, 3.3),
    "precision-recall": (curves.draw_precision_recall, 3.5, 3.3),
    "gains": (curves.draw_gains, 3.5, 2.9),
    "lift": (curves.draw_lift, 3.5, 2.9),
    "thresholds": (single.draw_thresholds, 3.5, 2.9),
    "objective": (single.draw_objective, 3.5, 2.9),
    "scores": (single.draw_scores, 3.5, 2.9),
    "reliability": (curves.draw_reliability, 3.5, 3.6),
    "log-loss": (single.draw_log_loss, 3.5, 2.9),
    "decision-curve": (curves.draw_decision_curve, 3.5, 2.9),
    "predictive-values": (curves.draw_chances, 3.5, 2.9),
    "segments": (segments.draw_forest, 4.2, segments.forest_height),
    "flow": (flow.draw_flow, 6.4, flow.flow_height),
    "forest": (pooled.draw_forest, 3.5, pooled.forest_height),
    "summary-roc": (pooled.draw_summary_roc, 3.5, 3.3),
    "reader-pairs": (pooled.draw_reader_pairs, 3.5, 3.3),
    "trend": (segments.draw_trend, 4.2, 2.8),
    "requirement": (monitoring.draw_requirement, 4.2, 2.6),
    "shift": (monitoring.draw_shift, 4.2, 2.9),
}
"""How each kind is drawn, and its width and height in inches without the legend. A journal's column is 3.5 wide."""
_FONT_SIZE = 8.5
"""In points. It is legible in a journal's column."""
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}


def draw(
    chart: Chart, place: Axes | Figure, locale: Locale, colour: ColorType | None = None, label: str | None = None
) -> Axes:
    """Axes keep the user's layout and font size. An empty figure is sized to the chart, with the legend below."""
    ax, alone = (place.add_subplot(), True) if isinstance(place, Figure) else (place, False)
    canvas = Canvas(chart, ax, locale, _FONT_SIZE if alone else matplotlib.rcParams["font.size"], colour, label)
    drawing, width, height = _DRAWINGS[chart.kind]
    drawing(canvas)
    if chart.series and not chart.segments and (chart.data.folds or chart.data.labelled is not None):
        canvas.key(None, Message("designs.folds.figure" if chart.data.folds else "designs.partial.figure").text(locale))
    canvas.finish(legend_below=alone or chart.kind in ("confusion", "segments"))
    if isinstance(place, Figure):
        legend = ax.get_legend()
        legend_width, legend_height = (
            (side / place.dpi for side in legend.get_window_extent().size) if legend else (0, 0)
        )
        labels = _widest_label(ax) / place.dpi
        height = height(chart) if callable(height) else height
        if chart.kind == "forest":  # It has no legend, and is no wider than its names, its plot and its values need.
            legend_width = pooled.PLOT_WIDTH + _widest_label(ax.child_axes[0]) / place.dpi
        # A browser sets the legend in its own font, which may be a little wider.
        place.set_size_inches(max(width, 1.06 * legend_width + labels + 0.4), height + legend_height)
        place.set_layout_engine("constrained", w_pad=0.06, h_pad=0.06)
    return ax


def _widest_label(ax: Any) -> float:
    return float(max(tick.get_window_extent().width for tick in ax.get_yticklabels()))


def picture(chart: Chart, format: str, locale: Locale, settings: dict[str, Any] | None = None) -> tuple[bytes, Axes]:
    """The chart as a file's bytes, the same whatever the date and the user's Matplotlib settings, and its axes."""
    # Journals refuse the Type 3 fonts that Matplotlib puts in a PDF by default.
    with matplotlib.style.context(["default", {"svg.hashsalt": "fourfold", "pdf.fonttype": 42, **(settings or {})}]):
        figure, content = Figure(), io.BytesIO()
        ax = draw(chart, figure, locale)
        figure.savefig(content, format=format, dpi=300, metadata=_UNDATED[format])
    return content.getvalue(), ax


def figure_files(charts: Sequence[Chart], format: str, locale: Locale) -> dict[str, bytes]:
    """Each chart under a name. The names are safe on any system, and differ by more than case."""
    files: dict[str, bytes] = {}
    several = len({one.model.name for chart in charts for one in chart.series}) > 1
    for chart in charts:
        words = re.findall(r"\w+", str(chart.subject or "")) if chart.segments or several else []
        stem, taken = "-".join([chart.kind, *words])[:60], set(map(str.casefold, files))
        names = (f"{stem}-{copy}.{format}" if copy > 1 else f"{stem}.{format}" for copy in count(1))
        files[next(name for name in names if name.casefold() not in taken)] = picture(chart, format, locale)[0]
    return files
