"""The look of all figures, and their legend. The look is set on each artist, leaving the user's rcParams alone."""

import functools
from dataclasses import replace
from importlib.metadata import distribution
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from matplotlib.typing import ColorType

from fourfold.core.arrays import Array
from fourfold.metrics.names import title
from fourfold.render.charts import STYLES
from fourfold.render.document import Chart, Series, Value
from fourfold.render.phrasing import reading
from fourfold.render.typeset import label_lines, short
from fourfold.wording import Locale, Message

# Okabe and Ito's palette for colour-blind readers. Dashes and markers repeat the distinction for print in grey.
INK, GREY, FAINT = "#1c2430", "#6b7480", "#e4e7eb"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", INK)
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (9, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
_MARKERS = "os^DvP"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "alpha": 0.7, "zorder": 1.8}
"""The style of a line that the models are measured against."""
_TITLE_COLUMNS, _LEGEND_COLUMNS = 40, 45
_TITLED_BY_THEIR_CAPTIONS = ("scores", "segments")

_Entries = dict[str, Artist | tuple[Artist, ...]]


@functools.cache
def _japanese_font() -> str:
    # Importing matplotlib_fontja would change the user's default font, so only its file is used.
    path = str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
    font_manager.fontManager.addfont(path)
    return font_manager.FontProperties(fname=path).get_name()


