"""Drives the web console in headless Chromium, on a broker of its own.

INTEROP_SCREENSHOTS names a directory for a picture of every page, wide and narrow.
"""

import os
import shutil
from pathlib import Path

from harness import node_tests, warren


def test_console(tmp_path):
    with warren(tmp_path / "data", tmp_path / "warren.log") as broker:
        node_tests(
            Path(__file__).with_name("console.test.js"),
            broker,
            chromium=shutil.which("chromium"),
            screenshots=os.environ.get("INTEROP_SCREENSHOTS", ""),
        )
