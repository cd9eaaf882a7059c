"""Whole analyses in Chromium. The numbers must be those that the command prints for flags that are written here."""

import contextlib
import io
import json
import shlex
import zipfile
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect
from support.browser import chromium
from support.command import run

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "<img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(app, browser):
    """A small laptop's window. Every test also fails on an error, a dialog or a request for anything but the app."""
    trouble, context = [], browser.new_context(viewport={"width": 1280, "height": 640})
    context.set_default_timeout(60_000)
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error.message))
    context.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
    context.on("request", lambda it: it.url.startswith(f"http://127.0.0.1:{app.port}/") or trouble.append(it.url))
    page = context.new_page()
    page.goto(app.address)
    page.goto(page.url + "?lang=en")
    yield page
    context.close()
    assert trouble == []


@contextlib.contextmanager
def next_screen(page):
    with page.expect_navigation():
        yield
    page.wait_for_selector("main:not(:has(.working))")
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


@contextlib.contextmanager
def redrawn(page):
    page.evaluate("document.querySelector('main').dataset.old = ''")
    yield
    page.wait_for_selector("main:not([data-old], :has(.working))")


def press(page, text):
    with next_screen(page):
        page.locator("a, button").filter(has_text=text).first.click()


def go_on(page):
    with next_screen(page):
        page.click(".actions .primary")


def upload(page, *paths):
    with next_screen(page):
        page.set_input_files("[name=unsorted]", paths)


def field(page, option):
    """Its section is unfolded first."""
    found = page.locator(f"[data-field={option}]")
    if not found.is_visible():
        page.locator("details", has=found).locator("summary").click()
    return found


def set_rule(page, option, subject, sign, value):
    rule = field(page, option).locator(".rule").last
    rule.locator("select").first.select_option(subject)
    if sign:
        rule.locator("[data-sign]").select_option(sign)
    rule.locator("[data-value]").fill(value)


def download(page, format):
    link = page.locator(f"a[href$='/download/{format}']")
    if not link.is_visible():
        page.click("[popovertarget]")
    with page.expect_download() as saved:
        link.click()
    return saved.value.path().read_bytes()


def printed(folder, command):
    with contextlib.chdir(folder):
        return json.loads(run(*shlex.split(command.removeprefix("fourfold ")), "--json").out)


def check_numbers(page, folder, flags):
    """The app's JSON, its command and these flags agree. Notes on options that shape only documents are left aside."""
    results = [
        json.loads(download(page, "json")),
        printed(folder, page.text_content("#command")),
        printed(folder, flags),
    ]
    for each in results:
        each["findings"] = [it["code"] for it in each["findings"] if it["code"] != "option-unused"]
        each["summary"] = each["summary"][:1]
    assert results[0] == results[1] == results[2]
    page.keyboard.press("Escape")
    return results[0]


def test_a_workbook_leads_to_a_word_file(page, tmp_path):
    random, book = np.random.default_rng(1), openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Exported by the laboratory"])
    cases, lab = book.create_sheet("Cases"), book.create_sheet("Lab")
    cases.append(["No", "Site", "Diagnosis"])
    lab.append(["No", "Marker"])
    # The rows are sorted by class, so the first 200 show only one.
    for number, is_ill in enumerate([False] * 240 + [True] * 60):
        cases.append([number, ["North", "South"][number % 2], "malignant" if is_ill else "benign"])
        lab.append([number, None if number == 7 else round(random.normal(5 - 2 * is_ill), 1)])
    book.save(tmp_path / "our cases.xlsx")

    upload(page, tmp_path / "our cases.xlsx")
    assert page.locator("select option:checked").all_inner_texts() == ["Cases"]
    with redrawn(page):
        page.click("#another-sheet")
    assert page.locator(".grid th").all_inner_texts() == ["No", "Site", "Diagnosis", "No", "Marker"]
    go_on(page)
    assert page.locator(".chips label").all_inner_texts() == ["benign (240 rows)", "malignant (60 rows)"]
    assert (page.input_value("#truth"), page.input_value("#model")) == ("Diagnosis", "Marker")
    go_on(page)
    assert "whether high or low values mean positive" in page.inner_text("[data-field=prob] #problem")
    page.select_option("[name=kind]", "lower")
    go_on(page)
    page.fill("#threshold", "4")
    page.select_option("#by", "Site")
    go_on(page)

    refusal = page.locator("[data-field=drop_missing] #problem")
    expect(refusal).to_be_focused()
    expect(refusal).to_be_in_viewport()
    assert "“Leave out rows with missing values”" in refusal.inner_text() and "--" not in refusal.inner_text()
    assert "our cases.xlsx" in refusal.inner_text() and "fourfold-app" not in refusal.inner_text()
    page.check("#drop_missing")
    go_on(page)

    flags = "report 'our cases.xlsx' --join 'our cases.xlsx' --id No --sheet 'our cases=Cases' --sheet 'our cases2=Lab'"
    flags += (
        " --truth Diagnosis --positive malignant --score Marker --lower Marker --threshold 4 --by Site --drop-missing"
    )
    found = check_numbers(page, tmp_path, flags)
    auc = f"{found['models']['Marker']['metrics']['roc_auc']['value']:.3f}"
    expect(page.frame_locator("iframe").locator(".verdict")).to_contain_text(auc)
    word = docx.Document(io.BytesIO(download(page, "docx")))
    assert word.tables and word.inline_shapes and any(auc in it.text for it in word.paragraphs)
    assert auc.encode() in download(page, "html") and b"roc_auc" in download(page, "csv")
    assert any(name.endswith("roc.svg") for name in zipfile.ZipFile(io.BytesIO(download(page, "svg"))).namelist())
    (tmp_path / "report.toml").write_bytes(download(page, "toml"))
    assert printed(tmp_path, page.text_content("#with-config"))["models"] == found["models"]

    press(page, "fourfold")
    expect(page.get_by_role("link", name="our cases.xlsx")).to_be_visible()
    upload(page, tmp_path / "our cases.xlsx", tmp_path / "report.toml")
    for _ in range(3):
        go_on(page)
    assert json.loads(download(page, "json"))["models"] == found["models"]


