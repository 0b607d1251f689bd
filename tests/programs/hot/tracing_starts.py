"""A tracer or profiler that is set under a hot loop hears all that follows."""
import sys

def hear(frame, event, argument):
    if not event.startswith("c_"):
        print(event, frame.f_code.co_name, frame.f_lineno, frame.f_locals.get("n"))
    return hear

def start(install):
    sys._getframe(2).f_trace = hear
    install(hear)

def step(n, install):
    if n == 29_997:
        start(install)
    return n * 2

def hot_total(install):
    total = 0
    for n in range(30_000):
        total += step(n, install)
    return total

for install, usual in [(sys.settrace, sys.gettrace()), (sys.setprofile, sys.getprofile())]:
    total = hot_total(install)
    install(usual)
    print(total)


class Alarm:
    is_set = False

    def __del__(self):
        if self.is_set:
            sys._getframe(1).f_trace = note_event
            sys.settrace(note_event)


def note_event(frame, event, argument):
    print(event, frame.f_lineno)
    return note_event


def ends_with_a_finalizer():
    alarm = Alarm()
    yield 1
    return 2


def hot_consumer():
    for _ in ends_with_a_finalizer():
        pass


for _ in range(40_000):
    hot_consumer()
Alarm.is_set = True
hot_consumer()
sys.settrace(None)


class Operand:
    is_set = False

    def __del__(self):
        if Operand.is_set:
            sys.setprofile(note_return)

    def __bool__(self):
        return bool(repr(0))

    def __setitem__(self, key, value):
        repr(key)

    def __add__(self, other):
        return repr(other)


def note_return(frame, event, argument):
    if event == "return" and frame.f_code.co_name.startswith("hot_"):
        print(frame.f_code.co_name, argument)


def hot_test():
    return 1 if Operand() else 2


def hot_store():
    Operand()[1] = 2


def hot_sum():
    return Operand() + 1


for function in (hot_test, hot_store, hot_sum):
    for turn in range(30_001):
        Operand.is_set = turn == 30_000
        function()
    sys.setprofile(None)
