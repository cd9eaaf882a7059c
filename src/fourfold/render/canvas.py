"""A figure before it is drawn, and the look of all figures. It is set on each artist, leaving the rcParams alone."""

import functools
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy
from matplotlib.typing import ColorType

from fourfold.core.arrays import Array
from fourfold.render.labels import short, wrapped
from fourfold.results.report import Data, Model
from fourfold.wording import Locale, Message

# Okabe and Ito's palette for colour-blind readers. Dashes and markers repeat the distinction for print in grey.
INK, GREY, FAINT = "#1c2430", "#6b7480", "#e4e7eb"
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", INK)
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (9, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
_MARKERS = "os^DvP"
STYLES = len(_COLOURS)
"""How many lines a reader can tell apart."""

_Handle = Artist | tuple[Artist, ...]
UNIT = (-0.02, 1.02)
_LEGEND_COLUMNS = 48
_FONT_SIZE = 8.5
"""In points. It is legible in a journal's column."""


class Series(NamedTuple):
    """A model in a figure."""

    model: Model
    label: str
    style: int
    named: bool = True
    """Otherwise it is one of many, and is a faint line behind the others."""


class Chart(NamedTuple):
    kind: str
    draw: Callable[["Canvas", Data, Sequence[Series]], None]
    data: Data
    series: Sequence[Series]
    size: tuple[float, float]
    """In inches, without the legend."""
    subject: str | None = None
    """The model or column that it is about, if it is about one."""
    methods: Sequence[Message] = ()
    """How its smooth lines and bands were estimated, for the methods paragraph."""
    note: Message | None = None
    """The legend's last line."""
    title: Message | None = None
    """Its caption, where the kind and the subject would not make a readable one."""

    def onto(self, ax: Axes, locale: Locale, colour: ColorType | None = None, label: str | None = None) -> Axes:
        """Draw within the user's own layout, at their own font size, and beside any result that is there already."""
        canvas = Canvas(ax, locale, mpl.rcParams["font.size"], colour)
        self._paint(canvas, label, legend_below=self.kind in ("confusion", "segments"))
        return ax

    def filling(
        self, figure: Figure, locale: Locale, colour: ColorType | None = None, label: str | None = None
    ) -> Axes:
        """Draw alone on an empty figure, which grows to hold the legend under the axes."""
        figure.set_layout_engine("constrained", w_pad=0.06, h_pad=0.06)
        ax = figure.add_subplot()
        self._paint(Canvas(ax, locale, _FONT_SIZE, colour), label, legend_below=True)
        legend = ax.get_legend()
        width, height = (side / figure.dpi for side in legend.get_window_extent().size) if legend else (0, 0)
        labels = max(tick.get_window_extent().width for tick in ax.get_yticklabels()) / figure.dpi
        figure.set_size_inches(max(self.size[0], width + labels + 0.4), self.size[1] + height)
        return ax

    def _paint(self, canvas: "Canvas", label: str | None, legend_below: bool) -> None:
        series = []
        for one in self.series:
            name = one.label if label is None else short(str(label)) + f": {one.label}" * (len(self.series) > 1)
            series.append(one._replace(label=canvas.unique(name)))
        self.draw(canvas, self.data, series)
        if self.note:
            canvas.key(Line2D([], [], linestyle="none"), self.note.text(canvas.locale))
        canvas.finish(legend_below)


def reference(**changes: Any) -> dict[str, Any]:
    """The style of a line that the models are measured against."""
    return {"color": GREY, "linewidth": 0.8, "alpha": 0.7, "zorder": 1.8, **changes}


@functools.cache
def _japanese_font() -> str:
    # Importing matplotlib_fontja would change the user's default font, so only its file is used.
    path = str(distribution("matplotlib-fontja").locate_file("matplotlib_fontja/fonts/ipaexg.ttf"))
    font_manager.fontManager.addfont(path)
    return font_manager.FontProperties(fname=path).get_name()


class Canvas:
    """One result's drawing on an Axes, in the reader's language and with text of this size in points."""

    def __init__(self, ax: Axes, locale: Locale, font_size: float, colour: ColorType | None = None) -> None:
        self.ax, self.locale, self.font_size, self._colour = ax, locale, font_size, colour
        # The earlier drawings are kept on the background patch, which `ax.clear()` replaces, so that it forgets them.
        self._earlier: list[Canvas] = vars(ax.patch).setdefault("fourfold_canvases", [])
        self._earlier_view = ax.viewLim.frozen()
        self._first_style: int = self._earlier[-1]._next_style if self._earlier else 0
        self._next_style, self.is_shared = self._first_style, bool(self._earlier)
        self._names: list[str] = []
        self._subject: str | None = None
        self._baselines: list[tuple[Line2D, str, Series]] = []
        if any(earlier._subject for earlier in self._earlier):
            ax.set_title("")
        family = [*mpl.rcParams["font.family"], _japanese_font()]
        self.plain: dict[str, Any] = {"fontfamily": family, "parse_math": False, "usetex": False}
        """Text properties under which `$a_b$` stays as typed and Japanese has glyphs."""
        self.normal: dict[str, Any] = self.plain | {"fontsize": font_size}
        self.small: dict[str, Any] = self.plain | {"fontsize": 0.875 * font_size}
        self._entries: dict[tuple[bool, str], _Handle] = {}

    def say(self, code: str, /, **values: Any) -> str:
        return Message(f"figures.{code}", **values).text(self.locale)

    def unique(self, name: str) -> str:
        """The name, with a number if an earlier result on the Axes has it too."""
        self._names.append(name)
        copies = sum(name in earlier._names for earlier in self._earlier)
        return f"{name} ({copies + 1})" if copies else name

    def colour(self, style: int) -> ColorType:
        """Styles count on from those of the earlier results."""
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
        """From where the x axis is to be logarithmic, if at all. The first result on the Axes settles that."""
        return getattr(self.ax.xaxis.get_transform(), "linthresh", None) if self.is_shared else wanted

    def logarithmic(self, axis: Literal["x", "y"], start: float) -> None:
        """Make an axis logarithmic from `start`, a power of ten. A short linear stretch below it gives 0 a place."""
        getattr(self.ax, f"set_{axis}scale")("symlog", linthresh=start, linscale=0.5)
        ticks = getattr(self.ax, f"{axis}axis")
        ticks.set_major_locator(ticker.FixedLocator([0, *(start * 10.0 ** np.arange(8))]))
        ticks.set_minor_locator(ticker.NullLocator())
        ticks.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))

    def band(self, x: Array, low: Array, high: Array, colour: ColorType, level: float | None) -> None:
        """Shade a pointwise interval, if there is one."""
        if level is not None and not np.isnan(low).all():
            shade = self.ax.fill_between(x, low, high, facecolor=colour, alpha=0.17, linewidth=0, zorder=1.6)
            self.key(shade, self.say("band", level=100 * level))

    def title(self, text: str) -> None:
        self.ax.set_title(wrapped(text, 40), **self.normal)

    def about(self, name: str) -> None:
        """Say what the figure is about: in the title or, once the Axes holds several results, in the legend."""
        self._subject = name
        self.title("" if self.is_shared else name)

    def key(self, handle: _Handle, label: str, of_model: bool = False) -> None:
        """Add a line to the legend, unless it is there already. Several artists are drawn over each other."""
        self._entries.setdefault((of_model, label), handle)

    def baseline(self, line: Line2D, label: str, of: Series) -> None:
        """A reference line that depends on the rows. On a shared Axes it takes the name and colour of `of`."""
        self._baselines.append((line, label, of))

    def finish(self, legend_below: bool) -> None:
        """Keep the earlier results in view, and give all of them one legend."""
        if self.is_shared:
            ends = np.vstack([self._earlier_view.get_points(), self.ax.viewLim.get_points()])
            self.ax.set_xbound(ends[:, 0].min(), ends[:, 0].max())
            self.ax.set_ybound(ends[:, 1].min(), ends[:, 1].max())
        self._earlier.append(self)
        users_own = zip(*self.ax.get_legend_handles_labels(), strict=True)
        entries: dict[tuple[bool, str], _Handle] = {(True, label): handle for handle, label in users_own}
        for canvas in self._earlier:
            owner = f"{canvas._subject}: " if canvas._subject and self.is_shared else ""
            for (of_model, label), handle in canvas._entries.items():
                entries.setdefault((of_model, owner + label), handle)
            for line, label, of in canvas._baselines:
                if self.is_shared:
                    line.set_color(canvas.colour(of.style))
                entries[False, f"{of.label}: {label}" if self.is_shared else label] = line
        if entries:
            self._legend(sorted(entries.items(), key=lambda entry: not entry[0][0]), legend_below)

    def _legend(self, entries: Sequence[tuple[tuple[bool, str], _Handle]], below: bool) -> None:
        place: dict[str, Any] = {"loc": "best", "edgecolor": "none"}
        if below:
            breaks = max((label.get_text().count("\n") for label in self.ax.get_xticklabels()), default=0)
            figure, drop = self.ax.get_figure(root=True), (3.4 + breaks) * self.font_size
            under = offset_copy(self.ax.transAxes, figure, y=-drop, units="points")
            place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": under, "frameon": False}
        # Labels are filled in afterwards: some versions of Matplotlib drop those that start with an underscore.
        blank, size, handles = [" "] * len(entries), self.small["fontsize"], [handle for _, handle in entries]
        legend = self.ax.legend(handles, blank, fontsize=size, handlelength=2.8, borderpad=0.2, **place)
        for text, ((_, label), _) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=wrapped(label, _LEGEND_COLUMNS), **self.plain)
