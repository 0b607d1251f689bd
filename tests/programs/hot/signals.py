"""A hot loop without calls runs a signal's handler, and does so in the turn in which it came."""
import _thread
import functools
import signal

class Stop(Exception):
    pass

def stop(number, frame):
    raise Stop(frame.f_code.co_name)

def hot_spin(limit):
    n = total = 0
    while n != limit:
        n += 1
        if n & 1:
            total += 3
            continue
        total -= 1
    return total

class Alarm:
    """Negating it makes a signal pending, and runs no Python code."""
    __neg__ = functools.partial(_thread.interrupt_main, signal.SIGVTALRM).__call__

def hot_negating(values):
    n = 0
    for value in values:
        -value
        n += 1
    return n

usual = signal.signal(signal.SIGVTALRM, stop)
print(hot_spin(30_000))
try:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
    hot_spin(-1)
except Stop as error:
    print("interrupted in", error)
signal.signal(signal.SIGVTALRM, lambda _, frame: print("handled at", frame.f_locals["n"]))
print(hot_negating([1] * 30_000 + [Alarm(), 1, 1, 1] * 100))
signal.signal(signal.SIGVTALRM, usual)
