"""`__eq__` and `__hash__` run in the middle of binding."""
import gc


def meddling(action):
    class Keyword(str):
        def __hash__(self):
            return str.__hash__(self)

        def __eq__(self, other):
            action()
            gc.collect(0)
            return str.__eq__(self, other)

    return Keyword


def make():
    def target(a, b=[1], *, c=[2], d=[3]):
        return a, b, c, d

    target.__code__ = target.__code__.replace()
    return target


def change():
    target.__defaults__ = ([4],)
    target.__kwdefaults__ = {"c": [5], "d": [6]}
    target.__code__ = make().__code__


target = make()
print(target(**{meddling(change)("a"): 0}))

target = make()
keywords = {"c": [7], meddling(lambda: keywords.clear())("a"): [8], "b": [9]}
print(target(**keywords), keywords)


def forward(keywords):
    return target(**keywords)


keywords = {"c": [7], meddling(lambda: keywords.clear())("a"): [8], "b": [9]}
print(forward(keywords), keywords)

target = make()
print(target(**{meddling(lambda: print(target(1, d=2)))("a"): 0}))

# The lookup of a keyword's default empties the dict that it is in.
target = make()
defaults = target.__kwdefaults__ = {meddling(lambda: defaults.pop("d", None))("c"): [2], "d": [3]}
try:
    target(0)
except TypeError as error:
    print(error)
