"""Chromium, found on PATH or through FOURFOLD_CHROMIUM."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = os.environ.get("FOURFOLD_CHROMIUM") or shutil.which("chromium")
    if path is None:
        give_up = pytest.fail if os.environ.get("FOURFOLD_NO_SKIPS") else pytest.skip
        give_up("Chromium is not on PATH: install it, or set FOURFOLD_CHROMIUM to its executable")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-sync", "--no-first-run"])
