"""Runs modules of the interpreter's own `test` package in CPython and in the VM."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.conformance.verdict import Comparison, judge

MODULES = [
    "test_asyncgen",
    "test_bdb",
    "test_class",
    "test_coroutines",
    "test_cprofile",
    "test_decorators",
    "test_except_star",
    "test_exception_variations",
    "test_extcall",
    "test_fstring",
    "test_funcattrs",
    "test_generators",
    "test_genexps",
    "test_grammar",
    "test_keywordonlyarg",
    "test_listcomps",
    "test_monitoring",
    "test_named_expressions",
    "test_patma",
    "test_positional_only_arg",
    "test_raise",
    "test_scope",
    "test_super",
    "test_sys_setprofile",
    "test_sys_settrace",
    "test_type_params",
    "test_unpack_ex",
    "test_with",
    "test_yield_from",
]
REQUIRED_SHARE = 0.97
SECONDS_PER_PROCESS = 300
WORKER = Path(__file__).with_name("cpython_worker.py")


def run_module(module: str, engine: str) -> dict[str, str]:
    """The outcome of each test. After a crash, a new process runs the tests that are left."""
    outcomes: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as directory:
        log = Path(directory, "outcomes.jsonl")
        log.touch()
        while True:
            command = [sys.executable, "-P", str(WORKER), engine, f"test.{module}", str(log)]
            try:
                result = subprocess.run(
                    command,
                    cwd=directory,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=SECONDS_PER_PROCESS,
                    check=False,
                )
                failure = result.returncode and result.stderr.decode(errors="replace")[-2000:]
                has_finished = result.returncode == 0
            except subprocess.TimeoutExpired:
                failure, has_finished = "timed out", False
            known = len(outcomes)
            outcomes.update(map(json.loads, log.read_text(encoding="utf-8").splitlines()))
            if not has_finished:
                print(f"{module} ended early ({engine}): {failure}", file=sys.stderr)
            if has_finished or len(outcomes) == known:
                return outcomes


def compare(module: str) -> Comparison:
    return Comparison.of(module, run_module(module, "native"), run_module(module, "vm"))


def exists(module: str) -> bool:
    if module == "test_monitoring" and not hasattr(sys, "monitoring"):
        return False
    return bool(importlib.util.find_spec("test") and importlib.util.find_spec(f"test.{module}"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="such as test_scope (default: the standard set)")
    modules = parser.parse_args().modules or list(filter(exists, MODULES))
    if not modules:
        parser.error(f"{sys.executable} was installed without CPython's tests")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return judge(list(pool.map(compare, modules)), REQUIRED_SHARE)


if __name__ == "__main__":
    sys.exit(main())
