"""Writes a program for the native tier: small functions, and a loop in which things change."""

import functools

from tools.fuzz import hot_grammar
from tools.fuzz.signatures import NAMES, Signature
from tools.fuzz.writer import Callee, Writer, indented, reported

# The turns before the first of these have changed nothing.
MOMENTS = range(8, 28)


def hot_program(seed: int, warm_up: int = 0) -> str:
    """Its loop starts with `warm_up` more turns."""
    return HotWriter(seed, warm_up).program()


class HotWriter(Writer):
    tables = hot_grammar.TABLES

    def __init__(self, seed: int, warm_up: int) -> None:
        super().__init__(seed)
        self.warm_up = warm_up

    def program(self) -> str:
        parts = [self.expand(hot_grammar.PRELUDE)]
        parts += [self._function() for _ in range(self.random.randint(1, 4))]
        parts.append("def main(a, b, c):" + self._main())
        for first in (-self.warm_up, MOMENTS.stop - 6):
            call = self.expand(f"first_turn = {first}\nlog(main($start, $start, $start))")
            parts.append(f"if True:{reported(indented(call))}")
        parts.append("log(a, b, c, d, e, f, s, t, table, kept)")
        return "\n".join(parts) + "\n"

    def moment(self) -> int:
        return self.random.choice(MOMENTS)

    def field_value(self) -> str:
        with self._within("self", "low high walrus", value_depth=1):
            return self.value()

    def _main(self) -> str:
        lines = ["global turn", self.expand("d, e, f = $start, $start, $start")]
        if self._chance(0.5):
            lines.append(self.expand("o, p, s = $class_name(1), $class_name(2), [$start, 2, 3]"))
        with self._within("sync", enclosing=NAMES):
            if self._chance(0.25):
                lines.append(self._function())
            changes = [
                f"if turn == {self.moment()}:{indented(self._write('change'))}"
                for _ in range(self.random.randint(0, 3))
            ]
            steps = [*changes, *self._statements(3), self.expand("$write = $value")]
            if self._chance(0.7):
                steps.append(self._use(self.surroundings.callees[-1]))
        body = "".join(reported(indented(step)) for step in steps)
        if self._chance(0.5):
            body += reported(indented("if turn >= 0: log(a, b, c, d, e, f)"))
        lines.append(f"for turn in range(first_turn, {MOMENTS.stop + 4}):{body}")
        return indented(*lines, "return a, b, c, d, e, f, s, o.x, p.y")

    def _use(self, callee: Callee) -> str:
        if callee.kind == "generator":
            return f"for {self.write()} in {self._call_of(callee)}: kept.append({self.value()})"
        return f"kept.append({self._call_of(callee)})"

    def _function(self) -> str:
        name, signature = f"f{self.serial()}", Signature.at_random(self.random)
        kind = "generator" if self._chance(0.2) else "callee"
        outer_cost, self.cost = self.cost, 1
        parameters = signature.parameters(lambda: self._write("start"))
        again = f"{name}({signature.arguments(self.random, self.read)})"
        recurs = kind == "callee" and self._chance(0.1)
        opening = [f"if turn % 4 == 3 and deeper(): return {again}"] * recurs
        body = self._small_body(kind, signature.names, *opening)
        callee, self.cost = Callee(name, kind, signature, self.cost), outer_cost
        self._move(
            self.surroundings.allows,
            callees=(*self.surroundings.callees, callee),
            functions=(*self.surroundings.functions, name),
        )
        return f"{self._write('decorator')}def {name}({parameters}):{body}"

    def _small_body(self, kind: str, parameters: str, *opening: str) -> str:
        own, lines = parameters, []
        if not own or self._chance(0.3):
            own += (variable := self.read())
            scope = "nonlocal" if self.surroundings.enclosing else "global"
            is_outer = variable not in parameters and self._chance(0.5)
            lines.append(f"{scope} {variable}" if is_outer else f"{variable} = {self.serial()}")
        allow = "return yield" if kind == "generator" else "return"
        with self._within(allow, writable=own, block_depth=2):
            lines += opening
            lines += self._statements(2) if self._chance(0.6) else []
            ending = (
                "for m in $iterable: yield m + $value" if kind == "generator" else "return $value"
            )
            return indented(*lines, self.expand(ending))

    def _method(self, header: str, parameters: str, forbid: str) -> str:
        with self._within("self", forbid):
            return indented(header + self._small_body("callee", parameters))[1:]

    low_method = functools.partialmethod(_method, "def low(self, a):", "a", "low high")
    high_method = functools.partialmethod(_method, "def high(self, a, b=2):", "ab", "high")
