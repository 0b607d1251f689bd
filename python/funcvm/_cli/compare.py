"""`funcvm compare`: runs a program in CPython and in the VM, each in a process of its own."""

import os
import subprocess
import sys

from funcvm._cli.files import INCLUDE_FAILED, UsageError, read_source
from funcvm._report import differences


def compare(program: list[str], packages: list[str]) -> int:
    """Print how the runs differ, and return 1 if they do."""
    target = program[0]
    if target == "-":
        raise UsageError("compare cannot read the program from standard input")
    if target not in ("-c", "-m") and not os.path.isdir(target):
        # Two engines that both fail to open the file would count as agreeing.
        read_source(target)
    includes = [f"--include={package}" for package in packages]
    host = _observe(program)
    vm = _observe(["-m", "funcvm", "run", *includes, *program])
    if packages and INCLUDE_FAILED in vm["stderr"]:
        print(vm["stderr"], end="", file=sys.stderr)
        return 2
    if report := differences(host, vm):
        print(report)
        return 1
    print(f"CPython and funcvm agree: same stdout, same stderr, exit status {host['exit status']}")
    return 0


def _observe(arguments: list[str]) -> dict[str, str]:
    result = subprocess.run(
        [sys.executable, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        # The order of a set of strings depends on the seed.
        env={"PYTHONHASHSEED": "0", **os.environ},
        check=False,
    )
    return {
        "stdout": result.stdout.decode(errors="backslashreplace"),
        "stderr": result.stderr.decode(errors="backslashreplace"),
        "exit status": str(result.returncode),
    }
