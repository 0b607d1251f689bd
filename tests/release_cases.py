"""Small programs whose outcome has changed within a series of Python, or lies next to one that has.

Each leaves what it found in `result`, or else fails or warns.
"""

import sys

FAILING_ITERATOR = "def failing():\n    1 / 0\n    yield\n"

COUNTED_ITERATOR = """
result = []
class Counted:
    def __iter__(self): result.append("iter"); return self
    def __next__(self): raise StopIteration
"""

BARE_ITERATOR = """
class Bare:
    def __next__(self): raise StopIteration
class Iterable:
    def __iter__(self): return Bare()
"""

FAILING_STREAM = """
class Failing:
    def __aiter__(self): return self
    async def __anext__(self): 1 / 0
"""

SPEC = """
class Spec:
    def __format__(self, spec): return spec
a, b = 1, 2
"""

NOISY = """
result = []
class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): result.append(self.name)
"""

STREAM = """
import types
@types.coroutine
def pause(): yield
async def stream():
    while True:
        try: await pause()
        except ValueError: pass
    yield
result, running = [], stream()
def attempt(method, *arguments):
    try: result.append(method(*arguments))
    except BaseException as error: result.append(error.args)
    result.append(running.ag_running)
"""

LOOPS = {
    "for": "for a in {}: pass",
    "list": "[a for a in {}]",
    "list in a function": "(lambda: [a for a in {}])()",
    "set": "{{a for a in {}}}",
    "dict": "{{a: a for a in {}}}",
    "generator": "[*(a for a in {})]",
    "generator that is not run": "(a for a in {})",
    "inner clause": "[a for b in (1, 2) for a in {}]",
}

ASYNC_LOOPS = {
    "async for": "async for a in {}: pass",
    "async list": "[a async for a in {}]",
}


def in_coroutine(statement):
    return f"async def f():\n    {statement}\nf().send(None)"


def nested_loops(count):
    return "".join(f"{' ' * depth}for a in ():\n" for depth in range(1, count + 1)) + (
        f"{' ' * (count + 1)}pass"
    )


ITERATION = {
    **{
        f"{name} over {what}": prelude + loop.format(iterable)
        for name, loop in LOOPS.items()
        for what, prelude, iterable in [
            ("a number", "", "0"),
            ("a failing iterator", FAILING_ITERATOR, "failing()"),
            ("an iterator that counts", COUNTED_ITERATOR, "Counted()"),
            ("an iterator that is not iterable", BARE_ITERATOR, "Iterable()"),
        ]
    },
    **{
        f"{name} over {iterable}": FAILING_STREAM + in_coroutine(loop.format(iterable))
        for name, loop in ASYNC_LOOPS.items()
        for iterable in ["0", "Failing()"]
    },
}

BLAME = {
    "assert": "x = 0\nassert x, 'message'",
    "assert of a comparison": "x = 0\nassert x == 1, 'message'",
    "tested chain": "if 0 < 1 < None: pass",
    "with": "with 0 as x: pass",
    "async with": in_coroutine("async with 0 as x: pass"),
    "failing exit": """
        class Manager:
            def __enter__(self): pass
            def __exit__(self, *_): 1 / 0
        with Manager() as x: pass
    """,
    "unknown future": "from __future__ import annotations, absent",
    "relative future": "from .__future__ import absent",
}

COMPILING = {
    **{
        f"{count} blocks after {first}": f"def f():\n {first}\n{nested_loops(count)}"
        for count in range(19, 23)
        for first in ["pass", "yield"]
    },
    "yield from outside a function": "yield from x",
    "warning in finally": "def f(x):\n    try: g()\n    finally: x is 1",
    "type parameter called __classdict__": "def f[__classdict__](): pass",
    "private base of a generic class": "class __Base: pass\nclass C[T](__Base): pass",
    "private type parameter": "class C[__T](list[__T]): x = __T\nresult = C.x, C.__orig_bases__",
    "private bound": "__B = int\nclass C[T: __B]: pass\nresult = C.__type_params__[0].__bound__",
    "name of __annotate__": "def f(a: int): pass\nresult = f.__annotate__.__qualname__",
    "respelled constant": "Tru\uff45 = 1",
    "Barry's operator": "from __future__ import barry_as_FLUFL\nresult = 1 <> 2",
    "operator that Barry refuses": "from __future__ import barry_as_FLUFL\nresult = 1 != 2",
    **{f"invalid escape in {p}''": f"{p}'''a\n{{1}}\n\\z'''" for p in ["", "b", "f"]},
}

