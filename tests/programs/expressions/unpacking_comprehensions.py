# A comprehension's element may be unpacked.
# requires: 3.15
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

rows = [[1, 2], (), "ab"]
print([*row for row in rows], list(*row for row in rows), sorted({*row for row in rows[:2]}))
print({**each for each in [{1: 2}, {1: 3, 4: 5}]}, [*row for row in rows if row for _ in range(2)])
for source in ["[*x for x in [1]]", "{*x for x in [1]}", "{**x for x in [1]}", "list(*x for x in [1])"]:
    attempt(source)

def inner():
    try:
        print("sent", (yield 1))
        yield 2
    finally:
        print("closed")

flat = (*each for each in [inner()])
print(next(flat), flat.send("dropped"), flat.gi_yieldfrom)
flat.close()
