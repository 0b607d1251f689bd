# Unpacking takes no more items than it needs, and each way to fail has its message.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

def counting(count):
    for item in range(count):
        print("item", item)
        yield item

class Refuses:
    def __iter__(self):
        raise TypeError("my own message")

class Longer(list):
    def __iter__(self):
        return iter("ab")

for value in ["()", "[1]", "(1, 2)", "[1, 2]", "(1, 2, 3)", "[1, 2, 3]", "{1: 1, 2: 2, 3: 3}", "'abc'",
              "counting(1)", "counting(5)", "None", "Refuses()", "Longer([1, 2, 3])"]:
    attempt(f"a, b = {value}; print(a, b)")
    attempt(f"a, *b, c = {value}; print(a, b, c)")
    attempt(f"*a, b, c, d = {value}; b = a.append(b); print(a, c, d)")
    attempt(f"print([0, *{value}], (*{value}, 0), len({{*{value}}}))")
attempt("() = []; [] = 'a'")