# The releases between these crash on it.
if not (3, 12, 4) <= sys.version_info < (3, 14):
    COMPILING["captured variable that hides a class's free one"] = """
        def f(x):
            class C:
                before = x
                [read] = [lambda: x for x in (2,)]
                after = x
            return C.before, C.read(), C.after, x
        result = f(1)
    """

LITERALS = [
    "f'{a:d\n}'",
    r"rf'{Spec():\x41}'",
    "f'{Spec():{a}{{b}}}'",
    "f'{Spec():{{b}}}'",
    "f'{a! r}'",
    """f'{"#"=}'""",
    """f'''{"é#b" # comment\n=}'''""",
    "f'{a != b = }'",
    "f'{a != b = !s}'",
    "f'{a != b = :>5}'",
    "f'{a != b != a = :>5}'",
    "f'{a != b = !s:>5}'",
    "f'{(a != b) = }'",
    r"""f'{"\n"=}'""",
    r"""rf'{"\n"=}'""",
    "t'{a }{ b = }'",
    "t'{a != b :>5}{a != b }{a != b!r}{a != b=:>5}'",
]

GENERATORS = {
    "throw into a second step": STREAM
    + "running.asend(None).send(None)\nstep = running.asend(None)\n"
    + "attempt(step.throw, ValueError)\nattempt(step.send, None)",
    "throw into aclose": STREAM
    + "step = running.aclose()\nattempt(step.throw, ValueError)\nattempt(step.send, None)",
    "close a step": STREAM + "step = running.asend(None)\nstep.send(None)\nattempt(step.close)",
    "caller of a delegate's throw": """
        import sys
        result = []
        class Delegate:
            def __iter__(self): return self
            def __next__(self): return 1
            def throw(self, *_): result.append(sys._getframe(1).f_code.co_name)
        def outer(): yield from Delegate()
        running = outer()
        next(running), running.throw(ValueError)
    """,
    "context of a result": """
        def returns():
            return 5
            yield
        try: 1 / 0
        except ZeroDivisionError:
            try: returns().send(None)
            except StopIteration as stop: result = stop.__context__
    """,
    "caller of a finished generator": """
        import sys
        def shows(): yield sys._getframe()
        [frame] = shows()
        result = frame.f_back is None
    """,
    **{
        f"close {when}, then {release}": NOISY
        + "def holds(variable, box): [Noisy('stack'), (yield)]\n"
        + f"box = []\nrunning = holds(Noisy('variable'), box)\n{start}\nrunning.close()\n"
        + f"result.append(('closed', list(running)))\n{end}"
        for when, start in [("at the start", ""), ("at a yield", "next(running)")]
        for release, end in [
            ("drop", "del running"),
            ("collect", "box.append(running)\ndel running, box\nimport gc\ngc.collect()"),
        ]
    },
}

GROUPS = {
    "traceback of an implicit group": """
        try: raise ValueError
        except* ValueError as group: result = group.__traceback__ is None
    """,
    "unhashable member": """
        class Unhashable(Exception): __hash__ = None
        try: raise ExceptionGroup("", [Unhashable(), ValueError()])
        except* ValueError: pass
    """,
    "raise from the handler of a lone exception": """
        try: raise ValueError
        except* ValueError: raise KeyError
    """,
}

CASES = {
    **ITERATION,
    **BLAME,
    **COMPILING,
    **{ascii(literal)[1:-1]: f"{SPEC}result = {literal}" for literal in LITERALS},
    **GENERATORS,
    **GROUPS,
}
