"""Print the built pages as one PDF, with the solutions open and a still for each stepper."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).parents[2]
NO_CHROMIUM = "Chromium is not on the PATH, and CHROMIUM does not name it"
_FOOTER = '<div class="pageNumber" style="width: 100%; text-align: center; font-size: 9px"></div>'


def find_chromium() -> str | None:
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def bind(browser: Browser, site: Path) -> Page:
    """One browser page that holds the whole book, in the order of its contents."""
    contents = parse_toc_yaml(ROOT / "_toc.yml").root
    files = [site / f"{name}.html" for name in [contents.docname, *contents.child_files()]]
    sources = [{"url": file.as_uri(), "html": file.read_text("utf-8")} for file in files]
    page = browser.new_page(offline=True, color_scheme="light")
    page.emulate_media(media="print")
    page.goto(files[1].as_uri())  # a chapter, for its styles and its MathJax
    page.evaluate(Path(__file__).with_name("bind.js").read_text("utf-8"), sources)
    return page


def print_book(page: Page, target: Path) -> None:
    page.pdf(
        path=target,
        format="A4",
        margin={"top": "18mm", "bottom": "20mm", "left": "18mm", "right": "18mm"},
        scale=0.8,
        print_background=True,
        display_header_footer=True,
        header_template="<span></span>",
        footer_template=_FOOTER,
        outline=True,
        tagged=True,
    )


if __name__ == "__main__":
    chromium, target = find_chromium() or sys.exit(NO_CHROMIUM), ROOT / "_build/book.pdf"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        print_book(bind(browser, ROOT / "_build/html"), target)
    print(f"Wrote {target}")
