# A t-string keeps its text and its fields apart.
# requires: 3.14
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

name, width = "world", 8
for template in [t"", t"plain", t"{name}", t"a{name!r}b{ width + 1 :>{width}}", t"{name=}{name = !s:}",
                 t"a" t"{name}" t"b", rt"\n{name!a}{{}}", t"{t'{name}'}", t"{(lambda: 1)()}"]:
    print(template, list(template), template.values)
attempt("t'a' + 'b'")
attempt("t'{missing}'")
