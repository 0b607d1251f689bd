# A field is converted, then formatted, and its parts are evaluated from the left.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Loud:
    def __format__(self, specification):
        return f"<{specification}>"
    def __str__(self):
        return Text("é")
    def __repr__(self):
        return "ré"

class Text(str):
    def __format__(self, specification):
        return "formatted text"

class Wrong:
    def __format__(self, specification):
        return 1

loud, width = Loud(), 6
print(f"{loud} {loud!s} {loud!r} {loud!a} {loud:} {loud:{width}.{width}} {loud!r:>{width}} {loud=}")
print(f"{1.5:{width}} {True} {True:d} {None} {Text('a')}", "%s %r %5s" % (loud, loud, width))
print(f"{print(1)}{print(2)!r:{print(3) or ''}}")
attempt("f'{Wrong()}'")
attempt("f'{1:q}'")
attempt("f'{None:5}'")
