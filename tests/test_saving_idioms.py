"""Ordinary scripts, forked and saved at many steps, print what they print in one go in CPython.

Each file of idioms/ is a script. A line `# refused: PATTERN` allows a save to fail, with an error
that matches. Any other outcome that differs from the host's is a failure.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import funcvm

TESTS = Path(__file__).parent
IDIOMS = sorted((TESTS / "idioms").glob("[a-z]*.py"))


def output(folder, *arguments, seed):
    home = str(Path(funcvm.__file__).parents[1])
    variables = {"PYTHONPATH": home, "PYTHONHASHSEED": seed, "PYTHONUTF8": "1"}
    result = subprocess.run(
        # The driver's children exit abruptly, and leave tqdm's semaphore to the tracker.
        [sys.executable, "-Wignore::DeprecationWarning", "-Wignore:resource_tracker", *arguments],
        cwd=folder,
        env={**os.environ, **variables, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout


@pytest.mark.parametrize("home", ["dict", "script", "function", "module"])
@pytest.mark.parametrize("script", IDIOMS, ids=lambda path: path.stem)
def test_idiom(script, home, tmp_path):
    shutil.copy(script.with_name("_helper.py"), tmp_path)
    expected = output(tmp_path, script, seed="1")
    (tmp_path / "saving").mkdir()
    shutil.copy(script.with_name("_helper.py"), tmp_path / "saving")
    driver = TESTS / "interrupting.py"
    outcomes = json.loads(output(tmp_path / "saving", driver, "save", script, home, seed="2"))
    (tmp_path / "loading").mkdir()
    for source in (tmp_path / "saving").glob("*.py"):
        shutil.copy(source, tmp_path / "loading")
    loads = json.loads(output(tmp_path / "loading", driver, "load", seed="3"))
    allowed = re.search("^# refused: (.*)", script.read_text(encoding="utf-8"), re.MULTILINE)
    for place, outcome in (outcomes | loads).items():
        if allowed and isinstance(outcome, dict):
            assert re.search(allowed[1], outcome["refused"]), place
        else:
            assert outcome == expected, f"{place}: {outcome}"
    assert len(loads) >= (0 if allowed else 5)
