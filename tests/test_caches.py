"""Each cache is warmed by a loop, in the middle of which what it depends on is changed.

A world defines some names and the expressions that use them. Every expression runs in a function of
its own, so that each has its own caches, and the host judges the outcome of every turn.
"""

import textwrap

import pytest

from funcvm.testing import assert_same_behavior

LOOP = """
def outcome(probe):
    try:
        return repr(probe())
    except Exception as error:
        return f"{error.__class__.__name__}: {error}"

def watch():
    for change in [None, *changes]:
        if change:
            change()
        for probe in probes:
            print([outcome(probe) for _ in range(4)])

for _ in range(30):
    for probe in probes:
        outcome(probe)
watch()
print("finished")
"""


def check(world, probes, changes):
    functions = "".join(
        f"@{kind}.append\ndef _(): {body}\n"
        for kind, bodies in [("probes", probes), ("changes", changes)]
        for body in bodies
    )
    printed = assert_same_behavior(
        f"{textwrap.dedent(world)}\nprobes, changes = [], []\n{functions}{LOOP}"
    )
    assert printed.endswith("finished\n")


def cases(text):
    """Each line is a case, with ` -> ` between one change and the next. It may wrap there."""
    lines = textwrap.dedent(text).strip().replace("\n    -> ", " -> ").splitlines()
    return pytest.mark.parametrize("changes", [line.split(" -> ") for line in lines], ids=lines)


@cases("""
    global value; value = 2
    global value; del value -> global value; value = 3
    globals()["value"] = 4 -> globals().pop("value") -> own["value"] = 5
    global len; len = lambda _: "mine" -> global len; del len
    own["len"] = lambda _: "changed" -> del own["len"] -> own["len"] = len_
    own["missing"] = 6 -> globals()["missing"] = 7 -> del globals()["missing"] -> own.pop("missing")
    globals().update({f"n{n}": n for n in range(300)}) -> global value; value = 8
    own.update({f"n{n}": n for n in range(70000)}) -> own["len"] = str
    globals()[1] = 1 -> global value; value = 9 -> global len; len = repr
    globals()["".join("len")] = repr -> del globals()["len"]
    kept = {**globals()}; space = globals(); space.clear(); space.update(reversed(kept.items()))
    [globals().pop(globals().setdefault(f"t{n}", f"t{n}")) for n in range(500)]
        -> global len; len = str
    global isinstance; isinstance = lambda *_: "mine" -> global isinstance; del isinstance
    own["isinstance"] = max -> own["type"] = repr
    module.value = 10 -> del module.value -> module.__getattr__ = lambda name: name
    vars(module).update({f"n{n}": n for n in range(300)}) -> module.call = lambda: 11
""")
def test_globals_builtins_and_modules(changes):
    world = """
        import builtins, types
        __builtins__ = own = dict(vars(builtins))
        value, len_ = 1, len
        module = types.ModuleType("module")
        module.value, module.call = 1, lambda: 1
    """
    probes = ["value", "len('ab')", "missing", "isinstance(1, int)", "type(1)"]
    probes += ["module.value", "module.call()"]
    check(world, [f"return {probe}" for probe in probes], changes)


def test_module_is_given_another_class(define):
    """The host cannot judge this: from 3.14 its own warm code misses the change."""
    names = define("""
        import types
        module = types.ModuleType("module")
        module.value = 1
        def read(): return module.value
        before = {read() for _ in range(30)}
        module.__class__ = type("Special", (type(module),), {"value": property(lambda _: 12)})
        after = {read() for _ in range(4)}
    """)
    assert (names["before"], names["after"]) == ({1}, {12})


@cases("""
    f.__defaults__ = (20, 30) -> f.__defaults__ = (30,) -> f.__defaults__ = None
    f.__defaults__ = (0, 10, 20, 30, 40) -> del f.__defaults__
    f.__kwdefaults__ = {"d": 40} -> f.__kwdefaults__ = None -> f.__kwdefaults__ = {1: 1, "d": 41}
    f.__kwdefaults__["d"] = 42 -> f.__kwdefaults__.clear() -> f.__kwdefaults__.update(x=1, d=43)
    f.__code__ = (lambda c, b, a, *, d: ("swapped", a, b, c, d)).__code__
    f.__code__ = (lambda a, /, b, c, *, d: ("positional", a, b, c, d)).__code__
    f.__code__ = (lambda *args, **kwargs: (args, kwargs)).__code__
    f.__code__ = (lambda a, *rest, c, **others: (a, rest, c, others)).__code__
    f.__code__ = (lambda a, b, c: (c, b, a)).__code__ -> f.__code__ = (lambda: 0).__code__
    f.__code__ = f.__code__.replace(co_varnames=("a", "c", "b", "d"))
    f.__qualname__ = "renamed" -> f.__defaults__ = ()
    global f; f = lambda b=5, a=6, c=7, d=8: (a, b, c, d) -> global f; f = dict -> global f; f = 1
    global f; f = f.__get__(0) -> global f; f = functools.partial(f.__func__, 9)
""")
def test_functions(changes):
    world = """
        import functools
        def f(a, b=2, c=3, *, d=4):
            return a, b, c, d
        def forward(*args, **kwargs):
            return f(*args, **kwargs)
    """
    arguments = ["", "1", "1, 2, 3", "1, c=5", "c=5, a=1", "1, d=6, b=7", "1, a=1", "1, e=1"]
    check(world, [f"return {to}({each})" for to in ("f", "forward") for each in arguments], changes)


