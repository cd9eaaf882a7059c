"""Write every figure that a report can give into a folder."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fourfold.core.errors import refusal
from fourfold.render.canvas import STYLES, Chart
from fourfold.render.figures import charts
from fourfold.render.output import check_target, write_whole
from fourfold.results.report import Report
from fourfold.wording import PYTHON, Locale

_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
_FOREST_LINES = 60


def write_figures(report: Report, folder: str | Path, format: str, locale: Locale = PYTHON) -> list[Path]:
    """The folder is created if need be. Returns the files written."""
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise refusal("figures.no-folder", path=str(folder), cause=error.strerror) from error
    files = {folder / f"{stem}.{format}": chart for stem, chart in _stems(report).items()}
    for path in files:
        check_target(path, report.data.files)
    for path, chart in files.items():
        write_whole(path, picture(chart, format, locale)[0], report.data.files)
    return list(files)


def picture(chart: Chart, format: str, locale: Locale, settings: dict[str, Any] | None = None) -> tuple[bytes, Axes]:
    """The chart as a file's bytes, the same whatever the date and the user's Matplotlib settings, and its axes."""
    # Journals refuse the Type 3 fonts that Matplotlib puts in a PDF by default.
    with matplotlib.style.context(["default", {"svg.hashsalt": "fourfold", "pdf.fonttype": 42, **(settings or {})}]):
        figure, content = Figure(), io.BytesIO()
        ax = chart.filling(figure, locale)
        figure.savefig(content, format=format, dpi=300, metadata=_UNDATED[format])
    return content.getvalue(), ax


def _every_chart(report: Report) -> Iterator[Chart]:
    yield from charts.together(report)
    for model in report.models:
        yield from charts.possible(report, ("confusion", "scores", "thresholds", "log-loss"), model.name)
    rows = _FOREST_LINES // min(len(report.models), STYLES)
    for by, segments in report.segments.items():
        parts = (slice(start, start + rows) for start in range(0, len(segments), rows))
        yield from charts.trends(report, by) or (charts.by_segment(report, by=by, part=part) for part in parts)


def _stems(report: Report) -> dict[str, Chart]:
    """File names that are safe on any system and differ by more than case."""
    stems: dict[str, Chart] = {}
    for chart in _every_chart(report):
        named = chart.subject and (chart.kind in ("segments", "trend") or len(report.models) > 1)
        words = re.findall(r"\w+", chart.subject or "") if named else []
        stem = wanted = "-".join([chart.kind, *words])[:60]
        taken, copy = {name.casefold() for name in stems}, 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{wanted}-{copy}"
        stems[stem] = chart
    return stems
