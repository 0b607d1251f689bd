"""A frame or a traceback is read after its call, its function and its code are gone."""
import gc
import sys
import traceback
import types


def describe(frame):
    variables = {name: value for name, value in frame.f_locals.items() if name != "keep"}
    return frame.f_code.co_name, frame.f_lineno, sorted(variables.items()), frame.f_globals["mark"]


def orphan(function):
    """A copy that shares neither code nor globals with anything."""
    names = {"sys": sys, "mark": [function.__name__]}
    return types.FunctionType(function.__code__.replace(), names, closure=function.__closure__)


def outer(free):
    def returns(keep, cell):
        keep.append(sys._getframe())
        (lambda: cell)()
        local = [free]

    def raises(keep, cell):
        local = [free, (lambda: cell)()]
        raise KeyError

    def yields(keep, cell):
        local = [free]
        keep.append(sys._getframe())
        yield

    return returns, raises, yields


returns, raises, yields = outer(["free"])
frames = []
for number in range(2):
    orphan(returns)(frames, [number])
    try:
        orphan(raises)(frames, [number])
    except KeyError as error:
        frames.append(error.__traceback__.tb_next.tb_frame)
    list(orphan(yields)(frames, [number]))
gc.collect(1)
for frame in frames:
    print(describe(frame))
    frame.clear()
    print(dict(frame.f_locals), frame.f_lineno)

# A later call takes the same memory, and must not show through.
mark, frames = "module", []
for number in range(3):
    returns(frames, number)
print([frame.f_locals["cell"] for frame in frames], len({*map(id, frames)}))


def nested(depth):
    return nested(depth - 1) if depth else sys._getframe()


frame = nested(3)
gc.collect(1)
print([each.f_locals["depth"] for each, _ in list(traceback.walk_stack(frame))[:4]])


# The caller of a kept frame was a generator, which has since been freed.
def calls():
    local = ["generator"]
    yield nested(0)


frame = next(calls())
print(frame.f_back.f_code.co_name, frame.f_back.f_back is frame)
