"""The chapters as they are stored."""

import re

import nbformat
import pytest
from equations import BOOK, CLAIM, DEFINITION, chapters, checks, equations, read, unchecked
from repository import SETTING, public_url, repository_url


@pytest.fixture(params=chapters(), ids=lambda path: path.stem)
def chapter(request):
    return read(request.param)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_every_claim_has_a_check_and_every_check_a_claim(chapter):
    assert unchecked(chapter) == []
    claims = {label for label, _ in equations(chapter) if label.startswith(CLAIM)}
    assert {check.label for check in checks(chapter)} == claims


def test_a_claim_without_a_check_is_found():
    text = "$$ a := 1 $$ (def-a)\n\n$$ a = 1 $$\n\n$$\na + a = 2\n$$ (eq-b)\n\n$$ c $$ (other)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
    assert unchecked(notebook) == ["eq-b", "other"]


def test_definitions_look_like_definitions(chapter):
    for label, latex in equations(chapter):
        assert not label.startswith(DEFINITION) or ":=" in latex or r"\sim" in latex


def test_equations_are_numbered_in_one_way_only(chapter):
    text = "\n".join(cell.source for cell in chapter.cells if cell.cell_type == "markdown")
    assert not re.search(r"\{math\}|\\begin\{(equation|align|gather)\}|\\tag", text)


def test_every_cell_was_run_in_order_and_is_compared(chapter):
    cells = code_cells(chapter)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        assert "nbval" not in f"{cell.source}{cell.metadata}".lower()
        for output in cell.outputs:
            assert output.get("name") == "stdout" or list(output.data) == ["text/plain"]


def test_every_chapter_uses_the_three_devices(chapter):
    code = "\n".join(cell.source for cell in code_cells(chapter))
    assert all(call in code for call in ["check(", "Stepper(", "show_source("])


def test_figures_have_alt_text(chapter):
    for cell in code_cells(chapter):
        if "<Figure" in str(cell.outputs):
            assert cell.metadata["mystnb"]["image"]["alt"]


def test_every_chapter_is_in_the_contents():
    contents = (BOOK.parent / "_toc.yml").read_text()
    assert re.findall(r"book/(\d\d_\w+)", contents) == [path.stem for path in chapters()]


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/owner/book",
        "https://github.com/owner/book.git\n",
        "https://name:token@github.com/owner/book.git",
        "git@github.com:owner/book.git",
        "ssh://git@github.com:22/owner/book/",
    ],
)
def test_remotes_become_a_web_address_without_credentials(remote):
    assert public_url(remote) == "https://github.com/owner/book"


@pytest.mark.parametrize("remote", ["", "/srv/book.git", "../book", "https://example.org/a/b"])
def test_remotes_that_binder_cannot_open_give_no_address(remote):
    assert public_url(remote) is None


def test_settings_come_before_the_remote(tmp_path, monkeypatch):
    monkeypatch.delenv(SETTING, raising=False)
    assert repository_url("", tmp_path) is None
    monkeypatch.setenv(SETTING, "https://github.com/owner/setting")
    assert repository_url("", tmp_path).endswith("setting")
    assert repository_url("https://github.com/owner/config", tmp_path).endswith("config")
