"""The page in Chromium."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from support.evaluations import HOSTILE, hostile, sample

import fourfold as ff
from fourfold.render.document import Code, Column, Document, Paragraph, Styled, Table, Value
from fourfold.render.page import write_page
from fourfold.wording import Locale

TRUTH, PROB, NOISY = sample(5000)
CELLS = ("tp", "fp", "fn", "tn")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    result = ff.evaluate(truth=TRUTH, prob={"old": NOISY}, score={"new": PROB}, threshold={"old": 0.4}, by=PROB > 0.99)
    result.to_html(path)
    return path


def shown(page):
    return dict(
        page.eval_on_selector_all(".panel:visible [data-shows]", "all => all.map(e => [e.dataset.shows, e.innerText])")
    )


def table(texts):
    return ff.Confusion(**{cell: int(texts[cell].replace(",", "")) for cell in CELLS})


def marked(page, style):
    script = "(all, style) => all.map(e => [e.className, getComputedStyle(e)[style]])"
    return dict(page.eval_on_selector_all(".panel:visible td[class]", script, style))


@pytest.mark.parametrize(("model", "score"), [("old", NOISY), ("new", PROB)], ids=["prob", "score"])
def test_the_slider_shows_the_librarys_counts_and_metrics(visit, report, model, score):
    page = visit(report)
    page.get_by_role("radio", name=model).check()
    slider, seen = page.get_by_role("slider"), set()
    for stop in np.linspace(0, int(slider.get_attribute("max")), 7).round().astype(int):
        slider.fill(str(stop))
        texts = shown(page)
        threshold = float(texts["threshold"])
        assert table(texts) == ff.confusion(TRUTH, score, threshold=threshold)
        assert float(texts["f1"]) == pytest.approx(ff.f1(TRUTH, score, threshold=threshold), abs=5e-4)
        seen.add(threshold)
    assert len(seen) == 7 and min(seen) == score.min() and max(seen) > score.max()


def test_the_slider_starts_at_the_reports_threshold_and_works_by_keyboard(visit, report):
    page = visit(report)
    page.get_by_role("radio", name="old").check()
    start = shown(page)
    assert start["threshold"] == "0.4" and table(start) == ff.confusion(TRUTH, NOISY, threshold=0.4)
    page.get_by_role("slider").press("ArrowRight")
    moved = shown(page)
    assert float(moved["threshold"]) > 0.4 and table(moved) != table(start)
    assert page.get_by_role("slider").get_attribute("aria-valuetext") == moved["threshold"]
    assert page.locator(".panel:visible .moved").is_visible()
    assert page.get_by_role("textbox", name="Threshold").input_value() == moved["threshold"]
    page.get_by_role("button", name="Reset").press("Enter")
    assert shown(page) == start and not page.locator(".panel:visible .moved").is_visible()


def test_the_point_on_the_roc_curve_stands_at_the_tables_rates(visit, report):
    page = visit(report)
    page.get_by_role("slider").fill("200")
    cells, figure = table(shown(page)), page.get_by_role("img", name="ROC curve")
    # The chance line runs from (0, 0) to (1, 1), which gives the scale.
    boxes = "e => { const box = e.getBoundingClientRect(); return [box.left, box.bottom, box.width, box.height] }"
    left, bottom, width, height = figure.locator('path[stroke="#6b7480"][clip-path]').evaluate(boxes)
    x, y, across, up = figure.locator(".cursor").evaluate(boxes)
    assert (x + across / 2 - left) / width == pytest.approx(cells.fp / (cells.fp + cells.tn), abs=0.005)
    assert (bottom - y + up / 2) / height == pytest.approx(cells.tp / (cells.tp + cells.fn), abs=0.005)


@pytest.mark.parametrize("forced", ["none", "active"], ids=["own colours", "forced colours"])
def test_focus_or_the_pointer_marks_a_metrics_cells(visit, report, forced):
    page = visit(report, forced_colors=forced)
    plain = marked(page, "backgroundColor")["tp"]
    metric = page.locator(".panel:visible .readings li")

    def marks():
        numerator = {cell for cell, fill in marked(page, "backgroundColor").items() if fill != plain}
        return numerator, {cell for cell, edge in marked(page, "boxShadow").items() if edge != "none"}

    assert marks() == (set(), set())
    metric.filter(has_text="Precision (PPV)").focus()
    assert marks() == ({"tp"}, {"tp", "fp"})
    metric.filter(has_text="Specificity").hover()
    assert marks() == ({"tn"}, {"tn", "fp"})


def test_without_javascript_every_table_and_figure_shows_and_no_dead_control(visit, report):
    page = visit(report, java_script_enabled=False)
    for fold in page.locator("details:has(figure) > summary").all():
        fold.click()
    counts = page.locator(".panel:visible").last.locator(".cells b").all_inner_texts()
    expected = ff.confusion(TRUTH, NOISY, threshold=0.4)
    assert counts == [f"{getattr(expected, cell):,}" for cell in ("tp", "fn", "fp", "tn")]
    assert (
        page.locator(".panel:visible").count() == 2
        and page.locator("figure svg:visible").count() == page.locator("figure").count() > 8
    )
    assert page.locator("input:visible, button:visible").count() == 0


def test_print_shows_every_model_and_no_control(visit, report):
    page = visit(report)
    page.emulate_media(media="print")
    assert page.locator(".panel:visible").count() == 2
    assert page.locator("input:visible, button:visible, nav:visible").count() == 0


def test_hostile_names_stay_text_on_a_phone_that_does_not_scroll_sideways(visit, tmp_path):
    path = tmp_path / "report.html"
    hostile(tmp_path).to_html(path, lang="ja")
    page = visit(path, viewport={"width": 340, "height": 700})
    text = page.locator("body").inner_text()
    assert [name for name in HOSTILE if name not in text] == []
    assert page.locator("marquee").count() == 0 and page.locator("b:text-is('x')").count() == 0
    assert f"{HOSTILE[0]}：AUC" in page.locator("figure svg").first.text_content()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert tmp_path.name not in path.read_text(encoding="utf-8")


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, report, tmp_path):
    changed = tmp_path / "changed.html"
    changed.write_text(report.read_text(encoding="utf-8") + "<script>window.ran = true</script>", encoding="utf-8")
    page = browser.new_page()
    page.goto(changed.as_uri())
    assert page.get_by_role("slider").is_visible() and page.evaluate("window.ran") is None
    page.close()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Eight models, of which the last is best, in 200 wards, of which one has its predictions reversed."""
    ward, rng = np.arange(5000) % 200, np.random.default_rng(0)
    right = {f"run{number}": rng.random(5000) < 0.6 + number / 20 for number in range(8)}
    pred = {name: (is_right & (ward != 123)) == TRUTH for name, is_right in right.items()}
    path = tmp_path_factory.mktemp("page") / "crowded.html"
    ff.evaluate(truth=TRUTH, pred=pred, by={"ward": ward}, metrics=["accuracy", "recall"]).to_html(path)
    return path


