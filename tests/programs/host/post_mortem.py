# pdb can look around the frames of a failure.
import io
import pdb

def outer(argument):
    shared = [argument]
    def inner():
        return shared, 1 / 0
    inner()

try:
    outer(3)
except ZeroDivisionError as error:
    commands = io.StringIO("p shared\nup\nargs\np argument, shared\nlonglist\ndown\ncontinue\n")
    debugger = pdb.Pdb(stdin=commands, stdout=io.StringIO(), nosigint=True, readrc=False)
    debugger.reset()
    debugger.interaction(None, error.__traceback__)
    print(debugger.stdout.getvalue())
