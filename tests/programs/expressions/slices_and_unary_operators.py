# The short cuts for builtin types agree with the general operations.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Echo:
    def __getitem__(self, key):
        return key
    def __setitem__(self, key, value):
        print("set", key, value)
    def __delitem__(self, key):
        print("delete", key)

ends = [None, 0, 2, 4, 9, -1, -4, -9, True, 2**40, -(2**59), 2**70]
for whole in ["abé€", [1, 2, 3, 4], (1, 2, 3, 4), b"abcd", "", Echo()]:
    for start in ends:
        print([(whole[start:stop], whole[start:stop] is whole) for stop in ends])
attempt("[1][0.5:]")
attempt("e = Echo(); e[1:2] = 3; e[::2] += 1")
attempt("e = Echo(); del e[1:], e[1:2, ...]")
for value in [0, 1, -5, 257, 2**30, -(2**30), 2**60 - 1, 2**60, 0.0, -1.5, float("inf"), 1j, "a", None]:
    attempt("print(not value); print(-value, +value); print(~value)", value=value)