def test_the_best_model_and_the_weakest_segment_come_first_and_the_rest_unfolds_by_keyboard(visit, crowded):
    page = visit(crowded)
    assert page.locator(".panel:visible").get_attribute("data-model") == "run7"
    page.get_by_role("radio", name="run1").check()
    assert page.locator(".panel:visible").get_attribute("data-model") == "run1"
    forest = page.locator(".table", has=page.get_by_role("heading", name="Accuracy by ward", exact=True))
    names = forest.locator("tbody th:visible:not(:empty)")
    assert [name.split()[0] for name in names.all_inner_texts()[:2]] == ["All", "123"] and names.count() == 11
    assert page.evaluate("document.documentElement.scrollHeight") < 10_000
    forest.locator("summary").press("Enter")
    assert names.count() == 201


def test_print_unfolds_every_table_even_without_javascript(visit, report):
    page = visit(report, java_script_enabled=False)
    folded = page.locator("details table").first
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.is_visible()


def copied(page, name):
    """The text and the markup that a Copy button puts on the clipboard."""
    page.evaluate(
        "addEventListener('copy', e => taken = ['plain', 'html'].map(it => e.clipboardData.getData('text/' + it)))"
    )
    page.get_by_role("button", name=f"Copy: {name}", exact=True).first.press("Enter")
    return page.evaluate("window.taken")


def test_a_copied_table_keeps_its_title_thresholds_and_notes_and_only_names_get_an_apostrophe(visit, tmp_path):
    values = [Value("recall", ff.Estimate(0.02, -0.01, 0.05), difference=True), Value("recall", ff.Estimate(-0.5))]
    undefined = ff.evaluate(ff.Confusion(tp=0, fp=0, fn=4, tn=9)).metric("precision")
    columns = [
        Column("Model", [Styled("=1+1", aside="A meaning"), "+1+1", "<b>x</b>"]),
        Column(Styled("new", aside="threshold 0.3"), [*values, Value("precision", undefined)]),
        Column("SD", ["-0.25", "＠A1", "3/12"]),
    ]
    blocks = [Table("-old", columns, ["A note."]), Code("sql", ["SELECT 1", "  - 2"]), Paragraph("A.", quotable=True)]
    blocks.append(Code("text", ["--where a=1", "--where b=2"]))
    (tmp_path / "page.html").write_bytes(write_page(Document("Copies", blocks=blocks), Locale()))
    page = visit(tmp_path / "page.html")
    text, markup = copied(page, "-old")
    assert [line.split("\t") for line in text.split("\n")] == [
        ["'-old"],
        ["Model", "new (threshold 0.3)", "SD"],
        ["'=1+1", "+0.020 [-0.010, +0.050]", "-0.25"],
        ["'+1+1", "-0.500", "'＠A1"],
        ["<b>x</b>", "– *1", "3/12"],
        ["A note."],
        [f"*1 {undefined.reason}"],
        ["Copies"],
    ]
    assert "&lt;b&gt;x" in markup and markup.count("mso-number-format") == markup.count("<td") == 16
    quotes = "SELECT 1\n  - 2", "A.", "--where a=1", "--where b=2"
    for box, expected in zip(page.locator(".quotable button").all(), quotes, strict=True):
        box.click()
        assert page.evaluate("window.taken[0]") == expected


