"""A document as HTML: one page that needs nothing else and may load nothing else, or a fragment for Jupyter."""

import base64
import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any

import jinja2

from fourfold.core.version import VERSION
from fourfold.metrics.names import find_metric
from fourfold.render import phrasing
from fourfold.render.document import Document, Element, Explorer, Figure, Section, Table, Topic, styled, values, walk
from fourfold.render.estimates import Footnotes, list_of_methods
from fourfold.render.forest import axis_of
from fourfold.wording import Locale, Message

_MOST_BYTES = 1_950_000
_MOST_ROWS_IN_A_NOTEBOOK = 100
_CELLS_OF_A_FIGURE = 300


def write_page(document: Document, locale: Locale) -> bytes:
    """A page that would be too large loses its largest folded topics, then the ends of long tables, and says so."""
    # These need Matplotlib, which the notebook's fragment does without.
    from fourfold.render.page.explorer import panels
    from fourfold.render.page.pictures import inline

    blocks = list(walk(document.blocks))
    figures = [block for block in blocks if isinstance(block, Figure)]
    pictures = {id(figure): inline(figure.chart, number, locale) for number, figure in enumerate(figures)}
    live = [picture for picture in pictures.values() if picture.live]
    style, script = _asset("tables.css") + _asset("page.css"), _asset("page.js")
    parts = {
        "sections": [block for block in document.blocks if isinstance(block, Section)],
        "pictures": pictures,
        "panels": {id(block): panels(block.models, live, locale) for block in blocks if isinstance(block, Explorer)},
        "style": style,
        "script": script,
        "policy": f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'",
    }
    most_rows = max((len(block.rows) for block in blocks if isinstance(block, Table)), default=1)
    folded = sorted((block for block in blocks if isinstance(block, Topic) and block.folded), key=_size)
    kept = len(folded)
    while True:
        left_out = {id(topic) for topic in folded[kept:]}
        page = _fill("page.html", document, locale, most_rows=most_rows, left_out=left_out, **parts)
        content = page.encode(errors="backslashreplace")
        if len(content) <= _MOST_BYTES or (most_rows == 1 and not kept):
            return content
        if kept:
            kept //= 2
        else:
            most_rows = max(int(most_rows * min(_MOST_BYTES / len(content), 0.8)), 1)


def _size(topic: Topic) -> int:
    """About how much of a page it takes, in table cells."""
    return len(list(values(topic.blocks))) + _CELLS_OF_A_FIGURE * sum(isinstance(it, Figure) for it in topic.blocks)


def write_fragment(document: Document, locale: Locale) -> str:
    """For a notebook: no script, no figure, and styles that stay within the fragment."""
    document = document._replace(blocks=[*document.blocks, *list_of_methods(document)])
    parts = {"style": _asset("tables.css"), "most_rows": _MOST_ROWS_IN_A_NOTEBOOK, "left_out": ()}
    return _fill("notebook.html", document, locale, pictures={}, panels={}, **parts)


def _fill(template: str, document: Document, locale: Locale, **parts: Any) -> str:
    parts["footnotes"] = functools.partial(Footnotes, locale, document.level is not None)
    opening = {"account": phrasing.account_of_rows(document), "findings": list(phrasing.findings(document, locale))}
    return _environment(locale).get_template(template).render(document=document, **opening, **parts)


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
        class_labels=phrasing.class_labels,
        label=phrasing.label,
        notes_on_cells=phrasing.notes_on_cells,
        caption=phrasing.caption,
        counts=phrasing.cell_counts,
        metric=find_metric,
        axis_of=axis_of,
    )
    environment.filters.update(kind=lambda thing: type(thing).__name__, id=id, styled=styled, runs=_runs)
    return environment


def _runs(blocks: Sequence[Element]) -> Iterator[Element | list[Element]]:
    """The blocks, with neighbouring figures gathered into lists so that they stand side by side."""
    for are_figures, neighbours in itertools.groupby(blocks, lambda block: isinstance(block, Figure)):
        run = list(neighbours)
        yield from [run] if are_figures else run


def _asset(name: str) -> str:
    return (resources.files(__name__) / "templates" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
