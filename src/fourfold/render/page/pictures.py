"""Figures as inline SVG, with text that stays text and takes the page's font."""

import re
import warnings
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from matplotlib.transforms import Affine2D, Transform

from fourfold.core.arrays import Floats
from fourfold.inference.curves import Columns
from fourfold.render.canvas import Chart
from fourfold.render.figures.curves import PLANES
from fourfold.render.figures.files import picture
from fourfold.wording import Locale


class Picture(NamedTuple):
    kind: str
    subject: str | None
    view_box: str
    markup: str
    """What goes inside the svg element, already escaped."""
    to_view: Transform

    @property
    def live(self) -> bool:
        """The slider moves a point on it."""
        return self.kind in PLANES

    def place(self, columns: Columns) -> Floats:
        """Where each table falls on a live picture, as rows of x and y."""
        return self.to_view.transform(np.column_stack([columns[name] for name in PLANES[self.kind]]))


def inline(chart: Chart, number: int, locale: Locale) -> Picture:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        content, ax = picture(chart, "svg", locale, {"svg.fonttype": "none", "svg.hashsalt": str(number)})
    root = ElementTree.fromstring(content)
    for element in root.iter():
        _simplify(element)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    view_box = root.attrib["viewBox"]
    width, height = map(float, view_box.split()[2:])
    to_view = ax.transData + ax.figure.transFigure.inverted() + Affine2D().scale(width, -height).translate(0, height)
    markup = "".join(ElementTree.tostring(child, encoding="unicode") for child in root)
    return Picture(chart.kind, chart.subject, view_box, markup, to_view)


def _simplify(element: ElementTree.Element) -> None:
    """Fit an element for HTML: no namespaces, no ids that repeat, and no style attribute, which the policy forbids."""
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
