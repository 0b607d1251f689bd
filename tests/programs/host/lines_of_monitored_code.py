# requires: 3.12
"""Frames and tracebacks keep their lines once a tool listens to their code alone."""

import sys


class Odd:
    def __bool__(self):
        print("asked at", sys._getframe(1).f_lineno)
        raise ValueError


def work(items, table):
    for item in items:
        table[item] = missing if item is None else 1  # noqa: F821
        table[item] = 2
        if item:
            continue


def hear(code, line):
    print(line, sys._getframe(1).f_lineno)


monitoring = sys.monitoring
monitoring.use_tool_id(4, "lines")
monitoring.register_callback(4, monitoring.events.LINE, hear)
monitoring.set_local_events(4, work.__code__, monitoring.events.LINE)
for last in (Odd(), None, []):
    try:
        work([0, last], {})
    except Exception as error:
        print(type(error), error.__traceback__.tb_next.tb_lineno)
monitoring.set_local_events(4, work.__code__, 0)
monitoring.free_tool_id(4)
