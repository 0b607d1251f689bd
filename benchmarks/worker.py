"""Holds one program in another process, and answers pickled requests to run it.

It must run on PyPy 3.9, and imports nothing from this package.
"""

import gc
import os
import pickle
import sys
import time
import types
from typing import Any


def load(name: str, source: str, in_vm: bool) -> dict[str, Any]:
    # The programs need only pyperf's clock, and those that time themselves must use CPU time.
    pyperf = sys.modules["pyperf"] = types.ModuleType("pyperf")
    vars(pyperf)["perf_counter"] = time.process_time
    namespace = {"__name__": name, "witness": lambda: None}
    if in_vm:
        import funcvm

        funcvm.exec(funcvm.compile(source, name, "exec"), namespace)
    else:
        exec(compile(source, name, "exec"), namespace)
    return namespace


def main() -> None:
    """The first request is the program. Each other one names a function to call and to time."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the program prints must stay out of the answers.
    namespace = load(*pickle.load(requests))
    answer = None
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        function = namespace[pickle.load(requests)]
        gc.collect()
        start = time.process_time()
        result = function()
        answer = time.process_time() - start, result


if __name__ == "__main__":
    main()
