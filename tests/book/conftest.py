import subprocess
import sys
from pathlib import Path

import pytest
from pdf import NO_CHROMIUM, find_chromium
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="package")
def browser():
    path = find_chromium()
    if path is None:
        pytest.skip(NO_CHROMIUM)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="package")
def site():
    """The folder of built pages. Chapters that `make book` has already run are not run again."""
    tool = Path(sys.executable).with_name("jupyter-book")
    command = [tool, "build", ROOT, "--warningiserror", "--keep-going"]
    build = subprocess.run(command, capture_output=True, text=True)
    assert build.returncode == 0, build.stdout[-3000:] + build.stderr[-3000:]
    assert "WARNING" not in build.stdout + build.stderr
    return ROOT / "_build" / "html"
