"""The manual is whole, its links lead somewhere, and its examples do what it says."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import funcvm

ROOT = Path(__file__).parents[1]
README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = {page: page.read_text(encoding="utf-8") for page in [README, *sorted(DOCS.glob("*.md"))]}


def prose(page):
    return re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+\]\((docs/[^)]+)\)", PAGES[README], re.MULTILINE)
    assert sorted(ROOT / page for page in listed) == sorted(PAGES.keys() - {README})


def test_links_lead_somewhere():
    for page in PAGES:
        outside_code = re.sub(r"`[^`]*`", "code", prose(page))
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", outside_code):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                home = next(each for each in PAGES if each.samefile(target))
                assert anchor in anchors(home), f"{page.name} links to {path}#{anchor}"


def test_reference_has_every_public_name():
    reference = PAGES[DOCS / "api.md"]
    assert [name for name in funcvm.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_instruction_reference_is_current():
    render = runpy.run_path(str(ROOT / "tools" / "instruction_reference.py"))["render"]
    assert PAGES[DOCS / "instructions.md"] == render(), "run `make reference`"


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if ">>> " in text], ids=lambda page: page.name
)
def test_examples(page):
    text = PAGES[page].replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0
