# What an `__annotate__` function is called, what it sees, and how its failures are shown.
# requires: 3.14
import traceback
from annotationlib import Format, get_annotations

module_level: int = 1
for index in range(2):
    in_a_loop: index
if not module_level:
    never: str
print(__annotate__(Format.VALUE))

class Holder:
    __private: __later
    __later = 3
    def method(self, __argument: __later, /, *rest: *tuple[int]) -> __class__:
        pass

for owner in [Holder, Holder.method]:
    annotate = owner.__annotate__
    print(annotate.__qualname__, annotate.__code__.co_qualname, annotate.__code__.co_freevars)
    print(owner.__annotations__)
    try:
        annotate(Format.STRING)
    except NotImplementedError as error:
        print(repr(error))

def enclosing():
    def function(item: not_yet | None):
        pass
    reference = get_annotations(function, format=Format.FORWARDREF)["item"]
    not_yet = int
    return reference.evaluate()

print(enclosing())

type Alias = 1 / 0
def broken[T: 2 / 0](item: 3 / 0):
    pass

for read in [lambda: Alias.__value__, lambda: broken.__type_params__[0].__bound__,
             lambda: broken.__annotations__]:
    try:
        read()
    except ZeroDivisionError:
        print(traceback.format_exc())
