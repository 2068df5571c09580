"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

import casecast as cc
from casecast.cli import COMMANDS, make_app
from casecast.predictors.catalog import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The commands of other pages need the reader's own files, so only their options are checked.
WALKED_THROUGH = ("own-methods", "stochastic", "quickstart", "comparing", "conformance")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("casecast "):
                yield shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:]


@pytest.fixture(autouse=True)
def folder_with_orders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cc.write_log(cc.simulate_orders(150), "orders.csv")


@each_page
def test_python_examples(page):
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0


@each_page
def test_commands(page, cli):
    for block in blocks(page, "toml"):
        Path("study.toml").write_text(block)
    for words in commands(page):
        if page.stem in WALKED_THROUGH and words[0] != "demo":
            status, _, said = cli(*words)
            assert status == 0 or (status == 1 and "lint" in words), said
        else:
            make_app().parse_args(words, exit_on_error=False, print_error=False)


@each_page
def test_links(page):
    for file, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if section:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_reference_is_current():
    """If not, run tools/write_reference.py."""
    page = runpy.run_path(str(ROOT / "tools" / "write_reference.py"))["current"]()
    assert page == (ROOT / "docs" / "reference.md").read_text()
    words = set(re.findall(r"[\w-]+", page))
    assert {*COMMANDS, *cc.__all__, *(m.removesuffix("-uniform") for m in METHODS)} <= words


def test_the_readme_links_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
