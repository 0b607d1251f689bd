"""Writes a random program from the grammar, minding scopes, signatures and running time."""

import contextlib
import functools
import itertools
import random
import re
from bisect import bisect
from collections.abc import Iterator
from typing import Any, NamedTuple

from tools.fuzz.grammar import PRELUDE, TABLES
from tools.fuzz.signatures import NAMES, Signature

# A function is not called where that could cost more than this many statements.
MOST_COST = 600
MOST_REPEATS = 100
# What a `def` of each kind allows in its body.
KINDS = {
    "callee": {"sync", "return"},
    "generator": {"sync", "return", "yield"},
    "coroutine": {"await", "return"},
    "stream": {"await", "yield"},
}
# Methods cannot recurse: `high` ones use `low` ones, which use fields, whose hooks use none.
OBJECTS = frozenset({"fields", "low", "high"})


def program(seed: int) -> str:
    return Writer(seed).program()


class Callee(NamedTuple):
    name: str
    kind: str
    signature: Signature
    cost: int


class Surroundings(NamedTuple):
    """What may be written at one point of a program."""

    allows: frozenset[str] = OBJECTS | {"walrus", "shared"}
    writable: str = NAMES
    # The variables of the functions around, which `nonlocal` can name.
    enclosing: str = ""
    # Only finished functions are called, so there is no recursion but the bounded kind.
    callees: tuple[Callee, ...] = ()
    # The functions that can be changed, which include those that are running.
    functions: tuple[str, ...] = ()
    repeats: int = 1
    block_depth: int = 0
    value_depth: int = 0


_pieces = functools.cache(re.compile(r"\$([a-z_]+|[A-Z]+)").split)


def indented(*statements: str) -> str:
    return "".join(f"\n{statement}" for statement in statements).replace("\n", "\n    ")


def reported(block: str) -> str:
    return indented(f"try:{block}", "except Exception as error:\n    report(error)")


