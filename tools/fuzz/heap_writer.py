"""Writes a program from `heap_grammar`: small closures that call each other, and a loop."""

from tools.fuzz import heap_grammar
from tools.fuzz.hot_writer import MOMENTS
from tools.fuzz.writer import Writer, indented

SHARE_OF_RULES = 0.35
DECLARATIONS = "global A, X, S, O", "nonlocal _a, _x, _s, _o"


def heap_program(seed: int, warm_up: int = 0) -> str:
    """Its loop starts with `warm_up` more turns."""
    return HeapWriter(seed, warm_up).program()


class HeapWriter(Writer):
    """Each program uses only some of the rules, so that those meet each other often."""

    def __init__(self, seed: int, warm_up: int) -> None:
        super().__init__(seed)
        self.warm_up = warm_up
        self.callees: list[str] = []
        self.tables = {
            name: [first, *(rule for rule in others if self._chance(SHARE_OF_RULES))]
            for name, (first, *others) in heap_grammar.TABLES.items()
        }

    def program(self) -> str:
        lines = [self.expand("_a, _x, _s, _o = 3000, [0], [3, 4], $class_name(2)")]
        lines += [self._function() for _ in range(self.random.randint(1, 3))]
        lines += [f"def main(first_turn):{self._main()}", f"main({-self.warm_up})"]
        return f"{self.expand(heap_grammar.PRELUDE)}def outer():{indented(*lines)}\nouter()\n"

    def moment(self) -> int:
        return self.random.choice(MOMENTS)

    def callee(self) -> str:
        return self.random.choice(self.callees)

    def _steps(self, most: int) -> list[str]:
        """To keep what is read shows each wrong value, but then few objects are freed."""
        steps = [self._write("statement") for _ in range(self.random.randint(1, most))]
        if self._chance(0.4):
            return steps
        names = [f"seen{self.serial()}" for _ in steps]
        steps = [f"{step}\n{name} = y" for step, name in zip(steps, names, strict=True)]
        return [*steps, *(f"kept.append({name})" for name in names)]

    def _function(self) -> str:
        name = f"f{self.serial()}"
        opening = self.expand("t = s\np = o.next\ny = x\nb = a")
        ending = self.expand("return $item")
        body = indented(*DECLARATIONS, opening, *self._steps(10), ending)
        self.callees.append(name)
        self.surroundings = self.surroundings._replace(allows=frozenset({"callee"}))
        return f"def {name}(s, o, x, a):{body}"

    def _main(self) -> str:
        steps = [step.replace("return", "y =") for step in self._steps(6)]
        call = self.expand(f"y = {self.callees[-1]}($list, $object, $item, $number)")
        state = "a, b, x, y, s, t, d, A, X, S, _a, _x, _s, o.n, o.item, p.row, O.item, kept"
        turn = indented(*steps, call, f"if turn >= 0: log({state})", "kept.clear()")
        return indented(
            *DECLARATIONS,
            "global turn",
            self.expand("a, b, x, y, s, t, o, p = 1, 2.5, 3, 4, S, [5, 6], O, $class_name(3)"),
            f"for turn in range(first_turn, {MOMENTS.stop + 4}):{turn}",
        )
