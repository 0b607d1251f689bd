"""Huge frames, deep recursion and long chains work or raise, even on a small stack."""

import sys
import textwrap

import pytest

# Each runs in a process of its own, because the failure to look for is a crash.
RUNNER = """
import sys, threading, funcvm

def attempt():
    funcvm.exec(sys.stdin.read(), {"sys": sys, "funcvm": funcvm})

if sys.argv[1] == "main":
    attempt()
else:
    threading.stack_size(256 * 1024)
    threading.Thread(target=attempt).start()
"""


@pytest.fixture
def run(python):
    def run(source, stack="small"):
        result = python("-c", RUNNER, stack, stdin=textwrap.dedent(source))
        assert (result.stderr, result.returncode) == ("", 0)
        return result.stdout.strip()

    return run


def test_many_locals(run):
    source = """
        names = [f"v{i}" for i in range(70_000)]
        body = "".join(f" {name} = n + {i}\\n" for i, name in enumerate(names))
        exec(f"def f(n):\\n{body} return v69999 - v1, len(locals()), (lambda: v69998)()")
        exec(f"def g({', '.join(names)}):\\n yield v69999\\n yield sum([{', '.join(names)}])")
        print(f(1), list(g(*range(70_000))), eval(f"next(g({'1, ' * 69_999} v69999=2))"))
    """
    assert run(source) == "(69998, 70001, 69999) [69999, 2449965000] 2"


def test_a_million_frames(run):
    source = """
        sys.setrecursionlimit(1_000_100)
        def depth(n): return depth(n - 1) + 1 if n else 0
        print(depth(1_000_000))
    """
    assert run(source) == "1000000"


def test_an_exception_through_many_frames(run):
    source = """
        sys.setrecursionlimit(200_000)
        def endless(): endless()
        try:
            endless()
        except RecursionError as error:
            print(error)
    """
    assert run(source, "main") == "maximum recursion depth exceeded"


ENDLESS = """
import functools

def by_key(_=0): sorted([0], key=by_key)
def by_map(_=0): list(map(by_map, [0]))
def by_partial(): functools.partial(by_partial)()
def by_star(*arguments): list(map(lambda _: by_star(*arguments), [0]))
def by_eval(): eval("by_eval()")
def by_class_body():
    class Inner: by_class_body()
def generator(): yield next(generator())
def delegator(): yield from delegator()
def looper():
    for item in looper(): yield item
async def coroutine(): await coroutine()
async def stream():
    async for item in stream(): yield item

class Endless:
    def __getattr__(self, name): return getattr(self, name)
    def __add__(self, other): return self + other
    def __getitem__(self, key): return self[key]
    def __call__(self): return self()
    def __repr__(self): return f"{self!r}"
    def __eq__(self, other): return [self] == [Endless()]
    def __enter__(self):
        with self: pass
    def __exit__(self, *_): pass
    field = property(lambda self: self.field)

class Nested:
    def __init__(self): Nested()

it = Endless()
ways = [
    by_key, by_map, by_partial, by_star, by_eval, by_class_body, Nested, it, it.__enter__,
    lambda: next(generator()), lambda: next(delegator()), lambda: next(looper()),
    lambda: coroutine().send(None), lambda: stream().asend(None).send(None),
    lambda: it.absent, lambda: it + 1, lambda: it[0], lambda: repr(it), lambda: it == 1,
    lambda: it.field,
]
for index, way in enumerate(ways):
    try:
        way()
    except RecursionError:
        continue
    print("no error from", index)
print("survived")
"""


@pytest.mark.parametrize(("stack", "limit"), [("small", 1000), ("small", 2000), ("main", 50_000)])
def test_endless_recursion_through_the_host(run, stack, limit):
    assert run(f"sys.setrecursionlimit({limit})\n{ENDLESS}", stack) == "survived"


@pytest.mark.parametrize(
    ("link", "length"),
    [
        ("def link(rest): return lambda: rest", 1_000_000),
        ("def link(rest): yield rest", 1_000_000),
        ("def link(rest): return lambda rest=rest: 0", 20_000),
        ("def link(rest): f = lambda: 0; f.rest = rest; return f", 20_000),
        ("def link(rest): f = lambda: 0; f.__doc__ = rest; return f", 20_000),
        ("def link(rest): g = (i for i in [0, rest]); next(g); return g", 20_000),
        ("def link(rest): g = hold(rest); next(g); return g", 20_000),
        ("def link(rest): c = wait(rest); c.send(None); return c", 20_000),
        ("async def link(rest): yield rest", 20_000),
        ("def link(rest): return hold.__code__.replace(co_consts=(None, rest))", 20_000),
    ],
)
def test_freeing_a_long_chain(run, link, length):
    source = f"""
        import types
        class End:
            def __del__(self): print("freed")
        def hold(rest):
            try: yield
            finally: pass
        pause = types.coroutine(lambda: (yield))
        async def wait(rest): await pause()
        {link}
        def build():
            chain = End()
            for _ in range({length}): chain = link(chain)
        build()
        print("after")
    """
    assert run(source).split() == ["freed", "after"]


RUNAWAY = """
    import json, sys, threading
    nested = []
    for _ in range(300):
        nested = [nested]
    class Config:
        def __getattr__(self, name):
            {work}
            return self.settings[name]
    def main():
        try:
            Config().colour
        except RecursionError:
            print("RecursionError")
    sys.setrecursionlimit(100_000)
    threading.stack_size({size})
    thread = threading.Thread(target=main)
    thread.start()
    thread.join()
"""


@pytest.mark.skipif(sys.version_info < (3, 12), reason="3.11 has no guard of its own for C code")
@pytest.mark.parametrize(
    ("work", "size"),
    [
        ("node = None\n            for _ in range(1500): node = (node,)", 1 << 18),
        ("node = None\n            for _ in range(1500): node = (node,)", 1 << 21),
        ("repr(nested), json.dumps(nested)", 1 << 23),
    ],
)
def test_the_host_knows_of_the_stack_that_the_vm_has_used(command, write, work, size):
    result = command("run", write("program.py", RUNAWAY.format(work=work, size=size)))
    assert (result.stdout, result.returncode) == ("RecursionError\n", 0)


def test_a_tiny_thread_can_call(same):
    program = """
        import sys, threading
        threading.stack_size(1024 * (48 if sys.version_info < (3, 14) else 64))
        work = lambda: print(sorted([1, 2], key=lambda item: -item))
        threading.Thread(target=work).start()
    """
    assert same(program) == ["[2, 1]"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="later hosts have a limit of their own")
def test_a_raised_limit_on_the_stack_is_used(same):
    program = """
        import resource, sys
        def down(depth): return depth and max([depth - 1], key=down)
        down(3)
        _, most = resource.getrlimit(resource.RLIMIT_STACK)
        resource.setrlimit(resource.RLIMIT_STACK, (100 << 20, most))
        sys.setrecursionlimit(1_000_000)
        print(down(30_000))
    """
    assert same(program) == ["29999"]
