"""Tables for Jupyter: no script, no figure, and styles that stay within the fragment."""

from fourfold.render.page.templating import asset, fill
from fourfold.results.report import Report

_SEGMENTS = 40


def notebook_html(report: Report, lang: str = "en", comparisons_only: bool = False) -> str:
    style = asset("tables.css")
    return fill("notebook.html", lang, report=report, comparisons_only=comparisons_only, style=style, most=_SEGMENTS)