class Canvas:
    """One chart on an Axes, which other charts may share. `colour` and `label` replace those of its models."""

    def __init__(
        self, chart: Chart, ax: Axes, locale: Locale, font_size: float, colour: ColorType | None, label: str | None
    ) -> None:
        self.chart, self.data, self.ax, self.locale, self.font_size = chart, chart.data, ax, locale, font_size
        family = [*mpl.rcParams["font.family"], _japanese_font()]
        self.plain: dict[str, Any] = {"fontfamily": family, "parse_math": False, "usetex": False}
        """Text properties under which `$a_b$` stays as typed and Japanese has glyphs."""
        self.normal: dict[str, Any] = self.plain | {"fontsize": font_size}
        self.small: dict[str, Any] = self.plain | {"fontsize": 0.875 * font_size}
        self.subject: str | None = None
        """What all of it is about. That is the title or, once the Axes holds several charts, part of the legend."""
        self.baseline: tuple[Line2D, str] | None = None
        """A reference line that depends on the rows. On a shared Axes it takes the first model's name and colour."""

        # The earlier canvases are kept on the background patch, which `ax.clear()` replaces, so that it forgets them.
        self.earlier: list[Canvas] = vars(ax.patch).setdefault("fourfold_canvases", [])
        self._earlier_view = ax.viewLim.frozen()
        self._first_style: int = self.earlier[-1]._next_style if self.earlier else 0
        self._next_style, self._colour = self._first_style, colour
        self._names: list[str] = []
        self.series = [replace(one, label=self._name(one, label)) for one in chart.series]
        self._models: _Entries = {}
        self._marks: _Entries = {}

    def _name(self, one: Series, label: str | None) -> str:
        """A model's name in the legend, with a number if an earlier chart on the Axes has it too."""
        name = one.label if isinstance(one.label, str) else one.label.text(self.locale)
        if label is not None:
            name = short(str(label)) + f": {name}" * (len(self.chart.series) > 1)
        self._names.append(name)
        copies = sum(name in canvas._names for canvas in self.earlier)
        return f"{name} ({copies + 1})" if copies else name

    def say(self, code: str, /, **values: Any) -> str:
        return Message(f"figures.{code}", **values).text(self.locale)

    def metric_title(self, metric: str) -> str:
        return title(metric).text(self.locale)

    def colour(self, style: int) -> ColorType:
        """Styles count on from those of the earlier charts."""
        self._next_style = max(self._next_style, self._first_style + style + 1)
        return _COLOURS[(self._first_style + style) % STYLES] if self._colour is None else self._colour

    def line(self, style: int, **changes: Any) -> dict[str, Any]:
        """Lines with a lower style lie on top. When the colours run out, they come back with other dashes."""
        dashes = _DASHES[sum(divmod(self._first_style + style, STYLES)) % STYLES]
        look = {"color": self.colour(style), "linestyle": dashes, "linewidth": 1.4}
        return look | {"zorder": 2.2 + 0.2 / (1 + style), **changes}

    def point(self, style: int, **changes: Any) -> dict[str, Any]:
        marker = _MARKERS[(self._first_style + style) % STYLES]
        look = {"color": self.colour(style), "marker": marker, "linestyle": "none", "markeredgewidth": 0.9}
        return look | {"markersize": 4.5, "zorder": 3 + 0.2 / (1 + style), **changes}

    def frame(self, x: str, y: str) -> None:
        """Name the axes, and give them a quiet grid."""
        self.ax.set_xlabel(x, **self.normal)
        self.ax.set_ylabel(y, **self.normal)
        self.ax.spines[["top", "right"]].set_visible(False)
        self.ax.grid(color=FAINT, linewidth=0.6)
        self.ax.set_axisbelow(True)
        self.ax.tick_params(labelsize=self.small["fontsize"])

    def log_start(self, wanted: float | None) -> float | None:
        """From where the x axis is to be logarithmic, if at all. The first chart on the Axes settles that."""
        return getattr(self.ax.xaxis.get_transform(), "linthresh", None) if self.earlier else wanted

    def logarithmic(self, axis: Literal["x", "y"], start: float) -> None:
        """Make an axis logarithmic from `start`, a power of ten. A short linear stretch below it gives 0 a place."""
        getattr(self.ax, f"set_{axis}scale")("symlog", linthresh=start, linscale=0.5)
        ticks = getattr(self.ax, f"{axis}axis")
        ticks.set_major_locator(ticker.FixedLocator([0, *(start * 10.0 ** np.arange(8))]))
        ticks.set_minor_locator(ticker.NullLocator())
        ticks.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))

    def band(self, one: Series, level: float | None, x: Array, low: Array, high: Array) -> None:
        """Shade a model's pointwise interval, if there is one."""
        if level is not None and not np.isnan(low).all():
            look: dict[str, Any] = {"facecolor": self.colour(one.style), "alpha": 0.17, "linewidth": 0, "zorder": 1.6}
            self.key(self.ax.fill_between(x, low, high, **look), self.say("band", level=100 * level))

    def title(self, text: str) -> None:
        if not (self.locale.paper and self.chart.kind in _TITLED_BY_THEIR_CAPTIONS):
            self.ax.set_title(label_lines(text, _TITLE_COLUMNS), **self.normal)

    def key(self, handle: Artist | None, label: str) -> None:
        """Add a line to the legend, unless it is there already. Without a handle it is a remark."""
        self._marks.setdefault(label, handle or Line2D([], [], linestyle="none"))

    def key_model(self, one: Series, *artists: Artist, area: str = "") -> None:
        """Name a model in the legend. `area` is the metric that measures the area under its curve."""
        label = str(one.label)
        if estimate := one.model.metrics.get(area):
            label = self.say(f"area.{area}", model=label, value=str(reading(Value(area, estimate), self.locale)))
        if artists:
            self._models.setdefault(label if one.named else self.say("other-models"), artists)

    def finish(self, legend_below: bool) -> None:
        """Keep the earlier charts in view, and give all of them and the user's own labelled lines one legend."""
        ax, shared = self.ax, bool(self.earlier)
        if shared:
            ends = np.vstack([self._earlier_view.get_points(), ax.viewLim.get_points()])
            ax.set_xbound(ends[:, 0].min(), ends[:, 0].max())
            ax.set_ybound(ends[:, 1].min(), ends[:, 1].max())
        self.earlier.append(self)
        if any(canvas.subject for canvas in self.earlier):
            self.title("" if shared else self.subject or "")
        models: _Entries = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
        marks: _Entries = {}
        for canvas in self.earlier:
            owner = f"{canvas.subject}: " if canvas.subject and shared else ""
            models |= {owner + label: handle for label, handle in canvas._models.items()}
            marks |= {owner + label: handle for label, handle in canvas._marks.items() if owner + label not in marks}
            if canvas.baseline:
                (line, label), first = canvas.baseline, canvas.series[0]
                if shared:
                    line.set_color(canvas.colour(first.style))
                marks[f"{first.label}: {label}" if shared else label] = line
        if models or marks:
            self._legend([*models, *marks], [*models.values(), *marks.values()], legend_below)

    def _legend(self, labels: list[str], handles: list[Artist | tuple[Artist, ...]], below: bool) -> None:
        place: dict[str, Any] = {"loc": "best", "edgecolor": "none"}
        if below:
            breaks = max((label.get_text().count("\n") for label in self.ax.get_xticklabels()), default=0)
            figure, drop = self.ax.get_figure(root=True), (3.4 + breaks) * self.font_size
            under = offset_copy(self.ax.transAxes, figure, y=-drop, units="points")
            place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": under, "frameon": False}
        lines, size = [label_lines(label, _LEGEND_COLUMNS) for label in labels], self.small["fontsize"]
        legend = self.ax.legend(handles, lines, fontsize=size, handlelength=2.8, borderpad=0.2, **place)
        for text in legend.get_texts():
            text.set(**self.plain)
