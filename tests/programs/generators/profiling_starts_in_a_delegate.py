"""A profiler that a delegate turns on hears of each frame that passes the next item on."""

import sys

events = []


def note(frame, event, value):
    if event == "return" and value is not None:
        events.append((frame.f_code.co_name, value))


def inner():
    yield 0
    sys.setprofile(note)
    yield 1
    sys.setprofile(None)


def middle():
    yield from inner()


def outer():
    yield from middle()


for item in outer():
    pass
print(events)
