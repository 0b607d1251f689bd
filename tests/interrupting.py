"""Interrupts a script at many steps, and prints as JSON what came of each interruption.

`interrupting.py save SCRIPT HOME` runs it in the current folder, and pickles and forks it.
`interrupting.py load` finishes each pickle, in a process that has never seen the script.

| HOME | What is started |
|---|---|
| `dict` | The script's code, with new globals |
| `script` | The script's code, with the globals of `__main__` |
| `function` | A function of `__main__` that has the script's last statements |
| `module` | The same function in an importable module |
"""

import ast
import contextlib
import importlib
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
    # An execution that finishes leaves its modules imported.
    sys.modules.pop("_helper", None)
    printed = sys.stdout.getvalue()[start:]
    sys.stdout.truncate(sys.stdout.seek(start))
    return printed


def with_main(source):
    """The source with all that follows its last definition or import moved into a function.

    An import of `_helper` moves too, as an execution only owns a module that it imports itself.
    """
    body = ast.parse(source).body
    kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    stays = [isinstance(node, kinds) and "_helper" not in ast.unparse(node) for node in body]
    split = max((at + 1 for at in range(len(body)) if stays[at]), default=0)
    nodes = [node for statement in body[:split] for node in ast.walk(statement)]
    shared = sorted({node.id for node in nodes if isinstance(node, ast.Name)})
    [main] = ast.parse(f"def main():\n global {', '.join([*shared, 'main'])}").body
    main.body += body[split:]
    return ast.unparse(ast.Module([*body[:split], main], []))


def begin(script, home):
    source = Path(script).read_text(encoding="utf-8")
    if home == "dict":
        return funcvm.start(funcvm.compile(source, script))
    if home == "module":
        Path("job.py").write_text(with_main(source), encoding="utf-8")
        with funcvm.importing("job"):
            return funcvm.start(importlib.import_module("job").main)
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    if home == "script":
        return funcvm.start(funcvm.compile(source, script), vars(module))
    funcvm.exec(with_main(source), vars(module))
    return funcvm.start(module.main)


def count_steps(execution):
    execution.run()
    return execution.steps


def save(script, home):
    execution, report = begin(script, home), {}
    with contextlib.chdir(shutil.copytree(".", STORE / "rehearsal")):
        stride = in_child(lambda: count_steps(execution)) // STOPS + 1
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
        with funcvm.importing("job") if os.path.exists("job.py") else contextlib.nullcontext():
            printed, execution = pickle.loads(path.read_bytes())
        return printed + finish(execution, path.with_name("load"))

    # Once here, not once in each child.
    import funcvm._saving.loading

    paths = STORE.glob("*/saved")
    return {f"load at {path.parent.name}": in_child(lambda p=path: resume(p)) for path in paths}


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes = {"save": save, "load": load}[sys.argv[1]](*sys.argv[2:])
    json.dump(outcomes, sys.stdout)
