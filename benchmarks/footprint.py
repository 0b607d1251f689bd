"""What funcvm costs apart from running code: the time to import it, and memory."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Sample, Trial, Workload

IMPORT = """
import sys, time
start = time.process_time()
__import__(sys.argv[1])
print(time.process_time() - start)
"""

# Resident memory counts every allocator, and the list is there before it is first read.
HOLD = """
import funcvm, psutil, sys
namespace = {}
(funcvm.exec if sys.argv[1] == "funcvm" else exec)(sys.argv[2], namespace)
make, use, process = namespace["make"], namespace["use"], psutil.Process()
held = [None] * 1_000_000
before = process.memory_info().rss
for index in range(len(held)):
    held[index] = make(index & 255)
print(process.memory_info().rss - before, sum(map(use, held)))
"""

HELD = {
    "closures": """
def make(amount):
    def add(value):
        return value + amount
    return add

def use(add):
    return add(1)
""",
    "suspended_generators": """
def count(value):
    while True:
        yield value
        value += 1

def make(start):
    counter = count(start)
    next(counter)
    return counter

use = next
""",
}


def in_new_process(*arguments: str) -> list[str]:
    environment = {**os.environ, "PYTHONPATH": str(Path(funcvm.__file__).parents[1])}
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=environment, text=True).split()


def import_trial(module: str) -> Trial:
    # Without `site`, nothing that either module needs has been imported already.
    return Trial(lambda: Sample(float(*in_new_process("-S", "-c", IMPORT, module)), None))


def memory_trial(engine: str, source: str) -> Trial:
    return Trial(lambda: Sample(*map(int, in_new_process("-c", HOLD, engine, source))))


def startup() -> Group:
    engines = {HOST: partial(import_trial, "inspect"), FUNCVM: partial(import_trial, "funcvm")}
    workloads = [Workload("import", engines, turns=7)]
    return Group("startup", "Importing, in a new process", workloads, baseline="inspect")


def memory() -> Group:
    workloads = [
        Workload(name, {each: partial(memory_trial, each, source) for each in (HOST, FUNCVM)}, 1)
        for name, source in HELD.items()
    ]
    return Group("memory", "Resident memory for a million", workloads, unit="MB")
