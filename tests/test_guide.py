"""Each example in "How a function works" prints what the guide says."""

import re
from pathlib import Path

import pytest

import funcvm

GUIDE = (Path(__file__).parents[1] / "docs" / "how-a-function-works.md").read_text(encoding="utf-8")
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
