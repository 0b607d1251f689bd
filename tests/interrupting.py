"""Interrupts a script at many steps, and prints as JSON what came of each interruption.

`interrupting.py save SCRIPT HOME` runs it in the current folder, and pickles and forks it.
Its globals are a new dict, or those of `__main__` if HOME is `script`.
`interrupting.py load` finishes each pickle, in a process that has never seen the script.
"""

import contextlib
import io
import json
import os
import pickle
import shutil
import sys
import traceback
import types
from pathlib import Path

import funcvm

STOPS = 24
STORE = Path.cwd().parent / "stops"


def in_child(work):
    """What the call gives, from a child process that it is free to change."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            result = work()
        except BaseException:
            result = traceback.format_exc()
        with open(writing, "w") as pipe:
            json.dump(result, pipe)
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return json.loads(text)


def finish(execution, folder):
    """What it prints from here on, among a copy of the files as they were."""
    sys.stdout.seek(start := len(sys.stdout.getvalue()))
    with contextlib.chdir(folder):
        execution.run()
    printed = sys.stdout.getvalue()[start:]
    sys.stdout.truncate(sys.stdout.seek(start))
    return printed


def count_steps(code):
    execution = funcvm.start(code)
    execution.run()
    return execution.steps


def save(script, home):
    code = funcvm.compile(Path(script).read_text(encoding="utf-8"), script)
    with contextlib.chdir(shutil.copytree(".", STORE / "rehearsal")):
        stride = in_child(lambda: count_steps(code)) // STOPS + 1
    if home == "script":
        sys.modules["__main__"] = types.ModuleType("__main__")
    namespace = vars(sys.modules["__main__"]) if home == "script" else None
    execution, report = funcvm.start(code, namespace), {}
    while not execution.run(stride):
        stop, printed = STORE / str(execution.steps), sys.stdout.getvalue()
        ways = {"fork": execution.fork, "reload": lambda: pickle.loads(pickle.dumps(execution))}
        for way, duplicate in ways.items():
            try:
                twin = duplicate()
            except pickle.PicklingError as error:
                report[f"{way} at {stop.name}"] = {"refused": str(error)}
            else:
                folder = shutil.copytree(".", stop / way)
                report[f"{way} at {stop.name}"] = printed + finish(twin, folder)
        with contextlib.suppress(pickle.PicklingError):
            saved = pickle.dumps((printed, execution))
            shutil.copytree(".", stop / "load")
            (stop / "saved").write_bytes(saved)
    return {**report, "original": sys.stdout.getvalue()}


def load():
    def resume(path):
        printed, execution = pickle.loads(path.read_bytes())
        return printed + finish(execution, path.with_name("load"))

    import funcvm._saving.loading  # noqa: F401

    paths = STORE.glob("*/saved")
    return {f"load at {path.parent.name}": in_child(lambda p=path: resume(p)) for path in paths}


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes = {"save": save, "load": load}[sys.argv[1]](*sys.argv[2:])
    json.dump(outcomes, sys.stdout)
