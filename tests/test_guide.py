"""Each example in "How a function works" prints what the guide says, and its links hold."""

import os
import re
from pathlib import Path

import pytest

import funcvm

PAGE = Path(__file__).parents[1] / "docs" / "how-a-function-works.md"
GUIDE = PAGE.read_text(encoding="utf-8")
LINK = re.compile(r"^\[`(?P<function>\w+)`\]: (?P<path>[^#\s]+).*", re.MULTILINE)
EXAMPLES = re.findall(r"```python\n([^`]*)```\n\n```text\n([^`]*)```", GUIDE)


def test_every_example_has_its_output():
    assert len(EXAMPLES) == GUIDE.count("```python") > 0


@pytest.mark.parametrize(("source", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(source, output, capsys):
    funcvm.exec(source, {"__name__": "__main__"})
    assert capsys.readouterr().out == output
    assert funcvm.trace(source).error is None
    assert capsys.readouterr().out == output
    if "import funcvm" not in source:
        exec(source, {"__name__": "__main__"})
        assert capsys.readouterr().out == output


def current_link(link):
    """The link, to the lines that its Rust function has now."""
    function, path = link["function"], link["path"]
    source = (PAGE.parent / path).read_text(encoding="utf-8")
    # rustfmt puts the last brace of a function under its first word.
    definition = rf"(?ms)^( *)(?:pub\S* (?:\S+\) )?)?fn {function}\b.*?^\1\}}"
    spans = [found.span() for found in re.finditer(definition, source)]
    assert len(spans) == 1, f"{path} must have one function named {function}"
    first, last = (source.count("\n", 0, place) + 1 for place in spans[0])
    return f"[`{function}`]: {path}#L{first}-L{last}"


def test_links_span_the_functions_that_they_name():
    current = LINK.sub(current_link, GUIDE)
    if os.environ.get("FUNCVM_REWRITE_LISTINGS"):
        PAGE.write_text(current, encoding="utf-8")
    assert PAGE.read_text(encoding="utf-8") == current, "run this with FUNCVM_REWRITE_LISTINGS=1"


def test_every_section_links_to_the_source():
    sections = LINK.sub("", GUIDE).split("\n## ")[1:]
    named = [re.findall(r"\[`(\w+)`\](?!\()", section) for section in sections]
    assert all(named)
    assert set().union(*named) == {link["function"] for link in LINK.finditer(GUIDE)}
