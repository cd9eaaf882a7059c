"""The figures of a page, as inline SVG, and the stops of the threshold slider that moves a point on them.

Everything is formatted here, so that the script only swaps text.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from fourfold.advice.phrases import is_percentage
from fourfold.core.confusion import CELLS
from fourfold.inference.curves import Columns
from fourfold.metrics.names import find_metric
from fourfold.render.charts import PLANES
from fourfold.render.document import Chart
from fourfold.render.figures.drawing import picture
from fourfold.results import numbers
from fourfold.results.report import Model
from fourfold.wording import Locale

_USUAL = ("recall", "specificity", "precision", "npv", "accuracy", "balanced_accuracy", "f1", "mcc")
_STOPS_IN_ALL, _FEWEST_STOPS = 2400, 20


class Svg(NamedTuple):
    """Its text stays text, and takes the page's font."""

    kind: str
    view_box: str
    markup: str
    """What goes inside the svg element, already escaped."""
    locate: Callable[[Columns], list[str | None]] | None
    """If the slider moves a point on it, gives the coordinates of each stop; None where they are undefined."""


def inline(chart: Chart, number: int, locale: Locale) -> Svg:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        content, ax = picture(chart, "svg", locale, {"svg.fonttype": "none", "svg.hashsalt": str(number)})
    root = ElementTree.fromstring(content)
    for element in list(root.iter()):
        _fit_for_html(element)
    width, height = map(float, root.attrib["viewBox"].split()[2:])

    def locate(columns: Columns) -> list[str | None]:
        points = np.column_stack([columns[name] for name in PLANES[chart.kind]])
        shares = (ax.transData + ax.figure.transFigure.inverted()).transform(points)
        return [f"{x * width:.1f} {(1 - y) * height:.1f}" if np.isfinite(x + y) else None for x, y in shares]

    markup = "".join(ElementTree.tostring(child, encoding="unicode") for child in root)
    return Svg(chart.kind, root.attrib["viewBox"], markup, locate if chart.kind in PLANES else None)


def _fit_for_html(element: ElementTree.Element) -> None:
    """Leave no namespaces, no ids that repeat, and no styles, which the page's security policy forbids."""
    element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
    element.tag, element.tail = element.tag.rpartition("}")[2], None
    element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    for rule in filter(str.strip, element.attrib.pop("style", "").split(";")):
        name, _, value = map(str.strip, rule.partition(":"))
        if name != "font-family":
            element.set(name, value)
    if element.tag == "g":
        element.text = None
        element.attrib.pop("id", None)
    if "d" in element.attrib:
        element.set("d", " ".join(re.sub(r"(\.\d\d)\d+", r"\1", element.attrib["d"]).split()))


class Panel(NamedTuple):
    """One model's 2×2 table at each stop, by rising threshold. A model without scores has one stop."""

    model: Model
    metrics: list[str]
    start: int
    texts: dict[str, list[str]]
    """By `threshold`, cell or metric, what to show at each stop."""
    points: dict[str, list[str | None]]
    """By the kind of figure, where each stop lies."""

    @property
    def opening(self) -> dict[str, str]:
        return {name: texts[self.start] for name, texts in self.texts.items()}


def panels(models: Sequence[Model], figures: Sequence[Svg], locale: Locale) -> list[Panel]:
    most = max(_STOPS_IN_ALL // max(sum(model.sweep is not None for model in models), 1), _FEWEST_STOPS)
    return [_panel(model, figures, most, locale) for model in models]


def _panel(model: Model, figures: Sequence[Svg], most: int, locale: Locale) -> Panel:
    # It shows the few metrics that were asked for, or else the usual ones and those that an option added.
    own = [name for name in model.metrics if (it := find_metric(name)).needs_threshold and it.reads == "table"]
    metrics = own if 0 < len(own) <= len(_USUAL) else [*_USUAL, *(name for name in own if find_metric(name).option)]
    thresholds, columns, start = model.curves.slider(model.threshold, most, [*metrics, "fpr", "recall", "precision"])
    # A threshold keeps every digit, since a rounded one would give other counts.
    texts = {"threshold": list(map(model.scale.text, thresholds))}
    texts |= {cell: list(map(numbers.count, columns[cell].tolist())) for cell in CELLS}
    for name in metrics:
        texts[name] = list(map(numbers.number, columns[name].tolist()))
        if locale.terms == "clinical" and is_percentage(name):
            texts[name] = [numbers.proportion(text).text(locale) for text in texts[name]]
    return Panel(model, metrics, start, texts, {svg.kind: svg.locate(columns) for svg in figures if svg.locate})
