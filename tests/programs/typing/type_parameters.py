# Type parameters and aliases are the host's own objects, and their values wait until wanted.
# requires: 3.12
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

import typing

def noted(value):
    print("evaluating", value)
    return value

def first[T: noted(int), U: (noted(str), bytes), *Ts, **P](item: T, other=1, *, key=2) -> U:
    return T

class Box[T](dict):
    Inner = int
    type Alias[U: Inner] = list[T | U | Inner]
    def get[V](self, value: V) -> Inner:
        return T, V

type Tree = list[Tree] | noted(None)
type Broken = nowhere

T, U, Ts, P = first.__type_params__
print(first.__type_params__, first(0) is T, first.__annotations__, T.__module__)
print(T.__bound__, T.__bound__, U.__constraints__, type(Ts), type(P), T.__infer_variance__)
print(Box.__orig_bases__, Box.__mro__, Box[int], Box().get(1), typing.get_type_hints(Box.get))
print(Box.Alias.__value__, Box.Alias.__type_params__[0].__bound__, Box.Alias[int])
print(Tree, Tree.__module__, Tree.__value__, Tree.__type_params__)
attempt("Broken.__value__")
attempt("class Twice[T](typing.Generic[T]): pass")
attempt("def f[T = noted(int), *Ts = *tuple[int], **P = [int]](): pass\n"
        "print([each.__default__ for each in f.__type_params__])")
