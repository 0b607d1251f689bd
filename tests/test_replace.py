"""`Code.replace` with values that make no sense: it refuses them, or the code runs or raises."""

SAMPLES = """
def f(a, b=2, *c, d=4, **e): return a, b, c, d, e
def f(a): return (lambda b=1, c=2, *, d=3, e=4: (a, b, c, d, e))()
def f(a): return dict(x=a, y=1), {"p": a, "q": a}, [1, 2, 3], {1, 2, 3}, a in {1, 2}, "abc"[1:2]
def f(a): return f"x{a!r:>5}y{a}", "%s-%r" % (a, a), print(*(), **{"end": ""}, sep="")
def f(a): b = yield a; return (yield from (1, 2))
def f(a): return [a + b for b in (1, 2) if b], sum(a * b for b in (1, 2)), locals()
async def f(a): return [b async for b in a]
async def f(a): yield 1; await a
def f(a):
    def g(b: int = 1, c: "text" = 2) -> None: "The doc."
    return g.__annotations__, g.__doc__, g()
def f(a):
    class C(int, metaclass=type):
        x: int = a
        def m(self): return super().__repr__(), __class__
    return C().m(), C.__annotations__
def f(a):
    import os.path as b
    from os import sep, path
    assert not a, "message"
def f(a):
    for b in {1: 2, 3: 4}, (1, 2), 1j, "x":
        match b:
            case {1: c, **d}: pass
            case [1, *c]: pass
            case complex(real=0, imag=c) | str(c): pass
def f(a):
    try:
        with memoryview(b"") as b: raise ValueError("x") from None
    except* ValueError as c: del a
    finally: d = 1
def f[T: int, *U, **P](a: T):
    type A[V] = list[T]
    class C[W]: pass
    return A.__value__, C.__type_params__, T.__bound__
def f(a): return t"x{a!r:>5}y{a}"
"""

# It has a process to itself, so that a crash is one failure, with the change that caused it.
DRIVER = """
import re, sys, types, warnings, funcvm
warnings.simplefilter("ignore")
sys.unraisablehook = lambda report: None
other = funcvm.eval("lambda: 0").__code__
ODD = [None, 7, "a", (), (1,), ("a", "a"), ("a", "b", "c"), [], other]

def changes(code):
    yield from ({"co_flags": code.co_flags ^ 1 << bit} for bit in range(31))
    for kind in 0x20, 0x80, 0x200:
        yield {"co_flags": code.co_flags & ~0x2A0 | kind}
    for name in "argcount", "posonlyargcount", "kwonlyargcount", "stacksize", "firstlineno":
        yield from ({f"co_{name}": number} for number in (0, 1, 2, 3, 2**31 - 1))
    for name in "co_varnames", "co_cellvars", "co_freevars", "co_names":
        old = getattr(code, name)
        for new in old[1:], old[::-1], (*old, "z"), (*old, "a"), ("a",) * len(old):
            yield {name: new, **({"co_nlocals": len(new)} if name == "co_varnames" else {})}
    for index, old in enumerate(code.co_consts):
        for new in ODD + (list(variants(old)) if type(old) is funcvm.Code else []):
            yield {"co_consts": (*code.co_consts[:index], new, *code.co_consts[index + 1 :])}

def variants(code):
    for change in changes(code):
        try:
            yield code.replace(**change)
        except (ValueError, TypeError):
            pass

def exercise(code, closure):
    result = funcvm.Function(code, {}, None, (1, 1, 1), closure)()
    if isinstance(result, types.AsyncGeneratorType):
        result = result.asend(None)
    for _ in range(5):
        result.send(None)

ran = 0
for source in re.split(r"\\n(?=\\S)", sys.stdin.read().strip()):
    try:
        funcvm.exec(source, namespace := {})
    except SyntaxError:  # It is for a newer host.
        continue
    for number, code in enumerate(variants(namespace["f"].__code__)):
        print(number, repr(source), flush=True)
        ran += 1
        try:
            exercise(code, tuple(types.CellType(1) for _ in code.co_freevars))
        except Exception as error:
            assert "panic" not in str(error), error
print(ran)
"""


def test_no_replacement_crashes(python):
    result = python("-X", "faulthandler", "-c", DRIVER, stdin=SAMPLES)
    last = result.stdout.splitlines()[-1]
    assert (result.returncode, result.stderr) == (0, ""), last
    assert int(last) > 1000
