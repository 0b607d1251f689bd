"""Functions that share one hot code object each read their own globals and builtins."""
import types

RATE = 3

def factory():
    return lambda amount: abs(amount) * RATE

def hot_total(functions):
    total = 0
    for function in functions:
        try:
            total += function(2)
        except NameError as error:
            return total, str(error)
    return total

home = factory()
print(hot_total([home] * 30_000))
for names in ({**globals(), "RATE": 1000}, {"RATE": 1, "__builtins__": {"abs": float}}, {}):
    abroad = types.FunctionType(factory.__code__, names)()
    print(hot_total([home] * 2000 + [home, abroad] * 2000))
RATE = 5
print(hot_total([home]))
