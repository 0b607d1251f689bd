"""Installs a wheel, sdist or URL into a clean environment, and tries the README's examples."""

import argparse
import os
import subprocess
import sysconfig
import tempfile
import venv
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"


def check(requirement: str, home: Path) -> None:
    venv.create(home, with_pip=True)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(home)}))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(program: str, *arguments: str, cwd: Path | None = home) -> None:
        subprocess.run([scripts / program, *arguments], cwd=cwd, env=environment, check=True)

    run("python", "-m", "pip", "install", "--quiet", "--no-cache-dir", requirement, cwd=None)
    example = README.read_text(encoding="utf-8").replace("```", "")
    assert ">>> " in example, "the README has no example"
    (home / "example.txt").write_text(example, encoding="utf-8")
    run("python", "-X", "utf8", "-m", "doctest", "-o", "ELLIPSIS", "example.txt")
    run("funcvm", "run", "-c", "import funcvm; assert type(lambda: 0) is funcvm.Function")
    run("python", "-m", "pip", "install", "--quiet", "pytest")
    test = "import funcvm\ndef test(): assert type(test) is funcvm.Function"
    (home / "test_plugin.py").write_text(test, encoding="utf-8")
    run("pytest", "--quiet", "-Werror", "--funcvm-tests", "test_plugin.py")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.check_install", description=__doc__)
    parser.add_argument("requirement", help="what to give to `pip install`")
    requirement = parser.parse_args().requirement
    with tempfile.TemporaryDirectory() as home:
        check(requirement, Path(home))
    print(f"{requirement} installs and runs")


if __name__ == "__main__":
    main()
