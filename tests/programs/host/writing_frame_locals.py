# From 3.13 a write to `f_locals` reaches the variable; before, it stays in the frame's dict.
import sys

def poke(**values):
    sys._getframe(1).f_locals.update(values)

def function(plain, shared):
    poke(plain=[10], shared=None, later=30, extra=40)
    print(plain, (lambda: shared)(), sorted(locals()), locals() is locals())
    try:
        print(later)
    except NameError as error:
        print(error)
    later = 0
    print(plain, poke(plain=True), plain, max(plain, False))

function(1, 2)
