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
