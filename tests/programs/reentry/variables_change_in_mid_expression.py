# requires: 3.13
"""An operand that has been evaluated keeps its value, whatever code then writes to `f_locals`."""
import sys

def write(*_):
    sys._getframe(1).f_locals["x"] = 100
    return 1
class Writer:
    value = property(write, write)
    __getitem__ = __add__ = __radd__ = __neg__ = __lt__ = __contains__ = __len__ = write
    __getattr__ = write
class Last:
    def __del__(self):
        if sys._getframe(1).f_code.co_name == "f":
            sys._getframe(1).f_locals["x"] = 100
class Maker:
    last = property(lambda self: Last())
Last.plain = 1
class Namespace(dict):
    __missing__ = write

for expression in (
    "w.value", "w.other", "w[0]", "w[1:2]", "(w + 1)", "(1 + w)", "(2.5 * x + w)", "-w", "(w < 1)",
    "(1 in w)", "(not w)", "m.last.plain", "(last := 1)", "[w.value][0]", "absent",
):
    names = Namespace(Last=Last)
    exec(f"def f(w, m):\n x, last = 5, Last()\n return x + {expression}, (x, x := 6)", names)
    print(expression, [names["f"](Writer(), Maker()) for _ in range(3)])
