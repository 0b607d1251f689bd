"""Compiles and runs large sources under ever higher limits of address space.

    python tests/memory_sweep.py SHAPE[,SHAPE...] STAGE[,STAGE...] SIZE STEP_IN_KB [thread]

For each shape and stage it prints the kinds of ending, up to the first limit that is enough.
"""

import ast
import os
import pickle
import resource
import sys
import threading
import traceback

import funcvm


def numbered(pattern, count):
    return "".join(pattern.replace("#", str(number)) for number in range(count))


SHAPES = {
    "statements": lambda n: "x = [a + 1, b]\n" * n,
    "names": lambda n: numbered("x# = 'text #', #.5\n", n),
    "functions": lambda n: numbered("def f#(x, y=#): return lambda: x\n", n // 2),
    "locals": lambda n: "def f():\n" + numbered(" x# = a\n", n) + " return locals\nf()",
    "branches": lambda n: "if a: x = 1\nelse: x = b and a\n" * (n // 2),
    "handlers": lambda n: "try: x = a\nexcept b as e: pass\nfinally: x = b\n" * (n // 8),
    "display": lambda n: "x = {" + numbered("#: (a, -#), ", n) + "}",
    "string": lambda n: "x = '" + "é\\n" * (n * 100) + "'\r\n",
    "f-strings": lambda n: "x = f'{a!r:>{b}} and {b}'\n" * (n // 4),
    "folding": lambda n: numbered("x = '#' * 800\n", n // 2),
    "sum": lambda n: "x = a" + " + a" * min(n, 30_000),
    "lambdas": lambda n: "x = " + "lambda: " * min(n, 900) + "a",
    "elifs": lambda n: "if not a: a\n" + "elif not a: a\n" * min(n, 5_000),
    "finally": lambda n: (
        "".join(f"{' ' * i}try: a\n{' ' * i}finally:\n" for i in range(9))
        + " " * 9
        + "a; " * (n // 200)
    ),
}
# Small sources whose runs are large.
RUNS = {
    "loop": lambda n: f"for i in range({n}): x = str(i)",
    "recursion": lambda n: (
        f"import sys; sys.setrecursionlimit({2 * n})\n"
        f"def f(n): f(n - 1) if n else bottom()\n"
        f"def bottom():\n pass\nf({n})"
    ),
}


def run(code):
    funcvm.exec(code, {"a": 1, "b": 2})


def trace(code):
    """Where the program itself is refused memory, its trace says so."""
    if funcvm.trace(code, max_steps=10**7).error == "MemoryError":
        raise MemoryError


def paused_at_bottom(source):
    execution = funcvm.start(funcvm.compile(source))
    execution.add_breakpoint(source.splitlines().index(" pass") + 1)
    assert not execution.run()
    return execution


# What is made beforehand from the source, and what is done with that under the limit.
STAGES = {
    "text": (str, run),
    "bytes": (str.encode, run),
    "tree": (ast.parse, funcvm.compile),
    "call": (funcvm.compile, run),
    "replace": (funcvm.compile, lambda code: code.replace(co_firstlineno=2).co_code),
    "save": (funcvm.compile, pickle.dumps),
    "load": (lambda source: pickle.dumps(funcvm.compile(source)), pickle.loads),
    "trace": (funcvm.compile, trace),
    "calls": (paused_at_bottom, lambda paused: funcvm._native.execution_calls(paused._state)),
}
ENDINGS = {0: "done", 1: "another exception", 2: "MemoryError"}


def limit_and_exit(action, given, room):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + room, before[1]))
    try:
        action(given)
    except MemoryError:
        resource.setrlimit(resource.RLIMIT_AS, before)
        os._exit(2 if funcvm.eval("6 * 7") == 42 else 1)
    except BaseException:
        resource.setrlimit(resource.RLIMIT_AS, before)
        traceback.print_exc(limit=-3)
        os._exit(1)
    os._exit(0)


def ending(*arguments):
    if (child := os.fork()) == 0:
        if "thread" not in sys.argv:
            limit_and_exit(*arguments)
        threading.stack_size(256 * 1024)
        thread = threading.Thread(target=limit_and_exit, args=arguments)
        thread.start()
        thread.join()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return ENDINGS.get(status, f"status {status}")


def main(shapes, stages, size, step):
    pickle.loads(pickle.dumps(funcvm.compile(b"")))
    if "trace" in stages:
        funcvm.trace("")
    for shape in SHAPES if shapes == "all" else shapes.split(","):
        for stage in stages.split(","):
            prepare, action = STAGES[stage]
            given, endings = prepare((SHAPES | RUNS)[shape](int(size))), []
            while "done" not in endings and len(endings) < 1000:
                endings.append(ending(action, given, len(endings) * int(step) * 1024))
            print(shape, stage, len(endings), ", ".join(sorted(set(endings))), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:5])
