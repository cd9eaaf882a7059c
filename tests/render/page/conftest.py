"""Chromium, found on PATH or through FOURFOLD_CHROMIUM."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("FOURFOLD_CHROMIUM") or shutil.which("chromium")
    if path is None:
        give_up = pytest.fail if os.environ.get("FOURFOLD_NO_SKIPS") else pytest.skip
        give_up("Chromium is not on PATH: install it, or set FOURFOLD_CHROMIUM to its executable")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-sync", "--no-first-run"])


@pytest.fixture
def visit(browser):
    """Opens a file. Every test also fails on a console message, an error or a request for anything else."""
    trouble, pages = [], []

    def open_page(path, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
