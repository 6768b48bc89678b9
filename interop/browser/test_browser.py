"""Runs the tests of the page in this folder, in headless Chromium."""

import shutil
from pathlib import Path

from harness import node_tests


def test_page(broker, origin):
    script = Path(__file__).with_name("browser.test.js")
    node_tests(script, broker, page=f"{origin}/browser/", chromium=shutil.which("chromium"))