class Writer:
    """Each method that takes no argument writes what its name stands for in a template."""

    tables = TABLES

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.surroundings = Surroundings()
        self.cost = 0
        self.serials = itertools.count(1)
        self._rules = functools.cache(self._fitting_rules)

    def program(self) -> str:
        parts = [self.expand(PRELUDE)]
        for _ in range(self.random.randint(1, 3)):
            parts.append(self.definition())
        callees = self.surroundings.callees
        for callee in [*callees, callees[-1]]:
            call = reported(indented(self._use(callee)))
            parts.append(f"for _ in range({1 if callee.cost > 60 else 3}):{call}")
        parts.append("log(a, b, c, d, e, f, s, t, table)")
        return "\n".join(parts) + "\n"

    def expand(self, template: str) -> str:
        pieces = _pieces(template)
        if len(pieces) == 1:
            return template
        pieces = pieces.copy()
        chosen: dict[str, str] = {}
        for index in range(1, len(pieces), 2):
            name = pieces[index]
            if name.isupper() and name not in chosen:
                chosen[name] = self._write(name.lower())
            pieces[index] = chosen.get(name) or self._write(name)
        return "".join(pieces)

    def _fitting_rules(self, table: str, allows: frozenset[str]) -> tuple[list[str], list[float]]:
        fitting = [rule for rule in self.tables[table] if allows.issuperset(rule[1].split())]
        weights = itertools.accumulate(rule[0] for rule in fitting)
        return [rule[2] for rule in fitting], list(weights)

    def _write(self, name: str) -> str:
        if name not in self.tables:
            return str(getattr(self, name)())
        templates, weights = self._rules(name, self.surroundings.allows)
        return self.expand(templates[bisect(weights, self.random.random() * weights[-1])])

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    @contextlib.contextmanager
    def _within(self, allow: str = "", forbid: str = "", **changes: Any) -> Iterator[None]:
        outer = self.surroundings
        self._move(outer.allows.difference(forbid.split()).union(allow.split()), **changes)
        yield
        self.surroundings = outer

    def _move(self, allows: frozenset[str], **changes: Any) -> None:
        """Changes the surroundings, and works out what their depth and cost now allow."""
        surroundings = self.surroundings._replace(**changes)
        derived = {callee.kind for callee in self._affordable(surroundings)}
        derived |= {"function"} if surroundings.functions else set()
        derived |= {"repeat"} if surroundings.repeats * 4 <= MOST_REPEATS else set()
        derived |= {"define"} if surroundings.block_depth < 4 and "high" in allows else set()
        allows = allows - {*KINDS, "function", "repeat", "define"} | derived
        self.surroundings = surroundings._replace(allows=allows)

    @staticmethod
    def _affordable(surroundings: Surroundings) -> list[Callee]:
        return [
            callee
            for callee in surroundings.callees
            if callee.cost * surroundings.repeats <= MOST_COST
        ]

    # Names

    def read(self) -> str:
        return self.random.choice(NAMES)

    def write(self) -> str:
        return self.random.choice(self.surroundings.writable)

    other = write

    def serial(self) -> int:
        return next(self.serials)

    def counter(self) -> str:
        return f"n{self.serial()}"

    def function(self) -> str:
        return self.random.choice(self.surroundings.functions)

    def moves(self) -> str:
        """What `drive` does to a generator: next, send, throw or close."""
        return "n" + "".join(self.random.choices("nnnnsstc", k=self.random.randrange(7)))

    # Expressions

    def value(self) -> str:
        outer = self.surroundings
        if self._chance(0.4 + 0.22 * outer.value_depth):
            return self._write("atom")
        self.surroundings = outer._replace(value_depth=outer.value_depth + 1)
        text = self._write("compound")
        self.surroundings = outer
        return text

    def _call_of(self, callee: Callee) -> str:
        self.cost += callee.cost * self.surroundings.repeats
        return f"{callee.name}({callee.signature.arguments(self.random, self.value)})"

    def _call_of_kind(self, kind: str) -> str:
        fitting = [callee for callee in self._affordable(self.surroundings) if callee.kind == kind]
        with self._within(value_depth=self.surroundings.value_depth + 1):
            return self._call_of(self.random.choice(fitting[-3:]))

    call = functools.partialmethod(_call_of_kind, "callee")
    generator_call = functools.partialmethod(_call_of_kind, "generator")
    coroutine_call = functools.partialmethod(_call_of_kind, "coroutine")
    stream_call = functools.partialmethod(_call_of_kind, "stream")

    def _use(self, callee: Callee) -> str:
        call = self._call_of(callee)
        if callee.kind == "callee":
            return f"log({call})"
        return f"{'drive_stream' if callee.kind == 'stream' else 'drive'}({call}, '{self.moves()}')"

    def _lambda(self, parameters: str, forbid: str = "", **changes: Any) -> str:
        depth = self.surroundings.value_depth + 1
        forbid += " yield await walrus self"
        with self._within(forbid=forbid, value_depth=depth, **changes):
            return f"(lambda {parameters}: {self.value()})"

    def lambda_call(self) -> str:
        signature = Signature.at_random(self.random)
        function = self._lambda(signature.parameters(self.value))
        return f"{function}({signature.arguments(self.random, self.value)})"

    def key(self) -> str:
        return self._leaf(self.read())

    def thunk(self) -> str:
        return self._leaf("")

    def hook(self) -> str:
        return self._leaf("self=None, _=None")

    def replacement(self) -> str:
        return self._leaf("a=1, b=2, c=3, d=4, e=5, f=6, *_, **__")

    def _leaf(self, parameters: str) -> str:
        """A lambda that calls nothing that could lead back to it, so anything may call it."""
        return self._lambda(parameters, " ".join([*OBJECTS, "shared"]), callees=())

    def _comprehension(self, element: str) -> str:
        depth, repeats = self.surroundings.value_depth + 1, self.surroundings.repeats * 4
        with self._within(forbid="walrus", value_depth=depth, repeats=repeats):
            clauses = self.expand(f"for {(target := self.read())} in $iterable")
        with self._within(forbid="yield walrus self", value_depth=depth, repeats=repeats):
            if self._chance(0.2):
                clauses += self.expand(f" for {(target := self.read())} in ($value, {target})")
            if self._chance(0.3):
                clauses += self.expand(" if ($test)")
            return f"{self.expand(element.replace('@', target))} {clauses}"

    def comprehension(self) -> str:
        return self._comprehension("@ $operator $value")

    def entries(self) -> str:
        return self._comprehension("int(@): $value")

    def closures(self) -> str:
        with self._within(forbid="yield await"):
            return self._comprehension("(lambda: @ + $atom)")

    # Statements

    def _statements(self, most: int) -> list[str]:
        count = self.random.randint(1, most)
        self.cost += count * self.surroundings.repeats
        is_deep = self._chance(0.2 * self.surroundings.block_depth - 0.1)
        return [self._write("simple" if is_deep else "statement") for _ in range(count)]

    def _block(self, allow: str = "", forbid: str = "", times: int = 1, last: str = "") -> str:
        depth, repeats = self.surroundings.block_depth + 1, self.surroundings.repeats * times
        with self._within(allow, forbid, block_depth=depth, repeats=repeats):
            return indented(*self._statements(2), *([self.expand(last)] if last else []))

    block = functools.partialmethod(_block)
    loop = functools.partialmethod(_block, "loop", times=4)
    handler = functools.partialmethod(_block, "handler")
    risky = functools.partialmethod(_block, last="$trouble")
    sealed = functools.partialmethod(_block, "handler", "loop return leave")

    def hot_loop(self) -> str:
        """A body in which something changes once the caches are warm."""
        changes = ["global", *["object"] * 3 * ("high" in self.surroundings.allows)]
        changes += ["function"] * ("function" in self.surroundings.allows)
        moments = self.random.sample(range(1, 22), self.random.randint(1, 3))
        events = [
            f"if i == {moment}:{indented(self._write(f'{self.random.choice(changes)}_change'))}"
            for moment in moments
        ]
        body = self._block("loop", times=24, last="log($value)")
        return reported(indented(*events) + body)

    # Definitions

    def definition(self) -> str:
        name = f"f{self.serial()}"
        [kind] = self.random.choices(list(KINDS), [12, 5, 1.5, 1])
        signature = Signature.at_random(self.random)
        decorators = self._write("decorator")
        with self._within(forbid="yield await walrus", value_depth=1):
            parameters = signature.parameters(self.value, annotated=self._chance(0.1))
        outer_cost, self.cost = self.cost, 1
        functions = (*self.surroundings.functions, name)
        body = self._body(kind, signature.names, name=name, functions=functions)
        callee = Callee(name, kind, signature, self.cost)
        self.cost = outer_cost
        self._move(
            self.surroundings.allows,
            callees=(*self.surroundings.callees, callee),
            functions=functions,
        )
        prefix = "async " if "await" in KINDS[kind] else ""
        generics = self._write("type_parameters")
        text = f"{decorators}{prefix}def {name}{generics}({parameters}):{body}"
        if (
            self.surroundings.block_depth
            and callee in self._affordable(self.surroundings)
            and self._chance(0.7)
        ):
            text += f"\n{self._use(callee)}"
        return text

    def _body(self, kind: str, parameters: str, name: str = "", **changes: Any) -> str:
        outer = self.surroundings
        lines: list[str] = []
        own, declared = parameters, ""
        for variable in (variable for variable in NAMES if variable not in parameters):
            if variable in outer.enclosing and self._chance(0.3):
                lines.insert(0, f"nonlocal {variable}")
                declared += variable
            elif variable not in outer.enclosing and self._chance(0.12):
                lines.insert(0, f"global {variable}")
                declared += variable
            elif self._chance(0.45) or not own:
                own += variable
                lines.append(variable + self.expand(" = $start" if self._chance(0.97) else ": int"))
        if "high" in outer.allows and self._chance(0.4):
            lines.append(self.expand("o, s = $class_name($number), [$start, $start, $start]"))
        with self._within(
            allow=" ".join({*KINDS[kind], "walrus", "leave"}),
            forbid="sync return yield await loop handler",
            writable=own + declared,
            enclosing=outer.enclosing + own,
            repeats=1,
            block_depth=outer.block_depth + 1,
            value_depth=0,
            **changes,
        ):
            if name and kind == "callee" and self._chance(0.1):
                lines.append(f"if deeper(): log({self._recursion(name, parameters)})")
            lines += self._statements(5 if name and not outer.block_depth else 2)
            lines += [self.expand("yield $value")] * ("yield" in KINDS[kind])
            lines += [self.expand("return $value")] * ("return" in KINDS[kind])
        return indented(*lines)

    def _recursion(self, name: str, parameters: str) -> str:
        return f"{name}({', '.join(f'{parameter} - 1' for parameter in parameters)})"

    def _method(self, header: str, parameters: str, forbid: str) -> str:
        depth = self.surroundings.block_depth + 3
        with self._within("self", forbid, callees=(), block_depth=depth):
            return indented(header + self._body("callee", parameters))[1:]

    low_method = functools.partialmethod(_method, "def low(self, a):", "a", "low high")
    high_method = functools.partialmethod(_method, "def high(self, a, b=2):", "ab", "high")

    def class_statement(self) -> str:
        name = f"C{self.serial()}"
        header = self.expand(f"class {name}($class_name):")
        forbid = "sync return leave yield await loop self"
        with self._within(forbid=forbid, writable=NAMES, functions=()):
            body = self.block() + self.expand("\n$member")
        return f"{header}{body}\n" + self.expand(f"globals()['$object'] = {name}($value)")