@pytest.mark.parametrize(
    "preparation",
    [
        "",
        "vars(thing)",
        "thing.__dict__ = dict(vars(thing))",
        "for n in range(40): setattr(thing, f'extra{n}', n)",
        "class Thing(Thing, dict): pass\nthing = Thing()",
        "class Thing(Thing): __slots__ = 'own', 'fresh'\nthing = Thing()",
    ],
    ids=["plain", "dict seen", "dict replaced", "many attributes", "builtin base", "slots"],
)
@cases("""
    Thing.shared = 20 -> del Thing.shared -> Base.shared = 21 -> del Base.shared
    Thing.method = lambda self: "new" -> Thing.method = staticmethod(lambda: "static")
    Base.method = classmethod(lambda cls: cls.__name__) -> Base.method = len -> del Base.method
    thing.method = lambda: "shadow" -> del thing.method
    Thing().method = 0 -> thing.method = lambda: "shadow" -> thing.shared = 22
    vars(thing).update(own=23, shared=24, method=str, computed=25) -> vars(thing).clear()
    thing.__dict__ = {"own": 26, "method": list} -> del thing.__dict__
    del thing.own -> Thing.own = 27 -> thing.own = 28
    Thing.own = property(lambda self: "property") -> del Thing.own
    Thing.fresh = property(lambda self: "fixed", lambda self, value: print("set"))
    Thing.own = Thing.fresh = Descriptor() -> Descriptor.__get__ = lambda *_: "got"
        -> Descriptor.__set__ = lambda *_: print("set") -> del Descriptor.__get__
    Thing.shared = Descriptor() -> Thing.shared.__class__ = Getter
    vars(Base)["static"].__init__(lambda: "again") -> vars(Base)["klass"].__init__(repr)
    thing.__class__ = type("Twin", (Thing,), {"__slots__": (), "shared": 29, "method": repr})
    Middle.__bases__ = (Other,) -> Middle.__bases__ = (Base,)
    Middle.method = lambda self: "middle" -> del Middle.method
    Thing.__getattr__ = lambda self, name: name -> del thing.own
    Base.__getattribute__ = lambda self, name: name.upper -> del Base.__getattribute__
    Base.__setattr__ = lambda self, name, value: print(name) -> del Base.__setattr__
    Meta.shared = Meta.static = property(lambda cls: "meta") -> del Meta.shared
    Meta.__instancecheck__ = lambda cls, other: cls is Other -> del Meta.__instancecheck__
    Meta.__getattr__ = lambda cls, name: name -> del Base.shared -> thing.absent = 0
    thing.__class__ = type("Liar", (Thing,), {"__slots__": (), "__class__": Other})
    Meta.__call__ = lambda cls: Base.shared -> del Meta.__call__
    Thing.__init__ = lambda self: setattr(self, "own", 30) -> Thing.__init__ = lambda self: 1
    Base.__init__.__code__ = (lambda self: setattr(self, "own", 31)).__code__ -> del Base.__init__
    Thing.__new__ = lambda cls: thing -> Thing.__abstractmethods__ = {"method"}
    Thing.__abstractmethods__ = {"method"} -> Thing.__abstractmethods__ = ()
    Thing.__getitem__ = lambda self, key: "new" -> Base.__getitem__.__defaults__ = (1,)
        -> Thing.__getitem__ = None
    Thing.__add__ = lambda self, other: NotImplemented -> Thing.__radd__ = lambda *_: "right"
    Thing.__call__ = lambda self, x: "new" -> Thing.__call__ = staticmethod(abs)
    Thing.__bool__ = lambda self: False -> del Thing.__bool__ -> Base.__len__ = lambda self: 0
    [(setattr(Thing, "shared", n), thing.shared) for n in range(1100)] -> Thing.method = repr
""")
def test_classes_and_instances(preparation, changes):
    world = """
        class Meta(type): pass
        class Root(metaclass=Meta):
            def __repr__(self): return "thing"
        class Base(Root):
            shared = 1
            def __init__(self): self.own = 2
            def method(self): return 3
            computed = property(lambda self: 4)
            static, klass = staticmethod(lambda: 5), classmethod(lambda cls: 6)
            def __getitem__(self, key): return key
            def __add__(self, other): return other
            def __call__(self, x): return x
        class Other(Root):
            shared = 7
            def method(self): return 8
        class Middle(Base): pass
        class Thing(Middle):
            def inherited(self): return super().method(), super().shared
            @classmethod
            def maker(cls): return super().klass(), super().static(), super().shared
        class Descriptor:
            def __repr__(self): return "descriptor"
        class Getter:
            def __get__(self, *_): return "getter"
        thing = Thing()
    """
    reads = ["own", "shared", "method()", "computed", "static()", "klass()", "inherited()"]
    probes = [f"return thing.{read}" for read in reads]
    probes += ["return Thing.shared", "return Thing.static()", "return Thing.klass()"]
    probes += ["method = thing.method; return method()", "return Thing().own"]
    probes += ["return thing[9]", "return thing + 9", "return thing + thing", "return thing(9)"]
    probes += ["return 1 if thing else 0", "return not thing", "return Thing.maker()"]
    probes += [f"return getattr(thing, {name!r}, None)" for name in ("own", "shared", "absent")]
    probes += ["return hasattr(thing, 'own'), hasattr(thing, 'absent'), hasattr(Thing, 'shared')"]
    probes += ["return isinstance(thing, Base), isinstance(thing, (int, Other))"]
    probes += ["return thing.__class__.__name__"]
    probes += ["thing.fresh = 10; seen = thing.fresh; del thing.fresh; return seen"]
    check(textwrap.dedent(world) + preparation, probes, changes)


