# Annotations are evaluated when wanted, in any of annotationlib's formats.
# requires: 3.14
import annotationlib
import dataclasses
import typing
from annotationlib import Format

def outer():
    local = int
    def function(a: local, b: Later[int], *c: unbound) -> list[Later]:
        pass
    return function
    unbound = 1

@dataclasses.dataclass
class Record:
    Inner = str
    first: Inner
    second: Later | None = None
    if False:
        skipped: int

class Pair(typing.NamedTuple):
    left: Later

type Alias[T: Later] = dict[T, Later]

for owner in [outer(), Record, Pair]:
    print(annotationlib.get_annotations(owner, format=Format.STRING))
    found = annotationlib.get_annotations(owner, format=Format.FORWARDREF)
    print({name: type(value).__name__ for name, value in found.items()})
print(annotationlib.call_evaluate_function(Alias.evaluate_value, Format.STRING))
print(annotationlib.call_evaluate_function(Alias.__type_params__[0].evaluate_bound, Format.STRING))
try:
    Record.__annotations__
except NameError as error:
    print(error)
Later = float
print(Record.__annotations__, Record("a"), Alias.__value__)
