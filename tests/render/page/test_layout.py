"""No number wraps and nothing is clipped, on a phone and on paper."""

from pathlib import Path

import numpy as np
import pytest
from support.evaluations import sample

import fourfold as ff
from fourfold.render.document import Document, Section
from fourfold.render.page import write_page
from fourfold.wording import Locale

FAULTS = (Path(__file__).parents[2] / "support" / "faults.js").read_text(encoding="utf-8")
TRUTH, PROB, NOISY = sample(1200)
A4 = 673
"""In pixels, within the margins."""


@pytest.fixture(scope="module")
def widest():
    """The widest tables and the longest code, of several analyses together."""
    models = {"gradient_boosted_trees_v2": PROB, "old": NOISY, "mean": (PROB + NOISY) / 2, "square": PROB**2}
    site = np.resize(["St Mary's University Hospital", "大阪大学医学部附属病院"], 1200)
    results = [
        ff.evaluate(truth=TRUTH, prob=models, by={"site": site}, count=np.full(1200, 900)),
        ff.gate(truth=TRUTH, prob=models, by={"site": site}, require=["recall>=0.7", "specificity>=0.7", "f1>=0.5"]),
        ff.calibrate(truth=TRUTH, prob=NOISY, method="isotonic"),
    ]
    tiles = ff.evaluate(ff.Confusion(tp=12_345_678, fp=2_345_678, fn=3_456_789, tn=98_765_432))
    return [block for result in (*results, tiles) for block in result._document(full=True).blocks]


@pytest.mark.parametrize("locale", [Locale(), Locale("ja", terms="clinical")], ids=["en", "ja-clinical"])
def test_no_number_wraps_and_nothing_is_clipped(visit, tmp_path, widest, locale):
    blocks = [each for each in widest if not (isinstance(each, Section) and each.heading.code.endswith("figures"))]
    (tmp_path / "page.html").write_bytes(write_page(Document("Wide", blocks=blocks, level=0.95), locale))
    page = visit(tmp_path / "page.html", viewport={"width": 360, "height": 700})
    assert page.evaluate(FAULTS) == []
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true) || new Promise(setTimeout)")
    assert page.evaluate(FAULTS) == [] and page.locator(".cards").count() > 0

    # The tables are fitted while the phone is still narrow, as when it prints.
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4, "height": 700})
    assert page.evaluate(FAULTS) == [] and page.locator(".cards").count() == 0
    assert min(page.eval_on_selector_all(".scroll tbody th", "all => all.map(e => e.offsetWidth)")) > 75

    # The check itself notices a table that was not fitted.
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('.scroll table').forEach(table => table.style.minWidth = '500px')")
    assert any(fault.startswith("clipped") for fault in page.evaluate(FAULTS))
