"""The engines that can run in a process of their own, and how to start each."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

from benchmarks.measure import FUNCVM, HOST, TIER_OFF


@dataclass(frozen=True)
class Runtime:
    python: str = sys.executable
    variables: Mapping[str, str] = field(default_factory=dict)
    prelude: str = ""
    """Source that runs before anything else."""
    in_vm: bool = False

    def command(self, source: str, *arguments: str) -> list[str]:
        return [self.python, "-c", f"{self.prelude}\n{source}", *arguments]

    def environment(self, *import_paths: str) -> dict[str, str]:
        """Caches are written, so that only the first process compiles what it imports."""
        variables = {**os.environ, "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": ""}
        return {**variables, **self.variables, "PYTHONPATH": os.pathsep.join(import_paths)}


def host_has_jit() -> bool:
    if jit := getattr(sys, "_jit", None):
        return bool(jit.is_available())
    return "-D_Py_JIT" in (sysconfig.get_config_var("PY_CORE_CFLAGS") or "")


def installed_jits() -> dict[str, Runtime]:
    found = {}
    if find_spec("cinderx"):
        found["cinderx"] = Runtime(prelude="import cinderx.jit; cinderx.jit.auto()")
    if host_has_jit():
        found["cpython jit"] = Runtime(variables={"PYTHON_JIT": "1"})
    if pypy := shutil.which("pypy3"):
        # It borrows the host's libraries, so that both run the same releases.
        borrow = f"import sys; sys.path.insert(1, {sysconfig.get_path('purelib')!r})"
        found["pypy"] = Runtime(pypy, prelude=borrow)
    return found


JITS = installed_jits()
RUNTIMES = {
    HOST: Runtime(),
    FUNCVM: Runtime(in_vm=True),
    TIER_OFF: Runtime(variables={"FUNCVM_NATIVE": "0"}, in_vm=True),
    **JITS,
}
