"""Libraries such as NumPy and pandas go by the reference counts of their arguments."""
import functools, sys

on_host = {"sys": sys}
functools.partial(exec)(compile("""
class Counted:
    def count(self, *others): return sys.getrefcount(self)
    def __setitem__(self, key, value): print("stored in", sys.getrefcount(self))
def count(*, item): return sys.getrefcount(item)
""", "host", "exec"), on_host)
Counted = on_host["Counted"]

class Direct(list):
    count = staticmethod(sys.getrefcount)

def counts():
    local = []
    print(sys.getrefcount(local), sys.getrefcount([]), Direct.count(local))
    print(list(map(sys.getrefcount, [local])), max(local, len(local) * [], key=sys.getrefcount) is local)
    print(Counted().count(), Counted().count(*range(3)) > 0, on_host["count"](item=[]))
    print(Counted().count(1, 2, 3, 4, 5, 6, 7, 8, 9))
    Counted()[0] = 1
    receiver = [0]
    hidden = [receiver]
    receiver.sort(key=lambda _: print("as a receiver", sys.getrefcount(hidden[0])))
counts()