def test_a_study_in_japanese_with_a_file_in_shift_jis(page):
    folder = EXAMPLES / "study-ja"
    press(page, "日本語")
    upload(page, folder / "patients.xlsx", folder / "lab.csv")
    assert page.locator("select option:checked").all_inner_texts() == ["日本語（Shift-JIS）", "患者ID"]
    go_on(page)
    with redrawn(page):
        page.select_option("#truth", "骨髄鉄")
    assert page.locator("[name=pos_label]:checked").count() == 0
    page.get_by_label("欠乏（").check()
    page.select_option("[name=kind]", "lower")
    go_on(page)
    press(page, "カットオフ値はどこにする？")
    set_rule(page, "require", "recall", ">=", "８０％")
    set_rule(page, "where", "年齢", ">=", "18")
    go_on(page)
    assert "「欠損値のある行を除く」" in page.inner_text("[data-field=drop_missing] #problem")
    page.check("#drop_missing")
    go_on(page)
    flags = "threshold patients.xlsx --join lab.csv --id 患者ID --encoding lab=cp932 --truth 骨髄鉄 --positive 欠乏"
    flags += " --score フェリチン --lower フェリチン --require recall>=８０％ --where 年齢>=18 --drop-missing --lang ja"
    found = check_numbers(page, folder, flags)
    expect(page.frame_locator("iframe").locator(".verdict")).to_contain_text(f"{found['threshold']:g}")


def test_a_typed_table_by_keyboard_alone(page, tmp_path):
    with next_screen(page):
        page.press("[value=table]", "Enter")
    page.focus("[name$=tp]")
    for count in ("９０", "10", "30"):
        page.keyboard.type(count)
        page.keyboard.press("Tab")
    page.keyboard.type("many")
    with next_screen(page):
        page.keyboard.press("Enter")
    assert "“True negatives” takes a number" in page.inner_text("#problem")
    page.fill(".blamed input[type=text]", "870")
    with next_screen(page):
        page.keyboard.press("Enter")
    check_numbers(page, tmp_path, "table --tp 90 --fn 10 --fp 30 --tn 870")


def test_pasted_cells_stay_text_on_every_screen(page):
    cells = f"{MARKUP}\trisk\n" + f"{MARKUP}a\t0.8\n{MARKUP}b\t0.3\n{MARKUP}a\t0.4\n" * 3
    paste = """cells => { const clipboardData = new DataTransfer(); clipboardData.setData("text/plain", cells);
        document.body.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true})); }"""
    with next_screen(page):
        page.evaluate(paste, cells)
    assert page.locator(".grid th").all_inner_texts() == [MARKUP, "risk"]
    go_on(page)
    page.get_by_label(f"{MARKUP}a (").check()
    go_on(page)
    field(page, "level").locator("input[type=text]").fill(MARKUP)
    go_on(page)
    assert MARKUP in page.inner_text("[data-field=level] #problem")
    page.fill("#level", "90%")
    go_on(page)
    expect(page.frame_locator("iframe").locator(".facts").first).to_contain_text(f"{MARKUP}a")
    assert f"'{MARKUP}a'" in page.text_content("#command")


def test_choices_outlive_other_choices_back_reload_a_second_tab_and_a_stop(page):
    press(page, "breast tumours")
    go_on(page)
    go_on(page)
    page.fill("#prevalence", "5%")
    press(page, "Does it meet our requirements?")
    set_rule(page, "require", "roc_auc", ">=", "baseline-0.02")
    field(page, "require").get_by_text("Add another").click()
    set_rule(page, "require", "recall", ">", "80%")
    field(page, "baseline").locator("select").select_option("logistic")
    field(page, "interval").locator("select").select_option("bootstrap")
    page.fill("#resamples", "100000")
    with page.expect_navigation():
        page.click(".actions .primary")
    with next_screen(page):
        page.click(".working button")
    assert "was stopped" in page.inner_text("#problem")

    field(page, "interval").locator("select").select_option("")
    page.fill("#resamples", "")
    press(page, "Columns")
    page.go_back()
    page.reload()
    second = page.context.new_page()
    second.goto(page.url)
    go_on(second)
    flags = "gate predictions.csv --truth diagnosis --positive malignant --prob logistic --prob forest --prevalence 5%"
    check_numbers(
        second, EXAMPLES, flags + " --baseline logistic --require roc_auc>=baseline-0.02 --require recall>80%"
    )

    # A result keeps the choices that made it.
    set_rule(page, "require", "recall", ">", "99%")
    press(page, "How good is it?")
    second.reload()
    assert "recall>80%" in second.text_content("#command")


def test_dropped_files_are_stacked_unless_they_are_too_large(page):
    drop = """texts => { const dataTransfer = new DataTransfer();
        for (const text of texts) dataTransfer.items.add(new File([text], "part.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true})); }"""
    parts = ["y,p\n1,0.9\n1,0.4\n", "p,y\n0.2,0\n"]
    page.evaluate("document.body.dataset.limit = 20")
    page.evaluate(drop, parts)
    assert "up to 500 MB" in page.inner_text("#notice")
    page.reload()
    with next_screen(page):
        page.evaluate(drop, parts)
    assert page.locator(".file").all_inner_texts() == ["part.csv", "part-2.csv"]
    assert page.inner_text(".bar .hint") == "3 rows, 2 columns"
