# `**` in a call and in a dict, with things that are mappings in part.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

def show(**keywords):
    print(keywords)

class Keys:
    def keys(self):
        return ["a"]

class Whole(Keys):
    def __getitem__(self, key):
        print("get", key)
        return 1

class Missing(Keys):
    def __getitem__(self, key):
        raise KeyError(key)

class Broken(Keys):
    def __getitem__(self, key):
        raise AttributeError(key)

class Hidden(dict):
    def __getitem__(self, key):
        return "not asked"

class Iterated(Hidden):
    def __iter__(self):
        return iter(["a"])

for value in ["1", "[]", "Keys()", "Whole()", "Missing()", "Broken()", "Hidden(a=1)", "Iterated(a=1)",
              "{1: 2}"]:
    attempt(f"show(**{value})")
    attempt(f"show(a=0, **{value})")
    attempt(f"show(**{value}, **{value})")
    attempt(f"print({{'z': 0, **{value}}})")
attempt("print({1: 'a', 1.0: 'b', True: 'c'}, {[]: 1})")
attempt("{0, []}")
attempt("show(*1)")
attempt("show(0, *1)")
