"""The report as one file that needs nothing else and may load nothing else."""

import base64
import hashlib
from importlib.metadata import version
from typing import NamedTuple

from fourfold.render.page.methods import methods_paragraph
from fourfold.render.page.templating import asset, fill
from fourfold.results.report import Report

_MOST_BYTES = 1_950_000
_BYTES_PER_CELL = 30
_DRAWN_MODELS = 6


class Detail(NamedTuple):
    """How much the longest tables hold. None is all; the page says what it leaves out."""

    every_segment_metric: bool = False
    every_difference: bool = False
    segment_models: int | None = None
    segment_columns: int | None = None


_DETAILS = (
    Detail(every_segment_metric=True, every_difference=True),
    Detail(every_difference=True),
    Detail(segment_models=2),
    Detail(segment_models=1),
    Detail(segment_models=1, segment_columns=3),
    Detail(segment_models=1, segment_columns=1),
)


def report_page(report: Report, lang: str = "en") -> str:
    # Imported here so that the notebook's tables do without Matplotlib.
    from fourfold.render.page.explorer import panels
    from fourfold.render.page.pictures import gallery

    chosen = [model.name for model in sorted(report.models, key=lambda model: model.sweep is None)[:_DRAWN_MODELS]]
    drawn = [model for model in report.models if model.name in chosen]
    pictures = gallery(report, drawn, lang)
    style, script = asset("tables.css") + asset("page.css"), asset("page.js")
    parts = {
        "report": report,
        "version": version("fourfold"),
        "drawn": drawn,
        "pictures": pictures,
        "panels": panels(drawn, [picture for picture in pictures if picture.live]),
        "methods": methods_paragraph(report),
        "style": style,
        "script": script,
        "policy": f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    }
    cells = sum(map(len, report.segments.values())) * sum(len(model.metrics) for model in report.models)
    hopeless = cells * _BYTES_PER_CELL > _MOST_BYTES
    for detail in _DETAILS[1:] if hopeless else _DETAILS:
        page = fill("page.html", lang, detail=detail, **parts)
        if len(page.encode(errors="backslashreplace")) <= _MOST_BYTES:
            break
    return page


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
