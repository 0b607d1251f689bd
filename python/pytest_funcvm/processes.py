"""Starts pytest in a new process, where packages are in the VM before pytest can import them."""

import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import pytest

from funcvm._importing import EVERYTHING


def prologue(packages: Sequence[str], *, shares_path: bool = True) -> str:
    """The source that a new process runs first."""
    lines = [f"import sys; sys.path[:] = {[*map(str, sys.path)]!r}"] if shares_path else []
    if packages:
        lines += [
            "import sys; known = {*sys.modules}",
            "from funcvm._importing import Finder, forget_own_imports",
            f"Finder({[*packages]!r}).install()",
        ]
    if EVERYTHING in packages:
        lines.append("forget_own_imports(known)")
    return "\n".join(lines)


def run_pytest(
    config: pytest.Config, arguments: Sequence[str], packages: Sequence[str], **options: Any
) -> int:
    """Run pytest as this process was run, and return its status. `options` are `Popen`'s."""
    source = (
        f"{prologue(packages)}\nimport runpy; runpy.run_module('pytest', None, '__main__', True)"
    )
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    command = [sys.executable, *flags, "-c", source, *map(str, arguments)]
    with subprocess.Popen(command, cwd=config.invocation_params.dir, **options) as child:
        while True:
            try:
                status = child.wait()
            except KeyboardInterrupt:
                # The terminal has interrupted the child too, which now writes its summary.
                continue
            # As a shell reports a signal.
            return status if status >= 0 else 128 - status
