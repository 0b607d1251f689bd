"""Offsets mean the same in a frame's code and its function's, and the two are equal."""
import dis, gc, operator, sys

code_of = operator.attrgetter("f_code")

def divide(a, b):
    ratio = a / b
    return lambda: (a, b, ratio)
def items(a):
    yield a
    yield 1 / a
for fail in (lambda: divide(1, 0), lambda: list(items(0))):
    try:
        fail()
    except ZeroDivisionError as error:
        entry = error.__traceback__.tb_next.tb_next
    for code in entry.tb_frame.f_code, code_of(entry.tb_frame):
        lines = [line for start, end, line in code.co_lines() if start <= entry.tb_lasti < end]
        print(list(code.co_positions())[entry.tb_lasti // 2], lines, entry.tb_lineno)

def probe():
    found = code_of(sys._getframe())
    print(found == probe.__code__, probe.__code__ == found, found != divide.__code__)
    print({probe.__code__: "by function"}[found], {found: "by frame"}[probe.__code__])
    print(found == probe.__code__.replace(), "a constant" in found.co_consts)
    print(probe in gc.get_referrers(found))
probe()

same_place = [eval(f"lambda: sys._getframe({text})") for text in ("0", "0", "1")]
first, second, third = (function.__code__ for function in same_place)
found = code_of(same_place[0]())
print(found == first, found == second, found == third, hash(found) == hash(second))

class Table:
    def __setitem__(self, key, value):
        frame = sys._getframe(1)
        codes = frame.f_code, code_of(frame)
        print({dis.opname[code.co_code[frame.f_lasti]].startswith("STORE_S") for code in codes})
def store(table):
    table[1] = table[2:3] = 4
    table.__setitem__(1, 2)
store(Table())

names = ", ".join(f"v{number}" for number in range(300))
exec(f"def many({names}): return locals(), lambda: ({names})")
print(many(*range(300))[0] == {f"v{number}": number for number in range(300)})
