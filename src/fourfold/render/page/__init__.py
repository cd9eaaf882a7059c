"""A document as HTML: one page that needs nothing else and may load nothing else, or a fragment for Jupyter."""

import base64
import functools
import hashlib
import html
import math
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any

import jinja2

from fourfold.advice.naming import Naming
from fourfold.core.estimate import Estimate
from fourfold.core.version import VERSION
from fourfold.metrics.names import find_metric
from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Chart, Document, Topic, styled, values, walk
from fourfold.render.figures.drawing import picture
from fourfold.render.page.explorer import FEWEST_CASES, panels
from fourfold.render.page.svg import inline
from fourfold.render.phrasing import Footnotes, list_of_methods, span
from fourfold.wording import Locale, Message, entry, joined

_MOST_BYTES = 1_950_000
_MOST_ROWS_IN_A_NOTEBOOK, _FIGURES_IN_A_NOTEBOOK = 100, 3
_CELLS_OF_A_FIGURE = 300
_SCRIPTS = ("page.js", "numbers.js", "explorer.js", "export.js", "layout.js")


def write_page(document: Document, locale: Locale) -> bytes:
    """A page that would be too large loses its largest folded topics, then the ends of long tables, and says so."""
    blocks = list(walk(document.blocks))
    charts = [block for block in blocks if isinstance(block, Chart)]
    svgs = {id(chart): inline(chart, number, locale) for number, chart in enumerate(charts)}
    style, script = _asset("tables.css") + _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    parts = {
        "sections": [block for block in document.blocks if isinstance(block, doc.Section)],
        "svgs": svgs,
        "panels": {id(it): list(panels(it, locale)) for it in blocks if isinstance(it, doc.Explorer)},
        "sentences": {code: _with_blanks(f"page.script.{code}", locale) for code in entry("page.script")},
        "style": style,
        "script": script,
        "policy": f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    }
    most_rows = max((len(block.rows) for block in blocks if isinstance(block, doc.Table)), default=1)
    folded = sorted((block for block in blocks if isinstance(block, Topic) and block.folded), key=_size)
    kept = len(folded)
    while True:
        left_out = {id(topic) for topic in folded[kept:]}
        page = _fill("page.html", document, locale, most_rows=most_rows, left_out=left_out, **parts)
        content = page.encode(errors="backslashreplace")
        if document.all or len(content) <= _MOST_BYTES or (most_rows == 1 and not kept):
            return content
        if kept:
            kept //= 2
        else:
            most_rows = max(int(most_rows * min(_MOST_BYTES / len(content), 0.8)), 1)


def _with_blanks(code: str, locale: Locale) -> str:
    """A sentence whose placeholders are left for the script to fill."""
    return Message(code, **{name: f"{{{name}}}" for name in re.findall(r"{(\w+)}", entry(code)["en"])}).text(locale)


def _size(topic: Topic) -> int:
    """About how much of a page it takes, in table cells."""
    return len(list(values(topic.blocks))) + _CELLS_OF_A_FIGURE * sum(isinstance(it, Chart) for it in topic.blocks)


def write_fragment(document: Document, locale: Locale) -> str:
    """For a notebook: no script, one row of figures, and styles that stay within the fragment."""
    methods = doc.Section(Message("page.heading.methods"), list_of_methods(document))
    document = document._replace(blocks=[*document.blocks, *[methods] * bool(methods.blocks)])
    parts = {"style": _asset("tables.css"), "most_rows": _MOST_ROWS_IN_A_NOTEBOOK, "left_out": ()}
    charts = [block for block in walk(document.abridged().blocks) if isinstance(block, Chart)]
    images = [(it, base64.b64encode(picture(it, "svg", locale)[0]).decode()) for it in charts[:_FIGURES_IN_A_NOTEBOOK]]
    return _fill("notebook.html", document, locale, images=images, svgs={}, panels={}, **parts)


def _fill(template: str, document: Document, locale: Locale, **parts: Any) -> str:
    parts["footnotes"] = functools.partial(Footnotes, locale, document.level)
    parts["account"] = list(phrasing.account_of_rows(document))
    parts["findings"] = list(phrasing.findings(document, locale))
    parts["folded_findings"] = list(phrasing.findings(document, locale, folded=True))
    return _environment(locale).get_template(template).render(document=document, **parts)


@functools.cache
def _environment(locale: Locale) -> jinja2.Environment:
    """Everything is escaped unless it is the package's own CSS, script or figure."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value.text(locale) if isinstance(value, Message) else value,
    )
    environment.globals.update(
        lang=locale.lang,
        version=VERSION,
        t=lambda code, **given: Message(f"page.{code}", **given),
        Message=Message,
        joined=joined,
        phrasing=phrasing,
        metric=find_metric,
        Naming=Naming,
        fewest_cases=FEWEST_CASES,
        axis_of=functools.partial(_ForestAxis, locale),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters.update(kind=lambda thing: type(thing).__name__, id=id, styled=styled)
    environment.filters.update(flags_whole=functools.partial(_with_flags_whole, locale))
    environment.tests.update(states_threshold=lambda it: "threshold" in it.values or it.code.endswith("-threshold"))
    return environment


def _with_flags_whole(locale: Locale, words: doc.Words) -> str:
    """The words as HTML in which a flag is on one line. A browser would break it after any of its hyphens."""
    text = html.escape(words.text(locale) if isinstance(words, Message) else words)
    return re.sub(r"--[a-z][a-z-]*", r"<kbd>\g<0></kbd>", text)


class _ForestAxis:
    """The axis of a forest plot that is drawn in a table. It holds every estimate and reference line of the rows."""

    def __init__(self, locale: Locale, rows: Sequence[Sequence[doc.TableCell]]) -> None:
        found = [cell for row in rows for cell in row if isinstance(cell, doc.Value)]
        lines = [Estimate(each.reference) for each in found if each.reference is not None]
        self.low, self.high = span([*(each.estimate for each in found), *lines])
        rough = (self.high - self.low) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        self.ticks = [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        self._in_percent = any(phrasing.reading(each, locale).value.endswith("%") for each in found)

    def label(self, tick: float) -> str:
        return f"{100 * tick:g}%" if self._in_percent else f"{tick:g}"

    def at(self, value: float | None) -> str | None:
        """The place of a value along the axis; None if it has none."""
        if value is None or not math.isfinite(value):
            return None
        return f"{min(max(100 * (value - self.low) / (self.high - self.low), 0), 100):.1f}%"


def _asset(name: str) -> str:
    return (resources.files(__name__) / "templates" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