def test_a_site_that_meets_many_classes():
    world = """
        things = [type(f"C{n}", (), {"x": n, "m": lambda self, n=n: n})() for n in range(9)]
        for thing in things[::2]:
            thing.other, thing.x = 0, "own"
    """
    check(
        world,
        ["return [(each.x, each.m()) for each in things]"],
        ["type(things[3]).x = 'new'", "things[4].__class__ = type(things[5])", "things.reverse()"],
    )


@cases("""
    global call; call = max -> global call; call = min -> global call; call = isinstance
    global call; call = getattr -> global call; call = Pair -> global call; call = divmod
    global call; call = Pair -> Pair.__new__ = lambda *_: "new" -> global call; call = hasattr
    global call; call = dict.get -> global call; call = lambda *both: both
""")
@pytest.mark.parametrize("first", ["max", "isinstance", "getattr", "dict.get", "divmod", "Pair"])
def test_a_site_whose_callable_changes(first, changes):
    world = f"""
        class Pair:
            def __init__(self, *both): self.both = both
            def __repr__(self): return repr(self.both)
        call = {first}
    """
    arguments = ["1, 2", "2.0, 2", "1, int", "1, 'real'", "{1: 2}, 1", "float('nan'), 1.0"]
    check(world, [f"return call({each})" for each in arguments], changes)


@cases("""
    items += [(n, str(n)) for n in range(200)] -> del items[::2]
    items += [1.0, (1, 2.0), True] -> items[:] = items[::-1]
    Key.__eq__ = lambda *_: True -> Key.__hash__ = lambda _: 1 -> del Key.__eq__
    items[:] = [Text("a"), (Text("a"), -1)] -> Text.__eq__ = lambda *_: False
    items[:] = ["".join(["é", "a"]), 2**61, -2, ((1, 2), 3)]
""")
def test_searches_in_containers(changes):
    world = """
        class Key: pass
        class Text(str): pass
        key = Key()
        items = [1, -1, "a", "éa", None, key, (), (1, 2), ("a", -1), (key, None)]
        wanted = [*items, 0, 2, -2, "", "b", "é", Key(), (1,), (2, 1), ("a", -2), (5, "5")]
    """
    forms = ["items", "tuple(items)", "set(items)", "frozenset(items)", "dict.fromkeys(items, 0)"]
    probes = [f"kept = {form}; return [each in kept for each in wanted]" for form in forms]
    probes += [
        f"kept = {form}; return [1 for each in wanted if each not in kept]" for form in forms
    ]
    probes += ["kept = dict.fromkeys(items, 1); return [kept.get(each, 2) for each in wanted]"]
    probes += ["return [[one == other for other in wanted] for one in items[:12]]"]
    check(world, probes, [f"global items; {change}" for change in changes])
