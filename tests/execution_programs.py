"""Programs that define `main`, and between them pause in every kind of place."""

PROGRAMS = {
    "recursion": """
        def fib(n):
            return n if n < 2 else fib(n - 1) + fib(n - 2)
        def main():
            return fib(3)
    """,
    "calls": """
        def echo(a, b=2, *rest, c=3, **named):
            return a, b, rest, c, named
        def forward(*arguments, **named):
            return echo(*arguments, **named)
        def main():
            results = [echo(1, c=4), forward(1, 2, 3, d=5)]
            results.append(max(1, -2, key=lambda n: n * n))
            return results
    """,
    "closures": """
        def counter(count):
            def bump():
                nonlocal count
                count += 1
            return bump, lambda: count
        def main():
            bump, read = counter(5)
            def descend(n):
                return bump() or n and descend(n - 1)
            descend(1)
            return read(), (lambda: late)() if (late := 1) else None
    """,
    "globals": """
        count, log = 0, []
        def note(item):
            global count
            count += 1
            log.append(item)
        def main():
            note("a"), note("b")
            return count, log
    """,
    "containers": """
        def main():
            table = {key: [value] for key, value in zip("ab", range(2))}
            for key, values in table.items():
                values += [key]
                table["b"] = [*table["b"], 9]
            first, *rest = {n % 2 for n in (1, 2)}
            append = rest.append
            append(f"{first:>{2}}!"[1:])
            return table, rest, {**table, "a": 0}
    """,
    "objects": """
        class Base:
            made = 0
            def __init__(self, size):
                self.size = size
                Base.made += 1
            def grow(self): self.size += 1
        class Derived(Base):
            __slots__ = ("extra",)
            def __init__(self, size):
                super().__init__(size)
                self.extra = [size]
            @property
            def area(self): return self.size * self.size
            def __add__(self, other): return self.area + other
        def main():
            shape = Derived(*[2])
            grow = shape.grow
            grow()
            return shape + 1, shape.extra, Base.made, isinstance(Base(0), Base)
    """,
    "generators": """
        def countdown(n):
            if n:
                yield n
                return 1 + (yield from countdown(n - 1))
            return 0
        def main():
            waiting, seen = countdown(2), []
            next(waiting)
            for item in (n * 2 for n in countdown(2)):
                seen.append(item)
            return seen, list(waiting)
    """,
    "coroutines": """
        async def leaf(n): return n + 1
        async def branch(): return await leaf(1) + await leaf(2)
        import types
        def relay(): yield (yield from branch())
        relay = types.coroutine(relay)
        def main():
            for total in relay():
                return total
    """,
    "exceptions": """
        import sys
        class Refusal(Exception):
            def __init__(self, *, code): self.code = code
        def fail():
            try:
                raise Refusal(code=1)
            except Refusal:
                yield type(sys.exception()).__name__
                raise
        def main():
            log = []
            try:
                try:
                    {}["key"]
                except KeyError:
                    for item in fail():
                        log += [item, type(sys.exception()).__name__]
                finally:
                    log.append("finally")
            except Refusal as error:
                log += [error.code, repr(error.__context__)]
            return log, sys.exception()
    """,
    "exception groups": """
        def main():
            log = []
            try:
                try:
                    raise ExceptionGroup("both", [KeyError(1), OSError(2)])
                except* KeyError as group:
                    log.append(repr(group))
            except* OSError as group:
                log.append(repr(group))
            return log
    """,
    "context managers": """
        import contextlib
        def main():
            log = []
            class Logged:
                def __enter__(self): log.append("enter")
                def __exit__(self, *details): return log.append("exit") or True
            @contextlib.contextmanager
            def noting():
                yield "value"
                log.append("after")
            with Logged():
                with noting() as value:
                    log.append(value)
                raise KeyError
            return log, Logged.__qualname__
    """,
    "failures in the middle of a line": """
        class Vague:
            def __lt__(self, other): return self
            def __bool__(self): raise ValueError
        def main(vague=Vague()):
            log = []
            for item in (vague, None, (1, 2, 3)):
                try:
                    if item < 1: pass
                except Exception as error:
                    log.append(type(error).__name__)
                try:
                    a, b = item; a += 1
                except Exception:
                    pass
            return log
    """,
    "patterns": """
        import dataclasses
        @dataclasses.dataclass
        class Point:
            x: int
            y: int = 0
        def main():
            match [Point(1), {"a": 2, "b": 3}]:
                case [Point(0), _]: return None
                case [Point(x, y=0), {"a": a, **rest}] if a: return x, a, rest
    """,
    "an exit stack": """
        import contextlib
        def main():
            log = []
            with contextlib.ExitStack() as stack:
                stack.callback(log.append, "left")
                log.append("inside")
            return log
    """,
    "classes that register themselves": """
        def main():
            made = []
            class Meta(type):
                def __new__(meta, name, *rest, **options):
                    made.append(name)
                    return super().__new__(meta, name, *rest, **options)
            class Base(metaclass=Meta):
                def __init_subclass__(cls, *, tag): made.append(tag)
            class First(Base, tag=1):
                def method(self): pass
            First().method()
            class Second(First, tag=2): pass
            class Bare(metaclass=Meta): pass
            class Last(Bare): pass
            return made
    """,
    "type variables": """
        import typing
        P, Ts = typing.ParamSpec("P"), typing.TypeVarTuple("Ts")
        def main():
            hints = P.args, P.kwargs, tuple[*Ts]
            return hints[0].__origin__ is P, repr(hints)
    """,
    "a cached property": """
        import functools
        class Box:
            @functools.cached_property
            def content(self): return []
        def main():
            box = Box()
            box.content.append(1)
            return box.content
    """,
    "methods of generators": """
        def echo():
            yield (yield)
        async def stream():
            yield 1
        async def first():
            return await stream().asend(None)
        def main():
            generator = echo()
            generator.send(None)
            sent = generator.send(type(generator).__name__)
            generator.close()
            try:
                first().__await__().send(None)
            except StopIteration as end:
                try:
                    stream().__anext__().send(None)
                except StopIteration as other:
                    return sent, end.value, other.value
    """,
    "an instance's dict": """
        class Bag:
            def __init__(self, **items):
                self.__dict__.update(items)
                self.__dict__["more"] = 2
        def main():
            bag = Bag(first=1)
            attributes = vars(bag)
            attributes["last"] = 3
            bag.after = 4
            return bag.first, bag.more, bag.last, attributes
    """,
    "an ordered dict that changes in a loop": """
        from collections import OrderedDict
        def main():
            table, seen = OrderedDict(a=1, b=2, c=3), []
            for view in (table.items(), reversed(table.values()), table):
                for item in view:
                    table["a"] += 10
                    table["c"] += 10
                    seen.append(item)
            return seen
    """,
    "containers that override their methods": """
        class Doubling(list):
            def append(self, item): super().append(item * 2)
        def main():
            items = Doubling()
            items.append(1)
            return items
    """,
    "the fields of exceptions": """
        def main():
            try:
                missing
            except NameError as first:
                try:
                    main.absent
                except AttributeError as second:
                    third = SyntaxError("bad")
                    third.lineno = 7
                    return first.name, second.name, third.lineno
    """,
    "an uncaught exception": """
        def main():
            try:
                return 1 / 0
            finally:
                int("x")
    """,
}
