"""The figures of a page, as inline SVG."""

import re
import warnings
from typing import Any, NamedTuple
from xml.etree import ElementTree

from fourfold.render.charts import PLANES
from fourfold.render.document import Chart
from fourfold.render.figures.drawing import picture
from fourfold.wording import Locale


class Svg(NamedTuple):
    """Its text stays text, and takes the page's font."""

    view_box: str
    markup: str
    """What goes inside the svg element, already escaped."""
    plane: dict[str, Any] | None
    """If a 2×2 table is a point on it: the metrics along its axes, where (0, 0) and (1, 1) lie, and its highest y."""


def inline(chart: Chart, number: int, locale: Locale) -> Svg:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, with its own fonts.
        content, ax = picture(chart, "svg", locale, {"svg.fonttype": "none", "svg.hashsalt": str(number)})
    root, plane = ElementTree.fromstring(content), None
    for element in list(root.iter()):
        _fit_for_html(element)
    if chart.kind in PLANES:
        width, height = map(float, root.attrib["viewBox"].split()[2:])
        shares = (ax.transData + ax.figure.transFigure.inverted()).transform([(0, 0), (1, 1)])
        corners = (shares * (width, -height) + (0, height)).round(2).tolist()
        plane = {"metrics": PLANES[chart.kind], "corners": corners, "top": ax.get_ylim()[1]}
    markup = "".join(ElementTree.tostring(child, encoding="unicode") for child in root)
    return Svg(root.attrib["viewBox"], markup, plane)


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
