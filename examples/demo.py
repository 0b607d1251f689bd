"""Makes a closure in the VM, takes it apart, and builds a second function from the parts."""

import inspect

import funcvm

SOURCE = """\
def adder(n):
    def add(x, y=1):
        return n + x + y
    return add
"""

print(SOURCE)
namespace = {}
funcvm.exec(SOURCE, namespace)
add = namespace["adder"](10)
print("add = adder(10)")
print("  runs in the VM:", type(add) is funcvm.Function)
print("  add(5):        ", add(5))
print("  defaults:      ", add.__defaults__)
print("  free variables:", add.__code__.co_freevars)
print("  their values:  ", [cell.cell_contents for cell in add.__closure__])

twin = funcvm.FunctionType(add.__code__, {}, "twin", (7,), add.__closure__)
print("\nA twin with the same code and cell, and another default")
print("  signature:     ", inspect.signature(twin))
print("  twin(5):       ", twin(5))
add.__closure__[0].cell_contents = 100
print("  with n = 100:  ", add(5), "and", twin(5))

print("\nThe bytecode")
funcvm.dis(namespace["adder"])
