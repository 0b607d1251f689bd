"""A pending signal is handled only where the host polls, so cleanup is not cut short elsewhere."""
import _thread, functools, io, signal, threading

class Stop(Exception): pass
def handler(number, frame):
    raise Stop(frame.f_code.co_name, frame.f_lineno)
class Alarm:
    """`-alarm` makes the signal pending, and runs no Python code."""
    __neg__ = functools.partial(_thread.interrupt_main, signal.SIGUSR1).__call__
alarm, seen = Alarm(), []

def exit_of_a_lock():
    lock = seen[0] = threading.Lock()
    with lock:
        -alarm
def exit_of_a_file():
    file = io.StringIO()
    seen[0] = lambda: file.closed
    with file:
        -alarm
def first_call_of_finally():
    try:
        -alarm
    finally:
        seen.extend(["cleaned"])
        seen.extend(["too late"])
def start_of_a_call():
    -alarm
    seen[0] = "before"
    callee(1)
def callee(cell):
    return lambda: cell
def end_of_a_round():
    -alarm
    for seen[0] in "abc":
        seen[0] += "!"
def resumed_generator():
    def items():
        yield 1
        yield 2
    generator = items()
    next(generator)
    -alarm
    for seen[0] in generator: pass
def new_generator():
    def items():
        yield 1
    -alarm
    seen[0] = "made", (generator := items()) is None
    next(generator)
class Deep:
    @property
    def attribute(self): return 1
    def __getitem__(self, key): return 1
    def __add__(self, other): return 1
    def __init__(self, rings=False): rings and -alarm
    def __call__(self): -alarm
deep = Deep()
def start_of_a_property(): -alarm; deep.attribute
def start_of_getitem(): -alarm; deep[0]
def start_of_an_operator(): -alarm; deep + 1
def after_a_class(): seen[0] = Deep(True)
def after_a_callable(): seen[0] = deep()

usual = signal.signal(signal.SIGUSR1, handler)
for case in (
    exit_of_a_lock, exit_of_a_file, first_call_of_finally, start_of_a_call, end_of_a_round,
    resumed_generator, new_generator, start_of_a_property, start_of_getitem, start_of_an_operator,
    after_a_class, after_a_callable,
):
    seen[:] = [None]
    try:
        case()
        print(case.__name__, "was not stopped")
    except Stop as stop:
        first = getattr(seen[0], "locked", seen[0])
        print(case.__name__, stop.args, first() if callable(first) else seen)
signal.signal(signal.SIGUSR1, usual)