def test_the_explorer_the_key_metrics_and_the_methods_can_be_copied(visit, report):
    page = visit(report)
    page.get_by_role("radio", name="old").check()
    page.get_by_role("textbox", name="Threshold").fill("0.2")
    page.get_by_role("combobox", name="Segment").select_option(label="False")
    rows = [line.split("\t") for line in copied(page, "old")[0].split("\n")]
    cells = ff.confusion(TRUTH[PROB <= 0.99], NOISY[PROB <= 0.99], threshold=0.2)
    assert rows[0] == ["old, Threshold 0.2, by: False"] and rows[2][1:] == [f"{cells.tp:,}", f"{cells.fn:,}"]
    assert rows[4][:2] == ["Recall (sensitivity)", f"{cells.tp / (cells.tp + cells.fn):.3f}"]
    rows = [line.split("\t") for line in copied(page, "Key metrics")[0].split("\n")]
    assert rows[1] == ["Metric", "new", "old"] and rows[2][1].startswith(f"{ff.roc_auc(TRUTH, PROB):.3f} [")
    assert rows[-2] == ["Evaluation of new, old"] and "old" in rows[-1][0] and "0.4 or more" in rows[-1][0]
    assert copied(page, "Evaluation of new, old")[0].split("\n") == page.locator(".verdict p").all_inner_texts()
    assert copied(page, "Methods")[0] == page.locator("section").last.locator("p").inner_text()


def test_a_forest_plot_is_saved_with_the_rows_that_are_unfolded(visit, crowded):
    page = visit(crowded)
    forest = page.locator(".table", has=page.get_by_role("heading", name="Accuracy by ward", exact=True))
    for segments in (11, 201):
        with page.expect_download() as saving:
            forest.get_by_role("button", name="Save (SVG)").click()
        root = ElementTree.parse(saving.value.path()).getroot()
        dots, on_page = root.findall("{*}circle"), forest.locator("circle:visible")
        assert len(dots) == on_page.count() == 4 * segments and "Accuracy by ward" in "".join(root.itertext())
        shares = on_page.evaluate_all("all => all.map(e => parseFloat(e.getAttribute('cx')))")
        assert np.corrcoef([float(dot.get("cx")) for dot in dots], shares)[0, 1] == pytest.approx(1)
        forest.locator("summary").click()


@pytest.mark.parametrize("format", ["SVG", "PNG"])
def test_a_figure_is_saved_without_the_sliders_point(visit, report, format):
    page = visit(report)
    with page.expect_download() as saving:
        page.get_by_role("button", name=f"Save ({format}): ROC curve", exact=True).click()
    assert saving.value.suggested_filename == f"roc.{format.lower()}"
    if format == "SVG":
        root = ElementTree.parse(saving.value.path()).getroot()
        assert root.tag == "{http://www.w3.org/2000/svg}svg" and "AUC" in "".join(root.itertext())
        assert root.find(".//*[@class='cursor']") is None
    else:
        Image.open(saving.value.path()).verify()
        pixels = np.asarray(image := Image.open(saving.value.path()))
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert (
            pixels.shape[1] > 1000
            and (pixels[..., 3] > 250).mean() > 0.99
            and 0.01 < (pixels[..., 0] < 128).mean() < 0.2
        )


@pytest.mark.parametrize("forced", ["automatic dark mode", "high contrast"])
def test_a_figure_keeps_its_colours_when_the_browser_forces_dark_ones(visit, report, forced):
    def brightness(page):
        return np.asarray(Image.open(io.BytesIO(page.locator("figure svg").first.screenshot())).convert("L")).mean()

    page = visit(report)
    usual = brightness(page)
    page.emulate_media(color_scheme="dark", forced_colors="active" if forced == "high contrast" else "none")
    if forced == "automatic dark mode":
        page.context.new_cdp_session(page).send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    assert usual > 200 and brightness(page) == pytest.approx(usual, abs=3)
