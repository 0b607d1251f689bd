"""Loads a program into the host, into funcvm or into a rival."""

import atexit
import hashlib
import importlib.util
import pickle
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import funcvm
from benchmarks.measure import FUNCVM, HOST, TIER_OFF, Sample, Trial, Unsupported, Workload, timed
from benchmarks.runtimes import JITS, RUNTIMES

BUILDS = Path(__file__).resolve().parents[1] / "target" / "benchmarks"
WORKER = Path(__file__).with_name("worker.py")


@dataclass
class Program:
    """Source that defines `run()`, and may define `witness()`."""

    name: str
    source: str
    times_itself: bool = False
    """`run()` returns its own time, in place of a result."""

    def workload(self) -> Workload:
        engines = {name: partial(load, self) for name, load in ENGINES.items()}
        return Workload(self.name, engines, turns=3, warm_ups=3)

    def trial(self, namespace: dict[str, Any]) -> Trial:
        run = namespace["run"]
        turn = (lambda: Sample(run(), None)) if self.times_itself else (lambda: timed(run))
        return Trial(turn, namespace.get("witness", lambda: None))


def in_host(program: Program) -> Trial:
    namespace = {"__name__": program.name}
    exec(compile(program.source, program.name, "exec"), namespace)
    return program.trial(namespace)


def in_funcvm(program: Program) -> Trial:
    namespace = {"__name__": program.name}
    funcvm.exec(funcvm.compile(program.source, program.name, "exec"), namespace)
    return program.trial(namespace)


def in_worker(engine: str, program: Program) -> Trial:
    """For an engine that is chosen for a whole process, and so must not share ours."""
    runtime = RUNTIMES[engine]
    worker = subprocess.Popen(
        runtime.command(WORKER.read_text(encoding="utf-8")),
        env=runtime.environment(str(Path(funcvm.__file__).parents[1])),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if engine in JITS else None,
    )

    def close() -> None:
        with suppress(BrokenPipeError), worker:
            worker.kill()

    def ask(request: object) -> Any:
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(request, worker.stdin)
            worker.stdin.flush()
            return pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError):
            close()
            if engine in JITS:
                raise Unsupported from None
            raise RuntimeError(f"the process for {engine!r} ended early") from None

    def turn() -> Sample:
        cost, result = ask("run")
        return Sample(result, None) if program.times_itself else Sample(cost, result)

    ask((program.name, program.source, runtime.in_vm))
    return Trial(turn, lambda: ask("witness")[1], close)


def in_cython(program: Program) -> Trial:
    """Compiles the program with no types. A build is kept until the source or Cython changes."""
    version = importlib.import_module("Cython").__version__
    name = f"{program.name}_{hashlib.sha256((version + program.source).encode()).hexdigest()[:12]}"
    extension = BUILDS / f"{name}{sysconfig.get_config_var('EXT_SUFFIX')}"
    if not extension.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        (BUILDS / f"{name}.py").write_text(program.source, encoding="utf-8")
        options = ["--inplace", "-3", "--directive", "annotation_typing=False"]
        command = [sys.executable, "-m", "Cython.Build.Cythonize", *options, f"{name}.py"]
        if subprocess.run(command, cwd=BUILDS, capture_output=True, check=False).returncode:
            raise Unsupported
    spec = importlib.util.spec_from_file_location(name, extension)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return program.trial(vars(module))


def in_monty(program: Program) -> Trial:
    """Monty runs in a process of its own, so it is timed by the wall clock."""
    monty = importlib.import_module("pydantic_monty")
    session = _monty_session()

    def evaluate(source: str) -> Any:
        try:
            return session.feed_run(source)
        except monty.MontyError:
            raise Unsupported from None

    def turn() -> Sample:
        start = time.perf_counter()
        result = evaluate("run()")
        elapsed = time.perf_counter() - start
        return Sample(result, None) if program.times_itself else Sample(elapsed, result)

    # Monty has no pyperf, and runs everything as `__main__`.
    source = program.source.replace("import pyperf", "import time as pyperf")
    evaluate("def witness(): pass\n" + source.replace("if __name__ ==", "if None =="))
    return Trial(turn, lambda: evaluate("witness()"))


_monty = ExitStack()
atexit.register(_monty.close)


def _monty_session() -> Any:
    """A new session, which ends the one before."""
    _monty.close()
    pool = _monty.enter_context(importlib.import_module("pydantic_monty").Monty())
    return _monty.enter_context(pool.checkout())


ENGINES: dict[str, Callable[[Program], Trial]] = {
    HOST: in_host,
    FUNCVM: in_funcvm,
    **{engine: partial(in_worker, engine) for engine in (TIER_OFF, *JITS)},
    "cython": in_cython,
    "monty": in_monty,
}

RIVALS = {"cython": "Cython", "monty": "pydantic_monty"}
RIVALS |= {name: name for name in ("koerce", "makefun", "decorator", "wrapt")}
"""Each rival's column, and the module that it needs."""
