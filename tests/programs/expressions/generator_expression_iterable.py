# When a generator expression asks its outermost iterable for an iterator, and how often.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Items:
    def __iter__(self):
        print("iter")
        return self
    def __next__(self):
        raise StopIteration

attempt("g = (x for x in Items()); print('made'); print(list(g))")
attempt("g = (x for x in 1); print('made'); print(list(g))")
attempt("g = (x async for x in 1); print('made')")
attempt("print([x for x in Items()], {x for y in [1, 2] for x in Items()})")
