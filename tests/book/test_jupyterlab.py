"""A chapter in a live JupyterLab, served on loopback."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest
from equations import chapters, read
from playwright.sync_api import expect

PATIENCE = 120_000  # milliseconds


@pytest.fixture
def lab_address(tmp_path):
    """JupyterLab, holding the start of chapter 4: its first source listing and stepper."""
    notebook = read(chapters()[3])
    last = next(i for i, cell in enumerate(notebook.cells) if cell.source.startswith("Stepper("))
    notebook.cells = notebook.cells[: last + 1]
    nbformat.write(notebook, tmp_path / "chapter.ipynb")
    settings = tmp_path / "settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    folders = {
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    }
    environment = os.environ | {name: str(tmp_path / folder) for name, folder in folders.items()}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", "--allow-root"]
    command += [
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as lab:
        try:
            for _ in range(PATIENCE // 100):
                if list(tmp_path.glob("runtime/jpserver-*-open.html")):
                    break
                time.sleep(0.1)
            server = json.loads(next(tmp_path.glob("runtime/jpserver-*.json")).read_text())
            yield f"{server['url']}lab/tree/chapter.ipynb?token={server['token']}"
        finally:
            lab.terminate()


def test_a_reader_moves_the_slider_and_changes_the_seed(browser, lab_address):
    page = browser.new_page(viewport={"width": 1200, "height": 2500})
    page.set_default_timeout(PATIENCE)
    page.route(lambda url: "//127.0.0.1" not in url, lambda route: route.abort())
    page.goto(lab_address)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

    caption, image = page.locator(".widget-html-content"), page.locator("img.widget-image")
    expect(caption).to_contain_text("Break 1:", timeout=PATIENCE)
    expect(page.locator(".jp-OutputArea-output code").first).to_contain_text("def weights_from")
    first = image.screenshot()
    page.locator(".noUi-handle").press("ArrowRight")
    expect(caption).to_contain_text("Break 2:", timeout=PATIENCE)
    second, words = image.screenshot(), caption.inner_text()
    assert second != first

    page.locator(".widget-text input").fill("7")
    page.keyboard.press("Enter")
    expect(caption).not_to_have_text(words, timeout=PATIENCE)
    assert "Break 2:" in caption.inner_text() and image.screenshot() != second
    page.close()
